"""Street addresses that a cue or a form label introduces."""

import re
from collections.abc import Iterator

from langguard.detectors.pii.lexicon import FUNCTION_WORDS
from langguard.detectors.pii.names import words_at
from langguard.detectors.pii.rules import CAPITAL, COLON, HAN, LABELLED, LETTER, VERB_GAP, Rule
from langguard.findings import Finding

_ABBREVIATIONS = "st|ave|rd|blvd|dr|ln|ct|pl|sq|hwy|pkwy|apt|ste|fl|bldg|str|ul|no|p\\.o|[a-z]"
_STREETS = (
    "street|st|avenue|ave|road|rd|boulevard|blvd|drive|dr|lane|ln|court|ct|place|pl|square|sq|way"
    "|highway|hwy|parkway|pkwy|terrace|circle|crescent|close|trail|plaza|alley|gardens|broadway"
    "|rue|rua|calle|avenida|via|ul|utca|[^\\W\\d]{0,20}(?:stra(?:ss|ß)e|straat|gatan|vägen|weg|vej|veien|katu)"
)
_STREET = re.compile(rf"\b(?:{_STREETS}|apt|apartment|suite|flat|box)\b", re.I)
_LOWER_CASE_STREET = re.compile(
    rf"\d{{1,6}}[a-z]? ((?:[a-z0-9]+ ){{1,3}}?)(?:{_STREETS})\b(?!-)"
    r"(?:,? (?:apt|unit|suite|flat)\.? \w+)?(?:,?(?: [a-z]+,?){1,4} \d{5}\b)?"
)
_TOKEN = re.compile(
    rf"(?P<gap>[ ,]{{0,3}}\r?\n[ ,>]{{0,8}}|,? {{1,2}}|,|)"
    rf"(?P<word>(?i:{_ABBREVIATIONS})\.(?=[ ,])|#?[{LETTER}0-9]++(?:[-/'’][{LETTER}0-9]+)*+)"
    rf"(?![:@_(=]|\.[{LETTER}0-9]| (?i:number|name|address):)"
)
_PARTICLES = frozenset(
    "de del della des di do da du la le van von upon apt apt. suite unit".split()
)
_HOUSE = re.compile(
    rf"\b\d{{1,6}}[A-Za-z]?,? [{CAPITAL}][{LETTER}.]|[{LETTER}]{{3}}\.? \d{{1,5}}\b"
)
_LINE_END = re.compile(r" *(?:[\r\n.,?!\"']|\Z)")
_NOT_POSTAL = re.compile(r"(?:ip|ipv\d|mac|memory|e-?mail|web|wallet|base|server)[ _]?\Z", re.I)
_ONLY_FOR_HOMES = re.compile(
    "address|addr|street|(?:liv|resid)\\w+ [ao]|residence|ship|地址|住址", re.I
)


def _end_of_address(text: str, position: int) -> int:
    """Follow capitalised words and numbers. Further lines count if they hold nothing else."""
    end = line_start = position
    first_line = True
    while token := _TOKEN.match(text, position):
        word, position = token["word"], token.end()
        if "\n" in token["gap"]:
            first_line, line_start = False, end
        if word in _PARTICLES:
            continue
        if word[0].islower() or (word.lower() in FUNCTION_WORDS and not _is_code(word)):
            break
        end = position
    if not first_line and (end == line_start or not _LINE_END.match(text, end)):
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
        stop = _end_of_address(text, street.end())
    else:
        stop = _end_of_address(text, position)
        if not _HOUSE.search(text, position, stop):
            return
        if not (_STREET.search(text, position, stop) or _ONLY_FOR_HOMES.search(text, start, end)):
            return
    if position >= end:
        yield Finding(addressee[0].start(), addressee[-1].end(), "PERSON", LABELLED)
    yield Finding(position, stop, "LOCATION", LABELLED)


