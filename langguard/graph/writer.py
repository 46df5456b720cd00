"""The `custom` stream of a node that runs out of sight."""

from collections.abc import Callable
from typing import Any

from pydantic_core import to_jsonable_python

from langguard.graph.relay import Relay


class HeldWriter:
    """Sends events at once, but for those that repeat what the model has written."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self.held: list[Any] = []

    def __call__(self, event: Any, write: Callable[[Any], None]) -> None:
        written = [text for text in self._relay.written() if text]
        if written and _quotes(to_jsonable_python(event, fallback=str), written):
            self.held.append(event)
        else:
            write(self._relay.chain.redact_now(event))


def _quotes(value: Any, written: list[str]) -> bool:
    if isinstance(value, str):
        return bool(value) and any(value in text or text in value for text in written)
    items = value.values() if isinstance(value, dict) else value if type(value) is list else ()
    return any(_quotes(item, written) for item in items)
