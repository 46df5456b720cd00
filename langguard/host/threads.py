"""Let the threads and executors that a node starts stay inside its guard.

Python gives a new thread an empty context. Inside a protected run, it gets a copy of its
starter's, as an asyncio task does. Anywhere else, threads start as they always did.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import Context, copy_context
from functools import cache, partial, wraps
from multiprocessing.pool import Pool, ThreadPool
from typing import ParamSpec, TypeVar

from langguard.host import private
from langguard.host.interception import stand_in

P = ParamSpec("P")
T = TypeVar("T")


@cache
def install() -> None:
    start = threading.Thread.start
    submit: Callable[..., Future[object]] = ThreadPoolExecutor.submit
    open_pool: Callable[..., None] = ThreadPool.__init__

    @wraps(start)
    def start_in_context(thread: threading.Thread) -> None:
        if stand_in.get() is not None:
            thread.run = partial(copy_context().run, thread.run)  # type: ignore[method-assign]
        start(thread)

    @wraps(submit)
    def submit_in_context(
        pool: ThreadPoolExecutor, work: Callable[..., object], /, *args: object, **kwargs: object
    ) -> Future[object]:
        if stand_in.get() is None:
            return submit(pool, work, *args, **kwargs)
        # The pool may start a worker now, which will go on to serve other requests.
        return Context().run(submit, pool, _in_this_context(work), *args, **kwargs)

    @wraps(open_pool)
    def open_outside_context(pool: ThreadPool, *args: object, **kwargs: object) -> None:
        Context().run(open_pool, pool, *args, **kwargs)

    ThreadPool.__init__ = open_outside_context  # type: ignore[method-assign,assignment]
    threading.Thread.start = start_in_context  # type: ignore[method-assign,assignment]
    ThreadPoolExecutor.submit = submit_in_context  # type: ignore[method-assign,assignment]
    for name in "apply_async", "_map_async", "imap", "imap_unordered":
        setattr(ThreadPool, name, _pooled_in_context(private(Pool, name)))


def _pooled_in_context(method: Callable[..., T]) -> Callable[..., T]:
    @wraps(method)
    def call(pool: ThreadPool, func: Callable[..., object], *args: object, **kwargs: object) -> T:
        work = func if stand_in.get() is None else _in_this_context(func)
        return method(pool, work, *args, **kwargs)

    return call


def _in_this_context(work: Callable[P, T]) -> Callable[P, T]:
    context = copy_context()
    return lambda *args, **kwargs: context.copy().run(work, *args, **kwargs)
