import os
from functools import cache
from importlib.util import find_spec

import pytest

from langguard.core.support.cache import LruCache
from tests.hosts.providers.formats import PROVIDERS
from tests.hosts.providers.server import Server
from tests.hosts.wirings import WIRINGS
from tests.system.needs import need


@pytest.fixture(autouse=True)
def _no_aws_profile(monkeypatch):
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@cache
def server_for(provider):
    need(find_spec(provider.package), 'pip install ".[hosts]"')
    return Server(provider())


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
def server(provider):
    """Give it its replies with `server.script(...)`, and get its model with `server.model()`."""
    return server_for(provider)


@pytest.fixture(params=WIRINGS)
def wiring(request):
    return request.param


@pytest.fixture(params=["invoke", "stream"])
def mode(request):
    return request.param


@pytest.fixture(autouse=True)
def _no_earlier_thinking(monkeypatch):
    """Real signatures differ, and those of the server do not."""
    monkeypatch.setattr("langguard.core.redaction.thinking._originals", LruCache(10))
    monkeypatch.setattr("langguard.core.redaction.thinking._feedback", LruCache(10))
