"""The guardrails of the sections that a policy leaves out."""

from collections.abc import Collection
from copy import copy

from langguard import guardrails
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.edges.parts import is_credential
from langguard.core.guardrail import Guardrail
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.vault import Vault
from langguard.detectors.pii.builtin import ENTITIES
from langguard.policy.guards import BEFORE_THE_MODEL, SectionName, restorers_in


def default_guardrails(
    sections: Collection[SectionName], vault: Vault, *, vault_for_others: Vault | None
) -> dict[SectionName, list[Guardrail]]:
    """The default guardrails of each section. Sections with the same vault share them.

    Args:
        sections: Those that the policy left out.
        vault: Keeps the values in the user's input.
        vault_for_others: Keeps those in documents and tool results. `None` removes them for good.
    """
    by_vault: dict[Vault | None, list[Guardrail]] = {}
    defaults: dict[SectionName, list[Guardrail]] = {}
    for name in sections:
        if name in BEFORE_THE_MODEL:
            own = vault if name == "input" else vault_for_others
            if own not in by_vault:
                by_vault[own] = before_the_model(own)
            defaults[name] = by_vault[own]
        elif name == "output":
            defaults[name] = [*_answer_redactors(), _default_restore(vault)]
        else:
            defaults[name] = []
    return defaults


def before_the_model(vault: Vault | None) -> list[Guardrail]:
    """The defaults for text that a model is about to read."""
    return [
        guardrails.PromptInjection(),
        guardrails.Secrets(vault=vault),
        guardrails.PII(keep_published=True, vault=vault),
    ]


def _answer_redactors() -> list[Redactor]:
    """They leave names and streets, which in an answer nearly always belong there."""
    entities = [*filter(is_credential, ENTITIES), "EMAIL_ADDRESS", "PHONE_NUMBER"]
    redactors = [guardrails.Secrets(), guardrails.PII(sorted(entities), keep_published=True)]
    for redactor in redactors:
        redactor.only_invented = True
    return redactors


def _default_restore(vault: Vault) -> Guardrail:
    restore = guardrails.Restore(vault, typed_only=True)
    restore.is_default = True
    return restore


def with_one_restore(chain: GuardrailList, vault: Vault) -> list[Guardrail]:
    """The chain's guardrails with exactly one `Restore`, which names no tools."""
    listed = list(chain.guardrails)
    restorers = restorers_in(chain)
    if not restorers:
        listed.insert(_place_for_restore(chain), _default_restore(vault))
        return listed
    first = copy(restorers[0])
    first.tools = ()
    listed[listed.index(restorers[0])] = first
    return [each for each in listed if each not in restorers]


def _place_for_restore(chain: GuardrailList) -> int:
    """Last, so that other guardrails read placeholders, but before a parser that validates values.

    It never comes before a redactor, which would hide the values again.
    """
    place = len(chain.guardrails)
    for index, each in reversed(list(enumerate(chain.guardrails))):
        if each in chain.redactors:
            break
        if each.parser:
            place = index
    return place
