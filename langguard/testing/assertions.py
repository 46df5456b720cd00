"""Fluent assertions on what a guardrail or a guard answered."""

from typing import Any, Self

from langguard.core.errors import GuardrailError
from langguard.core.results import Result
from langguard.core.verdict import Failure, Verdict

__tracebackhide__ = True  # pytest then points at the caller's line


def assert_that(subject: Result | Verdict | GuardrailError) -> "Assertion":
    """Begin a chain such as `assert_that(verdict).is_blocked(by="pii").has_failure("EMAIL")`.

    Args:
        subject: A guardrail's result, a guard's verdict, or the error that a guard raised.

    Raises:
        TypeError: For any other subject.

    Example:
        >>> from langguard import InputGuard
        >>> from langguard.guardrails import Length
        >>> verdict = InputGuard(Length(5)).check("Far too long")
        >>> _ = assert_that(verdict).is_blocked(by="length")
    """
    if not isinstance(subject, Result | Verdict | GuardrailError):
        kind = type(subject).__name__
        raise TypeError(f"assert_that takes a Result, a Verdict or a GuardrailError, not {kind}")
    return Assertion(subject)


class Assertion:
    """What `assert_that` gives. Each method raises `AssertionError`, or returns it for the next.

    Args:
        subject: What the assertions are about.

    Example:
        >>> _ = assert_that(Result.rewrite("Hello")).passes().is_rewritten(to="Hello")
        >>> assert_that(Result.failure("too long")).passes()
        Traceback (most recent call last):
        AssertionError: expected a pass, got 'failure' (too long)
    """

    def __init__(self, subject: Result | Verdict | GuardrailError) -> None:
        self._subject = subject
        self._outcome: str = getattr(subject, "outcome", "block")
        self._failures: tuple[Failure, ...] = getattr(subject, "failures", ())
        self._text: str | None = getattr(subject, "text", None)
        self._rewritten = self._outcome == "rewrite" or any(
            check.outcome == "rewrite" and check.enforced
            for check in getattr(subject, "checks", ())
        )
        if isinstance(subject, Result) and not subject.ok:
            self._failures = (Failure("", subject.message, subject.outcome),)

    def has_outcome(self, outcome: str) -> Self:
        """The outcome is exactly this, such as `"pass"` or `"review"`."""
        return self._require(self._outcome == outcome, f"the outcome {outcome!r}")

    def passes(self) -> Self:
        """The text is let through, with or without a rewrite."""
        return self._require(getattr(self._subject, "ok", False), "a pass")

    def is_unchanged(self) -> Self:
        """The text is let through, and nothing rewrote it."""
        return self.passes()._require(not self._rewritten, "no rewrite", self._text)

    def is_rewritten(self, to: str | None = None) -> Self:
        """The text was rewritten, and if `to` is given, to exactly that."""
        self._require(self._rewritten, "a rewrite")
        return self._require(to in (None, self._text), f"the text {to!r}", self._text)

    def hides(self, *values: str) -> Self:
        """None of `values` is in the text that comes out, or in a failure's message."""
        if isinstance(self._subject, Result) and self._outcome == "success":
            self._require(False, "the text to be rewritten or stopped")
        shown = "\n".join([self._text or "", *(failure.message for failure in self._failures)])
        for value in values:
            self._require(value not in shown, f"{value!r} to be hidden", shown.strip())
        return self

    def has_value(self, value: Any) -> Self:
        """A guardrail such as `Json` parsed this value from the text."""
        actual = getattr(self._subject, "value", None)
        return self._require(actual == value, f"the value {value!r}", actual)

    def is_blocked(self, by: str | None = None) -> Self:
        """Stopped for what the text says. A guardrail that merely broke does not count."""
        named = [each for each in self._from(self._failures, by) if not each.broken]
        return self._require(bool(named), f"a block by {by!r}" if by else "a block")

    def is_broken(self, by: str | None = None) -> Self:
        """A guardrail raised or timed out. `by` names which."""
        broken = any(each.broken for each in self._from(self._failures, by))
        return self._require(broken, f"{by or 'a guardrail'} to be broken")

    def would_block(self, by: str | None = None) -> Self:
        """A guardrail in observe mode objected."""
        observed = self._from(getattr(self._subject, "observed", ()), by)
        objected = any(not each.broken for each in observed)
        return self._require(objected, f"{by or 'a guardrail'} to object in observe mode")

    def has_failure(self, containing: str) -> Self:
        """Some failure's message holds `containing`."""
        found = any(containing in failure.message for failure in self._failures)
        return self._require(found, f"a failure that says {containing!r}")

    def has_failures(self, *messages: str) -> Self:
        """The failures' messages are exactly these, in order."""
        same = messages == tuple(failure.message for failure in self._failures)
        return self._require(same, f"the failures {list(messages)}")

    def retries(self) -> Self:
        """Asks for the same request again, with no instruction."""
        return self._require(any(each.outcome == "retry" for each in self._failures), "a retry")

    def reprompts(self, containing: str = "") -> Self:
        """Asks for a new answer, with an instruction that holds `containing`."""
        self._require(any(each.outcome == "reprompt" for each in self._failures), "a reprompt")
        instruction = getattr(self._subject, "instruction", None) or ""
        wanted = f"an instruction that says {containing!r}"
        return self._require(containing in instruction, wanted, instruction)

    def _from(self, failures: tuple[Failure, ...], name: str | None) -> list[Failure]:
        if name and isinstance(self._subject, Result):
            raise TypeError("a Result does not know its guardrail: leave out `by`")
        return [failure for failure in failures if name in (None, failure.guardrail)]

    def _require(self, holds: bool, wanted: str, got: Any = ...) -> Self:
        if not holds:
            reasons = [": ".join(filter(None, (f.guardrail, f.message))) for f in self._failures]
            described = f"{self._outcome!r}" + (f" ({'; '.join(reasons)})" if reasons else "")
            raise AssertionError(f"expected {wanted}, got {described if got is ... else repr(got)}")
        return self
