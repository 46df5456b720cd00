"""Lists of terms, as people keep them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from langguard.files import read_text

_COMMENT = re.compile(r"\ufeff?\s*#(?:\s|\Z)")
_SEPARATORS = ",;\t，、；"
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_terms(given: Iterable[str] | os.PathLike[str]) -> list[str]:
    """The terms of a list, of a string's lines or of a file. Some may be blank."""
    if isinstance(given, os.PathLike):
        try:
            return list(_in_file(read_text(Path(given))))
        except ValueError as error:
            raise ValueError(f"{given}: {error}") from None
    if isinstance(given, str):
        if given.lower().endswith((".txt", ".csv")) and os.path.isfile(given):
            raise ValueError(f"for the terms in that file give Path({given!r}), not a string")
        return given.splitlines()
    terms = list(given)
    for term in terms:
        if not isinstance(term, str):
            raise TypeError(f"a term must be a string, not {type(term).__name__}")
    return terms


def _in_file(text: str) -> Iterator[str]:
    for number, line in enumerate(text.split("\n"), 1):
        term = line.strip().strip(_SEPARATORS + " ")  # a spreadsheet adds empty cells
        if quoted := _QUOTED.fullmatch(term):
            yield quoted[1].replace('""', '"')
        elif _COMMENT.match(line):
            continue
        elif separator := next((each for each in _SEPARATORS if each in term), None):
            raise ValueError(
                f"line {number} holds {separator!r}. Put one term on each line, "
                "or this line in double quotes if it is one term"
            )
        else:
            yield term
