"""Remove citations of documents that do not exist."""

from copy import copy
from typing import Self

from langguard.core.redaction.redactor import Redactor
from langguard.core.request import Request
from langguard.detectors.grounding import dangling
from langguard.findings import Finding
from langguard.guardrails.grounded import source_of


class Citations(Redactor):
    """Takes `[7]` out of an answer that has fewer documents. Code, such as `a[7]`, stays."""

    sides = frozenset({"output"})
    blocking = False
    lookbehind = dangling.REACH + 1
    _citable: dangling.Citable | None = None

    def for_request(self, request: Request) -> Self:
        if not request.documents and "documents" not in request.variables:
            return self  # what the model was shown is unknown
        informed = copy(self)
        informed._citable = dangling.Citable([source_of(each) for each in request.documents])
        return informed

    def find(self, text: str) -> list[Finding]:
        spans = self._citable.dangling(text) if self._citable else ()
        return [Finding(start, end, "CITATION") for start, end in spans]

    def replacement(self, entity: str, value: str) -> str:
        return self._citable.mended(value) if self._citable else value

    def settled(self, text: str) -> int:
        return dangling.settled(text)

    def cleared(self, text: str, start: int) -> int | None:
        return dangling.cleared(text, start)

    def covers(self, tool: str | None) -> bool:
        return False
