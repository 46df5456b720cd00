"""One guarded call of a model: hidden drafts, live or held, until one is accepted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.runnables import Runnable
from pydantic import ValidationError

from langguard.core import trace
from langguard.core.answering import (
    Answering,
    Attempt,
    accepted,
    call_as_text,
    misfit,
    text_as_call,
    with_usage,
)
from langguard.core.chunks import add_up
from langguard.core.errors import OutputBlocked
from langguard.core.guardrail import Guardrail
from langguard.core.hidden import hide
from langguard.core.live import Live
from langguard.core.messages import as_chunk, text_of
from langguard.core.request import Request
from langguard.core.run import Run
from langguard.core.scrub import is_interrupt
from langguard.core.steps import END, Call, Flow, Loop, Source, Steps
from langguard.core.verdict import Check, Failure, Verdict


def join(chunks: Sequence[Any]) -> Any:
    """What a stream's chunks add up to. Of values that do not add up, the last counts."""
    if all(isinstance(chunk, AIMessageChunk) for chunk in chunks) and len(chunks) > 1:
        return add_up(chunks)
    if all(isinstance(chunk, str) for chunk in chunks):
        return "".join(chunks)
    total = chunks[0]
    for chunk in chunks[1:]:
        try:
            total = chunk if isinstance(chunk, list) else total + chunk
        except TypeError:
            total = chunk
    return total


