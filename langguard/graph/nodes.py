"""Guards as nodes of a graph."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass, replace
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    convert_to_messages,
    message_chunk_to_message,
)
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ensure_config
from langgraph.types import Command
from pydantic import BaseModel

from langguard.core import trace
from langguard.core.answering import Attempt, refusal, with_usage
from langguard.core.fields import map_data
from langguard.core.guardrail import Guardrail
from langguard.core.inputs import documents_in
from langguard.core.messages import as_json, calls_tools, text_of
from langguard.core.steps import Call, Steps, adrive, drive
from langguard.core.verdict import Verdict
from langguard.graph.drafts import DRAFTS, Draft
from langguard.graph.relay import Relay
from langguard.graph.turn import Turn, new_id
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.models import chat_model_in, silenced
from langguard.runnables.output_guard import OutputGuard
from langguard.runnables.review import Review

NO_DRAFT = (
    "OutputGuardNode needs a DraftNode before it, or the raw answer is streamed and checkpointed "
    'before it is checked. Use builder.add_node("model", DraftNode(call_model, output_guard)), '
    "with the same guard, on a state that subclasses GuardState."
)


class Node(Runnable[Any, Any]):
    """A node written once for sync and async."""

    begins = False
    """Whether a new question, seen here, starts a new turn."""

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        raise NotImplementedError

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return drive(self._watched(input, config))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await adrive(self._watched(input, config))

    def _watched(self, state: Any, config: RunnableConfig | None) -> Steps[Any]:
        turn = Turn(state, ensure_config(config), begins=self.begins)
        return turn.run.watch(self.steps(state, turn))


def _require(guard: object, kind: type, node: object) -> None:
    if not isinstance(guard, kind):
        raise TypeError(
            f"{type(node).__name__} takes an {kind.__name__}, not {type(guard).__name__}"
        )


class InputGuardNode(Node):
    """Checks the newest messages. A blocked one leaves the conversation, and a refusal enters."""

    begins = True

    def __init__(self, guard: InputGuard) -> None:
        _require(guard, InputGuard, self)
        self.guard = guard

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        return turn.screen(self.guard)


class DraftNode(Node):
    """Runs your model node out of sight, and holds its answer for an `OutputGuardNode`.

    A message that calls tools is checked here and goes straight into the state, so a tool loop
    may branch off before the `OutputGuardNode` or after it.

    Args:
        node: A chat model, or a node function or runnable that returns an update with `messages`.
        guard: The guard that the `OutputGuardNode` has.
        prompt: For a chat model, a function from the state to the messages to send.
    """

    begins = True

    def __init__(
        self,
        node: Any,
        guard: OutputGuard,
        *,
        prompt: Callable[[Any], Sequence[BaseMessage]] | None = None,
    ) -> None:
        _require(guard, OutputGuard, self)
        self.guard, self._prompt = guard, prompt
        self._callbacks: list[BaseCallbackHandler] = []
        self._is_model = chat_model_in(node) is not None
        self._node = silenced(node, self._callbacks)
        self._parameters = () if isinstance(node, Runnable) else inspect.signature(node).parameters

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        answering, run = self.guard.answering, turn.run
        run.audit_to(answering.chain.sinks)
        if (fatal := turn.fatal_tool_call()) is not None:
            return (yield from turn.refuse(fatal, (yield from refusal(fatal, None))))
        rejected = DRAFTS.pop(turn.kept.get("draft") or "")
        again = turn.kept.get("route") == "retry"
        attempt = (rejected and rejected.retry) or (
            answering.attempt(run.retries) if again else Attempt()
        )
        feedback = [message.model_copy(update={"id": new_id()}) for message in attempt.feedback]
        request = turn.request
        if self._prompt:
            request = replace(request, history=self._prompt(state))
        relay = Relay(
            answering.chain, request, run, live=answering.chain.live, callbacks=self._callbacks
        )
        if self._is_model:
            given = [*request.history, *feedback]
        else:
            given = _with_messages(state, [*turn.messages, *feedback]) if feedback else state
        output = yield from relay.call(
            lambda config: self._call(given, attempt, config), [text_of(m) for m in feedback[:1]]
        )
        update, goto = _as_update(output)
        known = {message.id for message in (*turn.messages, *feedback)}
        *earlier, message = _messages_of(update, known)
        if relay.prompt is not None and not feedback:
            request = replace(request, history=relay.prompt)
        elif rejected:
            request = replace(request, history=rejected.inspection.request.history)
        if "documents" in update:
            request = replace(request, documents=documents_in({"documents": update["documents"]}))
        shown = relay.showed(message)
        draft = Draft(
            answering.inspect(shown or message, request, run),
            text_of(message),
            {**update, "messages": earlier},
            goto,
            turn.config["metadata"].get("langgraph_node"),
            shown is not None,
            [*(rejected.spent if rejected else ()), trace.emptied(message)],
        )
        for index, other in enumerate(earlier):
            if isinstance(other, AIMessage) and text_of(other):
                verdict = yield from answering.inspect(other, request, run).conclude()
                earlier[index] = verdict.message or other
                draft.verdict = (
                    draft.verdict
                    if verdict.ok
                    else replace(
                        verdict, outcome="block" if verdict.outcome == "review" else verdict.outcome
                    )
                )
        if calls_tools(message) and draft.verdict is None:
            draft.verdict = yield from _conclude(draft)
            if draft.verdict.ok:
                return (yield from _accept(draft, draft.verdict, self.guard, turn))
        DRAFTS.put(key := new_id(), draft)
        return {"status": None, "failures": [], **turn.update("pass", draft=key)}

    def _call(self, given: Any, attempt: Attempt, config: RunnableConfig) -> Call:
        if self._is_model:
            return Call.method(self._node, "invoke", given, config, **attempt.settings)
        config["configurable"].update(attempt.settings)
        if isinstance(self._node, Runnable):
            return Call.method(self._node, "invoke", given, config)
        offered = {"config": config}
        if runtime := config["configurable"].get("__pregel_runtime"):
            offered |= {"runtime": runtime, "store": runtime.store, "writer": runtime.stream_writer}
        wanted = {name: value for name, value in offered.items() if name in self._parameters}
        return Call.function(self._node, given, **wanted)


class OutputGuardNode(Node):
    """Checks the draft: releases it, asks for another, or answers with a refusal.

    Args:
        guard: The guard that the `DraftNode` has.
        only: One of its guardrails, or that one's name. Give each guardrail a node, in order;
            the node of the last one releases the answer.
    """

    def __init__(
        self, guard: OutputGuard, *, only: Guardrail | str | Callable[..., Any] | None = None
    ) -> None:
        _require(guard, OutputGuard, self)
        self.guard = guard
        self.only = [
            index
            for index, each in enumerate(guard.guardrails)
            if only in (None, each, each.name, getattr(each, "function", each))
        ]
        if only is not None and not self.only:
            raise ValueError(f"{guard!r} has no guardrail {only!r}")

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        answering, run = self.guard.answering, turn.run
        if "draft" not in (turn.state.get("guard") or {}):
            raise TypeError(NO_DRAFT)
        if not turn.kept.get("draft"):  # a tool call or a refusal, already in the state
            return {}
        run.audit_to(answering.chain.sinks)
        key = turn.kept["draft"]
        review = Review.of(turn.config, "output") if answering.chain.judges else None
        if (draft := DRAFTS.get(key)) is None:
            decided = review and (yield from turn.reviewed(review, answering.chain))
            if not decided:
                return turn.update("retry", draft=None)
            verdict, item = decided
            inspection = answering.inspect(item["message"], turn.request, turn.run)
            draft = Draft(
                inspection, item["text"], item["update"], item["goto"], item["node"], False
            )
        elif (verdict := (yield from self._check(draft, turn))) is None:
            return turn.update("pass", draft=key)
        elif attempt := (yield from answering.retry(verdict, run.retries, run)):
            draft.retry = attempt
            turn.progress(
                "retrying", guardrails=[failure.guardrail for failure in verdict.failures]
            )
            return turn.update("retry", draft=key)
        DRAFTS.pop(key)
        if verdict.ok:
            return (yield from _accept(draft, verdict, self.guard, turn))
        if review and verdict.outcome == "review":
            kept = {"update": draft.update, "goto": draft.goto, "node": draft.node}
            yield from turn.ask_review(review, verdict, answering, **kept)
        message = with_usage((yield from answering.refusal(verdict, turn.run)), draft.spent)
        return (yield from turn.refuse(verdict, message, draft.node))

    def _check(self, draft: Draft, turn: Turn) -> Steps[Verdict | None]:
        """The verdict, or `None` while other nodes have guardrails yet to run."""
        inspection = draft.inspection
        guardrails = inspection.chain.guardrails
        if [each.name for each in guardrails] != [each.name for each in self.guard.guardrails]:
            raise TypeError(NO_DRAFT)
        if draft.verdict is not None:
            return draft.verdict
        inspection.request, inspection.run = (
            replace(inspection.request, config=turn.config),
            turn.run,
        )
        if not inspection.chain.live and len(inspection.waiting) == len(guardrails):
            turn.progress("checking")
        for index in self.only:
            yield from inspection.apply(guardrails[index])
        return (yield from _conclude(draft)) if inspection.finished else None


def _conclude(draft: Draft) -> Steps[Verdict]:
    """Finish the check, and bring the rest of the node's update in line with it."""
    inspection = draft.inspection
    while not inspection.finished:
        yield from inspection.apply(inspection.waiting[0])
    if draft.update != {"messages": []}:
        if inspection.chain.judges and draft.text:
            text = yield from inspection.chain.conceal(inspection.request.text, inspection.run)
            draft.update = _replacing(draft.update, draft.text, text)
        draft.update = yield from inspection.redact_beside(draft.update, 0, inspection.chain.hiders)
    verdict = yield from inspection.conclude()
    if isinstance(verdict.message, AIMessage):
        return replace(verdict, message=with_usage(verdict.message, draft.spent))
    return verdict


