"""Check an input of any shape, and give the same shape back."""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from operator import is_
from typing import Any, TypeVar

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue, StringPromptValue

from langguard.core.checks.checking import ChainCheck
from langguard.core.checks.guardrail_list import MAX_CHARS, GuardrailList
from langguard.core.checks.unread_files import without_unread_files
from langguard.core.edges.disclosure import Disclosure, call_of, calls_by_id
from langguard.core.inputs.history import History, Outcome
from langguard.core.inputs.prompts import remember_judged
from langguard.core.redaction.editing import with_text
from langguard.core.redaction.placeholders import PLACEHOLDER
from langguard.core.redaction.redactor import Redactor
from langguard.core.request import Request
from langguard.core.support import shapes
from langguard.core.support.background import offload_if_large
from langguard.core.support.cache import digest
from langguard.core.support.messages import (
    as_json,
    is_question,
    is_result,
    is_system,
    text_of,
    turn_start,
    without_orphans,
)
from langguard.core.support.shapes import DOCUMENT_KEYS, QUESTION_KEYS
from langguard.core.support.steps import Steps
from langguard.core.verdict import Verdict

Method = TypeVar("Method", bound=Callable[..., Any])

_WITHHELD = "[This message was withheld by a safety check.]"


def _entry_point(method: Method) -> Method:
    """The outermost call of an `InputCheck` spares the event loop, and notes what was asked."""

    @wraps(method)
    def run(self: "InputCheck", value: Any, *args: Any, **kwargs: Any) -> Steps[Any]:
        steps = method(self, value, *args, **kwargs)
        if self._is_running:
            return (yield from steps)
        self._is_running = True
        value, self._is_running = (yield from offload_if_large(value, steps)), False
        if self._asked:  # for the audit sinks that ask for content
            self.run_context.audit.texts.setdefault(
                "input", "\n".join(raw for raw, _ in self._asked)
            )
            self.run_context.audit.texts.setdefault(
                "redacted_input", "\n".join(c for _, c in self._asked)
            )
        return value

    return run  # type: ignore[return-value]


