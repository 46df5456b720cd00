"""Chinese street addresses."""

import re
from collections.abc import Iterator

from langguard.detectors.pii.rules import COLON, HAN, LABELLED, Rule
from langguard.findings import Finding

_NUMBER = "(?:[A-Za-z]?[0-9]{1,5}|[A-Za-z]|[一二三四五六七八九十百零甲乙丙]{1,4})"
_NUMBERED = f"{_NUMBER} ?(?:号楼|号院|[号號栋幢座室层楼樓弄期段组]|单元)"
_AREA = "[省市区區县縣镇乡州]"
_ROAD = "街道|大道|胡同|[路街巷村]|小区|大厦|广场|花园|公寓|中心|[园苑]"
_FILLER = f"(?:(?!电话|手机|联系|收件|邮编|[的了请我你他是在])[{HAN}A-Za-z ])"
_ADDRESS = re.compile(
    rf"(?:{_FILLER}{{0,10}}?(?:{_NUMBERED}|{_AREA}|{_ROAD}))++"
    r"(?:[A-Z]?[0-9]{1,4}(?:-[0-9]{1,4}){0,3}(?![0-9点个件年月天元])[号室]?)?"
)
_HAS_ROAD, _HAS_AREA, _HAS_NUMBER = map(re.compile, (_ROAD, _AREA, _NUMBERED))
_DISTRICT = re.compile(f"[{HAN}]{{2,3}}[省市区县]|[{HAN}]{{2,4}}(?:路|街|大道) ?[0-9]{{1,5}} ?号")


def _read(text: str, start: int, end: int) -> Iterator[Finding]:
    if address := _ADDRESS.match(text, end - 1):
        signs = [bool(sign.search(address[0])) for sign in (_HAS_ROAD, _HAS_AREA, _HAS_NUMBER)]
        if sum(signs) >= 2:
            yield Finding(*address.span(), "LOCATION", LABELLED)


def find_without_cue(text: str) -> Iterator[Finding]:
    for district in _DISTRICT.finditer(text):
        for found in _read(text[district.start() : district.start() + 80], 0, 1):
            yield found._replace(start=district.start(), end=district.start() + found.end)


_CUE = "地址|住址|住所|居住地|户籍地|住在|家住|现住|居住于|[寄送搬][到至往]|改[到成为]"
# Delivery details are written as name, mobile number, address.
_MOBILE = "1[3-9][0-9]{9}[ ，,]{1,2}"
RULES = (
    Rule(
        ("LOCATION",),
        f"(?:(?:{_CUE})(?:{COLON}|[是为在]?[：:]? ?)|{_MOBILE})[{HAN}]",
        f"[{HAN}A-Za-z0-9 -]{{0,80}}",
        _read,
        open_ended=True,
    ),
)
