"""A redactor at work on one request."""

import re
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Protocol, Self

from langchain_core.messages import BaseMessage

from langguard.core.redaction.fields import Redact, map_data, map_message, split_plain
from langguard.core.redaction.placeholders import MISSPELT, Placeholders, Restorable
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.text import redact
from langguard.core.results import Result
from langguard.core.support.cache import LruCache, digest
from langguard.core.support.messages import is_question
from langguard.findings import Finding

_MAY_BEGIN_ONE = re.compile(
    r"(?:(?:\\?[<\[]|&lt;)(?:[A-Za-z](?:[A-Za-z0-9_\\]| (?![a-z])){0,61})?(?:&g?t?)?"
    r"|(?<![A-Za-z0-9_])[A-Z][A-Z0-9_\\]{0,70}|&l?t?|\\)\Z"
)


class TextRedaction(Protocol):
    """What redacts the strings of a message: its text, and the fields beside the text."""

    def text(self, text: str) -> str: ...
    def beside(self, tool: str | None) -> "TextRedaction | None": ...


class Redaction:
    """Joins a redactor to the thread's placeholders, and keeps count of what it replaces.

    Args:
        typed: Whether the user wrote the text.
        for_tools: By `Restore`, its placeholders. A value in the arguments of a tool that it names
            becomes one of them, so that the tool gets the value back.
        remembered: Where findings are kept by digest, for texts that will come again.
        is_left: Whether known values of an entity are left to a later redactor, which finds those.
        stays: Whether a value of an entity is to be left alone.
        clean_texts: The texts that this same search has already cleaned in this request.
    """

    def __init__(
        self,
        redactor: Redactor,
        placeholders: Restorable | None = None,
        *,
        typed: bool = False,
        for_tools: Sequence[tuple[Redactor, Placeholders]] = (),
        remembered: LruCache[list[Finding]] | None = None,
        is_left: Callable[[str], bool] = lambda entity: False,
        stays: Callable[[str, str], bool] | None = None,
        clean_texts: set[str] | None = None,
    ) -> None:
        self._clean_texts = clean_texts
        self.redactor = redactor
        self._restored = placeholders if redactor.restores else None
        learns = isinstance(placeholders, Placeholders) and not redactor.restores
        self.placeholders = placeholders if isinstance(placeholders, Placeholders) else None
        self._may_stay = stays
        self.lookbehind = redactor.lookbehind
        self.typed = typed
        self._for_tools = for_tools
        self._remembered = remembered
        self.any_value = not getattr(redactor, "typed_only", False)
        self._entities: dict[str, int] = {}
        self._is_left = is_left
        self._rejections: list[Result] = []
        self._learns = learns
        self._blocks = "block" in redactor.strategies

    def findings(self, text: str) -> list[Finding]:
        redactor = self.redactor
        findings: list[Finding] | None
        if self._remembered is None:
            findings = redactor.findings(text)
        elif (findings := self._remembered.get(key := (id(redactor), digest(text)))) is None:
            findings = self._remembered.put(key, redactor.findings(text))
        if findings and (stays := self._may_stay):
            findings = [f for f in findings if not stays(f.entity, text[f.start : f.end])]
        if self._blocks and not self._rejections:
            blocked = [f for f in findings if redactor.strategy_for(f.entity) == "block"]
            if blocked:
                self._rejections.append(redactor.rejection(blocked, text))
        if findings and self._learns and self.placeholders:  # a known value may overlap a finding
            return [*findings, *self.placeholders.find(text)]
        return findings

    def settled(self, text: str) -> int:
        return self.redactor.settled(text)

    def cleared(self, text: str, start: int) -> int | None:
        return self.redactor.cleared(text, start)

    def replacement(self, entity: str, value: str) -> str:
        known = self.placeholders
        if self._restored is not None:
            new = self._restored.restored(value, any_value=self.any_value) or value
        elif self.redactor.restores:
            new = value
        elif known is not None and self.redactor.strategy_for(entity) == "placeholder":
            new = known.placeholder(entity, value, self.typed)
        else:
            new = self.redactor.replacement(entity, value)
        if new != value:
            self.count(entity)
        return new

    def count(self, entity: str) -> None:
        self.redactor.note_name(entity)
        self._entities[entity] = self._entities.get(entity, 0) + 1

    def beside(self, tool: str | None) -> "Redaction | None":
        """The redaction for the arguments of `tool`, or for `None`, for the other side fields."""
        if not self.redactor.covers(tool):
            return None
        if tool is None:
            return self
        other = copy(self)
        other.any_value = True
        if self.placeholders is None:
            named = (known for restorer, known in self._for_tools if restorer.covers(tool))
            other.placeholders = next(named, None)
        return other

    def text(self, text: str) -> str:
        if self._clean_texts is None:
            return redact(self, text) if text else text
        if not text or text in self._clean_texts:
            return text
        redacted = redact(self, text)
        self._clean_texts.add(redacted)
        return redacted

    def apply(self, value: object) -> Any:
        """Redact a text, a message, a document or plain data."""
        return self.apply_to_each([value])[0]

    def apply_to_each(self, values: list[Any]) -> list[Any]:
        if self.placeholders is None or not self._learns:
            return self.walk(values, self)
        plain, others = reserve(self.placeholders, values)
        values = self.walk(values, self)
        if not self.placeholders:
            return values
        # Known values are hidden even where the detector misses them.
        known = KnownValues(self.placeholders, self.replacement, self._is_left)
        if known.findings(_joined(values, plain)):
            return self.walk(values, known)
        for index in others:
            (values[index],) = self.walk([values[index]], known)
        return values

    def walk(self, values: Sequence[object], finder: TextRedaction) -> list[Any]:
        """Pass every string in `values` through `finder`."""

        def beside(tool: str | None) -> Redact | None:
            other = finder.beside(tool)
            return other.text if other else None

        by_user = self.typed
        redact_text = finder.text
        result = []
        for value in values:
            if isinstance(value, BaseMessage):
                self.typed = by_user and is_question(value)
                result.append(map_message(value, redact_text, beside))
            else:
                result.append(map_data(value, redact_text))
        self.typed = by_user
        return result

    def result(self) -> Result:
        return self._rejections[0] if self._rejections else self.replaced()

    def replaced(self) -> Result:
        """What was replaced so far, as a result for the audit record."""
        return (
            Result("rewrite", entities=dict(self._entities)) if self._entities else Result.success()
        )


