"""The parts of a claim that cannot be paraphrased: proper names and code identifiers."""

import re
from collections.abc import Container

from langguard.detectors.grounding import lexicon, words

_CAPITALISED = r"[A-ZÀ-Þ][A-Za-zÀ-ɏ]{1,40}"
_NAME = re.compile(rf"(?<![A-Za-zÀ-ɏ]){_CAPITALISED}(?:[ -]{_CAPITALISED}){{0,5}}")
# After these, a capital may only mark a beginning.
_OPENING = re.compile(r"""(?:^|[:.!?|"“(*]|\s[-–—])[\s*_"'“]*$""")
_HEADING = re.compile(r"^[^:]{1,60}:|^[^.,]{1,80}$(?<![。a-z]{12})")
_CHINESE_NAME = re.compile(
    r"《([^《》]{1,30})》|([\u4e00-\u9fff]{2})(?:公司|集团|大学|银行|教授|博士|先生|女士)"
)
_CHINESE_PLACE = re.compile("|".join(lexicon.CHINESE_PLACES.split()))
_IDENTIFIER = re.compile(
    r"""`[^`\n]{1,200}` | https?://[^\s)\]>]{1,300} | (?<![\w-])--[a-z][\w-]{1,60}
    | \b(?:[A-Za-z]\w{0,60}_\w{1,60} | [A-Za-z_][\w.]{1,80}\(\) | [A-Z]{1,5}-?\d\w{0,30})""",
    re.VERBOSE | re.ASCII,
)
_PART = re.compile(r"\b[a-z_]\w+|(?<=[a-z]-)\d+", re.ASCII)
_LITERAL = re.compile(r"""(["']).{0,200}?\1|(?<!\S)#.*""")
_MEMBER = re.compile(r"(?<![\w.])(\w+)\.(\w+)(?:\(([^()]{0,300}))?", re.ASCII)
_KEYWORD = re.compile(r"\b(\w+)=(?!=)", re.ASCII)
_BUILT_IN = frozenset({"true", "false", "none", "null", "http", "https", "www", "print", "import"})


def find_names(text: str) -> set[str]:
    """Capitalised words that are neither a sentence's first nor part of a heading."""
    heading = _HEADING.match(text)
    is_title = heading and (heading[0].endswith(":") or _is_title(heading[0]))
    names = set()
    for match in _NAME.finditer(text, heading.end() if heading and is_title else 0):
        name = match[0]
        if _OPENING.search(text[max(match.start() - 6, 0) : match.start()]):
            name = name.partition(" ")[2]
        if name == "May" or not words.is_general(name):
            names.add(name)
    if text.isascii():
        return names
    names.update(_CHINESE_PLACE.findall(text))
    for title, owner in _CHINESE_NAME.findall(text):
        if title or (all(map(words.stem, owner)) and not words.is_general(owner)):
            names.add(title or owner)
    return names


def _is_title(line: str) -> bool:
    return line.isascii() and all(not word.islower() for word in line.split() if len(word) > 4)


def find_identifiers(text: str) -> tuple[set[str], str]:
    """The lower-case parts of the code, links and model numbers in `text`, and the rest of it."""
    code = _LITERAL.sub(" ", " ".join(_IDENTIFIER.findall(text)).lower())
    return set(_PART.findall(code)) - _BUILT_IN, _IDENTIFIER.sub(" ", text)


def used_members(code: str, known: Container[str]) -> set[str]:
    """The attributes and keywords that `code` uses on `known` objects.

    An example may name its own variables and call other libraries, so nothing else is checked.
    """
    return {
        name
        for owner, member, arguments in _MEMBER.findall(_LITERAL.sub(" ", code.lower()))
        if owner in known and not owner.isdigit()
        for name in (member, *_KEYWORD.findall(arguments))
    }
