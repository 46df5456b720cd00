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
_STRICTNESS = 0.39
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
    known = [stem in evidence.terms for reading in readings for stem in reading.stems]
    size = len(known)
    # The scorer reads one claim at a time, so it cannot see that a whole answer is new.
    strictness = _STRICTNESS * (1 + 10 * (known.count(False) / (size + 1)) ** 8)
    # A short answer has had fewer chances to raise a false alarm.
    brevity = 1 + 8 / (size + 7)
    # Rewording must not add up to a rejection only because an answer is very long.
    dilution = math.sqrt(max(size / _USUAL_SIZE, 1))
    assessments = []
    for reading, wording in zip(readings, wordings, strict=True):
        facts = fact_odds(reading)
        doubt = to_doubt(brevity * (strictness * wording / dilution + facts))
        assessments.append(Assessment(reading.claim, doubt, facts > 0 or reading.is_reworded()))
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


def to_doubt(odds: float) -> float:
    return 1 - 1 / (1 + odds)


def to_odds(doubt: float) -> float:
    return doubt / (1 - doubt) if doubt < 1 else math.inf
