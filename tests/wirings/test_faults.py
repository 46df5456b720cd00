"""A model, judge or disk that fails, and input past a limit: nothing unchecked is released."""

import os
import threading

import httpx2
import openai
import pytest
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from langguard import InputBlocked, InputGuard, OutputGuard, Redactor, Result, ToolGuard
from langguard.audit import JsonlAudit
from langguard.graph import create_guarded_graph
from langguard.guardrails import PII, Decision, Json, Length, Vault
from langguard.middleware import GuardMiddleware
from langguard.testing import ScriptedModel
from langguard.testing.channels import Sink
from tests.support import mock_openai
from tests.support.mock_openai import MockOpenAI, Reply
from tests.support.uses import EMAIL, GRAPHS, LOOP, THREAD, USES, Use, rejects

ERRORS = {
    "hangs": openai.APITimeoutError,
    "429": openai.RateLimitError,
    "500": openai.InternalServerError,
    "dies": (openai.APIConnectionError, httpx2.RemoteProtocolError),  # older clients do not wrap it
}
LIMIT = 5_000_000


@pytest.fixture(scope="module")
def own_server():
    with MockOpenAI() as server:
        yield server


@pytest.fixture(params=ERRORS)
def fault(request):
    return request.param


@pytest.fixture
def faulty(fault, own_server, monkeypatch):
    """The real OpenAI client, on a server that has the fault."""
    over, send_header = threading.Event(), mock_openai._Handler.send_header

    def script(body):
        if fault == "hangs":
            over.wait()
        status = int(fault) if fault.isdigit() else 200
        return Reply(f"Write to {EMAIL} today", status=status, cut_after=6)

    def promise_more(handler, name, value):
        """A body that ends before its length is how a client learns of a lost connection."""
        if name == "Content-Type":
            send_header(handler, name, value)
            send_header(handler, "Content-Length", "1000000")

    if fault == "dies":
        monkeypatch.setattr(mock_openai._Handler, "send_header", promise_more)
    own_server.reset(script)
    timeout = 0.05 if fault == "hangs" else None
    url = own_server.base_url
    yield ChatOpenAI(model="mock", base_url=url, api_key="unused", max_retries=0, timeout=timeout)
    over.set()


def watch(use, target, mode, sink):
    """Put all that a caller's stream gives into `sink`, up to an error."""
    options = {} if use.name == "pipe" else {"stream_mode": ["messages", "values", "debug"]}

    async def asynchronously():
        async for event in target.astream(use.input("hi"), THREAD, **options):
            sink.add(event)

    if mode == "astream":
        LOOP.run(asynchronously())
    else:
        sink.extend(target.stream(use.input("hi"), THREAD, **options))


@pytest.mark.parametrize("mode", ["stream", "astream"])
@pytest.mark.parametrize("name", USES)
def test_a_models_fault_is_the_providers_own_error(name, mode, fault, faulty):
    use, saver, shown, records = Use(name, faulty), InMemorySaver(), Sink(), []
    storage = {} if name == "pipe" else {"checkpointer": saver}
    target = use.build(None, OutputGuard(PII(), audit=records.append), **storage)
    with pytest.raises(ERRORS[fault]) as caught:
        watch(use, target, mode, shown)
    shown.extend([caught.value, saver.storage, saver.writes, saver.blobs, records])
    assert not shown.find("kim.")
    assert [record["outcome"] for record in records] == ["error"]
    assert fault != "dies" or shown.find("Write to")


@pytest.mark.parametrize("name", USES)
def test_a_fallback_model_takes_over_and_is_guarded(name, faulty, mode):
    model = faulty.with_fallbacks([ScriptedModel(f"Ask {EMAIL}.")])
    answer = Use(name, model).ask("hi", None, OutputGuard(PII(), Length(max_chars=50)), mode)
    assert answer.text == "Ask <EMAIL_ADDRESS>."


@pytest.mark.parametrize("mode", ["invoke", "astream"])
@pytest.mark.parametrize("side", ["input", "output"])
@pytest.mark.parametrize("name", ["pipe", "prebuilt", "agent"])
def test_a_judges_fault_blocks_as_broken(name, side, mode, faulty):
    model, records = ScriptedModel("Unjudged words"), []
    judge = Decision(faulty, {"rude": "Is it rude?"})
    before = InputGuard(*[judge] * (side == "input"), audit=records.append)
    answer = Use(name, model).ask("hi", before, OutputGuard(*[judge] * (side == "output")), mode)
    assert answer.blocked
    assert "Unjudged" not in answer.text + "".join(answer.pieces)
    assert len(model.requests) == (side == "output")
    (record,) = records
    assert [check["outcome"] for check in record["checks"]] == ["error"]


