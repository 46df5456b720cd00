"""A guard leaves the application's own settings alone."""

import subprocess
import sys

import pytest

PROGRAM = """
import csv, warnings
import langchain_core.language_models.chat_models, langchain_core.runnables, langchain_core.tools
from langchain_core.caches import InMemoryCache
from langchain_core.globals import get_llm_cache, set_llm_cache

def settings():
    return get_llm_cache(), list(warnings.filters), csv.field_size_limit()

set_llm_cache(InMemoryCache())
before = settings()

from langguard import OutputGuard, Policy, Result, ToolGuard
from langguard.guardrails import PII

assert OutputGuard(lambda request: Result.success()).check("Hello").ok
assert Policy().input.check("I am kim.lee@example.com").ok
assert ToolGuard(PII()).check({"name": "send", "args": {"to": "sales"}}).ok
assert settings() == before, [each for each in warnings.filters if each not in before[1]]
"""


@pytest.mark.slow
def test_a_check_leaves_the_llm_cache_the_warning_filters_and_the_csv_limit():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
