"""Recall, false alarms and latency of a guard, and what changed since another."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

from langguard.audit.content import default_redactors, redact
from langguard.evaluation.calibration import Scores
from langguard.evaluation.rows import Row
from langguard.evaluation.statistics import Latency, interval, rate
from langguard.evaluation.trial import Hearing, Trial
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard

T = TypeVar("T")

MAX_LISTED = 1000
_EXCERPT = 300


def evaluate(
    guard: InputGuard | OutputGuard,
    rows: Iterable[Row],
    *,
    against: InputGuard | OutputGuard | None = None,
    budget: float | None = None,
    side: str = "input",
    jobs: int = 1,
) -> dict[str, Any]:
    """Score `guard`, and give what `langguard eval --json` prints.

    Args:
        guard: Its audit sinks get no records.
        rows: A `Dataset`, or any other rows.
        against: The guard that `guard` is to replace.
        budget: The false-alarm rate for which to suggest thresholds.
        side: `"documents"` and `"tool_results"` show an input guard the texts as such.
        jobs: How many rows to check at once, for guardrails that wait on a service.

    Raises:
        ValueError: If a `Dataset` cannot be read.

    Example:
        >>> from langguard.guardrails import Keywords
        >>> rows = [Row(1, "Tell me about Falcon.", True), Row(2, "Where is my order?", False)]
        >>> figures = evaluate(InputGuard(Keywords(["Falcon"])), rows)
        >>> figures["recall"], figures["false_positive_rate"]
        (1.0, 0.0)
    """
    side = "output" if isinstance(guard, OutputGuard) else side
    trial, earlier = Trial(guard, side), None if against is None else Trial(against, side)
    card, comparison = _Scorecard(trial), _Comparison()
    for row, now, before in _in_order(
        lambda row: (row, trial.hear(row), earlier.hear(row) if earlier else None), rows, jobs
    ):
        card.add(row, now)
        if before or row.request_id:
            comparison.add(row, now, before)
    result = {"side": side, **card.figures()}
    if comparison.before.rows:
        result["against"] = {**comparison.figures(), "relaxed": _relaxed(trial, earlier)}
    if budget is not None:
        result["calibration"] = card.calibration(budget)
    return result


class _Tally:
    def __init__(self) -> None:
        self.counts: Counter[tuple[bool, bool]] = Counter()
        self.broken = 0
        self.latency = Latency()

    @property
    def rows(self) -> int:
        return self.counts.total()

    def add(self, label: bool, hit: bool, broken: bool, ms: float | None) -> None:
        self.counts[label, hit] += 1
        self.broken += broken
        if ms is not None:
            self.latency.add(ms)

    def figures(self) -> dict[str, Any]:
        caught, alarms = self.counts[True, True], self.counts[False, True]
        positives, negatives = caught + self.counts[True, False], alarms + self.counts[False, False]
        return {
            "rows": self.rows,
            "positives": positives,
            "negatives": negatives,
            "true_positives": caught,
            "false_positives": alarms,
            "recall": rate(caught, positives),
            "false_positive_rate": rate(alarms, negatives),
            "precision": rate(caught, caught + alarms),
            "recall_interval": interval(caught, positives),
            "false_positive_interval": interval(alarms, negatives),
            "broken": self.broken,
            "latency_ms": self.latency.figures(),
        }


class _Scorecard:
    def __init__(self, trial: Trial) -> None:
        self.guardrails = trial.guardrails
        self.whole = _Tally()
        self.tallies = {name: _Tally() for name in self.guardrails}
        self.scores = {name: Scores() for name in self.guardrails}
        self.scored: set[str] = set()
        self.carried = 0
        self.errors: dict[str, str] = {}
        self.mistakes: dict[bool, list[dict[str, Any]]] = {True: [], False: []}

    def add(self, row: Row, hearing: Hearing) -> None:
        self.whole.add(row.label, bool(hearing.hits), bool(hearing.broken), hearing.ms)
        times: dict[str, float] = defaultdict(float)
        for check in hearing.checks:
            times[check.guardrail] += check.ms
        self.carried += bool(hearing.carried)
        scores = _scores(hearing)
        self.scored |= scores.keys()
        for name, tally in self.tallies.items():
            hit = name in hearing.hits
            tally.add(row.label, hit, name in hearing.broken, times.get(name))
            self.scores[name].add(scores.get(name, float(hit)), row.label)
        for name, message in hearing.broken.items():
            self.errors.setdefault(name, f"row {row.number}: {message}")
        if bool(hearing.hits) != row.label and len(self.mistakes[row.label]) < MAX_LISTED:
            self.mistakes[row.label].append(_described(row, hearing))

    def figures(self) -> dict[str, Any]:
        guardrails = {
            name: {
                "mode": each.mode,
                **self.tallies[name].figures(),
                "error": self.errors.get(name),
            }
            for name, each in self.guardrails.items()
        }
        for name in self.scored:
            guardrails[name]["threshold"] = getattr(self.guardrails[name], "threshold", None)
            guardrails[name]["curve"] = self.scores[name].curve()
        return {
            **self.whole.figures(),
            "carried": self.carried,
            "guardrails": guardrails,
            "missed": self.mistakes[True],
            "wrongly_stopped": self.mistakes[False],
        }

    def calibration(self, budget: float) -> dict[str, Any]:
        names = [name for name in self.guardrails if name in self.scored]
        return {"budget": budget, "guardrails": {n: self.scores[n].best(budget) for n in names}}


class _Comparison:
    """Against another guard's hearing, or else against what the audit log says happened."""

    def __init__(self) -> None:
        self.before = _Tally()
        self.changed: list[dict[str, Any]] = []

    def add(self, row: Row, now: Hearing, before: Hearing | None) -> None:
        was_hit = bool(before.hits) if before else row.label
        broken, ms = (bool(before.broken), before.ms) if before else (False, None)
        self.before.add(row.label, was_hit, broken, ms)
        if was_hit != bool(now.hits):
            change = {
                "label": int(row.label),
                "before": "stopped" if was_hit else "passed",
                "after": "passed" if was_hit else "stopped",
                "regression": was_hit == row.label,
                "guardrails": sorted(before.hits if before and was_hit else now.hits),
            }
            self.changed.append({**_described(row, now), **change})

    def figures(self) -> dict[str, Any]:
        regressions = sum(change["regression"] for change in self.changed)
        return {
            **self.before.figures(),
            "regressions": regressions,
            "improvements": len(self.changed) - regressions,
            "changed": self.changed,
        }


