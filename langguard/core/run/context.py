"""All that the guards know about one request, for as long as it runs."""

import asyncio
import hmac
import json
import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from langchain_core.messages import BaseMessage
from langchain_core.runnables.config import RunnableConfig

from langguard.core.edges.readers import Edges
from langguard.core.errors import GuardrailError
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.vault import Scope
from langguard.core.request import CONTEXT_KEY, configured
from langguard.core.run.audit_trail import PROCESS_KEY, AuditTrail
from langguard.core.run.open_vaults import OpenVaults
from langguard.core.support.steps import Call, Flow, Steps, adrive, drive
from langguard.host.tasks import Task, is_interrupt, is_jump

if TYPE_CHECKING:
    from langguard.core.checks.guardrail_list import GuardrailList

T = TypeVar("T")

logger = logging.getLogger("langguard.audit")


class Sink:
    """A destination for audit records that also needs the request's texts."""

    def write(self, run_context: "RunContext") -> None:
        raise NotImplementedError

    def call(self, run_context: "RunContext") -> Call:
        return Call(partial(self.write, run_context))


Audit: TypeAlias = Sink | Callable[[dict[str, Any]], object]


class RunContext:
    """One request. Guards hold no per-call state: this does, and it travels in the config.

    Args:
        owns_placeholders: False for a step of a plain sequence. Such steps each have their own
            context, and share placeholders through their parent run.
    """

    def __init__(self, config: RunnableConfig, *, owns_placeholders: bool = False) -> None:
        thread_id = (config.get("configurable") or {}).get("thread_id")
        self.thread_id = None if thread_id is None else str(thread_id)
        self.audit = AuditTrail(self.thread_id)
        self.sinks: list[Audit] = []
        self.vaults = OpenVaults(_scope(config, self.thread_id, owns_placeholders))
        self.edges: Edges | None = None
        """Set once a policy that keeps real values in the application has joined."""
        self.chains: list[GuardrailList] = []
        self.guards: dict[object, None] = {}
        """The policies and tool rules of the graphs that are running, in order."""
        self.settled = False
        """Whether a graph's turn has its answer or refusal, whatever the graph does next."""
        self.paused = False
        self.has_run_a_node = False
        self.failed: set[str] = set()
        """The ids of earlier requests that ended in an error, and from which this one goes on."""
        self.value: Any = None
        """What a guardrail parsed from the accepted answer."""
        self.drafts: dict[str, Any] = {}
        """Answers that no guardrail has accepted yet, by the id that the graph's state has."""
        self.prompts: dict[str, Sequence[BaseMessage]] = {}
        """By the key of a tool call, what the model had been sent when it made the call."""
        self._parts: dict[type, Any] = {}

    @staticmethod
    def shared(config: RunnableConfig) -> "RunContext | None":
        """The unfinished context of the pipe, graph or tool call that `config` belongs to."""
        configurable = config.get("configurable") or {}
        run_context = configurable.get(CONTEXT_KEY)
        task = None if CONTEXT_KEY in configurable else Task.of(config)
        invocation = task.invocation if task else None
        while invocation and (run_context := invocation.notes.get(CONTEXT_KEY)) is None:
            invocation = invocation.parent
        is_running = isinstance(run_context, RunContext) and run_context.audit.status is None
        return run_context if is_running else None

    def share(self, config: RunnableConfig) -> RunnableConfig:
        """`config` with this context in it. Every config that the engine passes on has one."""
        return configured(config, {CONTEXT_KEY: self})

    @staticmethod
    def of(config: RunnableConfig) -> "RunContext":
        return config["configurable"][CONTEXT_KEY]  # type: ignore[no-any-return]

    def part(self, kind: type[T]) -> T:
        """The request's one instance of `kind`, in which a guard keeps state of its own."""
        return self._parts.get(kind) or self._parts.setdefault(kind, kind())  # type: ignore[no-any-return]

    def join(self, *chains: "GuardrailList") -> None:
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
        return self.audit.status is not None or self.paused

    @property
    def redactors(self) -> list[Redactor]:
        """Those that change the text itself, rather than only hide values from models."""
        return list({id(r): r for chain in self.chains for r in chain.removers}.values())

    @property
    def restorers(self) -> list[Redactor]:
        return [each for chain in self.chains if not chain.keeping for each in chain.restorers]

    def conceal(self, value: T) -> T:
        """Undo `Restore`, for what goes to a model, a checkpoint or a log."""
        return self.vaults.conceal(value, self.restorers) if self.vaults.placeholders else value

    def cache_scope(self, by_guards: bool) -> str:
        """A key that keeps requests with other guards or values from sharing a node's cache."""
        values = [dict(known.values) for known in list(self.vaults.placeholders.values()) if known]
        if not (by_guards or self.edges or self.audit.blocked or (values and self.restorers)):
            return ""
        # A cached result would not say which of its values came from a private tool.
        is_private = self.edges is not None and self.edges.ledger.has_private
        same = (
            self.audit.id
            if self.audit.blocked or is_private
            else repr([[*map(id, self.guards)], values])
        )
        return hmac.digest(PROCESS_KEY, same.encode(), "sha256").hex()

    def finish(self, error: BaseException | None = None) -> Steps[None]:
        """Write the audit record, once. A sink that fails is logged, and the request goes on."""
        if self.is_over:
            return
        if error is None or isinstance(error, GuardrailError):
            self.audit.status = "blocked" if self.audit.blocked or error else "answered"
        else:
            self.audit.status = "error" if isinstance(error, Exception) else "cancelled"
        if not self.sinks and logger.isEnabledFor(logging.INFO):
            final = self.audit.final()
            logger.info("%s", json.dumps(final), extra={"langguard": final})
        if self.sinks:  # a request that is cancelled now still has its record written
            steps = self._deliver()
            yield Call(partial(drive, steps), lambda: asyncio.shield(adrive(steps)))

    def _deliver(self) -> Steps[None]:
        for sink in self.sinks:
            try:
                yield (
                    sink.call(self)
                    if isinstance(sink, Sink)
                    else Call.function(sink, self.audit.final())
                )
            except Exception as failure:
                # The type and errno only: a sink that holds content may quote it.
                cause = failure.strerror if isinstance(failure, OSError) else type(failure).__name__
                logger.error("audit sink %r lost request %s: %s", sink, self.audit.id, cause)


def _scope(config: RunnableConfig, thread_id: str | None, owns_placeholders: bool) -> Scope | None:
    if thread_id is not None:
        return Scope(thread_id, is_thread=True)
    parent = None if owns_placeholders else getattr(config.get("callbacks"), "parent_run_id", None)
    return Scope(str(parent), is_thread=False) if parent else None


def in_run_context(
    config: RunnableConfig,
    flow: Callable[[RunnableConfig], Flow[T]],
    *,
    owns_placeholders: bool = False,
) -> Flow[T]:
    """Run `flow` as part of the request that `config` belongs to, or else as one of its own."""
    if run_context := RunContext.shared(config):
        return (yield from flow(run_context.share(config)))
    run_context = RunContext(config, owns_placeholders=owns_placeholders)
    try:
        result = yield from flow(run_context.share(config))
    except GeneratorExit:
        raise
    except BaseException as error:
        if is_jump(error) or not is_interrupt(error):  # or the step runs again on resuming
            yield from run_context.finish(None if is_jump(error) else error)
        raise
    yield from run_context.finish()
    return result
