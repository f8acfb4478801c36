"""The number that a pattern has found, as a whole: ([\\d.]+) alone would take 1 from 1,234.5."""

import math
import re
from contextlib import suppress

_SIGN, _EXPONENT = r"(?:(?<![\w)\]-])-)?", r"(?:[eEdD][-+]\d+|[eE]\d+)?"  # D is Fortran's
_FRACTION = r"(?<![\w.])\.\d+"
_SEPARATORS = ",_'\u00a0\u2009\u202f"  # with the spaces that locales put between thousands
_GROUPED = re.compile(
    rf"{_SIGN}(?:\d+(?:[.{_SEPARATORS}]\d+)*(?:\.(?=[eE]))?|{_FRACTION}){_EXPONENT}"
)
_IN_A_LIST = re.compile(rf"{_SIGN}(?:\d+(?:\.\d+)*|{_FRACTION}){_EXPONENT}")
_THOUSANDS = re.compile(rf"-?[1-9]\d{{0,2}}(?:[{_SEPARATORS}]\d{{3}})+(?:\.\d+)?")
_MULTIPLIER = re.compile(r"[kKMG]\b")

_PART, _LARGE = r"\d+(?:[.,]\d+)?", r"(?:d|days?|h|hrs?|hours?|m|mins?|minutes?)"
_CLOCK = r"(?:\d+-)?\d+(?::\d\d)+(?!\d)(?:\.\d+)?"
_TIME_IN_PARTS = re.compile(
    r"(?<![\d.])(?:(?<![A-Za-z_])(?<!\w-)(?![123]d\W*[\d.]+ ?s)"  # not opt-125m, or fft 3d 4 s
    rf"(?:{_PART} ?{_LARGE}[ ,:]*(?:and )?)+"
    rf"(?:{_CLOCK}|{_PART} ?(?:{_LARGE}|s|secs?|seconds?)(?![a-z])|(?<=\d[dhm]){_PART})"
    r"|\d+s ?\d+ms(?!/)"  # Keras' "3s 20ms/step" is two figures
    rf"|(?<![A-Za-z]){_CLOCK})"
)
_LONGEST_TIME = 60  # characters

# A word of its own, though a unit may follow it at once: not "info" or "nanoseconds".
NOT_FINITE = re.compile(
    r"(?-i:[-+]?(?<![A-Za-z])(?:(?:nan|NaN|[iI]nf(?:inity)?|∞)(?=(?:[mun]?s|it|x)?(?![a-z]))"
    r"|(?:NAN|INF)(?![A-Za-z])))"
)
_GROUP_START = re.compile(r"\((?:\?P<\w+>|(?!\?))")


def admitting_not_finite(pattern: str) -> re.Pattern[str]:
    """Its group also takes nan and inf. A line with one would else leave an earlier value last."""
    for bracket in _GROUP_START.finditer(pattern):
        head, tail = pattern[: bracket.start()], pattern[bracket.end() :]
        with suppress(re.error):
            if not re.compile(f"{head}(?:{tail}").groups:  # so this bracket opens the group
                return re.compile(rf"{head}{bracket[0]}\s{{0,20}}{NOT_FINITE.pattern}|{tail}")
    return re.compile(pattern)


def _refuse_part_of_a_time(line: str, start: int, end: int, is_rate: bool) -> None:
    """Such as 2m3.456s or 2:03.45. The last part is all of it if the others are zero."""
    for time in _TIME_IN_PARTS.finditer(line, max(start - _LONGEST_TIME, 0), end + _LONGEST_TIME):
        before, after = line[time.start() : start], line[end : time.end()]
        is_inside = time.start() < end and start < time.end()
        follows_a_part = not is_rate and re.search("[1-9]", before)  # "GPU 1:45.2" may be a rate
        if is_inside and (follows_a_part or re.search(r"\d", after)):
            raise ValueError(f"'{time[0]}', which is not a plain number; print a time in one unit")


def read(found: re.Match[str], is_rate: bool) -> float:
    """Of the pattern's group. Raises ValueError with what was printed, and why it is no figure."""
    line, (start, end) = found.string, found.span(1)
    # A comma that the pattern itself has matched separates fields.
    beside = line[found.start() : start][-1:] + line[end : found.end()][:1]
    is_list = "," in beside and "," in found.re.pattern and "," not in found[1]
    left = line.rfind(" ", 0, start) + 1
    text = found[1].strip()
    numbers = []
    for number in (_IN_A_LIST if is_list else _GROUPED).finditer(line, left):
        if number.start() >= end:
            break
        if number.end() > start:
            numbers.append(number)
    if len(numbers) == 1 and text.strip("+.,") in numbers[0][0]:
        text, after = numbers[0][0], numbers[0].end()
        _refuse_part_of_a_time(line, *numbers[0].span(), is_rate)
        if found.end() <= after and (more := _MULTIPLIER.match(line, after)):
            raise ValueError(f"'{text}{more[0]}', which is not a plain number")
    plain = re.sub(f"[{_SEPARATORS}]", "", text) if _THOUSANDS.fullmatch(text) else text
    try:
        value = float(re.sub("[dD](?=[-+])", "e", plain).replace("_", " "))
    except ValueError:
        raise ValueError(f"'{text[:40]}', which is not a number like 1234.5 or 1,234.5") from None
    if not math.isfinite(value):
        raise ValueError(f"'{text[:40]}', which is not finite")
    return value
