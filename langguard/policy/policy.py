"""All the guards of an application, and the one place where their defaults are defined."""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from langchain_core.runnables import RunnableConfig

from langguard import guardrails
from langguard.core.answers.answer_rules import Fallback
from langguard.core.checks.guardrail_list import GuardrailLike, GuardrailList
from langguard.core.checks.unread_files import OnUnreadable
from langguard.core.edges.disclosure import Disclosure, DisclosureOptions
from langguard.core.edges.noting import Keeping
from langguard.core.edges.parts import is_credential
from langguard.core.redaction.vault import Vault
from langguard.core.run.context import Audit, RunContext
from langguard.core.support.cache import LruCache
from langguard.detectors.pii.builtin import ENTITIES
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard
from langguard.tools.tool_guard import ToolGuard

if TYPE_CHECKING:
    from langguard.tools.tool_rules import ToolRules

Guardrails: TypeAlias = GuardrailLike | Sequence[GuardrailLike]

GUARDS: dict[str, Any] = {
    "input": InputGuard,
    "documents": InputGuard,
    "output": OutputGuard,
    "tool_calls": ToolGuard,
    "tool_results": InputGuard,
}
_BEFORE_THE_MODEL = ("input", "documents", "tool_results")


class Policy:
    """The guards for each place where text passes. One that is left out gets its default.

    By default, injections, secrets and personal data are looked for in input, documents and tool
    results. Models get placeholders for what is found, and answers lose any credential, e-mail
    address or phone number that the model made up.

    Args:
        input: A guard, or a list of guardrails; `[]` checks nothing. So are the next four.
        fallback: The wording of every refusal: text, or a function of the `Verdict`.
        vault: Keeps hidden values out of checkpoints, and credentials across restarts.
        audit: Where each request's record goes.
        unreadable: Whether an attached file that cannot be read is to `"pass"`, `"drop"` or
            `"block"`. By default pictures, scans, recordings and links pass, and others drop.
        options: By section, the options of a default guard.
        disclosure: `reveal`, `conceal`, `private` and `trusted`, as for `protect`.

    Raises:
        TypeError: If a guard is given for a section that takes another kind.

    Example:
        >>> from langguard.guardrails import Keywords
        >>> policy = Policy(output=[Keywords(["Initech"])], private=["search_crm"])
        >>> policy.output.check("Ask Initech.").ok
        False
    """

    input: InputGuard
    documents: InputGuard
    output: OutputGuard
    tool_calls: ToolGuard
    tool_results: InputGuard

    def __init__(
        self,
        input: InputGuard | Guardrails | None = None,
        documents: InputGuard | Guardrails | None = None,
        output: OutputGuard | Guardrails | None = None,
        tool_calls: ToolGuard | Guardrails | None = None,
        tool_results: InputGuard | Guardrails | None = None,
        *,
        fallback: Fallback | None = None,
        vault: Vault | None = None,
        audit: Audit | list[Audit] | None = None,
        unreadable: OnUnreadable | None = None,
        options: Mapping[str, Mapping[str, Any]] = {},
        **disclosure: Unpack[DisclosureOptions],
    ) -> None:
        self.disclosure = Disclosure().plus(**disclosure)
        sections = zip(GUARDS, (input, documents, output, tool_calls, tool_results), strict=True)
        guards = {name: as_guard(name, given) for name, given in sections if given is not None}
        self.declared = tuple(name for name in GUARDS if name in guards)
        used = [each for guard in guards.values() for each in guard.chain.replacers if each.vault]
        self.vault = vault or next((each.vault for each in used), None) or Vault.default()
        gives_all = "output" in guards and _gives_all(guards["output"], self.vault)
        defaults = _defaults(
            [name for name in GUARDS if name not in guards],
            self.vault,
            None if gives_all else self.vault,
        )
        guards |= {
            name: GUARDS[name](*defaults[name], **options.get(name, {})) for name in defaults
        }
        for name, guard in guards.items():
            vars(guard).update({"is_default": True} if name in defaults else {})
            if unreadable and name in _BEFORE_THE_MODEL and not guard.chain.unreadable:
                guard = with_guardrails(guard, guard.guardrails, unreadable=unreadable)
            setattr(self, name, _with_options(guard, fallback, audit))
        self.fallback = fallback or self.output.rules.fallback or self.input.fallback
        self._give_values_back()

    @classmethod
    def only(cls, **guards: Any) -> "Policy":
        """A policy with no defaults."""
        sections: Any = {name: [] if guards.get(name) is None else guards[name] for name in GUARDS}
        policy = cls(**sections)
        policy.output = OutputGuard() if guards.get("output") is None else policy.output
        return policy

    @classmethod
    def irreversible(cls) -> "Policy":
        """The defaults for a part on its own, whose numbers would clash with those of the model."""
        before = _defaults(["documents"], Vault(), None)["documents"]
        return cls.only(documents=before, tool_results=before)

    def replace(self, **guards: Any) -> "Policy":
        """A copy with the guards that are given."""
        other = copy(self)
        vars(other).pop("tool_rules", None)
        for name, given in guards.items():
            if given is not None:
                setattr(other, name, _with_options(as_guard(name, given), self.fallback, None))
        other._give_values_back()
        return other

    def _give_values_back(self) -> None:
        """What the default input hides from the model, any output restores for the user."""
        chain = self.output.chain
        if "is_default" not in vars(self.input) or chain.restorers:
            return
        self.output = with_guardrails(self.output, _with_restore(chain, self.vault))

    def with_sources(self, has_sources: bool = True) -> "Policy":
        """A copy whose output guard, if it is the default one, also reads the documents.

        It observes with `Grounded`, and then removes citations of documents that do not exist.
        """
        if not (has_sources and self.output.is_default):
            return self
        from langguard.guardrails._citations import Citations

        *redactors, restore = self.output.guardrails
        output = with_guardrails(
            self.output, [*redactors, guardrails.Grounded(mode="observe"), Citations(), restore]
        )
        vars(output).pop("is_default")
        return self.replace(output=output)

    def at_edges(self, **options: Unpack[DisclosureOptions]) -> "Policy":
        """A copy under which the application keeps real values, and its edges get placeholders.

        Its guards leave values in the text, so only a wiring that guards those edges may use it.
        """
        other = self.replace()
        other.disclosure = disclosure = self.disclosure.plus(**options)
        for name in _BEFORE_THE_MODEL:
            guard = getattr(self, name)
            if disclosure.reveal or guard.is_default:
                listed = [_with_vault(g, guard.chain, self.vault) for g in guard.guardrails]
                setattr(other, name, with_guardrails(guard, listed))
        own = [
            other.input,
            other.tool_results,
            *[other.documents] * (not self.documents.is_default),
        ]
        vaults = [each.vault for guard in own for each in guard.chain.redactors if each.vault]
        if not vaults:  # nothing is to be given back, so documents just lose their values
            listed = [
                _with_vault(g, other.documents.chain, None) for g in other.documents.guardrails
            ]
            other.documents = with_guardrails(other.documents, listed)
            return other
        vault = next((each for each in vaults if not each.is_default), self.vault)
        restorers: list[Any] = [*self.output.chain.restorers, *self.tool_calls.chain.restorers]
        if named := [tool for each in restorers for tool in each.tools]:
            disclosure = disclosure.plus(reveal=named)
        if any(each.typed_only and not each.is_default for each in self.output.chain.restorers):  # type: ignore[attr-defined]
            disclosure = disclosure.plus(private=["*"])
        other.disclosure = disclosure
        shows_documents = _gives_all(self.output, vault) and not self.documents.is_default
        for name in GUARDS:
            guard = getattr(other, name)
            listed = [g for g in guard.guardrails if g not in restorers]
            if name == "output":
                listed = _with_restore(guard.chain, vault)
            section: Any = "tool_results" if name == "documents" and shows_documents else name
            keeping = Keeping(section, vault, disclosure)
            setattr(other, name, with_guardrails(guard, listed, keeping=keeping))
        return other

    def revealing(self, **options: Unpack[DisclosureOptions]) -> "Policy":
        """A copy for a tool on its own, which has placeholders restored if `reveal` names it."""
        other = self.replace()
        other.disclosure = self.disclosure.plus(**options)
        if not (tools := other.disclosure.reveal):
            return other
        guards = {}
        for name in _BEFORE_THE_MODEL:
            guard = getattr(self, name)
            guards[name] = with_guardrails(
                guard, [self._reversible(name, g) for g in guard.guardrails]
            )
        vaults = {each.vault for guard in guards.values() for each in guard.chain.redactors}
        restorers = [
            guardrails.Restore(each, tools=tools) for each in vaults | {self.vault} if each
        ]
        calls = with_guardrails(self.tool_calls, [*self.tool_calls.guardrails, *restorers])
        return other.replace(**guards, tool_calls=calls)

    def _reversible(self, section: str, guardrail: Any) -> Any:
        if _gives_all(self.output, self.vault) and section != "input":
            return guardrail
        return _with_vault(guardrail, getattr(self, section).chain, self.vault)

    @property
    def chains(self) -> list[GuardrailList]:
        return [self.input.chain, self.documents.chain, self.output.chain, *self.tool_rules.chains]

    @cached_property
    def tool_rules(self) -> "ToolRules":
        from langguard.tools.tool_rules import ToolRules

        # Arguments are restored as the tool runs, so that the state keeps the placeholders.
        calls, results = self.tool_calls.chain, self.tool_results.chain
        named = [r for r in self.output.chain.restorers if r.tools and r not in calls.guardrails]  # type: ignore[attr-defined]
        calls = calls.subset([*calls.guardrails, *named], audit=[*calls.sinks, *results.sinks])
        checks_results = results.guardrails or results.unreadable
        return ToolRules(
            calls, results if checks_results else None, self.fallback, (self.disclosure,)
        )

    def __repr__(self) -> str:
        names = {name: [each.name for each in getattr(self, name).guardrails] for name in GUARDS}
        return f"Policy({', '.join(f'{name}={listed}' for name, listed in names.items())})"


