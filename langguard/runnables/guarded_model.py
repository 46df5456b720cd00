"""A chat model that shows nothing of the model inside it but accepted text."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import aclosing, closing
from functools import cache, partial
from typing import Any, Self

from langchain_core.language_models import BaseChatModel, LangSmithParams, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config
from langchain_core.runnables.utils import ConfigurableFieldSpec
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
from langguard.host import private
from langguard.host.callbacks import listening, wants_tokens
from langguard.host.interception import AlreadyGuards
from langguard.host.parts import can_stream, model_details, prompt_of, structured_keyword
from langguard.runnables.base import FlowRunnable, Step
from langguard.runnables.structured import as_response_format, as_structured, is_model_class

# Keywords of our own, which travel with a call and never reach the model.
_CONFIG = "langguard_config"
_ANNOUNCES = "langguard_announces"

_OVERRIDDEN = (
    "_chat_model_stream_v3",
    "_achat_model_stream_v3",
    "_generate",
    "_agenerate",
    "_stream",
    "_astream",
    "_llm_type",
    "_get_invocation_params",
    "_get_ls_params",
)


@cache
def _require_overridden_names() -> None:
    """If LangChain renamed one of these, it would go round our override without any error."""
    for name in _OVERRIDDEN:
        private(BaseChatModel, name)


class GuardedModel(FlowRunnable, BaseChatModel, AlreadyGuards):
    """Made by `OutputGuard.wrap`. In a trace it is one call, however many drafts it took."""

    inner: SkipValidation[Step] = Field(repr=False)
    base: SkipValidation[BaseChatModel]
    rules: SkipValidation[AnswerRules] = Field(repr=False)
    rewrap: SkipValidation[Callable[..., Step]] = Field(repr=False)
    answer_tools: frozenset[str] = frozenset()
    """The tools through which an agent takes its structured response."""

    @classmethod
    def around(
        cls,
        model: Step,
        rules: AnswerRules,
        rewrap: Callable[..., Step] | None,
        fields: Mapping[str, Any],
    ) -> Self:
        """Guard `model`. `rewrap` guards what its `bind_tools` and the like give."""
        _require_overridden_names()
        base = chat_model_in(model)
        assert base is not None
        return cls(
            inner=model,
            base=base,
            rules=rules,
            rewrap=rewrap,  # type: ignore[arg-type]  # `None` where no caller can bind tools
            callbacks=own_callbacks(model) or None,
            cache=False,
            output_version=None,
            name=base.get_name(),
            **{field: getattr(base, field) for field in ("tags", "metadata", "profile")},
            **{field: value for field, value in fields.items() if field != "kind"},
        )

    def bind_tools(
        self, tools: Sequence[object], *, tool_choice: object = None, **kwargs: object
    ) -> Step:
        inner: Any = self.inner  # a binding or a retry hands such methods on to its model
        bound = inner.bind_tools(tools, tool_choice=tool_choice, **kwargs)
        return self.rewrap(bound, answer_tools=_tools_without_code(tools))

    def with_structured_output(self, schema: object = None, **kwargs: object) -> Step:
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
        """Have `write` make drafts until there is a verdict."""
        return answer.loop(write)

    def raises(self, answer: Answer) -> bool:
        """Whether a block is an exception, rather than a refusal."""
        return answer.raises

    def hidden(self, answer: Answer) -> None:
        """Called before each call of the inner model, which handlers and streams do not see."""

    def hand_back(self, verdict: Verdict, message: AIMessage) -> None:
        """Called with the answer or the refusal, before the caller has all of it."""

    def in_request(self, config: RunnableConfig) -> RunnableConfig:
        """The config for a call that comes through `generate` or v3 events."""
        return config

    def serve(
        self, value: object, config: RunnableConfig, streaming: bool, kwargs: dict[str, object]
    ) -> Flow[Any]:
        later: list[Any] = []  # what guardrails report before the model's run has been opened
        is_traced = kwargs.pop(_ANNOUNCES, True) and listening(config)
        request = request_in(configured(config, {trace.LATER: later}) if is_traced else config)
        answer = yield from self.begin(request.replace(history=prompt_of(self, value)))
        if not is_traced:
            return (yield from self._reply(answer, streaming, kwargs))
        serialized, details = model_details(self.base, kwargs)
        details |= {"run_id": config.get("run_id"), "tags": [*config["tags"], *(self.tags or ())]}
        run = ModelRun(serialized, (), details | {"name": config.get("run_name") or self.name})
        yield from run.open(config, answer.request.history)
        answer.revise(config=run.inside(config))
        yield from trace.catch_up(answer.request.config, later)
        asks_for_tokens = wants_tokens(config) or getattr(self.base, "streaming", None) is True
        sends_tokens = asks_for_tokens and can_stream(self.base)

        def show(chunk: AIMessageChunk) -> Flow[None]:
            yield from run.send([chunk])
            if streaming:
                yield chunk

        try:
            replying = self._reply(answer, streaming or sends_tokens, kwargs, run)
            return (yield from steps.passed_through(replying, show))
        except GeneratorExit:
            raise
        except BaseException as error:
            run.reply = answer.with_usage(AIMessage(""))
            if run.reply.usage_metadata:  # a failed run could not report the tokens that were spent
                yield from run.close()
            else:
                yield from run.fail(error)
            raise

    def _reply(
        self, answer: Answer, streaming: bool, kwargs: dict[str, Any], run: ModelRun | None = None
    ) -> Flow[AIMessage]:
        kwargs = kwargs.copy()
        kwargs.pop("stream", None)
        if not kwargs.get("stop"):
            kwargs.pop("stop", None)
        asked = bound_keywords(self.inner) | kwargs
        has_only_answer_tools = 0 < len(kwargs.get("tools") or ()) <= len(self.answer_tools)
        structured = structured_keyword() in asked or has_only_answer_tools
        restores = answer.restores
        if (structured or self.answer_tools) and restores:
            answer.may_stream = False
        schema = kwargs.get("response_format")
        if is_model_class(schema) and (answer.chain.parsers or restores):
            # Given the class, OpenAI's client would validate the draft before the guard has.
            kwargs["response_format"] = as_response_format(schema)
        # A held answer is not streamed through `with_fallbacks`, so that a fallback can take over.
        live = streaming and (answer.may_stream or self.inner is self.base)
        write = partial(self._write, answer, kwargs, live=live, structured=structured)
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

    def _write(
        self, answer: Answer, kwargs: dict[str, object], *, live: bool, structured: bool
    ) -> Flow[Draft]:
        """Call the inner model for one draft, as a stream if `live`."""
        provider = self._get_ls_params().get("ls_provider") if live else None
        model, settings = with_settings(uncached(self.inner), answer.settings)

        def call(method: str, config: RunnableConfig) -> Call:
            self.hidden(answer)
            return Call.method(model, method, answer.prompt(), config, **kwargs | settings)

        output = yield from answer.call_directly(call, live, announce=False, provider=provider)
        draft = Draft.of(output)
        calls: list[ToolCall] = getattr(draft.messages[0], "tool_calls", [])
        chosen = (each for each in calls if structured or each["name"] in self.answer_tools)
        draft.answer_call = next(chosen, None)
        return draft

    # LangChain's `generate` and its v3 events tell the callback handlers of the call themselves.

    def _unannounced(
        self, messages: list[BaseMessage], streaming: bool, kwargs: dict[str, Any]
    ) -> Flow[AIMessage]:
        config = self.in_request(ensure_config(kwargs.pop(_CONFIG, None)))
        kwargs[_ANNOUNCES] = False
        serve = partial(self.serve, messages, streaming=streaming, kwargs=kwargs)
        return in_run_context(config, serve, owns_placeholders=self.owns_placeholders)

    def _chat_model_stream_v3(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Any:
        stream = private(super(), "_chat_model_stream_v3")
        return stream(input, config, **kwargs, **{_CONFIG: config})

    async def _achat_model_stream_v3(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Any:
        stream = private(super(), "_achat_model_stream_v3")
        return await stream(input, config, **kwargs, **{_CONFIG: config})

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **kwargs: Any,
    ) -> ChatResult:
        message = steps.drive(self._unannounced(messages, False, {**kwargs, "stop": stop}))
        return ChatResult(generations=[ChatGeneration(message=message)])

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **kwargs: Any,
    ) -> ChatResult:
        message = await steps.adrive(self._unannounced(messages, False, {**kwargs, "stop": stop}))
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        flow = self._unannounced(messages, True, {**kwargs, "stop": stop})
        with closing(steps.stream(flow)) as chunks:
            yield from (ChatGenerationChunk(message=chunk) for chunk in chunks)

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        flow = self._unannounced(messages, True, {**kwargs, "stop": stop})
        async with aclosing(steps.astream(flow)) as chunks:
            async for chunk in chunks:
                yield ChatGenerationChunk(message=chunk)

    @property
    def config_specs(self) -> list[ConfigurableFieldSpec]:
        return self.inner.config_specs

    @property
    def model_name(self) -> object:
        names = (getattr(self.base, key, None) for key in ("model_name", "model", "model_id"))
        return next(filter(None, names), None)

    @property
    def _llm_type(self) -> str:
        llm_type: str = private(self.base, "_llm_type")
        return llm_type

    def _get_invocation_params(self, stop: list[str] | None = None, **kwargs: Any) -> Any:
        kwargs.pop(_CONFIG, None)
        return private(self.base, "_get_invocation_params")(stop=stop, **kwargs)

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        parameters: LangSmithParams = private(self.base, "_get_ls_params")(stop=stop, **kwargs)
        return parameters

    def get_num_tokens(self, text: str) -> int:
        return self.base.get_num_tokens(text)

    def get_num_tokens_from_messages(
        self, messages: list[BaseMessage], tools: Sequence[object] | None = None
    ) -> int:
        return self.base.get_num_tokens_from_messages(messages, tools)


def _tools_without_code(tools: Sequence[object]) -> frozenset[str]:
    """An agent takes its structured response through tools that have no function to run."""
    return frozenset(
        tool.name
        for tool in tools
        if type(tool) is StructuredTool and not (tool.func or tool.coroutine)
    )
