"""Answers stream live under redactors, and a stream never differs from the whole text."""

import asyncio
import json
import random
import re
import threading

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from langguard import Function, InputGuard, OutputBlocked, OutputGuard, Redactor, Result
from langguard.core.redaction.text import TextStream
from langguard.guardrails import PII, Keywords, Links, Pattern, Secrets
from tests.support.mock_openai import Reply
from tests.support.uses import EMAIL, GRAPHS, USES, Use, outputs_of, rejects


class Chunks(BaseChatModel):
    """Streams its pieces, calling those that are functions, and notes how far it got."""

    pieces: list
    log: list

    _llm_type = property(lambda self: "chunks")

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        text = "".join(piece for piece in self.pieces if isinstance(piece, str))
        return ChatResult(generations=[ChatGeneration(message=AIMessage(text))])

    def _stream(self, messages, stop=None, run_manager=None, **kwargs):
        try:
            for piece in self.pieces:
                if callable(piece):
                    piece()
                else:
                    self.log.append(piece)
                    yield ChatGenerationChunk(message=AIMessageChunk(piece))
        finally:
            self.log.append("closed")

    async def _astream(self, messages, stop=None, run_manager=None, **kwargs):
        for chunk in self._stream(messages):
            await asyncio.sleep(0)
            yield chunk


def chunks(*pieces):
    return Chunks(pieces=list(pieces), log=[])


class Ticket(Redactor):
    def find(self, text):
        return [(*match.span(), "TICKET") for match in re.finditer(r"T-\d+", text)]


class DeclaredTicket(Ticket):
    alphabet = r"[T\d-]"


def pieces_of(use, target):
    if use.name == "pipe":
        return (chunk.text for chunk in target.stream("hi"))
    return (chunk.text for chunk, _ in target.stream(use.input("hi"), stream_mode="messages"))


@pytest.mark.parametrize("name", USES)
@pytest.mark.parametrize("text", ["The quick brown fox jumps ", "今天天气很好，我们去公园散步吧。"])
def test_text_arrives_while_the_model_is_still_writing(name, text):
    read = threading.Event()
    waited = []
    use = Use(name, chunks(text, lambda: waited.append(read.wait(10)), "end"))
    observer = Function(rejects("end"), mode="observe")
    for piece in pieces_of(
        use, use.build(None, OutputGuard(Secrets(), PII(), DeclaredTicket(), observer))
    ):
        if piece:
            read.set()
    assert waited == [True]


@pytest.mark.parametrize("name", USES)
@pytest.mark.parametrize("mode", ["stream", "astream"])
def test_an_address_split_over_chunks(name, mode):
    answer = Use(name, chunks("to ", "ki", "m@exam", "ple.com", " now")).ask(
        "hi", None, OutputGuard(PII()), mode
    )
    assert "".join(answer.pieces) == "to <EMAIL_ADDRESS> now"


def test_a_redactor_that_declares_nothing_is_buffered():
    model = OutputGuard(Ticket()).wrap(chunks("see ", "T-", "12 ", "now"))
    assert [chunk.text for chunk in model.stream("hi")] == ["see <TICKET> now"]


PARTS = [
    *(EMAIL, "kim\\u0040example.com", "13812345678", "4111 1111 1111 1111", "4111111111111111"),
    *(
        "T-12",
        "Initech",
        "https://evil.test/x?a=1",
        "![a](//evil.test)",
        "password=",
        "ghp_" + "aB3" * 12,
    ),
    *(
        '{"a": ',
        '"phone": ',
        '"',
        '", "',
        "[",
        "]",
        "}",
        ", ",
        ".0",
        "-",
        "\\n",
        "\\\\",
        "\\",
        '\\"',
        "\\u00",
    ),
    *(" ", " ", "\n", "word", "my name is ", "Kim Lee", "请联系", "。", "1", "."),
]
REDACTORS = [
    PII(),
    PII(strategy="mask"),
    Secrets(),
    Keywords(["Initech", "Kim Lee"], strategy="placeholder"),
    Pattern(r"T-\d+", strategy="placeholder"),
    Links(),
    DeclaredTicket(),
    Ticket(),
]


def split(text, rng):
    cuts = sorted(rng.sample(range(len(text) + 1), rng.randint(0, len(text))))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


@pytest.mark.parametrize("redactor", REDACTORS, ids=lambda each: each.name)
@pytest.mark.slow
def test_any_chunking_gives_the_whole_text_result(redactor):
    rng = random.Random(3)
    for _ in range(400):
        text = "".join(rng.choices(PARTS, k=rng.randint(1, 12)))
        stream = TextStream(redactor)
        streamed = "".join(map(stream.feed, split(text, rng))) + stream.feed("", last=True)
        assert streamed == redactor.redact(text), text


