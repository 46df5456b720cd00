"""What all sinks share, and the two that hand a record straight on."""

import json
import logging
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from langguard.audit.content import default_redactors, key_from, redacted, sealed
from langguard.core.guardrail import require_choice
from langguard.core.redaction.redactor import Redactor
from langguard.core.run.audit_trail import KEY_VARIABLE
from langguard.core.run.context import RunContext, Sink
from langguard.core.support.steps import Call, aperform

Content: TypeAlias = Literal["none", "redacted", "encrypted"]

_MIN_KEY = 16
_MAX_DAYS = 36_500


class ContentOptions(TypedDict, total=False):
    """The keywords that every sink takes. `AuditSink` explains each."""

    content: Content
    key: str | bytes | None
    keep_days: float
    redactors: Sequence[Redactor] | None


class AuditSink(Sink):
    """Implement `emit`; digests, redaction, encryption and expiry come free.

    Args:
        content: What is kept of the texts: nothing, a redacted copy, or all of them encrypted.
        key: The secret behind digests and encryption. By default, `LANGGUARD_AUDIT_KEY`.
        keep_days: Days until the content expires.
        redactors: What `"redacted"` applies after the guards. By default, `Secrets` and `PII`.

    Raises:
        ValueError: For unknown `content`, encryption without a long enough key, or `keep_days`
            out of range.
        TypeError: If `redactors` holds anything but redactors.

    Example:
        >>> from langguard import InputGuard
        >>> class PrintAudit(AuditSink):
        ...     def emit(self, record):
        ...         print(record["content"]["input"])
        >>> _ = InputGuard(audit=PrintAudit(content="redacted")).invoke("I am kim@example.com")
        I am <EMAIL_ADDRESS>
    """

    def __init__(
        self,
        *,
        content: Content = "none",
        key: str | bytes | None = None,
        keep_days: float = 30,
        redactors: Sequence[Redactor] | None = None,
    ) -> None:
        require_choice("content", content, Content)
        self._key = key_from(key)
        if content == "encrypted" and len(self._key) < _MIN_KEY:
            raise ValueError(
                f"encrypted content needs a key of {_MIN_KEY} or more random characters: "
                f"pass key, or set {KEY_VARIABLE}"
            )
        if not 0 < keep_days <= _MAX_DAYS:
            raise ValueError(f"keep_days must be above 0 and at most {_MAX_DAYS}, not {keep_days}")
        if redactors is None:
            redactors = default_redactors() if content == "redacted" else ()
        if not all(isinstance(each, Redactor) for each in redactors):
            raise TypeError("redactors takes instances of Redactor, such as [PII(), Secrets()]")
        self.content, self.keep_days, self.redactors = content, keep_days, redactors

    def emit(self, record: dict[str, Any]) -> object:
        """Store or send one request's record, which is plain JSON data."""
        raise NotImplementedError

    def write(self, request: RunContext) -> None:
        """Emit the record of `request`. Guards call this as a request ends."""
        self.emit(self.record(request))

    def record(self, request: RunContext) -> dict[str, Any]:
        """The record of `request`, with as much of its texts as `content` allows."""
        record = request.audit.final(self._key)
        if self.content == "none" or not request.audit.texts:
            return record
        expiry = datetime.fromtimestamp(request.audit.started, UTC) + timedelta(days=self.keep_days)
        expires = expiry.isoformat(timespec="milliseconds")
        if self.content == "redacted":
            texts = redacted(request, self.redactors)
        else:
            texts = {"sealed": sealed(request, self._key, expires)}
        return {**record, "content": {"expires": expires, **texts}}

    def __repr__(self) -> str:
        return f"{type(self).__name__}(content={self.content!r})"


class FunctionAudit(AuditSink):
    """Gives each record to a function, sync or async.

    Args:
        function: Takes one request's record, which is plain JSON data.

    Raises:
        TypeError: If `function` cannot be called.

    Example:
        >>> from langguard import InputGuard
        >>> from langguard.guardrails import Length
        >>> records = []
        >>> guard = InputGuard(Length(5), audit=FunctionAudit(records.append))
        >>> _ = guard.check("Far too long")
        >>> records[0]["outcome"]
        'blocked'
    """

    def __init__(
        self, function: Callable[[dict[str, Any]], object], **options: Unpack[ContentOptions]
    ) -> None:
        if not callable(function):
            raise TypeError(f"FunctionAudit takes a function, not {type(function).__name__}")
        super().__init__(**options)
        self.function = function

    def emit(self, record: dict[str, Any]) -> object:
        return self.function(record)

    def call(self, request: RunContext) -> Call:
        async def on_the_callers_loop() -> None:
            record = await aperform(Call(lambda: self.record(request)))
            await aperform(Call.function(self.function, record))

        is_async = Call.function(self.function).run is None
        return Call(None, on_the_callers_loop) if is_async else super().call(request)


class LoggingAudit(AuditSink):
    """Logs each record as JSON at `INFO`, as guards with no sink do.

    Args:
        logger: The logger's name. Each log record also has the data as its `langguard` attribute.

    Example:
        >>> import logging
        >>> from logging.handlers import BufferingHandler
        >>> from langguard import InputGuard
        >>> handler = BufferingHandler(10)
        >>> logging.getLogger("shop.audit").addHandler(handler)
        >>> logging.getLogger("shop.audit").setLevel(logging.INFO)
        >>> _ = InputGuard(audit=LoggingAudit("shop.audit")).invoke("Hello")
        >>> handler.buffer[0].langguard["retries"]
        0
    """

    def __init__(self, logger: str = "langguard.audit", **options: Unpack[ContentOptions]) -> None:
        super().__init__(**options)
        self.logger = logger

    def emit(self, record: dict[str, Any]) -> None:
        logging.getLogger(self.logger).info("%s", json.dumps(record), extra={"langguard": record})
