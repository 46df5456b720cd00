"""Tell a thread's own messages from those that the caller supplied, in a state that has both."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from langguard.core.messages import is_question, is_system, turn_start
from langguard.core.shapes import messages_in
from langguard.core.steps import Call, Steps
from langguard.graph.turn import Turn
from langguard.host.tasks import Task
from langguard.review.review import drop_paused


class Transcript:
    """The messages with which a turn begins. Checkpoints are read only if they leave a doubt."""

    def __init__(self, turn: Turn) -> None:
        self._turn, self.messages = turn, turn.messages
        self._listed = messages_in(turn.given.get("messages") or [], texts_too=True)
        self._is_read = not (turn.task and turn.task.invocation.began_at)
        self.own: list[BaseMessage] = []
        """The thread as it stood before any input that the guards have yet to pass."""
        self.since = 0
        """Where this run's messages begin. What a cancelled run left behind is history."""
        self.keys = [*turn.given]
        """The keys of the state that came with that input."""

    def open(self) -> Steps[None]:
        turn, messages = self._turn, self.messages
        status = turn.task and turn.task.invocation.channels.get("status")
        is_tidy, dropped = getattr(status, "was_finished", False), []
        if not is_tidy:
            dropped = yield from drop_paused(turn.config, turn.open_record)
        start = self._undecided()
        new = [each.id for each in messages[start:]]
        named = [each.id or next(iter(new), "") for each in self._listed]
        if turn.entered.has_passed:  # the graph has come round to its input node again
            self.own, self._is_read = self._written_by_the_graph([]), True
        elif self._is_read:
            return
        elif turn.resumes or not is_tidy or start is None or len(new) > 1 or new != named:
            yield from self._read(drops="input" in dropped)
        else:
            self.own = messages[:start]

    def if_blocked(self) -> Steps[list[BaseMessage]]:
        """What the thread holds if this turn is refused: its own, and the system prompt."""
        if not self._is_read:
            yield from self._read()
        kept = self.own or self.messages[: self._undecided() or 0]
        return applied(kept, [each for each in self.messages if is_system(each)])

    def _undecided(self) -> int | None:
        """The index of the first question after the last one that the guards passed."""
        ids = [each.id for each in self.messages]
        if self._turn.passed is None or self._turn.passed not in ids:
            return None if ids else 0
        later = range(ids.index(self._turn.passed) + 1, len(ids))
        return next((index for index in later if is_question(self.messages[index])), len(ids))

    def _written_by_the_graph(self, listed: list[BaseMessage]) -> list[BaseMessage]:
        start, said = self._undecided(), [*map(_said, listed)]
        start = turn_start(self.messages) if start is None else start
        own = (m for index, m in enumerate(self.messages) if index < start or not is_question(m))
        return [each for each in own if _said(each) not in said]

    def _read(self, *, drops: bool = False) -> Steps[None]:
        """`drops` takes out a question that has waited for its reviewer in vain."""
        task, self._is_read = self._turn.task, True
        assert task is not None
        began = yield Call.method(task.checkpointer, "get_tuple", task.invocation.began_at)
        decided = yield from _before_unchecked_input(began, task)
        left = yield from _messages_at(began, task)
        self.own = left if decided is began else (yield from _messages_at(decided, task))
        if self._turn.resumes and decided is began:  # a guard node has run since the input came
            named = {each.id for each in self._listed}
            own = {each.id: each for each in left if each.id in named}
            own |= {each.id: each for each in self._written_by_the_graph(self._listed)}
            self.own = [own[each.id] for each in self.messages if each.id in own]
        elif self._turn.resumes:
            self.keys += [k for k, v in _versions(began).items() if v != _versions(decided).get(k)]
        elif drops:
            self.messages = applied(self.own, changes(left, self.messages))
        elif decided is not began:
            left_behind = {each.id for each in left}
            self.since = sum(each.id in left_behind for each in self.messages)

    def trusted(self) -> set[int]:
        """By index, the messages that are the thread's own. Many clients send those back."""
        own = {each.id: each for each in self.own}
        pairs = enumerate((each, own.get(each.id)) for each in self.messages)
        return {index for index, (now, was) in pairs if now is was or _said(now) == _said(was)}


def _before_unchecked_input(began: Any, task: Task) -> Steps[Any]:
    """The checkpoint before the runs that were paused or cut short with no guard node run."""
    decided, saved, has_run = began, began, False
    while saved and task.invocation.has_work_left(saved):
        before = saved.parent_config
        parent = before and (yield Call.method(task.checkpointer, "get_tuple", before))
        if _versions(parent).get("guard") != _versions(began).get("guard"):
            return decided
        has_run |= saved.metadata["source"] != "update"
        decided, saved = parent if saved.metadata["source"] == "input" else decided, parent
    return saved if has_run else began


def _messages_at(saved: Any, task: Task) -> Steps[list[BaseMessage]]:
    if not saved or "messages" not in task.invocation.channels:
        return []
    channels, _ = yield Call(*task.invocation.readers(saved, "messages"))
    return messages_in(channels["messages"].get()) if channels["messages"].is_available() else []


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
    old, ids = {each.id: each for each in before}, [each.id for each in after]
    edits: list[BaseMessage] = [RemoveMessage(id=i) for i in sorted(old.keys() - ids - {None})]  # type: ignore[arg-type,type-var]
    edits += [each for each in after if each is not (was := old.get(each.id)) and each != was]
    in_order = ids == [each.id for each in (applied(before, edits) if edits else before)]
    return edits if in_order else [RemoveMessage(id=REMOVE_ALL_MESSAGES), *after]


def _said(message: BaseMessage | None) -> Any:
    return message and (message.type, message.content, getattr(message, "tool_calls", None))
