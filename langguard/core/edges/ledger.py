"""The hidden values that one request has met, and where each came from."""

import re
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import TypeAlias

from langguard.core.edges.parts import is_credential, parts_of
from langguard.core.redaction.json_text import Unescaped
from langguard.core.redaction.known import KnownIndex, Match, key_of
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.text import in_both_readings
from langguard.core.support.cache import LruCache, digest
from langguard.detectors.placeholders import outside_placeholders
from langguard.findings import Finding, merge

_SHORTEST = 3
"""A shorter value, or part of one, turns up in other text by chance."""
_COMMON_PARTS = ("CITY", "UNIT", "BIRTH_")
_UNREAD = "TEXT"


class Origin(StrEnum):
    USER = "user"
    APPLICATION = "application"
    """A system prompt, or other text that the program gave a model."""
    TOOL = "tool"
    PRIVATE = "private"
    """A tool that is named in `private`."""
    UNKNOWN = "unknown"
    """A model's own words, or state that no model has been sent."""


@dataclass(eq=False, slots=True)
class Value:
    """A value, or a part of one. A credential is shown to the user only if they typed it."""

    text: str
    entity: str
    origin: Origin
    is_credential: bool
    is_common: bool = False
    """True for a part, such as a city, that says nothing about anyone unless a model wrote it."""
    parts: Sequence["Value"] = ()

    @property
    def is_withheld(self) -> bool:
        """Whether the caller gets a placeholder in its place."""
        if self.is_credential:
            return self.origin is not Origin.USER
        return self.origin is Origin.PRIVATE

    @property
    def is_secret(self) -> bool:
        """Whether a checkpoint gets a placeholder in its place, even with no vault."""
        return self.is_credential or self.origin is Origin.PRIVATE

    @property
    def is_distinctive(self) -> bool:
        """Whether it is too particular to stand in another text by chance."""
        return not self.text.isalpha() or len(self.text) > (12 if self.text.isascii() else 2)


Span: TypeAlias = Match[Value]


