"""One request's way through the guards, and its audit record."""

import hmac
import json
import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal, TypeAlias, TypeVar, get_args

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables.config import RunnableConfig

from langguard.core.errors import GuardrailError
from langguard.core.ledger import Ledger
from langguard.core.results import Outcome
from langguard.core.scrub import is_interrupt
from langguard.core.steps import Call, Flow, Steps, drive
from langguard.core.table import Table
from langguard.core.vault import Scope, Vault
from langguard.core.verdict import Check

T = TypeVar("T")

FORMAT = 1
RUN_KEY = "__langguard_run"
"""The `configurable` key under which a pipe or guarded graph shares its run."""
KEY_VARIABLE = "LANGGUARD_AUDIT_KEY"

Status: TypeAlias = Literal["answered", "blocked", "cancelled", "error"]

logger = logging.getLogger("langguard.audit")
_SEVERITY = get_args(Outcome)
_PROCESS_KEY = os.urandom(32)


class Sink:
    """A destination for audit records that also needs the run's texts."""

    def write(self, run: "Run") -> None:
        raise NotImplementedError

    def call(self, run: "Run") -> Call:
        return Call(partial(self.write, run))


Audit: TypeAlias = Sink | Callable[[dict[str, Any]], object]


class Run:
    """Collects what happens to one request. Guards hold no per-call state; this does."""

    def __init__(self, config: RunnableConfig) -> None:
        thread_id = (config.get("configurable") or {}).get("thread_id")
        self.id = os.urandom(16).hex()
        self.thread_id = None if thread_id is None else str(thread_id)
        # Steps of a plain sequence share no run, but they do share a parent.
        self.call = str(getattr(config.get("callbacks"), "parent_run_id", None) or self.id)
        self.started = time.time()
        self.status: Status | None = None
        self.retries = 0
        self.usage: Counter[str] = Counter()
        self.judge_usage: Counter[str] = Counter()
        self.texts: dict[str, str] = {}
        """`input`, `redacted_input`, `raw_answer` and `answer`, for sinks that ask for content."""
        self.sinks: list[Audit] = []
        self.vaults: set[Vault] = set()
        self.blocked = False
        self.value: Any = None
        """What a guardrail parsed from the accepted answer."""
        self.cleared: dict[int, object] = {}
        """Messages, by identity, that the input's redactors have been over."""
        self.input_chain: Any = None
        """The chain that checked the input. Its redactors also cover later tool results."""
        self.originals: dict[str | None, BaseMessage] = {}
        """By id, the messages as they were before `guard_graph` redacted them."""
        self.screened: set[str | None] = set()
        """The tool calls whose results a guarded tool has checked."""
        self.returned: set[str | None] = set()
        """The calls of tools that return directly that have finished."""
        self._checks: dict[tuple[Any, ...], Check] = {}
        self._forgotten: list[Ledger] = []

    @staticmethod
    def shared(config: RunnableConfig) -> "Run | None":
        """The unfinished run of the pipe or guarded graph that `config` belongs to."""
        run = (config.get("configurable") or {}).get(RUN_KEY)
        return run if isinstance(run, Run) and run.status is None else None

    def share(self, config: RunnableConfig) -> RunnableConfig:
        self.call = self.id
        return {**config, "configurable": {**config.get("configurable", {}), RUN_KEY: self}}

    @property
    def scope(self) -> Scope:
        return Scope(self.call, False) if self.thread_id is None else Scope(self.thread_id, True)

    @property
    def checks(self) -> list[Check]:
        return list(self._checks.values())

    def add(self, check: Check) -> None:
        """Keep one entry per guardrail and attempt, however many texts it saw."""
        key = (check.stage, check.guardrail, check.attempt, check.tool)
        if earlier := self._checks.get(key):
            scores = [each.score for each in (earlier, check) if each.score is not None]
            check = max(earlier, check, key=lambda each: _SEVERITY.index(each.outcome))._replace(
                ms=earlier.ms + check.ms,
                score=max(scores, default=None),
                entities=dict(Counter(earlier.entities) + Counter(check.entities)),
            )
        self._checks[key] = check

    def start_over(self) -> None:
        """Forget the checks so far, which are about to be made again."""
        self._checks, self.originals = {}, {}

    def count(self, messages: Iterable[AIMessage], *, judge: bool = False) -> None:
        for message in messages:
            if used := message.usage_metadata:
                tokens = {"input": used["input_tokens"], "output": used["output_tokens"]}
                (self.judge_usage if judge else self.usage).update(tokens)

    def audit_to(self, sinks: Iterable[Audit]) -> None:
        self.sinks += [sink for sink in sinks if sink not in self.sinks]

    def record(self) -> dict[str, Any]:
        """The audit record: plain JSON data, with no content."""
        checks = self.checks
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

    def final_record(self, key: bytes | None = None) -> dict[str, Any]:
        """The record, with digests that show equal texts to be equal but cannot be guessed from."""
        key = key or os.environ.get(KEY_VARIABLE, "").encode() or _PROCESS_KEY
        digests = {
            name: hmac.digest(key, text.encode(errors="replace"), "sha256")[:16].hex()
            for name in ("input", "answer")
            if (text := self.texts.get(name)) is not None
        }
        return {**self.record(), "digest": digests}

    @classmethod
    def resume(cls, record: Mapping[str, Any] | None, config: RunnableConfig) -> "Run":
        """The run that a graph's state holds as `record`, even if another process began it."""
        if record is None:
            return cls.shared(config) or cls(config)
        if record["format"] > FORMAT:
            raise ValueError("this thread was written by a newer langguard: upgrade to resume it")
        run = _open_runs.get(record["request_id"])
        if run is None or run.status is not None:
            run = cls(config)
            run.id = run.call = record["request_id"]
            run.started = datetime.fromisoformat(record["time"]).timestamp()
            run.usage.update(record["usage"])
            run.judge_usage.update(record["judge_usage"])
            for check in record["checks"]:
                run.add(Check(**check))
            _open_runs.put(run.id, run)
        run.retries = record["retries"]
        return run

    @staticmethod
    def cancel(request_id: str) -> Steps[None]:
        """Write the record of a paused request that will never be resumed."""
        if (run := _open_runs.get(request_id)) is not None:
            yield from run.finish("cancelled")

    def suspend(self) -> dict[str, Any]:
        """The record for a graph's state. Texts and sinks wait in memory for the next node."""
        if self.status is None:
            _open_runs.put(self.id, self)
        return self.record()

    def watch(self, flow: Flow[T]) -> Flow[T]:
        """Run `flow`. If it ends in an error, so does the request."""
        try:
            return (yield from flow)
        except GeneratorExit:
            raise
        except BaseException as error:
            if isinstance(error, GuardrailError):
                yield from self.finish("blocked")
            elif not is_interrupt(error):
                yield from self.finish("error" if isinstance(error, Exception) else "cancelled")
            raise

    def finish(self, status: Status | None = None) -> Steps[None]:
        """Write the record, once. A sink that fails is reported and costs the request nothing."""
        if self.status is not None:
            return
        self.status = status or ("blocked" if self.blocked else "answered")
        _open_runs.pop(self.id)
        if not self.sinks and logger.isEnabledFor(logging.INFO):
            record = self.final_record()
            logger.info("%s", json.dumps(record), extra={"langguard": record})
        for sink in self.sinks:
            try:
                yield _delivery(sink, self)
            except Exception as error:
                # The type and errno only: a sink that holds content may quote it.
                cause = error.strerror if isinstance(error, OSError) else type(error).__name__
                logger.error("audit sink %r lost request %s: %s", sink, self.id, cause)

    def ledgers(self) -> list[Ledger]:
        """The request's placeholders, for a sink that has to undo `Restore`."""
        return self._forgotten or [drive(vault.open(self.scope)) for vault in self.vaults]

    def forget_values(self) -> None:
        """Drop the placeholders of a call that has no thread."""
        if self.status is None and self.thread_id is None:
            self._forgotten = self.ledgers()  # the record is still to be written
        for vault in self.vaults:
            vault.end_call(Scope(self.call, False))


def recorded(config: RunnableConfig, flow: Callable[[Run], Flow[T]]) -> Flow[T]:
    """Run `flow` as part of the request that `config` belongs to, or else as one of its own."""
    if run := Run.shared(config):
        return (yield from flow(run))
    run = Run(config)
    result = yield from run.watch(flow(run))
    yield from run.finish()
    return result


def _delivery(sink: Audit, run: Run) -> Call:
    return sink.call(run) if isinstance(sink, Sink) else Call.function(sink, run.final_record())


_open_runs: Table[Run] = Table(2_000)
