import pytest
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from langguard import InputBlocked, InputGuard, OutputGuard, Request
from langguard.graph import create_guarded_graph
from langguard.guardrails import Length, MinDocuments, RepeatedQuestion, RepeatPrompt
from langguard.testing import ScriptedModel
from tests.support.uses import THREAD

IMAGE = {"type": "image", "url": "https://example.com/a.png"}


@pytest.mark.parametrize(
    ("length", "text", "label"),
    [
        (Length(5), "12345", None),
        (Length(5), "123456", "too_long"),
        (Length(min_chars=2), " a  ", "too_short"),
        (Length(max_tokens=3), "twelve chars", None),
        (Length(max_tokens=3), "四个汉字", "too_long"),
        (Length(max_tokens=2, count_tokens=lambda text: len(text.split())), "a b c", "too_long"),
    ],
)
def test_length(length, text, label):
    result = length.validate(Request(text))
    assert (result.ok, result.label) == (label is None, label)


def test_a_question_is_measured_without_its_documents():
    given = {"question": "What is the default timeout?", "context": [Document("long " * 500)]}
    assert InputGuard(Length(100)).invoke(given) == given
    assert not InputGuard(Length(100, sources=["document"])).check(given["context"][0]).ok


def test_a_long_answer_is_asked_for_again():
    llm = ScriptedModel(["far too many words", "short"])
    assert OutputGuard(Length(10, on_fail="reprompt")).wrap(llm).invoke("hi").text == "short"
    assert "at most 10 characters" in llm.requests[-1].messages[-1].text


@pytest.mark.parametrize(
    ("first", "second", "ok"),
    [
        ("What is the default timeout?", "what is  the ＤＥＦＡＵＬＴ timeout", False),
        ("默认超时是多少？", "默认超时是多少", False),
        ("How do I learn C++?", "How do I learn C#?", True),
        ("go on", "go on", True),
        ("Write to <EMAIL_ADDRESS> now", "Write to <EMAIL_ADDRESS> now", True),
        ("What is in this?", [{"type": "text", "text": "What is in this?"}, IMAGE], True),
    ],
)
def test_repeated_question(first, second, ok):
    history = [HumanMessage(first), AIMessage("An answer.")]
    assert InputGuard(RepeatedQuestion()).check(HumanMessage(second), history=history).ok == ok


def test_repeats_are_counted_within_recent_turns():
    asked, other = HumanMessage("Where is my order?"), HumanMessage("Something else")
    assert RepeatedQuestion(1).validate(Request(asked.text, history=[asked])).ok
    assert not RepeatedQuestion(1).validate(Request(asked.text, history=[asked, asked])).ok
    assert RepeatedQuestion(turns=1).validate(Request(asked.text, history=[asked, other])).ok


@pytest.mark.parametrize("question", ["Where is my order?", "我的订单在哪里？"])
def test_a_repeat_is_found_although_the_conversation_keeps_it_doubled(question):
    guard = InputGuard(RepeatedQuestion(), RepeatPrompt())
    history = [HumanMessage(guard.invoke(question)), AIMessage("It ships today.")]
    assert not guard.check(question, history=history).ok


def test_a_question_whose_answer_was_blocked_may_be_asked_again():
    graph = create_guarded_graph(
        ScriptedModel(["far too long", "Today."]),
        input_guard=InputGuard(RepeatedQuestion()),
        output_guard=OutputGuard(Length(10)),
        checkpointer=InMemorySaver(),
    )
    statuses = [
        graph.invoke({"messages": "Where is my order?"}, THREAD)["status"] for _ in range(4)
    ]
    assert statuses == ["blocked", "answered", "blocked", "blocked"]


def test_repeat_prompt_leaves_the_first_question_of_a_rag_graph_alone_too():
    llm = ScriptedModel("Today.")
    graph = create_guarded_graph(
        llm, retriever=lambda _: [Document("Ships today.")], input_guard=InputGuard(RepeatPrompt())
    )
    graph.invoke({"messages": "When?"})
    assert llm.requests[0].messages[-1].text == "When?"


def test_min_documents():
    guard = InputGuard(MinDocuments(2))
    assert guard.invoke({"question": "Why?", "context": [Document("a"), Document("b")]})
    with pytest.raises(InputBlocked, match="1 found, 2 needed"):
        guard.invoke({"question": "Why?", "context": [Document("a"), Document("a"), Document(" ")]})


def test_repeat_prompt_doubles_once():
    guard = InputGuard(RepeatPrompt())
    assert guard.invoke("Why?") == guard.invoke(guard.invoke("Why?")) == "Why?\n\nWhy?"


@pytest.mark.parametrize(
    "request_",
    [
        Request("x" * 2001),
        Request(" "),
        Request("Why?", source="tool"),
        Request("Why?", documents=[Document("a")]),
        Request("Why?", HumanMessage([{"type": "text", "text": "Why?"}, IMAGE])),
    ],
)
def test_repeat_prompt_leaves_the_rest_alone(request_):
    assert RepeatPrompt().validate(request_).outcome == "success"


@pytest.mark.parametrize(
    "build",
    [
        Length,
        lambda: Length(3, min_chars=5),
        lambda: Length(3, sources=["users"]),
        lambda: MinDocuments(0),
        lambda: RepeatedQuestion(-1),
        lambda: RepeatPrompt(0),
    ],
)
def test_bad_options(build):
    with pytest.raises(ValueError, match=r"must|needs|cannot"):
        build()
