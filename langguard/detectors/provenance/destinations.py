"""Find the addresses, URLs, accounts and phone numbers in a text."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias
from urllib.parse import unquote

from langguard.detectors.pii.validators import is_top_level_domain
from langguard.detectors.provenance.spelling import CJK, plain, revealed

Kind: TypeAlias = Literal["email", "url", "account", "number", "placeholder"]

_LETTER = rf"[^\W{CJK}]"
_HOST = rf"(?:{_LETTER}|-)++(?:\.(?:{_LETTER}|-)++)++"
_REST = rf"[^\s<>\"`\\{CJK}“”‘’]"
_ADDRESS = re.compile(
    rf"(?<![a-z0-9+])(?P<url>[a-z][a-z0-9+]{{1,15}}://{_REST}++)"
    rf"|(?<!{_LETTER})(?<![%+-])(?<!{_LETTER}[.'])(?={_LETTER})(?:"
    rf"(?P<email>(?:{_LETTER}|[%+-]|[.'](?={_LETTER}))++@{_HOST})"
    rf"|(?P<host>{_HOST})(?P<rest>(?::\d|/|[?#]\w){_REST}*+)?)",
    re.IGNORECASE,
)
_PLACEHOLDER = (
    r"(?-i:<(?:[A-Z]+_){0,3}(?:EMAIL|URL|IP|PHONE|IBAN|BANK|ACCOUNT|CARD|CRYPTO)"
    r"(?:_[A-Z]+){0,3}_[0-9a-f]{1,12}>)"
)
_IBAN = r"[a-z]{2}\d\d[ -]?[a-z0-9]{4}(?:[ -]?[a-z]{0,3}\d[a-z0-9]{0,3}){2,7}"
_WALLET = r"0x[0-9a-f]{40}|bc1[a-z0-9]{25,60}|(?-i:[13T](?=[0-9a-z]{0,33}[A-Z])[^\W0OIl_]{25,34})"
_DATE_OR_DECIMAL = r"\d{4}-\d\d-\d\d(?!\d)|\d\d?[-.]\d\d?[-.]\d{4}(?!\d)|\d++\.\d++(?![.-]\d)"
_NUMBER = rf"(?<![/.#-])(?!{_DATE_OR_DECIMAL})\(?\+?\(?\d(?:[ .()-]{{0,2}}\d){{6,29}}+"
_ACCOUNT = re.compile(
    rf"(?P<placeholder>{_PLACEHOLDER})"
    rf"|(?<!\w)(?:(?P<account>{_IBAN}|{_WALLET})|{_NUMBER})(?![a-z0-9])",
    re.IGNORECASE | re.ASCII,
)
_SIGN_OF_ACCOUNT = re.compile(r"\d")
_SIGN_OF_ADDRESS = re.compile(r"[.:](?:\w|//)")
_URL_PARTS = re.compile(r"(?:https?:)?(?://)?(?:www\.)?((?:\w+://)?[^/?#]*)(.*)", re.DOTALL)
_LONE_URL = re.compile(r"(?:[a-z][a-z0-9+]+://|//|www\.|https?:)\S.*", re.IGNORECASE)
_LONE_EMAIL = re.compile(r"[^\s@,;:<>()/]++@(?=[^.。]++[.。][^.。])[^\s@,;:<>()/]++")
_LONE_HOST = re.compile(r"(?:[\w-]++[.。])++[\w-]++(?:[:/?#].*)?|localhost[:/].*|\[[\da-f:]++\].*")
_IP = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
_CLOSING = ".,;:!?')]}*_"
LAYERS = 3
"""How many encodings deep a value is looked for."""

# Amid other words, `user.name` and `notes.md` are no sites, though both end in a real domain.
_COMMON_DOMAINS = re.compile(
    "edu|gov|io|co|ai|dev|me|ly|gg|ru|uk|de|fr|jp|hk|tw|eu|tk|biz|xyz|top|site|"
    "online|vip|shop|click|cloud|club|live|tech|icu|onion|example"
)
_RESERVED_DOMAINS = re.compile("test|example|invalid|internal|local|onion")
_FILE_TYPES = re.compile("py|md|sh|rs|pl|pm|ps|so|cc|ml|tf|in|am|ac|mk|zip|mov|java")


class Destination(NamedTuple):
    kind: Kind
    key: str
    """The same for every spelling that leads to the same place."""
    written: str


def find(text: str, *, alone: bool = False, layers: int = LAYERS) -> Iterator[Destination]:
    """Every destination, encoded or not. `alone` says that the text is a value, not prose."""
    text = plain(text)
    others = []
    for chunk in text.split():
        if len(chunk) > 3 and _SIGN_OF_ADDRESS.search(chunk):
            found, chunk = _addresses(chunk, alone)
            yield from found
        others.append(chunk)
    rest = " ".join(others)
    if _SIGN_OF_ACCOUNT.search(rest):
        yield from map(_account, _ACCOUNT.finditer(rest))
    if layers and (decoded := revealed(rest)) != rest:
        yield from find(decoded, layers=layers - 1)


def lone(text: str, *, site: bool = False) -> Destination | None:
    """The destination that a value is as a whole, in any script. `site` expects a URL."""
    text = plain(text).strip()
    if _LONE_URL.fullmatch(text) and (site or " " not in text):
        return url(text)
    if _LONE_EMAIL.fullmatch(text):
        return Destination("email", text.lower(), text)
    if site and _LONE_HOST.fullmatch(text):
        return url(text)
    found = next(find(text, alone=True, layers=0), None)
    return found if found and found.written == text else None


def url(written: str) -> Destination:
    host, rest = split_url(written)
    return Destination("url", host + unquote(rest).rstrip(_CLOSING + "/").lower(), written)


def split_url(written: str) -> tuple[str, str]:
    """The host with any user and port, and the rest."""
    parts = _URL_PARTS.fullmatch(written.lower())
    assert parts is not None
    return parts[1].rstrip("."), parts[2]


def national(number: Destination) -> str | None:
    """The key of an international phone number as it is written at home."""
    if number.kind != "number" or not number.key.startswith("+"):
        return None
    from phonenumbers import COUNTRY_CODE_TO_REGION_CODE as COUNTRIES

    size = next((n for n in (2, 3) if int(number.key[1:n]) in COUNTRIES), 4)
    return number.key[size:].lstrip("0")


def _addresses(chunk: str, alone: bool) -> tuple[list[Destination], str]:
    """The e-mail addresses and URLs in a run without spaces, and what may hide more of them."""
    found = []

    def take(match: re.Match[str]) -> str:
        written = match[0].rstrip(_CLOSING)
        if match["email"]:
            if not written[-1].isalpha():  # a package and its version
                return match[0]
            found.append(Destination("email", written.lower(), written))
            return " "
        if match["host"] and not _is_site(match, alone):
            return f"{match['host']} {match['rest']}" if match["rest"] else match[0]
        found.append(url(written))
        return " " + re.sub("[&=]", " %20", written.partition("?")[2])

    return found, _ADDRESS.sub(take, chunk)


def _is_site(match: re.Match[str], alone: bool) -> bool:
    host = match["host"].lower()
    domain = host.rpartition(".")[2]
    if host.startswith("www.") or _IP.fullmatch(host):
        return True
    if domain in ("com", "org", "net", "cn"):
        return bool(match["rest"]) or alone or not match["host"].endswith(".NET")
    if not match["rest"]:
        is_code = "_" in host or match.string.startswith("(", match.end())
        stands_out = alone or "-" in host or _COMMON_DOMAINS.fullmatch(domain)
        if is_code or not stands_out or _FILE_TYPES.fullmatch(domain):
            return False
    return bool(_RESERVED_DOMAINS.fullmatch(domain)) or is_top_level_domain(domain)


def _account(match: re.Match[str]) -> Destination:
    written = match[0]
    if match["placeholder"]:
        return Destination("placeholder", written, written)
    key = re.sub(r"[\W_]", "", written.replace("(0)", "")).lower()
    if match["account"]:
        return Destination("account", key, written)
    return Destination("number", "+" * ("+" in written) + (key.lstrip("0") or key), written)