@pytest.mark.parametrize("on_error", ["block", "allow"])
@pytest.mark.parametrize("fault", ["hangs"])
@pytest.mark.parametrize("name", ["pipe", "prebuilt", "agent"])
def test_a_guardrails_timeout_ends_a_judge_that_would_wait_for_ever(
    name, mode, on_error, faulty, own_server
):
    patient = ChatOpenAI(model="mock", base_url=own_server.base_url, api_key="unused")
    judge = Decision(patient, {"rude": "Is it rude?"}, timeout=0.05, on_error=on_error)
    guard = OutputGuard(judge, PII(), fallback="Try later.")
    answer = Use(name, ScriptedModel(EMAIL)).ask("hi", None, guard, mode)
    assert answer.text == {"block": "Try later.", "allow": "<EMAIL_ADDRESS>"}[on_error]


@pytest.mark.parametrize("name", GRAPHS)
def test_a_turn_that_is_resumed_after_a_fault_keeps_its_count(name):
    model, saver = ScriptedModel(["bad", ConnectionError(), "bad"]), InMemorySaver()
    use, guard = Use(name, model), OutputGuard(rejects("bad", Result.retry("no")))
    graph = use.build(None, guard, checkpointer=saver)
    with pytest.raises(ConnectionError):
        graph.invoke(use.input("hi"), THREAD)
    state = graph.invoke(None, THREAD)
    assert (state["status"], state["retries"], len(model.requests)) == ("blocked", 2, 4)
    assert [thread for thread, kept in saver.storage.items() if any(kept.values())] == ["one"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("name", USES)
def test_a_full_disk_costs_the_record_and_not_the_answer(name, mode, caplog):
    records = []
    guard = OutputGuard(PII(), audit=[JsonlAudit("/dev/full"), records.append])
    answer = Use(name, ScriptedModel(f"Ask {EMAIL}.")).ask("hi", None, guard, mode)
    assert answer.text == "Ask <EMAIL_ADDRESS>."
    (record,), (complaint,) = records, caplog.messages
    assert f"lost request {record['request_id']}: No space left on device" in complaint


class Spy(Redactor):
    """Remembers the longest text that it was asked to search."""

    alphabet = "[0-9]"
    longest = 0

    def find(self, text):
        self.longest = max(self.longest, len(text))
        return []


TOO_LONG = "a " * (LIMIT // 2) + "a"


@pytest.mark.parametrize("where", ["question", "history", "answer"])
@pytest.mark.parametrize("mode", ["invoke", "astream"])
@pytest.mark.parametrize("name", USES)
def test_a_message_past_the_limit_is_refused_unread(name, mode, where):
    spy, model = Spy(), ScriptedModel(TOO_LONG if where == "answer" else "ok", chunk_size=LIMIT + 1)
    question = {
        "question": TOO_LONG,
        "history": [HumanMessage(TOO_LONG), AIMessage("ok"), HumanMessage("hi")],
        "answer": "hi",
    }[where]
    answer = Use(name, model).ask(question, InputGuard(spy), OutputGuard(spy), mode)
    assert spy.longest < 100
    assert len(model.requests) == (where != "question")
    if where == "history":
        assert (answer.text, model.requests[0].text) == ("ok", "hi")
    else:
        assert answer.blocked
        assert "5,000,000" in str(answer.failures)


def test_a_document_past_the_limit_is_dropped_unread():
    spy, model = Spy(), ScriptedModel()
    retriever = RunnableLambda(lambda _: [Document(TOO_LONG), Document("short")])
    graph = create_guarded_graph(model, retriever=retriever, document_guard=InputGuard(spy))
    state = graph.invoke({"messages": [("user", "hi")]})
    assert [document.page_content for document in state["documents"]] == ["short"]
    assert spy.longest < 100


@pytest.mark.parametrize("where", ["arguments", "result"])
def test_a_tools_text_past_the_limit_is_refused_unread(where):
    ran = []

    @tool
    def read(path: str) -> str:
        """Read a file."""
        ran.append(path)
        return TOO_LONG

    call = ScriptedModel.call("read", path=TOO_LONG if where == "arguments" else "a")
    spy, model = Spy(), ScriptedModel([call, "done"])
    guards = GuardMiddleware(tool_calls=ToolGuard(spy), tool_results=InputGuard(spy))
    state = create_agent(model, [read], middleware=[guards]).invoke({"messages": [("user", "hi")]})
    assert spy.longest < 100
    assert bool(ran) == (where == "result")
    assert all(len(message.text) < 1000 for message in state["messages"])


def test_json_past_the_depth_limit():
    guard = OutputGuard(Json(), PII())
    assert guard.check("[" * 100 + "]" * 100).ok
    for depth in 101, 1_000_000:
        assert "too_deep" in guard.check("[" * depth + "]" * depth).failures[0].message


def test_a_thread_has_no_cap_on_its_values():
    guard = InputGuard(PII(vault=Vault()))
    verdict = guard.check(" ".join(f"u{n}@example.com" for n in range(10_001)), config=THREAD)
    assert verdict.text.endswith("<EMAIL_ADDRESS_10001>")


def test_two_questions_in_a_row_past_the_limit():
    messages = [("user", "a " * 30), ("ai", "No."), ("user", "b " * 30), ("user", "c " * 30)]
    with pytest.raises(InputBlocked):
        InputGuard(PII(), max_chars=20).invoke(messages)
