"""Report runs, verdicts and token usage to the caller's callbacks, with no unchecked text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from functools import partial
from inspect import iscoroutinefunction
from typing import Any, TypeVar

from langchain_core.callbacks import BaseRunManager, CallbackManager
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, LLMResult
from langchain_core.runnables.config import (
    RunnableConfig,
    get_async_callback_manager_for_config,
    get_callback_manager_for_config,
    patch_config,
)

from langguard.core.support.messages import as_chunk
from langguard.core.support.steps import Call, Flow, Steps
from langguard.core.verdict import Check
from langguard.host.callbacks import listening, wants_tokens

T = TypeVar("T")

DEFERRED_INPUT = {"input": ""}
"""LangChain's stand-in for an input that is only reported when the run ends."""
VERDICT_EVENT = "langguard.verdict"
NO_STREAM = "nostream"
"""The tag that keeps a model run out of LangGraph's message stream."""
LATER = "__langguard_announce_later"
"""The `configurable` key of a list that takes announcements made before the trace has begun."""


def start(config: RunnableConfig, event: str, *args: object, **kwargs: object) -> Call:
    """Send `event` through a sync or an async callback manager, whichever drives the steps."""
    return Call(
        lambda: getattr(get_callback_manager_for_config(config), event)(*args, **kwargs),
        lambda: getattr(get_async_callback_manager_for_config(config), event)(*args, **kwargs),
    )


def tell(manager: BaseRunManager | None, event: str, *args: object, **kwargs: object) -> Call:
    """Send `event` through the run manager that `start` returned."""
    bound = partial(getattr(manager, event), *args, **kwargs)
    if iscoroutinefunction(bound):
        return Call(None, bound)

    async def at_once() -> None:
        bound()

    return Call(bound, at_once)


def result_of(message: AIMessage) -> LLMResult:
    usage: Mapping[str, object] = message.usage_metadata or {}
    tokens = {
        "prompt_tokens": usage.get("input_tokens", 0),
        "completion_tokens": usage.get("output_tokens", 0),
        "total_tokens": usage.get("total_tokens", 0),
    }
    output = {"token_usage": tokens, "model_name": message.response_metadata.get("model_name")}
    return LLMResult(generations=[[ChatGeneration(message=message)]], llm_output=output)


def emptied(message: AIMessage | None) -> AIMessage:
    """The model's name and token usage, and nothing that it wrote."""
    name = message and message.response_metadata.get("model_name")
    metadata = {"model_name": name} if name else {}
    usage = message.usage_metadata if message else None
    return AIMessage("", usage_metadata=usage, response_metadata=metadata)


@dataclass(eq=False, repr=False)
class ModelRun:
    """A model call that happened out of sight, and its stand-in in the caller's trace."""

    serialized: Mapping[str, object] = field(default_factory=dict)
    prompt: Sequence[BaseMessage] = ()
    details: dict[str, Any] = field(default_factory=dict)
    """The keywords of `on_chat_model_start`."""
    tokens: list[str] = field(default_factory=list)
    reply: AIMessage | None = None
    gate: Any = None
    """The `Gate` that its tokens go through, if they are streamed."""
    is_over: bool = False
    _manager: BaseRunManager | None = None
    _context: Context | None = None

    def open(
        self,
        config: RunnableConfig,
        prompt: Sequence[BaseMessage] = (),
        tags: Sequence[str] = (),
        context: Context | None = None,
    ) -> Steps[None]:
        if self._manager is not None or self.is_over:
            return
        # Tracers read the caller's context, and end a run in the one in which they began it.
        self._context = context.copy() if context else copy_context()
        details = dict(self.details)
        own: RunnableConfig = {
            "tags": [*(details.pop("tags", None) or ()), *tags],
            "metadata": {**config.get("metadata", {}), **(details.pop("metadata", None) or {})},
        }
        begin = start(config | own, "on_chat_model_start", self.serialized, [[*prompt]], **details)
        (self._manager,) = yield begin.within(self._context)

    def send(self, chunks: Iterable[AIMessageChunk]) -> Steps[None]:
        if not self._manager or self.is_over:
            return
        for chunk in chunks:
            token = ChatGenerationChunk(message=chunk)
            yield self._tell("on_llm_new_token", chunk.content, chunk=token)

    def close(self, shown: AIMessage | None = None) -> Steps[None]:
        """End the run with `shown`, and with the tokens that this call took."""
        if self._manager and not self.is_over:
            self.is_over = True
            spent = emptied(self.reply)
            usage = {"usage_metadata": spent.usage_metadata}
            yield self._tell(
                "on_llm_end", result_of(shown.model_copy(update=usage) if shown else spent)
            )

    def fail(self, error: BaseException) -> Steps[None]:
        if self._manager and not self.is_over:
            self.is_over = True
            yield self._tell("on_llm_error", error, response=LLMResult(generations=[]))

    def inside(self, config: RunnableConfig) -> RunnableConfig:
        """`config` for what is to appear under this run, so that a trace stays one tree."""
        run = self._manager
        assert run is not None
        callbacks = CallbackManager([], parent_run_id=run.run_id)
        callbacks.set_handlers(run.handlers)
        callbacks.add_metadata(run.inheritable_metadata)
        return patch_config(config, callbacks=callbacks)

    def _tell(self, event: str, *args: object, **kwargs: object) -> Call:
        return tell(self._manager, event, *args, **kwargs).within(self._context)


