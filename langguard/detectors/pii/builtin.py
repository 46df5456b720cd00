"""What is found with no download, and in a stream."""

from functools import lru_cache

from langguard.detectors.pii import iban, internet, labelled, numbers, validators
from langguard.detectors.pii.scanner import Scanner

_RULES = (*internet.RULES, *numbers.RULES, *iban.RULES, *labelled.RULES)
_UNFINISHED = (*internet.UNFINISHED, *numbers.UNFINISHED, *iban.UNFINISHED)

LANGUAGES = ("en", "zh")
NAMES = frozenset({"PERSON", "LOCATION"})
ENTITIES = NAMES.union(*(rule.entities for rule in _RULES))


def preload(entities: frozenset[str]) -> None:
    """Do now what the first requests would otherwise wait for."""
    validators.preload()
    if entities & NAMES:
        from langguard.detectors.pii.tagger.model import load

        load().warm_up()


@lru_cache(maxsize=32)
def scanner(entities: frozenset[str], threshold: float, everyone: bool) -> Scanner:
    """`entities` may also name Presidio's entities of any country."""
    rules, unfinished, tagger = [*_RULES], [*_UNFINISHED], None
    if countries := sorted(entities - ENTITIES):
        from langguard.detectors.pii import presidio

        rules.append(presidio.gated(countries))
        unfinished.append(presidio.LETTER_GROUP)
    if entities & NAMES:
        from langguard.detectors.pii.tagger.spans import Tagger

        tagger = Tagger(everyone)
    return Scanner(rules, unfinished, tagger, entities, threshold)
