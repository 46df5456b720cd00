"""Check what a tool gives back, in whatever form it comes."""

from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolMessage, convert_to_messages
from langgraph.types import Command

from langguard.core.chain import Chain
from langguard.core.errors import InputBlocked
from langguard.core.inputs import Screening
from langguard.core.inspection import check
from langguard.core.messages import as_json, reparse, text_of
from langguard.core.request import Request
from langguard.core.run import Run
from langguard.core.scrub import scrub
from langguard.core.steps import Steps
from langguard.core.verdict import Verdict


def screen_result(
    output: Any, calls: Chain, results: Chain | None, request: Request, run: Run
) -> Steps[Any]:
    """`output` as the model may see it. Values that `calls` restored are hidden again."""
    output = yield from calls.conceal(output, run)
    if results is None:
        return output
    return (yield from _screened(output, results, request.replace(source="tool"), run))


def screen_error(
    error: BaseException, calls: Chain, results: Chain | None, request: Request, run: Run
) -> Steps[BaseException]:
    """A tool's exception may be shown to the model, so its message is a result like any other."""
    error = yield from calls.subset(calls.restorers).scrub(error, (), request, run)
    if results is None:
        return error
    verdict = yield from check(results, request.replace(text=str(error), source="tool"), run)
    error = yield from results.scrub(error, (), request, run)
    if verdict.ok and (verdict.text == str(error) or not _rewritten(verdict, results)):
        return error
    return scrub(error, lambda _: verdict.text if verdict.ok else _withheld(verdict))


def _rewritten(verdict: Verdict, chain: Chain) -> bool:
    redactors = [redactor.name for redactor in chain.redactors]
    return any(
        c.outcome == "rewrite" and c.enforced and c.guardrail not in redactors
        for c in verdict.checks
    )


def _screened(output: Any, chain: Chain, request: Request, run: Run) -> Steps[Any]:
    if isinstance(output, ToolMessage):
        verdict = yield from check(
            chain, request.replace(text=text_of(output), message=output), run
        )
        if verdict.ok:
            return verdict.message
        changes: dict[str, Any] = {
            "content": _withheld(verdict),
            "artifact": None,
            "additional_kwargs": {},
            "response_metadata": {"langguard": {"status": "blocked"}},
        }
        return output.model_copy(update={**changes, "status": "error"})
    if isinstance(output, Command):
        return (yield from _command(output, chain, request, run))
    if isinstance(output, list) and output and isinstance(output[0], ToolMessage | Command):
        items = []
        for item in output:
            items.append((yield from _screened(item, chain, request, run)))
        return items
    text = output if isinstance(output, str) else as_json(output)
    verdict = yield from check(chain, request.replace(text=text), run)
    if not verdict.ok:
        raise InputBlocked.of(verdict)
    if verdict.text == text or isinstance(output, str):
        return output if verdict.text == text else verdict.text
    try:
        return reparse(output, verdict.text)
    except ValueError:
        return verdict.text


def _command(command: Command[Any], chain: Chain, request: Request, run: Run) -> Steps[Any]:
    update, messages = command.update, None
    if isinstance(update, dict) and "messages" in update:
        given = update["messages"]
        messages, withheld = [], False
        for message in convert_to_messages(given if isinstance(given, list) else [given]):
            if isinstance(message, ToolMessage):
                before, message = message, (yield from _screened(message, chain, request, run))
                withheld |= message.status != before.status
            messages.append(message)
        if withheld:  # the rest of the update is likely to repeat what was withheld
            return Command(update={"messages": [m for m in messages if isinstance(m, ToolMessage)]})
        update = {**update, "messages": messages}
    screening = Screening(chain, run, request)
    redacted = yield from screening.redact(replace(command, update=update), [0])
    if redacted is None:
        raise InputBlocked.of(screening.verdict)
    return redacted


def _withheld(verdict: Verdict) -> str:
    reasons = "; ".join(failure.message for failure in verdict.failures)
    return f"Error: the tool's result was withheld: {reasons}"
