"""A shop's agent. It may look orders up, needs approval to refund one, and never deletes one."""

import re

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from graphs.model import chat_model
from langguard import InputGuard, OutputGuard, ToolGuard
from langguard.graph import guard_graph
from langguard.guardrails import PII, PromptInjection, Secrets
from langguard.middleware import GuardMiddleware
from langguard.testing import ModelRequest, ScriptedModel


@tool
def find_order(number: int) -> str:
    """Look up an order."""
    return f"Order {number} has shipped. The customer's address is customer{number}@example.com."


@tool
def refund_order(number: int) -> str:
    """Pay an order's price back."""
    return f"Order {number} is refunded."


@tool
def delete_order(number: int) -> str:
    """Delete an order for good."""
    return f"Order {number} is deleted."


def follow_keywords(request: ModelRequest) -> str | AIMessage:
    """Stands in for a model: calls the tool that the user names, and repeats its result."""
    last = request.messages[-1]
    if last.type == "tool":
        return last.text
    if asked := re.search(r"(find|refund|delete) order (\d+)", last.text.lower()):
        return ScriptedModel.call(f"{asked[1]}_order", number=int(asked[2]))
    return 'No model is set. Try "find order 7", "refund order 7" or "delete order 7".'


input_guard = InputGuard(PromptInjection(), Secrets(), PII())
guards = GuardMiddleware(
    input=input_guard,
    output=OutputGuard(Secrets(), PII()),
    tool_calls=ToolGuard(deny=["delete_*"], risk={"refund_order": "medium"}),
    tool_results=input_guard,
)
agent = create_agent(
    chat_model(offline=ScriptedModel(follow_keywords)),
    [find_order, refund_order, delete_order],
    system_prompt="You help a shop's staff with orders.",
    middleware=[guards],
)
graph = guard_graph(agent, input_guard)
