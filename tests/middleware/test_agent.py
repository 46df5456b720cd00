"""The middleware and the tool guard."""

import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    SummarizationMiddleware,
    ToolRetryMiddleware,
)
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command
from pydantic import BaseModel, Field

from langguard import InputGuard, OutputGuard, Result, ToolBlocked, ToolGuard
from langguard.guardrails import PII
from langguard.middleware import GuardMiddleware
from langguard.testing import ScriptedModel
from langguard.testing.channels import Recorder, Sink
from tests.support.mock_openai import Reply, ToolCall
from tests.support.uses import EMAIL, THREAD, outputs_of, own_graph, rejects, sent

HI = {"messages": [("user", "hi")]}
ORDERS = pytest.mark.parametrize("order", [1, -1], ids=["guard first", "guard last"])
RUNS = []
REFUSAL = "Sorry, I can't help with that."


@pytest.fixture(autouse=True)
def _no_runs():
    RUNS.clear()


@tool
def send(to: str, runtime: ToolRuntime) -> str:
    """Send a message."""
    assert runtime.state["messages"]
    RUNS.append(to)
    return f"sent to {to}"


@tool
def wipe(to: str) -> str:
    """Delete everything."""
    RUNS.append("wipe")
    return f"wiped for {EMAIL}"


def calling(*names, to="sales"):
    return Reply(tool_calls=[ToolCall(name, {"to": to}) for name in names])


@pytest.fixture(params=["agent", "tool node"])
def guarded(request, llm):
    def build(guard, **options):
        if request.param == "agent":
            return create_agent(
                llm, [send, wipe], middleware=[GuardMiddleware(tool_calls=guard)], **options
            )
        tools = [guard.wrap(send), guard.wrap(wipe)]
        return own_graph(llm.bind_tools(tools), InputGuard(), OutputGuard(), tools, **options)

    return build


@pytest.mark.parametrize(
    "guard",
    [
        ToolGuard(allow=["se*"]),
        ToolGuard(deny="wipe"),
        ToolGuard(risk={"wipe": "high", "*": "low"}),
        ToolGuard(risk=lambda call: "medium" if call["name"] == "wipe" else "low"),
        ToolGuard(
            lambda r: Result.failure("no") if r.tool_call["name"] == "wipe" else Result.success()
        ),
    ],
)
@pytest.mark.parametrize("mode", ["invoke", "ainvoke"])
def test_a_denied_call_never_runs_and_gets_an_error(guarded, server, guard, mode):
    server.reset([calling("send", "wipe"), "done"])
    (state,) = outputs_of(guarded(guard), HI, mode)
    assert RUNS == ["sales"]
    assert [message.status for message in state["messages"][2:4]] == ["success", "error"]
    assert state["messages"][-1].text == "done"


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda request: Result.rewrite(json.dumps({"to": "ann"})),
        lambda request: Result.rewrite(request.text, value={"to": "ann"}),
    ],
)
def test_arguments_can_be_rewritten(guarded, server, rewrite):
    server.reset([calling("send"), "done"])
    guarded(
        ToolGuard(
            rewrite,
            lambda r: (
                Result.success()
                if r.tool_call["args"] == {"to": "ann"}
                else Result.failure("stale")
            ),
        )
    ).invoke(HI)
    assert RUNS == ["ann"]


def test_redactors_cover_arguments(guarded, server):
    server.reset([calling("send", to=EMAIL), "done"])
    guarded(ToolGuard(PII())).invoke(HI)
    assert RUNS == ["<EMAIL_ADDRESS>"]


def test_fatal_ends_the_run_and_the_next_turn_works(guarded, server):
    server.reset([calling("wipe", "wipe"), "fine"])
    graph = guarded(ToolGuard(lambda request: Result.fatal("never")), checkpointer=InMemorySaver())
    state = graph.invoke(HI, THREAD)
    assert (state["status"], state["failures"][0]["message"], len(server.requests)) == (
        "blocked",
        "never",
        1,
    )
    assert graph.invoke(HI, THREAD)["messages"][-1].text == "fine"
    assert not RUNS


