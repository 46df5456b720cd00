"""Answers that no guardrail has accepted yet. State holds only their ids."""

from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import Command

from langguard.core.answering import Attempt, with_usage
from langguard.core.fields import map_data
from langguard.core.inspection import Inspection
from langguard.core.messages import as_json, calls_tools
from langguard.core.steps import Steps
from langguard.core.table import Table
from langguard.core.verdict import Verdict
from langguard.graph.turn import Turn

_DISTINCT = 20


@dataclass
class Draft:
    inspection: Inspection
    text: str
    """The answer as `update` may repeat it."""
    update: dict[str, Any]
    """The rest of what the node returned, which waits with the answer."""
    goto: Any
    node: str | None
    shown: bool = False
    """Whether its redacted text has already streamed."""
    spent: list[AIMessage] = field(default_factory=list)
    """The token usage of this draft and of those rejected before it."""
    events: list[Any] = field(default_factory=list)
    """Custom stream events that quote the draft. They go out if it is accepted as it is."""
    verdict: Verdict | None = None
    retry: Attempt | None = None

    def conclude(self) -> Steps[Verdict]:
        """Finish the check, and bring the rest of the update in line with it."""
        inspection = self.inspection
        yield from inspection.apply_all()
        if self.update != {"messages": []}:
            chain = inspection.chain
            if chain.judges:
                self.reword((yield from chain.conceal(inspection.request.text, inspection.run)))
            self.update = yield from inspection.redact_beside(self.update, 0, chain.hiders)
        verdict = yield from inspection.conclude()
        if isinstance(verdict.message, AIMessage):
            return replace(verdict, message=with_usage(verdict.message, self.spent))
        return verdict

    def reword(self, new: str) -> None:
        """Where the node copied its answer into other keys, they get the `new` text."""
        old, self.text = self.text, new
        if not old or old == new:
            return
        # Nested values are seen as JSON. A short answer counts only where it is the whole value.
        forms = {as_json(old): as_json(new)}
        if len(old) >= _DISTINCT:
            forms = {as_json(old)[1:-1]: as_json(new)[1:-1], old: new}

        def swap(text: str) -> str:
            if text == old:
                return new
            return next((text.replace(a, b) for a, b in forms.items() if a in text), text)

        self.update = {key: map_data(value, swap) for key, value in self.update.items()}

    def accept(self, verdict: Verdict, turn: Turn) -> Steps[Any]:
        """The update that puts the answer into the state."""
        chain = self.inspection.chain
        if not any(check.outcome == "rewrite" and check.enforced for check in verdict.checks):
            for event in self.events:
                turn.write(chain.redact_now(event))
        message = yield from turn.release(verdict, chain, shown=self.shown, node=self.node)
        update: dict[str, Any] = {"status": None, "failures": []}
        if not calls_tools(message):
            yield from turn.finish()
            value = message.additional_kwargs.get("parsed")
            update |= {"status": "answered", "structured_response": value}
        update |= {**self.update, "messages": [*self.update["messages"], message]}
        update |= turn.update("pass", draft=None)
        return Command(update=update, goto=self.goto) if self.goto else update


DRAFTS: Table[Draft] = Table(10_000)
"""A draft that a restart or an overflow loses is generated again."""
