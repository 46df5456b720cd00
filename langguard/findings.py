"""What a detector reports."""

from collections.abc import Iterable
from typing import NamedTuple


class Finding(NamedTuple):
    """`text[start:end]` holds an `entity`."""

    start: int
    end: int
    entity: str
    score: float = 1.0


def merge(findings: Iterable[Finding]) -> list[Finding]:
    """Sort findings and join those that overlap, under the first and longest one's name."""
    merged: list[Finding] = []
    for found in sorted(findings, key=lambda f: (f.start, -f.end)):
        if not merged or found.start >= merged[-1].end:
            merged.append(found)
        elif found.end > merged[-1].end:
            merged[-1] = Finding(merged[-1].start, found.end, merged[-1].entity)
    return merged