_NUMBER = "(?:[A-Za-z]?[0-9]{1,5}|[A-Z]|[一二三四五六七八九十百零甲乙丙]{1,4})"
_NUMBERED = f"{_NUMBER} ?(?:号楼|号院|[号號栋幢座室层楼樓弄期段组]|单元)"
_AREA = "[省市区區县縣镇乡州]"
_ROAD = "街道|大道|胡同|[路街巷村]|小区|大厦|广场|花园|公寓|中心|[园苑]"
_FILLER = f"(?:(?!电话|手机|联系|收件|邮编|[的了请我你他是在])[{HAN}A-Za-z ])"
_CHINESE = re.compile(
    rf"(?:{_FILLER}{{0,10}}?(?:{_NUMBERED}|{_AREA}|{_ROAD}))++"
    r"(?:[A-Z]?[0-9]{1,4}(?:-[0-9]{1,4}){0,3}(?![0-9点个件年月天元])[号室]?)?"
)
_HAS_ROAD, _HAS_AREA, _HAS_NUMBER = map(re.compile, (_ROAD, _AREA, _NUMBERED))


def _read_chinese(text: str, start: int, end: int) -> Iterator[Finding]:
    if address := _CHINESE.match(text, end - 1):
        signs = [bool(sign.search(address[0])) for sign in (_HAS_ROAD, _HAS_AREA, _HAS_NUMBER)]
        if sum(signs) >= 2:
            yield Finding(*address.span(), "LOCATION", LABELLED)


_SEND = "ship|shipped|deliver|delivered|send|sent|mail|mailed|post|bill"
_OBJECT = r"(?:it|them|this|(?:the|my|a) [a-z]{3,12}) "
RULES = (
    Rule(
        ("LOCATION", "PERSON"),
        rf"(?:(?:(?i:\b(?:(?:[a-z]{{4,8}}_?)?address(?:[ _]?(?:line[ _]?)?1)?|addr|street|residence"
        rf"|(?:{_SEND}) to))|地址|住址){COLON}[0-9{CAPITAL}]"
        rf"|(?i:\b(?:address(?: is|es are| was| to| as| with|\? it(?: i|')s)(?: now)?|(?:live[sd]?|living|reside[sd]?|residing) (?:at|on|in)"
        rf"|(?:{_SEND}) (?:{_OBJECT})?to|mov(?:ed|ing) to)){VERB_GAP}"
        rf"(?:[0-9]|[{CAPITAL}]))",
        r"(?:[^\n!?;<]|(?<!\n)\n){0,200}",
        _read,
        open_ended=True,
    ),
    Rule(
        ("LOCATION",),
        f"(?:地址|住址|住所|居住地|户籍地|住在|家住|现住|居住于|[寄送搬][到至往]|改[到成为])"
        f"(?:{COLON}|[是为在]?[：:]? ?)[{HAN}]",
        f"[{HAN}A-Za-z0-9 -]{{0,80}}",
        _read_chinese,
        open_ended=True,
    ),
)


_NUMBER_AND_NAME = re.compile(
    rf"(?<![\w.,$-])(?:(?:\d{{1,6}}[A-Za-z]? ){{1,2}}[{CAPITAL}]|(?:P\.?O\.? Box|PSC|Unit) \d\d)"
)
_DISTRICT = re.compile(f"[{HAN}]{{2,3}}[省市区县]|[{HAN}]{{2,4}}(?:路|街|大道) ?[0-9]{{1,5}} ?号")


def find_without_cue(text: str) -> Iterator[Finding]:
    """Addresses that only their shape gives away. These cannot be streamed."""
    stop = 0
    for house in _NUMBER_AND_NAME.finditer(text):
        if (start := house.start()) >= stop:
            stop = start + _end_of_address(text[start : start + 200], 0)
            if _STREET.search(text, start, stop):
                yield Finding(start, stop, "LOCATION", LABELLED)
    for district in _DISTRICT.finditer(text):
        for found in _read_chinese(text[district.start() : district.start() + 80], 0, 1):
            yield found._replace(start=district.start(), end=district.start() + found.end)
