"""Run a node's model calls out of sight, and pass on to callbacks only what has been checked."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import Any, TypeAlias, TypeVar
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, LLMResult
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from pydantic_core import to_jsonable_python

from langguard.core.answers.gate import Gate, Stopped
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.redaction.chunks import add_up
from langguard.core.request import ENCLOSING_TAGS, Request
from langguard.core.run import trace
from langguard.core.run.hidden_call import HiddenCall
from langguard.core.run.trace import ModelRun
from langguard.core.support.messages import as_json, text_of
from langguard.core.support.steps import Call, Steps, adrive, drive
from langguard.host import interception
from langguard.host.callbacks import ask_for_tokens, listening, mute_parsed_warning, wants_tokens

T = TypeVar("T")
Driver: TypeAlias = Callable[..., object]
"""Runs one of the relay's event methods to its end, for a sync or an async caller."""


class Relay(HiddenCall):
    """One attempt at an answer. Its last model call stays open until the verdict.

    Args:
        open_gate: Makes the gate for a model call's tokens. Without it they are not shown.
        callbacks: Handlers of the hidden models themselves.
        late: Announce the calls only with the verdict, because that comes in another node.
    """

    def __init__(
        self,
        chain: GuardrailList,
        request: Request,
        open_gate: Callable[[str | None], Steps[Gate | None]] | None = None,
        callbacks: Sequence[BaseCallbackHandler] = (),
        *,
        late: bool = False,
    ) -> None:
        super().__init__(request.config, self._write, listens=False)
        others = interception.stand_in.get()
        if request.shown is not None and others is not None and others.only_hides:
            self.context.run(interception.stand_in.set, None)
        if request.shown:
            configurable = self.config["configurable"]
            configurable[ENCLOSING_TAGS] = (*configurable.get(ENCLOSING_TAGS, ()), request.shown)
        if callbacks:
            self.outer = merge_configs(self.outer, {"callbacks": list(callbacks)})
        self.heard = listening(self.outer)
        """Whether any callback handler or tracer listens to the caller."""
        self._chain = chain
        self._request = request
        self._late = late
        self._open_gate = open_gate if self.heard else None
        self._outer_context = copy_context()
        self._over = False
        mute_parsed_warning()
        self.held_events: list[Callable[[], None]] = []
        """Custom stream events that quote the draft. They go out if it is accepted as it is."""

    @property
    def replies(self) -> list[AIMessage]:
        return [run.reply for run in self.runs.values() if run.reply]

    @property
    def last(self) -> ModelRun | None:
        return next(reversed(self.runs.values()), None)

    @property
    def has_open_calls(self) -> bool:
        return self.heard and not self._late

    def written(self) -> list[str]:
        """All that the models have written so far."""
        texts = ["".join(run.tokens) for run in list(self.runs.values())]
        for reply in self.replies:
            texts += [text_of(reply), *(as_json(call["args"]) for call in reply.tool_calls)]
        return texts

    def listening_to(self, call: Call, listens: bool) -> Call:
        """`call` in the hidden context. With `listens`, the relay gets its models' callbacks."""

        def under(driver: Driver, work: Callable[[], T]) -> T:
            self.listeners.append(_Handler(self, driver if self.heard else _driven))
            return work()

        run, arun, *_ = call
        if listens:
            run = run and partial(under, _driven, run)
            arun = arun and partial(under, _awaited, arun)
        return Call(run, arun, context=self.context)

    def finish(self) -> None:
        self._over = True
        self.count(self.replies)

    def close(self, config: RunnableConfig, accepted: AIMessage | None = None) -> Steps[None]:
        """End the calls that are still open. The last one shows `accepted`."""
        if self._late:
            self.outer = config
            self._outer_context = copy_context()
        if not self.heard:
            return
        for run in list(self.runs.values()):
            yield from self._open(run)
            # A run that has streamed ends with those words, or readers would be sent others too.
            said = run.gate.released if run.gate else ()
            same = accepted and said and said[0].id == accepted.id
            shown = accepted if same or (run is self.last and not said) else None
            yield from run.close(shown or (add_up(said) if said else None))

    def _open(self, run: ModelRun) -> Steps[None]:
        if not run.is_over:
            # Any later prompt may quote a draft.
            first = run is next(iter(self.runs.values())) and not self._request.attempt
            prompt = list(run.prompt if first else self._request.history)
            try:
                prompt = self._chain.redact_now(self.run_context.conceal(prompt))
            except Exception:  # the check of the answer meets the same error, and reports it
                prompt = []
            tags = [] if run.gate else [trace.NO_STREAM]
            yield from run.open(self.outer, prompt, tags, self._outer_context)

    def started(
        self,
        serialized: dict[str, object],
        prompts: list[list[BaseMessage]],
        *,
        run_id: UUID,
        parent_run_id: UUID | None,
        **details: Any,
    ) -> Steps[None]:
        earlier = [run for run in self.runs.values() if run.reply]
        self.runs[run_id] = run = ModelRun(serialized, prompts[0], {**details, "run_id": run_id})
        if self._open_gate:
            run.gate = yield from self._open_gate(
                (details.get("metadata") or {}).get("ls_provider")
            )
        if self.heard and not self._late:
            for each in earlier:
                said = each.gate and each.gate.released
                yield from each.close(add_up(said) if said else None)
            yield from self._open(run)

    def token(
        self, token: object, *, run_id: UUID, chunk: object = None, **_: object
    ) -> Steps[None]:
        if self._over:  # cancelled, and only this can stop a model on a thread
            raise Stopped
        if (run := self.runs.get(run_id)) and isinstance(chunk, ChatGenerationChunk):
            run.tokens.append(chunk.text)
            if run.gate:
                yield from run.send((yield from run.gate.feed(chunk.message)))

    def ended(self, response: LLMResult, *, run_id: UUID, **_: object) -> Steps[None]:
        self.on_llm_end(response, run_id=run_id)
        if (run := self.runs.get(run_id)) and run.gate and run.reply:
            if not run.gate.written and wants_tokens(self.outer):  # the model cannot stream
                yield from run.send((yield from run.gate.feed(run.reply)))
            yield from run.send(run.gate.end())

    def failed(self, error: BaseException, *, run_id: UUID, **_: object) -> Steps[None]:
        run = self.runs.get(run_id)
        if run and self.heard and not (run.gate and run.gate.verdict is not None):
            yield from self._open(run)
            # Only the type: the user's code may yet catch the error, so it stays as it is.
            yield from run.fail(RuntimeError(f"the model call raised {type(error).__name__}"))

    def _write(self, event: object, write: Callable[[object], None]) -> None:
        written = [text for text in self.written() if text]
        if written and _quotes(to_jsonable_python(event, fallback=str), written):
            self.held_events.append(lambda: write(self._chain.redact_now(event)))
        else:
            write(self._chain.redact_now(event))


def _quotes(value: object, written: list[str]) -> bool:
    if isinstance(value, str):
        return bool(value) and any(value in text or text in value for text in written)
    items = value.values() if isinstance(value, dict) else value if type(value) is list else ()
    return any(_quotes(item, written) for item in items)


class _Handler(BaseCallbackHandler):
    """Forwards a model's callbacks to the relay. `driver` makes them sync or async."""

    run_inline = True

    def __init__(self, relay: Relay, driver: Driver) -> None:
        events = "on_chat_model_start", "on_llm_new_token", "on_llm_end", "on_llm_error"
        methods = relay.started, relay.token, relay.ended, relay.failed
        vars(self).update(zip(events, (partial(driver, each) for each in methods), strict=True))
        if wants_tokens(relay.outer):
            ask_for_tokens(self)


def _driven(method: Callable[..., Steps[None]], *args: object, **kwargs: object) -> None:
    drive(method(*args, **kwargs))


async def _awaited(method: Callable[..., Steps[None]], *args: object, **kwargs: object) -> None:
    with suppress(Stopped):  # LangChain cannot pass it on, and a task can be cancelled instead
        await adrive(method(*args, **kwargs))
