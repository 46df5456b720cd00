"""Logic written once for sync and async: a generator yields calls, and a driver makes them."""

import asyncio
import os
import threading
import types
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import Context, copy_context
from functools import cache, partial
from inspect import iscoroutinefunction
from typing import Any, NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")
_END = object()


class Call(NamedTuple):
    """Work that may block, in its sync form, its async form or both."""

    run: Callable[[], object] | None
    arun: Callable[[], Awaitable[object]] | None = None
    timeout: float | None = None
    context: Context | None = None

    @classmethod
    def method(cls, target: object, name: str, /, *args: object, **kwargs: object) -> "Call":
        """Call `target.name` or `target.aname`, as LangChain pairs them."""
        run = getattr(target, name, None)
        arun = getattr(target, f"a{name}", None)
        return cls(run and partial(run, *args, **kwargs), arun and partial(arun, *args, **kwargs))

    @classmethod
    def function(cls, function: Callable[..., Any], /, *args: object, **kwargs: object) -> "Call":
        """Call a user's function, whether it is sync or async."""
        bound = partial(function, *args, **kwargs)
        forms = function, type(function).__call__
        return cls(None, bound) if any(map(iscoroutinefunction, forms)) else cls(bound)

    def within(self, context: Context | None) -> "Call":
        return Call(self.run, self.arun, self.timeout, context)


Steps: TypeAlias = Generator[Call, Any, T]
"""A generator that yields each `Call`, is sent its result, and returns a `T`."""
Flow: TypeAlias = Generator[Any, Any, T]
"""Steps that also yield output: whatever is not a `Call` goes to the reader of the stream."""


def result_of(call: Call) -> Steps[Any]:
    return (yield call)


class Abandoned(BaseException):
    """The reader left. Unlike `GeneratorExit`, this lets a flow make calls while it cleans up."""


# Each driver throws outside its `except` block, or the raw error would become the
# `__context__` of whatever the steps raise in its place.


def drive(steps: Steps[T]) -> T:
    """Run `steps` to its end, blocking on each call."""
    resume: Callable[[Any], Call] = steps.send
    value: object = None
    while True:
        try:
            call = resume(value)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        try:
            value = perform(call)
            resume = steps.send
        except BaseException as error:
            value = error
            resume = steps.throw


async def adrive(steps: Steps[T]) -> T:
    """Run `steps` to its end, keeping the event loop free."""
    resume: Callable[[Any], Call] = steps.send
    value: object = None
    while True:
        try:
            call = resume(value)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        try:
            value = await aperform(call)
            resume = steps.send
        except BaseException as error:
            value = error
            resume = steps.throw


def stream(flow: Flow[object]) -> Generator[Any, None, None]:
    """Run `flow`, blocking on each call, and yield its output."""
    resume: Callable[[Any], object] = flow.send
    value: object = None
    while True:
        try:
            step = resume(value)
        except (StopIteration, Abandoned):
            return
        try:
            value = perform(step) if type(step) is Call else (yield step)
            resume = flow.send
        except BaseException as error:
            value = Abandoned() if type(error) is GeneratorExit else error
            resume = flow.throw


async def astream(flow: Flow[object]) -> AsyncGenerator[Any, None]:
    """Run `flow`, keeping the event loop free, and yield its output."""
    resume: Callable[[Any], object] = flow.send
    value: object = None
    while True:
        try:
            step = resume(value)
        except (StopIteration, Abandoned):
            return
        try:
            value = await aperform(step) if type(step) is Call else (yield step)
            resume = flow.send
        except BaseException as error:
            value = Abandoned() if type(error) is GeneratorExit else error
            resume = flow.throw


def perform(call: Call) -> Any:
    """Make `call` for a sync caller, even if it has only an async form."""
    run, _, timeout, context = call
    if run is None:
        # A thread of its own, because the caller may be inside a running loop.
        return in_thread(lambda: asyncio.run(aperform(call))).result()
    if timeout is not None:
        return in_thread(run, context).result(timeout)
    return run() if context is None else context.run(run)


async def aperform(call: Call) -> Any:
    """Make `call` for an async caller. One with only a sync form runs on a thread."""
    run, arun, timeout, context = call
    work: Awaitable[object]
    if arun is not None:
        work = arun() if context is None else _within(context, context.run(arun))
    elif timeout is None:
        assert run is not None
        work = on_worker(run, context)
    else:
        # Work that hangs past its timeout must not use up the pool.
        assert run is not None
        work = asyncio.wrap_future(in_thread(run, context))
    if timeout is None:
        return await work
    async with asyncio.timeout(timeout):
        return await work


@types.coroutine
def _within(context: Context, work: Awaitable[T]) -> Generator[object, object, T]:
    """Await `work` in `context`, without the cost of a task for every streamed chunk."""
    steps = work.__await__()
    resume: Callable[[Any], object] = steps.send
    value: object = None
    while True:
        try:
            pending = context.run(resume, value)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        try:
            value = yield pending
            resume = steps.send
        except BaseException as error:
            value = error
            resume = steps.throw


async def on_worker(
    work: Callable[[], T], context: Context | None = None, *, workers: int = 256
) -> T:
    """Do `work` on a pool of our own: the loop's is so small that a few slow checks fill it."""
    context = copy_context() if context is None else context.copy()
    return await asyncio.wrap_future(_pool(workers, os.getpid()).submit(context.run, work))


@cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, "langguard")


def in_thread(work: Callable[[], T], context: Context | None = None) -> Future[T]:
    """Start `work` on a daemon thread, so that one that never returns cannot hold up exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    context = copy_context() if context is None else context.copy()
    threading.Thread(target=context.run, args=(run,), daemon=True).start()
    return future


def passed_through(flow: Flow[T], handle: Callable[[Any], Iterable[object]]) -> Flow[T]:
    """Run `flow`, and in place of each piece of its output, yield from what `handle` gives."""
    resume: Callable[[Any], object] = flow.send
    value: object = None
    while True:
        try:
            step = resume(value)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        try:
            value = None
            resume = flow.send
            if type(step) is Call:
                value = yield step
            else:
                yield from handle(step)
        except BaseException as error:
            value = error
            resume = flow.throw


def in_context(context: Context, flow: Flow[T]) -> Flow[T]:
    """Run `flow`, and those of its calls that name no other, in `context`."""
    resume: Callable[[Any], object] = flow.send
    value: object = None
    while True:
        try:
            step = context.run(resume, value)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        if type(step) is Call and step.context is None:
            step = step.within(context)
        try:
            value = yield step
            resume = flow.send
        except BaseException as error:
            value = error
            resume = flow.throw


def each_item(call: Call, handle: Callable[[Any], Iterable[object]]) -> Flow[None]:
    """Pull the stream that `call` opens, and yield from what `handle` makes of each item."""

    async def start() -> object:
        assert call.arun is not None
        return call.arun()

    items = yield Call(call.run, start, context=call.context)
    pull = Call(partial(next, items, _END), partial(anext, items, _END), context=call.context)
    item = None
    try:
        while (item := (yield pull)) is not _END:
            yield from handle(item)
    finally:
        if item is not _END:
            close = getattr(items, "close", lambda: None), getattr(items, "aclose", None)
            yield Call(*close, context=call.context)
