import functools
import inspect
from dataclasses import dataclass
from datetime import date

import pytest
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage
from pydantic import BaseModel

from langguard import InputBlocked, InputGuard, OutputBlocked, OutputGuard, Result, guarded
from langguard.guardrails import PII, Json, Keywords, Restore, Vault
from langguard.testing import ScriptedModel

ADDRESS = "kim@example.com"


def no_bad(request):
    return Result.reprompt("is bad", "Be good.") if "bad" in request.text else Result.success()


def ban(word):
    return Keywords([word], name=f"no_{word}")


def blocker(call, *args):
    try:
        call(*args)
    except (InputBlocked, OutputBlocked) as error:
        return error.failures[0].guardrail
    return None


def test_arguments_are_redacted_and_other_things_pass_untouched():
    client, llm = object(), ScriptedModel()

    @guarded(input=PII)
    def ask(question, /, given, model, *more, count=1, **extra):
        """Asks."""
        return question, given, model, more, count, extra

    hidden = "<EMAIL_ADDRESS>"
    result = ask(ADDRESS, client, llm, ADDRESS, 3, count=2, question={ADDRESS})
    assert result == (hidden, client, llm, (hidden, 3), 2, {"question": {hidden}})
    assert result[2] is llm
    assert (ask.__name__, ask.__doc__) == ("ask", "Asks.")
    assert "question" in inspect.signature(ask).parameters


def test_blocked_input_never_reaches_the_function():
    calls = []
    with pytest.raises(InputBlocked):
        guarded(input=ban("x"))(lambda text: calls.append(text))(text="x")
    assert not calls


def test_a_reprompt_reaches_the_question_and_does_not_pile_up():
    llm = ScriptedModel(["bad one", "bad two", "good"])

    @guarded(input=[PII()], output=[no_bad])
    def ask(language, question):
        assert language == "en"
        return llm.invoke(question).text

    assert ask("en", f"I am {ADDRESS}") == "good"
    last = llm.requests[-1].text
    assert last.startswith("I am <EMAIL_ADDRESS>")
    assert ("bad two" in last, "bad one" in last, last.count("Be good.")) == (True, False, 1)


def test_a_reprompt_is_not_added_to_an_id():
    def by_name(user_id, message):
        return user_id if "Be good." in message else "bad"

    def by_length(user_id, wish):
        return by_name(user_id, wish)

    assert guarded(output=no_bad)(by_name)("user-1", "hi") == "user-1"
    assert guarded(output=no_bad)(by_length)("user-1", "Tell me a joke.") == "user-1"


async def test_a_coroutine_is_retried_within_max_retries():
    llm = ScriptedModel("bad")

    @guarded(output=OutputGuard(no_bad, max_retries=5), max_retries=1)
    async def ask(question):
        return await llm.ainvoke(question)

    assert inspect.iscoroutinefunction(ask)
    with pytest.raises(OutputBlocked):
        await ask("hi")
    assert len(llm.requests) == 2


@pytest.mark.parametrize(
    "make",
    [
        lambda text: [HumanMessage(text)],
        lambda text: [{"role": "user", "content": text}],
        lambda text: [("user", text)],
    ],
)
def test_a_conversation_is_judged_and_keeps_its_form_under_any_name(make):
    seen = []

    @guarded(input=[ban("x"), PII], output=no_bad)
    def chat(conversation, language):
        seen.append(conversation)
        return "good" if seen[1:] else "bad"

    assert blocker(chat, make("x"), "en") == "no_x"
    assert chat(make(ADDRESS), "en") == "good"
    assert [len(each) for each in seen] == [1, 3]
    assert type(seen[1][-1]) is type(make("")[0])
    assert "Be good." in str(seen[1][-1])
    assert ADDRESS not in str(seen)


def test_documents_are_screened_one_by_one():
    ask = guarded(input=ban("x"))(lambda question, sources: [d.page_content for d in sources])
    assert ask("hi", [Document("x"), Document("y")]) == ["y"]


def test_results_keep_their_type():
    class Contact(BaseModel):
        email: str

    guard = guarded(output=PII)
    assert guard(lambda: Contact(email=ADDRESS))() == Contact(email="<EMAIL_ADDRESS>")
    assert guard(lambda: {"to": ADDRESS})() == {"to": "<EMAIL_ADDRESS>"}
    assert guard(lambda: AIMessage(ADDRESS))().text == "<EMAIL_ADDRESS>"
    assert guard(lambda: None)() is None
    assert guarded(output=Json)(lambda: "Sure: {'n': 1}")() == '{"n": 1}'


def test_an_input_fallback_has_the_functions_type():
    guard = guarded(input=InputGuard(ban("x"), fallback="No."), output=PII)

    def message(question) -> AIMessage: ...

    assert guard(lambda question: question)("x") == "No."
    assert guard(message)("x").text == "No."


async def test_generators_stream_redacted():
    pieces = ["Write ", "to ", "ki", "m@exam", "ple.com", " today, ", "please."]

    @guarded(input=PII, output=PII)
    def write(question):
        yield from pieces

    @guarded(output=PII)
    async def awrite(question):
        for piece in pieces:
            yield piece

    for got in (list(write("hi")), [piece async for piece in awrite("hi")]):
        assert "".join(got) == "Write to <EMAIL_ADDRESS> today, please."
        assert len(got) > 1


def test_a_returned_stream_is_refused_and_not_passed_unchecked():
    with pytest.raises(TypeError, match="yield from"):
        guarded(output=PII)(lambda: iter([ADDRESS]))()


