"""The node that calls the model."""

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
from langgraph.types import Command
from pydantic import BaseModel

from langguard.core import trace
from langguard.core.answering import Answering, Attempt, refusal
from langguard.core.hidden import filter_writer
from langguard.core.inputs import documents_in
from langguard.core.messages import calls_tools, text_of
from langguard.core.request import Request
from langguard.core.steps import Call, Steps
from langguard.graph.drafts import DRAFTS, Draft
from langguard.graph.nodes import Node
from langguard.graph.relay import Relay
from langguard.graph.turn import Turn, new_id
from langguard.graph.writer import HeldWriter
from langguard.runnables.models import chat_model_in, picks_model, silenced
from langguard.runnables.output_guard import OutputGuard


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
        self.require(guard, OutputGuard)
        self.guard, self._prompt = guard, prompt
        self._answering: Answering = guard.answering
        self._callbacks: list[BaseCallbackHandler] = []
        self._takes_messages = bool(prompt or chat_model_in(node) or picks_model(node))
        self._node = silenced(node, self._callbacks)
        self._parameters = () if isinstance(node, Runnable) else inspect.signature(node).parameters

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        turn.run.audit_to(self.guard.chain.sinks)
        if (fatal := turn.fatal_tool_call()) is not None:
            return (yield from turn.refuse(fatal, (yield from refusal(fatal, None))))
        chain = turn.entry.chain if turn.entry else turn.run.input_chain
        if chain and turn.messages and turn.messages[-1].type == "tool":
            messages, verdict = yield from turn.redact_unseen(chain, turn.messages)
            if not verdict.ok:
                return (yield from turn.refuse(verdict, (yield from refusal(verdict, None))))
            turn.messages, state = messages, _with_messages(state, messages)
        draft = yield from self._generate(state, turn, DRAFTS.pop(turn.kept.get("draft") or ""))
        calls = calls_tools(draft.inspection.request.message)
        yield from self._check_earlier_messages(draft, turn)
        if calls and draft.verdict is None:
            draft.verdict = yield from draft.conclude()
            if draft.verdict.ok:
                return (yield from draft.accept(draft.verdict, turn))
        DRAFTS.put(key := new_id(), draft)
        return {"status": None, "failures": [], **turn.update("pass", draft=key)}

    def _generate(self, state: Any, turn: Turn, rejected: Draft | None) -> Steps[Draft]:
        chain, request, attempt = self.guard.chain, turn.request, Attempt()
        if turn.kept.get("route") == "retry":
            attempt = (rejected and rejected.retry) or self._answering.attempt(turn.run.retries)
        feedback = [message.model_copy(update={"id": new_id()}) for message in attempt.feedback]
        if self._prompt:
            request = request.replace(history=self._prompt(state))
        given = [*request.history, *feedback]
        if not self._takes_messages:
            given = _with_messages(state, given) if feedback else state
        relay = Relay(chain, request, turn.run, live=chain.live, callbacks=self._callbacks)
        writer = HeldWriter(relay)

        def call(hidden: RunnableConfig) -> Call:
            filter_writer(hidden, writer)
            return self._call(given, attempt, hidden)

        output = yield from relay.call(call, [text_of(m) for m in feedback[:1]])
        update, goto = _as_update(output)
        *earlier, message = _new_messages(update, [*turn.messages, *feedback])
        history = rejected.inspection.request.history if rejected else relay.prompt
        request = request.replace(history=history or request.history)
        if "documents" in update:
            request = request.replace(documents=documents_in({"documents": update["documents"]}))
        shown = relay.showed(message)
        return Draft(
            self._answering.inspect(shown or message, request, turn.run),
            text_of(message),
            {**update, "messages": earlier},
            goto,
            turn.config["metadata"].get("langgraph_node"),
            shown is not None,
            [*(rejected.spent if rejected else ()), trace.emptied(message)],
            events=writer.held,
        )

    def _check_earlier_messages(self, draft: Draft, turn: Turn) -> Steps[None]:
        """A node that returns several messages cannot slip text past the guard in the first."""
        messages = draft.update["messages"]
        request: Request = draft.inspection.request
        for index, message in enumerate(messages):
            if isinstance(message, AIMessage) and text_of(message) and draft.verdict is None:
                verdict = yield from self._answering.inspect(message, request, turn.run).conclude()
                messages[index] = yield from turn.for_state(verdict.message, self.guard.chain)
                if not verdict.ok:
                    again = verdict.outcome == "retry"
                    draft.verdict = replace(verdict, outcome="retry" if again else "block")

    def _call(self, given: Any, attempt: Attempt, config: RunnableConfig) -> Call:
        if self._takes_messages:
            return Call.method(self._node, "invoke", given, config, **attempt.settings)
        config["configurable"].update(attempt.settings)
        if isinstance(self._node, Runnable):
            return Call.method(self._node, "invoke", given, config)
        offered = {"config": config}
        if runtime := config["configurable"].get("__pregel_runtime"):
            offered |= {"runtime": runtime, "store": runtime.store, "writer": runtime.stream_writer}
        wanted = {name: value for name, value in offered.items() if name in self._parameters}
        return Call.function(self._node, given, **wanted)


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
    return dict(output) if isinstance(output, Mapping | BaseModel) else {}, None


def _new_messages(update: Mapping[str, Any], known: Sequence[BaseMessage]) -> list[Any]:
    given, ids = update.get("messages") or [], {message.id for message in known}
    messages = convert_to_messages(given if isinstance(given, list) else [given])
    new = [m for m in messages if m.id is None or m.id not in ids or m.type == "remove"]
    if not new or not isinstance(new[-1], AIMessage):
        raise TypeError(
            'a DraftNode\'s node must return {"messages": [...]} with an AIMessage last'
        )
    return [*new[:-1], message_chunk_to_message(new[-1])]
