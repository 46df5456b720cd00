"""The verdict on a tool call, and what the model is told when it is denied."""

import json
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Protocol, TypeGuard

from langchain_core.messages import BaseMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig

from langguard.core.checks.checking import ChainCheck, check, report
from langguard.core.checks.cuts import writes_back_a_cut
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.edges.tags import is_token
from langguard.core.edges.walk import all_text
from langguard.core.redaction.applying import Respelling
from langguard.core.redaction.placeholders import PLACEHOLDER
from langguard.core.redaction.redactor import Redactor
from langguard.core.request import ENCLOSING_TAGS, Request
from langguard.core.run.context import RunContext
from langguard.core.support.messages import as_json, error_result, is_result, note_of
from langguard.core.support.steps import Steps
from langguard.core.verdict import Check, Failure, Verdict
from langguard.host.parts import parts_of
from langguard.host.tasks import Task

logger = logging.getLogger("langguard")

_MASK = "*" * 6
_NO_GUARD = GuardrailList([])
_CUT = Failure(
    "cut",
    "a passage of this text was withheld, and writing it back would lose that passage. Edit only "
    "the part that you need to change",
)
_PART = re.compile(r"(?:FIRST|MIDDLE|LAST)_NAME|STREET|CITY|POSTCODE|UNIT|BIRTH_[A-Z_]+|TEXT")


@dataclass
class ToolCalls:
    """What a request knows of its tool calls, by `key_of`."""

    cleared: set[tuple[GuardrailList, str]] = field(default_factory=set)
    """The calls that a list of guardrails passed before the model's answer was handed back."""
    approved: set[str] = field(default_factory=set)
    """The calls that a reviewer passed at that point."""
    screened: set[str | None] = field(default_factory=set)
    """The ids of the calls whose results have been checked."""


def key_of(call: ToolCall) -> str:
    return json.dumps([call["name"], call["args"]], sort_keys=True, default=str)


def check_call(chain: GuardrailList, call: ToolCall, request: Request) -> Steps[Verdict]:
    """The verdict on `call`, with the arguments to use as its value."""
    if any(each.covers(call["name"]) for each in chain.restorers):
        call = request.run_context.conceal(call)  # judges compare it with a history of placeholders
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
        return (yield from deny(_placeholder_failure(stuck, chain, request), request, verdict))
    if writes_back_a_cut(call, request.history):
        return (yield from deny(_CUT, request, verdict))
    return verdict


def deny(failure: Failure, request: Request, verdict: Verdict) -> Steps[Verdict]:
    """`verdict`, blocked by a rule that every guard has."""
    assert request.tool_call is not None
    done = Check(
        stage="tool_call",
        guardrail=failure.guardrail,
        version="1",
        attempt=request.attempt,
        outcome="failure",
        enforced=True,
        ms=0,
        tool=request.tool_call["name"],
    )
    yield from report([done], request)
    return replace(verdict.stopped(failure), checks=(*verdict.checks, done))


def _placeholders_left(chain: GuardrailList, request: Request, final: str) -> Steps[list[str]]:
    """The placeholders that the model wrote, and that the tool would get in place of a value."""
    assert request.tool_call is not None
    tool = request.tool_call["name"]
    text = request.text
    run_context = request.run_context
    redactors = [
        r for r in run_context.redactors if r not in chain.redactors and not r.only_invented
    ]
    for redactor in redactors:
        try:
            if known := (yield from run_context.vaults.open(redactor)):
                text = Respelling(known).text(text)
                final = Respelling(known).text(final)
        except Exception:  # with no vault to ask, the redactors' own names decide
            continue
    tables = [run_context.vaults.opened(each) for each in chain.restorers if each.covers(tool)]
    tables += request.config["configurable"].get(ENCLOSING_TAGS, ())

    def is_stuck(match: re.Match[str]) -> bool:
        tag, entity = match.group(0, 1)
        if tag not in final:
            return False
        will_be_restored = any(known and known.values.get(tag) for known in tables)
        if will_be_restored or any(own.names(entity) for own in chain.redactors):
            return False
        return _is_placeholder(match, redactors, request)

    stuck = list(dict.fromkeys(match[0] for match in PLACEHOLDER.finditer(text) if is_stuck(match)))
    if _MASK in text and _MASK in final and any("mask" in r.strategies for r in redactors):
        stuck.append(_MASK)
    return stuck


def _is_placeholder(match: re.Match[str], redactors: list[Redactor], request: Request) -> bool:
    """Whether a tag stands for a value, rather than being text such as `<API_KEY>` in a manual."""
    tag, entity, number = match.group(0, 1, 2)
    run_context = request.run_context
    edges = run_context.edges
    if any(each.names(entity) for each in redactors):
        return True
    if any(entity in known.highest for known in run_context.vaults.placeholders.values()):
        return True
    if edges is None:
        return False
    if is_token(tag):
        return True
    if tag in edges.ledger.literal_tags and f'"{tag}"' not in request.text.replace('\\"', ""):
        return False  # a file that was read holds it, and it is not all that an argument says
    if not (edges.names(entity) or _PART.fullmatch(entity)):
        return False
    return bool(number) or tag in all_text([*request.history[:-1], *request.documents])


def _placeholder_failure(stuck: list[str], chain: GuardrailList, request: Request) -> Failure:
    assert request.tool_call is not None
    tool = request.tool_call["name"]
    if any(map(is_token, stuck)):
        why = "a value in it is lost, because the vault no longer has it. Ask the user for it again"
        return Failure("placeholder", why)
    if not chain.keeping and chain.memory.get(told := ("told about", tool)) is None:
        chain.memory.put(told, True)
        logger.warning(
            "a call of %r was denied because its arguments hold a placeholder. To give this tool "
            "real values, give the redactors a vault and add Restore(vault, tools=[%r])",
            tool,
            tool,
        )
    named = ", ".join(stuck[:5])
    why = f"{named} is a placeholder, and this tool has no access to the value behind it"
    return Failure("placeholder", why)


class ChecksCalls(Protocol):
    """A middleware or guarded tool that checks tool calls before they run."""

    def call_chain(self, tool: str, config: RunnableConfig) -> GuardrailList | None:
        """The guardrails for calls of `tool`, or `None` if it does not guard that tool."""


def _checks_calls(part: object) -> TypeGuard[ChecksCalls]:
    # `isinstance` with a protocol is many times slower, and this runs for each node and tool.
    return hasattr(type(part), "call_chain")


def placeholder_check(
    config: RunnableConfig, *, conceals: bool = False
) -> Callable[[ToolCall, Request], Steps[Verdict]] | None:
    """For a model in a graph: denies a placeholder that no guard before the tool would stop.

    `conceals` says that the state will hold placeholders even for what the answer has restored.
    """
    task = Task.of(config)
    run_context = RunContext.of(config)
    if task is None or not run_context.redactors:
        return None

    def check_placeholders(call: ToolCall, request: Request) -> Steps[Verdict]:
        guards = filter(_checks_calls, parts_of(task.invocation.nodes))
        chain = next(filter(None, (g.call_chain(call["name"], config) for g in guards)), None)
        verdict = Verdict("pass", "")
        if chain not in run_context.chains:
            own = chain.subset(chain.replacers) if chain else _NO_GUARD
            verdict = yield from check_call(
                own, run_context.conceal(call) if conceals else call, request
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
