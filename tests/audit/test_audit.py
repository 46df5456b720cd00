"""One record per request, what it may hold, and the sinks that it goes to."""

import asyncio
import gzip
import json
import logging
import os
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from langguard import Function, InputGuard, OutputGuard, Result, load_policy
from langguard.audit import AuditLog, FunctionAudit, JsonlAudit, LoggingAudit, OtelAudit
from langguard.guardrails import PII, Json, Pattern, Restore, Vault
from langguard.testing import ScriptedModel
from tests.support.uses import EMAIL, THREAD, rejects

KEY = "a long test passphrase"
INSTANT = 1e-9
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.delenv("LANGGUARD_AUDIT_KEY", raising=False)
    return tmp_path / "audit.jsonl"


def steps(record):
    names = "stage", "guardrail", "attempt", "outcome", "enforced"
    return [tuple(check[name] for name in names) for check in record["checks"]]


def log_texts(path, *texts, **options):
    guard = InputGuard(PII(), audit=JsonlAudit(path, **options))
    for text in texts:
        guard.check(text)


def raises(request):
    raise RuntimeError(request.text)


def test_a_request_is_one_record_with_every_attempt_and_no_content(use, mode, server, path):
    server.reset(["bad", f"{{'to': '{EMAIL}'}}"])
    before = InputGuard(PII(), audit=JsonlAudit(path))
    after = OutputGuard(rejects("bad", Result.retry("no")), Json(), PII(), audit=JsonlAudit(path))
    use.run(use.build(before, after), f"I am {EMAIL}", mode, THREAD)
    (record,) = AuditLog(path)
    assert steps(record) == [
        ("input", "pii", 0, "rewrite", True),
        ("output", "no_word", 0, "retry", True),
        ("output", "no_word", 1, "success", True),
        ("output", "json", 1, "rewrite", True),
        ("output", "pii", 1, "rewrite", True),
    ]
    summary = [record[name] for name in ("format", "thread_id", "outcome", "retries", "repairs")]
    assert summary == [1, "one", "answered", 1, 1]
    assert record["checks"][0]["entities"] == {"EMAIL_ADDRESS": 1}
    assert min(record["usage"].values()) > 0
    assert record["digest"].keys() == {"input", "answer"}
    assert not any(words in path.read_text() for words in ("kim", "I am", '"bad"'))


@pytest.mark.parametrize("side", ["input", "output"])
def test_a_broken_guardrail_is_recorded_as_such(use, side, path):
    guard = (InputGuard if side == "input" else OutputGuard)(raises, audit=JsonlAudit(path))
    assert use.ask("hello", **{f"{side}_guard": guard}).blocked
    (record,) = AuditLog(path)
    assert (record["outcome"], steps(record)) == ("blocked", [(side, "raises", 0, "error", True)])


def test_a_failed_model_call_is_recorded(use, path):
    use.llm = ScriptedModel(ConnectionError("down"))
    with pytest.raises(ConnectionError):
        use.ask("hello", InputGuard(PII(), audit=JsonlAudit(path)))
    assert [record["outcome"] for record in AuditLog(path)] == ["error"]


def test_observing_is_recorded_but_changes_and_holds_nothing(use, server, path):
    server.reset([answer := f"a bad reply to {EMAIL}, at some length"])
    sink, watch = JsonlAudit(path), Function(rejects("bad"), mode="observe")
    before, after = (
        kind(watch, PII(mode="observe"), audit=sink) for kind in (InputGuard, OutputGuard)
    )
    result = use.ask("bad question", before, after, "stream")
    assert (result.text, len(result.pieces) > 5) == (answer, True)
    (record,) = AuditLog(path)
    assert record["outcome"] == "answered"
    assert sorted(steps(record)) == [
        ("input", "no_word", 0, "failure", False),
        ("input", "pii", 0, "success", False),
        ("output", "no_word", 0, "failure", False),
        ("output", "pii", 0, "rewrite", False),
    ]


def test_a_failing_sink_is_reported_and_costs_nothing(use, path, caplog):
    def fails(record):
        raise ValueError(record)

    sinks = [FunctionAudit(fails, content="redacted"), JsonlAudit(path / "no"), JsonlAudit(path)]
    path.touch()
    assert use.ask("private words", InputGuard(PII(), audit=sinks)).text == "ok"
    assert len(list(AuditLog(path))) == 1
    assert (caplog.text.count("lost request"), "private" in caplog.text) == (2, False)


