"""Tell the messages that a thread already had from those that the caller has just supplied.

When a node runs, LangGraph has merged the two into one list. The caller's messages must be checked,
and taken out again if they are blocked. The thread's own must be left as they are.
"""

from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from operator import is_

from langchain_core.messages import BaseMessage, RemoveMessage
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from langguard.core.support.messages import is_question, is_system, turn_start
from langguard.core.support.shapes import messages_in
from langguard.core.support.steps import Call, Steps
from langguard.graph.turn import Turn, Unanswered
from langguard.host.tasks import Task
from langguard.review.review import drop_paused

MessageKey = str | int
"""A message's id, or its position if it has no id of its own."""
Keyed = dict[MessageKey, BaseMessage]


class Transcript:
    """The messages with which a turn begins. Call `open` first, which sorts them.

    Checkpoints are read only if the state alone does not show which messages are new.
    """

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._sent = messages_in(turn.given.get("messages") or [], texts_too=True)
        self._has_thread = bool(turn.task and turn.task.invocation.began_at)
        # Another input node has run in this request, or the graph has looped back to this one.
        self._is_midway = turn.entered.has_passed
        self._has_read_checkpoints = False
        self.messages = turn.messages
        self.own: Keyed = {}
        """The thread's own messages: all but the input that the guards have yet to pass."""
        self.since = 0
        """The index at which this run's messages begin. Those of a cancelled run are history."""
        self.keys = [*turn.given]
        """The state keys that came with the unchecked input."""

    def open(self) -> Steps[None]:
        """Find the thread's own messages, in the cheapest way that is certain."""
        turn = self._turn
        start = self._first_unchecked()
        last_turn_finished = self._last_turn_finished()
        cancelled: set[MessageKey] = set()
        if not last_turn_finished:
            reviews = yield from drop_paused(turn.config, turn.open_record)
            cancelled = {key for item in reviews for key in item.get("new", ())}
        if self._is_midway:
            self.own = self._passed(sent=[])
        elif not self._has_thread:
            return  # the caller supplied every message
        elif last_turn_finished and not turn.resumes and self._only_appends_one(start):
            self.own = keyed(self.messages[:start])
        else:
            yield from self._read_checkpoints(cancelled)

    @cached_property
    def supplied(self) -> dict[int, MessageKey]:
        """By index, the keys of the messages that the caller added or changed."""
        return self.not_own(self.messages)

    def not_own(self, messages: list[BaseMessage]) -> dict[int, MessageKey]:
        """As `supplied`, for other `messages`. An unchanged copy counts as the thread's own."""
        own = self.own
        return {
            index: key
            for index, (key, message) in enumerate(keyed(messages).items())
            if own.get(key) is not message and not _is_same(message, own.get(key))
        }

    def unanswered(self, passed: list[BaseMessage]) -> Unanswered:
        """A note that tells the next input node which of the `passed` messages are new."""
        return {"keys": [*self.supplied.values()], "after": _last_answer(keyed(passed))}

    def if_blocked(self) -> Steps[list[BaseMessage]]:
        """What the thread holds if this turn is refused: its own messages and the system prompt."""
        own = self.own
        now = keyed(self.messages)
        # A new message with the id of an old one has replaced it, and only a checkpoint has that.
        may_have_replaced = not (self._has_read_checkpoints or self._turn.resumes)
        if self._has_thread and may_have_replaced:
            yield from self._read_checkpoints(cancelled=set())
            own = _in_order_of(now, self.own | own) if self._is_midway else self.own
        elif not (self._has_thread or self._is_midway):
            own = keyed(self.messages[: self._first_unchecked() or 0])
        system = (each for key, each in now.items() if is_system(each) and key not in own)
        return [*own.values(), *system]

    def _last_turn_finished(self) -> bool:
        """False if the thread's last run was paused, was cancelled or failed."""
        task = self._turn.task
        status = task.invocation.channels.get("status") if task else None
        return getattr(status, "was_finished", False)

    def _only_appends_one(self, start: int | None) -> bool:
        """Whether the caller sent at most one message, and that is all there is from `start` on."""
        new_ids = [each.id for each in self.messages[start:]]
        id_from_langgraph = new_ids[0] if new_ids else ""
        sent_ids = [each.id or id_from_langgraph for each in self._sent]
        expected = 1 if self._turn.given.get("messages") else 0
        return new_ids == sent_ids and len(new_ids) == expected

    def _first_unchecked(self) -> int | None:
        """The index of the first question after the last one that the guards passed.

        `None` if the thread has no question that they passed.
        """
        ids = [each.id for each in self.messages]
        if self._turn.passed is None or self._turn.passed not in ids:
            return None
        later = range(ids.index(self._turn.passed) + 1, len(ids))
        return next((index for index in later if is_question(self.messages[index])), len(ids))

    def _passed(self, sent: list[BaseMessage]) -> Keyed:
        """What the guards have passed or the graph has written in this run, without `sent`."""
        now = keyed(self.messages)
        start = self._first_unchecked()
        if start is None:
            start = turn_start(self.messages)
        # Until it has an answer, what one input node has passed is still new to the next.
        note = self._turn.unanswered
        still_new = {*note["keys"]} if note and note["after"] == _last_answer(now) else set()
        passed: Keyed = {}
        for index, (key, message) in enumerate(now.items()):
            is_unchecked_question = index >= start and is_question(message)
            if key in still_new or is_unchecked_question:
                continue
            if not any(_is_same(message, each) for each in sent):
                passed[key] = message
        return passed

    def _read_checkpoints(self, cancelled: Set[MessageKey]) -> Steps[None]:
        """Take the thread's own messages from the last checkpoint with no unchecked input.

        Args:
            cancelled: The keys of messages whose review a new message cancelled.
        """
        task = self._turn.task
        assert task is not None
        self._has_read_checkpoints = True
        began = yield Call.method(task.checkpointer, "get_tuple", task.invocation.began_at)
        checked = yield from _before_unchecked_input(began, task)
        has_unchecked_input = checked is not began
        at_start = yield from _messages_at(began, task)
        before_unchecked: Keyed = {}
        if has_unchecked_input:
            before_unchecked = yield from _messages_at(checked, task)
        self.own = before_unchecked if has_unchecked_input else at_start

        if self._turn.resumes and has_unchecked_input:
            self.keys += _channels_changed(checked, began)
        elif self._turn.resumes:
            self.own = self._own_on_resume(at_start)
        elif cancelled:
            self._drop_cancelled(cancelled, at_start, before_unchecked)
        elif has_unchecked_input:
            self.since = len(keyed(self.messages).keys() & at_start.keys())

    def _own_on_resume(self, at_start: Keyed) -> Keyed:
        """The thread's own messages, in a run that paused after a guard node saw its input."""
        own = self._passed(self._sent)
        sent_ids = {each.id for each in self._sent}
        for key, stored in at_start.items():
            # The resume may have edited these, so the stored version is the thread's own.
            if key in sent_ids or (key in own and is_question(stored)):
                own[key] = stored
        return _in_order_of(keyed(self.messages), own)

    def _drop_cancelled(
        self, cancelled: Set[MessageKey], at_start: Keyed, before_unchecked: Keyed
    ) -> None:
        """Take out the messages whose review was cancelled, and put back any that they replaced."""
        now = keyed(self.messages)
        not_cancelled = {key: each for key, each in at_start.items() if key not in cancelled}
        kept = before_unchecked | not_cancelled
        self.own = keyed([*kept.values()])
        removed_by_caller = at_start.keys() - now.keys()
        staying = [each for key, each in kept.items() if key not in removed_by_caller]
        new = [each for key, each in now.items() if not _is_same(each, at_start.get(key))]
        self.messages = applied(staying, new)


