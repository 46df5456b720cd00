import pickle
import re

import pytest

from langguard.detectors import patterns
from langguard.guardrails import Pattern
from tests.support.chunking import PROSE, assert_streams_alike, mean_held, mixtures


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"\bORD-\d{4}\b", "单号ORD-1234，\ud800 ORD-12345", "单号<ID>，\ud800 ORD-12345"),
        (["abc", "bcd"], "abcd", "<ID>"),
        (re.compile("^ref.+", re.I | re.M), "a\nREF 1\nb", "a\n<ID>\nb"),
        (r"工号[\u4e00-\u9fa5]\d+\Z", "我的工号甲12", "我的<ID>"),
        (r"[A-Z]{2,}|\d+", "<PERSON_1> is 42", "<PERSON_1> is <ID>"),
        (r"ID ?\d{,3}x|[{,3}]!|\{,2}", "ID 12x 0! {,2}", "<ID> 0! <ID>"),
    ],
    ids=range(6),
)
def test_matches_are_replaced_also_after_pickling(pattern, text, expected):
    redactor = pickle.loads(pickle.dumps(Pattern(pattern, action="redact", entity="ID")))
    assert redactor.redact(text) == expected


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(a", "missing"),
        (r"(a)\1", "backreferences"),
        ("a(?=b)", "lookaround"),
        ("a*", "empty"),
        ([], "at least one"),
        (re.compile("a b", re.VERBOSE), "VERBOSE"),
    ],
)
def test_a_bad_pattern_is_refused_at_construction(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        Pattern(pattern)


def test_a_pattern_that_would_backtrack_for_ever_finishes():
    assert Pattern("(a+)+$").find("a" * 100_000 + "!") == []


def test_a_pattern_that_rereads_the_text_for_each_match_is_an_error(monkeypatch):
    monkeypatch.setattr(patterns, "_SECONDS", 0)
    with pytest.raises(TimeoutError, match="bound its repetitions"):
        Pattern("a*b|a").find("a" * 200_000)


@pytest.mark.parametrize(
    "pattern",
    [
        r"\bab\b",
        r"\d{3}",
        r"^ab|b|^b1|1",
        r"\w\w",
        r"(?m)^a.*$",
        r"aba|b\B1|a b+",
        r"(?i)A(?P<n>[]b1]|\x{4e2d}){2,}?$",
        r"(?s)a.*?1",
        r"[[:upper:]]+|\p{Han}\pL",
        ["ab", r"b\s*1", "ba{2}"],
    ],
    ids=str,
)
def test_any_chunking_gives_the_whole_text_result(pattern):
    fragments = ["a", "b", "ab", "1", "12", " ", "\n", "中", "]", "<AB_1>", "<", "\ud800"]
    assert_streams_alike(Pattern(pattern, action="redact"), mixtures(fragments, 200))


@pytest.mark.parametrize("text", PROSE, ids=["English", "Chinese"])
def test_prose_is_hardly_held_back(text):
    assert mean_held(Pattern(r"(?i)\bproject \w+-\d+", action="redact"), text) < 1
