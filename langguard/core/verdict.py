"""What a guard answers, once all its guardrails have run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from langchain_core.messages import BaseMessage

from langguard.core.results import Outcome
from langguard.core.support.language import in_language_of

Stage: TypeAlias = Literal["input", "document", "output", "tool_call", "tool_result"]

_REFUSAL = "Sorry, I can't help with that.", "抱歉，我无法处理这个请求。"
_UNAVAILABLE = (
    "Sorry, a safety check is unavailable right now. Please try again later.",
    "抱歉，安全检查暂时不可用，请稍后再试。",
)


@dataclass(frozen=True)
class Failure:
    """Why one guardrail stopped a text. `Verdict.failures` and `GuardrailError.failures` hold them.

    Example:
        >>> from langguard import InputGuard, Result
        >>> def closed(request):
        ...     return Result.failure("we are closed")
        >>> (failure,) = InputGuard(closed).check("Hello").failures
        >>> failure.guardrail, failure.message, failure.broken
        ('closed', 'we are closed', False)
    """

    guardrail: str
    """The guardrail's name."""
    message: str
    """The reason, for the developer."""
    outcome: Outcome = "failure"
    reply: str | None = None
    """What to tell the end user, if the guardrail said."""
    cause: BaseException | None = field(default=None, repr=False, compare=False)
    details: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """Evidence that may quote the text. Exceptions and graph state leave it out."""

    @property
    def broken(self) -> bool:
        """True if the guardrail raised or timed out, so that nothing is known about the text."""
        return self.outcome == "error"


class Check(NamedTuple):
    """What one guardrail did. It holds no content, so it may go anywhere."""

    stage: Stage
    guardrail: str
    version: str
    attempt: int
    outcome: Outcome
    enforced: bool
    """False in observe mode, and for an error that `on_error="allow"` let through."""
    ms: float
    score: float | None = None
    label: str | None = None
    entities: Mapping[str, int] = {}
    tool: str | None = None


@dataclass(frozen=True)
class Verdict:
    """What a guard decided about one text. It is true if the text passed.

    Example:
        >>> from langguard import InputGuard, Result
        >>> def polite(request):
        ...     return Result.failure("it is rude") if "idiot" in request.text else Result.success()
        >>> InputGuard(polite).check("Hello").outcome
        'pass'
        >>> verdict = InputGuard(polite).check("You idiot")
        >>> verdict.ok, verdict.reply
        (False, "Sorry, I can't help with that.")
    """

    outcome: Literal["pass", "block", "retry", "review"]
    text: str = field(repr=False)
    """The text after every rewrite. It is redacted even when it is blocked."""
    value: Any = field(default=None, repr=False)
    """What a guardrail parsed from the text. For a tool call, the arguments to use."""
    message: BaseMessage | None = field(default=None, repr=False)
    """The message with the checked text, if a message was checked."""
    failures: tuple[Failure, ...] = ()
    observed: tuple[Failure, ...] = ()
    """What would have stopped the text but for `mode="observe"` or `on_error="allow"`."""
    checks: tuple[Check, ...] = field(default=(), repr=False)
    """What each guardrail did, and how long it took."""
    instruction: str | None = field(default=None, repr=False)
    """What a reprompt would tell the model."""
    was_chinese: bool = field(default=False, repr=False)
    """Whether the text was in Chinese, for a verdict that had to leave it out."""

    @property
    def ok(self) -> bool:
        """Whether the text passed."""
        return self.outcome == "pass"

    def __bool__(self) -> bool:
        return self.ok

    @property
    def broken(self) -> bool:
        """Whether a guardrail raised or timed out."""
        return any(failure.broken for failure in self.failures)

    @property
    def reply(self) -> str:
        """A refusal for the end user, in the language of the text. It gives no rule away."""
        if not self.failures:
            return ""
        if given := next((failure.reply for failure in self.failures if failure.reply), None):
            return given
        broken = all(failure.broken for failure in self.failures)
        english, chinese = _UNAVAILABLE if broken else _REFUSAL
        return chinese if self.was_chinese else in_language_of(self.text, english, chinese)

    def stopped(self, failure: Failure) -> "Verdict":
        """This verdict, blocked for a reason of the guard's own."""
        return replace(self, outcome="block", failures=(*self.failures, failure))
