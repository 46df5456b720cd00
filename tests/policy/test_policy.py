import os
import pickle
import sys
from typing import Unpack

import pytest
from langchain.agents import create_agent

from langguard import Guardrail, OutputBlocked, Result, load_policy
from langguard import guardrails as builtin
from langguard.core.guardrail import Options
from langguard.graph import create_guarded_graph
from langguard.guardrails import Vault
from langguard.middleware import GuardMiddleware
from langguard.policy import Policy, PolicyError
from langguard.testing import ScriptedModel, assert_that

ADDRESS = "kim@example.com"


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        path = tmp_path / "policy.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_policy(path, **options)

    return load


def names(guard):
    return [each.name for each in guard.guardrails]


def test_a_policy_guards_a_pipe_with_paths_relative_to_its_file(load, tmp_path):
    (tmp_path / "answer.json").write_text('{"type": "object", "required": ["n"]}')
    policy = load("""
        input: [prompt_injection, {pii: {allow: [help@example.com]}}]
        output: [secrets, {pii: {mode: observe}}, {json: {schema: answer.json}}]
        max_retries: 1
    """)
    llm = ScriptedModel(["{}", '{"n": 1}', "{}"])
    pipe = policy.input | llm | policy.output
    assert pipe.invoke(f"{ADDRESS} or help@example.com").text == '{"n": 1}'
    assert llm.requests[0].text == "<EMAIL_ADDRESS> or help@example.com"
    with pytest.raises(OutputBlocked):
        pipe.invoke("again")
    assert len(llm.requests) == 4
    assert names(pickle.loads(pickle.dumps(policy)).output) == ["secrets", "pii", "json"]


def test_absent_sections_have_the_prebuilt_graphs_defaults(load):
    def checks(**guards):
        graph = create_guarded_graph(ScriptedModel(), retriever=lambda _: ["text"], **guards)
        record = graph.invoke({"messages": ["hi"]})["guard"]["record"]
        return [(each["stage"], each["guardrail"], each["enforced"]) for each in record["checks"]]

    for policy in (load("max_retries: 0"), Policy()):
        assert checks() == checks(
            input_guard=policy.input, document_guard=policy.documents, output_guard=policy.output
        )
        assert (policy.declared, names(policy.tool_results)) == ((), names(policy.documents))
    assert names(load("output: {max_retries: 0}").output) == names(policy.output)
    assert names(load("output: []").output) == ["restore"]


def test_a_sections_settings_override_the_top_level(load):
    policy = load("""
        max_chars: 10
        max_retries: 5
        fallback: Not now.
        input: [{keywords: [x]}]
        output:
          {guardrails: [json], max_retries: 1, max_chars: 99, retry_settings: {temperature: 1}}
    """)
    llm = ScriptedModel("this is no JSON")
    pipe = policy.input | llm | policy.output
    assert [pipe.invoke(text).text for text in ("x", "y" * 11, "y")] == ["Not now."] * 3
    assert [request.settings for request in llm.requests] == [{}, {"temperature": 1}]


def test_tool_sections_guard_an_agent(load):
    def lookup() -> str:
        """Finds."""
        return ADDRESS

    policy = load("""
        tool_calls: {allow: ["look*", pay], deny: [look_away], risk: {pay: medium}}
        tool_results: [pii]
    """)
    outcomes = [policy.tool_calls.check({"name": n}).outcome for n in ("look_away", "rm", "pay")]
    assert outcomes == ["block", "block", "review"]
    guard = GuardMiddleware(tool_calls=policy.tool_calls, tool_results=policy.tool_results)
    llm = ScriptedModel([ScriptedModel.call("lookup"), "done"])
    create_agent(llm, [lookup], middleware=[guard]).invoke({"messages": ["hi"]})
    assert "<EMAIL_ADDRESS>" in llm.requests[1].text


