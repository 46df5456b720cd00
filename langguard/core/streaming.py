"""Redact text as it arrives."""

from langguard.core.redactor import Redactor
from langguard.findings import merge

# Past this length, held text is scanned again only as it grows by a quarter: that keeps it linear.
_LONG = 256


class TextStream:
    """Feeds one text through one redactor. The pieces add up to `redactor.redact(text)`."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._context = ""
        self._held: list[str] = []
        self._size = self._rescan_at = 0

    def feed(self, piece: str, *, last: bool = False) -> str:
        self._held.append(piece)
        self._size += len(piece)
        if self._size < self._rescan_at and not last:
            return ""
        start = len(self._context)
        text = self._context + "".join(self._held)
        cut = len(text) if last else max(start, self._redactor.settled(text))
        parts, position = [], start
        if cut > start:
            for found in merge(f for f in self._redactor.find(text) if start <= f.start < cut):
                if found.end > cut:
                    cut = found.start
                    break
                value = text[found.start : found.end]
                parts += (
                    text[position : found.start],
                    self._redactor.replacement(found.entity, value),
                )
                position = found.end
        self._context = text[max(0, cut - self._redactor.lookbehind) : cut]
        self._held, self._size = [text[cut:]], len(text) - cut
        self._rescan_at = self._size * 5 // 4 if self._size > _LONG else 0
        return "".join([*parts, text[position:cut]])
