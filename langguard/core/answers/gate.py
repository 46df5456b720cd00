"""Release an answer while the model is still writing it: word by word, or sentence by sentence."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage

from langguard.core.answers.boundaries import Boundaries
from langguard.core.checks.checking import ChainCheck
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.redaction.chunks import ChunkStream, add_up, ending
from langguard.core.request import Request
from langguard.core.results import Outcome
from langguard.core.support.background import Job, Signal
from langguard.core.support.messages import as_chunk, is_text, text_of
from langguard.core.support.steps import Call, Flow, Steps
from langguard.core.verdict import Failure, Verdict

T = TypeVar("T")
Show = Callable[["Gate", list[AIMessageChunk]], Iterable[object]]

_SENTENCE_END = re.compile(r"[.!?][\"'’”)\]*]*\s+|[。！？]+[”’」』）]*|\n+")
_CONTEXT = 400
"""How much of the text that has passed a judge is shown again with the next sentences."""
_AHEAD = 32
"""How many chunks of a sentence that is not judged yet a redactor may read."""


class Stopped(BaseException):
    """Ends the model's call once a gate has closed. `except Exception` does not catch it."""


class Gate:
    """Takes a model's chunks, from its stream or its callbacks, and gives what may be shown.

    Args:
        signal: For a chain with judges. It is set whenever `judge` has sentences to read.
        holds_calls: Whether tool calls wait for the verdict.
    """

    def __init__(
        self,
        chain: GuardrailList,
        request: Request,
        chunks: ChunkStream,
        signal: Signal | None,
        holds_calls: bool,
    ) -> None:
        self._chain = chain
        self._request = request
        self._chunks = chunks
        self._boundaries = Boundaries()
        self._signal = signal
        self._holds_calls = holds_calls
        self._blocking = any(each.blocking for each in chain.replacers)
        self.written: list[str] = []
        self.released: list[AIMessageChunk] = []
        self.verdict: Verdict | None = None
        """Why the gate closed. It is the verdict on the answer."""
        self._waiting: deque[tuple[AIMessageChunk, int]] = deque()
        """Chunks that wait for a verdict, each with its position in the text."""
        self._ends: list[int] = []
        """The positions at which sentences end."""
        self._size = 0
        self._passed = 0
        """How many characters the judges have passed."""
        self._read_whole = 0
        """How long the text was when the judges last read it from its start."""
        self._tail = ""
        self._ends_with_text = False
        """Whether the model's last chunk has words, so that ours must be no empty one."""
        self._given_up = False
        """True once the answer is held back to be checked as a whole."""

    @property
    def has_passed_some(self) -> bool:
        return self._passed > 0 and not self._given_up

    def feed(self, chunk: BaseMessage) -> Steps[list[AIMessageChunk]]:
        if self.verdict is not None:
            raise Stopped
        if not isinstance(chunk, AIMessageChunk):  # from a model that does not stream
            chunk = as_chunk(chunk)
        self.written.append(text := text_of(chunk))
        start = self._size
        self._size += len(text)
        self._ends_with_text |= bool(text) and chunk.chunk_position == "last"
        is_held = self._ends_with_text or (self._holds_calls and chunk.tool_call_chunks)
        pieces: list[AIMessageChunk] = []
        if self._size > self._chain.max_chars:
            self._close("max_chars", "the answer is too long", "fatal")
        elif self._signal or self._waiting or is_held:
            self._waiting.append((chunk, start))
            self._note_sentences(text, start)
        elif self._blocking:
            pieces = yield Call(lambda: self._pass(chunk))
        else:
            pieces = self._pass(chunk)
        if self.verdict is not None:
            raise Stopped
        return pieces

    def end(self) -> list[AIMessageChunk]:
        """What can go out when the model has finished, before the verdict."""
        waits = self._waiting or self._signal or self.verdict is not None
        return [] if waits else self._pass(None)

    def judge(self) -> Steps[list[AIMessageChunk]]:
        """Judge the sentences that have come since the last time, and release those that pass."""
        ends = self._ends[bisect_right(self._ends, self._passed) :]
        if self.verdict is not None or self._given_up:
            return []
        if not ends:
            return self._sentence_end()
        text = "".join(self.written[:])
        # Judge all the sentences at once. If that fails, bisect to find the first that does.
        passed = 0
        failed = len(ends) + 1
        count = len(ends)
        verdict = None
        while passed < count < failed:
            if (objection := (yield from self._objection(text, ends[count - 1]))) is None:
                passed = count
            else:
                verdict = objection
                failed = count
            broken = verdict is not None and verdict.broken
            count = 0 if broken else (passed + failed) // 2
        pieces = [*self._release(ends[passed - 1]), *self._sentence_end()] if passed else []
        if verdict is not None and verdict.outcome in ("pass", "review") and not self.released:
            self._given_up = True  # a rewrite or a review takes the whole answer, which is held
        elif verdict is not None and verdict.ok:
            self._close("stream", "a guardrail rewrote an answer that was partly shown", "fatal")
        elif verdict is not None:
            self.verdict = verdict
        return pieces

    def rest(self, draft: AIMessage, accepted: AIMessage) -> list[AIMessageChunk]:
        """What remains to be shown of `draft`, now that it has become `accepted`."""
        pieces = []
        same_calls = not self._holds_calls or draft.tool_calls == accepted.tool_calls
        while self._waiting:
            chunk, _ = self._waiting.popleft()
            if not same_calls and chunk.tool_call_chunks:
                chunk = AIMessageChunk(content=chunk.content, id=chunk.id)
            pieces += self._pass(chunk)
        pieces += self._pass(None)
        if not same_calls:
            pieces.append(
                AIMessageChunk(content="", id=accepted.id, tool_calls=accepted.tool_calls)
            )
        if self._ends_with_text and not self._signal:
            return [*pieces[:-1], add_up([*pieces[-1:], ending(accepted)])]
        return [*pieces, ending(accepted)]

    def cut_short(self) -> list[AIMessageChunk]:
        """Drop what waits for a verdict, and release the words before it."""
        self._waiting.clear()
        broken = self.verdict is not None and self.verdict.failures[0].guardrail == "redaction"
        return [] if broken or self._size > self._chain.max_chars else self._pass(None)

    def _sentence_end(self) -> list[AIMessageChunk]:
        """A redactor holds a sentence's last words until it has seen the first of the next."""
        coming = list(islice(self._waiting, _AHEAD)) if self._chunks.holds_text else []
        ahead = "".join(text_of(chunk) for chunk, _ in coming)
        return self._pass(ahead) if ahead else []

    def _pass(self, chunk: AIMessageChunk | str | None) -> list[AIMessageChunk]:
        """Give the redactors a chunk, text to read ahead, or `None` for the end."""
        try:
            if isinstance(chunk, str):
                pieces = self._chunks.read_ahead(chunk)
            elif chunk is None:
                pieces = self._chunks.finish()
            else:
                self._boundaries.note(chunk)
                pieces = [] if (piece := self._chunks.feed(chunk)) is None else [piece]
        except Exception:
            self._close("redaction", "a redactor is broken: it raised mid-stream", "error")
            self._chunks = ChunkStream(())
            self._waiting.clear()
            return []
        pieces = [part for each in pieces for part in self._boundaries.split(each)]
        self.released += pieces
        return pieces

    def _close(self, name: str, why: str, outcome: Outcome) -> None:
        self.verdict = Verdict("block", "", failures=(Failure(name, why, outcome),))

    def _note_sentences(self, text: str, start: int) -> None:
        if self._signal is not None and text:
            shift = start - len(self._tail)
            joined = self._tail + text
            ends = [shift + match.end() for match in _SENTENCE_END.finditer(joined)]
            self._ends += [end for end in ends if end > start]
            self._tail = joined[-4:]
            if ends or (self._chunks.holds_text and len(self._waiting) <= _AHEAD):
                self._signal.set()

    def _objection(self, text: str, end: int) -> Steps[Verdict | None]:
        """The verdict on the text up to `end`, unless it may be shown as it is."""
        # Reading all of it only each time that it has doubled keeps the cost linear.
        start = 0 if end >= 2 * self._read_whole else max(0, self._passed - _CONTEXT)
        if start == 0:
            self._read_whole = end
        request = self._request.replace(text=text[start:end], message=None, offset=start)
        chain = self._chain.subset(
            each for each in self._chain.guardrails if each.mode == "enforce"
        )
        verdict = yield from ChainCheck(chain, request).conclude(quietly=True)
        return None if verdict.ok and not chain.rewrote(verdict) else verdict

    def _release(self, end: int) -> list[AIMessageChunk]:
        pieces = []
        self._passed = end
        while self._waiting and self._waiting[0][1] < end:
            chunk, start = self._waiting.popleft()
            if start + len(text_of(chunk)) > end:
                chunk, tail = _split(chunk, end - start)
                self._waiting.appendleft((tail, end))
            pieces += self._pass(chunk)
        return pieces


