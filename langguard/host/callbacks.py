"""Keep LangChain's callbacks, tracers and cache away from a hidden call.

Several tracers patch every callback manager, and a model inside a user's function brings its own
callbacks. So the one function that gathers handlers is wrapped, and so is the look-up of the
global cache. Outside a hidden call both do what they did.
"""

import sys
import warnings
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import cache, wraps
from typing import ParamSpec
from uuid import UUID

from langchain_core.caches import BaseCache, InMemoryCache
from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager, manager
from langchain_core.globals import get_debug, get_llm_cache
from langchain_core.language_models import chat_models, llms
from langchain_core.runnables.config import RunnableConfig, var_child_runnable_config
from langchain_core.tracers import context as tracers
from langsmith import run_helpers

from langguard.host import HostChanged, private

P = ParamSpec("P")

# Code inside a hidden call may stream or meter its own steps, which takes these handlers.
_PLUMBING = (
    "langgraph.",
    "langchain_core.callbacks.usage",
    *(f"langchain_core.tracers.{name}" for name in ("event_stream", "log_stream", "root_")),
)

_TIMERS = "langgraph.pregel._retry"
"""Its handlers only note that something happened, so that a busy node does not time out as idle."""

_listeners: ContextVar[Sequence[BaseCallbackHandler] | None] = ContextVar("hidden", default=None)
_outside: ContextVar[Sequence[BaseCallbackHandler]] = ContextVar("outside", default=())


def handlers_of(config: RunnableConfig) -> list[BaseCallbackHandler]:
    callbacks = config.get("callbacks")
    return callbacks if isinstance(callbacks, list) else callbacks.handlers if callbacks else []


def wants_tokens(config: RunnableConfig) -> bool:
    """Whether a handler is there for which LangChain would stream a model, even under `invoke`."""
    private(private(chat_models, "_StreamingCallbackHandler"), "tap_output_iter")
    return any(hasattr(handler, "tap_output_iter") for handler in handlers_of(config))


def ask_for_tokens(handler: BaseCallbackHandler) -> None:
    """Make LangChain stream models for `handler`. It does so for any that has these two methods."""
    vars(handler).update(tap_output_iter=_untapped, tap_output_aiter=_untapped)
    if not isinstance(handler, private(chat_models, "_StreamingCallbackHandler")):
        raise HostChanged("tap_output_aiter")


def _untapped(run_id: UUID, output: object) -> object:
    return output


def is_plumbing(handler: BaseCallbackHandler) -> bool:
    """Whether the program itself runs on what `handler` hears, as streams and histories do."""
    return type(handler).__module__.startswith(_PLUMBING)


def is_hidden() -> bool:
    return _listeners.get() is not None


def listening(config: RunnableConfig) -> bool:
    """Whether anyone would hear a callback. If not, their whole cost can be saved."""
    if handlers_of(config) or get_debug() or BaseCallbackManager([]).handlers:
        return True
    for variable, _, _, environment_name in private(tracers, "_configure_hooks"):
        if environment_name or variable.get() is not None:
            return True
    return bool(private(tracers, "_tracing_v2_is_enabled")())


def hide_from_callbacks(
    outer: RunnableConfig, config: RunnableConfig, listeners: Sequence[BaseCallbackHandler]
) -> None:
    """From here on in the current context, only `listeners` hear of calls."""
    _wrap_once()
    _listeners.set(listeners)
    _outside.set(
        [*_outside.get(), *handlers_of(outer), *handlers_of(var_child_runnable_config.get() or {})]
    )
    var_child_runnable_config.set(config)
    tracers.tracing_v2_callback_var.set(None)
    for variable, *_ in private(tracers, "_configure_hooks"):
        variable.set(None)
    private(run_helpers, "_set_tracing_context")({"enabled": False, "parent": None})
    if otel := sys.modules.get("opentelemetry.context"):  # for instrumentors of providers' SDKs
        otel.attach(otel.set_value(private(otel, "_SUPPRESS_INSTRUMENTATION_KEY"), True))


@cache
def mute_parsed_warning() -> None:
    """Streamed structured output from OpenAI sets off a warning that quotes the raw answer."""
    warnings.filterwarnings("ignore", r"(?s)Pydantic serializer warnings.*field_name='parsed'")


@cache
def _wrap_once() -> None:
    gather = private(manager, "_configure")
    for module in chat_models, llms:
        private(module, "get_llm_cache")
        vars(module)["get_llm_cache"] = _cache_unless_hidden
    vars(manager)["_configure"] = _only_listeners(gather)


def _only_listeners(gather: Callable[P, BaseCallbackManager]) -> Callable[P, BaseCallbackManager]:
    @wraps(gather)
    def configure(*args: P.args, **kwargs: P.kwargs) -> BaseCallbackManager:
        made = gather(*args, **kwargs)
        if (listeners := _listeners.get()) is not None:
            for handlers in made.handlers, made.inheritable_handlers:
                outside = _outside.get()
                inner = [each for each in handlers if is_plumbing(each) and each not in outside]
                timers = {id(each): each for each in outside if type(each).__module__ == _TIMERS}
                handlers[:] = [*listeners, *inner, *timers.values()]
        return made

    return configure


def _cache_unless_hidden() -> BaseCache | None:
    """The application's cache would keep drafts, and replay a rejected one."""
    kept = get_llm_cache()
    return kept if kept is None or _listeners.get() is None else InMemoryCache()
