import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy

from langguard.guardrails import PII


@pytest.fixture(scope="module")
def pii():
    return PII(names=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sarah Connor moved to Denver last year.", "<PERSON> moved to <LOCATION> last year."),
        ("please ask patricia desrosiers about it", "please ask <PERSON> about it"),
        ("We spoke to Mr. Okonkwo's lawyer.", "We spoke to Mr. <PERSON>'s lawyer."),
        ("Meet at 12 Baker Street tonight.", "Meet at <LOCATION> tonight."),
        (
            "Has Mrs. Thibodeaux called? 请告诉我，谢谢。",
            "Has Mrs. <PERSON> called? 请告诉我，谢谢。",
        ),
        ("昨天王建国去了杭州。", "昨天<PERSON>去了<LOCATION>。"),
        ("请把报告发给Sarah Connor，谢谢", "请把报告发给<PERSON>，谢谢"),
        ("\ud800 Ask Sa\u200brah Connor.", "\ud800 Ask <PERSON>."),
        ('{"note": "Ask Sarah Connor"}', '{"note": "Ask <PERSON>"}'),
        ('```json\n{"owner": "Sarah Connor"}\n```', '```json\n{"owner": "<PERSON>"}\n```'),
    ],
    ids=ascii,
)
def test_names_and_places_need_no_cue(pii, text, expected):
    assert pii.redact(text) == expected
    assert pii.redact(expected) == expected


@pytest.mark.parametrize(
    ("around", "place"),
    [
        ("%s leader gives a speech", "Uruguay"),
        ("we flew home through %s today", "sri lanka"),
        ("I'm in %s, at the conference", "KAJAANI"),
        ("My zip code is %s.", "62704-1234"),
        ("邮编：%s。", "100080"),
        ("He waits at %s every day.", "Via dei Fiorentini 17"),
        ("The shop at %s has closed.", "12, rue de la Paix"),
        ("Leave it at %s please.", "4791 Whitney Passage Apt. 48"),
        ("%s\n\nThanks", "4844 Søndergade 52\nApt. 656\nBrønderslev\n\nDenmark 35018"),
    ],
    ids=ascii,
)
def test_places_that_the_model_overlooks(pii, around, place):
    assert pii.redact(around % place).replace("<PERSON>", "<LOCATION>") == around % "<LOCATION>"


def test_numbered_things_are_not_addresses(pii):
    text = "Solution 2 runs the test suite in 3 minutes; zip 20 files, then see Chapter 4."
    assert pii.redact(text) == text


def test_code_and_products_are_spared(pii):
    text = (
        "Install Django and Kafka with Docker, then call `Alice.greet()`.\n"
        "```python\nclass Jordan(Base):\n    city = Paris(Madison)\n```\n"
        "这个方法的方向是对的，大家都很高兴。"
    )
    assert pii.redact(text) == text


def test_only_the_entities_asked_for_are_found(pii):
    text = "Sarah Connor moved to Denver."
    assert PII(["LOCATION"], names=["en"]).redact(text) == "Sarah Connor moved to <LOCATION>."


def test_public_figures_and_places_are_hidden_only_on_request(pii):
    text = "Albert Einstein was a physicist who left Germany in 1933."
    assert pii.redact(text) == "<PERSON> was a physicist who left <LOCATION> in 1933."
    assert PII().redact(text) == text


def test_a_named_spacy_model_runs_as_well(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("ner").add_label("PERSON")
    nlp.initialize()
    nlp.add_pipe("entity_ruler", config={"overwrite_ents": True}).add_patterns(
        [{"label": "PERSON", "pattern": "the butler"}]
    )
    nlp.to_disk(tmp_path)
    pii = PII(names=[str(tmp_path)])
    assert pii.redact("Sarah Connor saw the butler") == "<PERSON> saw <PERSON>"
    assert not pii.streams


def test_organisations_come_from_the_languages_spacy_model():
    pytest.importorskip("en_core_web_sm")
    pii = PII(["ORGANIZATION"], names=["en"])
    assert (
        pii.redact("Sarah Connor works for Microsoft.") == "Sarah Connor works for <ORGANIZATION>."
    )


def test_a_pickled_copy_serves_many_threads(pii):
    pickled = pickle.dumps(pii)
    assert len(pickled) < 10_000
    with ThreadPoolExecutor(4) as pool:
        results = set(pool.map(pickle.loads(pickled).redact, ["Ask Sarah Connor."] * 8))
    assert results == {"Ask <PERSON>."}


def test_words_that_python_hashes_alike_are_not_confused():
    assert PII().redact("a _ b") == "a _ b"
    assert PII().redact("姓名：张三") == "姓名：<PERSON>"
