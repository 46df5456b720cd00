"""Release an answer while the model is still writing it."""

from langchain_core.messages import AIMessageChunk, BaseMessage

from langguard.core.chain import Chain, redaction_for
from langguard.core.chunks import ChunkStream
from langguard.core.redaction import Redaction
from langguard.core.request import Request
from langguard.core.run import Run
from langguard.core.steps import Call, Steps


class Live:
    """A chunk stream that goes silent once a redactor breaks or the answer grows too long."""

    def __init__(self, chain: Chain, redactions: list[Redaction]) -> None:
        self._chunks = ChunkStream(redactions)
        self._room = chain.max_chars
        self.blocking = any(redactor.blocking for redactor in chain.redactors)
        self.stopped = False

    @classmethod
    def open(cls, chain: Chain, request: Request, run: Run) -> Steps["Live"]:
        redactions = []
        for redactor in chain.redactors:
            redactions.append((yield from redaction_for(redactor, request, run)))
        return cls(chain, redactions)

    def feed(self, chunk: BaseMessage | None) -> list[AIMessageChunk]:
        """What `chunk` releases. `None` ends the answer."""
        if chunk is not None:
            content = chunk.content
            self._room -= len(content if type(content) is str else chunk.text)
            self.stopped |= self._room < 0
        if self.stopped:
            return []
        try:
            if chunk is None:
                return self._chunks.finish()
            return [] if (released := self._chunks.feed(chunk)) is None else [released]
        except Exception:  # the check of the whole answer meets the same error, and reports it
            self.stopped = True
            return []

    def step(self, chunk: BaseMessage | None) -> Steps[list[AIMessageChunk]]:
        """`feed`, off the event loop if a redactor may block."""
        if self.blocking:
            return (yield Call(lambda: self.feed(chunk)))  # type: ignore[no-any-return]
        return self.feed(chunk)
