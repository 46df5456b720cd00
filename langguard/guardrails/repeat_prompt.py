"""Say a short prompt twice, so that the model reads each part of it knowing the whole."""

from typing import Unpack

from langguard.core.guardrail import Guardrail, Options
from langguard.core.request import Request
from langguard.core.results import Result


class RepeatPrompt(Guardrail):
    """Rewrites a user's text as two copies. Text with documents or other blocks is left alone.

    Args:
        max_chars: Longer text is left alone.
        separator: Goes between the copies.

    Raises:
        ValueError: If `max_chars` is below 1.

    Example:
        >>> from langguard import InputGuard
        >>> InputGuard(RepeatPrompt(separator=" ")).invoke("Which is larger?")
        'Which is larger? Which is larger?'
    """

    blocking = False
    needs_documents = True
    sides = frozenset({"input"})

    def __init__(
        self, max_chars: int = 2000, *, separator: str = "\n\n", **options: Unpack[Options]
    ) -> None:
        super().__init__(**options)
        if max_chars < 1:
            raise ValueError(f"max_chars must be 1 or more, not {max_chars}")
        self.max_chars, self.separator = max_chars, separator

    def validate(self, request: Request) -> Result:
        text, content = request.text, request.message.content if request.message else ""
        alone = not request.documents and (isinstance(content, str) or len(content) == 1)
        if request.source != "user" or not alone or not text.strip() or len(text) > self.max_chars:
            return Result.success()
        if text == self._twice(text[: (len(text) - len(self.separator)) // 2]):
            return Result.success()
        return Result.rewrite(self._twice(text), allow_retry=True)

    def _twice(self, text: str) -> str:
        return text + self.separator + text
