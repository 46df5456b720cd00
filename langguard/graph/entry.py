"""Redact a graph's input before it is checkpointed, and restore values on the way out."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Self

from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    HumanMessage,
    convert_to_messages,
)
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Overwrite
from pydantic import BaseModel

from langguard.core import steps
from langguard.core.chain import Chain, open_ledger, redaction_for
from langguard.core.errors import InputBlocked
from langguard.core.fields import map_data
from langguard.core.inputs import QUESTION_KEYS, Screening
from langguard.core.redaction import Redaction
from langguard.core.redactor import Redactor
from langguard.core.request import Request
from langguard.core.run import Run
from langguard.core.steps import END, Call, Flow, Source, Steps
from langguard.graph.draft_node import DraftNode
from langguard.graph.nodes import InputGuardNode
from langguard.graph.output_node import NO_DRAFT, OutputGuardNode
from langguard.graph.turn import ENTRY_KEY, Entry, new_id
from langguard.runnables.base import HidesInput
from langguard.runnables.input_guard import InputGuard

Graph = CompiledStateGraph[Any, Any, Any, Any]


def guard_graph(graph: Graph, guard: InputGuard, *, keep: Collection[str] = ()) -> Graph:
    """Return `graph` with the guard's redactors applied before each run starts.

    A graph checkpoints its input before any node runs, so no node can keep it out. Guardrails
    that no `InputGuardNode` or `GuardMiddleware` has run here too; with neither, a block raises.

    Args:
        graph: A compiled graph or agent.
        guard: The input guard, usually the one that its `InputGuardNode` or middleware has.
        keep: State keys whose input is left as it is, such as the signed-in user's own address.
    """
    if not isinstance(graph, CompiledStateGraph):
        raise TypeError("guard_graph takes a compiled graph: guard_graph(builder.compile(), guard)")
    if not isinstance(guard, InputGuard):
        raise TypeError(f"guard_graph takes an InputGuard, not {type(guard).__name__}")
    parts = list(_parts(graph))
    drafts = [part for part in parts if isinstance(part, DraftNode)]
    if any(isinstance(part, OutputGuardNode) for part in parts) and not drafts:
        raise TypeError(NO_DRAFT)
    if drafts and not any(isinstance(part, OutputGuardNode) for part in parts):
        raise TypeError("a DraftNode needs an OutputGuardNode after it, which releases its answer")
    middleware = [part for part in parts if hasattr(part, "output_chain")]
    inner = [part.input for part in middleware]
    inner += [part.guard for part in parts if isinstance(part, InputGuardNode)]
    later = {each.name for other in inner for each in other.guardrails}
    outputs = [part.guard.chain for part in drafts]
    outputs += [part.output_chain for part in middleware]
    restorers = [restorer for chain in outputs for restorer in chain.restorers]
    here = [g for g in guard.guardrails if g in guard.chain.hiders or g.name not in later]
    door = _Door(guard, guard.chain.subset(here), frozenset(keep), restorers, bool(inner))
    guarded = GuardedGraph.__new__(GuardedGraph)
    vars(guarded).update(vars(graph), door=door)
    return guarded


def _parts(graph: Graph) -> Iterator[Any]:
    """The object behind each node: a runnable, or the middleware whose hook the node is."""
    for node in graph.nodes.values():
        if isinstance(node.bound, CompiledStateGraph):
            yield from _parts(node.bound)
        yield getattr(getattr(node.bound, "func", None), "__self__", node.bound)


class GuardedGraph(HidesInput, Graph):
    """Every way of running a graph goes through `stream` or `astream`."""

    door: "_Door"

    def copy(self, update: dict[str, Any] | None = None) -> Self:
        copied = super().copy(update)
        copied.door = self.door
        return copied

    def __init__(self, *, door: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def stream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return steps.stream(self.door.flow(self, input, config, kwargs))

    def astream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return steps.astream(self.door.flow(self, input, config, kwargs))


@dataclasses.dataclass(frozen=True)
class _Door:
    guard: InputGuard
    chain: Chain
    """The guardrails that run here."""
    keep: frozenset[str]
    restorers: list[Redactor]
    screens: bool
    """Whether a node of the graph will answer an input that is blocked here."""

    def flow(self, graph: GuardedGraph, value: Any, given: Any, kwargs: Any) -> Flow[None]:
        config = ensure_config(given)
        config["configurable"] = {
            **(graph.config or {}).get("configurable", {}),
            **config["configurable"],
        }
        run = Run(config)
        run.share(config)
        run.audit_to(self.chain.sinks)
        try:
            yield from run.watch(self._run(graph, value, given or {}, config, kwargs, run))
        finally:
            run.forget_values()

    def _run(
        self,
        graph: GuardedGraph,
        value: Any,
        given: Any,
        config: RunnableConfig,
        kwargs: Any,
        run: Run,
    ) -> Flow[None]:
        # No run has started that events could belong to, so the graph's node sends them.
        request = Request("", config={**config, "callbacks": None} if self.screens else config)
        yield from self._reserve(graph, config, run)
        screening = Screening(self.chain, run, request)
        resumes = value is None or isinstance(value, Command)
        value = yield from self._redacted(value, screening)
        screening.note_texts()
        entry = Entry(self.guard.chain, verdict := screening.verdict, bool(self.restorers))
        outer = config["configurable"].get(ENTRY_KEY)
        restorers = [] if outer and outer.restores else self.restorers
        if not verdict.ok:
            if resumes or not self.screens:
                raise InputBlocked.of(verdict)
            value = {"messages": [HumanMessage("")]}
        inner = run.share({**given, "configurable": {**config["configurable"], ENTRY_KEY: entry}})  # type: ignore[typeddict-item]
        source = yield from Source.open(
            Call.method(super(GuardedGraph, graph), "stream", value, inner, **kwargs)
        )
        chunk = None
        try:
            while (chunk := (yield source.pull)) is not END:
                for restorer in restorers:
                    chunk = _restored(chunk, (yield from redaction_for(restorer, request, run)))
                yield chunk
        finally:
            if chunk is not END:
                yield source.close
        if run.status is None and not resumes and not (yield from _paused(graph, config)):
            yield from run.finish()

    def _reserve(self, graph: GuardedGraph, config: RunnableConfig, run: Run) -> Steps[None]:
        """After a restart, the thread may hold placeholders that the vault no longer knows."""
        for redactor in self.chain.hiders:
            if (ledger := (yield from open_ledger(redactor, run))) is not None and not len(ledger):
                state = yield from _state(graph, config)
                map_data(state and state.values, ledger.reserve)

    def _redacted(self, value: Any, screening: Screening) -> Steps[Any]:
        if isinstance(value, Command):
            resume = value.resume
            if resume is not None and not _is_edit(resume):
                resume = yield from screening.redact(resume, [0])
            update = yield from self._redacted(value.update, screening)
            return dataclasses.replace(value, update=update, resume=resume)
        if isinstance(value, BaseModel) and not isinstance(value, BaseMessage):
            return value.model_copy(update=(yield from self._redacted(dict(value), screening)))
        if not isinstance(value, Mapping):
            return None if value is None else (yield from screening.redact(value, [0]))
        result = dict(value)
        asked = self.guard.variables or (() if value.get("messages") else QUESTION_KEYS)
        for key, item in value.items():
            if key == "messages" and not isinstance(item, Overwrite) and item:
                result[key] = yield from self._messages(item, screening)
            elif key in self.keep or item is None or isinstance(item, int):
                continue
            elif key in asked and isinstance(item, str):
                result[key] = yield from screening.text(item)
            else:
                size = len(item) if isinstance(item, str) else 0
                result[key] = yield from screening.redact(item, [size])
        return result

    def _messages(self, given: Any, screening: Screening) -> Steps[list[BaseMessage]]:
        messages = convert_to_messages(given if isinstance(given, list) else [given])
        redacted: list[BaseMessage] = yield from screening.messages(messages)
        if self.screens and self.guard.chain.judges_first:
            for index, (new, old) in enumerate(zip(redacted, messages, strict=True)):
                if new is not old:
                    named = {"id": old.id or new_id()}
                    redacted[index] = new.model_copy(update=named)
                    screening.run.originals[named["id"]] = old.model_copy(update=named)
        return redacted


def _state(graph: GuardedGraph, config: RunnableConfig) -> Steps[Any]:
    configurable = config["configurable"]
    saver = configurable.get("__pregel_checkpointer", graph.checkpointer)
    if not saver or "thread_id" not in configurable or "__pregel_task_id" in configurable:
        return None
    return (yield Call.method(graph, "get_state", config))


def _paused(graph: GuardedGraph, config: RunnableConfig) -> Steps[bool]:
    state = yield from _state(graph, config)
    return bool(state and state.next)


def _is_edit(resume: Any) -> bool:
    """A reviewer's edit is meant exactly as it was written."""
    if isinstance(resume, Mapping):
        return resume.get("type") == "edit" or any(map(_is_edit, resume.values()))
    return isinstance(resume, list) and any(map(_is_edit, resume))


def _restored(value: Any, restore: Redaction) -> Any:
    """A stream's chunk with the vault's values in its answers. Tokens have them already."""
    if isinstance(value, AIMessage):
        return value if isinstance(value, AIMessageChunk) else restore.apply(value)
    if type(value) is dict:
        if "parent_config" in value:  # a checkpoint, which LangGraph's server stores as it streams
            return value
        return {
            key: restore.apply(item) if key == "structured_response" else _restored(item, restore)
            for key, item in value.items()
        }
    if type(value) in (list, tuple):
        return type(value)(_restored(item, restore) for item in value)
    if isinstance(value, BaseModel) and hasattr(value, "messages"):
        return value.model_copy(update=_restored(dict(value), restore))
    return value
