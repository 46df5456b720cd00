import random
from ipaddress import IPv4Address, IPv6Address

import phonenumbers
import pytest
import tldextract
from presidio_analyzer import AnalyzerEngine, Pattern, PatternRecognizer, pattern_recognizer
from presidio_analyzer.nlp_engine import NoOpNlpEngine
from presidio_analyzer.predefined_recognizers import PhoneRecognizer

from langguard.guardrails import PII

ENTITIES = ["EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN", "IP_ADDRESS"]
FRAMES = [
    "{}",
    "It is {}.",
    "See ({}), then go",
    '{{"v": "{}"}}',
    "- **{}**\n",
    "a,{},b",
    "是 {} 吗",
]


@pytest.fixture(scope="module")
def engine():
    with pytest.MonkeyPatch.context() as patch:
        offline = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
        patch.setattr(tldextract, "extract", offline)
        yield AnalyzerEngine(nlp_engine=NoOpNlpEngine([{"lang_code": "en", "model_name": ""}]))


def digits(rng, count):
    return "".join(rng.choices("0123456789", k=count))


def in_fours(rng, value):
    gap = rng.choice(["", " ", "-"])
    return gap.join(value[at : at + 4] for at in range(0, len(value), 4))


def email(rng):
    words = ["".join(rng.choices("abcXYZé019", k=rng.randint(1, 8))) for _ in range(4)]
    suffix = rng.choice(["com", "co.uk", "de", "io", "com.cn", "museum", "рф"])
    return (
        f"{words[0]}{rng.choice('._+-%')}{words[1]}@{words[2]}{rng.choice('.-')}{words[3]}.{suffix}"
    )


def phone(rng):
    example = phonenumbers.example_number_for_type(
        rng.choice(PhoneRecognizer.DEFAULT_SUPPORTED_REGIONS), rng.choice([0, 1])
    )
    number = phonenumbers.parse(
        f"+{example.country_code}{example.national_number // 10**4}{digits(rng, 4)}"
    )
    return phonenumbers.format_number(number, rng.choice([0, 1, 2]))


