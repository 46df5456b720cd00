"""The top level of a policy file."""

from functools import cache
from typing import Any, NamedTuple

from pydantic import BaseModel

from langguard.core.request import Source
from langguard.policy.options import model_of, optional, options_model
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard
from langguard.runnables.tool_guard import ToolGuard


class Section(NamedTuple):
    guard: type
    about: str
    source: Source
    """Where its texts come from."""
    inherits: tuple[str, ...] = ("max_chars",)
    """The top-level settings that apply unless the section has its own."""
    default: tuple[Any, ...] = ()
    """The guardrails of a file that names none here: those of `create_guarded_graph`."""


_INPUT = ("prompt_injection", "secrets", "pii")
_OUTPUT = ("secrets", "pii", {"grounded": {"mode": "observe"}})

SECTIONS = {
    "input": Section(
        InputGuard, "Checks what users write.", "user", ("max_chars", "fallback"), _INPUT
    ),
    "documents": Section(
        InputGuard, "Keeps, redacts or drops each document.", "document", default=_INPUT
    ),
    "output": Section(
        OutputGuard, "Checks answers.", "model", ("max_chars", "fallback", "max_retries"), _OUTPUT
    ),
    "tool_calls": Section(ToolGuard, "Decides on each tool call before it runs.", "model"),
    "tool_results": Section(InputGuard, "Checks what tools give back.", "tool"),
}

# Anywhere else, these built-ins would let everything pass, stop everything or undo a redaction.
ONLY_IN = {
    "grounded": ("output", "tool_calls"),
    "json": ("output", "tool_calls", "tool_results"),
    "min_documents": ("input", "output"),
    "prompt_leak": ("output", "tool_calls"),
    "provenance": ("tool_calls",),
    "repeat_prompt": ("input",),
    "repeated_question": ("input",),
    "restore": ("output", "tool_calls"),
    "topic": ("input", "output", "tool_calls"),
}


@cache
def top_model() -> type[BaseModel]:
    return model_of(
        "Policy",
        {
            **{name: optional(Any, section.about) for name, section in SECTIONS.items()},
            "max_retries": optional(int, "How many model calls may follow the first."),
            "max_chars": optional(int, "Longer text is blocked at once."),
            "fallback": optional(str, "The answer to give for a blocked input or output."),
            "model": optional(str, 'The model of guardrails that need one: "openai:gpt-4o-mini".'),
            "audit": optional(Any, "A JSON Lines file that gets a record of each request."),
            "vault": optional(Any, "The settings of the vault behind `restore`."),
            "$schema": optional(str, "For editors."),
        },
    )


@cache
def section_model(guard: type) -> type[BaseModel]:
    return options_model(guard, guardrails=optional(list[Any], "The guardrails, in order."))
