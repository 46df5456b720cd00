"""`tools=` and `on_fail="review"`, which every guardrail takes."""

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from pydantic import BaseModel

from langguard import InputGuard, OutputGuard, Policy, ToolGuard, load_policy, protect
from langguard.guardrails import PII, Json, Keywords
from langguard.policy import PolicyError
from langguard.testing import ScriptedModel

EMAIL = "ann@example.com"


class Refund(BaseModel):
    amount: int


@tool
def crm() -> str:
    """Look a customer up."""
    return f"secret {EMAIL}"


@tool
def search() -> str:
    """Search the web."""
    return "secret bob@example.com"


def call(name, **args):
    return {"name": name, "args": args, "id": name, "type": "tool_call"}


def test_a_schema_applies_to_one_tool():
    guard = ToolGuard(Json(Refund, tools=["ref*"]))
    assert guard.check(call("search", query="x")).ok
    assert guard.check(call("refund", amount=3)).ok
    assert not guard.check(call("refund", query="x")).ok


@pytest.mark.parametrize("tools", ["crm", ["c*"], [crm], [crm.func]])
def test_a_redactor_rewrites_only_its_tools_arguments(tools):
    guard = ToolGuard(PII(["EMAIL_ADDRESS"], tools=tools))
    assert guard.check(call("crm", to=EMAIL)).value == {"to": "<EMAIL_ADDRESS>"}
    assert guard.check(call("search", to=EMAIL)).value == {"to": EMAIL}


@pytest.mark.parametrize(
    "guardrail", [Keywords(["secret"], tools=[crm]), PII(["EMAIL_ADDRESS"], tools=[crm])]
)
def test_an_agent_reads_other_tools_results_unchanged(guardrail):
    model = ScriptedModel([AIMessage("", tool_calls=[call("crm"), call("search")]), "Done."])
    policy = Policy(input=[], output=[], tool_results=[guardrail])
    protect(create_agent(model, [crm, search]), policy).invoke({"messages": [("user", "Hi")]})
    read = {each.name: each.text for each in model.requests[-1].messages if each.type == "tool"}
    assert EMAIL not in read["crm"]
    assert read["search"] == "secret bob@example.com"


@pytest.mark.parametrize(("name", "hidden"), [("crm", True), (None, True), ("search", False)])
def test_a_result_with_no_name_is_checked(name, hidden):
    guard = InputGuard(PII(["EMAIL_ADDRESS"], tools=["crm"]))
    result = ToolMessage(EMAIL, tool_call_id="1", name=name)
    for after in [], [AIMessage("Found."), HumanMessage("Thanks")]:
        checked = guard.invoke([HumanMessage("Hi"), AIMessage(""), result, *after])
        assert (EMAIL not in checked[2].text) == hidden


def test_text_that_is_no_tools_is_checked_as_usual():
    assert not InputGuard(Keywords(["secret"], tools=["crm"])).check("a secret").ok
    assert not OutputGuard(Keywords(["secret"], tools=["crm"])).check("a secret").ok


@pytest.mark.parametrize("tools", [[], "", [3]])
def test_tools_that_name_nothing_are_refused(tools):
    with pytest.raises(ValueError, match="at least one tool"):
        Keywords(["secret"], tools=tools)


def test_on_fail_can_ask_a_person():
    guard = ToolGuard(Json(Refund, on_fail="review"))
    assert guard.check(call("refund", query="x")).outcome == "review"
    assert guard.check(call("refund", amount=3)).ok


def test_a_policy_file_takes_tools_where_tools_are_checked(tmp_path):
    path = tmp_path / "policy.yaml"
    entry = "\n- length: {max_chars: 5, sources: [user, model], tools: [crm], on_fail: review}"
    path.write_text("tool_calls:" + entry)
    guard = load_policy(path).tool_calls
    assert guard.check(call("crm", query="long")).outcome == "review"
    assert guard.check(call("search", query="long")).ok
    path.write_text("input:" + entry)
    with pytest.raises(PolicyError, match="checks no tools"):
        load_policy(path)
