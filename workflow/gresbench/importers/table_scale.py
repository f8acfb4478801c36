"""Refuses figures that the text around a table calls something else than total rates."""

import re
from collections.abc import Iterable

from gresbench.importers import table_headings
from gresbench.importers.reading import NotUnderstood

_PER = r"(?:\bper|\b(?:for|on|of|by) (?:each|every)|(?:(?<=\bs)|(?<=sec)|(?<=second)|(?<=put)) ?/)"
_GPU = r"(?:gpu|device|card|accelerator|chip|rank|worker|process|replica)"
_NODE = r"(?:node|host|server|machine)"
_NO_RATE = (
    r"(?:(?:mini ?)?batch(?:es|size)?|bs|memory|v?ram|[gm]i?b|threads?|workers?|cores?|[cg]pus?"
    r"|n?tasks?|ranks?|process(?:es)?|cards?|prices?|costs?|usd|eur|power|watts?|w|param(?:eter)?s)"
)
_BETWEEN = r"(?:[ =:(]{1,3}(?:sizes?|of|is|are|was|were|given|images|samples|[$\d.]{1,9})){0,4}"
_MULTIPLE = r"(?:(?:hundred|thousand|million)s?|1?[,.' ]?000'?s)"
# Such as "batch size 64 per GPU", which says nothing of the throughput.
_OF_OTHER_THINGS = re.compile(
    rf"(?<![a-z]){_NO_RATE}{_BETWEEN}[ (]{{1,2}}(?:{_PER} ?(?:{_GPU}|{_NODE})|in {_MULTIPLE})"
    rf"|\bper (?:{_GPU}|{_NODE}) (?:{_NO_RATE}|hour)\b"
)
_PER_PART = {
    "devices": re.compile(rf"{_PER} ?(?:single |one )?{_GPU}\b"),
    "nodes": re.compile(rf"{_PER} ?(?:single |one )?{_NODE}\b"),
}
_RATE = r"[a-z]{1,20} ?(?:/ ?|per )(?:s|sec|second)\b"
_SCALED = re.compile(
    rf"\bin {_MULTIPLE}(?! of (?!{_RATE}|images|samples|tokens))\b|\({_MULTIPLE}\)"
    rf"|(?<![\d.])(?<!\d )\b(?:{_MULTIPLE}|k|m)(?: of)? {_RATE}|\bk(?:img|image|sample|token)s?/s"
    r"|(?<!\w)[x\u00d7] ?(?:1[,. ]?000\b|10\^[36]|10[\u00b3\u2076]|1e[36])(?! ?(?:step|iter|batch))"
)
_RELATIVE = re.compile(r"(?i)\brelative\b|normali[sz]ed")
_SAME_AS_IMAGES = {"images/s", "samples/s", "examples/s", "frames/s"}


def claims(texts: Iterable[str]) -> dict[str, str]:
    """The first text that says per GPU ('devices'), per node ('nodes') or thousands ('scale')."""
    found: dict[str, str] = {}
    for text in texts:
        words = _OF_OTHER_THINGS.sub(";", re.sub(r"[-_*`\s]+", " ", text.lower()))
        for key, pattern in (*_PER_PART.items(), ("scale", _SCALED)):
            if pattern.search(words):
                found.setdefault(key, text)
    return found


def check(claimed: dict[str, str], counts: dict[str, int], is_total: bool, line: int) -> None:
    """`is_total` is whether the figure's own heading says so."""
    if "scale" in claimed:
        raise NotUnderstood(
            f"line {line}: the text '{claimed['scale'][:100]}' says that figures are scaled; "
            "write them in full, such as 2850 for 2.85 thousand, and remove that text"
        )
    for key, part in (("devices", "GPU"), ("nodes", "node")):
        if key in claimed and counts[key] > 1 and not is_total:
            raise NotUnderstood(
                f"line {line}: the row has {counts[key]} {part}s, and the text "
                f"'{claimed[key][:100]}' says per {part}; give the total over all {part}s, "
                "and start its column's heading with 'Total'"
            )


def check_bare(titles: list[str], line: int) -> None:
    """For a column that is headed 'throughput' with no unit, and so taken for images/s."""
    for title in titles:
        units = table_headings.units_in(title)
        is_other = units and not units & _SAME_AS_IMAGES and not re.search(r"(?i)b/s", title)
        if is_other or _RELATIVE.search(title):
            raise NotUnderstood(
                f"line {line}: the throughput has no unit, and below '{title[:100]}' it may not "
                "be in images/s; add a column 'unit'"
            )
