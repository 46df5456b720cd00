"""Check an answer against the documents that it was written from."""

from collections.abc import Iterable
from typing import Unpack

from langchain_core.documents import Document

from langguard.core.guardrail import Guardrail, Options
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.detectors.grounding import doubts


class Grounded(Guardrail):
    """Finds the sentences of an answer that its sources do not support."""

    def __init__(self, *, threshold: float = 0.5, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self.threshold = threshold

    def score(self, answer: str, sources: str | Iterable[str | Document]) -> float:
        sources = [sources] if isinstance(sources, str) else sources
        texts = [s if isinstance(s, str) else s.page_content for s in sources]
        return max(doubts(answer, texts).values(), default=0.0)

    def validate(self, request: Request) -> Result:
        sources = [document.page_content for document in request.documents]
        sources += [message.text for message in request.history if message.type == "tool"]
        if not sources:
            return Result.success(label="no_sources")
        found = doubts(request.text, sources)
        score = max(found.values(), default=0.0)
        spans = [claim[:2] for claim, doubt in found.items() if doubt >= self.threshold]
        if not spans:
            return Result.success(score=score)
        unsupported = [request.text[start:end] for start, end in spans]
        return Result.reprompt(
            f"{len(spans)} of {len(found)} claims are not supported by the sources",
            "The sources do not support these sentences:\n" + "\n".join(unsupported),
            score=score,
            label="unsupported",
            details={"unsupported": unsupported, "spans": spans},
        )