def _defaults(
    names: Collection[str], vault: Vault, for_others: Vault | None
) -> dict[str, list[Any]]:
    def redactors(vault: Vault | None) -> list[Any]:
        return [guardrails.Secrets(vault=vault), guardrails.PII(keep_published=True, vault=vault)]

    made: dict[Vault | None, list[Any]] = {}
    defaults: dict[str, list[Any]] = {}
    for name in names:
        if name in _BEFORE_THE_MODEL:
            own = vault if name == "input" else for_others
            made[own] = made.get(own) or [guardrails.PromptInjection(), *redactors(own)]
            defaults[name] = made[own]
        elif name == "output":
            defaults[name] = [*_for_answers(), _default_restore(vault)]
        else:
            defaults[name] = []
    return defaults


def _for_answers() -> list[Any]:
    """A name or a street in an answer is nearly always one that belongs there."""
    entities = [*filter(is_credential, ENTITIES), "EMAIL_ADDRESS", "PHONE_NUMBER"]
    redactors = [guardrails.Secrets(), guardrails.PII(sorted(entities), keep_published=True)]
    for redactor in redactors:
        redactor.only_invented = True
    return redactors


def _default_restore(vault: Vault) -> Any:
    restore = guardrails.Restore(vault, typed_only=True)
    restore.is_default = True
    return restore


