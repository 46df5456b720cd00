"""What happens to one request, and its audit record."""

import asyncio
import hmac
import json
import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, get_args

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables.config import RunnableConfig

from langguard.core.edges.readers import Edges
from langguard.core.errors import GuardrailError
from langguard.core.redaction.applying import KnownValues, reserve
from langguard.core.redaction.fields import map_data
from langguard.core.redaction.placeholders import Placeholders
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.vault import Scope, Vault
from langguard.core.request import RECORD_KEY, configured
from langguard.core.results import Outcome
from langguard.core.steps import Call, Flow, Steps, adrive, drive
from langguard.core.verdict import Check
from langguard.host.tasks import Task, is_interrupt, is_jump

if TYPE_CHECKING:
    from langguard.core.chain import Chain

T = TypeVar("T")

FORMAT = 1
KEY_VARIABLE = "LANGGUARD_AUDIT_KEY"

Status: TypeAlias = Literal["answered", "blocked", "cancelled", "error"]

logger = logging.getLogger("langguard.audit")
_SEVERITY = get_args(Outcome)
_PROCESS_KEY = os.urandom(32)


class Sink:
    """A destination for audit records that also needs the request's texts."""

    def write(self, record: "Record") -> None:
        raise NotImplementedError

    def call(self, record: "Record") -> Call:
        return Call(partial(self.write, record))


Audit: TypeAlias = Sink | Callable[[dict[str, Any]], object]


