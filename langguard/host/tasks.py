"""The LangGraph task that a config belongs to, and the run of a graph that it is part of."""

import copy
import sys
import uuid
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping
from contextlib import AsyncExitStack
from functools import partial
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from langchain_core.runnables import RunnableConfig

from langguard.host import assign, private

if TYPE_CHECKING:
    from langgraph.cache.base import BaseCache, FullKey
    from langgraph.checkpoint.base import CheckpointTuple, PendingWrite
    from langgraph.types import Interrupt

T = TypeVar("T")

_CHECKPOINTER = "__pregel_checkpointer"
_RUNTIME = "__pregel_runtime"
_CALL = "__pregel_call"
_SET_ASIDE = "__langguard_checkpointer"
NOTE = "__langguard__"
"""The name under which langguard keeps its own data on a graph's run, and in pending writes."""

SendEvent: TypeAlias = Callable[[object, Callable[[object], None]], None]
"""Gets an event that is meant for a stream, and the function that would write it there."""


def in_graph(config: RunnableConfig) -> bool:
    configurable = config.get("configurable") or ()
    # Check several keys, so that a renaming cannot make a graph look like a plain call.
    if _CALL in configurable or "__pregel_task_id" in configurable:
        return True
    return "checkpoint_map" in configurable and "langgraph_node" in (config.get("metadata") or ())


def settings_of(config: RunnableConfig) -> list[object]:
    """What the program has set for a run: its `context`, and its own keys of `configurable`."""
    configurable = config.get("configurable", {})
    own = [value for value in configurable.values() if isinstance(value, str)]
    return [*own, private(configurable, _RUNTIME).context] if in_graph(config) else [*own]


def is_graph(runnable: object) -> bool:
    pregel = sys.modules.get("langgraph.pregel")
    return pregel is not None and isinstance(runnable, pregel.Pregel)


def is_interrupt(error: BaseException | None) -> bool:
    """Whether `error` is how LangGraph pauses or jumps, rather than a fault."""
    errors = sys.modules.get("langgraph.errors")
    return errors is not None and (
        isinstance(error, errors.GraphBubbleUp) or errors.is_invalid_resume(error)
    )


def is_jump(error: BaseException | None) -> bool:
    """Whether a subgraph has ended by handing over to a node of its parent."""
    return is_interrupt(error) and isinstance(error, sys.modules["langgraph.errors"].ParentCommand)


def detached(config: RunnableConfig, send: SendEvent | None) -> dict[str, Any]:
    """A `configurable` under which a graph neither checkpoints nor streams through its parent.

    What is written to the `custom` stream goes through `send(event, write)`.
    """
    configurable = dict(config.get("configurable") or {})
    if in_graph(config):
        from langgraph.pregel.protocol import StreamProtocol

        configurable[_SET_ASIDE] = _checkpointer(configurable)
        configurable.pop(_CHECKPOINTER, None)
        runtime = private(configurable, _RUNTIME)
        write = runtime.stream_writer
        writer = (lambda event: send(event, write)) if send else lambda event: None
        configurable[_RUNTIME] = runtime.override(stream_writer=writer)
        return {k: v for k, v in configurable.items() if not isinstance(v, StreamProtocol)}
    return configurable


def with_streams_through(config: RunnableConfig, change: Callable[[Any], Any]) -> dict[str, object]:
    """Keys for a `configurable` under which all that goes to a parent's streams passes `change`."""
    if not in_graph(config):
        return {}
    from langgraph.pregel.protocol import StreamProtocol

    def through(stream: Any) -> StreamProtocol:
        return StreamProtocol(lambda chunk: stream(change(chunk)), stream.modes)

    configurable = config["configurable"]
    runtime = private(configurable, _RUNTIME)
    writer = runtime.override(stream_writer=lambda event: runtime.stream_writer(change(event)))
    streams = {k: through(v) for k, v in configurable.items() if isinstance(v, StreamProtocol)}
    return {**streams, _RUNTIME: writer}


def send_tool_progress_through(send: SendEvent) -> None:
    """In the current context, a tool's progress events go through `send(event, write)`."""
    if (module := sys.modules.get("langgraph.pregel._tools")) is not None:
        writer = private(module, "_tool_call_writer")
        if (write := writer.get()) is not None:
            writer.set(lambda event: send(event, write))


def with_checkpointer(
    graph: T, config: RunnableConfig, saver: object
) -> tuple[T, dict[str, object]]:
    """A copy of `graph`, and keys for its `configurable`, with which it uses `saver`."""
    if _CHECKPOINTER in config["configurable"]:
        return graph, {_CHECKPOINTER: saver}
    other = copy.copy(graph)
    assign(other, "checkpointer", saver)
    return other, {}


def is_run_by_server(config: RunnableConfig) -> bool:
    """Whether this is a run of the outermost graph under LangGraph's server."""
    return "graph_id" in config["configurable"] and not in_graph(config)


