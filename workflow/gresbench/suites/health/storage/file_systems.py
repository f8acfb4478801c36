"""What kind of file system a folder is on."""

from dataclasses import dataclass
from pathlib import Path

UNKNOWN = "unknown"
IN_MEMORY = ("tmpfs", "ramfs", "rootfs", "devtmpfs", "hugetlbfs")
# Any other may be shared with other nodes.
LOCAL = ("ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "overlay")
SHARED = (
    *("nfs", "nfs4", "lustre", "gpfs", "beegfs", "ceph", "wekafs", "panfs", "cifs", "smb3"),
    *("virtiofs", "9p", "fuse"),
)


@dataclass(frozen=True)
class FileSystem:
    kind: str  # as `df -T` has it
    device: str

    @property
    def is_in_memory(self) -> bool:
        return self.kind in IN_MEMORY or self.device.startswith(("/dev/ram", "/dev/zram"))

    @property
    def has_hidden_cache(self) -> bool:
        """Whether the node's memory may serve a direct read, and nothing would show it."""
        return self.kind == "zfs" or self.device.startswith("/dev/loop")


def of(descriptor: int) -> FileSystem:
    """By the mount's number, since links and stacked mounts mislead a search by path."""
    try:
        facts = Path(f"/proc/self/fdinfo/{descriptor}").read_text().split()
        mount_id = facts[facts.index("mnt_id:") + 1]
        mounts = Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()
        (line,) = (line for line in mounts if line.startswith(f"{mount_id} "))
        kind, device, *_ = line.partition(" - ")[2].split(" ")
    except (OSError, ValueError):
        return FileSystem(UNKNOWN, "")
    return FileSystem(kind, device)
