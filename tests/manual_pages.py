"""Types the `bash` blocks of the manual's pages into a shell."""

import os
import re
import subprocess
import sys
from pathlib import Path

from helpers import ROOT

DOCS = ROOT / "docs"


def blocks(page):
    """The commands of a page, under each of its headings."""
    _, *parts = re.split(r"(?m)^## (.*)\n", (DOCS / page).read_text())
    return {
        heading: "".join(re.findall(r"(?ms)^```bash\n(.*?)^```", text))
        for heading, text in zip(parts[::2], parts[1::2], strict=True)
    }


def type_in(folder, *commands, env=None):
    """Every command must succeed. Returns all that they printed."""
    environment = os.environ | (env or {})
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    ended = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", "".join(commands)],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert ended.returncode == 0, ended.stdout
    return ended.stdout
