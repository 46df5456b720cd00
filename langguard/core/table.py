"""Memory that levels off."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Table(Generic[T]):
    """A thread-safe mapping that forgets its least recently used entry when full."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: OrderedDict[str, T] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, key: str) -> T | None:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
            return self._entries.get(key)

    def put(self, key: str, value: T) -> T:
        with self._lock:
            self._entries[key] = value
            self._entries.move_to_end(key)
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
            return value

    def ensure(self, key: str, make: Callable[[], T]) -> T:
        with self._lock:
            value = self.get(key)
            return self.put(key, make()) if value is None else value

    def pop(self, key: str) -> T | None:
        with self._lock:
            return self._entries.pop(key, None)
