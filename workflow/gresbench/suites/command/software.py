"""What a program finds inside its modules and container, and the hashes of its code."""

import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gresbench.core.case import short_hash
from gresbench.core.errors import CaseError
from gresbench.core.program import Surroundings

_SECONDS = 600  # apptainer may have to unpack its image
# Not data or settings, as a file of such a kind may be the program's output.
_SCRIPTS = (".py", ".sh", ".bash", ".pl", ".jl", ".R", ".lua")
_HASHED_BYTES = 2**26  # an image starts with an id of its own
_LIST_PACKAGES = """\
import json, platform, re
from importlib import metadata
found = [(each.metadata["Name"], each.version) for each in metadata.distributions()]
named = {re.sub("[-_.]+", "-", n).lower(): v for n, v in reversed(found) if n and v}
print("\\n" + json.dumps([platform.python_version(), dict(sorted(named.items()))]))
"""


def variables_inside(surroundings: Surroundings, outside: Mapping[str, str]) -> dict[str, str]:
    if not surroundings.wrapper:
        return dict(outside)
    try:
        done = _ask(["env", "-0"], surroundings, outside)
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = getattr(error, "strerror", "it does not answer")
        raise CaseError("failed", f"{surroundings.wrapper[0]} cannot be run: {cause}") from None
    if done.returncode:
        said = " | ".join(done.stderr.decode(errors="replace").strip().splitlines()[-3:])
        raise CaseError("failed", f"check the program's `modules` and `container`: {said}")
    entries = (entry.partition("=") for entry in os.fsdecode(done.stdout).split("\0") if entry)
    return {name.rpartition("\n")[2]: value for name, _, value in entries}  # a module may print


def python_and_packages(
    start: Sequence[str], surroundings: Surroundings, outside: Mapping[str, str]
) -> tuple[str | None, dict[str, str]]:
    """Of the Python that `start` runs, if there is one."""
    with suppress(OSError, subprocess.TimeoutExpired, ValueError, IndexError):
        done = _ask([*start, "-c", _LIST_PACKAGES], surroundings, outside)
        version, packages = json.loads(done.stdout.splitlines()[-1])
        return version, packages
    return None, {}


def _ask(
    command: Sequence[str], surroundings: Surroundings, variables: Mapping[str, str]
) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        [*surroundings.wrapper, *command],
        cwd=surroundings.workdir,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_SECONDS,
        check=False,
    )


def hashes(command: Sequence[str], surroundings: Surroundings, path: str) -> dict[str, str]:
    """Of the container, the executable, and the scripts and executables among the arguments."""
    found = {}
    for name, file in _code(command, surroundings, path):
        with suppress(OSError), file.open("rb") as stream:
            digest = hashlib.sha256(stream.read(_HASHED_BYTES)).hexdigest()
            found[name] = short_hash([digest, file.stat().st_size])
    return found


def _code(
    command: Sequence[str], surroundings: Surroundings, path: str
) -> Iterator[tuple[str, Path]]:
    if surroundings.container:
        yield "container", Path(surroundings.container)
    elif "/" not in command[0] and (executable := shutil.which(command[0], path=path)):
        yield command[0], Path(executable)
    for word in command:
        file = Path(surroundings.workdir, word)
        with suppress(OSError):  # a word may be too long for a file's name
            if file.is_file() and (file.suffix in _SCRIPTS or _is_executable(file)):
                yield word, file


def _is_executable(file: Path) -> bool:
    """By its content, since some file systems let every file be executed."""
    with file.open("rb") as stream:
        return stream.read(4).startswith((b"\x7fELF", b"#!"))
