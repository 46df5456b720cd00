"""The keys that guards keep in a graph's state, and the routing that reads them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NotRequired

from langchain_core.documents import Document
from langgraph.channels import LastValue
from langgraph.graph import MessagesState

from langguard.core.support.shapes import fields_of

Route = Literal["pass", "retry", "block"]
Update = dict[str, Any]
"""What a node writes to the state. The keys and their types are the user's own."""
OWN_KEYS = frozenset({"status", "retries", "failures", "guard", "structured_response"})


class Latest(LastValue[object]):
    """A state key that parallel branches may write in one step. The last write wins."""

    def update(self, values: Sequence[object]) -> bool:
        return super().update(values[-1:])


class TurnStatus(Latest):
    """Empties itself when a finished graph starts again, so that no paused turn reads as answered.

    While the graph runs, the value is wrapped in a list. A bare string means that it finished.
    """

    was_finished = False
    """Whether this run found the thread at the end of a turn. No checkpoint holds it."""

    def update(self, values: Sequence[object]) -> bool:
        if values:
            return super().update([[values[-1]]])
        self.was_finished |= isinstance(self.value, str)
        return isinstance(self.value, str) and super().update([None])

    def finish(self) -> bool:
        return isinstance(self.value, list) and super().update(self.value)

    def get(self) -> object:
        return value[0] if isinstance(value := super().get(), list) else value


class StateFailure(dict[str, object]):
    """A failure as plain data, which every checkpointer can store. Its keys read as attributes."""

    def __getattr__(self, name: str) -> object:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class GuardState(MessagesState):
    """`MessagesState` plus the guards' keys. Subclass it to add your own.

    Example:
        >>> from langgraph.graph import StateGraph
        >>> class State(GuardState):
        ...     customer_id: str
        >>> {"messages", "status", "customer_id"} <= StateGraph(State).channels.keys()
        True
    """

    status: NotRequired[Annotated[Literal["answered", "blocked"] | None, TurnStatus]]
    retries: NotRequired[Annotated[int, Latest]]
    failures: NotRequired[Annotated[list[dict[str, Any]], Latest]]
    """Why this turn was blocked: `guardrail`, `message` and `broken` for each."""
    documents: NotRequired[Annotated[list[Document], Latest]]
    """The sources that output guardrails check the answer against."""
    dropped_documents: NotRequired[Annotated[int, Latest]]
    """In the prebuilt graph, how many retrieved documents a guard kept from the model."""
    structured_response: NotRequired[Annotated[Any, Latest]]
    guard: NotRequired[Annotated[dict[str, Any], Latest]]
    """The guards' own bookkeeping. `guard["record"]` is this turn's audit record."""


def values_of(state: object) -> Mapping[str, Any]:
    """The state as a mapping, whether it is a dict, a Pydantic model or a dataclass."""
    return state if isinstance(state, Mapping) else fields_of(state) or {}


def route_guard(state: object) -> Route:
    """Where to go after a guard node: `"pass"`, `"retry"` or `"block"`.

    Give it to `add_conditional_edges`, with a node for each route.

    Args:
        state: The graph's state, which subclasses `GuardState`.

    Raises:
        TypeError: If no guard node has run before it.

    Example:
        >>> from langgraph.graph import END, START, StateGraph
        >>> from langguard import InputGuard, Result
        >>> from langguard.graph import InputGuardNode
        >>> builder = StateGraph(GuardState)
        >>> _ = builder.add_node("check", InputGuardNode(InputGuard(lambda _: Result.fatal("no"))))
        >>> _ = builder.add_node("reply", lambda state: {"messages": [("ai", "Hello.")]})
        >>> _ = builder.add_edge(START, "check")
        >>> _ = builder.add_conditional_edges("check", route_guard, {"pass": "reply", "block": END})
        >>> builder.compile().invoke({"messages": ["Hi"]})["status"]
        'blocked'
    """
    guard = values_of(state).get("guard")
    if not guard:
        raise TypeError(
            "route_guard found no verdict: it must follow a guard node, in a graph whose state "
            "subclasses GuardState"
        )
    route: Route = guard["route"]
    return route
