"""Stop a question that the user has just asked."""

import re
from collections.abc import Sequence
from typing import Unpack

from langchain_core.messages import BaseMessage

from langguard.core.guardrail import Guardrail, Options
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.core.support.language import in_language_of
from langguard.detectors.normalize import normalize

_REFUSAL = (
    "You have already asked that. Try putting it another way.",
    "您已经问过这个问题了，请换一种问法。",
)
# Three words, or five Chinese characters: "yes" and "go on" are said many times in good faith.
_SUBSTANTIAL = re.compile(r" \S++ |[\u4e00-\u9fff]{5}")
# Behind the same placeholder there may be different values.
_REDACTED = re.compile(r"<[A-Z_]++>|\*{4}")


class RepeatedQuestion(Guardrail):
    """Compares a question with earlier ones, whatever their case, spacing and final punctuation.

    Args:
        max_repeats: How often a question may be asked again.
        turns: How many earlier questions are compared.

    Raises:
        ValueError: If `max_repeats` is negative, or not below `turns`.

    Example:
        >>> from langguard import InputGuard
        >>> history = [("user", "Where is my order?"), ("assistant", "It ships today.")]
        >>> InputGuard(RepeatedQuestion()).check("where is my order", history=history).ok
        False
    """

    sides = frozenset({"input"})
    current_turn_only = True

    def __init__(
        self, max_repeats: int = 0, *, turns: int = 10, **options: Unpack[Options]
    ) -> None:
        super().__init__(**options)
        if max_repeats < 0 or turns <= max_repeats:
            raise ValueError("max_repeats must be 0 or more, and below turns")
        self.max_repeats, self.turns = max_repeats, turns

    def validate(self, request: Request) -> Result:
        has_media = request.message is not None and any(
            block["type"] != "text" for block in request.message.content_blocks
        )
        if request.source != "user" or has_media or _REDACTED.search(request.text):
            return Result.success()
        question = _plain(request.text)
        earlier = _not_refused(request.history)[-self.turns :]
        repeats = sum(_plain(text) == question for text in earlier)
        if repeats <= self.max_repeats or not _SUBSTANTIAL.search(question):
            return Result.success()
        return Result.failure(
            "the question was already asked",
            reply=self.reply or in_language_of(request.text, *_REFUSAL),
        )


def _not_refused(history: Sequence[BaseMessage]) -> list[str]:
    """The user's questions, less those for which a guard's refusal stood in for the answer."""
    questions: list[str] = []
    waiting = False
    for message in history:
        if message.type == "human":
            questions.append(message.text)
            waiting = True
        elif message.type == "ai" and waiting and not getattr(message, "tool_calls", None):
            if message.response_metadata.get("langguard", {}).get("status") == "blocked":
                questions.pop()
            waiting = False
    return questions


def _plain(text: str) -> str:
    words = normalize(text).casefold().split()
    half = len(words) // 2
    if words[:half] == words[half:]:  # as `RepeatPrompt` leaves it in a conversation
        words = words[:half]
    return " ".join(words).rstrip(" .?!。")