def _accept(draft: Draft, verdict: Verdict, guard: OutputGuard, turn: Turn) -> Steps[Any]:
    message = yield from turn.release(verdict, guard.chain, shown=draft.shown, node=draft.node)
    update = draft.update
    if draft.verdict is None and not draft.spent:  # a reviewer may have edited it
        update = _replacing(update, draft.text, text_of(message))
    update = {**update, "messages": [*update["messages"], message]}
    if not calls_tools(message):
        yield from turn.finish()
        value = message.additional_kwargs.get("parsed")
        update = {"status": "answered", "structured_response": value, **update}
    update = {"status": None, "failures": [], **update, **turn.update("pass", draft=None)}
    return Command(update=update, goto=draft.goto) if draft.goto else update


def _replacing(update: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    """Where a node copied its answer into other keys, they get the accepted text."""
    if old == new:
        return update
    quoted_old, quoted_new = (as_json(text)[1:-1] for text in (old, new))

    def swap(text: str) -> str:
        return text.replace(old, new) if old == text else text.replace(quoted_old, quoted_new)

    return {key: map_data(value, swap) for key, value in update.items()}


def _with_messages(state: Any, messages: list[BaseMessage]) -> Any:
    if isinstance(state, BaseModel):
        return state.model_copy(update={"messages": messages})
    if is_dataclass(state) and not isinstance(state, type):
        return replace(state, messages=messages)
    return {**state, "messages": messages}


def _as_update(output: Any) -> tuple[dict[str, Any], Any]:
    if isinstance(output, Command):
        return _as_update(output.update)[0], output.goto
    if isinstance(output, BaseMessage | list):
        return {"messages": output}, None
    if isinstance(output, BaseModel):
        return dict(output), None
    return dict(output) if isinstance(output, Mapping) else {}, None


def _messages_of(update: Mapping[str, Any], known: set[str | None]) -> list[Any]:
    given = update.get("messages") or []
    messages = convert_to_messages(given if isinstance(given, list) else [given])
    new = [m for m in messages if m.id is None or m.id not in known or m.type == "remove"]
    if not new or not isinstance(new[-1], AIMessage):
        raise TypeError(
            'a DraftNode\'s node must return {"messages": [...]} ending in an AIMessage'
        )
    return [*new[:-1], message_chunk_to_message(new[-1])]
