"""A sequence with guards in it."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig, RunnableSequence
from langchain_core.runnables.base import coerce_to_runnable
from langchain_core.runnables.graph import Graph
from langchain_core.runnables.utils import ConfigurableFieldSpec
from langchain_core.utils.pydantic import TypeBaseModel

from langguard.core.answers.answer_rules import Fallback, refusal
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.errors import InputBlocked
from langguard.core.inputs.input_check import InputCheck
from langguard.core.redaction.chunks import add_up
from langguard.core.request import REQUEST_KEY, configured, request_in
from langguard.core.run import trace
from langguard.core.run.context import RunContext
from langguard.core.support.messages import as_chunk, text_of
from langguard.core.support.models import bound_keywords, chat_model_in, is_structured
from langguard.core.support.shapes import documents_in
from langguard.core.support.steps import Call, Flow, Steps, each_item
from langguard.core.verdict import Verdict
from langguard.host.callbacks import listening
from langguard.host.tasks import is_graph
from langguard.runnables.base import FlowRunnable, HidesInput, Step
from langguard.runnables.guarded_model import GuardedModel
from langguard.runnables.guarded_runnable import GuardedRunnable
from langguard.runnables.pipe_operator import MISWIRED, PipeTarget, holds_output_guard
from langguard.runnables.structured import as_structured


class _Pipes(HidesInput, FlowRunnable):
    """Makes `|` build a `Pipe` rather than a `RunnableSequence`."""

    def __or__(self, other: Any) -> Any:
        if isinstance(other, PipeTarget):
            return other.attach(_steps_of(self))
        return Pipe(self, other)

    def __ror__(self, other: Any) -> Any:
        return Pipe(other, self)

    def pipe(self, *others: object, name: str | None = None) -> Any:
        result: Any = self
        for other in others:
            result = result | other
        return result.with_config(run_name=name) if name else result


class ChecksInput(_Pipes):
    """What a pipe needs of an input guard."""

    chain: GuardrailList
    fallback: Fallback | None
    variables: Collection[str] | None

    def screen(
        self, value: object, config: RunnableConfig, *, of_state: bool = False
    ) -> Steps[tuple[object, Verdict]]:
        """The checked value and the verdict. `of_state` says that it is a graph's input."""
        checking = InputCheck(self.chain, request_in(config), self.variables)
        if of_state and isinstance(value, Mapping):
            return (yield from checking.variables(value, of_state=True)), checking.verdict
        return (yield from checking.any(value)), checking.verdict


