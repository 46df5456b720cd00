"""Tie a request to one `invoke` or `stream` of a graph, and carry it across a pause."""

import asyncio
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import RunnableConfig

from langguard.core.messages import is_question, text_of
from langguard.core.record import RECORD_KEY, Record
from langguard.core.shapes import messages_in
from langguard.core.steps import Steps, adrive, drive
from langguard.core.table import Table
from langguard.host.parts import parts_of
from langguard.host.tasks import Invocation, Task, is_interrupt

_attaching = threading.RLock()


@dataclass
class Drafts:
    """Answers that no guardrail has accepted yet, by the id that the graph's state has."""

    waiting: dict[str, Any] = field(default_factory=dict)


_paused: Table[tuple[dict[str, str], list[Any], Drafts]] = Table(2_000)
"""What a checkpoint must not hold. A request that is resumed elsewhere goes on without it."""


def record_of(config: RunnableConfig) -> Record:
    """The record of the graph run that `config` belongs to. It is written when the run ends."""
    task = Task.of(config)
    if task is None:
        return Record.shared(config) or Record(config)
    notes = task.invocation.notes
    with _attaching:
        if RECORD_KEY not in notes:
            notes[RECORD_KEY] = _attach(task, config)
    return notes[RECORD_KEY]  # type: ignore[no-any-return]


def join_parts(record: Record, nodes: Any, config: RunnableConfig) -> list[Any]:
    """Tell `record` of every guard in a graph, and return the parts that hold them."""
    parts = [part for part in parts_of(nodes) if hasattr(type(part), "chains_for")]
    for part in parts:
        record.join(*part.chains_for(config, record))
    return parts


def go_on_from(record: Record, stored: Any) -> None:
    record.go_on_from(stored)
    if remembered := _paused.pop(record.id):
        texts, chains, drafts = remembered
        record.texts |= texts
        record.join(*chains)
        record.part(Drafts).waiting |= drafts.waiting


def recall_question(record: Record, messages: Any) -> None:
    """The process that had the question as it was sent may be gone. The thread has it redacted."""
    for question in [each for each in messages_in(messages or []) if is_question(each)][-1:]:
        record.texts.setdefault("input", text_of(question))
        record.texts.setdefault("redacted_input", text_of(question))


def cancel(stored: list[Any], config: RunnableConfig, like: Record) -> Steps[None]:
    """Write the record of a paused request that will never be resumed."""
    if stored:
        record = Record(config)
        record.join(*like.chains)
        for each in stored:
            go_on_from(record, each)
        yield from record.finish(asyncio.CancelledError())


def after_task(task: Task, steps: Callable[[], Steps[None]]) -> None:
    """Do `steps` when the graph's run ends, unless `task` will then have to run again."""
    invocation, name = task.invocation, task.runtime.execution_info.task_id

    def finish(error: BaseException | None) -> Steps[None]:
        if error is None or not invocation.is_unfinished(name):
            yield from steps()

    _at_exit(invocation, finish)


def _attach(task: Task, config: RunnableConfig) -> Record:
    invocation, shared = task.invocation, Record.shared(config)
    record, can_pause = shared or Record(config, alone=True), task.checkpointer is not None
    if resumes := invocation.resumes:
        for stored in sorted(invocation.notes_left(), key=lambda note: note["ms"])[-1:]:
            go_on_from(record, stored)
            recall_question(record, task.read("messages"))
    record.part(Parts).found += join_parts(record, invocation.nodes, config)

    def end(error: BaseException | None) -> Steps[None]:
        jumped = type(error).__name__ == "ParentCommand"
        pauses = (is_interrupt(error) and not jumped) or invocation.status == "draining"
        if pauses and can_pause and not record.settled:
            invocation.leave_note(record.so_far())
            _paused.put(record.id, (record.texts, record.chains, record.part(Drafts)))
            record.paused |= shared is None or invocation.parent is None
        elif shared is None and not (resumes and not record.checks and not record.texts):
            if invocation.status == "out_of_steps":
                error = RecursionError()
            elif pauses or jumped:
                error = None if jumped or record.settled else asyncio.CancelledError()
            yield from record.finish(error)

    _at_exit(invocation, end)
    return record


@dataclass
class Parts:
    """The nodes, middleware and tools of the running graphs that hold guards."""

    found: list[Any] = field(default_factory=list)


def _at_exit(invocation: Invocation, steps: Callable[[BaseException | None], Steps[None]]) -> None:
    invocation.at_exit(lambda error: drive(steps(error)), lambda error: adrive(steps(error)))
