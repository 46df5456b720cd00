"""What applies to a guarded tool: the checks of its calls, and those of its results."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.tools import BaseTool

from langguard.core.answers.answer_rules import Fallback
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.checks.tool_calls import ToolCalls, check_call, denial, deny, key_of
from langguard.core.edges.disclosure import Disclosure
from langguard.core.inputs.history import History
from langguard.core.inputs.input_check import InputCheck
from langguard.core.request import Request
from langguard.core.run.context import RunContext
from langguard.core.support.cache import LruCache
from langguard.core.support.steps import Steps
from langguard.core.verdict import Verdict
from langguard.tools.strangers import objection


@dataclass(frozen=True, eq=False)
class ToolRules:
    """The guardrails before and after a tool, and what a user is told if a call ends the turn."""

    calls: GuardrailList
    results: GuardrailList | None = None
    fallback: Fallback | None = None
    disclosures: tuple[Disclosure, ...] = ()
    """One for each policy that applies. Each can deny a value, and all must trust a result."""
    parts: tuple["ToolRules", ...] = ()
    """The rules that `inside` joined to make these."""
    guarded_tools: LruCache[BaseTool] = field(default_factory=lambda: LruCache(1_000), repr=False)
    """By the id of a tool, its guarded form under these rules."""
    _by_outer: LruCache["ToolRules"] = field(default_factory=lambda: LruCache(1_000), repr=False)

    @property
    def chains(self) -> list[GuardrailList]:
        return [self.calls, *filter(None, [self.results])]

    def inside(self, outer: "ToolRules | None") -> "ToolRules":
        """The rules for a tool that those of an enclosing graph or tool apply to as well."""
        if outer is None or outer is self or self in outer.parts:
            return outer or self
        return self._by_outer.ensure(outer, partial(self._joined, outer))

    def _joined(self, outer: "ToolRules") -> "ToolRules":
        calls = [*outer.calls.guardrails, *self.calls.guardrails]
        calls.sort(key=lambda each: each in outer.calls.restorers)  # judges read placeholders
        chains = [each for each in (outer.results, self.results) if each]
        results = dict.fromkeys(each for chain in chains for each in chain.guardrails)
        keeping = self.calls.keeping or outer.calls.keeping
        sinks = [*outer.calls.sinks, *self.calls.sinks]
        disclosures = (*outer.disclosures, *self.disclosures)
        private = Disclosure(private=tuple(name for each in disclosures for name in each.private))
        of_results = keeping and keeping._replace(section="tool_results", disclosure=private)
        return ToolRules(
            calls=self.calls.subset(dict.fromkeys(calls), audit=sinks, keeping=keeping),
            results=chains[0].subset(results, keeping=of_results) if chains else None,
            fallback=self.fallback,
            disclosures=disclosures,
            parts=(*outer.parts, outer, self),
        )

    def denial(self, call: ToolCall, verdict: Verdict, request: Request) -> ToolMessage:
        """The error message that the model gets in place of the tool's result."""
        message = denial(call, verdict)
        if self.results:  # the guard wrote it, so it needs no check when it is sent again
            History(self.results, request).remember_passed(message)
        return message

    def shown(
        self, args: dict[str, Any], is_edited: bool, request: Request
    ) -> Steps[dict[str, Any]]:
        """Arguments as traces and the thread get them. A reviewer may have written new values."""
        if is_edited and self.results:
            args = (yield from InputCheck(self.results, request).redact_data(args)) or {}
        return request.run_context.conceal(args)

    def has_cleared(self, call: ToolCall, run_context: RunContext) -> bool:
        """Whether `call` was judged before the model's answer was handed back."""
        key = key_of(run_context.conceal(call))
        return (self.calls, key) in run_context.part(ToolCalls).cleared

    def clear(self, call: ToolCall, run_context: RunContext) -> None:
        """Note that `call` has passed, so that it is not judged again when the tool runs."""
        run_context.part(ToolCalls).cleared.add((self.calls, key_of(run_context.conceal(call))))

    def check(self, call: ToolCall, request: Request) -> Steps[Verdict]:
        if self.has_cleared(call, request.run_context):
            return self.check_approved(call, request)
        return self._checked(self.calls, call, request, reviewed=False)

    def check_approved(self, call: ToolCall, request: Request) -> Steps[Verdict]:
        """The verdict on a call that the judges or a reviewer have passed."""
        return self._checked(self.calls.subset(self.calls.replacers), call, request, reviewed=True)

    def shows_sub_agents(self, tool: str) -> bool:
        """False if a sub-agent's stream could show what is removed from the tool's result."""
        results = self.results
        if results is None or results.keeping is None or results.removers:
            return False
        is_private = any(each.is_private(tool) for each in self.disclosures)
        return not is_private and all(each.finds_orders for each in results.judges)

    def trusts(self, call: ToolCall | None) -> bool:
        return bool(self.disclosures) and all(each.trusts(call) for each in self.disclosures)

    @property
    def trust(self) -> Disclosure | None:
        """The results that every policy trusts."""
        trusts_some = self.disclosures and all(each.trusts_some for each in self.disclosures)
        return Disclosure(trusted_calls=(self.trusts,)) if trusts_some else None

    def _checked(
        self, chain: GuardrailList, call: ToolCall, request: Request, *, reviewed: bool
    ) -> Steps[Verdict]:
        verdict = yield from check_call(chain, call, request)
        edges = request.run_context.edges
        if verdict.outcome == "block" or edges is None or chain.keeping is None:
            return verdict
        final: ToolCall = {**call, "args": verdict.value}
        reviewed |= verdict.outcome == "review"
        if failure := objection(final, request, edges, self.disclosures, reviewed=reviewed):
            return (yield from deny(failure, request.replace(tool_call=final), verdict))
        return verdict
