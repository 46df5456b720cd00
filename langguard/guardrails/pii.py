"""Redact personal data."""

from collections.abc import Sequence
from typing import Unpack

from langguard.core.redactor import Redactor, RedactorOptions
from langguard.detectors.pii import builtin
from langguard.detectors.pii.scanner import LOOKBEHIND
from langguard.findings import Finding


class PII(Redactor):
    """Finds personal data in English and Chinese text, with no model and no network."""

    lookbehind = LOOKBEHIND
    blocking = False

    def __init__(
        self,
        entities: Sequence[str] | None = None,
        *,
        allow: Sequence[str] = (),
        threshold: float = 0.4,
        **options: Unpack[RedactorOptions],
    ) -> None:
        super().__init__(**options)
        self.entities = frozenset(entities or builtin.ENTITIES)
        self.allow, self.threshold = frozenset(allow), threshold

    def find(self, text: str) -> list[Finding]:
        findings = builtin.scanner(self.entities, self.threshold).find(text)
        return [found for found in findings if text[found.start : found.end] not in self.allow]

    def settled(self, text: str) -> int:
        return builtin.scanner(self.entities, self.threshold).settled(text)
