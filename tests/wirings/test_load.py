"""Many streams at once, and cancellation at any moment."""

import asyncio
import itertools
import json
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import aclosing

import pytest
from blockbuster import blockbuster_ctx
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGenerationChunk
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from langguard import InputGuard, OutputGuard, Result
from langguard.audit import JsonlAudit
from langguard.guardrails import PII, PromptInjection, Restore, Secrets, Vault
from langguard.testing import ScriptedModel
from tests.support.keys import fill
from tests.support.uses import EMAIL, THREAD, Use, rejects

STREAMS = 500
ASYNC_USES = ("pipe", "prebuilt", "agent")
KEY = fill("ghp_{a36}")


class Paced(ScriptedModel):
    """Awaits `pause` before each chunk, and counts its open streams."""

    pause: object = lambda: asyncio.sleep(0)
    open_streams: int = 0

    async def _agenerate(self, messages, stop=None, run_manager=None, **kwargs):
        await self.pause()
        return self._generate(messages)

    async def _astream(self, messages, stop=None, run_manager=None, **kwargs):
        self.open_streams += 1
        try:
            for chunk in self._chunks(self._reply(messages, stop, kwargs)):
                await self.pause()
                yield ChatGenerationChunk(message=chunk)
        finally:
            self.open_streams -= 1


def streaming(use):
    return {} if use.name == "pipe" else {"stream_mode": "messages"}


def said(events):
    messages = (event[0] if isinstance(event, tuple) else event for event in events)
    return "".join(message.text for message in messages if isinstance(message, AIMessage))


@pytest.mark.parametrize("name", ASYNC_USES)
@pytest.mark.slow
async def test_concurrent_streams_keep_their_values_apart_and_never_block_the_loop(name, tmp_path):
    def reply(request):
        number = int(request.text.split()[1])
        return f"{number} <EMAIL_ADDRESS_1> {fill('ghp_{a36}', number)} ok"

    # No stream gets its next chunk until all wait for one, each holding back half a value.
    model = Paced(reply, chunk_size=35, pause=asyncio.Barrier(STREAMS).wait)
    use, vault, log = Use(name, model), Vault(InMemoryStore(), key="k" * 32), tmp_path / "audit"
    target = use.build(
        InputGuard(PromptInjection(), Secrets(), PII(vault=vault)),
        OutputGuard(Secrets(), PII(), Restore(vault), audit=JsonlAudit(log)),
    )

    async def ask(number):
        # Half have a thread; the placeholders of the others last for their call.
        config = {"configurable": {"thread_id": number}} if number % 2 else None
        question = use.input(f"Order {number} is for user{number}@example.com")
        return said([event async for event in target.astream(question, config, **streaming(use))])

    with blockbuster_ctx():
        answers = await asyncio.wait_for(asyncio.gather(*map(ask, range(STREAMS))), 300)
    assert answers == [f"{n} user{n}@example.com <GITHUB_TOKEN> ok" for n in range(STREAMS)]
    assert not any("@" in request.text for request in model.requests)
    records = list(map(json.loads, log.read_text().splitlines()))
    assert [record["outcome"] for record in records] == ["answered"] * STREAMS
    assert len({record["request_id"] for record in records}) == STREAMS


class Inline(ThreadPoolExecutor):
    """Without threads, a request takes the same turns of the event loop every time."""

    def submit(self, work, *args):
        future = Future()
        try:
            future.set_result(work(*args))
        except BaseException as error:
            future.set_exception(error)
        return future


@pytest.mark.parametrize("judged", [False, True], ids=["live", "retried"])
@pytest.mark.parametrize("name", ASYNC_USES)
@pytest.mark.slow
async def test_cancelled_at_every_turn_of_the_loop(name, judged):
    asyncio.get_running_loop().set_default_executor(Inline())
    good, vault, records = f"<EMAIL_ADDRESS_1> has {KEY}.", Vault(), []
    judges = [rejects("Initech", Result.retry("names a rival"))] * judged
    model = Paced(["Initech"] * judged + [good], chunk_size=35)
    use, saver = Use(name, model), InMemorySaver()
    target = use.build(
        InputGuard(PII(vault=vault)),
        OutputGuard(Secrets(), *judges, Restore(vault), audit=records.append),
        **{} if name == "pipe" else {"checkpointer": saver},
    )
    answer = f"{EMAIL} has <GITHUB_TOKEN>."

    async def read(events):
        async with aclosing(target.astream(use.input(EMAIL), THREAD, **streaming(use))) as stream:
            async for event in stream:
                events.append(event)
        return events

    for turns in itertools.count():
        task = asyncio.create_task(read(events := []))
        for _ in range(turns):
            await asyncio.sleep(0)
        if not task.cancel():
            break
        await asyncio.wait([task])
        # LangGraph swallows a cancellation that arrives as it tidies up after the last node.
        assert task.cancelled() or said(task.result()) == answer, turns
        async with asyncio.timeout(60):
            while model.open_streams or len(asyncio.all_tasks()) > 1:
                await asyncio.sleep(0)
        assert answer.startswith(said(events)), turns
        outcomes = [record["outcome"] for record in records]
        assert outcomes in (["cancelled"], ["answered"]) or not (outcomes or model.requests), turns
        stored = repr([saver.storage, saver.writes, saver.blobs])
        assert not any(hidden in stored for hidden in (EMAIL, KEY[:12], "Initech")), turns
        assert said(await read([])) == answer, f"the next question, after {turns}"
        saver.delete_thread("one")
        model.reset()
        records.clear()
    assert said(task.result()) == answer
    assert turns > 3
