"""Turn an e-mail and its attachments into text."""

import re
from collections.abc import Callable, Iterator
from email import message_from_bytes, policy
from email.message import MIMEPart

from langguard.readers.contents import Contents, Gap, Unreadable, require_at_most
from langguard.readers.html import read_html
from langguard.readers.text import decode

_HEADERS = re.compile(rb"(?:From [^\n]*\n)?(?:[!-9;-~]+:[^\n]*\n(?:[ \t][^\n]*\n)*+)++")
_ENCODED = re.compile(
    rb"^(?:mime-version|content-transfer-encoding):|^content-type: *multipart/|=\?[\w-]+\?[bq]\?",
    re.IGNORECASE | re.MULTILINE,
)
_SHOWN = ("from", "to", "cc", "bcc", "reply-to", "date", "subject")
_MAX_HEADER_BYTES = 200_000
_MAX_PARTS = 100


def is_mail(data: bytes) -> bool:
    """Whether it has an e-mail's encodings. One without them is read as the text that it is."""
    headers = _HEADERS.match(data, 0, _MAX_HEADER_BYTES)
    return bool(headers and _ENCODED.search(headers[0]))


def read_mail(data: bytes, hidden: bool, read: Callable[[bytes, str], Contents]) -> Contents:
    message = message_from_bytes(data, policy=policy.default)
    headers = [f"{name}: {value}" for name in _SHOWN for value in message.get_all(name, ())]
    texts = ["\n".join(line[0].upper() + line[1:] for line in headers)]
    gaps: list[Gap] = []
    parts = list(_parts(message, hidden))
    require_at_most(len(parts), _MAX_PARTS, "parts")
    for part in parts:
        name = " ".join((part.get_filename() or "").split())
        try:
            contents = _read_part(part, name, hidden, read)
        except Unreadable as error:
            gaps.append(Gap(error.reason, f"one of its attachments is {error}"))
            continue
        gaps += contents.gaps
        text = contents.text.strip()
        if name or text not in texts:
            texts.append(f"# {name}\n\n{text}" if name else text)
    return Contents("converted", ("\n\n".join(texts),), tuple(gaps))


def _parts(message: MIMEPart, hidden: bool) -> Iterator[MIMEPart]:
    """A mail program shows one of the alternatives. A model would get them all."""
    if message.get_content_maintype() != "multipart" or not message.is_multipart():
        yield message
        return
    parts = list(message.iter_parts())
    if message.get_content_subtype() == "alternative" and not hidden:
        parts = parts[-1:]
    for part in parts:
        yield from _parts(part, hidden)


def _read_part(
    part: MIMEPart, name: str, hidden: bool, read: Callable[[bytes, str], Contents]
) -> Contents:
    if part.is_multipart():  # a forwarded message
        return read(b"".join(each.as_bytes() for each in part.iter_parts()), name)
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    if name or part.get_content_maintype() != "text":
        return read(data, name)
    charset = part.get_content_charset()
    # Chinese mail programs say GB2312 and write its superset.
    text = decode(data, "gb18030" if charset in ("gb2312", "gbk") else charset)
    is_html = part.get_content_subtype() == "html"
    return Contents("converted", (read_html(text, hidden) if is_html else text,))
