"""Find keys, tokens and passwords.

One RE2 pass tells which rules can match at all. On ordinary text none can, and nothing else runs.
"""

import string
from collections.abc import Callable, Iterator
from functools import cache

import re2

from langguard.detectors import automata
from langguard.detectors.secrets import assignments, passwords, private_keys
from langguard.detectors.secrets.formats import FORMATS, UNMARKED
from langguard.detectors.secrets.values import LETTERS, is_generated, is_placeholder
from langguard.findings import Finding, merge

_Rule = Callable[[str], Iterator[Finding]]
_Gate = Callable[[bytes], list[int]]

ENTITIES = frozenset({*FORMATS, "PASSWORD", "PRIVATE_KEY", "SECRET"})
LOOKBEHIND = passwords.REACH + 100
"""The longest name, command or user in a URL that can introduce a secret."""

# Every secret but a private key or a quoted password lies within one run of these.
_TOKEN = "".join(
    sorted(set(string.ascii_letters + string.digits + string.punctuation + LETTERS) - set("\"'`<>"))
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
    fired = _compiled()[0](automata.encode(text))
    places = (place for i, place in enumerate(passwords.PLACES, 1) if i in fired)
    return min([len(text.rstrip(_TOKEN)), *(place.settled(text) for place in places)])


def cleared(text: str) -> int | None:
    """`settled(text)`, if no rule can match at all."""
    if private_keys.OPENING in text or _compiled()[0](automata.encode(text)):
        return None
    return len(text.rstrip(_TOKEN))


def _find_formats(text: str) -> Iterator[Finding]:
    # One byte for each character, so that offsets carry over.
    data = text.encode("ascii", "replace")
    entities = list(FORMATS)
    for index in sorted(_formats_present()(data)):
        entity = entities[index]
        for match in _format(entity).finditer(data):
            start, end = match.span(1)
            key = text[start:end]
            if is_generated(key) if entity in UNMARKED else not is_placeholder(key):
                yield Finding(start, end, entity)


@cache
def _format(entity: str) -> "re2._Regexp":
    return re2.compile(f"{_BOUNDARY}({FORMATS[entity]})".encode())


@cache
def _formats_present() -> _Gate:
    return automata.matcher(f"{_BOUNDARY}(?:{key})" for key in FORMATS.values())


@cache
def _compiled() -> tuple[_Gate, list[_Rule]]:
    rules: list[tuple[str, _Rule]] = [
        # As one pattern, the formats share their boundary, which makes the automaton far smaller.
        (f"{_BOUNDARY}(?:{'|'.join(FORMATS.values())})", _find_formats),
        *((place.gate, place.find) for place in passwords.PLACES),
        (private_keys.HEADER, private_keys.find),
        (assignments.NAME_GATE, assignments.find_assigned),
        (assignments.URL_GATE, assignments.find_in_urls),
    ]
    return automata.matcher(gate for gate, _ in rules), [rule for _, rule in rules]
