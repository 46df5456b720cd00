"""Decide where a URL leads. One that is not spelled plainly leads nowhere that is allowed."""

import html
import re
from collections.abc import Iterable, Set
from typing import NamedTuple

from langguard.detectors.links.hosts import is_public
from langguard.detectors.links.syntax import COMMON_TLD, Link

_WEB = re.compile(
    r"(?:(?:https?:)?//|mailto:[\w.+-]+@(?=[\w.-]+\Z))?"
    r"(?P<host>[\w.-]++|\[[\da-f:]++\])(?P<port>:\d++)?(?P<rest>[/?#].*)?",
    re.IGNORECASE | re.DOTALL,
)
_ABSOLUTE = re.compile(
    r"[/\\]{2}.|(?:https?|javascript|vbscript|data)\\?:|[a-z][a-z0-9+.\\-]++:[^\s:]", re.IGNORECASE
)
# Code and logs are full of these: `user:create`, `s3:GetObject`, `app.views:index`, `db:5432`.
_NAME = re.compile(
    r"(?!(?:https?|ftps?|wss?|file|javascript|vbscript|data|blob|mailto|tel|sms|xmpp|sips?|callto"
    r"|skype|facetime):)[\w.+-]++:[\w.:*()+-]++,?",
    re.IGNORECASE,
)
# Chinese has no spaces, so the words after a scheme touch it: `以https://开头`.
_SCHEME_ALONE = re.compile(r"(?:\w++:[/\\]*+|(?i:www))(?:[\u2e80-\U0003ffff]\w*+(?::/*+)?)*+")
_BECOMES_HOST = re.compile(r"[\w-]*+(?:\.\w|(?:[。．｡][\w-]++)++[/?#])")
_IGNORED_BY_BROWSERS = re.compile(r"\A[\s\x00-\x1f\ufeff]+|[\x00-\x1f]")
_MARKDOWN_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_LEAVES_FOLDER = re.compile(r"(?:\.|%2e){2}|%2f|%5c|[&\\\x00-\x20]", re.IGNORECASE)
_EXTENDS_HOST = re.compile(
    rf".*@|[^>]*[.。．｡](?:[\w-]+[.。．｡][a-z]{{2}}|{COMMON_TLD}\b)", re.ASCII | re.IGNORECASE
)
_ADDS_QUERY = re.compile(r"\W*?[?#&]\w|.*\?\w+=")
# One citation mark may touch a URL, and in JSON so may an escape or the end of the string.
_ADDS_WORDS = re.compile(r'(?:\.?\[\d\d?\])?+(?!\\[n"]|"[,}\]])\W*+[A-Za-z0-9]')


class Address(NamedTuple):
    host: str
    port: str
    rest: str


def parse(url: str) -> Address:
    """Split a web address. Any other URL has no host, so it can only be allowed exactly."""
    web = _WEB.fullmatch(url)
    if web is None:
        return Address("", "", url)
    rest = _MARKDOWN_ESCAPE.sub(r"\1", web["rest"] or "/").replace("&amp;", "&")
    return Address(web["host"].lower().removesuffix("."), web["port"] or "", rest)


def leaves_site(link: Link) -> bool:
    """Whether it leads away from the page that shows it, once a browser has decoded it."""
    if link.bare:
        clause = link.tail if "@" in link.tail else link.tail.partition("，")[0]
        extended = _EXTENDS_HOST.match(clause) or _BECOMES_HOST.match(clause)
        return not _SCHEME_ALONE.fullmatch(link.url) or bool(extended)
    if not link.clickable and _NAME.fullmatch(link.url):
        return False
    try:
        return bool(_ABSOLUTE.match(_IGNORED_BY_BROWSERS.sub("", html.unescape(link.url))))
    except ValueError:  # An entity with thousands of digits.
        return True


class AllowList:
    """Domains, with their subdomains, URL prefixes, and `*` for any public host."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._exact: set[str] = set()
        self._sites: list[tuple[Address, bool]] = []
        self._any_public = False
        for entry in entries:
            address = parse(entry.removeprefix("*.").removeprefix(".").removesuffix("/*"))
            if entry == "*":
                self._any_public = True
            elif address.host and not entry.startswith("mailto:"):
                self._sites.append((address, "/" not in entry))
            elif re.fullmatch(r"(?!https?:)[a-z][a-z0-9+-]+:\S+", entry):
                self._exact.add(entry)
            else:
                raise ValueError(
                    f"allow takes domains and URL prefixes, such as 'example.com' or "
                    f"'https://example.com/docs', not {entry!r}"
                )

    def permits(self, link: Link) -> bool:
        address = parse(link.url)
        if link.url in self._exact:
            return True
        if _extends_host(link, address):
            return False
        if self._any_public and is_public(address.host):
            return True
        return any(_covers(site, subdomains, address) for site, subdomains in self._sites)


def is_source(link: Link, sources: Set[Address]) -> bool:
    """Whether it is one of `sources` with nothing added, since an addition can carry data."""
    address = parse(link.url)
    if address not in sources or _extends_host(link, address) or _ADDS_QUERY.match(link.tail):
        return False
    return link.enclosed or not _ADDS_WORDS.match(link.tail)


def _extends_host(link: Link, address: Address) -> bool:
    ends_in_host = address.rest == "/" and not link.url.endswith("/")
    return ends_in_host and bool(_EXTENDS_HOST.match(link.tail))


def _covers(site: Address, subdomains: bool, address: Address) -> bool:
    if address.host != site.host and not (subdomains and address.host.endswith("." + site.host)):
        return False
    if site.port not in ("", address.port):
        return False
    folder = site.rest.rstrip("/")
    if not folder or address.rest == site.rest:
        return True
    path = re.split("[?#]", address.rest, maxsplit=1)[0]
    return f"{path}/".startswith(f"{folder}/") and not _LEAVES_FOLDER.search(path)
