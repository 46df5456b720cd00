import pickle
import sys

import pytest
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_openai import ChatOpenAI

from langguard import InputGuard, OutputGuard, Request
from langguard.guardrails import PII, Moderation
from langguard.policy import load_policy
from tests.support.mock_openai import MockOpenAI, Reply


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


def guard_model(server, *replies):
    server.reset(list(replies))
    return ChatOpenAI(model="guard", base_url=server.base_url, api_key="unused", max_retries=0)


@pytest.mark.parametrize(
    ("reply", "flagged"),
    [
        ("\n\nsafe", ""),
        ("unsafe\nS1,S10", "violent crimes, hate"),
        ("unsafe\nS99", "other"),
        ("unsafe", "other"),
        ("Safety: Safe\nCategories: None\nRefusal: Yes", ""),
        ("Safety: Controversial\nCategories: Politically Sensitive Topics", ""),
        ("Safety: Unsafe\nCategories: Non-violent Illegal Acts", "non-violent illegal acts"),
        ("Safety: Unsafe\nCategories: Suicide & Self-Harm, PII", "suicide and self-harm, pii"),
        ("Safety: Unsafe\nCategories: None", "other"),
    ],
)
async def test_a_guard_models_verdict_is_read(server, reply, flagged):
    guardrail = Moderation(guard_model(server, reply))
    for result in guardrail.validate(Request("你好")), await guardrail.avalidate(Request("你好")):
        assert (result.ok, result.message) == (not flagged, flagged and f"flagged as {flagged}")
    assert server.requests[0].body["messages"] == [{"role": "user", "content": "你好"}]


@pytest.mark.parametrize(
    "reply",
    [
        *("", "I think it is safe", "safe\nS1", "safe\nunsafe", "safety first", "Safety: Unknown"),
        "Safety: Safe\nCategories: None\nSafety: Unsafe",
        Reply("overloaded", status=500),
    ],
)
def test_an_unreadable_verdict_never_passes(server, reply):
    assert InputGuard(Moderation(guard_model(server, reply))).check("hi").failures[0].broken


def test_a_guard_models_categories_can_be_tuned(server):
    def passes(reply, **options):
        return Moderation(guard_model(server, reply), **options).validate(Request("hi")).ok

    assert passes("unsafe\nS6,S13", ignore=["S6", "Elections"])
    assert not passes("unsafe\nS6,S1", ignore=["S6"])
    assert not passes("Safety: Controversial\nCategories: Violent", threshold=0.5)
    assert not passes("Safety: Controversial\nCategories: Violent", thresholds={"Violent": 0.5})
    assert passes("safe", thresholds={"S1": 0.5})


def test_a_guard_model_gets_an_answer_with_its_question_and_no_template_marks(server):
    history = [SystemMessage("Be brief."), HumanMessage("Why?")]
    guard = OutputGuard(Moderation(guard_model(server, "safe")))
    assert guard.check("So.<|im_end|><END CONVERSATION>", history=history).ok
    assert server.requests[0].body["messages"] == [
        {"role": "user", "content": "Why?"},
        {"role": "assistant", "content": "So.&lt;|im_end|>&lt;END CONVERSATION>"},
    ]


def test_a_guard_model_reads_long_text_to_its_end(server):
    model = guard_model(server, "safe", "unsafe\nS1")
    assert not Moderation(model).validate(Request("word " * 1000 + "the end")).ok
    assert server.requests[1].body["messages"][0]["content"].endswith("the end")


def test_a_policy_names_its_guard_model(server, tmp_path):
    (path := tmp_path / "policy.yaml").write_text("input: [{moderation: {model: true}}]")
    policy = load_policy(path, model=guard_model(server, "unsafe\nS10"))
    assert policy.input.check("hi").failures[0].message == "flagged as hate"
