"""What `protect` adds to one model call, beside what other guardrail libraries add."""

import os
import warnings

from benchmarks.catalogue import Says, corpora, sized
from benchmarks.timing import fastest, ms, table
from langguard import protect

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


def report(data):
    os.environ.update(QUIET)
    warnings.simplefilter("ignore")
    llm = Says(sized(corpora(data)["English"][5_000:], 500))
    protected = protect(llm)
    works = {
        "Bare model": lambda: llm.invoke(QUESTION),
        "`protect`": lambda: protected.invoke(QUESTION),
    }
    for name, peer in {"guardrails-ai": guardrails_ai, "NeMo Guardrails": nemo_guardrails}.items():
        try:
            works[f"{name}, checks that do nothing"] = peer(llm)
        except ImportError:
            print(f"{name} is not installed: skipped")
    times = fastest(works)
    rows = [[name, ms(time), ms(time - times["Bare model"])] for name, time in times.items()]
    table("One model call beside other libraries", ["", "ms", "Added"], rows)
