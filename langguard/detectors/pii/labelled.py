"""Values that a label introduces: birth dates, documents, bank details and plates.

Presidio's recognizers read what follows the label. A label that can mean nothing else also hides
a value of a country that Presidio does not know, or a mistyped one.
"""

import re
from collections.abc import Iterator
from functools import partial

from langguard.detectors.pii import validators
from langguard.detectors.pii.rules import LABELLED, Rule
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
_OWNER = "customer|user|patient|client|employee|passenger|holder|card|bank|vehicle"
_PROVINCES = "京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼"

_MONTH = (
    r"(?:jan|jän|ene|f[eé][bv]|m[aä]r|a[pbv]r|ma[yi]|ju[nl]|jui|aug|ao[uû]|ago|sep|o[ck]t|nov"
    r"|d[eéi][cz])[a-zé]{0,7}\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th|er|\.)?"
_DATE = (
    rf"(?i:(?:(?:the )?{_DAY}[ /-]?(?:of |de )?{_MONTH}|{_MONTH}[ /-]?{_DAY}(?!\d))"
    r"(?:,?[ /-]?(?:de )?(?:\d{4}|(?<![ ,])\d\d))?"
    rf"|{_MONTH},? \d{{4}})(?<!\.)"
    r"|(?:\d{2,4} ?年 ?)?\d\d? ?月(?: ?\d\d? ?[日号號]?)?(?<! )"
    r"|\d{1,4}[-/. ]\d\d?[-/. ]\d{1,4}|\d\d?/\d\d?|\d{8}|\d{6}|\d{4}[-/.]\d\d?"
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
_EXPIRY = r"(?:0?[1-9]|1[0-2]) ?[/-] ?(?:20)?[2-4]\d(?![/-]\d)|(?:0[1-9]|1[0-2])[2-4]\d"
_EXPIRY_IN_WORDS = rf"(?i:{_MONTH}),? 20[2-4]\d|20[2-4]\d ?年 ?\d\d? ?月(?! ?\d)"
_ABOUT_A_CARD = re.compile(r"card|visa|cv[vc]|[Kk]arte|carte|tarjeta|卡|安全码|\d{4} ?\d{4}", re.I)


def _read(
    entity: str,
    shape: re.Pattern[str] | None,
    recognizers: list[str],
    near: re.Pattern[str] | None,
    text: str,
    start: int,
    end: int,
) -> Iterator[Finding]:
    value = text[end - 1 :]
    readings = [*validators.recognize_start(recognizers, value)]
    fits = shape and shape.match(value)
    if fits and (entity == "DATE_OF_BIRTH" or not ORDINARY.fullmatch(fits[0])):
        readings.append((fits.end(), LABELLED))
    if readings and (not near or near.search(text)):
        length, score = max(readings)
        yield Finding(end - 1, end - 1 + length, entity, max(score, LABELLED))


def _rule(
    entity: str,
    labels: str,
    chinese: str = "",
    shape: str = "",
    presidio: str = "",
    near: re.Pattern[str] | None = None,
) -> Rule:
    """One group of labels.

    Args:
        labels: A space is any gap or none, so that `date_of_birth` and `dateOfBirth` count.
        shape: A pattern for the values that the label alone vouches for.
        presidio: The recognizers whose values count, without the word `Recognizer`.
        near: What must also stand nearby.
    """
    label = rf"(?:\b|_)(?i:(?:{_OWNER})?(?:{labels.replace(' ', '[ _-]?')}))"
    candidate = f"(?:{label}|{chinese})" if chinese else label
    value = re.compile(f"(?:{shape})(?![A-Za-z0-9])") if shape else None
    read = partial(_read, entity, value, presidio.split(), near)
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
        _DATE,
    ),
    # Articles give famous people's birthdays too, but spell out the month.
    _rule("DATE_OF_BIRTH", "born(?: on)?|née? le|nacid[oa] el", shape=DATE),
    _rule("DATE_OF_BIRTH", "bin am", "我", rf"(?:{_DATE})(?= geboren|出?生)"),
    _rule(
        "PASSPORT",
        "passport(?: id)?|(?:reise)?pass(?:nummer| nr)|reisepass|passeport|pasaporte",
        "护照|護照",
        _CODE,
        "UsPassport UkPassport DePassport EsPassport InPassport ItPassport KrPassport",
    ),
    _rule(
        "DRIVER_LICENSE",
        rf"driv(?:er['’]?s?|ing) licen[sc]e|(?:licen[sc]e|dl) {_NUMBER}|my licen[sc]e"
        "|führerschein|permis de conduire|numéro de permis|(?:licencia|carnet|permiso) de conducir",
        "驾驶证|驾照|駕照|駕駛執照",
        _CODE,
        "UsLicense UkDrivingLicence DeFuehrerschein ItDriverLicense KrDriverLicense",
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
        _CODE,
        "UkNino Nhs CaSin InAadhaar InPan SgFin AuTfn AuMedicare EsNif EsNie DeIdCard DeTaxId "
        "DeSocialSecurity ItFiscalCode PlPesel SePersonnummer FiPersonalIdentityCode",
    ),
    _rule("NATIONAL_ID", "pan", presidio="InPan"),
    _rule("NATIONAL_ID", "nino?|ni|nhs", presidio="UkNino Nhs NgNin"),
    _rule("NATIONAL_ID", "sin|i?tin|tfn|medicare", presidio="CaSin UsItin AuTfn AuMedicare UsMbi"),
    _rule("NATIONAL_ID", "nie|nif|fin", presidio="EsNie EsNif SgFin"),
    _rule(
        "NATIONAL_ID",
        rf"id {_NUMBER}|my id|kimlik|rrn|hetu",
        shape=r"[A-Z]{1,2}\d{6,10}[A-Z]?",
        presidio="ZaIdNumber TrNationalId ThTnin KrRrn PlPesel FiPersonalIdentityCode",
    ),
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
        presidio="UsBank",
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
    _rule("BANK_CODE", "routing|aba|rtn", presidio="AbaRouting"),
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
        _PLATE,
        "UkVehicleRegistration DeKfz InVehicleRegistration",
    ),
    _rule(
        "LICENSE_PLATE",
        f"plate|placa|tag {_NUMBER}",
        shape=r"(?=\d{0,4}[A-Z])(?=[A-Z-]{0,5}\d)[A-Z0-9-]{6,8}",
        presidio="UkVehicleRegistration",
    ),
    _rule(
        "LICENSE_PLATE",
        "reg(?:istration)?",
        "车[子辆]?",
        _CHINESE_PLATE,
        "UkVehicleRegistration",
    ),
)
