"""Each request leaves exactly one whole audit record, however it ends."""

import asyncio
import gc
import subprocess
import sys
from contextlib import aclosing, closing
from pathlib import Path

import pytest
from langchain_core.messages import HumanMessage

from langguard import Result
from langguard.audit import AuditLog
from langguard.guardrails import PII, Length
from langguard.testing import ScriptedModel
from tests.support.uses import EMAIL
from tests.wirings.chats import GRAPHS, WIRINGS, Chat, everywhere


def fine(request):
    return Result.success()


def stages(record):
    return {check["stage"] for check in record["checks"]}


class Gated(ScriptedModel):
    """Answers nobody until `gate` opens."""

    gate: object = None

    async def _agenerate(self, messages, stop=None, run_manager=None, **kwargs):
        await self.gate()
        return self._generate(messages)

    async def _astream(self, messages, stop=None, run_manager=None, **kwargs):
        await self.gate()
        for chunk in self._stream(messages):
            yield chunk


async def read(chat):
    given = chat.input([HumanMessage("Hello")])
    if chat.mode == "ainvoke":
        return await chat.target.ainvoke(given, chat.config)
    async with aclosing(chat.target.astream(given, chat.config)) as stream:
        return [chunk async for chunk in stream]


@everywhere(WIRINGS)
@pytest.mark.parametrize("mode", ["ainvoke", "astream"])
async def test_a_cancelled_request(wiring, threaded, mode):
    chat = Chat(wiring, mode, {"input": fine, "output": fine}, threaded, Gated)
    asked = asyncio.Event()

    async def never():
        asked.set()
        await asyncio.Event().wait()

    chat.model.gate = never
    task = asyncio.create_task(read(chat))
    await asked.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    chat.model.gate = lambda: asyncio.sleep(0)
    await read(chat)
    assert chat.outcomes == ["cancelled", "answered"]
    assert list(map(stages, chat.records)) == [{"input"}, {"input", "output"}]


@everywhere(WIRINGS)
def test_a_stream_that_its_reader_leaves(wiring, threaded):
    chat = Chat(wiring, "stream", {"input": fine, "output": PII()}, threaded)
    chat.script[:] = ["One sentence of many. " * 50]
    options = {"stream_mode": "values"} if wiring in GRAPHS else {}
    given = chat.input([HumanMessage("Hello")])
    with closing(chat.target.stream(given, chat.config, **options)) as stream:
        next(stream)
    # With no `guard_graph`, no guard node has run yet.
    assert chat.outcomes == ([] if wiring == "bare_nodes" else ["cancelled"])


@everywhere(WIRINGS)
def test_a_model_that_fails(wiring, threaded, mode):
    chat = Chat(wiring, mode, {"input": fine, "output": fine}, threaded)
    with pytest.raises(ConnectionError):
        chat.say("Hello", ConnectionError())
    assert chat.say("Well?").text == "Fine."
    assert chat.outcomes == ["error", "answered"]
    assert chat.prompt == "Hello\nWell?"


@pytest.fixture
def _no_collection():
    """The garbage collector would walk the open requests over and over."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("_no_collection")
@pytest.mark.parametrize(("wiring", "count"), [("pipe", 10_000), ("middleware", 2_100)])
@pytest.mark.slow
async def test_many_open_requests(wiring, count):
    sections = {"input": Length(100), "output": Length(100), "tool_results": []}
    chat = Chat(wiring, "ainvoke", sections, model=Gated)
    chat.model.gate = asyncio.Barrier(count).wait
    await asyncio.gather(*(read(chat) for _ in range(count)))
    assert chat.outcomes == ["answered"] * count
    assert len({record["request_id"] for record in chat.records}) == count
    assert all(stages(record) == {"input", "output"} for record in chat.records)


WORKER = """
import sys
from langgraph.checkpoint.sqlite import SqliteSaver
from langguard import InputGuard, Result
from langguard.audit import JsonlAudit
from langguard.guardrails import PII
from tests.wirings.chats import GRAPHS, Chat

folder, question = sys.argv[1:]
for wiring in GRAPHS:
    with SqliteSaver.from_conn_string(f"{folder}/threads.db") as saver:
        audit = JsonlAudit(f"{folder}/audit.jsonl", content="redacted")
        sections = {
            "input": InputGuard(PII(), audit=audit),
            "output": lambda request: Result.review("read it first"),
            "tool_results": [],
            "documents": [],
        }
        chat = Chat(wiring, "invoke", sections, threaded=True, checkpointer=saver)
        chat.config = {"configurable": {"thread_id": wiring}}
        reply = chat.say(question, "Yes.") if question else chat.resume("approve")
        assert reply.text == (None if question else "Yes."), wiring
"""


@pytest.mark.slow
def test_a_request_that_another_process_finishes(tmp_path):
    for question in f"May {EMAIL} have a refund?", "":
        command = [sys.executable, "-c", WORKER, tmp_path, question]
        subprocess.run(command, check=True, cwd=Path(__file__).parents[2])
    records = list(AuditLog(tmp_path / "audit.jsonl"))
    assert [(r["thread_id"], r["outcome"]) for r in records] == [(w, "answered") for w in GRAPHS]
    for record in records:
        checks = {(check["stage"], check["guardrail"]) for check in record["checks"]}
        assert {("input", "pii"), ("output", "reviewer")} <= checks
        assert record["usage"]["output"] > 0
        assert record["content"].get("input") == "May <EMAIL_ADDRESS> have a refund?", record[
            "thread_id"
        ]
        assert record["content"]["answer"] == "Yes."


@pytest.mark.parametrize("wiring", ["protected_agent", "middleware", "prebuilt"])
def test_a_value_is_counted_once_in_the_turn_that_gave_it(wiring):
    chat = Chat(wiring, "invoke", {}, threaded=True)
    chat.say("I am kim@example.com")
    chat.say("Hello")
    found = [[c["entities"] for c in each["checks"] if c["entities"]] for each in chat.records]
    assert found == [[{"EMAIL_ADDRESS": 1}], []]
