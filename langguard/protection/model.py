"""A chat model under a whole policy: what it is sent, what it answers and the tools it calls."""

from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from langchain_core.messages import BaseMessage, ToolCall
from langchain_core.runnables import RunnableConfig
from pydantic import Field, SkipValidation

from langguard.core.answers.answer import Answer
from langguard.core.checks.tool_calls import ToolCalls, key_of
from langguard.core.inputs.input_check import InputCheck
from langguard.core.inputs.prompts import PromptCheck
from langguard.core.request import Request, request_in
from langguard.core.run.context import RunContext
from langguard.core.support.cache import digest
from langguard.core.support.messages import without_stray_refusals
from langguard.core.support.shapes import Draft
from langguard.core.support.steps import Flow, Steps, drive, in_context
from langguard.core.verdict import Verdict
from langguard.host import interception
from langguard.host.outlets import mask_tracers
from langguard.policy.per_request import Policies
from langguard.review.answers import decide
from langguard.review.review import Review
from langguard.runnables.base import HidesInput
from langguard.runnables.guarded_model import GuardedModel
from langguard.tools.offering import offered, with_offered_tools

if TYPE_CHECKING:
    from langguard.tools.tool_rules import ToolRules


class ProtectedModel(HidesInput, GuardedModel):
    """Made by `protect`. A blocked input or answer gives a refusal, not an exception."""

    owns_placeholders: ClassVar[bool] = True

    policies: SkipValidation[Policies] = Field(repr=False)
    judges_prompt: bool = True
    """False where the input was checked before, and the prompt is the program's own."""
    program: SkipValidation[tuple[object, ...]] = Field((), repr=False)
    """The code and the settings that made the prompt."""

    def tool_rules(self, config: RunnableConfig) -> "ToolRules":
        return self.policies(config).tool_rules

    def bind_tools(self, tools: Any, **kwargs: Any) -> Any:
        if (policy := self.policies.fixed) is not None:
            rules = policy.tool_rules
            request = request_in(RunContext({}).share({}))
            tools = drive(offered(list(tools), rules.calls, rules.results, request))
        return super().bind_tools(tools, **kwargs)

    def serve(
        self, value: object, config: RunnableConfig, streaming: bool, kwargs: Any
    ) -> Flow[object]:
        rules = self.tool_rules(config)
        run_context = RunContext.of(config)
        run_context.join(*self.policies(config).chains)
        kwargs = yield from with_offered_tools(
            kwargs, rules.calls, rules.results, request_in(config)
        )
        serving = super().serve(value, config, streaming, kwargs)
        if run_context.edges is None or run_context.edges.are_held:
            return (yield from serving)
        context = copy_context()
        context.run(mask_tracers, run_context.edges.for_tracers)
        return (yield from in_context(context, serving))

    def begin(self, request: Request) -> Steps[Answer]:
        policy = self.policies(request.config)
        edges = request.run_context.edges
        rules = self.tool_rules(request.config)
        messages = without_stray_refusals(request.history)
        is_outermost = edges is None or not edges.are_held
        asked = request.replace(history=(), source="user" if self.judges_prompt else "tool")
        asked = asked.replace(is_typed=is_outermost)
        checking = InputCheck(policy.input.chain, asked, results=rules.results, trust=rules.trust)
        check = checking.messages if self.judges_prompt else checking.for_model
        checked = yield from check(messages)
        verdict = checking.verdict
        prompt = [each for each in checked if each is not None] if verdict.ok else []
        if not self.judges_prompt:
            brought = PromptCheck(policy.input.chain, asked, self.program)
            prompt = yield from brought.messages(prompt)
            verdict = verdict if brought.broken is None else brought.broken
        check_call = partial(self.check_call, rules=rules)
        history = prompt if verdict.ok else []
        answer = Answer(policy.output.rules, request.replace(history=history), check_call)
        yield from answer.hide_prompt(for_caller=is_outermost)
        if not verdict.ok:
            answer.verdict = verdict
            answer.rules = replace(answer.rules, fallback=policy.input.fallback or policy.fallback)
        return answer

    @staticmethod
    def check_call(call: ToolCall, request: Request, rules: "ToolRules") -> Steps[Verdict]:
        run_context = request.run_context
        if key_of(run_context.conceal(call)) in run_context.part(ToolCalls).approved:
            rules.clear(call, run_context)
        verdict = yield from rules.check(call, request)
        if verdict.ok:
            rules.clear({**call, "args": verdict.value}, run_context)
        return verdict

    def decide(self, answer: Answer, write: Callable[[], Flow[Draft]]) -> Flow[Verdict]:
        request = answer.request
        review = None
        if answer.chain.judges or self.tool_rules(request.config).calls.judges:
            # One task may call the model several times, and each call finds its own review.
            review = Review.of(request.config, "output", _name_of(request.history))
        return decide(answer, write, review)

    def hidden(self, answer: Answer) -> None:
        assert answer.relay is not None
        if not self.judges_prompt:  # this is the inner model's stand-in, so it needs no other
            answer.relay.context.run(interception.stand_in.set, None)

    def raises(self, answer: Answer) -> bool:
        return False


def _name_of(prompt: Sequence[BaseMessage]) -> str:
    return digest(repr([(m.type, m.content) for m in prompt])).hex()
