"""Guard nodes in a graph of your own: the first answer names a rival, and is asked for again."""

from langgraph.graph import END, START, StateGraph

from langguard import InputGuard, OutputGuard
from langguard.graph import (
    DraftNode,
    GuardState,
    InputGuardNode,
    OutputGuardNode,
    guard_graph,
    route_guard,
)
from langguard.guardrails import PII, Keywords, PromptInjection
from langguard.testing import ScriptedModel

llm = ScriptedModel(["Try Initech instead.", "Our Pro plan covers that."])
input_guard = InputGuard(PromptInjection(), PII())
output_guard = OutputGuard(Keywords(["Initech"], action="reprompt"))


def call_model(state: GuardState) -> dict:
    return {"messages": [llm.invoke(state["messages"])]}


builder = StateGraph(GuardState)
builder.add_node("input_guard", InputGuardNode(input_guard))
builder.add_node("model", DraftNode(call_model, output_guard))
builder.add_node("output_guard", OutputGuardNode(output_guard))
builder.add_edge(START, "input_guard")
builder.add_conditional_edges("input_guard", route_guard, {"pass": "model", "block": END})
builder.add_edge("model", "output_guard")
builder.add_conditional_edges(
    "output_guard", route_guard, {"pass": END, "retry": "model", "block": END}
)
graph = guard_graph(builder.compile(), input_guard)

state = graph.invoke({"messages": [("user", "I am kim@example.com. Which plan has backups?")]})
for message in state["messages"]:
    print(f"{message.type}: {message.text}")
print(state["status"], "after", state["retries"], "retry")
