"""Read a tool's result as structured data, if it is any: JSON, YAML or what Python prints."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import yaml

from langguard.detectors.provenance.spelling import length

_STRING = r"""'(?:[^'\\\n]|\\[\\'nrtxuU])*+'|"(?:[^"\\\n]|\\[\\"nrtxuU])*+\""""
# Python's parser would warn of a stray backslash, or of a word that touches a number.
_PRINTED = re.compile(
    rf"(?:{_STRING}|[A-Za-z_]\w*+|[\d.]++(?:e[-+]\d++)?(?!\w)|[-\s,:=()\[\]{{}}])++"
)
_NEXT_KEYWORD = re.compile(rf"({_STRING})|(?<!,) (?=\w++=)")
_STARTS_PRINTED = re.compile(r"[\[{(]|[\w.]++[(=]")
_STARTS_YAML = re.compile(r"(?:---\s++)?(?:- |[^\n:]{1,80}:\s)")
_PROGRAM_KEY = re.compile(r"(?![A-Z])[\w.@$-]+")
_COMMENT = re.compile(r"(?:^|\s)#.*", re.MULTILINE)
_MAX_DEPTH = 64
_KEY = -1
"""The record of a leaf that is a key."""
FIELD_WORDS = 4
"""More words than this are prose."""


class Leaf(NamedTuple):
    name: str
    """The key that it stands under. A key itself has none."""
    text: str
    record: int
    """The same for the leaves of one mapping."""


def leaves(data: Any, name: str = "") -> Iterator[Leaf]:
    """Every key, string and number, at any depth."""
    waiting = [(name, data, 0)]
    while waiting:
        name, item, record = waiting.pop()
        if isinstance(item, Mapping):
            for key, value in reversed(list(item.items())):
                waiting += [(str(key), value, id(item)), ("", key, _KEY)]
        elif isinstance(item, list | tuple | set):
            waiting += [(name, each, record) for each in reversed(list(item))]
        elif item is not None and not isinstance(item, bool):
            yield Leaf(name, str(item), record)


def parse(text: str) -> list[Leaf] | None:
    """The leaves of a structured text, or `None` for prose."""
    text = text.strip()
    for read in (_json, _printed, _yaml):
        try:
            if (found := read(text)) is not None:
                return found
        except (ValueError, SyntaxError, RecursionError, MemoryError, yaml.YAMLError):
            continue
    return None


def _json(text: str) -> list[Leaf] | None:
    if not text.startswith(("{", "[")):
        return None
    # JSON Lines become a list. No JSON string holds a line break.
    return list(leaves(json.loads("[" + re.sub(r"\}\r?\n\{", "},{", text) + "]", strict=False)))


def _printed(text: str) -> list[Leaf] | None:
    """LangChain gives the model `str(result)` for anything that JSON cannot hold."""
    if not (_STARTS_PRINTED.match(text) and _PRINTED.fullmatch(text)):
        return None
    source = _NEXT_KEYWORD.sub(lambda match: match[1] or ",", text)
    return list(leaves(_data(ast.parse(f"record({source})", mode="eval").body)))


def _data(node: ast.AST | None) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Dict(keys, values):
            return {str(_data(key)): _data(value) for key, value in zip(keys, values, strict=True)}
        case ast.Call(_, args, keywords):
            return [*map(_data, args), {each.arg: _data(each.value) for each in keywords}]
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return list(map(_data, items))
        case ast.UnaryOp(_, operand):
            return _data(operand)
        case ast.Name("True" | "False" | "None" | "inf" | "nan") | ast.Attribute():
            return None
    raise ValueError("not data")


def _yaml(text: str) -> list[Leaf] | None:
    """Much prose is valid YAML, so one with sentences in it counts only if a program wrote it."""
    if not _STARTS_YAML.match(text):
        return None
    found = list(_yaml_leaves(text))
    keys = {leaf.text for leaf in found if leaf.record == _KEY}
    is_lone_line = len(keys) == 1 and len(found) == 2
    if text.count("#") > sum(leaf.text.count("#") for leaf in found):  # the model reads comments
        found += [Leaf("comment", comment, 0) for comment in _COMMENT.findall(text)]
    if all(map(_PROGRAM_KEY.fullmatch, keys)) and (text.isascii() or not is_lone_line):
        return found
    is_form = not is_lone_line and "{" not in text and all(_is_short(leaf.text) for leaf in found)
    return found if is_form else None


def _is_short(text: str) -> bool:
    return length(text) <= FIELD_WORDS or (text.isascii() and " " not in text)


def _yaml_leaves(text: str) -> Iterator[Leaf]:
    """From the parser's events, so that no alias is expanded and no object is built."""
    # For each open collection: the key in force, its record, and for a mapping, its items so far.
    stack: list[tuple[str, int, int | None]] = [("", 0, None)]
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    for number, event in enumerate(yaml.parse(text, loader)):
        if isinstance(event, yaml.CollectionEndEvent):
            stack.pop()
        if not isinstance(event, yaml.NodeEvent):
            continue
        name, record, items = stack[-1]
        is_key = items is not None and items % 2 == 0
        if isinstance(event, yaml.ScalarEvent):
            yield Leaf("", event.value, _KEY) if is_key else Leaf(name, event.value, record)
            name = event.value if is_key else name
        stack[-1] = name, record, None if items is None else items + 1
        if isinstance(event, yaml.MappingStartEvent):
            stack.append((name, number, 0))
        elif isinstance(event, yaml.SequenceStartEvent):
            stack.append((name, record, None))
        if len(stack) > _MAX_DEPTH:
            raise ValueError("nested too deep")
