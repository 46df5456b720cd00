"""`stream="sentences"`: a judged answer that still streams."""

import asyncio
import random
import threading

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.checkpoint.memory import InMemorySaver

from langguard import InputGuard, OutputGuard, Policy, Result, protect
from langguard.guardrails import PII, Json, Keywords, Length
from langguard.testing import ScriptedModel, assert_no_leak
from tests.support.uses import EMAIL, GRAPHS, THREAD, USES, Use, outputs_of, rejects

REFUSAL = "Sorry, I can't help with that."
STREAMED = pytest.mark.parametrize("mode", ["stream", "astream"])
HI = {"messages": [("user", "hi")]}


def by_sentence(*guardrails, **options):
    return OutputGuard(*guardrails, stream="sentences", **options)


@STREAMED
def test_sentences_that_pass_are_streamed_and_redacted(use, server, mode):
    server.reset([f"One is fine. Write to {EMAIL}! 第三句。The end"])
    answer = use.ask("hi", None, by_sentence(PII(), rejects("bad")), mode)
    assert answer.text == "One is fine. Write to <EMAIL_ADDRESS>! 第三句。The end"
    assert len(answer.pieces) > 4


@STREAMED
@pytest.mark.parametrize(
    "judge", [rejects("bad"), rejects("bad", Result.retry("no")), Keywords(["bad"])]
)
@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("One. Two. A bad one. Four.", "One. Two. "),
        ("第一句。这句 bad 不行。", "第一句。"),
        ("One. So bad", "One. "),
    ],
)
def test_the_sentence_that_fails_is_never_shown(use, server, mode, judge, text, seen):
    server.reset([text])
    answer = use.ask("hi", None, by_sentence(judge, fallback="No."), mode)
    assert (answer.text, answer.blocked, len(server.requests)) == (f"{seen}\n\nNo.", True, 1)


@STREAMED
def test_a_retry_is_possible_until_something_is_out(use, server, mode):
    server.reset(["A bad start. More.", "A good one. More."])
    guard = by_sentence(rejects("bad", Result.reprompt("no", "Again.")))
    assert use.ask("hi", None, guard, mode).text == "A good one. More."


@STREAMED
@pytest.mark.parametrize("kind", ["model", "agent"])
def test_under_protect(mode, kind):
    model, policy = (
        ScriptedModel("One. Two. A bad one."),
        Policy(output=by_sentence(rejects("bad"))),
    )
    if kind == "model":
        chunks = outputs_of(protect(model, policy), "hi", mode)
    else:
        agent = protect(create_agent(model, checkpointer=InMemorySaver()), policy)
        chunks = [chunk for chunk, _ in outputs_of(agent, HI, mode, THREAD, stream_mode="messages")]
        assert agent.get_state(THREAD).values["messages"][-1].text == f"One. Two. \n\n{REFUSAL}"
    assert "".join(chunk.text for chunk in chunks) == f"One. Two. \n\n{REFUSAL}"


@pytest.mark.parametrize("name", USES)
def test_the_leak_probe_finds_nothing(name):
    use = Use(name, ScriptedModel("One. Ask zorblax.quint about it. Three."))
    assert_no_leak(use.build(None, by_sentence(rejects("zorblax"))), use.input("hi"), "zorblax")


class Stalling(ScriptedModel):
    """Goes on after its first sentence only when told, and then never ends."""

    go_on: object = None
    closed: object = None

    def _stream(self, *args, **kwargs):
        try:
            yield ChatGenerationChunk(message=AIMessageChunk("First one. "))
            assert self.go_on.wait(20)
            for _ in range(2_000):
                yield ChatGenerationChunk(message=AIMessageChunk("A bad one. "))
                self.closed.wait(0.01)
        except GeneratorExit:
            self.closed.set()

    async def _astream(self, *args, **kwargs):
        try:
            yield ChatGenerationChunk(message=AIMessageChunk("First one. "))
            assert await asyncio.to_thread(self.go_on.wait, 20)
            yield ChatGenerationChunk(message=AIMessageChunk("A bad one. "))
            await asyncio.sleep(20)
        except (GeneratorExit, asyncio.CancelledError):
            self.closed.set()
            raise


