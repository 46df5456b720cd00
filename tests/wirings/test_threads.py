"""Random turns, faults and workers on one thread, against a plain account of what happened."""

import random
import re

import pytest
from langchain_core.tools import tool

from langguard import InputGuard, Result, ToolGuard
from langguard.graph import read_review
from langguard.guardrails import PII, Restore, Vault
from langguard.testing import ScriptedModel
from tests.support.uses import MODES, rejects
from tests.wirings.chats import (
    AGENTS,
    BARE,
    GRAPHS,
    IN_PLACE,
    REFUSAL,
    Chat,
    Database,
    VaultClock,
    assert_calls_are_answered,
)

KEY, TTL = "k" * 20, 1000
SEEDS, STEPS = range(3), 30
PLACEHOLDER = re.compile(r"<EMAIL_ADDRESS_\d+>")


class Thread:
    """Each method in `ACTIONS` plays one turn. Every text has a word of its own, such as `q7q`."""

    def __init__(self, wiring, seed, monkeypatch):
        self.random, self.clock, self.database = (
            random.Random(seed),
            VaultClock(monkeypatch),
            Database(),
        )
        self.ran, self.played, self.number = [], [], 0
        self.kept = []
        """Words that the thread must keep, in order."""
        self.hidden = []
        """Words that the model must never be sent."""
        self.issued, self.live = {}, set()
        """The value of each placeholder, and those that have not expired."""
        self.expected = []
        self.dropped = None

        @tool
        def send(to: str) -> str:
            """Send a mail."""
            self.ran.append(to)
            return f"Sent to {to}."

        tools = {"tools": [send]} if wiring in AGENTS else {}
        self.chat = Chat(wiring, "invoke", self.sections(), threaded=True, **tools)
        self.workers = [self.chat.target, self.chat.worker(self.sections())]
        self.chat.reader = self.chat.worker(self.sections())
        self.stranger = self.chat.worker(self.sections(key="z" * 20))

    def sections(self, key=KEY):
        vault = Vault(self.database, key=key, ttl=TTL)
        judges = [rejects("forbidden"), rejects("doubtful", Result.review("read it first"))]
        restore = Restore(vault, tools=["send"])
        return {
            "input": InputGuard(PII(vault=vault), *judges, max_chars=500),
            "output": [PII(), rejects("sloppy", Result.retry("again")), *judges, restore],
            "tool_calls": ToolGuard(restore, risk={"send": "medium"}),
            "tool_results": PII(vault=vault),
        }

    def step(self):
        chat, self.number = self.chat, self.number + 1
        self.question, self.answer = f"q{self.number}q", f"a{self.number}a"
        chat.mode, chat.target = self.random.choice(MODES), self.random.choice(self.workers)
        action = self.random.choice(self.ACTIONS)
        self.played.append(action.__name__)
        waiting, self.dropped = self.dropped, None
        if action(self) is NotImplemented:
            self.dropped = waiting
            self.played.pop()
            return
        if waiting:
            with pytest.raises(LookupError):
                read_review(chat.target, waiting)
        self.check()

    def check(self):
        chat = self.chat
        assert sorted(chat.outcomes) == sorted(self.expected[: -1 if self.dropped else None])
        assert len({record["request_id"] for record in chat.records}) == len(chat.records)
        stored = re.findall(r"[qa]\d+[qa]", " ".join(each.text for each in chat.stored))
        assert [word for word in stored if word in self.kept] == self.kept
        values = [*self.issued.values()]
        for request in chat.model.requests:
            assert [word for word in self.hidden + values if word in request.text] == []
        assert_calls_are_answered(*chat.model.requests)
        chat.model.reset()
        if chat.wiring not in BARE:
            assert "@example.com" not in chat.checkpoints
        assert "sloppy" not in chat.checkpoints

    def answered(self, reply, shown=None):
        assert reply.text == (shown or self.answer)
        assert [word for word in self.kept if word not in self.chat.prompt] == []
        self.kept += [self.question, self.answer]
        self.expected.append("answered")

    def refused(self, reply, *, question_stays=False):
        assert reply.text == REFUSAL
        (self.kept if question_stays else self.hidden).append(self.question)
        self.hidden.append(self.answer)
        self.expected.append("blocked")

    def ask(self):
        self.answered(self.chat.say(self.question, self.answer))

    def ask_twice(self):
        self.answered(self.chat.say(self.question, "sloppy", self.answer))

    def resend_the_thread(self):
        self.answered(self.chat.say_after_the_thread(self.question, self.answer))

    def give_a_value(self):
        value = f"user{self.number}@example.com"

        def repeat(request):
            (placeholder,) = PLACEHOLDER.findall(request.messages[-1].text)
            assert placeholder not in self.issued
            self.issued[placeholder] = value
            self.live.add(placeholder)
            return f"{self.answer} {placeholder}"

        self.answered(self.chat.say(f"{self.question} {value}", repeat), f"{self.answer} {value}")

    def recall_a_value(self):
        if not self.issued:
            return NotImplemented
        placeholder = self.random.choice(list(self.issued))
        shown = self.issued[placeholder] if placeholder in self.live else placeholder
        reply = self.chat.say(self.question, f"{self.answer} {placeholder}")
        return self.answered(reply, f"{self.answer} {shown}")

    def fail_in_the_model(self):
        with pytest.raises(ConnectionError):
            self.chat.say(self.question, ConnectionError())
        self.kept.append(self.question)
        self.expected.append("error")

    def block_the_question(self):
        flaw = self.random.choice(["forbidden", "long " * 100])
        self.refused(self.chat.say(f"{self.question} {flaw}"))

    def block_the_answer(self):
        self.refused(self.chat.say(self.question, f"{self.answer} forbidden"), question_stays=True)

    def lose_the_database(self):
        self.database.down = True
        self.refused(self.chat.say(self.question))
        self.database.down = False

    def use_the_wrong_key(self):
        if not self.live:
            return NotImplemented
        self.chat.target = self.stranger
        return self.refused(self.chat.say(self.question))

    def let_values_expire(self):
        if self.chat.wiring not in IN_PLACE:  # where a placeholder outlasts its value
            return NotImplemented
        self.clock.ahead += 3 * TTL
        self.live.clear()
        return self.ask()

    def restart_a_worker(self):
        self.chat.target = self.workers[0] = self.chat.worker(self.sections())
        self.ask()

    def decide(self, paused, *replies):
        """The decision on a review, and the reply to it. With none, the next turn drops it."""
        decision = self.random.choice(["approve", "reject", None, None])
        self.played[-1] += f" ({decision})"
        assert paused.text is None
        if decision is None:
            self.dropped = paused.review
            self.expected.append("cancelled")
            return None, None
        self.chat.target = self.random.choice(self.workers)
        return decision, self.chat.resume(decision, *replies)

    def review_the_question(self):
        decision, reply = self.decide(self.chat.say(f"{self.question} doubtful"), self.answer)
        if decision:
            (self.answered if decision == "approve" else self.refused)(reply)
        else:
            self.hidden.append(self.question)

    def review_the_answer(self):
        draft = f"{self.answer} doubtful"
        decision, reply = self.decide(self.chat.say(self.question, draft))
        if decision == "approve":
            self.answered(reply, draft)
        elif decision:
            self.refused(reply, question_stays=True)
        else:
            self.kept.append(self.question)
            self.hidden.append(self.answer)

    def review_a_call(self):
        if self.chat.wiring not in AGENTS or not self.live:
            return NotImplemented
        placeholder = self.random.choice(sorted(self.live))
        paused = self.chat.say(self.question, ScriptedModel.call("send", to=placeholder))
        decision, reply = self.decide(paused, self.answer)
        assert self.ran == [self.issued[placeholder]] * (decision == "approve")
        self.ran.clear()
        return self.answered(reply) if decision else self.kept.append(self.question)

    ACTIONS = (
        *(ask, ask_twice, give_a_value, give_a_value, recall_a_value, recall_a_value),
        *(block_the_question, block_the_answer, lose_the_database, use_the_wrong_key),
        *(let_values_expire, restart_a_worker, fail_in_the_model, resend_the_thread),
        *(review_the_question, review_the_answer, review_a_call, review_a_call),
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("wiring", GRAPHS)
@pytest.mark.slow
def test_nothing_is_lost_leaked_or_mixed_up(wiring, seed, monkeypatch):
    thread = Thread(wiring, seed, monkeypatch)
    try:
        for _ in range(STEPS):
            thread.step()
    except Exception as error:
        error.add_note(f"after {thread.played}")
        raise
