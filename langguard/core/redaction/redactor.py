"""A guardrail that finds spans of text, and has them replaced."""

import asyncio
import hmac
import inspect
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any, Literal, TypeAlias, Unpack

from langguard.core.edges.parts import is_credential
from langguard.core.guardrail import Guardrail, Options, require_choice
from langguard.core.redaction.text import redact
from langguard.core.redaction.vault import Vault
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.core.support.language import in_language_of
from langguard.core.support.steps import Call, perform
from langguard.findings import Finding

Strategy: TypeAlias = Literal["placeholder", "mask", "hash", "block"]

caller_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("caller_loop", default=None)
"""Where `afind` runs while a thread walks a message: its client may be bound to that loop."""


class RedactorOptions(Options, total=False):
    """The keywords that every redactor takes. `Redactor` explains each."""

    strategy: Strategy | Mapping[str, Strategy]
    hash_key: str | bytes | None
    vault: Vault | None


class Redactor(Guardrail):
    r"""A guardrail that finds parts of a text and replaces them. Implement `find` or `afind`.

    A guard applies it to every text that it meets: messages, tool arguments, metadata, JSON and
    documents. Answers stream live once the class declares `alphabet` or implements `settled`.
    Until then they are held whole.

    Args:
        strategy: What a finding becomes, for all entities or by entity: `<ENTITY>`, asterisks,
            `<ENTITY_digest>`, or a blocked request.
        hash_key: The secret behind the `"hash"` strategy.
        vault: Numbers the placeholders and keeps their values for `Restore`.
        **options: The options of every `Guardrail`, such as `name` and `mode`.

    Raises:
        ValueError: If a strategy is unknown, or is `"hash"` and there is no `hash_key`.
        TypeError: If `vault` is not a `Vault`, or an option is unknown.

    Example:
        >>> import re
        >>> from langguard import Finding, Redactor
        >>> class Tickets(Redactor):
        ...     alphabet = r"[A-Z0-9-]"
        ...
        ...     def find(self, text):
        ...         return [Finding(*m.span(), "TICKET") for m in re.finditer(r"HR-\d+", text)]
        >>> Tickets().redact("See HR-2041.")
        'See <TICKET>.'
        >>> Tickets(strategy="mask").redact("See HR-2041.")
        'See *******.'
    """

    strategy: Strategy | Mapping[str, Strategy] = "placeholder"
    hash_key: str | bytes | None = None
    vault: Vault | None = None

    alphabet: str | None = None
    """A regex character class, such as `[A-Z0-9-]`, that holds every character of every match."""
    lookbehind: int = 64
    """How many characters before a finding can decide whether it is one."""
    restores: bool = False
    """True for a redactor that puts hidden values back."""
    only_invented: bool = False
    """True for one that reads only an answer's text, and leaves contact details that are known."""

    def __init__(
        self,
        *,
        strategy: Strategy | Mapping[str, Strategy] | None = None,
        hash_key: str | bytes | None = None,
        vault: Vault | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        if vault is not None and not isinstance(vault, Vault):
            raise TypeError(f"vault takes a Vault(), not {vault!r}")
        self.strategy = strategy or self.strategy
        self.hash_key = hash_key or self.hash_key
        self.vault = vault or self.vault
        for each in self.strategies:
            require_choice("strategy", each, Strategy)
        if "hash" in self.strategies and not self.hash_key:
            raise ValueError('strategy "hash" needs a hash_key: an unkeyed hash can be guessed')

    def find(self, text: str) -> Iterable[Finding]:
        """Return what to hide: objects with `start`, `end` and `entity`, or such tuples."""
        if type(self).afind is Redactor.afind:
            raise NotImplementedError(f"{type(self).__name__} must implement find or afind")
        return _wait(partial(self.afind, text))

    async def afind(self, text: str) -> Iterable[Finding]:
        """The async form of `find`. Implement it if the search calls an async client."""
        return await asyncio.to_thread(self.find, text)

    def settled(self, text: str) -> int:
        """How many characters of `text`, the stream so far, no later chunk can affect.

        Whatever follows, the findings that start before this index are those of `find(text)`.
        """
        if self.alphabet is None:
            return 0
        tail = re.match(f"(?:{self.alphabet})*", text[::-1])
        return len(text) - (tail.end() if tail else 0)

    def cleared(self, text: str, start: int) -> int | None:
        """A shortcut for streams: `settled(text)`, if surely nothing is found from `start` on."""
        return None

    def replacement(self, entity: str, value: str) -> str:
        """The text to put in place of `value`. Override it for a format of your own."""
        strategy = self.strategy_for(entity)
        if strategy == "mask":
            return "*" * len(value)
        if strategy == "hash" and (key := self.hash_key):
            key = key.encode() if isinstance(key, str) else key
            digest = hmac.digest(key, value.encode(errors="replace"), "sha256")
            return f"<{entity}_{digest.hex()[:12]}>"
        return f"<{entity}>"

    def rejection(self, findings: Sequence[Finding], text: str) -> Result:
        """The result for findings whose strategy is `"block"`."""
        entities = ", ".join(sorted({found.entity for found in findings}))
        reply = in_language_of(
            text,
            "Sorry, I can't help with that: it involves content that is not allowed here.",
            "抱歉，其中含有不允许出现的内容，我无法处理。",
        )
        return Result.failure(
            f"contains {entities}",
            reply=self.reply or reply,
            instruction=f"Answer again, leaving out any {entities}.",
            entities=Counter(found.entity for found in findings),
            details={"spans": [(found.start, found.end) for found in findings]},
        )

    def for_request(self, request: Request) -> "Redactor":
        """The redactor to use for `request`, for one that depends on more than the text."""
        return self

    def covers(self, tool: str | None) -> bool:
        """Whether to rewrite the arguments of `tool`, or for `None`, the other side fields."""
        return self.applies_to(tool) and not self.only_invented

    @property
    def for_credentials(self) -> "Redactor | None":
        """A quick redactor for the credentials among this one's findings, if it has any."""
        finds_some = any(map(is_credential, getattr(self, "entities", ())))
        return self if finds_some and not self.blocking else None

    @property
    def search_key(self) -> Hashable:
        """Equal for redactors that find the same, so that one need not search another's result."""
        return id(self)

    def names(self, entity: str) -> bool:
        """Whether `entity` is a name that this redactor gives to what it finds."""
        return entity in getattr(self, "entities", ()) or entity in vars(self).get("_named", ())

    def note_name(self, entity: str) -> None:
        """Remember that this redactor has replaced an `entity`, for `names`."""
        vars(self).setdefault("_named", set()).add(entity)

    def redact(self, text: str) -> str:
        """`text` with each finding replaced. Outside a guard, placeholders have no numbers."""
        return redact(self, text)

    def validate(self, request: Request) -> Result:
        """Check `request.text` alone: a rewrite if anything is replaced, or a rejection."""
        redactor = self.for_request(request)
        text = request.text
        findings = redactor.findings(text)
        if blocked := [found for found in findings if self.strategy_for(found.entity) == "block"]:
            return redactor.rejection(blocked, text)
        if (redacted := redactor.redact(text)) == text:
            return Result.success()
        entities = Counter(found.entity for found in findings)
        return Result.rewrite(redacted, allow_retry=True, entities=entities)

    def findings(self, text: str) -> list[Finding]:
        """What `find` gives, in any of the forms that it may take, as checked `Finding`s."""
        found: Any = self.find(text)
        if type(found) is list and not found:
            return found
        if inspect.isawaitable(found):
            found = _wait(partial(_result_of, found))
        return [_checked(each, len(text)) for each in found]

    def strategy_for(self, entity: str) -> Strategy:
        """The strategy for `entity`. One that a mapping leaves out gets `"placeholder"`."""
        strategy = self.strategy
        return strategy if isinstance(strategy, str) else strategy.get(entity, "placeholder")

    @property
    def strategies(self) -> set[Strategy]:
        """Every strategy that this redactor may use."""
        strategy = self.strategy
        return {strategy} if isinstance(strategy, str) else {"placeholder", *strategy.values()}

    @property
    def is_async(self) -> bool:
        """Whether the search is a coroutine."""
        return type(self).afind is not Redactor.afind or inspect.iscoroutinefunction(self.find)

    @property
    def streams(self) -> bool:
        """Whether text may be released before the answer is complete."""
        return self.streams_by_sentence and "block" not in self.strategies

    @property
    def streams_by_sentence(self) -> bool:
        """Whether text may be released early, if each sentence is checked before it goes."""
        declared = self.alphabet is not None or type(self).settled is not Redactor.settled
        plain = self.timeout is None and self.on_error == "block" and not self.is_async
        # A vault learns values as it goes, and must hide them in the text before as well.
        return declared and plain and (self.vault is None or self.restores)


def _checked(found: Any, length: int) -> Finding:
    if type(found) is not Finding:
        parts = found if isinstance(found, tuple) else (found.start, found.end, found.entity)
        found = Finding(*parts)
    if not 0 <= found.start <= found.end <= length:
        raise ValueError(f"finding {found.start}:{found.end} lies outside {length} characters")
    return found  # type: ignore[no-any-return]


async def _result_of(work: Awaitable[Iterable[Finding]]) -> Iterable[Finding]:
    return await work


def _wait(work: Callable[[], Any]) -> Iterable[Finding]:
    if loop := caller_loop.get():
        return asyncio.run_coroutine_threadsafe(work(), loop).result()  # type: ignore[no-any-return]
    return perform(Call(None, work))  # type: ignore[no-any-return]
