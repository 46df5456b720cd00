"""Hide keys, tokens and passwords."""

from collections.abc import Sequence
from typing import Unpack

from langguard.core.redaction.redactor import Redactor, RedactorOptions
from langguard.detectors import secrets
from langguard.findings import Finding


class Secrets(Redactor):
    """Redacts API keys, private key blocks, JWTs, passwords in URLs and assigned secrets.

    Args:
        allow: Exact values to leave alone, such as a published test key.

    Example:
        >>> Secrets().redact("Can you set my password to Harbour42x?")
        'Can you set my password to <PASSWORD>?'
    """

    blocking = False
    entities = secrets.ENTITIES
    lookbehind = secrets.LOOKBEHIND

    def __init__(self, *, allow: Sequence[str] = (), **options: Unpack[RedactorOptions]) -> None:
        super().__init__(**options)
        self.allow = frozenset([allow] if isinstance(allow, str) else allow)

    def find(self, text: str) -> list[Finding]:
        """The secrets in `text`, in order and with no overlaps.

        Example:
            >>> [found.entity for found in Secrets().find("mysql -u shop -psunshine")]
            ['PASSWORD']
        """
        found = secrets.find_secrets(text)
        return found and [f for f in found if text[f.start : f.end] not in self.allow]

    def settled(self, text: str) -> int:
        return secrets.settled(text)

    def cleared(self, text: str, start: int) -> int | None:
        return secrets.cleared(text) if type(self) is Secrets else None  # a subclass may find more
