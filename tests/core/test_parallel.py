"""`parallel=True`: judges side by side, with the verdict that their order gives."""

import asyncio
import random
import threading

import pytest

from langguard import Function, InputGuard, OutputGuard, Result, ToolGuard
from langguard.guardrails import PII
from tests.support.uses import EMAIL


def checks(guard, text):
    return guard.check(text), asyncio.run(guard.acheck(text))


@pytest.mark.parametrize("kind", [InputGuard, OutputGuard])
def test_judges_meet_even_across_a_redactor(kind):
    meeting, seen = threading.Barrier(3, timeout=20), []

    def judge(request):
        meeting.wait()
        seen.append(request.text)
        return Result.success()

    async def async_judge(request):
        return await asyncio.to_thread(judge, request)

    assert all(checks(kind(judge, PII(), async_judge, Function(judge), parallel=True), EMAIL))
    assert sorted(seen) == sorted([EMAIL, "<EMAIL_ADDRESS>", "<EMAIL_ADDRESS>"] * 2)


def test_a_tool_guard_takes_it_too():
    meeting = threading.Barrier(2, timeout=20)
    judges = [Function(lambda _: Result.success(score=meeting.wait())) for _ in range(2)]
    assert ToolGuard(*judges, parallel=True).check({"name": "send", "args": {}}).ok


BEHAVIOURS = [
    lambda request: Result.success(),
    lambda request: Result.failure(f"saw {len(request.text)}"),
    lambda request: Result.fatal("stop"),
    lambda request: Result.reprompt("again", "Again."),
    lambda request: Result.review("doubt"),
    lambda request: Result.rewrite(f"{request.text} {EMAIL}", allow_retry=True),
    lambda request: Result.failure("odd") if len(request.text) % 2 else Result.success(),
    lambda request: 1 / 0,
]


@pytest.mark.parametrize("seed", range(60))
def test_the_verdict_is_that_of_running_them_in_order(seed):
    rng = random.Random(seed)
    modes = ["enforce", "enforce", "observe"]
    guardrails = [
        Function(rng.choice(BEHAVIOURS), name=f"j{n}", mode=rng.choice(modes)) for n in range(5)
    ]
    guardrails.insert(rng.randrange(6), PII())

    def summary(verdict):
        done = [(check.guardrail, check.outcome) for check in verdict.checks]
        return verdict.outcome, verdict.text, verdict.failures, verdict.observed, done

    expected = summary(OutputGuard(*guardrails).check(EMAIL))
    assert [*map(summary, checks(OutputGuard(*guardrails, parallel=True), EMAIL))] == [expected] * 2
