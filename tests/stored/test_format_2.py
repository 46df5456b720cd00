"""What 0.2.0 stored still opens, resumes and restores."""

import json
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from langgraph.types import Command

from langguard import load_policy
from langguard.audit import AuditLog
from langguard.graph import read_review
from langguard.testing import ScriptedModel
from tests.stored.programs_2 import (
    CARD,
    COURIER,
    EMAIL,
    EMAIL_TAG,
    INTRODUCTION,
    KEY,
    NAME,
    REVIEWS,
    REVIEWS_WITHOUT_STORE,
    WIRINGS,
    WITH_TOOLS,
    Program,
    reply,
)

FOLDER = Path(__file__).parent / "format-2"
NEWCOMER = "lee@example.net"  # no stored thread holds it
VALUES = [*NAME.split(), EMAIL, CARD, COURIER, NEWCOMER]
PENDING = pytest.mark.parametrize(
    ("wiring", "stage", "with_store"),
    [(*each, True) for each in REVIEWS] + [(*each, False) for each in REVIEWS_WITHOUT_STORE],
)


@pytest.fixture(scope="module")
def stored_today(tmp_path_factory):
    """The stored threads, with their clocks moved so that nothing has expired."""
    path = tmp_path_factory.mktemp("format-2") / "db"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript((FOLDER / "threads.sql").read_text())
        connection.execute("UPDATE store SET expires_at = datetime('now', '+1 day')")
        entries = "SELECT rowid, value FROM store WHERE prefix LIKE 'langguard.vault.%'"
        for row, value in connection.execute(entries).fetchall():
            renewed = json.dumps({**json.loads(value), "time": time.time()}).encode()
            connection.execute("UPDATE store SET value = ? WHERE rowid = ?", (renewed, row))
    return path


@pytest.fixture
def database(stored_today, tmp_path):
    return shutil.copy(stored_today, tmp_path / "db")


@pytest.fixture
def start(database):
    """Starts a program on the stored threads. Afterwards, its model must have seen no value."""
    programs = []
    with ExitStack() as stack:

        def start(wiring, policy, **options):
            program = stack.enter_context(closing(Program(wiring, database, policy, **options)))
            programs.append(program)
            return program

        yield start
    shown = "\n".join(request.text for each in programs for request in each.model.requests)
    assert [value for value in VALUES if value in shown] == []


def answer_of(state):
    return state["messages"][-1].text


@pytest.mark.parametrize("wiring", WIRINGS)
def test_a_thread_opens_whole(start, wiring):
    program = start(wiring, "vault")
    messages = program.graph.get_state(program.thread("answered")).values["messages"]
    order = ["human", "ai", "tool", "ai"] if wiring in WITH_TOOLS else []
    assert [message.type for message in messages] == ["human", "ai", *order]


@pytest.mark.parametrize("wiring", WIRINGS)
def test_the_next_turn_gives_the_caller_old_and_new_values(start, wiring):
    question = f"Repeat that for {NEWCOMER} and {EMAIL}"
    state = start(wiring, "vault").say(question, "answered")
    assert answer_of(state) == f"First: {INTRODUCTION} Last: {question}"


@pytest.mark.parametrize("wiring", WIRINGS)
def test_the_model_is_shown_one_tag_for_each_address(start, wiring):
    program = start(wiring, "vault")
    program.say(f"Repeat that for {NEWCOMER} and {EMAIL}", "answered")
    messages = program.model.requests[-1].messages
    first, *_, last = (each.text for each in messages if each.type == "human")
    newcomer, old = EMAIL_TAG.findall(last)
    assert EMAIL_TAG.findall(first) == [old]
    assert not any(newcomer in message.text for message in messages[:-1])


@pytest.mark.parametrize("wiring", WITH_TOOLS)
def test_old_calls_and_results_reach_the_model_with_the_users_tag(start, wiring):
    program = start(wiring, "vault")
    program.say("Thank you", "answered")
    introduction, _, _, call, result, *_ = program.model.requests[-1].messages
    (user,) = EMAIL_TAG.findall(introduction.text)
    customer, courier = EMAIL_TAG.findall(result.text)
    assert call.tool_calls[0]["args"] == {"email": user}
    assert customer == user != courier


@pytest.mark.parametrize("wiring", WITH_TOOLS)
@pytest.mark.parametrize(("whom", "address"), [("me", EMAIL), ("the courier", COURIER)])
def test_a_tool_gets_an_old_value(start, wiring, whom, address):
    program = start(wiring, "vault")
    program.say(f"Notify {whom}, and not {NEWCOMER}", "answered")
    assert program.ran == [("notify", address)]


@pytest.mark.parametrize("wiring", WITH_TOOLS)
@pytest.mark.slow
def test_old_and_new_values_outlive_another_restart(start, wiring):
    start(wiring, "vault").say(f"I also use {NEWCOMER}", "answered")
    program = start(wiring, "vault")
    program.say("Notify the courier", "answered")
    state = program.say("Repeat that", "answered")
    assert program.ran == [("notify", COURIER)]
    assert answer_of(state) == f"First: {INTRODUCTION} Last: Repeat that"


