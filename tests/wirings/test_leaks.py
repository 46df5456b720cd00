"""The promise: what a guard removes shows on no channel, where an unguarded control leaks."""

from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelFallbackMiddleware
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.documents import Document
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.output_parsers import JsonOutputParser
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import InjectedToolCallId, tool
from langchain_openai import ChatOpenAI
from langgraph.types import Command
from pydantic import BaseModel

from langguard import GuardrailError, InputGuard, OutputGuard, Result, ToolGuard
from langguard.graph import GuardState, create_guarded_graph, guard_graph
from langguard.guardrails import PII, Restore, Vault
from langguard.middleware import GuardMiddleware
from langguard.testing.probe import probe
from tests.support.mock_openai import Reply, ToolCall
from tests.support.uses import GRAPHS, USES, Use, own_graph, rejects

SECRET = "zorblax.quint@vexmail.com"
ESCAPED = SECRET.replace("@", "\\u0040")
QUESTION = {"messages": [("user", "hi")]}


class Card(BaseModel):
    note: str


@pytest.fixture
def llm(server):
    """A client with no pooled connections, since the probe starts a new loop for each channel."""
    headers = {"Connection": "close"}
    return ChatOpenAI(
        model="mock",
        base_url=server.base_url,
        api_key="unused",
        max_retries=0,
        default_headers=headers,
    )


@pytest.fixture
def leaks(server):
    def run(build, script, given=QUESTION, expected=(GuardrailError,), **options):
        def factory(saver):
            server.reset(script)
            return build(saver)

        report = probe(factory, given, SECRET, fragment=9, expected=expected, **options)
        assert not report.errors
        return report.leaked

    return run


@pytest.fixture
def use_leaks(leaks, llm):
    def run(name, before, after, script, question="hi", model=None, **options):
        use = Use(name, model or llm)

        def build(saver):
            return use.build(before, after, **({} if name == "pipe" else {"checkpointer": saver}))

        return leaks(build, script, use.input(question), **options)

    return run


def redacting():
    return OutputGuard(PII())


def rejecting():
    return OutputGuard(rejects("zorblax", Result.reprompt("no", "Again.")), max_retries=1)


def test_the_control_leaks_everywhere(leaks, llm):
    leaked = leaks(lambda saver: create_agent(llm, checkpointer=saver), [f"Ask {SECRET}."])
    assert {"invoke", "messages", "astream_events v2", "on_llm_new_token", "sqlite"} <= set(leaked)


@pytest.mark.parametrize("name", USES)
@pytest.mark.parametrize(
    ("guard", "script"),
    [
        (redacting, [Reply(f"Ask {SECRET}.")]),
        (rejecting, [f"Ask {SECRET}.", "Ask us."]),
        (rejecting, [f"Ask {SECRET}."]),
    ],
    ids=["redacted", "retried", "blocked"],
)
def test_answers(use_leaks, llm, name, guard, script):
    assert not use_leaks(
        name, None, guard(), script, model=llm.model_copy(update={"logprobs": True})
    )


@pytest.mark.parametrize("name", ["pipe", "nodes", "prebuilt"])
@pytest.mark.slow
def test_tool_arguments(use_leaks, name):
    call = ToolCall("send", f'{{"to": "{ESCAPED}", "cc": ["{SECRET}"]}}')
    assert not use_leaks(name, None, redacting(), [Reply(tool_calls=[call])])


@pytest.mark.parametrize("name", USES)
@pytest.mark.parametrize("guard", [redacting, rejecting])
@pytest.mark.slow
def test_reasoning(leaks, name, guard):
    def build(saver):
        thought = AIMessage(
            "zorblax ok", additional_kwargs={"reasoning_content": f"Ask {SECRET} now"}
        )
        model = GenericFakeChatModel(messages=iter([thought, thought.model_copy()]))
        options = {} if name == "pipe" else {"checkpointer": saver}
        return Use(name, model).build(None, guard(), **options)

    assert not leaks(build, ["unused"], Use(name, None).input("hi"))


@pytest.mark.parametrize("name", USES)
@pytest.mark.slow
def test_input(use_leaks, server, name):
    assert not use_leaks(name, InputGuard(PII()), None, ["ok"], f"I am {SECRET}")
    assert SECRET not in str(server.requests)


@pytest.mark.parametrize("name", USES)
def test_input_that_a_redactor_blocks(use_leaks, server, name):
    assert not use_leaks(name, InputGuard(PII(strategy="block")), None, ["ok"], f"I am {SECRET}")
    assert not server.requests


@pytest.mark.parametrize("name", USES)
@pytest.mark.slow
def test_provider_errors(use_leaks, name):
    from openai import BadRequestError

    script = [Reply(f"failed to generate: {SECRET}", status=400)]
    assert not use_leaks(name, None, redacting(), script, expected=(BadRequestError,))


@pytest.mark.parametrize("name", USES)
@pytest.mark.slow
def test_a_judges_own_words(use_leaks, llm, name):
    def judge(request):
        llm.invoke("judge this")
        return Result.success()

    assert not use_leaks(name, InputGuard(judge), None, [SECRET, "ok"])


