"""Run a model, judge, retriever or tool where no stream, callback, trace or cache sees it."""

from collections.abc import Callable
from contextvars import Context, ContextVar, copy_context
from typing import Any, TypeVar
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables.config import RunnableConfig, var_child_runnable_config

from langguard.core.request import CONTEXT_KEY
from langguard.core.run import trace
from langguard.core.run.context import RunContext
from langguard.core.run.trace import ModelRun
from langguard.core.support.steps import Call, Flow, Steps, result_of
from langguard.host import interception
from langguard.host.callbacks import handlers_of, hide_from_callbacks
from langguard.host.tasks import SendEvent, detached, is_interrupt

T = TypeVar("T")
Clean = Callable[[Exception], Steps[BaseException]]

_COUNTED = "__langguard_counted"
_JUDGE = "langguard_judge"


class HiddenCall(BaseCallbackHandler):
    """The only callback handler that hears of a hidden call. It notes each model's reply.

    Args:
        config: The caller's.
        send: Gets what the call writes to the `custom` stream, and the function that shows it.
        judge: Whether the call is a guardrail's own, and so no part of the request.
        listens: False saves the cost of callbacks, for a caller that has the reply anyway.
    """

    run_inline = True

    def __init__(
        self,
        config: RunnableConfig,
        send: SendEvent | None = None,
        *,
        judge: bool = False,
        listens: bool = True,
    ) -> None:
        self.outer = config
        self._judge = judge
        self.run_context = run_context = RunContext.of(config)
        self.runs: dict[UUID, ModelRun] = {}
        configurable = detached(config, send)
        # Inside another hidden call, tokens reach that one's handler, which counts them.
        self._counts = judge or configurable.get(_COUNTED) is not run_context
        configurable |= {
            CONTEXT_KEY: None if judge else run_context,
            _COUNTED: run_context,
            trace.LATER: None,
        }
        self.listeners: list[BaseCallbackHandler] = [self] if listens else []
        hidden: RunnableConfig = {
            **config,
            "callbacks": self.listeners,
            "configurable": configurable,
        }
        hidden.pop("run_id", None)
        hidden.pop("run_name", None)
        self.config: RunnableConfig = hidden
        self._before = copy_context()
        self.context = copy_context()
        self.context.run(hide_from_callbacks, config, hidden, self.listeners)
        self._after = self.context.copy()
        if judge:
            self.context.run(interception.stand_in.set, None)

    def visible_context(self) -> Context:
        """A copy of the current context, with the hiding undone."""
        context = copy_context()
        for variable, value in self._after.items():
            if variable not in self._before or self._before[variable] is not value:
                context.run(variable.set, _value_in(self._before, variable))
        context.run(var_child_runnable_config.set, self.outer)
        return context

    def visible_config(self, config: RunnableConfig) -> RunnableConfig:
        """`config`, with the caller's callbacks and streams if it was made from the hidden one."""
        visible = config.copy()
        if self in handlers_of(config):
            visible["callbacks"] = self.outer.get("callbacks")
        given = config.get("configurable", {})
        if _COUNTED in given:
            outer = self.outer["configurable"]
            hidden = self.config["configurable"]
            own = {k: v for k, v in given.items() if k not in hidden or hidden[k] is not v}
            visible["configurable"] = outer | own
        return visible

    def run(self, call: Call, clean: Clean | None = None) -> Steps[Any]:
        """Make `call`, and report the tokens of the models in it. `clean` gets its error."""
        try:
            made = result_of(call.within(self.context))
            return (yield from with_clean_errors(made, clean) if clean else made)
        finally:
            answered = [run for run in self.runs.values() if run.reply]
            self.count([r.reply for r in answered if _JUDGE not in (r.details.get("tags") or ())])
            tags = [_JUDGE] if self._judge else []
            yield from trace.announce_usage(self.outer, answered, *tags)

    def count(self, replies: list[Any]) -> None:
        if self._counts:
            self.run_context.audit.count(replies, judge=self._judge)

    def on_chat_model_start(  # type: ignore[override]
        self,
        serialized: dict[str, object],
        messages: list[list[BaseMessage]],
        *,
        run_id: UUID,
        parent_run_id: UUID | None,
        **details: Any,
    ) -> None:
        self.runs[run_id] = ModelRun(serialized, messages[0], details)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        first = next((each[0] for each in response.generations if each), None)
        if isinstance(first, ChatGeneration) and isinstance(first.message, AIMessage):
            self.runs.setdefault(run_id, ModelRun()).reply = first.message


def _value_in(context: Context, variable: ContextVar[T]) -> T | None:
    try:
        return context.copy().run(variable.get)
    except LookupError:
        return None


def with_clean_errors(flow: Flow[T], clean: Clean) -> Flow[T]:
    """An error from a provider, a parser or a tool may quote what is to stay hidden."""
    try:
        return (yield from flow)
    except Exception as caught:
        if is_interrupt(caught):
            raise
        error = caught
    raise (yield from clean(error))  # outside the handler, or the raw one would be its context
