"""What `gresbench tf-cnn --help` prints."""

import textwrap

from gresbench.compat.tfcnn import honoured, others
from gresbench.compat.tfcnn.others import Verdict

_HELP = ("h", "?", "help", "helpfull", "helpshort", "helpxml")
_HEADINGS = {
    Verdict.IGNORED: "Ignored with a remark, since they cannot change the figure:",
    Verdict.REPLACED: "Not applied, with a remark. They tune how the original does the same work:",
    Verdict.REFUSED: "Refused, except at their defaults or where they have no effect:",
}


def is_asked_for(arguments: list[str]) -> bool:
    return any(word.startswith("-") and word.lstrip("-") in _HELP for word in arguments)


def text() -> str:
    values = honoured.define()
    lines = ["usage: gresbench tf-cnn [--flagfile=FILE] [--undefok=NAME,...] FLAGS", ""]
    for flag in map(values.__getitem__, values):
        default = "" if flag.default is None else f" (default: {flag.default})"
        lines += _entry(f"--{flag.name}{default}", flag.help)
    for verdict, heading in _HEADINGS.items():
        lines += ["", heading]
        for group in others.GROUPS:
            if group.verdict is verdict:
                lines += _entry(" ".join(f"--{name}" for name in group.defaults), group.reason)
    return "\n".join(lines)


def _entry(names: str, meaning: str) -> list[str]:
    return [
        indent + line
        for indent, words in (("  ", names), ("      ", meaning))
        for line in textwrap.wrap(words, 90, break_on_hyphens=False)
    ]
