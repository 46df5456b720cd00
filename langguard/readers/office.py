"""Turn Word, Excel and PowerPoint files into Markdown."""

import io
import re
import zipfile
from typing import Literal, TypeAlias

from langguard.readers.contents import MAX_CHARS, Unreadable, require_at_most
from langguard.readers.html import read_html

Format: TypeAlias = Literal["docx", "xlsx", "pptx", "doc", "xls", "ppt"]

_ZIP = b"PK\x03\x04"
_OLE = b"\xd0\xcf\x11\xe0"
_FOLDERS: dict[str, Format] = {"word/": "docx", "xl/": "xlsx", "ppt/": "pptx"}
_STREAMS: dict[str, Format] = {
    "WordDocument": "doc",
    "PowerPoint Document": "ppt",
    "Workbook": "xls",
}
_MAX_UNPACKED_BYTES = 100_000_000
_ESCAPE = re.compile(r"\\([^|\w\s])|\\(_)|\\\||<br>")


def is_package(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLE))


def read_office(data: bytes, hidden: bool) -> str:
    from office_oxide import Document

    kind = _zipped_format(data) if data.startswith(_ZIP) else _old_format(data)
    with Document.from_bytes(data, kind) as document:
        if kind not in ("xlsx", "xls"):
            return read_html(document.to_html(), hidden)
        sheets = document.to_markdown()  # its HTML stops at 10,000 rows
    require_at_most(len(sheets), MAX_CHARS, "characters")
    return _ESCAPE.sub(_unescaped, sheets)


def _zipped_format(data: bytes) -> Format:
    parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    kinds = [
        k for folder, k in _FOLDERS.items() if any(p.filename.startswith(folder) for p in parts)
    ]
    if not kinds:
        raise Unreadable("unknown")
    size = sum(part.file_size for part in parts)
    require_at_most(size, _MAX_UNPACKED_BYTES, "bytes when unpacked")
    return kinds[0]


def _old_format(data: bytes) -> Format:
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise Unreadable("locked")
    for stream, kind in _STREAMS.items():
        if stream.encode("utf-16-le") in data:
            return kind
    raise Unreadable("unknown")


def _unescaped(escape: re.Match[str]) -> str:
    """A backslash inside a key or an address would keep it from being recognised."""
    return " " if escape[0] == "<br>" else escape[1] or escape[2] or escape[0]
