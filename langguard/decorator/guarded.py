"""`@guarded`: guards around a function, a class's methods or one object's."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing
from functools import wraps
from typing import Any, NamedTuple, TypeVar

from langchain_core.runnables import Runnable

from langguard.decorator.function_call import FunctionCall, FunctionKind, Settings, kind_of
from langguard.policy.guards import Guardrails, as_guard
from langguard.policy.per_request import Policies, PolicyLike
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard

T = TypeVar("T")

# Classes from these packages supply methods, such as `model_dump`, that are not to be guarded.
_FRAMEWORKS = ("builtins", "abc", "typing", "pydantic")


def guarded(
    policy: PolicyLike = None,
    *,
    input: InputGuard | Guardrails | None = None,
    output: OutputGuard | Guardrails | None = None,
    max_retries: int | None = None,
) -> Callable[[T], T]:
    """Guard a function, a method, each public method of a class, or those of one object.

    Each setting of a method overrides its class's, and an object's overrides both.

    Args:
        policy: As for `protect`: its input and output guards apply. With no argument at all, those
            of the default policy do.
        input: A guard or guardrails for the arguments. `[]` lifts the class's.
        output: A guard or guardrails for the result. A retry calls the function again.
        max_retries: Replaces the output guard's own.

    Raises:
        TypeError: If the target is a `Runnable`, or a class with no public method.
        InputBlocked: From a call, if its arguments are blocked and there is no fallback.
        OutputBlocked: From a call, if its result is blocked and there is no fallback.

    Example:
        >>> from langguard.guardrails import PII
        >>> @guarded(input=[PII(["EMAIL_ADDRESS"])])
        ... def echo(question: str) -> str:
        ...     return question
        >>> echo("Write to ann.fox@example.com")
        'Write to <EMAIL_ADDRESS>'
    """
    settings: Settings = {}
    if policy is not None or (input, output, max_retries) == (None, None, None):
        policies = Policies(policy)
        settings = {"input": policies, "output": policies}
    if input is not None:
        settings["input"] = as_guard("input", input)
    if output is not None:
        settings["output"] = as_guard("output", output)
    if max_retries is not None:
        settings["max_retries"] = OutputGuard(max_retries=max_retries).max_retries  # validates it

    def decorate(target: Any) -> Any:
        if _is_runnable(target):
            raise TypeError(
                "a Runnable is guarded with protect(runnable), or with output_guard.wrap"
            )
        if isinstance(target, staticmethod | classmethod):
            return type(target)(decorate(target.__func__))
        if isinstance(target, type):
            return _guard_methods(target, settings, overrides=False)
        if inspect.isroutine(target) or type(target).__module__ == "functools":
            return _wrap(target, inherited={}, own=settings)
        _guard_object(target, settings)
        return target

    return decorate


def _is_runnable(target: object) -> bool:
    return isinstance(target, Runnable) or (isinstance(target, type) and Runnable in target.__mro__)


def _guard_object(target: object, settings: Settings) -> None:
    """Give it a class of its own: Python looks up `__call__` there, and it may have slots."""
    cls = type(target)
    metaclass: type = type(cls)
    own = metaclass(cls.__name__, (cls,), {"__slots__": (), "__module__": cls.__module__})
    object.__setattr__(target, "__class__", _guard_methods(own, settings, overrides=True))


class _Origin(NamedTuple):
    """What a wrapper was made from, so that a class or an object can make it anew."""

    wrapper: object
    function: Callable[..., object]
    inherited: Settings
    own: Settings


def _guard_methods(cls: type, settings: Settings, *, overrides: bool) -> type:
    """Wrap each method. With `overrides`, `settings` win over those of a method's decorator."""
    members = {
        name: (member, base)
        for base in reversed(cls.__mro__)
        for name, member in vars(base).items()
    }
    found = False
    for name, (member, base) in members.items():
        is_descriptor = isinstance(member, staticmethod | classmethod)
        function = member.__func__ if is_descriptor else member
        origin = _origin_of(function)
        if origin is None:
            if not _is_public_method(name, function, base):
                continue
            origin = _Origin(wrapper=None, function=function, inherited={}, own={})
        if overrides:
            wrapper = _wrap(origin.function, origin.inherited, origin.own | settings)
        else:
            wrapper = _wrap(origin.function, origin.inherited | settings, origin.own)
        setattr(cls, name, type(member)(wrapper) if is_descriptor else wrapper)
        found = True
    if not found:
        raise TypeError(f"{cls.__name__} has no public method to guard")
    return cls


def _origin_of(function: object) -> _Origin | None:
    """What `function` was made from, if it is one of our wrappers."""
    origin = getattr(function, "__langguard__", None)
    # `functools.wraps` copies the mark onto other decorators, which must not be peeled off.
    return origin if isinstance(origin, _Origin) and origin.wrapper is function else None


def _is_public_method(name: str, member: object, owner: type) -> bool:
    is_public = name == "__call__" or not name.startswith("_")
    if not is_public or owner.__module__.split(".")[0] in _FRAMEWORKS:
        return False
    return callable(member) and inspect.isfunction(inspect.unwrap(member))


def _wrap(
    function: Callable[..., object], inherited: Settings, own: Settings
) -> Callable[..., object]:
    """A guarded function of the same kind as `function`."""
    settings = inherited | own
    signature = inspect.signature(function)

    def plain(*args: object, **kwargs: object) -> object:
        call = FunctionCall(function, signature.bind(*args, **kwargs), settings)
        return call.result(call.pipe.invoke(call.variables, call.config))

    async def coroutine(*args: object, **kwargs: object) -> object:
        call = FunctionCall(function, signature.bind(*args, **kwargs), settings)
        return call.result(await call.pipe.ainvoke(call.variables, call.config))

    def generator(*args: object, **kwargs: object) -> Iterator[object]:
        call = FunctionCall(function, signature.bind(*args, **kwargs), settings)
        for piece in call.pipe.stream(call.variables, call.config):
            yield from call.results(piece)

    async def async_generator(*args: object, **kwargs: object) -> AsyncIterator[object]:
        call = FunctionCall(function, signature.bind(*args, **kwargs), settings)
        async with aclosing(call.pipe.astream(call.variables, call.config)) as stream:
            async for piece in stream:
                for each in call.results(piece):
                    yield each

    forms: dict[FunctionKind, Callable[..., object]] = {
        FunctionKind.PLAIN: plain,
        FunctionKind.COROUTINE: coroutine,
        FunctionKind.GENERATOR: generator,
        FunctionKind.ASYNC_GENERATOR: async_generator,
    }
    wrapper = wraps(function)(forms[kind_of(function)])
    vars(wrapper)["__langguard__"] = _Origin(wrapper, function, inherited, own)
    return wrapper
