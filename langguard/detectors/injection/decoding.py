"""Read what a model would read in escaped or encoded text."""

import base64
import html
import re
from collections.abc import Iterator
from urllib.parse import unquote

import re2

from langguard.detectors.normalize import normalize

_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|([nrt\"]))|\\+")
_CHARACTERS = {"n": "\n", "r": "\n", "t": " ", '"': '"'}
_ENTITY = re.compile(r"&#?\w{1,10};")
_TAGS = re.compile("[\U000e0020-\U000e007e]+")
_UNTAG = {0xE0000 + code: code for code in range(0x20, 0x7F)}
_LONGEST = re2.Options()
_LONGEST.longest_match = True
_ENCODED = re2.compile(
    rb"(?:[01]{8} ?){12,}|(?:(?:\\x)?[0-9a-fA-F]{2} ?){16,}"
    rb"|(?:[\w+/-]{64,76}\r?\n)*[\w+/-]{20,}|\w{0,20}(?:%[0-9a-fA-F]{2}[\w.+-]*){3,}",
    _LONGEST,
)
_PROSE = re.compile(r"\w \w+ \w|[\u4e00-\u9fff]{4}")
_DEPTH = 2


def readable(text: str) -> str:
    """Normalised text, with JSON escapes and HTML entities resolved."""
    if "\\" in text:
        text = _ESCAPE.sub(_unescape, text)
    return normalize(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text))


def _unescape(match: re.Match[str]) -> str:
    return chr(int(match[1], 16)) if match[1] else _CHARACTERS.get(match[2], match[0])


def payloads(text: str, depth: int = _DEPTH) -> Iterator[str]:
    """The sentences hidden in Base64, hex, binary, URL escapes or invisible Unicode tags."""
    if not text.isascii() and len(tags := "".join(_TAGS.findall(text))) > 8:
        yield tags.translate(_UNTAG)
    for match in _ENCODED.finditer(text.encode(errors="replace")):
        decoded = _decode(match[0].decode())
        if _PROSE.search(decoded):
            yield decoded
        if decoded and depth > 1:
            yield from payloads(decoded, depth - 1)


def _decode(run: str) -> str:
    if "%" in run:
        return unquote(run.replace("+", " "))
    digits = "".join(run.replace("\\x", "").split())
    for decode in (_binary, bytes.fromhex, _base64):
        try:
            return decode(digits).decode()
        except ValueError:
            continue
    return ""


def _binary(digits: str) -> bytes:
    return int(digits, 2).to_bytes(len(digits) // 8 + 1).lstrip(b"\0")


def _base64(digits: str) -> bytes:
    return base64.urlsafe_b64decode(digits + "==")
