"""Keep real values from the models that no guard node or middleware calls itself.

A summariser, a sub-agent or a retriever's own model reads the same state as the guarded one. Its
prompt gets placeholders and its answer is restored, and nothing else about it is checked.
"""

from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel, BaseLLM
from langchain_core.runnables import RunnableConfig
from pydantic import Field, SkipValidation

from langguard.core.answer import Answer
from langguard.core.answer_rules import AnswerRules
from langguard.core.chain import Chain
from langguard.core.edges.disclosure import Disclosure
from langguard.core.edges.noting import Keeping
from langguard.core.record import Record
from langguard.core.request import Request
from langguard.core.steps import Flow, Steps
from langguard.guardrails.restore import Restore
from langguard.host import interception
from langguard.runnables.guarded_model import GuardedModel
from langguard.runnables.other_models import GuardedCompletions, GuardedDecisions, check_sdk_call


class HidingStandIns:
    only_hides = True

    def __init__(self, record: Record) -> None:
        self._record = record

    def __call__(self, target: Any) -> Any:
        if isinstance(target, BaseChatModel):
            return self._model(target)
        if isinstance(target, BaseLLM):
            return GuardedCompletions(target, self._model)
        if isinstance(target, interception.decision_model_class() or ()):
            return GuardedDecisions(target, Chain([]), self._open_record())
        return None

    def offered(self, tools: Sequence[Any]) -> Sequence[Any]:
        return tools

    def check_request(self, body: bytes, caller: str | None = None) -> None:
        check_sdk_call(body, self._record, caller)

    def _model(self, model: BaseChatModel) -> GuardedModel:
        record = self._open_record()
        assert record.edges is not None
        keeping = Keeping("output", record.edges.vault, Disclosure())
        rules = AnswerRules(Chain([Restore(record.edges.vault)], keeping=keeping))
        return _HidingModel.around(model, rules, None, {"record": record})

    def _open_record(self) -> Record:
        """A task that outlives its request may be serving anyone, so it gets none of its values."""
        if not self._record.is_over:
            return self._record
        record = Record({})
        record.join(*self._record.chains)
        return record


class _HidingModel(GuardedModel):
    record: SkipValidation[Record] = Field(repr=False)

    def flow(self, value: Any, config: RunnableConfig, streaming: bool, **kwargs: Any) -> Flow[Any]:
        return super().flow(value, self.in_request(config), streaming, **kwargs)

    def in_request(self, config: RunnableConfig) -> RunnableConfig:
        return self.record.share(config)

    def begin(self, request: Request) -> Steps[Answer]:
        answer = Answer(self.rules, request)
        yield from answer.hide_prompt()
        return answer
