"""LangChain's standard unit tests for chat models, on the guarded model."""

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from langchain_tests import unit_tests

from langguard import OutputGuard
from langguard.guardrails import PII, Secrets
from langguard.runnables.guarded_model import GuardedModel

guard = OutputGuard(Secrets(), PII())

pytestmark = pytest.mark.filterwarnings("ignore:Unrecognized structured output method")


@pytest.fixture
def benchmark(benchmark):
    """One of the tests times the constructor. Once, untimed, is enough here."""
    benchmark.disabled = True
    return benchmark


def wrapping(provider):
    """The tests want a class to call, and a guarded model is made by `wrap`."""

    class Wrapped(GuardedModel):
        def __new__(cls, **options):
            return guard.wrap(provider(**{"api_key": "unused", **options}))

    return Wrapped


class TestOpenAI(unit_tests.ChatModelUnitTests):
    chat_model_class = wrapping(ChatOpenAI)

    @property
    def chat_model_params(self):
        return {"model": "gpt-5-mini"}

    @property
    def init_from_env_params(self):
        return {"OPENAI_API_KEY": "unused"}, {"model": "gpt-5"}, {"model_name": "gpt-5"}


class TestAnthropic(unit_tests.ChatModelUnitTests):
    chat_model_class = wrapping(ChatAnthropic)

    @property
    def chat_model_params(self):
        return {"model": "claude-haiku-4-5"}