def test_placeholders_are_restored_and_one_record_is_written():
    vault, records, seen = Vault(), [], []

    @guarded(input=InputGuard(PII(vault=vault), audit=records.append), output=Restore(vault))
    def echo(text, config):
        seen.append(text)
        return text

    assert echo(ADDRESS, {"configurable": {"thread_id": "t"}}) == ADDRESS
    assert seen == ["<EMAIL_ADDRESS_1>"]
    assert [record["thread_id"] for record in records] == ["t"]


def test_configurable_cannot_switch_a_guard_off():
    ask = guarded(input=ban("x"))(lambda question, config: question)
    config = {"configurable": {"input": [], "guards": False, "mode": "observe"}}
    assert blocker(ask, "x", config) == "no_x"


@guarded(input=ban("a"), output=ban("z"))
@dataclass(slots=True)
class Bot:
    name: str = "a"

    def ask(self, text):
        return text

    @guarded(input=ban("b"))
    def special(self, text):
        return text

    @guarded(input=[])
    def open(self, text):
        return text

    @staticmethod
    def static(text):
        return text

    def __call__(self, text):
        return text

    def _helper(self, text):
        return text


def test_a_methods_setting_overrides_its_classes():
    bot = Bot()
    assert [blocker(bot.ask, text) for text in "abz"] == ["no_a", None, "no_z"]
    assert [blocker(bot.special, text) for text in "abz"] == [None, "no_b", "no_z"]
    assert [blocker(each, "a") for each in (bot, bot.static)] == ["no_a", "no_a"]
    assert [blocker(each, "a") for each in (bot.open, bot._helper)] == [None, None]


def test_an_objects_guards_override_both_and_leave_other_objects_alone():
    bot = Bot()
    assert guarded(input=ban("c"))(bot) is bot
    assert isinstance(bot, Bot)
    for method in (bot, bot.ask, bot.special):
        assert [blocker(method, text) for text in "abcz"] == [None, None, "no_c", "no_z"]
    assert blocker(Bot().ask, "c") is None


def test_a_subclass_overrides_its_base_but_not_a_method():
    @guarded(input=ban("d"))
    class Child(Bot):
        pass

    assert [blocker(Child().ask, text) for text in "ad"] == [None, "no_d"]
    assert [blocker(Child().special, text) for text in "bd"] == ["no_b", None]
    assert blocker(Bot().ask, "d") is None


def test_other_decorators_and_pydantic_methods_survive():
    def shout(function):
        @functools.wraps(function)
        def wrapper(*args):
            return function(*args).upper()

        return wrapper

    @guarded(input=PII)
    class Model(BaseModel):
        email: str = ADDRESS

        @shout
        @guarded(input=ban("x"))
        def ask(self, text):
            return text

    assert Model().ask("hi") == "HI"
    assert blocker(Model().ask, "x") == "no_x"
    assert Model().model_dump() == {"email": ADDRESS}


def test_misuse_is_refused_at_once():
    with pytest.raises(TypeError, match="takes an InputGuard"):
        guarded(input=OutputGuard())
    with pytest.raises(TypeError, match="wrap"):
        guarded(output=PII)(ScriptedModel())
    with pytest.raises(ValueError, match="max_retries"):
        guarded(output=PII, max_retries=-1)


def turns(text):
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": '{"to": "%s"}'}}
    call["function"]["arguments"] %= text
    return [
        {"role": "user", "content": text, "note": text, "id": "7", "pinned": True},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "sent", "tool_call_id": "1"},
        {"role": "assistant", "content": "Done.", "refusal": None},
    ]


@pytest.mark.parametrize(
    "make",
    [
        turns,
        lambda text: turns(text)[:1],
        lambda text: [("human", text), ("ai", "Done.")],
        lambda text: [["user", text]],
        lambda text: [{"type": "human", "content": text}],
    ],
)
def test_a_history_keeps_its_form_and_its_other_keys(make):
    seen = []

    def ask(question, history):
        seen.append(history)
        return "ok"

    guarded(input=PII)(ask)("hi", make(ADDRESS))
    guarded(output=PII)(ask)("hi", make(ADDRESS))
    assert seen == [make("<EMAIL_ADDRESS>"), make(ADDRESS)]


def test_only_the_first_parameter_can_be_the_class():
    assert guarded(input=PII)(lambda text, cls: cls)("hi", ADDRESS) == "<EMAIL_ADDRESS>"


def test_the_parts_of_a_redacted_result_keep_their_types():
    def result(address):
        found = [Document(f"Ask {address}", id="a"), Document("Nothing here")]
        return {7: found, "said": (AIMessage(address, id="b"), date(2026, 5, 1)), "to": {address}}

    assert guarded(output=OutputGuard(PII()))(lambda: result(ADDRESS))() == result(
        "<EMAIL_ADDRESS>"
    )


async def test_a_generator_of_objects_yields_them_all():
    events = [{"token": "Ask"}, {"token": ADDRESS}, {"done": True}]
    expected = [{"token": "Ask"}, {"token": "<EMAIL_ADDRESS>"}, {"done": True}]

    @guarded(output=PII())
    def plain():
        yield from events

    @guarded(output=PII())
    async def asynchronous():
        for event in events:
            yield event

    assert list(plain()) == [each async for each in asynchronous()] == expected


def test_a_generator_of_text_and_objects_is_refused():
    @guarded(output=PII())
    def mixed():
        yield from ["Hello", {"done": True}]

    with pytest.raises(TypeError, match="either text or other items"):
        list(mixed())
