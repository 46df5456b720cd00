"""The ways that personal numbers are written, and how each is scored."""

import re
from collections.abc import Callable
from typing import NamedTuple

from langguard.detectors.pii import validators
from langguard.detectors.pii.rules import LABELLED, POSSIBLE, SHAPED, VERIFIED

Judge = Callable[[str, str, set[str]], float]
"""Takes a value, its digits and the hints around it. 0 means that it is something else."""


class Shape(NamedTuple):
    entity: str
    fewest_digits: int
    pattern: re.Pattern[str]
    judge: Judge


DATE = r"(?:(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d)"
ORDINARY = re.compile(
    rf"\(?(?:{DATE}(?: \d\d?)?|(?:19|20)\d\d ?- ?(?:19|20)\d\d"
    r"|[0-2]\d[03]0-[0-2]\d[03]0|20[0-4]\d[01]\d[0-3]\d[ -]?[0-2]\d{5}|\d{1,2}0{6,}"
    r"|(?:20)?\d\d(?:0\d|1[0-2])[0-3]\d[ -][0-2]\d[0-5]\d[0-5]\d(?:[ .]\d+)?"
    r"|(?:\d{1,6} )?\d{1,3}(?:\.\d{1,3}){3}(?:/\d+)?)"
)
"""Dates, times, spans of either, round numbers, and IP addresses, which have their own rule."""

_ISSUED = re.compile(r"[3-6]\d{12,18}|(?:2[2-7]|8[12])\d{14}|(?:1\d|21)\d{13}")
_AMERICAN = re.compile(r"1?[2-9]\d\d[2-9]\d{6}")
_ARITHMETIC = re.compile(
    r"^(?![0(]\d)[^.]*\.\d+$|\b0\.\d|\.\d+[ /-]+\d+\.|(?:^|[ /-])\d[ /-]+\d(?:$|[ /-])|^[01 ]+$"
    r"|^0?123456789?0?$|^000|000[ .]?000$|^[1-9]\d?(?: \d{3}){2,}$"
)
_DECIMAL = re.compile(r"\+ ?\d+(?: \d{3})*\.\d+(?: ?[-/] ?\d{1,2}| - \d+| \d{1,2})?")
_TYPICAL_GROUPS = re.compile(r"0\d+\D|.*\)|(?:[2-9]\d\d \d{3} |\d\d[ -]\d{4,5}-)\d{4}$")
_DATE_OR_ZIP_CODE = re.compile(rf"\b{DATE}\b|^\d{{5}}-\d{{4}}$")


def _unless_reference(score: float, around: set[str]) -> float:
    return 0 if "reference" in around else score


def _resident_id(value: str, digits: str, around: set[str]) -> float:
    if len(digits) == 18 and validators.is_resident_id(digits):
        return VERIFIED
    if "near resident" in around:
        return _unless_reference(LABELLED, around)
    return _unless_reference(SHAPED if len(digits) == 18 and "card" not in around else 0, around)


def _mistyped_resident_id(value: str, digits: str, around: set[str]) -> float:
    return LABELLED if "resident" in around else 0


def _card(value: str, digits: str, around: set[str]) -> float:
    expected = "near card" in around or "reference" not in around
    plausible = "card" in around or (expected and _ISSUED.fullmatch(digits))
    return VERIFIED if plausible and validators.passes_luhn(digits) else 0


def _mistyped_card(value: str, digits: str, around: set[str]) -> float:
    if "card" in around:
        return LABELLED
    plausible = "near card" in around and "phone" not in around
    plausible = plausible and (digits[0] != "0" or len(digits) == 16)
    plausible = plausible and not digits.endswith("000000")
    return _unless_reference(SHAPED, around) if plausible and len(digits) > 13 else 0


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
    if "phone" in around:
        return LABELLED
    ungrouped = value.lstrip("(+ ") == digits
    addend = ungrouped and ("+ " in value or len(digits) < 10 or digits.endswith("00000"))
    decimal = _DECIMAL.fullmatch(value) and not (len(digits) > 10 and value.index(".") < 5)
    return 0 if addend or decimal or len(digits) < 8 else SHAPED