def announce_usage(config: RunnableConfig, runs: Sequence[ModelRun], *tags: str) -> Steps[None]:
    """Report hidden model calls as runs with no content, so that their tokens are counted."""
    if runs and not _postponed(config, announce_usage, runs, *tags) and listening(config):
        for run in runs:
            yield from run.open(config, (), [NO_STREAM, *tags])
            yield from run.close()


def announce_answer(config: RunnableConfig, message: AIMessage, node: str | None) -> Steps[None]:
    """Stream a message that no model call has: a held answer, or a refusal."""
    if wants_tokens(config):
        metadata = {"ls_model_name": "langguard", **({"langgraph_node": node} if node else {})}
        run = ModelRun(
            details={"name": "AcceptedAnswer", "metadata": metadata, "invocation_params": {}}
        )
        yield from run.open(config)
        yield from run.send([as_chunk(message, chunk_position="last", usage_metadata=None)])
        yield from run.close(message)


def announce_checks(config: RunnableConfig, checks: Sequence[Check]) -> Steps[None]:
    """Send each verdict as a custom event, and all as one run, since tracers ignore such events."""
    if checks and not _postponed(config, announce_checks, checks) and listening(config):
        verdicts = [{**check._asdict(), "entities": dict(check.entities)} for check in checks]
        context = copy_context()
        name = f"langguard.{checks[0].stage}"
        run = yield start(config, "on_chain_start", None, {}, name=name).within(context)
        inside = patch_config(config, callbacks=run.get_child())
        for verdict in verdicts:
            yield start(inside, "on_custom_event", VERDICT_EVENT, verdict, run_id=run.run_id)
        yield tell(run, "on_chain_end", {"verdicts": verdicts}).within(context)


def _postponed(config: RunnableConfig, announce: Callable[..., Steps[None]], *args: object) -> bool:
    """Keep the announcement for `catch_up`, if the trace has not begun yet."""
    later = config.get("configurable", {}).get(LATER)
    if later is not None:
        later.append((announce, args))
    return later is not None


def catch_up(config: RunnableConfig, later: list[Any]) -> Steps[None]:
    """Make the announcements that were waiting for a run to belong to."""
    while later:
        announce, args = later.pop(0)
        yield from announce(config, *args)


def traced(
    config: RunnableConfig,
    kind: str,
    begin: Call,
    flow: Callable[[RunnableConfig], Flow[T]],
    ending: Callable[[], Mapping[str, object]] = dict,
) -> Flow[T]:
    """Run `flow` inside the run that `begin` starts. `ending` gives keywords for its last event."""
    run = yield begin
    try:
        output = yield from flow(patch_config(config, callbacks=run.get_child()))
    except GeneratorExit:
        raise
    except BaseException as error:
        yield tell(run, f"on_{kind}_error", error, **ending()).within(begin.context)
        raise
    yield tell(run, f"on_{kind}_end", output, **ending()).within(begin.context)
    return output


def chain_run(
    config: RunnableConfig,
    name: str,
    shown: Sequence[object],
    flow: Callable[[RunnableConfig], Flow[T]],
) -> Flow[T]:
    """`flow` as a traced chain. Its input, `shown[0]`, is reported at the end, once checked."""
    if not listening(config):
        return flow(config)
    name = config.get("run_name") or name
    run_id = config.get("run_id")
    begin = start(config, "on_chain_start", None, DEFERRED_INPUT, name=name, run_id=run_id)
    return traced(config, "chain", begin, flow, lambda: {"inputs": shown[0]})
