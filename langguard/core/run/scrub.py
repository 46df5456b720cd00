"""Take guarded text out of exceptions, keeping their types for retry and rate-limit handling."""

import copy
import enum
import opcode
import re
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError

from langguard.core.verdict import Failure

Clean = Callable[[str], str]

_DRIVERS = ("langguard.core.support.steps", "langguard.core.support.background")
_YIELD = opcode.opmap["YIELD_VALUE"]
_MAX_MESSAGE = 2_000
_GAP = "[…]"
_RAW_ANSWER_FIELDS = ("llm_output", "ai_message", "raw_message", "doc")


def without(message: str, texts: Iterable[str], run: int) -> str:
    """Blank every stretch of `run` or more characters that `message` shares with `texts`."""
    if len(message) > _MAX_MESSAGE:  # at a space, so that no value is left half
        message = re.sub(r"[^ ]*\Z", _GAP, message[:_MAX_MESSAGE], count=1)
    for text in texts:
        if len(text) >= run // 2:
            message = message.replace(text, _GAP)
        kept = []
        start = 0
        while start < len(message):
            end = start + run
            if end > len(message) or message[start:end] not in text:
                kept.append(message[start])
                start += 1
                continue
            while end < len(message) and message[end - run + 1 : end + 1] in text:
                end += 1
            kept.append(_GAP)
            start = end
        message = "".join(kept)
    return message


def raw_answers(error: BaseException) -> list[str]:
    """The model output that parser errors carry along."""
    values = [getattr(error, name, None) for name in _RAW_ANSWER_FIELDS]
    texts = [value for value in values if isinstance(value, str)]
    for message in values:
        if isinstance(message, BaseMessage):
            texts += [str(message.text), str(getattr(message, "tool_calls", ""))]
    return texts


def scrub(error: BaseException, clean: Clean, seen: frozenset[int] = frozenset()) -> BaseException:
    """Clean `error` and the errors behind it, in place where its type allows."""
    if id(error) in seen:
        return error
    seen |= {id(error)}
    result = _rebuilt(error, clean) if isinstance(error, ValidationError) else error
    if result is error:
        error.args = tuple(_cleaned(arg, clean, seen) for arg in error.args)
        for name, value in list(vars(error).items()):
            keep = name == "response" and hasattr(value, "headers")
            vars(error)[name] = _bodiless(value) if keep else _cleaned(value, clean, seen)
        if isinstance(error, OSError):
            for name in ("strerror", "filename", "filename2"):
                if value := getattr(error, name):
                    setattr(error, name, clean(str(value)))
        if isinstance(error, BaseExceptionGroup):
            members = [scrub(member, clean, seen) for member in error.exceptions]
            result = BaseExceptionGroup(clean(error.message), members)
        elif not _shows_only_its_fields(error) and (shown := clean(str(error))) != str(error):
            result = RuntimeError(f"{type(error).__name__}: {shown}")
    suppressed = error.__suppress_context__
    result.__cause__ = error.__cause__ and scrub(error.__cause__, clean, seen)
    result.__context__ = error.__context__ and scrub(error.__context__, clean, seen)
    result.__suppress_context__ = suppressed
    _clear_locals(error)
    return result.with_traceback(error.__traceback__)


def _clear_locals(error: BaseException) -> None:
    """Error reporters print local variables. Suspended frames are kept: clearing ends them."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        is_suspended = frame.f_code.co_code[frame.f_lasti] == _YIELD
        if frame.f_globals.get("__name__") not in _DRIVERS and not is_suspended:
            with suppress(RuntimeError):  # it is still running
                frame.clear()


def _shows_only_its_fields(error: BaseException) -> bool:
    """False for types, such as `UnicodeError`, that keep text where it cannot be cleaned."""
    return (
        not isinstance(error, UnicodeError | SyntaxError) and type(error).__module__ == "builtins"
    )


def _cleaned(value: object, clean: Clean, seen: frozenset[int]) -> object:
    if isinstance(value, enum.Enum | int | float | type):
        return value
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, BaseException):
        return scrub(value, clean, seen)
    if isinstance(value, dict):
        return {clean(str(key)): _cleaned(item, clean, seen) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_cleaned(item, clean, seen) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, Failure):
        return replace(value, message=clean(value.message))
    if isinstance(value, BaseMessage):
        return value.model_construct(content="")
    return None


def _bodiless(response: Any) -> object:
    """An HTTP response with its status and headers. LangChain copies the body into traces."""
    response = copy.copy(response)
    vars(response).pop("_text", None)
    response._content = b""
    return response


def _rebuilt(error: ValidationError, clean: Clean) -> ValidationError:
    lines = [
        InitErrorDetails(
            type=PydanticCustomError(line["type"], clean(line["msg"])),
            loc=tuple(clean(part) if isinstance(part, str) else part for part in line["loc"]),
            input=_GAP,
        )
        for line in error.errors(include_input=False)
    ]
    return ValidationError.from_exception_data(error.title, lines, hide_input=True)
