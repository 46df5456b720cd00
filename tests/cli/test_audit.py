import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from langguard import Function, InputGuard, OutputGuard, Result
from langguard.audit import AuditLog, JsonlAudit
from langguard.cli import main
from langguard.evaluation import summarize
from langguard.guardrails import PII
from langguard.testing import ScriptedModel
from tests.support.uses import EMAIL, rejects


def flaky(request):
    return None if "crash" in request.text else Result.success()


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("LANGGUARD_AUDIT_KEY", "a long test passphrase")
    return tmp_path / "audit.jsonl"


@pytest.fixture
def serve(log):
    def serve(*questions, **options):
        watch = Function(rejects("refund"), name="refunds", mode="observe")
        pipe = (
            InputGuard(PII(), watch, flaky, fallback="No.", audit=JsonlAudit(log, **options))
            | ScriptedModel(["bad", "bad", "good"])
            | OutputGuard(rejects("bad", Result.retry("no")))
        )
        for number, question in enumerate(questions or (EMAIL, "a refund", "crash", "hi")):
            pipe.invoke(question, {"configurable": {"thread_id": number % 2}})
        return [record["request_id"] for record in AuditLog(log)]

    return serve


@pytest.fixture
def audit(capsys, log):
    def audit(*args):
        status, (out, err) = main(["audit", str(log), *args]), capsys.readouterr()
        return status, json.loads(out) if "--json" in args else out + err

    return audit


def test_the_summary_counts_requests_hits_retries_and_breaks(serve, audit):
    ids = serve()
    status, summary = audit("--json")
    assert (status, summary["outcomes"], summary["retries"]) == (
        0,
        {"answered": 3, "blocked": 1},
        2,
    )
    keys = "guardrail", "requests", "hits", "observed", "retries", "broken"
    assert [[each[key] for key in keys] for each in summary["guardrails"]] == [
        ["pii", 4, 1, 0, 0, 0],
        ["refunds", 4, 1, 1, 0, 0],
        ["flaky", 4, 0, 0, 0, 1],
        ["no_word", 3, 1, 0, 2, 0],
    ]
    assert [each["request_id"] for each in summary["latest"]] == ids[2::-1]
    _, shown = audit()
    assert all(
        part in shown for part in ("25.0%", "1 EMAIL_ADDRESS", "flaky was broken in 1 request")
    )


def test_filters_and_several_logs(serve, audit, log):
    serve()
    counts = [
        audit(*args, "--json")[1]["requests"]
        for args in (["--thread", "1"], ["--since", "1h"], ["--since", "2999-01-01"], [str(log)])
    ]
    assert counts == [2, 4, 0, 8]


def test_one_requests_story(serve, audit):
    first, *_ = serve(content="encrypted")
    status, shown = audit("--request", first[:8])
    assert (status, EMAIL in shown) == (0, False)
    assert all(part in shown for part in (first, "output, retry 2", "rejected", "--decrypt"))
    assert EMAIL in audit("--request", first, "--decrypt")[1]
    assert audit("--request", first, "--decrypt", "--json")[1]["content"]["raw_answer"] == "good"
    for args, cause in (["--request", "z"], "no request"), (["--request", ""], "4 ids begin"):
        status, shown = audit(*args)
        assert (status, cause in shown) == (2, True)


def test_expired_content_is_never_shown_and_can_be_purged(serve, audit, log):
    (only,) = serve("a refund, private", content="redacted", keep_days=1e-9)
    shown = audit()[1] + audit("--request", only)[1] + str(audit("--request", only, "--json"))
    assert ("private" in shown, "--purge" in shown) == (False, True)
    assert audit("--purge", "--json") == (0, {"purged": 1})
    assert ("private" in log.read_text(), audit("--json")[1]["requests"]) == (False, 1)


def test_empty_torn_and_foreign_files(serve, audit, log):
    assert audit()[0] == 2
    log.touch()
    assert audit("--html", str(log.with_suffix(".html")))[0] == 0
    serve()
    log.write_bytes(log.read_bytes()[:-9])
    status, shown = audit()
    assert (status, "Skipped 1 line" in shown) == (0, True)
    log.write_text('{"text": "a", "label": 1}\n')
    assert audit()[0] == 2


def test_logged_text_cannot_steer_the_terminal(serve, audit):
    (only,) = serve("refund \x1b[2J [red]x\u202e", content="redacted")
    for args in [], ["--request", only]:
        assert r"\x1b[2J [red]x\u202e" in audit(*args)[1]


@pytest.mark.parametrize("days", [0, 0.01, 3, 400, 30_000])
def test_the_timeline_stays_short_and_loses_nothing_in_any_order(serve, log, days):
    serve(EMAIL)
    (record,), rng = AuditLog(log), random.Random(0)
    times = [datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days * rng.random()) for _ in range(200)]
    timeline = summarize({**record, "time": time.isoformat()} for time in times)["timeline"]
    assert 0 < len(timeline["periods"]) <= 61
    assert sum(period["hits"].get("pii", 0) for period in timeline["periods"]) == 200
    for period in timeline["periods"]:
        start = datetime.fromisoformat(period["start"])
        within = [t for t in times if 0 <= (t - start).total_seconds() < timeline["seconds"]]
        assert period["outcomes"].get("answered", 0) == len(within)
