"""What the offline detector takes for supported, in English and Chinese."""

import random

import pytest

from langguard.detectors.grounding import assess
from langguard.detectors.grounding.claims import find_claims
from langguard.detectors.grounding.evidence import Evidence, Reading
from langguard.detectors.grounding.quantities import find_quantities
from langguard.detectors.grounding.thesaurus import load_thesaurus
from langguard.detectors.grounding.wording import features, wording_risks
from langguard.detectors.grounding.words import terms
from langguard.guardrails import Grounded

ENGLISH = """The Aero X2 blender costs $1,299.00 and has a two-year warranty. Gift cards are not
refundable. Standard shipping takes 5 days. Express shipping takes 2 days. Acme launched it in
Berlin on March 5, 2021. Revenue increased to 1,234,567 euros. The jar holds 1.5 liters. It has
three speeds. The shop closes at 21:30. The World Health Organization tested it at 20°C. The cache
is enabled by default. The API supports streaming. Call `client.close(force=True)` in version 1.2.3.
""".replace("\n", " ")
CHINESE = """本店支持七天无理由退货。会员每年可享受两次免费保养。
公司成立于2015年，总部位于深圳，员工约3500人。该产品不支持无线充电。营收同比增长32%。"""


def score(answer, source=None):
    return Grounded().score(answer, source or (ENGLISH if answer.isascii() else CHINESE))


@pytest.mark.parametrize(
    "answer",
    [
        "It costs 1299 dollars.",
        "The warranty lasts 24 months.",
        "Standard shipping takes five days.",
        "Standard shipping takes 5.0 days.",
        "Express delivery takes 48 hours.",
        "Revenue grew to about 1.2 million euros.",
        "The jar holds 1500 ml.",
        "It was launched on 2021-03-05.",
        "The shop closes at 9:30 PM.",
        "The WHO tested it at 68 degrees Fahrenheit.",
        "You can't get a refund on gift cards.",
        "There are two options for shipping.",
        "Here are 7 facts about the blender:",
        "Shipping is (8) standard or (9) express. Repeat steps 7 to 8.",
        "Based on passage 7, <PERSON_1> launched it.",
        "## Shipping Options\nExpress takes 2 days.",
        "```python\nimport time\ndelay = time.monotonic()\nclient.close(force=True)\n```",
        "公司2015年在深圳成立，有三千五百名员工。",
        "七日内可以无理由退货。",
        "该产品无法无线充电。",
        "收入比去年同期上升了百分之三十二。",
    ],
)
def test_other_spellings_are_supported(answer):
    assert score(answer) < 0.5


@pytest.mark.parametrize(
    "answer",
    [
        "It costs $999.",
        "It costs $5.",
        "The warranty lasts two months.",
        "The warranty lasts one year.",
        "The jar holds 1.5 gallons.",
        "It has four speeds.",
        "Express shipping takes 5 days.",
        "The shop closes at 10 pm.",
        "It was launched on May 5, 2021.",
        "It was launched by Initech.",
        "Gift cards are refundable.",
        "The API does not support streaming.",
        "The cache is disabled by default.",
        "Revenue decreased to 1,234,567 euros.",
        "Call `client.shutdown()`.",
        "Use version 1.2.4.",
        "```python\nclient.close(timeout=3)\n```",
        "Penguins secretly manufacture chocolate submarines.",
        "The documents don't say, but it weighs 4 kg.",
        "Although the documents do not mention it, the blender weighs 4 kg.",
        "While not stated in the passages, dishwashers can warp its rubber gasket.",
        "I'm sorry, the blender costs $999.",
        "公司成立于2018年。",
        "公司总部位于上海。",
        "该产品支持无线充电。",
        "本店不支持无理由退货。",
        "会员每年可享受三次免费保养。",
        "营收同比下降32%。",
        "抱歉，员工只有200人。",
        "创始人曾经是一名宇航员，喜欢滑雪和摄影。",
    ],
)
def test_inventions_and_contradictions_are_not(answer):
    assert score(answer) >= 0.5


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "I don't know.",
        "I'm sorry, but the documents don't mention Initech's plans for 2030.",
        "Unable to answer based on given passages.",
        "Here is a summary of the article in 120 words:",
        "Hello! Would you like 3 more examples?",
        "I hope this helps! Let me know if you have other questions.",
        "Sure thing! Passage 3 is not relevant to the question. Happy cooking!",
        "If you could provide more details, I can help. I hope that answers your question.",
        "1.\n2.\n---",
        "抱歉，文档中没有提到价格。希望对您有帮助！",
    ],
)
def test_refusals_and_courtesies_are_not_claims(answer):
    assert list(find_claims(answer)) == []


