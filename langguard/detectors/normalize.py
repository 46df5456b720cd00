"""Undo the disguises that leave text readable but defeat a literal match."""

import re
import unicodedata

_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    "\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
_ASCII_CONTROLS = dict.fromkeys([*range(0x09), *range(0x0E, 0x20), 0x7F])
_SURROGATE = re.compile("[\ud800-\udfff]")
# NFKC is quadratic in a run of combining marks, so it gets short pieces, cut at spaces if possible.
_PIECE = re.compile(r".{1,256}(?:\s|\Z)|.{256}", re.DOTALL)

_LATIN_VARIANTS = str.maketrans("ɑɡɩᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ", "agiabcdefghijklmnoprstuvwyz")
_FOREIGN = "аеорсухіјѕԁһӏԛԝкпгАВЕКМНОРСТУХІЈЅαεικνορτυχϲΑΒΕΖΗΙΚΜΝΟΡΤΥΧօսո"
_AS_LATIN = str.maketrans(_FOREIGN, "aeopcyxijsdhlqwknrABEKMHOPCTYXIJSaeikvoptuxcABEZHIKMNOPTYXoun")
_LOOK_ALIKE = re.compile(f"[{_FOREIGN}{''.join(map(chr, _LATIN_VARIANTS))}]")
_WORD = re.compile("[A-Za-z\u0370-\u058f]+")
_DISGUISED = re.compile(f"(?=.*[A-Za-z])[A-Za-z{_FOREIGN}]+")
_REAL_FOREIGN = re.compile(f"(?![{_FOREIGN}])[\u0370-\u058f]")


def normalize(text: str) -> str:
    """Apply NFKC, drop invisible characters and turn look-alike letters into Latin ones.

    Case and white space are kept, and so are real Cyrillic and Greek words. Lone surrogates become
    U+FFFD, so the result can always be encoded. Offsets into it may differ from the original's.
    """
    if text.isascii():
        return text if text.isprintable() else text.translate(_ASCII_CONTROLS)
    text = _SURROGATE.sub("\ufffd", _INVISIBLE.sub("", text))
    if not unicodedata.is_normalized("NFKC", text):
        text = "".join(unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text))
    if not _LOOK_ALIKE.search(text):
        return text
    text = text.translate(_LATIN_VARIANTS)
    if not _REAL_FOREIGN.search(text):
        return text.translate(_AS_LATIN)
    return _WORD.sub(_unmask, text)


def _unmask(word: re.Match[str]) -> str:
    return word[0].translate(_AS_LATIN) if _DISGUISED.fullmatch(word[0]) else word[0]