class Pipe(_Pipes):
    """Makes its steps one request: one audit record, and one set of placeholders.

    The documents that pass by are shown to later guardrails. Unlike LangChain's sequence it can
    stop early with a fallback, and its own trace has the input as the guard left it.
    """

    name = "GuardedPipe"
    owns_placeholders = True

    def __init__(self, *steps: object) -> None:
        self.steps = [inner for step in steps for inner in _steps_of(step)]
        if any(map(holds_output_guard, self.steps[1:])):
            raise TypeError(MISWIRED)
        guards = [i for i, step in enumerate(self.steps) if isinstance(step, ChecksInput)]
        models = [i for i, step in enumerate(self.steps) if _answers(step)]
        self._models = models
        ends_in_guard = bool(models) and guards[-1:] == [len(self.steps) - 1]
        model = chat_model_in(self.steps[models[-1]]) if ends_in_guard else None
        self._exposes_model = model is not None and not isinstance(model, GuardedModel)
        # Streaming starts at the last model, and never before the last input guard has finished.
        self._streams_from = max(models[-1:] + [index + 1 for index in guards[-1:]], default=0)
        # Keywords go to the first step that can use them, so `stream_mode` reaches a graph.
        self._takes_kwargs = next((i for i in range(len(self.steps)) if i not in guards), 0)

    @property
    def InputType(self) -> type[object]:
        return self.steps[self._takes_kwargs].InputType

    @property
    def OutputType(self) -> type[object]:
        return self.steps[-1].OutputType

    @property
    def config_specs(self) -> list[ConfigurableFieldSpec]:
        return _sequence(self.steps).config_specs

    def get_input_schema(self, config: RunnableConfig | None = None) -> TypeBaseModel:
        return self.steps[self._takes_kwargs].get_input_schema(config)

    def get_output_schema(self, config: RunnableConfig | None = None) -> TypeBaseModel:
        return self.steps[-1].get_output_schema(config)

    def get_graph(self, config: RunnableConfig | None = None) -> Graph:
        return _sequence(self.steps).get_graph(config)

    def __repr__(self) -> str:
        return " | ".join(map(repr, self.steps))

    def serve(
        self, value: object, config: RunnableConfig, streaming: bool, kwargs: dict[str, object]
    ) -> Flow[object]:
        if self._exposes_model:
            raise TypeError("an InputGuard cannot hide a model's answer: end with an OutputGuard")
        # What the trace shows as the input. A leading guard fills it in once it is checked.
        shown = [{} if isinstance(self.steps[0], ChecksInput) else value]
        run = partial(self._run, value, streaming, kwargs, shown)
        return trace.chain_run(config, self.get_name(), shown, run)

    def _run(
        self,
        value: object,
        streaming: bool,
        kwargs: dict[str, object],
        shown: list[object],
        config: RunnableConfig,
    ) -> Flow[object]:
        for index, step in enumerate(self.steps):
            given = kwargs if index == self._takes_kwargs else {}
            if isinstance(step, ChecksInput):
                of_state = any(map(is_graph, self.steps[index + 1 : index + 2]))
                value, verdict = yield from step.screen(value, config, of_state=of_state)
                if not verdict.ok:
                    value = yield from self._fall_back(index, verdict, config, streaming)
                    break
                if index == 0:
                    shown[0] = value
                continue
            if isinstance(value, Mapping):
                config = _with_variables(value, config)
            if streaming and index >= self._streams_from:
                return (yield from _stream(_sequence(self.steps[index:]), value, config, given))
            if isinstance(step, GuardedModel):
                value = yield from step.flow(value, config, False, **given)
            else:
                value = yield Call.method(step, "invoke", value, config, **given)
        if streaming:
            yield value
        return value

    def _fall_back(
        self, index: int, verdict: Verdict, config: RunnableConfig, streaming: bool
    ) -> Steps[object]:
        """Answer with the input guard's fallback, as if the last model had said it."""
        guard = self.steps[index]
        assert isinstance(guard, ChecksInput)
        if guard.fallback is None:
            raise InputBlocked.of(verdict)
        last = max((i for i in self._models if i > index), default=len(self.steps) - 1)
        step = self.steps[last]
        after = last + 1
        rules = getattr(chat_model_in(step) or step, "rules", None)
        parsers = rules.chain.parsers if rules else ()
        message = yield from refusal(verdict, RunContext.of(config), guard.fallback, parsers)
        value: object = message
        if is_graph(step):
            value = {"messages": [message], "status": "blocked"}
        elif is_structured(step):
            value = as_structured(message, verdict, bound_keywords(step))
        elif _gives_text(step):
            value = text_of(message)
        elif after == len(self.steps) and streaming:
            value = as_chunk(message, chunk_position="last")
        for step in self.steps[after:]:
            value = yield Call.method(step, "invoke", value, config)
        return value


def _steps_of(thing: Any) -> list[Step]:
    runnable = coerce_to_runnable(thing)
    return list(runnable.steps) if isinstance(runnable, Pipe | RunnableSequence) else [runnable]


def _answers(step: Step) -> bool:
    return isinstance(step, GuardedRunnable) or chat_model_in(step) is not None


def _gives_text(step: Step) -> bool:
    try:
        return step.OutputType is str
    except TypeError:  # it declares no type
        return False


def _sequence(steps: list[Step]) -> Step:
    return steps[0] if len(steps) == 1 else RunnableSequence(*steps)


def _with_variables(variables: Mapping[str, object], config: RunnableConfig) -> RunnableConfig:
    """A config through which later guardrails see these variables and their documents."""
    known = request_in(config)
    documents = documents_in(variables) or known.documents
    request = known.replace(variables={**known.variables, **variables}, documents=documents)
    return configured(config, {REQUEST_KEY: request})


def _stream(
    step: Step, value: object, config: RunnableConfig, kwargs: dict[str, object]
) -> Flow[object]:
    if isinstance(step, GuardedModel):
        return (yield from step.flow(value, config, True, **kwargs))
    chunks: list[object] = []
    is_traced = listening(config)

    def passing(chunk: object) -> tuple[object]:
        if is_traced:  # only a trace needs the whole output
            chunks.append(chunk)
        return (chunk,)

    yield from each_item(Call.method(step, "stream", value, config, **kwargs), passing)
    return add_up(chunks) if chunks else None
