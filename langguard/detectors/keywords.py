"""Find any of thousands of terms in one pass, however they are cased, spaced or disguised."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import ahocorasick

from langguard.detectors.normalize import normalize

_SPACES = re.compile("   *")
_NON_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")
# Thai, Lao, Myanmar, Khmer, Chinese, Japanese and Korean put no space around a word.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u11ff\u1780-\u17ff\u2e80-\ufaff\uff66-\uffdc\U00020000-\U0003ffff]"
)
_TYPOGRAPHIC = str.maketrans("’\u2010\u2013", "'--")
_GREEK_OR_CYRILLIC = re.compile("[\u0370-\u052f]+")


class _Folding(dict[int, str]):
    """A table for `str.translate`. Folding one character at a time keeps offsets traceable."""

    def __missing__(self, code: int) -> str:
        folded = "".join(map(self._fold, unicodedata.normalize("NFKD", chr(code)).casefold()))
        if code <= 0xFFFF:
            self[code] = folded
        return folded

    @staticmethod
    def _fold(char: str) -> str:
        plain = " " if char.isspace() else normalize(char).translate(_TYPOGRAPHIC)
        # Some letters, such as Cyrillic en, pass for Latin ones only as capitals.
        return plain if plain.isascii() else normalize(plain.upper()).casefold()


_FOLDING = _Folding()
# The same for ASCII, as bytes, which translate many times faster.
_BYTE_FOLDING = bytes(ord(_FOLDING[code] or " ") if code < 128 else code for code in range(256))
_INVISIBLE_BYTES = bytes(code for code in range(128) if not _FOLDING[code])


def _fold(text: str) -> str:
    if not text.isascii():
        text = _NON_ASCII.sub(lambda run: run[0].translate(_FOLDING), text)
    folded = text.encode().translate(_BYTE_FOLDING, _INVISIBLE_BYTES).decode()
    return _SPACES.sub(" ", folded) if "  " in folded else folded


def _origins(text: str, folded: str) -> Sequence[int]:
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


def _in_word(char: str) -> bool:
    category = unicodedata.category(char)
    visible = category in ("Lu", "Ll", "Lo", "Nd", "Mc") and _FOLDING[ord(char)]
    return bool(visible) and not _UNSPACED.match(char)


class Terms:
    def __init__(self, terms: Iterable[str], *, whole_words: bool) -> None:
        self._whole_words = whole_words
        self._automaton = ahocorasick.Automaton()
        for term in terms:
            if not isinstance(term, str):
                raise TypeError(f"a term must be a string, not {type(term).__name__}")
            if not (folded := _fold(term).strip()):
                raise ValueError("a term must not be empty or invisible")
            self._automaton.add_word(folded, (len(folded), term.isascii()))
        if not len(self._automaton):
            raise ValueError("give at least one term")
        self._automaton.make_automaton()
        self._longest = max(length for length, _ in self._automaton.values())

    def spans(self, text: str) -> list[tuple[int, int]]:
        folded = _fold(text)
        spans: list[tuple[int, int]] = []
        origins: Sequence[int] = ()
        for last, (length, latin) in self._automaton.iter(folded):
            origins = origins or _origins(text, folded)
            start, end = origins[last - length + 1], origins[last] + 1
            # A term may not end inside a character, as `cafe` would in `café`.
            if last + 1 < len(origins) and origins[last + 1] < end:
                continue
            if latin and _GREEK_OR_CYRILLIC.fullmatch(text, start, end):
                continue
            if not (self._splits_word(text, start) or self._splits_word(text, end)):
                spans.append((start, end))
        return spans

    def settled(self, text: str) -> int:
        """Where the first term starts that the end of `text` may be part of."""
        folded = _fold(text)
        for start in range(max(0, len(folded) - self._longest), len(folded)):
            if self._automaton.match(folded[start:]):
                return _origins(text, folded)[start]
        return len(text)

    def _splits_word(self, text: str, at: int) -> bool:
        inside = self._whole_words and 0 < at < len(text)
        return inside and _in_word(text[at - 1]) and _in_word(text[at])
