"""The errors that guards raise. None of them holds the text that was stopped."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

from langguard.core.verdict import Failure, Verdict


class GuardrailError(Exception):
    """A guard stopped a request.

    Attributes:
        failures: Each has a `guardrail` and a `message`.
        reply: A refusal fit for an end user.
    """

    subject = "Request"

    def __init__(self, failures: Iterable[Failure] = (), reply: str = "") -> None:
        self.failures = tuple(replace(failure, details={}) for failure in failures)
        self.reply = reply
        reasons = "; ".join(f"{failure.guardrail}: {failure.message}" for failure in self.failures)
        super().__init__(f"{self.subject} blocked by {reasons}")
        self.__cause__ = next((f.cause for f in reversed(self.failures) if f.cause), None)

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        return cls(verdict.failures, verdict.reply)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ([replace(f, cause=None) for f in self.failures], self.reply)


class InputBlocked(GuardrailError):
    """The input was stopped, and no model was called."""

    subject = "Input"


class OutputBlocked(GuardrailError):
    """No answer was accepted."""

    subject = "Output"


class ToolBlocked(GuardrailError):
    """A tool call was denied, and the tool did not run."""

    subject = "Tool call"


class HiddenValueError(ValueError):
    """Code that no guard stands behind was about to send a hidden value to a model."""
