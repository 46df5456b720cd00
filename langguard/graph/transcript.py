"""Tell a thread's own messages from those that the caller supplied, in a state that has both."""

from collections.abc import Sequence
from functools import cached_property
from operator import is_
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from langguard.core.support.messages import is_question, is_system, turn_start
from langguard.core.support.shapes import messages_in
from langguard.core.support.steps import Call, Steps
from langguard.graph.turn import Turn
from langguard.host.tasks import Task
from langguard.review.review import drop_paused

Keyed = dict[str | int, BaseMessage]


class Transcript:
    """The messages with which a turn begins. Checkpoints are read only if they leave a doubt."""

    def __init__(self, turn: Turn) -> None:
        self._turn, self.messages = turn, turn.messages
        self._listed = messages_in(turn.given.get("messages") or [], texts_too=True)
        self._has_thread = bool(turn.task and turn.task.invocation.began_at)
        self._is_midway, self._is_read = turn.entered.has_passed, False
        self.own: Keyed = {}
        """The thread without the input that the guards have yet to pass."""
        self.since = 0
        """Where this run's messages begin. What a cancelled run left behind is history."""
        self.keys = [*turn.given]
        """The keys of the state that came with that input."""

    def open(self) -> Steps[None]:
        turn, start = self._turn, self._undecided()
        status = turn.task and turn.task.invocation.channels.get("status")
        is_tidy = getattr(status, "was_finished", False)
        dropped = [] if is_tidy else (yield from drop_paused(turn.config, turn.open_record))
        new = [each.id for each in self.messages[start:]]
        named = [m.id or next(iter(new), "") for m in self._listed]
        adds_one = new == named and len(new) == bool(turn.given.get("messages"))
        if self._is_midway:  # another input node has run, or the graph has come round again
            self.own = self._passed([])
        elif self._has_thread and is_tidy and adds_one and not turn.resumes:
            self.own = keyed(self.messages[:start])
        elif self._has_thread:
            yield from self._read({key for item in dropped for key in item.get("new", ())})

    @cached_property
    def supplied(self) -> dict[int, str | int]:
        """By index, the keys of the messages that are not the thread's own, sent back as it was."""
        return self.not_own(self.messages)

    def not_own(self, messages: list[BaseMessage]) -> dict[int, str | int]:
        own, listed = self.own, enumerate(keyed(messages).items())
        return {i: k for i, (k, m) in listed if own.get(k) is not m and not _is_same(m, own.get(k))}

    def unanswered(self, passed: list[BaseMessage]) -> dict[str, Any]:
        """A note for the next input node, of what is new among the messages that have passed."""
        return {"keys": [*self.supplied.values()], "after": _last_answer(keyed(passed))}

    def if_blocked(self) -> Steps[list[BaseMessage]]:
        """What the thread holds if this turn is refused: its own, and the system prompt."""
        own, now = self.own, keyed(self.messages)
        if self._has_thread and not (self._is_read or self._turn.resumes):
            yield from self._read(set())  # the new message may have taken the place of an old one
            known = self.own | own
            own = {key: known[key] for key in now if key in known} if self._is_midway else self.own
        elif not (self._has_thread or self._is_midway):
            own = keyed(self.messages[: self._undecided() or 0])
        return [*own.values(), *(m for key, m in now.items() if is_system(m) and key not in own)]

    def _undecided(self) -> int | None:
        """The index of the first question after the last one that the guards passed."""
        ids = [each.id for each in self.messages]
        if self._turn.passed is None or self._turn.passed not in ids:
            return None
        later = range(ids.index(self._turn.passed) + 1, len(ids))
        return next((index for index in later if is_question(self.messages[index])), len(ids))

    def _passed(self, listed: list[BaseMessage]) -> Keyed:
        """What the guards have passed and the graph has written, in a run that is under way."""
        now, start = keyed(self.messages), self._undecided()
        start = turn_start(self.messages) if start is None else start
        # Until it has an answer, what one input node has passed is new to the next.
        noted = self._turn.unanswered
        new = {*noted["keys"]} if noted and noted["after"] == _last_answer(now) else set()
        return {
            key: each
            for index, (key, each) in enumerate(now.items())
            if key not in new and (index < start or not is_question(each))
            if not any(_is_same(each, given) for given in listed)
        }

    def _read(self, dropped: set[Any]) -> Steps[None]:
        """`dropped` are the keys of messages that have waited for their reviewer in vain."""
        task, self._is_read = self._turn.task, True
        assert task is not None
        began = yield Call.method(task.checkpointer, "get_tuple", task.invocation.began_at)
        decided = yield from _before_unchecked_input(began, task)
        left, now = (yield from _messages_at(began, task)), keyed(self.messages)
        before = {} if decided is began else (yield from _messages_at(decided, task))
        self.own = left if decided is began else before
        if self._turn.resumes and decided is began:  # a guard node has run since the input came
            own, named = self._passed(self._listed), {each.id for each in self._listed}
            own |= {k: m for k, m in left.items() if k in named or (k in own and is_question(m))}
            self.own = {key: own[key] for key in now if key in own}
        elif self._turn.resumes:
            self.keys += [k for k, v in _versions(began).items() if v != _versions(decided).get(k)]
        elif dropped:
            kept = before | {key: each for key, each in left.items() if key not in dropped}
            self.own = keyed([*kept.values()])
            new = [each for key, each in now.items() if not _is_same(each, left.get(key))]
            stay = [each for key, each in kept.items() if key in now or key not in left]
            self.messages = applied(stay, new)
        elif decided is not began:
            self.since = len(now.keys() & left.keys())


