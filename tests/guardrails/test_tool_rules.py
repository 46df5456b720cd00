"""What `Sql`, `Shell`, `Paths` and `Links` have in common."""

import pickle

import pytest
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langguard import Policy, ToolGuard, load_policy, protect
from langguard.guardrails import Links, Paths, Shell, Sql
from langguard.testing import ScriptedModel

RULES = {
    "sql": (Sql, {"tables": ["orders"]}, "query", "SELECT * FROM orders", "DROP TABLE orders"),
    "shell": (Shell, {"allow": ["ls"]}, "command", "ls -l", "rm a"),
    "paths": (Paths, {"roots": ["docs"]}, "path", "docs/a", "docs/../a"),
    "links": (Links, {"allow": ["example.com"]}, "url", "example.com/a", "other.test"),
}
every_rule = pytest.mark.parametrize("name", RULES)


def agent_with(guard, argument, values, ran):
    schema = {"type": "object", "properties": {argument: {"type": "string"}}}
    tool = StructuredTool(
        name="act", description="Act.", args_schema=schema, func=lambda **a: ran.extend(a.values())
    )
    model = ScriptedModel([*(ScriptedModel.call("act", **{argument: v}) for v in values), "Done."])
    agent = create_agent(model, [tool], checkpointer=InMemorySaver())
    return protect(agent, Policy(tool_calls=guard)), model


@every_rule
def test_the_model_is_told_what_is_allowed_and_tries_again(name):
    cls, options, argument, good, bad = RULES[name]
    ran = []
    agent, model = agent_with(ToolGuard(cls(**options)), argument, [bad, good], ran)
    agent.invoke({"messages": ["Go"]}, {"configurable": {"thread_id": "1"}})
    assert ran == [good]
    (allowed,) = next(iter(options.values()))
    assert allowed in model.requests[1].messages[-1].text.partition("Allowed")[2]


@every_rule
def test_a_person_can_approve_what_is_denied(name):
    cls, options, argument, _, bad = RULES[name]
    ran, thread = [], {"configurable": {"thread_id": "1"}}
    rule = cls(**options, on_fail="review")
    guard = ToolGuard(rule)
    agent, _ = agent_with(guard, argument, [bad], ran)
    (paused,) = agent.invoke({"messages": ["Go"]}, thread)["__interrupt__"]
    assert ran == []
    agent.invoke(Command(resume={paused.id: "approve"}), thread)
    assert ran == [bad]


@every_rule
@pytest.mark.parametrize("args", [{}, {"other": "a"}])
def test_a_named_tool_must_have_the_argument(name, args):
    cls, options, *_ = RULES[name]
    named = ToolGuard(cls(**options, tools=["act"]))
    assert "found no argument" in named.check({"name": "act", "args": args}).failures[0].message
    assert named.check({"name": "other", "args": args}).ok
    assert ToolGuard(cls(**options)).check({"name": "act", "args": args}).ok


@every_rule
def test_arguments_are_found_at_any_depth_or_by_name(name):
    cls, options, argument, good, bad = RULES[name]

    def passes(args, **more):
        return ToolGuard(cls(**options, **more)).check({"name": "act", "args": args}).ok

    assert passes({"steps": [{f"first_{argument}": good}], argument: None})
    assert not passes({argument: good, "steps": [{f"next{argument.title()}": bad}]})
    assert not passes({argument: {"text": bad}})
    assert passes({"it": good, argument: bad}, argument="it")
    assert not passes({"it": bad}, argument="it")


@every_rule
def test_in_a_policy_file(name, tmp_path, monkeypatch):
    _, options, argument, good, bad = RULES[name]
    path = tmp_path / "policy.yaml"
    path.write_text(
        f"tool_calls:\n- {name}: { ({**options, 'tools': ['act'], 'on_fail': 'review'}) }"
    )
    guard = load_policy(path).tool_calls
    monkeypatch.chdir(tmp_path)  # the file's roots are relative to it, and not to the process
    assert guard.check({"name": "act", "args": {argument: good}}).ok
    assert guard.check({"name": "act", "args": {argument: bad}}).outcome == "review"


@every_rule
def test_a_rule_can_be_pickled(name):
    cls, options, argument, good, bad = RULES[name]
    guard = ToolGuard(pickle.loads(pickle.dumps(cls(**options))))
    verdicts = [guard.check({"name": "act", "args": {argument: each}}) for each in (good, bad)]
    assert [each.outcome for each in verdicts] == ["pass", "block"]
