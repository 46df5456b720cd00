"""Pause a graph for a person's decision, and resume with exactly what they were shown."""

import hashlib
from collections.abc import Mapping
from typing import Any, Literal

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt, interrupt
from pydantic import BaseModel, model_validator

from langguard.core.steps import Steps, adrive, drive
from langguard.core.verdict import Check, Failure, Stage, Verdict
from langguard.runnables.shelf import Shelf, fetch

REVIEW = "langguard_review"


class Decision(BaseModel):
    """A reviewer's answer: `"approve"`, `"reject"`, or `{"type": "edit", "text": …}`.

    An edit of a tool call gives `args` instead of `text`.
    """

    type: Literal["approve", "edit", "reject"]
    text: str | None = None
    args: dict[str, Any] | None = None
    message: str | None = None
    """For a rejection: what to tell the end user, or the model that called the tool."""

    @model_validator(mode="before")
    @classmethod
    def _from_any_spelling(cls, given: Any) -> Any:
        if isinstance(given, bool):
            return {"type": "approve" if given else "reject"}
        if not isinstance(given, Mapping):
            return {"type": given} if isinstance(given, str) else given
        # The spellings of LangChain's human-in-the-loop middleware.
        if len(given.get("decisions", ())) == 1:
            given = given["decisions"][0]
        return {"args": given.get("edited_action", {}).get("args"), **given}

    @model_validator(mode="after")
    def _edit_has_content(self) -> "Decision":
        if self.type == "edit" and self.text is None and self.args is None:
            raise ValueError('an edit needs "text", or "args" for a tool call')
        return self


class _CallDecision(Decision):
    @model_validator(mode="after")
    def _edit_has_arguments(self) -> "_CallDecision":
        if self.type == "edit" and self.args is None:
            raise ValueError('an edit of a tool call needs "args", with all of its arguments')
        return self


class Review:
    """The review that belongs to one task of a graph. A resumed task finds it again."""

    def __init__(self, config: RunnableConfig, stage: Stage, name: str = "") -> None:
        configurable = config["configurable"]
        task = [configurable.get("thread_id"), configurable["checkpoint_ns"], stage, name]
        self._stage = stage
        self._schema = _CallDecision if stage == "tool_call" else Decision
        self.retries = 0
        """What `keep_retries` last shelved, in any process. `pending` reads it."""
        self._ticket = hashlib.sha256(repr(task).encode()).hexdigest()
        store = configurable["__pregel_runtime"].store
        self._shelf = Shelf(self._ticket, configurable["__pregel_checkpointer"], store)

    @classmethod
    def of(cls, config: RunnableConfig, stage: Stage, name: str = "") -> "Review | None":
        """`None` where nobody can be asked: outside a graph, or with no checkpointer."""
        can_pause = config["configurable"].get("__pregel_checkpointer")
        return cls(config, stage, name) if can_pause else None

    def pending(self) -> Steps[tuple[Decision, dict[str, Any]] | None]:
        """The decision on what this task shelved earlier, and that item. Interrupts until made."""
        if (item := (yield from self._shelf.get())) is None:
            return None
        if "question" not in item:
            self.retries = item["retries"]
            return None
        for _ in range(item["answers_before"]):
            interrupt(item["question"])
        return interrupt(item["question"], response_schema=self._schema), item

    def ask(self, verdict: Verdict, shown: Mapping[str, Any], **kept: Any) -> Steps[None]:
        """Shelve `kept` with the verdict's text, and interrupt. This never returns."""
        reasons = [
            {"guardrail": each.guardrail, "message": each.message} for each in verdict.failures
        ]
        question = {
            "type": REVIEW,
            "stage": self._stage,
            "reasons": reasons,
            "ticket": self._ticket,
        }
        question.update(shown)
        # An answer that the task already holds was given to something else, so it is passed over.
        answers = 0
        try:
            while True:
                interrupt(question, response_schema=Decision.model_json_schema())
                answers += 1
        except GraphInterrupt:
            item = {"question": question, "answers_before": answers, "text": verdict.text}
            yield from self._shelf.put({**item, "reply": verdict.reply, **kept})
            raise

    def keep_retries(self, retries: int) -> Steps[None]:
        """Shelve the count of a task that retries between two checkpoints. 0 takes it off."""
        if retries != self.retries:
            self.retries = retries
            yield from self._shelf.put({"retries": retries}) if retries else self.close()

    def close(self) -> Steps[None]:
        return self._shelf.clear()

    def outcome(self, decision: Decision, item: Mapping[str, Any], attempt: int = 0) -> Verdict:
        """The reviewer's decision as a verdict."""
        rejected = decision.type == "reject"
        check = Check(
            *(self._stage, "reviewer", "1", attempt, "fatal" if rejected else "success", True, 0),
            label=decision.type,
        )
        if not rejected:
            edited = decision.text if decision.type == "edit" else None
            return Verdict("pass", item["text"] if edited is None else edited, checks=(check,))
        reply = decision.message or (
            "Do not try it again." if self._stage == "tool_call" else item["reply"]
        )
        failures = [
            Failure(reason["guardrail"], reason["message"], "review", reply)
            for reason in item["question"]["reasons"]
        ]
        return Verdict("block", item["text"], failures=tuple(failures), checks=(check,))


def read_review(graph: Any, paused: Interrupt | Mapping[str, Any]) -> str:
    """The text that an interrupt asks about.

    `graph` is the compiled graph that paused, or a `langgraph_sdk` client of its server.
    """
    return drive(_read(graph, paused))


async def aread_review(graph: Any, paused: Interrupt | Mapping[str, Any]) -> str:
    return await adrive(_read(graph, paused))


def _read(graph: Any, paused: Interrupt | Mapping[str, Any]) -> Steps[str]:
    question = paused.value if isinstance(paused, Interrupt) else paused.get("value", paused)
    if hasattr(graph, "checkpointer"):
        item = yield from Shelf(question["ticket"], graph.checkpointer, graph.store).get()
    else:
        item = yield from fetch(graph, question["ticket"])
    if item is None or "question" not in item:
        raise LookupError("this review has been decided or has expired")
    return item["text"]  # type: ignore[no-any-return]
