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
"""How far a rule may look behind its candidate."""

# The insides of character classes, spelt so that both `re` and RE2 read them.
HAN = "\u3400-\u9fff"
LETTER = "A-Za-zÀ-ÖØ-öø-\u05f2\u0620-\u065f\u1e00-\u1eff"
CAPITAL = "A-ZÀ-ÖØ-ÞĀ-žА-Я"
SPACES = " \u00a0\u2007\u2009\u202f\u3000"
DASHES = "\u2010\u2011\u2012\u2013\u2014\u2212"

COLON = r"""(?:["'*_]{0,2} ?[:：][*_]{0,2}[ \t\x{3000}]{0,8}(?:\r?\n {0,4})?["'“*]{0,2}|>)"""
"""From a label to its value, in plain text, Markdown, JSON or XML. For RE2."""
NEXT_CELL = r"\*{0,2} {1,20}\| "
"""From a label to its value in a Markdown table, unless both are headings. For RE2."""
VERB_GAP = r""":?[ \n]["“*]{0,2}"""
SAME_PHRASE = r"(?<! (?:is|in|to|by|if) )(?<! (?:and|the|for|but|was) )(?<![a-z]{4}\. )"
"""Fails after words that no name or address runs past. For a rule's `reach`."""

Reader = Callable[[str, int, int], Iterable[Finding]]


class Rule(NamedTuple):
    """One kind of candidate.

    Streams are exact because `read` is shown nothing but the candidate, `BEFORE` characters
    behind it, and what `reach` matches after it plus one character.
    """

    entities: tuple[str, ...]
    candidate: str
    """An RE2 pattern. A cue's pattern ends with the first character of its value."""
    reach: str
    """An `re` pattern that also matches every prefix of its matches."""
    read: Reader
    """Takes a window of text and the candidate's start and end in it."""
    open_ended: bool = False
    """The value has no shape that ends it, so it stops where another finding starts."""