class InputCheck:
    """One input on its way through a chain. Redactors see all of it, and judges what is supplied.

    Args:
        variables: The keys that hold the user's words, if not all do.
        results: Checks tool results in a conversation. One that fails is withheld.
        trust: Says which of those results are trusted.
    """

    def __init__(
        self,
        chain: GuardrailList,
        request: Request,
        variables: Collection[str] | None = None,
        results: GuardrailList | None = None,
        trust: Disclosure | None = None,
    ) -> None:
        self._disclosure = trust or Disclosure()
        self.chain, self.run_context, self.request = chain, request.run_context, request
        self._variables, self._results = variables, results
        self.verdicts: list[Verdict] = []
        self.dropped: list[Verdict] = []
        """The verdicts on documents that were left out."""
        self.asked: list[str] = []
        """The keys that were taken for the user's words."""
        self.failed_keys: list[str] = []
        self.new: list[int] = []
        """By index, the messages of this turn; the one in doubt; and earlier ones that failed."""
        self.doubted = -1
        self.failed: set[int] = set()
        self._asked: list[tuple[str, str]] = []
        self.in_subgraph = False
        """Whether a parent graph will take the messages for its own that have the same ids."""
        self._is_running = False
        self.run_context.join(chain, *filter(None, [results]))

    @property
    def verdict(self) -> Verdict:
        """All verdicts as one. Its text is that of the last text judged, or in doubt."""
        doubted = [each for each in self.verdicts if each.outcome == "review"]
        last = (doubted or self.verdicts or [Verdict("pass", "")])[-1]
        if len(self.verdicts) <= 1:
            return last
        failures = tuple(failure for each in self.verdicts for failure in each.failures)
        # A reviewer is shown one text, and an approval releases no other.
        blocked = len(doubted) > 1 or any(each.outcome == "block" for each in self.verdicts)
        return replace(
            last,
            outcome="block" if blocked else "review" if failures else "pass",
            failures=failures,
            observed=tuple(failure for each in self.verdicts for failure in each.observed),
            checks=tuple(done for each in self.verdicts for done in each.checks),
        )

    @_entry_point
    def any(self, value: Any) -> Steps[Any]:
        if isinstance(value, str):
            return (yield from self._text(self.request.replace(text=value))).text
        if isinstance(value, Mapping):
            return (yield from self.variables(value))
        if isinstance(value, StringPromptValue):
            return value.model_copy(update={"text": (yield from self.any(value.text))})
        if isinstance(value, Document):
            kept = yield from self.documents([value])
            self.verdicts += self.dropped
            return kept[0] if kept else None
        if shapes.are_documents(value):
            return (yield from self.documents(value))
        if isinstance(value, BaseMessage | PromptValue):
            messages = shapes.messages_in(value)
        elif isinstance(value, Sequence) and not isinstance(value, bytes):
            messages = convert_to_messages(value := list(value))
        else:
            raise TypeError(
                "an input guard takes a string, messages, a prompt value, documents or a dict of "
                f"template variables, not {type(value).__name__}"
            )
        return shapes.spelled_like(value, messages, (yield from self.messages(messages)))

    @_entry_point
    def messages(
        self,
        messages: Sequence[BaseMessage],
        trusted: Container[int] = (),
        *,
        asks: bool = True,
        since: int = 0,
    ) -> Steps[list[BaseMessage | None]]:
        """`messages` as a model may see them, with `None` for each that is left out.

        If the verdict blocks, they must go to no model and replace no stored message.

        Args:
            trusted: The indexes of those that are only redacted.
            asks: Whether they end with the new question, rather than all being earlier ones.
            since: The index before which all are known to be earlier ones.
        """
        supplied = [
            index
            for index, each in enumerate(messages)
            if index not in trusted and not is_system(each) and each.type != "remove"
        ]
        results = [i for i in supplied if is_result(messages[i])] if self._results else []
        history = History(self.chain, self.request)
        supplied = sorted(set(supplied).difference(results)) if results else supplied
        keys = history.keys(messages, supplied)
        recent = [index for index in supplied if index >= since] if asks else []
        self.new = new = self._new(messages, recent, history, keys) if recent else []
        result: list[Any] = list(messages)
        old = sorted(set(range(len(messages))).difference(new))
        outcomes: dict[int, Outcome] = dict.fromkeys(self._too_long(messages, old, trusted), False)
        old = [index for index in old if index not in outcomes] if outcomes else old
        for index in old:
            chain = self._results if self._results and is_result(result[index]) else self.chain
            result[index] = without_unread_files(result[index], chain.on_unreadable)
        yield from self._redact_history(result, old)
        known = sum(map(len, self.run_context.vaults.placeholders.values()))
        before = [*self.request.history, *result[: new[0]]] if new else []
        for index in new:
            message = messages[index]
            before += result[len(before) - len(self.request.history) : index]
            source = "tool" if is_result(message) else "user"
            request = self.request.replace(
                text=text_of(message), message=message, history=before, source=source
            )
            verdict = yield from self._text(request)
            history.remember(keys.pop(index, None), verdict)
            result[index] = verdict.message
            self.doubted = index if verdict.outcome == "review" else self.doubted
        if new and known != sum(map(len, self.run_context.vaults.placeholders.values())):
            yield from self._redact_history(result, old)  # for values that only the new text gave
        if self.verdict.outcome != "block":
            keys = {index: key for index, key in keys.items() if index not in outcomes}
            outcomes |= yield from history.judge(messages, keys)
            if self._results and results:
                unjudged = [index for index in results if index not in outcomes]
                outcomes |= yield from self._judge_results(self._results, messages, unjudged)
        if asks and self.verdict.ok and self.chain.judges:
            for index in (index for index in supplied if index not in outcomes):
                remember_judged(self.chain, text_of(result[index]))
        self.failed = {index for index, outcome in outcomes.items() if outcome is False}
        if not outcomes:
            return result
        # What stands in for a message must not overwrite the thread's own, which has its id.
        stored = {each.id for each in self.request.history} - {None}
        cleaned = enumerate(_without_failures(result, outcomes, self.in_subgraph))
        return [None if i in outcomes and messages[i].id in stored else m for i, m in cleaned]

    def _judge_results(
        self, chain: GuardrailList, messages: Sequence[BaseMessage], indexes: list[int]
    ) -> Steps[dict[int, Outcome]]:
        trusted: list[int] = []
        if self._disclosure.trusts_some:
            calls = calls_by_id(messages)
            trusted = [i for i in indexes if self._disclosure.trusts(call_of(messages[i], calls))]
        outcomes: dict[int, Outcome] = {}
        for is_trusted, chosen in (True, trusted), (False, sorted({*indexes} - {*trusted})):
            if chosen:
                history = History(chain, self.request.replace(is_trusted=is_trusted))
                outcomes |= yield from history.judge(messages, history.keys(messages, chosen))
        return outcomes

    def for_model(self, messages: Sequence[BaseMessage]) -> Steps[list[BaseMessage | None]]:
        """As `messages`, for a prompt made of those that are already accepted."""
        trusted = {i for i, each in enumerate(messages) if not (self._results and is_result(each))}
        return self.messages(messages, trusted, asks=False)

    def _new(
        self, messages: Sequence[BaseMessage], supplied: list[int], history: History, keys: Any
    ) -> list[int]:
        """This turn's messages, less those that were decided on in an earlier request."""
        start = turn_start(messages)
        turn = [i for i in supplied if i >= start and not isinstance(messages[i], AIMessage)]
        last = max((i for i in turn if is_question(messages[i])), default=-1)
        answered = any(isinstance(each, AIMessage) for each in messages[last + 1 :])

        def is_resent(index: int) -> bool:
            if index < last:
                too_long = len(text_of(messages[index])) > self.chain.max_chars
                return too_long or history.recall(keys.get(index)) is not None
            return answered and index != turn[-1] and history.recall(keys.get(index)) is True

        return [index for index in turn if not is_resent(index)]

    def _too_long(
        self, messages: Sequence[BaseMessage], old: list[int], trusted: Container[int]
    ) -> list[int]:
        """`max_chars` is a limit on what is supplied now, not on what a thread has gathered."""
        limit = self.chain.max_chars
        return [
            index
            for index in old
            if len(text := text_of(message := messages[index])) > limit
            if len(text) > max(limit, MAX_CHARS) or (is_question(message) and index not in trusted)
        ]

    def _redact_history(self, messages: list[BaseMessage], indexes: list[int]) -> Steps[None]:
        given = [(i, messages[i]) for i in indexes]
        results = [i for i in indexes if is_result(messages[i])] if self._results else []
        others = self._results.redactors if self._results else []
        # A ban on a word is no reason to edit the system prompt or the model's own answers.
        bans = [each for each in self.chain.redactors if each.strategies == {"block"}]
        theirs = [i for i in indexes if messages[i].type in ("human", "tool")] if bans else []
        for redactors, chosen in (
            ([each for each in others if each not in self.chain.redactors], results),
            ([each for each in self.chain.redactors if each not in bans], indexes),
            (bans, theirs),
        ):
            if redactors and chosen:
                cleaned = yield from self.redact([messages[i] for i in chosen], redactors)
                for index, message in zip(chosen, cleaned or (), strict=False):
                    messages[index] = message
        if self._note_restored([each for _, each in given if each.type == "ai"]):
            for index in indexes:
                messages[index] = self.run_context.conceal(messages[index])

    def _note_restored(self, answers: list[BaseMessage]) -> bool:
        """With no thread, the values that were put into an answer have to be learnt again."""
        learnt = False
        for vault, known in self.run_context.vaults.placeholders.items():
            for text in (text_of(each).strip() for each in answers if vault.restored):
                for start, end, entity, _ in vault.restored.get(digest(text)) or ():
                    size = len(known)
                    known.placeholder(entity, text[start:end])
                    learnt |= len(known) > size
        return learnt

    @_entry_point
    def redact(
        self, values: list[Any], redactors: Sequence[Redactor] | None = None, **changes: Any
    ) -> Steps[list[Any] | None]:
        """Redact without judging. Gives `None` if that failed."""
        checking = ChainCheck(self.chain, self.request.replace(**changes))
        checking.waiting.clear()
        checking.limit(max((len(each) for each in values if isinstance(each, str)), default=0))
        cleaned = yield from checking.redact_beside(
            values, redactors or self.chain.redactors, again=bool(redactors)
        )
        # A second look at a prompt is no check of a tool's result, unless it finds something.
        idle = checking.request.source == "tool" and all(map(is_, values, cleaned))
        self.verdicts.insert(0, verdict := (yield from checking.conclude(quietly=idle)))
        return cleaned if verdict.ok else None

    def redact_data(self, value: Any) -> Steps[Any]:
        """Redact what the user did not write, such as a record. Gives `None` if that failed."""
        return ((yield from self.redact([value], source="document")) or [None])[0]

    def _text(self, request: Request) -> Steps[Verdict]:
        verdict = yield from ChainCheck(self.chain, request).conclude()
        self.verdicts.append(verdict)
        if request.source == "user":
            self._asked.append((request.text, verdict.text))
        return verdict

    @_entry_point
    def documents(self, documents: Sequence[Document]) -> Steps[list[Document]]:
        """Keep, redact or drop each document. A broken guardrail blocks the request instead."""
        kept = []
        for document in documents:
            request = self.request.replace(
                text=document.page_content, source="document", documents=documents
            )
            checking = ChainCheck(self.chain, request)
            sides = {"id": document.id, "metadata": document.metadata}
            if document.id or document.metadata:
                (sides,) = yield from checking.redact_beside(
                    [sides], self.chain.redactors, again=True
                )
            verdict = yield from checking.conclude()
            if verdict.ok:
                kept.append(document.model_copy(update={**sides, "page_content": verdict.text}))
            (self.verdicts if verdict.ok or verdict.broken else self.dropped).append(verdict)
        return kept

    @_entry_point
    def variables(
        self, given: Mapping[str, Any], *, of_state: bool = False, strict: bool = True
    ) -> Steps[dict[str, Any]]:
        """Check template variables, or the input of a graph.

        Beside a graph's question, other texts are data, and if `strict`, an identifier among them
        is refused.
        """
        named = QUESTION_KEYS if self._variables is None else self._variables
        chats = {
            key: shapes.messages_in(v, texts_too=key == "messages") for key, v in given.items()
        }
        texts = [key for key, v in given.items() if isinstance(v, str) and key not in DOCUMENT_KEYS]
        has_question = any(key in named for key in texts)
        asked = [
            key
            for key, chat in chats.items()
            if chat and not isinstance(chat[-1], AIMessage) and self._is_judged(key)
            if not (has_question or "history" in key) or key in named
        ] or (["messages"] if chats.get("messages") else [])
        asked += ["messages"] * (bool(chats.get("messages")) and "messages" not in asked)
        is_data = of_state and (asked or has_question or self.request.history)
        asked += [
            k for k in texts if k not in asked and (k in named if is_data else self._is_judged(k))
        ]
        result, self.asked = dict(given), asked
        for key in [*(key for key in given if key not in asked), *asked]:
            before, value = len(self.verdicts), given[key]
            if asked and key == asked[0]:
                documents = shapes.documents_in(result) or self.request.documents
                self.request = self.request.replace(documents=documents, variables=result)
            if chat := chats[key]:
                cleaned = yield from self.messages(chat, asks=key in asked)
                result[key] = shapes.spelled_like(value, chat, cleaned)
                if key not in asked:
                    self.request = self.request.replace(history=[m for m in cleaned if m])
            else:
                result[key] = yield from self.any(value) if key in asked else self.data(value, key)
            if of_state and strict and key in texts and key not in (*named, "messages"):
                _refuse_identifier(key, value, result[key])
            self.failed_keys += [key] * (not all(self.verdicts[before:]))
        return result

    @_entry_point
    def data(self, value: Any, key: str) -> Steps[Any]:
        """A variable that comes with the question: documents, or other data."""
        if isinstance(value, Document):
            return next(iter((yield from self.documents([value]))), Document(""))
        if shapes.are_documents(value):
            return (yield from self.documents(value))
        source = self.request.replace(source="document")
        if isinstance(value, str) and (key in DOCUMENT_KEYS or self._is_judged(key)):
            return (yield from self._text(source.replace(text=value))).text
        value = yield from self.redact_data(value)
        holds_text = isinstance(value, list | tuple | set) or shapes.fields_of(value) is not None
        if self.chain.judges and self._is_judged(key) and holds_text and value:
            yield from self._text(source.replace(text=as_json(value)))
        return value

    def _is_judged(self, key: str) -> bool:
        return self._variables is None or key in self._variables


