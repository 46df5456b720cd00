"""Placeholders and their values."""

import re
import threading
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from langguard.core.redaction.known import KnownIndex
from langguard.detectors.placeholders import outside_placeholders
from langguard.findings import Finding

PLACEHOLDER = re.compile(r"<([A-Z][A-Z0-9_]{0,63}?)(?:_(\d{1,18}|[0-9a-f]{12}))?>")
MISSPELT = re.compile(
    r"(?:\\?[<\[]|&lt;)([A-Za-z](?:[A-Za-z0-9]|\\?_| (?=[A-Z0-9])){2,60})(?:\\?[>\]]|&gt;)"
    r"|<?(?<![A-Za-z0-9_.$])([A-Z](?:[A-Z]|\\?_){2,60}(?<=_)\d{1,9})(?![A-Za-z0-9_])>?"
)
"""What may be a placeholder that a model wrote with a part dropped, escaped or in lower case."""

_SURNAME = re.compile(r"\S+ (?:\S+ )*([^\W\d_]{3,})\Z")


class Restorable:
    """Placeholders that can be turned back into values, even if a model misspells them."""

    def __init__(self, highest: Mapping[str, int] = {}) -> None:
        self.values: dict[str, str | None] = {}
        """By placeholder. `None` marks one that two workers issued for different values."""
        self.highest: Counter[str] = Counter(highest)
        self._unnumbered: set[str] = set()

    def __len__(self) -> int:
        return len(self.values)

    def restored(self, tag: str, *, any_value: bool) -> str | None:
        """The value to put in an answer. `any_value` is false if only the user's own may show."""
        raise NotImplementedError

    def was_written(self, spelling: str) -> bool:
        """Whether the conversation holds `spelling` as text, which the model may be quoting."""
        return False

    def meant(self, spelling: str) -> str | None:
        """The one placeholder that a match of `MISSPELT` can stand for."""
        match = MISSPELT.fullmatch(spelling)
        if match is None:
            return None
        name = re.sub(r"\\?_| ", "_", match[1] or match[2])
        in_angles = match[1] is not None and "[" not in spelling
        # Code is full of `[Address1]`, `KEY_1` and `<person>`, so those forms must be exact.
        tag = f"<{name.upper() if in_angles else name}>"
        if tag not in self.values and in_angles and name.isupper():
            tag = self._abbreviated(name)
        return tag if tag in self.values and not self.was_written(spelling) else None

    def _abbreviated(self, name: str) -> str:
        """The placeholder that `<EMAIL_1>` or `<EMAIL_ADDRESS>` is short for, if there is one."""
        words = name.rstrip("0123456789")
        number = name[len(words) :]
        words = words.rstrip("_")
        kinds = [each for each in self.highest if f"_{words}_" in f"_{each}_"]
        if len(kinds) != 1:
            return ""
        if not number and (words in self._unnumbered or self.highest[kinds[0]] != 1):
            return ""
        return f"<{kinds[0]}_{number or 1}>"


class Placeholders(Restorable):
    """The placeholders that pipes and guard nodes put into a thread. None is issued twice."""

    def __init__(self, highest: Mapping[str, int] = {}) -> None:
        super().__init__(highest)
        self.typed: set[str] = set()
        """Those whose values the user wrote."""
        self.unsaved: list[str] = []
        self.unclaimed: set[str] = set()
        """New ones, which another worker may be issuing at the same moment."""
        self.withdrawn = 0
        self._issued: dict[str, str] = {}
        self._index: KnownIndex[str] = KnownIndex()
        self._lock = threading.RLock()

    def restored(self, tag: str, *, any_value: bool) -> str | None:
        return self.values.get(tag) if any_value or tag in self.typed else None

    def reserve(self, text: str) -> str:
        """Keep clear of the placeholders in `text`, whoever issued them."""
        if "<" in text:
            with self._lock:
                for entity, number in PLACEHOLDER.findall(text):
                    if not number:
                        self._unnumbered.add(entity)
                    elif len(number) < 10 and int(number) > self.highest[entity]:
                        self.highest[entity] = int(number)
        return text

    def add(self, placeholder: str, value: str, typed: bool = False) -> None:
        entity = placeholder[1:].rpartition("_")[0]
        with self._lock:
            self.reserve(placeholder)
            if self.values.setdefault(placeholder, value) != value:
                self.values[placeholder] = None
            if self.values.get(self._issued.get(value, "")) is None:
                self._issued[value] = placeholder
            if typed:
                self.typed.add(placeholder)
            self._index.add(entity, value, entity)
            if entity == "PERSON" and (surname := _SURNAME.match(value)):
                self._index.add(entity, surname[1].title(), entity)

    def placeholder(self, entity: str, value: str, typed: bool = False) -> str:
        entity = placeholder_name(entity)
        with self._lock:
            known = self._issued.get(value)
            if known is None or self.values.get(known) is None:
                known = f"<{entity}_{self.highest[entity] + 1}>"
                self.add(known, value, typed)
                self.unclaimed.add(known)
                self.unsaved.append(known)
            elif typed and known not in self.typed:
                self.typed.add(known)
                self.unsaved.append(known)
            return known

    def settle(self, placeholder: str, place: int | None) -> None:
        """Keep a claimed placeholder if `place` is `None`. Otherwise give it up, and skip ahead."""
        with self._lock:
            is_lost = place is not None or self.values.get(placeholder) is None
            if placeholder in self.unclaimed and is_lost:
                del self.values[placeholder]
                self.typed.discard(placeholder)
                self._issued = {k: each for k, each in self._issued.items() if each != placeholder}
                self.highest[placeholder[1:].rpartition("_")[0]] += place or 0
                self.withdrawn += 1
            self.unclaimed.discard(placeholder)

    def saved(self, placeholders: list[str]) -> None:
        with self._lock:
            self.unsaved = [*(Counter(self.unsaved) - Counter(placeholders)).elements()]

    def find(self, text: str, *, by_model: bool = False) -> list[Finding]:
        """Every known value in `text`, except as part of a longer word or number."""
        found = [Finding(*each) for each in self._index.find(text, by_model=by_model)]
        return outside_placeholders(text, found)


@lru_cache(1024)
def placeholder_name(entity: str) -> str:
    return re.sub(r"[^A-Z0-9]+", "_", entity.upper()).strip("_0123456789") or "VALUE"
