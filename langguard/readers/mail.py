"""Turn an e-mail and its attachments into text."""

import re
from collections.abc import Callable, Iterator
from email import message_from_bytes, policy
from email.message import MIMEPart
from typing import NamedTuple

from langguard.readers.contents import Contents, Gap, Unreadable, require_at_most
from langguard.readers.html import as_markdown
from langguard.readers.text import decode
from langguard.readers.worker import capped

_HEADERS = re.compile(rb"(?:From [^\n]*\n)?(?:[!-9;-~]+:[^\n]*\n(?:[ \t][^\n]*\n)*+)++")
_ENCODED = re.compile(
    rb"^(?:mime-version|content-transfer-encoding):|^content-type: *multipart/|=\?[\w-]+\?[bq]\?",
    re.IGNORECASE | re.MULTILINE,
)
# Headers that mail servers write for one another.
_TRANSPORT = re.compile(
    "x-|content-|mime-|received|dkim|arc-|authentication|return-path|message-id|references"
    "|in-reply-to|list-|thread-",
    re.IGNORECASE,
)
# Mail programs name the first, and write the second.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "us-ascii": None, "iso-8859-1": "cp1252"}
_BOM = b"\xef\xbb\xbf"
_MAX_HEADER_BYTES = 200_000
_MAX_PARTS = 100


class _Attached(NamedTuple):
    name: str
    data: bytes


def is_mail(data: bytes) -> bool:
    """Whether it has an e-mail's encodings. One without them is read as the text that it is."""
    start = data[:_MAX_HEADER_BYTES].removeprefix(_BOM).lstrip()
    headers = _HEADERS.match(re.sub(rb"\r\n?", b"\n", start))
    return bool(headers and _ENCODED.search(headers[0]))


def read_mail(data: bytes, hidden: bool, read: Callable[[bytes, str], Contents]) -> Contents:
    texts, files = capped(_taken_apart, data.removeprefix(_BOM).lstrip(), hidden)
    gaps: list[Gap] = []
    for file in files:
        try:
            contents = read(file.data, file.name)
        except Unreadable as error:
            gaps.append(Gap(error.reason, f"one of its attachments is {error}"))
        else:
            texts.append(f"# {file.name or 'Attachment'}\n\n{contents.text.strip()}")
            gaps += contents.gaps
    return Contents("converted", ("\n\n".join(texts),), tuple(dict.fromkeys(gaps)))


def _taken_apart(data: bytes, hidden: bool) -> tuple[list[str], list[_Attached]]:
    message = message_from_bytes(data, policy=policy.default)
    parts = list(_parts(message, hidden))
    require_at_most(len(parts), _MAX_PARTS, "parts")
    headers = [f"{name}: {value}" for name, value in message.items() if not _TRANSPORT.match(name)]
    texts = ["\n".join(headers)]
    files = []
    for part in parts:
        name = " ".join((part.get_filename() or "").split())
        if part.is_multipart():  # a forwarded message
            files += [_Attached(name, each.as_bytes()) for each in part.iter_parts()]
            continue
        payload = part.get_payload(decode=True)
        assert isinstance(payload, bytes)
        if name or part.get_content_maintype() != "text":
            files.append(_Attached(name, payload))
        elif (text := _body(part, payload, hidden)) not in texts:
            texts.append(text)
    return texts, files


def _parts(message: MIMEPart, hidden: bool) -> Iterator[MIMEPart]:
    """A mail program shows one of the alternatives. A model would get them all."""
    if message.get_content_maintype() != "multipart" or not message.is_multipart():
        yield message
        return
    parts = list(message.iter_parts())
    if message.get_content_subtype() == "alternative" and not hidden:
        parts = [part for part in parts if part.get_content_subtype() != "calendar"][-1:]
    for part in parts:
        yield from _parts(part, hidden)


def _body(part: MIMEPart, payload: bytes, hidden: bool) -> str:
    charset = part.get_content_charset()
    text = decode(payload, _SUPERSETS.get(charset or "", charset))
    return as_markdown(text, hidden) if part.get_content_subtype() == "html" else text.strip()
