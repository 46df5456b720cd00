"""See through the wrappers that LangChain puts around a chat model."""

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableParallel, RunnableSequence, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.configurable import DynamicRunnable
from langchain_core.tools import BaseTool

from langguard.core.trace import handlers_of

STRUCTURED = "ls_structured_output_format"
"""The keyword that `with_structured_output` binds."""


def chat_model_in(runnable: object) -> BaseChatModel | None:
    """The model, if `runnable` is one with nothing but bindings, retries or fallbacks around it."""
    if isinstance(runnable, RunnableBindingBase):
        return chat_model_in(runnable.bound)
    if isinstance(runnable, DynamicRunnable):
        return chat_model_in(runnable.default)
    if isinstance(runnable, RunnableWithFallbacks):
        return chat_model_in(runnable.runnable)
    return runnable if isinstance(runnable, BaseChatModel) else None


def picks_model(runnable: object) -> bool:
    """Whether this is what `init_chat_model` gives, to build the model from each call's config."""
    return type(runnable).__name__ == "_ConfigurableModel"


def wrapped_by(runnable: object) -> list[Any]:
    """The runnables that `runnable` hands its input to."""
    if isinstance(runnable, RunnableBindingBase):
        return [runnable.bound]
    if isinstance(runnable, RunnableWithFallbacks):
        return list(runnable.runnables)
    return list(runnable.steps__.values()) if isinstance(runnable, RunnableParallel) else []


def is_structured(runnable: object) -> bool:
    if isinstance(runnable, RunnableBindingBase):
        return STRUCTURED in runnable.kwargs or is_structured(runnable.bound)
    return isinstance(runnable, RunnableWithFallbacks) and is_structured(runnable.runnable)


def silenced(runnable: Any, taken: list[BaseCallbackHandler]) -> Any:
    """A copy with no cache and no callbacks of its own. Those are added to `taken`."""
    changes: dict[str, Any]
    callbacks: Any = None
    if isinstance(runnable, BaseChatModel):
        callbacks = runnable.callbacks
        quiet = not (callbacks or runnable.verbose or runnable.cache)
        changes = {} if quiet else {"callbacks": None, "verbose": False, "cache": False}
    elif isinstance(runnable, BaseTool):
        loud = runnable.callbacks or runnable.verbose
        changes = {"callbacks": None, "verbose": False} if loud else {}
    elif isinstance(runnable, RunnableBindingBase):
        config = dict(runnable.config)
        callbacks = config.pop("callbacks", None)
        changes = {"bound": silenced(runnable.bound, taken), "config": config}
    elif isinstance(runnable, DynamicRunnable):
        changes = {"default": silenced(runnable.default, taken)}
    elif isinstance(runnable, RunnableWithFallbacks):
        first, *rest = (silenced(each, taken) for each in runnable.runnables)
        changes = {"runnable": first, "fallbacks": rest}
    elif type(runnable) is RunnableSequence:
        first, *middle, last = (silenced(each, taken) for each in runnable.steps)
        changes = {"first": first, "middle": middle, "last": last}
    else:
        return runnable
    found: Any = {"callbacks": callbacks}
    taken += [handler for handler in handlers_of(found) if handler not in taken]
    return runnable.model_copy(update=changes) if changes else runnable
