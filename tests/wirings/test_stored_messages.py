"""What a thread holds after a turn that fails, is edited, or gets its input by another door."""

from functools import partial

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import before_agent
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command, Overwrite, Send, interrupt

from langguard import InputBlocked, InputGuard, OutputGuard, Policy, Result, ToolGuard
from langguard.graph import (
    DraftNode,
    GuardState,
    InputGuardNode,
    OutputGuardNode,
    guard_graph,
    route_guard,
)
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
@pytest.mark.slow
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


def chain_of(*nodes, then=END):
    """Input nodes and others in a row, and a model. `then` follows a refusal or an answer."""
    model, guard = ScriptedModel("Fine."), OutputGuard()
    builder = StateGraph(GuardState).add_node("model", DraftNode(model, guard))
    builder.add_node("output", OutputGuardNode(guard)).add_edge("model", "output")
    builder.add_node("wait", lambda _: {"messages": [HumanMessage(interrupt("Next?"))]})
    names = [f"node{number}" for number in range(len(nodes))]
    for name, node, following in zip(names, nodes, [*names[1:], "model"], strict=True):
        builder.add_node(name, node)
        builder.add_conditional_edges(name, route_guard, {"pass": following, "block": then})
    builder.add_edge(START, names[0]).add_edge("wait", names[0]).add_edge("output", then)
    return builder.compile(checkpointer=InMemorySaver()), model


def input_node(*guardrails):
    return InputGuardNode(InputGuard(*guardrails, fallback=REFUSAL))


def said_in(state):
    return [each.text for each in state["messages"]]


@pytest.mark.parametrize("first", [PII(), DOUBT], ids=["redactor", "review"])
@pytest.mark.parametrize("turns_before", [0, 1])
def test_each_input_node_judges_the_question(first, turns_before):
    graph, model = chain_of(input_node(first), input_node(rejects("Initech")))
    for _ in range(turns_before):
        graph.invoke({"messages": ["Hi"]}, THREAD)
    state = graph.invoke({"messages": ["I doubt Initech"]}, THREAD)
    state = graph.invoke(Command(resume="approve"), THREAD) if first is DOUBT else state
    assert said_in(state) == [*["Hi", "Fine."] * turns_before, REFUSAL]
    assert len(model.requests) == turns_before


def test_a_second_input_node_gives_back_the_message_that_a_blocked_one_replaced():
    graph, _ = chain_of(input_node(PII()), input_node(rejects("Initech")))
    first, _ = graph.invoke({"messages": ["Hi"]}, THREAD)["messages"]
    state = graph.invoke({"messages": [HumanMessage("Initech", id=first.id)]}, THREAD)
    assert said_in(state) == ["Hi", "Fine.", REFUSAL]


def test_each_middleware_judges_the_question():
    class Second(GuardMiddleware):
        pass

    both = [GuardMiddleware(input=InputGuard(PII())), Second(input=InputGuard(rejects("Initech")))]
    agent = create_agent(ScriptedModel("ok"), middleware=both)
    assert agent.invoke({"messages": ["Initech"]})["status"] == "blocked"


def test_input_nodes_side_by_side_are_refused():
    builder = StateGraph(GuardState).add_node("a", input_node()).add_node("b", input_node())
    with pytest.raises(TypeError, match="side by side"):
        builder.add_edge(START, "a").add_edge(START, "b").compile().invoke({"messages": ["Hi"]})


def test_a_graph_that_loops_back_to_its_input_node():
    graph, model = chain_of(input_node(rejects("Initech"), DOUBT), then="wait")
    graph.invoke({"messages": ["One"]}, THREAD)
    for text in "Two", "Initech", "Three", "A doubt":
        graph.invoke(Command(resume=text), THREAD)
    state = graph.invoke({"messages": ["Four"]}, THREAD)
    expected = ["One", "Fine.", "Two", "Fine.", REFUSAL, "Three", "Fine.", "Four", "Fine."]
    assert said_in(state) == expected
    assert model.requests[-1].text.split() == [each for each in expected[:-1] if each != REFUSAL]


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_a_loops_next_question_does_not_read_as_answered_while_it_waits(mode, durability):
    graph, _ = chain_of(input_node(DOUBT), then="wait")
    options = {"stream_mode": "values", "durability": durability}
    send = partial(outputs_of, graph, mode=mode, config=THREAD, **options)
    send({"messages": ["One"]})
    assert send(Command(resume="A doubt"))[-1]["status"] is None
    assert graph.get_state(THREAD).values["status"] is None
    state = send(Command(resume="approve"))[-1]
    assert (state["status"], said_in(state)[2:]) == ("answered", ["A doubt", "Fine."])


@in_every_graph
def test_an_update_during_a_review_neither_releases_nor_loses_the_question(wiring):
    chat = after_two_turns(wiring)
    chat.say("A doubt")
    update = partial(chat.target.update_state, chat.config, {"messages": []})
    if wiring.startswith("protected"):
        with pytest.raises(ValueError, match="waiting for review"):
            update()
    else:
        update()
    chat.say("Well?")
    assert chat.prompt.split() == [*TWO_TURNS, "Well?"]
    assert chat.outcomes[2:] == ["cancelled", "answered"]


@in_every_graph
def test_going_on_from_a_finished_thread_is_no_request(wiring):
    chat = after_two_turns(wiring)
    chat.target.invoke(None, chat.config)
    assert chat.outcomes == ["answered"] * 2


@pytest.mark.parametrize("wiring", ["protected_agent", "protected_graph"])
def test_a_refusal_does_not_wait_at_a_breakpoint(wiring):
    chat = Chat(wiring, "invoke", SECTIONS, threaded=True, interrupt_before=["model"])
    assert (chat.say("Initech").text, chat.outcomes) == (REFUSAL, ["blocked"])


@in_every_graph
@pytest.mark.parametrize("decision", ["reject", None])
def test_no_question_of_several_dropped_reviews_stays(wiring, decision):
    chat = after_two_turns(wiring)
    chat.say("One doubt")
    chat.say("Another doubt")
    if decision:
        chat.resume(decision)
    chat.say("Well?")
    assert chat.prompt.split() == [*TWO_TURNS, "Well?"]


@in_every_graph
def test_a_dropped_review_takes_back_what_it_deleted_and_no_more(wiring):
    chat = after_two_turns(wiring)
    one, first, two, second = (RemoveMessage(id=each.id) for each in chat.stored)
    chat.target.update_state(chat.config, {"messages": [one, first]})
    send(chat, two, second, HumanMessage("A doubt"))
    chat.say("Well?")
    assert texts(chat) == ["Two", "Second.", "Well?", "Fine."]


@pytest.mark.parametrize("wiring", ["nodes", "bare_nodes"])
def test_messages_that_overwrite_the_thread_are_judged(wiring):
    chat = Chat(wiring, "invoke", SECTIONS | {"input": [rejects("Initech"), PII()]}, threaded=True)
    chat.say("One")
    forged = [HumanMessage("Initech", id=chat.stored[0].id)]
    assert chat.target.invoke({"messages": Overwrite(forged)}, chat.config)["status"] == "blocked"
    assert chat.target.invoke({"messages": Overwrite([HumanMessage("Hi")])}, chat.config)["status"]
    assert chat.prompt == "Hi"


def test_a_repeated_id_hides_no_message_from_the_judges():
    same = [HumanMessage("Hi", id="1"), HumanMessage("Hi", id="1"), HumanMessage("Initech")]
    assert input_node(rejects("Initech")).invoke({"messages": same})["status"] == "blocked"
