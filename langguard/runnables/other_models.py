"""Guards for what is no LangChain chat model: completion and decision models, and SDKs."""

import json
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import copy_context
from typing import Any

from langchain_core.callbacks import AsyncCallbackManager
from langchain_core.language_models import BaseChatModel, BaseLLM, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage
from langchain_core.outputs import (
    ChatGeneration,
    ChatGenerationChunk,
    ChatResult,
    Generation,
    LLMResult,
)
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ensure_config

from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.edges.tags import Tags
from langguard.core.errors import HiddenValueError, InputBlocked
from langguard.core.inputs.input_check import InputCheck
from langguard.core.inputs.prompts import PromptCheck
from langguard.core.request import request_in
from langguard.core.run.context import RunContext
from langguard.core.support.messages import text_of
from langguard.core.support.steps import Call, Steps, adrive, drive
from langguard.host import interception
from langguard.host.parts import completion_prompt_of
from langguard.runnables.base import StepRunnable


class _AsChat(BaseChatModel):
    """A completion model behind the interface that the guards know."""

    llm: BaseLLM

    @property
    def _llm_type(self) -> str:
        return self.llm.get_name()

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **kwargs: Any,
    ) -> ChatResult:
        return _result(self.llm.invoke(_prompt(messages), stop=stop, **kwargs))

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **kwargs: Any,
    ) -> ChatResult:
        return _result(
            await self.llm.ainvoke(_prompt(messages), _async_config(), stop=stop, **kwargs)
        )

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        for text in self.llm.stream(_prompt(messages), stop=stop, **kwargs):
            yield ChatGenerationChunk(message=AIMessageChunk(content=text))

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        async for text in self.llm.astream(_prompt(messages), _async_config(), stop=stop, **kwargs):
            yield ChatGenerationChunk(message=AIMessageChunk(content=text))


def _async_config() -> RunnableConfig:
    """`BaseLLM.agenerate` cannot take the empty list of callbacks that a hidden call has."""
    return RunnableConfig(callbacks=AsyncCallbackManager([]))


def _prompt(messages: list[BaseMessage]) -> str:
    return "\n\n".join(map(text_of, messages))  # a reprompt adds messages


def _result(text: str) -> ChatResult:
    return ChatResult(generations=[ChatGeneration(message=AIMessage(text))])


class GuardedCompletions:
    """Takes a completion model's calls. `guard` gives the guarded form of a chat model."""

    def __init__(
        self,
        llm: BaseLLM,
        guard: Callable[[BaseChatModel], Runnable[LanguageModelInput, AIMessage]],
    ) -> None:
        self._llm = llm
        # LangGraph streams no completion model's tokens as messages.
        self._model = guard(_AsChat(llm=llm, name=llm.get_name(), tags=["nostream"]))

    def invoke(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: object
    ) -> str:
        return text_of(self._model.invoke(self._text(input), config, **kwargs))

    async def ainvoke(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: object
    ) -> str:
        return text_of(await self._model.ainvoke(self._text(input), config, **kwargs))

    def stream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: object
    ) -> Iterator[str]:
        chunks = self._model.stream(self._text(input), config, **kwargs)
        return filter(None, map(text_of, chunks))

    async def astream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: object
    ) -> AsyncIterator[str]:
        async for chunk in self._model.astream(self._text(input), config, **kwargs):
            if text := text_of(chunk):
                yield text

    def generate(self, *args: Any, **kwargs: Any) -> LLMResult:
        return drive(self._generate(*args, **kwargs))

    async def agenerate(self, *args: Any, **kwargs: Any) -> LLMResult:
        return await adrive(self._generate(*args, **kwargs))

    def _generate(
        self,
        prompts: list[str],
        stop: list[str] | None = None,
        callbacks: object = None,
        **kwargs: object,
    ) -> Steps[LLMResult]:
        for name in "tags", "metadata", "run_name", "run_id":
            kwargs.pop(name, None)
        generations: list[list[Generation]] = []
        for prompt in prompts:
            text = yield Call.method(self, "invoke", prompt, stop=stop, **kwargs)
            generations.append([Generation(text=text)])
        return LLMResult(generations=generations)

    def _text(self, given: LanguageModelInput) -> str:
        return completion_prompt_of(self._llm, given)


class GuardedDecisions(StepRunnable):
    """A decision model answers with labels and numbers, so only what it is sent needs a guard."""

    def __init__(self, model: object, chain: GuardrailList, run_context: RunContext) -> None:
        self._model = model
        self._chain = chain
        self._run_context = run_context

    def serve(self, value: Any, config: RunnableConfig) -> Steps[object]:
        chain = self._chain
        request = request_in(self._run_context.share(ensure_config(config))).replace(source="tool")
        checking = InputCheck(chain, request)
        brought = PromptCheck(chain, request)
        (state,) = (yield from checking.redact([value["state"]])) or [None]
        if isinstance(state, str):
            state = text_of((yield from brought.messages([HumanMessage(state)]))[0])
        verdict = checking.verdict if brought.broken is None else brought.broken
        if not verdict.ok:
            raise InputBlocked.of(verdict)
        asked = {**value, "state": state}
        tags = Tags()
        if (edges := self._run_context.edges) is not None:
            asked = edges.for_model(tags, detects=True)(asked)
        context = copy_context()
        context.run(interception.stand_in.set, None)
        decided = yield Call.method(self._model, "invoke", asked, config).within(context)
        return tags.restore(decided)


def check_sdk_call(body: bytes, run_context: RunContext, caller: str | None) -> None:
    """Stop a chat request that code makes through a provider's SDK, if it holds a hidden value."""
    edges = run_context.edges
    if edges is None or run_context.is_over or not edges.ledger:
        return
    if found := edges.values_in(json.loads(body)):
        kinds = ", ".join(sorted({each.entity for each in found}))
        name = caller or ensure_config()["metadata"].get("langgraph_node", "the node")
        raise HiddenValueError(
            f"{name} calls a model through its provider's own SDK, and would send it values that "
            f"are hidden from models ({kinds}). Keep them from that code with "
            f"protect(..., conceal=[{name!r}]), or call a LangChain chat model"
        )
