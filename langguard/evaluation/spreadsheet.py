"""Rows from CSV, as spreadsheets save it."""

import csv
from collections.abc import Iterator
from itertools import chain, islice

from langguard.audit.lines import MAX_LINE
from langguard.evaluation.rows import Columns, Row, column_name

_DELIMITERS = ",;\t|"
TITLE_LINES = 50


def csv_rows(lines: Iterator[str], columns: Columns) -> Iterator[Row]:
    """Rows have the numbers that a spreadsheet shows beside them."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    top = list(islice(lines, TITLE_LINES))
    number, delimiter, header = _header(top, columns)
    body = chain(top[number:], lines)
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        number += 1
        try:
            cells = next(reader, None)
            if cells is None:
                return
            is_header = len(cells) == len(header) and all(map(_names, cells, header))
            if any(cell.strip() for cell in cells) and not is_header:
                row = columns.row(number, _named(cells, header, delimiter))
                if row.label and not row.text:
                    raise ValueError(f"it should be stopped, but its {columns.text!r} is empty")
                yield row
        except csv.Error as error:
            cause = f"a quote is not closed, or not doubled inside a cell ({error})"
            raise ValueError(f"row {number}: {cause}") from None
        except ValueError as error:
            raise ValueError(f"row {number}: {error}") from None


def _header(top: list[str], columns: Columns) -> tuple[int, str, list[str]]:
    """The first line that names the columns. Whichever delimiter makes it do so is the file's."""
    readings = [
        (number, delimiter, list(map(column_name, cells)))
        for number, line in enumerate(top, 1)
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True)
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    ]
    for number, delimiter, header in readings:
        if all(name in header for name in columns.required):
            if twice := [
                n for n in (columns.text, columns.label) if header.count(column_name(n)) > 1
            ]:
                raise ValueError(f"row {number}: two columns are named {twice[0]!r}")
            return number, delimiter, header
    if any(columns.required[0] in header for _, _, header in readings):
        raise ValueError(
            f"no column is named {columns.label!r}: name another with --label-column, "
            "or give all rows one label with --label"
        )
    raise ValueError(
        f"no header with a {columns.text!r} column in the first {TITLE_LINES} lines: "
        "add one, or name another column with --text-column"
    )


def _names(cell: str, name: str) -> bool:
    return column_name(cell[:200]) == name


def _named(cells: list[str], header: list[str], delimiter: str) -> dict[str, str]:
    width = max(index for index, name in enumerate(header, 1) if name)
    if any(cell.strip() for cell in cells[width:]):
        raise ValueError(
            f"more cells than the header has names: text with {delimiter!r} in it needs quotes"
        )
    return dict(zip(header, cells, strict=False))
