"""The values and domains that the developer trusts."""

import re
from collections.abc import Iterable

from langguard.detectors.links import AllowList, Link
from langguard.detectors.provenance import destinations
from langguard.detectors.provenance.passages import Passage, Search
from langguard.detectors.provenance.spelling import words
from langguard.detectors.provenance.values import Value, besides

_SITE = re.compile(r"https?://\S+|(?:\*?[.@])?(?:[\w-]+\.)+[^\W\d][\w-]*(?:[:/]\S*)?")


class Allowed:
    """Exact values, domains with their subdomains and mailboxes, and URL prefixes."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._entries = frozenset(entries)
        self._letters = frozenset("".join(words(entry)) for entry in self._entries)
        self._passage = Passage("\n;".join(sorted(self._entries)))
        sites = (entry.removeprefix("*@") for entry in self._entries)
        self._sites = AllowList(site.removeprefix("@") for site in sites if _SITE.fullmatch(site))

    def unlisted(self, values: list[Value]) -> list[Value]:
        if not self._entries:
            return values
        search = Search(values)
        listed = {value for value in search.given(self._passage) if value.destination}
        listed.update(search.among(self._letters))
        listed.update(value for value in values if value.written in self._entries)
        return [value for value in besides(values, listed) if not self._covers(value)]

    def _covers(self, value: Value) -> bool:
        match value.destination:
            case destinations.Destination("email", address) if not re.search("[%!]", address):
                site = address.rpartition("@")[2]
            case destinations.Destination("url", _, written):
                site = written
            case _:
                return False
        return self._sites.permits(Link(site, 0, 0, 0))
