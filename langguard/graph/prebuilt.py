"""The guarded RAG graph, made of the public nodes."""

from collections.abc import Sequence
from typing import Any, NotRequired

from langchain_core.documents import Document
from langchain_core.runnables import Runnable
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from langguard import guardrails
from langguard.core.answering import Fallback, refusal
from langguard.core.language import in_language_of
from langguard.core.steps import Steps
from langguard.core.verdict import Check, Failure, Verdict
from langguard.graph.draft_node import DraftNode
from langguard.graph.entry import Graph, guard_graph
from langguard.graph.nodes import InputGuardNode, Node
from langguard.graph.output_node import OutputGuardNode
from langguard.graph.prompt import Prompt, prompt_builder, question_of
from langguard.graph.question import require_question, screen
from langguard.graph.state import GuardState, route_guard
from langguard.graph.turn import Turn
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard
from langguard.runnables.retriever import GuardedRetriever


class _State(GuardState):
    retrieved: NotRequired[dict[str, Any] | None]
    """Screened documents, until it is known that the question may have them."""


def create_guarded_graph(
    llm: Runnable[Any, Any],
    *,
    retriever: Any = None,
    input_guard: InputGuard | None = None,
    document_guard: InputGuard | None = None,
    output_guard: OutputGuard | None = None,
    prompt: Prompt | None = None,
    no_documents: Fallback | None = None,
    parallel: bool = False,
    checkpointer: Checkpointer = None,
    store: BaseStore | None = None,
    name: str = "guarded_graph",
) -> Graph:
    """Build a guarded RAG graph, or with no retriever, a guarded chat.

    Args:
        llm: The chat model.
        retriever: A retriever, or any function from the question to documents.
        input_guard: By default `PromptInjection`, `Secrets` and `PII`.
        document_guard: Keeps, redacts or drops each document. By default the same three.
        output_guard: By default `Secrets`, `PII` and an observing `Grounded`.
        prompt: System instructions, to which the documents are added; a prompt template with
            `context` and `question` or `messages`; or a function from the state to messages.
        no_documents: The answer when no document is left. The model is not called then.
        parallel: Retrieve while the question is being classified. That is faster, but a blocked
            question then costs a retrieval.
    """
    input_guard = input_guard or _default_input_guard()
    output_guard = output_guard or OutputGuard(
        guardrails.Secrets(), guardrails.PII(), guardrails.Grounded(mode="observe")
    )
    retrieves = retriever is not None
    builder = StateGraph(_State, input_schema=MessagesState, output_schema=GuardState)
    builder.add_node("classify", _Classify(input_guard, retrieves))
    builder.add_edge(START, "classify")
    if retrieves:
        documents = document_guard or _default_input_guard()
        builder.add_node("retrieve", _Retrieve(documents.wrap(retriever)))
        builder.add_node("check_documents", _CheckDocuments(input_guard, documents, no_documents))
        if parallel:
            builder.add_edge(START, "retrieve")
            builder.add_edge(["classify", "retrieve"], "check_documents")
        else:
            builder.add_conditional_edges(
                "classify", route_guard, {"pass": "retrieve", "block": END}
            )
            builder.add_edge("retrieve", "check_documents")
    gate = "check_documents" if retrieves else "classify"
    builder.add_conditional_edges(gate, route_guard, {"pass": "generate", "block": END})
    builder.add_node(
        "generate", DraftNode(llm, output_guard, prompt=prompt_builder(prompt, retrieves))
    )
    names: list[str] = []
    for guardrail in output_guard.guardrails or [None]:
        names.append(_unused(guardrail.name if guardrail else "answer", list(builder.nodes)))
        builder.add_node(names[-1], OutputGuardNode(output_guard, only=guardrail))
    builder.add_edge("generate", names[0])
    for node, following in zip(names, [*names[1:], END], strict=True):
        builder.add_conditional_edges(
            node, route_guard, {"pass": following, "retry": "generate", "block": END}
        )
    graph = builder.compile(checkpointer=checkpointer, store=store, name=name)
    return guard_graph(graph, input_guard)


def _default_input_guard() -> InputGuard:
    return InputGuard(guardrails.PromptInjection(), guardrails.Secrets(), guardrails.PII())


def _unused(name: str, taken: Sequence[str]) -> str:
    name = name.replace(":", "_").replace("|", "_")  # LangGraph reserves them
    candidates = (name if n == 1 else f"{name}_{n}" for n in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


class _Classify(InputGuardNode):
    def __init__(self, guard: InputGuard, retrieves: bool) -> None:
        super().__init__(guard)
        early = [each for each in guard.guardrails if not (retrieves and each.needs_documents)]
        self._chain = guard.chain.subset(early)

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        require_question(turn, self.guard)
        turn.state = {**turn.state, "documents": []}  # those were for the previous question
        update = yield from screen(turn, self.guard, self._chain, "generate")
        return {"structured_response": None, **update, "documents": []}


class _Retrieve(Node):
    """Retrieves and screens in one node, so that no unscreened document is ever in the state."""

    begins = True

    def __init__(self, retriever: GuardedRetriever) -> None:
        self._retriever = retriever

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        if turn.entry and not turn.entry.verdict.ok:
            return {}
        question, request = question_of(turn.messages), turn.request.replace(attempt=0)
        kept, verdict = yield from self._retriever.retrieve(question, request, turn.run)
        broken = [[failure.guardrail, failure.message] for failure in verdict.failures]
        return {"retrieved": {"documents": kept, "broken": broken}}


class _CheckDocuments(Node):
    def __init__(
        self, guard: InputGuard, documents: InputGuard, no_documents: Fallback | None
    ) -> None:
        self._guard, self._fallback = guard, no_documents or documents.fallback
        self._late = guard.chain.subset(each for each in guard.guardrails if each.needs_documents)

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        if route_guard(state) == "block":
            return {"retrieved": None}
        retrieved = state["retrieved"]
        documents: list[Document] = retrieved["documents"]
        question = question_of(turn.messages)
        if retrieved["broken"]:
            failures = [Failure(name, message, "error") for name, message in retrieved["broken"]]
        elif not documents:
            reply = in_language_of(
                question,
                "Sorry, I found nothing in the documents that answers this.",
                "抱歉，我没有找到可以回答这个问题的资料。",
            )
            failures = [Failure("documents", "no usable document was found", "fatal", reply)]
            turn.run.add(Check("document", "documents", "1", 0, "fatal", True, 0))
        else:
            turn.state = {**turn.state, "documents": documents}
            update = turn.update("pass")
            if self._late.guardrails:
                update = yield from screen(turn, self._guard, self._late, "generate")
            return {
                **update,
                "retrieved": None,
                "documents": documents if update["guard"]["route"] == "pass" else [],
            }
        verdict = Verdict("block", question, failures=tuple(failures))
        update = yield from turn.refuse(
            verdict, (yield from refusal(verdict, self._fallback)), "generate"
        )
        return {**update, "retrieved": None}
