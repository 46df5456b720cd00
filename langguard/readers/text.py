"""Turn bytes into text."""

import re

from langguard.readers.contents import Unreadable

# Unicode, and what Windows saves in the West and East Asia. With more, short texts are misread.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5", "cp932", "cp949", "cp1252"),
)
_DECLARATION = re.compile(rb"<meta[^>]*charset", re.IGNORECASE)


def decode(data: bytes, encoding: str | None = None) -> str:
    """The text in `data`, with plain line ends. `encoding` is the one that the file declares."""
    import chardet

    sample = data.replace(b"\x1b", b" ")  # a log with colour codes is still text
    known = None if _DECLARATION.search(data, 0, 2048) else _ENCODINGS
    encoding = encoding or chardet.detect(
        sample, include_encodings=known, max_bytes=len(sample) + 1
    ).get("encoding")
    if encoding is None:
        raise Unreadable("unknown")
    try:
        return re.sub(r"\r\n?", "\n", data.decode(encoding))
    except (UnicodeError, LookupError):
        raise Unreadable("damaged", "its encoding is mixed or unknown. Save it as UTF-8") from None
