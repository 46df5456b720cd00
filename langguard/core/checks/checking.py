"""Run one text through a list of guardrails, and sum their results up as a verdict."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, ToolCall

from langguard.core.checks.guardrail_list import GuardrailList, validate
from langguard.core.checks.unread_files import screen_files
from langguard.core.edges.readers import LazilyMasked
from langguard.core.guardrail import Guardrail, Stepwise, tool_of
from langguard.core.redaction.blocks import attached_text
from langguard.core.redaction.editing import with_arguments, with_text
from langguard.core.redaction.fields import map_data
from langguard.core.redaction.redactor import Redactor
from langguard.core.request import STAGES, Request
from langguard.core.results import Outcome, Result
from langguard.core.run import trace
from langguard.core.run.scrub import without
from langguard.core.support.background import Job, offload_if_large
from langguard.core.support.cache import digest
from langguard.core.support.language import is_chinese
from langguard.core.support.messages import (
    as_json,
    calls_tools,
    is_result,
    reparse,
    text_of,
    with_value,
)
from langguard.core.support.steps import Steps
from langguard.core.verdict import Check, Failure, Stage, Verdict
from langguard.host.tasks import is_interrupt

T = TypeVar("T")

RETRY_AFTER_REWRITE = "Retry or reprompt is not allowed after a rewritten output"
MISFIT = Failure("structured_output", "the guarded answer no longer fits its schema", "fatal")
# A guardrail's author may name what was found, but not repeat the text at length.
_LONG_QUOTE = 32


def check(chain: GuardrailList, request: Request) -> Steps[Verdict]:
    """The verdict of all of `chain` on `request`. A large text is checked off the event loop."""

    def steps() -> Steps[Verdict]:  # `ChainCheck()` reads attached files, so it is offloaded too
        return (yield from ChainCheck(chain, request).conclude())

    return offload_if_large(request.message or request.text, steps())


def report(checks: Sequence[Check], request: Request) -> Steps[None]:
    """Add `checks` to the audit record, and send them to the tracers."""
    for each in checks:
        request.run_context.audit.add(each)
    return trace.announce_checks(request.config, checks)


class _EarlyStart(NamedTuple):
    """A judge that `parallel=True` started before its turn, and the request that it was given."""

    request: Request
    job: Job[Result]

    def is_valid_for(self, now: Request) -> bool:
        given = self.request
        return (given.text, given.message, given.value) == (now.text, now.message, now.value)


class ChainCheck:
    """The check of one text. Guardrails are applied one at a time, so each can be a graph's node.

    Args:
        chain: The guardrails to apply.
        request: The text and what surrounds it. `self.request` follows each rewrite.
        answer_call: For structured output, the tool call whose arguments are the text.
    """

    def __init__(
        self, chain: GuardrailList, request: Request, answer_call: ToolCall | None = None
    ) -> None:
        self.chain = chain
        self.request = request
        self.waiting = list(chain.guardrails)
        """The guardrails that have not been applied yet."""
        self._original = request.text
        self._answer_call = answer_call
        self._failures: list[Failure] = []
        self._observed: list[Failure] = []
        self._checks: list[Check] = []
        self._redacted_by: list[Redactor] = []
        self._broken: list[Guardrail] = []
        self._ahead: dict[int, _EarlyStart] = {}
        """By the id of the judge."""
        self._parser: Guardrail | None = None
        """The guardrail that parsed `request.value`. It parses again after each redaction."""
        self._retry: Result | None = None
        self._may_retry = True
        self._stopped = False
        if request.message and request.source != "model":
            self._screen_files(request.message)
        self.limit(len(self.request.text) + len(self._attached(self.request)))

    def _screen_files(self, message: BaseMessage) -> None:
        files = screen_files(message, self.chain.on_unreadable)
        if files.message is not message:
            self.request = self.request.replace(text=text_of(files.message), message=files.message)
        self._checks += files.checks(self._stage, self.request.attempt)
        if files.failure:
            self._failures.append(files.failure)
            self._stopped = True

    @property
    def finished(self) -> bool:
        return self._stopped or not self.waiting

    def limit(self, size: int) -> None:
        """Block at once if a text of `size` characters is too long to check."""
        if size > self.chain.max_chars and not self._stopped:
            message = f"text is over the limit of {self.chain.max_chars:,} characters (max_chars)"
            self.block("max_chars", message)
            self.waiting.clear()
            self.request = self.request.replace(text="", message=None)

    def block(self, name: str, message: str, outcome: Outcome = "fatal") -> None:
        """Stop the text for a reason of the guard's own."""
        self._failures.append(Failure(name, message, outcome))
        self._checks.append(
            Check(
                stage=self._stage,
                guardrail=name,
                version="1",
                attempt=self.request.attempt,
                outcome=outcome,
                enforced=True,
                ms=0,
            )
        )
        self._stopped = True

    def apply(self, guardrail: Guardrail) -> Steps[None]:
        """Apply one guardrail, unless it has been applied or the check has stopped."""
        if self._stopped or guardrail not in self.waiting:
            return
        is_first = len(self.waiting) == len(self.chain.guardrails)
        if is_first and self.chain.restorers:
            yield from self._respell()
        self.waiting.remove(guardrail)
        if isinstance(guardrail, Redactor):
            before = self.request.text
            yield from self._attempt(guardrail, partial(self._redact, guardrail))
            if self._parser and self.request.text != before:
                yield from self._attempt(self._parser, partial(self._parse_again, self._parser))
        elif self._reads(guardrail):
            result = yield from self._attempt(guardrail, partial(self._judge, guardrail))
            if result.outcome == "rewrite" and guardrail.mode == "enforce":
                yield from self._rewrite(guardrail, result)

    def apply_all(self) -> Steps[None]:
        try:
            while not self.finished:
                yield from self.apply(self.waiting[0])
        finally:
            while self._ahead:
                _, early = self._ahead.popitem()
                yield early.job.cancel()

    def conclude(self, *, quietly: bool = False) -> Steps[Verdict]:
        """Apply the guardrails that remain, and sum up. `quietly` leaves no trace of a pass."""
        yield from self.apply_all()
        instruction = self._retry.instruction if self._retry else None
        if self._failures:
            yield from self._hide_rejected()
            instruction = self.request.conceal(instruction)
        request = self.request
        outcome = self._outcome()
        if outcome != "pass" or not quietly:
            yield from report(self._checks, request)
        verdict = Verdict(
            outcome=outcome,
            text=request.text,
            value=request.value,
            message=request.message,
            failures=tuple(self._failures),
            observed=tuple(self._observed),
            checks=tuple(self._checks),
            instruction=instruction,
            was_chinese=not request.text and is_chinese(self._original),
        )
        if self._answer_call and outcome in ("pass", "review"):
            return self._into_the_call(verdict)
        return verdict

    def _outcome(self) -> Literal["pass", "block", "retry", "review"]:
        outcomes = {failure.outcome for failure in self._failures}
        if self._retry is not None and "error" not in outcomes:
            return "retry"
        if not outcomes:
            return "pass"
        return "review" if outcomes == {"review"} else "block"

    def rewrite(self, text: str, value: object = None) -> None:
        """Put `text` in place of the text, and keep the message and the tool call in step."""
        message = self.request.message
        if message is not None and text != self.request.text and not self._answer_call:
            message = with_text(message, text)
            if isinstance(message, AIMessage) and "parsed" in message.additional_kwargs:
                parsed = None
                with suppress(ValueError):
                    parsed = reparse(message.additional_kwargs["parsed"], text)
                message = with_value(message, parsed)
        self.request = _in_step(self.request.replace(text=text, message=message, value=value))

    def redact_beside(
        self, values: list[T], redactors: Sequence[Redactor], *, again: bool = False
    ) -> Steps[list[T]]:
        """Redact what surrounds the text, such as history. No finding there blocks the text.

        Args:
            again: Whether the values will come back, so that their findings are worth keeping.
        """

        def hide(redactor: Redactor) -> Steps[Result]:
            chosen = [i for i, each in enumerate(values) if self._covers(redactor, each)]
            given = [values[index] for index in chosen]
            redacted, done = yield from self.chain.redact(redactor, given, self.request, again)
            for index, value in zip(chosen, redacted, strict=True):
                values[index] = value
            return done.replaced()

        values = list(values)
        for redactor in redactors:
            if not self._stopped:
                yield from self._attempt(redactor, partial(hide, redactor))
        return values

    @property
    def _stage(self) -> Stage:
        return "tool_call" if self.request.tool_call else STAGES[self.request.source][0]

    def _attached(self, request: Request) -> str:
        """What the message says besides `request.text`, such as the text of its files."""
        if (message := request.message) is None:
            return ""
        return (text_of(message) if self._answer_call else "") + attached_text(message)

    def _covers(self, redactor: Redactor, value: object) -> bool:
        """False for a result of a tool that the redactor's `tools=` leaves out."""
        if redactor.only_tools is None:
            return True
        if isinstance(value, BaseMessage) and is_result(value):
            return redactor.applies_to(value.name)
        return redactor.applies_to(tool_of(self.request))

    def _reads(self, judge: Guardrail) -> bool:
        """A judge skips other tools' texts, and a message that only calls tools is no answer."""
        if not judge.applies_to(tool_of(self.request)):
            return False
        if judge.finds_orders and self.request.is_trusted:
            return False
        if self._answer_call or not calls_tools(self.request.message):
            return True
        return not judge.parser and bool(self.request.text.strip() or self._attached(self.request))

    def _attempt(self, guardrail: Guardrail, work: Callable[[], Steps[Result]]) -> Steps[Result]:
        """Run `work`, and turn its result or its error into the chain's next state."""
        started = time.perf_counter()
        try:
            result = _treated(guardrail, (yield from work()))
        except Exception as error:
            if is_interrupt(error):
                raise
            self._broken.append(guardrail)
            late = isinstance(error, TimeoutError)
            how = "timed out" if late else f"raised {type(error).__name__}"
            result = Result("error", f"the guardrail is broken: it {how}", cause=error)
        is_excused = result.outcome == "error" and guardrail.on_error == "allow"
        enforced = guardrail.mode == "enforce" and not is_excused
        call = self.request.tool_call
        self._checks.append(
            Check(
                stage=self._stage,
                guardrail=guardrail.name,
                version=guardrail.version,
                attempt=self.request.attempt,
                outcome=result.outcome,
                enforced=enforced,
                ms=(time.perf_counter() - started) * 1000,
                score=result.score,
                label=result.label,
                entities=result.entities,
                tool=call["name"] if call else None,
            )
        )
        if not result.ok:
            failure = yield from self._failure(guardrail, result)
            if enforced:
                self._failures.append(failure)
            else:
                self._observed.append(failure)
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
        """The failure for `result`, with no hidden value and no long quote in its message."""
        texts = {self._original, self.request.text}
        message = yield from self.chain.clean(
            result.message, lambda text, redact: redact(text), self.request, skip=self._broken
        )
        cause = result.cause
        if cause:
            cause = yield from self.chain.scrub(cause, texts, self.request, skip=self._broken)
        return Failure(
            guardrail=guardrail.name,
            message=without(message, texts, _LONG_QUOTE),
            outcome=result.outcome,
            reply=None if result.outcome == "error" else result.reply or guardrail.reply,
            cause=cause,
            details=result.details,
        )

    def _judge(self, judge: Guardrail) -> Steps[Result]:
        now = self.request
        if early := self._ahead.pop(id(judge), None):
            if early.is_valid_for(now):
                finished: Result = yield early.job.result()
                return finished
            yield early.job.cancel()  # an earlier judge rewrote what this one was reading
        if self.chain.parallel and judge.blocking:
            yield from self._start_the_others()
        if not (judge.finds_orders and now.source == "document" and now.message is None):
            return (yield from self._ask(judge, now, tuple(self.waiting)))
        # Whether a passage gives orders does not depend on the question, so a pass is remembered.
        key = id(judge), digest(now.text)
        if (result := self.chain.memory.get(key)) is None:
            result = yield from self._ask(judge, now, tuple(self.waiting))
            if result.outcome == "success":
                self.chain.memory.put(key, Result("success", score=result.score))
        return result

    def _start_the_others(self) -> Steps[None]:
        """Start each later judge on the text that it will get, unless one before it rewrites."""
        request = self.request
        for index, each in enumerate(self.waiting):
            if isinstance(each, Redactor) and each.mode == "enforce":
                try:
                    request, _ = yield from self._redacted(each, request)
                except Exception:  # it is reported when its turn comes
                    return
            elif not isinstance(each, Redactor) and each.blocking and self._reads(each):
                if stale := self._ahead.get(id(each)):
                    yield stale.job.cancel()
                steps = self._ask(each, request, self.waiting[index:])
                job = yield from Job.start(steps)
                self._ahead[id(each)] = _EarlyStart(request, job)

    def _ask(self, judge: Guardrail, request: Request, later: Sequence[Guardrail]) -> Steps[Result]:
        """Call `judge` with only what it may see. `later` are the guardrails that follow it."""
        # It calls a service, so redact first, even if the redactors come later.
        if isinstance(judge, Stepwise):
            request = yield from self._hidden(request, later)
        edges = request.run_context.edges if self.chain.keeping else None
        if edges is None or judge.reads_values or judge.parser:
            return (yield from self._validate(judge, request))
        # As in a pipe, a judge that stands before every redactor reads the text as it was written.
        is_first = not any(each in self._redacted_by for each in self.chain.hiders)
        reads_raw = is_first and self.chain.keeping is not None and self.chain.keeping.has_hiders
        keeps_text = request.shown is not None or (reads_raw and not isinstance(judge, Stepwise))
        result = yield from self._validate(judge, _masked(request, keeps_text=keeps_text))
        if keeps_text or result.text is None:
            return result
        return replace(result, text=edges.unmask(result.text, request.text))

    def _validate(self, judge: Guardrail, request: Request) -> Steps[Result]:
        """Call `judge` on the text, and then on what is attached to it."""
        attached = "" if judge.parser else self._attached(request)
        result = Result.success()
        if request.text or not attached:
            result = yield from validate(judge, request)
        if attached and result.ok:
            source = "document" if request.source == "user" else request.source
            beside = request.replace(text=attached, message=None, source=source)
            second = yield from validate(judge, beside)
            if not second.ok:
                return second
            if judge.finds_orders and second.outcome == "rewrite":  # such a block cannot be cut
                return Result.fatal("possible prompt injection", score=second.score)
        return result

    def _respell(self) -> Steps[None]:
        """Mend the placeholders that the model misspelt."""
        try:
            respellings = yield from self.chain.respellings(self.request)
        except Exception:  # `Restore` meets the same error, and reports it
            return
        for each in respellings:
            self.request = self._mapped(self.request, partial(map_data, redact=each.text))

    def _redact(self, redactor: Redactor) -> Steps[Result]:
        request, result = yield from self._redacted(redactor, self.request)
        if redactor.mode == "observe":
            return result
        before = self.request.value
        self.request = request
        if redactor not in self._redacted_by:
            self._redacted_by.append(redactor)
        if request.value is not before and not self._parser and not isinstance(before, str):
            try:
                reparse(before, as_json(request.value))
            except ValueError:
                return Result.fatal("the value is no longer valid once it is redacted")
        return result

    def _redacted(self, redactor: Redactor, request: Request) -> Steps[tuple[Request, Result]]:
        """`request` as `redactor` would leave it, and its result. `self.request` stays as it is."""
        if (tool := tool_of(request)) is not None and not redactor.covers(tool):
            return request, Result.success()
        again = request.source == "document"  # retrievers find the same passages over and over
        redact = partial(self.chain.redact, redactor, request=request, again=again)
        message = request.message
        subject: Any = request.text if message is None or self._answer_call else message
        (new,), done = yield from redact([subject])
        if new is not subject and isinstance(new, str):
            request = _in_step(request.replace(text=new))
        elif new is not subject:
            request = request.replace(text=text_of(new), message=new)
        if request.value is not None or self._answer_call:
            others = [request.value, message if self._answer_call else None]
            (value, message), _ = yield from redact(others)
            request = request.replace(value=value, message=message or request.message)
        return request, done.result()

    def _rewrite(self, guardrail: Guardrail, result: Result) -> Steps[None]:
        """Take a judge's rewrite, and run the earlier redactors over the new text."""
        assert result.text is not None
        changed = result.text != self.request.text
        self._may_retry &= result.allow_retry
        self._parser = guardrail if guardrail.parser else None
        self.rewrite(result.text, result.value)
        if self._redacted_by and (changed or not self._parser):
            self.request = self._concealed(self.request)
            for redactor in self._redacted_by:
                yield from self._attempt(redactor, partial(self._redact, redactor))
            if self._parser and self.request.text != result.text:
                yield from self._attempt(guardrail, partial(self._parse_again, guardrail))

    def _parse_again(self, parser: Guardrail) -> Steps[Result]:
        result = yield from validate(parser, self.request)
        self.request = self.request.replace(value=result.value)
        return Result.success() if result.ok else result

    def _mapped(self, request: Request, change: Callable[[object], object]) -> Request:
        text, message, value = map(change, (request.text, request.message, request.value))
        return _in_step(request.replace(text=text, message=message, value=value))

    def _concealed(self, request: Request) -> Request:
        """`request` with placeholders where `Restore` has put values."""
        if not self.chain.restorers or (self.chain.keeping and request.shown is None):
            return request
        return self._mapped(
            request, request.conceal if request.shown else request.run_context.conceal
        )

    def _hidden(self, request: Request, waiting: Sequence[Guardrail]) -> Steps[Request]:
        """`request` as it would be after every redactor, with nothing restored."""
        request = self._concealed(request)
        for redactor in self.chain.redactors:
            if redactor in waiting:
                request, _ = yield from self._redacted(redactor, request)
        return request

    def _hide_rejected(self) -> Steps[None]:
        """Redact a rejected text, which still goes to fallbacks, reviewers and reprompts.

        If a redactor is broken, the text is emptied instead.
        """
        broken = [each for each in self.chain.redactors if each in self._broken]
        try:
            if not any(each.on_error == "block" for each in broken):
                self.request = yield from self._hidden(self.request, self.waiting)
                return
        except Exception as error:
            if is_interrupt(error):
                raise
        self.request = self.request.replace(text="", message=None, value=None)

    def _into_the_call(self, verdict: Verdict) -> Verdict:
        """Write the checked text back into the arguments of the structured answer's call."""
        message = verdict.message
        call = self._answer_call
        try:
            args = json.loads(verdict.text)
        except ValueError:
            args = None
        if not (call and isinstance(args, dict) and isinstance(message, AIMessage)):
            return verdict.stopped(MISFIT)
        if any(each["id"] == call["id"] and each["args"] == args for each in message.tool_calls):
            return verdict
        return replace(verdict, message=with_arguments(message, call["id"], args))


