"""A tool guard by itself."""

from langguard import ToolGuard
from langguard.guardrails import PII


def test_arguments_too_deep_to_read_are_blocked():
    args = "kim.lee@example.com"
    for _ in range(200):
        args = {"a": [args]}
    assert ToolGuard(PII()).check({"name": "send", "args": args}).outcome == "block"
