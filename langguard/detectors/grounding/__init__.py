"""How far an answer goes beyond its sources, judged from their words alone.

A doubt runs from 0 to 1. Odds can be added: what adds up to 1 makes a doubt of 0.5.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from langguard.detectors.grounding.claims import Claim, find_claims
from langguard.detectors.grounding.evidence import Evidence, Reading
from langguard.detectors.grounding.facts import fact_odds
from langguard.detectors.grounding.thesaurus import load_thesaurus
from langguard.detectors.grounding.wording import features, wording_risks

# Sets the false alarms at the default threshold. See training/grounding/README.md.
_STRICTNESS = 0.6
_WORDING = 0.39  # the scorer's weight, beside the rules for facts
_NOVELTY = 3  # the odds double with each further quarter of the answer's words that is new
_FEW_WORDS = 15  # added to the count, because a share of a few words says little
_BASE_ODDS = 0.05  # lets new words count in an answer in which nothing else is found
_WRONG_FACT = 0.8  # the least odds of a new figure, a new name or a contradiction
_USUAL_SIZE = 100  # content words; about 200 words of prose
_POOLING = 1.5  # between adding the claims' odds (1) and taking the highest (infinity)


class Assessment(NamedTuple):
    claim: Claim
    doubt: float
    doubtful: bool
    """Whether it departs from the sources' wording at all, and so is worth a judge's time."""


def assess(answer: str, evidence: Evidence) -> list[Assessment]:
    readings = [Reading(claim, evidence) for claim in find_claims(answer)]
    wordings = wording_risks([features(reading, load_thesaurus()) for reading in readings])
    size = sum(len(reading.stems) for reading in readings)
    # The scorer reads one claim at a time, so it cannot see how much of the whole answer is new.
    strictness = _STRICTNESS * _novelty(readings, evidence)
    # A short answer has had fewer chances to raise a false alarm.
    brevity = 1 + 8 / (size + 7)
    # Rewording must not add up to a rejection only because an answer is very long.
    dilution = math.sqrt(max(size / _USUAL_SIZE, 1))
    assessments = []
    for reading, risk in zip(readings, wordings, strict=True):
        wording = brevity * _WORDING * risk / dilution
        facts = fact_odds(reading)
        base = _BASE_ODDS / len(readings) ** (1 / _POOLING)
        odds = strictness * (base + wording + brevity * facts / 2)
        if facts >= _WRONG_FACT:
            # One wrong figure stops an answer, however closely the rest keeps to the sources.
            odds = max(odds, min(wording + brevity * facts, 1 + odds / 10))
        is_doubtful = facts > 0 or reading.is_reworded()
        assessments.append(Assessment(reading.claim, to_doubt(odds), is_doubtful))
    return assessments


def _novelty(readings: Sequence[Reading], evidence: Evidence) -> float:
    """The factor by which an answer's share of new words raises the odds of its claims."""
    stems = {stem for reading in readings for stem in reading.stems}
    new = len(stems - evidence.terms)
    # Even a few words say a lot if nearly all of them are new.
    wholly_new = 10 * (new / (len(stems) + 1)) ** 8
    return math.exp(_NOVELTY * new / (len(stems) + _FEW_WORDS)) + wholly_new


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


def to_doubt(odds: float) -> float:
    return 1 - 1 / (1 + odds)


def to_odds(doubt: float) -> float:
    return doubt / (1 - doubt) if doubt < 1 else math.inf