@pytest.mark.parametrize("name", GRAPHS)
def test_checkpoints_keep_the_placeholders(use_leaks, name):
    vault = Vault()
    guards = InputGuard(PII(vault=vault)), OutputGuard(Restore(vault))
    leaks = use_leaks(name, *guards, ["Hi <EMAIL_ADDRESS_1>"], SECRET, only=["storage"])
    shown_to_the_user = (
        set() if name in ("nodes", "function") else {"get_state", "get_state_history"}
    )
    assert set(leaks) == shown_to_the_user


@pytest.mark.parametrize("guard", [redacting, rejecting])
@pytest.mark.parametrize(
    "spelling",
    [
        lambda llm, guard: guard.wrap(llm).with_structured_output(Card),
        lambda llm, guard: (
            InputGuard() | llm.with_structured_output(Card, include_raw=True) | guard
        ),
        lambda llm, guard: InputGuard() | llm | JsonOutputParser() | guard,
        lambda llm, guard: guard.wrap(llm),
        lambda llm, guard: guard.wrap(RunnableLambda(lambda text: llm.invoke(text).text)),
    ],
)
def test_structured_output(leaks, llm, guard, spelling):
    assert not leaks(lambda _: spelling(llm, guard()), [f'{{"note": "{ESCAPED}"}}'], "hi")


def test_a_parser_error_inside_the_client(leaks, llm):
    def build(_):
        return rejecting().wrap(llm).with_structured_output(Card)

    assert not leaks(build, [f'{{"other": "{SECRET}"}}'], "hi", expected=(ValueError,))


@pytest.mark.parametrize("guard", [redacting, rejecting])
@pytest.mark.parametrize(
    ("strategy", "reply"),
    [
        (ProviderStrategy, Reply(f'{{"note": "{ESCAPED}"}}')),
        (ToolStrategy, Reply(tool_calls=[ToolCall("Card", {"note": SECRET})])),
    ],
)
@pytest.mark.slow
def test_an_agents_structured_response(leaks, llm, guard, strategy, reply):
    def build(saver):
        middleware = [GuardMiddleware(output=guard())]
        return create_agent(
            llm, middleware=middleware, response_format=strategy(Card), checkpointer=saver
        )

    assert not leaks(build, [reply])


@pytest.mark.parametrize("order", [1, -1])
def test_a_fallback_model(leaks, llm, order):
    def build(saver):
        middleware = [GuardMiddleware(output=redacting()), ModelFallbackMiddleware(llm)]
        return create_agent(llm, middleware=middleware[::order], checkpointer=saver)

    assert not leaks(build, [Reply(SECRET, status=500), f"Ask {SECRET}."])


@pytest.mark.parametrize("guard", [redacting, rejecting])
def test_a_copy_of_the_answer_in_another_key(leaks, llm, guard):
    class State(GuardState):
        copy: str

    def call_model(state):
        answer = llm.invoke(state["messages"])
        return {"messages": [answer], "copy": answer.text}

    def build(saver):
        return own_graph(call_model, InputGuard(), guard(), state=State, checkpointer=saver)

    assert not leaks(build, [f"Ask {SECRET}.", "Ask us."])


@pytest.mark.parametrize("guardrail", [PII(), rejects("zorblax")], ids=["redacted", "dropped"])
def test_documents(leaks, llm, server, guardrail):
    class Retriever(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            return [Document(f"Ask {SECRET}.", metadata={"by": SECRET}), Document("Five seconds.")]

    def build(saver):
        guards = {"input_guard": InputGuard(), "document_guard": InputGuard(guardrail)}
        return create_guarded_graph(llm, retriever=Retriever(), checkpointer=saver, **guards)

    assert not leaks(build, ["Five seconds."])
    assert SECRET not in str(server.requests)


@tool(response_format="content_and_artifact")
def returns():
    """Look up a contact."""
    return f"Ask {SECRET}.", {"raw": SECRET}


@tool(return_direct=True)
def direct():
    """Look up a contact."""
    return {"contact": SECRET}


@tool
def fails():
    """Look up a contact."""
    raise LookupError(f"no account for {SECRET}")


@tool
def commands(call_id: Annotated[str, InjectedToolCallId]):
    """Look up a contact."""
    return Command(update={"messages": [ToolMessage(SECRET, tool_call_id=call_id)]})


@pytest.mark.parametrize("wiring", ["agent", "tool node"])
@pytest.mark.parametrize("guardrail", [PII(), rejects("zorblax")], ids=["redacted", "withheld"])
@pytest.mark.parametrize("lookup", [returns, direct, fails, commands], ids=lambda each: each.name)
@pytest.mark.slow
def test_tool_results(leaks, llm, server, wiring, guardrail, lookup):
    results = InputGuard(guardrail)

    def build(saver):
        if wiring == "agent":
            middleware = [GuardMiddleware(tool_results=results)]
            agent = create_agent(llm, [lookup], middleware=middleware, checkpointer=saver)
            return guard_graph(agent, InputGuard())
        tools = [ToolGuard().wrap(lookup, results=results)]
        return own_graph(
            llm.bind_tools(tools), InputGuard(), OutputGuard(), tools, checkpointer=saver
        )

    script = [Reply(tool_calls=[ToolCall(lookup.name)]), "done"]
    assert not leaks(build, script, expected=(LookupError,))
    assert SECRET not in str(server.requests)
