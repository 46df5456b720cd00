import json
from pathlib import Path

import pytest

from langguard import load_policy
from langguard.audit import JsonlAudit
from langguard.cli import main
from langguard.testing import ScriptedModel
from tests.support.uses import EMAIL

FILES = {
    "old.yaml": "input: [{keywords: [refund]}, pii]\noutput: [pii]\naudit: own.jsonl",
    "new.yaml": "input: [{keywords: [lawsuit]}, pii]\noutput: []",
    "both.yaml": "input: [{keywords: [refund, lawsuit]}, pii]",
    "rows.csv": f"text,label\na refund,1\na lawsuit,1\n{EMAIL},1\nhello,0\n",
}


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LANGGUARD_AUDIT_KEY", "a long test passphrase")
    for name, text in FILES.items():
        Path(name).write_text(text)

    def run(line):
        try:
            status = main(["eval", *line.split()])
        except SystemExit as leaving:
            status = leaving.code
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in line else out + err

    return run


def changes(result):
    return [(c["row"], c["after"], c["regression"]) for c in result["against"]["changed"]]


def serve(content, **options):
    policy = load_policy("old.yaml", audit=JsonlAudit("log.jsonl", content=content, **options))
    policy.input.fallback = "No."
    pipe = policy.input | ScriptedModel(["fine", f"ask {EMAIL}", "fine"]) | policy.output
    for question in "a refund", f"a lawsuit of {EMAIL}", "a lawsuit", EMAIL:
        pipe.invoke(question)


def test_the_figures_as_json_and_as_tables(run):
    status, result = run("old.yaml rows.csv --json")
    assert (status, result["rows"], result["recall"], result["false_positive_rate"]) == (
        0,
        4,
        2 / 3,
        0,
    )
    assert result["guardrails"]["pii"]["latency_ms"]["p95"] > 0
    _, shown = run("old.yaml rows.csv")
    assert all(part in shown for part in ("66.7%", "Missed", "a lawsuit"))
    assert not Path("own.jsonl").exists()


def test_a_regression_fails_even_if_the_totals_hold(run):
    status, result = run("new.yaml rows.csv --against old.yaml --json")
    assert (status, changes(result)) == (1, [(2, "passed", True), (3, "stopped", False)])
    assert "1 row regressed and 1 improved" in run("new.yaml rows.csv --against old.yaml")[1]
    status, shown = run("both.yaml rows.csv --against old.yaml")
    assert (status, "No regression; 1 row improved" in shown) == (0, True)


def test_a_guardrail_that_no_longer_enforces_is_pointed_out(run):
    Path("new.yaml").write_text("input: [{keywords: [refund]}, {pii: {mode: observe}}]")
    status, shown = run("new.yaml rows.csv --against old.yaml")
    assert (status, "pii was enforced and now only observes" in shown) == (0, True)


def test_floors_and_ceilings_set_the_status(run):
    assert run("old.yaml rows.csv --min-recall 60% --max-false-alarms 0")[0] == 0
    assert run("old.yaml rows.csv --min-recall 0.7")[0] == 1
    Path("rows.csv").write_text("text\nrefund")
    assert run("old.yaml rows.csv --label 0 --max-false-alarms 5%")[0] == 1
    assert run("old.yaml rows.csv --label 0 --min-recall 5%")[0] == 1


def test_a_broken_guardrail_fails_the_run(run, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    Path("judge.yaml").write_text("input: [{topic: {description: a, model: 'openai:x'}}]")
    status, shown = run("judge.yaml rows.csv")
    assert (status, "topic gave no verdict on 4 rows" in shown) == (1, True)
    server.reset(["ok"])
    Path("rows.csv").write_text("text,label\na,1\nb,what")
    assert (run("judge.yaml rows.csv")[0], server.requests) == (2, [])


def test_answers_are_judged_against_their_sources_and_calibrated(run):
    Path("rag.yaml").write_text("output: [grounded]")
    source = "The timeout is 5 seconds."
    Path("rows.csv").write_text(
        f"answer,sources,label\n{source},{source},0\nThe timeout is 90 seconds.,{source},1"
    )
    _, result = run("rag.yaml rows.csv --text-column answer --calibrate --json")
    assert (result["side"], result["recall"], result["false_positive_rate"]) == ("output", 1, 0)
    assert result["calibration"]["guardrails"]["grounded"]["recall"] == 1
    assert "Too few rows" in run("rag.yaml rows.csv --text-column answer --calibrate 2%")[1]


@pytest.mark.parametrize("content", ["redacted", "encrypted"])
def test_a_log_is_replayed_against_what_happened(run, content):
    serve(content)
    for side in "input", "output":
        status, result = run(f"old.yaml log.jsonl --side {side} --json")
        assert (status, changes(result), result["recall"]) == (0, [], 1)
    dropped = [(1, "passed", True)] if content == "encrypted" else []
    for against in "", "--against old.yaml":
        status, result = run(f"new.yaml log.jsonl {against} --json")
        assert (status, changes(result)) == (1, [*dropped, (3, "stopped", True)])
    assert ("taken from the log" in run("new.yaml log.jsonl")[1]) == (content == "redacted")
    status, result = run("new.yaml log.jsonl --side output --json")
    assert (status, changes(result), result["skipped"]) == (1, [(3, "passed", True)], 1)
    assert EMAIL not in json.dumps(result) + run("new.yaml log.jsonl --side output")[1]


@pytest.mark.parametrize(("content", "days"), [("none", 1), ("encrypted", 1e-9)])
def test_a_log_without_content_cannot_be_replayed(run, content, days):
    serve(content, keep_days=days)
    status, shown = run("old.yaml log.jsonl")
    assert (status, "no record has input content" in shown) == (2, True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("old.yaml absent.csv", "absent.csv: No such file"),
        ("absent.yaml rows.csv", "absent.yaml"),
        ("old.yaml rows.csv --calibrate 5", "1% or 0.01"),
        ("old.yaml rows.csv --encoding klingon", "no encoding"),
        ("old.yaml rows.csv --jobs 0", "--jobs"),
        ("old.yaml rows.csv --html rows.csv", "would overwrite"),
        ("old.yaml rows.csv --html new.yaml", "no report"),
        ("old.yaml rows.csv --html absent/page.html", "folder"),
    ],
)
def test_misuse_names_its_cause(run, line, cause):
    status, shown = run(line)
    assert (status, cause in shown) == (2, True)


def test_a_row_cannot_steer_the_terminal(run):
    Path("rows.csv").write_text("text,label\n\x1b[2J [red]x[/red],1")
    assert r"\x1b[2J [red]x[/red]" in run("old.yaml rows.csv")[1]


def test_a_progress_bar_shows_only_on_a_terminal(run, monkeypatch):
    assert "Checking" not in run("old.yaml rows.csv")[1]
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "Checking" in run("old.yaml rows.csv")[1]
    assert run("old.yaml rows.csv --json")[1]["rows"] == 4
