"""Addresses whose shape is enough: a numbered street, and a British or Canadian postcode."""

import re
from collections.abc import Iterator

from langguard.detectors.pii.rules import SHAPED, Rule
from langguard.findings import Finding

WELL_KNOWN = re.compile(
    r"(?:1[01] Downing Street|1600 Pennsylvania Ave(?:nue)?(?: NW)?|1600 Amphitheatre Parkway"
    r"|(?:1|One) (?:Infinite Loop|Apple Park Way|Microsoft Way)|30 Rockefeller Plaza)"
    r"(?:(?:,| in) (?:London|Washington,? D\.?C\.?|Mountain View|Cupertino|Redmond))?"
)

_DISTRICT = r"\b[A-PR-Y][A-HK-Y]?\d[A-Z\d]?"
_NUMBER_AND_NAME = r"\b\d{1,5}[A-Za-z]? (?:[A-Z][a-z]+ ){1,2}"
UNFINISHED = (f"{_DISTRICT} ", _NUMBER_AND_NAME, r"\d[A-Za-z] ")

# A product and its size, as in "PS5 1TB", or a place in a ranking.
_NO_POSTCODE = re.compile(r".* (?:\d(?:[GT]B|TH|HP|WD|HZ|FA|LB|FT)|1ST|2ND|3RD)")
_NO_STREET = re.compile(r"(?:19|20)\d\d |\w+ (?:The|An?|Best|Top|Wall|Sesame|Silk|Off|Fast) ")


def _read_postcode(text: str, start: int, end: int) -> Iterator[Finding]:
    if not _NO_POSTCODE.fullmatch(text, start, end):
        yield Finding(start, end, "LOCATION", SHAPED)


def _read_street(text: str, start: int, end: int) -> Iterator[Finding]:
    if not _NO_STREET.match(text, start) and not WELL_KNOWN.fullmatch(text, start, end):
        yield Finding(start, end, "LOCATION", SHAPED)


RULES = (
    Rule(("LOCATION",), rf"{_DISTRICT} \d(?:[ABD-HJLNP-UW-Z]{{2}}|[A-Z]\d)\b", "", _read_postcode),
    Rule(
        ("LOCATION",),
        rf"{_NUMBER_AND_NAME}(?:Street|Road|Avenue|Lane|Boulevard|Crescent|Terrace)\b",
        "",
        _read_street,
    ),
)
