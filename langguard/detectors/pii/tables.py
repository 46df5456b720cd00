"""The cells of a CSV, tab-separated or Markdown table, under a heading that says what they are."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from langguard.detectors.pii import records
from langguard.detectors.pii.labelled import BIRTH_DATE, POSTCODE
from langguard.detectors.pii.rules import LABELLED, Rule
from langguard.findings import Finding

_LONGEST_HEADER = 400
_BIRTH = r"dob|date of birth|birth date|birthday|出生日期|生日"
_PHONE = (
    "(?:(?:home|work|cell|mobile) )?(?:phone|telephone|tel|mobile)(?: number)?"
    "|(?:联系)?电话|手机号?码?"
)
_POSTCODE = "zip(?: code)?|post(?:al)? code|邮编"
_CARD = "(?:credit|debit|bank) card(?: number| no)?|card (?:number|no)|(?:银行|信用)卡号?|卡号"
_SSN = "ssn|social security(?: number)?"
_RESIDENT_ID = "身份证号?码?"
_PERSONAL = (
    f"{records.NAME_KEYS}|{_BIRTH}|{_PHONE}|e mail|{records.STREET_KEYS}|{_POSTCODE}"
    f"|{_CARD}|{_SSN}|{_RESIDENT_ID}"
)
_PADDING = ' \r"*'


class _Column(NamedTuple):
    entity: str
    heading: str
    fits: Callable[[str], object]


_COLUMNS = (
    _Column("PERSON", records.NAME_KEYS, records.is_name),
    _Column("PERSON", records.ANY_NAME_KEYS, records.is_contact_name),
    _Column("LOCATION", records.STREET_KEYS, records.is_street),
    _Column("LOCATION", _POSTCODE, partial(re.fullmatch, POSTCODE)),
    _Column("DATE_OF_BIRTH", _BIRTH, partial(re.fullmatch, rf"(?:{BIRTH_DATE})(?:[T ][\d:.Z]+)?")),
    _Column("PHONE_NUMBER", _PHONE, partial(re.fullmatch, r"\+?(?:[ ().-]{0,2}\d){7,15}")),
    _Column("CREDIT_CARD", _CARD, partial(re.fullmatch, r"\d(?:[ -]?\d){11,18}")),
    _Column("US_SSN", _SSN, partial(re.fullmatch, r"\d{3}[ -]?\d\d[ -]?\d{4}")),
    _Column("CN_RESIDENT_ID", _RESIDENT_ID, partial(re.fullmatch, r"\d{14,17}[\dXx]")),
)


def _read(columns: list[_Column], text: str, start: int, end: int) -> Iterator[Finding]:
    header_start = text.rfind("\n", 0, start + 1) + 1
    header_end = text.index("\n", start + 1)
    header = text[header_start:header_end]
    delimiter = max("|\t;,", key=header.count)
    if len(header) >= _LONGEST_HEADER or delimiter not in header:
        return
    headings = [heading.strip(_PADDING) for heading in header.split(delimiter)]
    wanted = [
        (index, column)
        for index, heading in enumerate(headings)
        for column in columns
        if re.fullmatch(records.any_gap(column.heading), heading, re.I)
    ]
    cell = re.compile(rf'(?:^|[{delimiter}])( ?"[^"]*"(?![^{delimiter}\r])|[^{delimiter}]*)')
    position = header_end + 1
    for row in text[position:].split("\n") if wanted else ():
        # The space gives a row that starts with the delimiter its empty first cell.
        cells = list(cell.finditer(f" {row}"))
        for index, column in wanted if len(cells) == len(headings) else ():
            value = cells[index][1].strip(_PADDING)
            if value and column.fits(value):
                left = position + row.index(value, max(0, cells[index].start(1) - 1))
                yield Finding(left, left + len(value), column.entity, LABELLED)
        position += len(row) + 1


def rule(entities: frozenset[str]) -> Rule:
    """The candidate is the whole table, so a stream waits for its end with the header in sight."""
    columns = [column for column in _COLUMNS if column.entity in entities]
    heading = rf'(?:^|[\n,;\t]|\| *)["*]{{0,2}}(?i:{records.any_gap(_PERSONAL)})["*]{{0,2}}'
    header = rf"{heading}(?:(?:[,;\t][^ \n]| *\|)[^\n]*|\r?)\n"
    return Rule(
        tuple(column.entity for column in columns),
        rf"{header}(?:[^\n,;|\t]*[,;|\t][^\n]*\n)*",
        r"[^\n]*",
        partial(_read, columns),
        behind=_LONGEST_HEADER,
        longest_label=_LONGEST_HEADER,
    )