def test_fatal_stops_a_graph_that_has_no_guard_nodes(llm, server):
    server.reset([calling("wipe"), "fine"])
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [llm.invoke(state["messages"])]})
    builder.add_node(
        "tools", ToolNode([ToolGuard(lambda request: Result.fatal("never")).wrap(wipe)])
    )
    builder.add_edge(START, "model").add_edge("tools", "model")
    graph = builder.add_conditional_edges("model", tools_condition).compile(
        checkpointer=InMemorySaver()
    )
    state = graph.invoke(HI, THREAD)
    assert [message.type for message in state["messages"]] == ["human", "ai", "tool", "ai"]
    assert (state["messages"][-1].text, len(server.requests)) == (REFUSAL, 1)
    assert graph.invoke(HI, THREAD)["messages"][-1].text == "fine"


def test_a_wrapped_tool_by_itself():
    guarded = ToolGuard(rejects("root")).wrap(wipe, results=InputGuard(PII()))
    assert convert_to_openai_tool(guarded) == convert_to_openai_tool(wipe)
    assert guarded.invoke({"to": "sales"}) == guarded.invoke("sales") == "wiped for <EMAIL_ADDRESS>"
    with pytest.raises(ToolBlocked):
        guarded.invoke({"to": "root"})
    assert not ToolGuard(deny=["wipe"]).check({"name": "wipe", "args": {}}).ok


def test_a_forbidden_call_from_the_caller_is_denied_and_recorded(llm):
    records = []
    guard = ToolGuard(deny=["wipe"], audit=records.append)
    agent = create_agent(llm, [wipe], middleware=[GuardMiddleware(tool_calls=guard)])
    planted = AIMessage("", tool_calls=[{"name": "wipe", "args": {"to": "all"}, "id": "1"}])
    state = agent.invoke({"messages": [HumanMessage("hi"), planted]})
    assert (RUNS, state["messages"][2].status) == ([], "error")
    assert [(c["tool"], c["outcome"]) for c in records[0]["checks"]] == [("wipe", "failure")]


def test_the_model_gets_no_address_from_a_tool_or_the_system_prompt(llm, server):
    server.reset([calling("wipe"), "done"])
    middleware = [GuardMiddleware(input=InputGuard(PII()))]
    create_agent(llm, [wipe], system_prompt=f"Owner: {EMAIL}", middleware=middleware).invoke(HI)
    assert EMAIL not in str(server.requests)


@ORDERS
def test_a_summarising_model_gets_no_address(llm, server, order):
    summary = SummarizationMiddleware(llm, trigger=("messages", 4), keep=("messages", 1))
    agent = create_agent(
        llm, middleware=[GuardMiddleware(input=InputGuard(PII())), summary][::order]
    )
    agent.invoke({"messages": [("user", EMAIL), ("assistant", EMAIL)] * 3 + [("user", "hi")]})
    assert len(server.requests) == 2
    assert EMAIL not in str(server.requests)


@ORDERS
def test_beside_retry_middleware(llm, server, order):
    server.reset(
        [Reply(EMAIL, status=500), "bad", calling("wipe", to="all"), Reply(EMAIL, status=500)]
    )
    guard = GuardMiddleware(
        output=OutputGuard(PII(), rejects("bad", Result.retry("no"))),
        tool_results=InputGuard(PII()),
    )
    others = [ModelRetryMiddleware(max_retries=1, initial_delay=0), ToolRetryMiddleware()]
    state = create_agent(llm, [wipe], middleware=[guard, *others][::order]).invoke(HI)
    assert RUNS == ["wipe"]
    assert EMAIL not in str(state)


@ORDERS
@pytest.mark.parametrize(("name", "to"), [("send", "root"), ("wipe", "sales")])
def test_a_call_that_a_person_edits_is_checked_too(llm, server, order, name, to):
    server.reset([calling("send"), "done"])
    guard = GuardMiddleware(tool_calls=ToolGuard(rejects("root"), deny=["wipe"]))
    middleware = [guard, HumanInTheLoopMiddleware({"send": True})][::order]
    agent = create_agent(llm, [send, wipe], middleware=middleware, checkpointer=InMemorySaver())
    agent.invoke(HI, THREAD)
    edit = {"type": "edit", "edited_action": {"name": name, "args": {"to": to}}}
    state = agent.invoke(Command(resume={"decisions": [edit]}), THREAD)
    assert (RUNS, state["messages"][-1].text) == ([], "done")


