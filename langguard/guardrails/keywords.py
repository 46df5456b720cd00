"""Block, redact or reprompt on a list of terms."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Unpack

from langguard.core.redaction.redactor import RedactorOptions
from langguard.detectors.keywords import Terms
from langguard.detectors.keywords.lists import read_terms
from langguard.detectors.placeholders import before_placeholder
from langguard.guardrails._forbidden import Action, Forbidden


class Keywords(Forbidden):
    """Finds words and phrases, whatever their case, width, spacing, script or inline markup.

    Args:
        terms: The words and phrases, or the path of a file with one on each line. Thousands cost
            little more than one.
        allow: Longer phrases in which a term is harmless, or a file of them.
        action: What to do with text that holds one.
        whole_words: False also finds a term inside a longer word. Chinese always is.
        entity: Names the findings, and so the placeholder.
        instruction: What a reprompt tells the model. By default it names the terms found.

    Raises:
        ValueError: For an unknown action.
        OSError: If a file of terms cannot be read.

    Example:
        >>> from langguard import InputGuard
        >>> InputGuard(Keywords(["Project Falcon"])).check("Any news on PROJECT falcon?").ok
        False
        >>> Keywords(["Falcon"], action="redact").redact("Falcon ships in May.")
        '<KEYWORD> ships in May.'
    """

    def __init__(
        self,
        terms: Sequence[str] | Path,
        *,
        allow: Sequence[str] | Path = (),
        action: Action = "block",
        whole_words: bool = True,
        entity: str = "KEYWORD",
        instruction: str | None = None,
        **options: Unpack[RedactorOptions],
    ) -> None:
        super().__init__(action, entity, instruction, **options)
        self._terms = Terms(read_terms(terms), read_terms(allow), whole_words=whole_words)

    def spans(self, text: str) -> Iterable[tuple[int, int]]:
        return self._terms.spans(text)

    def settled(self, text: str) -> int:
        return before_placeholder(text, self._terms.settled(text))
