"""Claude signs its thinking, and refuses it if it, or anything before it, has changed.

So thinking that a guard redacted goes back as it was written, and a reprompt that preceded it goes
back too. Both are held in this process alone. Without them the thinking so far is left out, which
Claude allows, and the answer is marked so that every worker does the same from then on.
"""

import re
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

from langguard.core.redaction.attachments import Block
from langguard.core.support.cache import LruCache, digest
from langguard.core.support.messages import note_of

FOLLOWS_FEEDBACK = "follows_feedback"
RESTARTS_THINKING = "restarts_thinking"

_REDACTED = re.compile(r"<[A-Z_]*[A-Z]>")
_originals: LruCache[Block] = LruCache(2_000)
_feedback: LruCache[list[BaseMessage]] = LruCache(2_000)


def signed_blocks(message: BaseMessage) -> dict[bytes, Block]:
    """By a key for its signature, each block of signed thinking."""
    if message.type != "ai" or type(message.content) is str:
        return {}
    return {key: block for block in message.content if (key := _key(block))}  # type: ignore[misc]


def keep_signed(draft: BaseMessage) -> None:
    """Remember the thinking in `draft` as it was signed, before a guard redacts it."""
    for key, block in signed_blocks(draft).items():
        _originals.put(key, block)


def marks_for(
    answer: AIMessage, prompt: Sequence[BaseMessage], feedback: list[BaseMessage]
) -> dict[str, bool]:
    """What to note in an accepted answer, for the calls that will send it back."""
    if not (signed := signed_blocks(answer)):
        return {}
    marks = {}
    if feedback:
        _feedback.put(next(iter(signed)), feedback)
        marks[FOLLOWS_FEEDBACK] = True
    if _first_kept(prompt) == len(prompt):
        marks[RESTARTS_THINKING] = True
    return marks


def as_signed(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """`messages` as they were when their thinking was signed."""
    if not any(map(signed_blocks, messages)):
        return list(messages)
    first = _first_kept(messages)
    result = [_without_thinking(each) for each in messages[:first]]
    ids = {each.id for each in messages}  # a prompt that was sent before has its feedback already
    for message in messages[first:]:
        feedback = [each for each in _feedback_before(message) or () if each.id not in ids]
        result += map(_as_written, [*feedback, message])
    return result


def with_own_thinking(edited: BaseMessage, original: BaseMessage) -> BaseMessage:
    """`edited`, with the signed thinking that `original` has."""
    return edited if edited is original else _with_blocks(edited, signed_blocks(original))


def _first_kept(messages: Sequence[BaseMessage]) -> int:
    """The index from which all thinking can still be sent."""
    first = 0
    for index, message in enumerate(messages):
        if message.type != "ai":
            continue
        if note_of(message).get(RESTARTS_THINKING):
            first = index
        if _is_lost(message):
            first = len(messages)
    return first


def _is_lost(message: BaseMessage) -> bool:
    """Whether this process lacks the thinking as it was signed, or the reprompt before it."""
    signed = signed_blocks(message)
    if signed and note_of(message).get(FOLLOWS_FEEDBACK) and _feedback_before(message) is None:
        return True
    redacted = (key for key, block in signed.items() if _REDACTED.search(_text(block)))
    return any(_originals.get(key) is None for key in redacted)


def _feedback_before(message: BaseMessage) -> list[BaseMessage] | None:
    signed = signed_blocks(message)
    return _feedback.get(next(iter(signed))) if signed else None


def _as_written(message: BaseMessage) -> BaseMessage:
    originals = {key: (_originals.get(key), now) for key, now in signed_blocks(message).items()}
    changed = {
        key: old for key, (old, now) in originals.items() if old and _text(old) != _text(now)
    }
    return _with_blocks(message, changed)


def _with_blocks(message: BaseMessage, blocks: dict[bytes, Block]) -> BaseMessage:
    if not blocks:
        return message
    content = [blocks.get(_key(block) or b"", block) for block in message.content]
    return message.model_copy(update={"content": content})


def _without_thinking(message: BaseMessage) -> BaseMessage:
    if not signed_blocks(message):
        return message
    content = [block for block in message.content if not _key(block)]
    return message.model_copy(update={"content": content})


def _key(block: str | Block) -> bytes | None:
    if isinstance(block, str) or not str(block.get("type")).startswith(("thinking", "reasoning")):
        return None
    signature = _fields(block).get("signature")
    return digest(f"{block['type']} {signature}") if signature else None


def _text(block: Block) -> str:
    fields = _fields(block)
    return str(fields.get("thinking") or fields.get("reasoning") or fields.get("text") or "")


def _fields(block: Block) -> Block:
    """Providers and output versions nest them differently."""
    inner = block.get("reasoning_content")
    return {**block, **(block.get("extras") or {}), **(inner if isinstance(inner, dict) else {})}
