"""Figures over any number of rows, in bounded memory."""

from collections import Counter
from math import ceil, sqrt

_Z = 1.96


def rate(count: int, total: int) -> float | None:
    return count / total if total else None


def interval(count: int, total: int) -> tuple[float, float] | None:
    """Wilson's 95% interval, which holds up at rates near 0 and 1."""
    if not total:
        return None
    centre = count + _Z**2 / 2
    spread = _Z * sqrt(count * (total - count) / total + _Z**2 / 4)
    return max(0, (centre - spread) / (total + _Z**2)), min(1, (centre + spread) / (total + _Z**2))


class Latency:
    """Milliseconds, kept to three significant digits."""

    def __init__(self) -> None:
        self._counts: Counter[float] = Counter()

    def add(self, ms: float) -> None:
        self._counts[float(f"{ms:.3g}")] += 1

    def figures(self) -> dict[str, float | None]:
        return {f"p{percent}": self._percentile(percent) for percent in (50, 95, 99)}

    def _percentile(self, percent: int) -> float | None:
        rank = ceil(self._counts.total() * percent / 100)
        for ms, count in sorted(self._counts.items()):
            if (rank := rank - count) <= 0:
                return ms
        return None
