"""Redact personal data."""

from collections.abc import Sequence
from typing import Any, Unpack

from langguard.core.redaction.redactor import Redactor, RedactorOptions
from langguard.detectors.pii import builtin, validators
from langguard.detectors.pii.allow import AllowList
from langguard.detectors.pii.extras import Extras
from langguard.detectors.pii.published import is_published
from langguard.detectors.pii.scanner import LOOKBEHIND
from langguard.findings import Finding, merge


class PII(Redactor):
    """Finds personal data in English and Chinese text, by default with no model and no network.

    Args:
        entities: What to find, by Presidio's names. The default is e-mail and public IP addresses,
            phone, card, IBAN, social security and Chinese resident ID numbers, and the names and
            street addresses that a cue introduces.
        allow: Values that may stay, such as `help@example.com` or `*@example.com`.
        keep_published: Leave alone role mailboxes such as `support@`, toll-free and service
            numbers, and well-known DNS resolvers.
        threshold: The lowest score that counts, from 0 to 1.
        names: Also find names and places that have no cue, with spaCy's English and Chinese
            models. A list picks languages (`["en"]`), model packages or folders.
        recognizers: Your own Presidio recognizers, run beside the built-in ones.
        analyzer: Your own Presidio `AnalyzerEngine`, run beside the built-in recognizers.
        language: The language that `analyzer` is called with.
    """

    lookbehind = LOOKBEHIND
    preload = True
    """Import Presidio at construction, so that no request waits for it. Short scripts opt out."""

    def __init__(
        self,
        entities: Sequence[str] | None = None,
        *,
        allow: Sequence[str] = (),
        keep_published: bool = False,
        threshold: float = 0.4,
        names: bool | Sequence[str] = False,
        recognizers: Sequence[Any] = (),
        analyzer: Any = None,
        language: str = "en",
        **options: Unpack[RedactorOptions],
    ) -> None:
        super().__init__(**options)
        for option, value in {"entities": entities, "allow": allow, "names": names}.items():
            if isinstance(value, str):
                raise TypeError(f"{option} takes a list, such as [{value!r}]")
        if not 0 <= threshold <= 1:
            raise ValueError(f"threshold must be from 0 to 1, not {threshold}")
        self.entities = builtin.ENTITIES if entities is None else frozenset(entities)
        self.keep_published, self.threshold = keep_published, threshold
        self._allowed = AllowList(allow) if allow else None
        self._extras = None
        if names or recognizers or analyzer or not self.entities <= builtin.ENTITIES:
            models = ("en", "zh") if names is True else tuple(names or ())
            self._extras = Extras(entities, models, recognizers, analyzer, language)
            self.entities = self._extras.entities
        if not self.entities:
            raise ValueError("entities is empty, so nothing would be found")
        if not isinstance(self.strategy, str) and (unknown := set(self.strategy) - self.entities):
            raise ValueError(f"strategy names {sorted(unknown)}, not among {sorted(self.entities)}")
        self.blocking = self._extras is not None
        if self.preload or self.timeout:
            validators.preload()
        builtin.scanner(self.entities, threshold)

    @property
    def streams(self) -> bool:
        return self._extras is None and super().streams

    def find(self, text: str) -> list[Finding]:
        findings = builtin.scanner(self.entities, self.threshold).find(text)
        if self._extras:
            extra = (found for found in self._extras.find(text) if found.score >= self.threshold)
            findings = merge([*findings, *extra])
        return [f for f in findings if not self._may_stay(f.entity, text[f.start : f.end])]

    def _may_stay(self, entity: str, value: str) -> bool:
        if self._allowed and value in self._allowed:
            return True
        return self.keep_published and is_published(entity, value)

    def settled(self, text: str) -> int:
        return 0 if self._extras else builtin.scanner(self.entities, self.threshold).settled(text)

    def cleared(self, text: str, start: int) -> int | None:
        if self._extras or type(self) is not PII:  # a subclass may find more
            return None
        return builtin.scanner(self.entities, self.threshold).cleared(text, start)
