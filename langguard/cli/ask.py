"""Answer from a folder of documents, behind the guards.

Without a question, it starts a conversation. Without --model, the answer quotes the documents.
Without --model and --embeddings, nothing leaves this machine.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from langguard.cli import servers, terminal
from langguard.cli.checks import checks_table
from langguard.cli.documents import read_documents
from langguard.cli.guards import guards
from langguard.cli.terminal import UsageError, plain

if TYPE_CHECKING:
    from langchain_core.documents import Document
    from langchain_core.embeddings import Embeddings
    from langchain_core.retrievers import BaseRetriever
    from langchain_openai import ChatOpenAI

    from langguard.policy import Policy

# With tracing off, LangChain refuses to run while either of these is set.
_TRACING = ("LANGCHAIN_TRACING", "LANGCHAIN_HANDLER")
_THREAD = {"configurable": {"thread_id": "ask"}}
_GOODBYES = ("exit", "quit", "退出")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("docs", type=Path, metavar="DOCS", help="a folder, or one file")
    question = parser.add_argument("question", metavar="[QUESTION]", help="- reads standard input")
    question.required = False  # with nargs="?", it could not follow an option
    parser.add_argument("--model", metavar="NAME", help="a chat model; needs OPENAI_API_KEY")
    parser.add_argument("--base-url", metavar="URL", help="any OpenAI-compatible server")
    parser.add_argument("--embeddings", metavar="NAME", help="a model that searches by meaning")
    parser.add_argument("--embeddings-url", metavar="URL", help="its server, if not --base-url")
    parser.add_argument("--policy", type=Path, metavar="FILE", help="replaces the default guards")
    parser.add_argument(
        "--temperature", type=float, metavar="T", help="by default 0, or at OpenAI the model's own"
    )
    parser.add_argument(
        "--timeout", type=float, default=120, metavar="SECONDS", help="for each call of the model"
    )


def run(args: argparse.Namespace) -> int:
    question = args.question and terminal.text_argument(args.question)
    if question is not None and not question.strip():
        raise UsageError("the question is empty")
    if args.base_url and not (args.model or args.embeddings):
        raise UsageError("--base-url needs --model or --embeddings")
    if args.embeddings_url and not args.embeddings:
        raise UsageError("--embeddings-url needs --embeddings")
    with nullcontext(servers.chat_model(args)) if args.model else _offline() as llm:
        assistant = _Assistant(args, llm)
        if question is None:
            return _converse(assistant, as_json=args.json)
        result = assistant.answer(question, stream=not args.json)
    if args.json:
        terminal.show_json(result)
    else:
        _show_sources(result)
        _show_checks(result["record"]["checks"], result["failures"])
        if llm is None and result["sources"]:
            terminal.show(plain("No model was asked. Add --model for a written answer.", "dim"))
    return terminal.PASSED if result["status"] == "answered" else terminal.BLOCKED


class _Assistant:
    def __init__(self, args: argparse.Namespace, llm: "ChatOpenAI | None") -> None:
        from langgraph.checkpoint.memory import InMemorySaver

        from langguard.graph import create_guarded_graph
        from langguard.library import QuotingModel

        policy = guards(args.policy, model=llm)
        if llm is None:
            _refuse_remote(policy, args.policy)
        embeddings = servers.embeddings(args) if args.embeddings else None
        documents, self._skipped = read_documents(args.docs)
        with terminal.waiting(f"Indexing {len(documents):,} passages"):
            retriever = _retriever(documents, embeddings, policy, is_quoted=llm is None)
        self._llm = llm
        self._graph: Any = create_guarded_graph(
            llm or QuotingModel(by_words=embeddings is None),
            policy,
            retriever=retriever,
            checkpointer=InMemorySaver() if args.question is None else None,
        )

    def answer(self, question: str, *, stream: bool) -> dict[str, Any]:
        """One turn, as `--json` prints it. With `stream`, its text is printed as it arrives."""
        given = {"messages": [("user", question)]}
        llm = self._llm
        with servers.explained(llm.model_name, llm.openai_api_base) if llm else nullcontext():
            state = self._streamed(given) if stream else self._graph.invoke(given, _THREAD)
        return {
            "status": state["status"],
            "answer": state["messages"][-1].text,
            "model": self._llm and self._llm.model_name,
            "sources": [
                {"number": number, **document.metadata}
                for number, document in enumerate(state["documents"], 1)
                if state["status"] == "answered"
            ],
            "dropped_documents": state["dropped_documents"],
            "skipped": self._skipped,
            "retries": state["retries"],
            "failures": state["failures"],
            "record": state["guard"]["record"],
        }

    def _streamed(self, given: dict[str, Any]) -> Any:
        shown, state = "", {}
        try:
            for mode, item in self._graph.stream(
                given, _THREAD, stream_mode=["messages", "values"]
            ):
                if mode == "values":
                    state = item
                elif item[0].type in ("ai", "AIMessageChunk"):
                    shown += item[0].text
                    terminal.show_piece(item[0].text)
        finally:
            if shown:
                print()
        if not shown.endswith(answer := state["messages"][-1].text):
            terminal.show(plain(answer))
        return state


def _retriever(
    documents: list["Document"], embeddings: "Embeddings | None", policy: "Policy", is_quoted: bool
) -> "Callable[[str], list[Document]] | BaseRetriever":
    from langguard.core.redaction.redactor import Redactor
    from langguard.library import HybridRetriever, KeywordRetriever
    from langguard.library.terms import touches

    if embeddings is not None:
        listed = {
            id(each): each for each in (*policy.input.guardrails, *policy.documents.guardrails)
        }
        redactors = [
            each
            for each in listed.values()
            if isinstance(each, Redactor) and each.mode == "enforce" and not each.restores
        ]
        return HybridRetriever(documents, embeddings, redactors=redactors)
    retriever = KeywordRetriever(documents)

    def worth_quoting(query: str) -> list["Document"]:
        """No model will say that the passages miss the question, so the search has to."""
        return [each for each in retriever.invoke(query) if touches(each.page_content, query)]

    return worth_quoting if is_quoted else retriever


def _converse(assistant: _Assistant, *, as_json: bool) -> int:
    from langguard.detectors.follow_ups import kind_of

    status = terminal.PASSED
    for question in _questions(prompted=sys.stdin.isatty() and not as_json):
        try:
            result = assistant.answer(question, stream=not as_json)
        except UsageError as error:
            status = terminal.report(error, as_json=as_json)
            continue
        except KeyboardInterrupt:
            if not sys.stdin.isatty():
                raise
            terminal.show(plain("Stopped.", "dim"), "")
            continue
        if as_json:
            terminal.show_json(result, indent=None)
        else:
            if kind_of(question) != "courtesy":
                _show_sources(result)
            notable = [each for each in result["record"]["checks"] if each["outcome"] != "success"]
            _show_checks(notable, result["failures"])
            terminal.show("")
        sys.stdout.flush()
    return status


def _questions(*, prompted: bool) -> Iterator[str]:
    if prompted:
        with suppress(ImportError):
            import readline  # noqa: F401  # gives `input` its history and editing keys
        terminal.show(
            plain("Ask about the documents. Type exit, or press Ctrl-D, to leave.", "dim")
        )
    while True:
        try:
            question = input("> " if prompted else "").removeprefix("\ufeff").strip()
        except EOFError:
            terminal.show_piece("\n" if prompted else "")
            return
        if question.lower() in _GOODBYES:
            return
        if question:
            yield question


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


def _show_sources(result: dict[str, Any]) -> None:
    if result["sources"]:
        terminal.show("", plain("Sources", "bold"))
    for source in result["sources"]:
        place = f"[{source['number']}] {source['source']}"
        if "page" in source:
            terminal.show(plain(f"{place}, page {source['page']}"))
        else:
            line = f":{source['line']}" if "line" in source else ""
            terminal.show(plain(f"{place}{line}  ") + plain(source["section"], "dim"))
    if dropped := result["dropped_documents"]:
        terminal.show(plain(f"Passages that a guard dropped: {dropped}", "yellow"))


def _show_checks(checks: list[dict[str, Any]], failures: list[dict[str, Any]]) -> None:
    if checks:
        terminal.show("", checks_table(checks))
    for failure in failures:
        terminal.show(plain(f"Blocked by {failure['guardrail']}: {failure['message']}", "red"))
