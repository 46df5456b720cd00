"""Every private name of LangChain and LangGraph that langguard uses. A missing one is an error."""

from collections.abc import Mapping
from typing import Any


class HostChanged(RuntimeError):
    """LangChain or LangGraph has dropped something without which guarded text could show."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"this version of LangChain or LangGraph has no {name!r}, which langguard needs to "
            "keep guarded text hidden: upgrade langguard, or go back to the earlier version"
        )


def private(owner: object, name: str) -> Any:
    """An attribute, or a mapping's item, that the host does not promise to keep."""
    try:
        return owner[name] if isinstance(owner, Mapping) else getattr(owner, name)
    except (KeyError, AttributeError):
        raise HostChanged(name) from None


def assign(owner: object, name: str, value: object) -> None:
    """Set an attribute that the host must already have, or setting it would change nothing."""
    private(owner, name)
    setattr(owner, name, value)
