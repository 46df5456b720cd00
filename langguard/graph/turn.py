"""One turn of a conversation, as guard nodes and the middleware both see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig

from langguard.core.answers.answer import Answer
from langguard.core.answers.answer_rules import Fallback, refusal
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.redaction.redactor import Redactor
from langguard.core.request import Request, request_in
from langguard.core.run import invocations, trace
from langguard.core.run.context import RunContext
from langguard.core.support.shapes import documents_in, fields_of
from langguard.core.support.steps import Steps
from langguard.core.verdict import Verdict
from langguard.graph.boundary import require_lasting_values
from langguard.graph.state import Route, StateFailure, values_of
from langguard.host.tasks import Task
from langguard.policy.per_request import Policies
from langguard.policy.policy import Policy
from langguard.runnables.base import StepRunnable
from langguard.runnables.input_guard import InputGuard


@dataclass
class EntryState:
    """What `guard_graph` and the input node leave for the later nodes of the same request."""

    chains: list[GuardrailList] = field(default_factory=list)
    """Those of `guard_graph`."""
    keep: set[str] = field(default_factory=set)
    restorers: list[Redactor] | None = None
    """Those to apply on the way out, so that the state need not hold real values."""
    originals: dict[Any, tuple[Any, Any]] = field(default_factory=dict)
    """By message id or key, a value as `guard_graph` left it, and as it was before."""
    refused: Verdict | None = None
    announcements: list[Any] = field(default_factory=list)
    redacted: dict[int, BaseMessage] = field(default_factory=dict)
    """Messages, by identity, that the input's redactors have been over."""
    has_node: bool = False
    was_paused: bool = False
    """Whether the new input has come to a thread that was waiting for something else."""
    has_passed: bool = False
    """Whether an input node has passed this request's input, or a model has been sent it."""


class Turn:
    def __init__(self, state: Any, config: RunnableConfig) -> None:
        self.state, self.task = values_of(state), Task.of(config)
        self.config = invocations.in_request(config)
        self.run_context = run_context = RunContext.of(self.config)
        self.entered = run_context.part(EntryState)
        self.messages: list[BaseMessage] = list(self.state.get("messages") or ())
        self.question = next((m for m in reversed(self.messages) if m.type == "human"), None)
        self.earlier: Mapping[str, Any] = self.state.get("guard") or {}
        """What the guards left in the state, in this turn or in the one before."""
        self.passed = self.earlier.get("question")
        """The id of the last question that they passed."""
        stored = self.earlier.get("record")
        self.open_record = stored if stored and stored["outcome"] is None else None
        self.resumes = self.task is not None and self.task.invocation.resumes
        if self.resumes:
            invocations.resume_from(run_context, self.open_record, self.messages)
        goes_on = self.open_record and self.open_record["request_id"] in (
            run_context.audit.id,
            *run_context.failed,
        )
        self.kept = self.earlier if goes_on else {}
        self.unanswered = self.kept.get("unanswered")
        self.retries: int = self.kept.get("retries", stored["retries"] if stored and goes_on else 0)

    @property
    def given(self) -> Mapping[str, Any]:
        """The keys that the caller gave to this run."""
        return (fields_of(self.task.invocation.given) or {}) if self.task else self.state

    @property
    def request(self) -> Request:
        return request_in(self.config).replace(
            history=self.messages,
            documents=documents_in({"documents": self.state.get("documents") or []}),
            variables=self.state,
            attempt=self.retries,
            is_typed=not (self.task and self.task.invocation.parent),
        )

    @property
    def input_guards(self) -> list[InputGuard]:
        found = (each.input for each in self.run_context.guards if isinstance(each, Policy))
        return list({id(each): each for each in found if each.guardrails}.values())

    def trust(self, messages: Sequence[BaseMessage]) -> None:
        """From here on, `messages` are the thread's own."""
        self.entered.has_passed = True
        self.passed = next((each.id for each in reversed(messages) if each.type == "human"), None)

    def update(self, route: Route, outcome: str | None = None, **notes: Any) -> dict[str, Any]:
        guard = {"route": route, "question": self.passed, "retries": self.retries, **notes}
        guard["record"] = self.run_context.audit.snapshot() | {"outcome": outcome}
        self.run_context.settled = outcome is not None
        return {"guard": guard, "retries": self.retries, "status": outcome}

    def progress(self, event: str, **details: Any) -> None:
        """Tell a UI that reads the `custom` stream what is going on. It holds no content."""
        if self.task:
            event_data = {"langguard": event, "attempt": self.retries, **details}
            self.task.runtime.stream_writer(event_data)

    def refuse(
        self, verdict: Verdict, fallback: Fallback | None, node: str | None = None
    ) -> Steps[dict[str, Any]]:
        """The update that ends the turn with a refusal, before any draft is written."""
        message = yield from refusal(verdict, self.run_context, fallback)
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
        if (restorers := self.entered.restorers) is not None and not answer.chain.keeping:
            restorers += [each for each in answer.chain.restorers if each not in restorers]
            message, draft.messages = self.run_context.conceal((message, draft.messages))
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


class Node(StepRunnable):
    """A node with one guard. In the prebuilt graph, it is given the policies of the whole."""

    def __init__(self, section: str, guard: Any, kind: type[Any]) -> None:
        if not isinstance(guard, kind):
            node, given = type(self).__name__, type(guard).__name__
            raise TypeError(f"{node} takes an {kind.__name__}, not {given}")
        self.guard, self.policies = guard, Policies(Policy.only(**{section: guard}))

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        raise NotImplementedError

    def guards_for(self, config: RunnableConfig) -> Policy:
        return self.policies(config)

    def serve(self, value: Any, config: RunnableConfig) -> Steps[Any]:
        turn = Turn(value, config)
        if turn.task and turn.task.is_cached:
            raise TypeError(
                f"{type(self).__name__} cannot have a cache_policy: it would replay one request's "
                "verdict in another. Cache the steps before or after it"
            )
        update = yield from self.steps(value, turn)
        if turn.task:
            require_lasting_values(turn.run_context, turn.task.checkpointer)
        return update
