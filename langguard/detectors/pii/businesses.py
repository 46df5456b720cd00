"""Tells a business's own address or phone number from a person's, by the words before it."""

import re
from collections.abc import Callable
from functools import cache

from langguard.detectors.automata import encode, matcher

REACH = 240

_VENUE = (
    "shop|store|showroom|branch|outlet|headquarters|head office|warehouse|factory|restaurant|cafe"
    "|café|bakery|grill|hotel|clinic|hospital|pharmacy|library|museum|gallery|theatre|theater|gym"
    "|cinema|salon|courthouse|centre|center|university|college|school|bank|embassy|reception"
)
_CHINESE_VENUE = (
    "门店|本店|店铺|分店|商店|专卖店|旗舰店|总部|公司|本司|我司|工厂|营业厅|网点|餐厅|餐馆|饭店|酒店"
    "|宾馆|医院|门诊部?|诊所|药店|学校|景点|景区|博物馆|图书馆|办公室?|中心|前台|客服|售后|服务|咨询"
    "|投诉|预[订约]"
)
_ENGLISH_CUES = (
    # The business speaks of itself.
    rf"(?i:\bour (?:[\w-]+ ){{0,2}}(?:{_VENUE}|office|premises|location|company)s?)",
    r"(?i:\b(?:visit|find|contact|call|phone|reach|write to) us)",
    r"(?i:\bwe(?: a|['’])re (?:located|based)|\b(?:registered|head|main|corporate) office)",
    r"(?i:\bheadquarter(?:s|ed)|\b(?:hot|help) ?line)",
    r"(?i:\bopening (?:hours|times))",
    # A sentence, a label or a key says whose details follow.
    rf"(?i:\b(?:{_VENUE})\**(?:,? (?:is |are )?(?:located|situated)| is (?:at|on)))",
    rf"(?i:\b(?:{_VENUE})(?:['’]s)?[ _](?:address|phone|tel))",
    r"""(?i:["'](?:restaurant|hotel|shop|venue|museum|pharmacy)(?:_?name)?)""",
    # Its name heads them.
    rf"[A-Z][\w'’&.]*,? (?:{_VENUE.title()}|Inc|LLC|Ltd|Limited|GmbH|[Pp]lc)",
)
_LINKS = (
    "is|are|at|on|in|to|by|or|and|of|the|a|its|our|us|we|you|can|be|also|now|please|just|located"
    "|based|found|situated|reached|open|opens|closed|from|daily|every|day|hours|am|pm|st|nd|rd|th"
    "|address|phone|telephone|tel|fax|number|call|calling|ring|line|team|desk|main|toll|free|floor"
    "|for|more|information|details|questions|bookings|reservations|enquiries|city|zip|name"
)
# Only names, figures and a few linking words may stand between a cue and the value.
_ENGLISH = (
    rf"(?:{'|'.join(_ENGLISH_CUES)})(?:[^\pL]+(?:\p{{Lu}}[\pL'’]*|{_LINKS}|\S+@\S+))*[^\pL]+\z"
)
_CHINESE = (
    rf"(?:(?:{_CHINESE_VENUE})的?(?:联系)?|(?:注册|办公|营业)|(?s:(?:联系我们|营业时间"
    rf"|(?:{_CHINESE_VENUE})的?(?:地址|电话|位于)|(?:有限公司|分店|门店)[\s：:，]).*))"
    r"(?:地址|电话|热线|传真|位于|坐落于|致电|拨打)[是为在]?[^\pL]*\z"
)
_PERSONAL = (
    r"(?i:(?:^|[^a-z])(?:i|my|me|mine|he|his|him|she|her|home|house|lives?|lived|living|resid\w+"
    "|personal|private|mobile|cell|direct|customers?|clients?|patients?|guests?|employees?|members?"
    r"|tenants?|owner|manager|buyer|user|driver|recipient|attn|ship\w*|bill\w*|deliver\w*|sent|dob"
    r"|dispatch\w*|mrs?|ms|dr|your (?:\w+ )?(?:address|number|phone|order|parcel))(?:[^a-z]|$))"
    r"""|(?i:employer|company(?:_?name)?["']|(?:first|last).?name)"""
    "|我[^们司]|[他她]|[您你]的|家[庭住里]|住[址在]|收[货件]|[寄送][到往至]|配送|手机|联系人|负责人"
    "|本人|个人|客户[^服]|顾客|用户|患者|员工|姓名|先生|女士|经理|店长"
)
_SERVICE_DESK = re.compile("[Cc]ustomer (?:[Ss]ervices?|[Ss]upport|[Cc]are)")
_CHINESE_MOBILE = re.compile(r"(?:\+?86\D?)?1[3-9]\d\D?\d{4}\D?\d{4}")
_LABELLED_AS_BUSINESS = re.compile(rf"(?:{_CHINESE_VENUE})(?:电话|热线)\W{{0,3}}\Z")


@cache
def _present() -> Callable[[bytes], list[int]]:
    return matcher([f"{_ENGLISH}|{_CHINESE}", _PERSONAL])


def is_own(before: str, value: str) -> bool:
    """Whether `before` speaks of a business and of nobody else. In doubt, the value is private."""
    if _CHINESE_MOBILE.fullmatch(value) and not _LABELLED_AS_BUSINESS.search(before):
        return False
    record = before[max(before.rfind(mark) for mark in ("{", "}", "\n\n\n")) + 1 :]
    # "Customer" would speak for a person.
    record = _SERVICE_DESK.sub("helpline", record)
    return _present()(encode(record)) == [0]
