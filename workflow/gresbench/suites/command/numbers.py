"""The number that a pattern has found, as a whole: ([\\d.]+) alone would take 1 from 1,234.5."""

import math
import re

_SIGN, _EXPONENT = r"(?:(?<![\w)\]-])-)?", r"(?:[eEdD][-+]\d+|[eE]\d+)?"  # D is Fortran's
_FRACTION = r"(?<![\w.])\.\d+"
_GROUPED = re.compile(rf"{_SIGN}(?:\d+(?:[.,_']\d+)*(?:\.(?=[eE]))?|{_FRACTION}){_EXPONENT}")
_IN_A_LIST = re.compile(rf"{_SIGN}(?:\d+(?:\.\d+)*|{_FRACTION}){_EXPONENT}")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:[,_']\d{3})+(?:\.\d+)?")
_MULTIPLIER_OR_CLOCK = re.compile(r"[kKMG]\b|:\d\d\b")


def read(found: re.Match[str]) -> float:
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
        if found.end() <= after and (more := _MULTIPLIER_OR_CLOCK.match(line, after)):
            raise ValueError(f"'{text}{more[0]}', which is not a plain number")
    plain = re.sub("[,_']", "", text) if _THOUSANDS.fullmatch(text) else text
    try:
        value = float(re.sub("[dD](?=[-+])", "e", plain).replace("_", " "))
    except ValueError:
        raise ValueError(f"'{text[:40]}', which is not a number like 1234.5 or 1,234.5") from None
    if not math.isfinite(value):
        raise ValueError(f"'{text[:40]}', which is not finite")
    return value
