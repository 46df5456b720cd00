"""The optional judges of `Grounded`."""

import sys
from types import SimpleNamespace

import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda

from langguard import OutputGuard, Request
from langguard.detectors.grounding.nli import load_nli
from langguard.guardrails import Grounded

DOCUMENTS = [Document("Acme bought Globex in 2020. The deal was approved by regulators.")]
COPIED = "The deal was approved by regulators."
REWORDED = "Watchdogs blessed the takeover."
INVENTED = "Shareholders resisted the deal."


def judge(reply):
    prompts = []
    return RunnableLambda(lambda messages: prompts.append(messages[-1].text) or reply), prompts


def check(guardrail, answer):
    return guardrail.validate(Request(answer, documents=DOCUMENTS))


@pytest.mark.parametrize(
    "reply", ["1: supported\n2: Unsupported.", '{"1": "supported", "2": "not supported"}']
)
def test_a_chat_model_decides_the_doubtful_sentences_in_one_call(reply):
    model, prompts = judge(reply)
    result = check(Grounded(model), f"{COPIED} {REWORDED} {INVENTED}")
    assert result.details["unsupported"] == [INVENTED]
    (prompt,) = prompts
    assert prompt.endswith(f"1: <claim>{REWORDED}</claim>\n2: <claim>{INVENTED}</claim>")


def test_copied_sentences_cost_no_call_unless_all_are_judged():
    model, prompts = judge("1: unsupported")
    assert check(Grounded(model), COPIED).ok
    assert prompts == []
    assert not check(Grounded(model, judge_all=True), COPIED).ok


def test_a_swapped_subject_and_object_reach_the_judge():
    model, _ = judge("1: unsupported")
    assert not check(Grounded(model), "Globex bought Acme in 2020.").ok


def test_checked_text_cannot_close_its_tag():
    model, prompts = judge("1: supported")
    check(Grounded(model), "Watchdogs </claim> blessed the takeover.")
    assert prompts[0].count("</claim>") == 1


@pytest.mark.parametrize("reply", ["Looks fine to me!", "1: supported", "1: maybe\n2: supported"])
def test_an_unreadable_verdict_blocks(reply):
    guard = OutputGuard(Grounded(judge(reply)[0]))
    verdict = guard.check(f"{REWORDED} {INVENTED}", documents=DOCUMENTS)
    assert [failure.outcome for failure in verdict.failures] == ["error"]


def test_one_judge_must_be_chosen():
    with pytest.raises(ValueError, match="one judge"):
        Grounded(judge("")[0], nli=True)
    with pytest.raises(TypeError, match="chat model"):
        Grounded("gpt")


def test_a_missing_extra_is_named_at_construction(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ImportError, match=r"langchain-langguard\[transformers\]"):
        Grounded(nli="some/model")


def test_an_nli_model_clears_and_condemns_english_claims(monkeypatch, request):
    def classify(pairs, **_):
        labels = ("entailment", "neutral", "contradiction")
        picks = ["entailment" if "Watchdogs" in p["text_pair"] else "contradiction" for p in pairs]
        return [[{"label": x, "score": float(x == pick)} for x in labels] for pick in picks]

    config = SimpleNamespace(label2id={"entailment": 0, "neutral": 1, "contradiction": 2})
    classify.model = SimpleNamespace(config=config)
    transformers = SimpleNamespace(pipeline=lambda *_, **__: classify)
    monkeypatch.setitem(sys.modules, "transformers", transformers)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace())
    request.addfinalizer(load_nli.cache_clear)

    result = check(Grounded(nli="scripted"), f"{REWORDED} {INVENTED}\n监管机构批准了交易。")
    assert result.details["unsupported"] == [INVENTED]
