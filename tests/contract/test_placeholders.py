"""Placeholders that a model can work with, and that change nothing else."""

import json
import sqlite3
from contextlib import closing

import pytest
from anthropic import Anthropic
from openai import AsyncOpenAI

from langguard import HiddenValueError, Result, protect
from tests.contract.app import (
    CARD,
    KEY,
    KIM,
    OMAR,
    PHONE,
    App,
    Mail,
    ask,
    call,
    echo,
    everywhere,
    graph_of,
    with_tools,
)

FILES = {
    "spellings": f'assert fold("Kim.Lee@Brightwater.org") == "{KIM}"\n'
    'assert digits("+1 (415) 683-2290") == "+14156832290"\n',
    "json": json.dumps({"name": "Zoë O'Rourke", "address": "12 Elm Street\nLeeds", "key": KEY}),
    "csv": f'name,email,phone\r\n"Rossi, Yusuf",{OMAR},{PHONE}\r\n',
    "env": f"TOKEN={KEY}\nDB=postgres://app:s3cr3t$Pa55@db.internal/app\n",
    "template": f"<PERSON_1>, write to <EMAIL_ADDRESS_1> or {OMAR}. <EMAIL_ADDRESS> [PERSON_1]",
    "chinese": "收件人：王小明，电话13812345678，地址：北京市朝阳区建国路88号3单元502室。",
}


@everywhere
@pytest.mark.parametrize(
    ("question", "reply", "shown"),
    [
        ("My name is Yusuf Rossi.", "<LAST_NAME_1>, <FIRST_NAME_1>", "Rossi, Yusuf"),
        ("My name is Yusuf Rossi.", "Hello, <PERSON_1>.", "Hello, Yusuf Rossi."),
        ("My name is Yusuf Rossi.", "Hello, PERSON_1.", "Hello, Yusuf Rossi."),
        ("My name is Yusuf Rossi.", "Hello, [PERSON_1].", "Hello, Yusuf Rossi."),
        ("我叫王小明。", "你好，<PERSON_1>。", "你好，王小明。"),
        (
            "I live at 763 Broadway Street, Philadelphia, PA 19122.",
            "<POSTCODE_1>|<CITY_1>|<STREET_1>",
            "19122|Philadelphia|763 Broadway Street",
        ),
        ("I was born on March 14, 1985.", "<BIRTH_YEAR_1>-03-<BIRTH_DAY_1>", "1985-03-14"),
        (
            "My date of birth is 1985-03-14.",
            "<BIRTH_DAY_1>/<BIRTH_MONTH_1>/<BIRTH_YEAR_1>",
            "14/03/1985",
        ),
    ],
)
def test_a_model_can_rearrange_the_parts_of_a_value(wiring, mode, question, reply, shown):
    app = App(wiring, mode)
    assert app.say(question, reply).text == shown
    app.say("Thanks.")
    hidden = ["Yusuf", "Rossi", "小明", "Broadway", "Philadelphia", "19122", "1985"]
    assert [each for each in hidden if each in app.prompt] == []


@with_tools
def test_a_tool_gets_the_parts_of_a_name(wiring):
    mail = Mail()
    parts = call("send", to="<FIRST_NAME_1>", body="<LAST_NAME_1>")
    App(wiring, tools=mail.tools).say("My name is Yusuf Rossi.", parts)
    assert mail.sent == [("Yusuf", "Rossi")]


@with_tools
@pytest.mark.parametrize("kind", FILES)
def test_a_file_that_is_read_and_written_back_is_unchanged(wiring, mode, kind):
    mail = Mail(FILES[kind])
    app = App(wiring, mode, mail.tools)
    question = f"My name is Kim Lee, {KIM}. Save the file again."
    app.say(question, call("read"), lambda request: call("send", to="me", body=echo(request)))
    assert mail.sent == [("me", FILES[kind])]
    assert FILES[kind] not in app.prompt


@with_tools
@pytest.mark.parametrize("who", ["Sean O'Rourke", "x'or-1--x@fernmail.net"])
def test_a_correctly_written_query_stays_correct(wiring, who):
    def sql(query: str) -> str:
        """Run a query."""
        with closing(sqlite3.connect(":memory:")) as db:
            db.execute("create table c as select ? who, 42 total union select 'Ann', 7", [who])
            return str(db.execute(query).fetchall())

    def write(request):
        escaped = echo(request).removeprefix("My name is ").replace("'", "''")
        return call("sql", query=f"select total from c where who = '{escaped}'")

    app = App(wiring, tools=[sql])
    assert app.say(f"My name is {who}", write, echo).text == "[(42,)]"
    assert who not in app.prompt


