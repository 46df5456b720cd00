"""Tell callbacks what may be told: runs, verdicts and token usage."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.globals import get_debug
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables.config import (
    RunnableConfig,
    get_async_callback_manager_for_config,
    get_callback_manager_for_config,
    patch_config,
)
from langchain_core.tracers import context as tracers

from langguard.core.steps import Call, Flow, Steps
from langguard.core.verdict import Check

T = TypeVar("T")

DEFERRED_INPUT = {"input": ""}
"""LangChain's stand-in for an input that is only reported when the run ends."""
VERDICT_EVENT = "langguard.verdict"
NO_STREAM = "nostream"
"""The tag that keeps a model run out of LangGraph's message stream."""


def handlers_of(config: RunnableConfig) -> list[BaseCallbackHandler]:
    callbacks = config.get("callbacks")
    return callbacks if isinstance(callbacks, list) else callbacks.handlers if callbacks else []


def listening(config: RunnableConfig) -> bool:
    """Whether anyone would hear a callback. If not, their whole cost can be saved."""
    if handlers_of(config) or get_debug():
        return True
    for variable, _, _, environment_name in tracers._configure_hooks:
        if environment_name or variable.get() is not None:
            return True
    return bool(tracers._tracing_v2_is_enabled())


def start(config: RunnableConfig, event: str, *args: Any, **kwargs: Any) -> Call:
    """Send `event` through a sync or an async callback manager, whichever drives the steps."""
    return Call(
        lambda: getattr(get_callback_manager_for_config(config), event)(*args, **kwargs),
        lambda: getattr(get_async_callback_manager_for_config(config), event)(*args, **kwargs),
    )


def tell(manager: Any, event: str, *args: Any, **kwargs: Any) -> Call:
    """Send `event` through the run manager that `start` returned."""
    bound = partial(getattr(manager, event), *args, **kwargs)
    return Call(bound, bound)


def result_of(message: AIMessage) -> LLMResult:
    usage: Any = message.usage_metadata or {}
    tokens = {
        "prompt_tokens": usage.get("input_tokens", 0),
        "completion_tokens": usage.get("output_tokens", 0),
        "total_tokens": usage.get("total_tokens", 0),
    }
    output = {"token_usage": tokens, "model_name": message.response_metadata.get("model_name")}
    return LLMResult(generations=[[ChatGeneration(message=message)]], llm_output=output)


def emptied(message: AIMessage) -> AIMessage:
    """The model's name and token usage, and nothing that it wrote."""
    name = message.response_metadata.get("model_name")
    metadata = {"model_name": name} if name else {}
    return AIMessage("", usage_metadata=message.usage_metadata, response_metadata=metadata)


def announce_usage(config: RunnableConfig, name: str, messages: Iterable[AIMessage]) -> Steps[None]:
    """Report hidden model calls as runs with no content, so that their tokens are counted."""
    if listening(config):
        quiet: RunnableConfig = {**config, "tags": [*config.get("tags", ()), NO_STREAM]}
        for message in messages:
            (run,) = yield start(quiet, "on_chat_model_start", {}, [[]], name=name)
            yield tell(run, "on_llm_end", result_of(emptied(message)))


def announce_checks(config: RunnableConfig, checks: Iterable[Check]) -> Steps[None]:
    """Send each guardrail's verdict as a custom event of the enclosing run."""
    if listening(config):
        parent = getattr(config.get("callbacks"), "parent_run_id", None)
        for check in checks:
            yield start(config, "on_custom_event", VERDICT_EVENT, check._asdict(), run_id=parent)


class Replies(BaseCallbackHandler):
    """Collects what the models in a hidden call answered."""

    run_inline = True

    def __init__(self) -> None:
        self.messages: list[AIMessage] = []

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        for generations in response.generations:
            first = generations[0] if generations else None
            if isinstance(first, ChatGeneration) and isinstance(first.message, AIMessage):
                self.messages.append(first.message)


def chain_run(
    config: RunnableConfig,
    name: str,
    shown_input: Callable[[], Any],
    flow: Callable[[RunnableConfig], Flow[T]],
) -> Flow[T]:
    """Run `flow` as a traced chain. Its input is reported at the end, once it has been checked."""
    if not listening(config):
        return (yield from flow(config))
    name, run_id = config.get("run_name") or name, config.get("run_id")
    run = yield start(config, "on_chain_start", None, DEFERRED_INPUT, name=name, run_id=run_id)
    try:
        output = yield from flow(patch_config(config, callbacks=run.get_child()))
    except GeneratorExit:
        raise
    except BaseException as error:
        yield tell(run, "on_chain_error", error, inputs=shown_input())
        raise
    yield tell(run, "on_chain_end", output, inputs=shown_input())
    return output
