"""Stable stand-ins for names, and for ids that are made of names."""

import base64
import hmac
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from gresbench.core import files

_ADDRESS = re.compile(r"\d+(\.\d+){3}")


def key_file() -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config, "gresbench", "pseudonym-key")


def short_host(name: str) -> str:
    return name if _ADDRESS.match(name) else name.partition(".")[0].lower()


class Pseudonyms:
    """Keyed, since anyone could hash gpu001 to gpu999. The key stays in the user's home.

    They are not counted up, because model-1 of two copies would then pass for one model.
    """

    def __init__(self) -> None:
        key_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            files.write_text(key_file(), secrets.token_hex(32) + "\n", overwrite=False)
        self._key = key_file().read_bytes().strip()

    def of(self, kind: str, value: object) -> str:
        return f"{kind}-{self.id(kind, value)[:7]}"

    def id(self, kind: str, value: object) -> str:
        """In the form of `short_hash`, from which a guessed name could be confirmed."""
        text = f"{kind}:{value}".encode(errors="backslashreplace")
        return base64.b32encode(hmac.digest(self._key, text, "sha256")).decode().lower()[:12]

    def host(self, name: str) -> str:
        """The same with and without its domain."""
        return self.of("node", short_host(name))
