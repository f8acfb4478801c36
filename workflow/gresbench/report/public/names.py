"""Decides what each name becomes in public: itself, or a pseudonym that only it has."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from gresbench import suites
from gresbench.core.case import SYNTHETIC, UNKNOWN
from gresbench.report.pseudonyms import Pseudonyms, short_host
from gresbench.report.public import words
from gresbench.report.public.words import Words
from gresbench.suites.vocabulary import Vocabulary

_PLAIN_NAME = re.compile(r"(?!.*\d+(\.\d+){3})\w([\w.+,&|*()\[\] -]|@ )*")  # no path or address
_MOST_WORDS = 4  # that stay beside a pseudonym

_PLAIN_UNITS = (
    "s",
    "ms",
    "us",
    "1/s",
    "J",
    "W",
    "%",
    "fraction",
    "perplexity",
    UNKNOWN,
    "values",
    "products",
    "requests",
)


@functools.cache
def vocabulary(suite: str) -> Vocabulary:
    has_one = suites.has_part(suite, "public")
    return suites.part(suite, "public").VOCABULARY if has_one else Vocabulary()


def _parts(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.lower()))


class Names(Pseudonyms):
    def __init__(
        self,
        *,
        private: Iterable[str],
        targets: Collection[str],
        keep: Collection[str],
        hide: Iterable[str],
    ) -> None:
        """`private` are the hosts and people, and `targets` those that a user gave a name."""
        super().__init__()
        self._targets, self._keep = targets, {name.lower() for name in keep}
        # A host called a100, or a folder called imagenet, must not hide every such name.
        self._private = {_parts(name) for name in private if not words.is_common(name)}
        self._lengths = set(map(len, self._private)) - {0}
        self._hidden = [word.lower() for word in hide]
        self.kept: dict[str, set[str]] = defaultdict(set)  # what users chose, by kind
        self.replaced: dict[str, set[str]] = defaultdict(set)  # what --keep would show
        self.unlisted_metrics: set[str] = set()
        self.environment_ids: dict[str, str] = {}

    def _is_private(self, text: str) -> bool:
        parts = _parts(text)
        spans = (parts[at : at + length] for length in self._lengths for at in range(len(parts)))
        return any(word in text.lower() for word in self._hidden) or any(
            span in self._private for span in spans
        )

    def _on_request(self, kind: str, text: str) -> bool:
        is_kept = text.lower() in self._keep and bool(_PLAIN_NAME.fullmatch(text))
        (self.kept if is_kept else self.replaced)[kind].add(text)
        return is_kept

    def chosen(self, kind: str, name: str) -> str:
        """A name from the config or the command line, which its user meant to be read."""
        if _PLAIN_NAME.fullmatch(name) and not self._is_private(name):
            self.kept[kind].add(name)
            return name
        return name if self._on_request(kind, name) else self.of(kind, name)

    def known(self, kind: str, text: str, allowed: Words) -> str:
        """Text that may hold anything. Its well-known words stay, even beside a pseudonym."""
        is_private = self._is_private(text)
        if (allowed.cover(text) and not is_private) or self._on_request(kind, text):
            return text
        found = () if is_private else allowed.found_in(text)[:_MOST_WORDS]
        plain = (re.sub(r"[^\w.]", "-", word, flags=re.ASCII) for word in found)
        return "-".join([*plain, self.of(kind, text)])

    def target(self, name: str) -> str:
        if name in self._targets:
            return self.chosen("target", name)
        return self.known("target", name, words.HARDWARE)

    def model(self, name: str) -> str:
        is_listed = any(name in vocabulary(suite).models for suite in suites.FOLDERS)
        return name if is_listed or name == UNKNOWN else self.known("model", name, words.MODELS)

    def definition(self, text: str) -> str:
        """Of a model in the user's own code: path/to/file.py:function."""
        path, _, function = text.rpartition(":")
        name = re.sub(r"[^\w.-]", "_", f"{Path(path).stem}.{function}", flags=re.ASCII)
        public = self.model(name)
        return f"{Path(path).name}:{function}" if public == name else f"{public}.py:build"

    def data(self, name: str) -> str:
        return name if name in (SYNTHETIC, UNKNOWN) else self.known("data", name, words.DATA)

    def unit(self, unit: str) -> str:
        """A rate stays a rate, since that decides how it is averaged."""
        if unit in _PLAIN_UNITS:
            return unit
        counted, per_second, rest = unit.partition("/s")
        if rest not in ("", " per core"):
            return self.of("unit", unit) + per_second
        return self.known("unit", counted, words.UNITS) + per_second + rest

    def release(self, text: str) -> str:
        """A version that a program gave: 2.1.0+cu121 stays, and 2.1.0+alice loses its ending."""
        if " + " in text:  # two copies of one library
            return " + ".join(map(self.release, text.split(" + ")))
        if not (number := words.RELEASE.match(text)):
            return self.of("version", text)
        if words.RELEASE_ENDING.fullmatch(text, number.end()):
            return text
        return f"{'.'.join(number[0].split('.')[:3])}+{self.of('local', text)}"

    def hosts(self, names: str) -> str:
        """With commas between them."""
        return ",".join(self.host(name) for name in names.split(",") if name)


def forms_of_hosts(hosts: Iterable[str]) -> set[str]:
    """With and without their domains."""
    each = {name for names in hosts for name in names.split(",")}
    return each | set(map(short_host, each))
