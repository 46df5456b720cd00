"""The top level of a policy file."""

from functools import cache
from typing import Any, NamedTuple

from pydantic import BaseModel

from langguard.core.checks.unread_files import OnUnreadable
from langguard.core.verdict import Stage
from langguard.policy.guards import SectionName
from langguard.policy.options import model_of, optional, options_model


class Section(NamedTuple):
    """One of the five guards, as a file declares it."""

    about: str
    side: Stage
    inherits: tuple[str, ...] = ("max_chars",)
    """The top-level settings that apply unless the section has its own."""


_WITH_FILES = ("max_chars", "unreadable")
SECTIONS: dict[SectionName, Section] = {
    "input": Section("Checks what users write.", "input", _WITH_FILES),
    "documents": Section("Keeps, redacts or drops each document.", "document"),
    "output": Section("Checks answers.", "output", ("max_chars", "max_retries")),
    "tool_calls": Section("Decides on each tool call before it runs.", "tool_call"),
    "tool_results": Section("Checks what tools give back.", "tool_result", _WITH_FILES),
}


@cache
def top_model() -> type[BaseModel]:
    return model_of(
        "Policy",
        {
            **{name: optional(Any, section.about) for name, section in SECTIONS.items()},
            "max_retries": optional(int, "How many model calls may follow the first."),
            "max_chars": optional(int, "Longer text is blocked at once."),
            "unreadable": optional(OnUnreadable, "What happens to a file that cannot be read."),
            "fallback": optional(str, "The wording of every refusal."),
            "model": optional(str, 'The model of guardrails that need one: "openai:gpt-4o-mini".'),
            "audit": optional(Any, "A JSON Lines file that gets a record of each request."),
            "vault": optional(Any, "The settings of the vault behind `restore`."),
            "reveal": optional(list[str], "The only tools that get real values. By default, all."),
            "conceal": optional(list[str], "Tools and nodes that get no real values."),
            "private": optional(list[str], "Tools whose values the user is not to see."),
            "trusted": optional(list[str], "Tools whose results are not checked for orders."),
            "$schema": optional(str, "For editors."),
        },
    )


@cache
def section_model(guard: type) -> type[BaseModel]:
    return options_model(guard, guardrails=optional(list[Any], "The guardrails, in order."))
