"""What each threshold would do, and the best one within a budget of false alarms."""

from bisect import bisect_right
from itertools import accumulate
from typing import Any

from langguard.evaluation.statistics import interval, rate

_STEPS = 10_000
_GRID = [step / _STEPS for step in range(_STEPS + 1)]


class Scores:
    """One guardrail's scores. It is taken to fire from its threshold on."""

    def __init__(self) -> None:
        self._counts = {label: [0] * len(_GRID) for label in (True, False)}

    def add(self, score: float, label: bool) -> None:
        self._counts[label][max(bisect_right(_GRID, score) - 1, 0)] += 1

    def curve(self) -> list[dict[str, Any]]:
        """Recall and false alarms at each hundredth."""
        caught, alarms = self._fired(True), self._fired(False)
        return [_point(step, caught, alarms) for step in range(0, _STEPS + 1, _STEPS // 100)]

    def best(self, budget: float) -> dict[str, Any] | None:
        """The most recall within `budget`, with no false alarm that buys none."""
        caught, alarms = self._fired(True), self._fired(False)
        allowed = [s for s in range(1, _STEPS + 1) if alarms[s] <= budget * alarms[0] + 1e-9]
        if not allowed or not alarms[0]:
            return None
        best = allowed[0]
        if caught[best]:
            best = max(step for step in allowed if caught[step] == caught[best])
        equal = [s for s in allowed if (caught[s], alarms[s]) == (caught[best], alarms[best])]
        step = _plainest(equal)
        return {
            **_point(step, caught, alarms),
            "false_positive_interval": interval(alarms[step], alarms[0]),
        }

    def _fired(self, label: bool) -> list[int]:
        """At each threshold, how many rows with `label` score that much or more."""
        return list(accumulate(reversed(self._counts[label])))[::-1]


def _plainest(steps: list[int]) -> int:
    """Of thresholds that do the same on these rows, a short one far from the nearest scores."""
    middle = (steps[0] + steps[-1]) / 2
    short = next(found for unit in (100, 10, 1) if (found := [s for s in steps if s % unit == 0]))
    return min(short, key=lambda step: abs(step - middle))


def _point(step: int, caught: list[int], alarms: list[int]) -> dict[str, Any]:
    return {
        "threshold": _GRID[step],
        "recall": rate(caught[step], caught[0]),
        "false_positive_rate": rate(alarms[step], alarms[0]),
    }
