"""A chat model that shows nothing of the model inside it but accepted text."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, closing
from functools import partial
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ensure_config
from langchain_core.tools import StructuredTool
from pydantic import Field, SkipValidation

from langguard.core.answers.answer import Answer
from langguard.core.answers.answer_rules import AnswerRules
from langguard.core.checks.tool_calls import placeholder_check
from langguard.core.errors import OutputBlocked
from langguard.core.request import Request, configured, request_in
from langguard.core.run import trace
from langguard.core.run.context import in_run_context
from langguard.core.run.trace import ModelRun
from langguard.core.support import steps
from langguard.core.support.messages import as_chunk, without_stray_refusals
from langguard.core.support.models import (
    bound_keywords,
    chat_model_in,
    own_callbacks,
    uncached,
    with_settings,
)
from langguard.core.support.shapes import Draft
from langguard.core.support.steps import Call, Flow, Steps
from langguard.core.verdict import Failure, Verdict
from langguard.host.callbacks import listening, wants_tokens
from langguard.host.interception import AlreadyGuards
from langguard.host.parts import can_stream, model_details, prompt_of, structured_keyword
from langguard.runnables.base import FlowRunnable
from langguard.runnables.structured import as_response_format, as_structured, is_model_class

_CONFIG, _ANNOUNCES = "langguard_config", "langguard_announces"


class GuardedModel(FlowRunnable, BaseChatModel, AlreadyGuards):
    """Made by `OutputGuard.wrap`. In a trace it is one call, however many drafts it took."""

    inner: SkipValidation[Runnable[Any, Any]] = Field(repr=False)
    base: SkipValidation[BaseChatModel]
    rules: SkipValidation[AnswerRules] = Field(repr=False)
    rewrap: SkipValidation[Callable[..., Runnable[Any, Any]]] = Field(repr=False)
    answer_tools: frozenset[str] = frozenset()
    """The tools through which an agent takes its structured response."""

    @classmethod
    def around(cls, model: Any, rules: AnswerRules, rewrap: Any, fields: Mapping[str, Any]) -> Self:
        base = chat_model_in(model)
        assert base is not None
        return cls(
            inner=model,
            base=base,
            rules=rules,
            rewrap=rewrap,
            callbacks=own_callbacks(model) or None,
            cache=False,
            output_version=None,
            name=base.get_name(),
            **{field: getattr(base, field) for field in ("tags", "metadata", "profile")},
            **{field: value for field, value in fields.items() if field != "kind"},
        )

    def bind_tools(self, tools: Any, *, tool_choice: Any = None, **kwargs: Any) -> Any:
        inner: Any = self.inner
        idle = (t.name for t in tools if type(t) is StructuredTool and not (t.func or t.coroutine))
        bound = inner.bind_tools(tools, tool_choice=tool_choice, **kwargs)
        return self.rewrap(bound, answer_tools=frozenset(idle))

    def with_structured_output(self, schema: Any = None, **kwargs: Any) -> Any:
        inner: Any = self.inner
        return self.rewrap(inner.with_structured_output(schema, **kwargs))

    def begin(self, request: Request) -> Steps[Answer]:
        """The answer to `request.history`. If it already has a verdict, no model is called."""
        answer = Answer(self.rules, request, placeholder_check(request.config))
        try:
            for restorer in answer.chain.restorers:  # earlier answers hold what it restored
                yield from request.run_context.vaults.open(restorer)
        except Exception as error:
            why = f"the guardrail is broken: it raised {type(error).__name__}"
            answer.verdict = Verdict("block", "", failures=(Failure("restore", why, "error"),))
        history = request.run_context.conceal(without_stray_refusals(request.history))
        answer.revise(history=history if answer.verdict is None else [])
        return answer

    def decide(self, answer: Answer, write: Callable[[], Flow[Draft]]) -> Flow[Verdict]:
        return answer.loop(write)

    def raises(self, answer: Answer) -> bool:
        """Whether a block is an exception, rather than a refusal."""
        return answer.raises

    def hidden(self, answer: Answer) -> None:
        """Called as each draft's hidden call is about to be made."""

    def hand_back(self, verdict: Verdict, message: AIMessage) -> None:
        """Called with the answer or the refusal, before the caller has all of it."""

    def in_request(self, config: RunnableConfig) -> RunnableConfig:
        return config

    def serve(self, value: Any, config: RunnableConfig, streaming: bool, kwargs: Any) -> Flow[Any]:
        later: list[Any] = []
        heard = kwargs.pop(_ANNOUNCES, True) and listening(config)
        request = request_in(configured(config, {trace.LATER: later}) if heard else config)
        answer = yield from self.begin(request.replace(history=prompt_of(self, value)))
        if not heard:
            return (yield from self._reply(answer, streaming, kwargs))
        serialized, details = model_details(self.base, kwargs)
        details |= {"run_id": config.get("run_id"), "tags": [*config["tags"], *(self.tags or ())]}
        run = ModelRun(serialized, (), details | {"name": config.get("run_name") or self.name})
        yield from run.open(config, answer.request.history)
        answer.revise(config=run.inside(config))
        yield from trace.catch_up(answer.request.config, later)
        wanted = wants_tokens(config) or getattr(self.base, "streaming", None) is True
        wanted = wanted and can_stream(self.base)

        def show(chunk: Any) -> Flow[None]:
            yield from run.send([chunk])
            yield from [chunk] * streaming

        try:
            replying = self._reply(answer, streaming or wanted, kwargs, run)
            return (yield from steps.passed_through(replying, show))
        except GeneratorExit:
            raise
        except BaseException as error:
            run.reply = answer.with_usage(AIMessage(""))
            yield from run.close() if run.reply.usage_metadata else run.fail(error)
            raise

    def _reply(
        self, answer: Answer, streaming: bool, kwargs: Any, run: ModelRun | None = None
    ) -> Flow[AIMessage]:
        kwargs = {k: v for k, v in kwargs.items() if k != "stream" and (k != "stop" or v)}
        asked = bound_keywords(self.inner) | kwargs
        structured = structured_keyword() in asked
        structured |= 0 < len(kwargs.get("tools") or ()) <= len(self.answer_tools)
        restores = answer.restores
        if (structured or self.answer_tools) and restores:
            answer.may_stream = False
        schema: Any = kwargs.get("response_format")
        if is_model_class(schema) and (answer.chain.parsers or restores):
            kwargs["response_format"] = as_response_format(schema)  # or OpenAI's client validates

        # A fallback model can take over an answer that is held only if that is not streamed.
        live = streaming and (answer.may_stream or self.inner is self.base)

        provider = self._get_ls_params().get("ls_provider") if live else None

        def write() -> Flow[Draft]:
            model, settings = with_settings(uncached(self.inner), answer.settings)

            def call(method: str, config: RunnableConfig) -> Call:
                self.hidden(answer)
                return Call.method(model, method, answer.prompt(), config, **kwargs | settings)

            draft = Draft.of(
                (yield from answer.call_directly(call, live, announce=False, provider=provider))
            )
            calls: list[ToolCall] = getattr(draft.messages[0], "tool_calls", [])
            chosen = (call for call in calls if structured or call["name"] in self.answer_tools)
            draft.answer_call = next(chosen, None)
            return draft

        verdict = answer.verdict
        if verdict is None:
            verdict = yield from self.decide(answer, write)
        if not verdict.ok and self.raises(answer):
            raise OutputBlocked.of(verdict)
        message = yield from answer.settle(verdict)
        if kwargs.get("response_format") is not schema or (structured and not verdict.ok):
            made = answer.draft.answer_call
            message = as_structured(message, verdict, asked, made["name"] if made else None)
        self.hand_back(verdict, message)
        if streaming and not answer.shown:
            yield as_chunk(message, chunk_position="last")
        if run:
            run.reply = message
            yield from run.close(message)
        return message

    # LangChain's `generate` and its v3 events announce the call themselves.

    def _unannounced(self, messages: Any, streaming: bool, kwargs: Any) -> Flow[AIMessage]:
        config = self.in_request(ensure_config(kwargs.pop(_CONFIG, None)))
        kwargs[_ANNOUNCES] = False
        serve = partial(self.serve, messages, streaming=streaming, kwargs=kwargs)
        return in_run_context(config, serve, owns_placeholders=self.owns_placeholders)

    def _chat_model_stream_v3(self, input: Any, config: Any = None, **kwargs: Any) -> Any:
        return super()._chat_model_stream_v3(input, config, **kwargs, **{_CONFIG: config})

    async def _achat_model_stream_v3(self, input: Any, config: Any = None, **kwargs: Any) -> Any:
        return await super()._achat_model_stream_v3(input, config, **kwargs, **{_CONFIG: config})

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        message = steps.drive(self._unannounced(messages, False, {**kwargs, "stop": stop}))
        return ChatResult(generations=[ChatGeneration(message=message)])

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        message = await steps.adrive(self._unannounced(messages, False, {**kwargs, "stop": stop}))
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        flow = self._unannounced(messages, True, {**kwargs, "stop": stop})
        with closing(steps.stream(flow)) as chunks:
            yield from (ChatGenerationChunk(message=chunk) for chunk in chunks)

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        flow = self._unannounced(messages, True, {**kwargs, "stop": stop})
        async with aclosing(steps.astream(flow)) as chunks:
            async for chunk in chunks:
                yield ChatGenerationChunk(message=chunk)

    @property
    def config_specs(self) -> list[Any]:
        return self.inner.config_specs

    @property
    def model_name(self) -> Any:
        names = (getattr(self.base, key, None) for key in ("model_name", "model", "model_id"))
        return next(filter(None, names), None)

    @property
    def _llm_type(self) -> str:
        return self.base._llm_type

    def _get_invocation_params(self, stop: list[str] | None = None, **kwargs: Any) -> Any:
        kwargs.pop(_CONFIG, None)
        return self.base._get_invocation_params(stop=stop, **kwargs)

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> Any:
        return self.base._get_ls_params(stop=stop, **kwargs)

    def get_num_tokens(self, text: str) -> int:
        return self.base.get_num_tokens(text)

    def get_num_tokens_from_messages(self, messages: list[BaseMessage], tools: Any = None) -> int:
        return self.base.get_num_tokens_from_messages(messages, tools)