def card(rng):
    body = rng.choice(["4", "51", "55", "34", "37", "6011", "62"]) + digits(rng, 18)
    body = body[: rng.choice([12, 13, 14, 15, 15, 15])]
    doubled = [int(d) * (2 - at % 2) for at, d in enumerate(reversed(body))]
    return in_fours(rng, body + str(-sum(n // 10 + n % 10 for n in doubled) % 10))


def iban(rng):
    country, bank, length = rng.choice(
        [("DE", "", 18), ("GB", "WEST", 14), ("FR", "", 23), ("NO", "", 11), ("NL", "ABNA", 10)]
    )
    account = bank + digits(rng, length)
    check = 98 - int("".join(str(int(c, 36)) for c in f"{account}{country}00")) % 97
    return in_fours(rng, f"{country}{check:02}{account}")


def ssn(rng):
    return rng.choice("-. ").join([digits(rng, 3), digits(rng, 2), digits(rng, 4)])


def public_ip(rng):
    while True:
        v4, v6 = IPv4Address(rng.getrandbits(32)), IPv6Address(1 << 125 | rng.getrandbits(125))
        address = rng.choice([v4, v6, IPv6Address(int(v6) >> 80 << 80 | 1)])
        if address.is_global and not address.is_multicast:
            return str(address)


@pytest.mark.parametrize("make", [email, phone, card, iban, ssn, public_ip])
def test_nothing_that_presidio_finds_is_lost(engine, make):
    """The generators avoid only the exclusions that docs/guardrails/pii.md lists."""
    pii, rng, compared = PII(), random.Random(3), 0
    for _ in range(200):
        value = make(rng)
        text = rng.choice(FRAMES).format(value)
        hidden = {at for found in pii.find(text) for at in range(found.start, found.end)}
        for theirs in engine.analyze(text, "en", ENTITIES, score_threshold=0.4):
            compared += 1
            start = text.index(value)
            span = range(max(start, theirs.start), min(start + len(value), theirs.end))
            assert all(at in hidden for at in span if text[at].isalnum()), (text, theirs)
    assert compared > 100


@pytest.mark.parametrize(
    "text",
    [
        "It returned 2125550147",
        "Order number 4111111111111111",
        "At 1705314600123450 microseconds",
        "10.0.0.1",
        "version 4.2.10.1",
        "git@github.com",
        "postgres://app:hunter@db.example.com",
    ],
)
def test_exclusions_made_on_purpose(engine, text):
    assert engine.analyze(text, "en", ENTITIES, score_threshold=0.4)
    assert not PII().find(text)


def employee_ids(score=0.9, **options):
    return PatternRecognizer("EMPLOYEE", patterns=[Pattern("id", r"\bE-\d{5}\b", score)], **options)


def test_any_of_presidios_entities_can_be_asked_for():
    pii = PII(["MAC_ADDRESS", "ES_NIF", "US_PASSPORT"])
    text = "网卡00:1a:2b:3c:4d:5e坏了, NIF 12345678Z, 912803456, passport 912803457"
    assert (
        pii.redact(text) == "网卡<MAC_ADDRESS>坏了, NIF <ES_NIF>, 912803456, passport <US_PASSPORT>"
    )


def test_own_recognizers_run_beside_the_built_in_ones():
    pii = PII(recognizers=[employee_ids()])
    assert (
        pii.redact("工号Ｅ-１２３４５是kim@example.com\ud800")
        == "工号<EMPLOYEE>是<EMAIL_ADDRESS>\ud800"
    )


def test_context_words_lift_a_weak_pattern():
    pii = PII(recognizers=[employee_ids(0.1, context=["badge"])])
    assert pii.redact("E-11111, Badge E-22222") == "E-11111, Badge <EMPLOYEE>"


@pytest.mark.parametrize(
    ("text", "lifted"),
    [
        ("My zip is 90210", True),
        ("deliveries to 90210", True),
        ("zip: internationally standardised classification identifier 90210", True),
        ("zip it, as it is the one that we have had for all of this: 90210", True),
        ("zip red green blue pink grey teal 90210", False),
        ("90210 is my zip", False),
        ("我的邮编是90210", True),
    ],
    ids=ascii,
)
def test_context_is_the_last_five_keywords_in_any_inflection(text, lifted):
    patterns = [Pattern("zip", r"\b\d{5}\b", 0.01)]
    zips = PatternRecognizer("ZIP", patterns=patterns, context=["zip", "delivery", "邮编"])
    assert bool(PII(["ZIP"], recognizers=[zips]).find(text)) == lifted


def test_an_engine_can_take_our_detectors_as_a_recognizer():
    engine = AnalyzerEngine(nlp_engine=NoOpNlpEngine([{"lang_code": "en", "model_name": ""}]))
    engine.registry.add_recognizer(PII().as_recognizer())
    text = "Please ask Sarah Connor to call 13812345678. 护照号E12345678"
    results = engine.analyze(text, "en", ["PERSON", "PASSPORT"])
    assert {(result.entity_type, text[result.start : result.end]) for result in results} == {
        ("PERSON", "Sarah Connor"),
        ("PASSPORT", "E12345678"),
    }


def test_long_texts_lose_nothing_between_windows():
    assert PII(recognizers=[employee_ids()]).redact("E-12345, " * 1000) == "<EMPLOYEE>, " * 1000


def test_placeholders_are_hidden_from_recognizers():
    shouting = PatternRecognizer("CODE", patterns=[Pattern("caps", "[A-Z_]{5,}", 1)])
    assert PII(recognizers=[shouting]).redact("<PERSON_1> ABCDE") == "<PERSON_1> <CODE>"


def test_a_whole_engine_plugs_in(engine):
    text = "See https://example.com/kim or 13812345678"
    assert PII(analyzer=engine).redact(text) == "See <URL> or <PHONE_NUMBER>"
    assert PII(["URL"], analyzer=engine).redact(text) == "See <URL> or 13812345678"


def test_a_timeout_is_never_a_pass(monkeypatch):
    monkeypatch.setattr(pattern_recognizer, "REGEX_TIMEOUT_SECONDS", 0.01)
    slow = PatternRecognizer("SLOW", patterns=[Pattern("slow", "(a|aa)+$", 1)])
    with pytest.raises(TimeoutError):
        PII(recognizers=[slow]).find("a" * 60 + "!")
