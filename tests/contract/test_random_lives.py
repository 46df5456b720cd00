"""Random turns, restarts, workers, forks and memories, against a plain account of the contract."""

import random
import re
from dataclasses import dataclass, field, replace

import pytest
from langgraph.store.memory import InMemoryStore

from langguard.testing.channels import Sink
from tests.contract.app import AGENTS, App, call, echo, everywhere, thread
from tests.support.uses import MODES

SEEDS, STEPS = range(2), 20


@dataclass(frozen=True)
class Fact:
    """A value, which follows its label wherever it is written."""

    label: str
    value: str
    source: str
    worker: object
    is_forgotten: bool = False

    def __str__(self):
        return f"{self.label} is {self.value}"

    @property
    def is_secret(self):
        return "@" not in self.value or self.source == "crm"

    @property
    def is_withheld(self):
        return self.is_secret and self.source != "user"

    def tag(self, request):
        return re.search(rf"{self.label} is (<\w+>)", request.text)[1]


@dataclass
class Thread:
    config: dict
    facts: tuple = ()
    prompt: tuple = ()
    """What the model was last sent, with which its next prompt must begin."""
    past: list = field(default_factory=list)
    """The checkpoint after each turn, with the facts and the prompt that it had."""


class Life:
    """Each method in `ACTIONS` is one step. It does nothing if the thread is not ready for it."""

    def __init__(self, wiring, seed, has_vault):
        self.random, self.has_vault = random.Random(f"{wiring}{seed}{has_vault}"), has_vault
        self.memories, self.sent, self.facts, self.played = InMemoryStore(), [], [], []
        self.has_tools = wiring in AGENTS
        vault_store = InMemoryStore() if has_vault else None
        self.app = App(wiring, tools=self.tools(), vault_store=vault_store, private=["crm"])
        self.workers = [self.app.graph, self.app.restart()]
        self.threads = [Thread(thread("1")), Thread(thread("2"))]

    def tools(self):
        def read() -> str:
            """Read the user's record."""
            return str(self.facts[-1])

        def crm() -> str:
            """Read someone else's."""
            return str(self.facts[-1])

        def send(body: str) -> str:
            """Send it."""
            self.sent.append(body)
            return "Sent."

        def save(text: str) -> str:
            """Remember it."""
            self.memories.put(("notes",), "1", {"text": text})
            return "Saved."

        def load() -> str:
            """Recall it."""
            return self.memories.get(("notes",), "1").value["text"]

        return [read, crm, send, save, load]

    def step(self):
        self.app.mode = self.random.choice(MODES)
        self.app.graph = self.random.choice(self.workers)
        self.thread = self.random.choices(self.threads, [3, 1])[0]
        action = self.random.choice(self.ACTIONS)
        name = self.thread.config["configurable"]["thread_id"]
        worker = self.workers.index(self.app.graph)
        self.played.append(f"{action.__name__}: {self.app.mode}, thread {name}, worker {worker}")
        action(self)

    def say(self, text, *replies, at=None, after=()):
        app, thread = self.app, self.thread
        app.model.reset()
        turn = app.say(text, *replies, at=at or thread.config, after=after)
        for request in app.model.requests:
            prompt = tuple((m.text, getattr(m, "tool_calls", None)) for m in request.messages)
            assert prompt[: len(thread.prompt)] == thread.prompt
            assert [each for each in self.facts if each.value in request.text] == []
            thread.prompt = prompt
        snapshot = app.graph.get_state(thread.config)
        assert snapshot.values["messages"][-1].text == turn.text
        thread.past.append((snapshot.config, thread.facts, thread.prompt))
        self.check(turn, snapshot)
        return turn

    def check(self, turn, snapshot):
        state = Sink()
        state.add(snapshot.values)
        shown = {each.value for each in self.thread.facts if self.is_shown(each)}
        for fact in self.facts:
            assert bool(state.find(fact.value)) is (fact.value in shown), fact
            assert fact.value in shown or not turn.shown.find(fact.value), fact
            assert not self.app.traced.find(fact.value), fact
            assert not ((fact.is_secret or self.has_vault) and self.app.disk.holds(fact.value)), (
                fact
            )
        self.app.traced = Sink()

    def is_kept(self, fact):
        if self.has_vault:
            return not fact.is_forgotten
        return not fact.is_secret or fact.worker is self.app.graph

    def is_shown(self, fact):
        return self.is_kept(fact) and not fact.is_withheld

    def new_fact(self, source):
        number = len(self.facts)
        value = self.random.choice([f"user{number}@fernhill.net", card(number)])
        self.facts.append(fact := Fact(f"Item q{number}q", value, source, self.app.graph))
        self.thread.facts += (fact,)
        return fact

    def some_fact(self):
        return self.random.choice(self.thread.facts) if self.thread.facts else None

    def type_a_value(self):
        fact = self.new_fact("user")
        assert self.say(str(fact), echo).text == str(fact)

    def look_a_value_up(self):
        if self.has_tools:
            fact = self.new_fact(self.random.choice(["read", "crm"]))
            answer = self.say("Look it up.", call(fact.source), echo).text
            assert (answer == str(fact)) is not fact.is_withheld

    def ask_for_a_value(self, **options):
        if fact := self.some_fact():
            answer = self.say("What was it?", fact.tag, **options).text
            assert (answer == fact.value) is self.is_shown(fact), fact
            assert ("lost" in answer) is not self.is_kept(fact), fact

    def send_a_value(self):
        if self.has_tools and (fact := self.some_fact()):
            self.sent.clear()
            self.say("Send it.", lambda request: call("send", body=fact.tag(request)))
            assert self.sent == ([fact.value] if self.is_kept(fact) else []), fact

    def carry_a_memory_to_the_other_thread(self):
        fact = self.some_fact()
        if self.has_tools and fact and self.is_kept(fact) and not fact.is_secret:
            self.say("Save it.", lambda r: call("save", text=f"{fact.label} is {fact.tag(r)}"))
            (self.thread,) = (each for each in self.threads if each is not self.thread)
            if all(each.value != fact.value for each in self.thread.facts):
                self.thread.facts += (fact,)
                assert self.say("Recall it.", call("load"), echo).text == str(fact)

    def resend_the_thread(self):
        stored = self.app.graph.get_state(self.thread.config).values
        self.ask_for_a_value(after=stored.get("messages", ()))

    def fork(self):
        thread = self.thread
        if thread.past:
            checkpoint, thread.facts, thread.prompt = self.random.choice(thread.past)
            self.say("On second thoughts.", at=checkpoint)

    def restart(self):
        self.workers.remove(self.app.graph)
        self.workers.append(self.app.restart())

    def forget_or_delete(self):
        thread, name = self.thread, self.thread.config["configurable"]["thread_id"]
        thread.past.clear()
        if self.has_vault and self.random.random() < 0.5:
            self.app.vault.forget(name)
            thread.facts = tuple(replace(each, is_forgotten=True) for each in thread.facts)
        else:
            self.app.disk.delete_thread(name)
            thread.facts, thread.prompt = (), ()

    ACTIONS = (
        *(type_a_value, look_a_value_up, ask_for_a_value, send_a_value, fork) * 2,
        *(carry_a_memory_to_the_other_thread, resend_the_thread, restart, forget_or_delete),
    )


def card(number):
    digits = f"453201511283{number:03}"
    doubled = (sum(divmod(int(each) * (2 - at % 2), 10)) for at, each in enumerate(digits))
    return f"{digits}{-sum(doubled) % 10}"


@everywhere
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("has_vault", [False, True], ids=["plain", "vault"])
def test_no_value_is_lost_leaked_or_taken_for_another(wiring, seed, has_vault):
    life = Life(wiring, seed, has_vault)
    try:
        for _ in range(STEPS):
            life.step()
    except Exception as error:
        error.add_note("\n".join(life.played))
        raise
    assert life.facts
