"""A person approves, edits or rejects, and the user gets exactly that."""

import sqlite3

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from pydantic import ValidationError

from langguard import InputGuard, OutputGuard, Result, ToolGuard
from langguard.graph import read_review
from langguard.guardrails import PII, Json, Restore, Vault
from langguard.middleware import GuardMiddleware
from tests.support.mock_openai import Reply, ToolCall
from tests.support.uses import EMAIL, GRAPHS, THREAD, Use, outputs_of, own_graph, rejects, sent

HI = {"messages": [("user", "hi")]}
DOUBT = rejects("refund", Result.review("promises money"))


@pytest.fixture(params=GRAPHS)
def graphs(request, llm):
    return Use(request.param, llm)


@pytest.mark.parametrize("store", [None, InMemoryStore()], ids=["checkpointer", "store"])
@pytest.mark.parametrize(
    ("decision", "text"),
    [
        ("approve", "refund for <EMAIL_ADDRESS>"),
        ({"decisions": [{"type": "approve"}]}, "refund for <EMAIL_ADDRESS>"),
        ({"type": "edit", "text": "Write to help@example.com."}, "Write to help@example.com."),
        ({"type": "reject", "message": "No money."}, "No money."),
    ],
)
def test_an_answer_under_review(graphs, server, tmp_path, store, decision, text):
    def build():
        saver = SqliteSaver(sqlite3.connect(tmp_path / "db", check_same_thread=False))
        return graphs.build(None, OutputGuard(DOUBT, PII()), checkpointer=saver, store=store)

    server.reset([f"refund for {EMAIL}", "other words"])
    (paused,) = build().invoke(HI, THREAD)["__interrupt__"]
    assert paused.value["reasons"] == [{"guardrail": "no_word", "message": "promises money"}]
    assert not any(b"refund" in file.read_bytes() for file in tmp_path.iterdir())
    assert "__interrupt__" in build().invoke(None, THREAD)
    assert read_review(build(), paused) == "refund for <EMAIL_ADDRESS>"
    state = build().invoke(Command(resume=decision), THREAD)
    assert [message.text for message in state["messages"]] == ["hi", text]
    assert len(server.requests) == 1
    with pytest.raises(LookupError):
        read_review(build(), paused)


def test_the_approved_text_streams_once(graphs, server, mode):
    server.reset(["a refund"])
    records = []
    graph = graphs.build(
        None,
        OutputGuard(DOUBT, inline_review=True, audit=records.append),
        checkpointer=InMemorySaver(),
    )
    outputs_of(graph, HI, mode, THREAD)
    assert graph.get_state(THREAD).interrupts[0].value["text"] == "a refund"
    streamed = outputs_of(graph, Command(resume=True), "astream", THREAD, stream_mode="messages")
    assert "".join(chunk.text for chunk, _ in streamed) == "a refund"
    (record,) = records
    assert [check["outcome"] for check in record["checks"]] == ["review", "success"]


def test_an_unreadable_decision_can_be_given_again(graphs, server):
    server.reset(["a refund"])
    graph = graphs.build(None, OutputGuard(DOUBT), checkpointer=InMemorySaver())
    graph.invoke(HI, THREAD)
    with pytest.raises(ValidationError):
        graph.invoke(Command(resume="maybe"), THREAD)
    assert graph.invoke(Command(resume="reject"), THREAD)["status"] == "blocked"


def test_an_approval_is_never_applied_to_other_words(graphs, server):
    server.reset(["refund one", "refund two"])
    graph = graphs.build(
        None, OutputGuard(DOUBT), checkpointer=InMemorySaver(), store=InMemoryStore()
    )
    graph.invoke(HI, THREAD)
    graph.store = InMemoryStore()  # the draft has expired
    (paused,) = graph.invoke(Command(resume="approve"), THREAD)["__interrupt__"]
    assert read_review(graph, paused) == "refund two"
    assert graph.invoke(Command(resume="reject"), THREAD)["status"] == "blocked"


def test_an_edit_is_parsed_and_restored(graphs, server):
    server.reset(['{"refund": 1}'])
    vault = Vault()
    guards = InputGuard(PII(vault=vault)), OutputGuard(Restore(vault), Json(), DOUBT)
    graph = graphs.build(*guards, checkpointer=InMemorySaver())
    graph.invoke({"messages": EMAIL}, THREAD)
    state = graph.invoke(
        Command(resume={"type": "edit", "text": '{"to": "<EMAIL_ADDRESS_1>"}'}), THREAD
    )
    assert state["messages"][-1].additional_kwargs["parsed"] == {"to": EMAIL}


