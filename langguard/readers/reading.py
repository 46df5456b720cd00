"""Choose a file's reader by its content."""

import re
from functools import partial

from langguard.readers import html, mail, ocr, office, pdf, pictures
from langguard.readers.contents import MAX_BYTES, MAX_CHARS, Contents, require_at_most
from langguard.readers.text import decode

_HTML_NAMES = (".html", ".htm", ".xhtml")
_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)\b", re.IGNORECASE)
_MAX_NESTING = 3


def read(data: bytes, name: str = "", *, hidden: bool = False) -> Contents:
    """Read a file of any supported kind.

    Args:
        data: The file's bytes, which decide its kind.
        name: Tells only a fragment of HTML from plain text, since their content cannot.
        hidden: Also read what a person would not see, as a model that is sent the file may.
            HTML is then read as its source.

    Raises:
        Unreadable: The file is locked, damaged, too large, or of another kind.
    """
    contents = _read(data, name, hidden=hidden, budget=ocr.Budget(), depth=0)
    require_at_most(sum(map(len, contents.pages)), MAX_CHARS, "characters")
    return contents


def _read(data: bytes, name: str, *, hidden: bool, budget: ocr.Budget, depth: int) -> Contents:
    require_at_most(len(data), MAX_BYTES, "bytes")
    if office.is_package(data):
        return office.read_office(data, hidden, budget)
    if pictures.is_picture(data):
        return pictures.read_picture(data, budget)
    if mail.is_mail(data):
        require_at_most(depth, _MAX_NESTING, "e-mails within one another")
        read_part = partial(_read, hidden=hidden, budget=budget, depth=depth + 1)
        return mail.read_mail(data, hidden, read_part)
    if pdf.is_pdf(data):
        return pdf.read_pdf(data, budget)
    if not hidden and (name.lower().endswith(_HTML_NAMES) or _HTML_START.match(data)):
        return html.read_html(decode(data))
    return Contents("text", (decode(data),))
