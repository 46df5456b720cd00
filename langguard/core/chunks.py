"""Redact a model's answer chunk by chunk."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from langchain_core.messages import AIMessageChunk, BaseMessage

from langguard.core.fields import Item, Path, is_text, map_data, map_provider
from langguard.core.messages import as_chunk, safe_metadata
from langguard.core.redaction import Redaction
from langguard.core.streaming import TextStream

_EVERY_CHUNK = frozenset({"model_provider", "output_version"})
_UNFINISHED = re.compile(r"@|(?:\d\D?){7}|[A-Za-z0-9]{16}")
_set = object.__setattr__


class _Field:
    """One growing string, passing through each redactor in turn."""

    def __init__(self, redactions: Sequence[Redaction]) -> None:
        self._streams = [TextStream(redaction) for redaction in redactions]

    def feed(self, piece: str, last: bool = False) -> str:
        for stream in self._streams:
            if not piece and not last:
                break
            piece = stream.feed(piece, last=last)
        return piece


class ChunkStream:
    """Every string that chunks add up to gets its own stream: text, reasoning, tool arguments."""

    def __init__(self, redactions: Sequence[Redaction]) -> None:
        self._redactions = redactions
        self._text = _Field(redactions)
        self._text_block: dict[str, Any] | None = None
        self._fields: dict[Path, _Field] = {}
        self._tools: dict[int, str] = {}
        self._id: str | None = None
        self._awaits_ending = False
        self._endings: list[dict[str, Any]] = []

    def feed(self, chunk: BaseMessage) -> AIMessageChunk | None:
        """Return what `chunk` releases, if anything."""
        if not isinstance(chunk, AIMessageChunk):  # from a model that does not stream
            chunk = as_chunk(chunk)
        if self._id is None:
            chat = chunk.response_metadata.get("model_provider") == "openai"
            self._awaits_ending = chat and isinstance(chunk.content, str)
        self._id = chunk.id
        content: Any = chunk.content
        if _is_bare(chunk):
            return _with_content(chunk, text) if (text := self._text.feed(content)) else None
        metadata = safe_metadata(chunk.response_metadata)
        if metadata.get("finish_reason"):  # readers may stop at it, so held text goes first
            self._endings.append(metadata)
            metadata = {key: metadata[key] for key in metadata.keys() & {"model_provider"}}
        extra = self._side(chunk.additional_kwargs, ("additional_kwargs",))
        if "parsed" in extra:
            extra["parsed"] = map_data(chunk.additional_kwargs["parsed"], self._whole)
        released = AIMessageChunk(
            content=self._text.feed(content) if isinstance(content, str) else self._blocks(content),
            additional_kwargs=extra,
            tool_call_chunks=[self._tool_call(call) for call in chunk.tool_call_chunks],
            response_metadata=metadata,
            usage_metadata=chunk.usage_metadata,
            id=chunk.id,
            name=chunk.name,
        )
        return released if released.content or not _is_bare(released) else None

    def finish(self) -> list[AIMessageChunk]:
        """Release what was held, now that the answer is complete."""
        rests = [(path, field.feed("", last=True)) for path, field in self._fields.items()]
        parts = [{"content": "", **_nest(path, rest)} for path, rest in rests if rest]
        text = self._text.feed("", last=True)
        if self._awaits_ending and not self._endings and _UNFINISHED.search(text):
            text = "…"  # the connection was cut, perhaps in the middle of a value
        content = text if self._text_block is None else self._as_block(text)
        parts += [{"content": content}] if text else []
        parts += [{"content": "", "response_metadata": ending} for ending in self._endings]
        return [AIMessageChunk(**part, id=self._id) for part in parts]

    def _as_block(self, text: str) -> list[Any]:
        return [{**(self._text_block or {}), "text": text}] if text else []

    def _blocks(self, blocks: list[Any]) -> list[Any]:
        result: list[Any] = []
        for block in blocks:
            if isinstance(block, str):
                result.append(self._text.feed(block))
            elif not is_text(block):
                result += self._side([block], ("content",))
            else:
                index, before = block.get("index"), (self._text_block or {}).get("index")
                if isinstance(index, int) and isinstance(before, int) and index > before + 1:
                    result += self._as_block(self._text.feed("", last=True))
                    self._text = _Field(self._redactions)
                self._text_block = {key: block[key] for key in ("type", "index") if key in block}
                rest = self._side({**block, "text": None}, None)
                result.append({**rest, "text": self._text.feed(block["text"])})
        return result

    def _tool_call(self, call: Any) -> Any:
        index, tool = call.get("index"), call.get("name") or ""
        path = None
        if index is not None:
            tool = self._tools.setdefault(index, tool)
            path = ("tool_call_chunks", Item(index, "tool_call_chunk"), "args")
        return {**call, "args": self._leaf(path, call["args"], tool)} if call.get("args") else call

    def _side(self, value: Any, path: Path | None) -> Any:
        return map_provider(value, path, self._leaf, lambda text: self._leaf(None, text))

    def _leaf(self, path: Path | None, text: str, tool: str | None = None) -> str:
        if path is None or path not in self._fields:
            field = _Field([each for each in self._redactions if each.redactor.covers(tool)])
            if path is None:
                return field.feed(text, last=True)
            self._fields[path] = field
        return self._fields[path].feed(text)

    def _whole(self, text: str) -> str:
        return _Field(self._redactions).feed(text, last=True)


def add_up(chunks: Sequence[AIMessageChunk]) -> AIMessageChunk:
    """The sum of `chunks`. LangChain merges field by field, which bare text does not need."""
    fewer: list[AIMessageChunk] = []
    for bare, group in groupby(chunks, _is_bare):
        run: list[Any] = list(group)
        fewer += [_with_content(run[0], "".join([each.content for each in run]))] if bare else run
    return fewer[0] + fewer[1:]


def _is_bare(chunk: AIMessageChunk) -> bool:
    """Whether the chunk is text and nothing else, as nearly all are."""
    extras = chunk.additional_kwargs or chunk.tool_call_chunks or chunk.usage_metadata
    return (
        type(chunk.content) is str
        and not (extras or chunk.chunk_position)
        and chunk.response_metadata.keys() <= _EVERY_CHUNK
    )


def _with_content(chunk: AIMessageChunk, text: str) -> AIMessageChunk:
    """`model_copy` in a third of its time. This runs for every token."""
    copy = object.__new__(type(chunk))
    _set(copy, "__dict__", {**chunk.__dict__, "content": text})
    _set(copy, "__pydantic_fields_set__", set(chunk.__pydantic_fields_set__))
    _set(copy, "__pydantic_extra__", {})
    _set(copy, "__pydantic_private__", chunk.__pydantic_private__)
    return copy


def _nest(path: Path, text: str) -> Any:
    """The smallest chunk fields that add `text` at `path`."""
    value: Any = text
    for step in reversed(path):
        if isinstance(step, Item):
            identity = {"type": step.type, "index": step.index}
            value = [{**{k: v for k, v in identity.items() if v is not None}, **value}]
        else:
            value = {step: value}
    return value
