import json

import pytest
from langchain_core.runnables import RunnableLambda
from opentelemetry.sdk.trace import Span, TracerProvider

from langguard.testing import assert_no_leak

SECRET = '王建国 "Kim"'
WAYS = {
    "name": lambda span: span.update_name(SECRET),
    "attribute": lambda span: span.set_attribute("output", ["a", SECRET]),
    "JSON in JSON": lambda span: span.set_attribute("output", json.dumps([json.dumps([SECRET])])),
    "exception": lambda span: span.record_exception(ValueError(SECRET)),
    "token events": lambda span: [span.add_event("token", {"text": each}) for each in SECRET],
}


def traced(write):
    tracer = TracerProvider().get_tracer("test")  # not the global provider

    def step(text):
        with tracer.start_as_current_span("step") as span:
            write(span)
        return text

    return RunnableLambda(step)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("only", [None, ["spans"], ["callbacks"]])
def test_a_secret_is_found_anywhere_in_a_span(way, only):
    with pytest.raises(AssertionError, match=r"shows on 1 of \d+ channels:\n  spans"):
        assert_no_leak(traced(WAYS[way]), "hi", SECRET, only=only)


def test_clean_spans_pass_and_the_sdk_is_left_as_it_was():
    end = Span.end
    target = traced(lambda span: span.set_attribute("output", "{not JSON"))
    assert "spans" in assert_no_leak(target, "hi", SECRET).checked
    assert Span.end is end


def test_with_no_tracer_spans_do_not_count_as_searched():
    assert "spans" not in assert_no_leak(RunnableLambda(str.upper), "hi", SECRET).checked
    with pytest.raises(ValueError, match="no channel was run"):
        assert_no_leak(RunnableLambda(str.upper), "hi", SECRET, only=["spans"])
