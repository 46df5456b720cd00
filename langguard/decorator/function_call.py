"""One call of a `@guarded` function, as a pipe whose template variables are its arguments."""

import inspect
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing
from dataclasses import is_dataclass, replace
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.config import ensure_config
from pydantic import BaseModel

from langguard.core.run.context import RunContext
from langguard.core.support.messages import text_of
from langguard.policy.policy import Policies
from langguard.runnables.guarded_runnable import GuardedRunnable
from langguard.runnables.pipe import Pipe

_QUESTION = re.compile(r"(?:user_)?(?:question|input|query|prompt|message|msg|text|content)")


def kind_of(function: Any) -> int:
    """0 for a plain function, 1 for a coroutine, 2 for a generator, 3 for an async generator."""
    tests = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
    forms = function, inspect.unwrap(function)
    return next((n for each in forms for n, test in enumerate(tests, 1) if test(each)), 0)


class FunctionCall:
    def __init__(
        self,
        function: Any,
        bound: inspect.BoundArguments,
        settings: Mapping[str, Any],
    ) -> None:
        self._function, self._bound, self._ran = function, bound, False
        self._arguments = _flattened(bound)
        config = self._arguments.get("config")
        self.config: Any = config if _is_config(config) else None
        receiver = {"self", "cls"} & set(list(bound.signature.parameters)[:1])
        self.variables = {
            name: value
            for name, value in sorted(self._arguments.items(), key=_as_question, reverse=True)
            if name not in receiver and value is not self.config and _is_data(value)
        }
        forms: Any = self._plain, self._coroutine, self._generator, self._async_generator
        step: Runnable[Any, Any] = RunnableLambda(
            forms[kind_of(function)], name=getattr(function, "__name__", "function")
        )
        config = RunContext(config := ensure_config(self.config)).share(config)
        before, after = (
            getattr(guard(config), side) if isinstance(guard, Policies) else guard
            for side in ("input", "output")
            for guard in [settings.get(side)]
        )
        self._checks_output = after is not None
        self._yields_items: bool | None = None
        if after is not None:
            retries = settings.get("max_retries", after.max_retries)
            step = GuardedRunnable(step, replace(after.rules, max_retries=retries))
        self.pipe = Pipe(step) if before is None else Pipe(before, step)

    def results(self, output: Any) -> list[Any]:
        """What a generator yields for one piece of the pipe's stream."""
        return output if self._yields_items and type(output) is list else [self.result(output)]

    def result(self, output: Any) -> Any:
        """An input guard's fallback is a message, but a function's callers expect its own type."""
        if self._ran or "Message" in str(self._bound.signature.return_annotation):
            return output
        return output.additional_kwargs.get("parsed", text_of(output))

    def _call(self, variables: Mapping[str, Any]) -> Any:
        self._ran = True
        values = iter({**self._arguments, **variables}.values())
        args = [next(values) for _ in self._bound.args]
        return self._function(*args, **dict(zip(self._bound.kwargs, values, strict=True)))

    def _plain(self, variables: Any) -> Any:
        output = self._call(variables)
        if isinstance(output, Iterator | AsyncIterator) or inspect.isawaitable(output):
            raise TypeError(
                f"a guarded function cannot return a {type(output).__name__}, whose content comes "
                "later: use `yield from`, `async for` or `await` in it"
            )
        return output

    async def _coroutine(self, variables: Any) -> Any:
        return await self._call(variables)

    def _generator(self, variables: Any) -> Iterator[Any]:
        items = []
        for piece in self._call(variables):
            if self._is_held(piece):
                items.append(piece)
            else:
                yield piece
        if items:
            yield items

    async def _async_generator(self, variables: Any) -> AsyncIterator[Any]:
        items = []
        async with aclosing(self._call(variables)) as pieces:
            async for piece in pieces:
                if self._is_held(piece):
                    items.append(piece)
                else:
                    yield piece
        if items:
            yield items

    def _is_held(self, piece: Any) -> bool:
        """Text streams. Other items do not add up to an answer, so they are checked as a list."""
        is_item = self._checks_output and not isinstance(piece, str | BaseMessage)
        if self._yields_items not in (None, is_item):
            raise TypeError("a guarded generator must yield either text or other items, not both")
        self._yields_items = is_item
        return is_item


def _flattened(bound: inspect.BoundArguments) -> dict[str, Any]:
    """Every argument under a name, in the order of `bound.args` and then `bound.kwargs`."""
    names = [
        name
        for name, each in bound.signature.parameters.items()
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]
    names = [name if name not in bound.kwargs else f"*{name}" for name in names]
    names += [f"*{index}" for index in range(len(bound.args))]
    return dict(zip(names, bound.args, strict=False)) | bound.kwargs


def _as_question(argument: tuple[str, Any]) -> tuple[bool, int]:
    """A reprompt is added to the first text, which should be the question and not a user's id."""
    name, value = argument
    return bool(_QUESTION.fullmatch(name)), len(value) if isinstance(value, str) else 0


def _is_config(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() <= RunnableConfig.__annotations__.keys()


def _is_data(value: Any) -> bool:
    """Clients, models and the like pass untouched."""
    if isinstance(value, Runnable | type):
        return False
    kinds = str, Mapping, list, tuple, set, frozenset, BaseModel
    return isinstance(value, kinds) or is_dataclass(value)