@pytest.mark.parametrize("name", USES)
@pytest.mark.parametrize("is_async", [False, True])
async def test_a_sentence_waits_for_no_token_and_a_failure_closes_the_call(name, is_async):
    use = Use(name, model := Stalling(go_on=threading.Event(), closed=threading.Event()))
    target, texts = use.build(None, by_sentence(rejects("bad"))), []
    options = {"stream_mode": "messages"} if name in GRAPHS else {}

    def read(chunk):
        texts.append((chunk[0] if options else chunk).text)
        model.go_on.set()

    if is_async:
        async for chunk in target.astream(use.input("hi"), **options):
            read(chunk)
    else:
        await asyncio.to_thread(lambda: [*map(read, target.stream(use.input("hi"), **options))])
    assert "".join(texts) == f"First one. \n\n{REFUSAL}"
    assert await asyncio.to_thread(model.closed.wait, 10)


def test_a_slow_judge_takes_all_that_has_arrived():
    calls, written = [], threading.Event()

    class Model(ScriptedModel):
        def _stream(self, *args, **kwargs):
            yield from super()._stream(*args, **kwargs)
            written.set()

    def slow(request):
        calls.append(written.wait(20))
        return Result.success()

    list(by_sentence(slow).wrap(Model("A sentence. " * 200)).stream("hi"))
    assert calls in ([True] * 2, [True] * 3)


def test_what_judges_read_grows_linearly():
    def read(sentences):
        sizes, judged = [], threading.Semaphore(0)

        class Model(ScriptedModel):
            def _stream(self, *args, **kwargs):
                for _ in range(sentences):
                    yield ChatGenerationChunk(message=AIMessageChunk("One more sentence of text. "))
                    assert judged.acquire(timeout=20)

        def judge(request):
            sizes.append(len(request.text))
            judged.release()
            return Result.success()

        list(by_sentence(judge).wrap(Model()).stream("hi"))
        return sum(sizes)

    assert read(600) < 13 * read(60)


@pytest.mark.parametrize("seed", range(30))
def test_any_chunking_shows_exactly_the_sentences_before_the_bad_one(seed):
    rng = random.Random(seed)
    good = ["Fine. ", "Is it? ", "好的。", f"Ask {EMAIL} now!\n", 'He said "go." ', "Pi is 3.14. "]
    before = "".join(rng.choices(good, k=rng.randint(1, 9)))
    model = ScriptedModel(f"{before}This is bad. {good[0]}", chunk_size=rng.randint(1, 40))
    chunks = by_sentence(PII(), rejects("bad"), fallback="No.").wrap(model).stream("hi")
    assert "".join(chunk.text for chunk in chunks) == f"{PII().redact(before)}\n\nNo."


def test_a_limit_on_length_counts_the_whole_answer():
    chunks = (
        by_sentence(Length(1_000), fallback="").wrap(ScriptedModel("Nine now. " * 300)).stream("hi")
    )
    assert "".join(chunk.text for chunk in chunks).strip() == ("Nine now. " * 100).strip()


def test_a_rewrite_before_anything_is_out_holds_the_answer():
    guard = by_sentence(lambda request: Result.rewrite(request.text.upper()))
    assert [chunk.text for chunk in guard.wrap(ScriptedModel("One. Two.")).stream("hi")] == [
        "ONE. TWO."
    ]


def test_holding_stays_the_default_and_a_whole_answer_guardrail_is_refused():
    assert (
        len([*(InputGuard() | ScriptedModel("One. Two.") | OutputGuard(rejects("x"))).stream("hi")])
        == 1
    )
    for guardrail in Json(), Length(min_chars=5):
        with pytest.raises(ValueError, match="needs the whole answer"):
            by_sentence(guardrail)


def test_a_sentence_does_not_wait_for_the_next_to_end():
    first, whole = "Yes, that's correct, Kettles boil water. ", threading.Event()

    class Stalls(ScriptedModel):
        def _stream(self, *args, **kwargs):
            for piece in first, "We also sell teapots in many ", None, "colours.":
                if piece is None:
                    assert whole.wait(20)
                else:
                    yield ChatGenerationChunk(message=AIMessageChunk(piece))

    seen = ""
    for chunk in by_sentence(PII(), rejects("bad")).wrap(Stalls()).stream("hi"):
        if (seen := seen + chunk.text) == first:
            whole.set()
    assert seen == f"{first}We also sell teapots in many colours."
