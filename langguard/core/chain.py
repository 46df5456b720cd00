"""An ordered list of guardrails, and what its redactors can do on their own."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeAlias, TypeVar

from langguard.core.execute import with_redactor
from langguard.core.fields import map_data
from langguard.core.guardrail import Function, Guardrail, GuardrailFunction
from langguard.core.ledger import Ledger
from langguard.core.redaction import Redaction, conceal
from langguard.core.redactor import Redactor
from langguard.core.request import Request
from langguard.core.run import Audit, Run, Sink
from langguard.core.scrub import raw_answers, scrub, without
from langguard.core.steps import Steps

T = TypeVar("T")
GuardrailLike: TypeAlias = Guardrail | type[Guardrail] | GuardrailFunction
Factory: TypeAlias = Callable[[type[Any]], Any]

MAX_CHARS = 5_000_000
# Shorter stretches than this turn up in any message by chance.
_QUOTE = 8


class Chain:
    def __init__(
        self,
        guardrails: Iterable[GuardrailLike],
        *,
        max_chars: int = MAX_CHARS,
        audit: Audit | Sequence[Audit] | None = None,
        factory: Factory | None = None,
        **unknown: Any,
    ) -> None:
        if unknown:
            raise TypeError(f"this guard has no option {next(iter(unknown))!r}")
        if max_chars < 1:
            raise ValueError(f"max_chars must be at least 1, not {max_chars}")
        self.guardrails = tuple(_as_guardrail(each, factory) for each in guardrails)
        self.max_chars = max_chars
        self.sinks = tuple(audit if isinstance(audit, Sequence) else filter(None, [audit]))
        if not all(isinstance(sink, Sink) or callable(sink) for sink in self.sinks):
            raise TypeError("audit takes a sink such as JsonlAudit(path), or a function")
        enforced = [each for each in self.guardrails if each.mode == "enforce"]
        self.redactors = [each for each in enforced if isinstance(each, Redactor)]
        self.hiders = [each for each in self.redactors if not each.restores]
        self.restorers = [each for each in self.redactors if each.restores]
        self.parsers = [each for each in enforced if each.parser]
        self.judges = len(enforced) > len(self.redactors)
        self.live = not self.judges and all(each.streams for each in self.redactors)
        """Whether an answer can be released as it arrives."""

    @property
    def only_rewrites(self) -> bool:
        """Whether nothing but a text that is too long, or a broken redactor, can block."""
        return not self.judges and all("block" not in each.strategies for each in self.redactors)

    @property
    def judges_first(self) -> bool:
        """Whether some guardrail reads the text before a redactor has."""
        last = self.guardrails.index(self.hiders[-1]) if self.hiders else 0
        return not all(isinstance(each, Redactor) for each in self.guardrails[:last])

    def subset(self, guardrails: Iterable[Guardrail]) -> "Chain":
        return Chain(guardrails, max_chars=self.max_chars, audit=self.sinks)

    def redact_now(self, value: T) -> T:
        """Redact for a caller that cannot wait, such as a stream writer."""
        for redactor in self.hiders:
            value = map_data(value, redactor.redact)
        return value

    def conceal(self, value: T, run: Run) -> Steps[T]:
        """Undo this chain's `Restore`, for what goes to a model, a checkpoint or a log."""
        for restorer in self.restorers:
            if (ledger := (yield from open_ledger(restorer, run))) is not None:
                value = conceal(value, ledger)
        return value

    def clean(
        self,
        target: T,
        apply: Callable[[T, Callable[[str], str]], T],
        request: Request,
        run: Run,
        skip: Sequence[Guardrail] = (),
    ) -> Steps[T]:
        """Pass the strings of `target` through each redactor. If one breaks, they are blanked."""
        for restorer in self.restorers:
            if (ledger := (yield from open_ledger(restorer, run))) is not None:
                target = apply(target, partial(conceal, ledger=ledger))
        for redactor in self.hiders:
            if redactor not in skip and redactor.strategies != {"block"}:
                work = partial(apply, target, Redaction(redactor).text)
                try:
                    target = yield from with_redactor(redactor, work, 0, run, request.config)
                except Exception:
                    target = apply(target, lambda _: "[withheld]")
        return target

    def scrub(
        self,
        error: BaseException,
        texts: Iterable[str],
        request: Request,
        run: Run,
        skip: Sequence[Guardrail] = (),
    ) -> Steps[BaseException]:
        """`error` without what redactors find in it, and without any stretch of `texts`."""
        quoted = [*texts, *raw_answers(error)]
        error = yield from self.clean(error, scrub, request, run, skip)
        return scrub(error, partial(without, texts=quoted, run=_QUOTE))


def open_ledger(redactor: Redactor, run: Run) -> Steps[Ledger | None]:
    if redactor.vault is None or redactor.mode == "observe":
        return None
    run.vaults.add(redactor.vault)
    return (yield from redactor.vault.open(run.scope))


def redaction_for(redactor: Redactor, request: Request, run: Run) -> Steps[Redaction]:
    return Redaction(redactor.for_request(request), (yield from open_ledger(redactor, run)))


def redact(
    redactor: Redactor, value: T, size: int, request: Request, run: Run
) -> Steps[tuple[T, Redaction]]:
    """Apply one redactor to `value`, and keep any new placeholders in its vault."""
    redaction = yield from redaction_for(redactor, request, run)
    work = partial(redaction.apply, value)
    value = yield from with_redactor(redactor, work, size, run, request.config)
    if redactor.vault is not None and redaction.ledger is not None:
        yield from redactor.vault.save(run.scope, redaction.ledger)
    return value, redaction


def _as_guardrail(given: Any, factory: Factory | None) -> Guardrail:
    if isinstance(given, type):
        given = factory(given) if factory else given()
    if isinstance(given, Redactor) and type(given).find is Redactor.find and not given.is_async:
        raise TypeError(f"{type(given).__name__} must implement find or afind")
    if isinstance(given, Guardrail):
        return given
    if isinstance(given, list | tuple):
        raise TypeError("give a guard its guardrails one by one, or unpack them: *guardrails")
    if not callable(given):
        kind = type(given).__name__
        raise TypeError(f"a guardrail is a Guardrail, its class or a function, not {kind}")
    return Function(given)
