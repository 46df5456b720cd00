"""Put real values into what leaves a graph, whose state keeps the placeholders."""

from collections.abc import Callable
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage

from langguard.core import shapes
from langguard.core.record import Record
from langguard.core.redaction.applying import Redaction
from langguard.core.steps import Steps
from langguard.graph.turn import Entered


class Restoring:
    """Puts the vault's values into the answers in a stream's chunks. Tokens have them already."""

    def __init__(self, record: Record, is_answer: Callable[[Any], bool]) -> None:
        self._record, self._is_answer = record, is_answer
        self._done: dict[int, tuple[Any, Any]] = {}

    def open(self) -> Steps[None]:
        for restorer in self._record.part(Entered).restorers or ():
            try:
                yield from self._record.open(restorer)
            except Exception:  # the turn is blocked for it, and placeholders stay as they are
                continue

    def __call__(self, chunk: Any) -> Any:
        record = self._record
        self._redactions = [
            Redaction(restorer, known)
            for restorer in record.part(Entered).restorers or ()
            if (known := record.opened(restorer))
        ]
        return self._within(chunk, self._is_answer(None)) if self._redactions else chunk

    def _within(self, value: Any, is_answer: bool = False) -> Any:
        if isinstance(value, AIMessageChunk):
            return value
        if isinstance(value, BaseMessage):
            if id(value) not in self._done:
                self._done[id(value)] = value, self._restored(value)
            return self._done[id(value)][1]
        if type(value) in (list, tuple):  # each step of a graph repeats the whole conversation
            done = map(self._done.get, map(id, value))
            pairs = zip(value, done, strict=True)
            return type(value)([d[1] if d else self._within(item, is_answer) for item, d in pairs])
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

    def _restored(self, message: BaseMessage) -> BaseMessage:
        if not isinstance(message, AIMessage):
            return message
        plain = type(message.content) is str and not (
            message.tool_calls or message.additional_kwargs
        )
        return message if plain and "<" not in message.content else self._apply(message)

    def _apply(self, value: Any) -> Any:
        for redaction in self._redactions:
            value = redaction.apply(value)
        return value