def _before_unchecked_input(began: Any, task: Task) -> Steps[Any]:
    """The checkpoint before the runs that were paused or cut short with no guard node run."""
    before_input = before_run = saved = began
    while saved and (task.invocation.has_work_left(saved) or saved.metadata["source"] == "update"):
        source, config = saved.metadata["source"], saved.parent_config
        saved = config and (yield Call.method(task.checkpointer, "get_tuple", config))
        if _versions(saved).get("guard") != _versions(began).get("guard"):
            return before_input
        before_input = saved if source == "input" else before_input
        before_run = before_run if source == "update" else saved
    return before_run  # with durability="exit", no checkpoint marks an input


def _messages_at(saved: Any, task: Task) -> Steps[Keyed]:
    if not saved or "messages" not in task.invocation.channels:
        return {}
    channel = (yield Call(*task.invocation.readers(saved, "messages")))[0]["messages"]
    return keyed(messages_in(channel.get()) if channel.is_available() else [])


def _versions(saved: Any) -> dict[str, Any]:
    return saved.checkpoint["channel_versions"] if saved else {}


def applied(messages: Sequence[BaseMessage], edits: Sequence[BaseMessage]) -> list[BaseMessage]:
    """What a graph's state makes of `edits`."""
    by_id: dict[Any, BaseMessage] = {}
    for each in *messages, *edits:
        if each.id == REMOVE_ALL_MESSAGES:
            by_id.clear()
        by_id[each.id or object()] = each
    return [each for each in by_id.values() if each.type != "remove"]


def changes(before: Sequence[BaseMessage], after: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The edits that make `after` of `before`."""
    if len(before) == len(after) and all(map(is_, before, after)):
        return []
    old, new, ids = keyed(before), keyed(after), [each.id for each in after]
    edits: list[BaseMessage] = [RemoveMessage(id=k) for k in old if k not in new and type(k) is str]
    edits += [
        each for key, each in new.items() if each is not old.get(key) and each != old.get(key)
    ]
    in_order = ids == [each.id for each in (applied(before, edits) if edits else before)]
    return edits if in_order else [RemoveMessage(id=REMOVE_ALL_MESSAGES), *after]


def keyed(messages: Sequence[BaseMessage]) -> Keyed:
    """By id, or by position if a message has none of its own."""
    found: Keyed = {}
    for index, each in enumerate(messages):
        found[index if each.id is None or each.id in found else each.id] = each
    return found


def _last_answer(messages: Keyed) -> str | int | None:
    return next((key for key in reversed(messages) if messages[key].type == "ai"), None)


def _is_same(one: BaseMessage, other: BaseMessage | None) -> bool:
    fields = "type", "content", "tool_calls"
    return all(getattr(one, f, None) == getattr(other, f, None) for f in fields)
