"""The report of `langguard audit`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from langguard.cli.reports.parts import (
    Bars,
    Figure,
    Notice,
    Report,
    Table,
    counted,
    listed,
    ms,
    percent,
)

Figures = Mapping[str, Any]

_UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_MAX_SERIES = 6


def traffic_report(summary: Figures) -> Report:
    requests, latency = summary["requests"], summary["latency_ms"]
    report = Report(
        "Audit",
        ", ".join(summary["logs"]),
        [Figure("Requests", f"{requests:,}", listed(summary["outcomes"]))],
        notices=list(_notices(summary)),
    )
    if not requests:
        return report
    report.subject += f", {moment(summary['first'])} to {moment(summary['last'])} UTC"
    tokens, judges = (sum(summary[kind].values()) for kind in ("usage", "judge_usage"))
    report.figures += [
        Figure(
            "Retries", f"{summary['retries']:,}", f"and {counted(summary['repairs'], 'repair')}"
        ),
        Figure("Tokens", f"{tokens:,}", f"and {judges:,} for judges"),
        Figure("Request time", f"{ms(latency['p50'])} ms", f"median; p95 {ms(latency['p95'])} ms"),
    ]
    parts: list[Table | Bars] = [_guardrails(summary), *_over_time(summary["timeline"])]
    parts += [_findings(summary), _latest(summary)]
    report.parts += [
        part for part in parts if (part.rows if isinstance(part, Table) else part.series)
    ]
    return report


def moment(time: str, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromisoformat(time).astimezone(UTC).strftime(form)


def _name(each: Figures) -> str:
    return f"{each['stage']}: {each['guardrail']}"


def _guardrails(summary: Figures) -> Table:
    rows = [
        [
            _name(each),
            f"{each['hits']:,}",
            percent(each["hit_rate"]),
            *(f"{each[key]:,}" for key in ("observed", "retries", "broken")),
            *(ms(each["latency_ms"][key]) for key in ("p50", "p95")),
        ]
        for each in summary["guardrails"]
    ]
    headers = (
        "Guardrail",
        ">Hits",
        ">Rate",
        ">Observed",
        ">Retries",
        ">Broken",
        ">p50 ms",
        ">p95 ms",
    )
    note = "A hit stopped or redacted a request. An observed one only would have."
    return Table("Guardrails", headers, rows, note)


def _findings(summary: Figures) -> Table:
    rows = [
        [_name(each), listed(each["entities"]) or f"{each['rewrites']:,} parsed or rewritten"]
        for each in summary["guardrails"]
        if each["entities"] or each["rewrites"]
    ]
    return Table("Found", ("Guardrail", "What"), rows)


def _over_time(timeline: Figures) -> Iterator[Bars]:
    seconds, periods = timeline["seconds"], timeline["periods"]
    unit = next(name for name, size in _UNITS.items() if seconds % size == 0)
    per = counted(seconds // _UNITS[unit], unit).removeprefix("1 ")
    form = {"day": "%Y-%m-%d", "hour": "%b %d %H:%M", "minute": "%H:%M", "second": "%H:%M:%S"}[unit]
    starts = [moment(period["start"], form) for period in periods]
    for title, kind in ("Hits", "hits"), ("Requests", "outcomes"):
        totals = sum((Counter(period[kind]) for period in periods), Counter[str]())
        names = [name for name, _ in totals.most_common()]
        groups = {name: [name] for name in names[:_MAX_SERIES]}
        if rest := names[_MAX_SERIES:]:
            groups[f"{len(rest)} more"] = rest
        series = {
            label: [sum(period[kind].get(name, 0) for name in group) for period in periods]
            for label, group in groups.items()
        }
        yield Bars(f"{title} per {per}", starts, series)


def _latest(summary: Figures) -> Table:
    rows = [
        [
            each["request_id"][:12],
            each["outcome"],
            ", ".join(each["hits"] + [f"{name} (broken)" for name in each["broken"]]),
            moment(each["time"]) if each["input"] is None else each["input"],
        ]
        for each in summary["latest"]
    ]
    last = "Text" if any(each["input"] is not None for each in summary["latest"]) else "Time"
    note = "--request ID shows one in full."
    return Table("Latest hits", ("Request", "Outcome", "Guardrail", last), rows, note, len(rows))


def _notices(summary: Figures) -> Iterator[Notice]:
    for each in summary["guardrails"]:
        if each["broken"]:
            yield Notice(
                f"{_name(each)} was broken in {counted(each['broken'], 'request')}.", "bad"
            )
    if summary["skipped"]:
        yield Notice(f"Skipped {counted(summary['skipped'], 'line')} with no whole record.")
    if summary["expired"]:
        expired = counted(summary["expired"], "record")
        yield Notice(f"The content of {expired} has expired: --purge erases it.")
