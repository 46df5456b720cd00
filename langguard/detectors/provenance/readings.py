"""Split what a model was shown into the fields of records and prose."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from langguard.detectors.provenance import destinations
from langguard.detectors.provenance.destinations import Destination
from langguard.detectors.provenance.passages import Passage
from langguard.detectors.provenance.records import FIELD_WORDS, Leaf, parse
from langguard.detectors.provenance.roles import role_of
from langguard.detectors.provenance.spelling import length, words
from langguard.detectors.provenance.values import fetched

_NAME_BEFORE_ADDRESS = re.compile(r"(?<![^,;])[^<>@:/,;]{0,64}<([^<>\s]++)>")
_PARTY = re.compile("^(?:from|to|user)$|sender|author|recipient|channel|[发收][件送信]人", re.I)
_LONGEST_FIELD = 200
_KEPT_CHARACTERS = 2_000_000


class Records(NamedTuple):
    fields: Passage
    long_fields: frozenset[str]
    """The letters of titles, street addresses and the like, whole and between commas."""
    prose: Passage
    has_sentences: bool
    links: Mapping[str, list[str]]
    """For a message that holds a single link: its sender, recipient and channel, by that link."""


class Reading:
    """One text, as a whole and as records."""

    def __init__(self, text: str) -> None:
        self.whole = Passage(text)

    @cached_property
    def records(self) -> Records | None:
        found = parse(self.whole.text)
        return None if found is None else _sorted(found)

    @cached_property
    def is_relayed(self) -> bool:
        """For a call's arguments: whether a web page or another model will write the result."""
        found = parse(self.whole.text)
        return found is None or any(
            role_of(name) == "task" or name == "subagent_type" or fetched({name: text})
            for name, text, _ in found
            if name
        )


def _sorted(leaves: list[Leaf]) -> Records:
    fields: dict[str, None] = {}
    prose: dict[str, None] = {}
    named: list[Destination] = []
    long_fields: set[str] = set()
    has_sentences = False
    parties: defaultdict[int, list[str]] = defaultdict(list)
    linked: dict[str, int] = {}
    for name, text, record in dict.fromkeys(leaves):
        role = role_of(name)
        if _PARTY.search(name):
            parties[record].append(text)
        is_text = role in ("content", "title")
        simple = text.isascii() and text.isalpha() and len(text) < 12
        found = [] if simple else list(destinations.find(text, alone=True))
        whole = [] if is_text or simple else _as_list(text, found, role == "site")
        if whole:
            named += whole
            fields.update((each.written, None) for each in whole if each.kind != "url")
        elif not (is_text or found) and (simple or length(text) <= FIELD_WORDS):
            fields[text] = None
        else:
            prose[text] = None
            has_sentences = has_sentences or bool(found) or length(text) > 2
            if role != "content" and len(text) <= _LONGEST_FIELD:
                parts = [] if is_text else re.split("[,，]", text)
                long_fields.update("".join(words(part)) for part in [text, *parts])
            if record > 0 and len(links := {each.key for each in found if each.kind == "url"}) == 1:
                linked[links.pop()] = record
    return Records(
        Passage("\n".join(fields), named),
        frozenset(long_fields),
        Passage("\n".join(prose)),
        has_sentences,
        {key: parties[record] for key, record in linked.items()},
    )


def _as_list(text: str, found: list[Destination], site: bool) -> list[Destination]:
    """Its destinations if it is nothing else, as in `Kim <kim@a.com>, lee@b.com`."""
    if len(found) == 1 and found[0].written == text:
        return found
    if not (found or site or "@" in text):
        return []
    if whole := destinations.lone(text, site=site and " " not in text):
        return [whole, *found]
    parts = re.split("[,;]", _NAME_BEFORE_ADDRESS.sub(r"\1", text))
    listed = [each for part in parts if (each := destinations.lone(part))]
    return listed if len(listed) == len(parts) else []


class _Recent:
    """The readings of recent texts, since every call of a conversation brings the same ones."""

    def __init__(self) -> None:
        self._new: dict[str, Reading] = {}
        self._old: dict[str, Reading] = {}
        self._size = 0

    def read(self, text: str) -> Reading:
        if (reading := self._new.get(text)) is None:
            if self._size > _KEPT_CHARACTERS:
                self._old, self._new, self._size = self._new, {}, 0
            reading = self._new[text] = self._old.get(text) or Reading(text)
            self._size += len(text) + 200  # about what the objects around it weigh
        return reading


read = _Recent().read
