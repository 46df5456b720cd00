import json
import pickle
import random
import re
import runpy
import traceback
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, v1

from langguard import OutputGuard, Request
from langguard.guardrails import PII, Json
from tests.support import json_answers


class Count(BaseModel):
    n: int


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid")
    email: str
    quantity: int = Field(gt=0)
    prices: dict[str, float] = {}

    @field_validator("email")
    @classmethod
    def is_ours(cls, email):
        if not email.endswith("@example.org"):
            raise ValueError(f"{email} is not a customer")
        return email


@dataclass
class Event:
    day: date
    seats: int | None


STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
COUNT = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def check(text, schema=None, **options):
    return Json(schema, **options).validate(Request(text, source="model"))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('<think>maybe {"n":1}</think>{"n":2}', {"n": 2}),
        ('Well. <Thinking>{"n":1}</thinking> {"n":2}', {"n": 2}),
        ('maybe {"n": </think>{"n":2}', {"n": 2}),
        ('As [1] says, {"n": 2}', {"n": 2}),
        ('[1]\n{"n": 2}', {"n": 2}),
        ('[Smith, 2020] and [^2] in [0, 1): {"n": 2}', {"n": 2}),
        ('- [ ] read data["n"] and rows[0]\n{"n": 2}', {"n": 2}),
        ('The form is {"n": <int>}, so: {"n": 2}', {"n": 2}),
        ('Use { to start. \n{"n": 2}', {"n": 2}),
        ("According to [1], the list is [4, 5].", [4, 5]),
        ("some text [1, 2, 3] more text", [1, 2, 3]),
        ("```json[1]```", [1]),
        ('{{"a": {{"b": "{{c}}"}}, "d": [{{"e": 1}}]}}', {"a": {"b": "{{c}}"}, "d": [{"e": 1}]}),
        (r'\boxed{{"n": 2}}', {"n": 2}),
        (r'{\n\t"n": 2\n}', {"n": 2}),
        ('[2030-01-02 10:00] {"n": 2}', {"n": 2}),
        (r'"{\"n\": 2}"', {"n": 2}),
        ('{"args": "{"a": "}", "b": {"c": 1}}"}', {"args": '{"a": "}", "b": {"c": 1}}'}),
        ('{"open": "{", "close": "}",}', {"open": "{", "close": "}"}),
        ('{"code": """say("hi")\nend"""; "n": 2}', {"code": 'say("hi")\nend', "n": 2}),
        (r'{"user\_id": "C:\Users\me"}', {"user_id": r"C:\Users\me"}),
        (r"[{\"a\": \"say \\\"hi\\\"\"}]", [{"a": 'say "hi"'}]),
        ('["甲"、"乙"、TRUE]', ["甲", "乙", True]),
        ('{"n": 2}\nAgain: {n: 2}', {"n": 2}),
        ('\ufeff{"n": 2}}', {"n": 2}),
        ("{'a': 'it's', 'b': (1, None), 'c': '\\xa0'}", {"a": "it's", "b": [1, None], "c": "\xa0"}),
        ("｛“a”：“甲，乙：丙”，“b”：［1，2］｝", {"a": "甲，乙：丙", "b": [1, 2]}),
        ('{"a": "他说"你好"了", "b": "a "big" one"}', {"a": '他说"你好"了', "b": 'a "big" one'}),
        ('{"a": "x" "b": 1\n c: [{}{}\n2]}', {"a": "x", "b": 1, "c": [{}, {}, 2]}),
        ('{"a": "x" + \'y\' +\n "z"\n + "\\" + "}', {"a": 'xyz" + '}),
        ('{"a": "\\d+ it\\\'s", # note\n "b": .5}', {"a": "\\d+ it's", "b": 0.5}),
    ],
)
def test_repairs(text, value):
    result = check(text)
    assert (result.value, json.loads(result.text)) == (value, value)
    assert (result.label, result.allow_retry) == ("repaired", True)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ('{"user": {"id": 7}', "incomplete"),
        ('```json\n{"user": {"id": 7}\n```', "incomplete"),
        ('For example {"n": 1}. Yours: {"n": 2', "incomplete"),
        (r"{\"user\": {\"id\": 7}", "incomplete"),
        ('<think>so {"n": 1}', "incomplete"),
        ('[first item, {"id": 7}', "incomplete"),
        ('{"a": "x, "b": "y"}', "incomplete"),
        ('{"n": 1} or {"n": 2}', "ambiguous"),
        ('{"n": 1} or {"n": true}', "ambiguous"),
        ('For example {"n": 1}. Yours: {"n": 2 3}', "syntax"),
        ('"user": {"id": 7}}', "syntax"),
        ('"a", {"id": 7}]', "syntax"),
        ('{"a": {"b": {}}, "c": 1}}', "syntax"),
        ('[1234, []], [], "b"]', "syntax"),
        ('{"user": {"id": 7}}, "n": 2}', "syntax"),
        ('{full name: "x", "user": {"id": 7}}', "syntax"),
        ('{"a": 1, "b": }', "syntax"),
        ("[1, 2, ...]", "syntax"),
        ("[1, 2,\n// ... and so on\n]", "syntax"),
        ('{{"a": 1}, {"b": 2}}', "syntax"),
        ('{{"a": 1}', "incomplete"),
        (r'{"a": "\u{1F600}"}', "syntax"),
        ("[1,, 2]", "syntax"),
        ("[1 000]", "syntax"),
        ('["a" + name,\n 1 +\n 2]', "syntax"),
        ("[#fff,\n#000\n]", "syntax"),
        ('{"a": [1}]', "syntax"),
        ('{"a": (1)}', "syntax"),
        ('{"a": NaN}', "syntax"),
        ('{"a": 1e999}', "syntax"),
        ('{"a": "C:\\dir\\new"}', "syntax"),
        ('{"a": "\ud800"}', "syntax"),
        ('":[1]\ud800"', "syntax"),
        ("{name: string}", "syntax"),
        ('{"n": 1, "n": 2}', "repeated_key"),
        ("[" * 101 + "]" * 101, "too_deep"),
        ("[" * 100_000, "too_deep"),
        ("The sky is blue [1].", "no_json"),
        ("I don't know. Source: [1]", "no_json"),
        ("", "no_json"),
        ("42", "type"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_never_guesses(text, kind):
    result = check(text)
    assert (result.outcome, result.message) == ("reprompt", f"invalid JSON: {kind}")


@pytest.mark.parametrize("text", ['{ "n":1.10 }', "[]", "[1]", "[" * 100 + "]" * 100])
def test_valid_json_keeps_its_spelling(text):
    result = check(f"{text}\n")
    assert (result.text, result.label) == (text, None)


def test_any_mixture_of_slips_gives_the_value_that_was_meant():
    rng, guardrail = random.Random(0), Json()
    for _ in range(1000):
        *parts, value = json_answers.answer(rng)
        result = guardrail.validate(Request("".join(parts)))
        assert json.dumps(result.value) == json.dumps(value), parts


def test_no_proper_prefix_is_accepted():
    rng, guardrail = random.Random(1), Json()
    for _ in range(80):
        before, misspelt, _, value = json_answers.answer(rng)
        for text in (misspelt, json.dumps(value, indent=rng.choice([None, 1]))):
            for end in range(min(len(text), 250)):
                assert not guardrail.validate(Request(before + text[:end])).ok, text[:end]


def test_a_lost_or_doubled_bracket_never_gives_another_value():
    rng, guardrail = random.Random(2), Json()
    for _ in range(300):
        value = {"a": json_answers.document(rng), "b": [json_answers.document(rng), {"c": 1}]}
        value = rng.choice([value, value["b"]])
        whole = json.dumps(value, indent=rng.choice([None, 1]))
        strings = {i for found in STRING.finditer(whole) for i in range(*found.span())}
        at = rng.choice([i for i, char in enumerate(whole) if char in "{}[]" and i not in strings])
        text = whole[:at] + whole[at] * rng.choice([0, 2]) + whole[at + 1 :]
        assert guardrail.validate(Request(text)).value in (None, value), text


@pytest.mark.parametrize(
    "metadata",
    [
        {"finish_reason": "length"},
        {"finish_reason": "MAX_TOKENS"},
        {"finish_reason": "content_filter"},
        {"stop_reason": "max_tokens"},
        {"status": "incomplete"},
        {"done_reason": "length"},
    ],
)
def test_the_provider_is_believed_when_it_says_cut_off(metadata):
    text = '{"n": 1}'
    cut = AIMessage(text, response_metadata=metadata)
    whole = AIMessage(text, response_metadata=dict.fromkeys(metadata, "stop"))
    assert Json().validate(Request(text, cut)).message == "invalid JSON: incomplete"
    assert Json().validate(Request(text, whole)).ok


@pytest.mark.parametrize("schema", [Count, COUNT])
def test_the_schema_chooses_and_unquotes(schema):
    result = check('Given {"q": "x"}, I get {"n": "5"}', schema)
    assert result.text == '{"n": 5}'
    assert dict(result.value) == {"n": 5}
    for wrong in ('{"n": true}', '{"n": "5 or so"}', '{"n": 5.5}', '{"result": {"n": 5}}'):
        assert check(wrong, schema).message.startswith("invalid JSON: n: ")


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        (list[Count], '[{"n": 1}]', [Count(n=1)]),
        (Event, '{"day": "2030-01-02", "seats": "4"}', Event(date(2030, 1, 2), 4)),
        (dict[str, int | str], '{"a": "5"}', {"a": "5"}),
        (int, "<think>3?</think>```json\n42\n```", 42),
        (str | Count, r'"{\"n\": 2}"', '{"n": 2}'),
        (Literal["yes", "no"], '"yes"', "yes"),
        (str, '"see {} and [1, 2, 3]"', "see {} and [1, 2, 3]"),
        ({"items": {"anyOf": [{"type": "number"}, {"type": "null"}]}}, '["1.5"]', [1.5]),
    ],
)
def test_other_types(schema, text, value):
    assert check(text, schema).value == value


