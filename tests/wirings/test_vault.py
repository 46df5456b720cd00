"""Reversible placeholders."""

import json
import pickle
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Lock, get_ident

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore

from langguard import InputGuard, OutputGuard, Redactor, Result, ToolGuard
from langguard.graph import guard_graph
from langguard.guardrails import PII, Json, Restore, Secrets, Vault
from langguard.middleware import GuardMiddleware
from tests.support.mock_openai import Reply, ToolCall
from tests.support.uses import EMAIL, GRAPHS, THREAD, Use, own_graph, sent
from tests.wirings.chats import Database

OTHER = "ann@example.org"
KEY = "k" * 32


def guards(vault, *more):
    return InputGuard(PII(vault=vault)), OutputGuard(Restore(vault), *more)


def hide(vault, text, config=THREAD):
    return guards(vault)[0].invoke(text, config)


def restore(vault, text, config=THREAD):
    return guards(vault)[1].check(text, config=config).text


def echo(body):
    return body["messages"][-1]["content"]


def test_the_model_gets_a_placeholder_and_the_caller_the_value(use, mode, server):
    server.reset(["Hi <EMAIL_ADDRESS_1>!"])
    assert use.ask(f"I am {EMAIL}", *guards(Vault()), mode).text == f"Hi {EMAIL}!"
    assert sent(server) == [("user", "I am <EMAIL_ADDRESS_1>")]


@pytest.mark.parametrize("size", range(1, 21))
def test_restored_at_every_split_point(llm, server, size):
    server.reset(["Hi <EMAIL_ADDRESS_1>! <EMAIL_ADDRESS_9> <b"])
    server.chunk_size = size
    answer = Use("pipe", llm).ask(EMAIL, *guards(Vault()), "stream")
    assert answer.text == f"Hi {EMAIL}! <EMAIL_ADDRESS_9> <b"


