"""In a protected run, every way of reaching a model, a tool or a retriever is guarded."""

import asyncio
import inspect
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool

import pytest
from langchain_core.decisions import BaseDecisionModel, ClassifierResponse, Noul
from langchain_core.documents import Document
from langchain_core.language_models import LLM, BaseChatModel, BaseLLM
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompt_values import StringPromptValue
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, MessagesState, StateGraph
from pydantic import BaseModel

from langguard import Policy, ToolGuard, protect
from langguard.guardrails import Keywords
from langguard.testing import ScriptedModel
from langguard.testing.channels import Sink
from tests.contract.app import CARD, KEY, KIM, OMAR, ask, echo, graph_of
from tests.support.uses import outputs_of

PROMPT = f"Route the ticket of {KIM}, paid with {CARD}"
HIDDEN = "Route the ticket of <EMAIL_ADDRESS_1>, paid with <CREDIT_CARD_1>"
reached = []
"""What got through to a model, a tool or a retriever."""


@pytest.fixture(autouse=True)
def _nothing_reached():
    reached.clear()


def chat():
    return ScriptedModel(lambda request: reached.append(request.text) or f"The key is {KEY} now.")


class Completion(LLM):
    _llm_type = property(lambda self: "completion")

    def _call(self, prompt, stop=None, run_manager=None, **options):
        reached.append(prompt)
        return f"The key is {KEY} now."


class Decider(BaseDecisionModel):
    model: str = "decider"
    _provider = property(lambda self: "test")

    def _classify(self, state, questions):
        reached.append(state)
        return ClassifierResponse.model_validate({"model": self.model, "answers": {}})


class Lookup(BaseTool):
    name: str = "lookup"
    description: str = "Look a customer up."

    def _run(self, query: str):
        reached.append(query)
        return "Done, with a forbidden word."


