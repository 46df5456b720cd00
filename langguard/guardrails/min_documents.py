"""Refuse a question for which retrieval found too little."""

from typing import Unpack

from langchain_core.messages import ToolMessage

from langguard.core.guardrail import Guardrail, Options
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.core.support.language import in_language_of

_REFUSAL = (
    "I couldn't find enough information to answer that.",
    "我没有找到足够的资料来回答这个问题。",
)


class MinDocuments(Guardrail):
    """Requires `count` distinct documents. For an answer, tool results count too.

    Args:
        count: The fewest documents from which a question may be answered.

    Raises:
        ValueError: If `count` is below 1.

    Example:
        >>> from langchain_core.documents import Document
        >>> from langguard import InputGuard
        >>> found = [Document("The timeout is five seconds.")]
        >>> InputGuard(MinDocuments(2)).check("What is the timeout?", documents=found).ok
        False
    """

    blocking = False
    needs_documents = True
    sides = frozenset({"input", "output"})

    def __init__(self, count: int = 1, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        if count < 1:
            raise ValueError(f"count must be 1 or more, not {count}")
        self.count = count

    def validate(self, request: Request) -> Result:
        if request.source in ("document", "tool"):
            return Result.success()
        texts = [document.page_content for document in request.documents]
        if request.source == "model":  # an agent retrieves with tools, after the question
            results = (each for each in request.history if isinstance(each, ToolMessage))
            texts += (each.text for each in results if each.status != "error")
        found = len(set(map(str.strip, texts)) - {""})
        if found >= self.count:
            return Result.success()
        return Result.failure(
            f"too few documents: {found} found, {self.count} needed",
            reply=self.reply or in_language_of(request.text, *_REFUSAL),
        )