def test_digests_match_only_for_the_same_text_and_key(path, monkeypatch):
    log_texts(path, "a", "a", "b", key=KEY)
    log_texts(path, "a")
    monkeypatch.setenv("LANGGUARD_AUDIT_KEY", KEY)
    records = list(AuditLog(path))
    InputGuard(audit=records.append).check("a")
    digests = [record["digest"]["input"] for record in records]
    assert [digests.index(each) for each in digests] == [0, 0, 2, 3, 0]


@pytest.mark.parametrize("pii_mode", ["enforce", "observe"])
def test_redacted_content_is_redacted_even_if_the_guards_only_observe(use, server, path, pii_mode):
    server.reset([f"Ask {EMAIL}"])
    sink = JsonlAudit(path, content="redacted")
    use.ask(
        f"I am {EMAIL}",
        *(kind(PII(mode=pii_mode), audit=sink) for kind in (InputGuard, OutputGuard)),
    )
    (record,) = log = AuditLog(path)
    assert log.texts(record) == {"input": "I am <EMAIL_ADDRESS>", "answer": "Ask <EMAIL_ADDRESS>"}


@pytest.mark.parametrize("config", [None, THREAD])
def test_redacted_content_holds_no_restored_value(use, server, path, config):
    server.reset(["About <TICKET_1>"])
    vault, sink = Vault(), JsonlAudit(path, content="redacted")
    before = InputGuard(
        Pattern(r"T-\d+", action="redact", entity="TICKET", vault=vault), audit=sink
    )
    answer = use.run(use.build(before, OutputGuard(Restore(vault))), "See T-77", config=config)
    (record,) = log = AuditLog(path)
    assert answer.text == "About T-77"
    assert log.texts(record) == {"input": "See <TICKET_1>", "answer": "About <TICKET_1>"}


def test_encrypted_content_opens_only_with_its_key(use, server, path):
    server.reset([f"Ask {EMAIL}"])
    sink = JsonlAudit(path, content="encrypted", key=KEY)
    use.ask(f"我是 {EMAIL}", InputGuard(PII(), audit=sink), OutputGuard(PII()))
    (record,) = log = AuditLog(path, key=KEY)
    assert (EMAIL in path.read_text(), KEY in repr(sink)) == (False, False)
    assert log.texts(record) == {
        "input": f"我是 {EMAIL}",
        "raw_answer": f"Ask {EMAIL}",
        "answer": "Ask <EMAIL_ADDRESS>",
    }
    with pytest.raises(ValueError, match="set LANGGUARD_AUDIT_KEY"):
        AuditLog(path).texts(record)
    with pytest.raises(ValueError, match="does not open"):
        AuditLog(path, key="another").texts(record)


def test_encrypted_content_cannot_be_moved_or_prolonged(path):
    log_texts(path, "one", "two", content="encrypted", key=KEY)
    first, second = log = AuditLog(path, key=KEY)
    prolonged = {**first["content"], "expires": "2999-01-01T00:00:00+00:00"}
    for content in second["content"], prolonged:
        with pytest.raises(ValueError, match="altered"):
            log.texts({**first, "content": content})


@pytest.mark.parametrize("content", ["redacted", "encrypted"])
def test_expired_content_is_not_read_and_purging_erases_only_that(path, content):
    log_texts(path, "old", content=content, key=KEY, keep_days=INSTANT)
    log_texts(path, "new", content=content, key=KEY)
    old, new = log = AuditLog(path, key=KEY)
    assert (log.texts(old), log.texts(new)) == ({}, {"input": "new"})
    assert (log.purge(), log.purge()) == (1, 0)
    del old["content"]
    assert list(map(json.loads, path.read_text().splitlines())) == [old, new]


