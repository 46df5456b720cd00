"""Say who wrote each part of a conversation, for `Provenance`."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage

from langguard.core.request import Request
from langguard.core.support.messages import as_json
from langguard.detectors.provenance.quotations import without
from langguard.detectors.provenance.readings import read
from langguard.detectors.provenance.records import leaves
from langguard.detectors.provenance.tracing import Source, Voice

_REPLIES = ("tool", "ai", "AIMessageChunk")
# LangChain and Deep Agents mark the messages that they write. A client that resends one may not.
_MARKS = ("lc_source", "read_file_tool_call_id")
_SUMMARY = re.compile(
    r"(?:Here is a s|This is a s|S)ummary of (?:the )?(?:earlier )?conversation"
    r"|You are in the middle of a conversation that has been summarized"
)
_NAME = re.compile(r"(?:[^\W\d]|-){1,64}(?:\d{1,2}(?:[^\W\d]|-){0,32})?")


def safe_name(name: str | None, otherwise: str) -> str:
    """A model writes the names of tools and arguments too, and could put a value in one."""
    return name if name and _NAME.fullmatch(name) else otherwise


def sources_of(request: Request, voice_of_tool: Callable[[str], Voice]) -> list[Source]:
    conversation = _Conversation(request.documents, voice_of_tool)
    nested, answered, only_user = False, False, True
    for message in request.callers:
        # A user speaks first or after an answer. A prompt anywhere else begins a sub-agent's part.
        nested = nested or not (message.type in _REPLIES or answered or only_user)
        known = len(conversation.sources)
        conversation.add(message, is_task=nested)
        answered = isinstance(message, AIMessage) and not message.tool_calls
        only_user = only_user and all(each.voice == "user" for each in conversation.sources[known:])
    for message in request.history:
        conversation.add(message, is_task=bool(request.callers))
    return [*_documents(request.documents), *conversation.sources]


def _documents(documents: Sequence[Document]) -> Iterator[Source]:
    for number, document in enumerate(documents, 1):
        name = f"document {number}"
        yield Source("prose", read(document.page_content), name, document.id)
        if document.metadata:
            yield Source("result", read(as_json(document.metadata)), name, document.id)


class _Conversation:
    def __init__(self, documents: Sequence[Document], voice_of: Callable[[str], Voice]) -> None:
        self.sources: list[Source] = []
        self._documents = [document.page_content for document in documents]
        self._voice_of = voice_of
        self._calls: dict[str | None, tuple[str, bool]] = {}

    def add(self, message: Any, is_task: bool) -> None:
        kind = message.type
        if kind == "tool":
            self._result(message)
        elif kind in _REPLIES:
            self._answer(message)
        else:
            self._prompt(message, is_task)

    def _answer(self, message: Any) -> None:
        for call in message.tool_calls:
            arguments = read(repr(call["args"]))
            self._calls[call["id"]] = call["name"], arguments.is_relayed
            self.sources.append(Source("model", arguments))
        for block in () if isinstance(message.content, str) else message.content:
            kind = block.get("type", "") if isinstance(block, dict) else ""
            if kind.endswith(("_result", "_search_call", "mcp_call")):
                self.sources.append(Source("prose", read(_all_text(block)), "a provider's tool"))

    def _result(self, message: Any) -> None:
        tool, is_relayed = self._calls.get(message.tool_call_id) or (message.name or "", False)
        voice = self._voice_of(tool)
        if voice == "result" and (is_relayed or message.status == "error"):
            voice = "prose"
        for text, is_text in _parts(message):
            said = voice if is_text or voice == "trusted" else "prose"
            self.sources.append(Source(said, read(text), _result_of(tool), message.tool_call_id))

    def _prompt(self, message: BaseMessage, is_task: bool) -> None:
        role = getattr(message, "role", message.type)
        marked = any(mark in message.additional_kwargs for mark in _MARKS)
        for text, is_text in _parts(message):
            if marked or _SUMMARY.match(text):
                self.sources.append(Source("prose", read(text), "a summary or generated message"))
            elif role == "assistant" or (is_task and role in ("human", "user")):
                self.sources.append(Source("model", read(text)))
            elif is_text and role in ("human", "user", "system", "developer"):
                self.sources.append(Source("user", read(without(text, self._documents))))
            else:
                self.sources.append(Source("prose", read(text), "an attachment", message.id))


def _parts(message: BaseMessage) -> Sequence[tuple[str, bool]]:
    """The text of each block, and whether the block is a plain text block."""
    if isinstance(message.content, str):
        return ((message.content, True),)
    parts, data = [], []
    for block in message.content:
        if isinstance(block, str):
            parts.append((block, True))
        elif block.get("type") in ("text", "input_text") and isinstance(block.get("text"), str):
            parts.append((block["text"], True))
        elif block.get("type") == "json":
            data.append(block.get("json"))
        else:
            parts.append((_all_text(block), False))
    return [*parts, (as_json(data), message.type == "tool")] if data else parts


def _all_text(block: dict[str, Any]) -> str:
    texts = (leaf.text for leaf in leaves(block) if leaf.name not in ("", "type", "base64"))
    return "\n".join(text for text in texts if len(text) < 2_000 or not _is_blob(text))


def _is_blob(text: str) -> bool:
    return text.isascii() and " " not in text


@lru_cache(maxsize=1024)
def _result_of(tool: str) -> str:
    return f"the result of {safe_name(tool, 'a tool')}"
