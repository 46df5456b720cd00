import json

import pytest
import yaml
from jsonschema import Draft7Validator

from langguard import guardrails
from langguard.policy import catalog, schema

SHIPPED = json.loads(schema.PATH.read_text(encoding="utf-8"))


def test_the_shipped_schema_is_current():
    assert schema.generate() == SHIPPED, f"python -m langguard.policy.schema > {schema.PATH}"
    Draft7Validator.check_schema(SHIPPED)


def test_every_built_in_has_a_name():
    named = {load().__name__ for load in catalog.builtins().values()}
    assert named == set(guardrails.__all__) - {"Vault"}


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ("input: [pii, {keywords: [a]}, {secrets: }, {acme: {x: 1}}]\naudit: log.jsonl", True),
        ("output: {guardrails: [{json: {schema: a.json}}, {json: a.json}], backoff: 1}", True),
        ("tool_calls: {allow: [a], risk: {a: medium}}\nvault: {ttl: 5}", True),
        ("inptu: []", False),
        ("input: [{pii: {mode: watch}}]", False),
        ("input: [{keywords: }]", False),
        ("output: [{json: {shema: a.json}}]", False),
        ("output: {guardrails: [{pii: {alow: []}}]}", False),
    ],
)
def test_an_editor_sees_mistakes(text, valid):
    assert Draft7Validator(SHIPPED).is_valid(yaml.safe_load(text)) is valid
