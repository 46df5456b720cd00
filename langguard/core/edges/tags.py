"""Placeholders that are numbered by first appearance, and stored nowhere."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

from langchain_core.messages import BaseMessage

from langguard.core.edges.ledger import Value, decoded
from langguard.core.edges.parts import is_credential, parts_of
from langguard.core.edges.walk import all_text, walk
from langguard.core.redaction.json_text import Position
from langguard.core.redaction.placeholders import MISSPELT, Restorable, placeholder_name

T = TypeVar("T")

_LITERAL = "TEXT"
_TOKEN = re.compile(r"<([A-Z][A-Z0-9_]*)_\d{18}>")
_TAG_OR_MISSPELT = re.compile(rf"<[A-Z][A-Z0-9_]{{0,63}}_\d{{1,18}}>|{MISSPELT.pattern}")


class Tags(Restorable):
    """One spelling has one placeholder, so that a text comes back byte for byte.

    Args:
        for_caller: Whether answers go straight to the caller, who may not see every value.
    """

    def __init__(self, *, for_caller: bool = False) -> None:
        super().__init__()
        self.for_caller = for_caller
        self.prompt: Sequence[BaseMessage] = ()
        """The messages as the application has them, if these are one model call's placeholders."""
        self._of_value: dict[tuple[str, str], str] = {}
        self._of_part: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        """By placeholder, its value as JSON escaped it, where that is another text."""
        self._owners: dict[str, Value] = {}
        self._reserved: set[str] = set()
        self._last: Counter[str] = Counter()

    def hide(self, value: Value, spelling: str, entity: str | None = None) -> str:
        """`spelling`, with a placeholder for each of its parts. The whole has one too."""
        entity = entity or value.entity
        if (hidden := self._of_value.get((entity, spelling))) is None:
            hidden = self._of_value[entity, spelling] = self._in_parts(value, spelling, entity)
        return hidden

    def keep_apart(self, tag: str, *, by_model: bool) -> str:
        """What to show for a placeholder that arrived as text, so that it stays just that."""
        if lost := _TOKEN.fullmatch(tag):  # the model is shown what it was before the loss
            return self._part(placeholder_name(lost[1]), tag)
        owner = self._owners.get(tag)
        if by_model and owner and owner.is_withheld and tag not in self._of_part:
            return tag  # the caller was given this very placeholder, and has sent it back
        if tag in self.values:
            return self._part(_LITERAL, tag)
        if tag[-2].isdigit():
            self._reserved.add(tag)
        else:
            self._unnumbered.add(tag[1:-1])
        return tag

    def restored(self, tag: str, *, any_value: bool) -> str | None:
        owner = self._owners.get(tag)
        return None if self.for_caller and owner and owner.is_withheld else self.values.get(tag)

    def was_written(self, spelling: str) -> bool:
        return spelling.strip("<>[]") in self._prompt_text

    def restore(self, data: T) -> T:
        """`data`, with the value of each of these placeholders, as a tool is to get it."""
        return walk(data, lambda text, key, within: self._restore(text)) if self.values else data

    def breaks_out(self, data: object) -> list[str]:
        """The placeholders in `data` whose values would end the quotes that they stand in."""
        found = []

        def look(text: str, key: str | None, within: str | None) -> str:
            for match in _TAG_OR_MISSPELT.finditer(text):
                value = self.values.get(self._meant(match[0]) or "") or ""
                if any(mark in value and text.count(mark, 0, match.start()) % 2 for mark in "'\"`"):
                    found.append(match[0])
            return text

        if any(mark in (each or "") for each in self.values.values() for mark in "'\"`"):
            walk(data, look)
        return found

    def begin_call(self, prompt: Sequence[BaseMessage]) -> None:
        self.prompt = prompt
        vars(self).pop("_prompt_text", None)

    @cached_property
    def _prompt_text(self) -> str:
        return all_text(list(self.prompt))

    def _meant(self, spelling: str) -> str | None:
        return spelling if spelling in self.values else self.meant(spelling)

    def _restore(self, text: str) -> str:
        position = Position()
        done = 0

        def value_of(match: re.Match[str]) -> str:
            nonlocal done
            if (tag := self._meant(match[0])) is None:
                return match[0]
            if tag in self._spellings:
                position.passed.append(text[done : match.start()])
                done = match.start()
                if position.in_string():
                    return self._spellings[tag]
            return self.values[tag] or match[0]

        return _TAG_OR_MISSPELT.sub(value_of, text)

    def _in_parts(self, value: Value, spelling: str, found_as: str) -> str:
        entity = placeholder_name(found_as)
        parts = parts_of(found_as, spelling)
        if parts == [(0, len(spelling), found_as)]:
            return self._part(entity, spelling, value)
        # The parts of one person or address share its number, if that is free.
        number = None if is_credential(entity) or parts[0].kind == entity else self._next(entity)
        pieces: list[str] = []
        done = 0
        for start, end, kind in parts:
            tag = self._part(placeholder_name(kind), spelling[start:end], value, number)
            pieces += spelling[done:start], tag
            done = end
        if number is not None:
            self._issue(f"<{entity}_{number}>", spelling, value)
        return "".join([*pieces, spelling[done:]])

    def _part(
        self, kind: str, spelling: str, owner: Value | None = None, number: int | None = None
    ) -> str:
        if (tag := self._of_part.get(spelling)) is None:
            tag = f"<{kind}_{number}>"
            if number is None or tag in self.values or tag in self._reserved:
                tag = f"<{kind}_{self._next(kind)}>"
            self._of_part[spelling] = tag
            self._issue(tag, spelling, owner)
        return tag

    def _next(self, kind: str) -> int:
        while True:
            self._last[kind] += 1
            tag = f"<{kind}_{self._last[kind]}>"
            if tag not in self.values and tag not in self._reserved:
                return self._last[kind]

    def _issue(self, tag: str, spelling: str, owner: Value | None) -> None:
        self.values[tag] = value = decoded(spelling)
        self.highest[tag[1:].rpartition("_")[0]] += 1
        if value != spelling:
            self._spellings[tag] = spelling
        if owner is not None:
            self._owners[tag] = owner


def is_token(tag: str) -> bool:
    """Whether `tag` is how a checkpoint stands for a value. In a state, that value is lost."""
    return _TOKEN.fullmatch(tag) is not None


def tokens_replaced(text: str, words: str) -> str:
    return _TOKEN.sub(lambda match: words.format(match[1]), text)
