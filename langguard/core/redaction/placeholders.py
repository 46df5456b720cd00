"""One conversation's placeholders and their values."""

import re
import threading
from collections import Counter
from collections.abc import Iterator, Mapping

from langguard.detectors.placeholders import outside_placeholders
from langguard.findings import Finding

PLACEHOLDER = re.compile(r"<([A-Z][A-Z0-9_]{0,63}?)(?:_(\d{1,9}|[0-9a-f]{12}))?>")
MISSPELT = re.compile(
    r"(?:\\?[<\[]|&lt;)([A-Za-z](?:[A-Za-z0-9]|\\?_| (?=[A-Z0-9])){2,60})(?:\\?[>\]]|&gt;)"
    r"|<?(?<![A-Za-z0-9_])([A-Z](?:[A-Z]|\\?_){2,60}(?<=_)\d{1,9})(?![A-Za-z0-9_])>?"
)
"""What may be a placeholder that a model wrote with a part dropped, escaped or in lower case."""
MAX_VALUES = 10_000

_TOKEN = re.compile(r"[a-z]+|[0-9]+|\S")
_ANY_CASE = frozenset({"EMAIL_ADDRESS", "PERSON", "LOCATION", "ADDRESS", "STREET_ADDRESS"})
_ANY_SPACING = frozenset({"PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN"})
_SURNAME = re.compile(r"\S+ (?:\S+ )*([^\W\d_]{3,})\Z")


class Placeholders:
    """Issues one placeholder per value, and never the same placeholder twice."""

    def __init__(self, highest: Mapping[str, int] = {}) -> None:
        self.values: dict[str, str | None] = {}
        """By placeholder. `None` marks one that two workers issued for different values."""
        self.typed: set[str] = set()
        """Those whose values the user wrote."""
        self.unsaved: list[str] = []
        self.unclaimed: set[str] = set()
        """New ones, which another worker may be issuing at the same moment."""
        self.withdrawn = 0
        self.highest: Counter[str] = Counter(highest)
        self._unnumbered: set[str] = set()
        self._issued: dict[str, str] = {}
        # By first word, the lengths of the known values; and by lower case, entity and spellings.
        self._lengths: dict[str, frozenset[int]] = {}
        self._known: dict[str, tuple[str, tuple[str, ...] | None]] = {}
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self.values)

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
            if self.values.get(self._issued.get(key := _same(entity, value), "")) is None:
                self._issued[key] = placeholder
            if typed:
                self.typed.add(placeholder)
            # One word in lower case may be an ordinary one: "Will", "will".
            self._index(value, entity, entity in _ANY_CASE and not value.isalpha())
            if entity == "PERSON" and (surname := _SURNAME.match(value)):
                self._index(surname[1].title(), entity, False)

    def placeholder(self, entity: str, value: str, typed: bool = False) -> str:
        entity = re.sub(r"[^A-Z0-9]+", "_", entity.upper()).strip("_0123456789") or "VALUE"
        with self._lock:
            known = self._issued.get(_same(entity, value))
            if known is None or self.values.get(known) is None:
                if len(self) >= MAX_VALUES:
                    raise OverflowError(f"a vault holds at most {MAX_VALUES:,} values per thread")
                self.add(known := f"<{entity}_{self.highest[entity] + 1}>", value, typed)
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

    def find(self, text: str) -> list[Finding]:
        """Every known value in `text`, except as part of a longer word or number."""
        lower = _lower(text) if self._lengths else ""
        if self._lengths.keys().isdisjoint(_TOKEN.findall(lower)):
            return []
        return outside_placeholders(text, list(self._matches(text, lower)))

    def meant(self, spelling: str) -> str | None:
        """The one placeholder that a match of `MISSPELT` can stand for."""
        match = MISSPELT.fullmatch(spelling)
        name = re.sub(r"\\?_| ", "_", match[1] or match[2]) if match else ""
        if f"<{name.upper()}>" in self.values:
            return f"<{name.upper()}>"
        words, number = re.fullmatch(r"(.*?)_?(\d*)", name).groups()  # type: ignore[union-attr]
        # With no number, only capitals in angle brackets: `<person>` may be XML.
        if not words or not (number or (words.isupper() and "[" not in spelling)):
            return None
        if words in self._unnumbered and not number:  # the model saw it, for some other value
            return None
        kinds = [each for each in self.highest if f"_{words.upper()}_" in f"_{each}_"]
        if len(kinds) != 1 or (not number and self.highest[kinds[0]] != 1):
            return None
        return meant if (meant := f"<{kinds[0]}_{number or 1}>") in self.values else None

    def _index(self, value: str, entity: str, any_case: bool) -> None:
        if first := _TOKEN.search(lower := _lower(value := value.strip())):
            self._lengths[first[0]] = self._lengths.get(first[0], frozenset()) | {len(value)}
            entity, spellings = self._known.get(lower, (entity, ()))
            free = any_case or spellings is None
            self._known[lower] = entity, None if free else (*(spellings or ()), value)

    def _matches(self, text: str, lower: str) -> Iterator[Finding]:
        for token in _TOKEN.finditer(lower):
            for length in self._lengths.get(token[0], ()):
                start, end = token.start(), token.start() + length
                if (known := self._known.get(lower[start:end])) and end <= len(text):
                    entity, spellings = known
                    if not _joins(text, end) and (not spellings or text[start:end] in spellings):
                        yield Finding(start, end, entity)


def _same(entity: str, value: str) -> str:
    """One key for all the ways to write a value."""
    if entity in _ANY_SPACING:
        return re.sub(r"[\s().+-]", "", value).upper()
    return " ".join(value.lower().split()) if entity in _ANY_CASE else value


def _lower(text: str) -> str:
    return text.replace("İ", "I").lower()  # the one letter whose lower case is longer


def _joins(text: str, index: int) -> bool:
    pair = text[index - 1 : index + 1]
    return len(pair) == 2 and pair.isascii() and (pair.isalpha() or pair.isdigit())
