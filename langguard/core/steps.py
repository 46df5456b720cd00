"""Logic written once for sync and async: a generator yields calls, and a driver makes them."""

import asyncio
import contextvars
import functools
import threading
from collections.abc import Awaitable, Callable, Generator
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")


class Call(NamedTuple):
    """Work that may block, in its sync form, its async form or both."""

    run: Callable[[], Any] | None
    arun: Callable[[], Awaitable[Any]] | None = None
    timeout: float | None = None

    @classmethod
    def method(cls, target: Any, name: str, /, *args: Any, **kwargs: Any) -> "Call":
        """Call `target.name` or `target.aname`, as LangChain pairs them."""
        forms = getattr(target, name, None), getattr(target, f"a{name}", None)
        run, arun = (form and functools.partial(form, *args, **kwargs) for form in forms)
        return cls(run, arun)


Steps: TypeAlias = Generator[Call, Any, T]


def drive(steps: Steps[T]) -> T:
    """Run `steps` to its end, blocking on each call."""
    try:
        call = next(steps)
        while True:
            try:
                value = perform(call)
            except BaseException as error:
                call = steps.throw(error)
            else:
                call = steps.send(value)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]


async def adrive(steps: Steps[T]) -> T:
    """Run `steps` to its end, keeping the event loop free."""
    try:
        call = next(steps)
        while True:
            try:
                value = await aperform(call)
            except BaseException as error:
                call = steps.throw(error)
            else:
                call = steps.send(value)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]


def perform(call: Call) -> Any:
    if call.run is None:
        # A thread of its own, because the caller may be inside a running loop.
        return in_thread(lambda: asyncio.run(aperform(call))).result()
    if call.timeout is None:
        return call.run()
    return in_thread(call.run).result(call.timeout)


async def aperform(call: Call) -> Any:
    if call.arun is not None:
        work = call.arun()
    else:
        assert call.run is not None
        # Work that hangs past its timeout must not use up the loop's small pool.
        pooled = call.timeout is None
        work = asyncio.to_thread(call.run) if pooled else asyncio.wrap_future(in_thread(call.run))
    return await (work if call.timeout is None else asyncio.wait_for(work, call.timeout))


def in_thread(work: Callable[[], T]) -> Future[T]:
    """Start `work` on a daemon thread, so that one that never returns cannot hold up exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return future
