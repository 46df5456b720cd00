"""Reviews in the screens that were made for LangChain's human-in-the-loop middleware."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import ValidationError

from langguard import InputGuard, OutputGuard, Policy, Result, ToolGuard, protect
from langguard.graph import read_review
from langguard.guardrails import PII, Restore, Vault
from langguard.middleware import GuardMiddleware
from langguard.testing import ScriptedModel
from tests.support.uses import EMAIL, GRAPHS, THREAD, Use, outputs_of, own_graph, rejects

HI = {"messages": [("user", "hi")]}
RAN = []


def named(name):
    @tool(name)
    def act(file: str) -> str:
        """Act on a file."""
        RAN.append((name, file))
        return "ok"

    return act


TOOLS = [named(name) for name in ("delete", "archive", "shred")]
GUARD = ToolGuard(risk={"delete": "medium", "archive": "medium"}, deny=["shred"])


def paused_agent(wiring):
    RAN.clear()
    model, kept = (
        ScriptedModel([ScriptedModel.call("delete", file="a"), "done"]),
        {"checkpointer": InMemorySaver()},
    )
    if wiring == "protect":
        agent = protect(create_agent(model, TOOLS, **kept), Policy(tool_calls=GUARD))
    elif wiring == "tool node":
        agent = own_graph(model, InputGuard(), OutputGuard(), [*map(GUARD.wrap, TOOLS)], **kept)
    else:
        theirs = HumanInTheLoopMiddleware({"delete": True})
        middleware = theirs if wiring == "langchain" else GuardMiddleware(tool_calls=GUARD)
        agent = create_agent(model, TOOLS, middleware=[middleware], **kept)
    return agent, agent.invoke(HI, THREAD)["__interrupt__"][0].value


def decide(agent, mode="invoke", **decision):
    return outputs_of(agent, Command(resume={"decisions": [decision]}), mode, THREAD)[0]


ours = pytest.mark.parametrize("wiring", ["middleware", "tool node", "protect"])


@ours
def test_the_interrupt_has_the_shape_of_langchains(wiring):
    value, theirs = paused_agent(wiring)[1], paused_agent("langchain")[1]
    assert value["review_configs"] == theirs["review_configs"]
    (action,) = value["action_requests"]
    assert action | {"description": ""} == theirs["action_requests"][0] | {"description": ""}


@ours
@pytest.mark.parametrize("mode", ["invoke", "ainvoke"])
@pytest.mark.parametrize(("name", "ran"), [("delete", True), ("archive", True), ("shred", False)])
def test_an_edit_runs_the_tool_that_the_reviewer_chose(wiring, mode, name, ran):
    agent, _ = paused_agent(wiring)
    state = decide(agent, mode, type="edit", edited_action={"name": name, "args": {"file": "b"}})
    assert ([(name, "b")] * ran, "done") == (RAN, state["messages"][-1].text)
    assert (f"{name} ran with" in state["messages"][-2].text) == ran


@ours
def test_a_response_stands_in_for_the_result(wiring):
    state = decide(paused_agent(wiring)[0], type="respond", message="No need.")
    assert (RAN, state["messages"][-2].text, state["messages"][-2].status) == (
        [],
        "No need.",
        "success",
    )


@ours
def test_what_cannot_be_honoured_is_refused_by_name_and_the_run_stays_paused(wiring):
    agent, _ = paused_agent(wiring)
    with pytest.raises(ValidationError, match="'burn'"):
        decide(agent, type="edit", edited_action={"name": "burn", "args": {}})
    with pytest.raises(ValidationError, match="ignore"):
        decide(agent, type="ignore")
    decide(agent, type="approve")
    assert RAN == [("delete", "a")]


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize(
    "decision",
    [
        {"type": "respond", "message": "Later."},
        {"type": "edit", "edited_action": {"name": "answer", "args": {"text": "Later."}}},
    ],
)
def test_an_answer_takes_the_same_decisions_and_can_show_real_values(name, decision):
    vault, doubt = Vault(), rejects("refund", Result.review("money"))
    guards = InputGuard(PII(vault=vault)), OutputGuard(doubt, Restore(vault))
    graph = Use(name, ScriptedModel("A refund, <EMAIL_ADDRESS_1>")).build(
        *guards, checkpointer=InMemorySaver()
    )
    (paused,) = graph.invoke({"messages": EMAIL}, THREAD)["__interrupt__"]
    assert "refund" not in str(paused.value)
    assert read_review(graph, paused) == "A refund, <EMAIL_ADDRESS_1>"
    assert read_review(graph, paused, reveal=True) == f"A refund, {EMAIL}"
    assert decide(graph, **decision)["messages"][-1].text == "Later."
