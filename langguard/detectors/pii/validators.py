"""Checksums, and look-ups in the lists of domains and phone numbers, which load on first use."""

import re
from collections.abc import Iterable
from functools import cache

_COMMON_DOMAINS = ("com", "org", "net", "edu", "gov", "io", "cn", "uk", "de", "fr", "ca", "au")
_PHONE_REGIONS = ("US", "GB", "DE", "FR", "IL", "IN", "BR", "CN")
_RESIDENT_ID_WEIGHTS = [pow(2, 17 - place, 11) for place in range(17)]
_ISSUED_SSN = re.compile(r"(?!000|666)\d{3}([ .-])(?!00)\d\d\1(?!0000)\d{4}")
_SAMPLE_SSNS = ("123456789", "987654320", "078051120")
_IBAN_COUNTRIES_BY_LENGTH = {
    15: "NO",
    16: "BE",
    18: "DK FI FK FO GL NL SD",
    19: "MK SI",
    20: "AT BA EE KZ LT LU MN XK",
    21: "CH HR LI LV",
    22: "BG BH CR DE GB GE IE ME RS VA",
    23: "AE GI IL IQ OM SO TL",
    24: "AD CZ ES MD PK RO SA SE SK TN VG",
    25: "LY PT ST",
    26: "IS TR",
    27: "BI DJ FR GR IT MC MR SM",
    28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
    29: "BR EG PS QA UA",
    30: "JO KW MU YE",
    31: "MT SC",
    32: "LC",
    33: "RU",
}
_IBAN_COUNTRIES = frozenset(" ".join(_IBAN_COUNTRIES_BY_LENGTH.values()).split())


@cache
def _top_level_domains() -> frozenset[str]:
    from tldextract import TLDExtract

    # By default this list is downloaded. The packaged copy will do.
    listed = TLDExtract(suffix_list_urls=(), cache_dir=None).tlds
    return frozenset(suffix.rpartition(".")[2] for suffix in listed)


def preload() -> None:
    _top_level_domains()
    is_phone("020 7946 0958")


def is_top_level_domain(label: str) -> bool:
    return label in _COMMON_DOMAINS or label.startswith("xn--") or label in _top_level_domains()


def _weighted_sum(digits: str, weights: Iterable[int]) -> int:
    return sum(int(digit) * weight for digit, weight in zip(digits, weights, strict=False))


def passes_luhn(digits: str) -> bool:
    """The checksum of cards, and of several countries' identity numbers."""
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0


def is_iban_country(code: str) -> bool:
    return code.upper() in _IBAN_COUNTRIES


def has_iban_length(value: str) -> bool:
    return value[:2].upper() in _IBAN_COUNTRIES_BY_LENGTH.get(len(value), "")


def is_iban(value: str) -> bool:
    if not has_iban_length(value):
        return False
    return int("".join(str(int(character, 36)) for character in value[4:] + value[:4])) % 97 == 1


def is_ssn(value: str) -> bool:
    """Whether a US social security number, written with its two separators, can be a real one."""
    digits = re.sub(r"\D", "", value)
    issued = bool(_ISSUED_SSN.fullmatch(value))
    return issued and len(set(digits)) > 1 and digits not in _SAMPLE_SSNS


def is_resident_id(value: str) -> bool:
    """The check character of a Chinese resident ID, from the standard GB 11643."""
    return "10X98765432"[_weighted_sum(value[:17], _RESIDENT_ID_WEIGHTS) % 11] == value[17].upper()


def is_routing_number(digits: str) -> bool:
    return _weighted_sum(digits, [3, 7, 1] * 3) % 10 == 0


def is_nhs_number(digits: str) -> bool:
    return _weighted_sum(digits, range(10, 0, -1)) % 11 == 0


def is_citizen_number(digits: str) -> bool:
    """Thirteen digits from South Africa or Thailand, or eleven from Poland or Turkey."""
    last = int(digits[-1])
    if len(digits) == 13:
        thai = (11 - _weighted_sum(digits, range(13, 1, -1)) % 11) % 10 == last
        return thai or passes_luhn(digits)
    polish = -_weighted_sum(digits[:10], [1, 3, 7, 9] * 3) % 10 == last
    turkish = _weighted_sum(digits[:9], [7, -1] * 5) % 10 == int(digits[9])
    return polish or (turkish and sum(map(int, digits[:10])) % 10 == last)


def is_phone(value: str) -> bool:
    """Whether one of Presidio's regions, or China, has this number and writes it in this way."""
    import phonenumbers

    groups = "".join(c if c.isdigit() else " " for c in value).split()
    for region in _PHONE_REGIONS:
        try:
            number = phonenumbers.parse(value, region)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_valid_number(number):
            written = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.RFC3966)
            if value.startswith("0") or groups == written.split("-")[-max(2, len(groups)) :]:
                return True
    return False
