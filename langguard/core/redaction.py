"""A redactor at work on one request."""

from typing import Any

from langchain_core.messages import BaseMessage

from langguard.core import streaming
from langguard.core.fields import map_data, map_message
from langguard.core.ledger import Ledger
from langguard.core.redactor import Redactor
from langguard.core.results import Result
from langguard.findings import Finding


class Redaction:
    """Joins a redactor to the thread's vault ledger, and keeps count of what it replaces."""

    def __init__(self, redactor: Redactor, ledger: Ledger | None = None) -> None:
        self.redactor, self.ledger = redactor, ledger
        self.lookbehind = redactor.lookbehind
        self._entities: dict[str, int] = {}
        self._rejection: Result | None = None
        self._learns = ledger is not None and not redactor.restores
        self._blocks = "block" in redactor.strategies

    def findings(self, text: str) -> list[Finding]:
        redactor, ledger = self.redactor, self.ledger
        findings = redactor.findings(text)
        if self._blocks and self._rejection is None:
            blocked = [f for f in findings if redactor.strategy_for(f.entity) == "block"]
            self._rejection = redactor.rejection(blocked, text) if blocked else None
        if ledger is None or not self._learns:
            return findings
        return [*findings, *ledger.find(text)]

    def settled(self, text: str) -> int:
        return self.redactor.settled(text)

    def cleared(self, text: str, start: int) -> int | None:
        return None if self._learns else self.redactor.cleared(text, start)

    def replacement(self, entity: str, value: str) -> str:
        if self.ledger is not None and not self._learns:
            new = self.ledger.values.get(value) or value
        elif self.ledger is not None and self.redactor.strategy_for(entity) == "placeholder":
            new = self.ledger.placeholder(entity, value)
        else:
            new = self.redactor.replacement(entity, value)
        if new != value:
            self._entities[entity] = self._entities.get(entity, 0) + 1
        return new

    def text(self, text: str) -> str:
        return streaming.redact(self, text) if text else text

    def apply(self, value: Any) -> Any:
        """Redact a text, a message, a document or plain data."""
        if self.ledger is None or not self._learns:
            return self._walk(value)
        map_data(value, self.ledger.reserve)
        known = len(self.ledger)
        value = self._walk(value)
        # A value first found late may have been missed earlier on.
        return conceal(value, self.ledger) if len(self.ledger) > known else value

    def _walk(self, value: Any) -> Any:
        if isinstance(value, BaseMessage):
            return map_message(value, self.text, self.redactor.covers)
        return map_data(value, self.text)

    def result(self) -> Result:
        return self._rejection or self.replaced()

    def replaced(self) -> Result:
        """What was replaced so far, as a result for the record."""
        return (
            Result("rewrite", entities=dict(self._entities)) if self._entities else Result.success()
        )


class _Known:
    """Finds nothing but the values that a ledger already holds."""

    lookbehind = 0

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def findings(self, text: str) -> list[Finding]:
        return list(self._ledger.find(text))

    def settled(self, text: str) -> int:
        return 0

    def cleared(self, text: str, start: int) -> None:
        return None

    def replacement(self, entity: str, value: str) -> str:
        return self._ledger.placeholder(entity, value)


def conceal(value: Any, ledger: Ledger) -> Any:
    """Turn the values that `ledger` knows back into their placeholders."""
    known = _Known(ledger)
    return map_data(value, lambda text: streaming.redact(known, text)) if len(ledger) else value
