"""One conversation, held in the same way through every wiring of a policy."""

import time
import uuid
from dataclasses import dataclass, field
from functools import partial

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from langguard import Policy, guarded, protect
from langguard.graph import (
    DraftNode,
    GuardState,
    InputGuardNode,
    OutputGuardNode,
    create_guarded_graph,
    guard_graph,
    route_guard,
)
from langguard.middleware import GuardMiddleware
from langguard.testing import ScriptedModel
from tests.support.uses import outputs_of

REFUSAL = "No."


def pipe(model, policy):
    return policy.input | model | policy.output


def wrap(model, policy):
    return policy.input | policy.output.wrap(model)


def protected_model(model, policy):
    return protect(model, policy)


class Decorated:
    """The four kinds of function, under the names of a runnable's methods."""

    def __init__(self, model, policy):
        @guarded(policy)
        def invoke(messages, config):
            return model.invoke(messages).text

        @guarded(policy)
        async def ainvoke(messages, config):
            return (await model.ainvoke(messages)).text

        @guarded(policy)
        def stream(messages, config):
            yield from (chunk.text for chunk in model.stream(messages))

        @guarded(policy)
        async def astream(messages, config):
            async for chunk in model.astream(messages):
                yield chunk.text

        self.invoke, self.ainvoke, self.stream, self.astream = invoke, ainvoke, stream, astream


def protected_agent(model, policy, tools=(), **options):
    return protect(create_agent(model, tools, **options), policy)


def protected_graph(model, policy, tools=(), **options):
    def call_model(state):
        return {"messages": [model.invoke(state["messages"])]}

    async def acall_model(state):
        return {"messages": [await model.ainvoke(state["messages"])]}

    builder = StateGraph(MessagesState).add_node("model", RunnableLambda(call_model, acall_model))
    builder.add_node("tools", ToolNode(tools)).add_edge(START, "model").add_edge("tools", "model")
    builder.add_conditional_edges("model", tools_condition)
    return protect(builder.compile(**options), policy)


def bare_nodes(model, policy, tools=(), node_options=None, **options):
    wrapped = [policy.tool_calls.wrap(tool, results=policy.tool_results) for tool in tools]
    builder = StateGraph(GuardState).add_node("input", InputGuardNode(policy.input))
    builder.add_node("model", DraftNode(model, policy.output), **node_options or {})
    builder.add_node("output", OutputGuardNode(policy.output)).add_node("tools", ToolNode(wrapped))
    builder.add_edge(START, "input").add_edge("tools", "model")
    builder.add_conditional_edges("input", route_guard, {"pass": "model", "block": END})
    builder.add_conditional_edges("model", tools_condition, {"tools": "tools", END: "output"})
    routes = {"pass": END, "retry": "model", "block": END}
    return builder.add_conditional_edges("output", route_guard, routes).compile(**options)


def nodes(model, policy, tools=(), **options):
    return guard_graph(bare_nodes(model, policy, tools, **options), policy.input)


def bare_middleware(model, policy, tools=(), **options):
    return create_agent(model, tools, middleware=[GuardMiddleware(policy)], **options)


def middleware(model, policy, tools=(), **options):
    return guard_graph(bare_middleware(model, policy, tools, **options), policy.input)


def prebuilt(model, policy, **options):
    return create_guarded_graph(model, policy, **options)


def _named(*builders):
    return {builder.__name__.lower(): builder for builder in builders}


CALLS = _named(pipe, wrap, Decorated, protected_model)
AGENTS = _named(protected_agent, protected_graph, nodes, bare_nodes, middleware, bare_middleware)
GRAPHS = AGENTS | _named(prebuilt)
WIRINGS = CALLS | GRAPHS
BARE = ("bare_nodes", "bare_middleware")
"""With no `guard_graph`, the input is checkpointed before any guardrail runs."""
IN_PLACE = ("pipe", "wrap", "decorated", "nodes", "bare_nodes")
"""These hand placeholders on. The others keep real values, and hide them at the edges."""


def everywhere(wirings):
    """Each wiring with a client that resends the transcript, and each graph with a thread."""
    ways = [(name, False) for name in wirings] + [(n, True) for n in wirings if n in GRAPHS]
    ids = [f"{name}{' thread' * threaded}" for name, threaded in ways]
    return pytest.mark.parametrize(("wiring", "threaded"), ways, ids=ids)


