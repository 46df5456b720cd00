"""The node that calls the model, and the node that decides on its draft."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.types import Command

from langguard.core.answers.answer import Answer
from langguard.core.answers.answer_rules import AnswerRules
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.checks.tool_calls import placeholder_check
from langguard.core.guardrail import Guardrail, origin_of
from langguard.core.support import shapes
from langguard.core.support.messages import calls_tools, new_id
from langguard.core.support.models import chat_model_in, own_callbacks, uncached, with_settings
from langguard.core.support.shapes import Draft
from langguard.core.support.steps import Call, Steps
from langguard.core.verdict import Verdict
from langguard.graph.boundary import learn_conversation
from langguard.graph.input_node import prompt_for_model
from langguard.graph.state import Update
from langguard.graph.transcript import applied, changes
from langguard.graph.turn import Node, Turn
from langguard.host.parts import picks_model
from langguard.host.tasks import Task
from langguard.review import answers
from langguard.review.review import Review
from langguard.runnables.output_guard import OutputGuard

NO_DRAFT = (
    "OutputGuardNode needs a DraftNode before it, or the raw answer is streamed and checkpointed "
    'before it is checked. Use builder.add_node("model", DraftNode(call_model, output_guard)), '
    "with the same guard, on a state that subclasses GuardState."
)


class _AnswerNode(Node):
    def __init__(self, guard: OutputGuard) -> None:
        super().__init__("output", guard, OutputGuard)

    def rules(self, turn: Turn) -> AnswerRules:
        return self.policies(turn.config).output.rules

    def new_answer(self, turn: Turn) -> Answer:
        answer = Answer(self.rules(turn), turn.request)
        conceals = turn.entered.restorers is not None
        answer.check_call = placeholder_check(turn.config, conceals=conceals)
        return answer

    def waiting(self, turn: Turn) -> tuple[Answer, str | None] | None:
        """This turn's draft, and the node that wrote it. It is in memory, so a restart loses it."""
        found = turn.run_context.drafts.get(turn.kept.get("draft") or "")
        if found is not None:
            found[0].revise(config=turn.config)
        return found

    def release(
        self, answer: Answer, verdict: Verdict, turn: Turn, node: str | None
    ) -> Steps[object]:
        """The update that puts the answer, or a refusal, into the state."""
        turn.run_context.drafts.pop(turn.kept.get("draft") or "", None)
        if (refusal := (yield from turn.settle(answer, verdict, node))) is not None:
            return refusal
        message = answer.draft.messages[answer.draft.answers[-1]]
        output = answer.draft.closed()
        own: Update = {"failures": []}
        if not calls_tools(message):
            own["structured_response"] = message.additional_kwargs.get("parsed")
        state = turn.update("pass", None if calls_tools(message) else "answered", draft=None)
        if isinstance(output, Command):
            return replace(output, update={**own, **(output.update or {}), **state})
        return own | output | state


