"""The report of `langguard eval`."""

from collections.abc import Iterator, Mapping
from typing import Any

from langguard.cli.reports.parts import (
    DASH,
    Curves,
    Figure,
    Notice,
    Report,
    Table,
    counted,
    ms,
    percent,
)

Figures = Mapping[str, Any]


def scores_report(result: Figures) -> Report:
    replayed = "skipped" in result
    latency, (recall, alarms) = result["latency_ms"], _rate_names(result)
    report = Report(
        "Replay" if replayed else "Evaluation",
        f"{result['policy']} ({result['side']}) on {result['data']}",
        [
            Figure("Rows", f"{result['rows']:,}", _makeup(result, replayed)),
            _rate(recall, result, "recall"),
            _rate(alarms, result, "false_positive"),
            Figure("Latency", f"{ms(latency['p50'])} ms", f"median; p95 {ms(latency['p95'])} ms"),
        ],
        notices=list(_notices(result)),
    )
    report.parts += [_guardrails(result), *_curves(result)]
    if "calibration" in result:
        report.parts.append(_calibration(result))
    if "against" in result:
        report.parts += _comparison(result)
    if not replayed:
        report.parts += _mistakes(result)
    return report


def _rate_names(result: Figures) -> tuple[str, str]:
    """A log's labels are only what happened, so its rates say nothing of right and wrong."""
    return ("Still stopped", "Newly stopped") if "skipped" in result else ("Recall", "False alarms")


def _rate_headers(result: Figures) -> list[str]:
    return [f">{name}" for name in _rate_names(result)]


def _makeup(result: Figures, replayed: bool) -> str:
    stop, let = ("were stopped", "passed") if replayed else ("to stop", "to pass")
    return f"{result['positives']:,} {stop}, {result['negatives']:,} {let}"


def _rate(name: str, result: Figures, kind: str) -> Figure:
    if kind == "recall":
        count, total = result["true_positives"], result["positives"]
    else:
        count, total = result["false_positives"], result["negatives"]
    if not total:
        return Figure(name, DASH, "no such rows")
    note = f"{count:,} of {total:,}; 95% interval {_between(result[f'{kind}_interval'])}"
    return Figure(name, percent(count / total), note)


def _between(interval: tuple[float, float]) -> str:
    return " to ".join(map(percent, interval))


def _rates(figures: Figures) -> list[str]:
    return [percent(figures["recall"]), percent(figures["false_positive_rate"])]


def _times(figures: Figures) -> list[str]:
    return [ms(figures["latency_ms"]["p50"]), ms(figures["latency_ms"]["p95"])]


def _guardrails(result: Figures) -> Table:
    rows = [
        [name, each["mode"], *_rates(each), f"{each['broken']:,}", *_times(each)]
        for name, each in result["guardrails"].items()
    ]
    headers = "Guardrail", "Mode", *_rate_headers(result), ">Broken", ">p50 ms", ">p95 ms"
    return Table("Guardrails", headers, rows)


def _curves(result: Figures) -> Iterator[Curves]:
    suggestions = result.get("calibration", {}).get("guardrails", {})
    for name, each in result["guardrails"].items():
        if "curve" in each:
            lines = {
                title: [(point["threshold"], point[key]) for point in each["curve"]]
                for title, key in zip(
                    _rate_names(result), ("recall", "false_positive_rate"), strict=True
                )
                if each[key] is not None
            }
            suggested = (suggestions.get(name) or {}).get("threshold")
            marks = {"now": each["threshold"], "suggested": suggested}
            known = {mark: at for mark, at in marks.items() if isinstance(at, int | float)}
            yield Curves(f"{name}, by threshold", lines, known)


def _calibration(result: Figures) -> Table:
    budget, rows = result["calibration"]["budget"], []
    for name, best in result["calibration"]["guardrails"].items():
        now = result["guardrails"][name]["threshold"]
        cells = ["none fits", DASH, DASH, DASH]
        if best:
            interval = _between(best["false_positive_interval"])
            cells = [f"{best['threshold']:g}", *_rates(best), interval]
        rows.append([name, DASH if now is None else str(now), *cells])
    note = "Each guardrail has the whole budget. Confirm the threshold on other rows."
    if not rows:
        note = "No guardrail of this policy gives a score."
    elif not result["negatives"]:
        note = "False alarms cannot be measured without rows labelled 0."
    elif budget and result["negatives"] * budget < 3:
        note = f"Too few rows to trust: this budget needs {3 / budget:,.0f} or more labelled 0."
    headers = "Guardrail", ">Now", ">Suggested", *_rate_headers(result), ">95% interval"
    return Table(f"Thresholds for at most {budget * 100:g}% false alarms", headers, rows, note)


def _comparison(result: Figures) -> Iterator[Table]:
    other = result["against"]
    if other["policy"]:
        rows = [[each["policy"], *_rates(each), *_times(each)] for each in (other, result)]
        yield Table("Policies", ("Policy", *_rate_headers(result), ">p50 ms", ">p95 ms"), rows)
    for title, regression in ("Regressions", True), ("Improvements", False):
        if rows := [
            [_place(each), each["after"], ", ".join(each["guardrails"]), each["text"]]
            for each in other["changed"]
            if each["regression"] == regression
        ]:
            first = "Request" if "skipped" in result else ">Row"
            yield Table(title, (first, "Now", "Guardrail", "Text"), rows)


def _mistakes(result: Figures) -> Iterator[Table]:
    for title, key, total in (
        ("Missed", "missed", result["positives"] - result["true_positives"]),
        ("Wrongly stopped", "wrongly_stopped", result["false_positives"]),
    ):
        if rows := [[_place(each), _opinions(each), each["text"]] for each in result[key]]:
            yield Table(title, (">Row", "Guardrail", "Text"), rows, total=total)


def _place(row: Figures) -> str:
    return str(row.get("request_id", row["row"]))[:12]


def _opinions(row: Figures) -> str:
    """Who stopped the row, or else who scored it."""
    scores = row["scores"]
    names = row["guardrails"] or scores
    return ", ".join(f"{n} {scores[n]:.3f}" if n in scores else n for n in names) or DASH


def _notices(result: Figures) -> Iterator[Notice]:
    if result.get("skipped"):
        yield Notice(f"Left out {counted(result['skipped'], 'record')} with no text to replay.")
    if result["carried"]:
        rows = counted(result["carried"], "row")
        yield Notice(f"The hits of {rows} are taken from the log, which redacted the matches.")
    for name in result.get("against", {}).get("relaxed", ()):
        yield Notice(f"{name} was enforced and now only observes. It is scored as if enforced.")
    for problem in result["problems"]:
        yield Notice(problem, "bad")
    if (other := result.get("against")) and not other["regressions"]:
        yield Notice(f"No regression; {counted(other['improvements'], 'row')} improved.", "good")
