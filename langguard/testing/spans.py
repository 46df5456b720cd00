"""Collect OpenTelemetry spans, whichever tracer provider makes them."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch


@contextmanager
def watching_spans(receive: Callable[[Any], None]) -> Iterator[None]:
    """Give `receive` the content of each span that ends meanwhile.

    A span processor would miss most, since tracers often keep a provider of their own.
    """
    sdk = sys.modules.get("opentelemetry.sdk.trace")
    if sdk is None:  # then nothing records spans
        yield
        return
    original = sdk.Span.end

    def end(span: Any, *args: Any, **kwargs: Any) -> None:
        original(span, *args, **kwargs)
        receive(_decoded(span.to_json()))

    with patch.object(sdk.Span, "end", end):
        yield


def _decoded(value: Any) -> Any:
    """Tracers put JSON in attributes, and its escapes would disguise a secret."""
    if isinstance(value, dict):
        return {key: _decoded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_decoded(item) for item in value]
    if isinstance(value, str) and value.startswith(("{", "[", '"')):
        try:
            return _decoded(json.loads(value, parse_float=str))
        except ValueError:
            pass
    return value
