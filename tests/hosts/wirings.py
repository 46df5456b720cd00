"""Every way to guard a model, each with its unguarded twin. Both suites run over `WIRINGS`."""

import asyncio
from dataclasses import dataclass, field

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, message_chunk_to_message
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from langguard import (
    GuardrailError,
    InputGuard,
    OutputGuard,
    Policy,
    ToolGuard,
    guarded,
    protect,
)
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

MODES = ("invoke", "ainvoke", "stream", "astream")


@dataclass
class Guards:
    input: InputGuard = field(default_factory=InputGuard)
    output: OutputGuard = field(default_factory=OutputGuard)
    tool_calls: ToolGuard = field(default_factory=ToolGuard)
    tool_results: InputGuard = field(default_factory=InputGuard)


def pipe(llm, tools, guards):
    model = bound(llm, tools)
    return guards.input | model | guards.output if guards else model


def wrap(llm, tools, guards):
    return guards.input | bound(guards.output.wrap(llm), tools) if guards else bound(llm, tools)


def decorator(llm, tools, guards):
    model = bound(llm, tools)

    class Assistant:
        def invoke(self, messages, config):
            return model.invoke(messages, config)

        async def ainvoke(self, messages, config):
            return await model.ainvoke(messages, config)

        def stream(self, messages, config):
            yield from model.stream(messages, config)

        async def astream(self, messages, config):
            async for chunk in model.astream(messages, config):
                yield chunk

    return guarded(input=guards.input, output=guards.output)(Assistant)() if guards else model


def agent(llm, tools, guards, **options):
    middleware = [GuardMiddleware(**vars(guards))] if guards else []
    graph = create_agent(llm, tools, middleware=middleware, checkpointer=InMemorySaver(), **options)
    return guard_graph(graph, guards.input) if guards else graph


def nodes(llm, tools, guards):
    return own_graph(bound(llm, tools), tools, guards) if guards else function(llm, tools, None)


def function(llm, tools, guards):
    model = bound(llm, tools)

    def call_model(state):
        return {"messages": [model.invoke(state["messages"])]}

    return own_graph(call_model, tools, guards) if guards else plain_graph(call_model, tools)


def prebuilt(llm, tools, guards):
    if not guards:
        return function(llm, tools, None)
    return create_guarded_graph(
        llm, input_guard=guards.input, output_guard=guards.output, checkpointer=InMemorySaver()
    )


def protected_model(llm, tools, guards):
    return bound(protect(llm, Policy.only(**vars(guards))) if guards else llm, tools)


def protected_agent(llm, tools, guards, **options):
    graph = agent(llm, tools, None, **options)
    return protect(graph, Policy.only(**vars(guards))) if guards else graph


RUN_TOOLS = (agent, nodes, function, protected_agent)
"""These run the tools, and guard them. With the others, `Chat` runs them as a caller would."""
GRAPHS = (*RUN_TOOLS, prebuilt)
WIRINGS = (pipe, wrap, decorator, protected_model, *GRAPHS)
TAKE_NO_TOOLS = (prebuilt,)
HIDE_THE_MODEL = (decorator, function)
"""The user's own code calls the model here, so the guard cannot give it settings."""


def bound(llm, tools):
    return llm.bind_tools(tools) if tools else llm


def plain_graph(call_model, tools):
    builder = StateGraph(MessagesState)
    builder.add_node("model", call_model).add_node("tools", ToolNode(tools))
    builder.add_edge(START, "model").add_edge("tools", "model")
    builder.add_conditional_edges("model", tools_condition)
    return builder.compile(checkpointer=InMemorySaver())


def own_graph(model, tools, guards):
    tools = [guards.tool_calls.wrap(tool, results=guards.tool_results) for tool in tools]
    builder = StateGraph(GuardState)
    builder.add_node("input", InputGuardNode(guards.input))
    builder.add_node("model", DraftNode(model, guards.output))
    builder.add_node("tools", ToolNode(tools))
    builder.add_node("output", OutputGuardNode(guards.output))
    builder.add_edge(START, "input").add_edge("tools", "model")
    builder.add_conditional_edges("input", route_guard, {"pass": "model", "block": END})
    builder.add_conditional_edges("model", tools_condition, {"tools": "tools", END: "output"})
    builder.add_conditional_edges(
        "output", route_guard, {"pass": END, "retry": "model", "block": END}
    )
    return guard_graph(builder.compile(checkpointer=InMemorySaver()), guards.input)


def outputs_of(target, given, mode, config, **kwargs):
    async def asynchronously():
        if mode == "ainvoke":
            return [await target.ainvoke(given, config, **kwargs)]
        return [chunk async for chunk in target.astream(given, config, **kwargs)]

    if mode.startswith("a"):
        return asyncio.run(asynchronously())
    if mode == "invoke":
        return [target.invoke(given, config, **kwargs)]
    return list(target.stream(given, config, **kwargs))


class Chat:
    """One conversation. A graph keeps its history; for the others this does, refusals included."""

    def __init__(self, wiring, llm, guards=None, *, tools=(), mode="invoke", **options):
        self.config = {"configurable": {"thread_id": "one"}}
        self.target = wiring(llm, list(tools), guards, **options)
        self.is_graph, self.mode = wiring in GRAPHS, mode
        self.tools = {tool.name: tool for tool in tools}
        self.messages, self.chunks, self.blocked = [], [], False

    def ask(self, content):
        """Return the last message of the turn."""
        self.chunks = []
        if self.is_graph:
            self.send({"messages": [HumanMessage(content)]})
            return self.messages[-1]
        self.messages.append(HumanMessage(content))
        while True:
            answer = self.answer()
            self.messages.append(answer)
            if not answer.tool_calls:
                return answer
            self.messages += [self.tools[call["name"]].invoke(call) for call in answer.tool_calls]

    def send(self, given):
        options = {"stream_mode": ["messages"]} if "stream" in self.mode else {}
        events = outputs_of(self.target, given, self.mode, self.config, **options)
        if options:
            self.chunks = [chunk for _, (chunk, _) in events if isinstance(chunk, AIMessage)]
        self.state = self.target.get_state(self.config).values
        self.messages, self.blocked = self.state["messages"], is_refusal(self.state["messages"][-1])

    def answer(self):
        try:
            first, *rest = outputs_of(self.target, list(self.messages), self.mode, self.config)
        except GuardrailError as error:
            self.blocked = True
            return AIMessage(error.reply)
        self.chunks += [first, *rest]
        answer = message_chunk_to_message(first + rest if rest else first)
        self.blocked = is_refusal(answer)
        return answer


def is_refusal(message):
    return message.response_metadata.get("langguard", {}).get("status") == "blocked"