class Database(InMemoryStore):
    down = False

    def batch(self, ops):
        if self.down:
            raise ConnectionError("the database is down")
        return super().batch(ops)

    async def abatch(self, ops):
        return self.batch(ops)


class VaultClock:
    def __init__(self, monkeypatch):
        self.ahead = 0
        monkeypatch.setattr("langguard.core.redaction.vault.time", self)

    def time(self):
        return time.time() + self.ahead


def assert_calls_are_answered(*requests):
    """Providers refuse a prompt that has a call with no result, or a result with no call."""
    for request in requests:
        calls = [call["id"] for m in request.messages for call in getattr(m, "tool_calls", ())]
        assert calls == [m.tool_call_id for m in request.messages if m.type == "tool"]


@dataclass
class Reply:
    text: str | None
    """`None` while a reviewer is being asked."""
    state: dict = field(default_factory=dict)

    @property
    def review(self):
        (interrupt,) = self.state["__interrupt__"]
        return interrupt


class Chat:
    """A user, a scripted model and an audit log, around one wiring.

    Args:
        sections: Those of the `Policy`.
        threaded: Whether a checkpointer keeps the conversation. If not, the client resends it.
        options: For the graph, such as `tools` or `store`.
    """

    def __init__(self, wiring, mode, sections, threaded=False, model=ScriptedModel, **options):
        self.wiring, self.mode, self.threaded = wiring, mode, threaded
        self.script, self.records, self.transcript = [], [], []
        self.model = model(self._next_reply)
        self.config = {"configurable": {"thread_id": uuid.uuid4().hex}} if threaded else {}
        self.options = ({"checkpointer": InMemorySaver()} if threaded else {}) | options
        self.target = self.worker(sections)
        self.reader = None
        """The worker that reads the thread, if the one that answers cannot."""

    def worker(self, sections):
        """The same application in another process: only the model and the storage are shared."""
        policy = Policy(**{"fallback": REFUSAL, "audit": self.records.append, **sections})
        return WIRINGS[self.wiring](self.model, policy, **self.options)

    def say(self, text, *replies):
        self.transcript.append(HumanMessage(text))
        messages = self.transcript[-1:] if self.threaded else self.transcript
        reply = self._run(self.input([each.model_copy() for each in messages]), replies)
        self.transcript += [] if reply.text is None else [AIMessage(reply.text)]
        return reply

    def say_after_the_thread(self, text, *replies):
        """As a client does that keeps a thread, and also resends its messages with their ids."""
        return self._run(self.input([*self.stored, HumanMessage(text)]), replies)

    def resume(self, decision, *replies):
        return self._run(Command(resume=decision), replies)

    def input(self, messages):
        return {"messages": messages} if self.wiring in GRAPHS else messages

    @property
    def stored(self):
        return (self.reader or self.target).get_state(self.config).values.get("messages", [])

    @property
    def checkpoints(self):
        saver = self.options["checkpointer"]
        return repr([saver.storage, saver.writes, saver.blobs])

    @property
    def prompt(self):
        """All that the model was last sent."""
        return self.model.requests[-1].text

    @property
    def outcomes(self):
        return [record["outcome"] for record in self.records]

    def _next_reply(self, request):
        reply = self.script.pop(0) if self.script else "Fine."
        if isinstance(reply, Exception):
            raise reply
        reply = reply(request) if callable(reply) else reply
        for call in getattr(reply, "tool_calls", ()):
            call["id"] = uuid.uuid4().hex
        return reply

    def _run(self, given, replies):
        self.script[:] = replies
        outputs = partial(outputs_of, self.target, given, self.mode, self.config)
        if self.wiring not in GRAPHS:
            return Reply("".join(getattr(each, "text", each) for each in outputs()))
        if "stream" not in self.mode:
            return _reply_in(*outputs())
        events = outputs(stream_mode=["messages", "values"])
        reply = _reply_in([data for kind, data in events if kind == "values"][-1])
        said = [data[0] for kind, data in events if kind == "messages"]
        streamed = "".join(each.text for each in said if isinstance(each, AIMessage))
        assert streamed == (reply.text or "")
        return reply


def _reply_in(state):
    if state.get("__interrupt__"):
        assert state.get("status") is None
        return Reply(None, state)
    last = state["messages"][-1]
    assert isinstance(last, AIMessage)
    refused = last.response_metadata.get("langguard", {}).get("status") == "blocked"
    assert state.get("status", "blocked" if refused else "answered") == (
        "blocked" if refused else "answered"
    )
    return Reply(last.text, state)
