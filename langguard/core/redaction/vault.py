"""Where reversible placeholders keep their values."""

import secrets
import time
import weakref
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from langguard.core.redaction.placeholders import Placeholders
from langguard.core.redaction.tokens import Tokens
from langguard.core.support.cache import LruCache
from langguard.core.support.steps import Steps, adrive, drive
from langguard.findings import Finding

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore

    from langguard.core.redaction.store import SealedItem, StoredThread

_RENEWALS = 10
"""How often within one `ttl` the time of last use is stored, rather than at every request."""


class Scope(NamedTuple):
    """Who shares placeholders: a thread, or without one, a single call."""

    key: str
    is_thread: bool


class Vault:
    """Keeps the values behind placeholders, thread by thread, so that checkpoints need not.

    Give one to a `Policy`, or the same one to a guard's redactors and its `Restore`.

    Args:
        store: A LangGraph store that several workers share. Without one, values stay in memory.
        key: The secret that encrypts values in `store`: 16 random characters or more.
        ttl: Seconds that a thread's values outlive their last use. By default they never expire.
        max_threads: How many threads memory holds before the least recently used is forgotten.

    Raises:
        ValueError: If there is a store and no key, or a limit is not above 0.

    Example:
        >>> from langgraph.store.memory import InMemoryStore
        >>> from langguard import Policy
        >>> from langguard.guardrails import Vault
        >>> policy = Policy(vault=Vault(InMemoryStore(), key="sixteen or more random characters"))
        >>> policy.vault.forget("thread-1")
    """

    is_default = False
    """True for the one that a policy makes for itself. Nested policies use the outermost."""

    def __init__(
        self,
        store: "BaseStore | None" = None,
        *,
        key: str | bytes | None = None,
        ttl: float | None = None,
        max_threads: int = 10_000,
    ) -> None:
        if store is not None and len(key or "") < 16:
            raise ValueError("a vault on a store needs a key of 16 or more random characters")
        if (ttl is not None and ttl <= 0) or max_threads <= 0:
            raise ValueError("a vault's ttl and max_threads must be above 0")
        self.store = store
        self.ttl = ttl
        self.max_threads = max_threads
        self._key = key.encode() if isinstance(key, str) else key or b""
        self._id = secrets.token_hex(16)
        self.restored: LruCache[list[Finding]] = LruCache(max_threads)
        """By digest, where an answer had values put back, for when a client sends it again."""
        self._threads: LruCache[_Entry] = LruCache(max_threads)
        self._tokens: LruCache[Tokens] = LruCache(max_threads)
        self._calls: LruCache[_Entry] = LruCache(10_000)
        _VAULTS[self._id] = self

    @classmethod
    def default(cls) -> "Vault":
        """The vault of a policy that was given none: it keeps only credentials out of storage."""
        vault = cls()
        vault.is_default = True
        return vault

    def forget(self, thread_id: Hashable) -> None:
        """Drop a thread's values. Its placeholders are never restored again.

        Args:
            thread_id: The `thread_id` in the conversation's config. An unknown one is no error.

        Example:
            >>> Vault().forget("thread-1")
        """
        drive(self._forget(Scope(str(thread_id), is_thread=True)))

    async def aforget(self, thread_id: Hashable) -> None:
        """The async form of `forget`."""
        await adrive(self._forget(Scope(str(thread_id), is_thread=True)))

    def open(self, scope: Scope) -> Steps[Placeholders]:
        """The placeholders of `scope`, up to date with what other workers wrote."""
        table = self._threads if scope.is_thread else self._calls
        entry = table.ensure(scope.key, _Entry)
        now = time.time()
        if self._has_expired(entry.used):
            entry = table.put(scope.key, _Entry(entry))
        entry.used = now
        if (thread := self._stored(scope)) is None:
            return entry.placeholders
        stored = set(entry.stored)
        items, highest = yield from thread.read()
        if self._have_expired(items):
            yield from thread.clear()
            items = {}
        if not stored <= items.keys():  # expired, or forgotten by another worker
            entry = table.put(scope.key, _Entry(entry))
        placeholders = entry.placeholders
        placeholders.highest |= highest
        self._load(entry, thread, items)
        yield from self.save(scope, placeholders)
        return placeholders

    def _load(
        self, entry: "_Entry", thread: "StoredThread", items: Mapping[str, "SealedItem"]
    ) -> None:
        """Add the stored items that `entry` lacks, and mark those that must be written again."""
        for key, item in items.items():
            # The store would drop an item that was written while the vault had a `ttl`.
            will_be_dropped = self.ttl is None and thread.can_expire and not item.get("lasting")
            is_stale = will_be_dropped or self._needs_renewal(item)
            if is_stale or key not in entry.stored:
                placeholder, text = thread.unseal(item)
                entry.placeholders.add(placeholder, text, item.get("typed", False))
                entry.stored.add(key)
                if is_stale:
                    entry.placeholders.unsaved.append(placeholder)

    def save(self, scope: Scope, known: Placeholders) -> Steps[None]:
        """Store the new placeholders, but withdraw any whose number another worker has claimed."""
        if not (unsaved := known.unsaved[:]):
            return
        if (thread := self._stored(scope)) is not None:
            entry = self._threads.ensure(scope.key, _Entry)
            try:
                keys = yield from _write(thread, known, unsaved)
            except Exception:  # the request is refused, so its values must not be stored later
                self._threads.put(scope.key, _Entry(entry))
                raise
            if entry.placeholders is known:
                entry.stored.update(keys)
        known.saved(unsaved)

    def tokens(self, thread_id: str) -> Steps[Tokens]:
        """The values behind the tokens in a thread's checkpoints, with other workers' too."""
        tokens = self._tokens.ensure(thread_id, lambda: Tokens(time.time()))
        if (thread := self._stored(Scope(thread_id, is_thread=True))) is None:
            if self._has_expired(tokens.used):
                tokens = self._tokens.put(thread_id, Tokens())
            tokens.used = time.time()
            return tokens
        known = set(tokens.items)
        items = yield from thread.read_tokens()
        if self._have_expired(items):
            yield from thread.clear_tokens()
            items = {}
        if not known <= items.keys():  # expired, or forgotten by another worker
            tokens = self._tokens.put(thread_id, Tokens())
        for key in items.keys() - tokens.items:
            for entry in thread.unseal(items[key]):
                tokens.add_stored(*entry)
            tokens.items.add(key)
        now = time.time()
        stale: dict[str, SealedItem] = {
            key: {**item, "time": now} for key, item in items.items() if self._needs_renewal(item)
        }
        if stale:
            yield from thread.write_tokens(stale)
        return tokens

    def save_tokens(self, thread_id: str, tokens: Tokens) -> Steps[None]:
        """Store the tokens that are new, or whose origin has changed."""
        entries = [[token, *tokens.kept[token]] for token in tokens.unsaved.copy()]
        if entries and (thread := self._stored(Scope(thread_id, is_thread=True))) is not None:
            key, item = thread.seal_tokens(entries, time.time())
            yield from thread.write_tokens({key: item})
            tokens.items.add(key)
        tokens.unsaved.difference_update(entry[0] for entry in entries)

    def _has_expired(self, used: float) -> bool:
        return self.ttl is not None and time.time() - used > self.ttl

    def _have_expired(self, items: Mapping[str, "SealedItem"]) -> bool:
        newest = max((item["time"] for item in items.values()), default=None)
        return newest is not None and self._has_expired(newest + (self.ttl or 0) / _RENEWALS)

    def _needs_renewal(self, item: "SealedItem") -> bool:
        return self.ttl is not None and time.time() - item["time"] > self.ttl / _RENEWALS

    def _forget(self, scope: Scope) -> Steps[None]:
        self._tokens.pop(scope.key)
        if (entry := self._threads.pop(scope.key)) is not None:
            self._threads.put(scope.key, _Entry(entry))
        if (thread := self._stored(scope)) is not None:
            yield from thread.clear(counts_too=True)
            yield from thread.clear_tokens()

    def _stored(self, scope: Scope) -> "StoredThread | None":
        if self.store is None or not scope.is_thread:
            return None
        from langguard.core.redaction.store import StoredThread  # it imports LangGraph

        return StoredThread(self.store, self._key, self.ttl, scope.key)

    def __reduce__(self) -> tuple[Callable[..., "Vault"], tuple[object, ...]]:
        return _revive, (self._id, self.store is not None, self.ttl, self.max_threads)

    def __repr__(self) -> str:
        return f"Vault(store={type(self.store).__name__ if self.store else None})"


