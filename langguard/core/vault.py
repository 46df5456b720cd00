"""Where reversible placeholders keep their values."""

import base64
import hashlib
import hmac
import json
import time
import uuid
import weakref
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

from langguard.core.ledger import MAX_VALUES, Ledger
from langguard.core.steps import Call, Steps, adrive, drive
from langguard.core.table import Table

if TYPE_CHECKING:
    from cryptography.fernet import Fernet
    from langgraph.store.base import BaseStore

FORMAT = 1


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
        self._threads: Table[_Entry] = Table(max_threads)
        self._calls: Table[_Entry] = Table(10_000)
        _VAULTS[self._id] = self

    def forget(self, thread_id: Hashable) -> None:
        """Drop a thread's values. Its placeholders are never restored again."""
        drive(self._forget(Scope(str(thread_id), True)))

    async def aforget(self, thread_id: Hashable) -> None:
        await adrive(self._forget(Scope(str(thread_id), True)))

    def open(self, scope: Scope) -> Steps[Ledger]:
        """The ledger of `scope`, up to date with what other workers wrote."""
        table = self._threads if scope.is_thread else self._calls
        entry, now = table.ensure(scope.key, _Entry), time.time()
        if now - entry.used > self.ttl:
            entry = table.put(scope.key, _Entry())
        entry.used = now
        if self.store is None or not scope.is_thread:
            return entry.ledger
        renewal = self.ttl / 10  # not on every use, which would cost a write per request
        items = {item.key: item.value for item in (yield from self._items(scope))}
        if items and now - max(value["time"] for value in items.values()) > self.ttl + renewal:
            yield from self._forget(scope)
            items = {}
        if not entry.stored <= items.keys():  # expired, or forgotten by another worker
            entry = table.put(scope.key, _Entry())
        for key, value in items.items():
            stale = now - value["time"] > renewal
            if stale or key not in entry.stored:
                pair = self._decrypt(value)
                entry.ledger.add(*pair)
                entry.stored.add(key)
                if stale:
                    entry.ledger.unsaved.append(pair)
        yield from self.save(scope, entry.ledger)
        return entry.ledger

    def save(self, scope: Scope, ledger: Ledger) -> Steps[None]:
        pairs = ledger.unsaved[:]
        if pairs and self.store is not None and scope.is_thread:
            from langgraph.store.base import PutOp

            namespace, options = self._namespace(scope), expiry(self.store, self.ttl * 2)
            writes = [
                PutOp(namespace, self._digest(pair), self._encrypt(pair), False, **options)
                for pair in pairs
            ]
            yield from store_batch(self.store, writes)
            self._threads.ensure(scope.key, _Entry).stored.update(write.key for write in writes)
        del ledger.unsaved[: len(pairs)]

    def end_call(self, scope: Scope) -> None:
        self._calls.pop(scope.key)

    def _forget(self, scope: Scope) -> Steps[None]:
        self._threads.pop(scope.key)
        if self.store is not None:
            from langgraph.store.base import PutOp

            items = yield from self._items(scope)
            yield from store_batch(self.store, [PutOp(i.namespace, i.key, None) for i in items])

    def _items(self, scope: Scope) -> Steps[list[Any]]:
        from langgraph.store.base import SearchOp

        assert self.store is not None
        search = SearchOp(self._namespace(scope), limit=2 * MAX_VALUES, refresh_ttl=False)
        return (yield from store_batch(self.store, [search]))[0]  # type: ignore[no-any-return]

    def _namespace(self, scope: Scope) -> tuple[str, ...]:
        # Hashed, because stores match by prefix and forbid some characters.
        return "langguard", "vault", hashlib.sha256(scope.key.encode()).hexdigest()

    def _digest(self, pair: tuple[str, str]) -> str:
        return hmac.digest(self._key, json.dumps(pair).encode(), "sha256").hex()

    def _encrypt(self, pair: tuple[str, str]) -> dict[str, Any]:
        sealed = cipher(self._key).encrypt(json.dumps(pair).encode()).decode()
        return {"format": FORMAT, "time": time.time(), "sealed": sealed}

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
    def __init__(self) -> None:
        self.ledger, self.used = Ledger(), time.time()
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
