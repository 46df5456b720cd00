"""A guarded answer or a refusal, for a caller that has asked for structured output."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeGuard

from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel, TypeAdapter

from langguard.core.errors import InputBlocked, OutputBlocked
from langguard.core.support.messages import new_id, text_of, with_value
from langguard.core.verdict import Verdict


def is_model_class(schema: object) -> TypeGuard[type[BaseModel]]:
    return isinstance(schema, type) and issubclass(schema, BaseModel)


def read(schema: Any, text: str) -> object:
    """`text` as a value of an agent's `schema`. Raises `ValueError` if it is none."""
    return json.loads(text) if isinstance(schema, dict) else TypeAdapter(schema).validate_json(text)


def fits(schema: object, text: str) -> bool:
    with suppress(ValueError):
        read(schema, text)
        return True
    return False


def as_response_format(schema: type[BaseModel]) -> dict[str, object]:
    """The JSON Schema that OpenAI's client would send for `schema`."""
    from openai import pydantic_function_tool

    strict = pydantic_function_tool(schema)["function"]["parameters"]
    named = {"schema": strict, "name": schema.__name__, "strict": True}
    return {"type": "json_schema", "json_schema": named}


def as_structured(
    message: AIMessage, verdict: Verdict, keywords: Mapping[str, Any], tool: str | None = None
) -> AIMessage:
    """`message` in the form that the structured-output parser after the model expects.

    `keywords` are those of the model's call, and `tool` is the one that carries the answer.
    """
    value = message.additional_kwargs.get("parsed")
    schema = keywords.get("response_format")
    if tool is None and schema is None and keywords.get("tools"):
        tool = convert_to_openai_tool(keywords["tools"][0])["function"]["name"]
    with suppress(ValueError):
        args = json.loads(text_of(message))
        if tool and not verdict.ok:
            calls = [{"name": tool, "args": args, "id": new_id(), "type": "tool_call"}]
            return message.model_copy(update={"content": "", "tool_calls": calls})
        value = args if value is None else value
        if schema and is_model_class(schema) and isinstance(value, dict):
            value = schema.model_validate(value)
    if value is None and not verdict.ok:
        of_input = any(check.stage == "input" for check in verdict.checks)
        error = InputBlocked if of_input else OutputBlocked
        raise error.of(verdict)
    return with_value(message, value)
