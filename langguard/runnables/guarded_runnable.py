"""Guard a runnable that shows no model, by hiding all of it."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.history import RunnableWithMessageHistory

from langguard.core.answers.answer import Answer
from langguard.core.answers.answer_rules import AnswerRules
from langguard.core.checks.checking import MISFIT
from langguard.core.errors import OutputBlocked
from langguard.core.redaction.thinking import as_signed
from langguard.core.request import configured, request_in
from langguard.core.run import trace
from langguard.core.support import shapes
from langguard.core.support.messages import text_of
from langguard.core.support.models import own_callbacks, parts_in, uncached
from langguard.core.support.shapes import DOCUMENT_KEYS, Draft
from langguard.core.support.steps import Call, Flow
from langguard.host.parts import picks_model
from langguard.host.tasks import is_graph
from langguard.runnables.base import RunnableWrapper

_REMEMBERS = (
    "this runnable would store the raw answer before the guard sees it. Put the guard inside: "
    "RunnableWithMessageHistory(input_guard | prompt | llm | output_guard, ...), or for a graph "
    "with a checkpointer, protect(graph)."
)


class GuardedRunnable(RunnableWrapper):
    """Made by `OutputGuard.wrap`. Its output has the type that the inner runnable's has."""

    def __init__(self, inner: Runnable[Any, Any], rules: AnswerRules) -> None:
        if _remembers(inner):
            raise TypeError(_REMEMBERS)
        self.callbacks = own_callbacks(inner)
        self.inner = uncached(inner)
        self.rules = rules
        self.name = inner.get_name()

    def bind_tools(self, *args: object, **kwargs: object) -> "GuardedRunnable":
        model: Any = self.inner  # such as a configurable model, which is no `BaseChatModel`
        return GuardedRunnable(model.bind_tools(*args, **kwargs), self.rules)

    def with_structured_output(self, *args: object, **kwargs: object) -> "GuardedRunnable":
        model: Any = self.inner
        return GuardedRunnable(model.with_structured_output(*args, **kwargs), self.rules)

    def serve(
        self, value: object, config: RunnableConfig, streaming: bool, kwargs: dict[str, object]
    ) -> Flow[object]:
        if kwargs.get("stream_mode", "values") != "values":
            raise TypeError("a wrapped graph gives only its result: use protect(graph)")
        given = shapes.conversation_of(value) if picks_model(self.inner) else value
        run = partial(self._output, given, streaming, kwargs)
        return trace.chain_run(config, self.get_name(), [given], run)

    def _output(
        self, given: object, streaming: bool, kwargs: dict[str, object], config: RunnableConfig
    ) -> Flow[object]:
        request = request_in(config).replace(history=shapes.conversation_of(given))
        if isinstance(given, Mapping):
            documents = shapes.documents_in(given) or request.documents
            request = request.replace(variables=given, documents=documents)
        answer = Answer(self.rules, request)

        def call(method: str, hidden: RunnableConfig) -> Call:
            value = shapes.with_feedback(given, answer.feedback, as_signed)
            return Call.method(
                self.inner, method, value, configured(hidden, answer.settings), **kwargs
            )

        def write() -> Flow[Draft]:
            live = streaming and not is_graph(self.inner)
            output = yield from answer.call_directly(call, live, announce=True)
            by_key = _is_retrieval_result(output, given)
            retrieved = shapes.documents_in(output) if by_key else ()
            answer.revise(documents=retrieved or request.documents)
            return _as_draft(output, [*request.history, *answer.feedback], by_key)

        verdict = yield from answer.loop(write)
        if not verdict.ok and answer.raises:
            yield from answer.end_calls()
            raise OutputBlocked.of(verdict)
        message = yield from answer.settle(verdict)
        try:
            output = (
                answer.draft.closed() if verdict.ok else _refusing(answer.draft, given, message)
            )
        except ValueError:
            raise OutputBlocked.of(verdict.stopped(MISFIT)) from None
        if verdict.ok and answer.feedback and isinstance(output, Mapping):
            output = _without_feedback(output, given, answer)
        if streaming and not answer.shown:
            yield output
        return output


def _as_draft(output: object, asked: list[BaseMessage], by_key: bool) -> Draft:
    """The answers in `output`, apart from the messages of `asked` that it hands back."""
    if isinstance(output, BaseMessage) and not isinstance(output, AIMessage):
        output = AIMessage(output.content)
    chat = output.get("messages") if isinstance(output, Mapping) else None
    is_chat = isinstance(chat, list)
    if is_chat or by_key or isinstance(output, str | BaseMessage):
        known = {(each.type, text_of(each)) for each in asked} if is_chat else ()
        last = shapes.messages_in(chat)[-1:] if is_chat else ()

        def was_asked(message: BaseMessage) -> bool:
            return (message.type, text_of(message)) in known and message not in last

        draft = Draft.of(output, was_asked, by_key=not is_chat)
        if draft.answers:
            return draft
    return Draft.of_value(output)


def _refusing(draft: Draft, given: object, refusal: AIMessage) -> object:
    """The fallback in the shape of the output, with nothing that a rejected draft led to."""
    path, like = draft.places[draft.answers[-1]] if draft.places else ((), None)
    if not path:
        with suppress(ValueError):
            return Draft([refusal], None, [((), like)]).closed()
        return text_of(refusal)
    if path[0] == "messages":
        return {"messages": [*shapes.conversation_of(given), refusal]}
    sources = {key: item for key, item in draft.rest.items() if _is_source(key, item)}
    kept = given if isinstance(given, Mapping) else {}
    return {**kept, **sources, path[0]: refusal if like is None else text_of(refusal)}


def _without_feedback(
    output: Mapping[str, Any], given: object, answer: Answer
) -> dict[str, object]:
    """Take the rejected draft and its reprompt out of the input that a chain hands back."""
    if "messages" in output:
        asked = len(answer.request.history)
        messages = output["messages"]
        return {
            **output,
            "messages": [*messages[:asked], *messages[asked + len(answer.feedback) :]],
        }
    if isinstance(given, Mapping) and (key := shapes.question_key(given)) is not None:
        return {**output, key: given[key]} if key in output else dict(output)
    return {
        k: given if v == shapes.with_feedback(given, answer.feedback) else v
        for k, v in output.items()
    }


def _is_retrieval_result(output: object, given: object) -> bool:
    """Whether an answer stands beside documents, or beside nothing but the input and sources."""
    if not isinstance(output, Mapping):
        return False
    echoed = {*(given if isinstance(given, Mapping) else shapes.QUESTION_KEYS), "context"}
    written = {key for key, item in output.items() if not (key in echoed or _is_source(key, item))}
    is_plain = len(output) > 1 and len(written) == 1 and written <= {*shapes.ANSWER_KEYS}
    return is_plain or any(map(shapes.are_documents, output.values()))


def _is_source(key: str, item: object) -> bool:
    return shapes.are_documents(item) or (key in DOCUMENT_KEYS and item == [])


def _remembers(runnable: Any) -> bool:
    """Whether it stores its answers, in a chat history or in checkpoints."""
    if isinstance(runnable, RunnableWithMessageHistory):
        return True
    if is_graph(runnable):
        return bool(runnable.checkpointer)
    return any(map(_remembers, parts_in(runnable)))
