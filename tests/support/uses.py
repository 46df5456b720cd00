"""The ways to use guards, behind one interface, so that a rule is tested in each of them."""

import asyncio
from contextvars import copy_context
from dataclasses import dataclass, field

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from langguard import GuardrailError, InputGuard, OutputGuard, Result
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

GRAPHS = ("nodes", "function", "prebuilt", "agent")
USES = ("pipe", *GRAPHS)
MODES = ("invoke", "ainvoke", "stream", "astream")
EMAIL = "kim.lee@example.com"
THREAD = {"configurable": {"thread_id": "one"}}


def rejects(word, result=None):
    """A guardrail that gives `result`, by default a failure, for text with `word` in it."""

    def no_word(request):
        if word in request.text:
            return result or Result.failure("has a banned word")
        return Result.success()

    return no_word


def sent(server, index=-1):
    """The roles and texts of one request that the model received."""
    return [(m["role"], m["content"]) for m in server.requests[index].body["messages"]]


def own_graph(node, input_guard, output_guard, tools=(), state=GuardState, **compile_options):
    builder = StateGraph(state)
    builder.add_node("input_guard", InputGuardNode(input_guard))
    builder.add_node("model", DraftNode(node, output_guard))
    builder.add_node("output_guard", OutputGuardNode(output_guard))
    builder.add_edge(START, "input_guard")
    builder.add_conditional_edges("input_guard", route_guard, {"pass": "model", "block": END})
    if tools:
        builder.add_node("tools", ToolNode(tools))
        builder.add_edge("tools", "model")
        builder.add_conditional_edges(
            "model", tools_condition, {"tools": "tools", END: "output_guard"}
        )
    else:
        builder.add_edge("model", "output_guard")
    builder.add_conditional_edges(
        "output_guard", route_guard, {"pass": END, "retry": "model", "block": END}
    )
    return guard_graph(builder.compile(**compile_options), input_guard)


@dataclass
class Answer:
    text: str
    blocked: bool = False
    failures: list = field(default_factory=list)
    pieces: list = field(default_factory=list)
    message: AIMessage | None = None
    state: dict | None = None


@dataclass
class Use:
    name: str
    llm: object

    def build(self, input_guard=None, output_guard=None, **options):
        llm, before, after = self.llm, input_guard or InputGuard(), output_guard or OutputGuard()
        if self.name == "pipe":
            return before | llm | after
        if self.name == "nodes":
            return own_graph(llm, before, after, **options)
        if self.name == "function":

            def call_model(state):
                return {"messages": [llm.invoke(state["messages"])]}

            return own_graph(call_model, before, after, **options)
        if self.name == "prebuilt":
            return create_guarded_graph(llm, input_guard=before, output_guard=after, **options)
        middleware = GuardMiddleware(input=before, output=after)
        return guard_graph(create_agent(llm, middleware=[middleware], **options), before)

    def input(self, question):
        messages = [HumanMessage(question)] if isinstance(question, str) else question
        return messages if self.name == "pipe" else {"messages": messages}

    def ask(self, question, input_guard=None, output_guard=None, mode="invoke"):
        return self.run(self.build(input_guard, output_guard), question, mode)

    def run(self, target, question, mode="invoke", config=None):
        given = self.input(question)
        if self.name != "pipe":
            return graph_answer(target, given, mode, config)
        try:
            outputs = outputs_of(target, given, mode, config)
        except GuardrailError as error:
            return Answer(error.reply, True, list(error.failures))
        message = outputs[0] + outputs[1:] if outputs[1:] else outputs[0]
        blocked = message.response_metadata.get("langguard", {}).get("status") == "blocked"
        return Answer(message.text, blocked, pieces=[o.text for o in outputs], message=message)


def graph_answer(graph, given, mode="invoke", config=None):
    if "stream" not in mode:
        (state,), pieces = outputs_of(graph, given, mode, config), []
    else:
        events = outputs_of(graph, given, mode, config, stream_mode=["messages", "values"])
        state = [data for kind, data in events if kind == "values"][-1]
        said = [data[0] for kind, data in events if kind == "messages"]
        pieces = [message.text for message in said if isinstance(message, AIMessage)]
        assert "".join(pieces) == state["messages"][-1].text
    message = state["messages"][-1]
    blocked = state["status"] == "blocked"
    return Answer(message.text, blocked, state["failures"], pieces, message, state)


def outputs_of(target, given, mode, config=None, **kwargs):
    async def asynchronously():
        if mode == "ainvoke":
            return [await target.ainvoke(given, config, **kwargs)]
        return [chunk async for chunk in target.astream(given, config, **kwargs)]

    if mode.startswith("a"):
        return LOOP.run(asynchronously(), context=copy_context())
    if mode == "invoke":
        return [target.invoke(given, config, **kwargs)]
    return list(target.stream(given, config, **kwargs))


LOOP = asyncio.Runner(loop_factory=asyncio.new_event_loop)
"""One loop for all tests, since the OpenAI client's connections are bound to theirs."""
