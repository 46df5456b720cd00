"""A text file's lines, one at a time."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

MAX_LINE = 100_000_000
_BAD_GZIP = EOFError, gzip.BadGzipFile, zlib.error
_UNDECODED = re.compile("[\udc80-\udcff]")


def lines_of(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Unicode text is read by its byte-order mark. Bytes that do not decode are `is_garbled`."""
    opened: Any = gzip.open if path.suffix == ".gz" else open
    with opened(path, "rb") as file:
        try:
            head = file.peek(4)[:4]
        except _BAD_GZIP as error:
            raise ValueError(f"{path}: cannot be unpacked: {error}") from None
        if head in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise ValueError(f'{path}: this is a workbook or an archive. Save it as "CSV UTF-8"')
        encoding = encoding or json.detect_encoding(head)
        with io.TextIOWrapper(file, encoding, "surrogateescape") as text:
            try:
                for number, line in enumerate(iter(partial(text.readline, MAX_LINE), ""), 1):
                    if len(line) == MAX_LINE:
                        raise ValueError(f"{path}: line {number} is over {MAX_LINE:,} characters")
                    yield line.removeprefix("\ufeff")
            except (UnicodeError, *_BAD_GZIP) as error:
                raise ValueError(f"{path}: cannot be read as {encoding} text: {error}") from None


def is_garbled(line: str) -> bool:
    return not line.isascii() and _UNDECODED.search(line) is not None
