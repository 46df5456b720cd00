"""See through the wrappers that LangChain puts around a chat model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import (
    Runnable,
    RunnableAssign,
    RunnableParallel,
    RunnableSequence,
    RunnableWithFallbacks,
)
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.configurable import DynamicRunnable

from langguard.host.callbacks import handlers_of
from langguard.host.parts import structured_keyword

T = TypeVar("T")


def wrapped_by(runnable: object) -> Sequence[Runnable[Any, Any]]:
    """The runnables that `runnable` hands its input to."""
    if isinstance(runnable, RunnableBindingBase):
        return [runnable.bound]
    if isinstance(runnable, DynamicRunnable):
        return [runnable.default]
    if isinstance(runnable, RunnableWithFallbacks):
        return list(runnable.runnables)
    return list(runnable.steps__.values()) if isinstance(runnable, RunnableParallel) else []


def parts_in(runnable: object) -> Sequence[Runnable[Any, Any]]:
    if isinstance(runnable, RunnableAssign):
        return [runnable.mapper]
    return runnable.steps if type(runnable) is RunnableSequence else wrapped_by(runnable)


def chat_model_in(runnable: object) -> BaseChatModel | None:
    """The model, if `runnable` is one with nothing but bindings, retries or fallbacks around it."""
    if isinstance(runnable, BaseChatModel):
        return runnable
    inner = [] if isinstance(runnable, RunnableParallel) else wrapped_by(runnable)
    return chat_model_in(inner[0]) if inner else None


def bound_keywords(runnable: object) -> dict[str, Any]:
    """What `bind`, `bind_tools` and `with_structured_output` have fixed for a model's calls."""
    if isinstance(runnable, RunnableBindingBase):
        return {**bound_keywords(runnable.bound), **runnable.kwargs}
    return bound_keywords(runnable.runnable) if isinstance(runnable, RunnableWithFallbacks) else {}


def is_structured(runnable: object) -> bool:
    return structured_keyword() in bound_keywords(runnable)


def own_callbacks(runnable: object) -> list[BaseCallbackHandler]:
    """The handlers set on `runnable` itself. Like any others, they get only checked text."""
    found = [handler for each in parts_in(runnable) for handler in own_callbacks(each)]
    if isinstance(runnable, RunnableBindingBase):
        found += handlers_of(runnable.config)
    elif isinstance(runnable, BaseChatModel):
        found += handlers_of({"callbacks": runnable.callbacks})
    return list({id(handler): handler for handler in found}.values())


def uncached(runnable: T) -> T:
    """`runnable` with its models' cache off. A cache would replay a rejected draft."""
    off = {"cache": False}
    return _with_fields(runnable, lambda m: off if m.cache or get_llm_cache() is not None else {})


def with_settings(runnable: T, settings: Mapping[str, object]) -> tuple[T, dict[str, Any]]:
    """A model with `settings`, and those of them that have to be keywords of the call.

    A setting goes into the model's field where it has one, since Ollama takes no such keywords.
    """
    if not settings or (model := chat_model_in(runnable)) is None:
        return runnable, dict(settings)
    bound = runnable.kwargs if isinstance(runnable, RunnableBindingBase) else ()
    fields = {k: v for k, v in settings.items() if k in type(model).model_fields and k not in bound}
    return _with_fields(runnable, lambda _: fields), {
        key: value for key, value in settings.items() if key not in fields
    }


def _with_fields(runnable: T, fields: Callable[[BaseChatModel], Mapping[str, object]]) -> T:
    def swap(part: object) -> object:
        if isinstance(part, BaseChatModel) and (changes := fields(part)):
            return part.model_copy(update=changes)
        return part

    swapped: T = with_parts(runnable, swap)
    return swapped


def with_parts(runnable: Any, swap: Callable[[Any], object]) -> Any:
    """A copy of a chain in which each part that holds no others went through `swap`."""
    if not (inner := parts_in(runnable)):
        return swap(runnable)
    new = [with_parts(each, swap) for each in inner]
    changes: dict[str, object]
    if all(a is b for a, b in zip(new, inner, strict=True)):
        return runnable
    if type(runnable) is RunnableSequence:
        changes = {"first": new[0], "middle": new[1:-1], "last": new[-1]}
    elif isinstance(runnable, RunnableParallel):
        changes = {"steps__": dict(zip(runnable.steps__, new, strict=True))}
    elif isinstance(runnable, RunnableWithFallbacks):
        changes = {"runnable": new[0], "fallbacks": new[1:]}
    else:
        (name,) = {"bound", "default", "mapper"} & type(runnable).model_fields.keys()
        changes = {name: new[0]}
    return runnable.model_copy(update=changes)
