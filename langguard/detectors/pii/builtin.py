"""The rules that need no model."""

from functools import lru_cache

from langguard.detectors.pii import (
    addresses,
    chinese_addresses,
    chinese_names,
    iban,
    internet,
    names,
    numbers,
)
from langguard.detectors.pii.scanner import Scanner

_RULES = (
    *internet.RULES,
    *numbers.RULES,
    *iban.RULES,
    *names.RULES,
    *chinese_names.RULES,
    *addresses.RULES,
    *chinese_addresses.RULES,
)
_UNFINISHED = (*internet.UNFINISHED, *numbers.UNFINISHED, *iban.UNFINISHED)

ENTITIES = frozenset(entity for rule in _RULES for entity in rule.entities)


@lru_cache(maxsize=32)
def scanner(entities: frozenset[str], threshold: float) -> Scanner:
    return Scanner(_RULES, _UNFINISHED, entities, threshold)