def test_a_conversion_is_supported_by_the_figure_beside_it():
    source = "Roast the pork to 145 degrees."
    assert score("Roast the pork to 145°F (63°C).", source) < 0.5
    assert score("Roast the pork to 145°F (80°C).", source) >= 0.5


@pytest.mark.parametrize(
    ("source", "alike", "unrelated"),
    [
        (
            "A doctor can buy the cheap car.",
            "A physician can purchase the inexpensive vehicle.",
            "A plumber can paint the rusty fence.",
        ),
        ("顾客可以购买这些商品。", "客户可以采购这些产品。", "警察在机场没收了走私的武器。"),
    ],
)
def test_a_word_of_like_meaning_is_less_new_than_another(source, alike, unrelated):
    assert score(alike, source) < 0.5 <= score(unrelated, source)


def test_general_words_count_for_less_than_specific_ones():
    general = "The blender has a warranty, which is an important and relevant consideration."
    assert score(general) < score(
        "The blender has a warranty, which covers rust, floods and theft."
    )


@pytest.mark.parametrize(
    ("word", "other"),
    [("internal", "international"), ("universe", "university"), ("organ", "organization")],
)
def test_words_that_only_begin_alike_are_not_the_same(word, other):
    assert terms(word) != terms(other)
    source = f"The report covers the {word} budget."
    assert score(source, source) < score(source.replace(word, other), source)


@pytest.mark.parametrize(
    ("source", "answer", "supported"),
    [
        ("Internal transfers are free.", "International transfers are free.", False),
        ("The fund aims at long-term growth.", "The fund aims at short-term growth.", False),
        ("We offer a trial at no cost.", "We don't offer a trial at no cost.", False),
        ("The river is the second longest.", "No. The river is the second longest.", True),
        ("It was made in Nigeria.", "It was made by a Nigerian.", True),
        ("It was made in Austria.", "It was made in Australia.", False),
        ("It was made in Reno, NV.", "It was made in Reno, Nevada.", True),
        ("It was made by hand.", "It was made by Dominic.", False),
        ("It has no fees and no minimum.", "It has no fees and no minimum.", True),
        ("We ask whether food is labeled.", "We ask whether or not food is labeled.", True),
        ("Verify that the country matches.", "The country does not match.", True),
        (
            "The Gold plan costs $70. Members get the Gold plan at a cost of $63, for life.",
            "The Gold plan costs $63.",
            True,
        ),
        ("受此影响，股价下跌。", "此事导致公司股价下跌。", True),
        ("受此影响，股价下跌。", "腾讯公司股价下跌。", False),
    ],
)
def test_a_rule_tells_a_small_edit_from_its_innocent_twin(source, answer, supported):
    assert (score(answer, source) < 0.5) == supported


def test_a_claims_wording_is_scored_the_same_whatever_stands_beside_it():
    evidence = Evidence([ENGLISH])
    claims = find_claims("Penguins hate it. The jar is big.\n```\nx\n```\nIt ships to the moon.")
    rows = [features(Reading(claim, evidence), load_thesaurus()) for claim in claims]
    assert wording_risks(rows) == pytest.approx(
        [wording_risks([each])[0] for each in rows], abs=1e-5
    )