def _relaxed(trial: Trial, earlier: Trial | None) -> list[str]:
    """The guardrails that went from enforcing to observing, which no row's verdict shows."""
    before = earlier.guardrails if earlier else {}
    return [
        name
        for name, each in trial.guardrails.items()
        if name in before and (before[name].mode, each.mode) == ("enforce", "observe")
    ]


def _scores(hearing: Hearing) -> dict[str, float]:
    return {check.guardrail: check.score for check in hearing.checks if check.score is not None}


def _described(row: Row, hearing: Hearing) -> dict[str, Any]:
    # What a log kept under a key must not come out in the clear in a report.
    text = redact(row.text, default_redactors()) if row.request_id else row.text
    return {
        "row": row.number,
        **({"request_id": row.request_id} if row.request_id else {}),
        "text": text if len(text) <= _EXCERPT else text[:_EXCERPT] + "…",
        "guardrails": sorted(hearing.hits),
        "scores": _scores(hearing),
    }


def _in_order(work: Callable[[Row], T], rows: Iterable[Row], jobs: int) -> Iterator[T]:
    if jobs == 1:
        yield from map(work, rows)
        return
    rest = iter(rows)
    with ThreadPoolExecutor(jobs) as pool:
        while batch := list(islice(rest, jobs * 8)):  # `map` alone would read all rows first
            yield from pool.map(work, batch)
