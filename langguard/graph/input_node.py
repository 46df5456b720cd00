"""Check what a turn begins with, for the input node and the middleware alike."""

from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, RemoveMessage
from langchain_core.runnables import RunnableConfig
from langgraph.channels import LastValue
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from langguard.core import shapes, trace
from langguard.core.chain import Chain
from langguard.core.history import History
from langguard.core.inputs import InputCheck
from langguard.core.messages import is_question, is_system, note_of, turn_start, with_calls_closed
from langguard.core.record import Record
from langguard.core.redaction.editing import with_text
from langguard.core.steps import Call, Steps
from langguard.core.verdict import Failure, Verdict
from langguard.graph.state import OWN_KEYS
from langguard.graph.turn import Node, Turn
from langguard.review.review import Review, drop_paused
from langguard.runnables.input_guard import InputGuard

NOT_RUN = "this call did not finish, because the user sent a new message."


class InputGuardNode(Node):
    """Checks what the caller supplied. A blocked message leaves the state, and a refusal enters."""

    def __init__(self, guard: InputGuard) -> None:
        self.require(guard, InputGuard)
        self.guard = guard

    def input_guard(self, config: RunnableConfig, record: Record) -> InputGuard:
        return self.guard

    def chains_for(self, config: RunnableConfig, record: Record) -> list[Chain]:
        return [self.input_guard(config, record).chain]

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        return Question(turn, self.guard).check()


def refused_input(verdict: Verdict) -> HumanMessage:
    """Stands in a checkpoint for an input that was blocked before it, so that a replay is too."""
    failures = [[each.guardrail, each.message, each.outcome] for each in verdict.failures]
    return HumanMessage("", response_metadata={"langguard": {"refused": failures}})


