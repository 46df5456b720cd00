"""What is found with no download, and in a stream."""

from functools import lru_cache

from langguard.detectors.pii import iban, internet, labelled, numbers, urls
from langguard.detectors.pii.scanner import Scanner

_MODULES = (internet, numbers, iban, urls)
_RULES = (*(rule for module in _MODULES for rule in module.RULES), *labelled.RULES)

LANGUAGES = ("en", "zh")
NAMES = frozenset({"PERSON", "LOCATION"})
ENTITIES = NAMES.union(*(rule.entities for rule in _RULES))
DEFAULT_ENTITIES = ENTITIES - {"URL", "MAC_ADDRESS"}


@lru_cache(maxsize=32)
def scanner(entities: frozenset[str], threshold: float, everyone: bool) -> Scanner:
    """`entities` may also name Presidio's entities of any country."""
    rules = [*_RULES]
    unfinished = [*internet.UNFINISHED, *numbers.UNFINISHED, *iban.UNFINISHED]
    if entities - DEFAULT_ENTITIES:
        unfinished += urls.UNFINISHED
    if countries := sorted(entities - ENTITIES):
        from langguard.detectors.pii import presidio

        rules.append(presidio.gated(countries))
        unfinished.append(presidio.LETTER_GROUP)
    tagger = None
    if entities & NAMES:
        from langguard.detectors.pii.tagger.spans import Tagger

        tagger = Tagger(everyone)
    return Scanner(rules, unfinished, tagger, entities, threshold)