def checkpointer_set_aside(config: RunnableConfig) -> dict[str, object]:
    """What gives back the checkpointer that `detached` took, as keys for a `configurable`."""
    saver = config["configurable"].get(_SET_ASIDE)
    return {_CHECKPOINTER: saver} if saver else {}


def graph_config(graph: Any, given: RunnableConfig | None) -> RunnableConfig:
    """The config under which `graph` will run. LangGraph merges more than LangChain does."""
    from langgraph.pregel import main

    return private(main, "ensure_config")(graph.config, given)  # type: ignore[no-any-return]


def checkpointer_of(graph: Any, config: RunnableConfig) -> Any:
    """The checkpointer of a graph that is about to run. A server passes its own in the config."""
    if graph.checkpointer is False:
        return None
    return config["configurable"].get(_CHECKPOINTER, graph.checkpointer) or None


def _checkpointer(configurable: Mapping[str, object]) -> Any:
    hidden = _SET_ASIDE in configurable
    return configurable.get(_CHECKPOINTER) if hidden else private(configurable, _CHECKPOINTER)


class Task:
    """One execution of a node."""

    def __init__(self, config: RunnableConfig) -> None:
        self._configurable = configurable = config["configurable"]
        self.runtime = private(configurable, _RUNTIME)
        self.checkpointer = _checkpointer(configurable)
        self.namespace: str = configurable["checkpoint_ns"]
        self._call = _unwrapped(private(configurable, _CALL))
        self.invocation = Invocation(private(self._call.keywords, "schedule_task").__self__)

    @classmethod
    def of(cls, config: RunnableConfig) -> "Task | None":
        return cls(config) if in_graph(config) else None

    @classmethod
    def running(cls, config: RunnableConfig) -> "Task | None":
        """A quicker `of`, for use once `of` has confirmed that LangGraph's keys are there."""
        return cls(config) if _CALL in config.get("configurable", ()) else None

    @property
    def _task(self) -> object:
        return self._call.args[0]()

    @property
    def is_cached(self) -> bool:
        return private(self._task, "cache_key") is not None

    @property
    def has_own_input(self) -> bool:
        """Whether it was started by a `Send` or as a `@task`, rather than by an edge."""
        return bool(private(self._task, "path")[0] != "__pregel_pull")

    def is_alone_in_its_step(self, kind: str) -> bool:
        """Whether no other node that asks with the same `kind` runs beside this one."""
        name = private(self._task, "name")
        step = private(self.invocation._loop, "step")
        return bool(self.invocation.notes.setdefault((kind, step), name) == name)

    def read(self, key: str) -> Any:
        """A key of the graph's state, or `None` if it has no such key."""
        try:
            return private(self._configurable, "__pregel_read")(key)
        except KeyError:
            return None

    def write(self, key: str, value: object) -> None:
        """Write to the graph's state, ahead of what the node returns."""
        private(self._configurable, "__pregel_send")([(key, value)])

    def write_before_pausing(self, key: str, value: object) -> None:
        """As `write`, for a node that is about to interrupt, and so to lose its own writes."""
        self.write(key, value)
        private(self.invocation._loop, "put_writes")(str(uuid.UUID(int=0)), [(key, value)])

    def with_subtasks(self, wrap: Callable[[Callable[..., object]], object]) -> dict[str, object]:
        """A `configurable` under which the function of each `@task` goes through `wrap`."""
        call = self._configurable[_CALL]

        def start(function: Callable[..., object], *args: object, **kwargs: object) -> object:
            return call(wrap(function), *args, **kwargs)

        return {**self._configurable, _CALL: start}


def _unwrapped(call: Any) -> Any:
    """The partial that schedules a task's subtasks, inside the closures that timeouts add."""
    while not isinstance(call, partial):
        cells = dict(zip(call.__code__.co_freevars, call.__closure__ or (), strict=True))
        call = private(cells, "call").cell_contents
    return call


