"""What tests/support/fuzz_streaming.py has found."""

import json

import pytest

from langguard.guardrails import PII, Links, Pattern
from tests.support.chunking import mean_held, streamed

patterns = Pattern([r"(?m)^x.*$", r"\bab\b", r"\d{3}"], action="redact")


@pytest.mark.parametrize(
    ("redactor", "given", "expected"),
    [
        (PII(), ["\bkim@example.com"], ["\b<EMAIL_ADDRESS>"]),
        (PII(), ["\f4111111111111111"], ["\f<CREDIT_CARD>"]),
        (Links(), {"a": "<img src=https://evil.test"}, {"a": "<img src=<URL>"}),
        (Links(), {"a": "[a](\\"}, {"a": "[a](<URL>"}),
        (Links(), ["[1]: https://evil.test", 57, True], ["[1]: <URL>", 57, True]),
        (Links(), {"a": "[1]: https://evil.test", "b": "c"}, {"a": "[1]: <URL>", "b": "c"}),
        (patterns, {"a": "\nx"}, {"a": "\n<PATTERN>"}),
        (patterns, {"a": "x。ab"}, {"a": "x。<PATTERN>"}),
        (patterns, {"a": "x\x00123"}, {"a": "x\x00<PATTERN>"}),
    ],
)
def test_json_stays_valid_and_streams_alike(redactor, given, expected):
    document = json.dumps(given, separators=",:")
    assert json.loads(redactor.redact(document)) == expected
    assert streamed(redactor, document) == redactor.redact(document)


def test_text_full_of_escapes_still_streams():
    assert mean_held(PII(), json.dumps({"a": 'She said "no".\nThen\tshe left. ' * 20})) < 10
