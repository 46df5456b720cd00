"""What guards add to a call, beside what other libraries add."""

import os
import warnings

from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph

from benchmarks.catalogue import Says, corpora, sized
from benchmarks.timing import fastest, ms, table
from langguard import InputGuard, OutputGuard, protect
from langguard.guardrails import PII
from langguard.middleware import GuardMiddleware

QUESTION = [{"role": "user", "content": "How do I change the timeout for one request?"}]
# Both peers report usage by default. That must neither leave the machine nor be timed.
QUIET = {"OTEL_SDK_DISABLED": "true", "DO_NOT_TRACK": "1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}


def guardrails_ai(llm):
    from guardrails import Guard
    from guardrails.validators import PassResult, Validator, register_validator

    @register_validator(name="passes", data_type="string")
    class Passes(Validator):
        def _validate(self, value, metadata):
            return PassResult()

    def call(*, messages=None, **kwargs):
        return llm.invoke(messages).text

    guard = Guard().use(Passes(), on="messages").use(Passes())
    return lambda: guard(call, messages=[dict(message) for message in QUESTION])


def nemo_guardrails(llm):
    from nemoguardrails import LLMRails, RailsConfig

    async def passes():
        return True

    flow = "define subflow passes\n  $ok = execute passes\n  if not $ok\n    stop\n"
    settings = "passthrough: true\nrails: {input: {flows: [passes]}, output: {flows: [passes]}}"
    rails = LLMRails(RailsConfig.from_content(flow, settings), llm=llm)
    rails.register_action(passes)
    return lambda: rails.generate(messages=QUESTION)


def structured():
    """The entities that five `PIIMiddleware` find."""
    return PII(entities=["EMAIL_ADDRESS", "CREDIT_CARD", "IP_ADDRESS", "MAC_ADDRESS", "URL"])


def pipes(llm):
    pipe, protected = InputGuard(structured()) | llm | OutputGuard(structured()), protect(llm)
    works = {
        "Bare model": lambda: llm.invoke(QUESTION),
        "Five entities on both sides": lambda: pipe.invoke(QUESTION),
        "`protect`": lambda: protected.invoke(QUESTION),
    }
    for name, peer in {"guardrails-ai": guardrails_ai, "NeMo Guardrails": nemo_guardrails}.items():
        try:
            works[f"{name}, checks that do nothing"] = peer(llm)
        except ImportError:
            print(f"{name} is not installed: skipped")
    return works


def streams(llm):
    targets = {
        "Bare model": llm,
        "Five entities on both sides": InputGuard(structured()) | llm | OutputGuard(structured()),
        "`protect`": protect(llm),
    }
    return {name: lambda t=target: list(t.stream(QUESTION)) for name, target in targets.items()}


def agents(llm):
    kinds = "email", "credit_card", "ip", "mac_address", "url"
    ours = GuardMiddleware(input=InputGuard(structured()), output=OutputGuard(structured()))
    choices = {
        "Bare agent": [],
        "Five entities on both sides": [ours],
        "Five PIIMiddleware": [PIIMiddleware(kind, apply_to_output=True) for kind in kinds],
    }
    made = {name: create_agent(llm, middleware=chosen) for name, chosen in choices.items()}
    made["`protect`"] = protect(made["Bare agent"])
    return {name: lambda a=agent: a.invoke({"messages": QUESTION}) for name, agent in made.items()}


def bare_and_protected(target, given):
    protected = protect(target)
    return {"Bare": lambda: target.invoke(given), "`protect`": lambda: protected.invoke(given)}


def graphs(llm):
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": llm.invoke(state["messages"])})
    return bare_and_protected(builder.add_edge(START, "model").compile(), {"messages": QUESTION})


def tools(llm):
    @tool
    def search(query: str):
        """Search the manual."""
        return llm.text

    return bare_and_protected(search, {"query": "timeout"})


def retrievers(llm):
    class OnePassage(BaseRetriever):
        def _get_relevant_documents(self, query):
            return [Document(llm.text)]

    return bare_and_protected(OnePassage(), "timeout")


def report(data):
    os.environ.update(QUIET)
    warnings.simplefilter("ignore")
    english = corpora(data)["English"][5_000:]
    rows = []
    for use, build, size in (
        ("Pipe", pipes, 500),
        ("Stream", streams, 2_000),
        ("Agent", agents, 500),
        ("Graph", graphs, 500),
        ("Tool", tools, 500),
        ("Retriever", retrievers, 500),
    ):
        times = fastest(build(Says(sized(english, size))), rounds=15)
        bare = next(iter(times.values()))
        rows += [[use, name, ms(t), ms(t - bare), f"{t / bare:.1f}x"] for name, t in times.items()]
    table("A request beside its peers", ["Use", "", "ms", "Added", "Of bare"], rows)
