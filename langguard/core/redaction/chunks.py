"""Redact a model's answer chunk by chunk."""

import re
from collections import deque
from collections.abc import Sequence
from itertools import groupby
from typing import Any, Protocol

from langchain_core.messages import AIMessage, AIMessageChunk, ToolCallChunk

from langguard.core.redaction.attachments import Block
from langguard.core.redaction.blocks import Item, Path, map_provider
from langguard.core.redaction.fields import map_data
from langguard.core.redaction.text import Finder, TextStream
from langguard.core.support.messages import is_text

_EVERY_CHUNK = frozenset({"model_provider", "output_version"})
_ENDINGS = frozenset({"finish_reason", "stop_reason", "stopReason", "done_reason", "status"})
_UNFINISHED = re.compile(r"@|(?:\d\D?){7}|[A-Za-z0-9]{16}")


class ChunkFinder(Finder, Protocol):
    """A finder for an answer's text, which also gives those for the fields beside the text."""

    def beside(self, tool: str | None) -> Finder | None: ...


class _Field:
    """One growing string, passing through each redactor in turn."""

    def __init__(self, redactions: Sequence[Finder | None]) -> None:
        self._streams = [TextStream(each) for each in redactions if each is not None]

    @property
    def held(self) -> int:
        return sum(stream.held for stream in self._streams)

    def feed(self, piece: str, last: bool = False) -> str:
        for stream in self._streams:
            if not piece and not last:
                break
            piece = stream.feed(piece, last=last)
        return piece

    def read_ahead(self, ahead: str) -> str:
        piece = ""
        for stream in self._streams:
            piece = stream.feed(piece) if piece else ""
            more, ahead = stream.read_ahead(ahead) if ahead else ("", "")
            piece += more
        return piece


class ChunkStream:
    """Every string that chunks add up to gets its own stream: text, reasoning, tool arguments.

    Metadata, usage and citations' positions depend on the whole answer, so `ending` has them.
    """

    def __init__(self, redactions: Sequence[ChunkFinder], provider: str | None = None) -> None:
        self._redactions = redactions
        self._text = _Field(redactions)
        self._owed: deque[tuple[Block, str]] = deque()
        """The text blocks whose words are still held, and those words."""
        self._fields: dict[Path, _Field] = {}
        self._tools: dict[int, str] = {}
        self._id: str | None = None
        # A real provider says how its answer ended. All but Ollama also name themselves.
        self._by_provider = provider == "ollama"
        self._ended = False

    def feed(self, chunk: AIMessageChunk) -> AIMessageChunk | None:
        """Return what `chunk` releases, if anything."""
        content: Any = chunk.content
        metadata = chunk.response_metadata
        self._id = chunk.id
        self._by_provider |= "model_provider" in metadata
        if _is_bare(chunk):
            text = self._text.feed(content)
            return None if not text else chunk.model_copy(update={"content": text})
        self._ended |= any(metadata.get(key) for key in _ENDINGS)
        extra = self._side(chunk.additional_kwargs, ("additional_kwargs",))
        if "parsed" in extra:
            extra["parsed"] = map_data(chunk.additional_kwargs["parsed"], self._whole)
        if isinstance(extra.get("audio"), dict):  # its words are not yet known
            extra["audio"].pop("data", None)
        released = AIMessageChunk(
            content=self._text.feed(content) if isinstance(content, str) else self._blocks(content),
            additional_kwargs=extra,
            tool_call_chunks=[self._tool_call(call) for call in chunk.tool_call_chunks],
            response_metadata={key: metadata[key] for key in metadata.keys() & _EVERY_CHUNK},
            id=chunk.id,
            name=chunk.name,
        )
        return released if released.content or not _is_bare(released) else None

    @property
    def holds_text(self) -> bool:
        return self._text.held > 0

    def read_ahead(self, ahead: str) -> list[AIMessageChunk]:
        """Release the held words that are settled by text which may not be shown yet."""
        if not (text := self._text.read_ahead(ahead)):
            return []
        content: Any = self._in_blocks(text) if self._owed else text
        return [AIMessageChunk(content=content, id=self._id)]

    def finish(self) -> list[AIMessageChunk]:
        """Release what was held, now that no more will come."""
        rests = [(path, field.feed("", last=True)) for path, field in self._fields.items()]
        parts = [{"content": "", **_nest(path, rest)} for path, rest in rests if rest]
        text = self._text.feed("", last=True)
        if self._by_provider and not self._ended and _UNFINISHED.search(text):
            text = "…"  # the connection was cut, perhaps in the middle of a value
        if text:
            parts.append({"content": self._in_blocks(text) if self._owed else text})
        return [AIMessageChunk(**part, id=self._id) for part in parts]

    def _blocks(self, blocks: list[str | Block]) -> list[str | Block]:
        result: list[str | Block] = []
        for block in blocks:
            if isinstance(block, str):
                result.append(self._text.feed(block))
                continue
            block = {k: v for k, v in block.items() if k not in ("annotations", "logprobs")}
            if not is_text(block):
                result += self._side([block], ("content",))
                continue
            identity: Block = {key: block[key] for key in ("type", "index") if key in block}
            before = self._owed[-1][0].get("index") if self._owed else None
            index = block.get("index")
            # Another block stands between the two, so no finding can span them.
            if isinstance(index, int) and isinstance(before, int) and index > before + 1:
                result += self._in_blocks(self._text.feed("", last=True))
                self._text = _Field(self._redactions)
                self._owed.clear()
            self._owed.append((identity, block["text"]))
            released = self._in_blocks(self._text.feed(block["text"]))
            text = released.pop()["text"] if released and released[-1].get("index") == index else ""
            result += [*released, {**self._side({**block, "text": None}, None), "text": text}]
        return result

    def _in_blocks(self, text: str) -> list[Block]:
        """Give released text to the blocks that it came in, since a citation covers a block."""
        blocks: list[Block] = []
        while text and self._owed:
            identity, words = self._owed.popleft()
            if words.startswith(text):
                self._owed.appendleft((identity, words[len(text) :]))
            elif not text.startswith(words) or not self._owed:  # something was replaced
                self._owed.appendleft((identity, words))
                self._keep_last(self._text.held)
            else:
                if words:
                    blocks.append({**identity, "text": words})
                text = text[len(words) :]
                continue
            blocks.append({**identity, "text": text})
            break
        runs = [list(run) for _, run in groupby(blocks, lambda block: block.get("index"))]
        return [{**run[0], "text": "".join(block["text"] for block in run)} for run in runs]

    def _keep_last(self, size: int) -> None:
        """Cut the owed words down to the last `size` characters, which are those still held."""
        owed = self._owed
        self._owed = deque()
        while owed and (size > 0 or not self._owed):
            identity, words = owed.pop()
            self._owed.appendleft((identity, words[max(0, len(words) - size) :]))
            size -= len(words)

    def _tool_call(self, call: ToolCallChunk) -> ToolCallChunk:
        index = call.get("index")
        tool = call.get("name") or ""
        path = None
        if index is not None:
            tool = self._tools.setdefault(index, tool)
            path = ("tool_call_chunks", Item(index, "tool_call_chunk"), "args")
        args = call.get("args")
        return {**call, "args": self._leaf(path, args, tool)} if args else call

    def _side(self, value: object, path: Path | None) -> Any:
        return map_provider(
            value, path, self._leaf, lambda data: map_data(data, lambda t: self._leaf(None, t))
        )

    def _leaf(self, path: Path | None, text: str, tool: str | None = None) -> str:
        if path is None or path not in self._fields:
            field = _Field([each.beside(tool) for each in self._redactions])
            if path is None:
                return field.feed(text, last=True)
            self._fields[path] = field
        return self._fields[path].feed(text)

    def _whole(self, text: str) -> str:
        return _Field(self._redactions).feed(text, last=True)


