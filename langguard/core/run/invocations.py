"""Tie a request to one `invoke` or `stream` of a graph, and carry it across a pause."""

import asyncio
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeGuard

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig

from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.request import CONTEXT_KEY
from langguard.core.run.context import RunContext
from langguard.core.support.cache import LruCache
from langguard.core.support.messages import is_question, text_of
from langguard.core.support.shapes import messages_in
from langguard.core.support.steps import Steps, adrive, drive
from langguard.host.parts import parts_of
from langguard.host.tasks import Invocation, Task, is_interrupt, is_jump

_attaching = threading.RLock()


class Guards(Protocol):
    """A policy, or the rules for a tool."""

    @property
    def chains(self) -> Sequence[GuardrailList]: ...


class GuardedPart(Protocol):
    """A node, middleware or tool that brings guards to the graph that holds it."""

    def guards_for(self, config: RunnableConfig) -> Guards:
        """Its guards for this request. They may be chosen by the config."""


def is_guarded_part(part: object) -> TypeGuard[GuardedPart]:
    # `isinstance` with a protocol is many times slower, and this runs for each node and tool.
    return hasattr(type(part), "guards_for")


class _Paused(NamedTuple):
    """The parts of a paused request's `RunContext` that a checkpoint must not hold."""

    texts: dict[str, str]
    chains: list[GuardrailList]
    drafts: Mapping[str, object]
    prompts: dict[str, Sequence[BaseMessage]]


_paused: LruCache[_Paused] = LruCache(2_000)
"""By request id. A request that is resumed in another process goes on without its entry."""


def in_request(config: RunnableConfig) -> RunnableConfig:
    """`config` with the `RunContext` of its graph run. The audit record is written at the end."""
    if (task := Task.of(config)) is None:
        return (RunContext.shared(config) or RunContext(config)).share(config)
    notes = task.invocation.notes
    with _attaching:
        if CONTEXT_KEY not in notes:
            notes[CONTEXT_KEY] = _attach(task, config)
    run_context: RunContext = notes[CONTEXT_KEY]
    return run_context.share(config)


def join_parts(config: RunnableConfig, nodes: Mapping[str, object], *others: object) -> None:
    """Tell the request of every guard in a graph's nodes, middleware and tools."""
    run_context = RunContext.of(config)
    for part in *others, *parts_of(nodes):
        if is_guarded_part(part):
            guards = part.guards_for(config)
            run_context.guards[guards] = None
            run_context.join(*guards.chains)


def resume_from(
    run_context: RunContext, stored: Mapping[str, Any] | None, messages: object = None
) -> None:
    """Resume the request that `stored` describes, if any, in a thread that holds `messages`."""
    if stored and stored["request_id"] not in run_context.failed:
        run_context.audit.resume_from(stored)
    if remembered := _paused.pop(run_context.audit.id):
        run_context.prompts |= remembered.prompts
        run_context.audit.texts |= remembered.texts
        run_context.drafts.update(remembered.drafts)
        run_context.join(*remembered.chains)
    # The process that had the question as it was sent may be gone. The thread has it redacted.
    for question in [each for each in messages_in(messages or []) if is_question(each)][-1:]:
        run_context.audit.texts.setdefault("input", text_of(question))
        run_context.audit.texts.setdefault("redacted_input", text_of(question))


def cancel(stored: Mapping[str, Any], config: RunnableConfig) -> Steps[None]:
    """Write the audit record of a paused request that will never be resumed."""
    run_context = RunContext(config)
    run_context.join(*RunContext.of(config).chains)
    resume_from(run_context, stored)
    return run_context.finish(asyncio.CancelledError())


def after_task(task: Task, steps: Callable[[], Steps[None]]) -> None:
    """Do `steps` when the graph's run ends, unless `task` will then have to run again."""
    invocation = task.invocation
    name = task.runtime.execution_info.task_id

    def finish(error: BaseException | None) -> Steps[None]:
        if error is None or not invocation.is_unfinished(name):
            yield from steps()

    _at_exit(invocation, finish)


def _attach(task: Task, config: RunnableConfig) -> RunContext:
    """Give a graph run its `RunContext`, when the first guard in it asks for one."""
    invocation = task.invocation
    shared = RunContext.shared(config)
    run_context = shared or RunContext(config, owns_placeholders=True)
    can_pause = task.checkpointer is not None
    if resumes := invocation.resumes:
        notes = sorted(invocation.notes_left(), key=lambda note: (note["time"], note["ms"]))
        run_context.failed |= {note["request_id"] for note in notes if note["outcome"]}
        for stored in notes[-1:]:
            resume_from(run_context, stored, task.read("messages"))
    join_parts(run_context.share(config), invocation.nodes)
    wrappers = (n.bound for n in invocation.nodes.values() if hasattr(n.bound, "wrapped_node"))
    is_protected = any(each.around for each in wrappers)
    invocation.scope_cache(lambda: run_context.cache_scope(is_protected))
    run_context.has_run_a_node = True

    def end(error: BaseException | None) -> Steps[None]:
        jumped = is_jump(error)
        pauses = (is_interrupt(error) and not jumped) or invocation.status == "draining"
        if pauses and can_pause and not run_context.settled:
            invocation.leave_note(run_context.audit.snapshot())
            kept = _Paused(
                texts=run_context.audit.texts,
                chains=run_context.chains,
                drafts=run_context.drafts,
                prompts=run_context.prompts,
            )
            _paused.put(run_context.audit.id, kept)
            run_context.paused |= shared is None or invocation.parent is None
            return
        has_failed = isinstance(error, Exception) and not (pauses or jumped)
        if has_failed and can_pause and (run_context.is_audited or "guard" in invocation.channels):
            invocation.leave_note(run_context.audit.snapshot() | {"outcome": "error"})
        resumed_unchecked = resumes and not (run_context.audit.checks or run_context.audit.texts)
        if shared is None and not resumed_unchecked:
            if invocation.status == "out_of_steps":
                error = RecursionError()
            elif pauses or jumped:
                error = None if jumped or run_context.settled else asyncio.CancelledError()
            yield from run_context.finish(error)

    _at_exit(invocation, end)
    return run_context


def _at_exit(invocation: Invocation, steps: Callable[[BaseException | None], Steps[None]]) -> None:
    invocation.at_exit(lambda error: drive(steps(error)), lambda error: adrive(steps(error)))
