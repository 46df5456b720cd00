"""A chat model under a whole policy: what it is sent, what it answers and the tools it calls."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig
from pydantic import Field, SkipValidation

from langguard.core.answer import Answer
from langguard.core.inputs import InputCheck
from langguard.core.messages import without_stray_refusals
from langguard.core.request import Request
from langguard.core.shapes import Draft
from langguard.core.steps import Flow, Steps
from langguard.core.table import digest
from langguard.core.tool_calls import ToolCalls, key_of
from langguard.core.verdict import Verdict
from langguard.policy.policy import Policies
from langguard.review.answers import decide
from langguard.review.review import Review
from langguard.runnables.base import HidesInput
from langguard.runnables.guarded_model import GuardedModel

if TYPE_CHECKING:
    from langguard.tools.guarded_tool import ToolRules


class ProtectedModel(HidesInput, GuardedModel):
    """Made by `protect`. A blocked input or answer gives a refusal, not an exception."""

    alone: ClassVar[bool] = True

    policies: SkipValidation[Policies] = Field(repr=False)
    judges_prompt: bool = True
    """False where the input was checked before, and the prompt is the program's own."""

    def tool_rules(self, config: RunnableConfig) -> "ToolRules":
        return self.policies(config).tool_rules

    def begin(self, request: Request) -> Steps[Answer]:
        policy = self.policies(request.config)
        request.record.join(*policy.chains)
        rules, messages = self.tool_rules(request.config), without_stray_refusals(request.history)
        # Only what the user wrote counts as typed by them, and a program's prompt is not that.
        source: Any = "user" if self.judges_prompt else "tool"
        asked = request.replace(history=(), source=source)
        checking = InputCheck(policy.input.chain, asked, results=rules.results)
        check = checking.messages if self.judges_prompt else checking.for_model
        checked = yield from check(messages)
        verdict = checking.verdict
        prompt = [each for each in checked if each is not None] if verdict.ok else []
        check_call = partial(self.check_call, rules=rules)
        answer = Answer(policy.output.rules, request.replace(history=prompt), check_call)
        if not verdict.ok:
            answer.verdict = verdict
            answer.rules = replace(answer.rules, fallback=policy.input.fallback or policy.fallback)
        return answer

    @staticmethod
    def check_call(call: ToolCall, request: Request, rules: "ToolRules") -> Steps[Verdict]:
        record = request.record
        if key_of(record.conceal(call)) in record.part(ToolCalls).approved:
            rules.clear(call, record)
        verdict = yield from rules.check(call, request)
        if verdict.ok:
            rules.clear({**call, "args": verdict.value}, record)
        return verdict

    def decide(self, answer: Answer, write: Callable[[], Flow[Draft]]) -> Flow[Verdict]:
        request = answer.request
        review = None
        if answer.chain.judges or self.tool_rules(request.config).calls.judges:
            # One task may call the model several times, and each call finds its own review.
            name = digest(repr([(m.type, m.content) for m in request.history])).hex()
            review = Review.of(request.config, "output", name)
        return decide(answer, write, review)

    def raises(self, answer: Answer) -> bool:
        return False
