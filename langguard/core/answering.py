"""Retry, reprompt and fallback."""

import asyncio
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeAlias

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall
from langchain_core.messages.ai import UsageMetadata, add_usage

from langguard.core.chain import Chain
from langguard.core.inspection import Inspection, check
from langguard.core.messages import as_json, safe_metadata, text_of, with_note, with_value
from langguard.core.request import Request
from langguard.core.run import Run
from langguard.core.steps import Call, Flow, Steps
from langguard.core.verdict import Failure, Verdict

Fallback: TypeAlias = str | Callable[[Verdict], Any]
Settings: TypeAlias = Mapping[str, Any] | Callable[[int], Mapping[str, Any]]

_MAX_BACKOFF = 60.0
_REASONING = ("reasoning", "thinking", "redacted_thinking")


@dataclass(frozen=True)
class Attempt:
    """How to call the model this time."""

    number: int = 0
    feedback: list[BaseMessage] = field(default_factory=list)
    """For a reprompt: the rejected answer and the instruction, to follow the original request."""
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Answering:
    """An output chain, and what to do when it rejects an answer."""

    chain: Chain
    max_retries: int = 2
    backoff: float = 0
    retry_settings: Settings | None = None
    fallback: Fallback | None = None
    inline_review: bool = False

    def __post_init__(self) -> None:
        if type(self.max_retries) is not int or self.max_retries < 0:
            raise ValueError(f"max_retries must be 0 or more, not {self.max_retries!r}")
        if self.backoff < 0:
            raise ValueError(f"backoff must be 0 or more seconds, not {self.backoff}")

    def inspect(self, draft: AIMessage, request: Request, run: Run) -> Inspection:
        """Begin the check of `draft`, an answer to `request.history`."""
        if (metadata := safe_metadata(draft.response_metadata)) is not draft.response_metadata:
            draft = draft.model_copy(update={"response_metadata": metadata})
        run.texts["raw_answer"] = text = text_of(draft)
        return Inspection(self.chain, request.replace(text=text, message=draft), run)

    def retry(self, verdict: Verdict, number: int, run: Run) -> Steps[Attempt | None]:
        """The attempt that follows attempt `number`, if the verdict and the budget allow one."""
        if verdict.outcome != "retry" or number >= self.max_retries:
            return None
        run.retries += 1
        if self.backoff:
            pause = min(self.backoff * 2**number, _MAX_BACKOFF)
            yield Call(partial(time.sleep, pause), partial(asyncio.sleep, pause))
        feedback: list[BaseMessage] = []
        if verdict.instruction is not None:
            feedback = [AIMessage(verdict.text or "…"), HumanMessage(verdict.instruction)]
        return replace(self.attempt(number + 1), feedback=feedback)

    def attempt(self, number: int) -> Attempt:
        settings = self.retry_settings if number else None
        return Attempt(number, [], settings(number) if callable(settings) else settings or {})

    def answer(
        self, ask: Callable[[Attempt], Flow[Verdict]], run: Run, used: int = 0
    ) -> Flow[Verdict]:
        """Ask until an answer is accepted, refused or the budget is spent."""
        attempt: Attempt | None = Attempt(used)
        while attempt is not None:
            verdict = yield from ask(attempt)
            attempt = yield from self.retry(verdict, attempt.number, run)
        return verdict

    def refusal(self, verdict: Verdict, run: Run) -> Steps[AIMessage]:
        """The fallback or refusal. It is parsed like an answer, so that a contract still holds."""
        message = yield from refusal(verdict, self.fallback)
        if self.chain.parsers and self.fallback is not None:
            request = Request(text_of(message), source="model")
            parsed = yield from check(Chain(self.chain.parsers), request, Run({}))
            message = with_value(message, parsed.value) if parsed.ok else message
        run.texts["answer"], run.value = text_of(message), message.additional_kwargs.get("parsed")
        run.blocked = True
        return message


def refusal(verdict: Verdict, fallback: Fallback | None) -> Steps[AIMessage]:
    given = (yield Call.function(fallback, verdict)) if callable(fallback) else fallback
    if given is None or isinstance(given, str):
        message = AIMessage(verdict.reply if given is None else given)
    elif isinstance(given, AIMessage):
        message = given
    else:
        message = with_value(AIMessage(as_json(given)), given)
    blockers = [failure.guardrail for failure in verdict.failures]
    return with_note(message, {"status": "blocked", "guardrails": blockers})


def accepted(verdict: Verdict, run: Run) -> AIMessage:
    """The message of a verdict that passed, with its value and any labels."""
    message = verdict.message
    assert isinstance(message, AIMessage)
    run.texts["answer"], run.value = verdict.text, verdict.value
    if verdict.value is not None:
        message = with_value(message, verdict.value)
    labels = {check.guardrail: check.label for check in verdict.checks if check.label}
    if labels or run.retries:
        message = with_note(
            message, {"status": "answered", "retries": run.retries, "labels": labels}
        )
    return message


def with_usage(message: AIMessage, drafts: list[AIMessage]) -> AIMessage:
    """`message`, with the tokens that all `drafts` took."""
    total: UsageMetadata | None = None
    for draft in drafts:
        if draft.usage_metadata:
            total = (
                draft.usage_metadata if total is None else add_usage(total, draft.usage_metadata)
            )
    if total == message.usage_metadata:
        return message
    metadata = dict(message.response_metadata)
    if name := drafts[-1].response_metadata.get("model_name"):
        metadata.setdefault("model_name", name)
    return message.model_copy(update={"usage_metadata": total, "response_metadata": metadata})


def call_as_text(message: AIMessage, call: ToolCall) -> AIMessage:
    """Structured output sent as a tool call is an answer, so judges read its arguments as text."""
    blocks = [] if isinstance(message.content, str) else message.content
    kept = [block for block in blocks if isinstance(block, dict) and block["type"] in _REASONING]
    changes = {
        "content": [*kept, {"type": "text", "text": as_json(call["args"])}],
        "tool_calls": [other for other in message.tool_calls if other is not call],
        "additional_kwargs": {},
    }
    return message.model_copy(update=changes)


def text_as_call(message: AIMessage, call: ToolCall) -> AIMessage:
    """The reverse of `call_as_text`. Raises `ValueError` if the text is no JSON object."""
    args = json.loads(text_of(message))
    if not isinstance(args, dict):
        raise ValueError("structured output must be a JSON object")
    calls = [{**call, "args": args}, *message.tool_calls]
    return message.model_copy(update={"content": message.content[:-1] or "", "tool_calls": calls})


def misfit(verdict: Verdict) -> Verdict:
    """`verdict`, blocked because its text no longer fits the schema that the caller asked for."""
    failure = Failure("structured_output", "the guarded answer no longer fits its schema", "fatal")
    return replace(verdict, outcome="block", failures=(failure,))
