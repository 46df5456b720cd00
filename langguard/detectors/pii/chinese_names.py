"""Chinese names that a cue or a form label introduces."""

import re
from collections.abc import Iterator

from langguard.detectors.pii.lexicon import (
    COMMON_SURNAMES,
    DOUBLE_SURNAMES,
    GIVEN_CHARACTERS,
    NOT_CHINESE_NAMES,
    SURNAMES,
)
from langguard.detectors.pii.rules import COLON, HAN, LABELLED, SHAPED, Reader, Rule
from langguard.findings import Finding

# Chinese has no spaces, so a name ends where a common word begins.
_NEXT_WORD = (
    "[的了是在和与及或跟给把被就也都还又不没说要想请吗呢吧啊呀哦嘛我你他她们这那有已于因从男女]"
    "|电话|手机|身份|证件|地址|住|邮箱|联系|微信|银行|卡号|账|今年|来自|性别|年龄|先生|小姐|老师|同学"
    "|家住|家属|家里|一直|一起|可以|可能|正在|刚才|刚刚|成功|进行|向我|信息|申请"
)
SURNAME = f"(?:{DOUBLE_SURNAMES}|[{SURNAMES}])"
_ANY = f"(?:(?!{_NEXT_WORD})[{HAN}])"
_TYPICAL = f"(?:(?!{_NEXT_WORD})[{GIVEN_CHARACTERS}])"
_END = f"(?![{HAN}])|(?={_NEXT_WORD})"

LIKELY_NAME = re.compile(f"(?:{DOUBLE_SURNAMES}|[{COMMON_SURNAMES}]){_TYPICAL}{{1,2}}")
_NAME = re.compile(
    f"[{HAN}]{{1,6}}(?:·[{HAN}]{{1,6}}){{1,2}}(?![{HAN}])"
    f"|(?:{SURNAME}|[小阿老])(?:{_ANY}{{1,2}}(?:{_END})|{_ANY}?{_TYPICAL})"
)
_FIELD = re.compile(f"{_ANY}{{2,3}}(?![{HAN}])")
_NOT_FILLED_IN = re.compile(
    "必填|选填|未知|[暂无某]|未填|填写|输入|待定|匿名|保密|姓名|名字|名称|字段|字符|文本|列表|管理|公司"
    "|客[户服]|用户|本人|同上|[部科处组]$|方式|关系|全称|时间|应该|相同|房东|老板|外卖|车$|安全|常见|解释"
)


def _read_after_label(text: str, start: int, end: int) -> Iterator[Finding]:
    name = _NAME.match(text, end - 1)
    if not name and "：" in text[start:end].replace(":", "："):
        name = _FIELD.match(text, end - 1)
    if name and not _NOT_FILLED_IN.search(name[0]):
        yield Finding(*name.span(), "PERSON", LABELLED)


def _read_after_role(text: str, start: int, end: int) -> Iterator[Finding]:
    if (name := LIKELY_NAME.match(text, end - 1)) and name[0] not in NOT_CHINESE_NAMES:
        yield Finding(*name.span(), "PERSON", SHAPED)


def _rule(candidate: str, read: Reader) -> Rule:
    return Rule(("PERSON",), candidate, f"[{HAN}·]{{0,20}}", read, open_ended=True)


_LABEL = (
    "姓名|户名|[收寄发]件人|收[货款]人|联系人|聯絡人|持卡人|开户人|申请人|投保人|被保险人|借款人"
    "|登记人|乘机人|入住人|就诊人|监护人|(?:我|本人|他|她)的?名字"
)
_ROLE = (
    "患者|病人|客户|用户|旅客|乘客|顾客|车主|业主|租客|员工|学生|考生|会员|本人|负责人|经办人|当事人"
    "|人员|名字|联系|我是|名叫|[人他她婆公子儿友妈爸]叫|收[货件]信息"
)
RULES = (
    _rule(f"(?:(?:{_LABEL})(?:{COLON}|[是为叫]? ?)|我叫做? ?)[{HAN}]", _read_after_label),
    _rule(f"(?:{_ROLE})(?:{COLON}|[是为叫]? ?)[{COMMON_SURNAMES}欧司上诸]", _read_after_role),
)