def _other_phone(value: str, digits: str, around: set[str]) -> float:
    """A number with no telling shape needs words, or a numbering plan, to speak for it."""
    if ORDINARY.fullmatch(value):
        return 0
    if "phone" in around:
        return LABELLED
    ungrouped = value == digits
    if around & {"reference", "log time"} or _ARITHMETIC.search(value):
        return 0
    if ungrouped and len(digits) < 10:
        return 0
    timestamp = ungrouped and digits[0] == "1" and len(digits) != 11
    if "near phone" in around and not timestamp:
        return SHAPED
    if ungrouped and digits[0] != "0":
        score = SHAPED if "personal" in around else POSSIBLE
        return score if _AMERICAN.fullmatch(digits) else 0
    if len(digits) < 9 or " - " in value or _DATE_OR_ZIP_CODE.search(value):
        return 0
    if _TYPICAL_GROUPS.match(value):
        return SHAPED
    # Some country has nearly any nine digits, such as two figures in a table.
    return SHAPED if (len(digits) > 9 or digits[0] == "0") and validators.is_phone(value) else 0


def _shape(entity: str, fewest_digits: int, judge: Judge, *patterns: str) -> Shape:
    # A neighbouring group joined by a dot or a dash makes it part of something longer.
    whole = rf"(?<![\d+])(?<!\d[.-])(?:{'|'.join(patterns)})(?![.-]?\d)"
    return Shape(entity, fewest_digits, re.compile(whole), judge)


_BIRTHDAY = r"(?:0[1-9]|1[0-2])[ -]?(?:0[1-9]|[12]\d|3[01])"
_ID_IN_FOURS = r"[1-8]\d{3}[ -]\d\d(?:19|20)[ -]\d\d[01]\d[ -][0-3]\d{3}[ -]\d[\dXx]"
_CARD = r"\d{4}(?:[ -]?\d{3,4}){2}[ -]?\d{3,5}|\d{4}[ -]\d{6}[ -]\d{4,5}|\d{4}(?:\.\d{4}){3}"
_ODD_CARD = r"\d{4}(?:[ -]\d{4}){3}[ -]\d{1,3}|\d{6} \d{13}|(?:\d{4}[ -]){3}\d\d?"
_SHORT_CARD = r"\d{4}(?:[ -]\d{4}){2}"
_MOBILE = r"1[3-9]\d(?:[ -]?\d{4}[ -]?\d{4}|\.\d{4}\.\d{4}|[ -]\d{3}[ -]\d{5}|\d[ -]\d{4}[ -]\d{3})"
_NEXT_DIGIT = r"(?:(?:[ ./-]| - |[ -]?\((?=\d{1,5}\))|\)[ .-]?)?\d)"

SHAPES = (
    _shape(
        "CN_RESIDENT_ID",
        15,
        _resident_id,
        _ID_IN_FOURS,
        rf"[1-8]\d\d[ -]?\d{{3}}[ -]?(?:19|20)\d\d[ -]?{_BIRTHDAY}[ -]?\d{{3}}[\dXx]",
        rf"[1-8]\d{{7}}{_BIRTHDAY}\d{{3}}",
    ),
    _shape("CN_RESIDENT_ID", 15, _mistyped_resident_id, r"(?:\d[ -]?){14,18}[\dXx]"),
    _shape("CREDIT_CARD", 12, _card, r"\d{12,19}", _ODD_CARD),
    _shape("CREDIT_CARD", 13, _card, _CARD),
    _shape("CREDIT_CARD", 12, _mistyped_card, r"\d{12,19}", rf"(?:{_ODD_CARD})(?![ /]\d)", _CARD),
    _shape("CREDIT_CARD", 12, _mistyped_card, _SHORT_CARD),
    _shape(
        "PHONE_NUMBER",
        7,
        _international,
        r"\+1[ .-]?\(?\d{3}\)?[ .-]?\d{3}[ .-]?\d{4}",
        rf"\+86[ -]?{_MOBILE}",
        # Nothing says where these end, and taking too much is the safer mistake.
        rf"(?:\((?=\+\d+\)))?\+ ?(?:\((?=\d+\)))?[1-9]{_NEXT_DIGIT}{{6,29}}",
    ),
    _shape("PHONE_NUMBER", 11, _phone, rf"(?:(?:(?:00)?86|\((?:00)?86\))[ -]?)?{_MOBILE}"),
    _shape(
        "PHONE_NUMBER",
        10,
        _phone,
        r"(?:(?:00)?1[ .-]?|8 (?=\())?"
        r"(?:\(\d{3}\)[ .-]?\d{3}[ .-]?|\d{3}[ /-]\d{3}-|\d{3}\.\d{3}\.)\d{4}",
    ),
    _shape("US_SSN", 9, _ssn, r"\d{3}[ .-]?\d\d[ .-]?\d{4}"),
    _shape("PHONE_NUMBER", 7, _other_phone, rf"(?:\((?=\d+\)))?\d{_NEXT_DIGIT}{{6,14}}"),
)
"""The most distinctive come first."""
