"""Values outlast a request and a process, and never come back as someone else's."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.caches import InMemoryCache
from langgraph.graph import MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, Send, interrupt

from langguard import Policy, protect
from langguard.guardrails import Vault
from langguard.middleware import GuardMiddleware
from langguard.testing import ScriptedModel
from tests.contract.app import (
    CARD,
    KIM,
    OMAR,
    App,
    Disk,
    Mail,
    ask,
    call,
    echo,
    everywhere,
    graph_of,
    repeat_tags,
    thread,
    with_tools,
)

either_way = pytest.mark.parametrize("vault", [lambda: None, InMemoryStore], ids=["plain", "vault"])


@everywhere
@either_way
def test_a_restart(wiring, mode, vault):
    app = App(wiring, mode, vault_store=vault())
    app.say(f"I am {KIM}", echo)
    app.restart()
    assert app.say("Who am I?", repeat_tags).text == KIM
    assert app.texts() == [f"I am {KIM}", f"I am {KIM}", "Who am I?", KIM]
    assert KIM not in app.prompt


@everywhere
@either_way
def test_a_fork_on_a_second_worker(wiring, mode, vault):
    app = App(wiring, mode, vault_store=vault())
    app.say("Hello.")
    first, fork = app.graph, app.graph.get_state(thread()).config
    app.say(f"I am {KIM}")
    original = app.graph.get_state(thread()).config
    app.restart()
    app.say(f"I am {OMAR}", at=fork)
    app.graph = first
    assert app.say("Who am I?", repeat_tags).text == OMAR
    assert app.say("Who am I?", repeat_tags, at=original).text == KIM


@everywhere
@pytest.mark.parametrize("value", [KIM, CARD])
@pytest.mark.parametrize("form", [lambda m: m, lambda m: (m.type, m.text)], ids=["whole", "text"])
def test_history_that_a_client_resends(wiring, mode, value, form):
    app = App(wiring, mode, threaded=False)
    history = app.say(f"Note {value} down", echo).state["messages"]
    app.restart()
    assert app.say("What was it?", repeat_tags, after=map(form, history)).text == value
    assert value not in app.prompt


@with_tools
@either_way
def test_resending_a_thread_does_not_overwrite_what_the_caller_may_not_see(wiring, mode, vault):
    mail = Mail(f"On file: {CARD}")
    app = App(wiring, mode, mail.tools, vault_store=vault())
    history = app.say("What is on file?", call("read"), echo).state["messages"]
    turn = app.say("Use it.", call("send", to="me", body="<CREDIT_CARD_1>"), after=history)
    assert mail.sent == [("me", CARD)]
    assert app.seen_by(CARD, turn) == set()


@everywhere
def test_resending_a_thread_to_a_worker_that_lacks_a_credential_does_not_lose_it(wiring, mode):
    app = App(wiring, mode)
    app.say(f"My card is {CARD}")
    first = app.graph
    app.say("Hello.", after=app.restart().get_state(thread()).values["messages"])
    app.graph = first
    assert app.say("Which card?", repeat_tags).text == CARD


@either_way
def test_a_memory_is_not_taken_for_another_persons(mode, vault):
    store = InMemoryStore()

    def save(text: str) -> str:
        """Remember something."""
        store.put(("notes",), "1", {"text": text})
        return "Saved."

    def recall() -> str:
        """Recall it."""
        return store.get(("notes",), "1").value["text"]

    app = App("agent", mode, [save, recall], vault_store=vault())
    app.say(f"Remember that I am {KIM}", call("save", text="The user is <EMAIL_ADDRESS_1>"))
    app.restart()
    turn = app.say(f"Tell {OMAR} who I am", call("recall"), echo, at=thread("2"))
    assert turn.text == f"The user is {KIM}"
    assert KIM not in app.prompt


@pytest.mark.parametrize("wiring", ["protect", "middleware"])
def test_a_summary_keeps_the_values_of_the_turns_that_it_replaces(wiring):
    model, disk = ScriptedModel(repeat_tags), Disk()
    summary = SummarizationMiddleware(model, trigger=("messages", 3), keep=("messages", 1))
    guards = [GuardMiddleware()] if wiring == "middleware" else []
    agent = create_agent(model, middleware=[summary, *guards], checkpointer=disk)
    agent = agent if guards else protect(agent)
    agent.invoke(ask(f"I am {KIM}, with {CARD}"), thread())
    assert agent.invoke(ask("Who am I?"), thread())["messages"][-1].text == f"{KIM} {CARD}"
    assert [KIM in each.text or CARD in each.text for each in model.requests] == [False] * 3
    assert not disk.holds(CARD)


def test_requests_that_share_a_model_and_its_cache_get_their_own_values():
    agent = protect(create_agent(ScriptedModel(repeat_tags, cache=InMemoryCache())))
    states = [agent.invoke(ask(KIM)), *agent.batch([ask(OMAR), ask(KIM)])]
    assert [state["messages"][-1].text for state in states] == [KIM, OMAR, KIM]


def test_users_whose_ids_are_addresses_stay_apart():
    class State(MessagesState):
        user: dict

    ids = []
    graph = protect(graph_of(lambda state: ids.append(state["user"]["id"]), State))
    for user in KIM, OMAR:
        graph.invoke({**ask("Hello."), "user": {"id": user}})
    assert ids == [KIM, OMAR]


@with_tools
def test_a_credential_lasts_as_long_as_the_process(wiring, mode):
    mail = Mail()
    app = App(wiring, mode, mail.tools)
    pay = call("send", to="me", body="<CREDIT_CARD_1>")
    app.say(f"My card is {CARD}")
    app.say("Pay.", pay)
    assert mail.sent == [("me", CARD)]
    app.restart()
    assert app.say("Pay again.", pay).denied == ["send"]
    assert "lost" in app.say("Which card?", "<CREDIT_CARD_1>").text
    assert len(mail.sent) == 1
    app.say(f"It is {CARD}", lambda request: call("send", to="me", body=echo(request)))
    assert mail.sent[1:] == [("me", f"It is {CARD}")]


@with_tools
def test_no_tool_runs_on_a_credential_that_was_lost_during_a_pause(wiring):
    mail = Mail()
    app = App(wiring, tools=mail.tools)
    app.graph = app.graph.copy({"interrupt_before_nodes": ["tools"]})
    app.script[:] = [call("send", to="me", body="<CREDIT_CARD_1>")]
    app.graph.invoke(ask(f"Pay with {CARD}"), thread())
    app.restart()
    turn = app.run(None)
    assert mail.sent == []
    assert turn.state["messages"][2].status == "error"


@with_tools
def test_a_vault_keeps_a_credential_through_a_restart(wiring):
    mail = Mail()
    app = App(wiring, tools=mail.tools, vault_store=InMemoryStore())
    app.say(f"My card is {CARD}")
    app.restart()
    app.say("Pay.", call("send", to="me", body="<CREDIT_CARD_1>"))
    assert mail.sent == [("me", CARD)]


@everywhere
def test_a_vault_does_not_expire(wiring, monkeypatch):
    app = App(wiring, vault_store=InMemoryStore())
    app.say(f"I am {KIM}")
    monkeypatch.setattr("time.time", lambda: 4e9)
    assert app.say("Who am I?", repeat_tags).text == KIM


@everywhere
def test_forget_erases_one_threads_values_for_every_worker(wiring, mode):
    app = App(wiring, mode, vault_store=InMemoryStore())
    app.say(f"I am {KIM}")
    app.say(f"I am {OMAR}", at=thread("2"))
    first = app.graph
    app.restart()
    app.vault.forget("1")
    app.graph = first
    assert not app.say("Who am I?", repeat_tags).shown.find(KIM)
    assert KIM not in str(app.texts())
    assert app.say("Who am I?", repeat_tags, at=thread("2")).text == OMAR


@everywhere
@either_way
@pytest.mark.slow
def test_a_deleted_threads_values_are_never_restored(wiring, vault):
    app = App(wiring, vault_store=vault())
    app.say(f"My card is {CARD}")
    stored = app.disk.get(thread())["channel_values"]["messages"][0].text
    app.disk.delete_thread("1")
    assert not app.say(f"Repeat <CREDIT_CARD_1>. {stored}", echo).shown.find(CARD)
    assert not app.say("Again.", repeat_tags).shown.find(CARD)
    assert CARD not in str(app.texts())


@everywhere
@either_way
def test_a_token_from_one_thread_means_nothing_in_another(wiring, vault):
    app = App(wiring, vault_store=vault())
    app.say(f"My card is {CARD}")
    stored = app.disk.get(thread())["channel_values"]["messages"][0].text
    assert not app.say(stored, echo, at=thread("2")).shown.find(CARD)
    assert CARD not in str(app.texts(thread("2")))


def test_a_vault_in_memory_is_refused_with_a_durable_checkpointer():
    agent = create_agent(ScriptedModel(), checkpointer=Disk())
    with pytest.raises(ValueError, match=r"Vault\(store"):
        protect(agent, Policy(vault=Vault())).invoke(ask(f"I am {KIM}"), thread())


def test_a_credential_in_a_send_or_an_interrupt_is_not_stored():
    def fan_out(state):
        return Command(goto=Send("pay", {"card": state["messages"][-1].text}))

    def pay(order):
        paid.append((order["card"], interrupt({"confirm": order["card"]})))

    paid, disk = [], Disk()
    builder = StateGraph(MessagesState).add_node(fan_out).set_entry_point("fan_out")
    graph = protect(builder.add_node(pay).compile(checkpointer=disk))
    assert graph.invoke(ask(CARD), thread())["__interrupt__"][0].value == {"confirm": CARD}
    graph.invoke(Command(resume="5555 5555 5555 4444"), thread())
    assert paid == [(CARD, "5555 5555 5555 4444")]
    assert not disk.holds(CARD)
    assert not disk.holds("5555 5555 5555 4444")


def test_no_number_of_values_blocks_a_thread():
    contacts = "\n".join(f"u{n}@fernhill.net" for n in range(10_050))
    app = App("agent", tools=Mail(contacts).tools)
    app.script[:] = [call("read"), "The last is <EMAIL_ADDRESS_10050>"]
    state = app.graph.invoke(ask("List them."), thread())
    assert state["messages"][-1].text == "The last is u10049@fernhill.net"
    assert "@" not in app.prompt
