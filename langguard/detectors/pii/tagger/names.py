"""Judges a name by its spelling alone, where a record's layout takes the place of a sentence."""

import re
from pathlib import Path

from langguard.detectors.pii.rules import HAN, LETTER
from langguard.detectors.pii.tagger import words

ORGANISATION = (
    "inc|llc|llp|ltd|plc|gmbh|corp|corporation|company|group|holdings|partners|associates|trust"
    "|foundation|institute|university|college|school|academy|hospital|clinic|infirmary|medical"
    "|cent(?:er|re)|bank|airport|station|museum|gallery|library|theat(?:er|re)|stadium|arena|hotel"
    "|restaurant|cafe|café|grill|bakery|pharmacy|motors|insurance|airlines|courthouse|memorial"
    "|elementary"
)
CHINESE_ORGANISATION = (
    "公司|集团|银行[^卡账]|医院|卫生院|诊所|大学|学院|中学|小学|学校|法院|检察院|政府|派出所|办事处"
    "|办公室|管理局|委员会|基金会|纪念[馆医]|博物馆|图书馆|酒店|饭店|餐厅|专卖店|旗舰店"
)

_WORD = f"[{LETTER}][{LETTER}.'’-]*"
_NAME = re.compile(rf"{_WORD}(?:,? {_WORD}){{0,4}}|[{HAN}·]{{1,8}}")
_NO_NAME = re.compile(r"(?i:.*name.*|n/?a|none|null|nan|str|test|user|first|last)|.*[姓名无未必]")
_CHINESE_NAME = re.compile(f"[{HAN}]{{2,3}}")
_SITE = re.compile(f"{ORGANISATION}|street|road|avenue|city|county|beach|island|river|valley", re.I)
_PLACE = words.TOWN | words.MAJOR_PLACE
_PUBLIC = frozenset((Path(__file__).parent / "public_names.txt").read_text("utf-8").split())


def is_public(name: str) -> bool:
    """Whether it is a firm or brand that is named like a person, or a leader of one."""
    return name.lower().replace(" ", "_") in _PUBLIC


def is_plausible(value: str) -> bool:
    """Whether a value under a key such as `last_name` is a name, and no type or form label."""
    if not _NAME.fullmatch(value) or _NO_NAME.fullmatch(value):
        return False
    if _CHINESE_NAME.fullmatch(value) and words.listed(value[0]) & words.COMMON_SURNAME:
        return True
    if value.islower():
        return all(words.listed(word) & (words.GIVEN | words.SURNAME) for word in value.split())
    return all(map(words.could_be_name, value.split()[:2]))


def is_full_name(value: str) -> bool:
    """Whether a value that could as well be a shop, a town or a product is a private person."""
    if _CHINESE_NAME.fullmatch(value):
        is_known = words.listed(value) & (words.ORDINARY | words.COMMON | words.FAMOUS | _PLACE)
        is_spelt_so = words.listed(value[0]) & words.COMMON_SURNAME and all(
            words.listed(character) & words.COMMON_GIVEN for character in value[1:]
        )
        return bool(is_spelt_so) and not is_known and not is_public(value)
    parts = value.split()
    if not 2 <= len(parts) <= 3 or not _NAME.fullmatch(value) or _SITE.fullmatch(parts[-1]):
        return False
    return all(map(words.could_be_name, parts[1:-1])) and is_pair(parts[0], parts[-1], joined=True)


def is_unlisted(value: str) -> bool:
    """Two capitalised words that no dictionary has, as many names are that no list has either."""
    parts = value.split()
    is_word = any(words.listed(part) & (words.ORDINARY | _PLACE) for part in parts)
    return len(parts) == 2 and value.istitle() and not is_word and not is_public(value)


def is_pair(given: str, surname: str, *, joined: bool = False) -> bool:
    """Whether two words are a private person's names.

    Args:
        joined: They share a cell. In two cells, they could be a name and a town, or two people.
    """
    first = words.listed(given)
    if not first & words.GIVEN:
        return False
    last, whole = words.listed(surname), f"{given} {surname}"
    if words.listed(whole) & (words.FAMOUS | _PLACE) or is_public(whole):
        return False
    if not joined and last & (words.MAJOR_PLACE | words.COMMON_GIVEN):
        return bool(last & words.COMMON_SURNAME) and not last & words.MAJOR_PLACE
    is_common = first & words.COMMON_GIVEN and (joined or not first & words.MAJOR_PLACE)
    if words.is_everyday(given):
        # Not "Amber Green", but "Grace Okafor", and "Grace Young" in one cell.
        is_surname = last & words.COMMON_SURNAME if last & words.ORDINARY else last & words.SURNAME
        return bool(
            is_common and (is_surname or not last) and (joined or not last & words.ORDINARY)
        )
    if is_common:
        return bool(last & words.SURNAME) or not last & (words.ORDINARY | _PLACE)
    return bool(last & words.SURNAME or (joined and not last)) and not last & words.ORDINARY


def is_given_name(word: str) -> bool:
    return bool(words.listed(word) & words.COMMON_GIVEN)


def is_place(word: str) -> bool:
    return bool(words.listed(word) & words.MAJOR_PLACE)
