"""Steps that run beside the caller's, or off its event loop."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import is_dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from langguard.core.redaction.attachments import attachment_in
from langguard.core.support.steps import Call, Steps, adrive, drive, in_thread, on_worker

T = TypeVar("T")

# In characters. The built-in guardrails take a few milliseconds for `_INLINE` of them.
_INLINE = 3_000
_LARGE = 100_000
_PER_ITEM = 20


class Job(Generic[T]):
    """Steps under way on a thread, or in a task if the caller is async."""

    def __init__(self, future: Any) -> None:
        self._future = future
        future.add_done_callback(lambda done: done.cancelled() or done.exception())

    @classmethod
    def start(cls, steps: Steps[T]) -> Steps["Job[T]"]:
        async def as_task() -> asyncio.Task[T]:
            return asyncio.ensure_future(adrive(steps))

        return cls((yield Call(lambda: in_thread(partial(drive, steps)), as_task)))

    @property
    def done(self) -> bool:
        return self._future.done()  # type: ignore[no-any-return]

    def when_done(self, callback: Callable[[], None]) -> None:
        self._future.add_done_callback(lambda _: callback())

    def result(self) -> Call:
        return Call(self._future.result, lambda: self._future)

    def cancel(self, patience: float = 0) -> Call:
        """A task is cancelled. A thread has to stop by itself, and gets `patience` seconds."""

        async def cancel_task() -> None:
            self._future.cancel()
            await asyncio.wait([self._future], timeout=patience)

        return Call(partial(wait, [self._future], patience), cancel_task)


class Signal:
    """Wakes one waiter, sync or async, from any thread."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._wake: Callable[[], object] = lambda: None

    def set(self) -> None:
        self._event.set()
        with suppress(RuntimeError):  # the waiter's loop has closed
            self._wake()

    def wait(self) -> Steps[None]:
        async def on_the_loop() -> None:
            woken = asyncio.Event()
            self._wake = partial(asyncio.get_running_loop().call_soon_threadsafe, woken.set)
            if not self._event.is_set():
                await woken.wait()

        yield Call(self._event.wait, on_the_loop)
        self._event.clear()


def offload_if_large(value: object, steps: Steps[T]) -> Steps[T]:
    """`steps`, which work on `value`. If that is much, an async caller has a thread do it.

    Large values share one thread, so that they cannot crowd out short checks.
    """
    size = _size(value)
    return steps if size < _INLINE else _off_loop(steps, 256 if size < _LARGE else 1)


def _off_loop(steps: Steps[T], workers: int) -> Steps[T]:
    def advance(resume: Callable[[Any], Call], value: object) -> tuple[Call | None, Any]:
        try:
            return resume(value), None
        except StopIteration as done:
            return None, done.value

    work = partial(advance, steps.send, None)
    while True:
        call, result = yield Call(work, partial(on_worker, work, workers=workers))
        if call is None:
            return result  # type: ignore[no-any-return]
        try:
            work = partial(advance, steps.send, (yield call))
        except GeneratorExit:
            raise
        except BaseException as error:
            work = partial(advance, steps.throw, error)


def _size(value: object) -> int:
    """Roughly how much text `value` holds, counted no further than `_LARGE`."""
    size = 0
    waiting = [value]
    while waiting and size < _LARGE:
        item = waiting.pop()
        if isinstance(item, str | bytes):
            size += len(item)
            continue
        if isinstance(item, dict) and attachment_in(item):  # even a small file is slow to read
            return _LARGE
        if isinstance(item, BaseModel) or is_dataclass(item):
            item = [each for each in getattr(item, "__dict__", {}).values() if each]
        if isinstance(item, list | tuple | set | dict | Mapping):
            size += len(item) * _PER_ITEM
            if size < _LARGE:
                waiting += item.values() if isinstance(item, Mapping) else item
    return size
