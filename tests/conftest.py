import random
from collections import Counter

import pytest
from langchain_openai import ChatOpenAI

from tests.support.mock_openai import MockOpenAI
from tests.support.uses import MODES, USES, Use

ACROSS_WIRINGS = ("tests/wirings/", "tests/hosts/", "tests/contract/", "tests/stored/")
MOST_CASES = 2
"""By default, how many cases each test in those folders has."""


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run slow tests, and every combination")


def pytest_collection_modifyitems(config, items):
    """By default, run the quick tests, and a seeded sample of each one's combinations."""
    if config.getoption("--full") or any("::" in each for each in config.args):
        return
    seen, kept, counts = set(), set(), Counter()
    for item in random.Random(0).sample(items, len(items)):
        if item.get_closest_marker("slow"):
            continue
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        test = item.nodeid.partition("[")[0]
        values = {(test, name, _identity(value)) for name, value in parameters.items()} | {test}
        if test.startswith(ACROSS_WIRINGS) and counts[test] == MOST_CASES:
            continue
        if not values <= seen or _has_one_list_of_cases(item):
            seen |= values
            kept.add(item)
            counts[test] += 1
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


def _identity(value):
    return value if isinstance(value, str | int | None) else id(value)


def _has_one_list_of_cases(item):
    lists = list(item.iter_markers("parametrize"))
    names = lists[0].args[0] if len(lists) == 1 else ()
    count = len(names.split(",") if isinstance(names, str) else names)
    return bool(names) and count == len(item.callspec.params)


@pytest.fixture(scope="session")
def _server():
    with MockOpenAI() as server:
        yield server


@pytest.fixture
def server(_server):
    """A scripted OpenAI-compatible server. Give it its replies with `server.reset([...])`."""
    _server.reset(["ok"])
    _server.chunk_size, _server.chunk_delay = 4, 0
    return _server


@pytest.fixture(scope="session")
def _llm(_server):
    return ChatOpenAI(
        model="mock", base_url=_server.base_url, api_key="unused", stream_usage=True, max_retries=0
    )


@pytest.fixture
def llm(server, _llm):
    return _llm


@pytest.fixture
def no_ocr(monkeypatch):
    monkeypatch.setattr("langguard.readers.ocr.is_installed", lambda: False)


@pytest.fixture(params=USES)
def use(request, llm):
    """Each way of putting guards around the real OpenAI client."""
    return Use(request.param, llm)


@pytest.fixture(params=MODES)
def mode(request):
    return request.param
