"""Numbers with their units, however they are spelt: "five", "5.0", "五", "5 pm", "1.2 million"."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from langguard.detectors.grounding.numerals import ORDINALS, WORDS, read_numeral

# What each unit measures. A unit's size comes first, then its spellings.
_MEASURES = {
    "time": "1e-3 ms millisecond 毫秒, 1 sec second 秒, 60 min minute 分钟,"
    "3600 h hr hour 小时 个小时, 86400 day 天 个工作日, 604800 week 周 星期 个星期,"
    "2629800 month 个月, 31557600 yr year 年 岁, 315576000 decade",
    "length": "1e-3 mm millimeter millimetre 毫米, 0.01 cm centimeter centimetre 厘米,"
    "1 m meter metre 米, 1e3 km kilometer kilometre 公里 千米, 0.0254 inch inche 英寸,"
    "0.3048 ft foot feet 英尺, 0.9144 yard, 1609.34 mile 英里",
    "mass": "1e-6 mcg microgram 微克, 1e-3 mg milligram 毫克, 1 g gram 克,"
    "1e3 kg kilo kilogram 公斤 千克, 1e6 ton tonne 吨, 28.35 oz ounce, 453.6 lb",
    "volume": "1 ml milliliter millilitre 毫升, 1e3 liter litre 升, 4.93 tsp teaspoon,"
    "14.79 tbsp tablespoon, 236.6 cup, 3785 gallon",
    "data": "1 byte 字节, 1e3 kb kib, 1e6 mb mib, 1e9 gb gib, 1e12 tb tib",
    "month": "1 月",
    "percent": "1 % percent 百分之",
    "dollars": "1 $ usd dollar 美元, 0.01 cent",
    "euros": "1 € eur euro 欧元",
    "sterling": "1 £ gbp 英镑",
    "yuan": "1 cny rmb yuan 元",
    "celsius": "1 °c celsius 摄氏度",
    "fahrenheit": "1 °f f fahrenheit 华氏度",
}
_UNITS = {
    spelling: (measure, float(size))
    for measure, units in _MEASURES.items()
    for size, *spellings in map(str.split, units.split(","))
    for spelling in spellings
}


def _either(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


_LATIN_UNIT = rf"(?:{_either(filter(str.isascii, filter(str.isalpha, _UNITS)))})(?=s?\b)"
_OTHER_UNIT = _either(unit for unit in _UNITS if not (unit.isascii() and unit.isalpha()))
_LARGE = "hundred|thousand|million|billion|trillion|dozen"
_SPELT = _either(WORDS)
_HAN = "零〇一二两三四五六七八九十"
_QUANTITY = re.compile(
    rf"""(?=[\d$€£百半{_HAN}]|\b[adefhnostz])(?:
      (?P<version>\d{{1,9}}(?:\.\d{{1,9}}){{2,5}})
    | (?P<hour>\d\d?)(?=:\d|(?:\.\d\d)?\ ?[ap]\.?m\b)(?:[:.](?P<minute>\d\d?))?(?::\d\d)?
      (?:\ ?[ap]\.?m\b)?
    | (?<=\d{{4}}[-/])(?P<month>0[1-9]|1[0-2])(?=[-/]\d)
    | (?P<prefix>[$€£]\ ?|百分之)?
      (?: (?P<digits>\d{{1,3}}(?:,\d{{3}}){{1,5}}(?!\d)(?:\.\d{{1,9}})?|\d{{1,18}}(?:\.\d{{1,9}})?)
          (?:(?:\ (?P<part>[1-7]))?[/⁄](?P<divisor>[2348])(?![\d/]))?(?:st|nd|rd|th)?
          (?P<scale>[百千万亿]{{1,2}}|[ -]?(?:{_LARGE})\b|(?:k|mn?|bn?)\b)?
        | \b(?P<words>(?:half\ an?|{_SPELT}|an?(?=\ (?:{_LARGE}|{_LATIN_UNIT})))
            (?:[ -](?:{_LARGE})(?:\ and(?=\ (?:{_SPELT})\b))?
              |(?:(?<=ty)|(?<=red)|(?<=and)|(?<=ion))[ -](?:{_SPELT})){{0,8}})\b
        | (?P<han>半|[{_HAN}][{_HAN}百千万亿]{{0,15}}(?:点[{_HAN}]{{1,4}})?)
      )
      (?:[多余]?[ -]?(?:degrees?\ |business\ |working\ )?(?P<unit>{_LATIN_UNIT}|{_OTHER_UNIT}))?
    )""",
    re.VERBOSE | re.ASCII,
)
_IDIOM = re.compile(
    rf"(?:an?|half|{_either(ORDINALS.split())})\b(?! (?:{_LARGE}))"
    "|one (?:day|second)|一天|半|十分(?!钟)"
)
# The 2 of "X2", "June 2" or a list's "2." is no evidence for "2 years".
_LABEL = re.compile(
    r"(?<=[a-z])|^\d+[.)] |(?<=uary |arch |pril |june |july |gust |mber |ober | may )", re.MULTILINE
)
_NOUN = re.compile(" [a-z]{3,30}|个?[\u4e00-\u9fff]")
_ROUGHLY = re.compile(
    r"(?:about|around|approximately|roughly|nearly|almost|over|under|than|least|to|some|~"
    r"|约|近|超过|逾|大概) ?$"
)


class Quantity(NamedTuple):
    start: int
    end: int
    value: float
    measure: str = ""
    """Such as "time" or "dollars"; empty for a bare number."""
    size: float = 1
    """The unit's size, for comparing hours with minutes."""
    slack: float = 0
    """How far a source's value may lie from this one, given its rounding."""
    casual: bool = False
    """An idiom, or a small number in words, which is often the writer's own count."""
    noun: str = ""
    """What a small bare number counts."""

    @property
    def kind(self) -> str:
        """Its measure, with years told from other bare numbers."""
        return self.measure or ("year" if _is_year(self.value) else "")


