"""Divide a tool's result into the fields, items and paragraphs that can be cut from it."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

_LONG = 1_000
"""A field or paragraph of more characters than this is divided further."""
_LONGEST_ELEMENT = 2_000
_LONGEST_KEY = 40

_LITERAL = re.compile(r""""((?:[^"\\]++|\\.)*+)"?|'((?:[^'\\]++|\\.)*+)'?""", re.DOTALL)
_COLON = re.compile(r"\s*+:")
_WORDS = re.compile(r"[A-Za-z] [A-Za-z]|[^\x00-\x7f]")
_NEXT_FIELD = re.compile(r"[^\[\]{}]*[:=]\s*+\[?\s*+")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_CLOSING_TAG = re.compile(r"</([\w-]{1,40})>|-->")
_MARKER = r"(?:[-*•] |\d{1,4}[.)] |\d{1,4}、|\[\d{1,4}\]|\||#{1,6} )"
_ITEM = re.compile(_MARKER)
_LABEL = re.compile(r"[^:：\n]{1,30}[:：]|<\w+")
_KEPT_START = re.compile(r"(?:[-*•] |\d{1,4}[.)] )?(?:[a-z_]{1,30}: )?")
# From coarse to fine. Each matches up to where a passage starts. An indented line, or one after a
# colon, goes on with the passage above it.
_BOUNDARIES = (
    re.compile(rf"(?<![:：\s])\s*?\n(?:[ \t\r]*+\n(?=\S)|(?={_MARKER}|[a-z_]{{1,30}}:\s))"),
    re.compile(r"(?<![:：,，\s])\s*\n(?=[^\sa-z])|(?<=>)(?=<(?:div|p|li|tr|item|result|doc\w*)\b)"),
    re.compile(r"(?<![:：,，\s])\s*\n"),
    re.compile(r"(?<=[.!?])\s+|(?<=[。！？])"),
)


class Passage(NamedTuple):
    start: int
    end: int
    item: int
    """The same for the fields of one record, and for paragraphs of running text."""


def passages(blocks: Sequence[str]) -> list[Passage]:
    """The passages of the joined `blocks`. Other words in place of one leave JSON valid."""
    found: list[Passage] = []
    offset = 0
    item = 0
    for block in blocks:
        item += 1
        for start, end, starts_item in _fields(block) if _is_data(block) else _prose(block):
            item += starts_item
            found.append(Passage(offset + start, offset + end, item))
        offset += len(block)
    return found


def _is_data(text: str) -> bool:
    """Whether `text` is JSON, JSON Lines or a Python value: all its words are inside quotes."""
    return text.lstrip().startswith(tuple('[{("')) and not _WORDS.search(_LITERAL.sub("", text))


def _fields(text: str) -> Iterator[tuple[int, int, bool]]:
    done = 0
    between = ""
    for literal in _LITERAL.finditer(text):
        start, end = literal.span(literal.lastindex or 0)
        between += text[done : literal.start()]
        done = literal.end()
        if end - start <= _LONGEST_KEY and _COLON.match(text, done):
            continue
        starts_item = not _NEXT_FIELD.fullmatch(between)
        between = ""
        if end - start <= _LONG:
            yield start, end, starts_item
            continue
        for first, last, is_item in _prose(_ESCAPE.sub(_same_length, text[start:end])):
            yield start + first, start + last, is_item or starts_item
            starts_item = False


def _same_length(escape: re.Match[str]) -> str:
    """What an escape means, padded so that offsets hold and no passage ends inside it."""
    meant = chr(int(escape[1], 16)) if escape[1] else "\n" if escape[2] == "n" else "_"
    if escape[2] in ("r", "t") or meant.isspace():
        return meant.replace("_", " ").rjust(len(escape[0]))
    return meant.rjust(len(escape[0]), "_")


def _prose(text: str) -> Iterator[tuple[int, int, bool]]:
    labels = set()
    for start, end in _divided(text, 0, len(text), 0, list(_elements(text))):
        part = text[start:end]
        start += len(part) - len(part.lstrip())
        end -= len(part) - len(part.rstrip())
        if start >= end:
            continue
        # "Title:" or "Result 2:" starts an item from its second use.
        label = re.sub(r"\d+", "", found[0]) if (found := _LABEL.match(text, start, end)) else None
        starts_item = label in labels or bool(_ITEM.match(text, start))
        if label:
            labels.add(label)
        kept = _KEPT_START.match(text, start, end)
        yield kept.end() if kept else start, end, starts_item


def _divided(
    text: str, start: int, end: int, level: int, elements: list[tuple[int, int]]
) -> Iterator[tuple[int, int]]:
    is_short = end - start <= _LONG
    is_whole = end - start == len(text)
    # A few sentences on one line are one passage, even when there is no other.
    if level == len(_BOUNDARIES) or (is_short and (not is_whole or level > 1)):
        yield start, end
        return
    places = (boundary.end() for boundary in _BOUNDARIES[level].finditer(text, start, end))
    inner = [place for place in places if place < end and not _is_inside(place, elements)]
    for first, last in pairwise([start, *inner, end]):
        yield from _divided(text, first, last, level + 1, elements)


def _elements(text: str) -> Iterator[tuple[int, int]]:
    """Comments and innermost tags. An order is often wrapped in one, over several paragraphs."""
    done = 0
    for closing in _CLOSING_TAG.finditer(text):
        opening = f"<{closing[1]}" if closing[1] else "<!--"
        start = text.rfind(opening, max(done, closing.start() - _LONGEST_ELEMENT), closing.start())
        done = closing.end()
        if start >= 0:
            yield start, done


def _is_inside(place: int, elements: list[tuple[int, int]]) -> bool:
    index = bisect_left(elements, (place, 0))
    return index > 0 and place < elements[index - 1][1]
