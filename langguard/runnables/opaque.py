"""Guard a runnable that shows no model, by hiding all of it."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    HumanMessage,
    convert_to_messages,
    message_chunk_to_message,
)
from langchain_core.prompt_values import ChatPromptValue, PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, RunnableSequence
from langchain_core.runnables.config import merge_configs
from langchain_core.runnables.history import RunnableWithMessageHistory

from langguard.core import trace
from langguard.core.answering import Answering, Attempt, misfit
from langguard.core.errors import OutputBlocked
from langguard.core.hidden import hide
from langguard.core.inputs import DOCUMENT_KEYS, QUESTION_KEYS, Screening, documents_in
from langguard.core.live import Live
from langguard.core.messages import as_json, reparse, text_of
from langguard.core.request import Request
from langguard.core.run import Run, recorded
from langguard.core.steps import Call, Flow, Steps
from langguard.core.verdict import Verdict
from langguard.runnables.base import FlowRunnable, request_in
from langguard.runnables.exchange import Exchange
from langguard.runnables.models import picks_model, silenced, wrapped_by

_ANSWER_KEYS = ("answer", "output", "result")
_REMEMBERS = (
    "this runnable would store the raw answer before the guard sees it. Put the guard inside: "
    "RunnableWithMessageHistory(input_guard | prompt | llm | output_guard, ...), or in a graph "
    "with a checkpointer, output_guard.wrap(llm), a DraftNode or GuardMiddleware."
)


class GuardedRunnable(FlowRunnable):
    """Made by `OutputGuard.wrap`. Its output has the type that the inner runnable's has."""

    def __init__(self, inner: Runnable[Any, Any], answering: Answering) -> None:
        if _remembers(inner):
            raise TypeError(_REMEMBERS)
        self._callbacks: list[BaseCallbackHandler] = []
        self.inner = silenced(inner, self._callbacks)
        self.answering, self.name = answering, inner.get_name()

    def bind_tools(self, *args: Any, **kwargs: Any) -> "GuardedRunnable":
        return GuardedRunnable(self.inner.bind_tools(*args, **kwargs), self.answering)

    def with_structured_output(self, *args: Any, **kwargs: Any) -> "GuardedRunnable":
        return GuardedRunnable(self.inner.with_structured_output(*args, **kwargs), self.answering)

    @property
    def InputType(self) -> Any:
        return self.inner.InputType

    @property
    def OutputType(self) -> Any:
        return self.inner.OutputType

    def flow(self, value: Any, config: RunnableConfig, streaming: bool, **kwargs: Any) -> Flow[Any]:
        if kwargs.get("stream_mode", "values") != "values":
            raise TypeError(
                "a wrapped graph gives only its result: use GuardMiddleware or DraftNode"
            )
        if self._callbacks:
            config = merge_configs(config, {"callbacks": self._callbacks})
        if picks_model(self.inner):
            value = _history(value)

        def exchange(config: RunnableConfig, run: Run) -> Flow[Any]:
            request = request_in(config).replace(history=_history(value))
            if isinstance(value, Mapping):
                documents = documents_in(value) or request.documents
                request = request.replace(variables=value, documents=documents)
            return _Opaque(self, value, request, run, kwargs).output(streaming)

        return recorded(
            config,
            lambda run: trace.chain_run(
                config, self.get_name(), lambda: value, lambda child: exchange(child, run)
            ),
        )


