"""How a LangGraph store holds a thread's values: encrypted, under names that show nothing."""

import base64
import hashlib
import hmac
import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from langgraph.store.base import BaseStore, GetOp, PutOp, SearchOp

from langguard.core.redaction.placeholders import MAX_VALUES
from langguard.core.steps import Call, Steps

FORMAT = 1
_COUNTS = ("langguard", "issued")
_YEAR = 365 * 24 * 3600


class StoredThread:
    def __init__(self, store: BaseStore, key: bytes, ttl: float, thread_id: str) -> None:
        self._store, self._key, self._ttl = store, key, ttl
        # Hashed, because stores match by prefix and forbid some characters.
        self._name = hashlib.sha256(thread_id.encode()).hexdigest()
        self._namespace = "langguard", "vault", self._name
        self._claims = "langguard", "claims", self._name

    def read(self) -> Steps[tuple[dict[str, Any], Counter[str]]]:
        """The items by key, and by entity, the highest number that was ever issued."""
        search = _search(self._namespace)
        items, counts = yield from store_batch(self._store, [search, GetOp(_COUNTS, self._name)])
        return {item.key: item.value for item in items}, Counter(counts and counts.value["highest"])

    def claim(self, wanted: Mapping[str, str | None]) -> Steps[tuple[dict[str, int], list[str]]]:
        """Ask for placeholders. Gives those that are lost, and all that anyone has asked for.

        A store has no locks. But each worker reads after it writes, so of two that want the same
        one, at least one sees the other. A lost one comes with its place among the rivals.
        """
        keys = {p: f"{p} {self._digest(json.dumps([p, v]).encode())}" for p, v in wanted.items()}
        note, options = {"format": FORMAT}, expiry(self._store, self._ttl * 2)
        claims = [PutOp(self._claims, key, note, False, **options) for key in keys.values()]
        yield from store_batch(self._store, claims)
        (found,) = yield from store_batch(self._store, [_search(self._claims)])
        rivals = defaultdict(set)
        for key in *keys.values(), *(item.key for item in found):
            rivals[key.partition(" ")[0]].add(key)
        lost = {p: sorted(rivals[p]).index(key) for p, key in keys.items() if len(rivals[p]) > 1}
        return lost, [*rivals]

    def write(self, items: Mapping[str, Any], highest: Counter[str]) -> Steps[None]:
        options = expiry(self._store, self._ttl * 2)
        writes = [PutOp(self._namespace, *item, False, **options) for item in items.items()]
        # The counts outlive the values, so that no number is used again after they expire.
        counts = {"format": FORMAT, "highest": dict(highest)}
        lasting = expiry(self._store, self._ttl + _YEAR)
        counting = PutOp(_COUNTS, self._name, counts, False, **lasting)
        yield from store_batch(self._store, [*writes, counting])

    def clear(self, *, counts_too: bool = False) -> Steps[None]:
        searches = [_search(self._namespace), _search(self._claims)]
        found = yield from store_batch(self._store, searches)
        deletions = [PutOp(item.namespace, item.key, None) for each in found for item in each]
        deletions += [PutOp(_COUNTS, self._name, None)] * counts_too
        yield from store_batch(self._store, deletions)

    def seal(self, placeholder: str, value: str, typed: bool, time: float) -> tuple[str, Any]:
        """The key and the item for one placeholder."""
        pair = json.dumps([placeholder, value]).encode()
        sealed = cipher(self._key).encrypt(pair).decode()
        item = {"format": FORMAT, "time": time, "sealed": sealed, "typed": typed}
        return self._digest(pair + b"typed" * typed), item

    def unseal(self, item: dict[str, Any]) -> tuple[str, str]:
        if item["format"] > FORMAT:
            raise ValueError("this vault was written by a newer langguard: upgrade to read it")
        try:
            placeholder, value = json.loads(cipher(self._key).decrypt(item["sealed"]))
        except InvalidToken:
            raise ValueError("the vault's key does not open this thread's values") from None
        return placeholder, value

    def _digest(self, data: bytes) -> str:
        return hmac.digest(self._key, data, "sha256").hex()


def _search(namespace: tuple[str, ...]) -> SearchOp:
    return SearchOp(namespace, limit=3 * MAX_VALUES, refresh_ttl=False)


def cipher(secret: str | bytes) -> Fernet:
    material = secret.encode() if isinstance(secret, str) else secret
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(material).digest()))


def expiry(store: BaseStore, seconds: float) -> dict[str, Any]:
    """Keywords that make `store.put` drop the item in time, if this store can."""
    return {"ttl": seconds / 60} if store.supports_ttl else {}


def store_batch(store: BaseStore, operations: list[Any]) -> Steps[Any]:
    try:
        return (yield Call.method(store, "batch", operations))
    except NotImplementedError:  # the sync SQL stores, under an async caller
        return (yield Call(lambda: store.batch(operations)))
