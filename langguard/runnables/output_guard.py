"""The output guard."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, Unpack, overload

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.base import coerce_to_runnable
from pydantic import SkipValidation

from langguard.core.answers.answer_rules import AnswerRules, Fallback, Settings
from langguard.core.checks.guardrail_list import GuardrailLike, GuardrailList
from langguard.core.guardrail import require_choice
from langguard.core.request import Source
from langguard.core.support.steps import Flow
from langguard.runnables import wrapping
from langguard.runnables.base import FlowRunnable, HidesInput
from langguard.runnables.guard import Guard, GuardOptions
from langguard.runnables.guarded_runnable import GuardedRunnable
from langguard.runnables.pipe_operator import MISWIRED, PipeTarget

Stream: TypeAlias = Literal["hold", "sentences"]


class OutputGuard(Guard, HidesInput, FlowRunnable, PipeTarget):
    """Checks a model's answers, and asks again when a guardrail says so.

    Args:
        guardrails: Guardrails, their classes, or functions from a `Request` to a `Result`.
        max_retries: How many model calls may follow the first.
        backoff: Seconds to wait before the first retry. It doubles each time, up to a minute.
        retry_settings: Model settings for retries, such as `{"temperature": 0.7}`, or a function
            from the attempt's number to them.
        fallback: The answer to give instead of raising: text, or a function of the `Verdict`.
        inline_review: Put a draft under review in the interrupt itself, and so in checkpoints
            and streams. Otherwise the reviewer fetches it with `read_review`.
        stream: What happens to a streamed answer if there are judges. `"hold"` sends it once it
            is accepted, and `"sentences"` sends each sentence once they have passed it.
    """

    rules: SkipValidation[AnswerRules]

    def __init__(
        self,
        *guardrails: GuardrailLike,
        max_retries: int = 2,
        backoff: float = 0,
        retry_settings: Settings | None = None,
        fallback: Fallback | None = None,
        inline_review: bool = False,
        stream: Stream = "hold",
        **options: Unpack[GuardOptions],
    ) -> None:
        chain = GuardrailList(guardrails, **options)
        chain.require_side("an OutputGuard", "output")
        require_choice("stream", stream, Stream)
        again = max_retries, backoff, retry_settings
        rules = AnswerRules(chain, *again, fallback, inline_review, stream == "sentences")
        super().__init__(chain=chain, rules=rules)
        # Not a Pydantic field, which would join the signature and so the options of policy files.
        self.is_default = False
        """Whether it stands for a section that a policy left out."""

    @overload
    def wrap(self, runnable: BaseChatModel) -> BaseChatModel: ...
    @overload
    def wrap(self, runnable: Any) -> Runnable[Any, Any]: ...
    def wrap(self, runnable: Any) -> Runnable[Any, Any]:
        """Guard a chat model, which stays one, or any other runnable or function."""
        return wrapping.wrap(coerce_to_runnable(runnable), self.rules)

    def attach(self, steps: Sequence[Runnable[Any, Any]]) -> Runnable[Any, Any]:
        return wrapping.pipe(steps, self.rules)

    @property
    def max_retries(self) -> int:
        return self.rules.max_retries

    def flow(self, value: Any, config: RunnableConfig, streaming: bool, **kwargs: Any) -> Flow[Any]:
        """Called by itself, the guard checks a finished answer and cannot ask again."""
        tags = getattr(config.get("callbacks"), "tags", ())
        if any(tag.startswith(("seq:step:", "map:key:")) and tag != "seq:step:1" for tag in tags):
            raise TypeError(MISWIRED)
        once = AnswerRules(self.chain, max_retries=0, fallback=self.rules.fallback)
        given = RunnableLambda(lambda _: value, name=type(self).__name__)
        return GuardedRunnable(given, once).flow(None, config, streaming)

    def _source(self, message: BaseMessage | None) -> Source:
        return "model"


# `RunnableSequence` would run its own steps, and this one has none.
for _name in (
    *("InputType", "OutputType", "get_input_schema", "get_output_schema", "config_specs"),
    *("get_graph", "batch", "abatch", "transform", "atransform"),
):
    setattr(OutputGuard, _name, vars(Runnable)[_name])
