import pickle
import sys

import pytest
from langchain_core.messages import HumanMessage

from langguard import InputGuard, OutputGuard, Request
from langguard.guardrails import PII, Moderation
from tests.support.mock_openai import MockOpenAI


@pytest.fixture
def server():
    with MockOpenAI(flagged={"violence": "smash them", "self-harm/intent": "despair"}) as server:
        yield server


def moderation(server, **options):
    return Moderation(base_url=server.base_url, api_key="unused", **options)


async def test_flagged_is_fatal(server):
    guardrail = pickle.loads(pickle.dumps(moderation(server)))
    assert guardrail.validate(Request("hello \ud800")).ok
    result = await guardrail.avalidate(Request("in despair"))
    assert (result.outcome, result.message) == ("fatal", "flagged as self-harm/intent")
    assert not OutputGuard(guardrail).check("smash them").ok


def test_categories_can_be_tuned(server):
    assert moderation(server, ignore=["violence"]).validate(Request("smash them")).ok
    assert (
        moderation(server, thresholds={"violence": 0}).validate(Request("hi")).label == "violence"
    )
    with pytest.raises(ValueError, match="violent"):
        moderation(server, thresholds={"violent": 0.5})


@pytest.mark.parametrize("before", [7795, 7995, 40_000])
def test_long_text_is_read_to_its_end(server, before):
    assert not moderation(server).validate(Request("x" * before + "smash them")).ok


def test_each_image_is_sent(server):
    blocks = [
        {"type": "image", "base64": "AAAA", "mime_type": "image/jpeg"},
        {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}},
    ]
    assert InputGuard(moderation(server)).check(HumanMessage(blocks)).ok
    urls = [request.body["input"][0]["image_url"]["url"] for request in server.requests]
    assert urls == ["data:image/jpeg;base64,AAAA", "https://example.com/a.png"]


def test_what_cannot_be_rated_never_passes(server):
    uploaded = HumanMessage([{"type": "image", "file_id": "file-1"}])
    no_route = Moderation(base_url=f"{server.base_url}/missing", api_key="unused")
    unscored = moderation(server, thresholds={"hate": 0.5})
    for guardrail, given in (moderation(server), uploaded), (no_route, "hi"), (unscored, "hi"):
        assert InputGuard(guardrail).check(given).failures[0].broken


def test_the_endpoint_gets_redacted_text(server):
    InputGuard(moderation(server), PII()).check("I am kim@example.com")
    assert server.requests[0].body["input"] == ["I am <EMAIL_ADDRESS>"]


def test_what_is_missing_is_named(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ValueError, match="OPENAI_API_KEY"):
        Moderation()
    with pytest.raises(ImportError, match=r"langguard\[transformers\]"):
        Moderation("unitary/toxic-bert")
