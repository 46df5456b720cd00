"""A guardrail that finds spans of text, and has them replaced."""

from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias, Unpack

from langguard.core.guardrail import Guardrail, Options
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.findings import Finding, merge

Strategy: TypeAlias = Literal["placeholder", "mask", "hash", "block"]


class RedactorOptions(Options, total=False):
    """The keywords that every redactor takes. `Redactor` explains each."""

    strategy: Strategy | Mapping[str, Strategy]
    hash_key: str | bytes | None


class Redactor(Guardrail):
    """Implement `find`; streaming, JSON, side fields and documents come free."""

    strategy: Strategy | Mapping[str, Strategy] = "placeholder"
    hash_key: str | bytes | None = None
    lookbehind: int = 64
    """How many characters before a finding can decide whether it is one."""

    def __init__(
        self,
        *,
        strategy: Strategy | Mapping[str, Strategy] = "placeholder",
        hash_key: str | bytes | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.strategy, self.hash_key = strategy, hash_key

    def find(self, text: str) -> Iterable[Finding]:
        raise NotImplementedError

    def settled(self, text: str) -> int:
        """How much of a stream that so far ends with `text` is past changing."""
        return 0

    def replacement(self, entity: str, value: str) -> str:
        return f"<{entity}>"

    def redact(self, text: str) -> str:
        parts, position = [], 0
        for found in merge(self.find(text)):
            value = text[found.start : found.end]
            parts += text[position : found.start], self.replacement(found.entity, value)
            position = found.end
        return "".join([*parts, text[position:]])

    def validate(self, request: Request) -> Result:
        text = self.redact(request.text)
        return Result.success() if text == request.text else Result.rewrite(text, allow_retry=True)
