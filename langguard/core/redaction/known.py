"""Find the values that a conversation already holds, even where a detector would miss them."""

import re
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from langguard.detectors.ordinary_words import is_ordinary_word, is_used_as_a_name

T = TypeVar("T")

_TOKEN = re.compile(r"[a-z]+|[0-9]+|\S")
_ANY_CASE = frozenset({"EMAIL_ADDRESS", "PERSON", "LOCATION", "ADDRESS", "STREET_ADDRESS"})
_FEW = 32
"""Up to this many first words, searching for each is faster than splitting the text into words."""


class Match(NamedTuple, Generic[T]):
    start: int
    end: int
    item: T


class _Entry(NamedTuple, Generic[T]):
    item: T
    is_ordinary: bool
    """Whether it is a name that is also a word, such as May."""


def key_of(entity: str, value: str) -> str:
    """The same for all the spellings that count as a mention of `value`."""
    # One word in lower case may be an ordinary one: "Will", "will".
    return _lower(value) if entity in _ANY_CASE and not value.isalpha() else value


class KnownIndex(Generic[T]):
    """Values, each with an item of the caller's. A search takes time in proportion to the text."""

    def __init__(self) -> None:
        self._lengths: dict[str, frozenset[int]] = {}
        """By first word in lower case, the lengths of the values that start with it."""
        self._any_case: dict[str, _Entry[T]] = {}
        self._exact: dict[str, _Entry[T]] = {}

    def __bool__(self) -> bool:
        return bool(self._lengths)

    def add(self, entity: str, value: str, item: T) -> None:
        value = value.strip()
        if not (first := _TOKEN.search(_lower(value))):
            return
        any_case = entity in _ANY_CASE and not value.isalpha()
        entry = _Entry(item, entity == "PERSON" and is_ordinary_word(value))
        entries = self._any_case if any_case else self._exact
        entries.setdefault(key_of(entity, value), entry)
        lengths = self._lengths.get(first[0], frozenset())
        if len(value) not in lengths:
            self._lengths[first[0]] = lengths | {len(value)}

    def find(self, text: str, *, by_model: bool = False) -> list[Match[T]]:
        """Every known value in `text`, except as part of a longer word or as an ordinary word.

        Args:
            by_model: Whether a model wrote the text, and may have put a name anywhere in it.
        """
        if not self._lengths:
            return []
        lower = _lower(text)
        found = []
        for start, word in self._first_words(lower):
            for length in self._lengths[word]:
                end = start + length
                entry = self._exact.get(text[start:end]) or self._any_case.get(lower[start:end])
                if entry is None or end > len(text) or _joins(text, start) or _joins(text, end):
                    continue
                if not entry.is_ordinary or is_used_as_a_name(text, start, end, likely=by_model):
                    found.append(Match(start, end, entry.item))
        return found

    def _first_words(self, lower: str) -> Iterator[tuple[int, str]]:
        if len(self._lengths) > _FEW:
            tokens = _TOKEN.finditer(lower)
            yield from ((each.start(), each[0]) for each in tokens if each[0] in self._lengths)
            return
        for word in tuple(self._lengths):
            start = lower.find(word)
            while start >= 0:
                yield start, word
                start = lower.find(word, start + len(word))


def _lower(text: str) -> str:
    return text.replace("İ", "I").lower()  # the one letter whose lower case is longer


def _joins(text: str, index: int) -> bool:
    """Whether `index` lies inside a word or a number."""
    pair = text[index - 1 : index + 1] if index else ""
    return len(pair) == 2 and pair.isascii() and (pair.isalpha() or pair.isdigit())
