"""The one walk over every text-bearing field of a message, a document or plain data."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from pydantic import BaseModel, ValidationError

M = TypeVar("M", bound=BaseMessage)
Model = TypeVar("Model", bound=BaseModel)
Redact = Callable[[str], str]
Path = tuple[Any, ...]

_IDENTIFIERS = frozenset({"type", "id", "index", "name", "role", "status", "phase", "namespace"})
_PAYLOADS = frozenset({"base64", "file_data", "image_url", "mime_type", "media_type"})
_MEDIA = ("image", "audio", "video", "file", "input_", "base64", "url", "redacted_thinking")
_USER_DATA = frozenset({"args", "input", "json", "parsed"})


@dataclasses.dataclass(frozen=True)
class Item:
    """A step in a path: the list item that stream chunks merge into."""

    index: int | str | None
    type: str | None = dataclasses.field(compare=False)


def is_text(block: Any) -> bool:
    return isinstance(block, str) or (
        block.get("type") == "text" and isinstance(block.get("text"), str)
    )


def map_data(value: Any, redact: Redact) -> Any:
    """Redact anything. What does not change is returned as the same object."""
    if isinstance(value, str):
        return value if (new := redact(value)) == value else new
    if isinstance(value, BaseMessage):
        return map_message(value, redact)
    if isinstance(value, Document):
        fields = {name: getattr(value, name) for name in ("id", "page_content", "metadata")}
        return _copy(value, {name: map_data(field, redact) for name, field in fields.items()})
    if isinstance(value, BaseModel):
        return _map_model(value, redact)
    if isinstance(value, Mapping | list | tuple | set | frozenset):
        return _map_collection(value, redact) if value else value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        old = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        return value if (new := map_data(old, redact)) is old else dataclasses.replace(value, **new)
    if type(value) is int and (new := redact(str(value))) != str(value):
        return new
    return value


def _map_model(value: BaseModel, redact: Redact) -> Any:
    """A model that its own validators refuse once redacted comes back as a dict."""
    old = value.model_dump(by_alias=True, round_trip=True, warnings=False)
    if (new := map_data(old, redact)) is old:
        return value
    try:
        return type(value).model_validate(new, by_alias=True, by_name=True)
    except ValidationError:
        return new


def _map_collection(value: Any, redact: Redact) -> Any:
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


def _map_json(value: Any, redact: Redact) -> Any:
    """Redact JSON data as one text: that is one search, and keys serve as cues for values."""
    try:
        old = json.dumps(value, ensure_ascii=False)
    except TypeError:
        return None
    if (new := redact(old)) == old:
        return value
    try:
        return json.loads(new, object_pairs_hook=_keep_all) if json.loads(old) == value else None
    except json.JSONDecodeError:
        return None


def _map_pair(key: Any, item: Any, redact: Redact) -> tuple[Any, Any]:
    if isinstance(item, str) and (pair := _map_json({key: item}, redact)):
        ((key, item),) = pair.items()
        return key, item
    return map_data(key, redact), map_data(item, redact)


def _keep_all(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    """Two keys may become the same placeholder; neither value is lost."""
    result: dict[Any, Any] = {}
    for key, item in pairs:
        result[f"{key} {len(result) + 1}" if key in result else key] = item
    return result


def map_provider(
    value: Any, path: Path | None, leaf: Callable[[Path | None, str], str], redact: Redact
) -> Any:
    """Redact a provider's structure, sparing its ids, signatures and media.

    `leaf` gets each string, with its path if later chunks can continue it and otherwise `None`.
    """
    if isinstance(value, str):
        return leaf(path, value)
    if isinstance(value, list):
        return [map_provider(item, _item_path(path, item), leaf, redact) for item in value]
    if not isinstance(value, dict):
        return map_data(value, redact)
    result = {}
    for key, item in value.items():
        if key == "logprobs":
            continue
        if _is_opaque(value, str(key), item):
            result[key] = item
        elif key in _USER_DATA and not isinstance(item, str):
            result[key] = map_data(item, redact)
        else:
            result[key] = map_provider(item, path and (*path, key), leaf, redact)
    return result


def _item_path(path: Path | None, item: Any) -> Path | None:
    if not path or not isinstance(item, dict):
        return None
    if item.get("index") is None and item.get("type") not in ("reasoning", "thinking"):
        return None
    return (*path, Item(item.get("index"), item.get("type")))


def _is_opaque(block: dict[str, Any], key: str, item: Any) -> bool:
    if key in _IDENTIFIERS or key.endswith("_id"):
        return type(item) is int or (isinstance(item, str) and "@" not in item and " " not in item)
    if key in _PAYLOADS or "signature" in key or key.startswith("encrypted"):
        return True
    if key not in ("data", "url", "result") or not isinstance(item, str):
        return False
    kind = str(block.get("type", ""))
    return (kind.startswith(_MEDIA) and block.get("source_type") != "text") or "format" in block


def map_message(
    message: M, redact: Redact, covers: Callable[[str | None], bool] = lambda tool: True
) -> M:
    """Redact a message. `covers` is `Redactor.covers`."""
    sides = covers(None)

    def side(value: Any) -> Any:
        return map_provider(value, None, lambda _, text: redact(text), redact) if sides else value

    content, extra = message.content, message.additional_kwargs
    new: dict[str, Any] = {
        "content": redact(content) if isinstance(content, str) else _blocks(content, redact, side)
    }
    if extra:
        new["additional_kwargs"] = side(extra)
        if "parsed" in extra and not sides:
            new["additional_kwargs"] = {**extra, "parsed": map_data(extra["parsed"], redact)}
    if isinstance(message, AIMessage):
        for field in ("tool_calls", "invalid_tool_calls", "tool_call_chunks"):
            if calls := message.__dict__.get(field):
                new[field] = [
                    {
                        **call,
                        **{k: map_data(call[k], redact) for k in ("args", "error") if k in call},
                    }
                    if covers(call.get("name") or "")
                    else call
                    for call in calls
                ]
    elif isinstance(message, ToolMessage):
        if sides and message.artifact is not None:
            artifact = map_data(message.artifact, redact)
            if artifact is not message.artifact:  # not by `==`, which arrays do not answer
                message = message.model_copy(update={"artifact": artifact})
    elif sides and message.name and redact(message.name) != message.name:
        new["name"] = None  # providers refuse a placeholder as a name
    return _copy(message, new)


def _blocks(blocks: list[Any], redact: Redact, side: Callable[[Any], Any]) -> list[Any]:
    result: list[Any] = []
    run: list[Any] = []
    end: Any = {}
    for block in [*blocks, end]:
        if is_text(block):
            if isinstance(block, dict):
                block = {**side({**block, "text": None}), "text": block["text"]}
            run.append(block)
        else:
            result += [*_text_run(run, redact), side(block)]
            run = []
    return result[:-1]


def _text_run(blocks: list[Any], redact: Redact) -> list[Any]:
    """Neighbouring text blocks read as one text, so a finding may span them."""
    texts = [redact(_text_of(block)) for block in blocks]
    if len(blocks) > 1 and (whole := redact("".join(texts))) != "".join(texts):
        return [_with_text(blocks[0], whole)]
    return [_with_text(block, text) for block, text in zip(blocks, texts, strict=True)]


def _text_of(block: Any) -> str:
    return block if isinstance(block, str) else block["text"]


def _with_text(block: Any, text: str) -> Any:
    return text if isinstance(block, str) else {**block, "text": text}


def _copy(model: Model, fields: dict[str, Any]) -> Model:
    changes = {name: new for name, new in fields.items() if new != getattr(model, name)}
    return model.model_copy(update=changes) if changes else model


def with_text(message: M, text: str) -> M:
    """The message with other text. It keeps its id, its other blocks and their order."""
    if isinstance(message.content, str):
        return message.model_copy(update={"content": text})
    first = next((i for i, block in enumerate(message.content) if is_text(block)), None)
    blocks = [
        _with_text(block, text) if i == first else block
        for i, block in enumerate(message.content)
        if i == first or not is_text(block)
    ]
    if first is None:
        blocks.append({"type": "text", "text": text})
    return message.model_copy(update={"content": blocks})
