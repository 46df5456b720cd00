"""Find the links in Markdown, HTML and plain text that lead somewhere they should not."""

from collections.abc import Callable, Iterator

from langguard.detectors.links import syntax
from langguard.detectors.links.hosts import is_public
from langguard.detectors.links.syntax import Link
from langguard.detectors.links.targets import Address, AllowList, is_source, leaves_site, parse
from langguard.findings import Finding, merge

__all__ = [
    "Address",
    "AllowList",
    "Link",
    "addresses",
    "find_links",
    "is_public",
    "is_source",
    "parse",
    "settled",
]

# Links inside links are each read to their end. Refusing deeper ones keeps that linear.
_MAX_DEPTH = 8
_VISIBLE_ASCII = "".join(map(chr, range(33, 127)))


def find_links(text: str, permits: Callable[[Link], bool]) -> list[Finding]:
    return merge(
        Finding(link.start, link.end, "IMAGE_URL" if link.image else "URL")
        for _, link, too_deep in _scan(text)
        if too_deep or (leaves_site(link) and not permits(link))
    )


def addresses(text: str) -> set[Address]:
    return {parse(link.url) for _, link, _ in _scan(text) if leaves_site(link)}


def settled(text: str) -> int:
    """The end of the last whole word that is no part of an unfinished link."""
    cut = len(text.rstrip(_VISIBLE_ASCII))
    for start, reach in reversed([(start, link.reach) for start, link, _ in _scan(text)]):
        if start < cut < reach:
            cut = start
            while cut and text[cut - 1] in _VISIBLE_ASCII:
                cut -= 1
    return cut


def _scan(text: str) -> Iterator[tuple[int, Link, bool]]:
    around: list[int] = []
    skip = 0
    for opener in syntax.openers(text):
        if (start := opener.start()) < skip:
            continue
        link = syntax.read(opener)
        around = [end for end in around if end > start]
        too_deep = len(around) >= _MAX_DEPTH and link.end > link.start
        if too_deep:
            skip = link.end
        around.append(link.end)
        yield start, link, too_deep
