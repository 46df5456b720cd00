"""Street addresses in Latin letters."""

import re
from collections.abc import Iterator

from langguard.detectors.pii.lexicon import FUNCTION_WORDS, PARTICLES
from langguard.detectors.pii.names import words_at
from langguard.detectors.pii.rules import (
    CAPITAL,
    COLON,
    LABELLED,
    LETTER,
    NEXT_CELL,
    SAME_PHRASE,
    VERB_GAP,
    Rule,
)
from langguard.findings import Finding

_ABBREVIATIONS = "st|ave|rd|blvd|dr|ln|ct|pl|sq|hwy|pkwy|apt|ste|fl|bldg|str|ul|no|p\\.o|[a-z]"
STREETS = (
    "street|st|avenue|ave|road|rd|boulevard|blvd|drive|dr|lane|ln|court|ct|place|pl|square|sq|way"
    "|highway|hwy|parkway|pkwy|terrace|circle|crescent|close|trail|plaza|alley|gardens|broadway"
    "|turnpike|expressway|freeway|esplanade|parade|grove|mews|heights|junction|crossing|wharf"
    "|rue|rua|calle|avenida|via|ul|utca"
    "|[^\\W\\d]{0,20}(?:stra(?:ss|ß)e|straat|gatan|vägen|weg|vej|veien|katu|gade|gasse|laan|platz)"
)
_STREET = re.compile(rf"\b(?:{STREETS}|apt|apartment|suite|flat|box)\b", re.I)
_LOWER_CASE_STREET = re.compile(
    rf"\d{{1,6}}[a-z]? ((?:[a-z0-9]+ ){{1,3}}?)(?:{STREETS})\b(?!-)"
    r"(?:,? (?:apt|unit|suite|flat)\.? \w+)?(?:,?(?: [a-z]+,?){1,4} \d{5}\b)?"
)
_TOKEN = re.compile(
    rf"(?P<gap>[ ,]{{0,3}}\r?\n[ ,>]{{0,8}}|,? {{1,2}}|,|)"
    rf"(?P<word>(?i:{_ABBREVIATIONS})\.(?=[ ,])|#?[{LETTER}0-9]++(?:[-/'’][{LETTER}0-9]+)*+)"
    rf"(?![:@_(=]|\.[{LETTER}0-9]| (?i:number|name|address):)"
)
_JOINING = PARTICLES | {"des", "do", "upon", "apt", "apt.", "suite", "unit"}
_HOUSE = re.compile(
    rf"\b\d{{1,6}}[A-Za-z]?,? [{CAPITAL}][{LETTER}.]|[{LETTER}]{{3}}\.? \d{{1,5}}[A-Za-z]?\b"
)
_LINE_END = re.compile(r" *(?:[\r\n.,?!\"']|\Z)")
_POSTCODE = re.compile(r"[A-Za-z],? \d{4,5}\b|\b\d{5} [A-Z]|\d \d[A-Z]{2}\b")
_NOT_POSTAL = re.compile(r"(?:ip|ipv\d|mac|memory|e-?mail|web|wallet|base|server)[ _]?\Z", re.I)
_ONLY_FOR_HOMES = re.compile(
    "address|addr|street|(?:liv|resid)\\w+ [ao]|residence|ship|地址|住址", re.I
)


def end_of_address(text: str, position: int) -> int:
    """Follow capitalised words and numbers. A further line needs a postcode, or no other words."""
    end = line_start = position
    first_line = True
    while token := _TOKEN.match(text, position):
        word, position = token["word"], token.end()
        if "\n" in token["gap"]:
            first_line, line_start = False, end
        if word in _JOINING:
            continue
        if word[0].islower() or (word.lower() in FUNCTION_WORDS and not _is_code(word)):
            break
        end = position
    if not (first_line or _LINE_END.match(text, end) or _POSTCODE.search(text, line_start, end)):
        end = line_start
    return end - (text[end - 1] == ".")


def _is_code(word: str) -> bool:
    """Such as the states `IN` and `OR`, or the `City` of New York City."""
    return (word.isupper() and word != "I") or word in ("City", "State", "Mobile")


def _read(text: str, start: int, end: int) -> Iterator[Finding]:
    if _NOT_POSTAL.search(text, max(0, start - 8), start):
        return
    position = end - 1
    addressee = words_at(text, position)
    if addressee and not _STREET.search(text, position, addressee[-1].end()):
        following = _TOKEN.match(text, addressee[-1].end())
        if following and following["gap"] != " " and following["word"][0].isdigit():
            position = following.start("word")
    street = _LOWER_CASE_STREET.match(text, position)
    if street and FUNCTION_WORDS.isdisjoint(street[1].split()):
        stop = end_of_address(text, street.end())
    else:
        stop = end_of_address(text, position)
        if not _HOUSE.search(text, position, stop):
            return
        if not (_STREET.search(text, position, stop) or _ONLY_FOR_HOMES.search(text, start, end)):
            return
    if position >= end:
        yield Finding(addressee[0].start(), addressee[-1].end(), "PERSON", LABELLED)
    yield Finding(position, stop, "LOCATION", LABELLED)


_SEND = "ship|shipped|deliver|delivered|send|sent|mail|mailed|post|bill"
_LABEL = (
    r"(?i:\b(?:(?:[a-z]{4,8}_?)?address(?:[ _]?(?:line[ _]?)?1)?|addr|street|residence"
    f"|(?:{_SEND}) to))|地址|住址"
)
_PHRASE = (
    r"(?i:\b(?:address(?: is|es are| was| to| as| with|\? it(?: i|')s)(?: now)?"
    "|(?:live[sd]?|living|reside[sd]?|residing) (?:at|on|in)|mov(?:ed|ing) to"
    f"|(?:{_SEND}) (?:(?:it|them|this|(?:the|my|a) [a-z]{{3,12}}) )?to))"
)
RULES = (
    Rule(
        ("LOCATION", "PERSON"),
        f"(?:(?:{_LABEL})(?:{COLON}|{NEXT_CELL})|{_PHRASE}{VERB_GAP})[0-9{CAPITAL}]",
        rf"(?:{SAME_PHRASE}(?:[^\n!?;<]|(?<!\n)\n)){{0,200}}",
        _read,
        open_ended=True,
    ),
)
