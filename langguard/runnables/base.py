"""What the package's runnables have in common."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing
from typing import Any, ClassVar, TypeAlias

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ensure_config, merge_configs
from langchain_core.runnables.schema import StreamEvent

from langguard.core.run.context import in_run_context
from langguard.core.run.trace import DEFERRED_INPUT
from langguard.core.support import steps
from langguard.core.support.steps import Flow

Step: TypeAlias = Runnable[Any, Any]
"""A step of a pipe. Only the user's code knows what it takes and gives."""


class StepRunnable(Runnable[Any, Any]):
    """A runnable that does not stream, written once for sync and async."""

    def serve(self, value: object, config: RunnableConfig) -> Flow[object]:
        """Return the output."""
        raise NotImplementedError

    def invoke(self, input: object, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return steps.drive(self.serve(input, ensure_config(config)))

    async def ainvoke(
        self, input: object, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Any:
        return await steps.adrive(self.serve(input, ensure_config(config)))


class FlowRunnable(Runnable[Any, Any]):
    """A runnable whose `invoke`, `stream` and their async forms all run one generator."""

    owns_placeholders: ClassVar[bool] = False
    """False if it may get placeholders from an input guard before it in a plain sequence."""

    def serve(
        self, value: object, config: RunnableConfig, streaming: bool, kwargs: dict[str, object]
    ) -> Flow[object]:
        """Return the output, and if `streaming`, also yield it in pieces."""
        raise NotImplementedError

    def flow(
        self, value: object, config: RunnableConfig, streaming: bool, **kwargs: object
    ) -> Flow[object]:
        """Run `serve` as part of a request. Handlers of the wrapped runnable hear this run."""
        if callbacks := vars(self).get("callbacks"):
            config = merge_configs(config, {"callbacks": callbacks})
        return in_run_context(
            config,
            lambda c: self.serve(value, c, streaming, kwargs),
            owns_placeholders=self.owns_placeholders,
        )

    def invoke(self, input: object, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return steps.drive(self.flow(input, ensure_config(config), False, **kwargs))

    async def ainvoke(
        self, input: object, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Any:
        return await steps.adrive(self.flow(input, ensure_config(config), False, **kwargs))

    def stream(
        self, input: object, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Any]:
        return steps.stream(self.flow(input, ensure_config(config), True, **kwargs))

    def astream(
        self, input: object, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncGenerator[Any, None]:
        return steps.astream(self.flow(input, ensure_config(config), True, **kwargs))


class RunnableWrapper(FlowRunnable):
    """Has the input and output types of the runnable inside it."""

    inner: Runnable[Any, Any]

    @property
    def InputType(self) -> type[object]:
        return self.inner.InputType

    @property
    def OutputType(self) -> type[object]:
        return self.inner.OutputType


class HidesInput(Runnable[Any, Any]):
    """LangChain copies the caller's raw input into the first event; this takes it out again."""

    def astream_events(self, *args: Any, **kwargs: Any) -> Any:
        events: Any = super().astream_events(*args, **kwargs)
        return events if kwargs.get("version") == "v3" else _without_input(events)


async def _without_input(events: AsyncGenerator[StreamEvent, None]) -> AsyncIterator[StreamEvent]:
    first = True
    async with aclosing(events):
        async for event in events:
            if first:
                event["data"]["input"] = dict(DEFERRED_INPUT)
            first = False
            yield event
