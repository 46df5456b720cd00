"""The node that decides on a draft."""

from collections.abc import Callable
from typing import Any

from langguard.core.answering import Answering, with_usage
from langguard.core.guardrail import Guardrail
from langguard.core.steps import Steps
from langguard.core.verdict import Verdict
from langguard.graph.drafts import DRAFTS, Draft
from langguard.graph.nodes import Node
from langguard.graph.turn import Turn
from langguard.runnables.output_guard import OutputGuard
from langguard.runnables.review import Review

NO_DRAFT = (
    "OutputGuardNode needs a DraftNode before it, or the raw answer is streamed and checkpointed "
    'before it is checked. Use builder.add_node("model", DraftNode(call_model, output_guard)), '
    "with the same guard, on a state that subclasses GuardState."
)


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
        self.require(guard, OutputGuard)
        self.guard = guard
        self._answering: Answering = guard.answering
        self._only = [
            index
            for index, each in enumerate(guard.guardrails)
            if only in (None, each, each.name, getattr(each, "function", each))
        ]
        if only is not None and not self._only:
            raise ValueError(f"{guard!r} has no guardrail {only!r}")

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        if "draft" not in (turn.state.get("guard") or {}):
            raise TypeError(NO_DRAFT)
        if not (key := turn.kept.get("draft")):  # a tool call or a refusal, already in the state
            return {}
        turn.run.audit_to(self.guard.chain.sinks)
        review = Review.of(turn.config, "output") if self.guard.chain.judges else None
        if (draft := DRAFTS.get(key)) is None:
            return (yield from self._resume(review, turn))
        if (verdict := (yield from self._check(draft, turn))) is None:
            return turn.update("pass", draft=key)
        if attempt := (yield from self._answering.retry(verdict, turn.run.retries, turn.run)):
            draft.retry = attempt
            turn.progress("retrying")
            return turn.update("retry", draft=key)
        DRAFTS.pop(key)
        if review and verdict.outcome == "review":
            kept = {"update": draft.update, "goto": draft.goto, "node": draft.node}
            yield from turn.ask_review(review, verdict, self._answering, **kept)
        return (yield from self._settle(draft, verdict, turn))

    def _check(self, draft: Draft, turn: Turn) -> Steps[Verdict | None]:
        """The verdict, or `None` while other nodes have guardrails yet to run."""
        inspection = draft.inspection
        guardrails = inspection.chain.guardrails
        if [each.name for each in guardrails] != [each.name for each in self.guard.guardrails]:
            raise TypeError(NO_DRAFT)
        if draft.verdict is not None:
            return draft.verdict
        inspection.request = inspection.request.replace(config=turn.config)
        inspection.run = turn.run
        if not inspection.chain.live and len(inspection.waiting) == len(guardrails):
            turn.progress("checking")
        for index in self._only:
            yield from inspection.apply(guardrails[index])
        return (yield from draft.conclude()) if inspection.finished else None

    def _resume(self, review: Review | None, turn: Turn) -> Steps[Any]:
        """The draft is not in memory: it is with a reviewer, or a restart has lost it."""
        decided = review and (yield from turn.reviewed(review, self.guard.chain))
        if not decided:
            return turn.update("retry", draft=None)
        verdict, item = decided
        inspection = self._answering.inspect(item["message"], turn.request, turn.run)
        draft = Draft(inspection, item["text"], item["update"], item["goto"], item["node"])
        draft.reword((yield from self.guard.chain.conceal(verdict.text, turn.run)))
        return (yield from self._settle(draft, verdict, turn))

    def _settle(self, draft: Draft, verdict: Verdict, turn: Turn) -> Steps[Any]:
        if verdict.ok:
            return (yield from draft.accept(verdict, turn))
        message = yield from self._answering.refusal(verdict, turn.run)
        return (yield from turn.refuse(verdict, with_usage(message, draft.spent), draft.node))
