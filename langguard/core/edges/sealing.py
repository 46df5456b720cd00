"""What a checkpoint holds in place of a value, and the way back."""

import base64
import json
import re
from typing import TypeVar

from langguard.core.edges.ledger import Ledger, Origin, Span, Value, decoded
from langguard.core.edges.masks import Detectors, Mask
from langguard.core.edges.parts import is_credential
from langguard.core.edges.walk import Walk, walk
from langguard.core.redaction.attachments import Attachment, Block
from langguard.core.redaction.known import Match
from langguard.core.redaction.placeholders import placeholder_name
from langguard.core.redaction.tokens import Kept, Tokens
from langguard.core.redaction.vault import Scope, Vault
from langguard.core.support.steps import Steps

T = TypeVar("T")

_TAG = re.compile(r"<([A-Z][A-Z0-9_]{0,63})_\d{1,18}>")
_LITERAL = "TEXT"
_FILE = "FILE"
_ORIGINAL = "langguard_file"
"""In the block that stands for a file, the key of the token for the whole file."""


class Sealer(Mask):
    """Swaps one thread's values for tokens, which are random so that workers need not agree.

    A vault that the user gave takes every value. A policy's own, in memory, takes only those that
    no checkpoint may hold.
    """

    def __init__(self, ledger: Ledger, vault: Vault, thread_id: str, detectors: Detectors) -> None:
        super().__init__(
            ledger, self._is_sealed, self._token, detectors, only_secrets=vault.is_default
        )
        self._vault = vault
        self._thread_id = thread_id
        self._tokens: Tokens | None = None
        self.numbered: dict[str, Kept] = {}
        """The placeholders that guard nodes, or an earlier release, put into this thread."""
        self.has_failed = False
        """Whether the vault could not be read. Tokens then pass through as they are."""
        self._recalled: set[str] = set()
        self._used: dict[str, Value] = {}

    @property
    def holds_withheld(self) -> bool:
        return bool(self.numbered or (self._tokens and self._tokens.has_others))

    def open(self) -> Steps[None]:
        """Read the vault, once for a request."""
        if self._tokens is not None:
            return
        if self._vault.store is not None:
            known = yield from self._vault.open(Scope(self._thread_id, True))
            self.numbered = {
                tag: Kept(value, Origin.USER if tag in known.typed else Origin.PRIVATE)
                for tag, value in known.values.items()
                if value is not None
            }
        self._tokens = yield from self._vault.tokens(self._thread_id)

    def seal(self, data: T) -> Steps[T]:
        """`data` with tokens, whose values are safe in the vault by the time this returns."""
        if not self.has_failed:
            yield from self.open()
        sealed = self(data)
        if self._tokens is None:
            return sealed
        for token, value in list(self._used.items()):
            is_typed = value.is_secret and self._ledger.was_typed(value)
            self._tokens.note(token, Origin.USER if is_typed else value.origin)
        yield from self._vault.save_tokens(self._thread_id, self._tokens)
        return sealed

    def unseal(self, data: T) -> Steps[T]:
        """`data` with its values. A token whose value is lost stays as it is."""
        if not self.has_failed:
            yield from self.open()
        return self._unsealed(data)

    def _unsealed(self, data: T) -> T:
        if not (self._tokens or self.numbered):
            return data
        if self.numbered:
            walk(data, self._credit_tools)
        return Walk(self._restored, blocks=self._restored_file).value(data)  # type: ignore[no-any-return]

    def masked(self, text: str, spans: list[Span], within: str | None) -> str:
        if "<" in text:  # text that looks like a token must come back as that text
            literal = (match for match in _TAG.finditer(text) if self._kept(match[0]))
            spans = [*spans, *(Match(*each.span(), _literal(each[0])) for each in literal)]
        return super().masked(text, spans, "ai")

    def file(self, attachment: Attachment) -> Block:
        """The guarded block, with a token for the whole file. It still opens if that is lost."""
        if (block := super().file(attachment)) is attachment.block:
            return block
        whole = json.dumps(attachment.block, default=_as_text)
        return {**block, _ORIGINAL: self._token(Value(whole, _FILE, Origin.UNKNOWN, False), whole)}

    def _is_sealed(self, value: Value) -> bool:
        return not self._vault.is_default or value.is_secret or value.entity == _LITERAL

    def _token(self, value: Value, spelling: str) -> str:
        if self._tokens is None:
            raise ConnectionError("the vault could not be read, so no value can be stored")
        token = self._tokens.issue(placeholder_name(value.entity), spelling)
        self._used[token] = value
        return token

    def _kept(self, tag: str) -> Kept | None:
        return self.numbered.get(tag) or (self._tokens.kept.get(tag) if self._tokens else None)

    def _credit_tools(self, text: str, key: str | None, within: str | None) -> str:
        """A numbered placeholder does not say whether a tool gave it, or a private document."""
        if within != "tool":
            return text
        for match in _TAG.finditer(text):
            if (kept := self.numbered.get(match[0])) and kept.origin == Origin.PRIVATE:
                self.numbered[match[0]] = kept._replace(origin=Origin.TOOL)
        return text

    def _restored(self, text: str, key: str | None, within: str | None) -> str:
        if "<" not in text:
            return text
        restored = _TAG.sub(self._value_of, text)
        if within == "human" and any(map(self._is_withheld, _TAG.finditer(text))):
            self._ledger.program_texts.add(restored)
        return restored

    def _is_withheld(self, token: re.Match[str]) -> bool:
        kept = self._tokens.kept.get(token[0]) if self._tokens else None
        if kept is None or kept.origin == Origin.USER:
            return False
        return kept.origin == Origin.PRIVATE or is_credential(token[1])

    def _value_of(self, match: re.Match[str]) -> str:
        if (kept := self._kept(match[0])) is None:
            return match[0]
        if match[0] not in self._recalled and match[1] not in (_LITERAL, _FILE):
            self._ledger.note(self._ledger.value(match[1], decoded(kept.text)), Origin(kept.origin))
            self._recalled.add(match[0])
        return kept.text

    def _restored_file(self, block: Block) -> Block | None:
        if _ORIGINAL not in block:
            return None
        text = self._unsealed({key: item for key, item in block.items() if key != _ORIGINAL})
        kept = self._kept(block[_ORIGINAL])
        return text if kept is None else json.loads(kept.text, object_hook=_as_bytes)


def _literal(text: str) -> Value:
    return Value(text, _LITERAL, Origin.UNKNOWN, False)


def _as_text(data: bytes) -> dict[str, str]:
    return {_ORIGINAL: base64.b64encode(data).decode()}


def _as_bytes(block: Block) -> Block | bytes:
    return base64.b64decode(block[_ORIGINAL]) if _ORIGINAL in block else block
