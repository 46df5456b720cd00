"""The JSON Schema of policy files. `python -m langguard.policy.schema` prints it."""

import inspect
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import WithDefaultSchema

from langguard.audit import JsonlAudit
from langguard.core.redaction.vault import Vault
from langguard.policy import catalog
from langguard.policy.guards import GUARDS
from langguard.policy.options import main_option, options_model
from langguard.policy.sections import SECTIONS, section_model, top_model

PATH = Path(__file__).with_name("policy.schema.json")

Schema = dict[str, Any]


def generate() -> Schema:
    listed = {"type": "array", "items": {"$ref": "#/$defs/guardrail"}}
    top = _schema(top_model())
    for name in SECTIONS:
        guard: type = GUARDS[name]
        options = _schema(section_model(guard))
        options["properties"]["guardrails"] |= listed
        top["properties"][name]["anyOf"] = [listed, options]
    for key, cls in {"audit": JsonlAudit, "vault": Vault}.items():
        top["properties"][key] |= _spellings(cls, options_model(cls))
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "langguard policy",
        **top,
        "$defs": {"guardrail": _guardrail()},
    }


def _guardrail() -> Schema:
    """A name, or a name with options. Names that it does not know may be another package's."""
    classes = {name: load() for name, load in catalog.builtins().items()}
    properties = {
        name: {
            "description": (inspect.getdoc(cls) or name).partition("\n")[0],
            **_spellings(cls, catalog.guardrail_model(cls)),
        }
        for name, cls in classes.items()
    }
    with_options = {"type": "object", "minProperties": 1, "maxProperties": 1}
    return {
        "anyOf": [
            {"enum": list(classes)},
            {"type": "string"},
            {**with_options, "properties": properties},
        ]
    }


def _spellings(cls: type, model: type[BaseModel]) -> Schema:
    """The ways to give options: in full, as the main one's bare value, or not at all."""
    options = _schema(model)
    spellings = [options]
    if main := main_option(cls):
        spellings.append({"allOf": [options["properties"][main], {"not": {"type": "object"}}]})
    if "required" not in options:
        spellings.append({"type": "null"})
    return {"anyOf": spellings}


class _Terse(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def default_schema(self, schema: WithDefaultSchema) -> Schema:
        return self.generate_inner(schema["schema"])  # the constructors hold the real defaults


def _schema(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema(schema_generator=_Terse)
    del schema["title"]
    return schema


if __name__ == "__main__":
    print(json.dumps(generate(), indent=1))
