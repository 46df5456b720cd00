"""What people already have, built from a model and its tools."""

from dataclasses import dataclass, field
from typing import Annotated

from langchain.agents import create_agent
from langchain_core.messages import AnyMessage, ToolMessage
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from pydantic import BaseModel


@dataclass
class DataclassState:
    messages: Annotated[list[AnyMessage], add_messages] = field(default_factory=list)


class PydanticState(BaseModel):
    messages: Annotated[list[AnyMessage], add_messages] = []


def messages_of(state):
    return state["messages"] if isinstance(state, dict) else state.messages


def react(llm, run_tools, state=MessagesState, **options):
    def call_model(state):
        return {"messages": [llm.invoke(messages_of(state))]}

    def route(state):
        return "tools" if messages_of(state)[-1].tool_calls else END

    builder = StateGraph(state).add_node(call_model).add_node("tools", run_tools)
    builder.add_edge(START, "call_model").add_edge("tools", "call_model")
    return builder.add_conditional_edges("call_model", route, ["tools", END]).compile(**options)


def agent(llm, tools, **options):
    return create_agent(llm, tools, **options)


def dataclass_graph(llm, tools, **options):
    return react(llm, ToolNode(tools), DataclassState, **options)


def pydantic_graph(llm, tools, **options):
    by_name = {tool.name: tool for tool in tools}

    def run_tools(state):
        return {"messages": [by_name[c["name"]].invoke(c) for c in state.messages[-1].tool_calls]}

    return react(llm, run_tools, PydanticState, **options)


def plain_functions(llm, tools, **options):
    by_name = {tool.name: tool.func for tool in tools}

    def run_tools(state):
        calls = state["messages"][-1].tool_calls
        results = [
            ToolMessage(by_name[c["name"]](**c["args"]), tool_call_id=c["id"]) for c in calls
        ]
        return {"messages": results}

    return react(llm, run_tools, **options)


def subgraph(llm, tools, **options):
    builder = StateGraph(MessagesState).add_node("inner", create_agent(llm, tools))
    return builder.add_edge(START, "inner").compile(**options)


def workflow(llm, tools, **options):
    by_name = {tool.name: tool for tool in tools}

    @task
    def call_model(messages):
        return llm.invoke(messages)

    @task
    def call_tool(call):
        return by_name[call["name"]].invoke(call)

    @entrypoint(**options)
    def run(given, previous=None):
        messages = add_messages((previous or {}).get("messages", []), given["messages"])
        while (answer := call_model(messages).result()).tool_calls:
            messages = [
                *messages,
                answer,
                *(call_tool(call).result() for call in answer.tool_calls),
            ]
        return {"messages": [*messages, answer]}

    return run


TARGETS = (agent, dataclass_graph, pydantic_graph, plain_functions, subgraph, workflow)
