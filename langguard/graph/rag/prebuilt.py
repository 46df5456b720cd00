"""The guarded RAG graph, made of the public nodes."""

from collections.abc import Hashable, Sequence
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from langguard.core.answers.answer_rules import Fallback
from langguard.core.support.steps import Steps
from langguard.graph.answer_nodes import DraftNode, OutputGuardNode
from langguard.graph.entry import with_entry
from langguard.graph.input_node import InputGuardNode, Question
from langguard.graph.rag.prompt import Prompt, prompt_builder
from langguard.graph.rag.retrieval import CheckDocuments, RagState, Retrieve
from langguard.graph.rag.search import Search
from langguard.graph.state import GuardState, Update, route_guard
from langguard.graph.turn import Node, Turn
from langguard.policy.per_request import Policies, PolicyLike
from langguard.policy.policy import Policy
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard


def create_guarded_graph(
    llm: Runnable[Any, Any],
    policy: PolicyLike = None,
    *,
    retriever: object = None,
    input_guard: InputGuard | None = None,
    document_guard: InputGuard | None = None,
    output_guard: OutputGuard | None = None,
    prompt: Prompt | None = None,
    no_documents: Fallback | None = None,
    rewrite_query: bool | Runnable[Any, Any] = False,
    history_aware: bool | None = None,
    parallel: bool = False,
    checkpointer: Checkpointer = None,
    store: BaseStore | None = None,
    name: str = "guarded_graph",
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """Build a guarded RAG graph, or with no retriever, a guarded chat.

    Args:
        llm: The chat model.
        policy: As for `protect`. Its default output guard also observes with `Grounded`, and
            removes citations of documents that do not exist.
        retriever: A retriever, or any function from the question to documents.
        input_guard: Replaces the policy's guard, as do the next two.
        prompt: System instructions, to which the documents are added; a prompt template with
            `context` and `question` or `messages`; or a function from the state to messages.
        no_documents: The answer when no document is left. The model is not called then.
        rewrite_query: A chat model that turns a follow-up into a query, or `True` for `llm`.
        history_aware: Whether the retriever takes `{"input", "chat_history"}`. By default its
            input schema tells.
        parallel: Retrieve while the question is being classified. That is faster, but a blocked
            question then costs a retrieval.
        checkpointer: As for `StateGraph.compile`, as are `store` and `name`.

    Raises:
        ValueError: If a prompt template lacks a variable or has an unknown one, or if
            `rewrite_query` is given with a history-aware retriever.

    Example:
        >>> from langchain_core.documents import Document
        >>> from langguard.testing import ScriptedModel
        >>> graph = create_guarded_graph(
        ...     ScriptedModel("The shop opens at nine [1]."),
        ...     retriever=lambda question: [Document("The shop opens at nine.")],
        ... )
        >>> state = graph.invoke({"messages": ["When does the shop open?"]})
        >>> state["status"], state["messages"][-1].text
        ('answered', 'The shop opens at nine [1].')
    """
    guards = {"input": input_guard, "documents": document_guard, "output": output_guard}
    if policy is None:
        policy = Policy(
            input=input_guard, documents=document_guard, output=output_guard, tool_results=[]
        )
        guards = {}
    retrieves = retriever is not None
    policies = Policies(policy, lambda p: p.replace(**guards).with_sources(retrieves).at_edges())
    builder = StateGraph(RagState, input_schema=MessagesState, output_schema=GuardState)
    builder.add_node("classify", _Classify(policies, retrieves))
    builder.add_edge(START, "classify")
    if retrieves:
        rewriter = llm if rewrite_query is True else rewrite_query or None
        builder.add_node("retrieve", Retrieve(policies, Search(retriever, rewriter, history_aware)))
        builder.add_node("check_documents", CheckDocuments(policies, no_documents))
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
    guard = policies.fixed.output if policies.fixed else OutputGuard()
    generate = DraftNode(llm, guard, prompt=prompt_builder(prompt, retrieves))
    builder.add_node("generate", _under(policies, generate))
    names: list[str] = []
    for guardrail in guard.guardrails or [None]:
        names.append(_unused(guardrail.name if guardrail else "answer", list(builder.nodes)))
        builder.add_node(names[-1], _under(policies, OutputGuardNode(guard, only=guardrail)))
    builder.add_edge("generate", names[0])
    for node, following in zip(names, [*names[1:], END], strict=True):
        routes: dict[Hashable, str] = {"pass": following, "retry": "generate", "block": END}
        builder.add_conditional_edges(node, route_guard, routes)
    graph = builder.compile(checkpointer=checkpointer, store=store, name=name)
    return with_entry(graph, policies)


def _unused(name: str, taken: Sequence[str]) -> str:
    name = name.replace(":", "_").replace("|", "_")  # LangGraph reserves them
    candidates = (name if n == 1 else f"{name}_{n}" for n in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


def _under(policies: Policies, node: Node) -> Node:
    node.policies = policies
    return node


class _Classify(InputGuardNode):
    """Checks the question. Guardrails that read documents wait for `CheckDocuments`."""

    def __init__(self, policies: Policies, retrieves: bool) -> None:
        self.policies = policies
        self._retrieves = retrieves

    def steps(self, state: object, turn: Turn) -> Steps[Update]:
        guard = self.policies(turn.config).input
        early = [each for each in guard.guardrails if not each.needs_documents]
        waits = self._retrieves and len(early) < len(guard.guardrails)
        turn.state = {**turn.state, "documents": []}  # those were for the previous question
        question = Question(turn, guard, guard.chain.subset(early) if waits else None)
        update = yield from question.check("generate")
        dropped = {"dropped_documents": 0} if self._retrieves else {}
        return {"structured_response": None, **update, "documents": [], **dropped}
