"""Put real values into what leaves a graph, whose state keeps the placeholders."""

from collections.abc import Callable

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage

from langguard.core.redaction.applying import Redaction
from langguard.core.run.context import RunContext
from langguard.core.support import shapes
from langguard.core.support.steps import Steps
from langguard.graph.turn import EntryState


class Restoring:
    """Puts the vault's values into the answers in a stream's chunks.

    Streamed tokens are left alone, since they were restored as the model wrote them.

    Args:
        is_answer: Whether a state key holds an answer. `None` asks about a value with no key.
    """

    def __init__(self, run_context: RunContext, is_answer: Callable[[str | None], bool]) -> None:
        self._run_context = run_context
        self._is_answer = is_answer
        # By `id()`, each message and its restored copy. Holding the first keeps its id in use.
        self._done: dict[int, tuple[AIMessage, object]] = {}

    def open(self) -> Steps[None]:
        for restorer in self._run_context.part(EntryState).restorers or ():
            try:
                yield from self._run_context.vaults.open(restorer)
            except Exception:  # the turn is blocked for it, and placeholders stay as they are
                continue

    def __call__(self, chunk: object) -> object:
        run_context = self._run_context
        self._redactions = [
            Redaction(restorer, known)
            for restorer in run_context.part(EntryState).restorers or ()
            if (known := run_context.vaults.opened(restorer))
        ]
        return self._within(chunk, self._is_answer(None)) if self._redactions else chunk

    def _within(self, value: object, is_answer: bool = False) -> object:
        if type(value) is list or type(value) is tuple:
            # Each step of a graph repeats the whole conversation, so plain messages are skipped.
            return type(value)(
                [item if _is_plain(item) else self._within(item, is_answer) for item in value]
            )
        if isinstance(value, BaseMessage):
            if not isinstance(value, AIMessage) or isinstance(value, AIMessageChunk):
                return value
            if id(value) not in self._done:
                self._done[id(value)] = (value, self._apply(value))
            return self._done[id(value)][1]
        named = shapes.fields_of(value)
        if named is None or not (type(value) is dict or "messages" in named):
            return self._apply(value) if is_answer else value
        if "parent_config" in named:  # a checkpoint, which LangGraph's server stores as it streams
            return value
        # Where only named keys hold answers, all that is inside such a key is the answer.
        is_inside_answer = is_answer and not self._is_answer(None)
        changes = {
            key: self._within(item, self._is_answer(key) or is_inside_answer)
            for key, item in named.items()
        }
        return shapes.updated(value, changes)

    def _apply(self, value: object) -> object:
        for redaction in self._redactions:
            value = redaction.apply(value)
        return value


def _is_plain(item: object) -> bool:
    """Whether it is a message with nothing to restore, as nearly all of a conversation is."""
    if type(item) is not AIMessage:
        return type(item) is HumanMessage
    text = item.content
    return type(text) is str and not ("<" in text or item.tool_calls or item.additional_kwargs)
