"""The input guard, and the pipe that it starts."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Unpack

from langchain_core.runnables import Runnable, RunnableConfig, RunnableSequence
from langchain_core.runnables.base import coerce_to_runnable

from langguard.core import trace
from langguard.core.answering import Answering, Fallback
from langguard.core.chain import Chain, GuardrailLike
from langguard.core.errors import InputBlocked
from langguard.core.inputs import Screening, documents_in
from langguard.core.messages import as_chunk, text_of
from langguard.core.run import Run, recorded
from langguard.core.steps import END, Call, Flow, Source, Steps
from langguard.core.verdict import Verdict
from langguard.runnables.attach import MISWIRED, Attaching, holds_output_guard
from langguard.runnables.base import REQUEST_KEY, FlowRunnable, HidesInput, request_in
from langguard.runnables.exchange import join
from langguard.runnables.guard import Guard, GuardOptions
from langguard.runnables.model import GuardedModel
from langguard.runnables.models import chat_model_in
from langguard.runnables.opaque import GuardedRunnable, is_graph
from langguard.runnables.retriever import GuardedRetriever

_NO_FALLBACK = (
    "The fallback needs a pipe that can stop early: one that starts with the input guard, "
    "or ends with an output guard."
)


class _Pipes(HidesInput, FlowRunnable):
    def __or__(self, other: Any) -> Any:
        if isinstance(other, Attaching):
            return other.attach(steps_of(self))
        return Pipe(*steps_of(self), *steps_of(other))

    def __ror__(self, other: Any) -> Any:
        return Pipe(*steps_of(other), *steps_of(self))

    def pipe(self, *others: Any, name: str | None = None) -> Any:
        result: Any = self
        for other in others:
            result = result | other
        return result.with_config(run_name=name) if name else result


class InputGuard(Guard, _Pipes):
    """Checks what goes to a model, and returns it in the shape that it was given.

    Args:
        guardrails: Guardrails, their classes, or functions from a `Request` to a `Result`.
        fallback: The answer to give instead of raising: text, or a function of the `Verdict`.
        variables: The template variables that hold what the user wrote. By default, all that
            are text. The others are still redacted.
    """

    def __init__(
        self,
        *guardrails: GuardrailLike,
        fallback: Fallback | None = None,
        variables: Collection[str] | None = None,
        **options: Unpack[GuardOptions],
    ) -> None:
        self.chain = Chain(guardrails, **options)
        self.fallback = fallback
        self.variables = {variables} if isinstance(variables, str) else variables

    def wrap(self, retriever: Any) -> GuardedRetriever:
        """Guard a retriever, or a function that returns documents. Traces show what is kept."""
        return GuardedRetriever(coerce_to_runnable(retriever), self.chain)

    def screen(self, value: Any, config: RunnableConfig, run: Run) -> Steps[tuple[Any, Verdict]]:
        run.audit_to(self.chain.sinks)
        screening = Screening(self.chain, run, request_in(config), self.variables)
        return (yield from screening.screen(value)), screening.verdict

    def flow(self, value: Any, config: RunnableConfig, streaming: bool, **kwargs: Any) -> Flow[Any]:
        passed: list[Any] = []

        def screen(config: RunnableConfig, run: Run) -> Flow[Any]:
            screened, verdict = yield from self.screen(value, config, run)
            if not verdict.ok:
                error = InputBlocked.of(verdict)
                if self.fallback is not None:
                    error.add_note(_NO_FALLBACK)
                raise error
            passed.append(screened)
            if streaming:
                yield screened
            return screened

        return recorded(
            config,
            lambda run: trace.chain_run(
                config, self.get_name(), lambda: next(iter(passed), {}), lambda c: screen(c, run)
            ),
        )


class Pipe(_Pipes):
    """A sequence with guards in it.

    It makes them one request: one audit record, one set of placeholders, and the documents that
    pass by are shown to later guardrails. Unlike LangChain's sequence it can stop early with a
    fallback, and its own trace has the input as the guard left it.
    """

    name = "GuardedPipe"

    def __init__(self, *steps: Runnable[Any, Any]) -> None:
        self.steps = [inner for step in steps for inner in steps_of(step)]
        if any(map(holds_output_guard, self.steps[1:])):
            raise TypeError(MISWIRED)
        guards = [i for i, step in enumerate(self.steps) if isinstance(step, InputGuard)]
        models = [i for i, step in enumerate(self.steps) if _answers(step)]
        self._models = models
        ends_in_guard = bool(models) and guards[-1:] == [len(self.steps) - 1]
        model = chat_model_in(self.steps[models[-1]]) if ends_in_guard else None
        self._exposed = model is not None and not isinstance(model, GuardedModel)
        self._streams_from = max(models[-1:] + [index + 1 for index in guards[-1:]], default=0)
        # Keywords go to the first step that can use them, so `stream_mode` reaches a graph.
        self._takes_kwargs = next((i for i in range(len(self.steps)) if i not in guards), 0)

    @property
    def InputType(self) -> Any:
        return self.steps[self._takes_kwargs].InputType

    @property
    def OutputType(self) -> Any:
        return self.steps[-1].OutputType

    @property
    def config_specs(self) -> list[Any]:
        return _sequence(self.steps).config_specs

    def get_input_schema(self, config: RunnableConfig | None = None) -> Any:
        return self.steps[self._takes_kwargs].get_input_schema(config)

    def get_output_schema(self, config: RunnableConfig | None = None) -> Any:
        return self.steps[-1].get_output_schema(config)

    def get_graph(self, config: RunnableConfig | None = None) -> Any:
        return _sequence(self.steps).get_graph(config)

    def __repr__(self) -> str:
        return " | ".join(map(repr, self.steps))

    def flow(self, value: Any, config: RunnableConfig, streaming: bool, **kwargs: Any) -> Flow[Any]:
        if self._exposed:
            raise TypeError("an InputGuard cannot hide a model's answer: end with an OutputGuard")
        own = Run.shared(config) is None
        shown = [{} if isinstance(self.steps[0], InputGuard) else value]

        def traced(run: Run) -> Flow[Any]:
            try:
                return (
                    yield from trace.chain_run(
                        run.share(config) if own else config,
                        self.get_name(),
                        lambda: shown[0],
                        lambda child: self._run(value, child, run, streaming, kwargs, shown),
                    )
                )
            finally:
                if own:
                    run.forget_values()

        return recorded(config, traced)

    def _run(
        self, value: Any, config: RunnableConfig, run: Run, streaming: bool, kwargs: Any, shown: Any
    ) -> Flow[Any]:
        index, steps = 0, self.steps
        while index < len(steps):
            step, given = steps[index], kwargs if index == self._takes_kwargs else {}
            if isinstance(value, Mapping) and not isinstance(step, InputGuard):
                config = _noting(value, config)
            if isinstance(step, InputGuard):
                value, verdict = yield from step.screen(value, config, run)
                if not verdict.ok:
                    return (yield from self._fall_back(index, verdict, config, run, streaming))
                if index == 0:
                    shown[0] = value
            elif streaming and index >= self._streams_from:
                return (yield from _stream(_sequence(steps[index:]), value, config, given))
            elif isinstance(step, GuardedModel) and not step.is_heard(config):
                value = yield from step.flow(value, config, False, **given)
            else:
                value = yield Call.method(step, "invoke", value, config, **given)
            index += 1
        if streaming:
            yield value
        return value

    def _fall_back(
        self, index: int, verdict: Verdict, config: RunnableConfig, run: Run, streaming: bool
    ) -> Flow[Any]:
        """Answer with the input guard's fallback, as if the last model had said it."""
        guard = self.steps[index]
        assert isinstance(guard, InputGuard)
        if guard.fallback is None:
            raise InputBlocked.of(verdict)
        last = max((i for i in self._models if i > index), default=len(self.steps) - 1)
        step, after = self.steps[last], last + 1
        answering = getattr(chat_model_in(step) or step, "answering", Answering(Chain([])))
        value: Any = yield from replace(answering, fallback=guard.fallback).refusal(verdict, run)
        if is_graph(step):
            value = {"messages": [value], "status": "blocked"}
        elif _gives_text(step):
            value = text_of(value)
        elif after == len(self.steps) and streaming:
            value = as_chunk(value, chunk_position="last")
        for step in self.steps[after:]:
            value = yield Call.method(step, "invoke", value, config)
        if streaming:
            yield value
        return value