def _before_unchecked_input(
    began: CheckpointTuple | None, task: Task
) -> Steps[CheckpointTuple | None]:
    """The checkpoint before any runs that were paused or cancelled before a guard node ran.

    That is `began` itself if there were none.
    """
    saved = before_input = before_run = began
    while saved and (task.invocation.has_work_left(saved) or saved.metadata["source"] == "update"):
        source = saved.metadata["source"]
        parent = saved.parent_config
        saved = (yield Call.method(task.checkpointer, "get_tuple", parent)) if parent else None
        guard_node_ran = _versions(saved).get("guard") != _versions(began).get("guard")
        if guard_node_ran:
            return before_input
        if source == "input":
            before_input = saved
        if source != "update":
            before_run = saved
    return before_run  # with durability="exit", no checkpoint marks an input


def _messages_at(saved: CheckpointTuple | None, task: Task) -> Steps[Keyed]:
    if not saved or "messages" not in task.invocation.channels:
        return {}
    channel = (yield Call(*task.invocation.readers(saved, "messages")))[0]["messages"]
    return keyed(messages_in(channel.get()) if channel.is_available() else [])


def _versions(saved: CheckpointTuple | None) -> Mapping[str, object]:
    return saved.checkpoint["channel_versions"] if saved else {}


def _channels_changed(earlier: CheckpointTuple | None, later: CheckpointTuple | None) -> list[str]:
    old = _versions(earlier)
    return [key for key, version in _versions(later).items() if version != old.get(key)]


def _in_order_of(order: Keyed, messages: Keyed) -> Keyed:
    """Those of `messages` whose keys are in `order`, in that order."""
    return {key: messages[key] for key in order if key in messages}


def applied(messages: Sequence[BaseMessage], edits: Sequence[BaseMessage]) -> list[BaseMessage]:
    """`messages` after `edits`, merged by id as LangGraph's `add_messages` does."""
    by_id: dict[object, BaseMessage] = {}
    for each in *messages, *edits:
        if each.id == REMOVE_ALL_MESSAGES:
            by_id.clear()
        by_id[each.id or object()] = each
    return [each for each in by_id.values() if each.type != "remove"]


def changes(before: Sequence[BaseMessage], after: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The edits that make `after` of `before`."""
    if len(before) == len(after) and all(map(is_, before, after)):
        return []
    old = keyed(before)
    new = keyed(after)
    edits: list[BaseMessage] = [
        RemoveMessage(id=key) for key in old if key not in new and type(key) is str
    ]
    edits += [
        each for key, each in new.items() if each is not old.get(key) and each != old.get(key)
    ]
    merged = applied(before, edits) if edits else before
    in_order = [each.id for each in merged] == [each.id for each in after]
    return edits if in_order else [RemoveMessage(id=REMOVE_ALL_MESSAGES), *after]


def keyed(messages: Sequence[BaseMessage]) -> Keyed:
    """By id, or by position if a message has none of its own."""
    found: Keyed = {}
    for index, each in enumerate(messages):
        found[index if each.id is None or each.id in found else each.id] = each
    return found


def _last_answer(messages: Keyed) -> MessageKey | None:
    return next((key for key in reversed(messages) if messages[key].type == "ai"), None)


def _is_same(one: BaseMessage, other: BaseMessage | None) -> bool:
    fields = "type", "content", "tool_calls"
    return all(getattr(one, f, None) == getattr(other, f, None) for f in fields)
