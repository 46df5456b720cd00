"""An ordered list of guardrails, and how to call each."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import takewhile
from typing import Any, TypeAlias, TypedDict, TypeVar, Unpack

from langguard.core.checks.unread_files import OnUnreadable
from langguard.core.edges.noting import Keeping, Noting
from langguard.core.edges.parts import is_credential
from langguard.core.edges.walk import all_text
from langguard.core.guardrail import Function, Guardrail, GuardrailFunction, require_choice
from langguard.core.redaction.applying import Redaction, Respelling
from langguard.core.redaction.fields import map_data
from langguard.core.redaction.placeholders import Placeholders
from langguard.core.redaction.redactor import Redactor, caller_loop
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.core.run.context import Audit, Sink
from langguard.core.run.hidden_call import HiddenCall
from langguard.core.run.scrub import raw_answers, scrub, without
from langguard.core.support.cache import LruCache
from langguard.core.support.steps import Call, Steps, in_thread
from langguard.core.verdict import Stage, Verdict

T = TypeVar("T")
GuardrailLike: TypeAlias = Guardrail | type[Guardrail] | GuardrailFunction
Factory: TypeAlias = Callable[[type[Any]], Any]

MAX_CHARS = 5_000_000
# How often to redact again when another worker has claimed the same placeholder.
_CLASHES = 20
_REMEMBERED = 50_000
# Shorter stretches than this turn up in any message by chance.
_QUOTE = 8


class _CleanTexts:
    """Each step of an agent sends its history again, which one request need search only once."""

    def __init__(self) -> None:
        self.by_search: defaultdict[Hashable, set[str]] = defaultdict(set)


class ListOptions(TypedDict, total=False):
    """The keywords of a `GuardrailList`, which explains each."""

    max_chars: int
    audit: Audit | Sequence[Audit] | None
    factory: Factory | None
    parallel: bool
    unreadable: OnUnreadable | None
    keeping: Keeping | None


class GuardrailList:
    """A guard's guardrails in order, sorted by what they do, with the guard's options.

    Args:
        guardrails: Instances, classes or plain functions.
        max_chars: A longer text is blocked unread.
        audit: Where each request's audit record goes.
        factory: Makes an instance of each guardrail that is given as a class.
        parallel: Whether slow judges run at the same time.
        unreadable: What happens to an attached file that cannot be read.
        keeping: Set if real values stay in the application, and are hidden only where they leave
            it: for a model, a tracer or a checkpointer.
    """

    def __init__(
        self,
        guardrails: Iterable[GuardrailLike],
        *,
        max_chars: int = MAX_CHARS,
        audit: Audit | Sequence[Audit] | None = None,
        factory: Factory | None = None,
        parallel: bool = False,
        unreadable: OnUnreadable | None = None,
        keeping: Keeping | None = None,
        **unknown: object,
    ) -> None:
        if unknown:
            raise TypeError(f"this guard has no option {next(iter(unknown))!r}")
        if max_chars < 1:
            raise ValueError(f"max_chars must be at least 1, not {max_chars}")
        if unreadable is not None:
            require_choice("unreadable", unreadable, OnUnreadable)
        self.unreadable = unreadable
        self.guardrails = tuple(_as_guardrail(each, factory) for each in guardrails)
        self.max_chars = max_chars
        self.parallel = parallel
        self.sinks = tuple(audit if isinstance(audit, Sequence) else filter(None, [audit]))
        if not all(isinstance(sink, Sink) or callable(sink) for sink in self.sinks):
            raise TypeError("audit takes a sink such as JsonlAudit(path), or a function")
        self.memory: LruCache[Any] = LruCache(_REMEMBERED)
        """Findings and verdicts by digest, so that a text that comes again is not checked again."""
        enforced = [each for each in self.guardrails if each.mode == "enforce"]
        self.replacers = [each for each in enforced if isinstance(each, Redactor)]
        """Every enforced `Redactor`: the `redactors` hide values, the `restorers` put them back."""
        self.redactors = [each for each in self.replacers if not each.restores]
        self.restorers = [each for each in self.replacers if each.restores]
        self.keeping = keeping
        hides = keeping is not None and keeping.has_hiders
        self.hiders = [each for each in self.redactors if hides and each.vault]
        """The redactors that leave real values in the text, to be hidden at the edges."""
        self.removers = [r for r in self.redactors if r not in self.hiders or _removes_some(r)]
        """The redactors that change the text itself."""
        self.judges = [each for each in enforced if not isinstance(each, Redactor)]
        """The guardrails that do not redact. In the code, a judge need not be a model."""
        self.parsers = [each for each in enforced if each.parser]
        self.streams = not self.judges and all(each.streams for each in self.replacers)
        """Whether an answer can be released as it arrives."""

    @property
    def judges_first(self) -> bool:
        """Whether some guardrail reads the text before a redactor has."""
        last = max((i for i, g in enumerate(self.guardrails) if g in self.removers), default=0)
        return not all(isinstance(each, Redactor) for each in self.guardrails[:last])

    @property
    def on_unreadable(self) -> OnUnreadable | None:
        """A chain with no guardrails checks nothing, and one that only observes changes nothing."""
        return self.unreadable or (None if self.replacers or self.judges else "pass")

    def subset(
        self, guardrails: Iterable[Guardrail], **changes: Unpack[ListOptions]
    ) -> "GuardrailList":
        """A list of other guardrails, with this one's options and memory."""
        options: ListOptions = {
            "max_chars": self.max_chars,
            "audit": self.sinks,
            "parallel": self.parallel,
            "unreadable": self.unreadable,
            "keeping": self.keeping,
        }
        options.update(changes)
        other = GuardrailList(guardrails, **options)
        other.memory = self.memory
        return other

    def rewrote(self, verdict: Verdict) -> bool:
        """Whether a judge, and not only a redactor, changed the text."""
        judges = {each.name for each in self.judges if not each.needs_documents}
        return any(c.outcome == "rewrite" and c.guardrail in judges for c in verdict.checks)

    def require_side(self, guard: str, *sides: Stage) -> None:
        """Raise `TypeError` for a guardrail that works at none of `sides`."""
        for each in self.guardrails:
            if each.sides.isdisjoint(sides):
                works = " and ".join(sorted(side.replace("_", " ") + "s" for side in each.sides))
                raise TypeError(f"{type(each).__name__} checks {works}: it cannot work in {guard}")

    def redact_now(self, value: T) -> T:
        """Redact for a caller that cannot wait, such as a stream writer."""
        for redactor in self.removers:
            value = map_data(value, redactor.redact)
        return value

    def redaction(
        self, redactor: Redactor, request: Request, again: bool = False
    ) -> Steps[Redaction]:
        """Set `redactor` up for `request`. `again` says that the texts will come back later."""
        run_context = request.run_context
        informed = redactor.for_request(request)
        stays = _known_contacts(request) if redactor.only_invented else None
        remembered = self.memory if again and informed is redactor else None
        clean_texts = None
        only_removes = redactor.strategies == {"placeholder"} and not (redactor.vault or stays)
        if only_removes and informed is redactor and (again or request.source == "tool"):
            clean_texts = run_context.part(_CleanTexts).by_search[redactor.search_key]
        if self.keeping is not None:
            is_hider = redactor.vault and redactor.mode == "enforce" and self.keeping.has_hiders
            if run_context.edges and is_hider:
                return Noting(informed, run_context.edges.ledger, self.keeping, request)
            shown = request.shown if redactor.restores else None
            return Redaction(
                informed, shown, remembered=remembered, stays=stays, clean_texts=clean_texts
            )
        for_tools = yield from _placeholders_for_tools(redactor, request)
        return Redaction(
            informed,
            (yield from run_context.vaults.open(redactor)),
            typed=request.source == "user" and not request.callers,
            for_tools=for_tools,
            remembered=remembered,
            is_left=partial(self._is_left_to_another, redactor),
            stays=stays,
            clean_texts=clean_texts,
        )

    def _is_left_to_another(self, redactor: Redactor, entity: str) -> bool:
        """Whether a later redactor with the same vault finds `entity`, and this one does not."""
        later = takewhile(lambda each: each is not redactor, reversed(self.redactors))
        sure = (each for each in later if each.vault is redactor.vault and each.on_error == "block")
        return not redactor.names(entity) and any(each.names(entity) for each in sure)

    def respellings(self, request: Request) -> Steps[list[Respelling]]:
        """What mends the misspelt placeholders in an answer to `request`."""
        if self.keeping is not None:
            return [Respelling(request.shown)] if request.shown else []
        found = []
        for restorer in self.restorers:
            if placeholders := (yield from request.run_context.vaults.open(restorer)):
                found.append(Respelling(placeholders))
        return found

    def redact(
        self,
        redactor: Redactor,
        values: list[T],
        request: Request,
        again: bool = False,
    ) -> Steps[tuple[list[T], Redaction]]:
        """Apply one redactor to `values`, and keep any new placeholders in its vault."""
        vaults = request.run_context.vaults
        for _ in range(_CLASHES):
            redaction = yield from self.redaction(redactor, request, again)
            withdrawn = vaults.withdrawn
            work = partial(redaction.apply_to_each, values)
            redacted = yield from _with_redactor(redactor, work, request)
            if vaults.placeholders:
                yield from vaults.save()
            if vaults.withdrawn == withdrawn:
                return redacted, redaction
        raise TimeoutError("other workers keep taking the same placeholders")

    def clean(
        self,
        target: T,
        apply: Callable[[T, Callable[[str], str]], T],
        request: Request,
        skip: Sequence[Guardrail] = (),
    ) -> Steps[T]:
        """Pass the strings of `target` through each redactor. If one breaks, they are blanked."""
        if request.run_context.vaults.placeholders or request.run_context.edges:
            target = apply(target, request.conceal)
        for redactor in self.redactors:
            if redactor not in skip and redactor.strategies != {"block"}:
                work = partial(apply, target, Redaction(redactor).text)
                try:
                    target = yield from _with_redactor(redactor, work, request)
                except Exception:
                    target = apply(target, lambda _: "[withheld]")
        return target

    def scrub(
        self,
        error: BaseException,
        texts: Iterable[str],
        request: Request,
        skip: Sequence[Guardrail] = (),
    ) -> Steps[BaseException]:
        """`error` without what redactors find in it, and without any stretch of `texts`."""
        drafts = list(texts)
        quoted = [*drafts, *raw_answers(error)]
        may_quote_rejected = any(quoted if self.judges else drafts)
        edges = request.run_context.edges
        if self.keeping and edges and request.shown is None and not may_quote_rejected:
            # It is the program's own error, which may hold whatever the caller may see.
            removers = self.subset(r for r in self.removers if not r.only_invented)
            said = all_text(error)
            with suppress(Exception):
                if edges.for_caller(said) == said == removers.redact_now(said):
                    return error
        error = yield from self.clean(error, scrub, request, skip)
        return scrub(error, partial(without, texts=quoted, run=_QUOTE))


