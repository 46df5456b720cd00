import re
import sys

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from pydantic import BaseModel

from langguard import Guardrail, InputBlocked, InputGuard, OutputGuard, Redactor, Request, Result
from langguard.graph import create_guarded_graph
from langguard.guardrails import PII, Json, Keywords, Length, Secrets
from langguard.testing import ScriptedModel, assert_conforms, assert_no_leak, assert_that

ADDRESS = "kim@example.com"
QUESTION = {"messages": [("user", "hi")]}


def test_the_model_follows_its_script_and_records_requests():
    llm = ScriptedModel(["one", KeyError("down"), lambda request: request.text.upper()])
    assert llm.invoke("a", temperature=0.5).text == "one"
    with pytest.raises(KeyError):
        llm.invoke("b")
    assert [llm.invoke(text).text for text in "cd"] == ["C", "D"]
    assert [request.text for request in llm.requests] == list("abcd")
    assert llm.requests[0].settings == {"temperature": 0.5}
    llm.reset()
    assert llm.invoke("e").text == "one"


async def test_the_model_streams_what_it_would_return():
    reply = AIMessage("你好, world", tool_calls=[{"name": "f", "args": {"x": "é" * 9}, "id": "1"}])
    llm = ScriptedModel([reply], chunk_size=2)
    whole = llm.invoke("hi")
    for first, *rest in (list(llm.stream("hi")), [chunk async for chunk in llm.astream("hi")]):
        total = first + rest
        assert first.text == "你好"
        assert (total.text, total.tool_calls) == (whole.text, whole.tool_calls)
        assert total.usage_metadata == whole.usage_metadata
    assert whole.usage_metadata["output_tokens"] > 0


def test_the_model_drives_an_agent_and_structured_output():
    def double(n: int) -> int:
        """Doubles."""
        return 2 * n

    class Answer(BaseModel):
        n: int

    llm = ScriptedModel([ScriptedModel.call("double", n=21), "done"])
    state = create_agent(llm, [double]).invoke(QUESTION)
    assert [message.text for message in state["messages"]] == ["hi", "", "42", "done"]
    assert llm.requests[0].tools == ["double"]
    structured = ScriptedModel(ScriptedModel.call("Answer", n=1)).with_structured_output(Answer)
    assert structured.invoke("hi") == Answer(n=1)


def broken(request):
    raise RuntimeError


SUBJECTS = {
    "clean": lambda: InputGuard(PII()).check("hi"),
    "redacted": lambda: InputGuard(PII()).check(ADDRESS),
    "blocked": lambda: InputGuard(Keywords(["x"])).check("x"),
    "broken": lambda: InputGuard(broken).check(ADDRESS),
    "observed": lambda: InputGuard(Keywords(["x"], mode="observe")).check("x"),
    "parsed": lambda: OutputGuard(Json()).check("[1,]"),
    "invalid": lambda: OutputGuard(Json()).check("no"),
    "success": Result.success,
    "retry": lambda: Result.retry("again"),
    "reprompt": lambda: Result.reprompt("rude", "Be kind."),
    "error": lambda: InputBlocked.of(SUBJECTS["blocked"]()),
}


@pytest.mark.parametrize(
    ("method", "args", "holds_for"),
    [
        ("passes", [], "clean redacted observed parsed success"),
        ("is_unchanged", [], "clean observed success"),
        ("is_rewritten", [], "redacted parsed"),
        ("is_rewritten", ["<EMAIL_ADDRESS>"], "redacted"),
        ("has_value", [[1]], "parsed"),
        ("has_outcome", ["block"], "blocked broken error"),
        ("is_blocked", [], "blocked invalid retry reprompt error"),
        ("is_broken", [], "broken"),
        ("would_block", [], "observed"),
        ("has_failure", ["KEYWORD"], "blocked error"),
        ("has_failures", ["rude"], "reprompt"),
        ("retries", [], "retry"),
        ("reprompts", [], "invalid reprompt"),
        ("reprompts", ["kind"], "reprompt"),
        ("hides", [ADDRESS], "clean redacted blocked observed parsed invalid retry reprompt error"),
    ],
)
def test_each_assertion_holds_for_exactly_its_subjects(method, args, holds_for):
    for name, make in SUBJECTS.items():
        assertion = assert_that(make())
        if name in holds_for.split():
            assert getattr(assertion, method)(*args) is assertion
        else:
            with pytest.raises(AssertionError, match=r"expected .+, got"):
                getattr(assertion, method)(*args)


