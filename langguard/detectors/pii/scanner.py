"""Runs rules on a text, and tells how much of a stream they are done with."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from langguard.detectors.automata import encode, matcher, searcher, spans
from langguard.detectors.pii.folding import DISGUISED, INVISIBLE, Folded
from langguard.detectors.pii.rules import BEFORE, Rule
from langguard.findings import Finding, merge

_LONGEST_CUE = 64
_SPARE = 16
LOOKBEHIND = max(BEFORE, _LONGEST_CUE) + _SPARE

_UP_TO_PLACEHOLDER = re.compile(
    r".*(?:(?:[A-Z]_[A-Z]+|PERSON|LOCATION)(?:_[0-9a-f]+)?>|\*{4})", re.DOTALL
)


class Scanner:
    """One pass tells which rules have a candidate at all. In most texts none has.

    Args:
        rules: What to look for.
        unfinished: RE2 patterns for the endings of a text that may yet grow into a candidate.
        entities: The findings to keep.
        threshold: The lowest score to keep.
    """

    def __init__(
        self,
        rules: Sequence[Rule],
        unfinished: Sequence[str],
        entities: frozenset[str],
        threshold: float,
    ) -> None:
        rules = [rule for rule in rules if entities.intersection(rule.entities)]
        self._rules = [(rule, searcher(rule.candidate), re.compile(rule.reach)) for rule in rules]
        self._present = matcher([*(rule.candidate for rule in rules), DISGUISED])
        self._disguised = len(rules)
        self._unfinished = searcher(rf"(?:{'|'.join(unfinished)})*\z")
        self._entities, self._threshold = entities, threshold

    def find(self, text: str) -> list[Finding]:
        data = encode(text)
        if not (present := self._present(data)):
            return []
        if self._disguised in present and (folded := Folded(text)).text != text:
            return [folded.restore(found) for found in self.find(folded.text)]
        closed: list[Finding] = []
        open_ended: list[Finding] = []
        for rule, start, end, horizon in self._candidates(text, data, present):
            base = max(0, start - BEFORE)
            # `<PHONE_NUMBER>` is no label, or a second pass would find more than the first.
            if placeholder := _UP_TO_PLACEHOLDER.match(text, max(0, base - 2), start):
                base = placeholder.end()
            for left, right, entity, score in rule.read(
                text[base : horizon + 1], start - base, end - base
            ):
                if score >= self._threshold and entity in self._entities:
                    found = Finding(base + left, base + right, entity, score)
                    (open_ended if rule.open_ended else closed).append(found)
        closed = merge(closed)
        return sorted([*closed, *_cut_short(open_ended, closed, text)]) if open_ended else closed

    def settled(self, text: str) -> int:
        data = encode(text)
        cut = self._finished(text, data)
        if not (present := self._present(data)):
            return cut
        if self._disguised in present and (folded := Folded(text)).text != text:
            cut = folded.offset(self.settled(folded.text))
            # Invisible characters must not push the words that decide a finding out of sight.
            crowded = len(INVISIBLE.findall(text, max(0, cut - LOOKBEHIND), cut)) > _SPARE
            return 0 if crowded else cut
        candidates = self._candidates(text, data, present)
        for start, horizon in sorted(((c[1], c[3]) for c in candidates), reverse=True):
            if start < cut <= horizon:
                cut = start
        return cut

    def cleared(self, text: str, start: int) -> int | None:
        """`settled(text)`, if no candidate reaches as far as `start`."""
        data = encode(text)
        if (present := self._present(data)) and (
            self._disguised in present
            or any(horizon >= start for *_, horizon in self._candidates(text, data, present))
        ):
            return None
        return self._finished(text, data)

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


def _cut_short(open_ended: list[Finding], closed: list[Finding], text: str) -> Iterator[Finding]:
    """End each open-ended finding before the first closed one that it runs into."""
    ends = [found.end for found in closed]
    for found in merge(open_ended):
        index = bisect_right(ends, found.start)
        if index == len(closed) or closed[index].start >= found.end:
            yield found
        elif kept := text[found.start : closed[index].start].rstrip(" ,\r\n"):
            yield found._replace(end=found.start + len(kept))
