"""Text as words, and words as numbers."""

import hashlib
import random
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from gresbench.core import files
from gresbench.core.case import short_hash
from gresbench.core.errors import InputError

END_OF_LINE = "<eos>"
HELD_OUT = 0.1  # the end of a language model's text, which it never trains on
SYNTHETIC_WORDS, _SYNTHETIC_VOCABULARY, _SUCCESSORS = 100_000, 1000, 8


def read_words(path: Path) -> list[str]:
    """Split at white space, with a word for the end of each line that holds any."""
    try:
        text = files.decode(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the text {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:  # a tar of texts decodes, but would add its headers as words
        raise InputError(f"{path} is not UTF-8 text; unpack it, or save it as UTF-8")
    lines = (line.split() for line in unicodedata.normalize("NFC", text).splitlines())
    return [word for line in lines if line for word in (*line, END_OF_LINE)]


def synthetic_words() -> list[str]:
    """A random walk in which each word has eight successors, so perplexity can fall to 8."""
    draw = random.Random(0).random  # the one method whose sequence Python keeps across releases
    successors = [
        [int(draw() * _SYNTHETIC_VOCABULARY) for _ in range(_SUCCESSORS)]
        for _ in range(_SYNTHETIC_VOCABULARY)
    ]
    walk = [0]
    while len(walk) < SYNTHETIC_WORDS:
        walk.append(successors[walk[-1]][int(draw() * _SUCCESSORS)])
    return [str(word) for word in walk]


def fingerprint(words: list[str]) -> str:
    return short_hash(hashlib.sha256(" ".join(words).encode()).hexdigest())


def require_enough(words: int, batch: int, steps: int, origin: str) -> None:
    """The held-out part must fill a batch."""
    if words < (needed := int((batch * steps + 2) / HELD_OUT)):
        raise InputError(
            f"{origin} has {words:,} words, and batches of {batch} x {steps} need {needed:,}; "
            "use a longer text or a smaller `shape`"
        )


def rank(words: Iterable[str], most: int, first: int) -> dict[str, int]:
    """Numbers for the commonest words, counting up from `first`. Ties go by the alphabet."""
    counts = Counter(words)
    commonest = sorted(counts, key=lambda word: (-counts[word], word))[: most - first]
    return {word: number for number, word in enumerate(commonest, start=first)}
