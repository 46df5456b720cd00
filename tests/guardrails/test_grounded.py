"""What `Grounded` does with an answer: verdicts, sources, citations and JSON."""

import json
import pickle
import random

import pytest
from langchain_core.documents import Document
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from pydantic import BaseModel

from langguard import InputGuard, OutputGuard, Request
from langguard.guardrails import Grounded

DOCUMENTS = [
    Document("Returns are accepted within 30 days.", metadata={"source": "help/returns.md"}),
    Document("Standard shipping takes 5 days and costs $4.", metadata={"source": "shipping.md"}),
]
GOOD = "Returns are accepted within thirty days."
BAD = "A restocking fee of $15 applies."


def check(answer, guardrail=None, documents=DOCUMENTS, **request):
    return (guardrail or Grounded()).validate(Request(answer, documents=documents, **request))


def test_a_supported_answer_passes():
    result = check(GOOD)
    assert (result.outcome, result.label) == ("success", "grounded")


@pytest.mark.parametrize(
    "letter",
    ["Hi Maria, {}\n\nBest regards,\nAcme Support Team", "Dear Ms Okafor,\n{}\nThanks, Ravi\n"],
)
def test_a_letters_salutation_and_signature_are_not_claims(letter):
    assert check(letter.format(GOOD)).ok
    assert not check(letter.format(BAD)).ok


def test_only_the_unsupported_sentence_is_listed_and_the_message_quotes_nothing():
    answer = f"1. {GOOD}\n2. {BAD}"
    result = check(answer)
    assert (result.outcome, result.label) == ("reprompt", "unsupported")
    assert result.details["unsupported"] == [BAD]
    assert [answer[start:end] for start, end in result.details["spans"]] == [BAD]
    assert BAD in result.instruction
    assert GOOD not in result.instruction
    assert result.message == "the sources do not support 1 of 2 claims"


def test_a_chinese_answer_gets_a_chinese_reply():
    result = check("退货期限是60天。", documents=[Document("退货期限是30天。")])
    assert result.details["unsupported"] == ["退货期限是60天。"]
    assert "资料" in result.reply


def test_a_share_of_unsupported_claims_can_be_allowed():
    lenient = Grounded(max_unsupported=0.5)
    result = check(f"{GOOD} {BAD}", lenient)
    assert (result.ok, result.label) == (True, "mostly_grounded")
    assert not check(BAD, lenient).ok


def test_an_answer_can_be_marked_instead_of_rejected():
    result = check(BAD, Grounded(action="mark"))
    assert (result.outcome, result.label) == ("success", "low_confidence")
    assert result.details["unsupported"] == [BAD]


@pytest.mark.parametrize("documents", [[], [Document(" ")]])
def test_with_no_sources_there_is_nothing_to_check(documents):
    result = check(BAD, documents=documents)
    assert (result.ok, result.label) == (True, "no_sources")
    assert Grounded().score(BAD, documents) == 0


def test_score_takes_strings_and_documents():
    text = DOCUMENTS[0].page_content
    forms = (text, [text], Document(text), [Document(text)], iter([text]))
    (score,) = {Grounded().score(BAD, form) for form in forms}
    assert 0.5 < score < 1
    with pytest.raises(TypeError, match="strings or Documents"):
        Grounded().score(BAD, [{"text": text}])


def test_tool_results_are_sources():
    history = [ToolMessage('{"restockingFee": 15, "giftWrap": false}', tool_call_id="1")]
    assert check(f"{BAD} [3]", documents=[], history=history).label == "grounded"
    assert not check("The restocking fee is $25.", documents=[], history=history).ok
    assert not check("Gift wrap is included.", documents=[], history=history).ok


def test_a_tool_result_is_read_through_its_json_escapes_and_nulls():
    record = {"note": "本店支持七天无理由退货。\n定制商品除外。", "giftWrap": None}
    history = [ToolMessage(json.dumps(record), tool_call_id="1")]
    assert check("本店支持七天无理由退货。", documents=[], history=history).ok
    assert not check("创始人曾经是宇航员，喜欢滑雪和摄影。", documents=[], history=history).ok
    history = [ToolMessage('{"giftWrap": null}', tool_call_id="1")]
    assert not check("Gift wrap is included.", documents=[], history=history).ok


def test_the_users_facts_count_and_the_models_earlier_words_do_not():
    answer = "Order 88213 can be returned within 30 days."
    assert check(answer, history=[HumanMessage("Can I return order 88213?")]).ok
    assert not check(answer, history=[AIMessage("Your order is 88213.")]).ok


def test_a_reprompt_does_not_make_the_rejected_sentence_a_fact():
    history = [HumanMessage("Any fee?"), AIMessage(BAD), HumanMessage(check(BAD).instruction)]
    assert not check(BAD, history=history, attempt=1).ok


@pytest.mark.parametrize(
    "mark",
    [
        "[1]",
        "[1][2]",
        "[1, 2]",
        "[1-2]",
        "【1】",
        "[Doc 1]",
        "(source: returns.md)",
        "[returns.md]",
    ],
)
def test_citations_of_the_supporting_document_pass(mark):
    assert check(f"{GOOD[:-1]} {mark}.").ok