def steps_of(thing: Any) -> list[Runnable[Any, Any]]:
    runnable = coerce_to_runnable(thing)
    return list(runnable.steps) if isinstance(runnable, Pipe | RunnableSequence) else [runnable]


def _answers(step: Runnable[Any, Any]) -> bool:
    return isinstance(step, GuardedRunnable) or chat_model_in(step) is not None


def _gives_text(step: Runnable[Any, Any]) -> bool:
    try:
        return step.OutputType is str
    except TypeError:  # it declares no type
        return False


def _sequence(steps: list[Runnable[Any, Any]]) -> Runnable[Any, Any]:
    return steps[0] if len(steps) == 1 else RunnableSequence(*steps)


def _noting(variables: Mapping[str, Any], config: RunnableConfig) -> RunnableConfig:
    known = request_in(config)
    documents = documents_in(variables) or known.documents
    request = known.replace(variables={**known.variables, **variables}, documents=documents)
    return {**config, "configurable": {**config["configurable"], REQUEST_KEY: request}}


def _stream(step: Runnable[Any, Any], value: Any, config: RunnableConfig, kwargs: Any) -> Flow[Any]:
    heard = trace.listening(config)
    if isinstance(step, GuardedModel) and not step.is_heard(config):
        return (yield from step.flow(value, config, True, **kwargs))
    source = yield from Source.open(Call.method(step, "stream", value, config, **kwargs))
    chunks, chunk = [], None
    try:
        while (chunk := (yield source.pull)) is not END:
            if heard:
                chunks.append(chunk)
            yield chunk
    finally:
        if chunk is not END:
            yield source.close
    return join(chunks) if chunks else None
