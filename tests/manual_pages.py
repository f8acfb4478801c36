"""Types the `bash` blocks of the manual's pages into a shell."""

import os
import re
import subprocess
import sys
from pathlib import Path

from helpers import ROOT

DOCS = ROOT / "docs"
# Fake GPUs cannot train, so what would be measured is planned, and what would read it is parsed.
WITHOUT_MEASURING = """
gresbench() {
    case $1 in
    discover) command gresbench "$@" ;;
    install) command gresbench "$@" --dry-run ;;
    plan | run)
        local word options=()
        for word in "${@:2}"; do [[ $word == --detach ]] || options+=("$word"); done
        command gresbench plan "${options[@]}" || [[ $? == 1 ]]
        echo "End of plan" ;;
    *) python -c 'from gresbench import cli; cli._parser().parse_args()' "$@" ;;
    esac
}
"""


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
