"""Every guardrail through every interface, on small and large inputs."""

import asyncio
import contextlib
import csv
import io
import itertools
import json
import tempfile
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import END, START, StateGraph

from benchmarks.catalogue import SETTINGS, Says, build, corpora, sized
from benchmarks.timing import cpu_seconds, ms, table
from langguard import InputGuard, OutputGuard, cli
from langguard.graph import (
    DraftNode,
    GuardState,
    InputGuardNode,
    OutputGuardNode,
    create_guarded_graph,
    guard_graph,
    route_guard,
)
from langguard.middleware import GuardMiddleware

SIZES = {"200 B": 200, "2 KB": 2_000, "20 KB": 20_000, "200 KB": 200_000}
HISTORY = "200 messages"
BATCH = 4


def nodes(llm, before, after):
    builder = StateGraph(GuardState)
    builder.add_node("input", InputGuardNode(before))
    builder.add_node("model", DraftNode(llm, after))
    builder.add_node("output", OutputGuardNode(after))
    builder.add_edge(START, "input").add_edge("model", "output")
    builder.add_conditional_edges("input", route_guard, {"pass": "model", "block": END})
    builder.add_conditional_edges(
        "output", route_guard, {"pass": END, "retry": "model", "block": END}
    )
    return guard_graph(builder.compile(), before)


def command(name, text, folder):
    """`langguard check` inside this process. Starting one is timed with the limits."""
    side, options = SETTINGS[name]
    if "model" in options or "vault" in options:
        return None
    policy = folder / "policy.yaml"
    policy.write_text(json.dumps({side: [{build(name).name: options}]}))

    def check():
        with contextlib.redirect_stdout(io.StringIO()):
            assert (
                cli.main(["check", "--json", "--policy", str(policy), "--side", side, "--", text])
                < 2
            )

    return check


def interfaces(name, text, history, loop, folder):
    side, guardrail = SETTINGS[name][0], build(name)
    text = (
        f"```json\n{json.dumps({'answer': text}, ensure_ascii=False)}\n```"
        if name == "Json"
        else text
    )
    documents = [Document(text)] if name in ("Grounded", "MinDocuments") else []
    llm = Says(text if side == "output" else "Five seconds.")
    messages = [*history, HumanMessage(text if side == "input" else "How long?")]
    # With a history, redactors stand on the input side too, since that is where it costs.
    both = side == "input" or (
        history and getattr(guardrail, "streams", False) and name != "Restore"
    )
    before = InputGuard(*[guardrail] * bool(both), fallback="no")
    after = OutputGuard(*[guardrail] * (side == "output"), fallback="no", max_retries=0)
    given = {"messages": messages, "documents": documents}
    pipe = (
        before | (lambda each: each["messages"]) | llm | after
        if documents
        else before | llm | after
    )
    piped = given if documents else messages
    own = nodes(llm, before, after)
    retriever = (
        {"retriever": lambda _: documents, "document_guard": InputGuard()} if documents else {}
    )
    prebuilt = create_guarded_graph(llm, input_guard=before, output_guard=after, **retriever)
    agent = create_agent(llm, middleware=[GuardMiddleware(input=before, output=after)])
    guard = before if side == "input" else after
    return {
        "check": lambda: guard.check(text, history=history, documents=documents),
        "pipe": lambda: pipe.invoke(piped),
        "async": lambda: loop.run(pipe.ainvoke(piped)),
        "batch": lambda: pipe.batch([piped] * BATCH),
        "stream": lambda: list(pipe.stream(piped)),
        "nodes": lambda: own.invoke(given),
        "prebuilt": lambda: prebuilt.invoke({"messages": messages}),
        "agent": None if documents else lambda: agent.invoke({"messages": messages}),
        "command": None if history or documents else command(name, text, folder),
    }


def measure(data):
    """Seconds by guardrail, language, size and interface."""
    results = {}
    with asyncio.Runner() as loop, tempfile.TemporaryDirectory() as folder:
        for name, (language, corpus) in itertools.product(SETTINGS, corpora(data).items()):
            turns = [corpus[start : start + 300] for start in range(0, 60_000, 300)]
            history = [
                (AIMessage if n % 2 else HumanMessage)(t, id=str(n)) for n, t in enumerate(turns)
            ]
            cases = {size: (sized(corpus[5_000:], length), []) for size, length in SIZES.items()}
            for size, case in {**cases, HISTORY: (cases["200 B"][0], history)}.items():
                for interface, work in interfaces(name, *case, loop, Path(folder)).items():
                    if work is not None:
                        rounds = 1 if size == "200 KB" else 3
                        seconds = min(cpu_seconds(work, 0.005) for _ in range(rounds))
                        share = BATCH if interface == "batch" else 1
                        results[name, language, size, interface] = seconds / share
    return results


def report(data, output=None):
    results = measure(data)

    def worst(name, size, interface):
        times = [t for key, t in results.items() if (key[0], *key[2:]) == (name, size, interface)]
        return ms(max(times)) if times else ""

    sizes = [*SIZES, HISTORY]
    rows = ([name, *(worst(name, size, "pipe") for size in sizes)] for name in SETTINGS)
    table("ms for a request through the pipe, in the slowest language", ["", *sizes], rows)
    ways = list(dict.fromkeys(key[3] for key in results))
    rows = ([name, *(worst(name, "2 KB", way) for way in ways)] for name in SETTINGS)
    table("ms for 2 KB through each interface, in the slowest language", ["", *ways], rows)
    if output:
        with output.open("w", newline="") as file:
            header = ["guardrail", "language", "size", "interface", "ms"]
            csv.writer(file).writerows([header, *([*key, t * 1000] for key, t in results.items())])
