"""Make paragraphs and tables of the characters on a page, which has neither."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

# Distances are in heights of the text.
_COLUMN_GAP = 0.9
_TOUCHING = 0.15
_RAISED = 0.2
_SMALLER = 0.85
_FULL_LINE = 0.8
_FEWEST_COLUMNS = 3
_WRAPPED_LINES = 6
_WRAPPED_CHINESE = re.compile(r"[\u3400-\u9fff，、][\u3400-\u9fff]")


@dataclass(slots=True)
class Piece:
    """Some text and its place, in points from the bottom left corner."""

    text: str
    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def is_level_with(self, other: "Piece") -> bool:
        overlap = min(self.top, other.top) - max(self.bottom, other.bottom)
        return overlap > min(self.height, other.height) / 2


Line = list[Piece]


def lines_of(characters: Iterable[Piece]) -> list[Line]:
    """Join characters into lines, each split where a gap is as wide as one between columns."""
    lines: list[Line] = []
    last: Piece | None = None
    space = ""
    for each in characters:
        if each.text.isspace():
            space += each.text
            continue
        mark = _script_mark(last, each) if last else ""
        if last is None or ("\n" in space and not (_follows(last, each) or _touches(last, each))):
            _begin_line(each, lines)
        elif each.left - last.right > _COLUMN_GAP * max(each.height, last.height):
            lines[-1].append(each)
        else:
            piece = lines[-1][-1]
            is_spaced = space.strip("\r\n") or (space and not _touches(last, each))
            piece.text += (mark or (" " if is_spaced else "")) + each.text
            piece.right = max(piece.right, each.right)
        last = each
        space = ""
    return lines


def _begin_line(first: Piece, lines: list[Line]) -> None:
    """Text that jumps back up and to the right is the next cell, after one that was wrapped."""
    for count in range(2, min(len(lines), _WRAPPED_LINES) + 1):
        row, *wrapped = lines[-count:]
        if len(wrapped[0]) > 1 or wrapped[0][0].right > first.left:
            break
        if _follows(row[-1], first):
            row[-1].text = " ".join([row[-1].text, *map(_joined, wrapped)])
            row.append(first)
            del lines[-len(wrapped) :]
            return
    lines.append([first])


def _follows(last: Piece, this: Piece) -> bool:
    return this.is_level_with(last) and this.left > last.right - _TOUCHING * last.height


def _touches(last: Piece, this: Piece) -> bool:
    is_beside = min(last.top, this.top) > max(last.bottom, this.bottom)
    return is_beside and abs(this.left - last.right) < _TOUCHING * max(last.height, this.height)


def _script_mark(last: Piece, this: Piece) -> str:
    """10⁶ must not read as 106."""
    if this.height >= _SMALLER * last.height or not _touches(last, this):
        return ""
    is_raised = this.bottom - last.bottom > _RAISED * last.height
    return "^" if is_raised and (this.text.isdigit() or this.text in "-−+nx") else ""


def place(value: Piece, label: str, lines: list[Line]) -> None:
    """Put a form field's value on the line of its label, or else on one with the field's name."""
    level = [line for line in lines if value.is_level_with(line[0])]
    if not level:
        value.text = f"{label}: {value.text}" if label else value.text
        lines.append([value])
        return
    line = min(level, key=lambda line: min(abs(value.left - each.right) for each in line))
    line.insert(sum(each.left < value.left for each in line), value)


def text_of(lines: list[Line]) -> str:
    parts = []
    for is_split, group in groupby(_marked(lines), lambda pair: pair[0]):
        run = [line for _, line in group]
        parts.append((_table(run) if is_split else None) or [_joined(line) for line in run])
    return _paragraphs([line for part in parts for line in part])


def _joined(line: Line) -> str:
    return " ".join(piece.text for piece in line)


def _marked(lines: list[Line]) -> Iterator[tuple[bool, Line]]:
    """Whether each line may be a table's row. One with a single cell lies between two others."""
    padded: list[Line] = [[], *lines, []]
    for before, line, after in zip(padded, lines, padded[2:], strict=False):
        is_between = len(before) > 1 and len(after) > 1
        spans = sum(line[0].left < cell.right and cell.left < line[0].right for cell in before)
        yield len(line) > 1 or (is_between and spans <= 1), line


def _table(rows: list[Line]) -> list[str] | None:
    """A Markdown table, in which an empty cell keeps its place."""
    edges: list[float] = []
    for cell in sorted((cell for row in rows for cell in row), key=lambda cell: cell.left):
        if edges and cell.left < edges[-1]:
            edges[-1] = max(edges[-1], cell.right)
        else:
            edges.append(cell.right)
    if len(rows) < 2 or len(edges) < _FEWEST_COLUMNS:
        return None
    columns = list(pairwise([float("-inf"), *edges]))
    cells = [
        [_joined([cell for cell in row if start < cell.right <= end]) for start, end in columns]
        for row in rows
    ]
    cells.insert(1, ["---"] * len(columns))
    return ["", *(f"| {' | '.join(row)} |" for row in cells), ""]


def _paragraphs(lines: list[str]) -> str:
    """A short line that ends a sentence also ends its paragraph."""
    full = _FULL_LINE * max((len(line) for line in lines if line[:1] != "|"), default=0)
    parts = []
    for line, following in pairwise([*lines, ""]):
        if len(line) < full:
            parts.append(line + ("\n\n" if line.endswith(tuple(".!?。！？")) else "\n"))
        else:
            is_wrapped = _WRAPPED_CHINESE.match(line[-1:] + following[:1])
            parts.append(line if is_wrapped else f"{line}\n")
    return "".join(parts).strip()
