"""Decide on the tool calls in a draft, and tell the model about those that are denied."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from langchain_core.messages import AIMessage, BaseMessage, ToolCall

from langguard.core.checks.tool_calls import denial
from langguard.core.edges.tags import Tags
from langguard.core.redaction.editing import unlinked
from langguard.core.request import Request
from langguard.core.support.messages import error_result
from langguard.core.support.shapes import Draft
from langguard.core.support.steps import Steps
from langguard.core.verdict import Failure, Verdict

CallCheck: TypeAlias = Callable[[ToolCall, Request], Steps[Verdict]]

_NOT_RUN = "this call did not run, because another one was denied. Make it again if it is needed"


class StoppedCall(NamedTuple):
    """A tool call that was denied, or that needs a reviewer."""

    call: ToolCall
    verdict: Verdict


def allow_call(call: ToolCall, request: Request) -> Steps[Verdict]:
    """The `CallCheck` to use where each call is checked later, when its tool runs."""
    yield from ()
    return Verdict("pass", "", call["args"])


def open_calls(message: AIMessage, draft: Draft) -> list[ToolCall]:
    """The calls of `message` that have no result yet, apart from one that is the answer."""
    answered = {getattr(each, "tool_call_id", "") for each in draft.messages} | draft.answered
    if draft.answer_call:
        answered.add(draft.answer_call["id"])
    return [call for call in message.tool_calls if call["id"] not in answered]


def verdict_on(
    call: ToolCall, check_call: CallCheck, tags: Tags | None, request: Request
) -> Steps[Verdict]:
    """Check `call` as it would run: with real values for the placeholders in `tags`."""
    if not tags:
        return (yield from check_call(call, request))
    if unsafe := tags.breaks_out(call["args"]):
        return Verdict("block", "", failures=(_breaks_out(unsafe),))
    return (yield from check_call({**call, "args": tags.restore(call["args"])}, request))


def denials(message: AIMessage, stopped: Sequence[StoppedCall]) -> list[BaseMessage]:
    """`message`, and an error result for each of its calls, to show the model when asking again."""
    reasons = {call["id"]: denial(call, verdict) for call, verdict in stopped}
    asked = message.model_copy(update={"response_metadata": unlinked(message.response_metadata)})
    results = [reasons.get(c["id"]) or error_result(c, _NOT_RUN) for c in message.tool_calls]
    return [asked, *results]


def _breaks_out(tags: list[str]) -> Failure:
    why = (
        f"the value behind {tags[0]} holds a quote, which would end the quotes around it. Write it "
        "as you were shown it, with a placeholder for each part, and escape the quote"
    )
    return Failure("placeholder", why)
