"""What is found with no download, and in a stream."""

from functools import lru_cache

from langguard.detectors.pii import (
    iban,
    internet,
    labelled,
    numbers,
    postal,
    records,
    respelled,
    tables,
    urls,
)
from langguard.detectors.pii.scanner import NAMES, Scanner

_RULES = (
    *internet.RULES,
    *numbers.RULES,
    *respelled.RULES,
    *iban.RULES,
    *urls.RULES,
    *labelled.RULES,
    *postal.RULES,
    *records.RULES,
)

LANGUAGES = ("en", "zh")
ENTITIES = NAMES.union(*(rule.entities for rule in _RULES))
DEFAULT_ENTITIES = ENTITIES - {"URL", "MAC_ADDRESS"}


@lru_cache(maxsize=32)
def scanner(entities: frozenset[str], threshold: float, everyone: bool) -> Scanner:
    """`entities` may also name Presidio's entities of any country."""
    rules = [*_RULES, tables.rule(entities)]
    unfinished = [*internet.UNFINISHED, *numbers.UNFINISHED, *iban.UNFINISHED]
    if entities.intersection(numbers.ENTITIES):
        unfinished += respelled.UNFINISHED
    if entities - DEFAULT_ENTITIES:
        unfinished += urls.UNFINISHED
    if countries := sorted(entities - ENTITIES):
        from langguard.detectors.pii import presidio

        rules.append(presidio.gated(countries))
        unfinished.append(presidio.LETTER_GROUP)
    tagger = None
    if entities & NAMES:
        from langguard.detectors.pii.tagger.spans import Tagger

        tagger = Tagger(everyone, threshold)
        unfinished += (*postal.UNFINISHED, *records.UNFINISHED)
    return Scanner(rules, unfinished, tagger, entities, threshold)