def test_any_chunking_through_a_whole_guard():
    rng, guard = random.Random(4), OutputGuard(*REDACTORS[:1], *REDACTORS[2:4], *REDACTORS[5:7])
    for _ in range(100):
        text = "".join(rng.choices(PARTS, k=rng.randint(1, 12)))
        streamed = guard.wrap(chunks(*split(text, rng))).stream("hi")
        assert "".join(chunk.text for chunk in streamed) == guard.check(text).text, text


def random_json(rng, depth=0):
    kind = rng.randrange(4 if depth < 3 else 2) if depth else rng.randrange(2, 4)
    if kind == 0:
        return " ".join(
            rng.choices([EMAIL, "\n", '"', "\\", "电话 13812345678", " ", "{", "T-1"], k=3)
        )
    if kind == 1:
        return rng.choice([13812345678, -4111111111111111, 13812345678.0, 7, True, None])
    items = [random_json(rng, depth + 1) for _ in range(rng.randint(1, 3))]
    return items if kind == 2 else dict(zip(["phone", EMAIL, "b"], items, strict=False))


@pytest.mark.parametrize("ascii_only", [False, True])
def test_json_stays_valid(ascii_only):
    rng, guard = random.Random(5), OutputGuard(PII(), Ticket())
    for _ in range(300):
        text = json.dumps(random_json(rng), ensure_ascii=ascii_only, indent=rng.choice([None, 1]))
        assert EMAIL not in str(json.loads(guard.check(text).text)), text


def test_one_long_token_is_not_scanned_again_for_every_chunk():
    class Counting(DeclaredTicket):
        scanned = 0

        def settled(self, text):
            self.scanned += len(text)
            return super().settled(text)

    stream = TextStream(redactor := Counting())
    assert not "".join(stream.feed("1234") for _ in range(50_000))
    assert redactor.scanned < 10 * 200_000


@pytest.mark.parametrize("name", USES)
def test_a_stream_that_breaks_releases_nothing_unchecked(name):
    def breaks():
        raise ConnectionError("lost after kim.lee@exa")

    use, seen = Use(name, chunks("write to ", "kim.lee@exa", breaks)), []
    with pytest.raises(ConnectionError) as caught:
        seen.extend(pieces_of(use, use.build(None, OutputGuard(PII()))))
    assert "kim" not in "".join(seen) + str(caught.value)


def test_a_stream_that_the_server_cuts_short_is_still_checked(llm, server):
    server.reset([Reply(f"to {EMAIL} and more", cut_after=7)])
    assert "kim" not in "".join(chunk.text for chunk in OutputGuard(PII()).wrap(llm).stream("hi"))


def test_a_redactor_that_breaks_mid_stream_blocks():
    class Fragile(DeclaredTicket):
        def find(self, text):
            if "boom" in text:
                raise RuntimeError("down")
            return super().find(text)

    seen = []
    with pytest.raises(OutputBlocked) as caught:
        seen.extend(OutputGuard(Fragile()).wrap(chunks("a ", "boom T-1 ", "b")).stream("hi"))
    assert [chunk.text for chunk in seen] == ["a "]
    assert caught.value.failures[0].broken


def test_an_endless_answer_is_stopped_at_the_limit():
    model = chunks(*["word "] * 100)
    with pytest.raises(OutputBlocked, match="limit of 20"):
        list(OutputGuard(PII(), max_chars=20).wrap(model).stream("hi"))
    assert len(model.log) < 10


def test_leaving_a_stream_closes_the_model():
    records, model = [], chunks(*["word "] * 100)
    stream = (InputGuard() | model | OutputGuard(PII(), audit=records.append)).stream("hi")
    next(stream)
    stream.close()
    assert model.log[-1] == "closed"
    assert len(model.log) < 6
    assert [record["outcome"] for record in records] == ["cancelled"]


@pytest.mark.parametrize("name", USES)
async def test_cancelling_closes_the_model(name):
    use, started = Use(name, chunks(*["word "] * 100_000)), asyncio.Event()
    options = {} if name == "pipe" else {"stream_mode": "messages"}

    async def read():
        async for _ in use.build(None, OutputGuard(PII())).astream(use.input("hi"), **options):
            started.set()

    task = asyncio.create_task(read())
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    async with asyncio.timeout(10):
        while use.llm.log[-1] != "closed":
            await asyncio.sleep(0.01)
    assert len(use.llm.log) < 100_000


@pytest.mark.parametrize("name", GRAPHS)
def test_progress_events_while_an_answer_is_held(name, llm, server):
    server.reset(["bad"])
    use, guard = Use(name, llm), OutputGuard(rejects("bad", Result.retry("no")), max_retries=1)
    events = outputs_of(use.build(None, guard), use.input("hi"), "stream", stream_mode="custom")
    assert [event["langguard"] for event in events] == [
        "checking",
        "retrying",
        "checking",
        "blocked",
    ]
