"""500 streams at once on loopback, and memory over 100,000 requests.

python -m benchmarks.load streams
python -m benchmarks.load memory
"""

import argparse
import asyncio
import gc
import multiprocessing
import resource
import threading
import time
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda

from benchmarks.catalogue import Says
from benchmarks.timing import ms, table
from langguard import InputGuard, OutputGuard
from langguard.graph import create_guarded_graph
from langguard.guardrails import PII, Grounded, PromptInjection, Restore, Secrets, Vault
from tests.support.keys import fill
from tests.support.mock_openai import MockOpenAI
from tests.support.uses import Use

STREAMS = 500
ANSWER = "Order {} has shipped, and a receipt went to {} today. Your token is {} until Friday."


def serve(connection):
    """A model that answers nobody until all are waiting, so that the streams overlap."""
    everyone = threading.Barrier(STREAMS, timeout=300)

    def script(body):
        _, number, *_, address = body["messages"][-1]["content"].split()
        everyone.wait()
        return ANSWER.format(number, address, fill("ghp_{a36}", int(number)))

    with MockOpenAI(script, chunk_delay=0.02) as server:
        connection.send(server.base_url)
        connection.recv()


class Stalls:
    """How long the event loop is held, in CPU time: by one step of one task, or by a collection."""

    def __enter__(self):
        self.step = self.collection = self._collecting = 0.0
        self._run = run = asyncio.Handle._run

        def timed(handle):
            start = time.thread_time() - self._collecting
            run(handle)
            self.step = max(self.step, time.thread_time() - self._collecting - start)

        asyncio.Handle._run = timed
        gc.callbacks.append(self._on_collection)
        return self

    def __exit__(self, *error):
        asyncio.Handle._run = self._run
        gc.callbacks.remove(self._on_collection)

    def _on_collection(self, phase, info):
        if phase == "start":
            self._began = time.thread_time()
        else:
            self.collection = max(self.collection, spent := time.thread_time() - self._began)
            self._collecting += spent * (threading.current_thread() is threading.main_thread())


async def ask(use, target, number):
    question = use.input(f"Order {number} should be confirmed to user{number}@example.com")
    config = {"configurable": {"thread_id": number}}
    if use.name == "pipe":
        messages = [chunk async for chunk in target.astream(question, config)]
    else:
        messages = [m async for m, _ in target.astream(question, config, stream_mode="messages")]
    return "".join(message.text for message in messages if isinstance(message, AIMessage))


async def stream_rows(url):
    from langchain_openai import ChatOpenAI

    llm, vault = ChatOpenAI(model="mock", base_url=url, api_key="unused"), Vault()
    before = InputGuard(PromptInjection(), Secrets(), PII(vault=vault))
    after = OutputGuard(Secrets(), PII(), Restore(vault))
    pipe, graph, agent = (Use(name, llm) for name in ("pipe", "prebuilt", "agent"))
    cases = [
        ("Warm-up", pipe, pipe.build(before, after)),
        ("Bare model", pipe, llm),
        ("Guarded pipe", pipe, pipe.build(before, after)),
        ("Bare agent", agent, create_agent(llm)),
        ("Guarded agent", agent, agent.build(before, after)),
        ("Prebuilt graph", graph, graph.build(before, after)),
        ("Guarded pipe, after `gc.freeze()`", pipe, pipe.build(before, after)),
    ]
    rows = []
    for name, use, target in cases:
        gc.collect()
        if "freeze" in name:
            gc.freeze()
        start = time.process_time()
        with Stalls() as stalls:
            answers = await asyncio.gather(*(ask(use, target, n) for n in range(STREAMS)))
        times = (time.process_time() - start) / STREAMS, stalls.step, stalls.collection
        wrong = 0
        for n, answer in enumerate(answers):
            key = fill("ghp_{a36}", n) if name.startswith("Bare") else "<GITHUB_TOKEN>"
            wrong += answer != ANSWER.format(n, f"user{n}@example.com", key)
        rows.append([name, str(wrong), *map(ms, times)])
    return rows[1:]


def streams():
    resource.setrlimit(resource.RLIMIT_NOFILE, (4 * STREAMS, 4 * STREAMS))
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    header = ["", "Wrong answers", "CPU a stream", "Longest step", "Longest collection"]
    table(f"{STREAMS} streams at once, ms", header, asyncio.run(stream_rows(ours.recv())))


def peak_megabytes():
    # Not `ru_maxrss`, which starts at the parent's figure.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def memory_rows():
    before = InputGuard(PromptInjection(), Secrets(), PII())
    after = OutputGuard(Secrets(), PII(), Grounded(mode="observe"))
    pipe = before | (lambda given: given["question"]) | Says("It ships in two days.") | after
    retriever = RunnableLambda(lambda _: [Document("Orders ship in two days.")])
    graph = create_guarded_graph(Says("It ships in two days."), retriever=retriever)
    for n in range(1, 100_001):
        question = f"Where is order {n}? I am u{n}@example.com, card 4111 1111 1111 1111."
        if n % 20:
            pipe.invoke({"question": question, "context": f"Order {n} ships in two days."})
        else:
            assert graph.invoke({"messages": [("user", question)]})["status"] == "answered"
        if n in (1_000, 10_000, 50_000, 100_000):
            yield [f"{n:,}", str(peak_megabytes())]


def memory():
    table("Peak memory with the default guards", ["Requests", "MB"], memory_rows())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.load", description=__doc__)
    parser.add_argument("part", choices=["streams", "memory"])
    {"streams": streams, "memory": memory}[parser.parse_args().part]()
