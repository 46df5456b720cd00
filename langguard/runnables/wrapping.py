"""Find the model in a runnable, and put the guarded one in its place."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from langchain_core.output_parsers import BaseLLMOutputParser
from langchain_core.prompts import BasePromptTemplate
from langchain_core.runnables import (
    RunnableBinding,
    RunnableLambda,
    RunnableParallel,
    RunnableSequence,
)

from langguard.core.answers.answer_rules import AnswerRules
from langguard.core.support.models import chat_model_in, is_structured
from langguard.host import private
from langguard.runnables.base import Step
from langguard.runnables.guarded_model import GuardedModel
from langguard.runnables.guarded_runnable import GuardedRunnable
from langguard.runnables.parsed import ParsedOutput
from langguard.runnables.pipe import ChecksInput, Pipe


def wrap(runnable: Step, rules: AnswerRules, **fields: object) -> Step:
    """Guard the model in `runnable`, or all of it if it shows none.

    `fields` may give a subclass of `GuardedModel` as `kind`, and that subclass's own fields.
    """
    return _swapped(runnable, rules, **fields) or GuardedRunnable(runnable, rules)


def pipe(steps: Sequence[Step], rules: AnswerRules, **fields: object) -> Pipe:
    """`steps | output_guard`."""
    for index in reversed(range(len(steps))):
        if guarded := _swapped(steps[index], rules, **fields):
            if stray := _stray_step(steps[index], steps[index + 1 :]):
                raise TypeError(
                    f"only output parsers may stand between the model and an output guard, and "
                    f"{stray.get_name()} is not one. Move it after the guard, or guard all of it "
                    f"with output_guard.wrap(chain)."
                )
            return Pipe(*steps[:index], guarded, *steps[index + 1 :])
    # Any of the remaining steps may be calling a model, so all of them are hidden.
    first = max((i + 1 for i, step in enumerate(steps) if isinstance(step, ChecksInput)), default=0)
    while first < len(steps) and isinstance(steps[first], BasePromptTemplate):
        first += 1
    if not (hidden := steps[first:]):
        raise TypeError("an output guard needs a model before it: input_guard | llm | output_guard")
    whole = hidden[0] if len(hidden) == 1 else RunnableSequence(*hidden)
    return Pipe(*steps[:first], GuardedRunnable(whole, rules))


def _swapped(step: Step, rules: AnswerRules, **fields: Any) -> Step | None:
    """`step` with a guarded model in place of its model, or `None` if it shows no model."""
    if isinstance(step, RunnableBinding):
        # The binding stays outside, so that its tools, tags and callbacks show in traces.
        bound = _swapped(step.bound, rules, **fields)
        return step.model_copy(update={"bound": bound}) if bound else None
    if chat_model_in(step):
        # Retries and fallbacks stay inside, or they would repeat a blocked call.
        kind: type[GuardedModel] = fields.get("kind", GuardedModel)
        return kind.around(step, rules, partial(wrap, rules=rules, **fields), fields)
    if raw := _raw_branch(step):
        return RunnableParallel(raw=wrap(raw, rules, **fields))
    if isinstance(step, RunnableSequence | Pipe):
        try:
            return pipe(step.steps, rules, **fields)
        except TypeError:
            return GuardedRunnable(step, rules)
    return None


def _raw_branch(step: Step) -> Step | None:
    """The model of `with_structured_output(include_raw=True)`."""
    if not isinstance(step, RunnableParallel):
        return None
    branches: Mapping[str, Step] = private(step, "steps__")
    if branches.keys() == {"raw"} and is_structured(branches["raw"]):
        return branches["raw"]
    return None


def _stray_step(model: Step, following: Sequence[Step]) -> Step | None:
    """The first step after the model that is not an output parser."""
    if is_structured(_raw_branch(model) or model):
        following = following[1:]  # the provider's own parser, which has no common base class
    return next((step for step in following if not _is_parser(step)), None)


def _is_parser(step: Step) -> bool:
    if isinstance(step, RunnableBinding):
        return _is_parser(step.bound)
    if isinstance(step, RunnableLambda):  # older OpenAI clients parse in two steps
        function = getattr(step, "func", None)
        module = str(getattr(getattr(function, "func", function), "__module__", ""))
        return module.startswith("langchain_openai.")
    return isinstance(step, BaseLLMOutputParser | ParsedOutput)
