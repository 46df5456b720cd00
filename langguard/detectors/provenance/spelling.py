"""The ways to write one value."""

import base64
import html
import re
from urllib.parse import unquote

from langguard.detectors.normalize import normalize

CJK = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff"

_FULL_WIDTH = re.compile("[\uff01-\uff5e]")
_ZERO_WIDTH = re.compile("[\xad\u200b-\u200f\u2060\ufeff]")
_ESCAPE = re.compile(r'\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|[nrt]|(["/]))')
_ENTITY = re.compile(r"&#?\w{1,10};")
_TAG = re.compile("[\U000e0020-\U000e007e]")
_DEFANGED = re.compile(r" ?[\[({【] ?(?:(at|@|艾特)|dot|\.|点) ?[\])}】] ?", re.IGNORECASE)
_ENCODED = re.compile(r"(?<![\w+/-])[\w+/-]{12,}+=*+", re.ASCII)
_MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:[a-z]{0,3}ber|r?uary|ch|il|e|y|ust)?"
)
# A date, time or decimal is one word, so that its parts are not taken for ids.
_WORD = re.compile(
    rf"[{CJK}]|\d{{4}}-\d\d-\d\d|\d++[:.]\d++|\d\d?[月日点]|{_MONTH} \d\d?\b|[^\W_{CJK}]++"
)
_PUNCTUATION = re.compile(r"[-:. ]")
_CHARACTER = re.compile(f"[{CJK}]")


def plain(text: str) -> str:
    """The text without escapes. Look-alike letters stay, since they make another address."""
    if "\\" in text:
        text = _ESCAPE.sub(_unescape, text)
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if text.isascii():
        return text
    return _FULL_WIDTH.sub(lambda wide: chr(ord(wide[0]) - 0xFEE0), _ZERO_WIDTH.sub("", text))


def revealed(text: str) -> str:
    """The text with one layer of disguise undone: an encoding, look-alike letters or `[at]`."""
    if not text.isascii():
        text = _TAG.sub(lambda tag: chr(ord(tag[0]) - 0xE0000), text)
    text = _ENCODED.sub(_decode, unquote(normalize(text)))
    if any(bracket in text for bracket in "[({【"):
        text = _DEFANGED.sub(lambda mark: "@" if mark[1] else ".", text)
    return plain(text)


def words(text: str) -> list[str]:
    """Its words in lower case. Each Chinese character is one."""
    return _PUNCTUATION.sub("", "\n".join(_WORD.findall(text.casefold()))).split()


def length(text: str) -> float:
    """How many words it has, with two Chinese characters to a word."""
    return len(words(text)) - (0 if text.isascii() else len(_CHARACTER.findall(text)) / 2)


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return chr(int(code, 16)) if code else escape[3] or "\n"


def _decode(run: re.Match[str]) -> str:
    for decode in (bytes.fromhex, lambda digits: base64.urlsafe_b64decode(digits + "==")):
        try:
            text: str = decode(run[0]).decode()
        except ValueError:
            continue
        if "".join(text.split()).isprintable() and not run[0].isdigit():
            return text
    return run[0]