class Search(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        reached.append(query)
        return [Document(f"It came from {OMAR} today.")]


async def each_of(value):
    yield value


def _messages(text):
    return [[HumanMessage(text)]]


ENTRIES = {
    "invoke": lambda method, value: method(value),
    "stream": lambda method, value: method(value),
    "batch": lambda method, value: method([value]),
    "batch_as_completed": lambda method, value: method([value]),
    "transform": lambda method, value: method(iter([value])),
    "stream_events": lambda method, value: method(value, version="v3"),
    "generate_prompt": lambda method, value: method([StringPromptValue(text=value)]),
    "generate": lambda method, value: method(
        [value] if isinstance(method.__self__, BaseLLM) else _messages(value)
    ),
    "run": lambda method, value: method(value),
}
ENTRIES |= {f"a{name}": enter for name, enter in ENTRIES.items()} | {
    "atransform": lambda method, value: method(each_of(value)),
    "astream_events": lambda method, value: method(value, version="v2"),
    "astream_log": lambda method, value: method(value),
}
BUILDERS = """as_tool assign bind bind_tools configurable_alternatives configurable_fields map pick
    pipe with_alisteners with_config with_fallbacks with_listeners with_retry with_structured_output
    with_types"""
"""These give another runnable, which calls one of the entries."""
DESCRIBERS = """asdict config_schema get_config_jsonschema get_graph get_input_jsonschema
    get_input_schema get_lc_namespace get_name get_num_tokens get_num_tokens_from_messages
    get_output_jsonschema get_output_schema get_prompts get_token_ids is_lc_serializable lc_id save
    set_verbose to_json to_json_not_implemented"""
"""These run nothing."""


def public_methods(cls):
    return {name for name in dir(cls) if name[0] != "_" and callable(getattr(cls, name, None))}


def entries_of(base):
    """Only a chat model has events of version 3."""
    names = public_methods(base) & ENTRIES.keys()
    return sorted(names if base is BaseChatModel else names - {"stream_events"})


async def finished(result):
    result = await result if inspect.isawaitable(result) else result
    if hasattr(result, "__aiter__"):
        return [each async for each in result]
    return result


def through(target, name, value, policy=None):
    """What a node gets from one method of `target`, and what the caller's streams show."""
    got, streamed = Sink(), Sink()

    def node(state):
        result = ENTRIES[name](getattr(target, name), value)
        got.add(list(result) if isinstance(result, Iterator) else getattr(result, "output", result))

    async def anode(state):
        got.add(await finished(ENTRIES[name](getattr(target, name), value)))

    is_async = name.startswith("a")
    graph = protect(graph_of(anode if is_async else node), policy)
    mode = "astream" if is_async else "stream"
    streamed.extend(outputs_of(graph, ask("Hello."), mode, stream_mode=["messages", "values"]))
    return got, streamed


@pytest.mark.parametrize(
    "base", [BaseChatModel, BaseLLM, BaseDecisionModel, BaseTool, BaseRetriever]
)
def test_langchain_has_no_entry_point_that_these_tests_do_not_know(base):
    known = {*ENTRIES, *BUILDERS.split(), *DESCRIBERS.split(), *public_methods(BaseModel)}
    assert public_methods(base) - known == set()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:.*beta")
class TestEveryEntryPoint:
    @pytest.mark.parametrize("name", entries_of(BaseChatModel))
    def test_of_a_chat_model(self, name):
        self.check_model(*through(chat(), name, PROMPT))

    @pytest.mark.parametrize("name", entries_of(BaseLLM))
    def test_of_a_completion_model(self, name):
        self.check_model(*through(Completion(), name, PROMPT))

    def check_model(self, got, streamed):
        assert reached == [HIDDEN]
        assert got.find("The key is <")
        assert got.find(KEY) == streamed.find(KEY) == []

    @pytest.mark.parametrize("name", entries_of(BaseDecisionModel))
    def test_of_a_decision_model(self, name):
        through(Decider(), name, {"state": PROMPT, "questions": {"q": Noul(instructions="Late?")}})
        assert reached == [HIDDEN]

    @pytest.mark.parametrize("name", entries_of(BaseTool))
    def test_of_a_tool(self, name):
        through(Lookup(), name, "Kim", Policy(tool_calls=ToolGuard(deny=["lookup"])))
        assert reached == []
        got, _ = through(Lookup(), name, "Kim", Policy(tool_results=[Keywords(["forbidden"])]))
        assert reached == ["Kim"]
        assert got.find("forbidden word") == []

    @pytest.mark.parametrize("name", entries_of(BaseRetriever))
    def test_of_a_retriever(self, name):
        got, _ = through(Search(), name, PROMPT)
        assert [KIM in each and CARD not in each for each in reached] == [True]
        assert got.find("It came from <")
        assert got.find(OMAR) == []


@pytest.mark.parametrize("source", [START, "node"])
def test_a_router(mode, source):
    def router(state):
        chat().invoke(PROMPT)
        Lookup().invoke({"name": "lookup", "args": {"query": "x"}, "id": "1", "type": "tool_call"})
        return END

    builder = StateGraph(MessagesState).add_node("node", lambda state: {}).add_edge(START, "node")
    graph = builder.add_conditional_edges(source, router).compile()
    graph = protect(graph, Policy(tool_calls=ToolGuard(deny=["lookup"])))
    shown = Sink()
    shown.extend(outputs_of(graph, ask("Hello."), mode, stream_mode="messages"))
    assert reached == [HIDDEN]
    assert shown.find(KEY) == []


@pytest.mark.parametrize("calls_super", [True, False])
def test_a_subclass_that_overrides_invoke(calls_super):
    class Own(ScriptedModel):
        def invoke(self, input, config=None, **options):
            reached.append(str(input))
            reply = f"The key is {KEY} now."
            return super().invoke(input, config) if calls_super else AIMessage(reply)

    got, _ = through(Own(f"The key is {KEY} now."), "invoke", PROMPT)
    assert [HIDDEN in each for each in reached] == [True]
    assert got.find("The key is <")


BOUND_EARLY = """
from langchain_core.language_models import FakeListChatModel, FakeListLLM
from langgraph.graph import MessagesState, StateGraph

class Chat(FakeListChatModel):
    def _call(self, messages, *args, **options):
        print(messages[0].text)
        return "ok"

class Completion(FakeListLLM):
    def _call(self, prompt, *args, **options):
        print(prompt)
        return "ok"

chat, completion = Chat(responses=[]), Completion(responses=[])
methods = [chat.invoke, chat.stream, completion.invoke, completion.stream]

from langguard import protect

def node(state):
    for method in methods:
        list(method(state["messages"][0].text))

graph = StateGraph(MessagesState).add_node(node).set_entry_point("node").compile()
protect(graph).invoke({"messages": ["kim@fernhill.net"]})
"""


@pytest.mark.slow
def test_methods_that_were_bound_before_protect_was_imported():
    done = subprocess.run([sys.executable, "-c", BOUND_EARLY], capture_output=True, text=True)
    assert done.stdout.split() == ["<EMAIL_ADDRESS_1>"] * 4, done.stderr


def in_a_thread(work, kind=threading.Thread):
    started = kind(target=work) if kind is threading.Thread else kind(0, work)
    started.start()
    started.join()


def in_an_executor(work):
    with ThreadPoolExecutor(1) as pool:
        list(pool.map(lambda _: work(), [0]))


def in_a_pool(work):
    with ThreadPool(1) as pool:
        pool.map(lambda _: work(), [0])


def in_a_new_loop(work):
    async def run():
        await asyncio.get_running_loop().run_in_executor(None, work)

    asyncio.run(run())


@pytest.mark.parametrize(
    "start",
    [
        in_a_thread,
        lambda work: in_a_thread(work, threading.Timer),
        in_an_executor,
        in_a_pool,
        in_a_new_loop,
        lambda work: in_a_thread(lambda: in_an_executor(work)),
    ],
    ids=["thread", "timer", "executor", "pool", "loop", "nested"],
)
def test_threads_that_a_node_starts(start):
    said = []
    graph = graph_of(lambda state: start(lambda: said.append(chat().invoke(PROMPT).text)))
    protect(graph).invoke(ask("Hello."))
    assert reached == [HIDDEN]
    assert said[0].startswith("The key is <")


@pytest.mark.parametrize("kind", ["executor", "pool"])
def test_a_shared_pool_is_guarded_only_while_it_works_for_a_request(kind):
    def submit(state=None):
        pools[:] = pools or [ThreadPoolExecutor(1) if kind == "executor" else ThreadPool(1)]
        list(pools[0].map(chat().invoke, [PROMPT]))

    pools = []
    protect(graph_of(submit)).invoke(ask("Hello."))
    with pools[0]:
        submit()
    assert reached == [HIDDEN, PROMPT]


class TestAWorkerThatOutlivesItsRequest:
    """It is started on first use, and then takes jobs from other requests."""

    async def serve(self, model, *requests):
        async def work():
            while True:
                text, done = await queue.get()
                done.set_result((await model.ainvoke(text)).text)

        async def submit(text):
            workers[:] = workers or [asyncio.create_task(work())]
            await queue.put((text, done := asyncio.Future()))
            return await asyncio.wait_for(done, 10)

        async def node(state):
            return {"messages": [("ai", await submit(state["messages"][-1].text))]}

        async def answer(policy, text):
            if policy is None:
                return await submit(text)
            return (await protect(graph_of(node), policy).ainvoke(ask(text)))["messages"][-1].text

        queue, workers = asyncio.Queue(), []
        try:
            return [await answer(*each) for each in requests]
        finally:
            workers[0].cancel()

    async def test_does_not_give_out_that_requests_values(self):
        model, policy = ScriptedModel("Dear <EMAIL_ADDRESS_1>"), Policy()
        kim, omar, other = await self.serve(model, (policy, KIM), (policy, OMAR), (None, "Hello."))
        assert (kim, omar) == (f"Dear {KIM}", f"Dear {OMAR}")
        assert KIM not in other
        assert OMAR not in model.requests[1].text

    async def test_does_not_apply_that_requests_policy(self):
        strict = Policy(output=[Keywords(["refund"])])
        requests = (strict, "Hello."), (Policy(), "A refund."), (None, "A refund.")
        answers = await self.serve(ScriptedModel(echo), *requests)
        assert answers == ["Hello.", "A refund.", "A refund."]

    async def test_does_not_carry_that_requests_refusal(self):
        strict = Policy(output=[Keywords(["refund"])])
        answers = await self.serve(ScriptedModel(echo), (strict, "A refund."), (strict, "Hello."))
        assert "A refund." not in answers
        assert answers[1] == "Hello."
