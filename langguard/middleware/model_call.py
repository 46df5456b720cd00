"""One model call of an agent, under the output guard."""

from collections.abc import Callable
from dataclasses import replace
from operator import is_not
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse
from langchain.agents.structured_output import StructuredOutputValidationError
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langgraph.types import Command

from langguard.core.answering import (
    Answering,
    Attempt,
    call_as_text,
    misfit,
    refusal,
    text_as_call,
    with_usage,
)
from langguard.core.inputs import Screening
from langguard.core.messages import as_json, calls_tools, reparse, text_of
from langguard.core.scrub import without
from langguard.core.steps import Call, Steps
from langguard.core.verdict import Verdict
from langguard.graph.relay import Relay
from langguard.graph.turn import Turn
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.models import silenced
from langguard.runnables.output_guard import OutputGuard
from langguard.runnables.review import Review

_ECHO = "Returning structured response: "


class ModelCall:
    """The handler runs under a relay, so it does not matter which model other middleware picks."""

    def __init__(
        self,
        input_guard: InputGuard,
        output_guard: OutputGuard,
        request: ModelRequest[Any],
        handler: Callable[[Any], Call],
        turn: Turn,
    ) -> None:
        self._input, self._chain = input_guard, output_guard.chain
        self._answering: Answering = output_guard.answering
        self._request, self._handler, self._turn = request, handler, turn
        self._callbacks: list[BaseCallbackHandler] = []
        self._drafts: list[AIMessage] = []
        self._shown = False
        self._review = Review.of(turn.config, "output") if self._chain.judges else None
        # Of the latest draft:
        self._text = ""
        self._unparsed = False
        self._call: ToolCall | None = None
        """The tool call that holds a structured answer."""
        self._response: ModelResponse[Any] = ModelResponse([])

    def respond(self) -> Steps[Any]:
        turn, answering, review = self._turn, self._answering, self._review
        if (fatal := turn.fatal_tool_call()) is not None:
            return (yield from self._refuse(fatal, (yield from refusal(fatal, None))))
        if review and (decided := (yield from turn.reviewed(review, self._chain))):
            verdict, item = decided
            self._text, self._call = item["raw"], item["call"]
            self._response = ModelResponse(item["result"], item["structured"])
        else:
            if (blocked := (yield from self._redact_prompt())) is not None:
                return (
                    yield from self._refuse(
                        blocked, (yield from refusal(blocked, self._input.fallback))
                    )
                )
            if review:  # a worker that died here may have spent some of the budget
                turn.run.retries = max(turn.run.retries, review.retries)
            verdict = yield from answering.answer(self._ask, turn.run, turn.run.retries)
            if review:
                yield from review.keep_retries(0)
            if isinstance(verdict.message, AIMessage):
                verdict = replace(verdict, message=with_usage(verdict.message, self._drafts))
        if verdict.ok or verdict.outcome == "review":
            try:
                fitted, others, value = yield from self._fit(verdict)
            except ValueError:
                verdict = misfit(verdict)
        if review and verdict.outcome == "review":
            kept = {"raw": verdict.text, "call": self._call, "result": [verdict.message, *others]}
            yield from turn.ask_review(review, verdict, answering, structured=value, **kept)
        if not verdict.ok:
            message = yield from answering.refusal(verdict, turn.run)
            return (yield from self._refuse(verdict, with_usage(message, self._drafts)))
        message = yield from turn.release(fitted, self._chain, shown=self._shown)
        others, value = yield from turn.for_state([others, value], self._chain)
        answered = {each.tool_call_id for each in others if isinstance(each, ToolMessage)}
        pending = any(call["id"] not in answered for call in message.tool_calls)
        final = not calls_tools(message) or (value is not None and not pending)
        if final:
            yield from turn.finish()
        update = {"status": "answered" if final else None, **turn.update("pass", draft=None)}
        return ExtendedModelResponse(
            ModelResponse([message, *others], value), Command(update=update)
        )

    def _refuse(self, verdict: Verdict, message: AIMessage) -> Steps[Any]:
        update = yield from self._turn.refuse(verdict, message)
        response = ModelResponse(update.pop("messages"), update.pop("structured_response"))
        return ExtendedModelResponse(response, Command(update=update))

    def _redact_prompt(self) -> Steps[Verdict | None]:
        request = self._request
        given = [*filter(None, [request.system_message]), *request.messages]
        redacted, verdict = yield from self._turn.redact_unseen(self._input.chain, given)
        if not verdict.ok:
            return verdict
        messages: list[Any] = redacted
        self._turn.messages = messages
        system = messages[0] if request.system_message else None
        model: Any = silenced(request.model, self._callbacks)
        if model is not request.model or any(map(is_not, messages, given)):
            self._request = request.override(
                model=model, system_message=system, messages=messages[bool(system) :]
            )
        return None

    def _ask(self, attempt: Attempt) -> Steps[Verdict]:
        turn, chain, request = self._turn, self._chain, self._request
        if attempt.number > turn.kept.get("record", {}).get("retries", 0):
            turn.progress("retrying")
            if self._review:
                yield from self._review.keep_retries(attempt.number)
            request = request.override(
                messages=[*request.messages, *attempt.feedback],  # type: ignore[list-item]
                model_settings={**request.model_settings, **attempt.settings},
            )
        live = chain.live and not (request.response_format and chain.restorers)
        relay = Relay(chain, turn.request, turn.run, live=live, callbacks=self._callbacks)
        try:
            self._unparsed = False
            self._response = yield from relay.call(
                lambda _: self._handler(request),
                [self._text],
                observe=not chain.live or bool(turn.run.sinks),
            )
        except StructuredOutputValidationError:  # a parser may repair it, or ask again
            if not (chain.parsers and relay.replies) or relay.replies[-1].tool_calls:
                raise
            self._response, self._unparsed = ModelResponse([relay.replies[-1]]), True
        draft = self._response.result[0]
        if not isinstance(draft, AIMessage):
            raise TypeError(
                f"a model call must give an AIMessage first, not {type(draft).__name__}"
            )
        self._drafts.append(draft)
        if not relay.replies:
            turn.run.count([draft])
        shown = relay.showed(draft)
        self._shown, draft = shown is not None, shown or draft
        answered = {m.tool_call_id for m in self._response.result if isinstance(m, ToolMessage)}
        self._call = next((call for call in draft.tool_calls if call["id"] in answered), None)
        if self._call:
            draft = call_as_text(draft, self._call)
        self._text = text_of(draft)
        if not live:
            turn.progress("checking")
        return (yield from self._answering.inspect(draft, turn.request, turn.run).conclude())

    def _fit(self, verdict: Verdict) -> Steps[tuple[Verdict, list[BaseMessage], Any]]:
        """Bring the rest of the response in line with the checked text."""
        assert isinstance(verdict.message, AIMessage)
        others, value = self._response.result[1:], self._response.structured_response
        if self._unparsed:
            value = verdict.value
        elif verdict.text != self._text:
            value = None if value is None else reparse(value, verdict.text)
            others = [self._echo(message, value) for message in others]
        if others:
            screening = Screening(self._chain, self._turn.run, self._turn.request)
            hidden = yield from screening.redact(
                (yield from self._chain.conceal(others, self._turn.run)), [0]
            )
            if hidden is None:
                raise ValueError("the response could not be redacted")
            others = hidden
        if self._call:
            verdict = replace(verdict, message=text_as_call(verdict.message, self._call))
        return verdict, others, value

    def _echo(self, message: BaseMessage, value: Any) -> BaseMessage:
        """The agent answers a structured tool call with its value, or with what is wrong in it."""
        text = text_of(message)
        if text.startswith(_ECHO):
            return message.model_copy(update={"content": f"{_ECHO}{as_json(value)}"})
        return message.model_copy(update={"content": without(text, [self._text], 8)})
