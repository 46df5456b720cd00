"""Remember what was read from a file, without holding its text."""

import hashlib
import os
import pickle
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class FileMemory:
    """What was made of recent files. An entry is sealed with a key that only its file gives."""

    def __init__(self, size: int) -> None:
        self._room = size
        self._entries: OrderedDict[bytes, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def recall(self, payload: str | bytes, purpose: bytes, make: Callable[[], T]) -> T:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        is_text = isinstance(payload, str)
        data = payload.encode(errors="surrogatepass") if isinstance(payload, str) else payload
        secret = hashlib.sha512(hashlib.sha256(data).digest() + bytes([is_text]) + purpose).digest()
        name = secret[:32]
        cipher = AESGCM(secret[32:])
        with self._lock:
            if sealed := self._entries.get(name):
                self._entries.move_to_end(name)
        if sealed:
            value: T = pickle.loads(cipher.decrypt(sealed[:12], sealed[12:], None))
        else:
            value = make()
            nonce = os.urandom(12)
            self._keep(name, nonce + cipher.encrypt(nonce, pickle.dumps(value), None))
        return value

    def _keep(self, name: bytes, sealed: bytes) -> None:
        with self._lock:
            self._room += len(self._entries.pop(name, b"")) - len(sealed)
            self._entries[name] = sealed
            while self._room < 0:
                self._room += len(self._entries.popitem(last=False)[1])
