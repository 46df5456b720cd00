"""Small facts about LangChain's messages."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_json

# An allow-list, because other keys (`logprobs` for one) repeat the raw answer.
_METADATA = frozenset(
    {
        *("id", "object", "created_at", "container", "headers", "langguard", "output_version"),
        *("model", "model_name", "model_provider", "service_tier", "system_fingerprint"),
        *("finish_reason", "normalized_finish_reason", "finish_state", "stop_reason", "stopReason"),
        *("status", "incomplete_details", "done", "done_reason", "token_usage", "usage"),
    }
)


def text_of(message: BaseMessage) -> str:
    content = message.content
    return content if type(content) is str else str(message.text)


def safe_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    if _METADATA.issuperset(metadata):
        return metadata
    return {key: value for key, value in metadata.items() if key in _METADATA}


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


def as_chunk(message: BaseMessage, **changes: Any) -> AIMessageChunk:
    fields = {name: value for name, value in message if name != "type"}
    return AIMessageChunk(**{**fields, **changes})


def with_note(message: AIMessage, note: Mapping[str, Any]) -> AIMessage:
    """Tell the caller what the guard did, under `response_metadata["langguard"]`."""
    metadata = {**message.response_metadata, "langguard": dict(note)}
    return message.model_copy(update={"response_metadata": metadata})


def with_value(message: AIMessage, value: Any) -> AIMessage:
    """Carry a parsed value where LangChain's own structured output does."""
    extra = {key: item for key, item in message.additional_kwargs.items() if key != "parsed"}
    if value is not None:
        extra["parsed"] = value
    return message.model_copy(update={"additional_kwargs": extra})


def as_json(value: Any) -> str:
    return to_json(value, by_alias=True, fallback=str).decode()


def reparse(like: Any, text: str) -> Any:
    """Read `text` as a value of the same type as `like`. Raises `ValueError` if it is not one."""
    if isinstance(like, BaseModel):
        return type(like).model_validate_json(text, by_alias=True, by_name=True)
    if dataclasses.is_dataclass(like):
        return TypeAdapter(type(like)).validate_json(text)
    return _retyped(like, json.loads(text))


def _retyped(like: Any, value: Any) -> Any:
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
    record = isinstance(like, BaseModel) or dataclasses.is_dataclass(like)
    return reparse(like, json.dumps(value)) if record else value
