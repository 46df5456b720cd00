"""Keep a request's text, message, value and tool call in step when one of them changes."""

import json
from typing import Any

from langchain_core.messages import AIMessage

from langguard.core.chain import redact
from langguard.core.fields import with_text
from langguard.core.messages import as_json, reparse, text_of, with_value
from langguard.core.redactor import Redactor
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.core.run import Run
from langguard.core.steps import Steps


def rewritten(request: Request, text: str, value: Any) -> Request:
    message = request.message
    if message is not None and text != request.text:
        message = with_text(message, text)
        if isinstance(message, AIMessage) and "parsed" in message.additional_kwargs:
            try:
                message = with_value(message, reparse(message.additional_kwargs["parsed"], text))
            except ValueError:
                message = with_value(message, None)
    request = request.replace(text=text, message=message, value=value)
    return with_arguments(request) if request.tool_call else request


def with_arguments(request: Request) -> Request:
    """Keep `tool_call` in step with a rewritten text."""
    call = request.tool_call
    assert call is not None
    if isinstance(request.value, dict):
        request = request.replace(text=as_json(request.value), value=None)
    try:
        call = {**call, "args": json.loads(request.text)}
    except ValueError:
        return request  # the tool guard refuses it at the end
    return request.replace(tool_call=call)


def redacted(redactor: Redactor, request: Request, run: Run) -> Steps[tuple[Request, Result]]:
    if request.tool_call and not redactor.covers(request.tool_call["name"]):
        return request, Result.success()
    old = request.text if request.message is None else request.message
    new, redaction = yield from redact(redactor, old, len(request.text), request, run)
    result = redaction.result()
    if new is not old:
        text, message = (new, None) if isinstance(new, str) else (text_of(new), new)
        request = request.replace(text=text, message=message)
        if request.tool_call:
            request = with_arguments(request)
    if request.value is not None:
        value, _ = yield from redact(redactor, request.value, len(request.text), request, run)
        request = request.replace(value=value)
    return request, result
