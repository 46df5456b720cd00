"""What guards cost on work that users really run, as a ratio to something measured beside it.

Each workload yields one pair of measurements for a round, and the row shows the round with the
median ratio. A round has new texts, unless repeating them is the point. Models answer at once.
"""

import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import count, islice
from pathlib import Path

from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware
from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool

from benchmarks.catalogue import Says
from benchmarks.pages import Pages
from benchmarks.scaling import THREAD, transcript
from benchmarks.timing import cpu_once, ms, table
from langguard import Policy, protect
from langguard.guardrails import PII

QUESTION = "I'm Kim Lee, kim@example.com. Summarise the open items."
ANSWER = "Done."
# `PIIMiddleware`'s name for each entity that it finds, and ours.
FIVE_ENTITIES = {
    "email": "EMAIL_ADDRESS",
    "credit_card": "CREDIT_CARD",
    "ip": "IP_ADDRESS",
    "mac_address": "MAC_ADDRESS",
    "url": "URL",
}
FIRST_CALL = """
import json, resource, time

def usage():
    pages = int(open("/proc/self/statm").read().split()[1])
    return {"seconds": time.process_time(), "bytes": pages * resource.getpagesize()}

from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI

ChatOpenAI(api_key="unused")
model = FakeListChatModel(responses=["Hello."])
model.invoke("Hi")
bare = usage()

from langguard import protect

protect(model).invoke("I'm Kim Lee, kim@example.com. Hi")
print(json.dumps([usage(), bare]))
"""


class Reader(BaseChatModel):
    """Fetches the pages one at a time, and then answers."""

    page_count: int = 0
    called_at: list[float]

    _llm_type = property(lambda self: "reader")

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        self.called_at.append(time.process_time())
        page = sum(message.type == "tool" for message in messages)
        call = {"name": "fetch", "args": {"page": page}, "id": f"call_{page}"}
        reply = AIMessage("", tool_calls=[call]) if page < self.page_count else AIMessage(ANSWER)
        return ChatResult(generations=[ChatGeneration(message=reply)])


class ReadingAgent:
    """An agent that is warmed up, with `middleware`, or else protected by `policy`."""

    def __init__(self, *, middleware=(), policy=None):
        @tool
        def fetch(page: int) -> str:
            """Fetch a page."""
            return self._pages[page]

        self.model = Reader(called_at=[])
        agent = create_agent(self.model, [fetch], middleware=middleware)
        self._agent = protect(agent, policy) if policy else agent
        self.seconds_for(["Call 415-555-2671, or see https://example.com/help."])

    def seconds_for(self, pages):
        self._pages = pages
        self.model.page_count = len(pages)
        self.model.called_at.clear()
        gc.collect()
        seconds = cpu_once(self._agent.invoke, {"messages": [("user", QUESTION)]})
        if len(self.model.called_at) != len(pages) + 1:
            raise RuntimeError("the agent was stopped early, so its time would mean nothing")
        return seconds


def agent_with_five_middleware():
    options = {"apply_to_output": True, "apply_to_tool_results": True}
    return ReadingAgent(middleware=[PIIMiddleware(kind, **options) for kind in FIVE_ENTITIES])


def steps_with_five_entities(pages):
    five = PII([*FIVE_ENTITIES.values()])
    ours = ReadingAgent(policy=Policy.only(input=five, output=five, tool_results=five))
    theirs = agent_with_five_middleware()
    unguarded = ReadingAgent()
    while True:
        results = pages.agent_results()
        bare = unguarded.seconds_for(results)
        yield ours.seconds_for(results) - bare, theirs.seconds_for(results) - bare


def default_beside_middleware(make_results):
    ours = ReadingAgent(policy=Policy())
    theirs = agent_with_five_middleware()
    while True:
        results = make_results()
        yield ours.seconds_for(results), theirs.seconds_for(results)


def steps_by_default(pages):
    return default_beside_middleware(pages.agent_results)


def halves_of_the_steps(pages):
    agent = ReadingAgent(policy=Policy())
    while True:
        agent.seconds_for(pages.agent_results())
        start, middle, end = agent.model.called_at[::15]
        yield end - middle, middle - start


def contacts(pages):
    return default_beside_middleware(lambda: [pages.contact_list(1_000)])


