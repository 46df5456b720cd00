"""What the package's runnables have in common."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing
from typing import Any, ClassVar

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ensure_config, merge_configs

from langguard.core.run.context import in_run_context
from langguard.core.run.trace import DEFERRED_INPUT
from langguard.core.support import steps
from langguard.core.support.steps import Flow


class StepRunnable(Runnable[Any, Any]):
    """A runnable that does not stream, written once for sync and async."""

    def serve(self, value: Any, config: RunnableConfig) -> Flow[Any]:
        raise NotImplementedError

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return steps.drive(self.serve(input, ensure_config(config)))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await steps.adrive(self.serve(input, ensure_config(config)))


class FlowRunnable(Runnable[Any, Any]):
    """A runnable whose four ways of being called are all one generator."""

    owns_placeholders: ClassVar[bool] = False
    """False if an input guard beside it in a plain sequence may have issued its placeholders."""

    def serve(self, value: Any, config: RunnableConfig, streaming: bool, kwargs: Any) -> Flow[Any]:
        """Return the output, and if `streaming`, also yield it in pieces."""
        raise NotImplementedError

    def flow(self, value: Any, config: RunnableConfig, streaming: bool, **kwargs: Any) -> Flow[Any]:
        """`serve`, as part of a request, and heard by the callbacks of what it hides."""
        if callbacks := vars(self).get("callbacks"):
            config = merge_configs(config, {"callbacks": callbacks})
        return in_run_context(
            config,
            lambda c: self.serve(value, c, streaming, kwargs),
            owns_placeholders=self.owns_placeholders,
        )

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return steps.drive(self.flow(input, ensure_config(config), False, **kwargs))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await steps.adrive(self.flow(input, ensure_config(config), False, **kwargs))

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Any]:
        return steps.stream(self.flow(input, ensure_config(config), True, **kwargs))

    def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncGenerator[Any, None]:
        return steps.astream(self.flow(input, ensure_config(config), True, **kwargs))


class RunnableWrapper(FlowRunnable):
    """Takes and gives what the runnable inside it does."""

    inner: Any

    @property
    def InputType(self) -> Any:
        return self.inner.InputType

    @property
    def OutputType(self) -> Any:
        return self.inner.OutputType


class HidesInput(Runnable[Any, Any]):
    """LangChain copies the caller's raw input into the first event; this takes it out again."""

    def astream_events(self, *args: Any, **kwargs: Any) -> Any:
        events: Any = super().astream_events(*args, **kwargs)
        return events if kwargs.get("version") == "v3" else _without_input(events)


async def _without_input(events: Any) -> AsyncIterator[Any]:
    first = True
    async with aclosing(events):
        async for event in events:
            if first:
                event["data"]["input"] = dict(DEFERRED_INPUT)
            first = False
            yield event
