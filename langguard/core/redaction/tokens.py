"""The values that one thread's checkpoints leave to the vault."""

import secrets
import threading
from typing import NamedTuple

_DIGITS = 18


class Kept(NamedTuple):
    text: str
    origin: str
    """Who first gave the value, which decides whether the user may see it."""


class Tokens:
    """One thread's tokens: the random placeholders that its checkpoints hold for values."""

    def __init__(self, now: float = 0) -> None:
        self.kept: dict[str, Kept] = {}
        self.unsaved: set[str] = set()
        self.items: set[str] = set()
        """The keys of the store's items that have been read or written."""
        self.used = now
        self.has_others = False
        """Whether some value is not the user's own."""
        self._by_text: dict[tuple[str, str], str] = {}
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self.kept)

    def issue(self, entity: str, text: str) -> str:
        with self._lock:
            if (token := self._by_text.get((entity, text))) is None:
                token = f"<{entity}_{secrets.randbelow(10**_DIGITS):0{_DIGITS}}>"
                self._by_text[entity, text] = token
                self.kept[token] = Kept(text, "unknown")
                self.unsaved.add(token)
            return token

    def note(self, token: str, origin: str) -> None:
        """The first known origin counts, unless the user has typed the value since."""
        kept = self.kept.get(token)
        if kept and origin != kept.origin and (kept.origin == "unknown" or origin == "user"):
            self.kept[token] = kept._replace(origin=origin)
            self.unsaved.add(token)
        self.has_others |= origin != "user"

    def add_stored(self, token: str, text: str, origin: str) -> None:
        with self._lock:
            self._by_text.setdefault((token[1:].rpartition("_")[0], text), token)
            self.kept.setdefault(token, Kept(text, origin))
            self.note(token, origin)
            self.unsaved.discard(token)
