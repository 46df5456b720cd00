"""Checks the model's addresses: where one really ends, and whether it is one at all."""

import re
from collections.abc import Iterator

from langguard.detectors.pii.postal import WELL_KNOWN
from langguard.detectors.pii.rules import HAN, LETTER
from langguard.detectors.pii.tagger import words
from langguard.detectors.pii.tagger.names import CHINESE_ORGANISATION, ORGANISATION

_STREET_TYPES = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl|terrace"
    "|close|crescent|square|gardens|grove|parkway|pkwy|highway|hwy|circle|trail|row|mews"
)
_PARTS = (
    "apartment|apt|suite|ste|unit|flat|floor|fl|room|building|bldg|block|lot|box|po|no|number|level"
    "|north|south|east|west|northeast|northwest|southeast|southwest|upper|lower|ground|rear|first"
    "|second|third|top|zip|code|postcode|city|county|state|extension|area"
)
_STREET_TYPE = re.compile(rf"\w\.? (?:{_STREET_TYPES})\b", re.I)
_PART = re.compile(f"(?!close)(?:{_STREET_TYPES}|{_PARTS})", re.I)
_WORD = re.compile(f"[{LETTER}0-9]+")
_SIGN_OF_ADDRESS = re.compile(
    rf"\b(?:{_STREET_TYPES}|apt|apartment|suite|ste|rm|unit|flat|box|rue|via|calle|rua|jalan)\b"
    r"|(?:stra(?:ss|ß)e|str\.|weg|platz|gade|gatan|straat|laan)\b|\b[A-Z]{2},? \d{5}\b"
    r"|[路街道巷弄号號栋棟幢室楼樓村]|单元|小区",
    re.I,
)
_FIGURE = re.compile(r"(?<![\w.,/-])\d+(?:[.,]\d+)*(?![\w/-])")
_MEASURE = re.compile(r"\d\.\d|\d,\d{3}\b|\d[ \t]+\d+\Z")
_ONLY_DISTRICTS = re.compile(rf"(?:[{HAN}]{{1,7}}?(?:省|市|县|旗|州|(?<![小社园校])区) ?){{1,4}}")
_STREET_LEVEL = re.compile(r"\d|[路街巷弄号號栋棟幢室楼樓村苑镇]|大道|小区|花园|公寓|胡同")
_INSTITUTION = re.compile(
    rf"(?i:\b(?:{ORGANISATION}|(?:superior|district|supreme) court))\b|{CHINESE_ORGANISATION}"
)
_SHORT_WORDS = ("a", "an", "as", "at", "be", "by", "do", "is", "it", "of", "on", "to", "up")
_LONGEST = 400

# Prose puts a space after a comma, and a table does not.
_BORDER = r"""(?:["']?[,;\t]["']?|["'], ["']?| ?\| ?)"""
_NUMBER = r"-?[$€£¥￥]?\d[\d./:%-]{0,24}+"
_LATER_NUMBER = re.compile(
    rf"""{_BORDER}{_NUMBER}(?=["']?(?:[,;\t\r\n)\]]| ?\||\Z))|\r?\n{_NUMBER}(?=[,;\t|]\S)"""
)
_EARLIER_NUMBERS = re.compile(rf"(?:{_NUMBER}{_BORDER})+(?=\d+[A-Za-z]? |[{HAN}])")
_STATE_AND_ZIP = re.compile(r"(?<=\b[A-Z]{2})\W{1,4}\d{5}(?:-\d{4})?")
_HOUSE_NUMBER = re.compile(r"\d|[号號]")
_CELL_CONTENT = re.compile(r"\w(?:.*[\w)）])?", re.DOTALL)


def without_number_cells(run: str, after: str) -> Iterator[tuple[int, int]]:
    """The spans of an address in a row, without the columns of numbers that the model took too."""
    earlier = _EARLIER_NUMBERS.match(run)
    start = earlier.end() if earlier else 0
    # Until the address has a number, the next one may be its own: `Calle Mayor,12`.
    own = _HOUSE_NUMBER.search(run, start)
    row = run + after
    cells = [
        cell.span()
        for cell in _LATER_NUMBER.finditer(row, own.end() if own else len(row))
        if cell.start() < len(run) and not _STATE_AND_ZIP.fullmatch(row, *cell.span())
    ]
    if not cells:
        yield start, len(run)
        return
    for end, following in [*cells, (len(run), len(run))]:
        if content := _CELL_CONTENT.search(run, start, end):
            yield content.span()
        start = following


def own_length(run: str) -> int:
    """How much of a run is the address, which the model may carry on into the sentence."""
    street = _STREET_TYPE.search(run)
    if not street or len(run) > _LONGEST:
        return len(run)
    # In lower case, only the list of surnames tells a town such as "rocky hill" from prose.
    places = words.TOWN | words.MAJOR_PLACE | (words.SURNAME if run.islower() else 0)
    end = len(run)
    for word in reversed(list(_WORD.finditer(run, street.end()))):
        if not _is_prose(word[0]) or words.listed(word[0]) & places:
            break
        end = len(run[: word.start()].rstrip(" ,"))
    return end


def _is_prose(word: str) -> bool:
    if len(word) < 3:
        return word in _SHORT_WORDS
    return word.islower() and words.is_everyday(word) and not _PART.fullmatch(word)


def is_address(run: str, after: str) -> bool:
    """False for rows of figures, a district alone, an institution, and an address all know."""
    run = run[:_LONGEST].strip()
    if WELL_KNOWN.fullmatch(run):
        return False
    if not _SIGN_OF_ADDRESS.search(run):
        figures = _FIGURE.findall(run)
        if len(figures) > 3 or (len(figures) > 1 and _MEASURE.search(run)):
            return False
    if _STREET_LEVEL.search(run.replace("街道办", "")) or "镇" in after[:4]:
        return True
    return not (_ONLY_DISTRICTS.fullmatch(run) or _INSTITUTION.search(run + after[:4]))
