"""One call of a `@guarded` function, as a pipe whose template variables are its arguments."""

import inspect
import re
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing
from dataclasses import is_dataclass, replace
from enum import Enum, auto
from typing import Any, TypedDict, TypeGuard

from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.config import ensure_config
from pydantic import BaseModel

from langguard.core.run.context import RunContext
from langguard.core.support.messages import text_of
from langguard.policy.per_request import Policies
from langguard.runnables.guarded_runnable import GuardedRunnable
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard
from langguard.runnables.pipe import Pipe

_QUESTION = re.compile(r"(?:user_)?(?:question|input|query|prompt|message|msg|text|content)")


class FunctionKind(Enum):
    """How a function gives its result."""

    PLAIN = auto()
    COROUTINE = auto()
    GENERATOR = auto()
    ASYNC_GENERATOR = auto()


def kind_of(function: Callable[..., object]) -> FunctionKind:
    """The kind of `function`, or if it is a plain wrapper, that of the function inside it."""
    for each in function, inspect.unwrap(function):
        if inspect.iscoroutinefunction(each):
            return FunctionKind.COROUTINE
        if inspect.isgeneratorfunction(each):
            return FunctionKind.GENERATOR
        if inspect.isasyncgenfunction(each):
            return FunctionKind.ASYNC_GENERATOR
    return FunctionKind.PLAIN


class Settings(TypedDict, total=False):
    """What `@guarded` was given. `Policies` stands for that side's guard in a request's policy."""

    input: InputGuard | Policies
    output: OutputGuard | Policies
    max_retries: int


class FunctionCall:
    """One call of a guarded function. The caller runs `pipe` with `variables` and `config`."""

    def __init__(
        self, function: Callable[..., Any], bound: inspect.BoundArguments, settings: Settings
    ) -> None:
        self._function = function
        self._bound = bound
        self._arguments = _flattened(bound)
        self._ran = False
        self._checks_output = "output" in settings
        self._yields_items: bool | None = None
        config = self._arguments.get("config")
        self.config = config if _is_config(config) else None
        self.variables = self._variables()
        self.pipe = self._pipe(settings)

    def _variables(self) -> dict[str, object]:
        """The arguments that the input guard checks, with the likeliest question first."""
        receiver = {"self", "cls"} & set(list(self._bound.signature.parameters)[:1])
        return {
            name: value
            for name, value in sorted(self._arguments.items(), key=_as_question, reverse=True)
            if name not in receiver and value is not self.config and _is_data(value)
        }

    def _pipe(self, settings: Settings) -> Pipe:
        forms: dict[FunctionKind, Callable[[Mapping[str, object]], object]] = {
            FunctionKind.PLAIN: self._plain,
            FunctionKind.COROUTINE: self._coroutine,
            FunctionKind.GENERATOR: self._generator,
            FunctionKind.ASYNC_GENERATOR: self._async_generator,
        }
        name = getattr(self._function, "__name__", "function")
        step: Runnable[Any, object] = RunnableLambda(forms[kind_of(self._function)], name=name)
        config = ensure_config(self.config)
        config = RunContext(config).share(config)  # so that both sides get the same policy
        before = settings.get("input")
        if isinstance(before, Policies):
            before = before(config).input
        after = settings.get("output")
        if isinstance(after, Policies):
            after = after(config).output
        if after is not None:
            retries = settings.get("max_retries", after.max_retries)
            step = GuardedRunnable(step, replace(after.rules, max_retries=retries))
        return Pipe(step) if before is None else Pipe(before, step)

    def results(self, output: object) -> list[object]:
        """What a generator yields for one piece of the pipe's stream."""
        return output if self._yields_items and type(output) is list else [self.result(output)]

    def result(self, output: Any) -> object:
        """An input guard's fallback is a message, but a function's callers expect its own type."""
        if self._ran or "Message" in str(self._bound.signature.return_annotation):
            return output
        return output.additional_kwargs.get("parsed", text_of(output))

    def _call(self, variables: Mapping[str, object]) -> Any:
        """Call the function, with the checked values in place of the caller's."""
        self._ran = True
        values = iter({**self._arguments, **variables}.values())
        args = [next(values) for _ in self._bound.args]
        return self._function(*args, **dict(zip(self._bound.kwargs, values, strict=True)))

    def _plain(self, variables: Mapping[str, object]) -> object:
        output = self._call(variables)
        if isinstance(output, Iterator | AsyncIterator) or inspect.isawaitable(output):
            raise TypeError(
                f"a guarded function cannot return a {type(output).__name__}, whose content comes "
                "later: use `yield from`, `async for` or `await` in it"
            )
        return output

    async def _coroutine(self, variables: Mapping[str, object]) -> object:
        return await self._call(variables)

    def _generator(self, variables: Mapping[str, object]) -> Iterator[object]:
        items = []
        for piece in self._call(variables):
            if self._is_held(piece):
                items.append(piece)
            else:
                yield piece
        if items:
            yield items

    async def _async_generator(self, variables: Mapping[str, object]) -> AsyncIterator[object]:
        items = []
        async with aclosing(self._call(variables)) as pieces:
            async for piece in pieces:
                if self._is_held(piece):
                    items.append(piece)
                else:
                    yield piece
        if items:
            yield items

    def _is_held(self, piece: object) -> bool:
        """Text streams. Other items do not add up to an answer, so they are checked as a list."""
        is_item = self._checks_output and not isinstance(piece, str | BaseMessage)
        if self._yields_items not in (None, is_item):
            raise TypeError("a guarded generator must yield either text or other items, not both")
        self._yields_items = is_item
        return is_item


def _flattened(bound: inspect.BoundArguments) -> dict[str, object]:
    """Every argument under a name, in the order of `bound.args` and then `bound.kwargs`."""
    names = [
        name
        for name, each in bound.signature.parameters.items()
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]
    names = [name if name not in bound.kwargs else f"*{name}" for name in names]
    names += [f"*{index}" for index in range(len(bound.args))]
    return dict(zip(names, bound.args, strict=False)) | bound.kwargs


def _as_question(argument: tuple[str, object]) -> tuple[bool, int]:
    """A reprompt is added to the first text, which should be the question and not a user's id."""
    name, value = argument
    return bool(_QUESTION.fullmatch(name)), len(value) if isinstance(value, str) else 0


def _is_config(value: object) -> TypeGuard[RunnableConfig]:
    return isinstance(value, dict) and value.keys() <= RunnableConfig.__annotations__.keys()


def _is_data(value: object) -> bool:
    """Clients, models and the like pass untouched."""
    if isinstance(value, Runnable | type):
        return False
    kinds = str, Mapping, list, tuple, set, frozenset, BaseModel
    return isinstance(value, kinds) or is_dataclass(value)
