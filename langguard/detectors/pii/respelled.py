"""Numbers that a line break or a URL's escapes have cut up."""

import re
from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import unquote

from langguard.detectors.pii import numbers
from langguard.detectors.pii.context import hints
from langguard.detectors.pii.rules import BEFORE, LABELLED, VERIFIED, Rule
from langguard.findings import Finding

_GROUPS = r"\d(?:[ ().-]{0,2}\d)*"
_BREAK = r"[ ).-]{0,2}\r?\n {0,2}"
_ESCAPE = "%2[089BDEbde]"
UNFINISHED = (rf"\d{_BREAK}", r"\d[ ).-]{0,2}\r")

_LINE_END = re.compile(r" ?\r?\n *")
# Two lines of a list of figures must not become one number, so only exact shapes count.
_WHOLE = re.compile(
    r"""(?P<american>(?:\+?1[ -])?(?:\(\d{3}\)[ ]?|\d{3}-)\d{3}-\d{4} | \d{3}\.\d{3}\.\d{4})
      | (?P<phone>(?:\+86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4} | (?:\+1[ ])?\d{3}[ ]\d{3}[ ]\d{4}
          | (?:0|\+44[ ]?)[1-9](?:[ -]?\d){9} | 0[3-9]\d\d-\d{8})
      | \d{4}(?:[ -]\d{4}){3} | \d{15,19} | \d{17}[Xx]
    """,
    re.VERBOSE,
)
_LINE = re.compile(r"\S(?:.*\S)?")
_CARD = re.compile(
    r"(?:\d{4}(?:[ -]\d{4}){3}(?:[ -]\d{3})?|\d{4}[ -]\d{6}[ -]\d{4,5}|\d{6} \d{13})\b|\d{15,19}\Z"
)


def _read_wrapped_cards(text: str, start: int, end: int) -> Iterator[Finding]:
    """An expiry date may follow a card. Among more lines of figures, it needs a word for cards."""
    lines = list(_LINE.finditer(text, start, end))
    if len(lines) > 2 and "near card" not in hints(text[:start], ""):
        return
    taken = start
    for first, second in pairwise(lines):
        if first.start() >= taken and (found := _wrapped_card(text, first, second)):
            taken = found.end
            yield found


def _wrapped_card(text: str, first: re.Match[str], second: re.Match[str]) -> Finding | None:
    if _CARD.match(second[0]):
        return None
    before = text[max(0, first.start() - BEFORE) : first.start()]
    # If the first line could be a whole card, only the checksum can add to it.
    needed = VERIFIED if _CARD.match(first[0]) else LABELLED
    for head in first[0], f"{first[0]} ":
        card = _CARD.match(head + second[0])
        if not card or card.end() <= len(head):
            continue
        mended = before + card[0]
        for found in numbers.read(mended, len(before), len(mended)):
            if found.entity == "CREDIT_CARD" and found.score >= needed:
                end = second.start() + found.end - len(before) - len(head)
                if end > second.start():
                    return found._replace(start=first.start(), end=end)
    return None


def _read_wrapped(text: str, start: int, end: int) -> Iterator[Finding]:
    yield from _read_wrapped_cards(text, start, end)
    lines = _LINE_END.split(text[start:end])
    if len(lines) != 2 or _WHOLE.fullmatch(lines[0]) or _WHOLE.fullmatch(lines[1]):
        return
    for joined in "".join(lines), " ".join(lines):
        if not (shape := _WHOLE.fullmatch(joined)):
            continue
        mended = text[:start] + joined + text[end:]
        for found in numbers.read(mended, start, start + len(joined)):
            is_phone = found.entity == "PHONE_NUMBER"
            is_announced = shape["phone"] and numbers.is_near_phone_word(text[:start])
            if (shape["american"] or is_announced) if is_phone else found.score == VERIFIED:
                yield found._replace(start=start, end=end)
                return


def _read_escaped(text: str, start: int, end: int) -> Iterator[Finding]:
    pieces = list(re.finditer("%..|.", text[start:end]))
    plain = unquote(text[start:end])
    first = len(plain) - len(plain.lstrip(" -.)"))
    last = len(plain.rstrip(" -.()+"))
    if sum(map(str.isdigit, plain)) < 7:
        return
    for found in numbers.read(text[:start] + plain + text[end:], start + first, start + last):
        left = pieces[found.start - start]
        right = pieces[min(found.end - start, len(pieces)) - 1]
        yield found._replace(start=start + left.start(), end=start + right.end())


RULES = (
    Rule(numbers.ENTITIES, rf"[+(]?{_GROUPS}(?:{_BREAK}{_GROUPS})+(?:[Xx]\b)?", "", _read_wrapped),
    Rule(
        numbers.ENTITIES,
        rf"(?:\d[\d-]*)?(?:{_ESCAPE})+\d(?:{_ESCAPE}|[\d-])*",
        "%?2?",
        _read_escaped,
    ),
)
