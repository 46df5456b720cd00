"""A graph that is guarded however it is run, read or updated."""

import copy
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.graph import Graph as Drawing
from langgraph.types import StateSnapshot, StateUpdate

from langguard.core.edges.readers import Edges
from langguard.core.edges.saver import SealingSaver
from langguard.core.request import CONTEXT_KEY, configured, request_in
from langguard.core.run import invocations
from langguard.core.run.context import RunContext
from langguard.core.support import shapes, steps
from langguard.core.support.steps import Call, Flow, Steps
from langguard.graph import boundary
from langguard.host.tasks import checkpointer_of, graph_config
from langguard.review.review import stage_of
from langguard.runnables.base import HidesInput

if TYPE_CHECKING:
    from langgraph.pregel._read import PregelNode

    from langguard.graph.entry import Entry

Graph = TypeVar("Graph")
Supersteps = Sequence[Sequence[StateUpdate]]


class GuardedGraph(HidesInput):
    """Mixed into a graph's class. Every way of running it goes through `stream` or `astream`.

    Args:
        entries: What each run passes before the graph starts, outermost first.
        drawn: The graph as the user compiled it, which is the one to draw.
    """

    nodes: Mapping[str, "PregelNode"]
    channels: Mapping[str, object]

    def __init__(
        self, *, entries: tuple["Entry", ...] = (), drawn: Any = None, **kwargs: object
    ) -> None:
        super().__init__(**kwargs)
        self.entries = entries
        self.drawn = drawn

    def stream(
        self, input: object, config: RunnableConfig | None = None, **kwargs: object
    ) -> Iterator[object]:
        return steps.stream(self.flow_through(self.entries, input, config, kwargs))

    def astream(
        self, input: object, config: RunnableConfig | None = None, **kwargs: object
    ) -> AsyncIterator[object]:
        return steps.astream(self.flow_through(self.entries, input, config, kwargs))

    def get_state(self, config: RunnableConfig, **kwargs: object) -> StateSnapshot:
        return steps.drive(self._state(config, kwargs))

    async def aget_state(self, config: RunnableConfig, **kwargs: object) -> StateSnapshot:
        return await steps.adrive(self._state(config, kwargs))

    def get_state_history(
        self, config: RunnableConfig, **kwargs: object
    ) -> Iterator[StateSnapshot]:
        return steps.stream(self._history(config, kwargs))

    def aget_state_history(
        self, config: RunnableConfig, **kwargs: object
    ) -> AsyncIterator[StateSnapshot]:
        return steps.astream(self._history(config, kwargs))

    def bulk_update_state(
        self, config: RunnableConfig, supersteps: Supersteps, **kwargs: object
    ) -> RunnableConfig:
        return steps.drive(self._update(config, supersteps, kwargs))

    async def abulk_update_state(
        self, config: RunnableConfig, supersteps: Supersteps, **kwargs: object
    ) -> RunnableConfig:
        return await steps.adrive(self._update(config, supersteps, kwargs))

    def get_graph(self, *args: object, **kwargs: object) -> Drawing:
        drawing: Drawing = self.drawn.get_graph(*args, **kwargs)
        return drawing

    async def aget_graph(self, *args: object, **kwargs: object) -> Drawing:
        drawing: Drawing = await self.drawn.aget_graph(*args, **kwargs)
        return drawing

    def flow_through(
        self,
        entries: tuple["Entry", ...],
        value: object,
        config: RunnableConfig | None,
        kwargs: Mapping[str, object],
    ) -> Flow[None]:
        """Stream the graph, with its input passed through each of `entries` in turn."""
        if not entries:
            return steps.each_item(self.plain("stream", value, config, **kwargs), lambda c: (c,))

        def rest(graph: GuardedGraph, value: object, config: RunnableConfig | None) -> Flow[None]:
            return graph.flow_through(entries[1:], value, config, kwargs)

        return entries[0].flow(self, value, config, rest)

    def plain(self, method: str, *args: object, **kwargs: object) -> Call:
        """A call of LangGraph's own method, with no guard."""
        return Call.method(super(), method, *args, **kwargs)

    def _opened(self, given: RunnableConfig) -> tuple["GuardedGraph", RunnableConfig, RunContext]:
        """The graph and the config with which to read or update sealed checkpoints between runs."""
        config = graph_config(self, given)
        run_context = RunContext(config, owns_placeholders=True)
        if isinstance(checkpointer_of(self, config), SealingSaver):  # a guarded parent is reading
            return self, given, run_context
        invocations.join_parts(run_context.share(config), self.nodes, *self.entries)
        if run_context.edges is None:
            return self, given, run_context
        kept = [key for entry in self.entries for key in entry.unsealed_keys(self)]
        graph, keys = boundary.with_sealed_checkpoints(self, config, run_context.edges, kept)
        return graph, configured(given, keys) if keys else given, run_context

    def _state(self, given: RunnableConfig, kwargs: Mapping[str, object]) -> Steps[StateSnapshot]:
        graph, config, run_context = self._opened(given)
        snapshot = yield graph.plain("get_state", config, **kwargs)
        return (yield from _for_caller(snapshot, run_context))

    def _history(self, given: RunnableConfig, kwargs: Mapping[str, object]) -> Flow[None]:
        graph, config, run_context = self._opened(given)

        def show(snapshot: StateSnapshot) -> Flow[None]:
            yield (yield from _for_caller(snapshot, run_context))

        yield from steps.each_item(graph.plain("get_state_history", config, **kwargs), show)

    def _update(
        self, given: RunnableConfig, supersteps: Supersteps, kwargs: Mapping[str, object]
    ) -> Steps[RunnableConfig]:
        graph, config, run_context = self._opened(given)
        # With no input node, a question under review is in no state key, only in the paused task.
        may_lose_input = not all(entry.has_node for entry in self.entries)
        if may_lose_input or run_context.edges:
            state = yield graph.plain("get_state", config)
            if may_lose_input and any(stage_of(each.value) == "input" for each in state.interrupts):
                raise ValueError(
                    "a question is waiting for review, and an update would lose it: resume first, "
                    "or send the update with the decision, as Command(resume=…, update=…)"
                )
            if run_context.edges:
                yield from _learn(state, run_context)
                supersteps = _with_values_back(supersteps, state, run_context.edges)
        shared = run_context.share(config)  # for the routers that the update runs
        done: RunnableConfig = yield graph.plain("bulk_update_state", shared, supersteps, **kwargs)
        done["configurable"].pop(CONTEXT_KEY, None)
        return done


