"""Less usual wirings, in which a guard could be skipped or text could get round it."""

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain.chat_models import init_chat_model
from langchain.tools import ToolRuntime
from langchain_core.caches import InMemoryCache
from langchain_core.documents import Document
from langchain_core.globals import set_debug
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from langguard import InputBlocked, InputGuard, OutputGuard, Result, ToolGuard
from langguard.graph import DraftNode, GuardState, create_guarded_graph, guard_graph
from langguard.guardrails import PII, Json, Restore, Vault
from langguard.middleware import GuardMiddleware
from tests.support.mock_openai import Reply, ToolCall
from tests.support.uses import EMAIL, THREAD, own_graph, rejects, sent

BEFORE = InputGuard(rejects("evil"), PII())
AFTER = OutputGuard(PII(), rejects("bad", Result.reprompt("was bad", "Be good.")))


class State(GuardState):
    question: str
    topic: str
    user_id: int


class Answer(BaseModel):
    answer: str


def asking(text):
    return {"messages": [("user", text)]}


def one_node(node, state=MessagesState, **options):
    return StateGraph(state).add_node("only", node).add_edge(START, "only").compile(**options)


def test_a_question_in_the_users_own_key_is_checked(llm, server):
    graph = own_graph(lambda s: {"messages": [llm.invoke(s["question"])]}, BEFORE, AFTER, (), State)
    assert graph.invoke({"question": "evil"})["status"] == "blocked"
    state = graph.invoke({"question": f"I am {EMAIL}", "user_id": 13812345678})
    assert sent(server) == [("user", "I am <EMAIL_ADDRESS>")]
    assert state["user_id"] == 13812345678
    assert graph.invoke({"topic": "evil"})["status"] == "blocked"
    with pytest.raises(ValueError, match="found no question"):
        graph.invoke({"user_id": 1})


def test_variables_name_the_keys_to_judge(llm):
    guard = InputGuard(rejects("evil"), variables=["topic"])
    given = {**asking("hi"), "topic": "evil"}
    assert own_graph(llm, guard, AFTER, (), State).invoke(given)["status"] == "blocked"
    with pytest.raises(InputBlocked):
        guard_graph(one_node(lambda _: {}, State), guard).invoke(given)


def test_guard_graph_runs_the_guardrails_that_no_node_has(llm, server):
    agent = guard_graph(create_agent(llm, middleware=[GuardMiddleware(output=AFTER)]), BEFORE)
    assert agent.invoke(asking("evil"))["status"] == "blocked"
    assert not server.requests


def test_a_judge_before_a_redactor_sees_what_the_user_wrote(use):
    records = []
    guard = InputGuard(rejects("@rival.com"), PII(), audit=records.append)
    assert use.ask("I am kim@rival.com", guard, None).blocked
    assert not use.ask(f"I am {EMAIL}", guard, None).blocked
    assert [check["entities"] for check in records[-1]["checks"]] == [{}, {"EMAIL_ADDRESS": 1}]


def test_a_message_blocked_in_a_subgraph_is_not_sent_later(llm, server):
    parent = one_node(create_guarded_graph(llm, input_guard=BEFORE), checkpointer=InMemorySaver())
    for text in "evil", "hi":
        parent.invoke(asking(text), THREAD)
    assert [text for role, text in sent(server) if role == "user"] == ["hi"]


def test_a_draft_node_with_no_output_node_is_refused(llm):
    with pytest.raises(TypeError, match="needs an OutputGuardNode"):
        guard_graph(one_node(DraftNode(llm, AFTER), GuardState), BEFORE)


def test_rewriting_a_short_answer_spares_other_keys(llm, server):
    def node(state):
        message = llm.invoke("hi")
        return {"messages": [message], "topic": "eyes", "question": message.text}

    server.reset(["yes"])
    guard = OutputGuard(lambda request: Result.rewrite("Yes."))
    state = own_graph(node, BEFORE, guard, (), State).invoke(asking("hi"))
    assert (state["topic"], state["question"]) == ("eyes", "Yes.")


@pytest.mark.parametrize(
    ("answer", "shown"), [("all is well", "all is well"), (f"ask {EMAIL}", "")]
)
def test_tokens_on_the_custom_stream_wait_for_the_verdict(llm, server, answer, shown):
    def node(state):
        write, text = get_stream_writer(), ""
        write({"step": f"Looking up {EMAIL}"})
        for chunk in llm.stream(state["messages"]):
            write({"token": chunk.text})
            text += chunk.text
        return {"messages": [("ai", text)]}

    server.reset([answer])
    graph = own_graph(node, BEFORE, OutputGuard(PII()), (), State)
    events = list(graph.stream(asking("hi"), stream_mode="custom"))
    assert events[0] == {"step": "Looking up <EMAIL_ADDRESS>"}
    assert "".join(event.get("token", "") for event in events) == shown


@tool
def look_up(runtime: ToolRuntime) -> str:
    """Find the customer."""
    runtime.stream_writer(f"one {EMAIL}")
    get_stream_writer()(f"two {EMAIL}")
    return EMAIL


