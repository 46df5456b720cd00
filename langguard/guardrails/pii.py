"""Redact personal data."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, Unpack

from langguard.core.edges.parts import is_credential
from langguard.core.redaction.redactor import Redactor, RedactorOptions
from langguard.detectors.pii import builtin, businesses, validators
from langguard.detectors.pii.allow import AllowList
from langguard.detectors.pii.published import without_published
from langguard.detectors.pii.scanner import NAMES, Scanner
from langguard.findings import Finding, merge


class PII(Redactor):
    """Finds personal data in English and Chinese text, with no download and no network.

    Args:
        entities: What to find, by Presidio's names. The default is private people's names, street,
            e-mail and public IP addresses, phone, card, IBAN, social security and Chinese resident
            ID numbers, and the birth dates, documents and bank details that a label introduces.
            `URL` and `MAC_ADDRESS` are found only if you name them.
        allow: Values that may stay, such as `help@example.com` or `*@example.com`.
        keep_published: Leave alone a business's own address and phone number, role mailboxes
            such as `support@`, toll-free and service numbers, and well-known DNS resolvers.
        threshold: The lowest score that counts, from 0 to 1.
        names: Also find public figures, fictional people and places. A list of spaCy packages or
            folders runs those models as well.
        recognizers: Your own Presidio recognizers, run beside the built-in ones.
        analyzer: Your own Presidio `AnalyzerEngine`, run beside the built-in recognizers.
        language: The language that `analyzer` is called with.

    Raises:
        ValueError: An entity is unknown, `entities` is empty, or `threshold` is out of range.
        TypeError: A list was given as one string, or a recognizer or engine is not Presidio's.
        ImportError: A spaCy model in `names` is not installed.

    Example:
        >>> PII().redact("Please ask Sarah Connor to write to kim@example.com")
        'Please ask <PERSON> to write to <EMAIL_ADDRESS>'
        >>> PII(keep_published=True).redact("Our shop is at 214 Market Street.")
        'Our shop is at 214 Market Street.'
    """

    version = "3"
    preload = False
    """Load the lists of domains and phone numbers at construction, not when a value needs one."""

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
        self.entities = builtin.DEFAULT_ENTITIES if entities is None else frozenset(entities)
        self.keep_published, self.threshold = keep_published, threshold
        self._allowed = AllowList(allow) if allow else None
        models = builtin.LANGUAGES if names is True else tuple(names or ())
        if models and self.entities.isdisjoint({*NAMES, "ORGANIZATION", "NRP"}):
            self.entities |= NAMES
        self._everyone, self._scanned = bool(models), self.entities & builtin.ENTITIES
        self._extras = None
        packages = set(models).difference(builtin.LANGUAGES)
        if packages or recognizers or analyzer or self._scanned != self.entities:
            from langguard.detectors.pii.extras import Extras

            narrowed = entities is not None
            extras = Extras(self.entities, narrowed, models, recognizers, analyzer, language)
            self.entities = extras.entities
            self._scanned = (extras.entities & builtin.ENTITIES) | extras.gated
            self._extras = extras if extras.need_whole_text else None
        if not self.entities:
            raise ValueError("entities is empty, so nothing would be found")
        if not isinstance(self.strategy, str) and (unknown := set(self.strategy) - self.entities):
            raise ValueError(f"strategy names {sorted(unknown)}, not among {sorted(self.entities)}")
        self.blocking = bool(self._extras and (models or recognizers or analyzer))
        if self.preload or self.timeout:
            validators.preload()
        self.lookbehind = max(self._scanner.lookbehind, businesses.REACH)

    @property
    def _scanner(self) -> Scanner:
        """Shared, and not kept on the instance, so that a `PII` can be pickled."""
        return builtin.scanner(self._scanned, self.threshold, self._everyone)

    @property
    def streams(self) -> bool:
        return self._extras is None and super().streams

    def find(self, text: str) -> list[Finding]:
        """The personal data in `text`, in order and with no overlaps.

        Example:
            >>> PII().find("Write to kim@example.com")
            [Finding(start=9, end=24, entity='EMAIL_ADDRESS', score=1.0)]
        """
        findings = self._scanner.find(text)
        if self._extras:
            extra = (found for found in self._extras.find(text) if found.score >= self.threshold)
            findings = merge([*findings, *extra])
        if self._allowed:
            findings = [f for f in findings if text[f.start : f.end] not in self._allowed]
        return list(without_published(text, findings)) if self.keep_published else findings

    @property
    def search_key(self) -> Hashable:
        if type(self) is not PII or self._extras or self._allowed:
            return super().search_key
        return self._scanned, self.threshold, self._everyone, self.keep_published

    @cached_property
    def for_credentials(self) -> Redactor | None:
        entities = sorted(filter(is_credential, self.entities & builtin.ENTITIES))
        if not entities:
            return None
        narrow = PII(entities, threshold=self.threshold, keep_published=self.keep_published)
        narrow._allowed = self._allowed
        return narrow

    def as_recognizer(self, language: str = "en") -> Any:
        """A Presidio recognizer that finds what this does, for an `AnalyzerEngine`'s registry.

        Args:
            language: The language that the engine will be called with.

        Example:
            >>> PII(["US_SSN"]).as_recognizer().supported_entities
            ['US_SSN']
        """
        from langguard.detectors.pii.presidio import LangguardRecognizer

        return LangguardRecognizer(self.find, self.entities, language)

    def settled(self, text: str) -> int:
        return 0 if self._extras else self._scanner.settled(text)

    def cleared(self, text: str, start: int) -> int | None:
        if self._extras or type(self) is not PII:  # a subclass may find more
            return None
        return self._scanner.cleared(text, start)
