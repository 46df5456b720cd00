"""A bounded cache, and keys that hold no text."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


def digest(text: str) -> bytes:
    """A key that stands for `text` without holding it."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


class LruCache(Generic[T]):
    """A thread-safe mapping that forgets its least recently used entry when full."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: OrderedDict[Hashable, T] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            if (value := self._entries.get(key)) is not None:
                self._entries.move_to_end(key)
            return value

    def put(self, key: Hashable, value: T) -> T:
        with self._lock:
            self._entries[key] = value
            self._entries.move_to_end(key)
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
            return value

    def ensure(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            value = self.get(key)
            return self.put(key, make()) if value is None else value

    def pop(self, key: Hashable) -> T | None:
        with self._lock:
            return self._entries.pop(key, None)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return LruCache, (self._size,)

    def __len__(self) -> int:
        return len(self._entries)
