"""Block, redact or reprompt on regular expressions."""

import re
from collections.abc import Iterable, Sequence
from typing import Unpack

from langguard.core.redaction.redactor import RedactorOptions
from langguard.detectors.patterns import Patterns
from langguard.detectors.placeholders import before_placeholder
from langguard.guardrails._forbidden import Action, Forbidden


class Pattern(Forbidden):
    """Finds what regular expressions match, in linear time.

    Args:
        patterns: One or several, without lookaround or backreferences.
        action: What to do with text that holds a match.
        entity: Names the findings, and so the placeholder.
        instruction: What a reprompt tells the model. By default it quotes the matches.

    Raises:
        ValueError: For an unknown action, or a pattern that is invalid or needs backtracking.

    Example:
        >>> orders = Pattern("ORD-[0-9]{6}", action="redact", entity="ORDER")
        >>> orders.redact("ORD-123456 has shipped.")
        '<ORDER> has shipped.'
    """

    def __init__(
        self,
        patterns: str | re.Pattern[str] | Sequence[str | re.Pattern[str]],
        *,
        action: Action = "block",
        entity: str = "PATTERN",
        instruction: str | None = None,
        **options: Unpack[RedactorOptions],
    ) -> None:
        super().__init__(action, entity, instruction, **options)
        self._patterns = Patterns(
            [patterns] if isinstance(patterns, str | re.Pattern) else patterns
        )

    def spans(self, text: str) -> Iterable[tuple[int, int]]:
        return self._patterns.spans(text)

    def settled(self, text: str) -> int:
        # A stream would move a cut out of a number, and so undo the checks below.
        cut = len(text[: self._patterns.settled(text)].rstrip("0123456789.-"))
        cut = before_placeholder(text, cut)
        # The next search starts one character before the cut, and must not begin a match there.
        if not cut or self._patterns.could_open(text[cut - 1 :]):
            return 0
        return 0 if any(start < cut < end for start, end in self.spans(text)) else cut
