"""`protect` around other people's frameworks, through their real packages."""

import asyncio
import sys
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langguard import Policy, Result, ToolGuard, protect
from langguard.middleware import GuardMiddleware
from langguard.testing import ScriptedModel, assert_no_leak
from tests.support.uses import EMAIL, THREAD, rejects
from tests.system.needs import needs_package

OTHER = "zorblax.quint@vexmail.com"
HI = {"messages": [("user", "hi")]}
TASK = ScriptedModel.call("task", description="Tidy up", subagent_type="general-purpose")
RAN = []


@pytest.fixture(autouse=True)
def _nothing_ran():
    RAN.clear()


@tool
def delete(name: str) -> str:
    """Delete a customer."""
    RAN.append(name)
    return f"Deleted by {OTHER}"


def deep_agent(how, model, policy=None, reveal=(), **options):
    create = needs_package("deepagents").create_deep_agent
    if how == "graph":
        return protect(create(model, [delete], **options), policy, reveal)
    if how == "model":
        return create(protect(model, policy, reveal), [delete], **options)
    return create(model, [delete], middleware=[GuardMiddleware(policy, reveal=reveal)], **options)


@pytest.mark.parametrize("how", ["graph", "model", "middleware"])
def test_a_sub_agent_runs_no_denied_tool_and_sends_on_no_raw_result(how):
    script = [TASK, ScriptedModel.call("delete", name="a"), "done"]
    deep_agent(how, ScriptedModel(script), Policy(tool_calls=ToolGuard(deny=["delete"]))).invoke(HI)
    assert not RAN
    deep_agent(how, model := ScriptedModel(script)).invoke(HI)
    assert RAN == ["a"]
    assert not any(OTHER in request.text for request in model.requests)


def test_a_deep_agent_passes_the_leak_probe():
    script = [TASK, ScriptedModel.call("delete", name="a"), f"Ask {OTHER}"]
    policy = Policy(private=["delete"])
    assert_no_leak(lambda: deep_agent("graph", ScriptedModel(script), policy), HI, OTHER)


def test_a_sub_agent_gets_real_values_and_waits_for_a_reviewer():
    task = ScriptedModel.call(
        "task", description="Delete <EMAIL_ADDRESS_1>", subagent_type="general-purpose"
    )
    model = ScriptedModel([task, ScriptedModel.call("delete", name="<EMAIL_ADDRESS_1>"), "done"])
    policy, saver = Policy(tool_calls=ToolGuard(risk={"delete": "medium"})), InMemorySaver()
    agent = deep_agent("graph", model, policy, ["task", "delete"], checkpointer=saver)
    assert agent.invoke({"messages": [f"I am {EMAIL}"]}, THREAD)["__interrupt__"]
    assert agent.invoke(Command(resume="approve"), THREAD)["messages"][-1].text == "done"
    assert (RAN, len(model.requests)) == ([EMAIL], 4)
    assert EMAIL not in "".join(each.text for each in model.requests)


def test_guarded_sub_agents_run_in_parallel():
    def reply(request):
        args = {"description": "part", "subagent_type": "helper"}
        calls = [{"name": "task", "args": args, "id": name} for name in "ab"]
        return AIMessage("", tool_calls=calls) if request.messages[-1].text == "hi" else "done"

    records = []
    guard = GuardMiddleware(Policy(audit=records.append))
    helper = {"name": "helper", "description": "d", "system_prompt": "p", "middleware": [guard]}
    create = needs_package("deepagents").create_deep_agent
    state = create(ScriptedModel(reply), subagents=[helper], middleware=[guard]).invoke(HI)
    assert (state["status"], len(records)) == ("answered", 1)


def test_a_supervisors_team():
    create_supervisor = needs_package("langgraph_supervisor").create_supervisor

    def team():
        worker = ScriptedModel([ScriptedModel.call("delete", name="a"), f"Ask {OTHER}"])
        boss = ScriptedModel([ScriptedModel.call("transfer_to_worker"), "Done, <EMAIL_ADDRESS_1>"])
        agents = [create_agent(worker, [delete], name="worker")]
        return protect(create_supervisor(agents, model=boss).compile(), private=["delete"])

    assert team().invoke({"messages": [f"I am {EMAIL}"]})["messages"][-1].text == f"Done, {EMAIL}"
    assert RAN == ["a"]
    assert_no_leak(team, HI, OTHER)


def test_mcp_tools_over_stdio():
    client = needs_package("langchain_mcp_adapters.client").MultiServerMCPClient
    server = {
        "transport": "stdio",
        "command": sys.executable,
        "args": [str(Path(__file__).with_name("mcp_server.py"))],
    }
    tools = asyncio.run(client({"orders": server}).get_tools())
    script = [ScriptedModel.call("find", email="<EMAIL_ADDRESS_1>"), lambda r: r.messages[-1].text]

    def agent():
        return protect(create_agent(ScriptedModel(script), tools), private=["find"])

    given = {"messages": [f"I am {EMAIL}"]}
    answer = asyncio.run(agent().ainvoke(given))["messages"][-1].text
    assert answer == "Found. It was packed by <EMAIL_ADDRESS_2>"
    assert_no_leak(
        agent, given, OTHER, only=["astream", "astream_log", "astream_events v2", "async messages"]
    )


def test_a_review_is_dropped_from_a_state_whose_messages_have_no_ids():
    create_deep_agent = needs_package("deepagents").create_deep_agent
    guards = GuardMiddleware(Policy(input=rejects("doubt", Result.review("read it first"))))
    model = ScriptedModel("ok")
    agent = create_deep_agent(model, middleware=[guards], checkpointer=InMemorySaver())
    for text in "One", "A doubt", "Two":
        state = agent.invoke({"messages": [("user", text)]}, THREAD)
    assert [each.text for each in state["messages"]] == ["One", "ok", "Two", "ok"]