class Record:
    """One request. Guards hold no per-call state: this does, for as long as the request runs."""

    def __init__(self, config: RunnableConfig, *, alone: bool = False) -> None:
        thread_id = (config.get("configurable") or {}).get("thread_id")
        self.id = os.urandom(16).hex()
        self.thread_id = None if thread_id is None else str(thread_id)
        # Steps of a plain sequence share no record, but they share their parent's placeholders.
        self._parent = None if alone else getattr(config.get("callbacks"), "parent_run_id", None)
        self.started = time.time()
        self.status: Status | None = None
        self.blocked = False
        self.settled = False
        """Whether a graph's turn has its answer or refusal, whatever the graph does next."""
        self.paused = self.has_run_a_node = False
        self.is_lone_check = False
        """True if no answer will follow, so that a default policy need not number placeholders."""
        self.retries = 0
        self.usage: Counter[str] = Counter()
        self.judge_usage: Counter[str] = Counter()
        self.texts: dict[str, str] = {}
        """`input`, `redacted_input`, `raw_answer` and `answer`, for sinks that ask for content."""
        self.value: Any = None
        """What a guardrail parsed from the accepted answer."""
        self.chains: list[Chain] = []
        self.guards: dict[Any, None] = {}
        """The policies and tool rules of the graphs that are running, in order."""
        self.drafts: dict[str, Any] = {}
        """Answers that no guardrail has accepted yet, by the id that the graph's state has."""
        self.prompts: dict[str, Sequence[BaseMessage]] = {}
        """By the key of a tool call, what the model had been sent when it made the call."""
        self.failed: set[str] = set()
        """The ids of earlier requests that ended in an error, and from which this one goes on."""
        self.sinks: list[Audit] = []
        self.checks: dict[tuple[Any, ...], Check] = {}
        self.placeholders: dict[Vault, Placeholders] = {}
        self.edges: Edges | None = None
        """Set once a policy that keeps real values in the application has joined."""
        self._default_vault: Vault | None = None
        self._parts: dict[type, Any] = {}

    @staticmethod
    def shared(config: RunnableConfig) -> "Record | None":
        """The unfinished record of the pipe, graph or tool call that `config` belongs to."""
        configurable = config.get("configurable") or {}
        record = configurable.get(RECORD_KEY)
        task = None if RECORD_KEY in configurable else Task.of(config)
        invocation = task.invocation if task else None
        while invocation and (record := invocation.notes.get(RECORD_KEY)) is None:
            invocation = invocation.parent
        return record if isinstance(record, Record) and record.status is None else None

    def share(self, config: RunnableConfig) -> RunnableConfig:
        """Inside the engine, every config has been through this."""
        return configured(config, {RECORD_KEY: self})

    @staticmethod
    def of(config: RunnableConfig) -> "Record":
        return config["configurable"][RECORD_KEY]  # type: ignore[no-any-return]

    def part(self, kind: type[T]) -> T:
        """The request's one instance of `kind`, for what a wiring has to keep in mind."""
        return self._parts.get(kind) or self._parts.setdefault(kind, kind())  # type: ignore[no-any-return]

    def join(self, *chains: "Chain") -> None:
        """Make the sinks and redactors of `chains` known to the whole request."""
        for chain in chains:
            if chain not in self.chains:
                self.chains.append(chain)
                self.sinks += [sink for sink in chain.sinks if sink not in self.sinks]
                if chain.keeping is not None:
                    self.edges = self.edges or Edges(chain.keeping.vault)
                    self.edges.join(chain.keeping, chain.hiders, chain.memory)

    @property
    def is_audited(self) -> bool:
        return bool(self.sinks) or logger.isEnabledFor(logging.INFO)

    @property
    def is_over(self) -> bool:
        return self.status is not None or self.paused

    @property
    def redactors(self) -> list[Redactor]:
        """Those that change texts, which is all but the hiders."""
        return list({id(r): r for chain in self.chains for r in chain.removers}.values())

    @property
    def restorers(self) -> list[Redactor]:
        return [each for chain in self.chains if not chain.keeping for each in chain.restorers]

    def vault_of(self, redactor: Redactor) -> Vault | None:
        vault = redactor.vault if redactor.mode == "enforce" else None
        if vault is not None and vault.is_default:  # or two policies would number two values alike
            self._default_vault = self._default_vault or vault
            return None if self.is_lone_check else self._default_vault
        return vault

    def open(self, redactor: Redactor) -> Steps[Placeholders | None]:
        """The placeholders in the vault of `redactor`, which is read once for a request."""
        if (vault := self.vault_of(redactor)) is None:
            return None
        if vault not in self.placeholders:
            scope = self._scope
            opened = Placeholders() if scope is None else (yield from vault.open(scope))
            self.placeholders.setdefault(vault, opened)
        return self.placeholders[vault]

    def opened(self, redactor: Redactor) -> Placeholders | None:
        """What `open` gave, for a caller that cannot wait for the vault."""
        vault = self.vault_of(redactor)
        return None if vault is None else self.placeholders.get(vault)

    def reserve(self, stored: list[Any]) -> Steps[None]:
        """Keep new placeholders clear of those in `stored`, which another worker may have made."""
        for redactor in {self.vault_of(each): each for each in self.redactors}.values():
            with suppress(Exception):  # the redactor meets the same error, and reports it
                if (known := (yield from self.open(redactor))) is not None:
                    reserve(known, stored)

    def save(self) -> Steps[None]:
        if (scope := self._scope) is not None:
            for vault, placeholders in list(self.placeholders.items()):
                yield from vault.save(scope, placeholders)

    @property
    def withdrawn(self) -> int:
        return sum(each.withdrawn for each in list(self.placeholders.values()))

    def conceal(self, value: T) -> T:
        """Undo `Restore`, for what goes to a model, a checkpoint or a log."""
        for vault in {self.vault_of(each) for each in self.restorers} if self.placeholders else ():
            if vault is not None and (known := self.placeholders.get(vault)):
                value = map_data(value, KnownValues(known, by_model=True).text)
        return value

    def cache_scope(self, by_guards: bool) -> str:
        """A node's result holds only for the same values behind its placeholders."""
        values = [dict(known.values) for known in list(self.placeholders.values()) if known]
        if not (by_guards or self.edges or self.blocked or (values and self.restorers)):
            return ""
        # A cached result would not say which of its values came from a private tool.
        is_private = self.edges is not None and self.edges.ledger.has_private
        same = self.id if self.blocked or is_private else repr([[*map(id, self.guards)], values])
        return hmac.digest(_PROCESS_KEY, same.encode(), "sha256").hex()

    @property
    def _scope(self) -> Scope | None:
        if self.thread_id is not None:
            return Scope(self.thread_id, True)
        return Scope(str(self._parent), False) if self._parent else None

    def add(self, check: Check) -> None:
        """Keep one entry per guardrail and attempt, however many texts it saw."""
        key = (check.stage, check.guardrail, check.attempt, check.tool)
        if earlier := self.checks.get(key):
            scores = [each.score for each in (earlier, check) if each.score is not None]
            both = earlier.entities and check.entities
            check = max(earlier, check, key=lambda each: _SEVERITY.index(each.outcome))._replace(
                ms=earlier.ms + check.ms,
                score=max(scores, default=None),
                entities=dict(Counter(earlier.entities) + Counter(check.entities))
                if both
                else earlier.entities or check.entities,
            )
        self.checks[key] = check

    def count(self, messages: Iterable[AIMessage], *, judge: bool = False) -> None:
        for message in messages:
            if used := message.usage_metadata:
                tokens = {"input": used["input_tokens"], "output": used["output_tokens"]}
                (self.judge_usage if judge else self.usage).update(tokens)

    def so_far(self) -> dict[str, Any]:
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
        key = key or os.environ.get(KEY_VARIABLE, "").encode() or _PROCESS_KEY
        digests = {
            name: hmac.digest(key, text.encode(errors="replace"), "sha256")[:16].hex()
            for name in ("input", "answer")
            if (text := self.texts.get(name)) is not None
        }
        return {**self.so_far(), "digest": digests}

    def go_on_from(self, stored: Mapping[str, Any]) -> None:
        """Become the request that `so_far` described, perhaps in another process."""
        if stored["format"] > FORMAT:
            raise ValueError("this thread was written by a newer langguard: upgrade to resume it")
        is_new, self.id = self.id != stored["request_id"], stored["request_id"]
        self.started = datetime.fromisoformat(stored["time"]).timestamp()
        self.retries = max(self.retries, stored["retries"])
        self.usage |= Counter(stored["usage"])
        self.judge_usage |= Counter(stored["judge_usage"])
        since, self.checks = self.checks, {}
        for check in stored["checks"]:
            self.add(Check(**check))
        for key, check in since.items():
            self.add(check) if is_new else self.checks.update({key: check})

    def finish(self, error: BaseException | None = None) -> Steps[None]:
        """Write the record, once. A sink that fails is reported and costs the request nothing."""
        if self.is_over:
            return
        if error is None or isinstance(error, GuardrailError):
            self.status = "blocked" if self.blocked or error else "answered"
        else:
            self.status = "error" if isinstance(error, Exception) else "cancelled"
        if not self.sinks and logger.isEnabledFor(logging.INFO):
            final = self.final()
            logger.info("%s", json.dumps(final), extra={"langguard": final})
        if self.sinks:  # a request that is cancelled now still has its record written
            steps = self._deliver()
            yield Call(partial(drive, steps), lambda: asyncio.shield(adrive(steps)))

    def _deliver(self) -> Steps[None]:
        for sink in self.sinks:
            try:
                yield (
                    sink.call(self) if isinstance(sink, Sink) else Call.function(sink, self.final())
                )
            except Exception as failure:
                # The type and errno only: a sink that holds content may quote it.
                cause = failure.strerror if isinstance(failure, OSError) else type(failure).__name__
                logger.error("audit sink %r lost request %s: %s", sink, self.id, cause)


def recorded(
    config: RunnableConfig, flow: Callable[[RunnableConfig], Flow[T]], *, alone: bool = False
) -> Flow[T]:
    """Run `flow` as part of the request that `config` belongs to, or else as one of its own."""
    if record := Record.shared(config):
        return (yield from flow(record.share(config)))
    record = Record(config, alone=alone)
    try:
        result = yield from flow(record.share(config))
    except GeneratorExit:
        raise
    except BaseException as error:
        if is_jump(error) or not is_interrupt(error):  # or the step runs again on resuming
            yield from record.finish(None if is_jump(error) else error)
        raise
    yield from record.finish()
    return result