def withheld(message: BaseMessage, text: str = _WITHHELD) -> BaseMessage:
    """Stands for an answer or a result that may not be shown, so that the turn stays whole."""
    changes: dict[str, Any] = {"content": text, "additional_kwargs": {}, "response_metadata": {}}
    if isinstance(message, AIMessage):
        calls = [{**call, "args": {}} for call in message.tool_calls]
        changes |= {"tool_calls": calls, "invalid_tool_calls": []}
    if message.type == "tool":
        note = {"langguard": {"status": "blocked"}}
        changes |= {"artifact": None, "status": "error", "response_metadata": note}
    return message.model_copy(update=changes)


def _without_failures(
    messages: list[BaseMessage], outcomes: dict[int, Outcome], drops: bool
) -> list[BaseMessage | None]:
    """A question that failed takes with it the replies that answered nothing else.

    Any other message that failed is withheld, or if `drops`, left out with its calls and results.
    """
    result: list[BaseMessage | None] = []
    asked, answered, dropping = False, True, False
    for index, message in enumerate(messages):
        outcome = outcomes.get(index, True)
        if is_question(message):
            asked = (asked and not answered) or outcome is not False
            answered, dropping = False, not asked
        elif not is_system(message):
            answered = True
        if (dropping and not is_system(message)) or (outcome is False and is_question(message)):
            result.append(None)
        elif isinstance(outcome, str):
            result.append(with_text(message, outcome))
        else:
            result.append(message if outcome else None if drops else withheld(message))
    return without_orphans(result) if drops else result


def _refuse_identifier(key: str, given: str, redacted: Any) -> None:
    whole = isinstance(redacted, str) and redacted.strip()
    if whole and redacted != given and (PLACEHOLDER.fullmatch(whole) or not whole.strip("*")):
        raise ValueError(
            f"the whole value of the state key {key!r} would be redacted, and callers whose values "
            f"differ would then look alike. Leave it as it is with keep=[{key!r}], or if it holds "
            f"the user's words, name it in InputGuard(..., variables=[{key!r}])"
        )
