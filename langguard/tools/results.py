"""Check what a tool gives back, in whatever form it comes."""

from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage
from langgraph.types import Command

from langguard.core.checks.checking import check
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.edges.walk import all_text
from langguard.core.errors import InputBlocked
from langguard.core.inputs.history import History
from langguard.core.inputs.input_check import InputCheck, withheld
from langguard.core.redaction.placeholders import PLACEHOLDER
from langguard.core.request import Request
from langguard.core.run.scrub import scrub
from langguard.core.support.background import offload_if_large
from langguard.core.support.messages import as_json, reparse, text_of
from langguard.core.support.shapes import Draft
from langguard.core.support.steps import Steps
from langguard.core.verdict import Verdict
from langguard.host.tasks import Task


def screen_result(output: object, chain: GuardrailList | None, request: Request) -> Steps[Any]:
    """`output` as the model may see it. Values that the tool was given are hidden again."""
    return offload_if_large(output, _screened(output, chain, request.replace(source="tool")))


def screen_error(
    error: BaseException, chain: GuardrailList | None, request: Request
) -> Steps[BaseException]:
    """A tool's exception may be shown to the model, so its message is a result like any other."""
    if chain is None or chain.keeping is None:
        error = yield from GuardrailList([]).scrub(error, (), request)
    if chain is None:
        return error
    verdict = yield from check(chain, request.replace(text=str(error)))
    error = yield from chain.scrub(error, (), request)
    if verdict.ok and not chain.rewrote(verdict):
        return error
    return scrub(error, lambda _: verdict.text if verdict.ok else _why(verdict))


def _screened(output: object, chain: GuardrailList | None, request: Request) -> Steps[Any]:
    if isinstance(output, Command):
        return (yield from _command(output, chain, request))
    if isinstance(output, list) and output and isinstance(output[0], ToolMessage | Command):
        items = []
        for item in output:
            items.append((yield from _screened(item, chain, request)))
        return items
    if (edges := request.run_context.edges) is not None and "<" in (said := all_text(output)):
        edges.ledger.literal_tags.update(each[0] for each in PLACEHOLDER.finditer(said))
    output = request.run_context.conceal(output)
    if chain is None:
        return output
    if isinstance(output, BaseMessage):
        verdict = yield from check(chain, request.replace(text=text_of(output), message=output))
        message = (
            verdict.message if verdict.ok and verdict.message else withheld(output, _why(verdict))
        )
        History(chain, request).remember_passed(message)
        return message
    text = output if isinstance(output, str) else as_json(output)
    verdict = yield from check(chain, request.replace(text=text))
    if not verdict.ok:
        raise InputBlocked.of(verdict)
    if verdict.text == text:
        return output
    if isinstance(output, str):
        return verdict.text
    try:
        return reparse(output, verdict.text)
    except ValueError:
        return verdict.text


def _command(command: Command[Any], chain: GuardrailList | None, request: Request) -> Steps[object]:
    # A hand-off passes the state on. What the tool did not change is not its result.
    task = Task.of(request.config)
    update = command.update
    stored = {
        each.id: each for each in (task and task.read("messages")) or () if hasattr(each, "id")
    }
    named = update if task and isinstance(update, dict) else {}
    same = {k: v for k, v in named.items() if k != "messages" and task and v is task.read(k)}
    if same:
        command = replace(command, update={k: named[k] for k in named if k not in same})
    draft = Draft.of(command, lambda message: stored.get(message.id) == message)
    for index, before in enumerate(draft.messages):
        draft.messages[index] = after = yield from _screened(before, chain, request)
        if getattr(after, "status", None) != getattr(before, "status", None):
            return Command(update={"messages": [after]})  # the rest may repeat what was withheld
    draft.rest = request.run_context.conceal(draft.rest)
    if chain is not None:
        checking = InputCheck(chain, request)
        draft.rest = yield from checking.redact_data(draft.rest)
        if not checking.verdict.ok:
            raise InputBlocked.of(checking.verdict)
    command = draft.closed()
    return replace(command, update={**same, **command.update}) if same else command


def _why(verdict: Verdict) -> str:
    reasons = "; ".join(failure.message for failure in verdict.failures)
    return f"Error: the tool's result was withheld: {reasons}. The tool itself did run."