def judged_as_written(
    writing: Steps[T], gates: Callable[[], Iterable[Gate]], signal: Signal | None, show: Show
) -> Flow[T]:
    """Run `writing` beside the judges of its gates, if any, so that neither waits for the other."""
    if signal is None:
        return (yield from writing)
    job = yield from Job.start(writing)
    job.when_done(signal.set)
    try:
        finished = False
        while not finished:
            yield from signal.wait()
            finished = job.done
            for gate in gates():
                yield from show(gate, (yield from gate.judge()))
                if gate.verdict is not None:
                    raise Stopped
        return (yield job.result())  # type: ignore[no-any-return]
    finally:
        if not job.done:
            for gate in gates():
                if gate.verdict is None:
                    gate.verdict = Verdict("block", "")
            yield job.cancel(patience=1)


def _split(chunk: AIMessageChunk, at: int) -> tuple[AIMessageChunk, AIMessageChunk]:
    """The chunk's text up to `at`, and all the rest of it."""
    if isinstance(chunk.content, str):
        head = chunk.content[:at]
        tail = chunk.content[at:]
        return AIMessageChunk(content=head, id=chunk.id), chunk.model_copy(update={"content": tail})
    heads: list[str | dict[str, Any]] = []
    blocks: deque[Any] = deque(chunk.content)
    while at > 0:
        block = blocks.popleft()
        block = {"type": "text", "text": block} if isinstance(block, str) else block
        if is_text(block) and len(block["text"]) > at:
            blocks.appendleft({**block, "text": block["text"][at:]})
            kept = {key: block[key] for key in ("type", "index") if key in block}
            block = {**kept, "text": block["text"][:at]}
        if is_text(block):
            at -= len(block["text"])
        heads.append(block)
    return AIMessageChunk(content=heads, id=chunk.id), chunk.model_copy(
        update={"content": [*blocks]}
    )
