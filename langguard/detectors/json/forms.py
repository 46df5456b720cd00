"""The forms in which providers and LangChain take a schema, as plain schemas and types."""

from collections.abc import Mapping
from types import UnionType
from typing import Annotated, Any, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import TypedDict, get_type_hints, is_typeddict

# Where response formats and tools hold their schema: OpenAI's, Anthropic's, Bedrock's and MCP's.
_WRAPPERS = (
    *("json_schema", "schema", "function", "parameters", "input_schema"),
    *("toolSpec", "inputSchema", "json"),
)
_SHAPING = {"properties", "items", "$ref", "anyOf", "oneOf", "allOf"}
_KEYWORDS = _SHAPING | set(
    """type enum const not if required format pattern multipleOf minimum maximum exclusiveMinimum
    exclusiveMaximum minLength maxLength minItems maxItems uniqueItems prefixItems contains
    unevaluatedItems minProperties maxProperties additionalProperties patternProperties
    propertyNames unevaluatedProperties dependencies dependentRequired dependentSchemas
    $dynamicRef $recursiveRef""".split()  # noqa: SIM905
)
_NOTES = {"$schema", "$id", "$comment", "title", "description"}


def unwrapped(schema: Mapping[str, Any]) -> Mapping[str, Any]:
    """The JSON Schema inside a response format or a tool's definition, or `schema` itself."""
    if _SHAPING.isdisjoint(schema):
        for key in _WRAPPERS:
            if isinstance(schema.get(key), Mapping):
                return unwrapped(schema[key])
    # JSON Schema ignores the keys that it does not know, so this would let anything through.
    if _KEYWORDS.isdisjoint(schema) and schema.keys() - _NOTES:
        raise ValueError(f"not a JSON Schema: it has no `type` or other rule, only {list(schema)}")
    return schema


def adaptable(hint: Any, within: tuple[Any, ...] = ()) -> Any:
    """`hint`, with each `TypedDict` as Pydantic needs it.

    Before Python 3.12 Pydantic refuses `typing.TypedDict`, and it never knows that LangChain's
    `Annotated[int, default, "description"]` may be left out.
    """
    if is_typeddict(hint) and hint not in within:
        given = get_type_hints(hint, include_extras=True)
        fields = {name: adaptable(field, (*within, hint)) for name, field in given.items()}
        defaulted = {name for name, field in given.items() if _has_default(field)}
        if fields == given and not defaulted and type(hint).__module__ != "typing":
            return hint
        for name in defaulted | hint.__optional_keys__:
            if get_origin(fields[name]) not in (Required, NotRequired):
                fields[name] = NotRequired[fields[name]]
        return TypedDict(hint.__name__, fields)  # type: ignore[operator]
    args = tuple(adaptable(arg, within) for arg in get_args(hint))
    if args == get_args(hint):
        return hint
    origin: Any = Union if get_origin(hint) is UnionType else get_origin(hint)
    return origin[args if len(args) > 1 else args[0]]


def _has_default(field: Any) -> bool:
    match get_args(field) if get_origin(field) is Annotated else ():
        case [_, None | bool() | int() | float() | str() | list() | dict(), str()] | [_, None]:
            return True
    return False