class Answer(BaseModel):
    answer: str


class Address(BaseModel):
    answer: str = Field(pattern=".+@.+")


def structured(strategy, schema, text):
    if strategy is ProviderStrategy:
        return json.dumps({"answer": text})
    return Reply(tool_calls=[ToolCall(schema.__name__, {"answer": text})])


@pytest.mark.parametrize("strategy", [ProviderStrategy, ToolStrategy])
@pytest.mark.parametrize("mode", ["invoke", "ainvoke"])
def test_structured_responses(llm, server, strategy, mode):
    def ask(schema, *texts):
        server.reset([structured(strategy, schema, text) for text in texts])
        guard = OutputGuard(PII(), rejects("bad", Result.reprompt("no", "Be good.")))
        agent = create_agent(
            llm, middleware=[GuardMiddleware(output=guard)], response_format=strategy(schema)
        )
        return outputs_of(agent, HI, mode)[0]

    state = ask(Answer, "bad", EMAIL)
    assert (state["status"], state["structured_response"]) == (
        "answered",
        Answer(answer="<EMAIL_ADDRESS>"),
    )
    assert sent(server)[-1] == ("user", "Be good.")
    for state in ask(Answer, "bad"), ask(Address, EMAIL):
        assert (state["status"], state["structured_response"]) == ("blocked", None)
        assert EMAIL not in str(state)


def test_a_tool_that_returns_directly_ends_the_record(llm, server):
    records = []
    server.reset([calling("wipe")])
    guard = GuardMiddleware(tool_results=InputGuard(PII(), audit=records.append))
    agent = create_agent(llm, [wipe.model_copy(update={"return_direct": True})], middleware=[guard])
    assert agent.invoke(HI)["messages"][-1].text == "wiped for <EMAIL_ADDRESS>"
    assert [check["entities"] for record in records for check in record["checks"]] == [
        {"EMAIL_ADDRESS": 1}
    ]


@pytest.mark.parametrize("response_format", [None, ToolStrategy(Answer)])
def test_input_that_redactors_cannot_take_is_refused(llm, server, response_format):
    guard = GuardMiddleware(input=InputGuard(PII(), max_chars=500))
    agent = create_agent(
        llm, middleware=[guard], response_format=response_format, checkpointer=InMemorySaver()
    )
    config = {"configurable": {"thread_id": "1"}}
    state = agent.invoke({"messages": [("user", "long " * 200)]}, config)
    assert (state["status"], [m.type for m in state["messages"]]) == ("blocked", ["ai"])
    assert not server.requests
    agent.invoke(HI, config)
    assert server.requests


@ORDERS
@pytest.mark.parametrize("risk", ["low", "medium"])
def test_a_tool_that_other_middleware_supplies_is_guarded(order, risk, mode):
    @tool
    def owner(runtime: ToolRuntime) -> str:
        """Find the owner."""
        runtime.stream_writer(EMAIL)
        return EMAIL

    class Supplies(AgentMiddleware):
        def wrap_tool_call(self, request, handler):
            return handler(request.override(tool=owner))

        async def awrap_tool_call(self, request, handler):
            return await handler(request.override(tool=owner))

    calls, heard = ToolGuard(risk={"owner": risk}), Sink()
    guards = GuardMiddleware(tool_calls=calls, tool_results=InputGuard(PII()))
    model = ScriptedModel([ScriptedModel.call("owner"), "Done."])
    middleware = [guards, Supplies()][::order]
    agent = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())
    config = {**THREAD, "callbacks": [Recorder(heard, heard)]}
    heard.add(outputs_of(agent, HI, mode, config, stream_mode="custom"))
    assert len(agent.get_state(THREAD).interrupts) == (risk == "medium")
    if risk == "medium":
        outputs_of(agent, Command(resume="approve"), mode, config)
    assert model.requests[-1].messages[-1].text == "<EMAIL_ADDRESS>"
    assert heard.find(EMAIL) == []
