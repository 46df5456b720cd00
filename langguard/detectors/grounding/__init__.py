"""How far an answer goes beyond its sources, judged from their words alone.

A doubt runs from 0 to 1. The weights below are odds: what adds up to 1 makes a doubt of 0.5.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from langguard.detectors.grounding.claims import Claim, find_claims
from langguard.detectors.grounding.evidence import Evidence, Gaps

_WORD = 0.01
_WORD_IN_RUN = 0.06
_WORD_IN_NEW_CLAIM = 0.12
_STRAY_SHARE = 0.2
_FRAMING_SHARE = 0.5
_USUAL_SIZE = 100  # content words; about 250 words of prose
_NUMBER = 1.0
_NAME = 0.85
_IDENTIFIER = 1.0
_CONTRADICTION = 0.9
_MISMATCH = 0.1
_POOLING = 1.5  # between adding the claims' odds (1) and taking the highest (infinity)


class Assessment(NamedTuple):
    claim: Claim
    doubt: float
    doubtful: bool
    """Whether it departs from the sources' wording at all, and so is worth a judge's time."""


def assess(answer: str, evidence: Evidence) -> list[Assessment]:
    found = [(claim, evidence.gaps(claim)) for claim in find_claims(answer)]
    size = sum(gaps.size for _, gaps in found)
    # New words are paraphrase in an answer that mostly follows its sources, and not otherwise.
    drift = 1 + 30 * (sum(gaps.words for _, gaps in found) / (size + 1.5)) ** 8
    # A short answer has had fewer chances to raise a false alarm.
    brevity = 1 + 6 / (size + 5)
    # Rewording must not add up to a rejection only because an answer is very long.
    dilution = math.sqrt(max(size / _USUAL_SIZE, 1))
    assessments = []
    for claim, gaps in found:
        odds = brevity * (drift * _wording_odds(claim, gaps) / dilution + _fact_odds(gaps))
        assessments.append(Assessment(claim, to_doubt(odds), _doubtful(gaps)))
    return assessments


def combine(doubts: Iterable[float]) -> float:
    """The doubt about a whole answer: its worst claim's, raised by each of the others."""
    return to_doubt(sum(to_odds(doubt) ** _POOLING for doubt in doubts) ** (1 / _POOLING))


def worst(found: Sequence[Assessment], threshold: float) -> list[tuple[int, int]]:
    """The spans of the claims that take an answer to `threshold`, if it gets there."""
    doubts = [each.doubt for each in found]
    if combine(doubts) < threshold:
        return []
    least = 0.75 * min(max(doubts), threshold)
    return [(each.claim.start, each.claim.end) for each in found if each.doubt >= least]


def _wording_odds(claim: Claim, gaps: Gaps) -> float:
    """A paraphrase swaps a word here and there. An invention is a run of new words, or a claim."""
    new = gaps.words + _STRAY_SHARE * gaps.strays
    share = new / (gaps.size + 1)
    odds = new * (_WORD + _WORD_IN_NEW_CLAIM * share**2) + _WORD_IN_RUN * gaps.runs
    return odds * (_FRAMING_SHARE if claim.is_framing else 1) + _MISMATCH * gaps.mismatches


def _fact_odds(gaps: Gaps) -> float:
    return (
        _NUMBER * math.sqrt(gaps.numbers)
        + _NAME * min(gaps.names, math.sqrt(gaps.names))
        + _IDENTIFIER * math.sqrt(gaps.identifiers)
        + _CONTRADICTION * gaps.contradiction
    )


def _doubtful(gaps: Gaps) -> bool:
    reworded = gaps.translated or gaps.reordered or gaps.words + gaps.strays / 2 > 0.5
    return reworded or gaps.mismatches > 0 or _fact_odds(gaps) > 0


def to_doubt(odds: float) -> float:
    return 1 - 1 / (1 + odds)


def to_odds(doubt: float) -> float:
    return doubt / (1 - doubt) if doubt < 1 else math.inf
