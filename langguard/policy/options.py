"""What a file may say about a class: the keywords of its constructor, as a Pydantic model."""

import inspect
import json
import os
import re
from collections import abc
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from pathlib import Path
from types import SimpleNamespace, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    TypeAlias,
    TypeVar,
    Union,
    Unpack,
    get_args,
    get_origin,
    get_type_hints,
)

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, create_model
from pydantic_core import ErrorDetails

from langguard.policy.document import Place, PolicyError

T = TypeVar("T")
Option: TypeAlias = tuple[object, object]
"""A type and its `Field`, as `create_model` takes them."""

_LISTS = (list, abc.Sequence, abc.Collection, abc.Iterable)
_SIMPLE = (str, int, float, bool, Path, list, dict)
_KINDS = {
    **dict.fromkeys(("dict_type", "model_type"), "a mapping"),
    **dict.fromkeys(("list_type", "tuple_type", "set_type", "frozen_set_type"), "a list"),
    "string_type": "text",
    "path_type": "a path",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
}
_ARGUMENT = re.compile(r"^ {4}(\w+): (.+(?:\n {8}.+)*)", re.MULTILINE)


@cache
def parameters(cls: type) -> dict[str, inspect.Parameter]:
    """The named parameters of `cls`, with those of `**options: Unpack[...]` spelled out."""
    found: dict[str, inspect.Parameter] = {}
    for name, each in inspect.signature(cls).parameters.items():
        hint = _resolved(each.annotation, cls)
        if each.kind is each.VAR_KEYWORD and get_origin(hint) is Unpack:
            for option, kind in get_type_hints(get_args(hint)[0]).items():
                common = inspect.Parameter(option, each.KEYWORD_ONLY, default=None, annotation=kind)
                found.setdefault(option, common)
        elif each.kind is each.VAR_KEYWORD:
            found = parameters(cls.__mro__[1]) | found
        elif each.kind is not each.VAR_POSITIONAL:
            found[name] = each.replace(annotation=hint)
    return found


def _resolved(hint: object, cls: type) -> object:
    module = inspect.getmodule(inspect.getattr_static(cls, "__init__")) or inspect.getmodule(cls)
    holder = SimpleNamespace(__annotations__={"hint": hint})
    try:
        return get_type_hints(holder, getattr(module, "__dict__", {}), include_extras=True)["hint"]
    except NameError:
        return Any  # a type that is imported only for type checkers is not one that a file holds


def writable(hint: object) -> object:
    """The part of a type that a file may give, if any.

    That leaves out null: an `allow:` whose items are commented out must not come to allow all.
    """
    origin = get_origin(hint)
    args = get_args(hint)
    if hint is inspect.Parameter.empty:
        return Any
    if origin is Annotated:
        inner = writable(args[0])
        return Annotated[inner, *args[1:]] if inner else None
    if origin in (Union, UnionType):
        if any(get_origin(arg) is os.PathLike for arg in args):  # text then names a path
            args = (Path, *(arg for arg in args if arg is not str))
        kept = tuple(filter(None, map(writable, args)))
        return Union[kept] if kept else None  # noqa: UP007
    if origin in (dict, abc.Mapping):
        item = Any if args[1] is Any else writable(args[1])
        return dict[str, item] if item else None  # type: ignore[valid-type]
    if origin in _LISTS:
        item = writable(args[0])
        return list[item] if item else None  # type: ignore[valid-type]
    if origin in (tuple, set, frozenset):
        return hint if all(arg is ... or writable(arg) for arg in args) else None
    is_enum = isinstance(hint, type) and issubclass(hint, Enum)
    return hint if origin is Literal or hint in _SIMPLE or is_enum else None


