"""A file of rows, in any of the forms that `langguard eval` reads."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

from langguard.audit import AuditLog
from langguard.audit.lines import MAX_LINE, is_garbled, lines_of
from langguard.audit.records import OPENING
from langguard.evaluation.replay import Replay
from langguard.evaluation.rows import Columns, Row, column_name
from langguard.evaluation.spreadsheet import TITLE_LINES, csv_rows

_ARRAY = re.compile(r"\[\s*(\{|\]|$)")


class Dataset:
    """The rows of a CSV file, a JSON Lines file, a JSON array or an audit log, read as needed.

    Args:
        path: The file. Its content tells which kind it is.
        text_column: The column with the text.
        label_column: The column with the label: true if the text should be stopped.
        label: The label of rows that have none.
        encoding: For a file that is not UTF-8, UTF-16 or UTF-32.
        side: For an audit log, `"input"` or `"output"`.

    Raises:
        ValueError: While it is read, for a file with no rows or a bad one. It names the line.

    Example:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     path = Path(folder, "rows.jsonl")
        ...     _ = path.write_text('{"text": "Where is my order?", "label": 0}')
        ...     [(row.text, row.label) for row in Dataset(path)]
        [('Where is my order?', False)]
    """

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        text_column: str = "text",
        label_column: str = "label",
        label: bool | None = None,
        encoding: str | None = None,
        side: str = "input",
    ) -> None:
        self.path, self.encoding, self.side = Path(path), encoding, side
        self.columns = Columns(text_column, label_column, label)
        self.replay: Replay | None = None
        """Set once the file has turned out to be an audit log."""

    def __iter__(self) -> Iterator[Row]:
        lines = lines_of(self.path, self.encoding)
        top = list(islice(lines, TITLE_LINES))
        lines = chain(top, lines)
        if any(OPENING in line and '"request_id"' in line for line in top):
            self.replay = Replay(AuditLog(self.path), self.side)
            yield from self.replay.rows(lines)
            return
        try:
            first = next(filter(None, map(str.strip, top)), "")
            rows = self._labelled(first, _decoded(lines))
            if not first or (row := next(rows, None)) is None:
                raise ValueError("there are no rows in it")
            yield from chain([row], rows)
        except ValueError as error:
            raise ValueError(f"{self.path}: {str(error).removeprefix(f'{self.path}: ')}") from None

    def _labelled(self, first: str, lines: Iterator[str]) -> Iterator[Row]:
        if _ARRAY.match(first):
            return self._json_rows("item", _array(lines))
        if first.startswith("{") or self.path.suffix.lower() in (".jsonl", ".ndjson"):
            return self._json_rows("line", _json_lines(lines))
        return csv_rows(lines, self.columns)

    def _json_rows(self, unit: str, items: Iterator[tuple[int, Any]]) -> Iterator[Row]:
        for number, item in items:
            try:
                if not isinstance(item, dict):
                    raise ValueError('should be an object, such as {"text": "…", "label": 0}')
                yield self.columns.row(number, {column_name(k): v for k, v in item.items()})
            except ValueError as error:
                raise ValueError(f"{unit} {number}: {error}") from None


def _decoded(lines: Iterator[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if is_garbled(line):
            raise ValueError(
                f"line {number} is in another encoding: save the file as UTF-8, or name its "
                "encoding, as in --encoding gb18030 or --encoding cp1252"
            )
        yield line


def _json_lines(lines: Iterator[str]) -> Iterator[tuple[int, Any]]:
    return (
        (number, _json(line.rstrip(), number))
        for number, line in enumerate(lines, 1)
        if line.strip()
    )


def _array(lines: Iterator[str]) -> Iterator[tuple[int, Any]]:
    held, size = [], 0
    for line in lines:
        if (size := size + len(line)) > MAX_LINE:
            raise ValueError(f"a JSON array of over {MAX_LINE:,} characters: use JSON Lines")
        held.append(line)
    yield from enumerate(_json("".join(held), 1), 1)


def _json(text: str, number: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        place = f"line {number + error.lineno - 1}, column {error.colno}"
        raise ValueError(f"{place}: not valid JSON ({error.msg})") from None
    except RecursionError:
        raise ValueError(f"line {number}: JSON that is nested too deeply") from None
