"""The rules at the edges that a whole conversation rarely reaches."""

import re
import sqlite3

import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from langguard import Policy, protect
from langguard.core.edges.parts import parts_of
from langguard.graph import guard_graph
from langguard.guardrails import PII, Vault
from langguard.testing import ScriptedModel
from tests.support.uses import EMAIL, THREAD

CARD = "4111 1111 1111 1111"


def one_node(node, saver):
    builder = StateGraph(MessagesState).add_node("only", node).add_edge(START, "only")
    return builder.compile(checkpointer=saver)


@pytest.mark.parametrize(
    ("entity", "value", "parts"),
    [
        ("PERSON", "Rossi, Yusuf", {"LAST_NAME": "Rossi", "FIRST_NAME": "Yusuf"}),
        ("LOCATION", "12345 Oak Street, Leeds", {"STREET": "12345 Oak Street", "CITY": "Leeds"}),
        ("LOCATION", "4 Oak Street, Suite 1200", {"STREET": "4 Oak Street", "UNIT": "Suite 1200"}),
        ("LOCATION", "4 Oak Street, TX 78701", {"STREET": "4 Oak Street", "POSTCODE": "78701"}),
    ],
)
def test_the_parts_of_a_value(entity, value, parts):
    assert {kind: value[start:end] for start, end, kind in parts_of(entity, value)} == parts


def test_text_that_looks_like_a_stored_token_stays_that_text():
    saver = InMemorySaver()
    agent = protect(create_agent(ScriptedModel("Fine."), checkpointer=saver))
    agent.invoke({"messages": [f"My card is {CARD}"]}, THREAD)
    token = re.search(r"<CREDIT_CARD_\d{18}>", str(saver.get(THREAD)))[0]
    agent.invoke({"messages": [f"Repeat {token}"]}, THREAD)
    assert CARD not in agent.get_state(THREAD).values["messages"][2].text


def test_guard_graph_will_not_store_a_placeholder_that_a_restart_would_orphan():
    saver = SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False))
    graph = guard_graph(one_node(lambda _: {}, saver), Policy().input)
    graph.invoke({"messages": [f"My card is {CARD}"]}, THREAD)
    with pytest.raises(ValueError, match=r"Vault\(store"):
        graph.invoke({"messages": [f"I am {EMAIL}"]}, THREAD)


def test_a_client_may_resend_a_masked_message_without_its_metadata():
    note = HumanMessage(f"On file: {CARD}", id="note", response_metadata={"from": "crm"})
    seen = []

    def node(state):
        seen[:] = state["messages"]
        return {"messages": [note] if len(seen) == 1 else []}

    graph = protect(one_node(node, InMemorySaver()))
    shown = graph.invoke({"messages": ["Hi"]}, THREAD)["messages"][-1]
    assert CARD not in shown.text
    graph.invoke({"messages": [HumanMessage(shown.text, id="note"), "Go on"]}, THREAD)
    assert seen[1].text == note.text


def test_one_redactor_can_hide_some_entities_and_mask_others():
    redactor = PII(vault=Vault(), strategy={"CREDIT_CARD": "mask"})
    model = ScriptedModel("<EMAIL_ADDRESS_1>")
    agent = protect(create_agent(model), Policy(input=[redactor]))
    question, answer = agent.invoke({"messages": [f"{EMAIL}, {CARD}"]})["messages"]
    assert (question.text, answer.text) == (f"{EMAIL}, {'*' * len(CARD)}", EMAIL)
    assert model.requests[0].text == f"<EMAIL_ADDRESS_1>, {'*' * len(CARD)}"
