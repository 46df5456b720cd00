"""Mask what a run tells its tracers, and what it sends to the streams that its caller reads."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, TypeAlias

from langchain_core.callbacks import BaseCallbackHandler, manager
from langchain_core.runnables import RunnableConfig
from langchain_core.tracers import event_stream, log_stream

from langguard.host import private
from langguard.host.callbacks import handlers_of, is_hidden, is_plumbing
from langguard.host.tasks import with_streams_through

Mask: TypeAlias = Callable[[Any], Any]

_mask: ContextVar[Mask | None] = ContextVar("mask_for_tracers", default=None)
_NO_CONTENT = frozenset(
    {"run_id", "parent_run_id", "tags", "metadata", "name", "tool_call_id"}
    | {"invocation_params", "options"}
)


def mask_tracers(mask: Mask) -> None:
    """From here on in the current context, tracers get `mask(payload)` for each payload."""
    _wrap_once()
    _mask.set(mask)


def mask_streams(config: RunnableConfig, mask: Mask) -> dict[str, Any]:
    """Mask the streams that began outside a run, such as a parent graph's or `astream_events`.

    Returns keys for the run's `configurable`.
    """
    for handler in handlers_of(config):
        if isinstance(handler, private(event_stream, "_AstreamEventsCallbackHandler")):
            _pass_through(handler, "_send", lambda event, kind: (_masked_event(event, mask), kind))
        elif isinstance(handler, log_stream.LogStreamCallbackHandler):
            _pass_through(handler, "send", lambda *operations: mask(operations))
        elif type(handler).__module__.startswith("langgraph.") and hasattr(handler, "stream"):
            _pass_through(handler, "stream", lambda chunk: (mask(chunk),))
    return with_streams_through(config, mask)


def _pass_through(handler: object, name: str, change: Callable[..., tuple[object, ...]]) -> None:
    send = private(handler, name)
    setattr(handler, name, lambda *args: send(*change(*args)))


def _masked_event(event: dict[str, object], mask: Mask) -> dict[str, object]:
    return {**event, "data": mask(event["data"])}


@cache
def _wrap_once() -> None:
    handle = private(manager, "handle_event")
    ahandle = private(manager, "ahandle_event")

    @wraps(handle)
    def handle_event(
        handlers: list[BaseCallbackHandler],
        event: str,
        ignore: str | None,
        /,
        *args: object,
        **kwargs: object,
    ) -> None:
        for group, given, keywords in _payloads(handlers, event, args, kwargs):
            handle(group, event, ignore, *given, **keywords)

    @wraps(ahandle)
    async def ahandle_event(
        handlers: list[BaseCallbackHandler],
        event: str,
        ignore: str | None,
        /,
        *args: object,
        **kwargs: object,
    ) -> None:
        for group, given, keywords in _payloads(handlers, event, args, kwargs):
            await ahandle(group, event, ignore, *given, **keywords)

    vars(manager).update(handle_event=handle_event, ahandle_event=ahandle_event)


def _payloads(
    handlers: list[BaseCallbackHandler],
    event: str,
    args: tuple[object, ...],
    kwargs: dict[str, Any],
) -> list[tuple[list[BaseCallbackHandler], tuple[object, ...], dict[str, object]]]:
    """Each group of handlers, and the arguments that it is to get."""
    mask = _mask.get()
    tracers = [] if mask is None or is_hidden() else [h for h in handlers if not is_plumbing(h)]
    if mask is None or not tracers:
        return [(handlers, args, kwargs)]
    # The first argument of these describes the runnable, or names the event.
    kept = int(event.endswith("_start") or event == "on_custom_event")
    plumbing = [each for each in handlers if is_plumbing(each)]
    chunk = kwargs.get("chunk") if event == "on_llm_new_token" else None
    if chunk is not None and (message := getattr(chunk, "message", None)) is not None:
        # A few characters are too little for a detector, so only the message is masked.
        if (masked := mask(message)) is message:
            return [(handlers, args, kwargs)]
        shown = kwargs | {
            "chunk": type(chunk)(message=masked, generation_info=chunk.generation_info)
        }
        if "token" in kwargs:  # the sync manager names it, and the async one does not
            return [(plumbing, args, kwargs), (tracers, args, shown | {"token": masked.content})]
        return [(plumbing, args, kwargs), (tracers, (masked.content,), shown)]
    shown = {key: item if key in _NO_CONTENT else mask(item) for key, item in kwargs.items()}
    return [(plumbing, args, kwargs), (tracers, (*args[:kept], *mask(args[kept:])), shown)]
