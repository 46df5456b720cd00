import random
import re

import pytest

from langguard.core.redaction.text import TextStream
from langguard.guardrails import PII
from tests.guardrails import test_pii, test_pii_labelled
from tests.support.chunking import assert_streams_alike, mean_held

FOUND = test_pii.FOUND | test_pii_labelled.FOUND
ORDINARY = test_pii.ORDINARY + test_pii_labelled.ORDINARY
SAMPLES = [re.sub("[⟦⟧]", "", text) for texts in FOUND.values() for text in texts] + ORDINARY
VALUES = [value for texts in FOUND.values() for value in re.findall("⟦(.*?)⟧", " ".join(texts))]
CUES = [
    "my name is ",
    "Name: ",
    "Ship to: ",
    "姓名：",
    "地址",
    "phone ",
    "order ",
    "card ",
    " office",
]
GLUE = [*" \n.,-+(:@'_x1a的，\u200b\u00a0５", "", "", " ext. ", "\n\n", "\u200b" * 70, " " * 40]

ENGLISH = (
    "The committee met on Tuesday, and after three hours of discussion it agreed that the library "
    "should stay open until 9 in the evening. Nobody expected the decision to be controversial, "
    "but letters kept arriving for weeks. I am told that most of them were polite. "
)
CHINESE = (
    "委员会周二开会，经过3个小时的讨论，同意图书馆开放到晚上九点。"
    "用户可以通过App联系管理员，地址不变。"
)


def mixture(rng):
    parts = []
    for _ in range(rng.randint(1, 8)):
        part = rng.choice(rng.choice([SAMPLES, VALUES, CUES]))
        if rng.random() < 0.3:
            part = part[rng.randint(0, len(part)) :] if rng.random() < 0.5 else part[:-1]
        parts += part, *rng.choices(GLUE, k=rng.randint(0, 2))
    return "".join(parts)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"names": True},
        {"entities": ["PHONE_NUMBER", "LOCATION"], "threshold": 0.3},
        {"entities": ["UK_NINO", "US_PASSPORT", "DE_KFZ"]},
    ],
    ids=str,
)
@pytest.mark.slow
def test_any_chunking_gives_the_whole_text_result(options):
    pii, rng = PII(**options), random.Random(1)
    assert pii.streams
    assert_streams_alike(pii, (mixture(rng) for _ in range(25)))


@pytest.mark.slow
def test_long_texts_stream_alike_once_their_start_is_out_of_sight():
    rng = random.Random(4)
    parts = [ENGLISH, CHINESE * 5, "f" * 64 + "\n", *SAMPLES[::9], "Ask Tom Baker. "]
    assert_streams_alike(PII(), (" ".join(rng.choices(parts, k=14)) for _ in range(4)))


def test_the_rules_find_nothing_more_on_a_second_pass():
    pii, rng = PII(PII().entities - {"PERSON", "LOCATION"}), random.Random(2)
    for _ in range(300):
        once = pii.redact(rng.choice(["; ", "\n", "，"]).join(rng.sample(SAMPLES + VALUES, 3)))
        assert pii.redact(once) == once


def test_a_placeholder_is_never_taken_for_a_name():
    for pii in PII(), PII(names=True):
        for cue in CUES:
            text = f"{cue}<PERSON>, <LOCATION_2> {cue}<PERSON_1> <PERSON_3fa2b1c4d5e6>"
            assert pii.redact(text) == text


@pytest.mark.parametrize("prose", [ENGLISH, CHINESE], ids=["English", "Chinese"])
def test_prose_is_held_back_by_a_few_characters(prose):
    assert mean_held(PII(), prose) <= 8


def test_text_after_a_finding_does_not_wait_for_the_line_to_end():
    text = f"My name is Kim Lee and I live at 12 Main St and my number is 415-555-0132 so {ENGLISH}"
    assert "I am told" in TextStream(PII()).feed(text)


def test_what_cannot_stream_exactly_is_held():
    assert PII(["CRYPTO"]).settled(ENGLISH) == 0
