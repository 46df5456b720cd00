"""One turn of a conversation, as guard nodes and the middleware both see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import is_
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ensure_config

from langguard.core import invocations, trace
from langguard.core.answer import Answer
from langguard.core.answer_rules import AnswerRules, Fallback
from langguard.core.chain import Chain
from langguard.core.inputs import InputCheck
from langguard.core.messages import note_of, without_stray_refusals
from langguard.core.record import Record
from langguard.core.redaction.redactor import Redactor
from langguard.core.request import Request, request_in
from langguard.core.shapes import documents_in
from langguard.core.steps import Steps, adrive, drive
from langguard.core.verdict import Failure, Verdict
from langguard.graph.state import Route, StateFailure, values_of
from langguard.host.tasks import Task


@dataclass
class Entered:
    """What `guard_graph` and the input node leave for the later nodes of the same request."""

    chains: list[Chain] = field(default_factory=list)
    """Those of `guard_graph`. Their redactors also cover later tool results."""
    keep: set[str] = field(default_factory=set)
    restorers: list[Redactor] | None = None
    """Those to apply on the way out, so that the state need not hold real values."""
    originals: dict[Any, tuple[Any, Any]] = field(default_factory=dict)
    """By message id or key, a value as `guard_graph` left it, and as it was before."""
    refused: Verdict | None = None
    announcements: list[Any] = field(default_factory=list)
    redacted: dict[int, BaseMessage] = field(default_factory=dict)
    """Messages, by identity, that the input's redactors have been over."""


