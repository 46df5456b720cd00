"""A chat model that shows nothing of the model inside it but accepted text."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, closing
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ensure_config, merge_configs
from pydantic import Field, SkipValidation

from langguard.core import steps, trace
from langguard.core.answering import Answering
from langguard.core.run import Run, recorded
from langguard.core.steps import Flow
from langguard.runnables.base import request_in
from langguard.runnables.exchange import Exchange
from langguard.runnables.models import STRUCTURED, chat_model_in, is_structured, silenced

_CALLER = "langguard_caller"


@dataclass(frozen=True, repr=False)
class _Caller:
    """What `BaseChatModel` does not hand on to `_generate`."""

    config: RunnableConfig
    structured: bool


class GuardedModel(BaseChatModel):
    """Made by `OutputGuard.wrap`."""

    original: SkipValidation[Runnable[Any, Any]] = Field(repr=False)
    inner: SkipValidation[Runnable[Any, Any]] = Field(repr=False)
    base: SkipValidation[BaseChatModel]
    answering: SkipValidation[Answering] = Field(repr=False)
    rewrap: SkipValidation[Callable[[Runnable[Any, Any]], Runnable[Any, Any]]] = Field(repr=False)

    @classmethod
    def around(cls, model: Runnable[Any, Any], answering: Answering, rewrap: Any) -> "GuardedModel":
        base = chat_model_in(model)
        assert base is not None
        callbacks: list[BaseCallbackHandler] = []
        return cls(
            original=model,
            inner=silenced(model, callbacks),
            base=base,
            answering=answering,
            rewrap=rewrap,
            callbacks=callbacks or None,
            cache=False,
            output_version=None,
            name=base.get_name(),
            **{field: getattr(base, field) for field in ("tags", "metadata", "profile")},
        )

    def bind_tools(self, tools: Any, *, tool_choice: Any = None, **kwargs: Any) -> Any:
        original: Any = self.original
        return self.rewrap(original.bind_tools(tools, tool_choice=tool_choice, **kwargs))

    def with_structured_output(self, schema: Any = None, **kwargs: Any) -> Any:
        original: Any = self.original
        return self.rewrap(original.with_structured_output(schema, **kwargs))

    def flow(self, value: Any, config: RunnableConfig, streaming: bool, **kwargs: Any) -> Flow[Any]:
        """The call itself, without the callbacks that `BaseChatModel` sends around it."""
        caller = kwargs.pop(_CALLER, None) or _Caller(config, STRUCTURED in kwargs)
        config = caller.config
        if self.callbacks:
            config = merge_configs(config, {"callbacks": self.callbacks})
        request = request_in(config).replace(history=self._convert_input(value).to_messages())
        structured = caller.structured or is_structured(self.inner)
        if kwargs.get("stop") is None:
            kwargs.pop("stop", None)
        kwargs.pop("stream", None)

        def exchange(run: Run) -> Flow[Any]:
            talk = Exchange(self.answering, self.inner, request, run, kwargs, structured=structured)
            return talk.stream() if streaming else talk.reply(streaming=False)

        return recorded(config, exchange)

    def is_heard(self, config: RunnableConfig) -> bool:
        return bool(self.callbacks) or trace.listening(config)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> AIMessage:
        if self.is_heard(config := ensure_config(config)):
            return super().invoke(input, config, **_with_caller(config, kwargs))
        return steps.drive(self.flow(input, config, False, **kwargs))  # type: ignore[no-any-return]

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if self.is_heard(config := ensure_config(config)):
            return await super().ainvoke(input, config, **_with_caller(config, kwargs))
        return await steps.adrive(self.flow(input, config, False, **kwargs))

    def stream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if self.is_heard(config := ensure_config(config)):
            return super().stream(input, config, **_with_caller(config, kwargs))
        return steps.stream(self.flow(input, config, True, **kwargs))

    def astream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if self.is_heard(config := ensure_config(config)):
            return super().astream(input, config, **_with_caller(config, kwargs))
        return steps.astream(self.flow(input, config, True, **kwargs))

    def _chat_model_stream_v3(self, input: Any, config: Any = None, **kwargs: Any) -> Any:
        return super()._chat_model_stream_v3(input, config, **_with_caller(config, kwargs))

    async def _achat_model_stream_v3(self, input: Any, config: Any = None, **kwargs: Any) -> Any:
        return await super()._achat_model_stream_v3(input, config, **_with_caller(config, kwargs))

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return _result(
            steps.drive(self.flow(messages, ensure_config(), False, stop=stop, **kwargs))
        )

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        flow = self.flow(messages, ensure_config(), False, stop=stop, **kwargs)
        return _result(await steps.adrive(flow))

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        flow = self.flow(messages, ensure_config(), True, stop=stop, **kwargs)
        with closing(steps.stream(flow)) as chunks:
            for chunk in chunks:
                yield ChatGenerationChunk(message=chunk)

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        flow = self.flow(messages, ensure_config(), True, stop=stop, **kwargs)
        async with aclosing(steps.astream(flow)) as chunks:
            async for chunk in chunks:
                yield ChatGenerationChunk(message=chunk)

    def _should_stream(self, *, async_api: bool, run_manager: Any = None, **kwargs: Any) -> bool:
        asked = super()._should_stream(async_api=async_api, run_manager=run_manager, **kwargs)
        return asked or getattr(self.base, "streaming", None) is True

    @property
    def config_specs(self) -> list[Any]:
        return self.original.config_specs

    @property
    def model_name(self) -> Any:
        return getattr(self.base, "model_name", None) or getattr(self.base, "model", None)

    @property
    def _llm_type(self) -> str:
        return self.base._llm_type

    def _get_invocation_params(self, stop: list[str] | None = None, **kwargs: Any) -> Any:
        kwargs.pop(_CALLER, None)
        return self.base._get_invocation_params(stop=stop, **kwargs)

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> Any:
        kwargs.pop(_CALLER, None)
        return self.base._get_ls_params(stop=stop, **kwargs)

    def get_num_tokens(self, text: str) -> int:
        return self.base.get_num_tokens(text)

    def get_num_tokens_from_messages(self, messages: list[BaseMessage], tools: Any = None) -> int:
        return self.base.get_num_tokens_from_messages(messages, tools)


def _with_caller(config: RunnableConfig | None, kwargs: dict[str, Any]) -> dict[str, Any]:
    return {_CALLER: _Caller(ensure_config(config), STRUCTURED in kwargs), **kwargs}


def _result(message: AIMessage) -> ChatResult:
    result: Any = trace.result_of(message)
    # LangChain copies `llm_output` into the message's metadata, so only real usage goes there.
    output = result.llm_output if message.usage_metadata else None
    return ChatResult(generations=result.generations[0], llm_output=output)
