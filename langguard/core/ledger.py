"""One conversation's placeholders and their values."""

import re
import threading
from collections import Counter
from collections.abc import Iterator

from langguard.findings import Finding

PLACEHOLDER = re.compile(r"<([A-Z][A-Z0-9_]{0,63})_(\d{1,9})>")
MAX_VALUES = 10_000


class Ledger:
    """Issues one placeholder per value, and never the same placeholder twice."""

    def __init__(self) -> None:
        self.values: dict[str, str | None] = {}
        """By placeholder. `None` marks one that two workers issued for different values."""
        self.unsaved: list[tuple[str, str]] = []
        self._placeholders: dict[str, str] = {}
        self._highest: Counter[str] = Counter()
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self._placeholders)

    def reserve(self, text: str) -> str:
        """Keep clear of the placeholders in `text`, whoever issued them."""
        with self._lock:
            for entity, number in PLACEHOLDER.findall(text):
                self._highest[entity] = max(self._highest[entity], int(number))
        return text

    def add(self, placeholder: str, value: str) -> None:
        with self._lock:
            self.reserve(placeholder)
            if self.values.setdefault(placeholder, value) != value:
                self.values[placeholder] = None
            if self.values.get(self._placeholders.get(value, "")) is None:
                self._placeholders[value] = placeholder

    def placeholder(self, entity: str, value: str) -> str:
        with self._lock:
            if (known := self._placeholders.get(value)) and self.values[known] is not None:
                return known
            if len(self) >= MAX_VALUES:
                raise OverflowError(f"a vault holds at most {MAX_VALUES:,} values per thread")
            entity = re.sub(r"[^A-Z0-9]+", "_", entity.upper()).strip("_0123456789") or "VALUE"
            placeholder = f"<{entity}_{self._highest[entity] + 1}>"
            self.add(placeholder, value)
            self.unsaved.append((placeholder, value))
            return placeholder

    def find(self, text: str) -> Iterator[Finding]:
        """Every known value in `text`, except as part of a longer word or number."""
        for value, placeholder in list(self._placeholders.items()):
            start = text.find(value)
            while start >= 0:
                end = start + len(value)
                if not (_joins(text, start) or _joins(text, end)):
                    yield Finding(start, end, placeholder[1:].rpartition("_")[0])
                start = text.find(value, end)


def _joins(text: str, index: int) -> bool:
    pair = text[index - 1 : index + 1] if index else ""
    return len(pair) == 2 and pair.isascii() and (pair.isalpha() or pair.isdigit())
