"""The guarded RAG graph, made of the public nodes."""

from collections.abc import Sequence
from typing import Any, NotRequired

from langchain_core.documents import Document
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from langguard.core.answer import Fallback
from langguard.core.chain import Chain
from langguard.core.language import in_language_of
from langguard.core.messages import note_of
from langguard.core.record import Record
from langguard.core.steps import Steps
from langguard.core.verdict import Check, Failure, Verdict
from langguard.graph.answer_nodes import DraftNode, OutputGuardNode
from langguard.graph.entry import with_entry
from langguard.graph.input_node import InputGuardNode, Question
from langguard.graph.prompt import Prompt, prompt_builder, question_of
from langguard.graph.state import GuardState, route_guard
from langguard.graph.turn import Node, Turn
from langguard.policy.policy import Policies, Policy, PolicyLike
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard


class _State(GuardState):
    retrieved: NotRequired[dict[str, Any] | None]
    """Screened documents, until it is known that the question may have them."""


def create_guarded_graph(
    llm: Runnable[Any, Any],
    policy: PolicyLike = None,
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
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """Build a guarded RAG graph, or with no retriever, a guarded chat.

    Args:
        llm: The chat model.
        policy: As for `protect`. Its default output guard also observes with `Grounded`.
        retriever: A retriever, or any function from the question to documents.
        input_guard: Replaces the policy's guard, as do the next two.
        prompt: System instructions, to which the documents are added; a prompt template with
            `context` and `question` or `messages`; or a function from the state to messages.
        no_documents: The answer when no document is left. The model is not called then.
        parallel: Retrieve while the question is being classified. That is faster, but a blocked
            question then costs a retrieval.
    """
    guards = {"input": input_guard, "documents": document_guard, "output": output_guard}
    if policy is None:
        policy, guards = Policy(**guards, tool_results=[]), {}  # type: ignore[arg-type]
    retrieves = retriever is not None
    policies = Policies(policy, lambda given: given.replace(**guards).with_sources(retrieves))
    builder = StateGraph(_State, input_schema=MessagesState, output_schema=GuardState)
    builder.add_node("classify", _Classify(policies, retrieves))
    builder.add_edge(START, "classify")
    if retrieves:
        builder.add_node("retrieve", _Retrieve(policies, retriever))
        builder.add_node("check_documents", _CheckDocuments(policies, no_documents))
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
    generate = _Generate(llm, guard, prompt=prompt_builder(prompt, retrieves))
    builder.add_node("generate", generate.under(policies))
    names: list[str] = []
    for guardrail in guard.guardrails or [None]:
        names.append(_unused(guardrail.name if guardrail else "answer", list(builder.nodes)))
        builder.add_node(names[-1], _CheckAnswer(guard, only=guardrail).under(policies))
    builder.add_edge("generate", names[0])
    for node, following in zip(names, [*names[1:], END], strict=True):
        routes: Any = {"pass": following, "retry": "generate", "block": END}
        builder.add_conditional_edges(node, route_guard, routes)
    graph = builder.compile(checkpointer=checkpointer, store=store, name=name)
    return with_entry(graph, lambda config, record: policies(config, record).input)


def _unused(name: str, taken: Sequence[str]) -> str:
    name = name.replace(":", "_").replace("|", "_")  # LangGraph reserves them
    candidates = (name if n == 1 else f"{name}_{n}" for n in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


class _UnderPolicy:
    policies: Policies

    def under(self, policies: Policies) -> Any:
        self.policies = policies
        return self

    def output_guard(self, config: RunnableConfig, record: Record) -> OutputGuard:
        return self.policies(config, record).output


class _Generate(_UnderPolicy, DraftNode):
    pass


class _CheckAnswer(_UnderPolicy, OutputGuardNode):
    pass


class _Classify(InputGuardNode):
    def __init__(self, policies: Policies, retrieves: bool) -> None:
        self._policies, self._retrieves = policies, retrieves

    def input_guard(self, config: RunnableConfig, record: Record) -> InputGuard:
        return self._policies(config, record).input

    def chains_for(self, config: RunnableConfig, record: Record) -> list[Chain]:
        policy = self._policies(config, record)
        return [policy.input.chain, policy.documents.chain]

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        guard = self.input_guard(turn.config, turn.record)
        late = self._retrieves and any(each.needs_documents for each in guard.guardrails)
        early = (
            guard.chain.subset(g for g in guard.guardrails if not g.needs_documents)
            if late
            else None
        )
        turn.state = {**turn.state, "documents": []}  # those were for the previous question
        update = yield from Question(turn, guard, early, "generate").check()
        return {"structured_response": None, **update, "documents": []}


class _Retrieve(Node):
    """Retrieves and screens in one node, so that no unscreened document is ever in the state."""

    def __init__(self, policies: Policies, retriever: Any) -> None:
        self._policies, self._retriever = policies, retriever

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        if turn.question is not None and note_of(turn.question).get("refused"):
            return {}
        retriever = self._policies(turn.config, turn.record).documents.wrap(self._retriever)
        question, request = question_of(turn.messages), turn.request.replace(attempt=0)
        kept, checking = yield from retriever.retrieve(question, request, turn.record)
        broken = [[failure.guardrail, failure.message] for failure in checking.verdict.failures]
        return {"retrieved": {"documents": kept, "broken": broken}}


class _CheckDocuments(Node):
    def __init__(self, policies: Policies, no_documents: Fallback | None) -> None:
        self._policies, self._no_documents = policies, no_documents

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        if route_guard(state) == "block":
            return {"retrieved": None}
        policy, retrieved = self._policies(turn.config, turn.record), state["retrieved"]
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
            turn.record.add(Check("document", "documents", "1", 0, "fatal", True, 0))
        else:
            turn.state = {**turn.state, "documents": documents}
            update, guard = turn.update("pass"), policy.input
            if late := [each for each in guard.guardrails if each.needs_documents]:
                update = yield from Question(
                    turn, guard, guard.chain.subset(late), "generate"
                ).check()
            passed = update["guard"]["route"] == "pass"
            return {**update, "retrieved": None, "documents": documents if passed else []}
        verdict = Verdict("block", question, failures=tuple(failures))
        fallback = self._no_documents or policy.documents.fallback
        return {**(yield from turn.refuse(verdict, fallback, "generate")), "retrieved": None}