def test_a_tools_own_events_are_redacted(llm, server):
    server.reset([Reply(tool_calls=[ToolCall("look_up", {})]), "done"])
    agent = create_agent(llm, [look_up], middleware=[GuardMiddleware(tool_results=BEFORE)])
    events = list(agent.stream(asking("hi"), stream_mode="custom"))
    assert events == ["one <EMAIL_ADDRESS>", "two <EMAIL_ADDRESS>"]


def test_a_plain_tools_result_is_redacted_for_the_model(llm, server):
    server.reset([Reply(tool_calls=[ToolCall("look_up", {})]), "done"])
    own_graph(llm, BEFORE, AFTER, [look_up]).invoke(asking("hi"))
    assert sent(server)[-1] == ("tool", "<EMAIL_ADDRESS>")


@pytest.mark.parametrize(("deny", "status"), [([], "answered"), (["look_up"], "blocked")])
def test_a_tool_that_returns_directly_sets_the_status(llm, server, deny, status):
    server.reset([Reply(tool_calls=[ToolCall("look_up", {})])])
    direct = look_up.model_copy(update={"return_direct": True})
    agent = create_agent(
        llm, [direct], middleware=[GuardMiddleware(tool_calls=ToolGuard(deny=deny))]
    )
    assert agent.invoke(asking("hi"))["status"] == status


def test_a_structured_resume_is_redacted():
    node = one_node(
        lambda _: {"topic": interrupt("who?")["args"]}, State, checkpointer=InMemorySaver()
    )
    graph = guard_graph(node, BEFORE)
    graph.invoke(asking("hi"), THREAD)
    state = graph.invoke(Command(resume={"type": "response", "args": EMAIL}), THREAD)
    assert state["topic"] == "<EMAIL_ADDRESS>"


def test_debug_output_has_no_raw_answer(use, server, capsys):
    server.reset([f"ask {EMAIL}"])
    set_debug(True)
    try:
        use.ask("hi", None, AFTER)
    finally:
        set_debug(False)
    printed = capsys.readouterr().out
    assert "<EMAIL_ADDRESS>" in printed
    assert EMAIL not in printed


def test_a_chains_own_cache_does_not_replay_a_rejected_draft(llm, server):
    server.reset(["bad", "good"])
    prompt = ChatPromptTemplate.from_messages([("placeholder", "{messages}")])
    chain = prompt | llm.model_copy(update={"cache": InMemoryCache()})
    guard = OutputGuard(rejects("bad", Result.retry("was bad")))
    assert own_graph(chain, BEFORE, guard).invoke(asking("hi"))["messages"][-1].text == "good"


def test_a_stream_cut_inside_an_address_shows_none_of_it(llm, server):
    server.reset([Reply(f"Write to {EMAIL}", cut_after=6)])
    chunks = OutputGuard(PII()).wrap(llm).stream("hi")
    assert "".join(chunk.text for chunk in chunks) == "Write to …"


def test_a_configurable_model_is_a_model(server):
    model = init_chat_model(
        "openai:mock", base_url=server.base_url, api_key="unused", configurable_fields=["model"]
    )
    for ask in (
        lambda: AFTER.wrap(model).bind_tools([look_up]).invoke("hi"),
        lambda: own_graph(model, BEFORE, AFTER).invoke(asking("hi"))["messages"][-1],
    ):
        server.reset(["bad", "good"])
        assert ask().text == "good"
        assert [role for role, _ in sent(server)] == ["user", "assistant", "user"]


def test_json_repairs_and_reprompts_a_providers_structured_output(llm, server):
    server.reset(['{"other": 1}', '```json\n{"answer": "yes"}\n```'])
    middleware = [GuardMiddleware(output=OutputGuard(Json(Answer)))]
    agent = create_agent(llm, middleware=middleware, response_format=ProviderStrategy(Answer))
    assert agent.invoke(asking("hi"))["structured_response"] == Answer(answer="yes")


def test_a_refused_structured_answer_ends_an_agent_that_has_no_tools(llm, server):
    server.reset([Reply(tool_calls=[ToolCall("Answer", {"answer": "bad"})])])
    middleware = [GuardMiddleware(output=AFTER)]
    agent = create_agent(llm, middleware=middleware, response_format=ToolStrategy(Answer))
    assert agent.invoke(asking("hi"), {"recursion_limit": 5})["status"] == "blocked"


def test_a_parent_graph_keeps_the_placeholders_of_a_guarded_subgraph(llm, server):
    server.reset(["Hi <EMAIL_ADDRESS_1>"])
    before, after = InputGuard(PII(vault=(vault := Vault()))), OutputGuard(Restore(vault))
    inner = create_guarded_graph(llm, input_guard=before, output_guard=after)
    parent = guard_graph(one_node(inner, checkpointer=(saver := InMemorySaver())), before)
    assert parent.invoke(asking(EMAIL), THREAD)["messages"][-1].text == f"Hi {EMAIL}"
    assert EMAIL not in str([*saver.list(None)])


def test_a_retrievers_ids_are_redacted_and_its_results_must_be_documents():
    assert BEFORE.wrap(lambda _: [Document("a", id=EMAIL)]).invoke("q")[0].id == "<EMAIL_ADDRESS>"
    with pytest.raises(TypeError, match="list of Documents"):
        BEFORE.wrap(lambda _: [(Document("a"), 0.5)]).invoke("q")
