"""Run a model, judge, retriever or tool where no stream, callback, trace or cache sees it."""

import warnings
from collections.abc import Callable
from contextvars import Context, ContextVar, copy_context
from functools import cache
from typing import Any

from langchain_core.caches import BaseCache
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.globals import get_debug, get_llm_cache, set_llm_cache
from langchain_core.runnables.config import RunnableConfig, var_child_runnable_config
from langchain_core.tracers import context as tracers
from langchain_core.tracers.stdout import ConsoleCallbackHandler
from langsmith import run_helpers

# With these, a graph inside the hidden call would checkpoint and stream through its parent,
# and a guard inside it would take the request for its own.
_OUTER = ("__pregel_checkpointer", "__pregel_stream", "__langguard")

_hidden = ContextVar("hidden", default=False)


def hide(
    config: RunnableConfig, handlers: list[BaseCallbackHandler] | None = None
) -> tuple[RunnableConfig, Context]:
    """A config and a context under which only `handlers` hear of a call."""
    given = config.get("configurable") or {}
    configurable = {key: value for key, value in given.items() if not key.startswith(_OUTER)}
    handlers = [] if handlers is None else handlers
    if get_debug():
        handlers.append(_MutedConsole())
    hidden: Any = {**config, "callbacks": handlers, "configurable": configurable}
    hidden.pop("run_id", None)
    hidden.pop("run_name", None)
    context = copy_context()
    context.run(_enter, hidden)
    if (kept := get_llm_cache()) is not None and not isinstance(kept, _SkipsHiddenCalls):
        set_llm_cache(_SkipsHiddenCalls(kept))
    _mute_parsed_warning()
    return hidden, context


def filter_writer(
    hidden: RunnableConfig, send: Callable[[Any, Callable[[Any], None]], None]
) -> None:
    """Pass what the hidden call writes to the `custom` stream through `send(event, write)`."""
    configurable = hidden["configurable"]
    if runtime := configurable.get("__pregel_runtime"):
        writer = runtime.stream_writer
        configurable["__pregel_runtime"] = runtime.override(stream_writer=lambda e: send(e, writer))


class _MutedConsole(ConsoleCallbackHandler):
    """Under `set_debug(True)`, LangChain adds a console to every call that has none."""

    def __init__(self) -> None:
        super().__init__()
        self.function_callback = lambda text: None


@cache
def _mute_parsed_warning() -> None:
    """Streamed structured output from OpenAI sets off a warning that quotes the raw answer."""
    warnings.filterwarnings("ignore", r"(?s)Pydantic serializer warnings.*field_name='parsed'")


def _enter(config: RunnableConfig) -> None:
    _hidden.set(True)
    var_child_runnable_config.set(config)
    tracers.tracing_v2_callback_var.set(None)
    for variable, *_ in tracers._configure_hooks:
        variable.set(None)
    run_helpers._set_tracing_context({"enabled": False, "parent": None})


class _SkipsHiddenCalls(BaseCache):
    """The application's global cache, which would keep drafts and replay a rejected one.

    A model inside a user's function is out of reach, so the cache itself has to stand aside.
    """

    def __init__(self, cache: BaseCache) -> None:
        self.cache = cache

    def lookup(self, prompt: str, llm_string: str) -> Any:
        return None if _hidden.get() else self.cache.lookup(prompt, llm_string)

    async def alookup(self, prompt: str, llm_string: str) -> Any:
        return None if _hidden.get() else await self.cache.alookup(prompt, llm_string)

    def update(self, prompt: str, llm_string: str, return_val: Any) -> None:
        if not _hidden.get():
            self.cache.update(prompt, llm_string, return_val)

    async def aupdate(self, prompt: str, llm_string: str, return_val: Any) -> None:
        if not _hidden.get():
            await self.cache.aupdate(prompt, llm_string, return_val)

    def clear(self, **kwargs: Any) -> None:
        self.cache.clear(**kwargs)

    async def aclear(self, **kwargs: Any) -> None:
        await self.cache.aclear(**kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("cache"), name)
