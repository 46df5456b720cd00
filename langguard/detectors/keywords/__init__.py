"""Find any of thousands of terms in one pass, however they are cased, spaced or disguised."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import ahocorasick

from langguard.detectors.keywords import splitters
from langguard.detectors.keywords.folding import fold, in_word, origins

_GREEK_OR_CYRILLIC = re.compile("[\u0370-\u052f]+")
_BLANKS = re.compile("\0+")
_SPACE_BESIDE_HAN = re.compile(f"(?<={splitters.HAN}) | (?={splitters.HAN})")


class _Hit(NamedTuple):
    start: int
    end: int
    allowed: bool


class Terms:
    """A text is read twice if it has splitters: as it stands, and without them."""

    def __init__(self, terms: Iterable[str], allow: Iterable[str], *, whole_words: bool) -> None:
        self._whole_words = whole_words
        self._automaton = ahocorasick.Automaton()
        self._add(terms, allowed=False)
        if not len(self._automaton):
            raise ValueError("give at least one term that is not empty or invisible")
        self._add(allow, allowed=True)
        self._automaton.make_automaton()
        self._longest = max(length for length, _, _ in self._automaton.values())
        self._chinese = any(map(splitters.HAN_CHARACTER.search, self._automaton.keys()))

    def _add(self, terms: Iterable[str], *, allowed: bool) -> None:
        for term in terms:
            if folded := _SPACE_BESIDE_HAN.sub("", spaced := fold(term).strip()):
                for form in (spaced, folded):
                    self._automaton.add_word(form, (len(form), term.isascii(), allowed))

    def spans(self, text: str) -> list[tuple[int, int]]:
        hits = list(self._hits(text, text))
        found = _not_allowed(hits)
        if (joined := splitters.blanked(text, chinese=self._chinese)) != text:
            found += _not_allowed([*hits, *self._hits(joined, text)])
        return found

    def settled(self, text: str) -> int:
        """Where the first term starts that the end of `text` may be part of."""
        markup = splitters.unfinished_markup(text)
        joined = splitters.blanked(text, chinese=self._chinese)
        before = joined[:markup]
        if self._chinese:
            before = before[: splitters.unfinished_gap(before)]
        cut = min(markup, *map(self._opening, {text, joined, before}))
        if cut == len(text):
            return cut
        # What comes before a cut is forgotten, so it may split no phrase and no splitter.
        spans = [hit[:2] for reading in {text, joined} for hit in self._hits(reading, text)]
        if "\0" in joined:
            spans += (blank.span() for blank in _BLANKS.finditer(joined))
        for start, end in sorted(spans, reverse=True):
            if start < cut < end:
                cut = start
        return cut

    def _opening(self, text: str) -> int:
        folded = fold(text)
        for start in range(max(0, len(folded) - self._longest), len(folded)):
            if self._automaton.match(folded[start:]):
                return origins(text, folded)[start]
        return len(text)

    def _hits(self, reading: str, text: str) -> Iterator[_Hit]:
        folded = fold(reading)
        offsets: Sequence[int] = ()
        for last, (length, latin, allowed) in self._automaton.iter(folded):
            offsets = offsets or origins(reading, folded)
            start, end = offsets[last - length + 1], offsets[last] + 1
            # A term may not end inside a character, as `cafe` would in `café`.
            if last + 1 < len(offsets) and offsets[last + 1] < end:
                continue
            if latin and _GREEK_OR_CYRILLIC.fullmatch(text, start, end):
                continue
            if not (self._splits_word(text, start) or self._splits_word(text, end)):
                yield _Hit(start, end, allowed)

    def _splits_word(self, text: str, at: int) -> bool:
        inside = self._whole_words and 0 < at < len(text)
        return inside and in_word(text[at - 1]) and in_word(text[at])


def _not_allowed(hits: list[_Hit]) -> list[tuple[int, int]]:
    """The terms that lie wholly inside no allowed phrase."""
    spans, allowed_to = [], 0
    for start, end, allowed in sorted(hits, key=lambda hit: (hit.start, not hit.allowed)):
        if allowed:
            allowed_to = max(allowed_to, end)
        elif end > allowed_to:
            spans.append((start, end))
    return spans
