"""Put one row to a guard, and hear from every guardrail."""

import time
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field

from langchain_core.documents import Document
from langchain_core.messages import HumanMessage, ToolMessage

from langguard.audit.records import is_hit
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.guardrail import Guardrail
from langguard.core.verdict import Check, Verdict
from langguard.evaluation.rows import Row
from langguard.runnables.guard import Checkable
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard


@dataclass
class Hearing:
    """What the guardrails made of one row. Those that observe count as if they were enforced."""

    ms: float
    """The time that the guard takes as it is, stopping where it stops."""
    checks: list[Check] = field(default_factory=list)
    hits: set[str] = field(default_factory=set)
    broken: dict[str, str] = field(default_factory=dict)
    carried: set[str] = field(default_factory=set)
    """The hits that are taken from a log on trust, since it redacted what they found."""

    def note(self, verdict: Verdict, skip: Sequence[str] = ()) -> None:
        checks = [check for check in verdict.checks if check.guardrail not in skip]
        self.checks += checks
        self.hits |= {check.guardrail for check in checks if is_hit(check._asdict())}
        for failure in (*verdict.failures, *verdict.observed):
            if failure.broken:
                self.broken[failure.guardrail] = failure.message


class Trial:
    """A guard without its audit sinks, whose guardrails all have different names."""

    def __init__(self, guard: InputGuard | OutputGuard, side: str) -> None:
        self.guardrails: dict[str, Guardrail] = {}
        for each in guard.guardrails:
            name, count = each.name, 1
            while name in self.guardrails:
                count += 1
                name = f"{each.name} #{count}"
            self.guardrails[name] = twin = copy(each)
            object.__setattr__(twin, "name", name)  # it may be a frozen dataclass
        self._side, self._max_chars = side, guard.chain.max_chars
        self._kind = OutputGuard if isinstance(guard, OutputGuard) else InputGuard
        self._redactors = {each.name for each in GuardrailList(self.guardrails.values()).redactors}
        self._guards: dict[tuple[str, ...], InputGuard | OutputGuard] = {}

    def hear(self, row: Row) -> Hearing:
        started = time.perf_counter()
        verdict = self._check(row, tuple(self.guardrails))
        hearing = Hearing((time.perf_counter() - started) * 1000)
        hearing.note(verdict)
        # Those that the chain never reached are asked too, still behind the redactors.
        heard: list[str] = []
        while not verdict.ok and not self._redactors & hearing.broken.keys():
            reached = list({check.guardrail for check in hearing.checks})
            if len(reached) == len(heard) or self.guardrails.keys() <= set(reached):
                break
            heard = reached
            names = tuple(n for n in self.guardrails if n in self._redactors or n not in heard)
            verdict = self._check(row, names)
            hearing.note(verdict, skip=heard)
        hearing.carried = (self.guardrails.keys() & row.removed_by) - hearing.hits
        hearing.hits |= hearing.carried
        return hearing

    def _check(self, row: Row, names: tuple[str, ...]) -> Verdict:
        if names not in self._guards:
            chosen = [self.guardrails[name] for name in names]
            self._guards[names] = self._kind(*chosen, max_chars=self._max_chars, audit=_discard)
        subject: Checkable = row.text
        if self._side == "documents":
            subject = Document(row.text)
        elif self._side == "tool_results":
            subject = ToolMessage(row.text, tool_call_id="")
        history = [HumanMessage(row.question)] if row.question and self._side != "input" else []
        return self._guards[names].check(subject, history=history, documents=row.sources)


def _discard(record: object) -> None:
    """A trial is no request, so it stays out of every log."""
