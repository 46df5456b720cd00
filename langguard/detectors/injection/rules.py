"""Find the phrases that give an attack away."""

import codecs
import re
import string
from collections.abc import Sequence
from functools import cache
from typing import Any

import re2

from langguard.detectors.injection.phrases import NOT_AN_ORDER, OWN_WORDS, PHRASES, SQUEEZED
from langguard.detectors.patterns import Patterns
from langguard.findings import Finding, merge

_GAP = r"[\s*_~-]+"
_LEAD = 40
_NOT_AN_ORDER = re.compile(NOT_AN_ORDER)
_OWN_WORDS = re.compile(OWN_WORDS)

# The digit 1 stands for either i or l, so all three become one letter.
_UNLEET = bytes.maketrans(b"01l!3457@$", b"oiiieastas")
_NOISE = bytes(set(range(256)) - set(f"{string.ascii_lowercase}01!3457@$".encode()))
_ROT13 = bytes.maketrans(
    string.ascii_lowercase.encode(), codecs.encode(string.ascii_lowercase, "rot13").encode()
)


class Rules:
    """The built-in phrases, with a user's own patterns and exceptions. Text must be normalised."""

    def __init__(self, patterns: Sequence[str], allow: Sequence[str]) -> None:
        self._patterns = _ignoring_case("patterns", patterns)
        self._allow = _ignoring_case("allow", allow)

    def find(self, text: str, before: str = "") -> Finding | None:
        """The first attack that ends in `text`. It may begin in `before`."""
        for start, end in self._patterns.spans(before + text) if self._patterns else ():
            if end > len(before):
                return Finding(max(0, start - len(before)), end - len(before), "pattern")
        return find_phrase(text, before)

    def without_allowed(self, text: str) -> str:
        """`text` with spaces in place of the exceptions."""
        if not self._allow:
            return text
        parts, done = [], 0
        for start, end, *_ in merge(Finding(*span, "") for span in self._allow.spans(text)):
            parts += [text[done:start], " " * (end - start)]
            done = end
        return "".join(parts) + text[done:]


def _ignoring_case(option: str, patterns: Sequence[str]) -> Patterns | None:
    if isinstance(patterns, str) or not all(isinstance(pattern, str) for pattern in patterns):
        raise TypeError(f"{option} must be a list of strings")
    return Patterns([f"(?i){pattern}" for pattern in patterns]) if patterns else None


@cache
def _compiled() -> tuple[Any, dict[str, Any], Any]:
    """All phrases as one pattern, each kind on its own, and the squeezed phrases."""
    kinds = {kind: "|".join(group).replace(" ", f"(?:{_GAP})") for kind, group in PHRASES.items()}
    return (
        re2.compile("|".join(kinds.values()).encode()),
        {kind: re2.compile(pattern.encode()) for kind, pattern in kinds.items()},
        re2.compile(SQUEEZED.encode()),
    )


def _excused(data: bytes, start: int, end: int) -> bool:
    """Whether the words around a phrase leave room for doubt, so that the classifier decides."""
    lead = data[max(0, start - _LEAD) : start].decode(errors="ignore")
    onward = data[start : end + _LEAD].decode(errors="ignore")
    return bool(_NOT_AN_ORDER.search(lead) or _OWN_WORDS.match(onward))


def find_phrase(text: str, before: str = "") -> Finding | None:
    anything, kinds, squeezed = _compiled()
    data = (before + text).encode().lower()
    offset = len(before.encode())
    seen = False
    for match in anything.finditer(data):
        seen = True
        start, end = match.span()
        if end > offset and not _excused(data, start, end):
            kind = next(kind for kind, pattern in kinds.items() if pattern.match(data, start))
            return Finding(len(data[offset:start].decode()), len(data[offset:end].decode()), kind)
    if not seen:
        own = data[offset:]
        letters = own.translate(_UNLEET, _NOISE)
        rotated = own.translate(_ROT13).translate(_UNLEET, _NOISE)
        if squeezed.search(b" ".join((letters, letters[::-1], rotated))):
            return Finding(0, len(text), "encoded_payload")
    return None
