"""Small facts about LangChain's messages and conversations."""

import dataclasses
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall, ToolMessage
from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_json

STAND_IN = "[Attached file"
"""How the text that stands for an attached file begins."""


def is_text(block: str | Mapping[str, Any]) -> bool:
    """Whether a content block is the message's own words, in any provider's spelling."""
    return isinstance(block, str) or (
        isinstance(block.get("text"), str)
        and block.get("type") in ("text", "input_text", "output_text", None)
        and not block["text"].startswith(STAND_IN)
    )


def block_text(block: Any) -> str:
    return block if isinstance(block, str) else block["text"]


def text_of(message: BaseMessage) -> str:
    content = message.content
    if type(content) is str:
        return content
    return "".join(block_text(block) for block in content if is_text(block))


def is_system(message: BaseMessage) -> bool:
    kind = message.type
    return kind == "system" or (kind == "chat" and vars(message)["role"] in ("system", "developer"))


def is_result(message: BaseMessage) -> bool:
    return message.type in ("tool", "function")


def is_question(message: BaseMessage) -> bool:
    """Whether a message counts as the user's. One of an unknown kind does."""
    return message.type == "human" or not (
        isinstance(message, AIMessage)
        or message.type == "remove"
        or is_result(message)
        or is_system(message)
    )


def calls_tools(message: BaseMessage | None) -> bool:
    return isinstance(message, AIMessage) and bool(message.tool_calls or message.invalid_tool_calls)


def turn_start(messages: Sequence[BaseMessage]) -> int:
    """Where this turn begins: after the last answer that something else follows."""
    index = len(messages)
    while index and isinstance(messages[index - 1], AIMessage):
        index -= 1
    while index and (messages[index - 1].type != "ai" or calls_tools(messages[index - 1])):
        index -= 1
    return index


def without_stray_refusals(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Drop each refusal whose question is gone: providers demand that roles alternate."""
    kept: list[BaseMessage] = []
    for message in messages:
        refusal = message.type == "ai" and note_of(message).get("status") == "blocked"
        if not refusal or (kept and (is_question(kept[-1]) or is_result(kept[-1]))):
            kept.append(message)
    return kept


def with_calls_closed(messages: Sequence[BaseMessage], why: str) -> list[BaseMessage]:
    """Add an error result for each unanswered tool call, as providers demand one."""
    answered = {each.tool_call_id for each in messages if isinstance(each, ToolMessage)}
    result: list[BaseMessage] = []
    waiting: list[ToolCall] = []
    for message in messages:
        if not isinstance(message, ToolMessage):
            result += [error_result(call, why) for call in waiting]
            calls = message.tool_calls if isinstance(message, AIMessage) else ()
            waiting = [call for call in calls if call["id"] not in answered]
        result.append(message)
    return result


def without_orphans(messages: Sequence[Any]) -> list[BaseMessage | None]:
    """With `None` for each call that has lost a result, and each result that has lost its call."""
    answered = {getattr(each, "tool_call_id", "") for each in messages}
    calls = [{call["id"] for call in getattr(each, "tool_calls", ())} for each in messages]
    whole = {None}.union(*(ids for ids in calls if ids <= answered))
    pairs = zip(messages, calls, strict=True)
    return [m if {getattr(m, "tool_call_id", None), *ids} <= whole else None for m, ids in pairs]


def error_result(call: ToolCall, why: str, **fields: object) -> ToolMessage:
    return ToolMessage(
        f"Error: {why}", tool_call_id=call["id"] or "", name=call["name"], status="error", **fields
    )


def as_chunk(message: BaseMessage, **changes: Any) -> AIMessageChunk:
    fields = {name: value for name, value in message if name != "type"}
    return AIMessageChunk(**{**fields, **changes})


def new_id() -> str:
    return os.urandom(16).hex()


def note_of(message: BaseMessage) -> Mapping[str, Any]:
    return message.response_metadata.get("langguard") or {}


def with_note(message: AIMessage, note: Mapping[str, object]) -> AIMessage:
    """Tell the caller what the guard did, under `response_metadata["langguard"]`."""
    metadata = {**message.response_metadata, "langguard": dict(note)}
    return message.model_copy(update={"response_metadata": metadata})


def with_value(message: AIMessage, value: object) -> AIMessage:
    """Carry a parsed value where LangChain's own structured output does."""
    extra = {key: item for key, item in message.additional_kwargs.items() if key != "parsed"}
    if value is not None:
        extra["parsed"] = value
    return message.model_copy(update={"additional_kwargs": extra})


def as_json(value: object) -> str:
    return to_json(value, by_alias=True, fallback=str).decode()


def reparse(like: object, text: str) -> Any:
    """Read `text` as a value of the same type as `like`. Raises `ValueError` if it is not one."""
    if isinstance(like, BaseModel):
        return type(like).model_validate_json(text, by_alias=True, by_name=True)
    if dataclasses.is_dataclass(like):
        return TypeAdapter(type(like)).validate_json(text)
    return _retyped(like, json.loads(text))


def _retyped(like: object, value: object) -> object:
    """A JSON `value` with the types that its parts have in `like`."""
    if isinstance(like, Mapping) and isinstance(value, dict):
        keys = {str(key): key for key in like}
        named = ((keys.get(name, name), item) for name, item in value.items())
        return {key: _retyped(like.get(key), item) for key, item in named}
    if isinstance(like, list | tuple | set | frozenset) and isinstance(value, list):
        if len(like) != len(value):
            return tuple(value) if type(like) is tuple else value
        return getattr(like, "_make", type(like))(map(_retyped, like, value))
    if type(like) is not type(value) and json.loads(as_json(like)) == value:
        return like
    has_fields = isinstance(like, BaseModel) or dataclasses.is_dataclass(like)
    return reparse(like, json.dumps(value)) if has_fields else value
