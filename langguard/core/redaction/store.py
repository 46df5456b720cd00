"""How a LangGraph store holds a thread's values: encrypted, under names that show nothing."""

import base64
import hashlib
import hmac
import json
from collections import Counter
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

    def read(self) -> Steps[tuple[dict[str, Any], Counter[str]]]:
        """The items by key, and by entity, the highest number that was ever issued."""
        search = SearchOp(self._namespace, limit=3 * MAX_VALUES, refresh_ttl=False)
        items, counts = yield from store_batch(self._store, [search, GetOp(_COUNTS, self._name)])
        return {item.key: item.value for item in items}, Counter(counts and counts.value["highest"])

    def write(self, items: Mapping[str, Any], highest: Counter[str] | None = None) -> Steps[None]:
        """An item that is `None` is deleted, and so are empty counts."""
        options = expiry(self._store, self._ttl * 2)
        writes = [PutOp(self._namespace, *item, False, **options) for item in items.items()]
        if highest is not None:  # it outlives the values, so that no number is used again
            counts = {"format": FORMAT, "highest": dict(highest)} if highest else None
            lasting = expiry(self._store, self._ttl + _YEAR)
            writes.append(PutOp(_COUNTS, self._name, counts, False, **lasting))
        yield from store_batch(self._store, writes)

    def seal(self, placeholder: str, value: str, typed: bool, time: float) -> tuple[str, Any]:
        """The key and the item for one placeholder."""
        pair = json.dumps([placeholder, value]).encode()
        sealed = cipher(self._key).encrypt(pair).decode()
        item = {"format": FORMAT, "time": time, "sealed": sealed, "typed": typed}
        return hmac.digest(self._key, pair + b"typed" * typed, "sha256").hex(), item

    def unseal(self, item: dict[str, Any]) -> tuple[str, str]:
        if item["format"] > FORMAT:
            raise ValueError("this vault was written by a newer langguard: upgrade to read it")
        try:
            placeholder, value = json.loads(cipher(self._key).decrypt(item["sealed"]))
        except InvalidToken:
            raise ValueError("the vault's key does not open this thread's values") from None
        return placeholder, value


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
