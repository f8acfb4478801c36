"""A noun in the singular or the plural, as its count needs."""


def plural(count: float, noun: str) -> str:
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    """Such as "1 job" or "1,200 jobs"."""
    return f"{count:,} {plural(count, noun)}"
