"""`@guarded`: guards around a function, a class's methods or one object's."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import aclosing
from functools import wraps
from typing import Any, NamedTuple, TypeVar

from langchain_core.runnables import Runnable

from langguard.core.checks.guardrail_list import GuardrailLike
from langguard.decorator.function_call import FunctionCall, kind_of
from langguard.policy.policy import Policies, PolicyLike, as_guard
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard

T = TypeVar("T")
Settings = dict[str, Any]

# Classes from these packages lend methods, such as `model_dump`, that answer no one.
_FRAMEWORKS = ("builtins", "abc", "typing", "pydantic")


def guarded(
    policy: PolicyLike = None,
    *,
    input: InputGuard | GuardrailLike | Sequence[GuardrailLike] | None = None,
    output: OutputGuard | GuardrailLike | Sequence[GuardrailLike] | None = None,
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
    """
    settings: Settings = {}
    if policy is not None or (input, output, max_retries) == (None, None, None):
        settings = dict.fromkeys(["input", "output"], Policies(policy))
    for name, given in ("input", input), ("output", output):
        if given is not None:
            settings[name] = as_guard(name, given)
    if max_retries is not None:
        settings["max_retries"] = OutputGuard(max_retries=max_retries).max_retries

    def decorate(target: Any) -> Any:
        if isinstance(target, Runnable) or (
            isinstance(target, type) and Runnable in target.__mro__
        ):
            raise TypeError(
                "a Runnable is guarded with protect(runnable), or with output_guard.wrap"
            )
        if isinstance(target, staticmethod | classmethod):
            return type(target)(decorate(target.__func__))
        if isinstance(target, type):
            return _guard_methods(target, settings, overrides=False)
        if inspect.isroutine(target) or type(target).__module__ == "functools":
            return _wrap(target, {}, settings)
        # A class of its own, since Python looks up `__call__` there and an object may have slots.
        cls = type(target)
        metaclass: type = type(cls)
        own = metaclass(cls.__name__, (cls,), {"__slots__": (), "__module__": cls.__module__})
        object.__setattr__(target, "__class__", _guard_methods(own, settings, overrides=True))
        return target

    return decorate


class _Origin(NamedTuple):
    """What a wrapper was made from, so that a class or an object can make it anew."""

    wrapper: Any
    function: Any
    inherited: Settings
    own: Settings


def _guard_methods(cls: type, settings: Settings, *, overrides: bool) -> type:
    members = {
        name: (member, base)
        for base in reversed(cls.__mro__)
        for name, member in vars(base).items()
    }
    found = False
    for name, (member, base) in members.items():
        described = isinstance(member, staticmethod | classmethod)
        function = member.__func__ if described else member
        origin = getattr(function, "__langguard__", None)
        # `functools.wraps` copies the mark onto other decorators, which must not be peeled off.
        if not isinstance(origin, _Origin) or origin.wrapper is not function:
            public = name == "__call__" or not name.startswith("_")
            if (
                not (public and _is_method(function))
                or base.__module__.split(".")[0] in _FRAMEWORKS
            ):
                continue
            origin = _Origin(None, function, {}, {})
        if overrides:
            wrapper = _wrap(origin.function, origin.inherited, origin.own | settings)
        else:
            wrapper = _wrap(origin.function, origin.inherited | settings, origin.own)
        setattr(cls, name, type(member)(wrapper) if described else wrapper)
        found = True
    if not found:
        raise TypeError(f"{cls.__name__} has no public method to guard")
    return cls


def _is_method(member: Any) -> bool:
    return callable(member) and inspect.isfunction(inspect.unwrap(member))


def _wrap(function: Any, inherited: Settings, own: Settings) -> Any:
    settings = inherited | own
    signature = inspect.signature(function)

    def call(args: Any, kwargs: Any) -> FunctionCall:
        bound = signature.bind(*args, **kwargs)
        return FunctionCall(function, bound, settings)

    def plain(*args: Any, **kwargs: Any) -> Any:
        made = call(args, kwargs)
        return made.result(made.pipe.invoke(made.variables, made.config))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        made = call(args, kwargs)
        return made.result(await made.pipe.ainvoke(made.variables, made.config))

    def generator(*args: Any, **kwargs: Any) -> Iterator[Any]:
        made = call(args, kwargs)
        for piece in made.pipe.stream(made.variables, made.config):
            yield from made.results(piece)

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        made = call(args, kwargs)
        stream: Any = made.pipe.astream(made.variables, made.config)
        async with aclosing(stream):
            async for piece in stream:
                for each in made.results(piece):
                    yield each

    forms = plain, coroutine, generator, async_generator
    wrapper: Any = wraps(function)(forms[kind_of(function)])
    wrapper.__langguard__ = _Origin(wrapper, function, inherited, own)
    return wrapper
