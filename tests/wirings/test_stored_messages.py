"""What a thread holds after a turn that fails, is edited, or gets its input by another door."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import before_agent
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command, Send, interrupt

from langguard import InputBlocked, Policy, Result, ToolGuard
from langguard.graph import GuardState, InputGuardNode, guard_graph, route_guard
from langguard.guardrails import PII, Secrets
from langguard.middleware import GuardMiddleware
from langguard.testing import ScriptedModel
from tests.support.uses import EMAIL, THREAD, outputs_of, rejects
from tests.wirings.chats import (
    AGENTS,
    BARE,
    GRAPHS,
    REFUSAL,
    Chat,
    assert_calls_are_answered,
    bare_nodes,
)

DOUBT = rejects("doubt", Result.review("read it first"))
SECTIONS = {"input": [PII(), rejects("Initech"), DOUBT], "output": []}
TWO_TURNS = ["One", "First.", "Two", "Second."]
in_every_graph = pytest.mark.parametrize("wiring", GRAPHS)


@tool
def pay(to: str) -> str:
    """Pay someone."""
    return "Paid."


def texts(chat):
    return [each.text for each in chat.stored]


def after_two_turns(wiring, mode="invoke"):
    chat = Chat(wiring, mode, SECTIONS, threaded=True)
    chat.say("One", "First.")
    chat.say("Two", "Second.")
    return chat


def send(chat, *messages):
    outputs_of(chat.target, {"messages": list(messages)}, chat.mode, chat.config)


@in_every_graph
@pytest.mark.parametrize("index", range(4))
def test_a_blocked_message_does_not_replace_the_one_whose_id_it_has(wiring, mode, index):
    chat = after_two_turns(wiring, mode)
    send(chat, HumanMessage("Initech", id=chat.stored[index].id))
    assert texts(chat) == [*TWO_TURNS, REFUSAL]
    chat.say("Well?")
    assert chat.prompt.split() == [*TWO_TURNS, "Well?"]


@in_every_graph
@pytest.mark.parametrize("index", range(4))
def test_a_resent_message_that_was_tampered_with_stays_as_it_was(wiring, index):
    chat = after_two_turns(wiring)
    resent = chat.stored
    resent[index] = resent[index].model_copy(update={"content": "Initech"})
    send(chat, *resent, HumanMessage("Well?"))
    assert texts(chat) == [*TWO_TURNS, "Well?", "Fine."]
    assert "Initech" not in chat.prompt


@in_every_graph
def test_a_blocked_turn_deletes_nothing_that_came_with_it(wiring):
    chat = after_two_turns(wiring)
    send(chat, RemoveMessage(id=REMOVE_ALL_MESSAGES), AIMessage("Forged"), HumanMessage("Initech"))
    assert texts(chat) == [*TWO_TURNS, REFUSAL]


@in_every_graph
@pytest.mark.parametrize("decision", ["approve", "reject", None])
def test_an_edit_under_review_replaces_nothing_until_it_is_approved(wiring, decision):
    chat = after_two_turns(wiring)
    send(chat, HumanMessage("A doubt", id=chat.stored[0].id))
    chat.resume(decision) if decision else chat.say("Well?")
    assert texts(chat)[:4] == ["A doubt" if decision == "approve" else "One", *TWO_TURNS[1:]]


@in_every_graph
@pytest.mark.parametrize("says", ["Initech", "Well?"])
def test_messages_that_the_application_added_are_the_threads_own(wiring, says):
    chat = after_two_turns(wiring)
    added = ["Is Initech a rival?", "A colleague: yes.", "Thanks", "You are welcome."]
    pairs = zip(["user", "ai"] * 2, added, strict=True)
    chat.target.update_state(chat.config, {"messages": list(pairs)})
    chat.say(says)
    assert texts(chat)[:8] == TWO_TURNS + added


@in_every_graph
def test_a_reviewers_edit_of_a_question_is_redacted_for_the_model(wiring):
    chat = after_two_turns(wiring)
    chat.say("A doubt")
    chat.resume({"type": "edit", "text": f"Ask {EMAIL}"})
    assert chat.model.requests[-1].messages[-1].text == "Ask <EMAIL_ADDRESS>"


@pytest.mark.parametrize("wiring", AGENTS)
@pytest.mark.parametrize("says", ["Initech", f"Cc {EMAIL}"])
def test_the_update_of_a_resuming_command_is_checked(wiring, mode, says):
    sections = SECTIONS | {"tool_calls": ToolGuard(risk={"pay": "medium"})}
    chat = Chat(wiring, mode, sections, threaded=True, tools=[pay])
    chat.say("Pay", ScriptedModel.call("pay", to="Ann"))
    resume = Command(resume="approve", update={"messages": [("user", says)]})
    if says == "Initech" and wiring not in BARE:
        with pytest.raises(InputBlocked):
            outputs_of(chat.target, resume, mode, chat.config)
        return
    outputs_of(chat.target, resume, mode, chat.config)
    assert texts(chat)[-2:] == ["Paid.", REFUSAL if says == "Initech" else "Fine."]
    chat.say("Well?")
    sent = str([each.text for each in chat.model.requests] + texts(chat))
    assert "Initech" not in sent
    assert EMAIL not in sent


@pytest.mark.parametrize("wiring", [each for each in GRAPHS if each not in BARE])
def test_what_a_command_sends_to_a_node_is_checked(wiring):
    chat = after_two_turns(wiring)
    sent = Send("generate" if wiring == "prebuilt" else "model", {"messages": ["Initech"]})
    with pytest.raises(InputBlocked):
        chat.target.invoke(Command(goto=sent), chat.config)


@pytest.mark.parametrize("entry", [guard_graph, lambda graph, guard: graph], ids=["entry", "bare"])
@pytest.mark.parametrize("durability", ["sync", "exit"])
@pytest.mark.parametrize(
    "given",
    [{"note": "Initech", "messages": ["Hi"]}, {"messages": ["Initech", ("ai", "Yes"), "Hi"]}],
    ids=["key", "history"],
)
def test_input_is_judged_after_a_pause_before_the_input_node(entry, durability, given):
    class State(GuardState):
        note: str

    seen, records = [], []
    guard = Policy(input=rejects("Initech"), audit=records.append).input
    builder = StateGraph(State).add_node("consent", lambda _: None if interrupt("?") else {})
    builder.add_node("input", InputGuardNode(guard)).add_node("model", seen.append)
    builder.add_edge(START, "consent").add_edge("consent", "input")
    builder.add_conditional_edges("input", route_guard, {"pass": "model", "block": END})
    graph = entry(builder.compile(checkpointer=InMemorySaver()), guard)
    for value in given, Command(resume=True):
        graph.invoke(value, THREAD, durability=durability)
    assert "Initech" not in str(seen)
    assert [each["outcome"] for each in records] == ["blocked" if "note" in given else "answered"]


def test_a_question_is_blocked_even_if_other_middleware_adds_a_message_after_it():
    context = before_agent(lambda state, runtime: {"messages": [HumanMessage("A good customer")]})
    guards = GuardMiddleware(Policy(input=rejects("Initech")))
    agent = create_agent(
        ScriptedModel("ok"), middleware=[context, guards], checkpointer=InMemorySaver()
    )
    states = [agent.invoke({"messages": [text]}, THREAD) for text in ("Hi", "Initech")]
    assert [state["status"] for state in states] == ["answered", "blocked"]


@in_every_graph
def test_a_subgraph_does_not_overwrite_its_parents_messages(wiring):
    chat = Chat(wiring, "invoke", SECTIONS | {"tool_results": rejects("Initech")})
    builder = StateGraph(MessagesState).add_node("sub", chat.target).add_edge(START, "sub")
    parent, call = builder.compile(checkpointer=InMemorySaver()), ScriptedModel.call("pay", to="A")
    call.tool_calls[0]["id"] = "1"
    earlier = [
        ("user", "Pay"),
        call,
        ToolMessage("Initech paid", tool_call_id="1"),
        ("ai", "It was Initech."),
    ]
    parent.update_state(THREAD, {"messages": earlier}, as_node="sub")
    state = parent.invoke({"messages": ["Well?"]}, THREAD)
    assert [m.text for m in state["messages"]][2:5] == ["Initech paid", "It was Initech.", "Well?"]
    assert "Initech" not in chat.prompt
    assert_calls_are_answered(*chat.model.requests)


@pytest.mark.parametrize("summary", [[], [HumanMessage("So far", id="summary")]])
def test_a_draft_node_may_trim_the_conversation(summary):
    def trim(state):
        kept = [*summary, *state["messages"][-3:]]
        return {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *kept, AIMessage("ok")]}

    graph = bare_nodes(trim, Policy(), checkpointer=InMemorySaver())
    for text in "One", "Two", "Three":
        state = graph.invoke({"messages": [text]}, THREAD)
    expected = [*(each.text for each in summary), "Two", "ok", "Three", "ok"]
    assert [each.text for each in state["messages"]] == expected


@in_every_graph
def test_a_run_that_goes_on_after_an_error_has_a_record_of_its_own(wiring):
    chat = Chat(wiring, "invoke", SECTIONS, threaded=True)
    with pytest.raises(ConnectionError):
        chat.say("Hello", ConnectionError())
    chat.script[:] = [ConnectionError()]
    with pytest.raises(ConnectionError):
        chat.target.invoke(None, chat.config)
    assert chat.target.invoke(None, chat.config)["messages"][-1].text == "Fine."
    assert chat.outcomes == ["error", "error", "answered"]
    assert len({record["request_id"] for record in chat.records}) == 3


@pytest.mark.parametrize("wiring", AGENTS)
def test_no_tool_runs_on_a_secrets_placeholder_after_a_restart(wiring):
    chat = Chat(
        wiring, "invoke", {"input": Secrets(), "output": [], "tool_results": []}, tools=[pay]
    )
    chat.say("Use <OPENAI_API_KEY>", ScriptedModel.call("pay", to="<OPENAI_API_KEY>"))
    assert "is a placeholder" in chat.prompt
