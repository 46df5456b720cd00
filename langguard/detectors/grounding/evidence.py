"""The sources of one answer, indexed, and what a claim says beyond them."""

from collections.abc import Iterable
from typing import NamedTuple

from langguard.detectors.grounding import words
from langguard.detectors.grounding.claims import Claim
from langguard.detectors.grounding.quantities import Quantities, find_quantities
from langguard.detectors.normalize import normalize


class Gaps(NamedTuple):
    size: float = 0
    words: float = 0
    numbers: float = 0


class Evidence:
    def __init__(self, sources: Iterable[str]) -> None:
        self.text = normalize("\n".join(sources))
        self.terms = set(words.terms(self.text))
        self.quantities = Quantities(find_quantities(self.text.lower()))

    def gaps(self, claim: Claim) -> Gaps:
        if claim.is_code:
            return Gaps()
        text = normalize(claim.text).lower()
        found = {t: 0.25 if t in words.GENERAL or not t.isascii() else 1 for t in words.terms(text)}
        new = sum(weight for term, weight in found.items() if term not in self.terms)
        numbers = sum(not q.casual and q not in self.quantities for q in find_quantities(text))
        return Gaps(sum(found.values()), new, numbers)