def _with_restore(chain: GuardrailList, vault: Vault) -> list[Any]:
    """The chain's guardrails with one `Restore`, which names no tools."""
    listed: list[Any] = list(chain.guardrails)
    if chain.restorers:
        first: Any = copy(chain.restorers[0])
        first.tools = ()
        listed[listed.index(chain.restorers[0])] = first
        return [each for each in listed if each not in chain.restorers]
    # As late as it can be, so that judges read placeholders, but before a schema validates.
    place = len(listed)
    for index, each in reversed(list(enumerate(listed))):
        if each in chain.redactors:
            break
        place = index if each.parser else place
    listed.insert(place, _default_restore(vault))
    return listed


def _with_vault(guardrail: Any, chain: GuardrailList, vault: Vault | None) -> Any:
    """A redactor that has no vault is given `vault`. With `None`, one that has loses it."""
    if guardrail not in chain.redactors or bool(guardrail.vault) == bool(vault):
        return guardrail
    guardrail = copy(guardrail)
    object.__setattr__(guardrail, "vault", vault)  # it may be a frozen dataclass
    return guardrail


def _gives_all(output: Any, vault: Vault) -> bool:
    """A `Restore` that gives back every value must not learn those of other people."""
    return any(each.vault is vault and not each.typed_only for each in output.chain.restorers)