def test_restored_values_are_never_sent_back(use, server):
    def again(request):
        first = request.attempt == 0
        return Result.reprompt(request.text, f"Not {request.text}") if first else Result.success()

    server.reset(["Hi <EMAIL_ADDRESS_1>"])
    assert use.ask(EMAIL, *guards(Vault(), again)).text == f"Hi {EMAIL}"
    assert sent(server)[1:] == [
        ("assistant", "Hi <EMAIL_ADDRESS_1>"),
        ("user", "Not Hi <EMAIL_ADDRESS_1>"),
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_json_values_beside_an_output_redactor(use, server, order):
    vault = Vault()
    server.reset([f'```json\n{{"me": "<EMAIL_ADDRESS_1>", "other": "{OTHER}"}}\n```'])
    guard = OutputGuard(PII(), *[Restore(vault), Json()][::order])
    message = use.ask(EMAIL, guards(vault)[0], guard).message
    expected = {"me": EMAIL, "other": "<EMAIL_ADDRESS>"}
    assert json.loads(message.text) == message.additional_kwargs["parsed"] == expected


class Quoted(Redactor):
    """Finds what stands between « and », or else after `I am `."""

    def find(self, text):
        patterns = r"«.*?»", r"(?<=I am )\w+ \w+", r"Lee Street"
        return [(*m.span(), "PERSON") for p in patterns for m in re.finditer(p, text)]


def test_a_value_with_quotes_keeps_json_valid():
    vault = Vault()
    InputGuard(Quoted(vault=vault)).invoke('«Kim "K" \\ Lee»', THREAD)
    assert json.loads(restore(vault, '{"a": "<PERSON_1>"}')) == {"a": '«Kim "K" \\ Lee»'}


@pytest.mark.parametrize("text", ["I am Kim Lee Street fan", "«I am Kim Lee» too"])
def test_overlapping_findings_restore_exactly(text):
    vault = Vault()
    hidden = InputGuard(Quoted(vault=vault)).invoke(text, THREAD)
    assert (hidden.count("<PERSON_"), "Lee" in hidden, restore(vault, hidden)) == (1, False, text)


def test_a_known_value_is_hidden_where_the_detector_misses_it():
    guard = InputGuard(Quoted(vault=Vault()))
    messages = [HumanMessage("Kim Lee here"), AIMessage("ok"), HumanMessage("I am Kim Lee")]
    assert [m.text for m in guard.invoke(messages, THREAD)] == [
        "<PERSON_1> here",
        "ok",
        "I am <PERSON_1>",
    ]
    assert guard.invoke("请找Kim Lee, not Kim Leeds", THREAD) == "请找<PERSON_1>, not Kim Leeds"


@pytest.mark.parametrize("name", GRAPHS)
def test_placeholders_are_stable_over_a_thread_and_a_restart(llm, server, name):
    use, saver = Use(name, llm), InMemorySaver()
    graph = use.build(*guards(Vault()), checkpointer=saver)
    server.reset(["a", "b", "<EMAIL_ADDRESS_1> <EMAIL_ADDRESS_2>"])
    answers = [use.run(graph, question, config=THREAD) for question in (EMAIL, OTHER, EMAIL)]
    assert answers[-1].text == f"{EMAIL} {OTHER}"
    assert sent(server)[-1] == ("user", "<EMAIL_ADDRESS_1>")
    assert "@" not in str([*saver.list(None)])
    restarted = use.build(*guards(Vault()), checkpointer=saver)
    answer = use.run(restarted, "bo@example.net", config=THREAD).text
    if name in ("nodes", "function"):
        assert answer == "<EMAIL_ADDRESS_1> <EMAIL_ADDRESS_2>"
        assert sent(server)[-1] == ("user", "<EMAIL_ADDRESS_3>")
    else:
        assert answer.count("[EMAIL_ADDRESS lost: please give it again]") == 2


def test_a_placeholder_that_the_user_typed_is_not_reissued():
    assert hide(Vault(), f"{EMAIL} <EMAIL_ADDRESS_1>") == "<EMAIL_ADDRESS_2> <EMAIL_ADDRESS_1>"


@pytest.mark.parametrize("threads", [False, True])
@pytest.mark.slow
def test_concurrent_callers_get_back_only_their_own_values(use, server, threads):
    server.reset(echo)
    target = use.build(*guards(Vault()))

    def ask(n):
        config = {"configurable": {"thread_id": n}} if threads else None
        return use.run(target, f"u{n}@example.com", config=config).text

    with ThreadPoolExecutor(25) as pool:
        assert list(pool.map(ask, range(50))) == [f"u{n}@example.com" for n in range(50)]


def test_without_a_thread_values_last_for_one_call(use, server):
    target = use.build(*guards(Vault()))
    use.run(target, EMAIL)
    server.reset(["<EMAIL_ADDRESS_1>"])
    assert use.run(target, "hi").text == "<EMAIL_ADDRESS_1>"


def test_a_plain_sequence_is_one_call_too(llm, server):
    server.reset(echo)
    before, after = guards(Vault())
    chain = ChatPromptTemplate.from_template("{q}") | before | after.wrap(llm)
    assert [each.text for each in chain.batch([{"q": EMAIL}, {"q": OTHER}])] == [EMAIL, OTHER]


@pytest.mark.parametrize("wiring", ["agent", "tool node"])
def test_only_an_allowed_tool_gets_the_real_value(llm, server, wiring):
    got = {}

    def named(name):
        @tool(name)
        def remember(email: str) -> str:
            """Use an address."""
            got[name] = email
            return f"done for {email}"

        return remember

    vault, tools, saver = Vault(), [named("book"), named("search")], InMemorySaver()
    before, restoring = guards(vault)[0], Restore(vault, tools=["book"])
    if wiring == "agent":
        middleware = [GuardMiddleware(input=before, output=OutputGuard(restoring))]
        graph = guard_graph(
            create_agent(llm, tools, middleware=middleware, checkpointer=saver), before
        )
    else:
        tools = [ToolGuard(restoring).wrap(each) for each in tools]
        graph = own_graph(llm, before, OutputGuard(restoring), tools, checkpointer=saver)
    server.reset(
        [Reply(tool_calls=[ToolCall(t.name, {"email": "<EMAIL_ADDRESS_1>"}) for t in tools]), "ok"]
    )
    graph.invoke({"messages": EMAIL}, THREAD)
    assert got == {"book": EMAIL}
    assert EMAIL not in str(server.requests) + str(list(saver.list(None)))


def test_a_pipe_restores_the_arguments_of_allowed_tools(llm, server, mode):
    vault = Vault()
    server.reset([Reply(tool_calls=[ToolCall(name, {"to": "<EMAIL_ADDRESS_1>"}) for name in "ab"])])
    answer = Use("pipe", llm).ask(
        EMAIL, guards(vault)[0], OutputGuard(Restore(vault, tools="a")), mode
    )
    assert [call["args"]["to"] for call in answer.message.tool_calls] == [
        EMAIL,
        "<EMAIL_ADDRESS_1>",
    ]


def test_workers_share_a_store_that_holds_nothing_readable():
    store = InMemoryStore()
    first, second = Vault(store, key=KEY), Vault(store, key=KEY)
    assert (hide(first, EMAIL), hide(second, f"{OTHER} {EMAIL}")) == (
        "<EMAIL_ADDRESS_1>",
        "<EMAIL_ADDRESS_2> <EMAIL_ADDRESS_1>",
    )
    assert restore(first, "<EMAIL_ADDRESS_2>") == OTHER
    assert "example" not in str(store.search(()))
    second.forget("one")
    assert (restore(first, "<EMAIL_ADDRESS_1>"), store.search(())) == ("<EMAIL_ADDRESS_1>", [])


def test_a_wrong_key_blocks_and_says_so():
    hide(Vault(store := InMemoryStore(), key=KEY), EMAIL)
    (failure,) = guards(Vault(store, key="x" * 32))[0].check("hi", config=THREAD).failures
    assert failure.broken
    assert "key does not open" in str(failure.cause)
    with pytest.raises(ValueError, match="needs a key"):
        Vault(store)


@pytest.mark.parametrize("store", [None, InMemoryStore()], ids=["memory", "store"])
def test_values_expire_unless_the_thread_is_in_use(store, monkeypatch):
    vault, now = Vault(store, key=KEY, ttl=100), time.time()
    hide(vault, EMAIL)
    for later, expected in (60, EMAIL), (120, EMAIL), (300, "<EMAIL_ADDRESS_1>"):
        clock = type("Clock", (), {"time": lambda later=later: now + later})
        monkeypatch.setattr("langguard.core.redaction.vault.time", clock)
        assert restore(vault, "<EMAIL_ADDRESS_1>") == expected


def test_memory_is_bounded():
    vault = Vault(max_threads=2)
    for thread in "one", "two", "three":
        hide(vault, EMAIL, {"configurable": {"thread_id": thread}})
    assert restore(vault, "<EMAIL_ADDRESS_1>") == "<EMAIL_ADDRESS_1>"


def test_a_pickle_holds_no_values():
    vault = Vault()
    hide(vault, EMAIL)
    data = pickle.dumps(guards(vault))
    assert EMAIL.encode() not in data
    before, after = pickle.loads(data)
    assert after.check(before.invoke(OTHER, THREAD), config=THREAD).text == OTHER


class Crowded(InMemoryStore):
    """Holds each worker's first write until all have come, and lets them on in a seeded order."""

    def __init__(self, workers, seed):
        super().__init__()
        self.meeting, self.random, self.met = Barrier(workers), random.Random(seed), set()
        self.lock = Lock()

    def batch(self, ops):
        if isinstance(ops[0], PutOp) and get_ident() not in self.met:
            self.met.add(get_ident())
            self.meeting.wait(5)
        time.sleep(self.random.choice([0, 0.001, 0.003]))
        with self.lock:
            return super().batch(ops)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("count", [2, 4])
def test_workers_that_serve_one_thread_at_once_issue_no_placeholder_twice(count, seed):
    store, values = Crowded(count, seed), [f"user{number}@example.com" for number in range(count)]
    vaults = [Vault(store, key=KEY) for _ in values]
    with ThreadPoolExecutor(count) as pool:
        issued = list(pool.map(hide, vaults, values))
    assert len(set(issued)) == count
    for vault in *vaults, Vault(store, key=KEY):
        assert [restore(vault, each) for each in issued] == values


def test_workers_that_each_serve_one_thread_several_times_at_once():
    store, values = Crowded(6, seed=0), [f"user{number}@example.com" for number in range(48)]
    vaults = [Vault(store, key=KEY), Vault(store, key=KEY)] * 24
    with ThreadPoolExecutor(6) as pool:
        issued = list(pool.map(hide, vaults, values))
    assert list(map(restore, vaults, issued)) == values


def test_a_known_value_is_credited_to_the_redactor_that_finds_its_kind():
    guard = InputGuard(Secrets(vault=(vault := Vault())), PII(vault=vault))
    for _ in range(2):
        found = {each.guardrail: each.entities for each in guard.check(EMAIL, config=THREAD).checks}
        assert found == {"secrets": {}, "pii": {"EMAIL_ADDRESS": 1}}


def test_a_redactor_hides_what_it_learnt_even_if_a_later_one_has_the_same_kind():
    guard = InputGuard(PII(vault=(vault := Vault())), PII(vault=vault, strategy="mask"))
    guard.invoke("my passport number is E12345678", THREAD)
    assert guard.invoke("use E12345678 please", THREAD) == "use <PASSPORT_1> please"


def test_a_value_that_could_not_be_stored_is_not_stored_later():
    class ReadOnly(Database):
        def batch(self, ops):
            self.down = self.is_full and isinstance(ops[0], PutOp)
            return super().batch(ops)

    (store := ReadOnly()).is_full = True
    assert not guards(vault := Vault(store, key=KEY))[0].check(EMAIL, config=THREAD).ok
    store.is_full = False
    assert (restore(vault, "<EMAIL_ADDRESS_1>"), store.search(())) == ("<EMAIL_ADDRESS_1>", [])


def test_an_outage_is_explained_in_the_users_language():
    (store := Database()).down = True
    verdict = guards(Vault(store, key=KEY))[0].check("请给我退款", config=THREAD)
    assert (verdict.text, verdict.reply) == ("", "抱歉，安全检查暂时不可用，请稍后再试。")
