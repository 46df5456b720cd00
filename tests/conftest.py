import pytest
from langchain_openai import ChatOpenAI

from tests.support.mock_openai import MockOpenAI
from tests.support.uses import MODES, USES, Use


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