def test_purging_erases_one_thread_and_torn_content(path):
    guard = InputGuard(audit=JsonlAudit(path, content="redacted"))
    guard.check("torn words")
    path.write_bytes(path.read_bytes()[:-3])
    guard.check("mine", config=THREAD)
    guard.check("theirs")
    log = AuditLog(path)
    assert (log.purge("one"), "torn" in path.read_text()) == (2, False)
    assert [log.texts(record) for record in log] == [{}, {"input": "theirs"}]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"content": "encrypted"}, "LANGGUARD_AUDIT_KEY"),
        ({"content": "encrypted", "key": "short"}, "16 or more"),
        ({"content": "all"}, "redacted"),
        ({"keep_days": 0}, "keep_days"),
        ({"redactors": [PII]}, "instances of Redactor"),
    ],
)
def test_bad_options_are_named(path, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        JsonlAudit(path, **options)


def test_a_policy_file_takes_the_options(path):
    (file := path.with_name("policy.yaml")).write_text(
        "audit: {path: audit.jsonl, content: redacted, keep_days: 7}"
    )
    load_policy(file).output.check(EMAIL)
    assert [record["content"]["answer"] for record in AuditLog(path)] == ["<EMAIL_ADDRESS>"]


@posix
def test_only_the_owner_can_read_the_file_also_after_rotation(tmp_path):
    path = tmp_path / "new folder" / "audit.jsonl"
    guard = InputGuard(audit=JsonlAudit(path))
    guard.check("one")
    rotated = path.rename(path.with_suffix(".1"))
    path.touch(0o644)
    guard.check("two")
    for each in path, rotated:
        assert (each.stat().st_mode & 0o777, len(list(AuditLog(each)))) == (0o600, 1)


@posix
@pytest.mark.slow
def test_lines_stay_whole_under_threads_processes_and_purging(path):
    guard = InputGuard(audit=JsonlAudit(path, content="encrypted", key=KEY, keep_days=INSTANT))
    worker = (
        "import pickle, sys; guard = pickle.load(sys.stdin.buffer); print(flush=True)\n"
        "for _ in range(100): guard.check('x' * 20_000)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", worker], **pipes) as first,
        subprocess.Popen([sys.executable, "-c", worker], **pipes) as second,
        ThreadPoolExecutor(4) as pool,
    ):
        for process in first, second:
            process.stdin.write(pickle.dumps(guard))
            process.stdin.close()
        first.stdout.readline()
        for _ in pool.map(guard.check, ["y" * 20_000] * 30):
            AuditLog(path).purge()
    assert len({json.loads(line)["request_id"] for line in path.read_text().splitlines()}) == 230


