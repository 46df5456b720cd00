"""The checkpoints' edge: tokens go into the checkpointer, and real values come out of it."""

import copy
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from inspect import signature
from typing import Any, TypeVar
from weakref import WeakSet

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)
from langgraph.checkpoint.memory import InMemorySaver

from langguard.core.edges.readers import Edges
from langguard.core.edges.sealing import Sealer
from langguard.core.support.background import offload_if_large
from langguard.core.support.steps import Call, Steps, adrive, astream, drive, each_item, stream
from langguard.host.tasks import NOTE

T = TypeVar("T")
Saver = BaseCheckpointSaver[Any]
Writes = Sequence[tuple[str, object]]

scratch_savers: "WeakSet[Saver]" = WeakSet()
"""The checkpointers that write to a file, but do not outlast the process."""


def is_durable(saver: Saver) -> bool:
    saver = unsealed(saver)
    return not isinstance(saver, InMemorySaver) and not any(saver is s for s in scratch_savers)


def unsealed(saver: Saver) -> Saver:
    return saver.inner if isinstance(saver, SealingSaver) else saver


class SealingSaver(Saver):
    """Wraps the application's checkpointer for one request.

    Args:
        kept: The channels that are stored as they are.
    """

    def __init__(self, inner: Saver, edges: Edges, kept: Collection[str] = ()) -> None:
        self.inner = inner
        self._edges = edges
        self._kept = {NOTE, *kept}

    def __getattr__(self, name: str) -> Any:
        if name == "inner":
            raise AttributeError(name)
        return getattr(self.inner, name)

    @property
    def serde(self) -> Any:  # type: ignore[override]
        return self.inner.serde

    @property
    def config_specs(self) -> list[Any]:
        return self.inner.config_specs

    def get_next_version(self, current: Any, channel: None) -> Any:
        return self.inner.get_next_version(current, channel)

    def with_allowlist(self, extra_allowlist: Collection[tuple[str, ...]]) -> Saver:
        other = copy.copy(self)
        other.inner = self.inner.with_allowlist(extra_allowlist)
        return other

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return drive(self._get_tuple(config))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await adrive(self._get_tuple(config))

    def list(self, config: RunnableConfig | None, **options: Any) -> Iterator[CheckpointTuple]:
        return stream(each_item(Call.method(self.inner, "list", config, **options), self._listed))

    def alist(
        self, config: RunnableConfig | None, **options: Any
    ) -> AsyncIterator[CheckpointTuple]:
        return astream(each_item(Call.method(self.inner, "list", config, **options), self._listed))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return drive(self._put(config, checkpoint, metadata, new_versions))

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await adrive(self._put(config, checkpoint, metadata, new_versions))

    def put_writes(
        self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = ""
    ) -> None:
        drive(self._put_writes(config, writes, task_id, task_path))

    async def aput_writes(
        self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = ""
    ) -> None:
        await adrive(self._put_writes(config, writes, task_id, task_path))

    def get_transcript(self, *, config: RunnableConfig, **options: Any) -> Any:
        return drive(self._read("get_transcript", config, options))

    async def aget_transcript(self, *, config: RunnableConfig, **options: Any) -> Any:
        return await adrive(self._read("get_transcript", config, options))

    def get_delta_channel_history(self, *, config: RunnableConfig, **options: Any) -> Any:
        return drive(self._read("get_delta_channel_history", config, options))

    async def aget_delta_channel_history(self, *, config: RunnableConfig, **options: Any) -> Any:
        return await adrive(self._read("get_delta_channel_history", config, options))

    def delete_thread(self, thread_id: str) -> None:
        self.inner.delete_thread(thread_id)

    async def adelete_thread(self, thread_id: str) -> None:
        await self.inner.adelete_thread(thread_id)

    def _sealer(self, config: RunnableConfig) -> Sealer:
        return self._edges.sealer(str(config["configurable"]["thread_id"]))

    def _get_tuple(self, config: RunnableConfig) -> Steps[CheckpointTuple | None]:
        saved = yield Call.method(self.inner, "get_tuple", config)
        return saved and (yield from self._opened(saved))

    def _listed(self, saved: CheckpointTuple) -> Iterator[Any]:
        yield (yield from self._opened(saved))

    def _opened(self, saved: CheckpointTuple) -> Steps[CheckpointTuple]:
        stored = (saved.checkpoint["channel_values"], saved.pending_writes)
        values, writes = yield from self._sealer(saved.config).unseal(stored)
        checkpoint: Checkpoint = {**saved.checkpoint, "channel_values": values}
        return saved._replace(checkpoint=checkpoint, pending_writes=writes)

    def _read(
        self, method: str, config: RunnableConfig, options: Mapping[str, object]
    ) -> Steps[object]:
        stored = yield Call.method(self.inner, method, config=config, **options)
        return (yield from self._sealer(config).unseal(stored))

    def _put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        versions: ChannelVersions,
    ) -> Steps[RunnableConfig]:
        values = yield from self._sealed(config, list(checkpoint["channel_values"].items()))
        sealed = {**checkpoint, "channel_values": dict(values)}
        return (yield Call.method(self.inner, "put", config, sealed, metadata, versions))  # type: ignore[no-any-return]

    def _put_writes(
        self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str
    ) -> Steps[None]:
        sealed = yield from self._sealed(config, writes)
        put = _with_path(self.inner.put_writes, task_path)
        aput = _with_path(self.inner.aput_writes, task_path)
        yield Call(partial(put, config, sealed, task_id), partial(aput, config, sealed, task_id))

    def _sealed(self, config: RunnableConfig, writes: Writes) -> Steps[Writes]:
        # A channel's name is a cue to what it holds, as a key is.
        chosen = {i: {name: v} for i, (name, v) in enumerate(writes) if name not in self._kept}
        sealed = yield from offload_if_large(chosen, self._sealer(config).seal(chosen))
        return [
            (name, next(iter(sealed[index].values())) if index in sealed else value)
            for index, (name, value) in enumerate(writes)
        ]


def _with_path(put_writes: Callable[..., T], task_path: str) -> Callable[..., T]:
    """Older savers take no `task_path`."""
    takes_path = "task_path" in signature(put_writes).parameters
    return partial(put_writes, task_path=task_path) if takes_path else put_writes
