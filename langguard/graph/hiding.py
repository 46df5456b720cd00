"""Keep real values from the models that no guard node or middleware calls itself.

A summariser, a sub-agent or a retriever's own model reads the same state as the guarded one. Its
prompt gets placeholders and its answer is restored, and nothing else about it is checked.
"""

from collections.abc import Sequence
from typing import TypeVar

from langchain_core.language_models import BaseChatModel, BaseLLM
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig
from pydantic import Field, SkipValidation

from langguard.core.answers.answer import Answer
from langguard.core.answers.answer_rules import AnswerRules
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.edges.disclosure import Disclosure
from langguard.core.edges.noting import Keeping
from langguard.core.request import Request
from langguard.core.run.context import RunContext
from langguard.core.support.steps import Flow, Steps
from langguard.guardrails.restore import Restore
from langguard.host import interception
from langguard.policy.policy import Policy
from langguard.runnables.guarded_model import GuardedModel
from langguard.runnables.other_models import GuardedCompletions, GuardedDecisions, check_sdk_call

T = TypeVar("T")


class HidingStandIns:
    """Gives a stand-in that hides values for each model that a node calls from its own code."""

    only_hides = True

    def __init__(self, run_context: RunContext) -> None:
        self._run_context = run_context

    def __call__(self, target: object) -> object:
        if isinstance(target, BaseChatModel):
            return self._model(target)
        if isinstance(target, BaseLLM):
            return GuardedCompletions(target, self._model)
        if isinstance(target, interception.decision_model_class() or ()):
            return GuardedDecisions(target, GuardrailList([]), self._live_context())
        is_inside_a_tool = interception.stand_in.get() is not self
        if isinstance(target, BaseRetriever) and is_inside_a_tool:
            policies = (each for each in self._run_context.guards if isinstance(each, Policy))
            guards = (each.documents for each in policies if each.documents.guardrails)
            return next((guard.wrap(target) for guard in guards), None)
        return None

    def offered(self, tools: Sequence[T]) -> Sequence[T]:
        return tools

    def check_request(self, body: bytes, caller: str | None = None) -> None:
        check_sdk_call(body, self._run_context, caller)

    def _model(self, model: BaseChatModel) -> GuardedModel:
        run_context = self._live_context()
        assert run_context.edges is not None
        keeping = Keeping("output", run_context.edges.vault, Disclosure())
        rules = AnswerRules(GuardrailList([Restore(run_context.edges.vault)], keeping=keeping))
        return _HidingModel.around(model, rules, None, {"run_context": run_context})

    def _live_context(self) -> RunContext:
        """A task that outlives its request may be serving anyone, so it gets none of its values."""
        if not self._run_context.is_over:
            return self._run_context
        run_context = RunContext({})
        run_context.join(*self._run_context.chains)
        return run_context


class _HidingModel(GuardedModel):
    run_context: SkipValidation[RunContext] = Field(repr=False)

    def flow(
        self, value: object, config: RunnableConfig, streaming: bool, **kwargs: object
    ) -> Flow[object]:
        return super().flow(value, self.in_request(config), streaming, **kwargs)

    def in_request(self, config: RunnableConfig) -> RunnableConfig:
        return self.run_context.share(config)

    def begin(self, request: Request) -> Steps[Answer]:
        answer = Answer(self.rules, request)
        yield from answer.hide_prompt()
        return answer
