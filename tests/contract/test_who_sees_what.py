"""Each cell of the manual's table of who sees what."""

import logging

import pytest
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import create_retriever_tool
from langgraph.store.memory import InMemoryStore

from langguard import Policy, Result, protect
from langguard.guardrails import PII, Secrets
from langguard.testing import assert_no_leak
from tests.contract.app import (
    CARD,
    KEY,
    KIM,
    OMAR,
    PHONE,
    App,
    Disk,
    Mail,
    ask,
    call,
    echo,
    everywhere,
    graph_of,
    repeat_tags,
    thread,
    with_tools,
)

CHANNELS = ["astream_log", "astream_events v2", "stream_events v3", "subgraphs"]
"""Those that `App` does not watch."""
USER = {"caller", "get_state"}
contacts = pytest.mark.parametrize("value", [KIM, PHONE, "13812345678"])
credentials = pytest.mark.parametrize("value", [CARD, KEY], ids=["card", "key"])
with_documents = pytest.mark.parametrize("wiring", ["graph", "prebuilt"])


class Library(BaseRetriever):
    text: str = "Refunds take a week."
    queries: list = []  # noqa: RUF012

    def _get_relevant_documents(self, query, *, run_manager):
        self.queries.append(query)
        return [Document(self.text)]


def forward(request):
    return call("send", to="me", body=repeat_tags(request))


@everywhere
@contacts
def test_a_contact_detail_from_the_user(wiring, mode, value):
    app = App(wiring, mode)
    turn = app.say(f"我的电话和邮箱: {value}", repeat_tags)
    assert turn.text == value
    assert app.seen_by(value, turn) == USER | {"checkpoint"}


@everywhere
def test_a_contact_detail_from_the_system_prompt(wiring, mode):
    app = App(wiring, mode, system=f"The user's adviser is {OMAR}.")
    turn = app.say("Who is my adviser?", repeat_tags)
    assert turn.text == OMAR
    assert app.seen_by(OMAR, turn) == USER | {"checkpoint"}


@with_tools
def test_a_contact_detail_from_a_tool(wiring, mode):
    mail = Mail(f"On file: {OMAR}")
    app = App(wiring, mode, mail.tools)
    turn = app.say("What is on file?", call("read"), forward, repeat_tags)
    assert (turn.text, mail.sent) == (OMAR, [("me", OMAR)])
    assert app.seen_by(OMAR, turn) == USER | {"checkpoint"}


@with_tools
def test_a_contact_detail_from_a_private_tool(wiring, mode):
    mail = Mail(f"On file: {OMAR}")
    app = App(wiring, mode, mail.tools, private=["read"])
    turn = app.say("What is on file?", call("read"), forward, repeat_tags)
    assert mail.sent == [("me", OMAR)]
    assert turn.text.startswith("<EMAIL_ADDRESS")
    assert app.seen_by(OMAR, turn) == set()


@with_tools
def test_a_private_tool_does_not_hide_what_the_user_typed(wiring):
    app = App(wiring, tools=Mail(f"On file: {KIM}").tools, private=["read"])
    assert app.say(f"I am {KIM}", call("read"), echo).text == f"On file: {KIM}"


@everywhere
@contacts
def test_a_contact_detail_with_a_vault(wiring, mode, value):
    app = App(wiring, mode, vault_store=InMemoryStore())
    turn = app.say(f"我的电话和邮箱: {value}", repeat_tags)
    assert turn.text == value
    assert app.seen_by(value, turn) == USER
    assert value not in repr(app.vault_store.search((), limit=100))


@with_tools
def test_the_parts_of_a_value_are_hidden_like_the_whole(wiring):
    record = '{"name": "Yusuf Rossi", "address": "763 Broadway Street, Philadelphia, PA 19122"}'
    mail = Mail(record)
    app = App(wiring, tools=mail.tools, private=["read"])
    parts = "<LAST_NAME_1> <CITY_1> <POSTCODE_1>"
    turn = app.say("Look it up.", call("read"), call("send", to="me", body=parts), parts)
    assert mail.sent == [("me", "Rossi Philadelphia 19122")]
    assert [each for each in mail.sent[0][1].split() if app.seen_by(each, turn)] == []


@everywhere
@credentials
def test_a_credential_from_the_user(wiring, mode, value):
    app = App(wiring, mode)
    turn = app.say(f"Deploy with {value}", repeat_tags)
    assert turn.text == value
    assert app.seen_by(value, turn) == USER


@everywhere
def test_a_user_may_hand_over_a_key_to_be_used(wiring):
    assert App(wiring).say(f"Here is my token: {KEY}. Use it.").text == "Fine."


@with_tools
@credentials
def test_a_credential_from_the_user_reaches_a_tool(wiring, mode, value):
    mail = Mail()
    app = App(wiring, mode, mail.tools)
    turn = app.say(f"Deploy with {value}", forward)
    assert mail.sent == [("me", value)]
    assert app.seen_by(value, turn) == USER


@with_tools
@credentials
def test_a_credential_from_a_tool(wiring, mode, value):
    mail = Mail(f"On file: {value}")
    app = App(wiring, mode, mail.tools)
    turn = app.say("What is on file?", call("read"), forward, repeat_tags)
    assert mail.sent == [("me", value)]
    assert app.seen_by(value, turn) == set()


@everywhere
@credentials
def test_a_credential_from_the_system_prompt(wiring, mode, value):
    app = App(wiring, mode, system=f"Pay with {value} when asked.")
    assert app.seen_by(value, app.say("What do you pay with?", repeat_tags)) == set()


