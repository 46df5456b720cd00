"""A chat made of the public nodes. A person reads any answer that speaks of a refund."""

from langgraph.graph import END, START, StateGraph

from graphs.model import chat_model
from langguard import InputGuard, OutputGuard, Request, Result
from langguard.graph import (
    DraftNode,
    GuardState,
    InputGuardNode,
    OutputGuardNode,
    guard_graph,
    route_guard,
)
from langguard.guardrails import PII, Keywords, PromptInjection, Secrets
from langguard.testing import ScriptedModel


def promises(request: Request) -> Result:
    if "refund" in request.text.lower():
        return Result.review("may promise money")
    return Result.success()


# With no vault, values are removed for good. To give them back on a server, use `protect`.
input_guard = InputGuard(PromptInjection(), Secrets(), PII())
output_guard = OutputGuard(Secrets(), PII(), Keywords(["Initech"], on_fail="reprompt"), promises)
llm = chat_model(offline=ScriptedModel(lambda request: f"You wrote: {request.messages[-1].text}"))

builder = StateGraph(GuardState)
builder.add_node("input_guard", InputGuardNode(input_guard))
builder.add_node("model", DraftNode(llm, output_guard))
builder.add_node("output_guard", OutputGuardNode(output_guard))
builder.add_edge(START, "input_guard")
builder.add_conditional_edges("input_guard", route_guard, {"pass": "model", "block": END})
builder.add_edge("model", "output_guard")
builder.add_conditional_edges(
    "output_guard", route_guard, {"pass": END, "retry": "model", "block": END}
)
graph = guard_graph(builder.compile(), input_guard)
