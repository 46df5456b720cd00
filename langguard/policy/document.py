"""Read YAML as plain data that remembers where each value stood."""

import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

import yaml
from pydantic import JsonValue

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_TAG = "tag:yaml.org,2002:"
# Aliases can make a small file stand for a huge or endless value.
_MAX_VALUES = 200_000
_MAX_DEPTH = 64


class PolicyError(ValueError):
    """A mistake in a policy file. The message names the file, the line and the key.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> from langguard import load_policy
        >>> with TemporaryDirectory() as folder:
        ...     path = Path(folder, "policy.yaml")
        ...     _ = path.write_text("inptu: []")
        ...     try:
        ...         load_policy(path)
        ...     except PolicyError as error:
        ...         print(str(error).removeprefix(str(path)))
        :1: inptu: unknown key 'inptu'. Did you mean 'input'?
    """


@dataclass(frozen=True)
class Place:
    """A position in a policy file. `place / key` is one level down."""

    file: Path
    keys: tuple[str | int, ...] = ()
    lines: dict[tuple[str | int, ...], int] = field(default_factory=dict, repr=False)

    def __truediv__(self, key: str | int) -> "Place":
        return Place(self.file, (*self.keys, key), self.lines)

    def error(self, problem: str) -> PolicyError:
        outwards = (self.keys[:depth] for depth in range(len(self.keys), 0, -1))
        line = next((f":{self.lines[keys]}" for keys in outwards if keys in self.lines), "")
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
        return PolicyError(": ".join(filter(None, [f"{self.file}{line}", path[1:], problem])))

    def unknown(self, kind: str, name: str, valid: Iterable[str]) -> PolicyError:
        valid = sorted(valid)
        near = get_close_matches(name[:100].lower(), valid, n=1, cutoff=0.5)
        hint = f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(valid)}."
        return self.error(f"unknown {kind} {name!r}. {hint}")


def read(path: Path) -> tuple[JsonValue, Place]:
    """The file's data, in JSON's types, and the place of its top."""
    top = Place(path)
    try:
        node = yaml.compose(path.read_bytes(), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise PolicyError(f"{path}:{mark.line + 1 if mark else 1}: not YAML: {problem}") from None
    except yaml.reader.ReaderError as error:
        raise top.error(f"not text at position {error.position}: save it as UTF-8") from None
    except (ValueError, OverflowError, RecursionError) as error:
        raise top.error(f"not YAML: {error}") from None
    if node is None:
        return None, top
    return _Reader().value(node, top), top


class _Reader(yaml.constructor.SafeConstructor):
    _count = 0

    def value(self, node: yaml.Node, place: Place) -> JsonValue:
        self._count += 1
        if self._count > _MAX_VALUES or len(place.keys) > _MAX_DEPTH:
            raise Place(place.file).error("holds too many values, or an alias that holds itself")
        place.lines.setdefault(place.keys, node.start_mark.line + 1)
        kind = node.tag.removeprefix(_TAG)
        if isinstance(node, yaml.MappingNode) and kind == "map":
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode) and kind == "seq":
            if node.flow_style:
                for index, item in enumerate(node.value):
                    _require_one_item(item, place / index)
            return [self.value(item, place / index) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode) and kind in ("str", "timestamp", "value"):
            return _expanded(node.value, place)
        if isinstance(node, yaml.ScalarNode) and kind in ("null", "bool", "int", "float"):
            try:
                value: float | None = self.construct_object(node)
                if value is None or math.isfinite(value):
                    return value
            except (ValueError, LookupError, OverflowError):
                pass
            raise place.error(f"is not a usable {kind}")
        raise place.error(f"the tag {node.tag} is not supported. If this is text, quote it")

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, JsonValue]:
        result: dict[str, JsonValue] = {}
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise place.error("a key must be a name")
            here = place / _text(key.value, place)
            earlier = here.lines.get(here.keys)
            here.lines[here.keys] = key.start_mark.line + 1
            if key.value in result:
                raise here.error(f"is already set on line {earlier}")
            result[key.value] = self.value(item, here)
        shared = result.pop("<<", [])
        for defaults in shared if isinstance(shared, list) else [shared]:
            if not isinstance(defaults, dict):
                raise (place / "<<").error("only a mapping can be merged")
            result = defaults | result
        return result


def _require_one_item(item: yaml.Node, place: Place) -> None:
    """A Chinese keyboard types `[a，b]`, which to YAML is a list of one."""
    is_unquoted_text = isinstance(item, yaml.ScalarNode) and not item.style
    if not is_unquoted_text:
        return
    is_sentence = item.value.endswith(("。", "？", "！"))
    if not is_sentence and (comma := re.search("[，、；]", item.value)):
        raise place.error(
            f"the full-width {comma[0]!r} does not separate items. Write an ASCII comma, "
            "or put quotes around this if it is one item"
        )


def _expanded(text: str, place: Place) -> str:
    """`${NAME}`, alone or as a path's start, comes from the environment."""
    if variable := _VARIABLE.fullmatch(text.partition("/")[0]):
        if not os.environ.get(variable[1]):
            raise place.error(f"the environment variable {variable[1]} is not set")
        text = os.environ[variable[1]] + text[variable.end() :]
    return _text(text, place)


def _text(text: str, place: Place) -> str:
    """JSON writes a rare character as two escapes, which YAML leaves apart."""
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise place.error("holds half of a Unicode character") from None
