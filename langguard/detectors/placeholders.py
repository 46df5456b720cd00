"""Keep a user's own terms and patterns from matching inside what a redactor wrote."""

import re
from typing import Protocol, TypeVar


class _Span(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


S = TypeVar("S", bound=_Span)

_PLACEHOLDER = re.compile(r"<[A-Z][A-Z_]{1,40}(?:_\d{1,18}|_[0-9a-f]{12})?>")
_UNFINISHED = re.compile(r"<(?:[A-Z][A-Z_]{0,41}[0-9a-f]{0,18})?\Z")


def outside_placeholders(text: str, findings: list[S]) -> list[S]:
    if not findings or "<" not in text:
        return findings
    ends = {i: match.end() for match in _PLACEHOLDER.finditer(text) for i in range(*match.span())}
    return [found for found in findings if found.end > ends.get(found.start, 0)]


def before_placeholder(text: str, cut: int) -> int:
    """Move a stream's cut back, if it could split a placeholder."""
    unfinished = "<" in text and _UNFINISHED.search(text, 0, cut)
    return unfinished.start() if unfinished else cut
