"""Runs rules and the tagger on a text, and tells how much of a stream they are done with."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from langguard.detectors.automata import encode, matcher, searcher, spans
from langguard.detectors.pii.folding import DISGUISED, INVISIBLE, Folded
from langguard.detectors.pii.rules import Rule
from langguard.detectors.placeholders import outside_placeholders
from langguard.findings import Finding, merge

if TYPE_CHECKING:
    from langguard.detectors.pii.tagger.spans import Tagger

NAMES = frozenset({"PERSON", "LOCATION"})

_SPARE = 16
_AROUND_A_NAME = " \t\r\n,;:|/-(（，、；："

_UP_TO_PLACEHOLDER = re.compile(
    r".*(?:(?:[A-Z]_[A-Z]+|PERSON|LOCATION|PASSPORT)(?:_[0-9a-f]+)?>|\*{4})", re.DOTALL
)


class Scanner:
    """One pass tells which rules have a candidate at all. In most texts none has.

    Args:
        rules: What to look for.
        unfinished: RE2 patterns for the endings of a text that may yet grow into a candidate.
        tagger: Finds names and addresses.
        entities: The findings to keep.
        threshold: The lowest score to keep.
    """

    def __init__(
        self,
        rules: Sequence[Rule],
        unfinished: Sequence[str],
        tagger: "Tagger | None",
        entities: frozenset[str],
        threshold: float,
    ) -> None:
        rules = [rule for rule in rules if entities.intersection(rule.entities)]
        self._rules = [(rule, searcher(rule.candidate), re.compile(rule.reach)) for rule in rules]
        self._present = matcher([*(rule.candidate for rule in rules), DISGUISED])
        self._disguised = len(rules)
        self._unfinished = searcher(rf"(?:{'|'.join(unfinished)})*\z")
        self._tagger, self._entities, self._threshold = tagger, entities, threshold
        reaches = [rule.behind + rule.longest_label for rule in rules]
        self.lookbehind = max([*reaches, tagger.behind if tagger else _SPARE]) + _SPARE

    def find(self, text: str) -> list[Finding]:
        data = encode(text)
        if not (present := self._present(data)) and not self._tagger:
            return []
        if self._disguised in present and (folded := Folded(text)).text != text:
            return [folded.restore(found) for found in self.find(folded.text)]
        read = self._wanted(self._read(text, data, present))
        # Of two readings of one value, the surer gives the name.
        values = merge(sorted((f for f in read if f.entity not in NAMES), key=lambda f: -f.score))
        if self._tagger:
            names = [found for found in read if found.entity in NAMES]
            if names := merge(names + self._wanted(self._tagger.find(text))):
                values = sorted([*values, *_around(values, names, text)])
        return outside_placeholders(text, values)

    def settled(self, text: str) -> int:
        data = encode(text)
        cut, present = self._finished(text, data), self._present(data)
        if self._disguised in present and (folded := Folded(text)).text != text:
            cut = folded.offset(self.settled(folded.text))
            # Invisible characters must not push the words that decide a finding out of sight.
            crowded = len(INVISIBLE.findall(text, max(0, cut - self.lookbehind), cut)) > _SPARE
            return 0 if crowded else cut
        whole = [(start, horizon) for _, start, _, horizon in self._candidates(text, data, present)]
        if self._tagger:
            names, undecided = self._tagger.unsettled(text)
            cut = min(cut, undecided)
            whole += ((start, end - 1) for start, end in names)
        for start, horizon in sorted(whole, reverse=True):
            if start < cut <= horizon:
                cut = start
        return 0 if self._tagger and not self._tagger.has_context(text, cut) else cut

    def cleared(self, text: str, start: int) -> int | None:
        """`settled(text)`, if no candidate or name reaches as far as `start`."""
        data = encode(text)
        if (present := self._present(data)) and (
            self._disguised in present
            or any(horizon >= start for *_, horizon in self._candidates(text, data, present))
        ):
            return None
        cut = self._finished(text, data)
        if self._tagger and cut > start:
            names, undecided = self._tagger.unsettled(text, start)
            cut = min(cut, undecided)
            if names or not self._tagger.has_context(text, cut):
                return None
        return cut

    def _wanted(self, findings: Iterable[Finding]) -> list[Finding]:
        return [f for f in findings if f.score >= self._threshold and f.entity in self._entities]

    def _read(self, text: str, data: bytes, present: list[int]) -> Iterator[Finding]:
        for rule, start, end, horizon in self._candidates(text, data, sorted(present)):
            base = max(0, start - rule.behind)
            # `<PHONE_NUMBER>` is no label, or a second pass would find more than the first.
            behind = text[max(0, base - 2) : start]
            if (">" in behind or "****" in behind) and (
                placeholder := _UP_TO_PLACEHOLDER.match(text, max(0, base - 2), start)
            ):
                base = placeholder.end()
            for found in rule.read(text[base : horizon + 1], start - base, end - base):
                yield Finding(base + found.start, base + found.end, found.entity, found.score)

    def _finished(self, text: str, data: bytes) -> int:
        return len(text) - len(data[self._unfinished(data, 0, len(data))[0][0] :].decode())

    def _candidates(
        self, text: str, data: bytes, present: list[int]
    ) -> Iterator[tuple[Rule, int, int, int]]:
        """Each candidate's rule, start and end, and the last index that the rule may read."""
        for index in present:
            if index != self._disguised:
                rule, search, reach = self._rules[index]
                for start, end in spans(search, data):
                    reached = reach.match(text, end)
                    yield rule, start, end, reached.end() if reached else end


def _around(values: list[Finding], names: list[Finding], text: str) -> Iterator[Finding]:
    """The parts of names and addresses that are no other value, such as a phone number."""
    ends = [value.end for value in values]
    for name in names:
        start, index = name.start, bisect_right(ends, name.start)
        while start < name.end:
            end = min(name.end, values[index].start) if index < len(values) else name.end
            part = text[start:end].lstrip(_AROUND_A_NAME)
            if any(map(str.isalnum, kept := part.rstrip(_AROUND_A_NAME + "."))):
                left = end - len(part)
                yield Finding(left, left + len(kept), name.entity, name.score)
            start, index = ends[index] if index < len(ends) else name.end, index + 1
