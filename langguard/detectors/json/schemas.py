"""Check a candidate against a Python type or a JSON Schema, and choose the one that fits."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError

from langguard.detectors.json.errors import AMBIGUOUS, MAX_DEPTH, Problem, Rejected
from langguard.detectors.json.extract import Candidate
from langguard.detectors.json.forms import adaptable, unwrapped
from langguard.detectors.json.syntax import parse

_QUOTED = re.compile(r"-?\d[\d.eE+-]*|true|false|\s*+[\[{].*", re.DOTALL)
_NUMBER_ERRORS = ("int_type", "float_type")
_WRONG_TYPE = ("_type", "literal_error", "enum")
_NEWER_FORMATS = (
    *("duration", "uuid", "idn-hostname", "iri", "iri-reference", "uri-reference", "uri-template"),
    *("json-pointer", "relative-json-pointer"),
)
# The standard wants more of these than a model would guess from their names.
_EXAMPLES = {"date-time": "2030-01-02T09:30:00Z", "time": "09:30:00Z", "duration": "PT1H30M"}


class Schema:
    """Takes any object or array. Subclasses are stricter."""

    document: Mapping[str, Any] | None = None
    """The JSON Schema, if there is one."""
    runs_user_code = False

    def fit(self, candidate: Candidate) -> Candidate:
        """Return the candidate with its final value, or raise `Rejected`."""
        if isinstance(candidate.value, str):
            candidate = _unquote(candidate, [()])
        if not isinstance(candidate.value, dict | list):
            raise Rejected(Problem("type", "it must be a JSON object or array"))
        return candidate

    def choose(self, candidates: Sequence[Candidate]) -> Candidate:
        """The only candidate that fits. If none does, the longest one's problems are raised."""
        if len(candidates) == 1:
            return self.fit(candidates[0])
        fitting: dict[str, Candidate] = {}
        errors = []
        for candidate in sorted(candidates, key=lambda c: -len(c.text)):
            try:
                fitted = self.fit(candidate)
            except Rejected as error:
                errors.append(error.problems)
                continue
            fitting[json.dumps(parse(fitted.text), sort_keys=True)] = fitted
            if len(fitting) > 1:
                raise Rejected(AMBIGUOUS)
        if not fitting:
            raise Rejected(*errors[0])
        return fitting.popitem()[1]

    def field_names(self) -> set[str]:
        return set(_field_names(self.document))


class TypeSchema(Schema):
    """Anything that Pydantic can adapt."""

    def __init__(self, annotation: Any) -> None:
        self._annotation = annotation
        self._adapter = TypeAdapter[Any](adaptable(annotation))
        core = repr(self._adapter.core_schema)
        self.runs_user_code = "function" in core or "post_init" in core
        with suppress(PydanticUserError):  # some types validate, but have no JSON Schema
            self.document = self._adapter.json_schema()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._annotation,)

    def fit(self, candidate: Candidate) -> Candidate:
        try:
            value = self._adapter.validate_json(candidate.text, strict=True)
        except ValidationError as strict:
            candidate, value = self._fit_loosely(candidate, strict)
        if isinstance(value, BaseModel) and candidate.value and not value.model_fields_set:
            # A model whose fields all have defaults would turn any object into those defaults.
            raise Rejected(Problem("unknown_fields", "it has none of the schema's fields"))
        return Candidate(candidate.text, value)

    def _fit_loosely(self, candidate: Candidate, strict: ValidationError) -> tuple[Candidate, Any]:
        """Allow Pydantic's usual conversions, except that `true` is not the number 1."""
        errors = strict.errors()
        for _ in range(MAX_DEPTH):
            quoted = (e["loc"] for e in errors if e["type"].endswith(_WRONG_TYPE))
            if (unquoted := _unquote(candidate, quoted)) is candidate:
                break
            candidate = unquoted
            try:
                return candidate, self._adapter.validate_json(candidate.text, strict=True)
            except ValidationError as error:
                errors = error.errors()
        booleans = [e for e in errors if e["type"] in _NUMBER_ERRORS and type(e["input"]) is bool]
        try:
            value = self._adapter.validate_json(candidate.text)
        except ValidationError as error:
            errors = error.errors()
        else:
            if not (errors := booleans):
                return candidate, value
        raise Rejected(*(Problem(e["type"], e["msg"], e["loc"]) for e in errors))