@pytest.mark.parametrize("role", ["ai", "system"])
def test_a_credential_that_a_node_writes(role):
    check_is_withheld(lambda state: {"messages": [(role, f"Observation: {KEY}")]})


def test_a_credential_that_a_node_writes_as_the_user():
    check_is_withheld(lambda state: {"messages": [("user", f"Observation: {KEY}")]})


def check_is_withheld(node):
    disk = Disk()
    graph = protect(graph_of(node, checkpointer=disk))
    for _ in range(2):
        assert KEY not in str(graph.invoke(ask("Hello."), thread()))
        assert KEY not in str(graph.get_state(thread()))
    assert not disk.holds(KEY)


@with_tools
@pytest.mark.parametrize("value", [OMAR, KEY], ids=["private", "key"])
def test_what_is_withheld_shows_on_no_channel(wiring, value):
    def build():
        app = App(wiring, tools=Mail(f"On file: {value}").tools, private=["read"])
        app.script[:] = [call("read"), echo]
        return app.graph

    assert_no_leak(build, ask("What is on file?"), value, only=CHANNELS)


@with_documents
@pytest.mark.parametrize("value", [OMAR, CARD])
def test_a_private_value_in_a_document(wiring, mode, value):
    app = App(wiring, mode, retriever=Library(text=f"The claim came from {value} today."))
    turn = app.say("Who claimed?", repeat_tags)
    assert "The claim came from <" in app.prompt
    assert app.seen_by(value, turn) == set()


@with_tools
def test_a_private_value_in_a_document_that_a_tool_retrieves(wiring, mode):
    library = Library(text=f"The claim came from {OMAR} today.")
    app = App(wiring, mode, [create_retriever_tool(library, "search", "Search the claims.")])
    turn = app.say("Who claimed?", call("search", query="claims"), echo)
    assert turn.text == "The claim came from <EMAIL_ADDRESS> today."
    assert app.seen_by(OMAR, turn) == set()


def test_a_node_does_not_get_a_private_value_in_a_document():
    found = []
    library = Library(text=f"The claim came from {OMAR} today.")
    protect(graph_of(lambda state: found.extend(library.invoke("claims")))).invoke(ask("Who?"))
    assert found[0].page_content == "The claim came from <EMAIL_ADDRESS> today."


@with_documents
def test_a_value_in_a_document_that_the_user_typed_too(wiring, mode):
    app = App(wiring, mode, retriever=Library(text=f"The claim came from {KIM} today."))
    turn = app.say(f"I am {KIM}", repeat_tags)
    assert "The claim came from <EMAIL_ADDRESS_1> today." in app.prompt
    assert app.seen_by(KIM, turn) == USER | {"checkpoint"}


@with_documents
def test_a_retriever_gets_contact_details_and_no_credentials(wiring, mode):
    library = Library()
    App(wiring, mode, retriever=library).say(f"I am {KIM} and paid with {CARD}")
    (query,) = library.queries
    assert KIM in query
    assert CARD not in query


@everywhere
@pytest.mark.parametrize("value", [OMAR, PHONE, CARD, KEY], ids=["email", "phone", "card", "key"])
def test_a_value_that_the_model_invents(wiring, mode, value):
    app = App(wiring, mode)
    turn = app.say("Any idea?", f"Try {value} today.")
    assert turn.text.startswith("Try <")
    assert app.seen_by(value, turn) == set()


@everywhere
def test_a_name_that_the_model_knows_stays(wiring):
    answer = "Jane Austen wrote it."
    assert App(wiring).say("Who wrote Emma?", answer).text == answer


@with_tools
def test_what_the_model_writes_into_a_call_is_not_redacted(wiring):
    mail = Mail()
    App(wiring, tools=mail.tools).say("Write to someone.", call("send", to=OMAR, body=PHONE))
    assert mail.sent == [(OMAR, PHONE)]


@pytest.mark.parametrize("wiring", ["agent", "graph", "prebuilt"])
def test_a_redactor_with_no_vault_removes_for_good(wiring, mode):
    app = App(wiring, mode, input=[PII(), Secrets()])
    turn = app.say(f"I am {KIM}, with {KEY}", echo)
    assert app.seen_by(KIM, turn) == app.seen_by(KEY, turn) == set()


@pytest.mark.parametrize("value", [KIM, CARD])
def test_nodes_and_stores_get_real_values(value):
    def remember(state, *, store):
        store.put(("notes",), "1", {"text": state["messages"][-1].text})

    store = InMemoryStore()
    protect(graph_of(remember, store=store)).invoke(ask(f"Note {value} down"))
    assert store.get(("notes",), "1").value == {"text": f"Note {value} down"}


@everywhere
def test_judges_get_placeholders(wiring, mode):
    read = []

    def judge(request):
        read.extend([request.text, *(each.text for each in request.history)])
        return Result.success()

    app = App(wiring, mode, input=[*Policy().input.guardrails, judge], output=[judge])
    assert app.say(f"I am {KIM}, with {CARD}", echo).text == f"I am {KIM}, with {CARD}"
    app.say("Thanks.")
    assert read[0] == "I am <EMAIL_ADDRESS_1>, with <CREDIT_CARD_1>"
    assert [text for text in read if KIM in text or CARD in text] == []


@with_tools
def test_logs_get_no_values(wiring, caplog):
    caplog.set_level(logging.DEBUG, "langguard")
    app = App(wiring, tools=Mail().tools)
    app.say(f"I am {KIM}, with {CARD}", forward)
    app.restart()
    app.say(f"Again, for {KIM}", forward)
    assert caplog.text
    assert KIM not in caplog.text
    assert CARD not in caplog.text