def reserve(placeholders: Placeholders, values: Sequence[Any]) -> tuple[list[int], list[int]]:
    """Keep new placeholders clear of those in `values`. Gives what `split_plain` made of them."""
    plain, others = split_plain(values)
    for value in _joined(values, plain), *(values[index] for index in others):
        map_data(value, placeholders.reserve)
    return plain, others


def _joined(messages: Sequence[Any], indexes: list[int]) -> str:
    """One search of a long history is much quicker than one for each message."""
    return "\n".join(messages[index].content for index in indexes)


class _WithoutDetector:
    """The base of the finders that go by a thread's placeholders, and call no redactor."""

    lookbehind = 1

    def __init__(self, placeholders: Restorable) -> None:
        self.placeholders = placeholders

    def settled(self, text: str) -> int:
        return 0

    def cleared(self, text: str, start: int) -> None:
        return None

    def beside(self, tool: str | None) -> Self:
        return self

    def text(self, text: str) -> str:
        return redact(self, text) if self.placeholders else text  # type: ignore[arg-type]


class KnownValues(_WithoutDetector):
    """Turns the values that the thread already holds into their placeholders."""

    def __init__(
        self,
        placeholders: Placeholders,
        replacement: Callable[[str, str], str] | None = None,
        skips: Callable[[str], bool] = lambda entity: False,
        *,
        by_model: bool = False,
    ) -> None:
        super().__init__(placeholders)
        self._known = placeholders
        self._skips = skips
        self._by_model = by_model
        self.replacement = replacement or placeholders.placeholder

    def findings(self, text: str) -> list[Finding]:
        found = self._known.find(text, by_model=self._by_model)
        return [each for each in found if not self._skips(each.entity)]


class Respelling(_WithoutDetector):
    """Mends the placeholders that a model misspelt, before a redactor writes any of its own."""

    def findings(self, text: str) -> list[Finding]:
        found = MISSPELT.finditer(text)
        return [Finding(*each.span(), "") for each in found if self.placeholders.meant(each[0])]

    def settled(self, text: str) -> int:
        unfinished = _MAY_BEGIN_ONE.search(text, max(0, len(text) - 80))
        return unfinished.start() if unfinished else len(text)

    def replacement(self, entity: str, value: str) -> str:
        return self.placeholders.meant(value) or value