@posix
@pytest.mark.slow
def test_a_full_disk_leaves_no_half_line_and_writing_resumes(path):
    script = f"""
import resource
from langguard import InputGuard
from langguard.audit import JsonlAudit
guard = InputGuard(audit=JsonlAudit({str(path)!r}))
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
guard.check("fits")
resource.setrlimit(resource.RLIMIT_FSIZE, (400, limits[1]))
assert guard.check("does not").ok
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
guard.check("fits again")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert b"lost request" in done.stderr
    assert len(list(map(json.loads, path.read_text().splitlines()))) == 2


def test_a_line_torn_anywhere_costs_only_its_own_record(path):
    log_texts(path, "one", "二", content="redacted")
    whole, line = path.read_bytes().splitlines(keepends=True)
    log = AuditLog(path)
    for cut in 1, len(line) - 2, *random.Random(0).sample(range(1, len(line) - 1), 30):
        path.write_bytes(whole + line[:cut])
        assert (len(list(log)), log.skipped) == (1, 1)
        log_texts(path, "later")
        assert (len(list(log)), log.skipped) == (2, 1)
        path.write_bytes(whole + line[:cut] + whole)  # as a writer that does not look would
        assert len(list(log)) == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"format": 2, "new": true}', "line 1: audit format 2 is newer"),
        ('{"format": 1}', "line 1: not an audit record .request_id"),
        ("text,label", "not an audit log"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(path, line, cause):
    path.write_text(line)
    with pytest.raises(ValueError, match=cause):
        list(AuditLog(path))


def test_records_are_read_from_a_gzipped_application_log(tmp_path, caplog):
    with caplog.at_level(logging.INFO):
        logging.getLogger("app").info("started")
        InputGuard(PII()).check("default")
        InputGuard(audit=LoggingAudit("app.audit", content="redacted")).check(EMAIL)
    (path := tmp_path / "app.log.gz").write_bytes(gzip.compress(caplog.text.encode()))
    log = AuditLog(path)
    assert [log.texts(record) for record in log] == [{}, {"input": "<EMAIL_ADDRESS>"}]


async def test_an_async_function_gets_content_on_the_callers_loop():
    got = []

    async def send(record):
        got.append((asyncio.get_running_loop(), record["content"]["input"]))

    guard = InputGuard(audit=FunctionAudit(send, content="redacted"))
    await guard.acheck(EMAIL)
    guard.check("from sync code")
    assert got[0] == (asyncio.get_running_loop(), "<EMAIL_ADDRESS>")
    assert got[1][1] == "from sync code"


def test_opentelemetry_gets_a_span_under_the_callers_and_counters(use):
    spans, reader, traces = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    traces.add_span_processor(SimpleSpanProcessor(spans))
    sink = OtelAudit(tracer_provider=traces, meter_provider=MeterProvider([reader]))
    with traces.get_tracer("app").start_as_current_span("handler") as parent:
        use.ask(f"{EMAIL} or {EMAIL}", InputGuard(PII(), raises, audit=sink), mode="ainvoke")
    span, _ = spans.get_finished_spans()
    assert span.parent.span_id == parent.get_span_context().span_id
    assert (span.attributes["langguard.outcome"], span.status.is_ok) == ("blocked", False)
    assert [event.attributes["langguard.guardrail"] for event in span.events] == ["pii", "raises"]
    assert EMAIL not in span.to_json()
    metrics = reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
    totals = {
        m.name: sum(getattr(p, "count", 0) or p.value for p in m.data.data_points) for m in metrics
    }
    assert totals == {
        "langguard.requests": 1,
        "langguard.retries": 0,
        "langguard.checks": 2,
        "langguard.check.duration": 2,
        "langguard.entities": 2,
    }


def test_opentelemetry_with_the_global_providers_can_be_pickled_after_use(caplog):
    guard = InputGuard(PII(), audit=OtelAudit())
    guard.check("hi")
    assert pickle.loads(pickle.dumps(guard)).check("hi").ok
    assert not caplog.text


def test_without_the_extra_opentelemetry_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.trace", None)
    with pytest.raises(ImportError, match=r'pip install "langchain-langguard\[otel\]"'):
        OtelAudit()


def test_a_folder_is_refused_before_any_record_is_lost(path):
    with pytest.raises(ValueError, match="is a folder"):
        JsonlAudit(path.parent)


@pytest.mark.parametrize(
    "line",
    [
        lambda record: f"INFO {json.dumps(record)} [app.py:12]",
        lambda record: json.dumps({"message": json.dumps(record), "langguard": record, "pid": 1}),
    ],
)
def test_records_amid_a_loggers_text_are_read_but_not_half_purged(path, line):
    records = []
    InputGuard(audit=FunctionAudit(records.append, content="redacted")).check("hi", config=THREAD)
    path.write_text(line(records[0]) + "\n")
    assert list(AuditLog(path)) == records
    with pytest.raises(ValueError, match="line 1 is not as a sink wrote it"):
        AuditLog(path).purge("one")


def test_purging_a_file_that_is_no_log_is_no_success(path):
    path.write_text("text,label\n")
    with pytest.raises(ValueError, match="not an audit log"):
        AuditLog(path).purge()


@pytest.mark.parametrize("data", [b"plain", gzip.compress(b"x", mtime=0)[:10] + b"\xff" * 20])
def test_a_damaged_gzip_file_is_named(tmp_path, data):
    (path := tmp_path / "old.gz").write_bytes(data)
    with pytest.raises(ValueError, match=r"old\.gz: cannot be unpacked"):
        list(AuditLog(path))


def test_a_thread_whose_id_is_a_number_can_be_purged(tmp_path):
    guard = InputGuard(
        PII(), audit=JsonlAudit(path := tmp_path / "audit.jsonl", content="redacted")
    )
    guard.invoke("hello", {"configurable": {"thread_id": 42}})
    assert AuditLog(path).purge(42) == 1
    assert "hello" not in path.read_text()
