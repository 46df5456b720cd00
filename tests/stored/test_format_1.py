"""What 0.1.0 stored still opens, resumes and restores."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.types import Command

from langguard import load_policy
from langguard.audit import AuditLog
from langguard.graph import read_review
from langguard.testing import ScriptedModel
from tests.stored.programs import EMAIL, KEY, build, thread

FOLDER = Path(__file__).parent / "format-1"
WIRINGS = pytest.mark.parametrize("wiring", ["graph", "agent"])


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.executescript((FOLDER / "threads.sql").read_text())
    return tmp_path / "db"


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("none", []),
        ("redacted", ["I am <EMAIL_ADDRESS>", "Write to <EMAIL_ADDRESS>"]),
        ("encrypted", [f"I am {EMAIL}", f"Write to {EMAIL}", "Write to <EMAIL_ADDRESS>"]),
    ],
)
def test_an_audit_log(content, texts):
    (record,) = log = AuditLog(FOLDER / f"{content}.jsonl", key=KEY)
    assert [check["entities"] for check in record["checks"]] == [{"EMAIL_ADDRESS": 1}] * 2
    assert list(log.texts(record).values()) == texts


@WIRINGS
def test_a_thread_goes_on_with_its_placeholders(database, wiring):
    graph, config = build(wiring, database), thread(wiring, "answered")
    state = graph.invoke({"messages": [f"Tell ann@example.org and {EMAIL}"]}, config)
    first, second = "<EMAIL_ADDRESS_1>", "<EMAIL_ADDRESS_2>"
    if wiring == "agent":  # whose state holds real values
        first, second = EMAIL, "ann@example.org"
    assert [message.text for message in state["messages"]] == [
        f"I am {first}",
        f"A plain answer, {EMAIL}",
        f"Tell {second} and {first}",
        f"A plain answer, {EMAIL}",
    ]


@WIRINGS
@pytest.mark.parametrize(
    ("stage", "with_store", "shown", "answer"),
    [
        ("input", True, "A doubtful question from <EMAIL_ADDRESS_1>", "plain"),
        ("output", True, "A doubtful answer, <EMAIL_ADDRESS_1>", "doubtful"),
        ("output", False, "A doubtful answer, <EMAIL_ADDRESS_1>", "doubtful"),
        ("tool_call", True, '{"to":"<EMAIL_ADDRESS_1>"}', "plain"),
    ],
)
@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_a_pending_review(database, wiring, stage, with_store, shown, answer, decision):
    paid, config = [], thread(wiring, stage, with_store)
    graph = build(wiring, database, with_store=with_store, paid=paid)
    (paused,) = graph.get_state(config).interrupts
    assert read_review(graph, paused) == shown
    state = graph.invoke(Command(resume=decision), config)
    if decision == "approve" or stage == "tool_call":
        assert state["messages"][-1].text == f"A {answer} answer, {EMAIL}"
    else:
        assert state["status"] == "blocked"
    assert paid == [EMAIL] * (stage == "tool_call" and decision == "approve")


def test_a_policy_file():
    policy = load_policy(FOLDER / "policy.yaml")
    chain = policy.input | ScriptedModel("Hello <EMAIL_ADDRESS_1>") | policy.output
    assert chain.invoke(f"I am {EMAIL}").text == f"Hello {EMAIL}"
    assert chain.invoke("long " * 500).text == "Please ask a colleague."
    assert policy.tool_calls.check({"name": "refund"}).outcome == "review"
