"""Check a candidate against a Python type or a JSON Schema, and choose the one that fits."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError

from langguard.detectors.json.errors import AMBIGUOUS, Problem, Rejected
from langguard.detectors.json.extract import Candidate, encoded_twice
from langguard.detectors.json.syntax import parse

_QUOTED_SCALAR = re.compile(r"-?\d[\d.eE+-]*|true|false")
_NUMBER_ERRORS = ("int_type", "float_type")
_SCALAR_ERRORS = (*_NUMBER_ERRORS, "bool_type", "literal_error", "enum")


class Schema:
    """Takes any object or array. Subclasses are stricter."""

    document: Mapping[str, Any] | None = None
    """The JSON Schema, if there is one."""
    runs_user_code = False

    def fit(self, candidate: Candidate) -> Candidate:
        """Return the candidate with its final value, or raise `Rejected`."""
        if not isinstance(candidate.value, dict | list):
            raise Rejected(Problem("type", "it must be a JSON object or array"))
        return candidate

    def choose(self, candidates: Sequence[Candidate]) -> Candidate:
        """The only candidate that fits. If none does, the longest one's problems are raised."""
        if len(candidates) == 1:
            try:
                return self.fit(candidates[0])
            except Rejected:
                if inner := encoded_twice(candidates[0]):
                    return self.fit(inner)
                raise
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
        self._adapter = TypeAdapter[Any](annotation)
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
        booleans = [e for e in errors if e["type"] in _NUMBER_ERRORS and type(e["input"]) is bool]
        quoted = (e["loc"] for e in errors if e["type"] in _SCALAR_ERRORS)
        candidate = _unquote(candidate, quoted)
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
        from jsonschema import Draft202012Validator, SchemaError, validators
        from referencing import Registry

        self.document = dict(document)
        validator = validators.validator_for(self.document, Draft202012Validator)
        try:
            validator.check_schema(self.document)
        except SchemaError as error:
            raise ValueError(f"invalid JSON Schema at {error.json_path}: {error.message}") from None
        _require_local_references(self.document)
        self._validator = validator(
            self.document, registry=Registry(), format_checker=validator.FORMAT_CHECKER
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.document,)

    def fit(self, candidate: Candidate) -> Candidate:
        if not (errors := list(self._validator.iter_errors(candidate.value))):
            return candidate
        paths = (e.absolute_path for e in _flatten(errors) if e.validator in ("type", "enum"))
        unquoted = _unquote(candidate, paths)
        if unquoted is not candidate:
            errors = list(self._validator.iter_errors(unquoted.value))
        if errors:
            raise Rejected(*dict.fromkeys(p for error in errors for p in _problems(error)))
        return unquoted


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
    """Turn `"5"` into `5` at each of `paths`."""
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
        if isinstance(parent[key], str) and _QUOTED_SCALAR.fullmatch(parent[key]):
            with suppress(Rejected):
                parent[key], changed = parse(parent[key]), True
    return Candidate(json.dumps(root[0], ensure_ascii=False), root[0]) if changed else candidate


def _flatten(errors: Iterable[Any]) -> Iterator[Any]:
    for error in errors:
        yield error
        yield from _flatten(error.context)


def _problems(error: Any) -> list[Problem]:
    path = tuple(error.absolute_path)
    if error.validator != "required":
        return [Problem(error.validator or "not_allowed", error.message, path)]
    absent = (name for name in error.validator_value if name not in error.instance)
    return [Problem("missing", "Field required", (*path, name)) for name in absent]


def _field_names(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        for keyword in ("properties", "required"):
            if isinstance(names := node.get(keyword), dict | list):
                yield from (name for name in names if isinstance(name, str))
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _field_names(child)


def _require_local_references(document: Mapping[str, Any]) -> None:
    from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]
    from referencing import Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root = Resource.from_contents(document, default_specification=DRAFT202012)
    pending = [(root, REGISTRY.resolver_with_root(root))]
    while pending:
        resource, resolver = pending.pop()
        if isinstance(resource.contents, dict) and (reference := resource.contents.get("$ref")):
            try:
                resolver.lookup(reference)
            except Unresolvable:
                raise ValueError(
                    f"the JSON Schema refers to {reference!r}, which is not in it. "
                    "References are never fetched: put the definition under $defs."
                ) from None
        pending += ((sub, resolver.in_subresource(sub)) for sub in resource.subresources())
