"""How a LangGraph store holds a thread's values: encrypted, under names that show nothing."""

import base64
import hashlib
import hmac
import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict, cast

from cryptography.fernet import Fernet, InvalidToken
from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp, SearchOp

from langguard.core.support.steps import Call, Steps

FORMAT = 1
_COUNTS = ("langguard", "issued")
_YEAR = 365 * 24 * 3600
_PAGE = 30_000


class SealedItem(TypedDict):
    """What the store holds for one placeholder, or for a batch of tokens."""

    format: int
    time: float
    """When it was last written, in seconds since the epoch."""
    sealed: str
    typed: NotRequired[bool]
    """Whether the user wrote the value."""
    lasting: NotRequired[bool]
    """Whether it was written with no expiry."""


class StoredThread:
    """One thread's placeholders and tokens in a store."""

    def __init__(self, store: BaseStore, key: bytes, ttl: float | None, thread_id: str) -> None:
        self._store = store
        self._key = key
        self._ttl = ttl
        # Hashed, because stores match by prefix and forbid some characters.
        self._name = hashlib.sha256(thread_id.encode()).hexdigest()
        self._namespace = "langguard", "vault", self._name
        self._claims = "langguard", "claims", self._name
        self._tokens = "langguard", "tokens", self._name
        self.can_expire = store.supports_ttl
        self._expiry = expiry(store, ttl and ttl * 2)

    def read(self) -> Steps[tuple[dict[str, SealedItem], Counter[str]]]:
        """The items by key, and by entity, the highest number that was ever issued."""
        search = _search(self._namespace)
        items, counts = yield from store_batch(self._store, [search, GetOp(_COUNTS, self._name)])
        items = yield from self._whole(self._namespace, items)
        return _by_key(items), Counter(counts and counts.value["highest"])

    def claim(self, wanted: Mapping[str, str | None]) -> Steps[tuple[dict[str, int], list[str]]]:
        """Ask for placeholders. Gives those that are lost, and all that anyone has asked for.

        A store has no locks. But each worker reads after it writes, so of two that want the same
        one, at least one sees the other. A lost one comes with its place among the rivals.
        """
        keys = {p: f"{p} {self._digest(json.dumps([p, v]).encode())}" for p, v in wanted.items()}
        note = {"format": FORMAT}
        claims = [self._put(self._claims, key, note) for key in keys.values()]
        yield from store_batch(self._store, claims)
        found = yield from self._whole(self._claims)
        rivals = defaultdict(set)
        for key in *keys.values(), *(item.key for item in found):
            rivals[key.partition(" ")[0]].add(key)
        lost = {p: sorted(rivals[p]).index(key) for p, key in keys.items() if len(rivals[p]) > 1}
        return lost, [*rivals]

    def write(self, items: Mapping[str, SealedItem], highest: Counter[str]) -> Steps[None]:
        writes = [self._put(self._namespace, key, item) for key, item in items.items()]
        # The counts outlive the values, so that no number is used again after they expire.
        counts = {"format": FORMAT, "highest": dict(highest)}
        lasting = expiry(self._store, self._ttl and self._ttl + _YEAR)
        counting = PutOp(_COUNTS, self._name, counts, index=False, **lasting)
        yield from store_batch(self._store, [*writes, counting])

    def read_tokens(self) -> Steps[dict[str, SealedItem]]:
        items = yield from self._whole(self._tokens)
        return _by_key(items)

    def write_tokens(self, items: Mapping[str, SealedItem]) -> Steps[None]:
        writes = [self._put(self._tokens, key, item) for key, item in items.items()]
        yield from store_batch(self._store, writes)

    def clear_tokens(self) -> Steps[None]:
        return self._delete(self._tokens)

    def clear(self, *, counts_too: bool = False) -> Steps[None]:
        yield from self._delete(self._namespace, self._claims)
        if counts_too:
            yield from store_batch(self._store, [PutOp(_COUNTS, self._name, None)])

    def seal_tokens(self, entries: list[list[str]], time: float) -> tuple[str, SealedItem]:
        """The key and the item for many tokens, so that a large result is one write."""
        sealed = cipher(self._key).encrypt(json.dumps(entries).encode())
        return self._digest(sealed), {"format": FORMAT, "time": time, "sealed": sealed.decode()}

    def seal(
        self, placeholder: str, value: str, typed: bool, time: float
    ) -> tuple[str, SealedItem]:
        """The key and the item for one placeholder."""
        pair = json.dumps([placeholder, value]).encode()
        sealed = cipher(self._key).encrypt(pair).decode()
        item: SealedItem = {
            "format": FORMAT,
            "time": time,
            "sealed": sealed,
            "typed": typed,
            "lasting": self._ttl is None,
        }
        return self._digest(pair + b"typed" if typed else pair), item

    def unseal(self, item: SealedItem) -> list[Any]:
        """What `seal` or `seal_tokens` put in. Raises `ValueError` if it cannot be opened."""
        if item["format"] > FORMAT:
            raise ValueError("this vault was written by a newer langguard: upgrade to read it")
        try:
            return json.loads(cipher(self._key).decrypt(item["sealed"]))  # type: ignore[no-any-return]
        except InvalidToken:
            raise ValueError("the vault's key does not open this thread's values") from None

    def _put(self, namespace: tuple[str, ...], key: str, value: Mapping[str, object]) -> PutOp:
        return PutOp(namespace, key, dict(value), index=False, **self._expiry)

    def _whole(
        self, namespace: tuple[str, ...], page: list[Item] | None = None
    ) -> Steps[list[Item]]:
        """All the items in `namespace`, whose first page may have been read already."""
        items = list(page or ())
        while page is None or len(page) == _PAGE:
            (page,) = yield from store_batch(self._store, [_search(namespace, len(items))])
            items += page
        return items

    def _delete(self, *namespaces: tuple[str, ...]) -> Steps[None]:
        for namespace in namespaces:
            if found := (yield from self._whole(namespace)):
                yield from store_batch(self._store, [PutOp(namespace, i.key, None) for i in found])

    def _digest(self, data: bytes) -> str:
        return hmac.digest(self._key, data, "sha256").hex()


def _by_key(items: list[Item]) -> dict[str, SealedItem]:
    return {item.key: cast(SealedItem, item.value) for item in items}


def _search(namespace: tuple[str, ...], offset: int = 0) -> SearchOp:
    return SearchOp(namespace, limit=_PAGE, offset=offset, refresh_ttl=False)


def cipher(secret: str | bytes) -> Fernet:
    material = secret.encode() if isinstance(secret, str) else secret
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(material).digest()))


def expiry(store: BaseStore, seconds: float | None) -> dict[str, Any]:
    """Keywords that make `store.put` drop the item in time, if this store can."""
    return {"ttl": seconds / 60} if seconds and store.supports_ttl else {}


def store_batch(store: BaseStore, operations: Sequence[Op]) -> Steps[Any]:
    try:
        return (yield Call.method(store, "batch", operations))
    except NotImplementedError:  # the sync SQL stores, under an async caller
        return (yield Call(lambda: store.batch(operations)))