class Ledger:
    """Each text is searched once in a request, and once in a process while it is remembered."""

    def __init__(self) -> None:
        self.memories: dict[Redactor, LruCache[list[Finding]]] = {}
        """Where each redactor remembers its findings by digest, beyond this request."""
        self.met: dict[Value, None] = {}
        """In the order in which the conversation gave them."""
        self.has_private = False
        self.typed_texts: set[str] = set()
        self.program_texts: set[str] = set()
        """Stored texts with a secret that the user did not type, whatever their message's role."""
        self.noted: dict[tuple[Redactor, int, bool], object] = {}
        """The messages that a redactor has been over, by identity."""
        self.literal_tags: set[str] = set()
        """Text in tools' own results that only looks like a placeholder."""
        self._values: dict[str, Value] = {}
        self._index: KnownIndex[Value] = KnownIndex()
        self._secrets: KnownIndex[Value] = KnownIndex()
        """Only credentials and private tools' values, which are few and so quick to seek."""
        self._found: dict[tuple[Redactor, str], list[Span]] = {}
        self._other_entities: dict[tuple[str, int], str] = {}
        self._counted: set[tuple[Redactor, str]] = set()
        self._lock = threading.RLock()

    def __bool__(self) -> bool:
        return bool(self._values)

    def value(self, entity: str, text: str) -> Value:
        """The one `Value` for `text`. Its origin is unknown until `note` gives one."""
        if known := self._values.get(key_of(entity, text)):
            return known
        with self._lock:
            value = self._add(entity, text)
            pieces = parts_of(entity, text)
            value.parts = [
                self._add(entity, text[start:end], is_common=kind.startswith(_COMMON_PARTS))
                for start, end, kind in pieces
                if _SHORTEST <= end - start < len(text) or (end - start == 2 and "NAME" in kind)
            ]
            return value

    def note(self, value: Value, origin: Origin) -> None:
        """The first origin counts, so that a tool that echoes a value does not make it its own."""
        for each in value, *value.parts:
            if each.origin is Origin.UNKNOWN or origin is Origin.USER:
                each.origin = origin
                if origin is Origin.PRIVATE:
                    _add_to(self._secrets, each)
        self.has_private |= value.origin is Origin.PRIVATE

    def meet(self, value: Value, origin: Origin) -> None:
        """As `note`, for a value that the conversation gives at this point."""
        self.note(value, origin)
        if origin in (Origin.USER, Origin.TOOL, Origin.PRIVATE):
            self.met[value] = None

    def was_typed(self, value: Value) -> bool:
        """Whether the user wrote it, even where no detector saw it."""
        if value.origin is Origin.USER:
            return True
        if not any(value.text in text for text in self.typed_texts):
            return False
        return any(span.item is value for text in self.typed_texts for span in self.known(text))

    def is_shown_to_user(self, entity: str, text: str) -> bool:
        value = self._values.get(key_of(entity, text))
        return value is not None and value.origin is not Origin.UNKNOWN and not value.is_withheld

    def detected(self, redactor: Redactor, text: str) -> list[Span]:
        """What `redactor` would replace with placeholders."""
        if (spans := self._found.get((redactor, text))) is None:
            spans = []
            for start, end, entity, _ in self._findings(redactor, text):
                if redactor.strategy_for(entity) == "placeholder":
                    value = self.value(entity, decoded(text[start:end]))
                    spans.append(Match(start, end, value))
                    if value.entity != entity:
                        self._other_entities[text, start] = entity
            self._found[redactor, text] = spans
        return spans

    def detected_by_all(self, redactors: Iterable[Redactor], text: str) -> list[Span]:
        """If a redactor breaks, the whole text counts as one value."""
        spans: list[Span] = []
        for redactor in redactors:
            try:
                spans += self.detected(redactor, text)
            except Exception:
                if redactor.on_error == "block":
                    return [Match(0, len(text), Value(text, _UNREAD, Origin.UNKNOWN, False))]
        return spans

    def entity_at(self, text: str, span: Span) -> str:
        """What a detector took the value for in this text, which may differ from other texts."""
        return self._other_entities.get((text, span.start), span.item.entity)

    def count_once(self, redactor: Redactor, text: str) -> bool:
        """True the first time, since a graph's entry and its input node both read the input."""
        is_first = (redactor, text) not in self._counted
        self._counted.add((redactor, text))
        return is_first

    def has_searched(self, redactor: Redactor, text: str) -> bool:
        return (redactor, text) in self._found

    def known(self, text: str, *, by_model: bool = False, only_secrets: bool = False) -> list[Span]:
        """The mentions of values that were found anywhere in this request."""
        index = self._secrets if only_secrets else self._index
        if not index:
            return []
        found = in_both_readings(partial(index.find, by_model=by_model), text)
        found = [each for each in found if by_model or not each.item.is_common]
        return outside_placeholders(text, found)

    def _findings(self, redactor: Redactor, text: str) -> list[Finding]:
        memory = self.memories.get(redactor)
        key = id(redactor), digest(text), "spans"
        if memory is None or (found := memory.get(key)) is None:
            found = in_both_readings(redactor.findings, text)
            found = merge(f for f in outside_placeholders(text, found) if f.start < f.end)
            if memory is not None:
                memory.put(key, found)
        return found

    def _add(self, entity: str, text: str, *, is_common: bool = False) -> Value:
        if known := self._values.get(key := key_of(entity, text)):
            known.is_common &= is_common
            return known
        value = Value(text, entity, Origin.UNKNOWN, is_credential(entity), is_common)
        self._values[key] = value
        _add_to(self._index, value)
        if value.is_credential:
            _add_to(self._secrets, value)
        return value


def _add_to(index: KnownIndex[Value], value: Value) -> None:
    shortest = _SHORTEST + 1 if value.text.isdigit() else _SHORTEST
    if len(value.text) >= shortest or value.entity == "PERSON":
        index.add(value.entity, value.text, value)


def decoded(spelling: str) -> str:
    """A value as JSON reads it. A password may hold a backslash of its own."""
    is_escaped = "\\" in spelling and re.search(r'\\(?:u[0-9a-fA-F]{4}|["/n])', spelling)
    return Unescaped(spelling, complete=True).text if is_escaped else spelling


def replaced(text: str, spans: list[Span], replace: Callable[[Value, str], str]) -> str:
    """`text`, with `replace(value, spelling)` for each span. Where two overlap, the first wins."""
    parts: list[str] = []
    done = 0
    for start, end, value in sorted(spans, key=lambda span: (span.start, -span.end)):
        if end > done:
            start = max(start, done)
            parts += text[done:start], replace(value, text[start:end])
            done = end
    return "".join([*parts, text[done:]])
