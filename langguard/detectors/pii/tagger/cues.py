"""What the words around a name add to the model's opinion that it is a private person's."""

import math
import re
from collections.abc import Callable
from functools import cache

from langguard.detectors.automata import encode, matcher
from langguard.detectors.pii.records import DONE_BY, ON_A_FORM, ROLE
from langguard.detectors.pii.tagger import names, words

BEFORE = 40
"""How many characters before a name are read."""

_DEALINGS = (
    "lent|lends|owes|owed|paid|repaid|emailed|e-mailed|texted|messaged|phoned|rang|called|sent"
    "|forwarded|handed|gave|told|asked|reminded|invited|covered|drove|met|booked|borrowed|showed"
)
_RELATION = (
    "son|daughter|wife|husband|partner|brother|sister|mother|father|mum|mom|dad|aunt|uncle|cousin"
    "|niece|nephew|(?:boy|girl)?friend|neighbou?r|(?:room|flat)mate|colleague|co-?worker|boss"
)
_DETAIL = "e-?mail|phone|number|address|birthday|account|order|calendar|desk|shift|booking|invoice"
_TOWARDS = (
    r"(?:meeting|lunch|call|appointment|check|talk\w*|spoke|speak\w*) (?:with|to)|e-?mail|text|cc"
    r"|(?:e-?mails?|message|reply|respond|forward\w*|note|voicemail) (?:to|from)|remind"
    "|please (?:ask|tell|call)"
)
_CHINESE_TITLE = "经理|师傅|同学|医生|大夫|律师|阿姨|大爷|大姐|主管|警官|护士|店长|会计"
_CHINESE_ROLE = (
    "收银员?|店员|导购|服务员|配送员|快递员|骑手|司机|业务员|经办人|联系人|申请人|执行人|[原被]告人?"
    "|上诉人|[被受]害人|证人|嫌疑人|当事人|[投被]保人|[借收付]款人|业主|房东|租客|乘客|[市村居]民|车主"
)
_CHINESE_RELATION = "同事|室友|邻居|朋友|同学|儿子|女儿|丈夫|妻子|老公|老婆|男朋?友|女朋?友"
_CHINESE_DETAIL = (
    "电话|手机|邮箱|微信|身份证|护照|银行卡|[账帐][号户]|订单|工号|病历|名下|家住|住在"
)
_VISIT = r"appointment|shop\w*|work\w*|stay\w*|treated|surgery|bought(?: \w+)?|am|I'm"

# The patterns see what precedes the name, \x00, the name, \x01, and what follows.
_ANY_NAME = r"\x00[^\x01]*\x01"
_FULL_NAME = r"\x00\p{Lu}[^\x01 ]* \p{Lu}[^\x01]*\x01"