def _masked(request: Request, *, keeps_text: bool) -> Request:
    """`request` with placeholders, in a chain whose texts keep their real values."""
    mask = request.conceal
    changes = {"documents": mask(request.documents), "callers": mask(request.callers)}
    if request.shown is None:  # otherwise the history is the prompt, as the model got it
        changes["history"] = mask(request.history)
    request = request.replace(variables=LazilyMasked(request.variables, mask), **changes)
    if keeps_text:
        return request
    if (call := request.tool_call) is not None:
        args = mask(call["args"])
        return request.replace(text=as_json(args), tool_call={**call, "args": args})
    message = mask(request.message)
    return request.replace(text=mask(request.text), message=message, value=mask(request.value))


def _in_step(request: Request) -> Request:
    """Keep `tool_call` in step with a rewritten text."""
    if (call := request.tool_call) is None:
        return request
    if isinstance(request.value, dict):
        request = request.replace(text=as_json(request.value), value=None)
    try:
        return request.replace(tool_call={**call, "args": json.loads(request.text)})
    except ValueError:
        return request  # `check_call` refuses it at the end


def _treated(guardrail: Guardrail, result: Result) -> Result:
    """`result`, with the outcome that the guardrail's `on_fail` asks for."""
    if guardrail.on_fail is None or result.ok or result.outcome in ("review", "error"):
        return result
    if guardrail.on_fail == "block":
        return replace(result, outcome="fatal" if result.outcome == "fatal" else "failure")
    if guardrail.on_fail == "review":
        return replace(result, outcome="review")
    if guardrail.on_fail == "retry":
        return replace(result, outcome="retry", instruction=None)
    default = f"Your answer was rejected: {result.message}. Answer again without this problem."
    return replace(result, outcome="reprompt", instruction=result.instruction or default)
