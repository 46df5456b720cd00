"""Change a message's text or a call's arguments, and keep the rest of the message true."""

import re
from bisect import bisect_right
from collections.abc import Callable, Mapping
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage

from langguard.core.redaction.attachments import Block
from langguard.core.support.messages import as_json, block_text, is_text, text_of

M = TypeVar("M", bound=BaseMessage)

# Metadata in which providers repeat the words of the answer.
_REPEAT_THE_ANSWER = ("logprobs", "trace", "message")
_ARGUMENT_KEYS = ("args", "input", "arguments", "partial_json")
_WORD = re.compile(r"[A-Za-z0-9_]+|.", re.DOTALL)


def with_block_text(block: str | Block, text: str) -> str | Block:
    return text if isinstance(block, str) else {**block, "text": text}


def with_text(message: M, text: str) -> M:
    """The message with other text, in its last text block. Its other blocks stay."""
    if isinstance(message.content, str):
        return edited(message, {"content": text})
    blocks: list[Any] = []
    last = max((i for i, block in enumerate(message.content) if is_text(block)), default=None)
    for index, block in enumerate(message.content):
        if index == last:
            blocks.append(with_block_text(block, text))
        elif not is_text(block):
            blocks.append(block)
        elif "id" in block and blocks and blocks[-1].get("type") == "reasoning":
            blocks.pop()  # OpenAI refuses a reasoning item without the item that followed it
    if last is None:
        blocks.append({"type": "text", "text": text})
    return edited(message, {"content": blocks})


def with_arguments(message: AIMessage, call_id: str | None, args: dict[str, Any]) -> AIMessage:
    """The message with other arguments for one call, in the providers' copies of it too."""

    def swap(value: object, inside: bool = False) -> object:
        if isinstance(value, list):
            return [swap(item) for item in value]
        if not isinstance(value, dict):
            return value
        inside = inside or call_id in (value.get("id", ""), value.get("call_id", ""))
        swapped: dict[str, object] = {}
        for key, item in value.items():
            if inside and key in _ARGUMENT_KEYS:
                swapped[key] = as_json(args) if isinstance(item, str) else args
            else:
                # OpenAI's older `function_call` has no id, so it can only be the one call.
                is_the_call = key == "function_call" and len(message.tool_calls) == 1
                swapped[key] = swap(item, inside or is_the_call)
        return swapped

    fields = "content", "tool_calls", "additional_kwargs"
    return edited(message, {name: swap(getattr(message, name)) for name in fields})


def edited(message: M, changes: Mapping[str, object]) -> M:
    """A copy with `changes`. Citations move with their words, and copies of the old text go."""
    new = message.model_copy(update=changes)
    if not isinstance(new, AIMessage) or changes.keys() == {"response_metadata"}:
        return new
    metadata = {k: v for k, v in new.response_metadata.items() if k not in _REPEAT_THE_ANSWER}
    if grounding := metadata.get("grounding_metadata"):
        metadata["grounding_metadata"] = _moved_segments(grounding, text_of(message), text_of(new))
    new.response_metadata = unlinked(metadata)
    if isinstance(new.content, list):
        before = [block_text(block) for block in message.content if is_text(block)]
        after = [index for index, block in enumerate(new.content) if is_text(block)]
        new.content = list(new.content)
        for old, index in zip(reversed(before), reversed(after), strict=False):
            new.content[index] = _moved_annotations(new.content[index], old)
    if isinstance(audio := new.additional_kwargs.get("audio"), dict):  # it speaks the old words
        spoken = {"transcript": audio.get("transcript")}
        new.additional_kwargs = {**new.additional_kwargs, "audio": spoken}
    return new


def unlinked(metadata: dict[str, Any]) -> dict[str, Any]:
    """Without the id by which OpenAI would go on from the answer as its server stored it."""
    linked = str(metadata.get("id")).startswith("resp_")
    return {key: value for key, value in metadata.items() if key != "id"} if linked else metadata


def _moved_annotations(block: str | Block, old: str) -> str | Block:
    if isinstance(block, str):
        return block
    block = {key: value for key, value in block.items() if key != "logprobs"}
    if block.get("annotations") and block["text"] != old:
        move = _mover(old, block["text"])
        block["annotations"] = [
            {
                key: move(value, key == "end_index")
                if key in ("start_index", "end_index", "file_index") and isinstance(value, int)
                else value
                for key, value in note.items()
            }
            for note in block["annotations"]
        ]
    return block


def _moved_segments(grounding: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    """Move Gemini's citations, which count in bytes and repeat the words that they cover."""
    move = _mover(old, new)
    raw = old.encode()
    supports = []
    for support in grounding.get("grounding_supports") or ():
        segment = support.get("segment") or {}
        start, end = (
            move(len(raw[: segment.get(key) or 0].decode(errors="ignore")), key == "end_index")
            for key in ("start_index", "end_index")
        )
        ends = {"start_index": len(new[:start].encode()), "end_index": len(new[:end].encode())}
        supports.append({**support, "segment": {**segment, **ends, "text": new[start:end]}})
    return {**grounding, "grounding_supports": supports}


def _mover(old: str, new: str) -> Callable[[int, bool], int]:
    """Maps an index of `old` to `new`. Inside a replaced stretch it goes to the start or end."""
    old_words = _WORD.findall(old)
    new_words = _WORD.findall(new)
    old_offsets = [0, *accumulate(map(len, old_words))]
    new_offsets = [0, *accumulate(map(len, new_words))]
    edits = SequenceMatcher(None, old_words, new_words).get_opcodes()
    starts = [old_offsets[first] for _, first, _, _, _ in edits]

    def move(index: int, is_end: bool) -> int:
        if not edits:
            return 0
        kind, first, _, begin, stop = edits[max(0, bisect_right(starts, index - is_end) - 1)]
        if kind == "equal":
            return min(len(new), new_offsets[begin] + index - old_offsets[first])
        return new_offsets[stop if is_end or index >= len(old) else begin]

    return move