class DraftNode(_AnswerNode):
    """Runs your model node out of sight, and holds its answer for an `OutputGuardNode`.

    A message that calls tools is checked here and goes straight into the state, so a tool loop
    may branch off before the `OutputGuardNode` or after it.

    Args:
        node: A chat model, or a node function or runnable that returns an update with `messages`.
        guard: The guard that the `OutputGuardNode` has.
        prompt: For a chat model, a function from the state to the messages to send.

    Raises:
        TypeError: If `guard` is no `OutputGuard`, or `node` returns no `AIMessage`.

    Example:
        >>> from langgraph.graph import START, StateGraph
        >>> from langguard.graph import GuardState
        >>> from langguard.guardrails import PII
        >>> from langguard.testing import ScriptedModel
        >>> guard = OutputGuard(PII())
        >>> builder = StateGraph(GuardState)
        >>> _ = builder.add_node("model", DraftNode(ScriptedModel("Ask kim@example.com"), guard))
        >>> _ = builder.add_node("check", OutputGuardNode(guard))
        >>> graph = builder.add_edge(START, "model").add_edge("model", "check").compile()
        >>> graph.invoke({"messages": ["Who can help?"]})["messages"][-1].text
        'Ask <EMAIL_ADDRESS>'
    """

    def __init__(
        self,
        node: Any,
        guard: OutputGuard,
        *,
        prompt: Callable[[Any], Sequence[BaseMessage]] | None = None,
    ) -> None:
        super().__init__(guard)
        self._node = uncached(node)
        self._callbacks = own_callbacks(node)
        self._prompt = prompt
        self._takes_messages = bool(prompt or chat_model_in(node) or picks_model(node))
        self._parameters = () if isinstance(node, Runnable) else inspect.signature(node).parameters

    def steps(self, state: object, turn: Turn) -> Steps[object]:
        answer, _ = self.waiting(turn) or (self.new_answer(turn), None)
        messages, refusal = yield from prompt_for_model(turn, turn.messages, answer.rules.fallback)
        if refusal is not None:
            return refusal
        if messages != turn.state.get("messages", []):
            turn.messages = messages
            state = shapes.updated(state, {"messages": messages})
        if not answer.draft.messages:
            history = self._prompt(state) if self._prompt else messages
            answer.revise(history=history)
            if answer.chain.keeping:
                yield from learn_conversation(history, answer.request.replace(is_typed=False))
                yield from answer.hide_prompt()
        node = turn.config["metadata"].get("langgraph_node")
        retries = turn.retries
        while True:
            yield from answer.write(self._write(answer, state, turn))
            calls = calls_tools(answer.draft.messages[answer.draft.answers[-1]])
            # A model call that is open in a trace has to end in this node, with the verdict.
            if not (calls or (answer.relay and answer.relay.has_open_calls)):
                break
            checked = yield from answer.check()
            assert checked is not None
            if calls and checked.ok:
                return (yield from self.release(answer, checked, turn, node))
            if answer.denied and (yield from answer.retry(checked)):
                continue
            if checked.outcome in ("pass", "block"):
                yield from answer.settle(checked)
            else:
                yield from answer.end_calls()
            break
        turn.retries += answer.request.attempt - retries
        drafts = turn.run_context.drafts
        drafts.pop(turn.kept.get("draft") or "", None)
        key = new_id()
        drafts[key] = (answer, node)
        return {"failures": [], **turn.update("pass", draft=key)}

    def _write(self, answer: Answer, state: object, turn: Turn) -> Steps[Draft]:
        """Call the user's node once, with the feedback on any rejected draft."""
        known = answer.prompt(turn.messages)

        def call(config: RunnableConfig) -> Call:
            if self._takes_messages:
                model, settings = with_settings(self._node, answer.settings)
                return Call.method(model, "invoke", answer.prompt(), config, **settings)
            given = state if known == turn.messages else shapes.updated(state, {"messages": known})
            config["configurable"].update(answer.settings)
            if isinstance(self._node, Runnable):
                return Call.method(self._node, "invoke", given, config)
            return Call.function(self._node, given, **self._injected(config))

        output = yield from answer.call_with_callbacks(call, self._callbacks, late=True)
        stored = {each.id: each for each in known}
        own_ids = {each.id for each in turn.messages}
        feedback = [each for each in known if each.id not in own_ids]  # earlier turns' too
        output = _as_update(output, [each for each in known if each.id in own_ids], feedback)
        draft = Draft.of(output, lambda message: stored.get(message.id) == message)
        update = draft.rest.update if isinstance(draft.rest, Command) else draft.rest
        paths = (draft.places[index][0] for index in draft.answers)
        if not any("messages" in path for path in paths):
            raise TypeError(
                'a DraftNode\'s node must return {"messages": [...]} with an AIMessage last'
            )
        if not answer.feedback and answer.relay and answer.relay.last:
            answer.revise(history=answer.relay.last.prompt)
        if update and "documents" in update:
            documents = shapes.documents_in({"documents": update["documents"]})
            answer.revise(documents=documents)
        return draft

    def _injected(self, config: RunnableConfig) -> dict[str, object]:
        """The arguments that LangGraph would give the node function, by its signature."""
        offered: dict[str, object] = {"config": config}
        if task := Task.of(config):
            runtime = task.runtime
            offered |= {"runtime": runtime, "store": runtime.store, "writer": runtime.stream_writer}
        return {name: value for name, value in offered.items() if name in self._parameters}


