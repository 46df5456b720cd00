"""What `Keywords` and `Pattern` share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias, Unpack

from langguard.core.guardrail import require_choice
from langguard.core.redaction.redactor import Redactor, RedactorOptions
from langguard.core.results import Result
from langguard.detectors.placeholders import outside_placeholders
from langguard.findings import Finding, merge

Action: TypeAlias = Literal["block", "redact", "reprompt"]

_MAX_QUOTED = 20


class Forbidden(Redactor):
    """A redactor for text of the user's choosing, which blocks unless it is told otherwise."""

    blocking = False
    lookbehind = 1

    def __init__(
        self,
        action: Action,
        entity: str,
        instruction: str | None,
        **options: Unpack[RedactorOptions],
    ) -> None:
        require_choice("action", action, Action)
        options.setdefault("strategy", "placeholder" if action == "redact" else "block")
        if action == "reprompt":
            options["on_fail"] = "reprompt"
        super().__init__(**options)
        self.entity, self.entities, self.instruction = entity, {entity}, instruction

    def spans(self, text: str) -> Iterable[tuple[int, int]]:
        raise NotImplementedError

    def find(self, text: str) -> list[Finding]:
        found = [Finding(start, end, self.entity) for start, end in self.spans(text)]
        return found and merge(outside_placeholders(text, found))

    def rejection(self, findings: Sequence[Finding], text: str) -> Result:
        matched = list(dict.fromkeys(text[f.start : f.end] for f in findings))
        quoted = ", ".join(map(repr, matched[:_MAX_QUOTED]))
        instruction = self.instruction or f"Answer again without mentioning {quoted}."
        return replace(super().rejection(findings, text), instruction=instruction)
