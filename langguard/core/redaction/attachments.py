"""The files in providers' content blocks: finding them, reading them once, and replacing them."""

import base64
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote_to_bytes

from langguard.core.redaction.file_memory import FileMemory
from langguard.core.support.messages import STAND_IN
from langguard.readers import Contents, Gap, Unreadable, read
from langguard.readers.contents import EXPLANATIONS, Reason
from langguard.readers.pictures import blacked_out, covering

Block: TypeAlias = dict[str, Any]
Keys: TypeAlias = tuple[str, ...]

_TYPES = frozenset(
    {
        *("file", "document", "text-plain", "media", "file_data", "resource"),
        *("image", "image_url", "audio", "video", "input_file", "input_image", "input_audio"),
    }
)
# Where a block keeps its file, or a link to it. These only mean a file in a block of a known type,
_BARE: tuple[Keys, ...] = (
    *(("data",), ("file_data",), ("source", "data")),
    *(("url",), ("source", "url"), ("file_url",), ("file_uri",)),
    *(("file_id",), ("source", "file_id"), ("file", "file_id"), ("id",)),
)
# and these also do in one with no type.
_NESTED: tuple[Keys, ...] = (
    *(("file", "file_data"), ("image_url", "url"), ("image_url",), ("input_audio", "data")),
    *((kind, "source", "bytes") for kind in ("document", "image", "audio", "video")),
    *(("base64",), ("inline_data", "data"), ("resource", "blob")),
)
_LINKS = frozenset({"file_url", "file_uri", "file_id", "id"})
_NAMES: tuple[Keys, ...] = (
    *(("filename",), ("name",), ("title",), ("file", "filename"), ("document", "name")),
    *((outer, key) for outer in ("extras", "metadata") for key in ("filename", "name", "title")),
)
_LABELS = ("type", "mime_type", "mimeType", "media_type")
_DATA_URL = re.compile(r"data:([^,]{0,200}),", re.IGNORECASE)
_BASE64 = re.compile(r"\s*+[A-Za-z0-9+/_\r\n-]*+[=\s]*+")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{0,20}://")
_CONTENTS = b"contents"

_memory = FileMemory(64_000_000)


