"""The text in providers' content blocks and metadata, apart from ids, signatures and media."""

import dataclasses
import re
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from langchain_core.messages import AIMessage, BaseMessage

from langguard.core.redaction.attachments import Block, attachment_in, guarded_block
from langguard.core.support.messages import as_json, is_text

Path: TypeAlias = tuple["str | Item", ...]
"""Where a string stands in a chunk: keys, and the items of lists."""
Leaf = Callable[[Path | None, str], str]

_IDENTIFIERS = frozenset({"type", "id", "index", "name", "role", "status", "phase", "namespace"})
_PAYLOADS = frozenset({"base64", "file_data", "bytes", "image_url", "redacted_content"})
_FORMATS = ("mime_type", "media_type", "format", "source_type")
_MEDIA = ("image", "audio", "video", "file", "input_", "base64", "url", "media", "redacted_")
_USER_DATA = frozenset({"args", "input", "json", "parsed"})
_NOT_THE_ANSWER = re.compile("reasoning|thinking|tool|_call|search|code_|mcp_|compaction")


@dataclasses.dataclass(frozen=True)
class Item:
    """A step in a path: the list item that stream chunks merge into."""

    index: int | str | None
    type: str | None = dataclasses.field(compare=False)


def map_provider(
    value: object, path: Path | None, leaf: Leaf, data: Callable[[object], object]
) -> Any:
    """Pass each string of a provider's structure through `leaf`, and users' data through `data`.

    `leaf` gets the string's path if later chunks can continue it, and otherwise `None`.
    It also gets the text of each file. If it changes that, another block takes the file's place.
    """
    if isinstance(value, str):
        return leaf(path, value)
    if isinstance(value, list):
        return [map_provider(item, _item_path(path, item), leaf, data) for item in value]
    if not isinstance(value, dict):
        return value if isinstance(value, int | float | bytes | None) else data(value)
    if (attachment := attachment_in(value)) and not attachment.is_link:
        value = guarded_block(attachment, partial(leaf, None))
        if (attachment := attachment_in(value)) is None:
            return value  # its text, which is guarded already
        leaf = partial(_unless_payload, attachment.payload, leaf)
    result = {}
    for key, item in value.items():
        if is_opaque(value, str(key), item):
            result[key] = item
        elif key in _USER_DATA and not isinstance(item, str):
            result[key] = data(item)
        else:
            result[key] = map_provider(item, path and (*path, key), leaf, data)
    return result


def _unless_payload(payload: str | bytes, leaf: Leaf, path: Path | None, text: str) -> str:
    return text if text is payload else leaf(path, text)


def _item_path(path: Path | None, item: object) -> Path | None:
    if not path or not isinstance(item, dict):
        return None
    if item.get("index") is None and item.get("type") not in ("reasoning", "thinking"):
        return None
    return (*path, Item(item.get("index"), item.get("type")))


def is_opaque(block: Block, key: str, item: object) -> bool:
    """Whether a block's field is an id, a signature or media, which must not be changed."""
    if key in _IDENTIFIERS or key in _FORMATS or key.endswith("_id"):
        return isinstance(item, str) and "@" not in item and " " not in item
    if key in _PAYLOADS or key == "logprobs" or "signature" in key or key.startswith("encrypted"):
        return True
    if key not in ("data", "url", "result") or not isinstance(item, str | bytes):
        return False
    media = str(block.get("type", "")).startswith(_MEDIA) and block.get("source_type") != "text"
    return media or "format" in block or "transcript" in block


def attached_text(message: BaseMessage) -> str:
    """What a message says outside its own text: documents, search results, files, a transcript."""
    blocks = [] if type(message.content) is str else [b for b in message.content if not is_text(b)]
    if isinstance(message, AIMessage):
        blocks = [b for b in blocks if not _NOT_THE_ANSWER.search(str(b.get("type")))]  # type: ignore[union-attr]
        if audio := message.additional_kwargs.get("audio"):
            blocks.append(audio)
    found: list[str] = []

    def collect(path: Path | None, text: str) -> str:
        found.append(text)
        return text

    map_provider(blocks, None, collect, lambda value: found.append(as_json(value)))
    return "\n".join(filter(None, found))
