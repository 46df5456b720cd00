"""What the words around a number say about it."""

from collections.abc import Callable
from functools import cache

from langguard.detectors.automata import encode, matcher


def _words(english: str, chinese: str = "") -> str:
    """Letters delimit English words, so that `home_phone` and `homePhone` count."""
    words = rf"(?:^|[^A-Za-z]|\\[nrt])(?i:{english})|[a-z](?:{english.title()})"
    return f"(?:{words}|{chinese})" if chinese else f"(?:{words})"


_PHONE = _words(
    "phones?|telephone|cellphone|phonenumber|tel|ph|mobile|mob|cell|fax|landline|hotline|helpline"
    "|whatsapp|wechat|wx|vx|sms|dial|desk"
    "|telefon[eo]?|telefonnummer|telefoon|teléfono|téléphone|tél|handy|portable|celular|cellulare|móvil"
    "|contact number|(?:my|his|her|our|their|office|work|home|direct|callback|emergency) number",
    "电话|電話|手机|手機|座机|传真|热线|致电|拨打|联系方式|联络|微信",
)
_CALL = _words(
    "call|calls|called|calling|ring|text|texted|reach|reached|reachable|contact|contacted"
    "|message|messages|answering|voicemail|rsvp|in touch|enquiries|inquiries",
    "联系|联络|号码|打给",
)
_CARD = _words(
    "cards?|creditcard|cardnumber|cc|ccn|visa|mastercard|amex|maestro|unionpay|debit|jcb",
    "卡号|卡號|银行卡|信用卡|借记卡|储蓄卡|的卡|这个卡|银行账[号户]",
)
_SSN = _words(
    "ssns?|social security|social_security|socialsecurity|my social|ss#", "社会安全|社保号"
)
_RESIDENT = _words("id|idcard|identity|identification", "身份证|身分證|证件|證件|证号")
_REFERENCE = _words(
    "orders?|invoice|tracking|ticket|ref|reference|serial|sn|sku|version|build|port|isbn|issn|doi"
    "|ean|upc|imei|timestamp|epoch|seed|hash|commit|txn|confirmation|patent|pid|tid"
    "|bestell(?:ung)?|auftrags?|rechnungs?|sendungs?|artikel|vorgangs?|referenz|serien|commande"
    "|facture|suivi|référence|colis|pedido|factura|seguimiento|referencia"
    r"|(?:part|model|case|error|item|product|batch|transaction|booking|receipt|shipment)"
    r"[ _]?(?:number|no|id|code|#)",
    "订单|单号|编号|流水|序列|版本|端口|时间戳|批次|型号|货号|工单|发票|金额|交易号",
)
# A reference hides a number from the rules, so its label must be unmistakably the number's own.
_DIRECTLY = (
    r"""(?:[ \t:：=#_*"'`(-]|[号號码碼是为為]"""
    r"|(?i:numbers?|nummer|n[or°º]\.?|id|code|is|was|ist|lautet|est?|le|el))*\x00"
)
_FILLER = (
    r"(?:[^\pL\pN\x00]|(?i:numbers?|num|no|nr|id|is|was|ist|est?|are|it|s|me|us|him|her|them|at|on|to|back"
    r"|nummer|lautet|directly|now|here|new)|[号號码碼是为為我的了]|改成|换成)*\x00"
)
_NEARBY = r"(?:[^A-Za-z\x00][^\x00]*)?\x00"
_TRAILING = r"\x00[ (（-]{0,2}"

_PATTERNS = {
    "phone": f"{_PHONE}{_FILLER}"
    rf"|(?i:\b(?:call|ring|text|reach|contact) (?:me|us|him|her|them)|\bcall |\b[tmp]:){_FILLER}"
    rf"|{_TRAILING}(?i:office|fax|mobile|cell|home|work|phone|is my (?:number|phone|cell))\b",
    "near phone": rf"(?:{_PHONE}|{_CALL}){_NEARBY}|\x00.*(?:电话|手机)",
    "personal": r"(?:\b(?:at|on) |@.*)\x00|\x00.*@",
    "log time": r"\d:\d\d:(?:\d\d[.,]\d[ \d]*)?\x00",
    "card": f"{_CARD}{_FILLER}",
    "near card": rf"{_CARD}{_NEARBY}|\x00.*(?:银行卡|信用卡|is my card)",
    "ssn": f"{_SSN}{_FILLER}",
    "near ssn": rf"{_SSN}{_NEARBY}|\x00.*(?i:\bssn\b|is my social)",
    "resident": rf"(?:身份证|身分證|证件|證件|(?i:id.?card|resident id|national id)){_FILLER}",
    "near resident": rf"{_RESIDENT}{_NEARBY}|\x00.*身份证",
    "reference": rf"{_REFERENCE}{_DIRECTLY}|(?:[$€£¥￥]|/[a-z][!-~]*/|[a-z](?:_id|Id)\W*| id=)\x00",
}
LABELS = frozenset({"phone", "card", "ssn", "resident"})
_NAMES = list(_PATTERNS)


@cache
def _present() -> Callable[[bytes], list[int]]:
    return matcher(_PATTERNS.values())


def hints(before: str, after: str) -> set[str]:
    """The keys of `_PATTERNS` that apply: a bare key is a label right beside the number."""
    return {_NAMES[index] for index in _present()(encode(f"{before}\0{after}"))}