class Exchange:
    """Talks to a chat model. A subclass adapts other runnables by overriding the public hooks."""

    def __init__(
        self,
        answering: Answering,
        target: Runnable[Any, Any],
        request: Request,
        run: Run,
        kwargs: dict[str, Any],
        *,
        structured: bool = False,
    ) -> None:
        self.answering, self.target, self.run, self.kwargs = answering, target, run, kwargs
        self.request = request.replace(source="model")
        self.structured = structured
        self.config, self.context = hide(request.config)
        self.drafts: list[AIMessage] = []
        self.released = False
        self._chunks: list[Any] = []
        self._counted = 0
        run.audit_to(answering.chain.sinks)

    def call(self, method: str, attempt: Attempt) -> Call:
        messages = [*self.request.history, *attempt.feedback]
        return Call.method(
            self.target, method, messages, self.config, **self.kwargs | dict(attempt.settings)
        )

    def draft_of(self, output: Any) -> AIMessage:
        return message_chunk_to_message(output)  # type: ignore[return-value]

    def release(self, live: Live, chunk: Any) -> Flow[None]:
        """Pass on what `chunk` releases; `None` ends the answer."""
        for piece in (yield from live.step(chunk)) if live.blocking else live.feed(chunk):
            self.released = True
            yield piece

    def raw_texts(self) -> list[str]:
        """All that the model has written so far."""
        unfinished = [self.draft_of(join(self._chunks))] if self._chunks else []
        return [text_of(draft) for draft in self.drafts + unfinished]

    def spent(self) -> list[AIMessage]:
        """The messages whose tokens this call has used."""
        return self.drafts

    def reply(self, streaming: bool) -> Flow[AIMessage]:
        """The accepted answer or the fallback. If it streamed, `released` is set."""
        chain = self.answering.chain
        if chain.restorers:  # earlier answers hold the values that it restored
            history = yield from chain.conceal(list(self.request.history), self.run)
            self.request = self.request.replace(history=history)
        live = streaming and chain.live and not (self.structured and chain.restorers)
        verdict = yield from self.answering.answer(self._live if live else self._held, self.run)
        if verdict.ok:
            return with_usage(accepted(verdict, self.run), self.drafts)
        if self.answering.fallback is not None:
            fallback = yield from self.answering.refusal(verdict, self.run)
            if shaped := self._shaped(fallback):
                self.released = False
                return with_usage(shaped, self.drafts)
        yield from trace.announce_usage(self.request.config, "rejected", self.spent())
        raise OutputBlocked.of(verdict)

    def stream(self) -> Flow[None]:
        message = yield from self.reply(streaming=True)
        if not self.released:
            yield as_chunk(message, chunk_position="last")
        else:
            note = message.response_metadata.get("langguard")
            metadata = {"langguard": note} if note else {}
            yield AIMessageChunk(
                content="", id=message.id, response_metadata=metadata, chunk_position="last"
            )

    def _held(self, attempt: Attempt) -> Steps[Verdict]:
        chain = self.answering.chain
        try:
            draft = self._count((yield from self._scrubbing(self._invoke(attempt))))
        except ValidationError as error:  # OpenAI's client parses before any guardrail can
            if not (self.structured and chain.parsers):
                raise
            return self._unparsed(error, chain.parsers[0], attempt)
        request = self.request.replace(attempt=attempt.number) if attempt.number else self.request
        if not (self.structured and draft.tool_calls and (chain.judges or chain.restorers)):
            return (yield from self.answering.inspect(draft, request, self.run).conclude())
        call = draft.tool_calls[0]
        verdict = yield from self.answering.inspect(
            call_as_text(draft, call), request, self.run
        ).conclude()
        try:
            message = verdict.message
            if verdict.ok and isinstance(message, AIMessage):
                return replace(verdict, message=text_as_call(message, call))
        except ValueError:
            return misfit(verdict)
        return verdict

    def _unparsed(self, error: ValidationError, parser: Guardrail, attempt: Attempt) -> Verdict:
        lines = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        instruction = f"Your answer does not fit the schema ({'; '.join(lines)}). Answer again."
        failure = Failure(parser.name, "does not fit the schema", "reprompt", cause=error)
        check = Check("output", parser.name, parser.version, attempt.number, "reprompt", True, 0)
        self.run.add(check)
        outcome: Any = "block" if parser.on_fail == "block" else "retry"
        return Verdict(outcome, "", failures=(failure,), checks=(check,), instruction=instruction)

    def _invoke(self, attempt: Attempt) -> Steps[Any]:
        return (yield self.call("invoke", attempt).within(self.context))

    def _live(self, attempt: Attempt) -> Flow[Verdict]:
        live = yield from Live.open(self.answering.chain, self.request, self.run)
        yield from self._scrubbing(self._pump(live, attempt))
        draft = self._count(join(self._chunks))
        yield from self.release(live, None)
        verdict = yield from self.answering.inspect(draft, self.request, self.run).conclude()
        if verdict.ok and live.stopped:
            failure = Failure("redaction", "a redactor is broken: it raised mid-stream", "error")
            return replace(verdict, outcome="block", failures=(failure,))
        return verdict

    def _pump(self, live: Live, attempt: Attempt) -> Flow[None]:
        source = yield from Source.open(self.call("stream", attempt).within(self.context))
        yield Loop(self._drain(source, live))

    def _drain(self, source: Source, live: Live) -> Flow[None]:
        chunk = None
        try:
            while not live.stopped and (chunk := (yield source.pull)) is not END:
                self._chunks.append(chunk)
                yield from self.release(live, chunk)
        finally:
            if chunk is not END:
                yield source.close

    def _scrubbing(self, flow: Flow[Any]) -> Flow[Any]:
        """Provider and parser errors may hold the raw answer."""
        try:
            return (yield from flow)
        except Exception as caught:
            if is_interrupt(caught):
                raise
            error = caught
        texts = self.raw_texts()
        yield from trace.announce_usage(self.request.config, "rejected", self.spent())
        raise (yield from self.answering.chain.scrub(error, texts, self.request, self.run))

    def _count(self, output: Any) -> AIMessage:
        self.drafts.append(draft := self.draft_of(output))
        self.run.count(self.spent()[self._counted :])
        self._counted = len(self.spent())
        return draft

    def _shaped(self, fallback: AIMessage) -> AIMessage | None:
        """The fallback as a structured-output parser expects it, or `None` if it is not JSON."""
        if not self.structured:
            return fallback
        calls = self.drafts[-1].tool_calls if self.drafts else []
        call: Any = calls[0] if calls else {"args": {}}
        try:
            blocks: BaseMessage = fallback.model_copy(update={"content": [text_of(fallback)]})
            as_call = text_as_call(blocks, call)  # type: ignore[arg-type]
        except ValueError:
            return None
        parsed = {"parsed": as_call.tool_calls[0]["args"]}
        return as_call if calls else fallback.model_copy(update={"additional_kwargs": parsed})