def test_defaults_do_not_stand_in_for_an_unrelated_object():
    class Filter(BaseModel):
        limit: int = 10

    assert check('{"filter": {"limit": 3}}', Filter).message == "invalid JSON: unknown_fields"
    assert check("{}", Filter).value.limit == 10


@pytest.mark.parametrize("schema", [Order, Order.model_json_schema()])
def test_only_the_instruction_quotes_the_answer(schema):
    secret = "kim@example.com"
    result = check(json.dumps({"email": secret, secret: 1, "prices": {secret: secret}}), schema)
    assert "quantity: missing" in result.message
    assert "prices.*: " in result.message
    assert secret in result.instruction
    assert '"exclusiveMinimum": 0' in result.instruction
    assert isinstance(result.cause, ValidationError)
    shown = [result.message, result.cause.json(), *traceback.format_exception(result.cause)]
    assert secret not in "".join(shown)


def test_business_rules_reach_the_model():
    result = check('{"email": "kim@example.com", "quantity": 1}', Order)
    assert result.message == "invalid JSON: email: value_error"
    assert "is not a customer" in result.instruction


def test_the_reprompt_sketches_the_value_and_a_copy_of_that_fails():
    class Basket(BaseModel):
        size: Literal["S", "M"]
        events: list[Event]

    form = (
        '{"size": <"S" or "M">, "events": [{"day": <string>, "seats": <integer> or <null>}, ...]}'
    )
    assert check("no", Basket).instruction.endswith(form)
    assert not check(form).ok