class Attachment(NamedTuple):
    """A content block that holds a file, or a link to one."""

    block: Block
    keys: Keys
    """Where in the block the payload is."""
    payload: str | bytes

    @property
    def name(self) -> str:
        names = (_at(self.block, keys) for keys in _NAMES)
        return next((" ".join(name.split()) for name in names if isinstance(name, str)), "")

    @property
    def is_link(self) -> bool:
        is_url = isinstance(self.payload, str) and _URL.match(self.payload)
        return bool(is_url) or self.keys[-1] in _LINKS

    def contents(self) -> Contents:
        """What the file says. One that cannot be read has no text, and a gap that says why."""
        if self.is_link:
            return _unread("link")
        contents = _memory.recall(self.payload, _CONTENTS, self._read)
        # The label counts only where the content is no document: a provider goes by it then.
        if not contents.pages and (media := self._media()):
            reason = contents.gaps[0].reason
            if reason == "unknown" or (media == "recording" and reason != "locked"):
                return _unread(media)
        return contents

    def stand_in(self, text: str, name: str) -> Block:
        """The provider's text block, to send in the file's place."""
        title = f"{STAND_IN}: {name}]" if name else f"{STAND_IN}]"
        block: Block = {"text": f"{title}\n{text}\n[End of the file]"}
        if kind := self.block.get("type"):
            block = {"type": "input_text" if str(kind).startswith("input_") else "text", **block}
        if "cache_control" in self.block:
            block["cache_control"] = self.block["cache_control"]
        return block

    def rewritten(self, text: str, guarded: str) -> Block | None:
        """The same block with `guarded` as its file, if the file is exactly `text` in UTF-8."""
        if self._media() or self._data() != text.encode(errors="replace"):
            return None
        return _with(self.block, self.keys, self._encoded(guarded.encode(errors="replace")))

    def blacked_out(self, contents: Contents, guarded: str) -> Block:
        """The same block, with a picture that shows only what `guarded` still says."""
        boxes, rest = covering(contents, guarded)
        if not boxes:
            return self.block
        payload = _memory.recall(
            self.payload,
            repr(boxes).encode(),
            lambda: self._encoded(blacked_out(self._data(), boxes)),
        )
        # For the next guardrail. A second reading would be slow, and might miss a value.
        _memory.recall(payload, _CONTENTS, lambda: rest)
        return _with(self.block, self.keys, payload)

    def _encoded(self, data: bytes) -> str | bytes:
        """`data` in the form that the payload has."""
        if isinstance(self.payload, bytes):
            return data
        url = _DATA_URL.match(self.payload)
        head = f"data:{url[1].partition(';')[0]};base64," if url else ""
        return head + base64.b64encode(data).decode()

    def _data(self) -> bytes:
        if isinstance(self.payload, bytes):
            return self.payload
        url = _DATA_URL.match(self.payload)
        body = self.payload[url.end() :] if url else self.payload
        if url and not url[1].lower().endswith("base64"):
            return unquote_to_bytes(body)
        with suppress(ValueError):
            if _BASE64.fullmatch(body):
                return base64.urlsafe_b64decode(f"{body}==")  # which takes both alphabets
        return body.encode(errors="replace")  # it was never encoded

    def _read(self) -> Contents:
        try:
            return read(self._data(), hidden=True)
        except Unreadable as error:
            return Contents("text", (), (Gap(error.reason, f"it is {error}"),))

    def _media(self) -> Reason | None:
        holder = _at(self.block, self.keys[:-1])
        labels = [
            self.keys[0],
            *(part.get(key) for part in (self.block, holder) for key in _LABELS),
        ]
        if isinstance(self.payload, str) and (url := _DATA_URL.match(self.payload)):
            labels.append(url[1])
        words = set(re.findall(r"[a-z]+", str(labels)))
        if "image" in words:
            return "picture"
        return "recording" if words & {"audio", "video"} else None


def attachment_in(block: Block) -> Attachment | None:
    kind = block.get("type")
    is_known = isinstance(kind, str) and kind in _TYPES
    if kind and not is_known and "base64" not in block:
        return None
    if "text" in (block.get("source_type"), _at(block, ("source", "type"))):
        return None  # its text is in plain sight
    places = (*_NESTED, *_BARE) if is_known else _NESTED
    for keys in places:
        if keys == ("id",) and block.get("source_type") != "id":
            continue
        if isinstance(payload := _at(block, keys), str | bytes) and payload:
            return Attachment(block, keys, payload)
    return None


def guarded_block(attachment: Attachment, guard: Callable[[str], str]) -> Block:
    """The block to send: the file's own, unless `guard` changes its text."""
    contents = attachment.contents()
    text = contents.text
    if not text or (guarded := guard(text)) == text:
        return attachment.block
    if contents.kind == "picture":
        return attachment.blacked_out(contents, guarded)
    context = attachment.block.get("context")
    is_bare_text = contents.kind == "text" and not (attachment.name or context)
    if is_bare_text and (block := attachment.rewritten(text, guarded)):
        return block
    notes = [guard(context)] if isinstance(context, str) and context else []
    return attachment.stand_in(
        with_gaps("\n\n".join([*notes, guarded]), contents.gaps), guard(attachment.name)
    )


def with_gaps(text: str, gaps: tuple[Gap, ...]) -> str:
    """The model should know what it was not shown, so that it can tell the user."""
    notes = [f"[Left out, because {gap.explanation}.]" for gap in gaps]
    return "\n".join(filter(None, [text.strip("\n"), *notes]))


def _unread(reason: Reason) -> Contents:
    return Contents("text", (), (Gap(reason, f"it is {EXPLANATIONS[reason]}"),))


def _with(block: Block, keys: Keys, payload: str | bytes) -> Block:
    key, *rest = keys
    return {**block, key: _with(block[key], tuple(rest), payload) if rest else payload}


def _at(value: Any, keys: Keys) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
