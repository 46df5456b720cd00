"""Check an input of any shape, and give the same shape back."""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from operator import is_
from typing import Any, Concatenate, ParamSpec, TypeVar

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

P = ParamSpec("P")
T = TypeVar("T")
V = TypeVar("V")

_WITHHELD = "[This message was withheld by a safety check.]"


def _entry_point(
    method: Callable[Concatenate["InputCheck", V, P], Steps[T]],
) -> Callable[Concatenate["InputCheck", V, P], Steps[T]]:
    """Mark a method that starts a check. Such methods also call each other.

    The outermost call moves a large input off the event loop, and notes the question for the audit.
    """

    @wraps(method)
    def run(self: "InputCheck", value: V, /, *args: P.args, **kwargs: P.kwargs) -> Steps[T]:
        steps = method(self, value, *args, **kwargs)
        if self._is_running:
            return (yield from steps)
        self._is_running = True
        checked = yield from offload_if_large(value, steps)
        self._is_running = False
        self._note_questions()
        return checked

    return run


class InputCheck:
    """Checks one input against a list of guardrails, and collects their verdicts.

    Redactors read all of the input. Judges read only what the caller supplied, so they skip the
    system prompt and the messages that are trusted.

    Args:
        chain: The guardrails to apply.
        request: What surrounds the input, such as the config and the thread's stored messages.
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
        self.chain = chain
        self.request = request
        self.run_context = request.run_context
        self.verdicts: list[Verdict] = []
        self.dropped: list[Verdict] = []
        """The verdicts on documents that were left out."""
        self.asked: list[str] = []
        """The keys that were taken for the user's words."""
        self.failed_keys: list[str] = []
        """The keys whose values did not pass."""
        self.new: list[int] = []
        """The indexes of this turn's messages."""
        self.doubted = -1
        """The index of the message that needs a review, or -1."""
        self.failed: set[int] = set()
        """The indexes of the earlier messages that did not pass."""
        self.in_subgraph = False
        """True in a subgraph, whose messages overwrite the parent's by id."""
        self._variables = variables
        self._results = results
        self._disclosure = trust or Disclosure()
        self._questions: list[tuple[str, str]] = []
        """Each of the user's texts, before and after the check."""
        self._is_running = False
        self.run_context.join(chain, *filter(None, [results]))

    @property
    def verdict(self) -> Verdict:
        """All verdicts as one. Its text is that of the last text judged, or needing review."""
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
    def any(self, value: object) -> Steps[Any]:
        """Check a string, messages, a prompt value, documents or a dict of variables."""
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
        if isinstance(value, list | tuple) and shapes.are_documents(value):
            return (yield from self.documents(value))
        if isinstance(value, BaseMessage | PromptValue):
            messages = shapes.messages_in(value)
        elif isinstance(value, Sequence) and not isinstance(value, bytes):
            value = list(value)
            messages = convert_to_messages(value)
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
        supplied, tool_results = self._supplied(messages, trusted)
        history = History(self.chain, self.request)
        keys = history.keys(messages, supplied)
        recent = [index for index in supplied if index >= since] if asks else []
        new = self._new(messages, recent, history, keys) if recent else []
        self.new = new
        old = sorted(set(range(len(messages))).difference(new))
        outcomes: dict[int, Outcome] = dict.fromkeys(self._too_long(messages, old, trusted), False)
        if outcomes:
            old = [index for index in old if index not in outcomes]

        # The steps below edit this in place. A new message that is blocked may become `None`.
        cleaned: list[Any] = list(messages)
        self._drop_unread_files(cleaned, old)
        yield from self._redact_history(cleaned, old)
        if new:
            known = self._count_placeholders()
            yield from self._check_new(cleaned, new, history, keys)
            if self._count_placeholders() != known:  # earlier messages may hold the new values too
                yield from self._redact_history(cleaned, old)

        if self.verdict.outcome != "block":
            keys = {index: key for index, key in keys.items() if index not in outcomes}
            outcomes |= yield from history.judge(messages, keys)
            if self._results and tool_results:
                unjudged = [index for index in tool_results if index not in outcomes]
                outcomes |= yield from self._judge_results(self._results, messages, unjudged)
        if asks and self.verdict.ok and self.chain.judges:
            for index in supplied:
                if index not in outcomes:
                    remember_judged(self.chain, text_of(cleaned[index]))
        self.failed = {index for index, outcome in outcomes.items() if outcome is False}
        if not outcomes or any(each is None for each in cleaned):
            return cleaned
        return self._with_outcomes(messages, cleaned, outcomes)

    def for_model(self, messages: Sequence[BaseMessage]) -> Steps[list[BaseMessage | None]]:
        """As `messages`, for a prompt made of those that are already accepted."""
        trusted = {i for i, each in enumerate(messages) if not (self._results and is_result(each))}
        return self.messages(messages, trusted, asks=False)

    def _supplied(
        self, messages: Sequence[BaseMessage], trusted: Container[int]
    ) -> tuple[list[int], list[int]]:
        """The indexes of the messages to judge: with the input's guardrails, and with `results`."""
        supplied = [
            index
            for index, each in enumerate(messages)
            if index not in trusted and not is_system(each) and each.type != "remove"
        ]
        if not self._results:
            return supplied, []
        tool_results = [index for index in supplied if is_result(messages[index])]
        return sorted(set(supplied).difference(tool_results)), tool_results

    def _new(
        self,
        messages: Sequence[BaseMessage],
        supplied: list[int],
        history: History,
        keys: Mapping[int, bytes],
    ) -> list[int]:
        """This turn's messages, less those that were decided on in an earlier request."""
        start = turn_start(messages)
        turn = [i for i in supplied if i >= start and not isinstance(messages[i], AIMessage)]
        last_question = max((i for i in turn if is_question(messages[i])), default=-1)
        answered = any(isinstance(each, AIMessage) for each in messages[last_question + 1 :])

        def is_resent(index: int) -> bool:
            if index < last_question:
                too_long = len(text_of(messages[index])) > self.chain.max_chars
                return too_long or history.recall(keys.get(index)) is not None
            return answered and index != turn[-1] and history.recall(keys.get(index)) is True

        return [index for index in turn if not is_resent(index)]

    def _too_long(
        self, messages: Sequence[BaseMessage], old: list[int], trusted: Container[int]
    ) -> list[int]:
        """The earlier messages to leave out for their length.

        `max_chars` applies to questions that the caller supplies. What a thread has gathered, such
        as answers and tool results, only has to stay within `MAX_CHARS`.
        """
        limit = self.chain.max_chars
        too_long = []
        for index in old:
            size = len(text_of(messages[index]))
            if size > limit:
                is_supplied_question = is_question(messages[index]) and index not in trusted
                if is_supplied_question or size > MAX_CHARS:
                    too_long.append(index)
        return too_long

    def _drop_unread_files(self, messages: list[BaseMessage], indexes: list[int]) -> None:
        for index in indexes:
            message = messages[index]
            chain = self._results if self._results and is_result(message) else self.chain
            messages[index] = without_unread_files(message, chain.on_unreadable)

    def _count_placeholders(self) -> int:
        return sum(map(len, self.run_context.vaults.placeholders.values()))

    def _check_new(
        self, messages: list[Any], new: list[int], history: History, keys: dict[int, bytes]
    ) -> Steps[None]:
        """Replace each new message with its checked form, and take it out of `keys`."""
        before = list(self.request.history)
        copied = 0
        for index in new:
            before += filter(None, messages[copied:index])
            copied = index
            message = messages[index]
            source = "tool" if is_result(message) else "user"
            request = self.request.replace(
                text=text_of(message), message=message, history=before, source=source
            )
            verdict = yield from self._text(request)
            history.remember(keys.pop(index, None), verdict)
            messages[index] = verdict.message
            if verdict.outcome == "review":
                self.doubted = index

    def _judge_results(
        self, chain: GuardrailList, messages: Sequence[BaseMessage], indexes: list[int]
    ) -> Steps[dict[int, Outcome]]:
        trusted: list[int] = []
        if self._disclosure.trusts_some:
            calls = calls_by_id(messages)
            trusted = [i for i in indexes if self._disclosure.trusts(call_of(messages[i], calls))]
        untrusted = sorted(set(indexes).difference(trusted))
        outcomes: dict[int, Outcome] = {}
        for is_trusted, chosen in (True, trusted), (False, untrusted):
            if chosen:
                history = History(chain, self.request.replace(is_trusted=is_trusted))
                outcomes |= yield from history.judge(messages, history.keys(messages, chosen))
        return outcomes

    def _with_outcomes(
        self, given: Sequence[BaseMessage], cleaned: list[BaseMessage], outcomes: dict[int, Outcome]
    ) -> list[BaseMessage | None]:
        """`cleaned`, with the earlier messages rewritten, withheld or left out as judged."""
        result = _without_failures(cleaned, outcomes, drops=self.in_subgraph)
        # A replacement keeps the message's id, so it would overwrite the one in the thread.
        stored = {each.id for each in self.request.history} - {None}
        for index in outcomes:
            if given[index].id in stored:
                result[index] = None
        return result

    def _redact_history(self, messages: list[BaseMessage], indexes: list[int]) -> Steps[None]:
        """Redact the messages at `indexes`, in place."""
        answers = [messages[i] for i in indexes if messages[i].type == "ai"]
        for redactors, chosen in self._history_redactors(messages, indexes):
            if redactors and chosen:
                cleaned = yield from self.redact([messages[i] for i in chosen], redactors)
                for index, message in zip(chosen, cleaned or (), strict=False):
                    messages[index] = message
        if self._note_restored(answers):
            for index in indexes:
                messages[index] = self.run_context.conceal(messages[index])

    def _history_redactors(
        self, messages: list[BaseMessage], indexes: list[int]
    ) -> list[tuple[list[Redactor], list[int]]]:
        """Groups of redactors, in order, each with the indexes of the messages that it reads."""
        own = self.chain.redactors
        groups = []
        if self._results:
            only_for_results = [each for each in self._results.redactors if each not in own]
            groups.append((only_for_results, [i for i in indexes if is_result(messages[i])]))
        # A ban on a word is no reason to edit the system prompt or the model's own answers.
        bans = [each for each in own if each.strategies == {"block"}]
        groups.append(([each for each in own if each not in bans], indexes))
        if bans:
            groups.append((bans, [i for i in indexes if messages[i].type in ("human", "tool")]))
        return groups

    def _note_restored(self, answers: list[BaseMessage]) -> bool:
        """Learn the values that `Restore` put into earlier answers. True if any was new.

        With no thread, each request starts with no placeholders, but clients resend those answers.
        """
        learnt = False
        for vault, known in self.run_context.vaults.placeholders.items():
            if not vault.restored:
                continue
            for answer in answers:
                text = text_of(answer).strip()
                for start, end, entity, _ in vault.restored.get(digest(text)) or ():
                    size = len(known)
                    known.placeholder(entity, text[start:end])
                    learnt |= len(known) > size
        return learnt

    @_entry_point
    def redact(
        self, values: list[T], /, redactors: Sequence[Redactor] | None = None, **changes: object
    ) -> Steps[list[T] | None]:
        """Redact without judging. Gives `None` if that failed. `changes` apply to the request."""
        checking = ChainCheck(self.chain, self.request.replace(**changes))
        checking.waiting.clear()
        checking.limit(max((len(each) for each in values if isinstance(each, str)), default=0))
        cleaned = yield from checking.redact_beside(
            values, redactors or self.chain.redactors, again=bool(redactors)
        )
        # A tool's result was checked when it arrived, so report this pass only if it changed it.
        is_repeat = checking.request.source == "tool" and all(map(is_, values, cleaned))
        verdict = yield from checking.conclude(quietly=is_repeat)
        self.verdicts.insert(0, verdict)
        return cleaned if verdict.ok else None

    def redact_data(self, value: T) -> Steps[T | None]:
        """Redact what the user did not write, such as a database row. `None` if that failed."""
        cleaned = yield from self.redact([value], source="document")
        return cleaned[0] if cleaned else None

    def _text(self, request: Request) -> Steps[Verdict]:
        verdict = yield from ChainCheck(self.chain, request).conclude()
        self.verdicts.append(verdict)
        if request.source == "user":
            self._questions.append((request.text, verdict.text))
        return verdict

    def _note_questions(self) -> None:
        """Keep the user's texts for the audit sinks that ask for content."""
        if self._questions:
            texts = self.run_context.audit.texts
            texts.setdefault("input", "\n".join(raw for raw, _ in self._questions))
            texts.setdefault("redacted_input", "\n".join(clean for _, clean in self._questions))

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
            if verdict.ok or verdict.broken:
                self.verdicts.append(verdict)
            else:
                self.dropped.append(verdict)
        return kept

    @_entry_point
    def variables(
        self, given: Mapping[str, Any], *, of_state: bool = False, strict: bool = True
    ) -> Steps[dict[str, Any]]:
        """Check template variables, or the input of a graph.

        Args:
            of_state: True for a graph's input, where the texts beside the question are data.
            strict: Whether to refuse such a text if all of it would be redacted, as an id would.

        Raises:
            ValueError: If `strict` refuses a text.
        """
        chats = {
            key: shapes.messages_in(v, texts_too=key == "messages") for key, v in given.items()
        }
        texts = [key for key, v in given.items() if isinstance(v, str) and key not in DOCUMENT_KEYS]
        asked = self._question_keys(chats, texts, of_state=of_state)
        self.asked = asked
        result = dict(given)
        # Questions come last, so that their judges get the documents and history already checked.
        for key in [*(key for key in given if key not in asked), *asked]:
            earlier_verdicts = len(self.verdicts)
            if asked and key == asked[0]:
                documents = shapes.documents_in(result) or self.request.documents
                self.request = self.request.replace(documents=documents, variables=result)
            result[key] = yield from self._variable(key, given[key], chats[key], asks=key in asked)
            if of_state and strict and key in texts and self._may_be_identifier(key):
                _refuse_identifier(key, given[key], result[key])
            if not all(self.verdicts[earlier_verdicts:]):
                self.failed_keys.append(key)
        return result

    def _question_keys(
        self, chats: Mapping[str, list[BaseMessage]], texts: list[str], *, of_state: bool
    ) -> list[str]:
        """The keys that hold the user's new words: conversations first, then plain texts."""
        has_named_text = any(map(self._is_named, texts))
        asked = [
            key
            for key, chat in chats.items()
            if self._awaits_answer(key, chat) and not self._is_history(key, has_named_text)
        ]
        if chats.get("messages") and "messages" not in asked:  # however it ends
            asked.append("messages")
        # Once a graph has its question or a conversation, the other texts of its state are data.
        others_are_data = of_state and (asked or has_named_text or self.request.history)
        holds_question = self._is_named if others_are_data else self._is_judged
        return asked + [key for key in texts if key not in asked and holds_question(key)]

    def _is_named(self, key: str) -> bool:
        """Whether `variables` names `key`, or without that option, it is a usual question key."""
        return key in (QUESTION_KEYS if self._variables is None else self._variables)

    def _is_judged(self, key: str) -> bool:
        """Whether `variables` names `key`. Without that option, every key is judged."""
        return self._variables is None or key in self._variables

    def _awaits_answer(self, key: str, chat: list[BaseMessage]) -> bool:
        return bool(chat) and not isinstance(chat[-1], AIMessage) and self._is_judged(key)

    def _is_history(self, key: str, has_named_text: bool) -> bool:
        """Whether a conversation is only background: its key says so, or a text is the question."""
        return (has_named_text or "history" in key) and not self._is_named(key)

    def _may_be_identifier(self, key: str) -> bool:
        return key != "messages" and not self._is_named(key)

    def _variable(
        self, key: str, value: object, chat: list[BaseMessage], *, asks: bool
    ) -> Steps[object]:
        """Check one variable. `chat` is the conversation that it holds, if it holds one."""
        if chat:
            cleaned = yield from self.messages(chat, asks=asks)
            if not asks:
                self.request = self.request.replace(history=[each for each in cleaned if each])
            return shapes.spelled_like(value, chat, cleaned)
        if asks:
            return (yield from self.any(value))
        return (yield from self.data(value, key))

    @_entry_point
    def data(self, value: Any, key: str) -> Steps[Any]:
        """Check a variable that comes with the question: documents, or other data."""
        if isinstance(value, Document):
            kept = yield from self.documents([value])
            return kept[0] if kept else Document("")
        if shapes.are_documents(value):
            return (yield from self.documents(value))
        request = self.request.replace(source="document")
        if isinstance(value, str) and (key in DOCUMENT_KEYS or self._is_judged(key)):
            return (yield from self._text(request.replace(text=value))).text
        value = yield from self.redact_data(value)
        holds_text = isinstance(value, list | tuple | set) or shapes.fields_of(value) is not None
        if self.chain.judges and self._is_judged(key) and holds_text and value:
            yield from self._text(request.replace(text=as_json(value)))
        return value


