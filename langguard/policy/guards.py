"""The kind of guard that each section of a policy takes, and changed copies of guards."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeVar, Unpack, overload

from langguard.core.answers.answer_rules import Fallback
from langguard.core.checks.guardrail_list import GuardrailLike, GuardrailList, ListOptions
from langguard.core.guardrail import Guardrail
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.vault import Vault
from langguard.core.run.context import Audit
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard
from langguard.tools.tool_guard import ToolGuard

if TYPE_CHECKING:
    from langguard.guardrails import Restore

Guardrails: TypeAlias = GuardrailLike | Sequence[GuardrailLike]
SectionGuard: TypeAlias = InputGuard | OutputGuard | ToolGuard
SectionName: TypeAlias = Literal["input", "documents", "output", "tool_calls", "tool_results"]
G = TypeVar("G", bound=SectionGuard)

GUARDS: dict[SectionName, type[SectionGuard]] = {
    "input": InputGuard,
    "documents": InputGuard,
    "output": OutputGuard,
    "tool_calls": ToolGuard,
    "tool_results": InputGuard,
}
BEFORE_THE_MODEL: tuple[SectionName, ...] = ("input", "documents", "tool_results")


@overload
def as_guard(section: Literal["input"], given: SectionGuard | Guardrails) -> InputGuard: ...
@overload
def as_guard(section: Literal["output"], given: SectionGuard | Guardrails) -> OutputGuard: ...
@overload
def as_guard(section: SectionName, given: SectionGuard | Guardrails) -> SectionGuard: ...
def as_guard(section: SectionName, given: SectionGuard | Guardrails) -> SectionGuard:
    """`given` if it is the kind of guard that `section` takes, or a guard of its guardrails."""
    kind = GUARDS[section]
    if isinstance(given, kind):
        return given
    if isinstance(given, InputGuard | OutputGuard | ToolGuard):
        raise TypeError(f"{section} takes {_with_article(kind)}, not {_with_article(type(given))}")
    if isinstance(given, list | tuple):
        return kind(*given)
    return kind(given)  # type: ignore[arg-type]  # the guard refuses any other sequence


def _with_article(kind: type) -> str:
    article = "a" if kind is ToolGuard else "an"
    return f"{article} {kind.__name__}"


def with_guardrails(guard: G, listed: Iterable[Guardrail], **options: Unpack[ListOptions]) -> G:
    """A copy of `guard` with other guardrails. `options` are those of `GuardrailList`."""
    guard = copy(guard)
    guard.chain = guard.chain.subset(listed, **options)
    if isinstance(guard, OutputGuard):
        guard.rules = replace(guard.rules, chain=guard.chain)
    return guard


def with_audit(guard: G, audit: Audit | list[Audit] | None) -> G:
    """`guard`, writing to `audit` as well as to its own sinks."""
    if not audit:
        return guard
    added = audit if isinstance(audit, list) else [audit]
    return with_guardrails(guard, guard.guardrails, audit=[*guard.chain.sinks, *added])


def with_fallback(guard: SectionGuard, fallback: Fallback | None) -> SectionGuard:
    """`guard` with `fallback`, unless it has its own."""
    if fallback is None:
        return guard
    if isinstance(guard, InputGuard) and guard.fallback is None:
        guard = copy(guard)
        guard.fallback = fallback
    elif isinstance(guard, OutputGuard) and guard.rules.fallback is None:
        guard = copy(guard)
        guard.rules = replace(guard.rules, fallback=fallback)
    return guard


def with_vault(guard: InputGuard, vault: Vault | None) -> InputGuard:
    """A copy in which redactors that lack a vault have `vault`. `None` takes all vaults away."""

    def changed(guardrail: Guardrail) -> Guardrail:
        if not isinstance(guardrail, Redactor) or guardrail not in guard.chain.redactors:
            return guardrail
        if bool(guardrail.vault) == bool(vault):
            return guardrail
        redactor = copy(guardrail)
        object.__setattr__(redactor, "vault", vault)  # it may be a frozen dataclass
        return redactor

    return with_guardrails(guard, map(changed, guard.guardrails))


def restorers_in(chain: GuardrailList) -> "list[Restore]":
    """The chain's `Restore` guardrails, which `core` cannot import and knows only as redactors."""
    return chain.restorers  # type: ignore[return-value]


def restores_everything(output: SectionGuard, vault: Vault) -> bool:
    """Whether the user gets back every value in `vault`, and not only those that they typed."""
    return any(each.vault is vault and not each.typed_only for each in restorers_in(output.chain))
