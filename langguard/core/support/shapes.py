"""Open a caller's value into messages, and close it again in the caller's own form."""

import copy
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    ToolCall,
    convert_to_messages,
    convert_to_openai_messages,
    message_chunk_to_message,
)
from langchain_core.prompt_values import ChatPromptValue, PromptValue
from pydantic import BaseModel

from langguard.core.support.messages import as_json, reparse, text_of

DOCUMENT_KEYS = frozenset({"context", "documents", "docs", "sources"})
"""Template variables that hold sources, even when they are plain text."""
QUESTION_KEYS = ("question", "input", "query", "prompt")
"""Where a state or a chain's input usually has the user's words, if not in `messages`."""
ANSWER_KEYS = ("answer", "output", "result", "response", "generation")

Path = tuple[Hashable, ...]
"""The keys and indexes that lead to a value inside another."""


def documents_in(variables: Mapping[str, object]) -> list[Document]:
    found = []
    for key, value in variables.items():
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, Document):
                found.append(item)
            elif key in DOCUMENT_KEYS and isinstance(item, str) and item:
                found.append(Document(item))
            elif key in DOCUMENT_KEYS and isinstance(item, dict) and "page_content" in item:
                found.append(Document(item["page_content"], metadata=item.get("metadata", {})))
    return found


def are_documents(value: object) -> bool:
    if not isinstance(value, list | tuple):
        return False
    return len(value) > 0 and all(isinstance(item, Document) for item in value)


def fields_of(value: object) -> Mapping[Any, Any] | None:
    """A mapping, a Pydantic model or a dataclass as a mapping. Anything else gives `None`."""
    if isinstance(value, BaseModel) and not isinstance(value, BaseMessage | Document):
        return dict(value)
    if is_dataclass(value) and not isinstance(value, type):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    return value if isinstance(value, Mapping) else None


def updated(value: object, changes: Mapping[Any, object]) -> Any:
    """A copy of a list, a mapping, a Pydantic model or a dataclass, with `changes`."""
    if isinstance(value, list | tuple):
        return type(value)([changes.get(index, item) for index, item in enumerate(value)])
    if isinstance(value, Mapping):
        return {**value, **changes}
    if isinstance(value, BaseModel):
        return value.model_copy(update=changes)
    value = copy.copy(value)
    for name, item in changes.items():
        object.__setattr__(value, name, item)  # it may be frozen
    return value


def messages_in(value: object, *, texts_too: bool = False) -> list[BaseMessage]:
    """The conversation that `value` is, in any spelling. Empty if it is none."""
    if isinstance(value, PromptValue):
        return value.to_messages()
    items: list[Any] = value if isinstance(value, list) else [value]
    if isinstance(value, tuple) and not (len(value) == 2 and isinstance(value[0], str)):
        items = list(value)
    kinds = BaseMessage | Mapping | tuple | list | (str if texts_too else BaseMessage)
    if not all(isinstance(item, kinds) for item in items):
        return []
    try:
        return convert_to_messages(items)
    except (ValueError, TypeError, NotImplementedError):
        return []


def spelled_like(given: object, before: Sequence[BaseMessage], after: Sequence[Any]) -> Any:
    """`after` in the form of `given`, from which `before` was made.

    A `None` in `after` is a message that is left out, and those past the end of `before` are new.
    """
    if len(before) == len(after) and all(a is b for a, b in zip(after, before, strict=True)):
        return given
    kept = [message for message in after if message is not None]
    if isinstance(given, PromptValue):
        return ChatPromptValue(messages=kept)
    if not isinstance(given, list | tuple) or len(given) != len(before):  # a single message
        if len(kept) != 1:
            kept = [before[0].model_copy(update={"content": "\n\n".join(map(text_of, kept))})]
        return _spelled(given, before[0], kept[0])
    old = [_spelled(*each) for each in zip(given, before, after, strict=False) if each[2]]
    return [*old, *(_spelled(given[-1], None, new) for new in after[len(before) :])]


def _spelled(item: Any, before: BaseMessage | None, after: BaseMessage) -> object:
    """`after`, written as `item` was: a message, a string, a `(role, content)` pair or a dict."""
    if after is before:
        return item
    if isinstance(item, BaseMessage):
        return after
    if before is not None and vars(after) == {**vars(before), "content": after.content}:
        if isinstance(item, str):
            return after.content
        if not isinstance(item, Mapping):
            return type(item)([item[0], after.content])
        if "content" in item:
            return {**item, "content": after.content}
    openai = convert_to_openai_messages(after)
    if not isinstance(item, Mapping):
        pair = before is None and not isinstance(item, str) and len(openai) == 2
        return type(item)([openai["role"], after.content]) if pair else after
    if before is None or "content" not in item:
        return openai
    known = dict(after) | after.additional_kwargs
    if "role" in item:
        known["tool_calls"] = openai.get("tool_calls", [])
    return {key: item[key] if key in ("role", "type") else known.get(key) for key in item}


def question_key(variables: Mapping[str, object]) -> str | None:
    texts = [k for k, item in variables.items() if isinstance(item, str) and k not in DOCUMENT_KEYS]
    chats = [k for k, item in variables.items() if (c := messages_in(item)) and c[-1].type != "ai"]
    keys = "messages", *QUESTION_KEYS, *chats, *texts
    return next((key for key in keys if key in variables), None)


