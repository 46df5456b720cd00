"""What fired in a log, how often and how slowly."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from langguard.audit.content import is_expired, texts_in
from langguard.audit.records import Record, is_hit
from langguard.evaluation.statistics import Latency, rate

_STAGES = ("input", "document", "tool_call", "tool_result", "output")
_LATEST = 20
_MAX_PERIODS = 60
_DAY = 86_400
# In seconds. Each divides the next, so that periods can be merged as the log goes on.
_WITHIN_A_DAY = 1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10_800, 21_600
_WIDTHS = (*_WITHIN_A_DAY, _DAY, *(7 * _DAY * 4**power for power in range(9)))


def summarize(records: Iterable[Record]) -> dict[str, Any]:
    """Count outcomes, hits and latency by guardrail, as `langguard audit --json` prints them.

    Args:
        records: An `AuditLog`, or any other audit records. They are read once.

    Example:
        >>> from langguard import InputGuard
        >>> from langguard.guardrails import Length
        >>> records = []
        >>> _ = InputGuard(Length(5), audit=records.append).check("Far too long")
        >>> summarize(records)["outcomes"]
        {'blocked': 1}
    """
    outcomes: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    usage: dict[str, Counter[str]] = {"usage": Counter(), "judge_usage": Counter()}
    latency, timeline = Latency(), _Timeline()
    guardrails: dict[tuple[str, str], _Guardrail] = defaultdict(_Guardrail)
    latest: list[tuple[datetime, int, Record]] = []
    for number, record in enumerate(records):
        time = datetime.fromisoformat(record["time"])
        outcomes[record["outcome"]] += 1
        totals.update(
            retries=record["retries"], repairs=record["repairs"], expired=is_expired(record)
        )
        for kind, tokens in usage.items():
            tokens.update(record[kind])
        latency.add(record["ms"])
        grouped = defaultdict(list)
        for check in record["checks"]:
            grouped[check["stage"], check["guardrail"]].append(check)
        for key, checks in grouped.items():
            guardrails[key].add(checks, record["retries"])
        timeline.add(time, record["outcome"], _hits(record))
        if _hits(record) or _broken(record) or record["outcome"] == "blocked":
            heapq.heappush(latest, (time, number, record))
            if len(latest) > _LATEST:
                heapq.heappop(latest)
    order = sorted(guardrails, key=lambda key: (*_STAGES, key[0]).index(key[0]))
    return {
        "requests": outcomes.total(),
        "first": timeline.first and timeline.first.isoformat(),
        "last": timeline.last and timeline.last.isoformat(),
        "outcomes": dict(outcomes.most_common()),
        **{name: int(totals[name]) for name in ("retries", "repairs", "expired")},
        **{kind: dict(tokens) for kind, tokens in usage.items()},
        "latency_ms": latency.figures(),
        "guardrails": [
            {"stage": stage, "guardrail": name, **guardrails[stage, name].figures()}
            for stage, name in order
        ],
        "timeline": timeline.figures(),
        "latest": [_brief(record) for *_, record in sorted(latest, reverse=True)],
    }


class _Guardrail:
    """One guardrail at one stage. A request counts once, however many attempts it took."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.entities: Counter[str] = Counter()
        self.outcomes: Counter[str] = Counter()
        self.versions: set[str] = set()
        self.latency = Latency()

    def add(self, checks: list[Record], retries: int) -> None:
        hits = list(filter(is_hit, checks))
        rewrites = [check for check in checks if check["outcome"] == "rewrite"]
        asked_again = [c for c in hits if c["outcome"] in ("retry", "reprompt") and c["enforced"]]
        self.counts.update(
            requests=1,
            hits=bool(hits),
            observed=any(not check["enforced"] for check in hits + rewrites),
            rewrites=bool(rewrites),
            broken=any(check["outcome"] == "error" for check in checks),
            retries=sum(check["attempt"] < retries for check in asked_again),
        )
        for check in checks:
            self.entities.update(check["entities"])
            self.outcomes[check["outcome"]] += 1
            self.versions.add(str(check["version"]))
            self.latency.add(check["ms"])

    def figures(self) -> dict[str, Any]:
        return {
            **{name: int(count) for name, count in self.counts.items()},
            "hit_rate": rate(self.counts["hits"], self.counts["requests"]),
            "outcomes": dict(self.outcomes),
            "entities": dict(self.entities.most_common()),
            "versions": sorted(self.versions),
            "latency_ms": self.latency.figures(),
        }


class _Timeline:
    """Counts per period. The periods widen as the log's span grows, so that they stay few."""

    def __init__(self) -> None:
        self.first: datetime | None = None
        self.last: datetime | None = None
        self._widths = iter(_WIDTHS)
        self._width = next(self._widths)
        self._periods: dict[int, Counter[tuple[str, str]]] = defaultdict(Counter)

    def add(self, time: datetime, outcome: str, hits: list[str]) -> None:
        self.first, self.last = min(self.first or time, time), max(self.last or time, time)
        while (self.last - self.first).total_seconds() > self._width * _MAX_PERIODS:
            self._width, narrow, self._periods = (
                next(self._widths),
                self._periods,
                defaultdict(Counter),
            )
            for start, counts in narrow.items():
                self._periods[self._start(start)].update(counts)
        keys = [("outcomes", outcome), *(("hits", name) for name in hits)]
        self._periods[self._start(time.timestamp())].update(keys)

    def figures(self) -> dict[str, Any]:
        periods = []
        first, last = min(self._periods, default=0), max(self._periods, default=-1)
        for start in range(first, last + 1, self._width):
            counts: dict[str, dict[str, int]] = {"outcomes": {}, "hits": {}}
            for (kind, name), count in self._periods[start].items():
                counts[kind][name] = count
            periods.append({"start": datetime.fromtimestamp(start, UTC).isoformat(), **counts})
        return {"seconds": self._width, "periods": periods}

    def _start(self, seconds: float) -> int:
        return int(seconds // self._width * self._width)


def _hits(record: Record) -> list[str]:
    return list(dict.fromkeys(check["guardrail"] for check in record["checks"] if is_hit(check)))


def _broken(record: Record) -> list[str]:
    return sorted({check["guardrail"] for check in record["checks"] if check["outcome"] == "error"})


def _brief(record: Record) -> dict[str, Any]:
    texts = {} if "sealed" in record.get("content", ()) else texts_in(record)
    return {
        **{name: record[name] for name in ("request_id", "thread_id", "time", "outcome")},
        "hits": _hits(record),
        "broken": _broken(record),
        "input": texts["input"][:300] if "input" in texts else None,
    }