def options_model(cls: type, *, lenient: bool = False, **replaced: Option) -> type[BaseModel]:
    """The options of `cls`. `replaced` gives others, and `lenient` requires none."""
    about = {
        name: " ".join(text.split())
        for base in reversed(cls.__mro__)
        for name, text in _ARGUMENT.findall(inspect.cleandoc(base.__doc__ or ""))
    }
    fields: dict[str, Option] = {}
    for name, each in parameters(cls).items():
        if hint := writable(each.annotation):
            required = each.default is each.empty and not lenient
            fields[name] = hint, Field(... if required else None, description=about.get(name))
    return model_of(cls.__name__, fields | replaced)


def model_of(name: str, fields: Mapping[str, Option]) -> type[BaseModel]:
    # Under aliases, because an option may bear the name of a `BaseModel` method, as `schema` does.
    aliased: dict[str, Any] = {
        f"field_{key}": (Annotated[hint, Field(alias=key)], info)
        for key, (hint, info) in fields.items()
    }
    return create_model(name, __config__=ConfigDict(extra="forbid", strict=True), **aliased)


def optional(hint: object, description: str) -> Option:
    return hint, Field(None, description=description)


def main_option(cls: type) -> str | None:
    """The option that a bare value stands for, as in `keywords: [refund]`."""
    for name, each in parameters(cls).items():
        is_positional = each.kind is each.POSITIONAL_OR_KEYWORD
        if is_positional and name != "model" and writable(each.annotation):
            return name
    return None


def validate(model: type[BaseModel], data: JsonValue, place: Place) -> dict[str, Any]:
    """The options that `data` sets, with paths made relative to the file."""
    names = {field.alias or name: name for name, field in model.model_fields.items()}
    keys = list(data) if isinstance(data, dict) else []
    for key in keys:
        if key not in names:
            raise (place / key).unknown("option" if place.keys else "key", key, names)
    try:
        # As JSON, where strict mode reads text as a path but not `yes` as a number.
        valid = model.model_validate_json(json.dumps(data))
    except ValidationError as error:
        raise _explained(error.errors(), data, place) from None
    return {key: _anchored(getattr(valid, names[key]), place.file.parent) for key in keys}


def construct(build: Callable[..., T], options: Mapping[str, object], place: Place) -> T:
    """Call `build`, and report what it refuses as a mistake at `place`."""
    try:
        return build(**options)
    except (ValueError, TypeError, ImportError, OSError) as error:
        raise place.error(str(error)) from error


def _anchored(value: object, folder: Path) -> object:
    if isinstance(value, list):
        return [_anchored(item, folder) for item in value]
    return (folder / os.path.expanduser(value)).absolute() if isinstance(value, Path) else value


def _explained(errors: list[ErrorDetails], data: JsonValue, place: Place) -> PolicyError:
    """One message for the first bad option. For a union, it is about the closest member."""
    first = [error for error in errors if error["loc"][:1] == errors[0]["loc"][:1]]
    located = [(_locate(error, data, place), error) for error in first]
    place, error = max(located, key=lambda pair: len(pair[0].keys))
    if error["type"] == "missing":
        return place.error(f"needs {error['loc'][-1]!r}")
    errors = [each for where, each in located if where.keys == place.keys]
    choices = [each["ctx"]["expected"] for each in errors if each["type"] == "literal_error"]
    if choices and isinstance(error["input"], str):
        return place.unknown("value", error["input"], re.findall("'(.*?)'", choices[0]))
    kinds = list(dict.fromkeys(_KINDS[each["type"]] for each in errors if each["type"] in _KINDS))
    if not kinds + choices:
        return place.error(error["msg"])
    quote = "text" in kinds and isinstance(error["input"], int | float)
    hint = ". YAML reads this as a number or a yes/no: put it in quotes" if quote else ""
    return place.error(f"should be {' or '.join(choices + kinds)}{hint}")


def _locate(error: ErrorDetails, data: JsonValue, place: Place) -> Place:
    """Follow Pydantic's path through the data, past the names of union members in it."""
    for key in error["loc"]:
        if isinstance(data, dict) and isinstance(key, str) and key in data:  # noqa: SIM114
            data = data[key]
        elif isinstance(data, list) and isinstance(key, int):
            data = data[key]
        else:
            continue
        place = place / key
    return place