def withheld(message: BaseMessage, text: str = _WITHHELD) -> BaseMessage:
    """A stand-in for an answer or a result that may not be shown. Calls keep their results."""
    changes: dict[str, object] = {"content": text, "additional_kwargs": {}, "response_metadata": {}}
    if isinstance(message, AIMessage):
        calls = [{**call, "args": {}} for call in message.tool_calls]
        changes |= {"tool_calls": calls, "invalid_tool_calls": []}
    if message.type == "tool":
        note = {"langguard": {"status": "blocked"}}
        changes |= {"artifact": None, "status": "error", "response_metadata": note}
    return message.model_copy(update=changes)


def _without_failures(
    messages: list[BaseMessage], outcomes: dict[int, Outcome], *, drops: bool
) -> list[BaseMessage | None]:
    """Leave out each question that failed, and the replies that answered no other question.

    Any other message that failed is withheld, or if `drops`, left out with its calls and results.
    """
    result: list[BaseMessage | None] = []
    turn_has_question = False  # one that passed
    answered = True
    drops_turn = False
    for index, message in enumerate(messages):
        outcome = outcomes.get(index, True)
        if is_question(message):
            follows_open_question = turn_has_question and not answered
            turn_has_question = follows_open_question or outcome is not False
            drops_turn = not turn_has_question
            answered = False
        elif not is_system(message):
            answered = True
        if drops_turn and not is_system(message):
            result.append(None)
        elif isinstance(outcome, str):
            result.append(with_text(message, outcome))
        elif outcome:
            result.append(message)
        elif drops or is_question(message):
            result.append(None)
        else:
            result.append(withheld(message))
    return without_orphans(result) if drops else result


def _refuse_identifier(key: str, given: str, redacted: object) -> None:
    """Raise if nothing but a placeholder or a mask is left of a state's value."""
    whole = isinstance(redacted, str) and redacted.strip()
    if whole and redacted != given and (PLACEHOLDER.fullmatch(whole) or not whole.strip("*")):
        raise ValueError(
            f"the whole value of the state key {key!r} would be redacted, and callers whose values "
            f"differ would then look alike. Leave it as it is with keep=[{key!r}], or if it holds "
            f"the user's words, name it in InputGuard(..., variables=[{key!r}])"
        )
