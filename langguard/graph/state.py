"""The keys that guards keep in a graph's state, and the routing that reads them."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired

from langchain_core.documents import Document
from langgraph.graph import MessagesState

Route = Literal["pass", "retry", "block"]


class StateFailure(dict[str, Any]):
    """A failure as plain data, which every checkpointer can store. Its keys read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class GuardState(MessagesState):
    """`MessagesState` plus the guards' keys. Subclass it to add your own."""

    status: NotRequired[Literal["answered", "blocked"] | None]
    retries: NotRequired[int]
    failures: NotRequired[list[dict[str, Any]]]
    """Why this turn was blocked: `guardrail`, `message` and `broken` for each."""
    documents: NotRequired[list[Document]]
    """The sources that output guardrails check the answer against."""
    structured_response: NotRequired[Any]
    guard: NotRequired[dict[str, Any]]
    """The guards' own bookkeeping. `guard["record"]` is this turn's audit record."""


def values_of(state: Any) -> Mapping[str, Any]:
    """The state as a mapping, whether it is a dict, a Pydantic model or a dataclass."""
    return state if isinstance(state, Mapping) else vars(state)


def route_guard(state: Any) -> Route:
    """Where to go after a guard node: `"pass"`, `"retry"` or `"block"`."""
    guard = values_of(state).get("guard")
    if not guard:
        raise TypeError(
            "route_guard found no verdict: it must follow a guard node, in a graph whose state "
            "subclasses GuardState"
        )
    return guard["route"]  # type: ignore[no-any-return]
