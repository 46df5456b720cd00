"""Tie a request to one `invoke` or `stream` of a graph, and carry it across a pause."""

import asyncio
import threading
from collections.abc import Callable
from typing import Any

from langchain_core.runnables import RunnableConfig

from langguard.core.messages import is_question, text_of
from langguard.core.record import Record
from langguard.core.request import RECORD_KEY
from langguard.core.shapes import messages_in
from langguard.core.steps import Steps, adrive, drive
from langguard.core.table import Table
from langguard.host.parts import parts_of
from langguard.host.tasks import Invocation, Task, is_interrupt, is_jump

_attaching = threading.RLock()


_paused: Table[tuple[dict[str, str], list[Any], dict[str, Any], dict[str, Any]]] = Table(2_000)
"""What a checkpoint must not hold. A request that is resumed elsewhere goes on without it."""


def in_request(config: RunnableConfig) -> RunnableConfig:
    """`config` with the record of the graph run that it belongs to, written when the run ends."""
    if (task := Task.of(config)) is None:
        return (Record.shared(config) or Record(config)).share(config)
    notes = task.invocation.notes
    with _attaching:
        if RECORD_KEY not in notes:
            notes[RECORD_KEY] = _attach(task, config)
    return notes[RECORD_KEY].share(config)  # type: ignore[no-any-return]


def join_parts(config: RunnableConfig, nodes: Any, *others: Any) -> None:
    """Tell the request of every guard in a graph's nodes, middleware and tools."""
    record = Record.of(config)
    for part in *others, *parts_of(nodes):
        if hasattr(type(part), "guards_for"):
            record.guards[guards := part.guards_for(config)] = None
            record.join(*guards.chains)


def go_on_from(record: Record, stored: Any, messages: Any = None) -> None:
    """Resume the request that `stored` describes, if any, in a thread that holds `messages`."""
    if stored and stored["request_id"] not in record.failed:
        record.go_on_from(stored)
    if remembered := _paused.pop(record.id):
        texts, chains, drafts, prompts = remembered
        record.prompts |= prompts
        record.texts |= texts
        record.drafts |= drafts
        record.join(*chains)
    # The process that had the question as it was sent may be gone. The thread has it redacted.
    for question in [each for each in messages_in(messages or []) if is_question(each)][-1:]:
        record.texts.setdefault("input", text_of(question))
        record.texts.setdefault("redacted_input", text_of(question))


def cancel(stored: Any, config: RunnableConfig) -> Steps[None]:
    """Write the record of a paused request that will never be resumed."""
    record = Record(config)
    record.join(*Record.of(config).chains)
    go_on_from(record, stored)
    return record.finish(asyncio.CancelledError())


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
        notes = sorted(invocation.notes_left(), key=lambda note: (note["time"], note["ms"]))
        record.failed |= {note["request_id"] for note in notes if note["outcome"]}
        for stored in notes[-1:]:
            go_on_from(record, stored, task.read("messages"))
    join_parts(record.share(config), invocation.nodes)
    is_protected = any(getattr(node.bound, "around", None) for node in invocation.nodes.values())
    invocation.scope_cache(lambda: record.cache_scope(is_protected))
    record.has_run_a_node = True

    def end(error: BaseException | None) -> Steps[None]:
        jumped = is_jump(error)
        pauses = (is_interrupt(error) and not jumped) or invocation.status == "draining"
        if pauses and can_pause and not record.settled:
            invocation.leave_note(record.so_far())
            _paused.put(record.id, (record.texts, record.chains, record.drafts, record.prompts))
            record.paused |= shared is None or invocation.parent is None
            return
        has_failed = isinstance(error, Exception) and not (pauses or jumped)
        if has_failed and can_pause and (record.is_audited or "guard" in invocation.channels):
            invocation.leave_note(record.so_far() | {"outcome": "error"})
        if shared is None and not (resumes and not record.checks and not record.texts):
            if invocation.status == "out_of_steps":
                error = RecursionError()
            elif pauses or jumped:
                error = None if jumped or record.settled else asyncio.CancelledError()
            yield from record.finish(error)

    _at_exit(invocation, end)
    return record


def _at_exit(invocation: Invocation, steps: Callable[[BaseException | None], Steps[None]]) -> None:
    invocation.at_exit(lambda error: drive(steps(error)), lambda error: adrive(steps(error)))
