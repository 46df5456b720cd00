"""Split a text into passages, each under the headings that it belongs to."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import PurePath
from typing import NamedTuple

from langchain_core.documents import Document
from markdown_it import MarkdownIt

from langguard.detectors.secrets import private_keys

SIZE = 1200
"""Characters in a passage. A block such as a table stays whole up to twice that."""

SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)[.!?][\"”)*]*\s+(?![a-z])|[。！？][”」）]*")
_BREAKS = (re.compile(rf"{SENTENCE_END.pattern}|\n"), re.compile(r"\s"), re.compile("(?s).{500}"))
_PAGE_BREAKS = re.compile(rf"(?m)^\|.*\n|{SENTENCE_END.pattern}")
_LINE_END = re.compile("\n")
_FRONT_MATTER = re.compile(r"\A---\n\w[\w-]*:.*?\n---\n", re.DOTALL)
_MARKDOWN = MarkdownIt().disable(["inline", "reference"])
_LONGEST_HEADING = 200
# The parser's own rule for tables makes three objects for each cell, too many for a spreadsheet.
_TABLE = re.compile(r"^(?=.*\|).*\n(?=.*\|)[ |:]*+-[ |:-]*+(?:\n.*\|.*)*+", re.MULTILINE)
_CELL = re.compile(r"\w[^|,;\t]*")
_TITLE_ROWS = 5


class Block(NamedTuple):
    """`text[start:end]` is one paragraph, list, table, piece of code or heading."""

    start: int
    end: int
    kind: str
    level: int = 0
    heading: str = ""


def blocks(text: str) -> Iterator[Block]:
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    tokens = _MARKDOWN.parse(text)
    for index, token in enumerate(tokens):
        if token.level == 0 and token.map and token.type != "hr":
            start, end = starts[token.map[0]], min(starts[token.map[1]], len(text))
            kind = token.type.removesuffix("_open")
            if kind in ("paragraph", "heading") and _TABLE.search(text, start, end):
                yield Block(start, end, "table")
            elif kind == "heading" and end - start < _LONGEST_HEADING:
                heading = " ".join(tokens[index + 1].content.split())
                yield Block(start, end, "heading", int(token.tag[1]), heading)
            else:
                yield Block(start, end, "paragraph" if kind == "heading" else kind)


def split(text: str, source: str, *, lines: bool = True) -> Iterator[Document]:
    """Each passage begins with a line that names its section, for the search and the model."""
    text = _FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), text)
    line_ends = [match.end() for match in _LINE_END.finditer(text)]
    outside_keys = _outside_keys(text)
    header_at = _headers(text, _tables(text))
    for section, cuts in _sections(text, _title(source)):
        for start, end in _packed([cuts[0], *filter(outside_keys, cuts[1:-1]), cuts[-1]]):
            place = {"line": bisect_right(line_ends, start) + 1} if lines else {}
            yield from _passage(header_at(start) + text[start:end], source, section, place)


def split_rows(text: str, source: str) -> Iterator[Document]:
    """A CSV file is one table."""
    header_at = _headers(text, [(0, len(text))])
    cuts = filter(_outside_keys(text), _row_cuts(text, 0, len(text)))
    line = 1
    for start, end in _packed([*cuts, len(text)]):
        rows = text[start:end]
        yield from _passage(header_at(start) + rows, source, _title(source), {"line": line})
        line += rows.count("\n")


def split_pages(pages: Sequence[str], source: str) -> Iterator[Document]:
    """Pages have no headings to go by. A passage stays on its page, which counts from 1."""
    text, starts = "\n".join(pages), [0, *accumulate(len(page) + 1 for page in pages)]
    outside_keys = _outside_keys(text)
    header_at = _headers(text, _tables(text))
    for first, last in pairwise(filter(outside_keys, starts)):
        cuts = (cut.end() for cut in _PAGE_BREAKS.finditer(text, first, last - 1))
        pieces = (at for a, b in pairwise([first, *cuts, last]) for at in _cuts(text, a, b))
        for start, end in _packed([*filter(outside_keys, pieces), last]):
            place = {"page": bisect_right(starts, start)}
            yield from _passage(header_at(start) + text[start:end], source, _title(source), place)


def _passage(text: str, source: str, section: str, place: dict[str, int]) -> Iterator[Document]:
    if body := text.strip("\n").rstrip():
        metadata = {"source": source, **place, "section": section}
        yield Document(f"# {section}\n\n{body}", metadata=metadata)


def _title(source: str) -> str:
    return re.sub(r"[-_\s]+", " ", PurePath(source).stem)


def _tables(text: str) -> list[tuple[int, int]]:
    return [table.span() for table in _TABLE.finditer(text)]


def _headers(text: str, tables: list[tuple[int, int]]) -> Callable[[int], str]:
    """For a passage that begins inside a table, the header that gives its cells their meaning."""
    headers = [_header(text[start : min(end, start + 2 * SIZE)]) for start, end in tables]

    def header_at(place: int) -> str:
        index = bisect_left(tables, (place, 0)) - 1
        if index < 0 or place >= tables[index][1]:
            return ""
        return headers[index][: place - tables[index][0]]

    return header_at


def _header(table: str) -> str:
    """The rows down to the first that is mostly filled. People put a title above that one."""
    rows = table.split("\n")[:-1][: _TITLE_ROWS + 2]
    filled = [len(_CELL.findall(row)) for row in rows]
    last = next((i for i, count in enumerate(filled) if 2 * count > max(filled)), 0)
    if filled[last + 1 : last + 2] == [0]:  # the rule under it
        last += 1
    return "".join(f"{row}\n" for row in rows[: last + 1])


def _outside_keys(text: str) -> Callable[[int], bool]:
    """Half of a private key is no longer recognised as one, so no cut may fall inside."""
    edges = [edge for key in private_keys.find(text) for edge in (key.start, key.end - 1)]
    return lambda cut: bisect_right(edges, cut - 1) % 2 == 0


def _sections(text: str, name: str) -> Iterator[tuple[str, list[int]]]:
    """Each section's title, and the offsets at which it may be cut, from its start to its end."""
    titles = {1: name}
    cuts: list[int] = []
    above: Block | None = None
    for block in [*blocks(text), Block(len(text), len(text), "heading")]:
        if block.kind != "heading":
            cuts += (_row_cuts if block.kind == "table" else _cuts)(text, block.start, block.end)
            continue
        if not cuts and above and above.level >= block.level:
            cuts = [above.start]  # a heading with nothing under it, as on a slide, is its own text
        above = block
        if cuts:
            yield " > ".join(titles.values()), [*cuts, block.start]
        titles = {level: title for level, title in titles.items() if level < block.level}
        titles[block.level], cuts = block.heading, []


def _cuts(text: str, start: int, end: int, depth: int = 0) -> Iterator[int]:
    """`start`, and in a long block its sentences' starts, or failing those its words'."""
    if end - start <= 2 * SIZE:
        yield start
        return
    inner = [match.end() for match in _BREAKS[depth].finditer(text, start, end - 1)]
    for begin, finish in pairwise([start, *inner, end]):
        yield from _cuts(text, begin, finish, depth + 1)


def _row_cuts(text: str, start: int, end: int) -> Iterator[int]:
    """A long table is cut between its rows."""
    if end - start <= 2 * SIZE:
        yield start
        return
    inner = [match.end() for match in _LINE_END.finditer(text, start, end - 1)]
    for begin, finish in pairwise([start, *inner, end]):
        yield from _cuts(text, begin, finish)


def _packed(cuts: list[int]) -> Iterator[tuple[int, int]]:
    start = cuts[0]
    for cut, following in pairwise(cuts):
        if following - start > SIZE and cut - start > SIZE // 4:
            yield start, cut
            start = cut
    yield start, cuts[-1]