def _is_year(value: float) -> bool:
    return 1500 <= value <= 2100


def find_quantities(text: str) -> list[Quantity]:
    """The quantities in lower-case `text`."""
    return [_read(match) for match in _QUANTITY.finditer(text)]


def _read(match: re.Match[str]) -> Quantity:
    start, end = match.span()
    if match["version"]:
        parts = match["version"].split(".")
        return Quantity(start, end, float("".join(part.zfill(3) for part in parts)), "version")
    if match["month"]:
        return Quantity(start, end, int(match["month"]), "month")
    if match["hour"]:
        # On a twelve-hour dial, because sources often leave out "pm".
        hours = int(match["hour"]) % 12 + int(match["minute"] or 0) / 60
        return Quantity(start, end, hours, "dial")
    unit, scale = (match["prefix"] or match["unit"] or "").strip(), match["scale"] or ""
    step = 0.0
    if digits := match["digits"]:
        if scale == "m" and not unit:
            return Quantity(start, end, float(digits.replace(",", "")))  # metres or millions
        factor = read_numeral(scale)
        value, divisor = float(digits.replace(",", "")), int(match["divisor"] or 1)
        value = value + int(match["part"]) / divisor if match["part"] else value / divisor
        value *= factor
        if "." in digits or scale:
            step = factor * 10.0 ** -len(digits.partition(".")[2])
    else:
        value = read_numeral(match["words"] or match["han"])
    measure, size = _UNITS.get(unit, ("", 1))
    if digits and not unit and value < 32 and _LABEL.match(match.string, start):
        return Quantity(start, end, value, "label")
    if _is_year(value) and unit in ("", "年"):
        return Quantity(start, end, value)
    rough = _ROUGHLY.search(match.string, max(start - 15, 0), start) or "多" in match[0]
    slack = max(step / 2, value / 10 if rough else 0)
    if not digits and (_IDIOM.match(match.string, start) or match.string.endswith("第", 0, start)):
        return Quantity(start, end, value, measure, size, casual=True)
    if measure or value > 10:
        return Quantity(start, end, value, measure, size, slack)
    noun = _NOUN.match(match.string, end) if value > 1 else None
    return Quantity(start, end, value, slack=slack, casual=not digits, noun=noun[0] if noun else "")


class Quantities:
    """The quantities that a text states, for looking others up in."""

    def __init__(self, quantities: Iterable[Quantity]) -> None:
        values: dict[str, set[float]] = defaultdict(set)
        self._counted: set[str] = set()
        for quantity in quantities:
            if quantity.measure or not quantity.casual:
                values[quantity.measure].add(quantity.value * quantity.size)
            self._counted.add(quantity.noun)
            values["any"].add(quantity.value)
            if quantity.measure == "fahrenheit":
                values["celsius"].add((quantity.value - 32) / 1.8)
            elif quantity.measure == "celsius":
                values["fahrenheit"].add(quantity.value * 1.8 + 32)
        self._values = {measure: sorted(found) for measure, found in values.items()}

    def counts(self, noun: str) -> bool:
        return noun in self._counted

    def __contains__(self, quantity: Quantity) -> bool:
        value, measure, size, slack = quantity[2:6]
        if measure in ("", "label"):
            return self._near("any", value, slack) or self._near("dial", value, 0)
        if measure == "dial":
            return any(self._near(m, value + h, 0) for m in ("dial", "") for h in (0, 12))
        if measure in ("celsius", "fahrenheit"):
            slack = max(slack, 0.5 if value < 100 else 5)  # ovens are rounded further
        elif measure in ("length", "mass", "volume"):
            slack = max(slack, value / 100)  # conversions are rounded
        return (
            self._near(measure, value * size, slack * size)
            or self._near("", value, slack)
            or (measure == "percent" and self._near("", value / 100, 0))
        )

    def _near(self, measure: str, value: float, slack: float) -> bool:
        values, slack = self._values.get(measure, ()), slack + value * 1e-13
        index = bisect_left(values, value - slack)
        return index < len(values) and values[index] <= value + slack
