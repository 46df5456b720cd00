"""E-mail addresses and public IP addresses."""

import re
from collections.abc import Iterator
from ipaddress import ip_address

from langguard.detectors.pii.rules import LABELLED, LETTER, POSSIBLE, SHAPED, VERIFIED, Rule
from langguard.detectors.pii.validators import is_top_level_domain
from langguard.findings import Finding

_WORD = f"[{LETTER}0-9_]"
_LABEL = rf"{_WORD}+(?:-+{_WORD}+)*"
_MAILBOX = rf"[{LETTER}0-9_.%+'-]"
_HEX = "[0-9A-Fa-f]"
UNFINISHED = (rf"{_MAILBOX}|@", f"{_HEX}{{3}}:[0-9A-Fa-f:]*")

# A string prefix, or the underscore that opens Markdown emphasis.
_OPENER = re.compile(r"[bfru]'|_+(?=.*_$)|")
_IN_URL = re.compile(r"//(?:(?<=://)[^\s/@,;\"']*:)?$")
_IN_COMMAND = re.compile(r"s(?<!\ws)(?:sh|cp|ftp|sh-copy-id) (?:-\w+ (?:\S+ )?)*$")
_PRIVATE_OR_MISTYPED = re.compile(
    r"local|localdomain|internal|intranet|corp|lan|test|example|invalid|(?:com|net|org|cn)[a-z0-9]*"
    r"|con|cmo|ocm|vom|coom"
)
_IN_EXPRESSION = re.compile(r"(?:[-=+*/(,\[] ?|\b(?:return|yield) )\Z")
_MAIL_WORD = re.compile(r"mail|contact|邮箱|邮件", re.I)
_VERSION = re.compile(
    r"(?:(?:version|\bver|release|build|firmware|section|chapter|clause|\boid|§|版本号?)"
    r"(?:\W|_| is| to|为|是){0,6}|\bv\.? ?|[=<>~]=|[a-z]/|[a-z]-)$",
    re.I,
)
_NETWORK_WORD = re.compile(r"ip(?:v4|s)?\b|addr|host|server|dns|ping|from|//|地址|服务器", re.I)


def _read_email(text: str, start: int, end: int) -> Iterator[Finding]:
    if opener := _OPENER.match(text, start, min(end, start + 320)):
        start = opener.end()
    end = start + len(text[start:end].rstrip("_"))
    value = text[start:end].lower()
    is_login = _IN_URL.search(text, 0, start) or _IN_COMMAND.search(text, 0, start)
    if is_login or value.startswith(("git@", "@")):
        return
    *domain, suffix = value.replace("%40", "@").rpartition("@")[2].split(".")
    called = text[end : end + 1] in ("(", "[") and suffix not in ("com", "org", "net", "cn", "edu")
    if called and _IN_EXPRESSION.search(text, 0, start) and not _MAIL_WORD.search(text, 0, start):
        return  # a matrix product, such as `y = x@w.to(device)`
    if is_top_level_domain(suffix) or (domain and domain[-1] in ("com", "org", "net", "cn")):
        yield Finding(start, end, "EMAIL_ADDRESS", VERIFIED)
    elif len(suffix) > 1 and text[end : end + 1] != "(":
        if suffix.isalpha() and _MAIL_WORD.search(text, 0, start):
            yield Finding(start, end, "EMAIL_ADDRESS", LABELLED)
        elif _PRIVATE_OR_MISTYPED.fullmatch(suffix):
            yield Finding(start, end, "EMAIL_ADDRESS", SHAPED)


def _is_public(value: str) -> bool:
    try:
        address = ip_address(value)
    except ValueError:
        return False
    return address.is_global and not address.is_multicast


def _is_joined(text: str, start: int, end: int) -> bool:
    return any(c.isascii() and c.isalnum() for c in text[start - 1 : start] + text[end : end + 1])


def _read_ipv4(text: str, start: int, end: int) -> Iterator[Finding]:
    value = text[start:end]
    if value.startswith(("127.", "192.168.", "10.", "0.")) or _is_joined(text, start, end):
        return
    if not _is_public(value) or _VERSION.search(text, max(0, start - 16), start):
        return
    if _NETWORK_WORD.search(text, 0, start):
        score = LABELLED
    else:
        like_a_heading = len(value) == len("1.2.3.4") and len(set(value)) > 2
        score = POSSIBLE if like_a_heading or value.endswith(".0.0") else SHAPED
    yield Finding(start, end, "IP_ADDRESS", score)


def _read_ipv6(text: str, start: int, end: int) -> Iterator[Finding]:
    value = text[start:end]
    if not value.endswith("::"):
        value = value.rstrip(":")
    # Short forms outside the allocated 2000::/3 are scopes in code, such as `face::add`.
    plausible = value[0] in "23" or value.count(":") >= 5
    if plausible and not _is_joined(text, start, start + len(value)) and _is_public(value):
        yield Finding(start, start + len(value), "IP_ADDRESS", SHAPED)


RULES = (
    Rule(
        ("EMAIL_ADDRESS",),
        rf"{_WORD}{_MAILBOX}*(?:@|%40){_LABEL}(?:\.{_LABEL})+",
        "",
        _read_email,
    ),
    Rule(("IP_ADDRESS",), r"\d+(?:\.\d+){3,}", "", _read_ipv4),
    Rule(
        ("IP_ADDRESS",),
        f"(?:{_HEX}{{4}}:{_HEX}{{0,4}}|{_HEX}{{3}}(?::{_HEX}{{1,4}}){{6}}):[0-9A-Fa-f:]*",
        "",
        _read_ipv6,
    ),
)
