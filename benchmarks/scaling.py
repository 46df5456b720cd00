"""Costs that must stay flat: long conversations, the store, and the event loop."""

import asyncio
import gc
import time
from contextlib import suppress
from itertools import count
from statistics import median

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore

from benchmarks.catalogue import Says, corpora, sized
from benchmarks.timing import fastest, ms, table
from langguard import InputBlocked, InputGuard, Policy, protect
from langguard.graph import create_guarded_graph
from langguard.guardrails import PII, PromptInjection, Restore, Vault
from langguard.testing import ScriptedModel

THREAD = {"configurable": {"thread_id": "1"}}
MODEL = Says("It left the depot on Monday.")


def with_vault(vault):
    return Policy(input=[PII(vault=vault)], output=[Restore(vault)])


def transcript(turns):
    """Each question brings an address that the vault has to keep."""
    return [
        message
        for n in range(turns)
        for message in (
            ("user", f"Where is order {n}? Write to me at user{n}@example.com."),
            ("assistant", f"Order {n} has left the depot."),
        )
    ]


def resent(target, turns):
    history, numbers = transcript(turns), count()
    return lambda: target.invoke([*history, ("user", f"And parcel {next(numbers)}?")], THREAD)


def one_node():
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": MODEL.invoke(state["messages"])})
    return builder.add_edge(START, "model").compile(InMemorySaver())


def checkpointed(graph, turns):
    graph.invoke({"messages": [*transcript(turns), ("user", "Hello")]}, THREAD)
    return lambda: graph.invoke({"messages": [("user", "And the last parcel?")]}, THREAD)


def conversations():
    def ratio(label, work, beside):
        times = fastest({"work": work, "beside": beside}, rounds=7)
        work, beside = times.values()
        return [label, ms(work), ms(beside), f"{work / beside:.1f}x"]

    def vaulted(turns):
        return resent(protect(MODEL, with_vault(Vault())), turns)

    yield ratio("With a vault: 2,000 resent turns, beside 200", vaulted(2_000), vaulted(200))
    yield ratio("The same, beside the bare model", vaulted(2_000), resent(MODEL, 2_000))
    yield ratio(
        "The default policy, beside the bare model",
        resent(protect(MODEL), 2_000),
        resent(MODEL, 2_000),
    )
    graphs = {
        "A protected graph": protect(one_node(), with_vault(Vault())),
        "The prebuilt graph": create_guarded_graph(
            MODEL, policy=with_vault(Vault()), checkpointer=InMemorySaver()
        ),
    }
    for name, graph in graphs.items():
        label = f"{name} with a vault, 2,000 checkpointed turns, beside a bare graph"
        yield ratio(label, checkpointed(graph, 2_000), checkpointed(one_node(), 2_000))


def store_calls():
    class Counting(InMemoryStore):
        calls = 0

        def batch(self, ops):
            self.calls += 1
            return super().batch(ops)

    store = Counting()
    model = protect(Says("word " * 1_000), with_vault(Vault(store, key="k" * 20)))
    chunks = list(model.stream("I am ann@example.com", THREAD))
    print(f"\nA streamed answer of {len(chunks):,} chunks makes {store.calls} store calls.")


async def longest_hold(work):
    """The most CPU time that the process used while the loop could not take a turn."""
    task, longest = asyncio.ensure_future(work), 0.0
    while not task.done():
        start = time.process_time()
        await asyncio.sleep(0)
        longest = max(longest, time.process_time() - start)
    with suppress(InputBlocked):  # a megabyte of the web may well hold an injection
        await task
    return longest


async def holds(texts):
    policy = Policy()
    inputs, outputs = policy.input, policy.output
    rows = "".join(f"{n},user{n}@example.com,+1 415-555-{n % 10_000:04d}\n" for n in range(25_000))
    shapes = {
        **{name: (inputs, sized(text, 10**6)) for name, text in texts.items()},
        "Rows of addresses": (inputs, rows),
        "A list variable": (inputs, {"question": "Hello", "rows": rows.splitlines()}),
        "Tool-call arguments": (outputs, ScriptedModel.call("save", rows=rows)),
        "20,000 short messages": (inputs, [("user", "Hello")] * 20_000),
    }
    await inputs.ainvoke("Hello")
    return [[name, ms(await longest_hold(g.ainvoke(value)))] for name, (g, value) in shapes.items()]


async def waits(large):
    guard = InputGuard(PII(), PromptInjection())

    async def short():
        start = time.perf_counter()
        await guard.acheck("Where is my order?")
        return time.perf_counter() - start

    async def hangs(request):
        await asyncio.Event().wait()

    async def behind(works, cancel=False):
        tasks = [asyncio.ensure_future(work) for work in works]
        await asyncio.sleep(0.05)
        for task in tasks if cancel else ():
            task.cancel()
        took = median([await short() for _ in range(20)])
        for task in tasks:
            task.cancel()
        return took

    alone = await behind([])
    times = {
        "Nothing": alone,
        "300 checks that hang": await behind(InputGuard(hangs).acheck("Hi") for _ in range(300)),
        "Six checks of 0.5 MB": await behind(guard.acheck(large) for _ in range(6)),
        "The same, cancelled": await behind((guard.acheck(large) for _ in range(6)), cancel=True),
    }
    return [[name, ms(took), f"{took / alone:.1f}x"] for name, took in times.items()]


def report(data):
    texts = corpora(data)
    protect(MODEL).invoke("I am ann@example.com")
    gc.freeze()  # or a full collection of the libraries' objects falls on one side of a ratio
    table("A turn in a long conversation", ["", "ms", "Beside, ms", "Ratio"], conversations())
    store_calls()
    table("Longest hold on the event loop", ["1 MB as", "ms"], asyncio.run(holds(texts)))
    rows = asyncio.run(waits(sized(texts["English"], 500_000)))
    table("A short check", ["Behind", "ms", "Of its own time"], rows)
