"""Put a vault's values back."""

import re
from collections.abc import Collection
from typing import Unpack

from langguard.core.guardrail import Options
from langguard.core.ledger import PLACEHOLDER
from langguard.core.redactor import Redactor
from langguard.core.vault import Vault
from langguard.findings import Finding

_OPEN_PLACEHOLDER = re.compile(r"<[A-Z0-9_]{0,74}\Z")


class Restore(Redactor):
    """Gives the caller the real values for placeholders such as `<EMAIL_ADDRESS_1>`.

    Args:
        vault: The vault that the input's redactors were given.
        tools: The tools that may receive real values. Others get the placeholders.
    """

    blocking = False
    restores = True
    lookbehind = 0

    def __init__(
        self, vault: Vault, *, tools: Collection[str] = (), **options: Unpack[Options]
    ) -> None:
        if not isinstance(vault, Vault):
            raise TypeError(f"Restore needs a Vault, not {type(vault).__name__}")
        super().__init__(vault=vault, **options)
        self.tools = frozenset([tools] if isinstance(tools, str) else tools)

    def find(self, text: str) -> list[Finding]:
        return [Finding(*match.span(), match[1]) for match in PLACEHOLDER.finditer(text)]

    def settled(self, text: str) -> int:
        unfinished = _OPEN_PLACEHOLDER.search(text)
        return unfinished.start() if unfinished else len(text)

    def replacement(self, entity: str, value: str) -> str:
        return value  # values belong to a thread, and only a guard knows which

    def covers(self, tool: str | None) -> bool:
        return tool in self.tools