class Question:
    """The new input of a turn: its messages, and the other keys that the caller gave.

    Args:
        chain: The guardrails to run now, if not all of the guard's.
        node: The node in whose name a refusal is streamed.
    """

    def __init__(
        self,
        turn: Turn,
        guard: InputGuard,
        chain: Chain | None = None,
        node: str | None = None,
        *,
        may_be_empty: bool = False,
    ) -> None:
        self._turn, self._guard, self._chain, self._node = turn, guard, chain or guard.chain, node
        invocation = turn.task.invocation if turn.task else None
        given = (
            shapes.fields_of(invocation.input) if invocation and not invocation.resumes else None
        )
        self._given = turn.state if invocation is None else given
        self._given_messages = self._given and self._given.get("messages")
        self._listed = shapes.messages_in(self._given_messages or [], texts_too=True)
        self._first = invocation is None or invocation.began_at is None
        self._channels = invocation.channels if invocation else {}
        self._may_be_empty = may_be_empty
        self._supplied: set[Any] = set()
        self._dropped: set[Any] = set()

    def check(self) -> Steps[dict[str, Any]]:
        turn = self._turn
        turn.retries = 0
        keys = self._keys()
        if not (turn.messages or keys or self._may_be_empty):
            raise ValueError(
                'the input guard found no question: pass {"messages": [...]}, or name the state '
                "key that holds it with InputGuard(..., variables=[...])"
            )
        self._supplied = self._supplied_ids()
        self._supplied -= yield from self._resent_unchanged()
        self._dropped = yield from self._drop_what_was_paused()
        verdict, update = yield from self._decide(self._messages(), keys)
        yield from trace.catch_up(turn.config, turn.entered.announcements)
        if verdict.ok:
            too_long = update.pop("long", ())
            update |= {"failures": [], **turn.update("pass")}
        else:
            self._dropped |= {
                each.id or ""
                for each in turn.messages
                if each.id in self._supplied and each.id in update["messages"]
                if not is_system(each)
            }
            update |= yield from turn.refuse(verdict, self._guard.fallback, self._node)
        changes = {each.id: each for each in update["messages"]}
        kept = [changes.pop(each.id, each) for each in self._messages()]
        after = [each for each in (*kept, *changes.values()) if each.type != "remove"]
        if verdict.ok:
            turn.entered.redacted |= {id(each): each for each in after if each.id not in too_long}
        if turn.open_record and len(closed := with_calls_closed(after, NOT_RUN)) > len(after):
            return update | {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *closed]}
        removals = [RemoveMessage(id=each) for each in sorted(self._dropped)]
        return update | {"messages": [*removals, *update["messages"]]}

    def _messages(self) -> list[BaseMessage]:
        return [each for each in self._turn.messages if each.id not in self._dropped]

    def _decide(
        self, messages: list[BaseMessage], keys: dict[str, Any]
    ) -> Steps[tuple[Verdict, dict[str, Any]]]:
        """The verdict, and the update. If it blocks, `messages` has the ids of those at fault."""
        turn, chain = self._turn, self._chain
        this_turn = [each.id for each in messages[turn_start(messages) :]]
        if messages and (refused := note_of(messages[-1]).get("refused")):
            failures = tuple(Failure(*each) for each in refused)
            stored = Verdict("block", "", failures=failures)
            known = turn.entered.refused
            return stored if known is None else known, {"messages": [messages[-1].id]}
        names = ",".join(each.name for each in chain.guardrails)
        review = Review.of(turn.config, turn.record, "input", names) if chain.judges else None
        if review and (verdict := (yield from review.pending())) is not None:
            return verdict, self._reviewed(review, verdict, this_turn)
        if turn.entered.originals and chain in turn.entered.chains:
            turn.record.checks.clear()  # they are made again, on what the user wrote
            turn.entered.announcements.clear()
        request = turn.request.replace(history=(), attempt=0)
        checking = InputCheck(chain, turn.record, request, self._guard.variables)
        trusted = {i for i, each in enumerate(messages) if each.id not in self._supplied}
        given = [self._original(each.id, each) for each in messages]
        since = self._after_leftovers(messages)
        checked = (
            (yield from checking.run(given, checking.messages(given, trusted, since=since)))
            if given
            else []
        )
        new = [messages[index] for index in checking.new]
        checking.request = request.replace(history=[m for m in checked if m] if new else ())
        raw = {key: self._original(key, value) for key, value in keys.items()}
        cleaned = (
            (yield from checking.run(raw, checking.variables(raw, of_state=True, strict=False)))
            if raw
            else {}
        )
        verdict = checking.verdict
        if not verdict.ok and not (review and verdict.outcome == "review"):
            plain = [key for key in checking.failed_keys if self._is_plain(key)]
            at_fault = [each.id for each in messages] if len(trusted) < len(messages) else []
            kept = self._already_in_thread(messages)
            return verdict, {
                **{key: _emptied(keys[key]) for key in plain},
                "messages": [i for i in at_fault if i not in kept],
            }
        # Other keys are judged here, but only `guard_graph` redacts them, before they are stored.
        update = {
            key: value
            for key, value in cleaned.items()
            if key in checking.asked or shapes.are_documents(keys[key])
            if self._is_plain(key) and value != keys[key]
        }
        failed = {index for index in checking.failed if index in trusted}
        update["messages"] = [
            RemoveMessage(id=old.id or "") if now is None else now
            for index, (old, now) in enumerate(zip(messages, checked, strict=True))
            if now is not old and index not in failed and (now or index not in trusted)
        ]
        if review and not verdict.ok:
            in_doubt = checking.failed_keys[0] if checking.failed_keys else None
            in_doubt = in_doubt or messages[checking.doubted].id
            kept_for_later = {"update": update, "doubted": in_doubt, "new": [m.id for m in new]}
            kept_for_later["dropped"] = sorted(self._dropped)  # a node that pauses writes nothing
            yield from review.ask("input", verdict, {"text": verdict.text}, **kept_for_later)
        return verdict, update | {"long": {messages[index].id for index in failed}}

    def _reviewed(self, review: Review, verdict: Verdict, this_turn: list[Any]) -> dict[str, Any]:
        item = review.item
        self._dropped = set(item.get("dropped", ()))
        messages = self._messages()
        update: dict[str, Any] = item.get("update") or {"messages": item["messages"]}
        questions = [each for each in messages if is_question(each)]
        doubted: Any = item.get("doubted") or questions[-1].id
        self._supplied = set(item.get("new", this_turn))
        is_key = doubted in self._turn.state and all(each.id != doubted for each in messages)
        if not verdict.ok:
            return {**({doubted: ""} if is_key else {}), "messages": list(self._supplied)}
        if is_key:
            return update | ({doubted: verdict.text} if verdict.text != item["text"] else {})
        by_id = {each.id: each for each in [*messages, *update["messages"]]}
        if verdict.text != item["text"]:
            by_id[doubted] = with_text(by_id[doubted], verdict.text)
        history = History(self._chain, self._turn.request, self._turn.record)
        approved = [by_id[each.id] for each in messages if by_id[each.id].type != "remove"]
        for key in history.keys(approved, [approved.index(by_id[doubted])]).values():
            history.remember(key)
        return update | {"messages": [*update["messages"], by_id[doubted]]}

    def _supplied_ids(self) -> set[Any]:
        """The messages that are not the thread's own. In doubt, a message counts as supplied."""
        messages, listed = self._turn.messages, self._listed
        if self._first or (self._given_messages and not listed):
            return {each.id for each in messages}
        named = {each.id for each in listed if each.id}
        start = min(
            self._end_of_last_turn(messages), len(messages) - sum(not each.id for each in listed)
        )
        return named | {each.id for each in messages[max(0, start) :]}

    def _resent_unchanged(self) -> Steps[set[Any]]:
        """Many clients send a thread's own messages back with their ids. They stay its own."""
        turn, task = self._turn, self._turn.task
        if task is None or task.checkpointer is None or self._first or len(self._supplied) < 2:
            return set()
        if self._supplied.isdisjoint(earlier := self._already_in_thread(turn.messages)):
            return set()
        saved = yield Call.method(task.checkpointer, "get_tuple", task.invocation.began_at)
        stored = saved and saved.checkpoint["channel_values"].get("messages")
        said = {each.id: _said(each) for each in shapes.messages_in(stored or [])}
        return {m.id for m in turn.messages if m.id in earlier and said.get(m.id) == _said(m)}

    def _after_leftovers(self, messages: list[BaseMessage]) -> int:
        """Where this run's questions begin. One that a cancelled run left behind is history."""
        asked = [index for index, each in enumerate(messages) if is_question(each)]
        count = sum(map(is_question, self._listed))
        return asked[-count] if 0 < count < len(asked) else 0

    def _already_in_thread(self, messages: list[BaseMessage]) -> set[Any]:
        """The messages that stay when the turn is blocked."""
        if self._first and self._last_question(messages) is None:
            return set()
        return {each.id for each in messages[: self._end_of_last_turn(messages)]}

    def _end_of_last_turn(self, messages: list[BaseMessage]) -> int:
        if (seen := self._last_question(messages)) is None:
            return turn_start(messages)
        later = (i for i in range(seen + 1, len(messages)) if is_question(messages[i]))
        return next(later, len(messages))

    def _last_question(self, messages: list[BaseMessage]) -> int | None:
        """The index of the question that the guards last decided on."""
        last = self._turn.earlier.get("question")
        return next((index for index, each in enumerate(messages) if each.id == last), None)

    def _drop_what_was_paused(self) -> Steps[set[str]]:
        """The ids of a question that waited for its reviewer in vain."""
        turn = self._turn
        questions = [m for m in turn.messages[turn_start(turn.messages) :] if is_question(m)]
        if len(questions) == 1 and (not turn.open_record or turn.kept):
            return set()
        items = yield from drop_paused(turn.config, turn.record, turn.open_record)
        asked = [item for item in items if item["question"]["stage"] == "input"]
        ids = {
            each
            for item in asked
            for each in item.get("new") or [m.id for m in item.get("messages", [])[-1:]]
        }
        ids.update(*(item.get("dropped", ()) for item in asked))
        return {each.id for each in questions[:-1] if each.id and each.id in ids}

    def _keys(self) -> dict[str, Any]:
        """Input outside `messages`: what the caller gave, and the usual keys of a question."""
        turn = self._turn
        asked = turn.messages and turn.messages[-1].type != "ai"
        usual = self._guard.variables or (() if asked else shapes.QUESTION_KEYS)
        skipped = {"messages", *OWN_KEYS, *turn.entered.keep}
        names = [*(self._given or ()), *usual]
        return {k: v for k in names if k not in skipped and holds_text(v := turn.state.get(k))}

    def _original(self, name: Any, value: Any) -> Any:
        """A judge that stands before a redactor is to see what the user wrote."""
        redacted, raw = self._turn.entered.originals.get(name, (None, None))
        return raw if redacted is not None and redacted == value else value

    def _is_plain(self, key: str) -> bool:
        return isinstance(self._channels.get(key), LastValue | None)


def _said(message: BaseMessage) -> Any:
    return message.type, message.content, getattr(message, "tool_calls", None)


def holds_text(value: Any) -> bool:
    return not isinstance(value, int | float | None)


def _emptied(value: Any) -> Any:
    return type(value)() if type(value) in (str, list, dict) else None
