"""How the readers of SQL, shell lines and paths say no."""

import re

MAX_CHARS = 100_000
"""The longest query, command line, path or URL that is read."""


class Denied(Exception):
    """The text asks for something that is not allowed. The message says what, for the model."""


def shown(name: str) -> str:
    """A name that a model wrote, made safe for a message: short, and with no markup or controls."""
    return "`" + re.sub(r"[^\w .:/*@=+\[-]", "?", name[:30]) + "`"
