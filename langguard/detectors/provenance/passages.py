"""Texts, indexed so that asking whether one holds a value takes microseconds."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate

import ahocorasick

from langguard.detectors.provenance import destinations
from langguard.detectors.provenance.destinations import Destination
from langguard.detectors.provenance.spelling import CJK, plain, revealed, words
from langguard.detectors.provenance.values import Value

_MISSING_SPACE = re.compile(r"(?<=[a-z]\.)(?=[A-Z][a-z]*+\s)")
_LINK = re.compile(r"https?://[^\s<>\"，。；、,;]++")
_AROUND_LITERAL = re.compile(rf"""[`'"“”‘’(),;:!?{CJK}]|(?<=\w)\.(?!\S)""")
_FEW = 24
"""Up to this many values, a search for each is faster than one pass for all."""


class Passage:
    """A text. Each index is built when it is first needed."""

    def __init__(self, text: str, named: Iterable[Destination] = ()) -> None:
        self.text, self._named = text, tuple(named)

    @cached_property
    def spelling(self) -> tuple[str, bytearray]:
        """Its words run together, and a mark at each position where one starts or ends."""
        text = plain(self.text)
        found = words(text)
        for _ in range(destinations.LAYERS):
            if (decoded := revealed(text)) == text:
                break
            known, text = set(text.split("\n")), decoded
            found += words("\n".join(line for line in text.split("\n") if line not in known))
        letters = "".join(found)
        borders = bytearray(len(letters) + 1)
        for position in accumulate(map(len, found), initial=0):
            borders[position] = 1
        return letters, borders

    @cached_property
    def spaced(self) -> str:
        return _spaced(self.text)

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(words(plain(self.text)))

    @cached_property
    def keys(self) -> frozenset[str]:
        """Its destinations, with each reading of those whose end is not clear."""
        found = [*self._named, *destinations.find(self.text, alone=True)]
        if (spaced := _MISSING_SPACE.sub(" ", self.text)) != self.text:
            found += destinations.find(spaced, alone=True)
        if not self.text.isascii():
            found += map(destinations.url, _LINK.findall(self.text))
        at_home = (destinations.national(each) for each in found)
        return frozenset(each.key for each in found) | {f"abroad:{key}" for key in at_home if key}


class Search:
    """Looks for a call's values in one passage after another."""

    def __init__(self, values: Iterable[Value]) -> None:
        self._by_letters: dict[str, list[Value]] = {}
        self._by_key: dict[str, list[Value]] = {}
        for value in values:
            self._by_letters.setdefault(value.letters, []).append(value)
            for key in _keys(value.destination):
                self._by_key.setdefault(key, []).append(value)
        self._letters, self._keys = frozenset(self._by_letters), frozenset(self._by_key)

    def mentioned(self, passage: Passage) -> list[Value]:
        """The values that it holds in any spelling."""
        return self._spelled(passage) + self._named(passage)

    def given(self, passage: Passage) -> list[Value]:
        """The values that it holds, where a dot more or less would not make another one."""
        spelled = [value for value in self._spelled(passage) if _is_same(value, passage)]
        return spelled + self._named(passage)

    def among(self, letters: frozenset[str]) -> list[Value]:
        """The plain values that are one of these as a whole."""
        if letters.isdisjoint(self._letters):
            return []
        same = (value for each in letters & self._letters for value in self._by_letters[each])
        return [value for value in same if not (value.destination or value.literal)]

    def _named(self, passage: Passage) -> list[Value]:
        if not self._keys or self._keys.isdisjoint(passage.keys):
            return []
        return [value for key in self._keys & passage.keys for value in self._by_key[key]]

    def _spelled(self, passage: Passage) -> list[Value]:
        text, borders = passage.spelling
        if len(self._by_letters) > _FEW:
            ends = ((end + 1, each) for end, each in self._automaton.iter(text))
            whole = {each for end, each in ends if borders[end] and borders[end - len(each)]}
            return [value for each in whole for value in self._by_letters[each]]
        found = []
        for each, same in self._by_letters.items():
            if each in text and _is_whole(each, text, borders):
                found += same
        return found

    @cached_property
    def _automaton(self) -> ahocorasick.Automaton:
        automaton = ahocorasick.Automaton()
        for letters in self._by_letters:
            automaton.add_word(letters, letters)
        automaton.make_automaton()
        return automaton


def _is_same(value: Value, passage: Passage) -> bool:
    """Whether the passage means this value, given that it has the same letters."""
    if value.destination:
        return value.destination.kind in ("account", "number")
    return not value.literal or _spaced(value.written) in passage.spaced


def _spaced(text: str) -> str:
    return f" {' '.join(_AROUND_LITERAL.sub(' ', plain(text).casefold()).split())} "


def _keys(destination: Destination | None) -> list[str]:
    """A phone number is the same with and without its country's code."""
    if destination is None:
        return []
    if destination.kind != "number":
        return [destination.key]
    return [destination.key, destinations.national(destination) or f"abroad:{destination.key}"]


def _is_whole(part: str, text: str, borders: bytearray) -> bool:
    start = text.find(part)
    while start >= 0 and not (borders[start] and borders[start + len(part)]):
        start = text.find(part, borders.find(1, start + 1))
    return start >= 0
