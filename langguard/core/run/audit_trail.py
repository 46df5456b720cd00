"""What the audit record of one request says: its checks, its retries and its token usage."""

import hmac
import os
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias, get_args

from langchain_core.messages import AIMessage

from langguard.core.results import Outcome
from langguard.core.verdict import Check

FORMAT = 1
KEY_VARIABLE = "LANGGUARD_AUDIT_KEY"
PROCESS_KEY = os.urandom(32)

Status: TypeAlias = Literal["answered", "blocked", "cancelled", "error"]

_SEVERITY = get_args(Outcome)


class AuditTrail:
    """Collects one request's audit record while the request runs."""

    def __init__(self, thread_id: str | None) -> None:
        self.id = os.urandom(16).hex()
        self.thread_id = thread_id
        self.started = time.time()
        self.status: Status | None = None
        """`None` until the request has ended."""
        self.blocked = False
        self.retries = 0
        self.usage: Counter[str] = Counter()
        self.judge_usage: Counter[str] = Counter()
        self.texts: dict[str, str] = {}
        """`input`, `redacted_input`, `raw_answer` and `answer`, for sinks that ask for content."""
        self.checks: dict[tuple[str, str, int, str | None], Check] = {}

    def add(self, check: Check) -> None:
        """Keep one entry per guardrail and attempt, however many texts it saw."""
        key = (check.stage, check.guardrail, check.attempt, check.tool)
        earlier = self.checks.get(key)
        self.checks[key] = check if earlier is None else _merged(earlier, check)

    def count(self, messages: Iterable[AIMessage], *, judge: bool = False) -> None:
        for message in messages:
            if used := message.usage_metadata:
                tokens = {"input": used["input_tokens"], "output": used["output_tokens"]}
                (self.judge_usage if judge else self.usage).update(tokens)

    def snapshot(self) -> dict[str, Any]:
        """The audit record: plain JSON data, with no content."""
        checks = list(self.checks.values())
        return {
            "format": FORMAT,
            "request_id": self.id,
            "thread_id": self.thread_id,
            "time": datetime.fromtimestamp(self.started, UTC).isoformat(timespec="milliseconds"),
            "ms": round((time.time() - self.started) * 1000, 3),
            "outcome": self.status,
            "retries": self.retries,
            "repairs": sum(check.label == "repaired" and check.enforced for check in checks),
            "usage": dict(self.usage),
            "judge_usage": dict(self.judge_usage),
            "checks": [
                {**check._asdict(), "ms": round(check.ms, 3), "entities": dict(check.entities)}
                for check in checks
            ],
        }

    def final(self, key: bytes | None = None) -> dict[str, Any]:
        """The record, with digests that show equal texts to be equal but cannot be guessed from."""
        key = key or os.environ.get(KEY_VARIABLE, "").encode() or PROCESS_KEY
        digests = {
            name: hmac.digest(key, text.encode(errors="replace"), "sha256")[:16].hex()
            for name in ("input", "answer")
            if (text := self.texts.get(name)) is not None
        }
        return {**self.snapshot(), "digest": digests}

    def resume_from(self, stored: Mapping[str, Any]) -> None:
        """Become the request that `snapshot` described, perhaps in another process."""
        if stored["format"] > FORMAT:
            raise ValueError("this thread was written by a newer langguard: upgrade to resume it")
        is_new = self.id != stored["request_id"]
        self.id = stored["request_id"]
        self.started = datetime.fromisoformat(stored["time"]).timestamp()
        self.retries = max(self.retries, stored["retries"])
        self.usage |= Counter(stored["usage"])
        self.judge_usage |= Counter(stored["judge_usage"])
        since = self.checks
        self.checks = {}
        for check in stored["checks"]:
            self.add(Check(**check))
        for key, check in since.items():
            if is_new:
                self.add(check)
            else:  # the stored record already counts this check
                self.checks[key] = check


def _merged(earlier: Check, later: Check) -> Check:
    """The more severe of the two, with their times and entities added up."""
    scores = [each.score for each in (earlier, later) if each.score is not None]
    entities = earlier.entities or later.entities
    if earlier.entities and later.entities:
        entities = dict(Counter(earlier.entities) + Counter(later.entities))
    worse = max(earlier, later, key=lambda each: _SEVERITY.index(each.outcome))
    return worse._replace(
        ms=earlier.ms + later.ms, score=max(scores, default=None), entities=entities
    )
