"""Stable stand-ins for hosts, users, accounts and GPU UUIDs."""

import base64
import hmac
import os
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gresbench.core import files


def key_file() -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config, "gresbench", "pseudonym-key")


class Pseudonyms:
    """Keyed, since anyone could hash gpu001 to gpu999. The key stays in the user's home."""

    def __init__(self, hosts: Iterable[str], people: Iterable[str]) -> None:
        key_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            files.write_text(key_file(), secrets.token_hex(32) + "\n", overwrite=False)
        self._key = key_file().read_bytes().strip()
        self._known = {name.lower(): self.of("user", name) for name in people}
        self._known |= {
            form.lower(): self.host(form)
            for name in hosts
            for form in (name, name.partition(".")[0])
        }
        words = "|".join(map(re.escape, sorted(self._known, key=len, reverse=True))) or "(?!)"
        self._words = re.compile(rf"(?<![A-Za-z0-9])(?:{words})(?![A-Za-z0-9])", re.IGNORECASE)

    def of(self, kind: str, text: str) -> str:
        digest = hmac.digest(self._key, f"{kind}:{text}".encode(errors="replace"), "sha256")
        return f"{kind}-{base64.b32encode(digest).decode().lower()[:7]}"

    def host(self, name: str) -> str:
        """The same with and without its domain."""
        return self.of("node", name.partition(".")[0].lower())

    def within(self, name: str) -> str:
        """A name that the user chose, which may be made of a host's or their own."""
        return self._words.sub(lambda found: self._known[found[0].lower()], name)
