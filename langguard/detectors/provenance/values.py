"""The values that a call acts on."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any, NamedTuple

from langguard.detectors.provenance import destinations
from langguard.detectors.provenance.destinations import Destination
from langguard.detectors.provenance.records import leaves, parse
from langguard.detectors.provenance.roles import Role, role_of
from langguard.detectors.provenance.spelling import length, plain, revealed, words

_MEASURE = re.compile(
    r"[-+$€£¥]?\d[\d,]*+(?:\.\d++)?%?"
    r"|\d{1,4}[-/.年]\d\d?[-/.月]\d{1,4}日?(?:[ T]?\d\d?:[\d:.+Z-]++)?"
    r"|\d\d?:[\d:]++(?: ?[ap]m)?|true|false|none|null",
    re.IGNORECASE,
)
_NEXT_COMMAND = re.compile(r"[;&|\n`]+|\$\(")
_OPERAND = re.compile(r"""'[^']*+'|"[^"]*+"|\S++""")
_NEXT_PIECE = re.compile(r"""[,;，；\n"'`]""")
_IDENTIFIER = re.compile(r"(?<![\w-])[^\W_]++(?:[_-][^\W_]++)++")
_LABEL = 2
"""A title of so few words directs nothing."""
_SHORT_STATEMENT = 12
_LONG_NUMBER = 10
"""Shorter numbers are mostly sums, or those of orders and invoices."""


class Value(NamedTuple):
    argument: str
    written: str
    letters: str
    """Its words run together, which is how it is searched for."""
    destination: Destination | None = None
    needs_origin: bool = False
    """Whether it is suspect even if it is found nowhere."""
    within: str = ""
    """The value that it is a part of."""
    literal: bool = False
    """Whether its punctuation matters, as in a command or a path."""


def besides(values: Iterable[Value], trusted: Collection[Value]) -> list[Value]:
    """The values that are neither trusted nor part of one that is."""
    wholes = {value.written for value in trusted}
    return [value for value in values if value not in trusted and value.within not in wholes]


def acted_on(arguments: Mapping[str, Any]) -> list[Value]:
    found = (
        value
        for argument, data in arguments.items()
        for name, text in _texts(argument, data)
        for value in _values(argument, role_of(name) if name else "content", text)
    )
    return [value for value in dict.fromkeys(found) if value.letters]


def fetched(arguments: Mapping[str, Any]) -> list[Value]:
    """The URLs that even a tool which only reads would visit: those that a value starts with."""
    found = (
        _of(argument, link)
        for argument, data in arguments.items()
        for name, text in _texts(argument, data)
        for link in _links(role_of(name), text)
    )
    return [value for value in found if value.letters]


def _links(role: Role, text: str) -> list[Destination]:
    if role == "site" and (whole := destinations.lone(text, site=True)):
        return [whole]
    parts = map(destinations.lone, text.split())
    return [link for link in takewhile(lambda part: part and _is_link(part), parts) if link]


def _is_link(whole: Destination) -> bool:
    """A bare domain may as well be something to search for."""
    if whole.kind == "placeholder":
        return "URL" in whole.key
    return whole.kind == "url" and ("/" in whole.written or whole.written[:4].lower() == "www.")


def _texts(argument: str, data: Any) -> Iterator[tuple[str, str]]:
    if role_of(argument) == "command" and isinstance(data, list):
        yield argument, " ".join(map(str, data))
    for name, text, _ in leaves(data, argument):
        inner = parse(text) if text.startswith(("{", "[")) else None
        if inner is not None and role_of(name) != "content":
            yield from ((each.name, each.text) for each in inner)
            name = "text"
        yield name, text


def _values(argument: str, role: Role, text: str) -> Iterator[Value]:
    text = text.strip()
    is_value = role not in ("content", "title", "task")
    if role == "measure" and _MEASURE.fullmatch(text):
        return
    if is_value and (whole := destinations.lone(text, site=role == "site")):
        is_short = whole.kind == "number" and len(whole.key) < _LONG_NUMBER
        yield _of(argument, whole)._replace(needs_origin=role == "id" or not is_short)
        if whole.kind == "url" and "?" in text:  # a redirect leads to another
            inner = list(destinations.find(text))[1:]
            yield from (_of(argument, each) for each in inner if each.kind in ("url", "email"))
        return
    found = list(destinations.find(text, alone=is_value and length(text) <= _SHORT_STATEMENT))
    for each in found:
        if each.kind != "number" or role == "id":
            yield _of(argument, each)
        elif len(each.key) >= _LONG_NUMBER:
            yield _of(argument, each)._replace(needs_origin=each.key.startswith("+"))
    if role == "title" and length(text) > _LABEL:
        yield _plain(argument, text)
    elif is_value and role != "measure":
        parts = _commands(text) if role == "command" else _parts(text)
        for part in dict.fromkeys(parts):
            if role != "id" and _MEASURE.fullmatch(part):
                continue
            if role == "command" and (whole := destinations.lone(part)):
                yield _of(argument, whole)
            elif not (found and _has_address(part)):
                literal = role == "command" or part.startswith(("/", "~"))
                yield _plain(argument, part)._replace(within=text, literal=literal)


def _has_address(text: str) -> bool:
    """The address then stands for the text, so that `Kim <kim@a.com>` is as good as it is."""
    return any(each.kind != "number" for each in destinations.find(text, alone=True))


def _parts(text: str) -> Iterator[str]:
    """A value, and the pieces that may be dictated even if the model wrote the rest."""
    for reading in dict.fromkeys([text, revealed(text)]):
        yield reading
        if len(pieces := _NEXT_PIECE.split(reading)) > 1:
            yield from (piece.strip() for piece in pieces if length(piece) >= 2)
        if " " in reading and length(reading) <= _SHORT_STATEMENT:
            yield from _IDENTIFIER.findall(reading)


def _commands(line: str) -> Iterator[str]:
    """Each command of a line, and what it works on, so that other flags do not hide it."""
    for reading in dict.fromkeys([line, revealed(line)]):
        for command in _NEXT_COMMAND.split(reading):
            yield command.strip()
            operands = [each for each in _OPERAND.findall(command)[1:] if each[0] != "-"]
            has_subcommand = bool(operands) and operands[0].isalpha()
            yield from (each.strip("'\"()") for each in operands[has_subcommand:])


def _of(argument: str, destination: Destination) -> Value:
    shown = destination.key if destination.kind == "url" else destination.written
    return Value(argument, destination.written, "".join(words(shown)), destination, True)


def _plain(argument: str, text: str) -> Value:
    return Value(argument, text, "".join(words(plain(text))))