def test_restore_shares_the_policys_vault(load):
    text = "vault: {ttl: 60}\ninput: [{pii: {vault: true}}]\noutput: [restore]"
    policy, llm = load(text), ScriptedModel(lambda request: request.text)
    assert (policy.input | llm | policy.output).invoke(ADDRESS).text == ADDRESS
    assert (llm.requests[0].text, policy.vault.ttl) == ("<EMAIL_ADDRESS_1>", 60)
    own = Vault()
    assert load(text, vault=own).output.guardrails[0].vault is own


def test_audit_writes_one_record_for_each_request(load, tmp_path):
    policy = load("audit: audit.jsonl\ninput: [pii]")
    (policy.input | ScriptedModel() | policy.output).invoke(ADDRESS)
    (line,) = (tmp_path / "audit.jsonl").read_text().splitlines()
    assert ("EMAIL_ADDRESS" in line, ADDRESS in line) == (True, False)
    records = []
    load("audit: {path: other.jsonl}", audit=records.append).input.check("hi")
    assert len(records) == 1
    assert not (tmp_path / "other.jsonl").exists()


def test_models_come_from_the_caller_or_a_string(load, server, monkeypatch):
    llm = ScriptedModel()
    text = "input: [{topic: Cooking}]\noutput: [grounded, {grounded: {model: true}}]"
    policy = load(f"model: openai:unused\n{text}", model=llm)
    models = [each.model for each in (*policy.input.guardrails, *policy.output.guardrails)]
    assert [model is llm for model in models] == [True, False, True]
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    server.reset(["off_topic"])
    assert_that(load(f"model: openai:mock\n{text}").input.check("Who won?")).is_blocked("topic")
    assert server.requests[0].body["model"] == "mock"


def test_values_from_the_environment_and_shared_options(load, monkeypatch):
    monkeypatch.setenv("HASH_KEY", "made for this test")
    policy = load("""
        input: [{pii: &shared {strategy: hash, hash_key: "${HASH_KEY}"}}]
        output: [{pii: {<<: *shared, strategy: mask}}, {keywords: [2027-01-01, "\\ud83d\\ude42"]}]
    """)
    assert policy.input.guardrails[0].hash_key == os.environ["HASH_KEY"]
    assert policy.output.check(ADDRESS).text == "*" * len(ADDRESS)
    assert not policy.output.check("on 2027-01-01")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(load, encoding):
    policy = load("input:\r\n  - keywords: [退款]\r\n".encode(encoding))
    assert not policy.input.check("我要退款")


MISTAKES = {
    "inptu: []": ":1: inptu: unknown key 'inptu'. Did you mean 'input'?",
    "input:\n- pii\n- PromptInjection": ":3: input[1]: unknown guardrail 'PromptInjection'. Did "
    "you mean 'prompt_injection'?",
    "input:\n- pii:\n    alow: []": ":3: input[0].pii.alow: unknown option 'alow'. Did you mean",
    "input: [{pii: {mode: observ}}]": "Did you mean 'observe'?",
    "input: [{pii: {strategy: {PERSON: maks}}}]": "strategy.PERSON: unknown value 'maks'",
    "input: [{pii: {threshold: yes}}]": "threshold: should be a number",
    "input: [{pii: {threshold: 7}}]": "input[0].pii: threshold must be from 0 to 1",
    "input: [{pii: {allow: a@example.com}}]": "allow: should be a list",
    "input: [{keywords: [a, no]}]": "terms[1]: should be text. YAML reads this as",
    "input: [keywords]": "needs 'terms'",
    "input: [{topic: Cooking}]": "needs a model",
    "input:\n- pii:\n  allow: []": ":3: input[0].allow: an entry names one guardrail: indent",
    "input:\n  pii: {}": "write `- pii`",
    "input:\n# - pii": "or [] for none",
    "tool_calls:\n  allow:\n  # - search": "tool_calls.allow: should be a list",
    "input: [pii]\noutput: []\ninput: []": ":3: input: is already set on line 1",
    "input: [{pii: {mode: enforce, mode: observe}}]": "mode: is already set",
    "{input: [pii], output: [restore]}": "vault: true",
    "input: [{pii: {vault: true}}, restore]": "input[1].restore: does not work under `input:`",
    "input:\n- json": ":2: input[0].json: does not work under `input:`. Move it to `output:`",
    "documents: [grounded]": "does not work under `documents:`",
    "tool_results: [{topic: Cooking}]": "does not work under `tool_results:`",
    "output: [repeated_question]": "Move it to `input:`",
    "documents: [{length: 2000}]": "would measure nothing here: give it `sources: [document]`",
    "output: [{json: missing.json}]": "missing.json",
    "output: [{json: ~no-such-user/a.json}]": "~no-such-user",
    "max_retries: -1": ":1: max_retries: ",
    "fallback: ${NOT_SET_ANYWHERE}": "NOT_SET_ANYWHERE is not set",
    "input: [pii": ":1: not YAML",
    "input: []\n---\ninput: []": ":2: not YAML",
    "": "should be a mapping",
    "fallback: !!python/name:os.getcwd ''": "is not supported",
    "input: &a [*a]": "an alias that holds itself",
    "max_chars: .inf": "not a usable float",
    "max_chars: 0x_": "not a usable int",
    "max_chars: !!bool maybe": "not a usable bool",
    'fallback: "\\ud800"': "half of a Unicode character",
    'fallback: "\\UFFFFFFFF"': "not YAML",
    "[a]: b": "a key must be a name",
    "input: " + "[" * 5000: "not YAML",
    "fallback: 退款".encode("gbk"): "save it as UTF-8",
}