def test_extraction_and_instruction_can_be_replaced():
    assert check('{"n": 1} FINAL {"n": 2}', extract=lambda t: t.split("FINAL")[-1]).value["n"] == 2
    result = check("{}", Count, instruction='Like {"n": 1}. {problems}')
    assert result.instruction == 'Like {"n": 1}. - n: Field required'


def test_a_schema_file(tmp_path):
    path = tmp_path / "count.json"
    with pytest.raises(ValueError, match=r"count\.json"):
        Json(path)
    path.write_text(json.dumps({"$ref": "#/$defs/count", "$defs": {"count": COUNT}}))
    assert check('{"n": 1}', path).ok
    assert not check("{}", path).ok


@pytest.mark.parametrize(
    ("schema", "error"),
    [
        ({"items": {"$ref": "https://example.invalid/a.json"}}, "never fetched"),
        ({"type": "int"}, "invalid JSON Schema"),
        ({"name": "string", "age": "integer"}, "not a JSON Schema"),
    ],
)
def test_a_bad_schema_fails_at_construction(schema, error):
    with pytest.raises(ValueError, match=error):
        Json(schema)


@pytest.mark.parametrize(
    "text",
    [
        r"It is \frac{1}{2}",
        r"$\theta \times \beta \neq \rho$",
        r"\(\alpha + \nabla f\) \to \underline{x}",
        r"\begin{x} \text{ kg} \right)",
        r"$x \to 0$",
        r"$\nu = 1$",
        r"\boxed{\tan x}",
    ],
)
def test_latex_is_kept_as_written(text):
    for answer in (f'{{"a": "{text}"}}', f"Here: {{'a': '{text}',}}", json.dumps({"a": text})):
        assert check(answer).value == {"a": text}