def ending(message: AIMessage) -> AIMessageChunk:
    """The last chunk of the accepted `message`, with all that a `ChunkStream` left out."""
    late: list[str | Block] = [
        {"type": block["type"], "text": "", "index": block["index"], **kept}
        for block in message.content
        if isinstance(block, dict) and is_text(block) and "index" in block
        if (kept := {key: block[key] for key in ("annotations", "logprobs") if key in block})
    ]
    audio = message.additional_kwargs.get("audio") or {}
    return AIMessageChunk(
        content=late or ("" if isinstance(message.content, str) else []),
        id=message.id,
        additional_kwargs={"audio": {"data": audio["data"]}} if "data" in audio else {},
        response_metadata=message.response_metadata,
        usage_metadata=message.usage_metadata,
        chunk_position="last",
    )


def add_up(chunks: Sequence[Any]) -> Any:
    """What a stream's chunks add up to. Of values that do not add up, the last counts."""
    if all(isinstance(chunk, str) for chunk in chunks):
        return "".join(chunks)
    if len(chunks) > 1 and all(isinstance(chunk, AIMessageChunk) for chunk in chunks):
        fewer: list[AIMessageChunk] = []  # LangChain merges field by field; bare text needs none
        for bare, group in groupby(chunks, _is_bare):
            run: list[Any] = list(group)
            if bare:
                text = "".join([each.content for each in run])
                fewer.append(run[0].model_copy(update={"content": text}))
            else:
                fewer += run
        return fewer[0] + fewer[1:]
    total = chunks[0]
    for chunk in chunks[1:]:
        try:
            total = chunk if isinstance(chunk, list) else total + chunk
        except TypeError:
            total = chunk
    return total


def _is_bare(chunk: AIMessageChunk) -> bool:
    """Whether the chunk is text and nothing else, as nearly all are."""
    extras = chunk.additional_kwargs or chunk.tool_call_chunks or chunk.usage_metadata
    return (
        type(chunk.content) is str
        and not (extras or chunk.chunk_position)
        and chunk.response_metadata.keys() <= _EVERY_CHUNK
    )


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
