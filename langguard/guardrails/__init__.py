"""The built-in guardrails. Each lives in the module named after it, and loads on first use."""

import warnings
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from langguard.core.guardrail import snake_case

if TYPE_CHECKING:
    from langguard.core.redaction.vault import Vault
    from langguard.guardrails.decision import Decision
    from langguard.guardrails.grounded import Grounded
    from langguard.guardrails.json import Json
    from langguard.guardrails.keywords import Keywords
    from langguard.guardrails.length import Length
    from langguard.guardrails.links import Links
    from langguard.guardrails.min_documents import MinDocuments
    from langguard.guardrails.moderation import Moderation
    from langguard.guardrails.paths import Paths
    from langguard.guardrails.pattern import Pattern
    from langguard.guardrails.pii import PII
    from langguard.guardrails.prompt_injection import PromptInjection
    from langguard.guardrails.prompt_leak import PromptLeak
    from langguard.guardrails.provenance import Provenance
    from langguard.guardrails.repeat_prompt import RepeatPrompt
    from langguard.guardrails.repeated_question import RepeatedQuestion
    from langguard.guardrails.restore import Restore
    from langguard.guardrails.secrets import Secrets
    from langguard.guardrails.shell import Shell
    from langguard.guardrails.sql import Sql
    from langguard.guardrails.topic import Topic

__all__ = [
    "PII",
    "Decision",
    "Grounded",
    "Json",
    "Keywords",
    "Length",
    "Links",
    "MinDocuments",
    "Moderation",
    "Paths",
    "Pattern",
    "PromptInjection",
    "PromptLeak",
    "Provenance",
    "RepeatPrompt",
    "RepeatedQuestion",
    "Restore",
    "Secrets",
    "Shell",
    "Sql",
    "Topic",
    "Vault",
]


def __getattr__(name: str) -> object:
    module = (
        "langguard.core.redaction.vault" if name == "Vault" else f"{__name__}.{snake_case(name)}"
    )
    if not name[:1].isupper() or find_spec(module) is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with warnings.catch_warnings():  # NumPy and others add filters as they load
        return getattr(import_module(module), name)
