"""The verdict on a tool call, and what the model is told when it is denied."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from langchain_core.messages import BaseMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig

from langguard.core.chain import Chain
from langguard.core.checking import ChainCheck, check, report
from langguard.core.messages import as_json, error_result, is_result, note_of
from langguard.core.record import Record
from langguard.core.redaction.applying import Respelling
from langguard.core.redaction.placeholders import PLACEHOLDER
from langguard.core.request import Request
from langguard.core.steps import Steps
from langguard.core.verdict import Check, Failure, Verdict
from langguard.host.parts import parts_of
from langguard.host.tasks import Task

logger = logging.getLogger("langguard")

_MASK = "*" * 6
_NO_GUARD = Chain([])


@dataclass
class ToolCalls:
    """What a request knows of its tool calls, by `key_of`."""

    histories: dict[str, Sequence[BaseMessage]] = field(default_factory=dict)
    """What the model had been sent when it made the call."""
    cleared: set[tuple[Chain, str]] = field(default_factory=set)
    """By chain, those that were judged before the model's answer was handed back."""
    approved: set[str] = field(default_factory=set)
    """Those that a reviewer passed at that point."""
    screened: set[str | None] = field(default_factory=set)
    """By id, those whose results have been checked."""


def key_of(call: ToolCall) -> str:
    return json.dumps([call["name"], call["args"]], sort_keys=True, default=str)


def check_call(chain: Chain, call: ToolCall, request: Request) -> Steps[Verdict]:
    """The verdict on `call`, with the arguments to use as its value."""
    if any(each.covers(call["name"]) for each in chain.restorers):
        call = request.record.conceal(call)  # judges compare it with a history of placeholders
    request = request.replace(source="model", tool_call=call, message=None, value=None)
    try:
        request = request.replace(text=as_json(call["args"]))
    except (ValueError, RecursionError):
        unreadable = ChainCheck(chain.subset(()), request.replace(text=""))
        unreadable.block("tool_guard", "the arguments are nested too deeply to check", "failure")
        return (yield from unreadable.conclude())
    verdict = yield from check(chain, request)
    try:
        args = call["args"] if verdict.text == request.text else json.loads(verdict.text)
    except ValueError:
        args = None
    verdict = replace(verdict, value=args)
    if verdict.outcome == "block":
        return verdict
    if not isinstance(args, dict):
        why = "a rewrite left arguments that are no JSON object"
        return verdict.stopped(Failure("tool_guard", why, "error"))
    if stuck := (yield from _placeholders_left(chain, request, verdict.text)):
        return (yield from _deny_placeholders(stuck, chain, request, verdict))
    return verdict


def _placeholders_left(chain: Chain, request: Request, final: str) -> Steps[list[str]]:
    """Those that the model wrote, and that the tool would get in place of a value."""
    assert request.tool_call is not None
    tool, text, record = request.tool_call["name"], request.text, request.record
    redactors = [each for each in record.redactors if each not in chain.redactors]
    for redactor in redactors:
        try:
            if known := (yield from record.open(redactor)):
                text, final = Respelling(known).text(text), Respelling(known).text(final)
        except Exception:  # with no vault to ask, the redactors' own names decide
            continue
    restorable = (
        {
            placeholder
            for restorer in chain.restorers
            if restorer.covers(tool) and (known := record.opened(restorer))
            for placeholder, value in list(known.values.items())
            if value is not None
        }
        if "<" in final
        else ()
    )
    stuck = [
        match[0]
        for match in PLACEHOLDER.finditer(text)
        if match[0] in final and match[0] not in restorable
        if not any(own.names(match[1]) for own in chain.redactors)
        if any(each.names(match[1]) for each in redactors)
        or any(match[1] in known.highest for known in record.placeholders.values())
    ]
    masked = _MASK in text and _MASK in final and any("mask" in r.strategies for r in redactors)
    return list(dict.fromkeys(stuck)) + [_MASK] * masked


def _deny_placeholders(
    stuck: list[str], chain: Chain, request: Request, verdict: Verdict
) -> Steps[Verdict]:
    assert request.tool_call is not None
    tool = request.tool_call["name"]
    if chain.memory.get(told := ("told about", tool)) is None:
        chain.memory.put(told, True)
        logger.warning(
            "a call of %r was denied because its arguments hold a placeholder. To give this tool "
            "real values, use protect(..., reveal=[%r]), or give the redactors a vault and add "
            "Restore(vault, tools=[%r])",
            *[tool] * 3,
        )
    done = Check("tool_call", "placeholder", "1", request.attempt, "failure", True, 0, tool=tool)
    yield from report([done], request)
    named = ", ".join(stuck[:5])
    why = f"{named} is a placeholder, and this tool has no access to the value behind it"
    stopped = verdict.stopped(Failure("placeholder", why))
    return replace(stopped, checks=(*verdict.checks, done))


def placeholder_check(
    config: RunnableConfig, *, conceals: bool = False
) -> Callable[[ToolCall, Request], Steps[Verdict]] | None:
    """For a model in a graph: denies a placeholder that no guard before the tool would stop.

    `conceals` says that the state will hold placeholders even for what the answer has restored.
    """
    task, record = Task.of(config), Record.of(config)
    if task is None or not record.redactors:
        return None

    def check_placeholders(call: ToolCall, request: Request) -> Steps[Verdict]:
        guards = (
            each for each in parts_of(task.invocation.nodes) if hasattr(type(each), "call_chain")
        )
        chain = next(filter(None, (g.call_chain(call["name"], config) for g in guards)), None)
        verdict = Verdict("pass", "")
        if chain not in record.chains:
            own = chain.subset(chain.replacers) if chain else _NO_GUARD
            verdict = yield from check_call(
                own, record.conceal(call) if conceals else call, request
            )
        return replace(verdict, value=call["args"])

    return check_placeholders


def is_fatal(verdict: Verdict) -> bool:
    """Whether a verdict on a tool call also ends the turn."""
    return any(f.outcome == "fatal" and f.guardrail != "max_chars" for f in verdict.failures)


def fatal_call_in(messages: Sequence[BaseMessage]) -> Verdict | None:
    """The verdict with which a `ToolGuard` has just ended the turn, if one has."""
    for note in map(note_of, takewhile(is_result, reversed(messages))):
        if reply := note.get("reply"):
            failures = tuple(Failure(name, why, "fatal", reply) for name, why in note["failures"])
            return Verdict("block", "", failures=failures)
    return None


def denial(call: ToolCall, verdict: Verdict) -> ToolMessage:
    """The answer to a denied call. Without one, providers refuse the next turn."""
    reasons = "; ".join(failure.message for failure in verdict.failures)
    note: dict[str, object] = {"status": "blocked"}
    if is_fatal(verdict):
        note["reply"] = verdict.reply
        note["failures"] = [[each.guardrail, each.message] for each in verdict.failures]
    labels = {check.label for check in verdict.checks if check.guardrail == "reviewer"}
    if "respond" in labels:
        return ToolMessage(verdict.reply, tool_call_id=call["id"] or "", name=call["name"])
    if "reject" in labels:
        reasons = f"a reviewer rejected it. {verdict.reply}"
    why = f"this call was denied and did not run: {reasons}"
    return error_result(call, why, response_metadata={"langguard": note})
