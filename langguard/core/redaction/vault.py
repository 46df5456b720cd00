"""Where reversible placeholders keep their values."""

import base64
import hashlib
import hmac
import json
import time
import uuid
import weakref
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from langguard.core.redaction.placeholders import MAX_VALUES, Placeholders
from langguard.core.steps import Call, Steps, adrive, drive
from langguard.core.table import Table
from langguard.findings import Finding

if TYPE_CHECKING:
    from cryptography.fernet import Fernet
    from langgraph.store.base import BaseStore

FORMAT = 1
_COUNTS = ("langguard", "issued")
_YEAR = 365 * 24 * 3600


class Scope(NamedTuple):
    """Who shares placeholders: a thread, or without one, a single call."""

    key: str
    is_thread: bool


def cipher(secret: str | bytes) -> "Fernet":
    from cryptography.fernet import Fernet

    material = secret.encode() if isinstance(secret, str) else secret
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(material).digest()))


def expiry(store: "BaseStore", seconds: float) -> dict[str, Any]:
    """Keywords that make `store.put` drop the item in time, if this store can."""
    return {"ttl": seconds / 60} if store.supports_ttl else {}


class Vault:
    """Keeps the values behind placeholders such as `<EMAIL_ADDRESS_1>`, thread by thread.

    Args:
        store: A LangGraph store that several workers share. Without one, values stay in memory.
        key: The secret that encrypts values in `store`: 16 random characters or more.
        ttl: Seconds for which a thread's values are kept after their last use.
        max_threads: How many threads memory holds before the least recently used is forgotten.
    """

    is_default = False
    """True for the one that a policy makes for itself. Nested policies use the outermost."""

    def __init__(
        self,
        store: "BaseStore | None" = None,
        *,
        key: str | bytes | None = None,
        ttl: float = 24 * 3600,
        max_threads: int = 10_000,
    ) -> None:
        if store is not None and len(key or "") < 16:
            raise ValueError("a vault on a store needs a key of 16 or more random characters")
        if ttl <= 0 or max_threads <= 0:
            raise ValueError("a vault's ttl and max_threads must be above 0")
        self.store, self.ttl, self.max_threads = store, ttl, max_threads
        self._key = key.encode() if isinstance(key, str) else key or b""
        self._id = uuid.uuid4().hex
        self.restored: Table[list[Finding]] = Table(max_threads)
        """By digest, where an answer had values put back, for when a client sends it again."""
        self._threads: Table[_Entry] = Table(max_threads)
        self._calls: Table[_Entry] = Table(10_000)
        _VAULTS[self._id] = self

    def forget(self, thread_id: Hashable) -> None:
        """Drop a thread's values. Its placeholders are never restored again."""
        drive(self._forget(Scope(str(thread_id), True)))

    async def aforget(self, thread_id: Hashable) -> None:
        await adrive(self._forget(Scope(str(thread_id), True)))

    def open(self, scope: Scope) -> Steps[Placeholders]:
        """The placeholders of `scope`, up to date with what other workers wrote."""
        table = self._threads if scope.is_thread else self._calls
        entry, now = table.ensure(scope.key, _Entry), time.time()
        if now - entry.used > self.ttl:
            entry = table.put(scope.key, _Entry(entry))
        entry.used = now
        if self.store is None or not scope.is_thread:
            return entry.placeholders
        renewal = self.ttl / 10  # not on every use, which would cost a write per request
        stored = set(entry.stored)
        items, highest = yield from self._read(scope)
        if items and now - max(value["time"] for value in items.values()) > self.ttl + renewal:
            yield from self._delete(self._namespace(scope), items)
            items = {}
        if not stored <= items.keys():  # expired, or forgotten by another worker
            entry = table.put(scope.key, _Entry(entry))
        placeholders = entry.placeholders
        placeholders.highest |= highest
        for key, value in items.items():
            stale = now - value["time"] > renewal
            if stale or key not in entry.stored:
                placeholder, text = self._decrypt(value)
                placeholders.add(placeholder, text, value.get("typed", False))
                entry.stored.add(key)
                placeholders.unsaved += [placeholder] * stale
        yield from self.save(scope, placeholders)
        return placeholders

    def save(self, scope: Scope, placeholders: Placeholders) -> Steps[None]:
        unsaved = placeholders.unsaved[:]
        if unsaved and self.store is not None and scope.is_thread:
            from langgraph.store.base import PutOp

            namespace, options = self._namespace(scope), expiry(self.store, self.ttl * 2)
            writes = [
                PutOp(namespace, *self._item(each, placeholders), False, **options)
                for each in unsaved
                if placeholders.values[each] is not None
            ]
            # The counts outlive the values, so that no number is used again after they expire.
            counts = {"format": FORMAT, "highest": dict(placeholders.highest)}
            lasting = expiry(self.store, self.ttl + _YEAR)
            counting = PutOp(_COUNTS, namespace[-1], counts, False, **lasting)
            yield from store_batch(self.store, [*writes, counting])
            self._threads.ensure(scope.key, _Entry).stored.update(write.key for write in writes)
        del placeholders.unsaved[: len(unsaved)]

    def _forget(self, scope: Scope) -> Steps[None]:
        if (entry := self._threads.pop(scope.key)) is not None:
            self._threads.put(scope.key, _Entry(entry))
        if self.store is not None:
            yield from self._delete(self._namespace(scope), (yield from self._read(scope))[0])
            yield from self._delete(_COUNTS, self._namespace(scope)[-1:])

    def _delete(self, namespace: tuple[str, ...], keys: Iterable[str]) -> Steps[None]:
        from langgraph.store.base import PutOp

        assert self.store is not None
        yield from store_batch(self.store, [PutOp(namespace, key, None) for key in keys])

    def _read(self, scope: Scope) -> Steps[tuple[dict[str, Any], Counter[str]]]:
        from langgraph.store.base import GetOp, SearchOp

        assert self.store is not None
        namespace = self._namespace(scope)
        search = SearchOp(namespace, limit=3 * MAX_VALUES, refresh_ttl=False)
        items, counts = yield from store_batch(self.store, [search, GetOp(_COUNTS, namespace[-1])])
        return {item.key: item.value for item in items}, Counter(counts and counts.value["highest"])

    def _namespace(self, scope: Scope) -> tuple[str, ...]:
        # Hashed, because stores match by prefix and forbid some characters.
        return "langguard", "vault", hashlib.sha256(scope.key.encode()).hexdigest()

    def _item(self, placeholder: str, placeholders: Placeholders) -> tuple[str, dict[str, Any]]:
        """The key and the value under which the store holds one placeholder."""
        pair = json.dumps([placeholder, placeholders.values[placeholder]]).encode()
        typed = placeholder in placeholders.typed
        sealed = cipher(self._key).encrypt(pair).decode()
        value = {"format": FORMAT, "time": time.time(), "sealed": sealed, "typed": typed}
        return hmac.digest(self._key, pair + b"typed" * typed, "sha256").hex(), value

    def _decrypt(self, item: dict[str, Any]) -> tuple[str, str]:
        from cryptography.fernet import InvalidToken

        if item["format"] > FORMAT:
            raise ValueError("this vault was written by a newer langguard: upgrade to read it")
        try:
            placeholder, value = json.loads(cipher(self._key).decrypt(item["sealed"]))
        except InvalidToken:
            raise ValueError("the vault's key does not open this thread's values") from None
        return placeholder, value

    def __reduce__(self) -> tuple[Any, ...]:
        return _revive, (self._id, self.store is not None, self.ttl, self.max_threads)

    def __repr__(self) -> str:
        return f"Vault(store={type(self.store).__name__ if self.store else None})"


def store_batch(store: "BaseStore", operations: list[Any]) -> Steps[Any]:
    try:
        return (yield Call.method(store, "batch", operations))
    except NotImplementedError:  # the sync SQL stores, under an async caller
        return (yield Call(lambda: store.batch(operations)))


class _Entry:
    def __init__(self, expired: "_Entry | None" = None) -> None:
        self.placeholders: Placeholders = Placeholders(
            expired.placeholders.highest if expired else {}
        )
        self.used = time.time()
        self.stored: set[str] = set()


_VAULTS: "weakref.WeakValueDictionary[str, Vault]" = weakref.WeakValueDictionary()


def _revive(identity: str, on_store: bool, ttl: float, max_threads: int) -> Vault:
    """A pickle holds no values and no key, and guards that shared a vault still share one."""
    if (vault := _VAULTS.get(identity)) is None:
        if on_store:
            raise ValueError(
                "a vault on a store cannot leave its process: build one in each worker"
            )
        vault = _VAULTS[identity] = Vault(ttl=ttl, max_threads=max_threads)
        vault._id = identity
    return vault
