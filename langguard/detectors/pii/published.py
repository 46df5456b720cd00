"""Values that belong to an organisation, which publishes them on purpose."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from langguard.detectors.pii import businesses
from langguard.findings import Finding

_ROLE = (
    "abuse|accessibility|accounting|accounts?|admin|admissions|alerts?|api|appointments|ask|billing"
    "|bookings?|bugs?|business|care|careers|claims|community|complaints|compliance|concierge"
    "|contact(?:us)?|copyright|cs|customers?|desk|dev|developers?|dmca|docs|do-?not-?reply|dpo"
    "|[ei]nquir(?:y|ies)|enterprise|events|feedback|finance|fraud|front|general|hello|help|hi"
    "|hostmaster|hr|info|information|investors?|invoices?|ir|it|jobs|legal|mailer-daemon|marketing"
    "|media|membership|news|newsletter|noc|no[-_.]?reply|notifications?|office|orders?|partners"
    "|partnerships?|payments?|payroll|postmaster|pr|press|privacy|questions|reception|recruiting"
    "|recruitment|refunds?|relations|reservations?|returns|safety|sales|security|services?|shipping"
    "|shop|store|success|support|team|tech|technical|trust|unsubscribe|warranty|webmaster"
    "|kefu|kf|fuwu|shouhou|tousu|xiaoshou|zhaopin|shangwu|hezuo|jubao"
    "|kontakt|kundenservice|datenschutz|vertrieb|hilfe|aide|bonjour|contacto|soporte|ventas|ayuda"
)
# Few regions, since `li`, `wu` or `jo` beside a role may be somebody's name.
_REGION = "us|uk|eu|cn|de|fr|es|au|ca|in|jp|hk|sg|en|zh|emea|apac|china|global"
_ROLE_MAILBOX = re.compile(
    rf"(?:(?:{_REGION})[-_.])?(?:(?:{_ROLE})[-_.]?){{1,3}}(?:(?<=[-_.])(?:{_REGION}))?(?:@|%40)",
    re.I,
)

_RESOLVERS = frozenset(
    """
    8.8.8.8 8.8.4.4 2001:4860:4860::8888 2001:4860:4860::8844
    1.1.1.1 1.0.0.1 1.1.1.2 1.0.0.2 1.1.1.3 1.0.0.3 2606:4700:4700::1111 2606:4700:4700::1001
    9.9.9.9 9.9.9.10 9.9.9.11 149.112.112.112 2620:fe::fe 2620:fe::9
    208.67.222.222 208.67.220.220 208.67.222.123 208.67.220.123 2620:119:35::35 2620:119:53::53
    4.2.2.1 4.2.2.2 64.6.64.6 64.6.65.6 8.26.56.26 8.20.247.20 77.88.8.8 77.88.8.1
    94.140.14.14 94.140.15.15 185.228.168.9 185.228.169.9 76.76.2.0 76.76.10.0
    114.114.114.114 114.114.115.115 223.5.5.5 223.6.6.6 2400:3200::1 2400:3200:baba::1
    119.29.29.29 119.28.28.28 182.254.116.116 180.76.76.76 1.2.4.8 210.2.4.8 168.95.1.1
    """.split()  # noqa: SIM905
)

# The countries whose numbers may be written with no calling code.
_CALLING_CODES = (1, 44, 86, 49, 33, 34, 91, 61, 852, 886, 81)
_EXTENSION = re.compile(r",? ?(?:[a-z]|转|分机).*", re.I)
# Manuals also print numbers that no exchange has, such as 1-800-123-4567.
_AMERICAN_TOLL_FREE = re.compile(r"(?:\+?1[ .-]?)?\(?8(\d)\1\)?[ .-]\d{3}[ .-]\d{4}")


def _is_service_number(value: str) -> bool:
    value = _EXTENSION.sub("", value)
    if (american := _AMERICAN_TOLL_FREE.fullmatch(value)) and american[1] not in "129":
        return True
    digits = re.sub(r"\D", "", value)
    # Parsing is slow, and one pattern rules out nearly every number first.
    codes = _calling_code(digits) if "+" in value else _CALLING_CODES
    if not codes or not _service_pattern(codes).fullmatch(digits):
        return False
    readings = list(_readings(value, codes))
    # 18005550199 is also a Chinese mobile, so where countries disagree, the grouping decides.
    likeliest = [service for service, same_groups in readings if same_groups]
    return bool(readings) and all(likeliest or [service for service, _ in readings])


def _calling_code(digits: str) -> tuple[int, ...]:
    from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

    starts = (int(digits[:length]) for length in (1, 2, 3))
    return tuple(code for code in starts if code in COUNTRY_CODE_TO_REGION_CODE)[:1]


@cache
def _service_pattern(codes: tuple[int, ...]) -> re.Pattern[str]:
    """Matches the digits of every service number of these countries, with any prefix."""
    from phonenumbers import PhoneMetadata, region_code_for_country_code

    patterns = []
    for code in codes:
        region = region_code_for_country_code(code)
        if plan := PhoneMetadata.metadata_for_region_or_calling_code(code, region):
            kinds = (plan.toll_free, plan.shared_cost, plan.premium_rate, plan.uan)
            services = "|".join(kind.national_number_pattern or "(?!)" for kind in kinds if kind)
            patterns.append(f"(?:(?:00|011)?{code})?(?:{plan.national_prefix or 0})?(?:{services})")
    return re.compile("|".join(patterns))


def _readings(value: str, codes: tuple[int, ...]) -> Iterator[tuple[bool, bool]]:
    """For each country that has the number: is it a service's, and is it grouped their way?"""
    import phonenumbers
    from phonenumbers import PhoneNumberFormat, PhoneNumberType

    services = (
        PhoneNumberType.TOLL_FREE,
        PhoneNumberType.SHARED_COST,
        PhoneNumberType.PREMIUM_RATE,
        PhoneNumberType.UAN,
    )
    groups = re.findall(r"\d+", value)
    for region in map(phonenumbers.region_code_for_country_code, codes):
        try:
            number = phonenumbers.parse(value, region)
        except phonenumbers.NumberParseException:
            continue
        kind = phonenumbers.number_type(number)
        usual = re.findall(r"\d+", phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL))
        same_groups = " ".join(groups).lstrip("0") == " ".join(usual).lstrip("0")
        complete = "+" in value or "".join(groups).endswith("".join(usual))
        if kind != PhoneNumberType.UNKNOWN and (complete or same_groups):
            yield kind in services, same_groups


_CONTACTS = ("LOCATION", "PHONE_NUMBER")
_TESTS: dict[str, Callable[[str], object]] = {
    "EMAIL_ADDRESS": _ROLE_MAILBOX.match,
    "PHONE_NUMBER": _is_service_number,
    "IP_ADDRESS": lambda value: value.lower() in _RESOLVERS,
}


def without_published(text: str, findings: list[Finding]) -> Iterator[Finding]:
    """Leave out role mailboxes, service numbers, DNS resolvers and a business's own details."""
    last_person = -businesses.REACH
    for found in findings:
        value = text[found.start : found.end]
        if found.entity in _TESTS and _TESTS[found.entity](value):
            continue
        if found.entity not in _CONTACTS:
            last_person = found.start
        # Details that follow somebody's name or mailbox may be theirs, whatever firm is named.
        elif found.start - last_person >= businesses.REACH:
            before = text[max(0, found.start - businesses.REACH) : found.start]
            if businesses.is_own(before, value):
                continue
        yield found
