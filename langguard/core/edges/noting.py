"""A redactor that leaves its findings in the text, and notes them for the edges to hide."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from langchain_core.messages import BaseMessage

from langguard.core.edges.disclosure import Disclosure, call_of, calls_by_id
from langguard.core.edges.ledger import Ledger, Origin
from langguard.core.guardrail import tool_of
from langguard.core.redaction.applying import Redaction
from langguard.core.redaction.fields import is_plain
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.text import redact
from langguard.core.redaction.vault import Vault
from langguard.core.request import Request
from langguard.core.support.messages import is_question, is_result
from langguard.findings import Finding


class Keeping(NamedTuple):
    """Marks a chain whose texts keep their real values, and says what stands in them."""

    section: Literal["input", "documents", "output", "tool_calls", "tool_results"]
    vault: Vault
    disclosure: Disclosure

    @property
    def has_hiders(self) -> bool:
        """Whether a redactor with a vault hides here. Elsewhere it removes, like any other."""
        return self.section in ("input", "documents", "tool_results")


class Noting(Redaction):
    """Notes each finding and its origin in the ledger, and leaves it in the text.

    In a document, a value is removed unless the user has typed it too.
    """

    def __init__(
        self, redactor: Redactor, ledger: Ledger, keeping: Keeping, request: Request
    ) -> None:
        super().__init__(redactor)
        self._ledger = ledger
        self._keeping = keeping
        self._request = request
        self._origin = Origin.UNKNOWN
        self._is_new = True
        """False for an earlier message, whose values the audit record has counted before."""
        self._of_documents = keeping.section == "documents"
        self._removes = self._of_documents or redactor.strategies != {"placeholder"}
        self._values: Sequence[object] = ()

    def apply_to_each(self, values: list[Any]) -> list[Any]:
        self._values = values
        return [self._noted(value) for value in values]

    def text(self, text: str) -> str:
        spans = self._ledger.detected(self.redactor, text) if text else []
        origin = self._origin
        if origin is Origin.USER and text in self._ledger.program_texts:
            origin = Origin.APPLICATION
        if origin is Origin.USER:
            self._ledger.typed_texts.add(text)
        counts = bool(spans) and self._is_new and self._ledger.count_once(self.redactor, text)
        for _, _, value in spans:
            if not self._of_documents:
                self._ledger.meet(value, origin)
            elif self._ledger.was_typed(value):
                self._ledger.meet(value, Origin.USER)
            else:
                continue
            if counts:
                self.count(value.entity)
        return redact(self, text) if self._removes and (spans or not self._hides_all) else text

    def findings(self, text: str) -> list[Finding]:
        return [each for each in super().findings(text) if not self._stays(each, text)]

    @cached_property
    def _hides_all(self) -> bool:
        return self.redactor.strategies == {"placeholder"}

    def _stays(self, found: Finding, text: str) -> bool:
        if self.redactor.strategy_for(found.entity) != "placeholder":
            return False
        if not self._of_documents:
            return True
        value = self._ledger.value(found.entity, text[found.start : found.end])
        return value.origin is Origin.USER

    def _noted(self, value: Any) -> object:
        self._origin = self._origin_of(value)
        self._is_new = not isinstance(value, BaseMessage) or self._request.message is not None
        if not (self._is_new or self._removes):  # each step resends the history
            key = self.redactor, id(value), self._origin is Origin.USER
            if key not in self._ledger.noted:
                if type(value.content) is str and is_plain(vars(value)):
                    self.text(value.content)
                else:
                    self.walk([value], self)
                self._ledger.noted[key] = value
            return value
        (noted,) = self.walk([value], self)
        return noted if self._removes else value

    def _origin_of(self, value: Any) -> Origin:
        if self._of_documents:
            return Origin.UNKNOWN
        is_message = isinstance(value, BaseMessage)
        if is_message and is_result(value):
            return self._of_tool(value.name or self._name_of_call(value))
        if self._keeping.section == "tool_results":
            return self._of_tool(tool_of(self._request))
        if is_message and not is_question(value):
            return Origin.UNKNOWN if value.type == "ai" else Origin.APPLICATION
        is_typed = self._request.is_typed and self._request.source != "tool"
        return Origin.USER if is_typed and not self._request.callers else Origin.APPLICATION

    def _of_tool(self, name: str | None) -> Origin:
        return Origin.PRIVATE if self._keeping.disclosure.is_private(name) else Origin.TOOL

    def _name_of_call(self, result: BaseMessage) -> str | None:
        if not self._keeping.disclosure.private:
            return None
        call = call_of(result, calls_by_id([*self._request.history, *self._values]))
        return call["name"] if call else tool_of(self._request)
