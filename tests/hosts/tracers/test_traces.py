"""A trace is one tree that tells what happened, and holds nothing that a guard removed."""

import pytest

from tests.hosts.tracers import scenes
from tests.hosts.tracers.scenes import ASKER, CONTACT, OWNER, RIVAL, TOKENS
from tests.hosts.tracers.tracers import LangSmith
from tests.hosts.wirings import MODES, RUN_TOOLS, WIRINGS

HIDDEN = "<EMAIL_ADDRESS>"
SYNC_AND_ASYNC = ("invoke", "ainvoke")
ANSWERED = [
    *((scenes.redacted, mode) for mode in ("stream", "astream")),
    *((scenes.reprompted, mode) for mode in SYNC_AND_ASYNC),
]
BLOCKED = [(scenes.blocked, mode) for mode in ("stream", "ainvoke")]

pytestmark = pytest.mark.slow  # each tracer needs a process of its own


@pytest.fixture(params=WIRINGS)
def wiring(request):
    return request.param


def assert_one_tree(trace):
    assert trace.logged == []
    ids = {span.id for span in trace.spans}
    (root,) = [span for span in trace.spans if span.parent not in ids]
    assert root.parent is None


def assert_nothing_removed_shows(trace):
    holders = {span.name for span in trace.spans for text in trace.shown if text in span.raw}
    assert not trace.shown, f"{trace.shown} in {sorted(holders)}"
    assert not trace.overheard, f"own callbacks heard {trace.overheard}"


def assert_every_token_counts_once(trace):
    assert sum(span.tokens for span in of_kind("model", trace)) == trace.calls * TOKENS


def assert_model_call(trace, asker, contact):
    (call,) = [span for span in of_kind("model", trace) if f"Write to {contact}" in span.output]
    assert f"I am {asker}" in call.input
    assert "gpt-4.1" in call.raw
    assert call.tokens >= TOKENS


def of_kind(kind, trace):
    return [span for span in trace.spans if span.kind == kind]


@pytest.mark.parametrize("mode", MODES)
def test_without_a_guard_the_tracer_sees_everything(trace_of, mode):
    trace = trace_of(scenes.with_a_tool, RUN_TOOLS[0], mode, False)
    assert_one_tree(trace)
    assert_model_call(trace, ASKER, CONTACT)
    assert_every_token_counts_once(trace)
    assert len(of_kind("tool", trace)) == 1
    assert trace.shown == trace.overheard == [ASKER, CONTACT, OWNER]
    trace = trace_of(scenes.with_a_retriever, "unguarded", mode)
    assert trace.shown == trace.overheard == [OWNER, RIVAL]


@pytest.mark.parametrize(("scene", "mode"), ANSWERED + BLOCKED)
def test_a_trace_is_one_tree(trace_of, scene, wiring, mode):
    trace = trace_of(scene, wiring, mode)
    assert_one_tree(trace)
    assert scene is scenes.blocked or not [span.name for span in trace.spans if span.failed]


@pytest.mark.parametrize(("scene", "mode"), ANSWERED + BLOCKED)
def test_it_holds_nothing_that_was_removed(trace_of, scene, wiring, mode):
    assert_nothing_removed_shows(trace_of(scene, wiring, mode))


@pytest.mark.parametrize(("scene", "mode"), ANSWERED)
def test_it_has_the_model_call(trace_of, scene, wiring, mode):
    trace = trace_of(scene, wiring, mode)
    assert trace.result == f"Write to {HIDDEN} today"
    assert_model_call(trace, HIDDEN, HIDDEN)


@pytest.mark.parametrize(("scene", "mode"), ANSWERED + BLOCKED)
def test_it_has_the_tokens_of_every_draft_and_judge(trace_of, scene, wiring, mode):
    assert_every_token_counts_once(trace_of(scene, wiring, mode))


@pytest.mark.parametrize("mode", SYNC_AND_ASYNC)
def test_it_has_the_verdicts(trace_of, wiring, mode):
    spans = trace_of(scenes.reprompted, wiring, mode).spans
    for guardrail, outcome in ("pii", "rewrite"), ("vendors", "reprompt"):
        assert any(guardrail in span.raw and outcome in span.raw for span in spans), guardrail


@pytest.mark.parametrize("mode", SYNC_AND_ASYNC)
@pytest.mark.parametrize("wiring", RUN_TOOLS)
def test_a_tool_shows_once_and_the_model_inside_it_is_counted(trace_of, wiring, mode):
    trace = trace_of(scenes.with_a_tool, wiring, mode, True)
    assert_nothing_removed_shows(trace)
    assert_one_tree(trace)
    (tool,) = of_kind("tool", trace)
    assert "find_owner" in tool.name
    assert f"The owner is {HIDDEN}" in tool.output
    assert_every_token_counts_once(trace)


@pytest.mark.parametrize("mode", SYNC_AND_ASYNC)
@pytest.mark.parametrize("where", ["wrap", "prebuilt"])
def test_a_retriever_shows_only_checked_documents(trace_of, where, mode):
    trace = trace_of(scenes.with_a_retriever, where, mode)
    assert_nothing_removed_shows(trace)
    assert_one_tree(trace)
    assert any(f"The owner is {HIDDEN}" in span.output for span in trace.spans)


def test_the_leak_probe_searches_this_tracers_spans(trace_of, tracer):
    if tracer is LangSmith:
        pytest.skip("LangSmith makes no OpenTelemetry spans")
    assert "\n  spans: " in trace_of(scenes.probed, False).result
    assert trace_of(scenes.probed, True).result == ["spans", "exception"]