def _placeholders_for_tools(
    redactor: Redactor, request: Request
) -> Steps[list[tuple[Redactor, Placeholders]]]:
    """For a model's answer, each `Restore` that names tools, with its placeholders."""
    if request.source != "model" or request.tool_call or redactor.restores:
        return []
    found = []
    for restorer in request.run_context.restorers:
        if getattr(restorer, "tools", None):
            known = yield from request.run_context.vaults.open(restorer)
            if known is not None:
                found.append((restorer, known))
    return found


def _removes_some(hider: Redactor) -> bool:
    """A mask or a hash cannot be undone, whether or not its redactor has a vault."""
    return hider.strategies != {"placeholder"}


def _known_contacts(request: Request) -> Callable[[str, str], bool]:
    """A test for the values that the model did not invent: it read them, or the user may."""
    prompt = cache(lambda: all_text(list(request.history)))
    edges = request.run_context.edges

    def is_known(entity: str, value: str) -> bool:
        if edges and (request.is_by_program or edges.ledger.is_shown_to_user(entity, value)):
            return True
        return not is_credential(entity) and value in prompt()

    return is_known


def validate(guardrail: Guardrail, request: Request) -> Steps[Result]:
    """Call one guardrail within its timeout, off the event loop and out of the caller's stream."""
    if not guardrail.blocking and guardrail.timeout is None:
        result = guardrail.validate(request)
    else:
        hidden = HiddenCall(request.config, judge=True)
        call = guardrail.call(request.replace(config=hidden.config))
        result = yield from hidden.run(call._replace(timeout=guardrail.timeout))
    if not isinstance(result, Result):
        why = f"the guardrail is broken: it returned {type(result).__name__}, not a Result"
        return Result("error", why)
    return result


def _with_redactor(redactor: Redactor, work: Callable[[], T], request: Request) -> Steps[T]:
    """Run `work`, which calls `redactor`, in the way that `validate` calls a guardrail."""
    if not (redactor.blocking or redactor.timeout or redactor.is_async):
        return work()

    async def beside_the_loop() -> T:
        caller_loop.set(asyncio.get_running_loop())
        return await asyncio.wrap_future(in_thread(work))

    call = Call(work, beside_the_loop if redactor.is_async else None, redactor.timeout)
    result: T = yield from HiddenCall(request.config, judge=True).run(call)
    return result


def _as_guardrail(given: object, factory: Factory | None) -> Guardrail:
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