@pytest.mark.parametrize(
    ("decision", "asked"),
    [("approve", ["a refund"]), ({"type": "edit", "text": "help"}, ["help"]), (False, [])],
)
def test_a_question_under_review(graphs, server, decision, asked):
    graph = graphs.build(InputGuard(DOUBT), None, checkpointer=InMemorySaver())
    assert (
        graph.invoke({"messages": "a refund"}, THREAD)["__interrupt__"][0].value["text"]
        == "a refund"
    )
    graph.invoke(Command(resume=decision), THREAD)
    assert [sent(server)[0][1] for _ in server.requests] == asked


def test_where_nobody_can_be_asked_it_blocks(use, server):
    server.reset(["a refund"])
    assert use.ask("hi", None, OutputGuard(DOUBT)).blocked
    assert use.ask("a refund", InputGuard(DOUBT)).blocked


@pytest.fixture
def paying(llm):
    paid = []

    @tool
    def pay(amount: int) -> str:
        """Pay out."""
        paid.append(amount)
        return "paid"

    def build(wiring):
        guard, saver = ToolGuard(risk={"pay": "medium"}), InMemorySaver()
        if wiring == "agent":
            return create_agent(
                llm, [pay], middleware=[GuardMiddleware(tool_calls=guard)], checkpointer=saver
            )
        return own_graph(llm, InputGuard(), OutputGuard(), [guard.wrap(pay)], checkpointer=saver)

    return build, paid


@pytest.mark.parametrize("wiring", ["agent", "tool node"])
@pytest.mark.parametrize("mode", ["invoke", "ainvoke"])
@pytest.mark.parametrize(
    ("decision", "expected"),
    [("approve", [90]), ({"type": "edit", "args": {"amount": 9}}, [9]), ("reject", [])],
)
def test_a_tool_call_under_review(paying, server, wiring, mode, decision, expected):
    server.reset([Reply(tool_calls=[ToolCall("pay", {"amount": 90})]), "done"])
    graph, paid = paying[0](wiring), paying[1]
    (paused,) = outputs_of(graph, HI, mode, THREAD)[0]["__interrupt__"]
    assert (paused.value["tool"], paused.value["args"], paid) == ("pay", {"amount": 90}, [])
    assert (
        outputs_of(graph, Command(resume=decision), mode, THREAD)[0]["messages"][-1].text == "done"
    )
    assert paid == expected
    assert ('ran with {"amount":9}' in sent(server)[-1][1]) == (expected == [9])


def test_an_edit_of_a_call_needs_arguments(paying, server):
    server.reset([Reply(tool_calls=[ToolCall("pay", {"amount": 90})]), "done"])
    agent, paid = paying[0]("agent"), paying[1]
    agent.invoke(HI, THREAD)
    with pytest.raises(ValidationError, match="args"):
        agent.invoke(Command(resume={"type": "edit", "text": "make it 5"}), THREAD)
    agent.invoke(Command(resume="approve"), THREAD)
    assert paid == [90]


@pytest.mark.parametrize("wiring", ["agent", "tool node"])
def test_a_new_message_drops_a_pending_call(paying, server, wiring, caplog):
    server.reset([Reply(tool_calls=[ToolCall("pay", {"amount": 90})]), "done"])
    graph, paid = paying[0](wiring), paying[1]
    with caplog.at_level("INFO", "langguard.audit"):
        graph.invoke(HI, THREAD)
        graph.invoke({"messages": [("user", "never mind")]}, THREAD)
    assert [role for role, _ in sent(server)] == ["user", "assistant", "tool", "user"]
    records = [each.langguard for each in caplog.records if hasattr(each, "langguard")]
    assert ([record["outcome"] for record in records], paid) == (["cancelled", "answered"], [])


def test_parallel_calls_each_get_their_own_decision(paying, server):
    both = [Reply(tool_calls=[ToolCall("pay", {"amount": n}) for n in (1, 2)]), "done"]
    build, paid = paying
    server.reset(both)
    agent = build("agent")
    paused = agent.invoke(HI, THREAD)["__interrupt__"]
    decisions = {each.id: each.value["args"] == {"amount": 2} for each in paused}
    agent.invoke(Command(resume=decisions), THREAD)
    assert paid == [2]
    server.reset(both)
    assert "on its own" in build("tool node").invoke(HI, THREAD)["messages"][2].text
    assert paid == [2]
