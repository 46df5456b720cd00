"""Values that a label introduces: birth dates, postcodes, documents, bank details and plates.

A label that can mean nothing else hides any code after it, even a mistyped one. After a label
with other meanings, the value needs a telling shape or a checksum.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

from langguard.detectors.pii import validators
from langguard.detectors.pii.rules import LABELLED, VERIFIED, Rule
from langguard.detectors.pii.shapes import DATE, ORDINARY
from langguard.findings import Finding

_NUMBER = r"(?:number|nummer|num|no\.?|nr\.?|n[°º]\.?|#)"
_LINK = (
    rf"(?i:(?:[ _-]?| \()(?:{_NUMBER}|code))?(?:字?[号號][码碼]?)?(?: ?\([^()\n]{{1,12}}\))?"
    r"(?i: (?:for|of|on) (?:my|the|this)(?: [a-z]{3,10}){1,2}?)?"
    r"(?i:,? (?:is(?: on)?|was|ist(?: am| der)?|lautet|est(?: le)?|es(?: el)?)"
    r"|\? it(?: i|['’])s|['’]s|[是为為])?"
    r"""(?:>|["'*_]{0,2} ?[:：=#|?-]?[*_]{0,2}\s{0,4}["'“*`#]{0,2})"""
)
"""From a label to its value, in a sentence, a form, a table, JSON or XML. For RE2."""
_ANY_ID = f"id {_NUMBER}|my id|kimlik|rrn|hetu"
_OWNER = "customer|user|patient|client|employee|passenger|holder|card|bank|vehicle"
_PROVINCES = "京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼"

_MONTH = (
    r"(?:jan|jän|ene|f[eé][bv]|m[aä]r|a[pbv]r|ma[yi]|ju[nl]|jui|aug|ao[uû]|ago|sep|o[ck]t|nov"
    r"|d[eéi][cz])[a-zé]{0,7}\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th|er|\.)?"
BIRTH_DATE = (
    rf"(?i:(?:(?:the )?{_DAY}[ /-]?(?:of |de )?{_MONTH}|{_MONTH}[ /-]?{_DAY}(?!\d))"
    r"(?:,?[ /-]?(?:de )?(?:\d{4}|(?<![ ,])\d\d))?"
    rf"|{_MONTH},? \d{{4}})(?<!\.)"
    r"|(?:\d{2,4} ?年 ?)?\d\d? ?月(?: ?\d\d? ?[日号號]?)?(?<! )"
    r"|\d{1,4}[-/. ]\d\d?[-/. ]\d{1,4}|\d\d?/\d\d?|\d{8}|\d{6}|\d{4}[-/.]\d\d?"
)
POSTCODE = (
    r"(?i:[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d)|[A-Z]\d[\dW] [A-Z\d]{4}"
    r"|\d{5}-\d{3,4}|\d{4} ?[A-Z]{2}\b|\d{3}-\d{4}|\d{4,6}"
)
_CODE = (
    r"(?:[A-Z]{1,4}[ -]|[A-Za-z]{0,6})(?=(?:[A-Za-z ./-]{0,4}\d){5})"
    r"(?:\d{1,6}(?: \d{2,10}\b)++|\d)[A-Za-z0-9]{0,22}(?:[./-](?=[A-Z]*\d|[A-Z]\b)[A-Z0-9]+)*"
    r"(?:[(（][0-9Aa][)）])?|(?=[A-Z]*\d\d)[A-Z0-9]{8,18}"
)
_CHINESE_PLATE = rf"[{_PROVINCES}][A-Za-z][·. -]?(?=[A-Za-z]{{0,3}}\d)[A-Za-z0-9]{{4,6}}"
_PLATE = (
    f"{_CHINESE_PLATE}"
    r"|(?=[A-ZÄÖÜ -]{0,8}\d)(?=(?:[ -]?\w){4})[A-ZÄÖÜ0-9]{1,8}(?:[ -](?!I\b)[A-Z0-9]{1,4}\b){0,3}"
    r"|(?=[a-z]{0,4}\d)(?=\d{0,4}[a-z])[a-z0-9]{5,8}"
)
_BRITISH_PLATE = r"(?i:[A-Z]{2}\d\d[ -]?[A-Z]{3}|[A-Z]\d{1,3} ?[A-Z]{3}|[A-Z]{3} ?\d{1,3}[A-Z])"
_INDIAN_PLATE = r"[A-Z]{2}\d\d?[A-Z]{1,3}\d{4}"
_INSURANCE_NUMBER = r"(?i:[A-Z]{2}(?: ?\d\d){3} ?[A-D])"
_NINE_DIGITS = r"\d{3}[ -]?\d{3}[ -]?\d{3}"
_EXPIRY = r"(?:0?[1-9]|1[0-2]) ?[/-] ?(?:20)?[2-4]\d(?![/-]\d)|(?:0[1-9]|1[0-2])[2-4]\d"
_EXPIRY_IN_WORDS = rf"(?i:{_MONTH}),? 20[2-4]\d|20[2-4]\d ?年 ?\d\d? ?月(?! ?\d)"
_ABOUT_A_CARD = re.compile(r"card|visa|cv[vc]|[Kk]arte|carte|tarjeta|卡|安全码|\d{4} ?\d{4}", re.I)


def _read(
    entity: str,
    shape: str,
    checksum: Callable[[str], bool] | None,
    near: re.Pattern[str] | None,
    text: str,
    start: int,
    end: int,
) -> Iterator[Finding]:
    # Most shapes are never needed, so `re` compiles each on its first use.
    value = re.match(shape, text[end - 1 :])
    if not value or (near and not near.search(text)):
        return
    if entity != "DATE_OF_BIRTH" and ORDINARY.fullmatch(value[0]):
        return
    if not checksum or checksum(re.sub(r"\D", "", value[0])):
        yield Finding(end - 1, end - 1 + value.end(), entity, VERIFIED if checksum else LABELLED)


def _rule(
    entity: str,
    labels: str,
    chinese: str = "",
    shape: str = "",
    checksum: Callable[[str], bool] | None = None,
    near: re.Pattern[str] | None = None,
) -> Rule:
    """One group of labels.

    Args:
        labels: A space is any gap or none, so that `date_of_birth` and `dateOfBirth` count.
        shape: A pattern for the values.
        checksum: What the value's digits must pass.
        near: What must also stand nearby.
    """
    label = rf"(?:\b|_)(?i:(?:{_OWNER})?(?:{labels.replace(' ', '[ _-]?')}))"
    candidate = f"(?:{label}|{chinese})" if chinese else label
    read = partial(_read, entity, f"(?:{shape})(?!(?!T\\d\\d:)[A-Za-z0-9])", checksum, near)
    candidate += f"{_LINK}[0-9A-Za-zÄÖÜ{_PROVINCES}]"
    return Rule((entity,), candidate, r"[^\n。<]{0,32}", read, longest_label=128)


RULES = (
    _rule(
        "DATE_OF_BIRTH",
        r"d\.?o\.?b\.?|date of birth|birth date|birth day|b day|i was born(?: on| in)?"
        "|my [a-z]{3,8} was born(?: on)?|born:|geburtsdatum|geburtstag"
        "|geboren am|date de naissance|suis née? le"
        "|fecha de nacimiento|nací el",
        "出生日期|出生年月日?|出生时间|生日|(?:我|本人|患者|孩子|儿子|女儿)是?出?生[于在]",
        BIRTH_DATE,
    ),
    # Articles give famous people's birthdays too, but spell out the month.
    _rule("DATE_OF_BIRTH", "born(?: on)?|née? le|nacid[oa] el", shape=DATE),
    _rule("DATE_OF_BIRTH", "bin am", "我", rf"(?:{BIRTH_DATE})(?= geboren|出?生)"),
    _rule(
        "LOCATION",
        "post(?:al)? code|zip code|eircode|postleitzahl|plz|code postal|código postal",
        "[邮郵][编編]|[邮郵]政[编編][码碼]",
        POSTCODE,
    ),
    # Files are zipped too.
    _rule("LOCATION", "zip", shape=r"\d{5}(?:-\d{3,4})?(?! (?:files|bytes|images))"),
    _rule(
        "PASSPORT",
        "passport(?: id)?|(?:reise)?pass(?:nummer| nr)|reisepass|passeport|pasaporte",
        "护照|護照",
        _CODE,
    ),
    _rule(
        "DRIVER_LICENSE",
        rf"driv(?:er['’]?s?|ing) licen[sc]e|(?:licen[sc]e|dl) {_NUMBER}|my licen[sc]e"
        "|führerschein|permis de conduire|numéro de permis|(?:licencia|carnet|permiso) de conducir",
        "驾驶证|驾照|駕照|駕駛執照",
        rf"{_CODE}|[A-Z]\d{{3,4}}",
    ),
    _rule("DRIVER_LICENSE", "dl", shape=r"[A-Z]\d{7,14}"),
    _rule(
        "NATIONAL_ID",
        "national (?:id|identity|identification|insurance)(?: card)?|(?:id|identity) card"
        f"|(?:my id|identity|ni|nhs|medicare|tax|tax file) {_NUMBER}"
        "|social insurance|tax(?:payer)? id"
        "|aadhaa?r(?: card)?|pan card|voter id|nric|hkid|emirates id|personnummer|pesel|cpf|curp"
        "|codice fiscale|(?:personal)?ausweis|steuer (?:id|nummer|identifikationsnummer)"
        "|(?:sozial|renten|kranken)versicherungsnummer|carte (?:nationale )?d['’]identité"
        "|sécurité sociale|numéro fiscal|dni|cédula|seguridad social",
        "身[份分][证證]|[证證]件[号號]|通行[证證]|台胞[证證]|回[乡鄉][证證]|居[留住]证|军官证|[社医]保卡",
        rf"{_INSURANCE_NUMBER}|{_CODE}",
    ),
    _rule("NATIONAL_ID", "pan", shape=r"[A-Za-z]{5}\d{4}[A-Za-z]"),
    _rule("NATIONAL_ID", "nino?|ni", shape=rf"{_INSURANCE_NUMBER}|\d{{11}}"),
    _rule("NATIONAL_ID", "nhs", "", r"\d{3}[ -]?\d{3}[ -]?\d{4}", validators.is_nhs_number),
    _rule("NATIONAL_ID", "sin", "", _NINE_DIGITS, validators.passes_luhn),
    _rule("NATIONAL_ID", "i?tin|tfn", shape=rf"{_NINE_DIGITS}|9\d\d[ -]\d\d[ -]\d{{4}}"),
    _rule(
        "NATIONAL_ID",
        "medicare",
        shape=r"[2-6]\d{3} ?\d{5} ?\d|\d[A-Z][A-Z\d]\d-?[A-Z][A-Z\d]\d-?[A-Z]{2}\d\d",
    ),
    _rule("NATIONAL_ID", "nie|nif|fin", shape=r"(?i:(?:[FGMSTXYZ]-?|\d)?\d{7}-?[A-Z])"),
    _rule(
        "NATIONAL_ID",
        _ANY_ID,
        shape=r"[A-Z]{1,2}\d{6,10}[A-Z]?|\d\d[01]\d[0-3]\d-[1-8]\d{6}|[0-3]\d{5}[-+A]\d{3}[\dA-Y]",
    ),
    _rule("NATIONAL_ID", _ANY_ID, "", r"\d{13}|\d{11}", validators.is_citizen_number),
    _rule(
        "BANK_ACCOUNT",
        rf"(?:account|acc) {_NUMBER}|acct\.?|a/c|(?:bank|checking|savings|current) account"
        r"|konto (?:nummer|nr\.?)|(?:numéro|n°) de compte|compte bancaire|número de cuenta"
        "|cuenta bancaria",
        "(?:银行|銀行|收款|对公|转账|汇款|存折)[账帐賬帳][号號户戶]",
        _CODE,
    ),
    _rule(
        "BANK_ACCOUNT",
        r"(?:my|his|her|our|to|from|into) account|konto|cuenta|compte",
        "[账帐賬帳][号號户戶]",
        r"\d{8,17}",
    ),
    # Twelve digits are more often a cloud provider's account.
    _rule("BANK_ACCOUNT", "account", shape=r"(?![1-9]\d{11}\b)\d{8,17}"),
    _rule(
        "BANK_CODE",
        rf"(?:routing|transit) {_NUMBER}|sort code|bsb|ifsc|bankleitzahl|blz"
        "|code (?:banque|guichet)",
        "联行号|开户行行号",
        _CODE,
    ),
    _rule(
        "BANK_CODE",
        "routing|aba|rtn",
        "",
        r"[0-3678]\d{3}-?\d{4}-?\d",
        validators.is_routing_number,
    ),
    _rule("CARD_EXPIRY", r"exp(?:\.|iry|iration)?(?: date)?|(?:valid|good) thru", shape=_EXPIRY),
    # Coupons and medicines expire too.
    _rule(
        "CARD_EXPIRY",
        r"exp(?:\.|iry|iration|ires(?: on| in)?)?(?: date)?|(?:valid|good) (?:through|until)"
        "|gültig bis|ablaufdatum|expire (?:le|en)|caducidad|vencimiento",
        "有效期[至到]?|到期日",
        f"{_EXPIRY}|{_EXPIRY_IN_WORDS}",
        near=_ABOUT_A_CARD,
    ),
    _rule(
        "CARD_SECURITY_CODE",
        "cv[vcn]2?|security code|card verification(?: value)?|(?:code|digits) on the back"
        "|(?:karten)?prüfnummer"
        "|sicherheitscode|cryptogramme(?: visuel)?|code de sécurité|código de seguridad",
        "安全[码碼]|背面后?三位",
        r"\d{3,4}(?![.,]\d)",
    ),
    _rule(
        "LICENSE_PLATE",
        rf"(?:licen[sc]e|number|registration|my|car|vehicle) plate|plate {_NUMBER}"
        "|(?:car|vehicle) reg(?:istration)?|kennzeichen|nummernschild|immatriculation|matrícula",
        "[车車][牌号]|牌照",
        f"{_BRITISH_PLATE}|{_INDIAN_PLATE}|{_PLATE}",
    ),
    _rule(
        "LICENSE_PLATE",
        f"plate|placa|tag {_NUMBER}",
        shape=rf"{_BRITISH_PLATE}|(?=\d{{0,4}}[A-Z])(?=[A-Z-]{{0,5}}\d)[A-Z0-9-]{{6,8}}",
    ),
    _rule(
        "LICENSE_PLATE",
        "reg(?:istration)?",
        "车[子辆]?",
        f"{_CHINESE_PLATE}|{_BRITISH_PLATE}",
    ),
)
