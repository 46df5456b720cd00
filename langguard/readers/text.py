"""Turn bytes into text."""

import re

from langguard.readers.contents import Unreadable

# Unicode, and what Windows saves in English and in Chinese.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5", "cp1252"),
)


def decode(data: bytes, encoding: str | None = None) -> str:
    """The text in `data`, with plain line ends. `encoding` is the one that the file declares."""
    import chardet

    sample = data.replace(b"\x1b", b" ")  # a log with colour codes is still text
    encoding = encoding or chardet.detect(
        sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1
    ).get("encoding")
    if encoding is None:
        raise Unreadable("unknown")
    try:
        return re.sub(r"\r\n?", "\n", data.decode(encoding))
    except (UnicodeError, LookupError):
        raise Unreadable("damaged", "its encoding is mixed or unknown. Save it as UTF-8") from None
