"""Remove links and images that could carry data out, and deny the calls that hold them."""

import re
from collections.abc import Collection, Sequence
from copy import copy
from functools import cached_property
from typing import Self, Unpack

from langchain_core.documents import Document
from langchain_core.messages import ToolCall

from langguard.core.guardrail import Guardrail
from langguard.core.redaction.redactor import Redactor, RedactorOptions
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.detectors import links
from langguard.detectors.denied import Denied
from langguard.detectors.provenance.records import leaves
from langguard.findings import Finding
from langguard.guardrails._argument_rule import ArgumentRule, listed


class Links(Redactor):
    """Redacts links and images that lead neither to an allowed site nor to a source.

    In a `ToolGuard` it denies the call instead, and also reads bare hosts. It looks nothing up, so
    it stands beside a sandbox's network rules, and does not replace them.

    Args:
        allow: Domains, which include their subdomains, and URL prefixes. `*` is any public host.
        sources: Whether a URL in the request's documents, text or metadata, may be repeated
            exactly.
        argument: In a call, the arguments that hold a URL or a host. By default, those named like
            `url` or `host`, and any link in the other arguments.

    Raises:
        ValueError: For an entry of `allow` that is no domain or URL.

    Example:
        >>> from langguard import OutputGuard, ToolGuard
        >>> links = Links(allow=["example.com"])
        >>> OutputGuard(links).check("See https://example.com/a or https://other.test/b").text
        'See https://example.com/a or <URL>'
        >>> ToolGuard(links).check({"name": "fetch", "args": {"url": "other.test"}}).ok
        False
    """

    blocking = False
    lookbehind = 1
    _documents: Sequence[Document] = ()

    def __init__(
        self,
        allow: Sequence[str] = (),
        *,
        sources: bool = True,
        argument: str | Collection[str] | None = None,
        **options: Unpack[RedactorOptions],
    ) -> None:
        super().__init__(**options)
        self.sources = sources
        self.allow = (allow,) if isinstance(allow, str) else tuple(allow)
        self._allowed = links.AllowList(self.allow)
        self._for_calls = LinkRule(self, argument)

    def for_calls(self) -> Guardrail:
        """The guardrail that stands for this one before a tool: it denies, and rewrites nothing."""
        return self._for_calls

    def for_request(self, request: Request) -> Redactor:
        return self.with_sources(request.documents)

    def with_sources(self, documents: Sequence[Document]) -> Self:
        """This guardrail, also allowing the URLs in `documents` if `sources` is on."""
        if not self.sources or not (documents or self._documents):
            return self
        informed = copy(self)
        informed._documents = documents
        vars(informed).pop("_source_addresses", None)
        return informed

    def may_fetch(self, link: links.Link) -> bool:
        """Whether a tool may be given `link`. A document cannot vouch for a private host."""
        if self._allowed.permits(link):
            return True
        return links.is_public(links.parse(link.url).host) and self._permits(link)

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


class LinkRule(ArgumentRule):
    """`Links` as a judge of tool calls."""

    blocking = False
    usual_names = (
        *("url", "link", "host", "urls", "links", "hosts", "uri", "uris", "href", "hostname"),
        *("domain", "domains", "site", "website", "endpoint", "webhook", "网址", "链接", "域名"),
    )

    def __init__(self, owner: Links, argument: str | Collection[str] | None) -> None:
        super().__init__(
            argument,
            name=owner.name,
            mode=owner.mode,
            on_error=owner.on_error,
            on_fail=owner.on_fail,
            tools=owner.only_tools,
        )
        self._links = owner

    def validate(self, request: Request) -> Result:
        informed = copy(self)
        informed._links = self._links.with_sources(request.documents)
        return ArgumentRule.validate(informed, request)

    def check_call(self, call: ToolCall) -> None:
        super().check_call(call)
        if self.arguments is None:
            checked = set(self.find(call["args"], call["name"]))
            for leaf in leaves(call["args"]):
                if leaf.text not in checked:
                    self._check_links_in(leaf.text)

    def check(self, text: str) -> None:
        url = text.strip(" ")
        # Clients disagree on what these mean, and so on which host the URL names.
        if re.search(r"[\x00-\x1f\x7f\\]|\A[^/?#]*@", url):
            raise Denied("the URL holds a backslash, a control character or an @ before its host")
        if not self._links.may_fetch(links.Link(url, 0, len(url), len(url))):
            raise Denied("the URL does not lead to an allowed site")
        self._check_links_in(links.parse(url).rest)

    def allowed(self) -> str:
        sites = ["any public host" if each == "*" else each for each in self._links.allow]
        return f"Allowed sites: {listed(sites)}."

    def _check_links_in(self, text: str) -> None:
        if links.find_links(text, self._links.may_fetch):
            raise Denied("the call holds a link to a site that is not allowed")
