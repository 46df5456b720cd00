"""What one guardrail answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

Outcome: TypeAlias = Literal[
    "success", "rewrite", "failure", "fatal", "retry", "reprompt", "review", "error"
]


class Notes(TypedDict, total=False):
    """What any result may add to its outcome. `Result` explains each."""

    score: float | None
    label: str | None
    reply: str | None
    entities: Mapping[str, int]
    details: Mapping[str, Any]


@dataclass(frozen=True)
class Result:
    """A guardrail's answer. Build one with the named constructors."""

    outcome: Outcome
    message: str = ""
    """Why the text was stopped. It reaches exceptions and logs, so it should not quote the text."""
    text: str | None = field(default=None, repr=False)
    value: Any = field(default=None, repr=False)
    allow_retry: bool = False
    instruction: str | None = field(default=None, repr=False)
    """What a reprompt tells the model. Only the model sees it."""
    cause: BaseException | None = field(default=None, repr=False)
    score: float | None = None
    """From 0 to 1; higher is more likely to be rejected."""
    label: str | None = None
    """A tag with no content in it, such as `off_topic`. It shows in traces and audit records."""
    reply: str | None = None
    """What to tell the end user if this result blocks the request."""
    entities: Mapping[str, int] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Evidence that may quote the text. Only a `Verdict` carries it.

    `details["spans"]`, a list of `(start, end)`, marks the parts of the text that matched.
    """

    @property
    def ok(self) -> bool:
        return self.outcome in ("success", "rewrite")

    @classmethod
    def success(cls, **notes: Unpack[Notes]) -> "Result":
        return cls("success", **notes) if notes else _SUCCESS

    @classmethod
    def rewrite(
        cls, text: str, value: Any = None, allow_retry: bool = False, **notes: Unpack[Notes]
    ) -> "Result":
        """Pass, with other text. `allow_retry` lets later guardrails still ask for a new answer."""
        if not isinstance(text, str):
            raise TypeError(f"a rewrite's text must be a string, not {type(text).__name__}")
        return cls("rewrite", text=text, value=value, allow_retry=allow_retry, **notes)

    @classmethod
    def failure(
        cls,
        message: str,
        cause: BaseException | None = None,
        *,
        instruction: str | None = None,
        **notes: Unpack[Notes],
    ) -> "Result":
        """Block, after the remaining guardrails ran. `instruction` serves `on_fail="reprompt"`."""
        return cls("failure", message, cause=cause, instruction=instruction, **notes)

    @classmethod
    def fatal(
        cls, message: str, cause: BaseException | None = None, **notes: Unpack[Notes]
    ) -> "Result":
        """Block at once."""
        return cls("fatal", message, cause=cause, **notes)

    @classmethod
    def retry(
        cls, message: str, cause: BaseException | None = None, **notes: Unpack[Notes]
    ) -> "Result":
        """Send the same request again."""
        return cls("retry", message, cause=cause, **notes)

    @classmethod
    def reprompt(
        cls,
        message: str,
        instruction: str,
        cause: BaseException | None = None,
        **notes: Unpack[Notes],
    ) -> "Result":
        """Ask again, showing the model its answer and `instruction`."""
        return cls("reprompt", message, instruction=instruction, cause=cause, **notes)

    @classmethod
    def review(cls, message: str, **notes: Unpack[Notes]) -> "Result":
        """Ask a person. Where nobody can be asked, this blocks."""
        return cls("review", message, **notes)


_SUCCESS = Result("success")
