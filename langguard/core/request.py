"""What a guardrail is asked to check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, ToolCall
from langchain_core.runnables.config import RunnableConfig

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

Source: TypeAlias = Literal["user", "document", "tool", "model"]


@dataclass(frozen=True, repr=False)
class Request:
    """One text and what surrounds it. Its `repr` shows no content."""

    text: str
    """The text to check, after every earlier rewrite."""
    message: BaseMessage | None = None
    """The message that holds the text, if there is one."""
    history: Sequence[BaseMessage] = ()
    """The messages before it, system prompt included. For an answer: all that the model got."""
    documents: Sequence[Document] = ()
    variables: Mapping[str, Any] = field(default_factory=dict)
    """Template variables in a pipe; the state in a graph."""
    source: Source = "user"
    attempt: int = 0
    """How many answers were rejected before this one."""
    config: RunnableConfig = field(default_factory=RunnableConfig)
    tool_call: ToolCall | None = None
    value: Any = None
    """What an earlier guardrail, such as `Json`, parsed from the text."""
    tool: "BaseTool | None" = None
    """The tool that `tool_call` names, where the wiring has it."""
    callers: Sequence[BaseMessage] = ()
    """In a sub-agent, the history of the agents above it, outermost first. The human messages in
    `history` are then a task that a model wrote."""

    def replace(self, **changes: Any) -> "Request":
        """A copy with other fields. `dataclasses.replace` takes five times as long."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **changes)
        return copy

    def __repr__(self) -> str:
        return f"Request(source={self.source!r}, attempt={self.attempt}, chars={len(self.text)})"
