"""Sees through full-width and zero-width characters, and maps offsets back."""

import re
import unicodedata
from bisect import bisect_right

from langguard.findings import Finding

_INVISIBLE = "\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff"
_WIDE = "Ａ-Ｚａ-ｚ＠．－＋＿"

DISGUISED = rf"[{_INVISIBLE}{_WIDE}]|[^\P{{Nd}}0-9]"
"""An RE2 pattern for the characters that `Folded` changes."""
INVISIBLE = re.compile(f"[{_INVISIBLE}]")
_VARIANT = re.compile(rf"[{_WIDE}]|[^\D0-9]")


def _plain(match: re.Match[str]) -> str:
    character = match[0]
    return str(int(character)) if character.isdigit() else unicodedata.normalize("NFKC", character)


class Folded:
    """`text` has plain letters and digits, and no invisible characters."""

    def __init__(self, original: str) -> None:
        self.text = _VARIANT.sub(_plain, INVISIBLE.sub("", original))
        self._gaps = [m.start() - n for n, m in enumerate(INVISIBLE.finditer(original))]

    def offset(self, index: int) -> int:
        """Where `text[index]` stands in the original."""
        return index + bisect_right(self._gaps, index)

    def restore(self, found: Finding) -> Finding:
        return found._replace(start=self.offset(found.start), end=self.offset(found.end - 1) + 1)
