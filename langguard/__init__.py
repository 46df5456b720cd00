"""Guardrails for LangChain and LangGraph."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langguard.core.errors import (
        GuardrailError,
        HiddenValueError,
        InputBlocked,
        OutputBlocked,
        ToolBlocked,
    )
    from langguard.core.guardrail import Function, Guardrail
    from langguard.core.redaction.redactor import Redactor
    from langguard.core.request import Request
    from langguard.core.results import Result
    from langguard.core.verdict import Failure, Verdict
    from langguard.decorator.guarded import guarded
    from langguard.findings import Finding
    from langguard.policy import Policy, load_policy
    from langguard.protection.protect import protect
    from langguard.runnables.input_guard import InputGuard
    from langguard.runnables.output_guard import OutputGuard
    from langguard.runnables.parsed import ParsedOutput
    from langguard.tools.tool_guard import ToolGuard

__all__ = [
    "Failure",
    "Finding",
    "Function",
    "Guardrail",
    "GuardrailError",
    "HiddenValueError",
    "InputBlocked",
    "InputGuard",
    "OutputBlocked",
    "OutputGuard",
    "ParsedOutput",
    "Policy",
    "Redactor",
    "Request",
    "Result",
    "ToolBlocked",
    "ToolGuard",
    "Verdict",
    "guarded",
    "load_policy",
    "protect",
]

# Names load on first use, so that `langguard --help` does not wait for LangChain.
_MODULES = {
    "core.errors": "GuardrailError HiddenValueError InputBlocked OutputBlocked ToolBlocked",
    "core.guardrail": "Function Guardrail",
    "core.redaction.redactor": "Redactor",
    "core.request": "Request",
    "core.results": "Result",
    "core.verdict": "Failure Verdict",
    "findings": "Finding",
    "policy": "Policy load_policy",
    "protection.protect": "protect",
    "decorator.guarded": "guarded",
    "runnables.input_guard": "InputGuard",
    "runnables.output_guard": "OutputGuard",
    "runnables.parsed": "ParsedOutput",
    "tools.tool_guard": "ToolGuard",
}


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names.split():
            globals()[name] = value = getattr(import_module(f"{__name__}.{module}"), name)
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