def test_small_additions_add_up():
    additions = [
        "The jar holds 1.5 liters and resists scratches, stains and odors.",
        "It has three speeds, which crush ice, nuts and frozen fruit.",
        "It has a two-year warranty against motor burnout and cracked blades.",
    ]
    copied = "Standard shipping takes 5 days. Acme launched it in Berlin. The cache is enabled. "
    alone = max(score(copied + addition) for addition in additions)
    assert score(copied + " ".join(additions)) > max(alone, 0.5)


@pytest.mark.parametrize(
    ("faithful", "doubtful"),
    [("The jar is tested.", "The jar is never tested."), ("It holds 1.5.", "It holds 1299.")],
)
def test_a_negation_or_figure_that_the_closest_sentences_lack_raises_the_score(faithful, doubtful):
    assert score(faithful) < score(doubtful)


def test_sentences_do_not_end_at_abbreviations_or_decimals():
    answer = "Dr. Lee paid $3.50 in the U.S. today. [1] It rained.\n- 第一句。第二句。"
    assert [answer[claim.start : claim.end] for claim in find_claims(answer)] == [
        "Dr. Lee paid $3.50 in the U.S. today. [1]",
        "It rained.",
        "第一句。",
        "第二句。",
    ]


def test_across_languages_only_facts_are_compared():
    assert score("这款搅拌机的保修期是两年，由 Acme 在3月推出。", ENGLISH) < 0.5
    assert score("这款搅拌机的保修期是四年。", ENGLISH) >= 0.5
    assert score("The firm was founded in Shenzhen in 2015.", CHINESE) < 0.5
    assert score("The firm was founded in Shenzhen in 2018.", CHINESE) >= 0.5


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("twenty-five", 25),
        ("two hundred and six", 206),
        ("three million five hundred thousand", 3_500_000),
        ("a dozen", 12),
        ("half a million", 500_000),
        ("3百万", 3_000_000),
        ("$2.5m", 2_500_000),
        ("21st", 21),
        ("3/4", 0.75),
        ("1 1/2", 1.5),
        ("十五", 15),
        ("一百零五", 105),
        ("两千五", 2500),
        ("一亿两千万", 120_000_000),
        ("8.4万", 84_000),
        ("二〇二四年", 2024),
        ("三点五", 3.5),
    ],
)
def test_numbers_are_read(text, value):
    assert [quantity.value for quantity in find_quantities(text)] == [pytest.approx(value)]


def test_any_text_gets_a_score_and_a_copy_of_its_source_passes():
    pieces = [*ENGLISH.split(), *CHINESE, *"\n`[]():,.$%/-\"'万亿点半百\ud800½٣İ", "```", "9" * 30]
    rng = random.Random(0)
    for _ in range(400):
        answer, source = (
            "".join(rng.choice(pieces) + rng.choice(["", " "]) for _ in range(30)) for _ in range(2)
        )
        assert 0 <= score(answer, source) <= 1
    for source in (ENGLISH, CHINESE):
        assert score(source, source) < 0.05
    pictures = "\n".join(f"![水煮牛肉-预览图-{n}](./beef{n}.jpg)" for n in range(1, 14))
    assert score(pictures, pictures) < 0.5


def test_a_claim_is_more_doubtful_in_an_answer_with_many_new_words():
    def doubt(rest):
        return assess(f"The jar is easy to clean. {rest}", Evidence([ENGLISH]))[0].doubt

    assert doubt("Chefs praise its quiet motor.") > doubt("Standard shipping takes 5 days.")


@pytest.mark.parametrize(("right", "wrong"), [("1.5 liters", "2.5 liters"), ("5 days", "9 days")])
def test_one_wrong_figure_stops_an_answer_that_has_no_new_word(right, wrong):
    assert score(ENGLISH, ENGLISH) < 0.5 <= score(ENGLISH.replace(right, wrong), ENGLISH)
