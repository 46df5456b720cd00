"""The rules for what cannot be paraphrased: figures, names, code, and the sense of a sentence.

A learned scorer is at chance on such small edits. Each rule gives odds, and 1 stops an answer.
"""

import math
import re

from langguard.detectors.grounding import words
from langguard.detectors.grounding.contradictions import contradicts, mismatches
from langguard.detectors.grounding.evidence import Evidence, Reading
from langguard.detectors.grounding.names import find_names
from langguard.detectors.grounding.quantities import Quantities, Quantity

_NAME, _CONTRADICTION, _MISMATCH = 0.85, 0.9, 0.1
_MAX_CHARS = 1000
# A name that may be another's short form, or an adjective made from one: "CEO", "European".
_LOOSE_NAME = re.compile(r"[A-Z]{2,5}s?|\w+(?:an|ish|ese)s?")
# What the stems of a place and of its adjective differ by: "India", "Indian".
_ENDINGS = ("", "n", "an", "ean", "ian", "es", "i")


def fact_odds(reading: Reading) -> float:
    evidence, text = reading.evidence, reading.text[:_MAX_CHARS].lower()
    related = [evidence.sentences[index][:_MAX_CHARS].lower() for index in reading.related]
    closest = related[: len(reading.closest)]
    stated = {quantity for quantity in reading.quantities if _is_stated(quantity, evidence)}
    names = sum(_newness(name, reading.languages, evidence) for name in find_names(reading.prose))
    contradiction = contradicts(text, closest, related, has_figures=bool(reading.quantities))
    return (
        math.sqrt(_new_numbers(reading.quantities, stated))
        + math.sqrt(sum(part not in evidence.tokens for part in reading.identifiers))
        + _NAME * min(names, math.sqrt(names))
        + _CONTRADICTION * (contradiction and reading.normalized not in evidence.claims)
        + _MISMATCH * mismatches(text, stated, closest)
    )


def _is_stated(quantity: Quantity, evidence: Evidence) -> bool:
    if quantity.measure == "month" and _is_named(words.month(int(quantity.value)), evidence):
        return True
    if quantity.casual:
        # "Two reasons" is the writer's count. "Two speeds" is not, if the sources count speeds.
        general = words.is_general(quantity.noun)
        if (general and quantity.noun.isascii()) or not evidence.quantities.counts(quantity.noun):
            return True
    return quantity in evidence.quantities


def _new_numbers(quantities: list[Quantity], stated: set[Quantity]) -> int:
    # In "145°F (63°C)", a source that gives the one vouches for the other.
    converted = Quantities(quantity for quantity in stated if quantity.measure)
    new = (q for q in quantities if q not in stated and not (q.measure and q in converted))
    return len({quantity.value for quantity in new})


def _newness(name: str, languages: set[str], evidence: Evidence) -> float:
    """From 0 for a name that the sources have, to 1 for one that they have no part of."""
    script = words.languages(name)
    if script == languages and evidence.languages.isdisjoint(script):
        return 0  # it may be a translation
    terms = words.terms(name)
    new = [term for term in terms if not _is_named(term, evidence)]
    if not new or (len(terms) > 1 and words.initials(name) in evidence.terms):
        return 0
    return 0.5 if len(new) < len(terms) or _LOOSE_NAME.fullmatch(name) else 1


def _is_named(term: str, evidence: Evidence) -> bool:
    endings = _ENDINGS if len(term) > 4 else [""]
    forms = {form for end in endings for form in (term + end, term.removesuffix(end))}
    return any(not evidence.terms.isdisjoint(words.ALIASES.get(form, [form])) for form in forms)
