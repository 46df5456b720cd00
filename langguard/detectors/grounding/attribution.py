"""Citations that point at a source, but not at the one that supports their sentence."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice, pairwise

from langguard.detectors.grounding import assess, combine, to_odds, words
from langguard.detectors.grounding.citations import Citation, Source
from langguard.detectors.grounding.claims import Claim
from langguard.detectors.grounding.evidence import Evidence

# Less doubt than would stop a claim is enough, because another source leaves so much less.
_SHARE_OF_THRESHOLD, _MARGIN = 0.3, 5
_VAGUE = 12  # a citation of so many sources names none in particular


def miscited(
    answer: str,
    claims: Iterable[Claim],
    citations: Sequence[Citation],
    sources: Sequence[Source],
    evidence: Evidence,
    threshold: float,
) -> Iterator[Citation]:
    """Those of `citations` whose words no cited source supports, though another source does."""
    enough = _SHARE_OF_THRESHOLD * to_odds(threshold)

    @cache
    def alone(index: int) -> Evidence:
        return Evidence([sources[index].text], sources[index].names)

    def odds(text: str, index: int) -> float:
        return to_odds(combine(each.doubt for each in assess(text, alone(index))))

    def is_from_elsewhere(text: str, cited: set[int]) -> bool:
        others = {evidence.origins[index] for index in evidence.closest(text, 3)} - cited
        if not (others and 0 < len(cited) < _VAGUE):
            return False
        least = min(odds(text, index) for index in cited)
        return least >= enough and any(odds(text, index) * _MARGIN < least for index in others)

    for claim in claims:
        first, last = (bisect_left(citations, (edge,)) for edge in (claim.start, claim.end))
        groups: list[list[Citation]] = []
        statements, position = [], claim.start
        for citation in citations[first:last]:
            between, position = answer[position : citation.start], citation.end
            if not groups or words.terms(between):
                groups.append([])
                statements.append(between)
            groups[-1].append(citation)
        statements.append(answer[position : claim.end])
        # A run of citations may stand before the statement that it is for, or after it.
        for group, sides in zip(groups, pairwise(statements), strict=True):
            cited = {i for each in group for found in each.targets for i in islice(found, _VAGUE)}
            stated = [side for side in sides if len(words.terms(side)) > 1]
            if stated and all(is_from_elsewhere(side, cited) for side in stated):
                yield from group
