"""How far an answer goes beyond its sources, judged from their words alone."""

import math
from collections.abc import Iterable

from langguard.detectors.grounding.claims import Claim, find_claims
from langguard.detectors.grounding.evidence import Evidence


def doubts(answer: str, sources: Iterable[str]) -> dict[Claim, float]:
    evidence = Evidence(sources)
    gaps = {claim: evidence.gaps(claim) for claim in find_claims(answer)}
    return {
        claim: 1 - math.exp(-0.15 * gap.words**2 / (gap.size + 1) - 0.8 * gap.numbers)
        for claim, gap in gaps.items()
    }
