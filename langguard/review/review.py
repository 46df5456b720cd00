"""Pause a graph for a person's decision, and resume with exactly what they were shown."""

import hashlib
import logging
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt
from pydantic_core import to_jsonable_python

from langguard.core.edges.ledger import Origin
from langguard.core.edges.walk import all_text, walk
from langguard.core.redaction.placeholders import PLACEHOLDER
from langguard.core.request import caller_of
from langguard.core.run import invocations
from langguard.core.run.context import RunContext
from langguard.core.support.messages import as_json
from langguard.core.support.steps import Call, Steps
from langguard.core.verdict import Check, Failure, Stage, Verdict
from langguard.host.tasks import Task, interrupts_in, notes_in
from langguard.review.decision import DECISIONS, ReviewerDecision, decision_for
from langguard.review.storage import SealedItem

T = TypeVar("T")

logger = logging.getLogger("langguard")

REVIEW = "langguard_review"
_INBOX_CHOICES = "allow_accept", "allow_edit", "allow_ignore", "allow_respond"
_ACTIONS = {"input": "question", "output": "answer"}


class Review:
    """The review that belongs to one task of a graph. A resumed task finds it again."""

    def __init__(self, task: Task, config: RunnableConfig, name: list[str]) -> None:
        self._task = task
        self._config = config
        self._run_context = RunContext.of(config)
        identity = [config["configurable"].get("thread_id"), task.namespace, *name]
        self._ticket = hashlib.sha256(repr(identity).encode()).hexdigest()
        self._owner: str | None = config["configurable"].get("langgraph_auth_user_id")
        self._stored = self._stored_for(self._owner)
        self.retries = 0
        """What `keep_retries` last stored, in any process. `pending` reads it."""
        self.item: dict[str, Any] = {}
        """What was stored with the question that `pending` found."""
        self.decision = ReviewerDecision(type="reject")

    @classmethod
    def of(cls, config: RunnableConfig, stage: Stage, name: str = "") -> "Review | None":
        """`None` where nobody can be asked: outside a graph, or with no checkpointer."""
        task = Task.of(config)
        return cls(task, config, [stage, name]) if task and task.checkpointer else None

    def _stored_for(self, owner: str | None) -> SealedItem:
        return SealedItem(self._ticket, self._task.checkpointer, self._task.runtime.store, owner)

    def pending(self, tools: Collection[str] = ()) -> Steps[Verdict | None]:
        """The reviewer's verdict on what this task asked earlier. Interrupts until it is given.

        `tools` are those to which the reviewer may change a call.
        """
        if not self._task.invocation.resumes or (item := (yield from self._stored.get())) is None:
            return None
        if "question" not in item:
            self.retries = item["retries"]
            return None
        if "record" in item:
            invocations.resume_from(self._run_context, item["record"])
        question = item["question"]
        self._stored = self._stored_for(question.get("owner"))  # the reviewer may be someone else
        item = yield from self._with_values(item)
        for _ in range(item["answers_before"]):
            interrupt(question)
        schema = decision_for({question["tool"], *tools} if "tool" in question else None)
        self.decision = interrupt(question, response_schema=schema)
        self.item = item
        invocations.after_task(self._task, self._delete)
        return self._verdict()

    def _with_values(self, item: dict[str, Any]) -> Steps[dict[str, Any]]:
        """The item as `ask` was given it. `values` has what the reviewer's tags stand for."""
        if (edges := self._run_context.edges) is None:
            return item
        sealer = edges.sealer(str(self._run_context.thread_id))
        item = {**(yield from sealer.unseal(item)), "question": item["question"]}
        numbered = {tag: kept.text for tag, kept in sealer.numbered.items()}
        values = item.get("values", numbered)
        return {**item, "values": values, "text": with_values(item["text"], item.get("values", {}))}

    def ask(
        self, stage: Stage, verdict: Verdict, shown: Mapping[str, object], **kept: Any
    ) -> Steps[None]:
        """Store `kept` with the verdict's text, and interrupt. This never returns."""
        text = verdict.text
        edges = self._run_context.edges
        if edges is not None:  # a reviewer sees placeholders, as a log does
            text, shown = edges.for_tracers((text, dict(shown)))
            tags = (match[0] for match in PLACEHOLDER.finditer(all_text([text, shown])))
            own = (tag for tag in tags if tag in edges.labels.values and tag not in verdict.text)
            kept["values"] = edges.typed_labels() | {tag: edges.labels.values[tag] for tag in own}
            kept = yield from edges.sealer(str(self._run_context.thread_id)).seal(kept)
        question = self._question(stage, verdict, shown)
        # An answer that the task already holds was given to something else, so it is passed over.
        answers = 0
        try:
            while True:
                interrupt(question, response_schema=ReviewerDecision.model_json_schema())
                answers += 1
        except GraphInterrupt:
            item = {
                "question": question,
                "answers_before": answers,
                "caller": caller_of(self._config),
                "text": text,
                "reply": verdict.reply,
                "record": self._run_context.audit.snapshot(),
            }
            yield from self._stored.put(item | kept)
            raise

    def _question(
        self, stage: Stage, verdict: Verdict, shown: Mapping[str, object]
    ) -> dict[str, object]:
        """The value of the interrupt, in a form that each of LangChain's review screens reads."""
        reasons = [
            {"guardrail": each.guardrail, "message": each.message} for each in verdict.failures
        ]
        action = {
            "name": shown.get("tool") or _ACTIONS[stage],
            "args": shown.get("args", dict(shown)),
            "description": "; ".join(each.message for each in verdict.failures),
        }
        question = {
            "type": REVIEW,
            "stage": stage,
            "reasons": reasons,
            "ticket": self._ticket,
            **shown,
            # What LangChain's human-in-the-loop middleware sends, for the screens that show it.
            "action_requests": [action],
            "review_configs": [{"action_name": action["name"], "allowed_decisions": [*DECISIONS]}],
            # What Agent Inbox reads.
            "action_request": {"action": action["name"], "args": action["args"]},
            "config": dict.fromkeys(_INBOX_CHOICES, True),
            "description": action["description"],
        }
        if self._owner:
            question["owner"] = self._owner
        return question

    def ask_about_call(self, call: ToolCall, verdict: Verdict, **kept: object) -> Steps[None]:
        """As `ask`, for a tool call. The reviewer is shown its name and arguments."""
        args, details = self._run_context.conceal(
            [verdict.value, [dict(f.details) for f in verdict.failures]]
        )
        shown = {"tool": call["name"], "args": args, "tool_call_id": call["id"]}
        if any(details):
            shown["details"] = to_jsonable_python(details, fallback=str)
        return self.ask("tool_call", replace(verdict, text=as_json(args)), shown, args=args, **kept)

    def keep_retries(self, retries: int) -> Steps[None]:
        """Store the count of a task that retries between two checkpoints. 0 deletes it."""
        if retries != self.retries:
            self.retries = retries
            if retries:
                yield from self._stored.put({"retries": retries})
            else:
                yield from self._stored.clear()

    def _delete(self) -> Steps[None]:
        try:
            yield from self._stored.clear()
        except Exception as failure:  # the run has its answer, and must not fail over this
            logger.error("a decided review was not deleted: %s", type(failure).__name__)

    def _verdict(self) -> Verdict:
        decision = self.decision
        item = self.item
        stage = item["question"]["stage"]
        run_context = self._run_context
        # A response to a draft becomes the answer. One to a question or a call is the refusal.
        replaces_answer = decision.type == "respond" and stage == "output"
        passes = decision.type in ("approve", "edit") or replaces_answer
        check = Check(
            stage=stage,
            guardrail="reviewer",
            version="1",
            attempt=run_context.audit.retries if stage == "output" else 0,
            outcome="success" if passes else "fatal",
            enforced=True,
            ms=0,
            label=decision.type,
            tool=item["question"].get("tool"),
        )
        run_context.audit.add(check)
        if passes:
            edited = {"edit": decision.text, "respond": decision.message}.get(decision.type)
            args = item.get("args")
            if decision.type in ("edit", "respond"):
                edited, args = with_values((edited, decision.args), item.get("values", {}))
                if run_context.edges is not None:
                    run_context.edges.note([edited, args], Origin.APPLICATION)
            return Verdict(
                "pass", item["text"] if edited is None else edited, args, checks=(check,)
            )
        reply = decision.message or (
            "Do not try it again." if stage == "tool_call" else item["reply"]
        )
        reasons = item["question"]["reasons"]
        failures = tuple(Failure(r["guardrail"], r["message"], "review", reply) for r in reasons)
        return Verdict("block", item["text"], failures=failures, checks=(check,))


