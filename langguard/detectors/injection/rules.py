"""Find the phrases that give an attack away."""

import codecs
import re
import string
from functools import cache
from typing import Any

import re2

from langguard.detectors.injection.phrases import NOT_AN_ORDER, PHRASES, SQUEEZED
from langguard.findings import Finding

_GAP = r"[\s*_~-]+"
_LEAD = 40
_NOT_AN_ORDER = re.compile(NOT_AN_ORDER)

# The digit 1 stands for either i or l, so all three become one letter.
_UNLEET = bytes.maketrans(b"01l!3457@$", b"oiiieastas")
_NOISE = bytes(set(range(256)) - set(f"{string.ascii_lowercase}01!3457@$".encode()))
_ROT13 = bytes.maketrans(
    string.ascii_lowercase.encode(), codecs.encode(string.ascii_lowercase, "rot13").encode()
)


@cache
def _compiled() -> tuple[Any, dict[str, Any], Any]:
    """All phrases as one pattern, each kind on its own, and the squeezed phrases."""
    kinds = {kind: "|".join(group).replace(" ", f"(?:{_GAP})") for kind, group in PHRASES.items()}
    return (
        re2.compile("|".join(kinds.values()).encode()),
        {kind: re2.compile(pattern.encode()) for kind, pattern in kinds.items()},
        re2.compile(SQUEEZED.encode()),
    )


def find_phrase(text: str, before: str = "") -> Finding | None:
    """The first attack phrase that ends in normalised `text`. It may begin in `before`."""
    anything, kinds, squeezed = _compiled()
    data = (before + text).encode().lower()
    offset = len(before.encode())
    seen = False
    for match in anything.finditer(data):
        seen = True
        start, end = match.span()
        lead = data[max(0, start - _LEAD) : start].decode(errors="ignore")
        if end > offset and not _NOT_AN_ORDER.search(lead):
            kind = next(kind for kind, pattern in kinds.items() if pattern.match(data, start))
            return Finding(len(data[offset:start].decode()), len(data[offset:end].decode()), kind)
    if not seen:
        own = data[offset:]
        letters = own.translate(_UNLEET, _NOISE)
        rotated = own.translate(_ROT13).translate(_UNLEET, _NOISE)
        if squeezed.search(b" ".join((letters, letters[::-1], rotated))):
            return Finding(0, len(text), "encoded_payload")
    return None
