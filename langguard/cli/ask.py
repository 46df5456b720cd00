"""Answer a question from a folder of Markdown and text, behind the guards.

Without --model, the answer quotes the documents and nothing leaves this machine.
"""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from langguard.cli import terminal
from langguard.cli.checks import checks_table
from langguard.cli.guards import guards
from langguard.cli.terminal import UsageError, plain

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from langguard.policy import Policy

# With tracing off, LangChain refuses to run while either of these is set.
_TRACING = ("LANGCHAIN_TRACING", "LANGCHAIN_HANDLER")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("docs", type=Path, metavar="DOCS", help="a folder, or one file")
    parser.add_argument("question", metavar="QUESTION", help="- reads standard input")
    parser.add_argument("--model", metavar="NAME", help="a chat model; needs OPENAI_API_KEY")
    parser.add_argument("--base-url", metavar="URL", help="any OpenAI-compatible server")
    parser.add_argument("--policy", type=Path, metavar="FILE", help="replaces the default guards")
    parser.add_argument(
        "--temperature", type=float, metavar="T", help="by default 0, or at OpenAI the model's own"
    )
    parser.add_argument(
        "--timeout", type=float, default=120, metavar="SECONDS", help="for each call of the model"
    )


def run(args: argparse.Namespace) -> int:
    question = terminal.text_argument(args.question)
    if not question.strip():
        raise UsageError("the question is empty")
    if args.base_url and not args.model:
        raise UsageError("--base-url needs --model")
    with _model(args) if args.model else _offline() as llm:
        state = _ask(question, args, llm)
    result = {
        "status": state["status"],
        "answer": state["messages"][-1].text,
        "model": args.model,
        "sources": [
            {"number": number, **document.metadata}
            for number, document in enumerate(state["documents"], 1)
            if state["status"] == "answered"
        ],
        "retries": state["retries"],
        "failures": state["failures"],
        "record": state["guard"]["record"],
    }
    (terminal.show_json if args.json else _show)(result)
    return terminal.PASSED if state["status"] == "answered" else terminal.BLOCKED


def _ask(question: str, args: argparse.Namespace, llm: "BaseChatModel | None") -> Any:
    from langguard.graph import create_guarded_graph
    from langguard.library import KeywordRetriever, QuotingModel, load_folder

    policy = guards(args.policy, model=llm)
    if llm is None:
        _refuse_remote(policy, args.policy)
    graph = create_guarded_graph(
        llm or QuotingModel(),
        retriever=KeywordRetriever(load_folder(args.docs)),
        input_guard=policy.input,
        document_guard=policy.documents,
        output_guard=policy.output,
    )
    return graph.invoke({"messages": [("user", question)]})


@contextmanager
def _offline() -> Iterator[None]:
    from langsmith import tracing_context

    for variable in _TRACING:
        os.environ.pop(variable, None)
    os.environ["HF_HUB_OFFLINE"] = "1"
    with tracing_context(enabled=False):
        yield


def _refuse_remote(policy: "Policy", path: Path) -> None:
    from langchain_core.language_models import BaseChatModel

    from langguard.detectors.moderation import OpenAIModerator

    for guard in (policy.input, policy.documents, policy.output):
        for each in guard.guardrails:
            if any(isinstance(v, BaseChatModel | OpenAIModerator) for v in vars(each).values()):
                raise UsageError(
                    f"{path}: {each.name} sends text to a service, which needs --model: "
                    "without it nothing leaves this machine"
                )


@contextmanager
def _model(args: argparse.Namespace) -> Iterator["BaseChatModel"]:
    import openai
    from langchain_openai import ChatOpenAI
    from pydantic import SecretStr

    url = args.base_url or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE")
    if url and not url.startswith(("http://", "https://")):
        raise UsageError(f"{url}: a base URL starts with http:// or https://")
    if not (key := os.environ.get("OPENAI_API_KEY")) and not url:
        raise UsageError(f"{args.model} needs OPENAI_API_KEY, or --base-url for your own server")
    llm = ChatOpenAI(
        model=args.model,
        base_url=url,
        api_key=SecretStr(key or "none"),
        # Local servers sample freely by default, and OpenAI's reasoning models take no setting.
        temperature=0 if url and args.temperature is None else args.temperature,
        timeout=args.timeout,
        max_retries=1,
    )
    server = llm.root_client.base_url.copy_with(username=None, password=None)
    try:
        yield llm
    except openai.APIConnectionError as error:
        raise UsageError(f"cannot reach {args.model} at {server}: {error}") from error
    except openai.OpenAIError as error:
        raise UsageError(f"{args.model} at {server} failed: {error}") from error


def _show(result: dict[str, Any]) -> None:
    terminal.show(plain(result["answer"]))
    if result["sources"]:
        terminal.show("", plain("Sources", "bold"))
    for source in result["sources"]:
        place = plain(f"[{source['number']}] {source['source']}:{source['line']}  ")
        terminal.show(place + plain(source["section"], "dim"))
    terminal.show("", checks_table(result["record"]["checks"]))
    for failure in result["failures"]:
        terminal.show(plain(f"Blocked by {failure['guardrail']}: {failure['message']}", "red"))
    if result["model"] is None and result["sources"]:
        terminal.show(plain("No model was asked. Add --model for a written answer.", "dim"))
