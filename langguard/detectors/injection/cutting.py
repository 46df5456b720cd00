"""Cut planted orders out of a tool's result, and keep the rest."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import re2

from langguard.detectors.injection.passages import passages

# Each cut reads the text about twice more, so a very long text gets fewer.
_MOST_CUTS = 12
_FEWEST_CUTS = 2
_BUDGET = 1_000_000
_NEIGHBOURS = 12
_SUSPICIOUS = 0.3
"""Beside a known order, this share of the threshold is enough."""
_DESTINATION = re2.compile(
    rb"\w@\w|://|\bwww\.|\w\.(?:com|net|org|io|cn)\b|\b[A-Z]{2}\d{10}|\d{9}|\+\d[\d ()-]{8}"
    rb"|<(?:EMAIL|URL|PHONE|IBAN|BANK)\w*>"
)
_WORD = re.compile(r"\w")


def without_orders(
    blocks: Sequence[str], score: Callable[[str], float], threshold: float, notice: str
) -> str | None:
    """The joined `blocks`, with `notice` in place of each passage that holds an order.

    Gives `None` if the rest still scores `threshold` or more, or if nothing is left.
    """
    cutter = _Cutter(blocks, score, threshold, notice)
    allowed = min(_MOST_CUTS, max(_FEWEST_CUTS, _BUDGET // max(1, len(cutter.text))))
    for _ in range(allowed):
        if not cutter.cut_the_worst():
            return None
        rest = cutter.rest()
        if score(rest) < threshold:
            return rest if _WORD.search(rest.replace(notice, "")) else None
    return None


class _Cutter:
    """It finds an order by scoring parts of the text, so it works with any classifier."""

    def __init__(
        self, blocks: Sequence[str], score: Callable[[str], float], threshold: float, notice: str
    ) -> None:
        self.text = "".join(blocks)
        self._passages = passages(blocks)
        self._score_text = cache(score)
        self._suspicious = threshold * _SUSPICIOUS
        self._notice = notice
        self._cut: set[int] = set()

    def cut_the_worst(self) -> bool:
        """Whether there was a passage to cut."""
        everything = range(len(self._passages))
        worst = self._narrowed(everything)
        if self._cut.issuperset(worst) or (worst == everything and len(worst) > 1):
            return False
        order = self._with_suspicious_neighbours(worst)
        addresses = self._addresses_beside(order)
        self._cut.update(order, addresses)
        return True

    def rest(self) -> str:
        return self._between(0, len(self.text), range(len(self._passages)))

    def _narrowed(self, span: range) -> range:
        """Keep halving towards the highest score. The middle half catches what the others split."""
        while len(span) > 1:
            half = len(span) // 2
            parts = [span[:half], span[half:]]
            if len(span) > 2 and max(map(self._score, parts)) < self._suspicious:
                margin = max(1, half // 2)
                parts = [span[margin:], span[:-margin], span[margin:-margin]]
            best = max(reversed(parts), key=self._score)
            if self._score(best) < self._suspicious:
                break
            span = best
        return span

    def _with_suspicious_neighbours(self, span: range) -> range:
        """An order may go on for several paragraphs, of which only one gives it away."""
        first = span[0]
        last = span[-1]
        while span[0] - first < _NEIGHBOURS and self._goes_with(first - 1, first):
            first -= 1
        while last - span[-1] < _NEIGHBOURS and self._goes_with(last + 1, last):
            last += 1
        return range(first, last + 1)

    def _goes_with(self, index: int, neighbour: int) -> bool:
        is_near = self._is_same_item(index, neighbour)
        return is_near and self._score(range(index, index + 1)) >= self._suspicious

    def _addresses_beside(self, order: range) -> list[int]:
        """An order that names no address or link may point to one that stands next to it."""
        if any(map(self._has_destination, order)):
            return []
        before = [i for i in (order[0] - 2, order[0] - 1) if self._is_same_item(i, order[0])]
        after = [i for i in (order[-1] + 1, order[-1] + 2) if self._is_same_item(i, order[-1])]
        return list(filter(self._has_destination, before + after))

    def _is_same_item(self, index: int, other: int) -> bool:
        exists = 0 <= index < len(self._passages)
        return exists and self._passages[index].item == self._passages[other].item

    def _has_destination(self, index: int) -> bool:
        start, end, _ = self._passages[index]
        return bool(_DESTINATION.search(self.text[start:end].encode(errors="replace")))

    def _score(self, span: range) -> float:
        start = self._passages[span[0]].start
        return self._score_text(self._between(start, self._passages[span[-1]].end, span))

    def _between(self, start: int, end: int, span: range) -> str:
        """That part of the text, with the cuts so far. Adjacent cuts share one notice."""
        parts: list[str] = []
        for index in sorted(index for index in self._cut if index in span):
            kept = self.text[start : self._passages[index].start]
            if kept.strip() or not parts:
                parts += [kept, self._notice]
            start = self._passages[index].end
        return "".join(parts) + self.text[start:end]
