"""Choose a file's reader by its content."""

import re

from langguard.readers import mail, office, pdf, pictures
from langguard.readers.contents import MAX_BYTES, MAX_CHARS, Contents, Unreadable, require_at_most
from langguard.readers.html import read_html
from langguard.readers.text import decode

_HTML_NAMES = (".html", ".htm", ".xhtml")
_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)\b", re.IGNORECASE)
_MAX_NESTING = 3


def read(data: bytes, name: str = "", *, hidden: bool = False, depth: int = 0) -> Contents:
    """Read a file of any supported kind.

    Args:
        data: The file's bytes, which decide its kind.
        name: Tells only a fragment of HTML from plain text, since their content cannot.
        hidden: Also read what a person would not see, as a model that is sent the file may.
            HTML is then read as its source.
        depth: How many e-mails enclose the file.

    Raises:
        Unreadable: The file is locked, damaged, too large, or of another kind.
    """
    require_at_most(len(data), MAX_BYTES, "bytes")
    require_at_most(depth, _MAX_NESTING, "e-mails within one another")
    try:
        contents = _read(data, name, hidden, depth)
    except (Unreadable, ImportError):
        raise
    except Exception as error:  # a parser can raise anything on a damaged file
        raise Unreadable("damaged", f"its reader raised {type(error).__name__}") from None
    require_at_most(sum(map(len, contents.pages)), MAX_CHARS, "characters")
    return contents


def _read(data: bytes, name: str, hidden: bool, depth: int) -> Contents:
    if office.is_package(data):
        return Contents("converted", (office.read_office(data, hidden),))
    if pictures.is_picture(data):
        return pictures.read_picture(data)
    if pdf.is_pdf(data):
        return pdf.read_pdf(data)
    if mail.is_mail(data):
        return mail.read_mail(
            data, hidden, lambda *file: read(*file, hidden=hidden, depth=depth + 1)
        )
    if not hidden and (name.lower().endswith(_HTML_NAMES) or _HTML_START.match(data)):
        return Contents("converted", (read_html(decode(data)),))
    return Contents("text", (decode(data),))