@pytest.fixture(params=["never stored", "forgotten then", "forgotten now", "expired"])
def lost(request, start, database):
    """A program, and one of its threads whose placeholders have no values any more."""
    if request.param == "never stored":
        return start("protect_agent", "default"), "answered"
    program = start("protect_agent", "vault")
    if request.param == "forgotten then":
        return program, "forgotten"
    if request.param == "forgotten now":
        program.vault.forget(program.thread("answered")["configurable"]["thread_id"])
    else:  # the store sweeps values and claims, and keeps the counts for longer
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("DELETE FROM store WHERE prefix != 'langguard.issued'")
    return program, "answered"


def test_a_lost_placeholder_is_not_restored_as_another_value(lost):
    program, case = lost
    answer = answer_of(program.say(f"Repeat that for {NEWCOMER}", case))
    first, _, _ = answer.partition(" Last: ")
    assert [value for value in VALUES if value in first] == []


def test_no_tool_runs_on_a_lost_placeholder(lost):
    program, case = lost
    program.say(f"Notify me, and not {NEWCOMER}", case)
    assert program.ran == []


def test_a_thread_with_lost_placeholders_goes_on_with_new_values(lost):
    program, case = lost
    state = program.say(f"Find the order of {NEWCOMER}", case)
    assert program.ran == [("find_order", NEWCOMER)]
    assert answer_of(state) == f"Done for {NEWCOMER}"


@PENDING
def test_a_pending_review_can_be_read(start, wiring, stage, with_store):
    program = start(wiring, "review", with_store=with_store)
    (paused,) = program.graph.get_state(program.thread(stage)).interrupts
    text = {
        "input": f"A doubtful question from {EMAIL}",
        "output": f"A doubtful answer, {EMAIL}",
        "tool_call": f'{{"to":"{EMAIL}"}}',
    }[stage]
    assert paused.value["stage"] == stage
    assert EMAIL_TAG.sub(EMAIL, read_review(program.graph, paused)) == text
    assert read_review(program.graph, paused, reveal=program.vault) == text


@PENDING
def test_a_pending_review_can_be_approved(start, wiring, stage, with_store):
    program = start(wiring, "review", with_store=with_store)
    state = program.graph.invoke(Command(resume="approve"), program.thread(stage))
    answer = {
        "input": f"A plain answer, {EMAIL}",
        "output": f"A doubtful answer, {EMAIL}",
        "tool_call": f"Done for {EMAIL}",
    }[stage]
    assert answer_of(state) == answer
    assert program.ran == ([("pay", EMAIL)] if stage == "tool_call" else [])
    assert len(program.model.requests) == (0 if stage == "output" else 1)


@PENDING
@pytest.mark.slow
def test_a_pending_review_can_be_rejected(start, wiring, stage, with_store):
    program = start(wiring, "review", with_store=with_store)
    rejection = {"type": "reject", "message": "Not today."}
    state = program.graph.invoke(Command(resume=rejection), program.thread(stage))
    assert program.ran == []
    assert "Not today." in state["messages"][-2 if stage == "tool_call" else -1].text
    assert "__interrupt__" not in state


@PENDING
@pytest.mark.slow
def test_a_new_message_drops_a_pending_review(start, wiring, stage, with_store):
    program = start(wiring, "review", with_store=with_store)
    state = program.say(f"Write to {NEWCOMER} instead", stage)
    assert answer_of(state) == f"A plain answer, {NEWCOMER}"
    assert program.ran == []


REDACTED = {"input": "Find the order of <EMAIL_ADDRESS_1>", "answer": "Done for <EMAIL_ADDRESS_1>"}
ENCRYPTED = {
    "input": f"Find the order of {EMAIL}",
    "raw_answer": "Done for <EMAIL_ADDRESS_1>",
    "answer": f"Done for {EMAIL}",
}


@pytest.mark.parametrize(
    ("file", "texts"),
    [
        ("none.jsonl", {}),
        ("redacted.jsonl", REDACTED),
        ("encrypted.jsonl", ENCRYPTED),
        ("logged.txt", REDACTED),
    ],
)
def test_an_audit_log(file, texts):
    answered, blocked = log = AuditLog(FOLDER / file, key=KEY)
    stages = {check["stage"] for check in answered["checks"]}
    assert (answered["outcome"], blocked["outcome"]) == ("answered", "blocked")
    assert stages == {"input", "output", "tool_call", "tool_result"}
    assert log.texts(answered) == texts


def test_a_policy_file():
    policy = load_policy(FOLDER / "policy.yaml")
    model = ScriptedModel(reply)
    chain = policy.input | model | policy.output
    assert chain.invoke(f"I am {EMAIL}").text == f"A plain answer, {EMAIL}"
    assert EMAIL not in model.requests[0].text
    assert chain.invoke("long " * 500).text == "Please ask a colleague."
    assert policy.tool_calls.check({"name": "refund"}).outcome == "review"
    assert policy.tool_calls.check({"name": "read_payroll"}).outcome == "block"
    assert (policy.vault.ttl, policy.vault.max_threads) == (3600, 500)
