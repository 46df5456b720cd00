"""Hide some of a request's values from one reader, such as a tracer or the caller."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

from langguard.core.edges.ledger import Ledger, Span, Value, replaced
from langguard.core.edges.walk import KEY, MODEL_MESSAGES, Walk
from langguard.core.redaction.attachments import Attachment, Block, guarded_block
from langguard.core.redaction.known import Match
from langguard.core.redaction.redactor import Redactor

T = TypeVar("T")
Detectors: TypeAlias = Callable[[str], Sequence[Redactor]]

_LONGEST_FIELD = 300
"""Up to this length, a string is read together with its key, as in `"password": "…"`."""


class Mask:
    """Each text is masked once in a request, so a long state costs only what is new in it.

    Args:
        hides: Whether the reader is not to see a value.
        replace: Gives what to show for a value and its spelling.
        detectors: Gives those that search a text for values that the ledger does not know yet.
        only_secrets: True if `hides` is true only of credentials and private tools' values.
    """

    def __init__(
        self,
        ledger: Ledger,
        hides: Callable[[Value], bool],
        replace: Callable[[Value, str], str],
        detectors: Detectors = lambda text: (),
        *,
        only_secrets: bool = False,
    ) -> None:
        self._ledger = ledger
        self._hides = hides
        self._replace = replace
        self._detectors = detectors
        self._only_secrets = only_secrets
        self._masked: dict[tuple[str, str | None, str | None], str] = {}

    def __call__(self, value: T) -> T:
        return Walk(self.text, self.file).value(value)  # type: ignore[no-any-return]

    def text(self, text: str, key: str | None = None, within: str | None = None) -> str:
        if within == "AIMessageChunk":  # a model's token holds no values but those put back in it
            return self.masked(text, [], within)
        if (masked := self._masked.get((text, key, within))) is None:
            masked = self.masked(text, self._detected(text, key), within)
            self._masked[text, key, within] = masked
        return masked

    def file(self, attachment: Attachment) -> Block:
        return guarded_block(attachment, self.text)

    def masked(self, text: str, spans: list[Span], within: str | None) -> str:
        if not (spans or self._ledger):
            return text
        by_model = within in MODEL_MESSAGES
        known = self._ledger.known(text, by_model=by_model, only_secrets=self._only_secrets)
        spans = [span for span in (*spans, *known) if self._hides(span.item)]
        return replaced(text, spans, self._replace) if spans else text

    def _detected(self, text: str, key: str | None) -> list[Span]:
        if not (detectors := self._detectors(text)):
            return []
        if key is None or len(text) > _LONGEST_FIELD or '"' in text:
            return self._ledger.detected_by_all(detectors, text)
        # Read alone, a key such as "mark" would pass for a name.
        before, after = ('{"', '": null}') if key == KEY else (f'{{"{key}": "', '"}')
        spans = self._ledger.detected_by_all(detectors, before + text + after)
        shifted = ((start - len(before), end - len(before), value) for start, end, value in spans)
        return [
            Match(max(0, start), min(end, len(text)), value)
            for start, end, value in shifted
            if end > 0 and start < len(text)
        ]
