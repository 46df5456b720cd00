"""Phone, card, social security and resident ID numbers.

A candidate is a whole run of digit groups. It may hold several numbers, so each shape in turn
claims its part of the run.
"""

import re
from collections.abc import Iterator

from langguard.detectors.pii.context import LABELS, hints
from langguard.detectors.pii.rules import BEFORE, DASHES, SPACES, Rule
from langguard.detectors.pii.shapes import ORDINARY, SHAPES
from langguard.findings import Finding

ENTITIES = ("PHONE_NUMBER", "CREDIT_CARD", "US_SSN", "CN_RESIDENT_ID")

_GAP = f"[{SPACES}{DASHES}./()（）-]"
_AFTER = 20
UNFINISHED = (rf"\d{_GAP}{{1,3}}|[(（]|\+ ",)

_PLAIN = str.maketrans(f"{SPACES}{DASHES}（）", " " * len(SPACES) + "-" * len(DASHES) + "()")
_NOT_DIGITS = str.maketrans("", "", " -./()+_")
_EXTENSION = re.compile(
    r"(?:x|,? (?:x|ext\.?:?|extension) ?|(?:ext\.?|转|分机号?) ?)\d{1,6}\b", re.I | re.A
)
# Chinese lists put no space after `1.`; only the grouping tells what follows from a decimal.
_ORDINAL = re.compile(r"\d\d?\.(?=1[3-9]\d(?:[ -]\d{4}){2}$|0\d{2,3}-\d{7,8}\b)")
_JOINED_BEFORE = re.compile(r"(?:[A-Za-z_]|[A-Za-z_][-.]|\d[,:])\Z")
_JOINED_AFTER = re.compile(
    r"[A-Fa-f]+\b|[A-Za-z]+\d|_\w|-[A-Za-z]+\d|[:,]\d{2,3}\b|%|\.[a-z]+\.[a-z]", re.ASCII
)
_ESCAPE_OR_EMPHASIS = re.compile(r"(?:\\[nrt]|(?<![A-Za-z0-9_])_+)\Z")


def read(text: str, start: int, end: int) -> Iterator[Finding]:
    run = text[start:end]
    if not run.isascii():
        run = run.translate(_PLAIN)
    if ORDINARY.fullmatch(run):
        return
    around = hints(text[:start], text[end:])
    if around.isdisjoint(LABELS):
        run = _without_joined_ends(run, text[:start], text[end:])
    if ordinal := _ORDINAL.match(run):
        run = _blank(run, [ordinal.span()])
    count = len(run.translate(_NOT_DIGITS))
    for entity, fewest_digits, pattern, judge in SHAPES:
        if count < fewest_digits:
            continue
        claimed = []
        for match in pattern.finditer(run):
            left, right = start + match.start(), start + match.end()
            near = around
            if left > start or right < end:
                near = hints(text[max(0, left - BEFORE) : left], text[right : right + _AFTER])
            digits = match[0].translate(_NOT_DIGITS)
            if score := judge(match[0], digits, near):
                claimed.append(match.span())
                count -= len(digits)
                if entity == "PHONE_NUMBER" and (extension := _EXTENSION.match(text, right)):
                    right = extension.end()
                yield Finding(left, right, entity, score)
        if not count:
            return
        if claimed:
            run = _blank(run, claimed)


def is_near_phone_word(before: str) -> bool:
    return not hints(before, "").isdisjoint({"phone", "near phone"})


def _without_joined_ends(run: str, before: str, after: str) -> str:
    """Blank the groups that belong to a hash, an identifier or a longer quantity."""
    joined = run[0].isdigit() and _JOINED_BEFORE.search(before[-2:])
    if joined and not _ESCAPE_OR_EMPHASIS.search(before[-4:]):
        first = run.partition(" ")[0]
        # After a comma, a long group is the next field of a table.
        if before[-1] not in ",:" or len(first) <= 3:
            run = _blank(run, [(0, len(first))])
    if _JOINED_AFTER.match(after) and not _EXTENSION.match(after):
        last = run.rpartition(" ")[2]
        if after[0] not in ",:" or len(last) <= 3:
            run = _blank(run, [(len(run) - len(last), len(run))])
    return run


def _blank(run: str, spans: list[tuple[int, int]]) -> str:
    parts: list[str] = []
    position = 0
    for start, end in spans:
        parts += run[position:start], "_" * (end - start)
        position = end
    return "".join([*parts, run[position:]])


RULES = (
    Rule(
        ENTITIES,
        # A resident ID may end in X.
        rf"(?:[(（]?\+ ?)?[(（]?\d(?:{_GAP}{{0,3}}\d){{6,}}(?:[Xx]\b)?",
        rf"[^\n。<]{{0,{_AFTER}}}",
        read,
    ),
)
