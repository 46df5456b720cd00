"""Places that small models overlook: well-known ones, postcodes and the lines of an address."""

import re
from collections.abc import Iterator

from langguard.detectors.pii.addresses import STREETS, end_of_address
from langguard.detectors.pii.lexicon import PLACES
from langguard.detectors.pii.rules import CAPITAL, LABELLED, LETTER, SHAPED
from langguard.findings import Finding

_LONGEST_ADDRESS = 200
_WORDS = re.compile(rf"(?<![\w./@-])(?=([{LETTER}]++)((?: [{LETTER}]++){{0,2}})(?![\w/@]|\.\w))")
_FIRST_WORDS = frozenset(place.split()[0] for place in PLACES)
_POSTCODE = re.compile(
    r"(?:(?i:\b(?:zip(?:[ _]?code)?|post(?:al)?[ _]?code)(?: is)?)|邮编|邮政编码)[\"' :：是为]{0,4}"
    r"([A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z][A-Z\d]|\d{2,6}[ -]\d{2,4}|\d{3,6}(?: ?[A-Z]{2})?)(?![!-~]?\d)"
)
_UNIT = r"(?i:apt|apartment|suite|flat)\.? #?\d{1,5}[A-Z]?\b"
_POSTAL = re.compile(
    rf"\b(?:(?i:{STREETS}|box)\b|{_UNIT}|[A-Z]{{2}} \d{{5}}\b|[A-Z]{{1,2}}\d\d? \d[A-Z]{{2}}\b)"
    r"|^(?:PSC|Unit)"
)
_NAME = rf"[{CAPITAL}][{LETTER}-]{{2,30}}+"
_OPENING = re.compile(
    rf"(?<![\w.,$-])(?:(?P<sure>{_UNIT}|[ADF]PO A[AEP] \d{{5}}"
    rf"|\d{{1,4}},? (?:rue|avenue|boulevard|ul\.) (?:[a-z]{{2,3}} ){{0,2}}{_NAME}"
    rf"|(?:\d{{1,6}},? )?(?:Via|Viale|Rua|[Rr]ue|Calle|Avenida|Piazza|ul\.)"
    rf"(?: [a-z]{{2,5}}){{0,2}}(?: {_NAME}){{1,3}},? \d{{1,4}}\b)"
    rf"|(?:\d{{1,6}}[A-Za-z]? ){{1,2}}[{CAPITAL}]|(?:P\.?O\.? Box|PSC|Unit) \d\d"
    rf"|(?P<street>{_NAME})(?<=[a-zäß]{{6}}) \d{{1,4}}\b)"
)
_LAST_LINE = re.compile(rf"(?:[ ,]{{0,3}}\n){{1,2}}[ >]{{0,8}}(?:{_NAME} ){{1,3}}\d{{4,6}}$", re.M)


def find(prose: str) -> Iterator[Finding]:
    yield from _addresses(prose)
    yield from _well_known(prose)
    for postcode in _POSTCODE.finditer(prose):
        yield Finding(*postcode.span(1), "LOCATION", LABELLED)


def _addresses(prose: str) -> Iterator[Finding]:
    stop = 0
    for opening in _OPENING.finditer(prose):
        if (start := opening.start()) < stop:
            continue
        # `Søndergade 52` is an address and `Solution 2` is not, whatever follows.
        if opening["street"] and not _POSTAL.search(opening[0]):
            continue
        window = prose[start : start + _LONGEST_ADDRESS]
        end = end_of_address(window, len(opening["sure"] or ""))
        stop = start + end
        if opening["sure"] or _POSTAL.search(window, 0, end):
            if last_line := _LAST_LINE.match(window, end):
                stop = start + last_line.end()
            yield Finding(start, stop, "LOCATION", LABELLED)


def _well_known(prose: str) -> Iterator[Finding]:
    uncased = prose.islower()
    for words in _WORDS.finditer(prose):
        if words[1].lower() not in _FIRST_WORDS or not (uncased or words[1][0].isupper()):
            continue
        parts = (words[1] + words[2]).split()
        for count in range(len(parts), 0, -1):
            if (name := " ".join(parts[:count])).lower() in PLACES:
                yield Finding(words.start(), words.start() + len(name), "LOCATION", SHAPED)
                break