class DocumentSchema(Schema):
    """A JSON Schema. References outside it are never fetched."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        import jsonschema_rs

        self.document = dict(unwrapped(document))
        latest = jsonschema_rs.Draft202012Validator
        formats = {f: latest({"format": f}, validate_formats=True).is_valid for f in _NEWER_FORMATS}
        try:
            draft: Any = jsonschema_rs.validator_cls_for(self.document)
            self._validator = draft(
                {key: value for key, value in self.document.items() if key != "$schema"},
                formats=formats,  # an older draft would ignore them
                validate_formats=True,
                retriever=_never_fetch,
            )
        except jsonschema_rs.ValidationError as error:
            place = "".join(f".{step}" for step in error.instance_path)
            raise ValueError(f"invalid JSON Schema at ${place}: {error.message}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.document,)

    def fit(self, candidate: Candidate) -> Candidate:
        for _ in range(MAX_DEPTH):
            if not (errors := list(self._validator.iter_errors(candidate.value))):
                return candidate
            wrong = (e for e in _flatten(errors) if e.kind.name in ("type", "enum", "const"))
            unquoted = _unquote(candidate, (_path(e, candidate.value) for e in wrong))
            if unquoted is candidate:
                break
            candidate = unquoted
        raise Rejected(*dict.fromkeys(_problem(error, candidate.value) for error in errors))


def load_schema(schema: Any) -> Schema:
    if schema is None:
        return Schema()
    if isinstance(schema, str | Path):
        path = Path(schema)
        try:
            schema = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise ValueError(f"cannot read a JSON Schema from {path}: {error}") from None
        if not isinstance(schema, dict):
            raise ValueError(f"the JSON Schema in {path} must be an object")
    return DocumentSchema(schema) if isinstance(schema, Mapping) else TypeSchema(schema)


def _unquote(candidate: Candidate, paths: Iterable[Iterable[str | int]]) -> Candidate:
    """Turn `"5"` into `5`, and `"[5]"` into `[5]`, at each of `paths`."""
    root, changed = [parse(candidate.text)], False
    for path in paths:
        parent: Any = root
        key: Any = 0
        for step in path:
            node = parent[key]
            # Pydantic's paths also hold the names of union members, which are passed over.
            if (isinstance(node, dict) and step in node) or (
                isinstance(node, list) and step in range(len(node))
            ):
                parent, key = node, step
        if isinstance(parent[key], str) and _QUOTED.fullmatch(parent[key]):
            with suppress(Rejected):
                parent[key], changed = parse(parent[key]), True
    if not changed:
        return candidate
    text = json.dumps(root[0], ensure_ascii=False)
    return Candidate(text, parse(text))


def _flatten(errors: Iterable[Any]) -> Iterator[Any]:
    for error in errors:
        yield error
        for branch in getattr(error.kind, "context", ()):
            yield from _flatten(branch)


def _path(error: Any, value: Any) -> tuple[str | int, ...]:
    """Some releases of the validator give the key "7" as 7, which would pass for an index."""
    path = []
    for step in error.instance_path:
        path.append(step if isinstance(value, list) else str(step))
        value = value.get(path[-1]) if isinstance(value, dict) else value and value[step]
    return tuple(path)


def _problem(error: Any, value: Any) -> Problem:
    kind, path = error.kind.name, _path(error, value)
    if kind == "required":
        return Problem("missing", "Field required", (*path, error.kind.property))
    example = _EXAMPLES.get(error.kind.format) if kind == "format" else None
    return Problem(kind, error.message + (f", such as {example}" if example else ""), path)


def _field_names(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        for keyword in ("properties", "required"):
            if isinstance(names := node.get(keyword), dict | list):
                yield from (name for name in names if isinstance(name, str))
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _field_names(child)


def _never_fetch(uri: str) -> NoReturn:
    raise ValueError("references are never fetched. Put the definition under $defs")
