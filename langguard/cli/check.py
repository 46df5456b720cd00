"""Show the verdict on one text, with the matches highlighted."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.text import Text

from langguard.cli import terminal
from langguard.cli.checks import checks_table
from langguard.cli.documents import read_documents
from langguard.cli.guards import guards
from langguard.cli.terminal import plain
from langguard.findings import Finding, merge

if TYPE_CHECKING:
    from langguard import Failure, Guardrail, Verdict

_SIDES = ("input", "output", "documents", "tool_results")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="- reads standard input")
    parser.add_argument("--policy", type=Path, metavar="FILE", help="replaces the default guards")
    parser.add_argument("--side", choices=_SIDES, help="which guard to ask")
    parser.add_argument(
        "--docs", type=Path, metavar="DOCS", help="a file or folder with the text's sources"
    )


def run(args: argparse.Namespace) -> int:
    from langchain_core.documents import Document
    from langchain_core.messages import ToolMessage

    text = terminal.text_argument(args.text)
    # A trial is no request, so it stays out of the policy's audit log.
    policy = guards(args.policy, audit=[])
    if args.side is None:
        only_output = "output" in policy.declared and "input" not in policy.declared
        args.side = "output" if only_output else "input"
    guard = getattr(policy, args.side)
    subjects = {"documents": Document(text), "tool_results": ToolMessage(text, tool_call_id="")}
    documents: list[Document] = []
    if args.docs:
        documents, _ = read_documents(args.docs)
    verdict = guard.check(subjects.get(args.side, text), documents=documents)
    result = {
        "ok": verdict.ok,
        "outcome": verdict.outcome,
        "text": verdict.text,
        "failures": list(map(_described, verdict.failures)),
        "observed": list(map(_described, verdict.observed)),
        "matches": _matches(text, verdict, guard.guardrails, documents),
        "checks": [check._asdict() for check in verdict.checks],
    }
    if args.json:
        terminal.show_json(result)
    else:
        _show(text, result)
    return terminal.PASSED if verdict.ok else terminal.BLOCKED


def _described(failure: "Failure") -> dict[str, Any]:
    return {"guardrail": failure.guardrail, "message": failure.message, "broken": failure.broken}


def _matches(
    text: str, verdict: "Verdict", guardrails: Iterable["Guardrail"], documents: Any
) -> list[dict[str, Any]]:
    """Where in `text` the guardrails found something."""
    from langguard import Redactor, Request

    fired = {c.guardrail for c in verdict.checks if c.outcome not in ("success", "error")}
    request = Request(text, documents=documents)
    found = {
        each.name: each.for_request(request).findings(text)
        for each in guardrails
        if isinstance(each, Redactor) and each.name in fired
    }
    # A judge's spans count in the text that it saw, which an earlier rewrite has shifted.
    spans = {
        f.guardrail: f.details.get("spans", ()) for f in (*verdict.failures, *verdict.observed)
    }
    rewrites = [i for i, c in enumerate(verdict.checks) if c.outcome == "rewrite" and c.enforced]
    for index, check in enumerate(verdict.checks):
        if check.guardrail in found or check.guardrail not in spans:
            continue
        places = spans[check.guardrail]
        if rewrites and rewrites[0] < index:
            quotes = [verdict.text[start:end] for start, end in places if rewrites[-1] < index]
            places = [(at, at + len(quote)) for quote in quotes if (at := text.find(quote)) >= 0]
        found[check.guardrail] = [Finding(start, end, check.label or "") for start, end in places]
    return [
        {"guardrail": name, "start": each.start, "end": each.end, "entity": each.entity or None}
        for name, findings in found.items()
        for each in findings
    ]


def _show(text: str, result: dict[str, Any]) -> None:
    changed = result["ok"] and result["text"] != text
    if result["ok"]:
        terminal.show(plain("Passed, with changes" if changed else "Passed", "bold green"))
    for failure in result["failures"]:
        terminal.show(plain(f"Blocked by {failure['guardrail']}: {failure['message']}", "bold red"))
    for failure in result["observed"]:
        terminal.show(plain(f"Observed by {failure['guardrail']}: {failure['message']}", "yellow"))
    # Off a terminal the output is likely a log, where what was redacted has no place.
    if result["matches"] and terminal.console().is_terminal:
        terminal.show("", _highlighted(text, result["matches"]))
    if changed or (result["matches"] and not terminal.console().is_terminal):
        terminal.show("", plain(result["text"]))
    terminal.show("", checks_table(result["checks"]))


def _highlighted(text: str, matches: list[dict[str, Any]]) -> Text:
    shown, done = Text(), 0
    for start, end, *_ in merge(Finding(each["start"], each["end"], "") for each in matches):
        shown.append(plain(text[done:start])).append(plain(text[start:end], "reverse red"))
        done = end
    return shown.append(plain(text[done:]))
