"""International bank account numbers."""

import re
from collections.abc import Iterator

from langguard.detectors.pii.rules import LABELLED, SPACES, VERIFIED, Rule
from langguard.detectors.pii.validators import is_iban
from langguard.findings import Finding

_GAP = f"[{SPACES}-]"
_HEAD = r"\b[A-Za-z]{2}\d\d"
UNFINISHED = (f"{_HEAD}(?:{_GAP}?[A-Za-z0-9]){{0,8}}{_GAP}?",)

_GROUP = re.compile("[A-Za-z0-9]+")
_DIGEST = re.compile("[0-9a-f]{32}|[0-9a-f]{8}-[0-9a-f]{4}-.*")
_BANK_WORD = re.compile(r"iban|account|acct|bank|transfer|\bwire|账[号户]|银行", re.I)
_SHORTEST, _LONGEST = 15, 34


def _read(text: str, start: int, end: int) -> Iterator[Finding]:
    if _DIGEST.match(text, start):
        return
    # The words after an IBAN look like more groups, so each possible end is tried.
    value, position, readings = "", start, []
    while (group := _GROUP.match(text, position)) and len(value := value + group[0]) <= _LONGEST:
        if len(value) >= _SHORTEST and sum(map(str.isdigit, value)) >= 8:
            readings.append((value, group))
        position = group.end() + 1
    for value, group in reversed(readings):
        if is_iban(value):
            yield Finding(start, group.end(), "IBAN_CODE", VERIFIED)
            return
    ends = [group.end() for _, group in readings if not group[0].isalpha()]
    if ends and _BANK_WORD.search(text, 0, start):
        yield Finding(start, ends[-1], "IBAN_CODE", LABELLED)


RULES = (
    Rule(
        ("IBAN_CODE",),
        f"{_HEAD}(?:{_GAP}?[A-Za-z0-9]{{4}}){{2}}",
        f"(?:{_GAP}?[A-Za-z0-9]){{0,27}}{_GAP}?",
        _read,
    ),
)
