"""Call one guardrail: hidden, off the event loop, within its time."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from langchain_core.runnables.config import RunnableConfig

from langguard.core import trace
from langguard.core.guardrail import Guardrail
from langguard.core.hidden import hide
from langguard.core.redactor import Redactor, caller_loop
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.core.run import Run
from langguard.core.steps import Call, Steps, in_thread

T = TypeVar("T")

# From here on even the built-ins take about a millisecond.
_INLINE_CHARS = 20_000


def validate(guardrail: Guardrail, request: Request, run: Run) -> Steps[Result]:
    if _is_quick(guardrail, len(request.text)):
        result = guardrail.validate(request)
    else:

        def call(config: RunnableConfig) -> Call:
            return guardrail.call(request.replace(config=config))

        result = yield from _out_of_sight(guardrail, call, run, request.config)
    if not isinstance(result, Result):
        why = f"the guardrail is broken: it returned {type(result).__name__}, not a Result"
        return Result("error", why)
    return result


def with_redactor(
    redactor: Redactor, work: Callable[[], T], size: int, run: Run, config: RunnableConfig
) -> Steps[T]:
    """Do `work`, which calls the redactor's `find` on about `size` characters."""
    if not redactor.is_async and _is_quick(redactor, size):
        return work()

    async def beside_the_loop() -> T:
        caller_loop.set(asyncio.get_running_loop())
        return await asyncio.wrap_future(in_thread(work))

    call = Call(work, beside_the_loop if redactor.is_async else None)
    return (yield from _out_of_sight(redactor, lambda _: call, run, config))  # type: ignore[no-any-return]


def _is_quick(guardrail: Guardrail, size: int) -> bool:
    return not guardrail.blocking and guardrail.timeout is None and size < _INLINE_CHARS


def _out_of_sight(
    guardrail: Guardrail, call: Callable[[RunnableConfig], Call], run: Run, config: RunnableConfig
) -> Steps[Any]:
    replies = trace.Replies()
    hidden, context = hide(config, [replies])
    try:
        return (yield call(hidden)._replace(timeout=guardrail.timeout, context=context))
    finally:
        if replies.messages:
            run.count(replies.messages, judge=True)
            yield from trace.announce_usage(config, guardrail.name, replies.messages)
