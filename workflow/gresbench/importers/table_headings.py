"""What a heading says: that of a table's column, or the title above a table."""

import functools
import re
from collections.abc import Mapping
from typing import NamedTuple

from gresbench.importers.reading import PRECISIONS
from gresbench.suites.cnn import catalog as cnn

PRICE = "cost_per_device_hour"
BLANKS = ("", "-", "\u2013", "\u2014", "n/a", "na", "#n/a", "null", "none", "nan", "?")
_NAMES = {
    "target": ("partition",),
    "suite": (),
    "model": ("network",),
    "mode": (),
    "precision": (),
    "data": ("dataset",),
    "batch_size": ("batch", "batchsizepergpu", "batchsizeperdevice"),
    "global_batch_size": ("globalbatch",),
    "devices": ("gpus", "numgpus", "gpucount", "numberofgpus", "ngpus"),
    "nodes": (),
    "device_name": ("gpu", "device", "gpumodel", "gputype"),
    "host": ("node", "hostname"),
    "framework": (),
    "version": ("frameworkversion",),
    "driver": ("driverversion", "gpudriver", "nvidiadriver", "nvidiadriverversion"),
    "options": (),
    "status": (),
    "throughput": ("totalthroughput",),
    "unit": ("units",),
    "latency_ms": (),
    "cost_unit": ("currency",),
    "slurm_job_id": ("jobid",),
    "notes": ("note", "comment", "comments"),
    "repeat": ("run", "date"),
}
_KEYS = {name: key for key, more in _NAMES.items() for name in (key.replace("_", ""), *more)}
_CNN_MODELS = {re.sub("[-_ ]", "", name): name for name in cnn.MODELS}
_CNN_MODELS |= {"inceptionv3": "inception3", "inceptionv4": "inception4"}
_UNIT = re.compile(r"([a-z]+) ?(?:/ ?|[ _]per[ _])(?:s|sec|second)")
_UNIT_IN_TEXT = re.compile(rf"(?i)(?<![a-z/]){_UNIT.pattern}(?![a-z/])")
_SAME_UNIT = {"img": "images", "imgs": "images", "image": "images"}
_FOOTNOTE = re.compile(
    r" ?(?:[*\u2020\u2021\u00a7\u00b9\u00b2\u00b3\u2070-\u2079]{1,3}|\[\^?\w{1,12}\]|\([a-z]\))$"
)
CURRENCY = re.compile(r"[$\u20ac\u00a3\u00a5]|\b(?:USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|SEK)\b", re.I)
_CURRENCY_NAMES = {"\u20ac": "EUR", "\u00a3": "GBP"}
_DEVICE_HOUR = re.compile(
    r"(?:price|cost)?(?:in)?(?:per)?(?:gpu|device)(?:per)?(?:hour|hr|h)(?:in)?"
)
_EXPLICIT = re.compile(r"([\w ]{1,30}?) ?= ?(.+)")
_MODEL = "|".join("[- ]?".join(name) for name in sorted(_CNN_MODELS, key=len, reverse=True))
_GPU = (
    r"(?:(?:nvidia|amd|tesla|geforce|quadro|instinct) ){0,2}"
    r"(?:[kmpvahb]\d{2,3}s?|t4|l4|l40s?|g[hb]\d00|mi\d{2,3}[xa]?|(?:rtx|gtx) ?a?\d{3,4}(?: ?ti)?)"
    r"(?:[- ](?:sxm\d?|pcie|nvl|ada|\d{2,3} ?gb)){0,3}"
)
_PARTS = {
    key: re.compile(rf"(?<![a-z\d]){pattern}(?![a-z\d])", re.IGNORECASE)
    for key, pattern in {
        "model": f"({_MODEL})",
        "precision": f"({'|'.join(PRECISIONS)})",
        "mode": "(training|train|inference)",
        "batch_size": r"(?:batch size|batch|bs) ?(\d{1,9})",
        "devices": rf"(\d{{1,6}})(?: ?[x\u00d7]? ?(?:gpus?|devices?)| ?[x\u00d7](?= {_GPU}))",
        "device_name": f"({_GPU})",
    }.items()
}
_OTHER_PRECISION = re.compile(r"(?i)precision|\b(?:amp|half|mixed|int8|fp8|b?float\d\d)\b")
_FILLER = re.compile(r"(?i)\b(?:total|throughput|results?|benchmarks?|in|on|at|with|for)\b|\W")
_NO_TOTAL_RATE = re.compile(
    r"(?i)(?:per|each|/) ?(?:gpu|device|card|node|watt|dollar|euro)|speed-?up|relative"
    r"|normali[sz]ed|efficiency|latency|\btimes?\b|thousand|\b1[,. ]?000s?\b|%"
)
_SPEED = re.compile(
    r"(?i)throughput|speed|perf|score|\brate\b|\b[fi]ps\b|/ ?s(?:ec|econd)?\b|per[ _]sec"
    r"|\b(?:xla|amp|mixed|tensorrt|trt|fp\d+|[bt]f\d\d|int8)\b"
)
_NO_SPEED = re.compile(
    r"(?i)speed-?up|%|efficiency|scaling|ratio\b|(?:per|/)[ _]?(?:gpu|device|node|w|dollar|euro|\$)"
    r"|\b(?:std|stdev|stddev|sd|jitter|error)\b|\u00b1|\+/-|param|accuracy|top-?[15]|loss|learning"
    r"|memory|\b[gm]i?b\b(?!/)|clock|hz|\bfan\b|watt|power|price|cost|count|year|version|layers|size"
)


