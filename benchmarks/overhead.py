"""What guards add to a call, beside what other libraries add."""

import os
import warnings

from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware

from benchmarks.catalogue import Says, corpora, sized
from benchmarks.timing import fastest, ms, table
from langguard import InputGuard, OutputGuard
from langguard.guardrails import PII, Secrets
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


def pipes(llm):
    pipe = InputGuard(PII()) | llm | OutputGuard(PII())
    works = {
        "Bare model": lambda: llm.invoke(QUESTION),
        "PII on both sides": lambda: pipe.invoke(QUESTION),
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
        "PII on both sides": InputGuard(PII()) | llm | OutputGuard(PII()),
        "The same, and Secrets": InputGuard(PII()) | llm | OutputGuard(Secrets(), PII()),
    }
    return {name: lambda t=target: list(t.stream(QUESTION)) for name, target in targets.items()}


def agents(llm):
    kinds = "email", "credit_card", "ip", "mac_address", "url"
    choices = {
        "Bare agent": [],
        "PII on both sides": [GuardMiddleware(input=InputGuard(PII()), output=OutputGuard(PII()))],
        "Five PIIMiddleware": [PIIMiddleware(kind, apply_to_output=True) for kind in kinds],
    }
    made = {name: create_agent(llm, middleware=chosen) for name, chosen in choices.items()}
    return {name: lambda a=agent: a.invoke({"messages": QUESTION}) for name, agent in made.items()}


def report(data):
    os.environ.update(QUIET)
    warnings.simplefilter("ignore")
    english = corpora(data)["English"][5_000:]
    rows = []
    for use, build, size in (
        ("Pipe", pipes, 500),
        ("Stream", streams, 2_000),
        ("Agent", agents, 500),
    ):
        times = fastest(build(Says(sized(english, size))), rounds=30)
        bare = next(iter(times.values()))
        rows += [[use, name, ms(t), ms(t - bare), f"{t / bare:.1f}x"] for name, t in times.items()]
    table("A request beside its peers", ["Use", "", "ms", "Added", "Of bare"], rows)
