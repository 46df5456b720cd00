"""The tools and the model of a shop's agent."""

import re

from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from graphs.model import chat_model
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


PROMPT = "You help a shop's staff with orders."
TOOLS = [find_order, refund_order, delete_order]
llm = chat_model(offline=ScriptedModel(follow_keywords))
