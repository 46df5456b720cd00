"""Find keys, tokens and passwords.

One RE2 pass tells which rules can match at all. On ordinary text none can, and nothing else runs.
"""

import string
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import re2

from langguard.detectors import automata
from langguard.detectors.secrets import assignments, private_keys
from langguard.detectors.secrets.formats import FORMATS
from langguard.detectors.secrets.values import is_placeholder
from langguard.findings import Finding, merge

_Rule = Callable[[str], Iterator[Finding]]

LOOKBEHIND = 128
"""The longest name, or user in a URL, that can introduce a secret."""

# Every secret but a private key lies within one run of these.
_TOKEN = "".join(
    sorted(set(string.ascii_letters + string.digits + string.punctuation) - set("\"'`<>"))
)
# A key starts a word, or follows an escape such as `\n` or `%20`.
_BOUNDARY = r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2})"


def find_secrets(text: str) -> list[Finding]:
    gate, rules = _compiled()
    fired = gate(automata.encode(text))
    return merge(found for i in sorted(fired) for found in rules[i](text)) if fired else []


def settled(text: str) -> int:
    """How much of a stream's text no later text can turn into a secret."""
    if private_keys.OPENING in text:
        text = text[: private_keys.settled(text)]
    return len(text.rstrip(_TOKEN))


def cleared(text: str) -> int | None:
    """`settled(text)`, if no rule can match at all."""
    return None if _compiled()[0](automata.encode(text)) else settled(text)


def _find_format(entity: str, text: str) -> Iterator[Finding]:
    # One byte for each character, so that offsets carry over.
    for match in _format(entity).finditer(text.encode("ascii", "replace")):
        start, end = match.span(1)
        if not is_placeholder(text[start:end]):
            yield Finding(start, end, entity)


@cache
def _format(entity: str) -> Any:
    return re2.compile(f"{_BOUNDARY}({FORMATS[entity]})".encode())


@cache
def _compiled() -> tuple[Callable[[bytes], list[int]], list[_Rule]]:
    rules: dict[str, _Rule] = {
        f"{_BOUNDARY}(?:{pattern})": partial(_find_format, entity)
        for entity, pattern in FORMATS.items()
    }
    rules[private_keys.HEADER] = private_keys.find
    rules[assignments.NAME_GATE] = assignments.find_assigned
    rules[assignments.URL_GATE] = assignments.find_in_urls
    return automata.matcher(rules), list(rules.values())