# Weights are logits, and were set by measuring.
_NEVER = -math.inf
_CUES = {
    # Titles.
    r"\b(?:Mr|Mrs|Ms|Mx|Miss)\.? +\x00\p{Lu}|\b(?:mr|mrs)\.? \x00": 7.0,
    r"\b(?:Dr|Prof)\.? +\x00\p{Lu}": 2.5,
    r"\x01(?:先生|女士|小姐)": 7.0,
    rf"\x01(?:{_CHINESE_TITLE})": 2.5,
    # Labels, as on a receipt or a form.
    rf"(?i:\b(?:{ROLE})(?: name)?)\**[:：]\**\s*\x00\p{{Lu}}": 10.0,
    rf"{ON_A_FORM}\s+{_FULL_NAME}|\b(?:{DONE_BY.title()}|served) (?i:by):? \x00\p{{Lu}}": 10.0,
    rf"\b(?:{ROLE}|(?:{DONE_BY}) by|assigned to) \x00\p{{Lu}}": 3.0,
    rf"(?:{_CHINESE_ROLE})[:： ]?\x00\p{{Han}}{{2}}": 10.0,
    # A whole cell of a database row.
    rf"(?:\(|[\d'], ?)'(?:{_FULL_NAME}|\x00\p{{Han}}{{2,3}}\x01)'[,)]": 8.0,
    # Personal details, and relations.
    r"\x01(?:先生|女士)?[，,：:（( ]+(?:[男女]性?[，,。）) 、；]|\d\d?岁|汉族)": 10.0,
    rf"\x01的?(?:{_CHINESE_DETAIL})|\x01[ （(，,:：]{{0,2}}1[3-9]\d{{9}}": 4.0,
    rf"\x01['’]s (?:{_DETAIL})": 3.0,
    rf"(?i:\b(?:my|our|your) (?:{_RELATION})),? \x00|我的?(?:{_CHINESE_RELATION})\x00": 4.0,
    rf"(?i:\b(?:{_TOWARDS})) \x00": 2.5,
    # Firms and institutions. Before a capital or a figure, such a word may be a form's next label.
    rf"\x01 (?:(?:High|Middle|Primary|General|International) )?(?:{names.ORGANISATION.title()}"
    r"|LL[CP]|PLC|GmbH|airport|& (?:Co|Sons))(?:[^\pL: ]|$| [^\p{Lu}\d#])": _NEVER,
    rf"\x01(?:{names.CHINESE_ORGANISATION}|品牌|珠宝|麻辣烫|火锅)(?:[^的]|$)": -6.0,
    # A brand, as in "my Kate Spade order", and a shop or a hospital that somebody is at.
    rf"(?i:\b(?:my|your|our|an?|nearest|local)) {_FULL_NAME} [a-z]": -6.0,
    rf"(?i:\b(?:{_VISIT})) at {_ANY_NAME}(?:[^'’]|$)|在{_ANY_NAME}(?:购?买|专柜|门店)": _NEVER,
}
_WEIGHTS = list(_CUES.values())
_DECISIVE = 3.0
"""A cue of this weight overrules those that speak for a firm, as an introduction does."""
_INTRODUCTION = r"(?i:name(?: is|:)?|I am|I'm|this is|我叫|我是|姓名[:：]) ?\x00"
# To the model, "Tom lent Rachel the van" reads as a story. But stories seldom open that way.
_TWO_PEOPLE = re.compile(
    rf"(?:\A(?=\w+(?: [a-z]+){{1,4}} [A-Z])|\b(?=\w+ (?:{_DEALINGS}) [A-Z]))"
    r"([A-Z][a-z]+)(?: [a-z]+)+ ([A-Z][a-z]+)\b"
)
_TWO_PEOPLE_WEIGHT = 12.0


@cache
def _present() -> Callable[[bytes], list[int]]:
    return matcher([*_CUES, _INTRODUCTION])


def weigh(before: str, name: str, after: str) -> float:
    """The logits to add. A negative number speaks for a firm, a brand or an ordinary word."""
    found = _present()(encode(f"{before}\0{name}\1{after}"))
    introduction = len(_CUES)
    weights = [0, *(_WEIGHTS[index] for index in found if index != introduction)]
    if name.isalpha() and name.istitle() and _is_one_of_two(before, name, after):
        weights.append(_TWO_PEOPLE_WEIGHT)
    if introduction in found or max(weights) >= _DECISIVE:
        is_famous = words.listed(name) & words.FAMOUS and not names.is_given_name(name)
        return 0 if is_famous else max(weights)
    is_whole_text = not before.strip() and not after.strip(" \n.!")
    if names.is_public(name) or (is_whole_text and words.is_label(name)):
        return _NEVER
    return min(weights) or max(weights)


def _is_one_of_two(before: str, name: str, after: str) -> bool:
    """Whether it is one of two first names in a note about them."""
    if not names.is_given_name(name):
        return False
    # A `before` of full length is not the start of the text.
    sentence = f"{'_' if len(before) == BEFORE else ''}{before}{name}{after}"
    pairs = (pair for pair in _TWO_PEOPLE.findall(sentence) if name in pair)
    return any(
        all(map(names.is_given_name, pair)) and not all(map(names.is_place, pair)) for pair in pairs
    )
