"""The model's edge: a prompt with placeholders, numbered anew for each call.

A message's text depends only on the messages before it. So a provider gets earlier turns exactly
as it did before, from any worker, which prompt caches and Claude's signed thinking rely on.
"""

import copy
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

from langchain_core.messages import BaseMessage

from langguard.core.edges.ledger import Ledger, Origin, Value, replaced
from langguard.core.edges.tags import Tags
from langguard.core.edges.walk import walk
from langguard.core.redaction.fields import map_message
from langguard.core.redaction.placeholders import PLACEHOLDER
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.thinking import with_own_thinking
from langguard.core.support.messages import is_system

Hiders: TypeAlias = Callable[[BaseMessage], Sequence[Redactor]]


@dataclass
class _Prompt:
    """A prompt that has been hidden, and that the next call in a tool loop goes on from."""

    tags: Tags
    hiders: Hiders
    real: list[tuple[BaseMessage, object]] = field(default_factory=list)
    """Each message, with a copy of what it said, since a node may change one in place."""
    hidden: list[BaseMessage] = field(default_factory=list)
    first_found: dict[Value, int] = field(default_factory=dict)
    """By value, the index of the first message in which a detector finds it."""
    entities: dict[Value, str] = field(default_factory=dict)
    """What it took the value for there, so that a later message cannot rename a placeholder."""
    issued: int = 0

    def hide(self, value: Value, spelling: str) -> str:
        return self.tags.hide(value, spelling, self.entities.get(value))

    def is_start_of(self, messages: Sequence[BaseMessage]) -> bool:
        if len(self.real) > len(messages) or self.issued != len(self.tags):
            return False
        pairs = zip(self.real, messages, strict=False)
        return all((old is new or old == new) and said == _said(new) for (old, said), new in pairs)


class PromptHider:
    def __init__(self, ledger: Ledger) -> None:
        self.hidden_texts: set[str] = set()
        """The texts that models were sent, and that no other reader need search again."""
        self._ledger = ledger
        self._last: _Prompt | None = None
        self._lock = threading.Lock()

    def hide(
        self, messages: Sequence[BaseMessage], hiders: Hiders, *, for_caller: bool
    ) -> tuple[list[BaseMessage], Tags]:
        """`messages` as the model is to get them, and the placeholders that they hold."""
        with self._lock:
            prompt = self._last
            self._last = None
        goes_on = prompt and (prompt.hiders, prompt.tags.for_caller) == (hiders, for_caller)
        if prompt is None or not goes_on or not prompt.is_start_of(messages):
            prompt = _Prompt(Tags(for_caller=for_caller), hiders)
        new = list(enumerate(messages))[len(prompt.real) :]
        for index, message in new:
            map_message(_sent(message), partial(self._find, prompt, index, hiders(message)))
        for index, message in new:
            prompt.hidden.append(self._hidden(prompt, index, message))
            said = _said(message)
            prompt.real.append((message, said if type(said) is str else copy.deepcopy(said)))
        prompt.tags.begin_call(messages)
        prompt.issued = len(prompt.tags)
        hidden = list(prompt.hidden)
        self._last = prompt
        return hidden, prompt.tags

    def _find(self, prompt: _Prompt, index: int, hiders: Sequence[Redactor], text: str) -> str:
        for span in self._ledger.detected_by_all(hiders, text):
            prompt.entities.setdefault(span.item, self._ledger.entity_at(text, span))
            for value in span.item, *span.item.parts:
                prompt.first_found.setdefault(value, index)
        return text

    def _hidden(self, prompt: _Prompt, index: int, message: BaseMessage) -> BaseMessage:
        by_model = message.type == "ai"
        hiders = prompt.hiders(message)
        for_system = is_system(message)

        def is_known_by_now(value: Value) -> bool:
            first = prompt.first_found.get(value)
            if first is None:  # the request has met it outside this prompt
                return value.origin is not Origin.UNKNOWN
            # Retrieved text often stands in the system prompt, ahead of the question about it.
            return first <= index or (for_system and value.is_distinctive)

        def hide(text: str) -> str:
            known = self._ledger.known(text, by_model=by_model) if self._ledger else []
            spans = [each for each in known if is_known_by_now(each.item)]
            spans += self._ledger.detected_by_all(hiders, text)
            hidden = replaced(text, spans, prompt.hide) if spans else text
            self.hidden_texts.add(hidden)
            return hidden

        sent = _sent(message)
        hidden = map_message(_with_tags_apart(sent, prompt.tags), hide)
        return with_own_thinking(hidden, sent) if by_model else hidden


def _sent(message: BaseMessage) -> BaseMessage:
    """A result's artifact is for the program alone, and no model is sent it."""
    has_artifact = vars(message).get("artifact") is not None
    return message.model_copy(update={"artifact": None}) if has_artifact else message


def _said(message: BaseMessage) -> object:
    fields = vars(message)
    calls = fields.get("tool_calls")
    return (fields["content"], calls) if calls else fields["content"]


def _with_tags_apart(message: BaseMessage, tags: Tags) -> BaseMessage:
    """A placeholder that this call did not issue is just text, and must never be restored."""
    said = _said(message)
    if type(said) is str and "<" not in said:
        return message

    def keep_apart(match: re.Match[str]) -> str:
        return tags.keep_apart(match[0], by_model=message.type == "ai")

    def change(text: str, key: str | None, within: str | None) -> str:
        return PLACEHOLDER.sub(keep_apart, text) if "<" in text else text

    def change_block(block: object) -> object:
        kind = block.get("type") if isinstance(block, dict) else None
        is_thought = str(kind).startswith(("thinking", "reasoning"))  # it was never restored
        return block if is_thought else walk(block, change, files=True)

    content = message.content
    changes = {
        "content": change(content, None, None)
        if isinstance(content, str)
        else [change_block(block) for block in content]
    }
    if calls := vars(message).get("tool_calls"):
        changes["tool_calls"] = walk(calls, change)
    is_same = all(new == getattr(message, name) for name, new in changes.items())
    return message if is_same else message.model_copy(update=changes)
