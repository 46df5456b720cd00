"""Show a reviewer what an interrupt asks about."""

from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.types import Interrupt

from langguard.core.edges.readers import Edges
from langguard.core.redaction.applying import Redaction
from langguard.core.redaction.vault import Vault
from langguard.core.run.context import RunContext
from langguard.core.run.invocations import join_parts
from langguard.core.support.steps import Steps, adrive, drive
from langguard.guardrails.restore import Restore
from langguard.review.review import with_values
from langguard.review.storage import SealedItem, fetch

Paused = Interrupt | Mapping[str, Any]


def read_review(graph: object, paused: Paused, *, reveal: bool | Vault = False) -> str:
    """The text that an interrupt asks about.

    Args:
        graph: The compiled graph that paused, or a `langgraph_sdk` client of its server.
        paused: The interrupt, or its value.
        reveal: Show the real values behind placeholders. With a client, give the vault itself.

    Raises:
        LookupError: If the review has been decided, or has expired.
        TypeError: If `reveal` is `True` and `graph` is a client.

    Example:
        >>> from langchain.agents import create_agent
        >>> from langgraph.checkpoint.memory import InMemorySaver
        >>> from langguard import Policy, Result, protect
        >>> from langguard.testing import ScriptedModel
        >>> agent = create_agent(ScriptedModel("A refund is due."), checkpointer=InMemorySaver())
        >>> agent = protect(agent, Policy(output=[lambda request: Result.review("money")]))
        >>> state = agent.invoke({"messages": ["Hi"]}, {"configurable": {"thread_id": "1"}})
        >>> read_review(agent, state["__interrupt__"][0])
        'A refund is due.'
    """
    return drive(_read(graph, paused, reveal))


async def aread_review(graph: object, paused: Paused, *, reveal: bool | Vault = False) -> str:
    """The text that an interrupt asks about: `read_review`, for async code.

    Args:
        graph: The compiled graph that paused, or a `langgraph_sdk` client of its server.
        paused: The interrupt, or its value.
        reveal: Show the real values behind placeholders. With a client, give the vault itself.

    Raises:
        LookupError: If the review has been decided, or has expired.
        TypeError: If `reveal` is `True` and `graph` is a client.

    Example:
        >>> import asyncio
        >>> from langchain.agents import create_agent
        >>> from langgraph.checkpoint.memory import InMemorySaver
        >>> from langguard import Policy, Result, protect
        >>> from langguard.testing import ScriptedModel
        >>> agent = create_agent(ScriptedModel("A refund is due."), checkpointer=InMemorySaver())
        >>> agent = protect(agent, Policy(output=[lambda request: Result.review("money")]))
        >>> state = agent.invoke({"messages": ["Hi"]}, {"configurable": {"thread_id": "1"}})
        >>> asyncio.run(aread_review(agent, state["__interrupt__"][0]))
        'A refund is due.'
    """
    return await adrive(_read(graph, paused, reveal))


def _read(graph: Any, paused: Paused, reveal: bool | Vault) -> Steps[str]:
    question = paused.value if isinstance(paused, Interrupt) else paused.get("value", paused)
    is_local = hasattr(graph, "checkpointer")
    if reveal is True and not is_local:
        raise TypeError("a client cannot reach the graph's vault: pass reveal=Vault(store, key=…)")
    if is_local:
        item = yield from SealedItem(question["ticket"], graph.checkpointer, graph.store).get()
    else:
        item = yield from fetch(graph, question["ticket"], question.get("owner"))
    if item is None or "question" not in item:
        hidden = ", or the store's auth hides it from this user" if "owner" in question else ""
        raise LookupError(f"this review has been decided or has expired{hidden}")
    text: str = item["text"]
    if not reveal:
        return text
    caller = item.get("caller") or {"thread_id": item.get("record", {}).get("thread_id")}
    config: RunnableConfig = {"configurable": caller}
    run_context = RunContext(config)
    if reveal is True:
        join_parts(run_context.share(config), graph.nodes, *getattr(graph, "entries", ()))
    edges = Edges(reveal) if isinstance(reveal, Vault) else run_context.edges
    if edges is not None:
        sealer = edges.sealer(str(run_context.thread_id))
        if "values" in item:
            return with_values(text, (yield from sealer.unseal(item["values"])))
        text = yield from sealer.unseal(text)
    vaults = (
        [reveal] if isinstance(reveal, Vault) else [each.vault for each in run_context.redactors]
    )
    for restore in map(Restore, dict.fromkeys(filter(None, vaults))):
        text = Redaction(restore, (yield from run_context.vaults.open(restore))).text(text)
    return text