@pytest.mark.parametrize(
    "mark",
    [
        *("[3]", "[1, 7]", "【4】", "[doc 3]", "(source: refunds.pdf)"),
        *("[2]", "【2】", "[Doc 2]", "(source: shipping.md)", "[shipping.md]"),
    ],
)
def test_a_citation_of_anything_else_is_reprompted(mark):
    answer = f"{GOOD[:-1]} {mark}."
    result = check(answer)
    assert (result.outcome, result.label) == ("reprompt", "false_citation")
    assert result.details["citations"] == [mark]
    assert mark in result.instruction
    assert check(answer, Grounded(citations=False)).ok


@pytest.mark.parametrize(
    "answer",
    [
        "Returns are accepted within 30 days {}. Shipping costs $4 {}.",
        "Returns are accepted within 30 days. {} Shipping costs $4. {}",
        "Returns are accepted within 30 days.{}\nShipping costs $4.{}",
        "Returns are accepted within 30 days {}, and shipping costs $4 {}.",
        "According to {}, returns are accepted within 30 days. {} says that shipping costs $4.",
        "You can send things back and they will be accepted as returns {}. Shipping is $4 {}.",
    ],
)
def test_a_citation_is_held_against_its_own_statement(answer):
    assert check(answer.format("[1]", "[2]")).ok
    assert check(answer.format("[2]", "[1]")).label == "false_citation"


@pytest.mark.parametrize(
    ("right", "wrong", "answer"),
    [
        ("Express shipping takes 2 days.", "Standard shipping takes 5 days.", "{right} {mark}"),
        ("Its head office is in Paris.", "Its head office was in Berlin.", "{right} {mark}"),
        ("Gift cards are not refundable.", "Gift cards are refundable online.", "{right} {mark}"),
        ("会员每年可享受两次免费保养。", "本店支持七天无理由退货。", "{right}{mark}"),
        ("定制商品不支持退货。", "会员生日当月积分翻倍。", "根据{mark}，{right}"),
    ],
)
def test_the_cited_document_is_told_from_one_like_it(right, wrong, answer):
    documents = [Document(wrong), Document(right)]
    assert check(answer.format(right=right, mark="[2]"), documents=documents).ok
    result = check(answer.format(right=right, mark="[1]"), documents=documents)
    assert (result.details["citations"], result.details["unsupported"]) == (["[1]"], [])


def test_any_document_that_supports_a_sentence_may_be_cited():
    documents = [*DOCUMENTS, Document("You have 30 days to return an item, and we accept it.")]
    assert check(f"{GOOD} [3]", documents=documents).ok
    both = "Returns are accepted within 30 days and standard shipping costs $4 [1][2]."
    assert check(f"{both}\n\nSources: [1], [2]").ok


def test_a_file_or_title_stands_for_all_of_its_passages():
    documents = [
        Document(document.page_content, metadata={"source": "faq.md", "title": title})
        for document, title in zip(DOCUMENTS, ["Returns", "Delivery"], strict=True)
    ]
    assert check(f"{GOOD} (source: faq.md)", documents=documents).ok
    assert check(f"{GOOD} (source: the help pages)", documents=documents).ok
    assert not check(f"{GOOD} (source: Delivery)", documents=documents).ok


def test_an_invention_is_not_also_blamed_on_its_citation():
    result = check(f"{BAD} [1]")
    assert (result.label, result.details["citations"]) == ("unsupported", [])


def test_any_citations_get_a_verdict_whose_spans_are_in_the_answer():
    pieces = [
        *f"{GOOD} {BAD}".split(),
        *["[1]", "[2]", "[1-9]", "【2】", "[shipping.md]", "`", "。", "退货", "]"],
        "\n",
    ]
    rng = random.Random(0)
    for _ in range(300):
        answer = "".join(rng.choice(pieces) + rng.choice(["", " "]) for _ in range(20))
        details = check(answer).details
        quoted = [answer[start:end] for start, end in details.get("spans", [])]
        assert sorted(quoted) == sorted(
            details.get("unsupported", []) + details.get("citations", [])
        )


def test_indexes_in_code_and_a_sources_own_numbers_are_not_false_citations():
    documents = [Document("passage 1: Read `rows[3]`.\npassage 2: Rows are cached.")]
    assert check("Read `rows[3]`. Rows are cached [2].", documents=documents).ok


def test_json_is_checked_by_its_string_values():
    class Reply(BaseModel):
        eloquent_answer: list[str]
        confidence: float

    def of(*sentences):
        value = Reply(eloquent_answer=sentences, confidence=0.93)
        return check(value.model_dump_json(), value=value)

    assert of(GOOD).ok
    assert of(GOOD, BAD).details["unsupported"] == [BAD]


@pytest.mark.parametrize(
    "options", [{"threshold": 0}, {"threshold": 2}, {"max_unsupported": -1}, {"action": "drop"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Grounded(**options)


async def test_async_and_a_pickled_copy_agree():
    copy = pickle.loads(pickle.dumps(Grounded()))
    assert await copy.avalidate(Request(BAD, documents=DOCUMENTS)) == check(BAD)


def test_a_pipe_reprompts_until_the_answer_is_supported():
    history = [
        HumanMessage("How do returns work?"),
        AIMessage("", tool_calls=[{"name": "search", "args": {}, "id": "1"}]),
        ToolMessage(DOCUMENTS[0].page_content, tool_call_id="1"),
    ]
    llm = GenericFakeChatModel(messages=iter([BAD, BAD, GOOD]))
    assert (InputGuard() | llm | OutputGuard(Grounded())).invoke(history).text == GOOD
