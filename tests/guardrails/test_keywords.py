import pickle

import pytest
from langchain_core.language_models import FakeListChatModel

from langguard import OutputGuard, Request
from langguard.guardrails import Keywords
from langguard.policy import PolicyError, load_policy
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
        *(
            ("不要%s了", split)
            for split in ("竞 品", "竞.品", "競品", "競 - 品", "竞\n品", "竞😀品")
        ),
        *(
            ("**%s", split)
            for split in ("竞**品", "竞_品", "竞</b><i>品", "竞](/a)品", "Ini**tech")
        ),
        ("_%s`", "Acme_ `Corp"),
        ("%s, мир", "ПРИВЕТ"),
    ],
    ids=ascii,
)
def test_a_term_is_found_however_it_is_spelled(around, term):
    assert keywords.redact(around % term) == around % "<KEYWORD>"


@pytest.mark.parametrize(
    "text",
    [
        "Initechnology",
        "robot",
        "both",
        "cafe",
        "вот",
        "한",
        "<SECRET> <SECRET_3fa2b1c4d5e6>",
        "Ini tech",
        "b.o.t",
        "b_ot",
        "电竞。品牌",
        "电竞，品牌",
        "- 电竞\n- 品牌",
        "| 电竞 | 品牌 |",
        "电竞\n\n品牌",
    ],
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
FRAGMENTS += ["**", "_", "<b>", "</", "b", "](", ")", "[", "競", "电", "牌", " | ", "，", "A", "股"]


@pytest.mark.parametrize("whole_words", [True, False])
def test_any_chunking_gives_the_whole_text_result(whole_words):
    terms, allow = [*TERMS, "A股", "竞品牌子"], ["电竞品牌", "x bot", "secret x"]
    redactor = Keywords(terms, allow=allow, action="redact", whole_words=whole_words)
    assert_streams_alike(redactor, mixtures(FRAGMENTS, 700))
    assert_streams_alike(
        redactor, mixtures([*"电竞品牌子A股 *_|\n", "<b>", "](a)", "bot", "x"], 700)
    )


@pytest.mark.parametrize("text", PROSE, ids=["English", "Chinese"])
def test_prose_is_hardly_held_back(text):
    assert mean_held(Keywords(["Initech", "密钥管理"], action="redact"), text) < 1


def test_typographic_hyphens_are_hyphens():
    keywords = Keywords(["Falcon-9"], action="redact")
    assert keywords.redact("Falcon\u20119 or Falcon\u20139") == "<KEYWORD> or <KEYWORD>"


def test_a_term_may_itself_be_traditional_spaced_or_hold_markup():
    found = Keywords(["什麼", "看著", "A 股", "C*"], action="redact")
    assert found.redact("什么，看着，A股，a 股，C*，C") == "<KEYWORD>，" * 5 + "C"


def test_a_term_inside_an_allowed_phrase_passes():
    found = Keywords(["代购", "Acme Corp"], allow=["现代购物", "Acme"], action="redact")
    for text in ("现代购物中心", "現代購物中心", "**现代**购物中心"):
        assert found.redact(text) == text
    assert found.redact("现代购物中心有代购，Acme Corp") == "现代购物中心有<KEYWORD>，<KEYWORD>"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_terms_come_from_a_file(tmp_path, encoding):
    text = '# rivals\r\nInitech,,\r\n\r\n  刷单 \r\n"Acme, Inc"\r\n#ad\r\n'
    (file := tmp_path / "terms.txt").write_bytes(text.encode(encoding))
    (policy := tmp_path / "policy.yaml").write_text("input: [{keywords: terms.txt}]")
    for found in Keywords(file), load_policy(policy).input.guardrails[0]:
        assert len(found.find("rivals: Initech, 刷单, Acme, Inc, #ad")) == 4


def test_blank_lines_are_no_terms():
    text = "\ufeffInitech\n\n \n刷单\n"
    for terms in text, text.split("\n"), text.splitlines(keepends=True):
        assert len(Keywords(terms).find("Initech and 刷单")) == 2


def test_a_list_with_two_readings_is_refused(tmp_path):
    (file := tmp_path / "terms.txt").write_text("a\nrefund，Initech", encoding="utf-8")
    with pytest.raises(ValueError, match=r"terms\.txt: line 2 holds '，'"):
        Keywords(file)
    with pytest.raises(ValueError, match="give Path"):
        Keywords(str(file))
    file.write_text("input:\n- keywords: [refund，Initech]", encoding="utf-8")
    with pytest.raises(PolicyError, match=r":2: .*full-width '，'"):
        load_policy(file)
    file.write_text("input:\n- keywords: ['你好，世界']", encoding="utf-8")
    assert not load_policy(file).input.check("你好,世界").ok
