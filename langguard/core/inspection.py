"""The rules of the chain: one text's way through the guardrails."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from langguard.core import execute, trace
from langguard.core.chain import Chain, redact
from langguard.core.guardrail import Guardrail, Stepwise
from langguard.core.messages import calls_tools
from langguard.core.redactor import Redactor
from langguard.core.request import Request
from langguard.core.results import Outcome, Result
from langguard.core.rewrites import redacted, rewritten, with_arguments
from langguard.core.run import Run
from langguard.core.scrub import is_interrupt, without
from langguard.core.steps import Steps
from langguard.core.verdict import Check, Failure, Stage, Verdict

T = TypeVar("T")

RETRY_AFTER_REWRITE = "Retry or reprompt is not allowed after a rewritten output"
_STAGES: dict[str, Stage] = {
    "user": "input",
    "document": "document",
    "tool": "tool_result",
    "model": "output",
}
# A guardrail's author may name what was found, but not repeat the text at length.
_LONG_QUOTE = 32


def check(chain: Chain, request: Request, run: Run) -> Steps[Verdict]:
    return Inspection(chain, request, run).conclude()


class Inspection:
    """Guardrails are applied one at a time, so that each can be a node of a graph."""

    def __init__(self, chain: Chain, request: Request, run: Run) -> None:
        self.chain, self.request, self.run = chain, request, run
        self.waiting = list(chain.guardrails)
        self._original = request.text
        self._failures: list[Failure] = []
        self._observed: list[Failure] = []
        self._checks: list[Check] = []
        self._redacted_by: list[Redactor] = []
        self._broken: list[Guardrail] = []
        self._parser: Guardrail | None = None
        self._retry: Result | None = None
        self._may_retry = True
        self._stopped = False
        run.audit_to(chain.sinks)
        self.limit(len(request.text))

    @property
    def finished(self) -> bool:
        return self._stopped or not self.waiting

    @property
    def failed(self) -> bool:
        return bool(self._failures)

    def limit(self, size: int) -> None:
        """Block at once if a text of `size` characters is too long to check."""
        if size > self.chain.max_chars and not self._stopped:
            message = f"text is over the limit of {self.chain.max_chars:,} characters (max_chars)"
            self.block("max_chars", message)
            self.waiting.clear()
            self.request = self.request.replace(text="", message=None)

    def block(self, name: str, message: str) -> None:
        """Stop the text for a reason of the guard's own."""
        self._failures.append(Failure(name, message, "fatal"))
        self._checks.append(Check(self._stage, name, "1", self.request.attempt, "fatal", True, 0))
        self._stopped = True

    def apply(self, guardrail: Guardrail) -> Steps[None]:
        if self._stopped or guardrail not in self.waiting:
            return
        self.waiting.remove(guardrail)
        if isinstance(guardrail, Redactor):
            before = self.request.text
            yield from self._attempt(guardrail, partial(self._redact, guardrail))
            if self._parser and self.request.text != before:
                yield from self._attempt(self._parser, partial(self._parse_again, self._parser))
        elif not calls_tools(self.request.message) or (
            self.request.text.strip() and not guardrail.parser
        ):
            result = yield from self._attempt(guardrail, partial(self._judge, guardrail))
            if result.outcome == "rewrite" and guardrail.mode == "enforce":
                yield from self._rewrite(guardrail, result)

    def apply_all(self) -> Steps[None]:
        while not self.finished:
            yield from self.apply(self.waiting[0])

    def conclude(self) -> Steps[Verdict]:
        """Apply the guardrails that remain, and sum up."""
        yield from self.apply_all()
        instruction = self._retry.instruction if self._retry else None
        if self._failures:
            yield from self._hide_rejected()
            instruction = yield from self.chain.conceal(instruction, self.run)
        for each in self._checks:
            self.run.add(each)
        yield from trace.announce_checks(self.request.config, self._checks)
        outcomes = {failure.outcome for failure in self._failures}
        retry = self._retry is not None and "error" not in outcomes
        return Verdict(
            "retry"
            if retry
            else "review"
            if outcomes == {"review"}
            else "block"
            if outcomes
            else "pass",
            self.request.text,
            self.request.value,
            self.request.message,
            tuple(self._failures),
            tuple(self._observed),
            tuple(self._checks),
            instruction,
        )

    def redact_beside(self, value: T, size: int, redactors: Sequence[Redactor]) -> Steps[T]:
        """Redact what surrounds the text, such as history. Nothing there can block it."""

        def hide(redactor: Redactor) -> Steps[Result]:
            nonlocal value
            value, redaction = yield from redact(redactor, value, size, self.request, self.run)
            return redaction.replaced()

        for redactor in redactors:
            if not self._stopped:
                yield from self._attempt(redactor, partial(hide, redactor))
        return value

    @property
    def _stage(self) -> Stage:
        return "tool_call" if self.request.tool_call else _STAGES[self.request.source]

    def _attempt(self, guardrail: Guardrail, work: Callable[[], Steps[Result]]) -> Steps[Result]:
        """Run `work`, and turn its result or its error into the chain's next state."""
        started = time.perf_counter()
        try:
            result = _treated(guardrail, (yield from work()))
        except Exception as error:
            if is_interrupt(error):
                raise
            self._broken.append(guardrail)
            how = (
                "timed out" if isinstance(error, TimeoutError) else f"raised {type(error).__name__}"
            )
            result = Result("error", f"the guardrail is broken: it {how}", cause=error)
        excused = result.outcome == "error" and guardrail.on_error == "allow"
        enforced = guardrail.mode == "enforce" and not excused
        request, ms = self.request, (time.perf_counter() - started) * 1000
        tool = request.tool_call["name"] if request.tool_call else None
        self._checks.append(
            Check(
                self._stage,
                guardrail.name,
                guardrail.version,
                request.attempt,
                result.outcome,
                enforced,
                ms,
                result.score,
                result.label,
                result.entities,
                tool,
            )
        )
        if not result.ok:
            failure = yield from self._failure(guardrail, result)
            (self._failures if enforced else self._observed).append(failure)
            if enforced and result.outcome not in ("failure", "review"):
                self._stop(guardrail, result)
        return result

    def _stop(self, guardrail: Guardrail, result: Result) -> None:
        self._stopped = True
        if result.outcome in ("retry", "reprompt") and self._stage == "output":
            if self._may_retry:
                self._retry = result
            else:
                self._failures.append(Failure(guardrail.name, RETRY_AFTER_REWRITE, "fatal"))

    def _failure(self, guardrail: Guardrail, result: Result) -> Steps[Failure]:
        texts = {self._original, self.request.text}
        where = self.request, self.run, self._broken
        message = yield from self.chain.clean(result.message, _call, *where)
        cause = result.cause and (yield from self.chain.scrub(result.cause, texts, *where))
        reply = None if result.outcome == "error" else result.reply or guardrail.reply
        message = without(message, texts, _LONG_QUOTE)
        return Failure(guardrail.name, message, result.outcome, reply, cause, result.details)

    def _judge(self, guardrail: Guardrail) -> Steps[Result]:
        request = self.request
        if isinstance(guardrail, Stepwise):  # it calls out, so its place in the chain is no excuse
            request = yield from self._hidden(request)
        return (yield from execute.validate(guardrail, request, self.run))

    def _redact(self, redactor: Redactor) -> Steps[Result]:
        request, result = yield from redacted(redactor, self.request, self.run)
        if redactor.mode == "observe":
            return result
        misfit = type(request.value) is not type(self.request.value) and not self._parser
        self.request = request
        if redactor not in self._redacted_by:
            self._redacted_by.append(redactor)
        if misfit and not isinstance(request.value, str):
            return Result.fatal("the value is no longer valid once it is redacted")
        return result

    def _rewrite(self, guardrail: Guardrail, result: Result) -> Steps[None]:
        assert result.text is not None
        changed = result.text != self.request.text
        self._may_retry &= result.allow_retry
        self._parser = guardrail if guardrail.parser else None
        self.request = rewritten(self.request, result.text, result.value)
        if self._redacted_by and (changed or not self._parser):
            self.request = yield from self._concealed(self.request)
            for redactor in self._redacted_by:
                yield from self._attempt(redactor, partial(self._redact, redactor))
            if self._parser and self.request.text != result.text:
                yield from self._attempt(guardrail, partial(self._parse_again, guardrail))

    def _parse_again(self, parser: Guardrail) -> Steps[Result]:
        result = yield from execute.validate(parser, self.request, self.run)
        self.request = self.request.replace(value=result.value)
        return Result.success() if result.ok else result

    def _concealed(self, request: Request) -> Steps[Request]:
        if not any(redactor.restores for redactor in self._redacted_by):
            return request
        parts: list[Any] = [request.text, request.message, request.value]
        text, message, value = yield from self.chain.conceal(parts, self.run)
        request = request.replace(text=text, message=message, value=value)
        return with_arguments(request) if request.tool_call else request

    def _hidden(self, request: Request) -> Steps[Request]:
        """`request` as it would be after every redactor, with nothing restored."""
        request = yield from self._concealed(request)
        for redactor in self.chain.hiders:
            if redactor in self.waiting:
                request, _ = yield from redacted(redactor, request, self.run)
        return request

    def _hide_rejected(self) -> Steps[None]:
        """A rejected text still goes to fallbacks, reviewers and reprompts."""
        try:
            if not any(f.broken and f.guardrail in self._hider_names for f in self._failures):
                self.request = yield from self._hidden(self.request)
                return
        except Exception as error:
            if is_interrupt(error):
                raise
        self.request = self.request.replace(text="", message=None, value=None)

    @property
    def _hider_names(self) -> list[str]:
        return [redactor.name for redactor in self.chain.hiders]


def _treated(guardrail: Guardrail, result: Result) -> Result:
    """Apply `on_fail`."""
    if guardrail.on_fail is None or result.ok or result.outcome == "review":
        return result
    outcome: Outcome
    if guardrail.on_fail == "block":
        outcome = "fatal" if result.outcome == "fatal" else "failure"
        return replace(result, outcome=outcome)
    if guardrail.on_fail == "retry":
        return replace(result, outcome="retry", instruction=None)
    default = f"Your answer was rejected: {result.message}. Answer again without this problem."
    return replace(result, outcome="reprompt", instruction=result.instruction or default)


def _call(text: str, clean: Callable[[str], str]) -> str:
    return clean(text)
