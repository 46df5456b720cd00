"""Phone, card, social security and resident ID numbers.

A candidate is a whole run of digit groups. It may hold several numbers, so each shape in turn
claims its part of the run, the most distinctive first.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from langguard.detectors.pii import validators
from langguard.detectors.pii.context import hints
from langguard.detectors.pii.rules import (
    BEFORE,
    DASHES,
    LABELLED,
    POSSIBLE,
    SHAPED,
    SPACES,
    VERIFIED,
    Rule,
)
from langguard.findings import Finding

_GAP = f"[{SPACES}{DASHES}./()（）-]"
_OPENING = r"(?:[(（]?\+ ?)?[(（]?"
_EXTENSION = r"(?:,? ?(?i:x|ext\.?:?|extension|转|分机号?) ?\d{1,6})"
UNFINISHED = (rf"\d{_GAP}{{1,3}}|[(（]|\+ ",)

_PLAIN = str.maketrans(f"{SPACES}{DASHES}（）", " " * len(SPACES) + "-" * len(DASHES) + "()")
_NOT_DIGITS = str.maketrans("", "", " -./()+")
_DATE = r"(?:(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d)"
_ORDINARY = re.compile(
    rf"\(?(?:{_DATE}(?: \d\d?)?|(?:19|20)\d\d ?- ?(?:19|20)\d\d|\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?:/\d+)?)"
)
_JOINED_BEFORE = re.compile(r"(?:[A-Za-z_]|[A-Za-z][-.]|\d[,:])\Z")
_JOINED_AFTER = re.compile(r"[A-Fa-f]+\b|[A-Za-z]+\d|_\w|-[A-Za-z]+\d|[:,]\d{2,3}\b|%", re.ASCII)
_ESCAPE = re.compile(r"(?:\\[nrt]|(?<![A-Za-z0-9])_+)\Z")
_LABELS = {"phone", "card", "ssn", "resident"}


class _Shape(NamedTuple):
    entity: str
    fewest_digits: int
    pattern: re.Pattern[str]
    score: Callable[[str, str, set[str]], float]
    """Takes the value, its digits and the hints around it."""


def _shape(
    entity: str, fewest_digits: int, pattern: str, score: Callable[[str, str, set[str]], float]
) -> _Shape:
    # A neighbouring group joined by a dot or a dash makes it part of something longer.
    whole = rf"(?<![\d+])(?<!\d[.-])(?:{pattern})(?![.-]?\d)"
    return _Shape(entity, fewest_digits, re.compile(whole), score)


def _unless_reference(score: float, around: set[str]) -> float:
    return 0 if "reference" in around else score


def _resident_id(value: str, digits: str, around: set[str]) -> float:
    if len(digits) == 18 and validators.is_resident_id(digits):
        return VERIFIED
    if "near resident" in around:
        return _unless_reference(LABELLED, around)
    return _unless_reference(SHAPED if len(digits) == 18 and "card" not in around else 0, around)


def _labelled(label: str) -> Callable[[str, str, set[str]], float]:
    return lambda value, digits, around: LABELLED if label in around else 0


_ISSUED = re.compile(r"[3-6]\d{12,18}|(?:2[2-7]|8[12])\d{14}|(?:1\d|21)\d{13}")


def _valid_card(value: str, digits: str, around: set[str]) -> float:
    plausible = "card" in around or (_ISSUED.fullmatch(digits) and "reference" not in around)
    return VERIFIED if plausible and validators.is_card(digits) else 0


def _mistyped_card(value: str, digits: str, around: set[str]) -> float:
    if "card" in around:
        return LABELLED
    if "near card" in around and "phone" not in around and digits[0] in "23456":
        return _unless_reference(SHAPED, around)
    return 0


def _ssn(value: str, digits: str, around: set[str]) -> float:
    if "ssn" in around:
        return LABELLED
    if around & {"phone", "reference"}:
        return 0
    if "near ssn" in around or value[3] == value[6] == "-":
        return SHAPED
    return SHAPED if len(value) == 11 and validators.is_ssn(value) else 0


def _phone(value: str, digits: str, around: set[str]) -> float:
    return LABELLED if "phone" in around else _unless_reference(SHAPED, around)


def _international(value: str, digits: str, around: set[str]) -> float:
    decimal = value.count(".") == 1 and value.index(".") < 3 and len(digits) < 11
    return 0 if decimal or not 8 <= len(digits) <= 16 else _phone(value, digits, around)


_DECIMAL = re.compile(r"\d\.\d|\b\d+\.\d+\b")
_SMALL_NUMBERS = re.compile(r"(?:^|[ /-])\d[ /-]+\d(?:$|[ /-])| - |^[01 ]+$|^0?123456789?0?$")
_BARE_AMERICAN = re.compile(r"1?[2-9]\d\d[2-9]\d{6}")


def _other_phone(value: str, digits: str, around: set[str]) -> float:
    """A number with no telling shape needs words, or a numbering plan, to speak for it."""
    if not 7 <= len(digits) <= 15 or _ORDINARY.fullmatch(value):
        return 0
    if "phone" in around:
        return LABELLED
    if "reference" in around or value.count(".") == 1 or _SMALL_NUMBERS.search(value):
        return 0
    bare = value == digits
    if digits.endswith("00000") or digits.startswith("000") or (bare and len(digits) < 10):
        return 0
    if "near phone" in around and not (bare and digits[0] == "1" and len(digits) != 11):
        return SHAPED
    if bare and digits[0] != "0":
        return POSSIBLE if _BARE_AMERICAN.fullmatch(digits) else 0
    if not 9 <= len(digits) <= 14 or _DATES.search(value):
        return 0
    if not bare and value.startswith(("0", "(")):
        return SHAPED
    return SHAPED if validators.is_phone(value) else 0


_DATES = re.compile(_DATE)
_BIRTHDAY = r"(?:0[1-9]|1[0-2])[ -]?(?:0[1-9]|[12]\d|3[01])"
_CARD = r"\d{4}(?:[ -]?\d{3,4}){2}[ -]?\d{3,5}|\d{4}[ -]\d{6}[ -]\d{4,5}|\d{4}(?:\.\d{4}){3}"
_LONG_CARD = r"\d{12,19}|\d{4}(?:[ -]\d{4}){3}[ -]\d{1,3}|\d{6} \d{13}|(?:\d{4}[ -]){3}\d\d?"
_SHAPES = (
    _shape(
        "CN_RESIDENT_ID",
        15,
        rf"[1-8]\d{{5}}[ -]?(?:(?:19|20)\d\d[ -]?{_BIRTHDAY}[ -]?\d{{3}}[\dXx]|\d\d{_BIRTHDAY}\d{{3}})",
        _resident_id,
    ),
    _shape("CN_RESIDENT_ID", 15, r"(?:\d[ -]?){14,18}[\dXx]", _labelled("resident")),
    _shape("CREDIT_CARD", 12, _LONG_CARD, _valid_card),
    _shape("CREDIT_CARD", 13, _CARD, _valid_card),
    _shape("CREDIT_CARD", 12, rf"(?:{_LONG_CARD})(?![ /]\d)|{_CARD}", _mistyped_card),
    _shape(
        "PHONE_NUMBER",
        11,
        r"(?:\(?(?:\+|00)?86\)?[ -]?)?1[3-9]\d(?:[ -]?\d{4}[ -]?\d{4}|\.\d{4}\.\d{4}|[ -]\d{3}[ -]\d{5})",
        _phone,
    ),
    _shape(
        "PHONE_NUMBER",
        10,
        r"(?:(?:\+|00)?1[ .-]?)?(?:\(\d{3}\)[ -]?\d{3}[ .-]?|\d{3}[ /-]\d{3}-|\d{3}\.\d{3}\.)\d{4}",
        _phone,
    ),
    _shape("PHONE_NUMBER", 8, r"\(?\+ ?\(?[1-9](?:[ ./()-]{0,3}\d){7,15}", _international),
    _shape("US_SSN", 9, r"\d{3}[ .-]?\d\d[ .-]?\d{4}", _ssn),
    _shape("PHONE_NUMBER", 7, r"(?:\((?=\d+\)))?\d(?:[ ./()-]{0,3}\d){6,14}", _other_phone),
)
_RUN = re.compile(rf"[ ./()+\d-]+(?:[Xx](?!\d))?")
_EXTENDED = re.compile(_EXTENSION)


def _read(text: str, start: int, end: int) -> Iterator[Finding]:
    run = text[start:end] if text.isascii() else text[start:end].translate(_PLAIN)
    if _ORDINARY.fullmatch(run):
        return
    run = _RUN.match(run)[0]  # type: ignore[index]
    around = hints(text[:start], text[end:])
    run = _without_joined_ends(run, text[:start], text[start + len(run) :], around)
    count = len(run.translate(_NOT_DIGITS))
    for entity, fewest_digits, pattern, judge in _SHAPES:
        if count < fewest_digits:
            continue
        claimed = []
        for match in pattern.finditer(run):
            left, right = start + match.start(), start + match.end()
            near = around
            if left > start or right < start + len(run):
                near = hints(text[max(0, left - BEFORE) : left], text[right : right + 16])
            digits = match[0].translate(_NOT_DIGITS)
            if score := judge(match[0], digits, near):
                claimed.append(match.span())
                count -= len(digits)
                if entity == "PHONE_NUMBER" and (extension := _EXTENDED.match(text, right, end)):
                    right = extension.end()
                yield Finding(left, right, entity, score)
        if claimed:
            run = _blank(run, claimed)


def _without_joined_ends(run: str, before: str, after: str, around: set[str]) -> str:
    """Blank the groups that belong to a hash, an identifier or a longer quantity."""
    if around & _LABELS:
        return run
    if run[0].isdigit() and _JOINED_BEFORE.search(before[-2:]) and not _ESCAPE.search(before[-4:]):
        first = run.partition(" ")[0]
        if before[-1] not in ",:" or len(first) <= 3 or "." in first[:4]:
            run = _blank(run, [(0, len(first))])
    if _JOINED_AFTER.match(after) and not _EXTENDED.match(after):
        last = run.rpartition(" ")[2]
        if after[0] not in ",:" or len(last) <= 3:
            run = _blank(run, [(len(run) - len(last), len(run))])
    return run


def _blank(run: str, spans: list[tuple[int, int]]) -> str:
    parts, position = [], 0
    for start, end in spans:
        parts += run[position:start], "_" * (end - start)
        position = end
    return "".join([*parts, run[position:]])


RULES = (
    Rule(
        ("PHONE_NUMBER", "CREDIT_CARD", "US_SSN", "CN_RESIDENT_ID"),
        rf"{_OPENING}\d(?:{_GAP}{{0,3}}\d){{6,}}(?:{_EXTENSION}|[Xx])?",
        r"[^\n。<]{0,16}",
        _read,
    ),
)