def test_latex_may_stand_beside_real_escapes():
    value = check(r'["So \"x\":\n\frac{1}{2} \\pi\nDone \u00e9", "a\tb"]').value
    assert value == ['So "x":\n\\frac{1}{2} \\pi\nDone é', "a\tb"]


@pytest.mark.parametrize(
    "text", [r"C:\temp", r"D:\files\new", r"\bword\b", r"\frac{a}{b} \\ c", r"\beta \nleq 1"]
)
def test_a_backslash_with_two_readings_is_asked_for_again(text):
    assert check(f'{{"a": "{text}"}}').message == "invalid JSON: backslash"
    assert check(f'"{text}"', str).message == "invalid JSON: backslash"


@pytest.mark.parametrize(
    "text",
    ["id\ttext\tan apple\tau", "x = 1\neq = 2\ne = $y", "C:\nno\nD:\nyes", "a\r\nb\rc", "\fPage 2"],
)
def test_real_escapes_keep_their_meaning(text):
    assert check(json.dumps([text])).value == [text]


class Tally(BaseModel):
    counts: list[Count] | None
    note: str = ""


@pytest.mark.parametrize("schema", [Tally, Tally.model_json_schema()])
def test_a_list_or_object_in_a_string_is_opened_where_the_schema_wants_one(schema):
    counts = json.dumps([json.dumps({"n": "1"}), {"n": 2}])
    result = check(json.dumps({"counts": counts, "note": "[1]"}), schema)
    assert json.loads(result.text) == {"counts": [{"n": 1}, {"n": 2}], "note": "[1]"}
    for wrong in (counts[:-1], '{"n": 1}', '[{"n": true}]'):
        assert not check(json.dumps({"counts": wrong}), schema).ok


def count(n: int):
    """Count."""
    raise AssertionError("a schema is never called")


class OldCount(v1.BaseModel):
    n: int


class CountDict(TypedDict):
    n: Annotated[int, ..., "How many"]
    unit: Annotated[str | None, None, "Of what"]