@with_tools
def test_ordinary_code_is_not_mended_into_a_value(wiring, mode):
    code = "SELECT [Address1], [Phone1]; ADDRESS_1 = people[person1]; <address1>; KEY_1 = NUMBER_1"
    mail = Mail()
    question = f"I'm Kim Lee ({KIM}, phone {PHONE}, key {KEY}). Help me with a script."
    turn = App(wiring, mode, mail.tools).say(question, call("send", to="me", body=code), code)
    assert (turn.text, mail.sent) == (code, [("me", code)])


@everywhere
@pytest.mark.parametrize(
    ("introduction", "words"),
    [
        ("My name is May Chen.", "May I ask about it?"),
        ("My name is Will Turner.", "Will it rain? I will wait."),
        ("我叫高峰。", "早高峰堵车吗？"),
    ],
)
def test_a_known_name_leaves_ordinary_words_alone(wiring, introduction, words):
    app = App(wiring)
    app.say(introduction)
    assert introduction not in app.prompt
    assert app.say(words, words).text == words
    assert app.prompt.endswith(words)


@everywhere
@pytest.mark.parametrize("text", [f"I am {KIM}, not <EMAIL_ADDRESS_1>", f"<EMAIL_ADDRESS_1> {KIM}"])
def test_a_placeholder_that_the_user_types_is_just_text(wiring, mode, text):
    assert App(wiring, mode).say(text, echo).text == text


@with_tools
def test_a_placeholder_in_a_result_is_just_text(wiring):
    app = App(wiring, tools=Mail("Pay with <CREDIT_CARD_1>").tools)
    assert app.say(f"My card is {CARD}", call("read"), echo).text == "Pay with <CREDIT_CARD_1>"


@everywhere
def test_a_placeholder_from_another_thread_is_not_restored(wiring):
    app = App(wiring, threaded=False)
    app.say(f"I am {KIM}")
    assert KIM not in app.say("Who was that?", "<EMAIL_ADDRESS_1>").text


@everywhere
def test_earlier_turns_go_to_the_model_as_they_did_before(wiring, mode):
    def tidy(request):
        return Result.retry("again") if "sloppy" in request.text else Result.success()

    app = App(wiring, mode, system=f"The adviser is {OMAR}.", output=[tidy])
    app.say(f"Is Rossi there? My card is {CARD}", echo)
    app.say(f"My name is Yusuf Rossi, {KIM}", "sloppy", "Hello, <PERSON_1>.")
    app.restart()
    app.say(f"Call {PHONE}", echo)
    app.say("Thanks.")
    prompts = [request.text for request in app.model.requests]
    assert prompts[0].startswith("The adviser is <EMAIL_ADDRESS_1>.")
    assert prompts == [prompts[-1][: len(each)] for each in prompts]


class TestANodeThatCallsAnSdk:
    @pytest.fixture
    def openai(self, llm):
        return llm.root_client

    def graph(self, create):
        def node(state):
            said = [{"role": "user", "content": state["messages"][-1].text}]
            return {
                "messages": [("ai", create(model="m", messages=said).choices[0].message.content)]
            }

        return graph_of(node)

    @pytest.mark.parametrize("text", [f"I am {KIM}", "我叫王小明。", f"Use {CARD}"])
    def test_is_stopped_before_a_value_is_sent(self, server, openai, text):
        with pytest.raises(HiddenValueError, match="conceal="):
            protect(self.graph(openai.chat.completions.create)).invoke(ask(text))
        assert server.requests == []

    def test_is_stopped_with_anthropics_too(self, server):
        with Anthropic(base_url=server.base_url, api_key="unused", max_retries=0) as client:
            graph = self.graph(lambda **options: client.messages.create(max_tokens=9, **options))
            with pytest.raises(HiddenValueError, match="conceal="):
                protect(graph).invoke(ask(f"I am {KIM}"))
        assert server.requests == []

    async def test_is_stopped_when_async(self, server):
        async def node(state):
            await client.responses.create(model="m", input=state["messages"][-1].text)

        async with AsyncOpenAI(base_url=server.base_url, api_key="unused") as client:
            with pytest.raises(HiddenValueError, match="conceal="):
                await protect(graph_of(node)).ainvoke(ask(f"I am {KIM}"))
        assert server.requests == []

    def test_works_with_nothing_to_hide(self, server, openai):
        graph = protect(self.graph(openai.chat.completions.create))
        assert graph.invoke(ask("Hello."))["messages"][-1].text == "ok"

    def test_works_once_concealed(self, server, openai):
        server.reset(["Hello, <EMAIL_ADDRESS_1>."])
        graph = protect(self.graph(openai.chat.completions.create), conceal=["node"])
        assert graph.invoke(ask(f"I am {KIM}"))["messages"][-1].text == f"Hello, {KIM}."
        assert KIM not in str(server.requests)
