import pickle

import pytest
from langchain_core.language_models import FakeListChatModel

from langguard import OutputGuard, Request
from langguard.guardrails import Keywords
from tests.support.chunking import PROSE, assert_streams_alike, mean_held, mixtures

TERMS = ["Initech", "Acme Corp", "Corp Ltd", "C++", "café", "竞品", "bot", "secret", "привет", "하"]
keywords = Keywords(TERMS, action="redact")


@pytest.mark.parametrize(
    ("around", "term"),
    [
        ("Try %s.", "INITECH"),
        ("_%s_'s", "initech"),
        ("请用%s吧", "Initech"),
        ("%s™", "Ｉｎｉｔｅｃｈ"),
        ("ﬁne: %s", "Ini\u200bte\xadch"),
        ("\ud800%s", "Init\u0435\u0441h"),
        ("%s", "INI\u0422EC\u041d"),
        ("a  b  %s!", "acme \u200b\n corp"),
        ("%s", "Acme Corp Ltd"),
        ("%s17", "c++"),
        ("%s", "CAFE\u0301"),
        ("这是%s的产品", "竞\u200d品"),
        ("%s, мир", "ПРИВЕТ"),
    ],
    ids=ascii,
)
def test_a_term_is_found_however_it_is_spelled(around, term):
    assert keywords.redact(around % term) == around % "<KEYWORD>"


@pytest.mark.parametrize(
    "text",
    ["Initechnology", "robot", "both", "cafe", "вот", "한", "<SECRET> <SECRET_3fa2b1c4d5e6>"],
)
def test_other_words_and_placeholders_stay(text):
    assert keywords.redact(text) == text


def test_it_blocks_by_default_and_only_the_instruction_quotes_the_term():
    result = Keywords(["Initech"]).validate(Request("Buy INITECH."))
    assert (result.outcome, result.details["spans"]) == ("failure", [(4, 11)])
    assert "INITECH" in result.instruction
    assert "initech" not in repr(result).lower()


def test_a_reprompt_gets_an_answer_without_the_term():
    guard = OutputGuard(Keywords(["Initech"], action="reprompt"))
    model = FakeListChatModel(responses=["Ask Initech.", "Ask us."])
    assert guard.wrap(model).invoke("Who sells it?").text == "Ask us."


def test_whole_words_can_be_turned_off():
    assert Keywords("bot", action="redact", whole_words=False).redact("robots") == "ro<KEYWORD>s"


def test_thousands_of_terms_survive_pickling():
    many = Keywords([f"item{n}" for n in range(5000)], action="redact", entity="ITEM")
    assert pickle.loads(pickle.dumps(many)).redact("item4999 item5000") == "<ITEM> item5000"


@pytest.mark.parametrize(
    ("terms", "options", "cause"),
    [([], {}, "at least one"), ([" \u200b"], {}, "empty"), (["a"], {"action": "x"}, "action")],
)
def test_bad_options_are_named(terms, options, cause):
    with pytest.raises(ValueError, match=cause):
        Keywords(terms, **options)


FRAGMENTS = [*TERMS, "Ini", "tech", "acme", "corp", " ", "\n", "\u200b", "\u0301", "ﬁ", "竞", "品"]
FRAGMENTS += ["cafe", "x", "<", ">", "SECRET", "_1", "вот", "\ud800", "한", "ｂｏｔ", "."]


@pytest.mark.parametrize("whole_words", [True, False])
def test_any_chunking_gives_the_whole_text_result(whole_words):
    redactor = Keywords(TERMS, action="redact", whole_words=whole_words)
    assert_streams_alike(redactor, mixtures(FRAGMENTS, 700))


@pytest.mark.parametrize("text", PROSE, ids=["English", "Chinese"])
def test_prose_is_hardly_held_back(text):
    assert mean_held(Keywords(["Initech", "密钥管理"], action="redact"), text) < 1


def test_typographic_hyphens_are_hyphens():
    keywords = Keywords(["Falcon-9"], action="redact")
    assert keywords.redact("Falcon\u20119 or Falcon\u20139") == "<KEYWORD> or <KEYWORD>"