@pytest.mark.parametrize(
    "schema",
    [
        {"name": "A", "strict": True, "schema": COUNT},
        {"type": "json_schema", "json_schema": {"name": "A", "schema": COUNT}},
        {"type": "json_schema", "name": "A", "schema": COUNT},
        {"name": "A", "description": "B", "parameters": COUNT},
        {"type": "function", "function": {"name": "A", "parameters": COUNT}},
        {"name": "A", "input_schema": COUNT},
        {"toolSpec": {"name": "A", "inputSchema": {"json": COUNT}}},
        {"$schema": "http://json-schema.org/schema#", "title": "A", **COUNT},
        *(count, tool(count), OldCount, CountDict),
    ],
    ids=range(12),
)
def test_every_form_of_a_schema_is_enforced(schema):
    assert check('{"n": "1"}', schema).value == {"n": 1}
    assert check('{"b": "x"}', schema).message == "invalid JSON: n: missing"
    assert '{"n": <integer>' in Json(schema).format_instructions


def test_a_typed_dict_may_be_nested():
    assert check('[{"n": 1, "unit": null}]', list[CountDict] | None).ok
    assert not check("[{}]", list[CountDict] | None).ok


FORMATS = {
    "date-time": "2030-01-02T09:30:00Z",
    "date": "2030-01-02",
    "time": "09:30:00+08:00",
    "duration": "P3D",
    "email": "kim@example.com",
    "idn-email": "金@example.com",
    "hostname": "example.com",
    "idn-hostname": "例子.中国",
    "ipv4": "10.0.0.1",
    "ipv6": "::1",
    "uri": "urn:a:b",
    "uri-reference": "../a",
    "iri": "http://例子.中国",
    "iri-reference": "中",
    "uuid": "12345678-1234-1234-1234-123456789abc",
    "uri-template": "/a/{b}",
    "regex": "a+",
    "json-pointer": "/a/0",
    "relative-json-pointer": "1/a",
}


@pytest.mark.parametrize("draft", ["draft-04", "draft-07", "draft/2020-12"])
def test_every_standard_format_is_enforced(draft):
    for name, good in FORMATS.items():
        schema = {"$schema": f"http://json-schema.org/{draft}/schema#", "items": {"format": name}}
        assert check(json.dumps([good]), schema).ok, name
        assert check('["next (tuesday! {"]', schema).message == "invalid JSON: 0: format", name


def test_numbers_and_patterns_follow_the_standard():
    prices, letters = {"items": {"multipleOf": 0.01}}, {"items": {"pattern": r"^\p{L}+$"}}
    assert [check(text, prices).ok for text in ("[19.99]", "[19.995]")] == [True, False]
    assert [check(text, letters).ok for text in ('["é你"]', r'["a\n"]')] == [True, False]


def test_a_key_of_digits_is_not_shown():
    schema = {"additionalProperties": {"type": "integer"}}
    assert check('{"4111111111111111": "x", "007": []}', schema).message.count("*: type") == 2


def test_a_recursive_schema_works_to_the_depth_limit():
    assert check("[" * 100 + "]" * 100, {"anyOf": [{"items": {"$ref": "#"}}]}).ok


@pytest.mark.parametrize("schema", [None, Count, COUNT])
def test_pickles(schema):
    assert pickle.loads(pickle.dumps(Json(schema))).validate(Request('{"n": 1}')).ok


def test_a_redactor_after_it_keeps_the_value():
    verdict = OutputGuard(Json(), PII()).check("```{to: 'kim@example.com', n: 1}```")
    assert verdict.value == json.loads(verdict.text) == {"to": "<EMAIL_ADDRESS>", "n": 1}


def test_the_example_repairs_reprompts_and_falls_back(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["json_answers.py"])
    runpy.run_path(Path(__file__).parents[2] / "examples" / "json_answers.py", run_name="__main__")
    assert [line.strip() for line in capsys.readouterr().out.splitlines()[1::2]] == [
        "Answer(answer='In two days.', confidence=0.9)",
        "Answer(answer='Yes, returns are free for 30 days.', confidence=0.95)",
        "Answer(answer='Let me pass you to a colleague.', confidence=0.0)",
    ]
