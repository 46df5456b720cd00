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
from langguard.runnables.base import FlowRunnable, HidesInput, Step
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
        stream: What happens to a streamed answer if some guardrail does more than redact.
            `"hold"` sends it once it is accepted, and `"sentences"` sends each sentence once it
            has passed.
        options: Those of `GuardOptions`, such as `audit` and `max_chars`.

    Raises:
        TypeError: If a guardrail does not work on answers.
        ValueError: If `max_retries` or `backoff` is negative, or if `stream="sentences"` is given
            with a guardrail that needs the whole answer.
        OutputBlocked: From a call, if no answer is accepted and there is no fallback.

    Example:
        >>> from langguard.guardrails import Keywords
        >>> from langguard.testing import ScriptedModel
        >>> guard = OutputGuard(Keywords(["Initech"]), fallback="No comment.")
        >>> guard.wrap(ScriptedModel("Ask Initech.")).invoke("Who sells it?").content
        'No comment.'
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
        rules = AnswerRules(
            chain,
            max_retries=max_retries,
            backoff=backoff,
            retry_settings=retry_settings,
            fallback=fallback,
            inline_review=inline_review,
            by_sentence=stream == "sentences",
        )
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

    def attach(self, steps: Sequence[Step]) -> Step:
        return wrapping.pipe(steps, self.rules)

    @property
    def max_retries(self) -> int:
        """How many model calls may follow the first."""
        return self.rules.max_retries

    def flow(
        self, value: object, config: RunnableConfig, streaming: bool, **kwargs: object
    ) -> Flow[object]:
        """Called by itself, the guard checks a finished answer and cannot ask again."""
        tags = getattr(config.get("callbacks"), "tags", ())
        if any(map(_marks_later_step, tags)):
            raise TypeError(MISWIRED)
        once = AnswerRules(self.chain, max_retries=0, fallback=self.rules.fallback)
        given: Step = RunnableLambda(lambda _: value, name=type(self).__name__)
        return GuardedRunnable(given, once).flow(None, config, streaming)

    def _source(self, message: BaseMessage | None) -> Source:
        return "model"


def _marks_later_step(tag: str) -> bool:
    """Whether LangChain gives this tag to a parallel branch, or to a step after the first."""
    return tag.startswith(("seq:step:", "map:key:")) and tag != "seq:step:1"


# `RunnableSequence`'s forms of these read its steps. A guard has none, so it takes `Runnable`'s.
for _name in (
    *("InputType", "OutputType", "get_input_schema", "get_output_schema", "config_specs"),
    *("get_graph", "batch", "abatch", "transform", "atransform"),
):
    setattr(OutputGuard, _name, vars(Runnable)[_name])
