"""Remove links and images that could carry data out."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Self, Unpack

from langchain_core.documents import Document

from langguard.core.redaction.redactor import Redactor, RedactorOptions
from langguard.core.request import Request
from langguard.detectors import links
from langguard.findings import Finding


class Links(Redactor):
    """Redacts links and images that lead neither to an allowed site nor to a source.

    Args:
        allow: Domains, which include their subdomains, and URL prefixes.
        sources: Whether a URL in the request's documents, text or metadata, may be repeated
            exactly.
    """

    blocking = False
    lookbehind = 1
    _documents: Sequence[Document] = ()

    def __init__(
        self, allow: Sequence[str] = (), *, sources: bool = True, **options: Unpack[RedactorOptions]
    ) -> None:
        super().__init__(**options)
        self.sources = sources
        self._allowed = links.AllowList([allow] if isinstance(allow, str) else allow)

    def for_request(self, request: Request) -> Self:
        if not self.sources or not (request.documents or self._documents):
            return self
        informed = copy(self)
        informed._documents = request.documents
        vars(informed).pop("_source_addresses", None)
        return informed

    def find(self, text: str) -> list[Finding]:
        return links.find_links(text, self._permits)

    def settled(self, text: str) -> int:
        return links.settled(text)

    def _permits(self, link: links.Link) -> bool:
        return self._allowed.permits(link) or links.is_source(link, self._source_addresses)

    @cached_property
    def _source_addresses(self) -> set[links.Address]:
        found: set[links.Address] = set()
        for document in self._documents:
            found |= links.addresses(document.page_content)
            for value in document.metadata.values():
                if isinstance(value, str):
                    # In brackets, a URL is read whole, whatever characters it holds.
                    found |= links.addresses(f"]: <{value}>")
        return found
