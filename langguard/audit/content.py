"""The texts that a record may carry: redacted or encrypted, and only until they expire."""

import json
import os
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from langguard.core.redaction.redactor import Redactor
from langguard.core.run.audit_trail import KEY_VARIABLE
from langguard.core.run.context import RunContext

TEXTS = ("input", "raw_answer", "answer")
_NONCE = 12


def key_from(given: str | bytes | None) -> bytes:
    """The key that was given, or else the environment's. Empty if there is neither."""
    key = given or os.environ.get(KEY_VARIABLE, "")
    return key.encode() if isinstance(key, str) else key


@cache
def default_redactors() -> Sequence[Redactor]:
    from langguard.guardrails import PII, Secrets

    return Secrets(), PII()


def redact(text: str, redactors: Iterable[Redactor]) -> str:
    for redactor in redactors:
        text = redactor.redact(text)
    return text


def redacted(request: RunContext, redactors: Sequence[Redactor]) -> dict[str, str]:
    """What the guards let through, redacted again: they may only observe, or have restored."""
    kept = {
        "input": request.audit.texts.get("redacted_input"),
        "answer": request.audit.texts.get("answer"),
    }
    texts = {name: text for name, text in kept.items() if text is not None}
    if request.edges is not None:
        texts = {name: request.edges.for_tracers.text(text) for name, text in texts.items()}
    return {name: redact(request.conceal(text), redactors) for name, text in texts.items()}


def sealed(request: RunContext, key: bytes, expires: str) -> str:
    texts = json.dumps(
        {name: request.audit.texts[name] for name in TEXTS if name in request.audit.texts}
    )
    nonce = os.urandom(_NONCE)
    data = _cipher(key, request.audit.id, expires).encrypt(nonce, texts.encode(), None)
    return b64encode(nonce + data).decode()


def is_expired(record: Mapping[str, Any]) -> bool:
    content = record.get("content")
    return content is not None and datetime.fromisoformat(content["expires"]) <= datetime.now(UTC)


def texts_in(record: Mapping[str, Any], key: str | bytes | None = None) -> dict[str, str]:
    """A record's texts. There are none once they have expired."""
    if (content := record.get("content")) is None or is_expired(record):
        return {}
    if "sealed" not in content:
        return {name: content[name] for name in TEXTS if name in content}
    if not (key := key_from(key)):
        raise ValueError(f"the log's content is encrypted: set {KEY_VARIABLE} to its key")
    request = record["request_id"]
    try:
        data = b64decode(content["sealed"])
        cipher = _cipher(key, request, content["expires"])
        return dict(json.loads(cipher.decrypt(data[:_NONCE], data[_NONCE:], None)))
    except (InvalidTag, ValueError):
        raise ValueError(
            f"request {request}: the key does not open its content, or the record was altered"
        ) from None


def _cipher(key: bytes, request: str, expires: str) -> AESGCM:
    """A key for one record, so that content cannot be moved to another or given a later expiry."""
    purpose = f"langguard audit content {request} {expires}".encode()
    return AESGCM(HKDF(SHA256(), 32, salt=None, info=purpose).derive(key))