def as_guard(section: str, given: Any) -> Any:
    """The guard for `section` that `given` is, or that is made of its guardrails."""
    kind = GUARDS[section]
    if isinstance(given, kind):
        return given
    if isinstance(given, InputGuard | OutputGuard | ToolGuard):
        raise TypeError(f"{section} takes {_a(kind)}, not {_a(type(given))}")
    return kind(*given) if isinstance(given, list | tuple) else kind(given)


def _a(kind: type) -> str:
    return f"{'a' if kind is ToolGuard else 'an'} {kind.__name__}"


def with_guardrails(guard: Any, listed: Sequence[Any], **options: Any) -> Any:
    """A copy of `guard` with other guardrails."""
    guard = copy(guard)
    guard.chain = guard.chain.subset(listed, **options)
    if hasattr(guard, "rules"):
        guard.rules = replace(guard.rules, chain=guard.chain)
    return guard


def _with_options(guard: Any, fallback: Fallback | None, audit: Any) -> Any:
    if audit:
        sinks = [*guard.chain.sinks, *(audit if isinstance(audit, list) else [audit])]
        guard = with_guardrails(guard, guard.guardrails, audit=sinks)
    if fallback is not None and isinstance(guard, InputGuard) and guard.fallback is None:
        guard = copy(guard)
        guard.fallback = fallback
    if fallback is not None and isinstance(guard, OutputGuard) and guard.rules.fallback is None:
        guard = copy(guard)
        guard.rules = replace(guard.rules, fallback=fallback)
    return guard


PolicyLike: TypeAlias = (
    Policy | str | PathLike[str] | Callable[[RunnableConfig], Policy | str | PathLike[str]] | None
)


@dataclass
class _Picked:
    policies: dict[Any, Policy] = field(default_factory=dict)


class Policies:
    """The policy of each request: a fixed one, or the one that a function of its config picks.

    Args:
        adapt: Changes each policy once, before its first use.
    """

    def __init__(self, given: PolicyLike, adapt: Callable[[Policy], Policy] = lambda p: p) -> None:
        self._adapt = adapt
        self._seen: LruCache[Policy] = LruCache(10_000)
        self._pick = given if callable(given) else None
        self.fixed = None if callable(given) else adapt(Policy() if given is None else _read(given))

    def __call__(self, config: RunnableConfig) -> Policy:
        if self._pick is None:
            assert self.fixed is not None
            return self.fixed
        picked = RunContext.of(config).part(_Picked).policies
        if self not in picked:
            given = self._pick(config)
            picked[self] = self._seen.ensure(_key(given), lambda: self._adapt(_read(given)))
        return picked[self]


def _key(given: Any) -> Any:
    return given if isinstance(given, Policy) else str(given)


def _read(given: Any) -> Policy:
    if isinstance(given, Policy):
        return given
    if isinstance(given, str | PathLike):
        from langguard.policy.loader import load_policy

        return load_policy(given)
    raise TypeError(
        "a policy is a Policy, the path of a YAML file, or a function of the run's config that "
        f"gives one of those, not {type(given).__name__}"
    )