def test_a_failed_assertion_says_what_happened():
    assertion = assert_that(SUBJECTS["blocked"]()).is_blocked(by="keywords")
    with pytest.raises(AssertionError, match=r"by 'pii', got 'block' \(keywords: contains"):
        assertion.is_blocked(by="pii")


async def test_a_leak_is_found_only_without_the_guard_even_inside_a_running_loop():
    llm = ScriptedModel(f"Write to {ADDRESS}.")
    assert (
        "astream_events v2" in assert_no_leak(OutputGuard(PII()).wrap(llm), "hi", ADDRESS).checked
    )
    with pytest.raises(AssertionError, match="on_llm_new_token"):
        assert_no_leak(llm | (lambda message: PII().redact(message.text)), "hi", ADDRESS)


def test_a_run_that_crashes_proves_nothing():
    with pytest.raises(AssertionError, match="KeyError"):
        assert_no_leak(ScriptedModel(KeyError()), "hi", ADDRESS)


def chat(*guardrails):
    return create_guarded_graph(
        ScriptedModel(ADDRESS), input_guard=InputGuard(), output_guard=OutputGuard(*guardrails)
    )


def test_a_graphs_storage_is_searched():
    assert "sqlite" in assert_no_leak(lambda: chat(PII), QUESTION, ADDRESS).checked
    with pytest.raises(AssertionError, match="sqlite"):
        assert_no_leak(chat(), QUESTION, ADDRESS, only=["storage"])


def test_without_sqlite_the_probe_says_so_and_searches_memory(monkeypatch):
    monkeypatch.setitem(sys.modules, "langgraph.checkpoint.sqlite", None)
    with pytest.warns(UserWarning, match="pip install langgraph-checkpoint-sqlite"):
        assert "sqlite" in assert_no_leak(chat(PII), QUESTION, ADDRESS, only=["storage"]).skipped
    with pytest.warns(UserWarning, match="sqlite"), pytest.raises(AssertionError, match="history"):
        assert_no_leak(chat(), QUESTION, ADDRESS, only=["storage"])


class Tickets(Redactor):
    alphabet = "[A-Z0-9-]"

    def find(self, text):
        return [(*match.span(), "TICKET") for match in re.finditer(r"T-\d{4}", text)]


class NarrowAlphabet(Tickets):
    alphabet = "[0-9]"


class EatsPlaceholders(Tickets):
    def find(self, text):
        return [(*match.span(), "TICKET") for match in re.finditer(r"T-\d{4}|TICKET", text)]


class Remembers(Guardrail):
    seen = ()

    def validate(self, request):
        known, self.seen = request.text in self.seen, (*self.seen, request.text)
        return Result.failure("no") if "T-" in request.text and not known else Result.success()


class TwoMinds(Guardrail):
    def validate(self, request):
        return Result.failure("no") if "T-" in request.text else Result.success()

    async def avalidate(self, request):
        return Result.success()


def quotes(request: Request):
    return Result.failure(f"found {request.text}") if "T-" in request.text else Result.success()


@pytest.mark.parametrize(
    ("guardrail", "caught"),
    [(Tickets, "See T-1234."), (PII(), ADDRESS), (Length(5), "too long"), (Secrets, ())],
)
def test_sound_guardrails_conform(guardrail, caught):
    assert_conforms(guardrail, passes=["fine"], catches=caught)


@pytest.mark.parametrize(
    ("guardrail", "problem"),
    [
        (NarrowAlphabet, "streaming: "),
        (EatsPlaceholders, "idempotent: "),
        (Remembers, "threads: "),
        (TwoMinds, "async: "),
        (quotes, "messages: "),
        (PII, "examples: let through"),
        (lambda request: Result.success(), "pickle: "),
        (lambda request: Result.success(score=len(request.text[0])), "raised IndexError"),
        (lambda request: True, "not a Result"),
    ],
)
def test_each_broken_rule_is_named(guardrail, problem):
    with pytest.raises(AssertionError, match=problem):
        assert_conforms(guardrail, passes=["fine"], catches=["See T-1234."])


def test_a_misspelt_channel_is_not_passed_over():
    with pytest.raises(ValueError, match="calbacks"):
        assert_no_leak(ScriptedModel(), "hi", ADDRESS, only=["invoke", "calbacks"])
    report = assert_no_leak(ScriptedModel(), "hi", ADDRESS, only="astream")
    assert report.checked == ["astream", "exception"]


def test_a_secret_is_found_as_a_number():
    parsed = ScriptedModel() | (lambda message: {"card": 4111111111111111})
    with pytest.raises(AssertionError, match="invoke: card"):
        assert_no_leak(parsed, "hi", "4111111111111111")