class Invocation:
    """One `invoke` or `stream` of a graph."""

    def __init__(self, loop: Any) -> None:
        self._loop = loop

    @property
    def notes(self) -> dict[Hashable, Any]:
        """For what has to live exactly as long as the invocation."""
        return vars(self._loop).setdefault(NOTE, {})  # type: ignore[no-any-return]

    @property
    def input(self) -> Any:
        return private(self._loop, "input")

    @property
    def given(self) -> Any:
        """What the caller wrote to the state: the input, or the update of a `Command`."""
        if type(self.input).__name__ != "Command":
            return None if self.resumes else self.input
        update = self.input.update
        return dict(update) if isinstance(update, list | tuple) else update

    @property
    def resumes(self) -> bool:
        """Whether the outermost graph goes on from a checkpoint, rather than from new input."""
        if (parent := self.parent) is not None:
            return parent.resumes
        return self.input is None or type(self.input).__name__ == "Command"

    @property
    def nodes(self) -> Mapping[str, Any]:
        return private(self._loop, "nodes")  # type: ignore[no-any-return]

    @property
    def channels(self) -> Mapping[str, Any]:
        return private(self._loop, "channels")  # type: ignore[no-any-return]

    @property
    def parent(self) -> "Invocation | None":
        task = Task.of(self._loop.config) if private(self._loop, "is_nested") else None
        return task.invocation if task else None

    @property
    def began_at(self) -> RunnableConfig | None:
        """The checkpoint at which the thread stood, unless it was empty."""
        config = private(self._loop, "_initial_checkpoint_config")["configurable"]
        keys = "thread_id", "checkpoint_ns", "checkpoint_id"
        return {"configurable": {k: config[k] for k in keys}} if config.get(keys[-1]) else None

    def readers(self, saved: "CheckpointTuple", key: str) -> list[Any]:
        """The sync and the async way to rebuild a channel from a checkpoint, or from its deltas."""
        from langgraph.pregel import _checkpoint

        read = private(_checkpoint, "channels_from_checkpoint")
        aread = private(_checkpoint, "achannels_from_checkpoint")
        given = {key: private(self._loop, "specs")[key]}, saved.checkpoint
        options = {"saver": self._loop.checkpointer, "config": saved.config}
        return [partial(each, *given, **options) for each in (read, aread)]

    def has_work_left(self, saved: "CheckpointTuple") -> bool:
        """Whether a run had yet to end at the checkpoint `saved`."""
        from langgraph._internal import _constants

        triggers = {*private(self._loop, "trigger_to_nodes"), private(_constants, "TASKS")}
        return not triggers.isdisjoint(saved.checkpoint.get("updated_channels") or ())

    def scope_cache(self, scope: Callable[[], str]) -> None:
        """Let cached nodes share results only with runs for which `scope` gives the same."""
        if (cache := private(self._loop, "cache")) is not None:
            assign(self._loop, "cache", _ScopedCache(cache, scope))

    @property
    def status(self) -> str:
        return private(self._loop, "status")  # type: ignore[no-any-return]

    def is_unfinished(self, task_id: str) -> bool:
        return task_id in private(self._loop, "tasks")

    def leave_note(self, note: Mapping[str, object]) -> None:
        """Store `note` beside the checkpoint at which the graph is pausing."""
        private(self._loop, "put_writes")(str(uuid.uuid4()), [(NOTE, note)])

    def notes_left(self) -> list[Any]:
        return notes_in(private(self._loop, "checkpoint_pending_writes"))

    def at_exit(
        self,
        run: Callable[[BaseException | None], object],
        arun: Callable[[BaseException | None], Awaitable[object]],
    ) -> None:
        """Call one of the two when the invocation ends, with the exception that ended it."""

        async def aexit(
            kind: type | None, error: BaseException | None, traceback: TracebackType | None
        ) -> None:
            await arun(error)

        def exit(
            kind: type | None, error: BaseException | None, traceback: TracebackType | None
        ) -> None:
            run(error)

        stack = private(self._loop, "stack")
        if isinstance(stack, AsyncExitStack):
            stack.push_async_exit(aexit)
        else:
            stack.push(exit)

    def skip_breakpoints(self) -> None:
        assign(self._loop, "interrupt_before", ())
        assign(self._loop, "interrupt_after", ())

    def end_with(self, last: object) -> None:
        """Run the runnable `last` in place of the next step, and follow no edge from there."""
        nodes = {
            name: node.copy({"bound": last, "writers": node.writers[:1], "cache_policy": None})
            for name, node in self.nodes.items()
        }
        assign(self._loop, "nodes", nodes)


class _ScopedCache:
    """A graph's node cache, with `scope()` added to each key."""

    def __init__(self, cache: "BaseCache[object]", scope: Callable[[], str]) -> None:
        self._cache = cache
        self._scope = scope

    def _scoped(self, values: Mapping["FullKey", T]) -> dict["FullKey", T]:
        scope = self._scope()
        return {(space, f"{key}{scope}"): value for (space, key), value in values.items()}

    def get(self, keys: Iterable["FullKey"]) -> dict["FullKey", object]:
        scoped = self._scoped({key: key for key in keys})
        return {scoped[key]: value for key, value in self._cache.get([*scoped]).items()}

    async def aget(self, keys: Iterable["FullKey"]) -> dict["FullKey", object]:
        scoped = self._scoped({key: key for key in keys})
        return {scoped[key]: value for key, value in (await self._cache.aget([*scoped])).items()}

    def set(self, pairs: Mapping["FullKey", tuple[object, int | None]]) -> None:
        self._cache.set(self._scoped(pairs))

    async def aset(self, pairs: Mapping["FullKey", tuple[object, int | None]]) -> None:
        await self._cache.aset(self._scoped(pairs))


def notes_in(writes: Iterable["PendingWrite"] | None) -> list[Any]:
    """What `Invocation.leave_note` has stored among a checkpoint's pending writes."""
    return [value for _, channel, value in writes or () if channel == NOTE]


def interrupts_in(writes: Iterable["PendingWrite"] | None) -> list["Interrupt"]:
    found = (value for _, channel, value in writes or () if channel == "__interrupt__")
    return [each for value in found for each in value]