class _Opaque(Exchange):
    def __init__(
        self, guarded: GuardedRunnable, value: Any, request: Request, run: Run, kwargs: Any
    ) -> None:
        super().__init__(guarded.answering, guarded.inner, request, run, kwargs)
        self._replies = trace.Replies()
        self.config, self.context = hide(request.config, [self._replies])
        self._input, self._output = value, None
        self._gives_text = False

    def call(self, method: str, attempt: Attempt) -> Call:
        configurable = {**self.config["configurable"], **attempt.settings}
        config = {**self.config, "configurable": configurable}
        value = _with_feedback(self._input, attempt.feedback) if attempt.feedback else self._input
        return Call.method(self.target, method, value, config, **self.kwargs)

    def draft_of(self, output: Any) -> AIMessage:
        self._output = output
        if _is_conversation(output):
            output = convert_to_messages(output["messages"])[-1]
        elif key := _answer_key(output):
            self.request = self.request.replace(documents=documents_in(output))
            output = output[key]
        if isinstance(output, AIMessage):
            return message_chunk_to_message(output)  # type: ignore[return-value]
        if isinstance(output, BaseMessage):
            return AIMessage(output.content)
        return AIMessage(output if isinstance(output, str) else as_json(output))

    def release(self, live: Live, chunk: Any) -> Flow[None]:
        if chunk is not None:
            self._gives_text = isinstance(chunk, str)
            if not self._gives_text and not isinstance(chunk, AIMessageChunk):
                return
        released = yield from live.step(
            AIMessageChunk(content=chunk) if isinstance(chunk, str) else chunk
        )
        for piece in released:
            self.released = True
            yield piece.content if self._gives_text else piece

    def raw_texts(self) -> list[str]:
        return super().raw_texts() + [text_of(reply) for reply in self._replies.messages]

    def spent(self) -> list[AIMessage]:
        return self._replies.messages

    def output(self, streaming: bool) -> Flow[Any]:
        message = yield from self.reply(streaming and not is_graph(self.target))
        yield from trace.announce_usage(self.request.config, "model", self.spent())
        output = yield from self._restored(message)
        if streaming and not self.released:
            yield output
        return output

    def _restored(self, message: AIMessage) -> Steps[Any]:
        """The accepted message, or the fallback, in the shape of the runnable's output."""
        output, text = self._output, text_of(message)
        if isinstance(output, str):
            return text
        if isinstance(output, BaseMessage):
            return message
        if not _is_conversation(output) and (key := _answer_key(output)):
            assert output is not None
            rest = {name: item for name, item in output.items() if name != key}
            if len(self.drafts) > 1 or self.run.blocked:  # the other keys may quote a draft
                given = self._input if isinstance(self._input, Mapping) else {}
                rest = {**given, **{k: v for k, v in rest.items() if _are_documents(v)}}
            rest = yield from self._redacted(rest)
            return {**rest, key: text if isinstance(output[key], str) else message}
        if not _is_conversation(output):
            if text == text_of(self.drafts[-1]):
                return output
            try:
                return reparse(output, text)
            except ValueError:
                if self.run.blocked:
                    return text
            raise OutputBlocked.of(misfit(Verdict("block", "")))
        assert output is not None
        asked = _history(self._input)
        # Whatever a rejected attempt led to stays out, and so do the reprompt's messages.
        earlier = convert_to_messages(output["messages"])[:-1]
        if len(self.drafts) > 1 or self.run.blocked:
            earlier = asked
        changed = text != text_of(self.drafts[-1]) and self.answering.chain.judges
        rest = {} if self.run.blocked or changed else output
        rest = yield from self._redacted({**rest, "messages": earlier})
        return {**rest, "messages": [*rest["messages"], message]}

    def _redacted(self, rest: dict[str, Any]) -> Steps[dict[str, Any]]:
        screening = Screening(self.answering.chain, self.run, self.request)
        redacted: dict[str, Any] | None = yield from screening.redact(rest, [0])
        if redacted is None:
            raise OutputBlocked.of(screening.verdict)
        return redacted


def is_graph(runnable: object) -> bool:
    pregel = sys.modules.get("langgraph.pregel")
    return pregel is not None and isinstance(runnable, pregel.Pregel)


def _remembers(runnable: Any) -> bool:
    if isinstance(runnable, RunnableWithMessageHistory):
        return True
    if is_graph(runnable):
        return bool(runnable.checkpointer)
    inner = runnable.steps if type(runnable) is RunnableSequence else wrapped_by(runnable)
    return any(map(_remembers, inner))


def _answer_key(output: Any) -> str | None:
    """Where a retrieval chain's result, which also holds its sources, has the answer."""
    if isinstance(output, Mapping) and any(map(_are_documents, output.values())):
        return next((k for k in _ANSWER_KEYS if isinstance(output.get(k), str | AIMessage)), None)
    return None


def _are_documents(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, Document) for item in value)


def _is_conversation(value: Any) -> bool:
    return (
        isinstance(value, Mapping)
        and isinstance(value.get("messages"), list)
        and value["messages"] != []
    )


def _question_key(variables: Mapping[str, Any]) -> str | None:
    texts = [
        key for key, item in variables.items() if isinstance(item, str) and key not in DOCUMENT_KEYS
    ]
    return next((key for key in ("messages", *QUESTION_KEYS, *texts) if key in variables), None)


def _history(value: Any) -> list[BaseMessage]:
    if isinstance(value, Mapping):
        return _history(value[key]) if (key := _question_key(value)) else []
    if isinstance(value, PromptValue):
        return value.to_messages()
    if isinstance(value, str | BaseMessage):
        return [HumanMessage(value) if isinstance(value, str) else value]
    try:
        return convert_to_messages(value) if isinstance(value, Sequence) else []
    except (ValueError, NotImplementedError):
        return []


def _with_feedback(value: Any, feedback: list[BaseMessage]) -> Any:
    """The original input with the rejected answer and the instruction, in the same shape."""
    if isinstance(value, str):
        rejected, instruction = map(text_of, feedback)
        return f"{value}\n\nYour previous answer:\n{rejected}\n\n{instruction}"
    if isinstance(value, Mapping) and (key := _question_key(value)):
        return {**value, key: _with_feedback(value[key], feedback)}
    if not (history := _history(value)):
        return value
    messages = [*history, *feedback]
    return ChatPromptValue(messages=messages) if isinstance(value, PromptValue) else messages
