"""The one walk over every text-bearing field of a message, a document or plain data."""

import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, TypeVar

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from pydantic import BaseModel, ValidationError

from langguard.core.redaction.attachments import Block
from langguard.core.redaction.blocks import map_provider
from langguard.core.redaction.editing import edited, with_block_text
from langguard.core.support.messages import block_text, is_text

M = TypeVar("M", bound=BaseMessage)
Redact = Callable[[str], str]

# Metadata that providers fill with names and numbers of their own.
PLAIN_METADATA = frozenset(
    {
        *("id", "object", "created_at", "container", "headers", "langguard", "output_version"),
        *("model", "model_name", "model_provider", "service_tier", "system_fingerprint"),
        *("finish_reason", "normalized_finish_reason", "finish_state", "stop_reason", "stopReason"),
        *("status", "done", "done_reason", "token_usage", "usage", "logprobs", "ResponseMetadata"),
    }
)


def map_data(value: object, redact: Redact) -> Any:
    """Redact anything. What does not change is returned as the same object."""
    if isinstance(value, str):
        return value if (new := redact(value)) == value else new
    if isinstance(value, BaseMessage):
        return map_message(value, redact)
    if isinstance(value, Document):
        fields = {
            n: map_data(getattr(value, n), redact) for n in ("id", "page_content", "metadata")
        }
        return value.model_copy(update=changes) if (changes := _changed(value, fields)) else value
    if isinstance(value, BaseModel):
        return _map_model(value, redact)
    if isinstance(value, Mapping | list | tuple | set | frozenset):
        return _map_collection(value, redact) if value else value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        old = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        changes = _map_fields(old, redact)
        return dataclasses.replace(value, **changes) if changes else value
    if type(value) is int and (new := redact(str(value))) != str(value):
        return new
    return value


def _map_model(value: BaseModel, redact: Redact) -> BaseModel:
    """A model keeps its type even if its validators would refuse a placeholder."""
    old = value.model_dump(by_alias=True, round_trip=True, warnings=False)
    if (new := map_data(old, redact)) is old:
        return value
    with suppress(ValidationError):
        if new.keys() == old.keys():
            return type(value).model_validate(new, by_alias=True, by_name=True)
    return value.model_copy(update=_map_fields(dict(value), redact))


def _map_fields(fields: Mapping[str, object], redact: Redact) -> dict[str, object]:
    """The fields whose values change. Their names are the program's own, and stay."""
    new = {name: _map_pair(name, item, redact)[1] for name, item in fields.items()}
    return {name: item for name, item in new.items() if item is not fields[name]}


def _map_collection(value: Any, redact: Redact) -> object:
    if (new := _map_json(value, redact)) is not None:
        return new
    if isinstance(value, Mapping):
        pairs = [_map_pair(key, item, redact) for key, item in value.items()]
        same = all(a[0] is b[0] and a[1] is b[1] for a, b in zip(pairs, value.items(), strict=True))
        return value if same else _keep_all(pairs)
    items = [map_data(item, redact) for item in value]
    if all(new is old for new, old in zip(items, value, strict=True)):
        return value
    return value._make(items) if hasattr(value, "_make") else type(value)(items)


def _map_json(value: object, redact: Redact) -> Any:
    """Redact JSON data as one text: that is one search, and keys serve as cues for values.

    Gives `None` for data that does not survive the trip through JSON.
    """
    try:
        old = json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError):
        return None
    if (new := redact(old)) == old:
        return value
    try:
        return json.loads(new, object_pairs_hook=_keep_all) if json.loads(old) == value else None
    except json.JSONDecodeError:
        return None


def _map_pair(key: object, item: object, redact: Redact) -> tuple[object, object]:
    """Redact one entry of a mapping. A string is read with its key, which may say what it is."""
    if isinstance(item, str) and (pair := _map_json({key: item}, redact)):
        ((key, item),) = pair.items()
        return key, item
    # Read alone, a key such as "mark" would pass for a name.
    if isinstance(key, str) and (pair := _map_json({key: None}, redact)):
        (key,) = pair
    else:
        key = map_data(key, redact)
    return key, map_data(item, redact)


