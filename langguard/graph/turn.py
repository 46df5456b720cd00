"""One turn of a conversation, as guard nodes and the middleware both see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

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
from langguard.graph.state import Route, StateFailure, Update, values_of
from langguard.host.tasks import Task
from langguard.policy.per_request import Policies
from langguard.policy.policy import Policy
from langguard.runnables.base import StepRunnable
from langguard.runnables.input_guard import InputGuard


class ChecksInput:
    """Marks a node or a middleware that checks a turn's input, and gives any refusal itself.

    `guard_graph` leaves to it the guardrails that they share, apart from the redactors.
    """

    def guards_for(self, config: RunnableConfig) -> Policy:
        """The policy of this request, whose input guard it runs."""
        raise NotImplementedError


class Unanswered(TypedDict):
    """The messages that an input node has passed, and that have no answer yet."""

    keys: list[str | int]
    after: str | int | None
    """The key of the thread's last answer at that time."""


@dataclass
class EntryState:
    """What `guard_graph` and the input node leave for the later nodes of the same request."""

    chains: list[GuardrailList] = field(default_factory=list)
    """The guardrails that `guard_graph` was given."""
    keep: set[str] = field(default_factory=set)
    """State keys whose input is neither checked nor changed."""
    restorers: list[Redactor] | None = None
    """What restores answers as they leave the graph. `None` if no entry is there to do that."""
    originals: dict[str | None, tuple[object, object]] = field(default_factory=dict)
    """By message id or key, a value as `guard_graph` left it, and as it was before."""
    refused: Verdict | None = None
    """The verdict on an input that `guard_graph` blocked, for the input node to announce."""
    announcements: list[Any] = field(default_factory=list)
    """Trace events from before the graph started, which its first node sends."""
    redacted: dict[int, BaseMessage] = field(default_factory=dict)
    """By `id()`, the messages that the input guard has already redacted."""
    has_node: bool = False
    """Whether the graph has a node that is a `ChecksInput`."""
    was_paused: bool = False
    """Whether the new input has come to a thread that was waiting for something else."""
    has_passed: bool = False
    """Whether an input node has passed this request's input, or a model has been sent it."""


class Turn:
    """A graph's state and the current request, read once for a guard node or middleware hook."""

    def __init__(self, state: object, config: RunnableConfig) -> None:
        self.state = values_of(state)
        self.task = Task.of(config)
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
        """The audit record in the state, if its request has no outcome yet."""
        self.resumes = self.task is not None and self.task.invocation.resumes
        if self.resumes:
            invocations.resume_from(run_context, self.open_record, self.messages)
        request_ids = (run_context.audit.id, *run_context.failed)
        is_same_request = self.open_record and self.open_record["request_id"] in request_ids
        self.kept = self.earlier if is_same_request else {}
        """What the guards left in the state in this request."""
        self.unanswered: Unanswered | None = self.kept.get("unanswered")
        recorded_retries = stored["retries"] if stored and is_same_request else 0
        self.retries: int = self.kept.get("retries", recorded_retries)

    @property
    def given(self) -> Mapping[str, object]:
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

    def update(self, route: Route, outcome: str | None = None, **notes: object) -> Update:
        """The guards' keys for the state. An `outcome` ends the turn."""
        guard = {"route": route, "question": self.passed, "retries": self.retries, **notes}
        guard["record"] = self.run_context.audit.snapshot() | {"outcome": outcome}
        self.run_context.settled = outcome is not None
        return {"guard": guard, "retries": self.retries, "status": outcome}

    def progress(self, event: str, **details: object) -> None:
        """Tell a UI that reads the `custom` stream what is going on. It holds no content."""
        if self.task:
            event_data = {"langguard": event, "attempt": self.retries, **details}
            self.task.runtime.stream_writer(event_data)

    def refuse(
        self, verdict: Verdict, fallback: Fallback | None, node: str | None = None
    ) -> Steps[Update]:
        """The update that ends the turn with a refusal, before any draft is written."""
        message = yield from refusal(verdict, self.run_context, fallback)
        yield from trace.announce_answer(self.config, message, node)
        return self._blocked(verdict, message)

    def settle(
        self, answer: Answer, verdict: Verdict, node: str | None = None
    ) -> Steps[Update | None]:
        """Stream the answer or the refusal. Gives the update if it is a refusal.

        If the graph's entry restores answers, an accepted draft gets its placeholders back here.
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

    def _blocked(self, verdict: Verdict, message: AIMessage) -> Update:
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
            raise TypeError(
                f"{type(self).__name__} takes an {kind.__name__}, not {type(guard).__name__}"
            )
        self.guard = guard
        self.policies = Policies(Policy.only(**{section: guard}))

    def steps(self, state: object, turn: Turn) -> Steps[object]:
        """Do the node's work, and give its update to the state."""
        raise NotImplementedError

    def guards_for(self, config: RunnableConfig) -> Policy:
        return self.policies(config)

    def serve(self, value: object, config: RunnableConfig) -> Steps[object]:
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
