"""Citations in an answer: `[2]`, `[1, 3]`, `【2】`, `[doc 2]` and `(source: guide.md)`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

LABEL = "(?:source|document|doc|passage|来源|文档)s?"
CITATION = re.compile(
    rf"[\[【]\^?(?:{LABEL}:?[ ]?)?(?P<numbers>[1-9]\d?(?:[ ]?[,，、–-][ ]?\d\d?){{0,9}})[\]】]"
    rf"|[\[【(（](?:{LABEL}[:：][ ]?)(?P<name>[^\[\]【】()（）\n]{{1,200}})[\]】)）]"
    r"|\[(?P<file>[\w/.-]{1,200}\.(?:md|txt|pdf|html?|docx?|rst|csv))\](?!\()",
    re.IGNORECASE,
)
_CODE = r"```.*?(?:```|\Z)|`[^`\n]*`"
_OUTSIDE_CODE = re.compile(f"{_CODE}|{CITATION.pattern}", re.IGNORECASE | re.DOTALL)
_NUMBERED = re.compile(rf"(?:[\[【]|{LABEL} ?)(\d\d?)(?!\d)", re.IGNORECASE)
_RANGE = re.compile(r"(\d+)(?: ?[–-] ?(\d+))?")
_FILE = re.compile(r"(?<![\w/.:-])[\w/.:-]+\.[a-z]{2,4}\b", re.ASCII)


class Source(NamedTuple):
    text: str
    names: Sequence[str] = ()
    """What an answer may call it: its file, title and the like."""


class Citation(NamedTuple):
    start: int
    end: int
    targets: list[set[int]]
    """For each thing that it names, the indexes of the sources which that may mean."""


def find_citations(answer: str, sources: Sequence[Source], numbered: bool) -> Iterator[Citation]:
    """A source is cited by its place from 1, by a name, or by a number or file in its own text.

    Numbers are followed only if the sources were `numbered`.
    """
    if not CITATION.search(answer):
        return
    called: dict[object, set[int]] = defaultdict(set)
    for index, source in enumerate(sources):
        text = "\n".join([source.text, *source.names]).lower()
        numbers = [index + 1, *map(int, _NUMBERED.findall(text))]
        quoted = [match[0] for match in CITATION.finditer(text)]
        for key in (*numbers, *quoted, *files_in(text), *map(str.lower, source.names)):
            called[key].add(index)
    for citation in _OUTSIDE_CODE.finditer(answer):
        if not citation.lastgroup:
            continue
        name = (citation["name"] or citation["file"] or "").lower()
        keys = [*numbers_in(citation["numbers"] or "" if numbered else ""), *files_in(name)]
        # A title may be shortened, so one that is not found is not held against the answer.
        targets = [called[key] for key in keys] or [called[name]] * bool(called[name])
        if copied_from := called[citation[0].lower()]:
            targets = [copied_from, *filter(None, targets)]
        yield Citation(*citation.span(), targets)


def numbers_in(cited: str) -> Iterator[int]:
    for first, last in _RANGE.findall(cited):
        yield from range(int(first), max(int(first), int(last or 0)) + 1)


def files_in(text: str) -> list[str]:
    return [path.rpartition("/")[2] for path in _FILE.findall(text)]