def conversation_of(value: object) -> list[BaseMessage]:
    """What a runnable that is given `value` is being asked."""
    if isinstance(value, Mapping) and not {"role", "content"} <= value.keys():
        return conversation_of(value[key]) if (key := question_key(value)) else []
    return [HumanMessage(value)] if isinstance(value, str) else messages_in(value, texts_too=True)


def with_feedback(
    value: object,
    feedback: Sequence[BaseMessage],
    prepare: Callable[[list[BaseMessage]], Sequence[BaseMessage]] | None = None,
) -> Any:
    """An input with the rejected answer and the instruction after it, in the same shape."""
    if isinstance(value, str):
        said = "\n\n".join(map(text_of, feedback))
        return f"{value}\n\nYour previous answer:\n{said}" if feedback else value
    if not (feedback or prepare):
        return value
    if (named := fields_of(value)) is not None and (key := question_key(named)):
        is_single = key == "messages" and feedback and not isinstance(named[key], list)
        asked = conversation_of(named[key]) if is_single else named[key]
        new = with_feedback(asked, feedback, prepare)
        return value if new is named[key] else updated(value, {key: new})
    if not (history := conversation_of(value)):
        return value
    return spelled_like(value, history, (prepare or list)([*history, *feedback]))


@dataclass(repr=False)
class Draft:
    """A node's or runnable's output, split into its messages and the rest, with `None` for each."""

    messages: list[BaseMessage]
    rest: Any = None
    places: list[tuple[Path, Any]] = field(default_factory=list)
    """For each message, its path in `rest`, and the value that it was made from, if no message."""
    answer_call: ToolCall | None = None
    """The tool call that holds a structured answer."""
    redacts_rest: bool = True
    answered: set[str] = field(default_factory=set)
    """The ids of the tool results that follow the last answer, whether skipped or not."""

    @classmethod
    def of(
        cls,
        output: object,
        skip: Callable[[BaseMessage], bool] = lambda message: False,
        *,
        by_key: bool = False,
    ) -> "Draft":
        """Open `output`. With `by_key`, a text under a key such as `answer` is a message too."""
        draft = cls([], _with_messages_read(output))
        found = []
        for path, message, like in _find(draft.rest, (), by_key):
            if not skip(message):
                found.append((path, message, like))
                if message.type == "ai":
                    draft.answered = set()
            draft.answered.add(getattr(message, "tool_call_id", ""))
        draft.messages = [message for _, message, _ in found]
        draft.places = [(path, like) for path, _, like in found]
        draft.rest = _put(draft.rest, [(path, None) for path, _ in draft.places])
        return draft

    @classmethod
    def of_value(cls, value: object) -> "Draft":
        """A value that holds no message, read as JSON."""
        return cls([AIMessage(as_json(value))], None, [((), [value])])

    @property
    def answers(self) -> list[int]:
        return [i for i, message in enumerate(self.messages) if isinstance(message, AIMessage)]

    def closed(self) -> Any:
        """The value again. Raises `ValueError` if a text no longer fits the type that it had."""
        values = []
        for (path, like), message in zip(self.places, self.messages, strict=True):
            value: Any = message if like is None else text_of(message)
            if like and not isinstance(like, str):
                value = like[0] if value == as_json(like[0]) else reparse(like[0], value)
            values.append((path, value))
        return _put(self.rest, values)


def _with_messages_read(value: object) -> object:
    """`value`, with what a graph would turn into messages turned into them."""
    if isinstance(value, list):
        return [_with_messages_read(item) for item in value]
    named = fields_of(value) or {}
    if isinstance(named.get("messages"), BaseMessage):
        return value
    if named.get("messages") and (read := messages_in(named["messages"], texts_too=True)):
        return updated(value, {"messages": read})
    if "goto" in named and named.get("update") is not None:  # a `Command`
        update = named["update"]
        pairs = isinstance(update, list | tuple) and all(type(each) is tuple for each in update)
        return updated(value, {"update": _with_messages_read(dict(update) if pairs else update)})
    return value


def _find(value: Any, path: Path, by_key: bool) -> Iterator[tuple[Path, BaseMessage, str | None]]:
    if isinstance(value, BaseMessage):
        yield path, message_chunk_to_message(value), None
    elif isinstance(value, str):
        if not path or (by_key and path[-1] in ANSWER_KEYS and value):
            yield path, AIMessage(value), ""
    elif len(path) < 4:
        items = (
            enumerate(value) if type(value) in (list, tuple) else (fields_of(value) or {}).items()
        )
        for key, item in items:
            if key != "goto":
                yield from _find(item, (*path, key), by_key)


def _put(value: object, items: Sequence[tuple[Sequence[Hashable], object]]) -> object:
    """A copy of `value`, with each item at its path."""
    if not items or not items[0][0]:
        return items[0][1] if items else value
    below: dict[Hashable, list[tuple[Sequence[Hashable], object]]] = {}
    for (key, *path), item in items:
        below.setdefault(key, []).append((path, item))
    children: Any = value if isinstance(value, list | tuple) else fields_of(value)
    return updated(value, {key: _put(children[key], each) for key, each in below.items()})
