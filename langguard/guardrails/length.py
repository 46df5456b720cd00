"""Limit the length of questions and answers."""

from collections.abc import Callable, Sequence
from typing import Unpack

from langguard.core.guardrail import Guardrail, Options, require_choice
from langguard.core.request import STAGES, Request, Source
from langguard.core.results import Result
from langguard.core.support.language import in_language_of


def estimate_tokens(text: str) -> int:
    """Four ASCII characters make a token, and any other character is one."""
    plain = len(text.encode("ascii", "ignore"))
    return (plain + 3) // 4 + len(text) - plain


class Length(Guardrail):
    """Stops a text that is too long or too short.

    Args:
        max_chars: The most characters.
        min_chars: The fewest characters, not counting white space at either end.
        max_tokens: The most tokens.
        count_tokens: Counts them, for example `llm.get_num_tokens`. The default is an estimate.
        sources: What is measured. A limit on questions should not apply to their documents.

    Raises:
        ValueError: For no limit, a negative one, or `max_chars` below `min_chars`.

    Example:
        >>> from langguard import InputGuard
        >>> guard = InputGuard(Length(100))
        >>> guard.check("Why?").ok, guard.check("Why? " * 50).ok
        (True, False)
    """

    def __init__(
        self,
        max_chars: int | None = None,
        *,
        min_chars: int = 0,
        max_tokens: int | None = None,
        count_tokens: Callable[[str], int] = estimate_tokens,
        sources: Sequence[Source] = ("user", "model"),
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        if max_chars is None and max_tokens is None and not min_chars:
            raise ValueError("Length needs max_chars, min_chars or max_tokens")
        if min(min_chars, max_tokens or 0) < 0 or (max_chars is not None and max_chars < min_chars):
            raise ValueError("limits cannot be negative, nor max_chars be below min_chars")
        for source in sources:
            require_choice("each of sources", source, Source)
        self.max_chars, self.min_chars, self.max_tokens = max_chars, min_chars, max_tokens
        self.count_tokens, self.sources = count_tokens, tuple(sources)
        self.sides = frozenset(side for source in sources for side in STAGES[source])
        self.needs_whole_answer = min_chars > 0
        self.blocking = count_tokens is not estimate_tokens

    def validate(self, request: Request) -> Result:
        text = request.text
        if request.source not in self.sources:
            return Result.success()
        if self.max_chars is not None and request.offset + len(text) > self.max_chars:
            return self._failure(request, "long", f"at most {self.max_chars:,} characters")
        if self.max_tokens is not None and self.count_tokens(text) > self.max_tokens:
            return self._failure(request, "long", f"at most {self.max_tokens:,} tokens")
        if self.min_chars and len(text.strip()) < self.min_chars:
            return self._failure(request, "short", f"at least {self.min_chars:,} characters")
        return Result.success()

    def _failure(self, request: Request, fault: str, limit: str) -> Result:
        reply = in_language_of(
            request.text,
            f"Your message is too {fault}. Please use {limit}.",
            "您的消息太长，请缩短后重试。" if fault == "long" else "您的消息太短，请再多写一些。",
        )
        return Result.failure(
            f"too {fault}: it must have {limit}",
            instruction=f"Your answer is too {fault}. Write it again in {limit}.",
            label=f"too_{fault}",
            reply=self.reply or (reply if request.source == "user" else None),
        )