@pytest.mark.parametrize("text", MISTAKES, ids=lambda text: ascii(text[:40]))
def test_a_mistake_names_the_file_the_key_and_the_cure(load, tmp_path, text):
    with pytest.raises(PolicyError) as caught:
        load(text)
    assert str(caught.value).startswith(str(tmp_path / "policy.yaml"))
    assert MISTAKES[text] in str(caught.value)


class Forbids(Guardrail):
    def __init__(self, words: "list[str]", store: object = None, **options: Unpack[Options]):
        super().__init__(**options)
        self.words, self.store = words, store

    def validate(self, request):
        return Result.failure("no") if request.text in self.words else Result.success()


def never(request):
    return Result.failure("no")


def test_own_classes_and_functions_and_a_factory(load):
    own = {"forbids": Forbids, "nothing": never}
    policy = load("input: [{forbids: [x]}, {nothing: {mode: observe}}]", guardrails=own)
    assert_that(policy.input.check("x")).is_blocked("forbids").would_block("nothing")

    def container(cls, **options):
        return cls(["y"], store="db", **options) if cls is Forbids else cls(**options)

    policy = load("input: [pii, {forbids: {name: mine}}]", guardrails=own, factory=container)
    assert_that(policy.input.check("y")).is_blocked("mine")
    assert policy.input.guardrails[1].store == "db"


def test_other_packages_add_guardrails_but_replace_no_built_in(load, tmp_path, monkeypatch):
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[langguard.guardrails]\nacme = acme:Forbids\npii = acme:Forbids\nlost = acme:Lost\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "acme", sys.modules[__name__])
    policy = load("input: [pii, {acme: {words: [x]}}]")
    assert [type(each) for each in policy.input.guardrails] == [builtin.PII, Forbids]
    for entry, message in {"acmee": "mean 'acme'", "lost": "acme:Lost could not"}.items():
        with pytest.raises(PolicyError, match=message):
            load(f"input: [{entry}]")


def test_a_new_built_in_needs_only_its_file(load, tmp_path, monkeypatch):
    (tmp_path / "brand_new.py").write_text(
        "from langguard import Guardrail\nclass BrandNew(Guardrail): ..."
    )
    monkeypatch.setattr(builtin, "__path__", [*builtin.__path__, str(tmp_path)])
    assert names(load("input: [brand_new]").input) == ["brand_new"]


def test_a_guardrail_loads_wherever_it_has_an_effect(load):
    policy = load("tool_results: [json, {length: {max_chars: 9, sources: [tool]}}]")
    assert names(policy.tool_results) == ["json", "length"]
    assert names(load("input: [json]", guardrails={"json": builtin.Json}).input) == ["json"]
