"""An agent with middleware: the model never sees a tool's address, and another tool is denied."""

from langchain.agents import create_agent
from langchain_core.tools import tool

from langguard import Policy, ToolGuard
from langguard.middleware import GuardMiddleware
from langguard.testing import ScriptedModel


@tool
def find_order(number: int) -> str:
    """Look up an order."""
    return f"Order {number} has shipped. Contact: kim@example.org"


@tool
def delete_order(number: int) -> str:
    """Delete an order for good."""
    return "deleted"


llm = ScriptedModel(
    [
        ScriptedModel.call("find_order", number=7),
        ScriptedModel.call("delete_order", number=7),
        "Order 7 has shipped, and I cannot delete it. We will write to <EMAIL_ADDRESS_1>.",
    ]
)
guards = GuardMiddleware(Policy(tool_calls=ToolGuard(deny=["delete_*"])))
agent = create_agent(llm, [find_order, delete_order], middleware=[guards])

for message in agent.invoke({"messages": [("user", "Please cancel order 7.")]})["messages"]:
    print(f"{message.type}: {message.text or message.tool_calls[0]['name']}")
print("The model saw:", llm.requests[1].messages[-1].text)