class OutputGuardNode(_AnswerNode):
    """Checks the draft: releases it, asks for another, or answers with a refusal.

    Args:
        guard: The guard that the `DraftNode` has.
        only: One of its guardrails, or that one's name. Give each guardrail a node, in order;
            the node of the last one releases the answer.

    Raises:
        TypeError: If `guard` is no `OutputGuard`, or no `DraftNode` with it ran before this node.
        ValueError: If `only` is not one of its guardrails.

    Example:
        >>> from langgraph.graph import END, START, StateGraph
        >>> from langguard import Result
        >>> from langguard.graph import GuardState, route_guard
        >>> from langguard.testing import ScriptedModel
        >>> def short(request):
        ...     return Result.retry("too long") if len(request.text) > 5 else Result.success()
        >>> guard = OutputGuard(short)
        >>> builder = StateGraph(GuardState)
        >>> _ = builder.add_node("model", DraftNode(ScriptedModel(["Well, yes.", "Yes."]), guard))
        >>> _ = builder.add_node("check", OutputGuardNode(guard))
        >>> _ = builder.add_edge(START, "model").add_edge("model", "check")
        >>> routes = {"pass": END, "retry": "model", "block": END}
        >>> graph = builder.add_conditional_edges("check", route_guard, routes).compile()
        >>> graph.invoke({"messages": ["Is it open?"]})["messages"][-1].text
        'Yes.'
    """

    def __init__(
        self, guard: OutputGuard, *, only: Guardrail | str | Callable[..., object] | None = None
    ) -> None:
        super().__init__(guard)
        named = [g for g in guard.guardrails if only in (g, g.name, origin_of(g))]
        self._only = None if only is None else named
        if self._only == []:
            raise ValueError(f"{guard!r} has no guardrail {only!r}")

    def steps(self, state: object, turn: Turn) -> Steps[object]:
        if "draft" not in turn.earlier:
            raise TypeError(NO_DRAFT)
        if not (key := turn.kept.get("draft")):  # a tool call or a refusal, already in the state
            return {}
        chain = self.rules(turn).chain
        review = Review.of(turn.config, "output") if chain.judges else None
        if (waiting := self.waiting(turn)) is None:  # it is with a reviewer, or a restart lost it
            answer = self.new_answer(turn)
            if review is None or (decided := (yield from answers.resume(answer, review))) is None:
                return turn.update("retry", draft=None)
            return (yield from self.release(answer, decided, turn, review.item.get("node")))
        answer, node = waiting
        if _identities(answer.chain) != _identities(chain):
            raise TypeError(NO_DRAFT)
        if not chain.streams and self._is_first(chain):
            turn.progress("checking")
        if (verdict := (yield from answer.check(self._only))) is None:
            return turn.update("pass", draft=key)
        if (yield from answer.retry(verdict)):
            turn.retries = answer.request.attempt
            turn.progress("retrying")
            return turn.update("retry", draft=key)
        if review and verdict.outcome == "review":
            del turn.run_context.drafts[key]
            turn.progress("review")
            yield from answers.ask(answer, verdict, review, node=node)
        return (yield from self.release(answer, verdict, turn, node))

    def _is_first(self, chain: GuardrailList) -> bool:
        """Whether this is the first of the nodes that check a draft."""
        return self._only is None or self._only[0] is chain.guardrails[0]


def _identities(chain: GuardrailList) -> list[int]:
    return [id(origin_of(each)) for each in chain.guardrails]


def _as_update(output: object, given: list[BaseMessage], feedback: list[BaseMessage]) -> object:
    """What a node returned as a dict or a `Command`, with only the messages that it changed."""
    if isinstance(output, Command):
        return replace(output, update=_as_update(output.update, given, feedback))
    is_bare = isinstance(output, BaseMessage | list)
    update = {"messages": output} if is_bare else shapes.fields_of(output) or {}
    listed = shapes.messages_in(update.get("messages") or [], texts_too=True)
    rejected = {each.id for each in feedback}
    after = [each for each in applied(given, listed) if each.id not in rejected]
    answered = after and isinstance(after[-1], AIMessage)
    return {**update, "messages": changes(given, after) if answered else []}
