"""Give held text back in the chunks that the model sent, until a redactor changes some of it."""

from collections import deque

from langchain_core.messages import AIMessageChunk


class Boundaries:
    def __init__(self) -> None:
        self._unreleased: deque[str] = deque()
        self._is_in_step = True

    def note(self, chunk: AIMessageChunk) -> None:
        if self._is_in_step and chunk.content and type(chunk.content) is str:
            self._unreleased.append(chunk.content)

    def split(self, piece: AIMessageChunk) -> list[AIMessageChunk]:
        """`piece`, cut where the model's chunks ended. Its other fields go with the last part."""
        text = piece.content
        if not (self._is_in_step and text and type(text) is str):
            return [piece]
        parts = []
        start = 0
        while start < len(text):
            sent = self._unreleased.popleft() if self._unreleased else ""
            part = text[start : start + len(sent)]
            if not sent or not sent.startswith(part):
                self._is_in_step = False
                return [piece]
            if part != sent:
                self._unreleased.appendleft(sent[len(part) :])
            parts.append(part)
            start += len(part)
        if len(parts) == 1:
            return [piece]
        earlier = [AIMessageChunk(content=part, id=piece.id) for part in parts[:-1]]
        return [*earlier, piece.model_copy(update={"content": parts[-1]})]
