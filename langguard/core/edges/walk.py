"""Change the strings in anything that a state can hold, and nothing else about it."""

import copy
import dataclasses
from collections import deque
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, TypeAlias, TypeVar

from langchain_core.messages import BaseMessage
from pydantic import BaseModel

from langguard.core.redaction.attachments import Attachment, Block, attachment_in, guarded_block
from langguard.core.redaction.blocks import is_opaque
from langguard.core.redaction.fields import PLAIN_METADATA, is_plain

T = TypeVar("T")
Change: TypeAlias = Callable[[str, str | None, str | None], str]
"""Gets a string, the key that it stands under, and the type of the message that it is in."""

MODEL_MESSAGES = ("ai", "AIMessageChunk")

_ATOMS = frozenset({int, float, bool, bytes, type(None)})
_OF_MESSAGE = "content", "additional_kwargs", "tool_calls", "invalid_tool_calls", "tool_call_chunks"
_USER_DATA = frozenset({"args", "input", "json", "parsed"})
KEY = ""
"""Stands for the key of a string that is itself a key."""


class Walk:
    """Passes each string in a value through `change`.

    What does not change is returned as the same object, and what does keeps its type.

    Args:
        files: Gives the block to put in place of an attached file, which may be its own.
        blocks: Gives what to put in place of any dict, or `None` to walk it.
    """

    def __init__(
        self,
        change: Change,
        files: Callable[[Attachment], Block] | None = None,
        *,
        blocks: Callable[[Block], Block | None] | None = None,
    ) -> None:
        self._change = change
        self._files = files
        self._blocks = blocks
        self._open: set[int] = set()
        self._within: str | None = None

    def value(self, value: Any, key: str | None = None, *, of_provider: bool = False) -> Any:
        kind = type(value)
        if kind is str or (isinstance(value, str) and not isinstance(value, Enum)):
            return self._text(value, key)
        if kind in _ATOMS or id(value) in self._open:
            return value
        if isinstance(value, BaseMessage):
            return self.message(value)
        self._open.add(id(value))
        try:
            if isinstance(value, dict):
                return self._dict(value, of_provider)
            if isinstance(value, list | tuple | set | frozenset | deque):
                return self._collection(value, key, of_provider)
            if isinstance(value, BaseException):
                return self._error(value)
            return self._object(value)
        finally:
            self._open.discard(id(value))

    def message(self, message: BaseMessage) -> BaseMessage:
        fields = vars(message)
        outer = self._within
        self._within = fields["type"]
        new: dict[str, object]
        if type(fields["content"]) is str and is_plain(fields):
            new = {"content": self._text(fields["content"], None)}
        else:
            names = (name for name in _OF_MESSAGE if fields.get(name))
            new = {name: self.value(fields[name], of_provider=True) for name in names}
            new["response_metadata"] = self._metadata(fields["response_metadata"])
            own = "artifact" if message.type == "tool" else "name"
            new[own] = self.value(fields.get(own))
        self._within = outer
        changes = {name: item for name, item in new.items() if item is not fields.get(name)}
        return message.model_copy(update=changes) if changes else message

    def _text(self, text: str, key: str | None) -> str:
        new = self._change(text, key, self._within) if text else text
        return text if new == text else new

    def _metadata(self, metadata: dict[str, object]) -> dict[str, object]:
        rest = {key: item for key, item in metadata.items() if key not in PLAIN_METADATA}
        new = self.value(rest, of_provider=True)
        return metadata if new is rest else metadata | new

    def _dict(self, value: dict[Any, Any], of_provider: bool) -> object:
        if "configurable" in value:  # a config, whose ids must stay usable
            return value
        if self._blocks and (block := self._blocks(value)):
            return block
        if (of_provider or "type" in value) and (attachment := attachment_in(value)):
            block = self._files(attachment) if self._files and not attachment.is_link else value
            if block is not value:
                return block
            of_provider = True
        pairs = []
        is_same = True
        for key, item in value.items():
            name = key if type(key) is str else None
            new_key = key
            new = item
            if not of_provider:
                new_key = self.value(key, KEY)
                new = self.value(item, name)
            elif not is_opaque(value, str(key), item):
                is_data = key in _USER_DATA and not isinstance(item, str)
                new = self.value(item, of_provider=not is_data)
            is_same = is_same and new is item and new_key is key
            pairs.append((new_key, new))
        if is_same:
            return value
        other = copy.copy(value)
        other.clear()
        other.update(pairs)
        return other

    def _collection(self, value: Any, key: str | None, of_provider: bool) -> object:
        items = [self.value(item, key, of_provider=of_provider) for item in value]
        if all(new is old for new, old in zip(items, value, strict=True)):
            return value
        if isinstance(value, deque):
            return deque(items, value.maxlen)
        return value._make(items) if hasattr(value, "_make") else type(value)(items)

    def _error(self, error: BaseException) -> BaseException:
        """A copy of the same type, unless that would still show the old text."""
        old = [error.args, vars(error), error.__cause__, error.__context__]
        new = self.value(old)
        if new is old and self._text(text := str(error), None) is text:
            return error
        try:
            other = type(error).__new__(type(error))
            other.args = new[0]
            vars(other).update(new[1])
            is_clean = self._text(text := str(other), None) is text
        except Exception:
            is_clean = False
        if not is_clean:
            other = RuntimeError(f"{type(error).__name__}: {self._text(str(error), None)}")
        other.__cause__, other.__context__ = new[2:]
        other.__suppress_context__ = error.__suppress_context__
        return other.with_traceback(error.__traceback__)

    def _object(self, value: object) -> object:
        old = dict(_fields_of(value))
        new = {name: self.value(item, name) for name, item in old.items()}
        changes = {name: item for name, item in new.items() if item is not old[name]}
        if not changes:
            return value
        if isinstance(value, BaseModel):
            return value.model_copy(update=changes)
        other = copy.copy(value)
        for name, item in changes.items():
            object.__setattr__(other, name, item)  # it may be frozen
        return other


def walk(value: T, change: Change, *, files: bool = False) -> T:
    """Pass each string in `value` through `change`. With `files`, attached files' text too."""

    def as_text(attachment: Attachment) -> Block:
        return guarded_block(attachment, lambda text: change(text, None, None))

    return Walk(change, as_text if files else None).value(value)  # type: ignore[no-any-return]


def all_text(value: object) -> str:
    """Every string in `value`, one to a line."""
    texts: list[str] = []

    def collect(text: str, key: str | None, within: str | None) -> str:
        texts.append(text)
        return text

    walk(value, collect)
    return "\n".join(texts)


def _fields_of(value: object) -> Iterable[tuple[str, object]]:
    """The fields of the objects that LangGraph's serializer takes apart."""
    if isinstance(value, BaseModel):
        return [*vars(value).items(), *(value.model_extra or {}).items()]
    if isinstance(value, type):
        return ()
    if dataclasses.is_dataclass(value):
        names: Iterable[str] = [each.name for each in dataclasses.fields(value)]
    elif hasattr(value, "get_secret_value"):
        names = ["_secret_value"]
    elif type(value).__module__.startswith(("langgraph.types", "langgraph.store")):
        names = "arg", "value"  # of a `Send`, and of a store's item
    else:
        names = ()
    return [(name, getattr(value, name)) for name in names if hasattr(value, name)]
