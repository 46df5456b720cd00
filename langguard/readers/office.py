"""Turn Word, Excel and PowerPoint files into Markdown."""

import io
import re
import zipfile
from typing import Literal, TypeAlias

from langguard.readers import ocr, pictures
from langguard.readers.contents import MAX_CHARS, Contents, Gap, Unreadable, require_at_most
from langguard.readers.digit_masks import with_masks_applied
from langguard.readers.equations import with_plain_equations
from langguard.readers.html import as_markdown
from langguard.readers.worker import capped

Format: TypeAlias = Literal["docx", "xlsx", "pptx", "doc", "xls", "ppt"]

_ZIP = b"PK\x03\x04"
_OLE = b"\xd0\xcf\x11\xe0"
_FOLDERS: dict[str, Format] = {"word": "docx", "xl": "xlsx", "ppt": "pptx"}
_STREAMS: dict[str, Format] = {
    "WordDocument": "doc",
    "PowerPoint Document": "ppt",
    "Workbook": "xls",
}
# What a script may leave out when it writes a Word file.
_BARE_PACKAGE = {
    "[Content_Types].xml": "<Types/>",
    "_rels/.rels": '<Relationships><Relationship Id="main" Target="word/document.xml" Type="http://'
    'schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"/>'
    "</Relationships>",
}
_MAX_UNPACKED_BYTES = 200_000_000
# A file with pictures and no more text than this is taken for a scan that was pasted in.
_CAPTION_CHARS = 20
_ESCAPE = re.compile(r"\\([^\w\s]|_)|<br>")
_VANISH = re.compile(rb"<w:vanish\b[^>]*/>")
_TITLE = re.compile(rb'(?<=<w:pStyle w:val=")Title(?=")')
# The library leaves such notes where it gives up.
_TRUNCATED = re.compile(r"not shown — \w+ truncated|\[[a-z ]+ truncated: ")
_UNREADABLE_PART = re.compile(r"\[unreadable (?:sheet|slide) .*")


def is_package(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLE))


def read_office(data: bytes, hidden: bool, budget: ocr.Budget) -> Contents:
    text, scans = capped(_convert, data, hidden)
    text, damaged = _UNREADABLE_PART.subn("", text)
    texts = [text]
    gaps = [Gap("damaged", "some of its sheets or slides are damaged")] if damaged else []
    for scan in scans:
        try:
            contents = pictures.read_picture(scan, budget)
        except Unreadable as error:
            gaps.append(Gap(error.reason, "its pictures were not read"))
        else:
            texts.append(contents.text)
            gaps += contents.gaps
    return Contents("converted", ("\n\n".join(texts).strip(),), tuple(dict.fromkeys(gaps)))


def _convert(data: bytes, hidden: bool) -> tuple[str, list[bytes]]:
    """The text, and if there is next to none, the pictures."""
    if data.startswith(_OLE):
        return _text(data, _old_format(data), hidden), []
    package = zipfile.ZipFile(io.BytesIO(data))
    kind = _zipped_format(package)
    if kind == "docx":
        data = _prepared(package, hidden)
    elif kind == "xlsx":
        data = with_masks_applied(data)
    text = _text(data, kind, hidden)
    if len(text) > _CAPTION_CHARS:
        return text, []
    return text, [package.read(name) for name in package.namelist() if "/media/" in name]


def _text(data: bytes, kind: Format, hidden: bool) -> str:
    from office_oxide import Document, OfficeOxideError

    is_sheet = kind in ("xlsx", "xls")
    try:
        with Document.from_bytes(data, kind) as document:
            # The library's HTML keeps the most, but stops at a sheet's 10,000th row.
            text = document.to_markdown() if is_sheet else document.to_html()
    except OfficeOxideError as error:
        raise Unreadable("locked" if "encrypt" in str(error).lower() else "damaged") from None
    if _TRUNCATED.search(text):
        raise Unreadable("too_large", "it has more cells or levels than can be read")
    if not is_sheet:
        return as_markdown(text, hidden)
    require_at_most(len(text), MAX_CHARS, "characters")
    return _ESCAPE.sub(_unescaped, text)


def _zipped_format(package: zipfile.ZipFile) -> Format:
    parts = package.infolist()
    folders = (part.filename.partition("/")[0] for part in parts)
    if not (kind := next(filter(None, map(_FOLDERS.get, folders)), None)):
        raise Unreadable("unknown")
    size = sum(part.file_size for part in parts)
    require_at_most(size, _MAX_UNPACKED_BYTES, "bytes when unpacked")
    return kind


def _old_format(data: bytes) -> Format:
    """A file may embed others, whose streams come after its own."""
    places = {name: data.find(name.encode("utf-16-le") + b"\0\0") for name in _STREAMS}
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise Unreadable("locked")
    found = [name for name in sorted(places, key=places.__getitem__) if places[name] >= 0]
    if not found or "__substg1.0_".encode("utf-16-le") in data:  # as in Outlook's messages
        raise Unreadable("unknown")
    return _STREAMS[found[0]]


def _prepared(package: zipfile.ZipFile, hidden: bool) -> bytes:
    """A copy in which the library finds the equations, the title, and if asked, hidden text."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in package.namelist():
            part = b"" if "/media/" in name else package.read(name)
            if name.endswith(".xml"):
                part = _TITLE.sub(b"Heading1", with_plain_equations(part))
                part = _VANISH.sub(b"", part) if hidden else part
            copy.writestr(name, part)
        for name in _BARE_PACKAGE.keys() - package.namelist():
            copy.writestr(name, _BARE_PACKAGE[name])
    return file.getvalue()


def _unescaped(escape: re.Match[str]) -> str:
    """A backslash inside a key or an address would keep it from being recognised."""
    return escape[0] if escape[1] == "|" else escape[1] or " "