def guarded_copy(
    graph: Graph, entry: "Entry", nodes: Mapping[str, "PregelNode"] | None = None
) -> Graph:
    """`graph` behind `entry`, with other nodes if they are given."""
    guarded: Any = copy.copy(graph)
    guarded.__class__ = _guarded(guarded.__class__)
    guarded.entries = (entry, *getattr(graph, "entries", ()))
    guarded.drawn = getattr(graph, "drawn", graph)
    guarded.nodes = guarded.nodes if nodes is None else dict(nodes)
    return guarded  # type: ignore[no-any-return]


@cache
def _guarded(cls: type) -> type:
    """The subclass of a graph's class that has `GuardedGraph` mixed in."""
    return cls if issubclass(cls, GuardedGraph) else type("GuardedGraph", (GuardedGraph, cls), {})


def _learn(snapshot: StateSnapshot, run_context: RunContext) -> Steps[None]:
    """Note who gave each value in the snapshot's messages."""
    messages = shapes.messages_in((shapes.fields_of(snapshot.values) or {}).get("messages") or [])
    is_root = not snapshot.config.get("configurable", {}).get("checkpoint_ns")
    request = request_in(run_context.share({})).replace(is_typed=is_root)
    return boundary.learn_conversation(messages, request)


def _for_caller(snapshot: StateSnapshot, run_context: RunContext) -> Steps[StateSnapshot]:
    if run_context.edges is None:
        return snapshot
    yield from _learn(snapshot, run_context)
    return run_context.edges.for_caller(snapshot)


def _with_values_back(supersteps: Supersteps, snapshot: StateSnapshot, edges: Edges) -> Supersteps:
    """The updates, with the stored original in place of any masked copy that was sent back."""
    stored = shapes.fields_of(snapshot.values) or {}

    def restored(update: StateUpdate) -> StateUpdate:
        if not isinstance(update, StateUpdate):  # LangGraph takes plain tuples too
            return update
        return update._replace(values=boundary.with_values_back(update.values, stored, edges))

    return [[restored(update) for update in step] for step in supersteps]
