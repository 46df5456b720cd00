"""The nodes that find a turn's documents, and decide whether it can be answered from them."""

import re
from typing import NotRequired, TypedDict

from langchain_core.documents import Document

from langguard.core.answers.answer_rules import Fallback
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.inputs.input_check import InputCheck
from langguard.core.support.language import in_language_of
from langguard.core.support.messages import note_of
from langguard.core.support.steps import Steps
from langguard.core.verdict import Check, Failure, Verdict
from langguard.detectors.follow_ups import kind_of, may_need_no_search
from langguard.graph.input_node import Question
from langguard.graph.rag.prompt import labels_of, question_of
from langguard.graph.rag.search import Search
from langguard.graph.state import GuardState, Update, route_guard
from langguard.graph.turn import Node, Turn
from langguard.guardrails.prompt_injection import PromptInjection
from langguard.policy.per_request import Policies

_NOTHING_FOUND = (
    "Sorry, I found nothing in the documents that answers this.",
    "抱歉，我没有找到可以回答这个问题的资料。",
)
_WITHHELD = (
    "Sorry, I can't answer this: a safety check withheld the documents that match it.",
    "抱歉，相关资料未通过安全检查，我无法据此回答。",
)
_NOTHING_ASKED = "Ask me a question about the documents.", "请问一个和文档内容有关的问题。"
_WORD = re.compile(r"[\u4e00-\u9fff]{1,2}|[^\W\d_]{2,}")
_SHORTEST_ORDER = 4
"""The fewest words in which a document's name could give the model an order."""
_NO_DOCUMENTS = Check(
    stage="document",
    guardrail="documents",
    version="1",
    attempt=0,
    outcome="fatal",
    enforced=True,
    ms=0,
)


class Retrieved(TypedDict):
    """What one search found, after the document guard."""

    question: str | None
    """The id of the message that it was made for."""
    documents: list[Document]
    dropped: int
    broken: list[list[str]]
    """The name and the message of each guardrail that failed to run."""


class RagState(GuardState):
    retrieved: NotRequired[Retrieved | None]
    """Screened documents, until it is known that the question may have them."""
    last_search: NotRequired[Retrieved]
    """The documents that the model was last given, for a turn that needs no new ones."""


class Retrieve(Node):
    """Retrieves and screens in one node, so that no unscreened document is ever in the state."""

    def __init__(self, policies: Policies, search: Search) -> None:
        self.policies = policies
        self._search = search

    def steps(self, state: object, turn: Turn) -> Steps[Update]:
        if turn.question is not None and note_of(turn.question).get("refused"):
            return {}
        last: Retrieved | None = turn.state.get("last_search")
        if last and not any(each.id == last["question"] for each in turn.messages):
            last = None  # that turn has been deleted
        if last and _needs_no_search(turn):
            return {"retrieved": last}
        policy = self.policies(turn.config)
        request = turn.request.replace(attempt=0)
        query = yield from self._search.query(turn, policy.input.chain)
        retriever = policy.documents.wrap(self._search.retriever(turn))
        checking = InputCheck(policy.documents.chain, request)
        try:
            screened = yield from retriever.retrieve(query, checking)
        except (TypeError, AttributeError) as error:
            if "'str'" in str(error):
                error.add_note('If the retriever takes {"input": ...}, pass history_aware=True.')
            raise
        names = InputCheck(_injection_only(checking.chain), request)
        kept = yield from _with_harmless_names(screened, names)
        failures = [*checking.verdict.failures, *names.verdict.failures]
        retrieved: Retrieved = {
            "question": turn.question.id if turn.question else None,
            "documents": kept,
            "dropped": len(checking.dropped) + len(screened) - len(kept),
            "broken": [[failure.guardrail, failure.message] for failure in failures],
        }
        found = kept or retrieved["dropped"] or failures
        if last and not found and may_need_no_search(question_of(turn.messages)):
            return {"retrieved": last}
        return {"retrieved": retrieved}


class CheckDocuments(Node):
    """Refuses a turn that has no usable document, and runs input guardrails that read them."""

    def __init__(self, policies: Policies, no_documents: Fallback | None) -> None:
        self.policies = policies
        self._no_documents = no_documents

    def steps(self, state: object, turn: Turn) -> Steps[Update]:
        if route_guard(state) == "block":
            return {"retrieved": None}
        policy = self.policies(turn.config)
        retrieved: Retrieved = turn.state["retrieved"]
        documents = retrieved["documents"]
        question = question_of(turn.messages)
        own = {"retrieved": None, "dropped_documents": retrieved["dropped"]}
        failures = [Failure(name, message, "error") for name, message in retrieved["broken"]]
        if not (failures or documents or _needs_no_search(turn)):
            failures = [_no_documents(question, retrieved["dropped"])]
            turn.run_context.audit.add(_NO_DOCUMENTS)
        if failures:
            verdict = Verdict("block", question, failures=tuple(failures))
            fallback = self._no_documents or policy.documents.fallback
            return (yield from turn.refuse(verdict, fallback, "generate")) | own
        turn.state = {**turn.state, "documents": documents}
        update = turn.update("pass")
        guard = policy.input
        if late := [each for each in guard.guardrails if each.needs_documents]:
            update = yield from Question(turn, guard, guard.chain.subset(late)).check("generate")
        if update["guard"]["route"] != "pass":
            return update | own | {"documents": []}
        return update | own | {"documents": documents, "last_search": retrieved}


def _needs_no_search(turn: Turn) -> bool:
    """Whether the user only thanks, or asks for the last answer in another form."""
    has_answer = any(each.type == "ai" for each in turn.messages)
    return has_answer and kind_of(question_of(turn.messages)) in ("rework", "courtesy")


def _no_documents(question: str, dropped: int) -> Failure:
    if dropped:
        why = f"the guard dropped every document that was found ({dropped})"
        replies = _WITHHELD
    else:
        why = "no usable document was found"
        replies = _NOTHING_ASKED if kind_of(question) == "courtesy" else _NOTHING_FOUND
    return Failure("documents", why, "fatal", in_language_of(question, *replies))


def _injection_only(chain: GuardrailList) -> GuardrailList:
    return chain.subset(each for each in chain.guardrails if isinstance(each, PromptInjection))


def _with_harmless_names(documents: list[Document], checking: InputCheck) -> Steps[list[Document]]:
    """The model reads a document's name too, so one that is long enough for an order is judged."""
    names = [" ".join(labels_of(each).values()) for each in documents]
    long = {name for name in names if len(_WORD.findall(name)) >= _SHORTEST_ORDER}
    if long and checking.chain.guardrails:
        passed = yield from checking.documents([Document(name) for name in sorted(long)])
        failed = long - {each.page_content for each in passed}
        return [each for each, name in zip(documents, names, strict=True) if name not in failed]
    return documents
