"""An agent under `protect`. It needs approval to refund an order, and never deletes one."""

from langchain.agents import create_agent

from graphs.shop import PROMPT, TOOLS, llm
from langguard import Policy, ToolGuard, protect

policy = Policy(
    tool_calls=ToolGuard(deny=["delete_*"], risk={"refund_order": "medium"}),
    private=["find_order"],  # staff see an order's status, but not the customer's address
    fallback="Sorry, I can only help with orders.",
)
graph = protect(create_agent(llm, TOOLS, system_prompt=PROMPT), policy)