def _keep_all(pairs: Sequence[tuple[object, object]]) -> dict[object, object]:
    """Two keys may become the same placeholder; neither value is lost."""
    result: dict[object, object] = {}
    for key, item in pairs:
        result[f"{key} {len(result) + 1}" if key in result else key] = item
    return result


def map_message(
    message: M, redact: Redact, beside: Callable[[str | None], Redact | None] | None = None
) -> M:
    """Redact a message.

    `beside` gives the function for the arguments of a tool, or for `None`, for the other fields
    beside the text. Where it gives none, they stay as they are.
    """
    fields = vars(message)
    content = fields["content"]
    if type(content) is str and is_plain(fields):
        return (
            message if (text := redact(content)) == content else edited(message, {"content": text})
        )
    extra = fields["additional_kwargs"]
    metadata = fields["response_metadata"]
    for_sides = beside(None) if beside else redact

    def side(value: object) -> Any:
        if for_sides is None or not value:
            return value
        return map_provider(
            value, None, lambda _, text: for_sides(text), lambda data: map_data(data, for_sides)
        )

    new: dict[str, object] = {
        "content": redact(content) if isinstance(content, str) else _blocks(content, redact, side),
        "additional_kwargs": side(extra),
        "response_metadata": {
            key: item if key in PLAIN_METADATA else side(item) for key, item in metadata.items()
        },
    }
    if "parsed" in extra and not for_sides:
        new["additional_kwargs"] = {**extra, "parsed": map_data(extra["parsed"], redact)}
    if isinstance(message, AIMessage):
        for field in fields.keys() & {"tool_calls", "invalid_tool_calls", "tool_call_chunks"}:
            new[field] = [
                _call(call, beside(call.get("name") or "") if beside else redact)
                for call in fields[field]
            ]
    elif isinstance(message, ToolMessage):
        artifact = map_data(message.artifact, for_sides) if for_sides else message.artifact
        if artifact is not message.artifact:
            message = message.model_copy(update={"artifact": artifact})  # arrays do not answer `==`
    elif for_sides and message.name and for_sides(message.name) != message.name:
        new["name"] = None  # providers refuse a placeholder as a name
    return edited(message, changes) if (changes := _changed(message, new)) else message


def split_plain(values: Sequence[object]) -> tuple[list[int], list[int]]:
    """The indexes of the messages that hold one text with no escape in it, and of the rest."""
    plain: list[int] = []
    others: list[int] = []
    for index, value in enumerate(values):
        fields = vars(value) if isinstance(value, BaseMessage) else {}
        text = fields.get("content")
        is_simple = type(text) is str and "\\" not in text and is_plain(fields)
        (plain if is_simple else others).append(index)
    return plain, others


def is_plain(fields: dict[str, Any]) -> bool:
    """Whether a message's text is all that it holds, as in most of a long history."""
    return not (
        fields["additional_kwargs"]
        or fields["name"]
        or fields.get("tool_calls")
        or fields.get("invalid_tool_calls")
        or fields.get("artifact") is not None
        or not PLAIN_METADATA.issuperset(fields["response_metadata"])
    )


def _call(call: Mapping[str, object], redact: Redact | None) -> Mapping[str, object]:
    if redact is None:
        return call
    return {
        **call,
        **{key: map_data(call[key], redact) for key in ("args", "error") if key in call},
    }


def _blocks(
    blocks: list[str | Block], redact: Redact, side: Callable[[object], Block]
) -> list[str | Block]:
    """Redact content blocks: their text with `redact`, and all else in them with `side`."""
    result: list[str | Block] = []
    for of_text, group in groupby(blocks, is_text):
        if not of_text:
            result += map(side, group)
            continue
        run = [
            b if isinstance(b, str) else side({**b, "text": None}) | {"text": b["text"]}
            for b in group
        ]
        texts = [redact(block_text(block)) for block in run]
        # Neighbouring text blocks read as one text, so a finding may span them.
        if len(run) > 1 and (whole := redact("".join(texts))) != "".join(texts):
            run = run[:1]
            texts = [whole]
        result += map(with_block_text, run, texts)
    return result


def _changed(model: BaseModel, fields: Mapping[str, object]) -> dict[str, object]:
    return {name: new for name, new in fields.items() if new != getattr(model, name)}
