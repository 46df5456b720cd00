"""The guards of a command that checks one text and exits."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from langguard.policy import Policy


def guards(path: Path | None, **options: Any) -> "Policy":
    """The policy at `path`, loaded with `options`, or else the default one."""
    from langguard.policy import Policy, load_policy

    return (load_policy(path, **options) if path else Policy()).with_sources()
