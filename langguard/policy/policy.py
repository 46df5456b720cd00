"""All the guards of an application, and the forms of them that each wiring needs."""

from collections.abc import Mapping
from copy import copy
from typing import TYPE_CHECKING, Any, Unpack

from langguard import guardrails
from langguard.core.answers.answer_rules import Fallback
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.checks.unread_files import OnUnreadable
from langguard.core.edges.disclosure import Disclosure, DisclosureOptions
from langguard.core.edges.noting import Keeping
from langguard.core.redaction.vault import Vault
from langguard.core.run.context import Audit
from langguard.policy.defaults import before_the_model, default_guardrails, with_one_restore
from langguard.policy.guards import (
    BEFORE_THE_MODEL,
    GUARDS,
    Guardrails,
    SectionGuard,
    SectionName,
    as_guard,
    restorers_in,
    restores_everything,
    with_audit,
    with_fallback,
    with_guardrails,
    with_vault,
)
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard
from langguard.tools.tool_guard import ToolGuard

if TYPE_CHECKING:
    from langguard.tools.tool_rules import ToolRules


class Policy:
    """The guards for each place where text passes. One that is left out gets its default.

    By default, injections, secrets and personal data are looked for in input, documents and tool
    results. Models get placeholders for what is found, and answers lose any credential, e-mail
    address or phone number that the model made up.

    Args:
        input: Checks what users write. Like the next four, it is a guard or a list of
            guardrails, and `[]` checks nothing.
        documents: Keeps, redacts or drops each retrieved document.
        output: Checks answers.
        tool_calls: Decides on each tool call before it runs.
        tool_results: Checks what tools give back.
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
        self._tool_rules: ToolRules | None = None
        sections = zip(GUARDS, (input, documents, output, tool_calls, tool_results), strict=True)
        guards = {name: as_guard(name, given) for name, given in sections if given is not None}
        self.declared = tuple(guards)
        self.vault = vault or _first_vault(guards) or Vault.default()
        guards |= self._default_guards(guards, options)
        for name, guard in guards.items():
            if unreadable and name in BEFORE_THE_MODEL and not guard.chain.unreadable:
                guard = with_guardrails(guard, guard.guardrails, unreadable=unreadable)
            setattr(self, name, with_fallback(with_audit(guard, audit), fallback))
        self.fallback = fallback or self.output.rules.fallback or self.input.fallback
        self._give_values_back()

    def _default_guards(
        self, declared: Mapping[SectionName, SectionGuard], options: Mapping[str, Mapping[str, Any]]
    ) -> dict[SectionName, SectionGuard]:
        """A guard for each section that is not among `declared`."""
        vault_for_others: Vault | None = self.vault
        if "output" in declared and restores_everything(declared["output"], self.vault):
            vault_for_others = None  # or the user would be given other people's values
        missing = [name for name in GUARDS if name not in declared]
        defaults = default_guardrails(missing, self.vault, vault_for_others=vault_for_others)
        guards: dict[SectionName, SectionGuard] = {}
        for name, listed in defaults.items():
            guard = GUARDS[name](*listed, **options.get(name, {}))
            if not isinstance(guard, ToolGuard):  # which has no default guardrails
                guard.is_default = True
            guards[name] = guard
        return guards

    @classmethod
    def only(cls, **guards: SectionGuard | Guardrails | None) -> "Policy":
        """A policy with no defaults: a section that is left out checks nothing.

        Example:
            >>> Policy.only(input=[guardrails.Secrets()]).output.guardrails
            ()
        """
        sections: Any = {name: [] if guards.get(name) is None else guards[name] for name in GUARDS}
        policy = cls(**sections)
        if guards.get("output") is None:
            policy.output = OutputGuard()
        return policy

    @classmethod
    def irreversible(cls) -> "Policy":
        """The defaults for a tool or a retriever that is protected by itself.

        They remove values for good, since numbered placeholders would clash with the model's.
        """
        listed = before_the_model(vault=None)
        return cls.only(documents=listed, tool_results=listed)

    def replace(self, **guards: SectionGuard | Guardrails | None) -> "Policy":
        """A copy with the guards that are given, by the names of their sections.

        Example:
            >>> policy = Policy.only().replace(input=[guardrails.Keywords(["Initech"])])
            >>> policy.input.check("Ask Initech.").ok
            False
        """
        other = copy(self)
        other._tool_rules = None
        for name, given in guards.items():
            if given is not None:
                guard = as_guard(name, given)  # type: ignore[call-overload]
                setattr(other, name, with_fallback(guard, self.fallback))
        other._give_values_back()
        return other

    def _give_values_back(self) -> None:
        """The default input guard hides the user's values, so any output guard restores them."""
        chain = self.output.chain
        if self.input.is_default and not chain.restorers:
            self.output = with_guardrails(self.output, with_one_restore(chain, self.vault))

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
        output.is_default = False
        return self.replace(output=output)

    def at_edges(self, **options: Unpack[DisclosureOptions]) -> "Policy":
        """A copy under which the application keeps real values, and its edges get placeholders.

        Its guards leave values in the text, so only a wiring that guards those edges may use it.
        """
        other = self.replace()
        other.disclosure = self.disclosure.plus(**options)
        for name in BEFORE_THE_MODEL:
            guard: InputGuard = getattr(self, name)
            if other.disclosure.reveal or guard.is_default:
                setattr(other, name, with_vault(guard, self.vault))
        if vaults := other._vaults_of_hidden_values():
            vault = next((each for each in vaults if not each.is_default), self.vault)
            other.disclosure = self._with_restore_options(other.disclosure)
            other._keep_real_values(vault, written=self)
        else:  # no value will be restored, so documents lose theirs for good
            other.documents = with_vault(other.documents, None)
        return other

    def _vaults_of_hidden_values(self) -> list[Vault]:
        """The vaults whose values a tool or the user may get back."""
        guards = [self.input, self.tool_results]
        if not self.documents.is_default:
            guards.append(self.documents)
        return [each.vault for guard in guards for each in guard.chain.redactors if each.vault]

    def _with_restore_options(self, disclosure: Disclosure) -> Disclosure:
        """`Restore(tools=)` acts as `reveal`, and `Restore(typed_only=True)` as `private`."""
        of_answers = restorers_in(self.output.chain)
        of_calls = restorers_in(self.tool_calls.chain)
        if named := [tool for each in (*of_answers, *of_calls) for tool in each.tools]:
            disclosure = disclosure.plus(reveal=named)
        if any(each.typed_only and not each.is_default for each in of_answers):
            disclosure = disclosure.plus(private=["*"])
        return disclosure

    def _keep_real_values(self, vault: Vault, written: "Policy") -> None:
        """Mark each guard to leave values in the text. This policy is a copy of `written`."""
        restorers = [*written.output.chain.restorers, *written.tool_calls.chain.restorers]
        shows_documents = (
            restores_everything(written.output, vault) and not written.documents.is_default
        )
        for name in GUARDS:
            guard: SectionGuard = getattr(self, name)
            if name == "output":
                listed = with_one_restore(guard.chain, vault)
            else:
                listed = [each for each in guard.guardrails if each not in restorers]
            # Values in documents are removed, unless the user is to get them like a tool's.
            section = "tool_results" if name == "documents" and shows_documents else name
            keeping = Keeping(section, vault, self.disclosure)
            setattr(self, name, with_guardrails(guard, listed, keeping=keeping))

    def revealing(self, **options: Unpack[DisclosureOptions]) -> "Policy":
        """A copy that keeps placeholders in place, and restores them for the tools in `reveal`."""
        other = self.replace()
        other.disclosure = self.disclosure.plus(**options)
        if not (tools := other.disclosure.reveal):
            return other
        guards = {name: self._reversible(name) for name in BEFORE_THE_MODEL}
        vaults = {each.vault for guard in guards.values() for each in guard.chain.redactors}
        restorers = [
            guardrails.Restore(each, tools=tools) for each in vaults | {self.vault} if each
        ]
        calls = with_guardrails(self.tool_calls, [*self.tool_calls.guardrails, *restorers])
        return other.replace(**guards, tool_calls=calls)

    def _reversible(self, section: SectionName) -> InputGuard:
        """The section's guard with a vault, unless the user would get other people's values."""
        guard: InputGuard = getattr(self, section)
        if section != "input" and restores_everything(self.output, self.vault):
            return with_guardrails(guard, guard.guardrails)
        return with_vault(guard, self.vault)

    @property
    def chains(self) -> list[GuardrailList]:
        """The guardrails of each section."""
        return [self.input.chain, self.documents.chain, self.output.chain, *self.tool_rules.chains]

    @property
    def tool_rules(self) -> "ToolRules":
        """What a guarded tool checks before and after it runs."""
        if self._tool_rules is None:
            self._tool_rules = self._make_tool_rules()
        return self._tool_rules

    def _make_tool_rules(self) -> "ToolRules":
        from langguard.tools.tool_rules import ToolRules

        calls = self.tool_calls.chain
        results = self.tool_results.chain
        # Where the state holds placeholders, a `Restore` that names tools acts as each one runs.
        named = [
            each
            for each in restorers_in(self.output.chain)
            if each.tools and each not in calls.guardrails
        ]
        calls = calls.subset([*calls.guardrails, *named], audit=[*calls.sinks, *results.sinks])
        checks_results = results.guardrails or results.unreadable
        return ToolRules(
            calls, results if checks_results else None, self.fallback, (self.disclosure,)
        )

    def __repr__(self) -> str:
        names = {name: [each.name for each in getattr(self, name).guardrails] for name in GUARDS}
        return f"Policy({', '.join(f'{name}={listed}' for name, listed in names.items())})"


def _first_vault(guards: Mapping[SectionName, SectionGuard]) -> Vault | None:
    vaults = (each.vault for guard in guards.values() for each in guard.chain.replacers)
    return next(filter(None, vaults), None)
