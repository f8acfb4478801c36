"""The workflow's own files, in a checkout or an installed package, and `gresbench init`."""

import shutil
from pathlib import Path

from gresbench.core.errors import InputError

_PACKAGE = Path(__file__).parent
ROOT = _PACKAGE / "_bundle" if (_PACKAGE / "_bundle").is_dir() else _PACKAGE.parent.parent
WORKFLOW = ROOT / "workflow" / "Snakefile"


def init(folder: Path, also: tuple[str, ...] = ()) -> None:
    """Make a working folder. The rules stay in the package, so an upgrade reaches them.

    `also` names files that the caller will add, which must not exist either.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder")
    copied = ("Snakefile", "config.yaml", "envs", "profiles")
    for path in (folder / name for name in (*copied, "slurm", *also)):
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} exists and will not be overwritten; name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    # Copy no permissions: an installed package may be read-only, and these are for editing.
    for source in (path for name in copied for path in (ROOT / name, *(ROOT / name).rglob("*"))):
        if source.is_dir():
            (folder / source.relative_to(ROOT)).mkdir(exist_ok=True)
        else:
            shutil.copyfile(source, folder / source.relative_to(ROOT))
    (folder / "slurm").symlink_to("profiles/slurm")  # where `--profile slurm` looks