def with_values(data: T, values: Mapping[str, str]) -> T:
    """`data`, with what each placeholder that a reviewer was shown stands for."""

    def change(text: str, key: str | None, within: str | None) -> str:
        return PLACEHOLDER.sub(lambda match: values.get(match[0], match[0]), text)

    return walk(data, change) if values else data


def stage_of(question: object) -> Stage | None:
    """What the value of an interrupt asks a reviewer about, if it is one of ours."""
    if isinstance(question, dict) and question.get("type") == REVIEW:
        stage: Stage = question["stage"]
        return stage
    return None


def drop_paused(
    config: RunnableConfig, open_record: Mapping[str, object] | None = None
) -> Steps[list[dict[str, Any]]]:
    """A new message has come instead of a decision: delete the drafts, and record the request.

    Returns what was stored with the dropped reviews.
    """
    task = Task.of(config)
    if task is None or task.checkpointer is None or task.invocation.resumes:
        return []
    root = task.invocation
    while (parent := root.parent) is not None:
        root = parent
    if root.began_at is None or root.notes.setdefault("dropped by", task) is not task:
        return []
    saved = yield Call.method(task.checkpointer, "get_tuple", root.began_at)
    while saved and saved.metadata["source"] == "update" and not saved.pending_writes:
        before = saved.parent_config  # `update_state` leaves the pause behind
        saved = before and (yield Call.method(task.checkpointer, "get_tuple", before))
    writes = saved and saved.pending_writes
    items: list[dict[str, Any]] = []
    for question in (each.value for each in interrupts_in(writes)):
        if stage_of(question):
            store = task.runtime.store
            stored = SealedItem(question["ticket"], task.checkpointer, store, question.get("owner"))
            items += filter(None, [(yield from stored.get())])
            yield from stored.clear()
    records = notes_in(writes) or [item["record"] for item in items if "record" in item]
    if not records and open_record and interrupts_in(writes):
        records = [open_record]
    if records and not records[-1]["outcome"]:
        yield from invocations.cancel(records[-1], config)
    return items
