"""One call of a `@guarded` function, as a pipe whose template variables are its arguments."""

import inspect
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing
from dataclasses import is_dataclass
from typing import Any

from langchain_core.messages import (
    BaseMessage,
    convert_to_messages,
    convert_to_openai_messages,
)
from langchain_core.prompt_values import ChatPromptValue, PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from pydantic import BaseModel

from langguard.core.answering import Answering
from langguard.core.messages import text_of
from langguard.runnables.input_guard import InputGuard, Pipe
from langguard.runnables.opaque import GuardedRunnable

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
        input_guard: InputGuard | None,
        answering: Answering | None,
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
        # Guards take `messages` for the conversation, and any other list of them for history.
        self._chat = next((n for n, value in self.variables.items() if _conversation(value)), None)
        if "messages" in self.variables and self._chat != "messages":
            self._chat = None
        if self._chat:
            self.variables["messages"] = _conversation(self.variables.pop(self._chat))
        forms: Any = self._plain, self._coroutine, self._generator, self._async_generator
        step: Runnable[Any, Any] = RunnableLambda(
            forms[kind_of(function)], name=getattr(function, "__name__", "function")
        )
        step = GuardedRunnable(step, answering) if answering else step
        self.pipe = Pipe(input_guard, step) if input_guard else Pipe(step)

    def result(self, output: Any) -> Any:
        """An input guard's fallback is a message, but a function's callers expect its own type."""
        if self._ran or "Message" in str(self._bound.signature.return_annotation):
            return output
        return output.additional_kwargs.get("parsed", text_of(output))

    def _call(self, variables: Mapping[str, Any]) -> Any:
        self._ran, changed = True, dict(variables)
        if self._chat:
            changed[self._chat] = changed.pop("messages")
        for name, value in changed.items():
            # A message of a history comes back as an object if more than its content changed.
            given = self._arguments[name]
            listed = isinstance(given, list | tuple) and given and value is not given
            if name == self._chat or (listed and _has_messages(value)):
                changed[name] = _like(given, convert_to_messages(value))
        values = iter((self._arguments | changed).values())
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
        yield from self._call(variables)

    async def _async_generator(self, variables: Any) -> AsyncIterator[Any]:
        async with aclosing(self._call(variables)) as pieces:
            async for piece in pieces:
                yield piece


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


def _conversation(value: Any) -> list[BaseMessage] | None:
    """The messages of an argument that ends with one which awaits an answer."""
    if isinstance(value, PromptValue):
        return value.to_messages()
    items = value if isinstance(value, list) else [value] if isinstance(value, BaseMessage) else []
    if not items or any(isinstance(item, str) for item in items):
        return None
    try:
        messages = convert_to_messages(items)
    except (ValueError, TypeError, NotImplementedError):
        return None
    return None if messages[-1].type == "ai" else messages


def _like(given: Any, messages: list[BaseMessage]) -> Any:
    """`messages` in the form in which the function was given its conversation."""
    if isinstance(given, BaseMessage):
        whole = "\n\n".join(map(text_of, messages))
        return messages[0].model_copy(update={"content": whole}) if messages[1:] else messages[0]
    if isinstance(given, PromptValue):
        return ChatPromptValue(messages=messages)
    added = [_added(message, given[-1]) for message in messages[len(given) :]]
    return [*map(_spelled, messages, given), *added]


def _spelled(message: BaseMessage, item: Any) -> Any:
    """`message` with the keys or the role of `item`, from which it was made."""
    if isinstance(item, tuple | list):
        return (item[0], message.content) if isinstance(item, tuple) else [item[0], message.content]
    if not isinstance(item, Mapping):
        return message
    before = convert_to_messages([dict(item)])[0]
    if before == message.model_copy(update={"id": before.id}):
        return item
    openai = convert_to_openai_messages(message)
    if "content" not in item:
        return openai
    fields = dict(message) | message.additional_kwargs
    if "role" in item:
        fields["tool_calls"] = openai.get("tool_calls", [])
    return {key: item[key] if key in ("role", "type") else fields.get(key) for key in item}


def _added(message: BaseMessage, like: Any) -> Any:
    """A message of a reprompt, in the form of those before it."""
    if isinstance(like, Mapping):
        return convert_to_openai_messages(message)
    if isinstance(like, tuple | list):
        return _spelled(message, (convert_to_openai_messages(message)["role"],))
    return message


def _has_messages(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, BaseMessage) for item in value)
