"""The one answer loop: write, stream, check, retry, settle."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage, ToolCall
from langchain_core.messages.ai import add_usage
from langchain_core.runnables import RunnableConfig

from langguard.core.answers.answer_rules import AnswerRules, refusal
from langguard.core.answers.copies import reworded
from langguard.core.answers.draft_calls import (
    CallCheck,
    StoppedCall,
    allow_call,
    denials,
    open_calls,
    verdict_on,
)
from langguard.core.answers.gate import Gate, Stopped, judged_as_written
from langguard.core.answers.relay import Relay
from langguard.core.checks.checking import ChainCheck, report
from langguard.core.checks.tool_calls import is_fatal, key_of
from langguard.core.edges.tags import Tags
from langguard.core.guardrail import Guardrail
from langguard.core.inputs.history import History
from langguard.core.redaction.chunks import ChunkStream, add_up, ending
from langguard.core.redaction.editing import unlinked, with_arguments
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.thinking import (
    as_signed,
    keep_signed,
    marks_for,
    signed_blocks,
    with_own_thinking,
)
from langguard.core.request import Request
from langguard.core.run import trace
from langguard.core.run.context import RunContext
from langguard.core.run.hidden_call import with_clean_errors
from langguard.core.support.background import Signal, offload_if_large
from langguard.core.support.cache import digest
from langguard.core.support.messages import (
    as_json,
    new_id,
    text_of,
    with_note,
    with_value,
)
from langguard.core.support.shapes import Draft
from langguard.core.support.steps import Call, Flow, Steps, each_item, result_of
from langguard.core.verdict import Check, Failure, Verdict
from langguard.host.callbacks import wants_tokens

_MAX_BACKOFF = 60.0
_NOTHING = AIMessage("")


class Answer:
    """One answer to `request.history`. The pipe, node or middleware only says how to write a draft.

    `loop` runs it to a verdict; graph nodes call `write`, `check` and `retry` one by one.

    Args:
        check_call: Decides on the draft's tool calls. A denied one is a reason to ask again.
    """

    def __init__(
        self,
        rules: AnswerRules,
        request: Request,
        check_call: CallCheck | None = None,
    ) -> None:
        self.rules = rules
        self.chain = rules.chain
        self.request = request.replace(source="model")
        self.check_call = check_call
        self.feedback: list[BaseMessage] = []
        """For a reprompt: the rejected answer and the instruction, to follow the request."""
        self.draft = Draft([])
        self.relay: Relay | None = None
        self.doubted_call: StoppedCall | None = None
        """The draft's one tool call that needs a reviewer, if nothing else stopped the draft."""
        self.verdict: Verdict | None = None
        self.may_stream = self.chain.streams or (
            rules.by_sentence and all(each.streams_by_sentence for each in self.chain.replacers)
        )
        self._gate: Gate | None = None
        self._checking: ChainCheck | None = None
        self._settled: AIMessage | None = None
        self._raw = _NOTHING
        self._pulls_text = False
        self._written: list[str] = []
        self._spent: list[AIMessage] = []
        self._denials: list[BaseMessage] = []
        self._denied_tools: list[str] = []
        self.run_context.join(self.chain)

    @property
    def run_context(self) -> RunContext:
        return self.request.run_context

    @property
    def settings(self) -> Mapping[str, object]:
        """The model settings for this attempt."""
        given = self.rules.retry_settings if self.request.attempt else None
        return given(self.request.attempt) if callable(given) else given or {}

    def prompt(self, messages: Sequence[BaseMessage] | None = None) -> list[BaseMessage]:
        """What to send for this attempt: `messages`, by default the request's, and the feedback."""
        asked = self.request.history if messages is None else messages
        return as_signed([*asked, *self.feedback])

    def hide_prompt(self, *, for_caller: bool = False) -> Steps[None]:
        """Swap the history's real values for placeholders, which the answer then has restored."""
        if self.chain.keeping and (edges := self.run_context.edges):
            history = self.request.history

            def hide() -> Steps[tuple[list[BaseMessage], Tags]]:
                yield from ()  # steps, so that a large prompt can be hidden off the event loop
                return edges.hide_prompt(history, for_caller=for_caller)

            hidden, tags = yield from offload_if_large(history, hide())
            self.revise(history=hidden, shown=tags)
            self.check_call = self.check_call or allow_call

    @property
    def asked(self) -> Sequence[BaseMessage]:
        """The prompt as the application has it, with real values."""
        return self.request.history if self.request.shown is None else self.request.shown.prompt

    @property
    def restores(self) -> bool:
        """Whether the answer may hold placeholders that are to be turned into values."""
        if self.chain.keeping:
            return bool(self.request.shown)
        return bool(self.chain.restorers and any(self.run_context.vaults.placeholders.values()))

    @property
    def shown(self) -> bool:
        """Whether some of this draft has been streamed to the caller."""
        return bool(self._gate and self._gate.released)

    @property
    def ends_a_visible_call(self) -> bool:
        """Whether streams get the answer when its model call ends, since it sent no tokens."""
        last = self.relay and self.relay.last
        return bool(
            last and last.gate and not last.gate.released and not self.run_context.audit.blocked
        )

    @property
    def raises(self) -> bool:
        """Whether a pipe raises on a block: it has no fallback, and has shown no sentence."""
        return self.rules.fallback is None and not (self.shown and self.rules.by_sentence)

    @property
    def denied(self) -> bool:
        """Whether the draft was rejected for its tool calls."""
        return bool(self._denials)

    def revise(self, **changes: object) -> None:
        """Change the request, as for another attempt or in another node of a graph."""
        self.request = self.request.replace(**changes)

    def loop(
        self, write: Callable[[], Flow[Draft]], ask: Callable[[Verdict], Steps[None]] | None = None
    ) -> Flow[Verdict]:
        """Write until an answer is accepted or refused. `ask` pauses for a reviewer."""
        verdict = self.verdict
        while verdict is None or (yield from self.retry(verdict)):
            yield from self.write(write())
            verdict = yield from self.check()
            assert verdict is not None
            if ask and (verdict.outcome == "review" or self.doubted_call):
                yield from ask(verdict)
        return verdict

    def write(self, writing: Flow[Draft]) -> Flow[None]:
        """Take the draft that `writing` makes through `call_with_callbacks` or `call_directly`."""
        self._gate = None
        self.relay = None
        self.verdict = None
        self.doubted_call = None
        self._settled = None
        self._denials = []

        def clean(error: Exception) -> Steps[BaseException]:
            written = [*self._written, *(self.relay.written() if self.relay else ())]
            return self.chain.scrub(error, written, self.request)

        try:
            self.take((yield from with_clean_errors(writing, clean)))
        except Stopped:
            self.take(Draft([AIMessage("".join(self._gate.written if self._gate else ()))]))
        except GeneratorExit:
            raise
        except BaseException:
            yield from self.end_calls()
            raise

    def take(self, draft: Draft) -> None:
        """Make `draft` the one that `check` decides on."""
        self.draft = draft
        self._checking = None
        if draft.answers:
            self._raw = draft.messages[draft.answers[-1]]  # type: ignore[assignment]
            self._spent.append(trace.emptied(self._raw))
            self._written.append(self.text)
            if self.run_context.redactors or self.run_context.edges:
                keep_signed(self._raw)
            self.run_context.audit.texts["raw_answer"] = self.text
            self._checking = self._begin(self._raw, draft.answer_call)

    def call_with_callbacks(
        self,
        make: Callable[[RunnableConfig], Call],
        callbacks: Sequence[BaseCallbackHandler] = (),
        *,
        late: bool = False,
        listens: bool = True,
    ) -> Steps[Any]:
        """Run code that calls a model. Tokens reach the gate through callbacks."""
        signal = self._signal(wants_tokens(self.request.config))
        streams = self.may_stream and (self.chain.streams or signal is not None)
        opener = partial(self._open_gate, signal) if streams else None
        self.relay = relay = Relay(
            self.chain, self.request, opener, callbacks, late=late and not streams
        )
        writing = result_of(relay.listening_to(make(relay.config), listens or relay.heard))

        def show(gate: Gate, pieces: list[AIMessageChunk]) -> Steps[None]:
            return next(run for run in relay.runs.values() if run.gate is gate).send(pieces)

        def gates() -> list[Gate]:
            return [run.gate for run in list(relay.runs.values()) if run.gate]

        try:
            return (yield from judged_as_written(writing, gates, signal, show))
        finally:
            relay.finish()
            self._gate = next((g for g in gates() if g.verdict is not None), self._gate)

    def call_directly(
        self,
        make: Callable[[str, RunnableConfig], Call],
        streaming: bool,
        *,
        announce: bool,
        provider: str | None = None,
    ) -> Flow[Any]:
        """Call `invoke` or `stream`. What the gate releases is yielded, as text if it was text."""
        self.relay = relay = Relay(self.chain, self.request)
        relay.heard &= announce
        signal = self._signal(streaming)
        is_live = streaming and self.may_stream
        gate = (yield from self._open_gate(signal, provider)) if is_live else None
        call = relay.listening_to(make("stream" if streaming else "invoke", relay.config), announce)
        chunks: list[Any] = []

        def show(gate: Gate, pieces: list[AIMessageChunk]) -> Iterable[str | AIMessageChunk]:
            return self._in_callers_form(pieces)

        def take(chunk: object) -> Flow[None]:
            chunks.append(chunk)
            if gate and isinstance(chunk, str | AIMessage):
                self._pulls_text = isinstance(chunk, str)
                chunk = AIMessageChunk(content=chunk) if isinstance(chunk, str) else chunk
                yield from show(gate, (yield from gate.feed(chunk)))

        try:
            if not streaming:
                chunks.append((yield call))
            elif gate is None:
                yield from each_item(call, take)
            else:
                yield from judged_as_written(each_item(call, take), lambda: [gate], signal, show)
                yield from show(gate, gate.end())
            return add_up(chunks)
        finally:
            relay.finish()
            if gate:
                self._written.append("".join(gate.written))
            if not announce:
                relay.count([chunk for chunk in chunks if getattr(chunk, "usage_metadata", None)])

    def _signal(self, streaming: bool) -> Signal | None:
        return Signal() if streaming and self.may_stream and not self.chain.streams else None

    def _open_gate(self, signal: Signal | None, provider: str | None) -> Steps[Gate | None]:
        chain = self.chain
        request = self.request
        try:
            redactions: list[Any] = yield from chain.respellings(request)
            for redactor in chain.replacers:
                redactions.append((yield from chain.redaction(redactor, request)))
        except Exception:  # the answer is held, and its check reports the error
            return None
        chunks = ChunkStream(redactions, provider)
        self._gate = Gate(chain, request, chunks, signal, holds_calls=self.check_call is not None)
        return self._gate

    @property
    def text(self) -> str:
        """The draft's answer, as it was written."""
        call = self.draft.answer_call
        return as_json(call["args"]) if call else text_of(self._raw)

    def _begin(self, message: BaseMessage, call: ToolCall | None = None) -> ChainCheck:
        text = as_json(call["args"]) if call else text_of(message)
        return ChainCheck(self.chain, self.request.replace(text=text, message=message), call)

    def check(self, only: Iterable[Guardrail] | None = None) -> Steps[Verdict | None]:
        """The verdict on the draft, or `None` while guardrails beyond `only` have yet to run."""
        if not self.draft.answers:
            return Verdict("pass", "")
        if self.verdict is None:
            work = [self.draft.messages, self.draft.rest]
            self.verdict = yield from offload_if_large(work, self._check(only))
        return self.verdict

    def _check(self, only: Iterable[Guardrail] | None) -> Steps[Verdict | None]:
        checking = self._checking
        gate = self._gate
        assert checking is not None
        closed = gate.verdict if gate else None
        if closed is not None and closed.checks:
            return self._once_shown(closed)
        checking.request = checking.request.replace(config=self.request.config)
        for guardrail in only or ():
            yield from checking.apply(guardrail)
        if only is not None and not checking.finished:
            return None
        yield from checking.apply_all()
        redactors = self.chain.redactors if self.draft.redacts_rest else ()
        yield from self.update_copies_of_answer(checking, self.text, redactors)
        verdict = yield from checking.conclude()
        if closed is not None and verdict.outcome != "block":
            return (yield from self._stopped_by_gate(verdict, closed))
        if verdict.outcome in ("pass", "review"):
            rejection = yield from self._check_earlier_messages()
            if rejection is not None:
                return self._once_shown(rejection)
        if self.shown and verdict.ok and self.chain.rewrote(verdict):
            why = "a guardrail rewrote an answer that was partly shown"
            return verdict.stopped(Failure("stream", why, "fatal"))
        return (yield from self.check_calls(verdict)) if verdict.ok else self._once_shown(verdict)

    def _stopped_by_gate(self, verdict: Verdict, closed: Verdict) -> Steps[Verdict]:
        """Block an answer that the gate cut off for a reason of its own, such as its length."""
        (failure,) = closed.failures
        done = Check(
            stage="output",
            guardrail=failure.guardrail,
            version="1",
            attempt=self.request.attempt,
            outcome=failure.outcome,
            enforced=True,
            ms=0,
        )
        yield from report([done], self.request)
        return verdict.stopped(failure)

    def _check_earlier_messages(self) -> Steps[Verdict | None]:
        """Check the draft's AI messages before the last, and give the first rejection."""
        draft = self.draft
        for index in draft.answers[:-1]:
            verdict = yield from self._begin(draft.messages[index]).conclude()
            if not verdict.ok:  # a review becomes a block: reviewers see only the last message
                return verdict if verdict.outcome == "retry" else replace(verdict, outcome="block")
            draft.messages[index] = verdict.message  # type: ignore[assignment]
        return None

    def _once_shown(self, verdict: Verdict) -> Verdict:
        """An answer that was partly streamed cannot be retried or reviewed, so it is blocked."""
        return replace(verdict, outcome="block") if self.shown else verdict

    def update_copies_of_answer(
        self, checking: ChainCheck, old: str, redactors: Sequence[Redactor]
    ) -> Steps[None]:
        """Where the step copied its answer elsewhere, the copies get the checked text."""
        draft = self.draft
        others = [i for i, each in enumerate(draft.messages) if not isinstance(each, AIMessage)]
        beside = [draft.rest, *(draft.messages[index] for index in others)]
        if others or draft.rest not in (None, {"messages": [None]}):
            new = self.run_context.conceal(checking.request.text)
            beside = [reworded(each, old, new) for each in beside]
            draft.rest, *cleaned = yield from checking.redact_beside(beside, redactors)
            for index, message in zip(others, cleaned, strict=True):
                draft.messages[index] = message

    def check_calls(
        self, verdict: Verdict, decided: Mapping[str | None, Verdict] = {}
    ) -> Steps[Verdict]:
        """Add the verdicts on the message's tool calls. `decided` has a reviewer's, by call id."""
        message = verdict.message
        if self.check_call is None or not isinstance(message, AIMessage):
            return verdict
        tags = self.request.shown
        request = self.request.replace(history=[*self.asked, message], shown=None)
        stopped: list[StoppedCall] = []
        for call in open_calls(message, self.draft):
            found = decided.get(call["id"])
            if found is None:
                found = yield from verdict_on(call, self.check_call, tags, request)
            if not found.ok:
                stopped.append(StoppedCall(call, found))
            elif found.value != call["args"]:
                message = with_arguments(message, call["id"], found.value)
        if not stopped:
            return replace(verdict, message=message)
        self._denials = self._as_feedback(denials(message, stopped))
        self._denied_tools += [call["name"] for call, _ in stopped]
        failures = tuple(failure for _, found in stopped for failure in found.failures)
        if [found.outcome for _, found in stopped] == ["review"]:
            self.doubted_call = stopped[0]
        ends_the_turn = any(is_fatal(found) for _, found in stopped)
        return replace(verdict, outcome="block" if ends_the_turn else "retry", failures=failures)

    def retry(self, verdict: Verdict) -> Flow[bool]:
        """Prepare another attempt, if the verdict and the budget allow one."""
        number = self.request.attempt
        if verdict.outcome != "retry" or number >= self.rules.max_retries:
            return False
        yield from self._send(self._gate.cut_short() if self._gate and self.shown else [])
        yield from self.end_calls()
        self.run_context.audit.retries += 1
        if self.rules.backoff:
            pause = min(self.rules.backoff * 2**number, _MAX_BACKOFF)
            yield Call(partial(time.sleep, pause), partial(asyncio.sleep, pause))
        self.revise(attempt=number + 1)
        feedback = self._denials
        thinking = [*signed_blocks(self._raw).values()]
        if verdict.instruction is not None:
            text = verdict.text or "…"
            draft = AIMessage([*thinking, {"type": "text", "text": text}] if thinking else text)
            feedback = [draft, HumanMessage(verdict.instruction)]
        feedback = [each.model_copy(update={"id": new_id()}) for each in feedback]
        # Signed thinking is bound to all that came before it, earlier feedback included.
        self.feedback = [*self.feedback, *feedback] if thinking else feedback
        return True

    def _as_feedback(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        if self.request.shown is None:
            return self.run_context.conceal(messages)
        return [with_own_thinking(self.request.conceal(each), each) for each in messages]

    def end_calls(self, shown: AIMessage | None = None) -> Steps[None]:
        """End the draft's model calls in the trace: with `shown`, or with their tokens alone."""
        if self.relay:
            yield from self.relay.close(self.request.config, shown)

    def settle(self, verdict: Verdict) -> Flow[AIMessage]:
        """The accepted message or the refusal. If some has streamed, the rest follows."""
        if self._settled is None:
            self._settled = yield from self._settle(verdict)
        return self._settled

    def _settle(self, verdict: Verdict) -> Flow[AIMessage]:
        if not verdict.ok and self._gate and self._gate.has_passed_some:
            yield from self._send(self._gate.cut_short())  # a redactor may still hold all of it
        gate = self._gate if self.shown else None
        if not verdict.ok:
            return (yield from self._refuse(verdict, gate))
        message = self._accepted(verdict)
        if message.id is None:
            message = message.model_copy(update={"id": gate.released[0].id if gate else new_id()})
        if gate and "".join(gate.written) == text_of(self._raw):
            yield from self._send(gate.rest(self._raw, message))
        else:
            self._gate = None
        was_rewritten = any(each.outcome == "rewrite" and each.enforced for each in verdict.checks)
        if self.relay and not was_rewritten:
            for write in self.relay.held_events:
                write()
        self.draft.messages[self.draft.answers[-1]] = message
        yield from self.end_calls(message)
        return message

    def _refuse(self, verdict: Verdict, gate: Gate | None) -> Flow[AIMessage]:
        """The refusal. It follows what `gate` has streamed, so the thread has what the user saw."""
        refusing = refusal(verdict, self.run_context, self.rules.fallback, self.chain.parsers)
        message = self.with_usage((yield from refusing))
        if gate:
            yield from self._send(gate.cut_short())
            seen = "".join(map(text_of, gate.released))
            said = f"\n\n{text_of(message)}" if seen else text_of(message)
            message = message.model_copy(update={"content": seen + said, "id": gate.released[0].id})
            yield from self._send([AIMessageChunk(content=said, id=message.id), ending(message)])
        yield from self.end_calls(message if gate else None)
        return message

    def _send(self, pieces: list[AIMessageChunk]) -> Flow[None]:
        runs = self.relay.runs.values() if self.relay else ()
        run = next((each for each in runs if each.gate is self._gate), None)
        if run and self._gate:
            yield from run.send(pieces)
        else:
            yield from self._in_callers_form(pieces)

    def _in_callers_form(self, pieces: list[AIMessageChunk]) -> Iterable[str | AIMessageChunk]:
        return filter(None, map(text_of, pieces)) if self._pulls_text else pieces

    def _accepted(self, verdict: Verdict) -> AIMessage:
        message = verdict.message
        run_context = self.run_context
        assert isinstance(message, AIMessage)
        run_context.audit.texts["answer"] = verdict.text
        run_context.audit.blocked = False
        run_context.value = verdict.value
        if verdict.value is not None:
            message = with_value(message, verdict.value)
        labels = {check.guardrail: check.label for check in verdict.checks if check.label}
        marks: dict[str, object] = {**marks_for(message, self.request.history, self.feedback)}
        if self._denied_tools:
            marks["denied"] = list(dict.fromkeys(self._denied_tools))
        if labels or marks or self.request.attempt:
            note = {"status": "answered", "retries": self.request.attempt, "labels": labels}
            message = with_note(message, note | marks)
        if self.feedback:  # the provider's stored conversation holds the rejected draft
            message = message.model_copy(
                update={"response_metadata": unlinked(message.response_metadata)}
            )
        self._remember(message)
        return self.with_usage(message)

    def _remember(self, message: AIMessage) -> None:
        """Note what is needed when the client sends this answer back, or its tool calls run."""
        run_context = self.run_context
        for chain in run_context.chains:
            if chain.judges and chain is not self.chain:
                History(chain, self.request).remember_passed(message)
        if self.chain.restorers:
            text = text_of(message).strip()
            for vault, known in run_context.vaults.placeholders.items():
                if found := known.find(text, by_model=True):
                    vault.restored.put(digest(text), found)
        for call in message.tool_calls:
            history = [*self.asked, run_context.conceal(message)]
            run_context.prompts[key_of(run_context.conceal(call))] = history

    def with_usage(self, message: AIMessage) -> AIMessage:
        """`message`, with the tokens that all drafts took."""
        used = [each.usage_metadata for each in self._spent if each.usage_metadata]
        if not used or used == [message.usage_metadata]:
            return message
        metadata = {**self._spent[-1].response_metadata, **message.response_metadata}
        changes = {"usage_metadata": reduce(add_usage, used), "response_metadata": metadata}
        return message.model_copy(update=changes)
