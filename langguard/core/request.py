"""What a guardrail is asked to check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, ToolCall
from langchain_core.runnables.config import RunnableConfig

from langguard.core.verdict import Stage

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

    from langguard.core.edges.tags import Tags
    from langguard.core.run.context import RunContext

T = TypeVar("T")
Source: TypeAlias = Literal["user", "document", "tool", "definition", "model"]
STAGES: dict[Source, tuple[Stage, ...]] = {
    "user": ("input",),
    "document": ("document",),
    "tool": ("tool_result",),
    "definition": ("tool_result",),
    "model": ("output", "tool_call"),
}
CONTEXT_KEY = "__langguard_record"
"""The `configurable` key under which the guards of one request share its `RunContext`."""
REQUEST_KEY = "__langguard_request"
"""The key under which documents, variables and callers reach later guards."""
ENCLOSING_TAGS = "__langguard_tags"
"""The key under which a guarded model call lists the placeholders that it will restore."""
_PER_REQUEST = ("__", "checkpoint_", "run_id", "langgraph_request_id")


@dataclass(frozen=True, repr=False)
class Request:
    """The text that a guardrail is to check, and what surrounds it. Its `repr` shows no content.

    Guards build it. Build one yourself to test a guardrail: only `text` is required.

    Example:
        >>> from langguard import Request
        >>> request = Request("Refunds take five days.", source="model")
        >>> request.text
        'Refunds take five days.'
        >>> request
        Request(source='model', attempt=0, chars=23)
    """

    text: str
    """The text to check, after every earlier rewrite."""
    message: BaseMessage | None = None
    """The message that holds the text, if there is one."""
    history: Sequence[BaseMessage] = ()
    """The messages before it, system prompt included. For an answer: all that the model got."""
    documents: Sequence[Document] = ()
    """The sources that were retrieved for this request."""
    variables: Mapping[str, Any] = field(default_factory=dict)
    """Template variables in a pipe; the state in a graph."""
    source: Source = "user"
    """Where the text came from. `"definition"` is a tool's description."""
    attempt: int = 0
    """How many answers were rejected before this one."""
    config: RunnableConfig = field(default_factory=RunnableConfig)
    """The run's config. Pass it on to any model that the guardrail calls."""
    tool_call: ToolCall | None = None
    """The tool call that is being checked, or whose result is."""
    value: Any = None
    """What an earlier guardrail, such as `Json`, parsed from the text."""
    tool: "BaseTool | None" = None
    """The tool that `tool_call` names, if the guard has access to it."""
    callers: Sequence[BaseMessage] = ()
    """In a sub-agent, the history of the agents above it, outermost first. The human messages in
    `history` are then a task that a model wrote."""

    offset: int = 0
    """When an answer is judged sentence by sentence, how many characters came before `text`."""
    shown: "Tags | None" = None
    """Internal: the placeholders that the model was sent, if `text` is its answer."""
    is_typed: bool = True
    """Internal: false where the human messages are the program's work, not the user's."""
    is_by_program: bool = False
    """Internal: true for an answer that a node's own code wrote, and no model."""
    is_trusted: bool = False
    """Internal: true for the result of a tool that is named in `trusted`."""

    @property
    def run_context(self) -> "RunContext":
        """Internal: the state that the guards of this request share."""
        return self.config["configurable"][CONTEXT_KEY]  # type: ignore[no-any-return]

    def conceal(self, value: T) -> T:
        """Internal: `value` with placeholders, for a model, a judge or a log."""
        run_context = self.run_context
        if run_context.edges is not None:
            mask = (
                run_context.edges.for_tracers
                if self.shown is None
                else run_context.edges.for_model(self.shown)
            )
            value = mask(value)
        return run_context.conceal(value)

    def replace(self, **changes: Any) -> "Request":
        """A copy with other fields. `dataclasses.replace` takes five times as long."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **changes)
        return copy

    def __repr__(self) -> str:
        return f"Request(source={self.source!r}, attempt={self.attempt}, chars={len(self.text)})"


def request_in(config: RunnableConfig) -> Request:
    """A request with no text yet, and what the enclosing pipe or tool call knows."""
    known: Request | None = config["configurable"].get(REQUEST_KEY)
    return Request("", config=config) if known is None else known.replace(config=config)


def caller_of(config: RunnableConfig) -> dict[str, Any]:
    """The plain settings that say who is asking, and that outlast one request."""
    given = config["configurable"].items()
    return {k: v for k, v in given if type(v) in (str, int) and not k.startswith(_PER_REQUEST)}


def configured(config: Any, values: Mapping[str, Any]) -> RunnableConfig:
    return config | {"configurable": {**config.get("configurable", {}), **values}}  # type: ignore[no-any-return]
