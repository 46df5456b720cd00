"""What a rule is, and the scores and character classes that rules share."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from langguard.findings import Finding

VERIFIED = 1.0
"""A checksum or a registry agrees."""
LABELLED = 0.85
"""The shape fits, and the words around it say what it is."""
SHAPED = 0.6
"""Little else is written this way."""
POSSIBLE = 0.3
"""Could as well be a quantity or a reference. Under the default threshold."""

BEFORE = 48
"""How far most rules look behind their candidate."""

# The insides of character classes, spelt so that both `re` and RE2 read them.
HAN = "\u3400-\u9fff"
LETTER = "A-Za-zÀ-ÖØ-öø-\u05f2\u0620-\u065f\u1e00-\u1eff"
SPACES = " \u00a0\u2007\u2009\u202f\u3000"
DASHES = "\u2010\u2011\u2012\u2013\u2014\u2212"

Reader = Callable[[str, int, int], Iterable[Finding]]


class Rule(NamedTuple):
    """One kind of candidate.

    Streams are exact because `read` is shown nothing but the candidate, `behind` characters
    before it, and what `reach` matches after it plus one character.
    """

    entities: tuple[str, ...]
    candidate: str
    """An RE2 pattern. A label's pattern ends with the first character of its value."""
    reach: str
    """An `re` pattern that also matches every prefix of its matches."""
    read: Reader
    """Takes a window of text and the candidate's start and end in it."""
    behind: int = BEFORE
    longest_label: int = 0
    """How much of the candidate a stream may have released before the value starts."""
