import json
import pickle
import random
import re
import runpy
import traceback
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

import pytest
from langchain_core.messages import AIMessage
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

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
    ],
)
def test_a_bad_schema_fails_at_construction(schema, error):
    with pytest.raises(ValueError, match=error):
        Json(schema)


def test_a_recursive_schema_works_to_the_depth_limit():
    assert check("[" * 100 + "]" * 100, {"anyOf": [{"items": {"$ref": "#"}}]}).ok


@pytest.mark.parametrize("schema", [None, Count, COUNT])
def test_pickles(schema):
    assert pickle.loads(pickle.dumps(Json(schema))).validate(Request('{"n": 1}')).ok


def test_a_redactor_after_it_keeps_the_value():
    verdict = OutputGuard(Json(), PII()).check("```{to: 'kim@example.com', n: 1}```")
    assert verdict.value == json.loads(verdict.text) == {"to": "<EMAIL_ADDRESS>", "n": 1}


def test_the_support_bot_repairs_reprompts_and_falls_back(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["support_bot.py"])
    runpy.run_path(Path(__file__).parents[2] / "examples" / "support_bot.py", run_name="__main__")
    assert [line.strip() for line in capsys.readouterr().out.splitlines()[1::2]] == [
        "Answer(answer='In two days.', confidence=0.9)",
        "Answer(answer='Yes, returns are free for 30 days.', confidence=0.95)",
        "Answer(answer='Let me pass you to a colleague.', confidence=0.0)",
    ]