class Heading(NamedTuple):
    text: str
    key: str | None  # our name for the column
    says: Mapping[str, str]  # of every figure below it, such as the unit or the model


def unit_of(text: str) -> str | None:
    found = _UNIT.fullmatch(text.lower())
    return f"{_SAME_UNIT.get(found[1], found[1])}/s" if found else None


def cnn_model(text: str) -> str | None:
    return _CNN_MODELS.get(re.sub("[-_ ]", "", text.lower()))


def currency_in(text: str) -> str | None:
    found = CURRENCY.search(text)
    return _CURRENCY_NAMES.get(found[0], found[0].upper()) if found else None


def without_footnote(text: str) -> tuple[str, str]:
    """The text, and the mark at its end."""
    found = _FOOTNOTE.search(text, max(0, len(text) - 20))
    return (text[: found.start()], found[0].strip()) if found and found.start() else (text, "")


@functools.lru_cache(maxsize=4096)
def of_column(text: str) -> Heading:
    for plain in (text, without_footnote(text)[0]):
        rest = re.sub(r"(?i)^(?:total)?[ _]?(?:throughput)?", "", plain).strip(" _()[]")
        if unit_of(rest):
            return Heading(text, "throughput", {"unit": rest})
        if key := _key(plain):
            return Heading(text, key, {})
    if _DEVICE_HOUR.fullmatch(re.sub(r"[\W_]", "", CURRENCY.sub("", plain).lower())):
        currency = currency_in(plain)
        if currency or re.match("(?i)price|cost", plain):  # "GPU hour" alone is no price
            return Heading(text, PRICE, {"cost_unit": currency} if currency else {})
    explicit = _EXPLICIT.fullmatch(plain)
    if explicit and (key := _key(explicit[1])) and key != "throughput":
        return Heading(text, None, {key: explicit[2]})
    says = stated_by(plain)
    if says.keys() == {"unit"}:
        return Heading(text, "throughput", says)
    return Heading(text, None, says)


def _key(text: str) -> str | None:
    return _KEYS.get(re.sub(r"[\W_]", "", text.lower()))


def stated_by(text: str) -> dict[str, str]:
    """Such as the model and precision in 'ResNet-50 (fp16)'. Nothing if a word is not known."""
    found, rest = parts_of(text)
    return {} if has_words(rest) else found


def has_words(rest: str) -> bool:
    return bool(_FILLER.sub("", rest)) or "%" in rest


def parts_of(text: str) -> tuple[dict[str, str], str]:
    """What is known in a text, and the rest of it."""
    found, rest = {}, text.replace("_", " ")
    if unit := _UNIT_IN_TEXT.search(rest):
        found["unit"], rest = unit[0], rest.replace(unit[0], " ", 1)
    for key, pattern in _PARTS.items():
        if part := pattern.search(rest):
            found[key], rest = part[1], f"{rest[: part.start()]} {rest[part.end() :]}"
    if "model" in found:
        found["model"] = cnn_model(found["model"]) or found["model"]
    return found, rest


def is_no_speed(heading: Heading) -> bool:
    """Whether it is known to head other figures, or ones that follow from a throughput."""
    return bool(_NO_SPEED.search(heading.text))


def may_be_speed(heading: Heading) -> bool:
    is_hinted = heading.says or _SPEED.search(heading.text.replace("_", " "))
    return bool(is_hinted) and not is_no_speed(heading)


def units_in(text: str) -> set[str | None]:
    return {unit_of(found[0]) for found in _UNIT_IN_TEXT.finditer(text)}


def under_title(outer: dict[str, str], title: str) -> dict[str, str]:
    """What holds below a title. One that is not fully understood cancels what it contradicts."""
    kept = dict(outer)
    for key, value in outer.items():
        named = _PARTS[key].findall(title) if key in _PARTS else []
        is_other = any((cnn_model(each) or each.lower()) != value.lower() for each in named)
        if is_other or (key == "precision" and _OTHER_PRECISION.search(title)):
            del kept[key]
    return kept | stated_by(title)


def unit_in_title(title: str) -> str | None:
    """If it names one rate, and nothing suggests that the figures are something else."""
    units = {unit_of(found[0]): found[0] for found in _UNIT_IN_TEXT.finditer(title)}
    return units.popitem()[1] if len(units) == 1 and not _NO_TOTAL_RATE.search(title) else None
