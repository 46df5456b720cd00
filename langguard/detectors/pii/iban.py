"""International bank account numbers."""

import re
from collections.abc import Iterator

from langguard.detectors.pii.rules import LABELLED, SPACES, VERIFIED, Rule
from langguard.detectors.pii.validators import has_iban_length, is_iban, is_iban_country
from langguard.findings import Finding

_BREAK = r"(?:[ -]?\r?\n {0,2})"
_GAP = f"(?:{_BREAK}|[{SPACES}-])"
_PART_OF_GAP = rf"[{SPACES}\r\n-]{{0,5}}"
_HEAD = r"\b[A-Za-z]{2}\d\d"
UNFINISHED = (f"{_HEAD}(?:{_GAP}?[A-Za-z0-9]){{0,8}}{_PART_OF_GAP}",)

_START = re.compile(_HEAD, re.ASCII)
_GROUP = re.compile(f"{_GAP}?([A-Za-z0-9]+)")
_DIGEST = re.compile("[0-9a-f]{32}|[0-9a-f]{8}-[0-9a-f]{4}-.*")
_BANK_WORD = re.compile(r"iban|account|acct|bank|transfer|\bwire|账[号户]|银行", re.I)
_SHORTEST, _LONGEST = 15, 34


def _read(text: str, start: int, end: int) -> Iterator[Finding]:
    # A code such as FY24 may open the candidate, just before the IBAN.
    for head in _START.finditer(text, start, end + len("E89")):
        is_labelled = head.start() == start and bool(_BANK_WORD.search(text, 0, start))
        if (is_labelled or is_iban_country(head[0][:2])) and not _DIGEST.match(text, head.start()):
            yield from _read_from(text, head.start(), is_labelled=is_labelled)


def _read_from(text: str, start: int, *, is_labelled: bool) -> Iterator[Finding]:
    # The words after an IBAN look like more groups, so each possible end is tried.
    value, position, readings = "", start, []
    while (group := _GROUP.match(text, position)) and len(value := value + group[1]) <= _LONGEST:
        if len(value) >= _SHORTEST and sum(map(str.isdigit, value)) >= 8:
            readings.append((value, group))
        position = group.end()
    for value, group in reversed(readings):
        if is_iban(value):
            yield Finding(start, group.end(), "IBAN_CODE", VERIFIED)
            return
    # With no checksum, only the country's length shows that the next line belongs to it.
    ends = [
        group.end()
        for value, group in readings
        if not group[1].isalpha()
        and (has_iban_length(value) or "\n" not in text[start : group.end()])
    ]
    if is_labelled and ends:
        yield Finding(start, ends[-1], "IBAN_CODE", LABELLED)


RULES = (
    Rule(
        ("IBAN_CODE",),
        f"{_HEAD}(?:{_GAP}?(?:[A-Za-z0-9]{_BREAK}?){{3}}[A-Za-z0-9]){{2}}",
        f"(?:{_GAP}?[A-Za-z0-9]){{0,35}}{_PART_OF_GAP}",
        _read,
    ),
)
