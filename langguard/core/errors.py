"""The errors that guards raise. None of them holds the text that was stopped."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Self

from langguard.core.verdict import Failure, Verdict


class GuardrailError(Exception):
    """A guard stopped a request. Catch this to handle a block at any stage.

    Attributes:
        failures: Each has a `guardrail` and a `message`.
        reply: A refusal fit for an end user.

    Example:
        >>> from langguard import GuardrailError, InputGuard, Result
        >>> guard = InputGuard(lambda request: Result.failure("closed", reply="Try tomorrow."))
        >>> try:
        ...     guard.invoke("Hello")
        ... except GuardrailError as error:
        ...     print(error.reply)
        Try tomorrow.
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
        """The error for a verdict that blocks."""
        return cls(verdict.failures, verdict.reply)

    def __reduce__(self) -> tuple[type[Self], tuple[list[Failure], str]]:
        return type(self), ([replace(f, cause=None) for f in self.failures], self.reply)


class InputBlocked(GuardrailError):
    """The input was stopped, and no model was called.

    Example:
        >>> from langguard import InputGuard, Result
        >>> def closed(request):
        ...     return Result.failure("we are closed")
        >>> try:
        ...     InputGuard(closed).invoke("Hello")
        ... except InputBlocked as error:
        ...     print(error)
        Input blocked by closed: we are closed
    """

    subject = "Input"


class OutputBlocked(GuardrailError):
    """No answer was accepted, and the guard has no `fallback` to give in its place.

    Example:
        >>> from langguard import OutputGuard, Result
        >>> from langguard.testing import ScriptedModel
        >>> def no_promises(request):
        ...     return Result.failure("it makes a promise")
        >>> try:
        ...     OutputGuard(no_promises).wrap(ScriptedModel("I promise.")).invoke("Will you?")
        ... except OutputBlocked as error:
        ...     print(error)
        Output blocked by no_promises: it makes a promise
    """

    subject = "Output"


class ToolBlocked(GuardrailError):
    """A tool call was denied, and the tool did not run.

    Only a direct call raises this. A model's call gets an error `ToolMessage` instead.

    Example:
        >>> from langguard import ToolGuard
        >>> def delete(path: str) -> None:
        ...     '''Delete a file.'''
        >>> try:
        ...     ToolGuard(deny=["delete"]).wrap(delete).invoke({"path": "notes.txt"})
        ... except ToolBlocked as error:
        ...     print(error)
        Tool call blocked by tool_access: this tool is not allowed
    """

    subject = "Tool call"


class HiddenValueError(ValueError):
    """A node or tool was about to send a hidden value to a model through a provider's own SDK.

    langguard cannot put placeholders into such a request, so it stops it. Call the model through
    LangChain, or name the node or tool in `conceal`, which keeps real values from it.

    Example:
        >>> issubclass(HiddenValueError, GuardrailError)  # a fault in the program, not a block
        False
    """
