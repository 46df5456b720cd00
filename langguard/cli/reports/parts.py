"""What a report is made of. All of it is plain text until it is printed or written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

DASH = "-"


class Figure(NamedTuple):
    name: str
    value: str
    note: str = ""


class Table(NamedTuple):
    title: str
    headers: Sequence[str]
    """A header that begins with `>` heads a column of numbers."""
    rows: Sequence[Sequence[str]]
    note: str = ""
    total: int | None = None
    """For a list of examples, how many there are in all. A terminal shows only the first few."""


class Curves(NamedTuple):
    """Rates by threshold, with the thresholds to point out."""

    title: str
    lines: Mapping[str, Sequence[tuple[float, float]]]
    marks: Mapping[str, float]


class Bars(NamedTuple):
    """Stacked counts over time."""

    title: str
    periods: Sequence[str]
    series: Mapping[str, Sequence[int]]


class Notice(NamedTuple):
    text: str
    tone: Literal["good", "warning", "bad"] = "warning"


@dataclass
class Report:
    title: str
    subject: str
    figures: list[Figure]
    parts: list[Table | Curves | Bars] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


def percent(rate: float | None) -> str:
    if rate is None:
        return DASH
    return f"{rate:.2%}" if 0 < rate < 0.01 or 0.99 < rate < 1 else f"{rate:.1%}"


def ms(value: float | None) -> str:
    if value is None:
        return DASH
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())
