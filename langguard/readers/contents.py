"""What a reader gives, and the limits that every reader keeps."""

from typing import Literal, NamedTuple, TypeAlias

MAX_BYTES = 50_000_000
MAX_CHARS = 20_000_000

Reason: TypeAlias = Literal[
    "picture", "scan", "recording", "link", "locked", "damaged", "too_large", "unknown"
]

# A model is shown these, so none may read like an attack, as a mention of a password does.
EXPLANATIONS: dict[Reason, str] = {
    "picture": "a picture",
    "scan": "scanned",
    "recording": "sound or video",
    "link": "only a link to a file",
    "locked": "encrypted",
    "damaged": "damaged",
    "too_large": "too large",
    "unknown": "not text, HTML, PDF, Word, Excel, PowerPoint or e-mail",
}


class Unreadable(ValueError):
    """A file cannot be read. The message says why, and quotes nothing from the file."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(f"{EXPLANATIONS[reason]}: {detail}" if detail else EXPLANATIONS[reason])
        self.reason = reason
        self._detail = detail

    def __reduce__(self) -> tuple[type["Unreadable"], tuple[Reason, str]]:
        return Unreadable, (self.reason, self._detail)


class Gap(NamedTuple):
    """A part of a file that was not read."""

    reason: Reason
    explanation: str


Box: TypeAlias = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""


class Contents(NamedTuple):
    """The text of a file."""

    kind: Literal["text", "converted", "pages", "picture"]
    """`text` is the file itself, line for line. `converted` is Markdown made from it."""
    pages: tuple[str, ...]
    """One text, unless `kind` is `pages`."""
    gaps: tuple[Gap, ...] = ()
    boxes: tuple[Box | None, ...] = ()
    """In a picture, where each character stands."""

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, self.pages))


def require_at_most(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise Unreadable("too_large", f"over the limit of {limit:,} {unit}")