class Turn:
    def __init__(self, state: Any, config: RunnableConfig) -> None:
        self.state, self.task = values_of(state), Task.of(config)
        self.record = record = invocations.record_of(config)
        self.config, self.entered = record.share(config), record.part(Entered)
        self.messages: list[BaseMessage] = list(self.state.get("messages") or ())
        self.question = next((m for m in reversed(self.messages) if m.type == "human"), None)
        self.earlier: Mapping[str, Any] = self.state.get("guard") or {}
        """What the guards left in the state, in this turn or in the one before."""
        stored = self.earlier.get("record")
        self.open_record = stored if stored and stored["outcome"] is None else None
        resumes = self.task is not None and self.task.invocation.resumes
        if resumes and self.open_record:
            invocations.go_on_from(record, self.open_record)
        if resumes:
            invocations.recall_question(record, self.messages)
        goes_on = self.open_record and self.open_record["request_id"] == record.id
        self.kept = self.earlier if goes_on else {}
        self.retries: int = self.kept.get("retries", stored["retries"] if stored and goes_on else 0)

    @property
    def request(self) -> Request:
        return request_in(self.config).replace(
            history=self.messages,
            documents=documents_in({"documents": self.state.get("documents") or []}),
            variables=self.state,
            attempt=self.retries,
        )

    def update(self, route: Route, outcome: str | None = None, **notes: Any) -> dict[str, Any]:
        guard = {"route": route, "question": self.question and self.question.id, **notes}
        guard |= {"retries": self.retries, "record": self.record.so_far() | {"outcome": outcome}}
        self.record.settled = outcome is not None
        return {"guard": guard, "retries": self.retries, "status": outcome}

    def progress(self, event: str, **details: Any) -> None:
        """Tell a UI that reads the `custom` stream what is going on. It holds no content."""
        if self.task:
            self.task.runtime.stream_writer(
                {"langguard": event, "attempt": self.retries, **details}
            )

    def prompt(self, messages: Sequence[BaseMessage]) -> Steps[tuple[list[BaseMessage], Verdict]]:
        """`messages` as the model may see them. What came after the input is redacted too."""
        result, seen = without_stray_refusals(messages), self.entered.redacted
        verdict = Verdict("pass", "")
        unseen = [index for index, each in enumerate(result) if id(each) not in seen]
        for chain in self._input_chains() if unseen else ():
            checking = InputCheck(
                chain, self.record, self.request.replace(attempt=0, history=(), source="tool")
            )
            cleaned = yield from checking.for_model([result[index] for index in unseen])
            if not (verdict := checking.verdict).ok:
                return [], verdict
            for index, message in zip(unseen, cleaned, strict=True):
                result[index] = message
        seen |= {id(result[index]): result[index] for index in unseen}
        return result, verdict

    def fatal_tool_call(self) -> Verdict | None:
        """The verdict with which a `ToolGuard` has just ended the run, if one has."""
        for message in reversed(self.messages):
            if not isinstance(message, ToolMessage):
                break
            if reply := (note := note_of(message)).get("reply"):
                failures = tuple(
                    Failure(name, why, "fatal", reply) for name, why in note["failures"]
                )
                return Verdict("block", "", failures=failures)
        return None

    def refuse(
        self, verdict: Verdict, fallback: Fallback | None, node: str | None = None
    ) -> Steps[dict[str, Any]]:
        """The update that ends the turn with a refusal, before any draft is written."""
        message = yield from AnswerRules(Chain([]), fallback=fallback).refusal(verdict, self.record)
        yield from trace.announce_answer(self.config, message, node)
        return self._blocked(verdict, message)

    def settle(
        self, answer: Answer, verdict: Verdict, node: str | None = None
    ) -> Steps[dict[str, Any] | None]:
        """Stream the answer or the refusal. Gives the update if it is a refusal.

        An accepted draft is left as the state is to hold it.
        """
        self.retries = answer.request.attempt
        message = yield from answer.settle(verdict)
        if not (answer.shown or answer.ends_a_visible_call):
            yield from trace.announce_answer(self.config, message, node)
        draft = answer.draft
        if (restorers := self.entered.restorers) is not None and answer.chain.restorers:
            restorers += [each for each in answer.chain.restorers if each not in restorers]
            message, draft.messages = self.record.conceal((message, draft.messages))
        return None if verdict.ok else self._blocked(verdict, message)

    def _blocked(self, verdict: Verdict, message: AIMessage) -> dict[str, Any]:
        self.progress("blocked", guardrails=[failure.guardrail for failure in verdict.failures])
        failures = [
            StateFailure(guardrail=each.guardrail, message=each.message, broken=each.broken)
            for each in verdict.failures
        ]
        value = message.additional_kwargs.get("parsed")
        update = {"messages": [message], "failures": failures, "structured_response": value}
        return update | self.update("block", "blocked", draft=None)

    @property
    def input_fallback(self) -> Fallback | None:
        return next((guard.fallback for guard in self._input_guards() if guard.fallback), None)

    def _input_guards(self) -> list[Any]:
        parts = self.record.part(invocations.Parts).found
        return [
            p.input_guard(self.config, self.record)
            for p in parts
            if hasattr(type(p), "input_guard")
        ]

    def _input_chains(self) -> list[Chain]:
        chains = [*self.entered.chains, *(guard.chain for guard in self._input_guards())]
        return [chain for chain in dict.fromkeys(chains) if chain.redactors]


def same_messages(one: Sequence[Any], other: Sequence[Any]) -> bool:
    return len(one) == len(other) and all(map(is_, one, other))


class Node(Runnable[Any, Any]):
    """A node written once for sync and async."""

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        raise NotImplementedError

    def chains_for(self, config: RunnableConfig, record: Record) -> list[Chain]:
        return []

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return drive(self._run(input, config))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await adrive(self._run(input, config))

    def require(self, guard: object, kind: type) -> None:
        if not isinstance(guard, kind):
            node, given = type(self).__name__, type(guard).__name__
            raise TypeError(f"{node} takes an {kind.__name__}, not {given}")

    def _run(self, state: Any, config: RunnableConfig | None) -> Steps[Any]:
        turn = Turn(state, ensure_config(config))
        if turn.task and turn.task.is_cached:
            raise TypeError(
                f"{type(self).__name__} cannot have a cache_policy: it would replay one request's "
                "verdict in another. Cache the steps before or after it"
            )
        return self.steps(state, turn)
