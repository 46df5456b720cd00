"""Answers that no guardrail has accepted yet. State holds only their ids."""

from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage

from langguard.core.answering import Attempt
from langguard.core.inspection import Inspection
from langguard.core.table import Table
from langguard.core.verdict import Verdict


@dataclass
class Draft:
    inspection: Inspection
    text: str
    """As the model wrote it."""
    update: dict[str, Any]
    """The rest of what the node returned. It waits too, since it may repeat the answer."""
    goto: Any
    node: str | None
    shown: bool
    """Whether its redacted text has already streamed."""
    spent: list[AIMessage] = field(default_factory=list)
    """The token usage of this draft and of those rejected before it."""
    verdict: Verdict | None = None
    retry: Attempt | None = None


DRAFTS: Table[Draft] = Table(10_000)
"""A draft that a restart or an overflow loses is generated again."""
