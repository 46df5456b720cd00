"""Spell a text in one way, whatever its case, width, script or invisible characters."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

from langguard.detectors.keywords.splitters import HAN_CHARACTER
from langguard.detectors.normalize import normalize

_SPACES = re.compile("   *")
_NON_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")
# Thai, Lao, Myanmar, Khmer, Chinese, Japanese and Korean put no space around a word.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u11ff\u1780-\u17ff\u2e80-\ufaff\uff66-\uffdc\U00020000-\U0003ffff]"
)
_TYPOGRAPHIC = str.maketrans("’\u2010\u2013", "'--")


class _Folding(dict[int, str]):
    """A table for `str.translate`. Folding one character at a time keeps offsets traceable."""

    def __missing__(self, code: int) -> str:
        folded = "".join(map(self._fold, unicodedata.normalize("NFKD", chr(code)).casefold()))
        if code <= 0xFFFF:
            self[code] = folded
        return folded

    @staticmethod
    def _fold(char: str) -> str:
        if HAN_CHARACTER.match(char):
            # Twice, because 麼 becomes 么, which is itself a variant of 幺.
            return str(_simplifier().convert(_simplifier().convert(char)))
        plain = " " if char.isspace() else normalize(char).translate(_TYPOGRAPHIC)
        # Some letters, such as Cyrillic en, pass for Latin ones only as capitals.
        return plain if plain.isascii() else normalize(plain.upper()).casefold()


@cache
def _simplifier() -> Any:
    import opencc

    return opencc.OpenCC("tw2s")


_FOLDING = _Folding()
# The same for ASCII, as bytes, which translate many times faster.
_BYTE_FOLDING = bytes(ord(_FOLDING[code] or " ") if code < 128 else code for code in range(256))
_INVISIBLE_BYTES = bytes(code for code in range(128) if not _FOLDING[code])


def fold(text: str) -> str:
    if not text.isascii():
        text = _NON_ASCII.sub(lambda run: run[0].translate(_FOLDING), text)
    folded = text.encode().translate(_BYTE_FOLDING, _INVISIBLE_BYTES).decode()
    return _SPACES.sub(" ", folded) if "  " in folded else folded


def origins(text: str, folded: str) -> Sequence[int]:
    """For each character of `folded`, its offset in `text`."""
    if len(text) == len(folded) and text.isascii():
        return range(len(text))
    origins, previous = [], ""
    for offset, char in enumerate(text):
        for part in _FOLDING[ord(char)]:
            if part != " " or previous != " ":
                origins.append(offset)
            previous = part
    return origins


def in_word(char: str) -> bool:
    category = unicodedata.category(char)
    visible = category in ("Lu", "Ll", "Lo", "Nd", "Mc") and _FOLDING[ord(char)]
    return bool(visible) and not _UNSPACED.match(char)