def repeated_passages(pages):
    check = (Policy().documents | RunnableLambda(len)).invoke
    check([Document(QUESTION)])
    while True:
        documents = [Document(text) for text in pages.passages(20)]
        new = cpu_once(check, documents)
        yield cpu_once(check, documents), new


def known_system_prompt(pages):
    ask = protect(Says(ANSWER)).invoke
    system = SystemMessage("\n\n".join(pages.passages(60))[:50_000])
    ask([system, HumanMessage(QUESTION)])
    for number in count():
        without = cpu_once(ask, [HumanMessage(f"{QUESTION} List {number}a.")])
        yield cpu_once(ask, [system, HumanMessage(f"{QUESTION} List {number}b.")]), without


def resent_turns(pages, convert=list):
    model = Says(ANSWER)
    protected = protect(model)
    history = convert(transcript(2_000))
    protected.invoke([*history, HumanMessage(QUESTION)], THREAD)
    for number in count():
        messages = [*history, HumanMessage(f"And parcel {number}?")]
        yield cpu_once(protected.invoke, messages, THREAD), cpu_once(model.invoke, messages)


def resent_messages(pages):
    """The bare model then has next to nothing to do."""
    return resent_turns(pages, convert_to_messages)


def unbroken_chinese(pages):
    find = PII().find
    find("汉" * 100)
    for number in count():
        yield cpu_once(find, "汉" * (80_000 + number)), cpu_once(find, "汉" * (8_000 + number))


@cache
def bytecode_folder():
    """A first process writes the bytecode, as `pip install` would have."""
    folder = tempfile.TemporaryDirectory()
    first_call(folder.name)
    return folder


def first_call(bytecode):
    """A new process's usage after its first protected call, and before it imported langguard."""
    # OpenBLAS's idle threads spin, which would count as CPU time.
    settings = {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
    env = {**os.environ, **settings, "PYTHONPYCACHEPREFIX": bytecode}
    command = [sys.executable, "-c", FIRST_CALL]
    return json.loads(subprocess.check_output(command, env=env, cwd=Path(__file__).parent.parent))


def cold_start(pages):
    while True:
        guarded, bare = first_call(bytecode_folder().name)
        yield guarded["seconds"], bare["seconds"]


def memory(pages):
    while True:
        guarded, bare = first_call(bytecode_folder().name)
        yield guarded["bytes"], bare["bytes"]


@dataclass(frozen=True)
class Row:
    label: str
    workload: Callable
    rounds: int = 3
    show: Callable[[float], str] = lambda seconds: f"{ms(seconds)} ms"

    def measure(self, data, rounds=None):
        pairs = islice(self.workload(Pages(data)), rounds or self.rounds)
        ordered = sorted(pairs, key=lambda pair: pair[0] / pair[1])
        cost, beside = ordered[len(ordered) // 2]
        return [self.label, self.show(cost), self.show(beside), f"{cost / beside:.2f}x"]


ROWS = {
    "five": Row(
        "30 steps: time added by five entities, beside five `PIIMiddleware`",
        steps_with_five_entities,
    ),
    "default": Row("30 steps: the default policy, beside five `PIIMiddleware`", steps_by_default),
    "halves": Row("Its second half, beside its first", halves_of_the_steps),
    "contacts": Row("1,000 contacts, beside five `PIIMiddleware`", contacts),
    "passages": Row("20 passages that were checked before, beside new ones", repeated_passages, 9),
    "prompt": Row("A known 50 KB system prompt, beside none", known_system_prompt, 15),
    "resent": Row("2,000 resent turns, beside an instant model", resent_turns, 7),
    "objects": Row("The same turns as ready-made message objects", resent_messages, 7),
    "chinese": Row("80,000 Chinese characters in one run, beside 8,000", unbroken_chinese, 5),
    "start": Row("Cold start, beside bare LangChain", cold_start),
    "memory": Row("Memory, beside bare LangChain", memory, 1, lambda size: f"{size / 1e6:.0f} MB"),
}


def report(data, names=None, rounds=None):
    rows = (ROWS[name].measure(data, rounds) for name in names or ROWS)
    table("Costs on real work", ["", "Cost", "Beside", "Ratio"], rows)
