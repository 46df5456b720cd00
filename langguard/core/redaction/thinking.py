"""Claude refuses signed thinking that was changed, and needs it back until its tools have run."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from langguard.core.messages import turn_start
from langguard.core.table import Table, digest

_REDACTED = re.compile(r"<[A-Z_]*[A-Z]>")
_originals: Table[Any] = Table(2_000)


def keep_signed(draft: BaseMessage) -> None:
    for block in () if type(draft.content) is str else draft.content:
        if key := _read(block)[0]:
            _originals.put(key, block)


def as_signed(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Redacted thinking goes back as it was written during its turn, and is left out after it."""
    result, start = list(messages), turn_start(messages)
    for index, message in enumerate(messages):
        if message.type == "ai" and type(message.content) is list:
            blocks = [b for each in message.content if (b := _sendable(each, index >= start))]
            if blocks != message.content:
                result[index] = message.model_copy(update={"content": blocks})
    return result


def _sendable(block: Any, is_needed: bool) -> Any:
    key, text = _read(block)
    original = key and _originals.get(key)
    if not (_read(original)[1] != text if original else key and _REDACTED.search(text)):
        return block
    return original or block if is_needed else None


def _read(block: Any) -> tuple[bytes | None, str]:
    """A key for the signature of a block of thinking, and its text."""
    if isinstance(block, str) or not str(block.get("type")).startswith(("thinking", "reasoning")):
        return None, ""
    fields = block | (block.get("extras") or {})
    fields |= inner if isinstance(inner := block.get("reasoning_content"), dict) else {}
    text = fields.get("thinking") or fields.get("reasoning") or fields.get("text") or ""
    return digest(f"{block['type']} {s}") if (s := fields.get("signature")) else None, str(text)
