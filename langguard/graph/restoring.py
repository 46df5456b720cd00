"""Put real values into what leaves a graph, whose state keeps the placeholders."""

from collections.abc import Callable
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage

from langguard.core.redaction.applying import Redaction
from langguard.core.run.context import RunContext
from langguard.core.support import shapes
from langguard.core.support.steps import Steps
from langguard.graph.turn import EntryState


class Restoring:
    """Puts the vault's values into the answers in a stream's chunks. Tokens have them already."""

    def __init__(self, run_context: RunContext, is_answer: Callable[[Any], bool]) -> None:
        self._run_context, self._is_answer = run_context, is_answer
        self._done: dict[int, tuple[Any, Any]] = {}

    def open(self) -> Steps[None]:
        for restorer in self._run_context.part(EntryState).restorers or ():
            try:
                yield from self._run_context.vaults.open(restorer)
            except Exception:  # the turn is blocked for it, and placeholders stay as they are
                continue

    def __call__(self, chunk: Any) -> Any:
        run_context = self._run_context
        self._redactions = [
            Redaction(restorer, known)
            for restorer in run_context.part(EntryState).restorers or ()
            if (known := run_context.vaults.opened(restorer))
        ]
        return self._within(chunk, self._is_answer(None)) if self._redactions else chunk

    def _within(self, value: Any, is_answer: bool = False) -> Any:
        if type(value) in (list, tuple):  # each step of a graph repeats the whole conversation
            return type(value)(
                [item if _is_plain(item) else self._within(item, is_answer) for item in value]
            )
        if isinstance(value, BaseMessage):
            is_whole = isinstance(value, AIMessage) and not isinstance(value, AIMessageChunk)
            if is_whole and id(value) not in self._done:
                self._done[id(value)] = value, self._apply(value)
            return self._done[id(value)][1] if is_whole else value
        named = shapes.fields_of(value)
        if named is None or not (type(value) is dict or "messages" in named):
            return self._apply(value) if is_answer else value
        if "parent_config" in named:  # a checkpoint, which LangGraph's server stores as it streams
            return value
        changes = {
            key: self._within(
                item, self._is_answer(key) or (is_answer and not self._is_answer(None))
            )
            for key, item in named.items()
        }
        return shapes.updated(value, changes)

    def _apply(self, value: Any) -> Any:
        for redaction in self._redactions:
            value = redaction.apply(value)
        return value


def _is_plain(item: Any) -> bool:
    """Whether it is a message with nothing to restore, as nearly all of a conversation is."""
    if type(item) is not AIMessage:
        return type(item) is HumanMessage
    text = item.content
    return type(text) is str and not ("<" in text or item.tool_calls or item.additional_kwargs)
