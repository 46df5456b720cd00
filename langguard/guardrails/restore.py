"""Put a vault's values back."""

import re
from collections.abc import Collection
from typing import Unpack

from langguard.core.guardrail import Options, is_named, tool_names
from langguard.core.redaction.placeholders import PLACEHOLDER
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.vault import Vault
from langguard.findings import Finding

_OPEN_PLACEHOLDER = re.compile(r"<[A-Z0-9_]{0,74}\Z")


class Restore(Redactor):
    """Gives the caller the real values for placeholders such as `<EMAIL_ADDRESS_1>`.

    Args:
        vault: The vault that the input's redactors were given.
        tools: The tools that may receive real values. Names may hold `*`.
        typed_only: Give the caller only the values that the user wrote, and not those from
            documents or tools.
    """

    blocking = False
    restores = True
    lookbehind = 0
    is_default = False
    """True for the one that a policy adds by itself."""
    sides = frozenset({"output", "tool_call"})

    def __init__(  # type: ignore[misc]  # `tools` has its own meaning here
        self,
        vault: Vault,
        *,
        tools: Collection[str] = (),
        typed_only: bool = False,
        **options: Unpack[Options],
    ) -> None:
        if not isinstance(vault, Vault):
            raise TypeError(f"Restore needs a Vault, not {type(vault).__name__}")
        super().__init__(vault=vault, **options)
        self.tools, self.typed_only = tool_names(tools), typed_only

    def find(self, text: str) -> list[Finding]:
        return [
            Finding(*match.span(), match[1]) for match in PLACEHOLDER.finditer(text) if match[2]
        ]

    def settled(self, text: str) -> int:
        unfinished = _OPEN_PLACEHOLDER.search(text)
        return unfinished.start() if unfinished else len(text)

    def replacement(self, entity: str, value: str) -> str:
        return value  # values belong to a thread, and only a guard knows which

    def covers(self, tool: str | None) -> bool:
        return tool is not None and is_named(tool, self.tools)