def _write(thread: "StoredThread", known: Placeholders, unsaved: list[str]) -> Steps[list[str]]:
    """Claim the new placeholders, store those that are won, and give their items' keys."""
    if wanted := {each: known.values.get(each) for each in known.unclaimed & {*unsaved}}:
        lost, taken = yield from thread.claim(wanted)
        for placeholder in wanted:
            known.settle(placeholder, lost.get(placeholder))
        known.reserve(" ".join(taken))
    values = ((each, known.values.get(each)) for each in unsaved)
    items = dict(thread.seal(p, v, p in known.typed, time.time()) for p, v in values if v)
    yield from thread.write(items, known.highest)
    return [*items]


class _Entry:
    """One scope's placeholders in memory. It numbers on from `expired`, so none is reused."""

    def __init__(self, expired: "_Entry | None" = None) -> None:
        self.placeholders: Placeholders = Placeholders(
            expired.placeholders.highest if expired else {}
        )
        self.used = time.time()
        self.stored: set[str] = set()


_VAULTS: "weakref.WeakValueDictionary[str, Vault]" = weakref.WeakValueDictionary()


def _revive(identity: str, on_store: bool, ttl: float | None, max_threads: int) -> Vault:
    """A pickle holds no values and no key, and guards that shared a vault still share one."""
    if (vault := _VAULTS.get(identity)) is None:
        if on_store:
            raise ValueError(
                "a vault on a store cannot leave its process: build one in each worker"
            )
        vault = _VAULTS[identity] = Vault(ttl=ttl, max_threads=max_threads)
        vault._id = identity
    return vault
