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
    """One guardrail's answer. Build it with a named constructor, such as `success` or `failure`.

    Every constructor also takes the keywords `score`, `label`, `reply`, `entities` and `details`.

    Example:
        >>> from langguard import Result
        >>> Result.success().ok
        True
        >>> result = Result.failure("it is off topic", score=0.9, reply="Ask me about orders.")
        >>> result.ok, result.reply
        (False, 'Ask me about orders.')
    """

    outcome: Outcome
    message: str = ""
    """Why the text was stopped. It reaches exceptions and logs, so it should not quote the text."""
    text: str | None = field(default=None, repr=False)
    """The new text of a rewrite."""
    value: Any = field(default=None, repr=False)
    """What a rewrite parsed from the text."""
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
    """How many values of each type were found, such as `{"EMAIL_ADDRESS": 2}`."""
    details: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Evidence that may quote the text. Only a `Verdict` carries it.

    `details["spans"]`, a list of `(start, end)`, marks the parts of the text that matched.
    """

    @property
    def ok(self) -> bool:
        """Whether the text passes, as it is or rewritten."""
        return self.outcome in ("success", "rewrite")

    @classmethod
    def success(cls, **notes: Unpack[Notes]) -> "Result":
        """Pass the text as it is."""
        return cls("success", **notes) if notes else _SUCCESS

    @classmethod
    def rewrite(
        cls, text: str, value: object = None, allow_retry: bool = False, **notes: Unpack[Notes]
    ) -> "Result":
        """Pass, with other text.

        Args:
            text: What later guardrails, and then the model or the user, get.
            value: What was parsed from the text. It becomes `Verdict.value`.
            allow_retry: Lets later guardrails still ask for a new answer.

        Raises:
            TypeError: If `text` is not a string.

        Example:
            >>> Result.rewrite("42", value=42).value
            42
        """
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
        """Reject the answer, and send the model the same request again."""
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
