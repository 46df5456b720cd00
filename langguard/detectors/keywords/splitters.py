"""What can split a term and leave it readable: inline markup, and gaps in Chinese."""

import re

HAN = "[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
HAN_CHARACTER = re.compile(HAN)

_TAG = "(?i:[abisu]|em|strong|span|mark|code|del|ins|su[bp]|small|font|wbr)"
_MARKUP = re.compile(
    rf"""[\]_<](?:  # One class first, which the engine can scan for.
        (?<=\])(?:\([^()\s]{{0,200}}+\))?
      | (?<=_)(?:(?<![^\W_]_)|(?![^\W_]))
      | (?<=<)(?:/?{_TAG}(?:[ /][^<>\n]{{0,100}}+)?|!--[^<>\n]{{0,100}}+)>
    )""",
    re.VERBOSE,
)
_UNFINISHED_MARKUP = re.compile(
    rf"(?:\]\([^()\s]{{0,200}}+|</?[A-Za-z]{{0,6}}+|<!-?"
    rf"|<(?:/?{_TAG}[ /]|!--)[^<>\n]{{0,100}}+|[\]_])\Z"
)
_LONGEST_MARKUP = 210
# A new clause, paragraph, list item or table cell ends a word, so it is no gap.
_FILLER = r"(?:(?! \| )[^\w\r\n,;:!?，。；：！？、…\u0300-\u036f]|_)"
_GAP = rf"(?:\r?\n|{_FILLER}++)"
_CHINESE_GAP = re.compile(rf"(?<=[^\W_])(?:(?<={HAN}){_GAP}(?=\w)|{_GAP}(?={HAN}))")
_UNFINISHED_GAP = re.compile(rf"(?<=[^\W_])(?:\r?\n?|{_FILLER}++)\Z")


def blanked(text: str, *, chinese: bool) -> str:
    """`text` with an invisible character for each that may be a splitter."""
    for mark in "*~`[":
        text = text.replace(mark, "\0")
    if "]" in text or "_" in text or "<" in text:
        text = _MARKUP.sub(_blank, text)
    if chinese and not text.isascii() and HAN_CHARACTER.search(text):
        text = _CHINESE_GAP.sub(_blank, text)
    return text


def unfinished_markup(text: str) -> int:
    """Where markup starts that more text could complete, or the length of the text."""
    markup = _UNFINISHED_MARKUP.search(text, len(text) - _LONGEST_MARKUP)
    return markup.start() if markup else len(text)


def unfinished_gap(text: str) -> int:
    """Where the characters start that a Chinese one after them would make a gap."""
    gap = _UNFINISHED_GAP.search(text)
    return gap.start() if gap else len(text)


def _blank(match: re.Match[str]) -> str:
    return "\0" * len(match[0])
