"""The placeholders of one request, for guards that put them into the text itself."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from langguard.core.redaction.applying import KnownValues, reserve
from langguard.core.redaction.fields import map_data
from langguard.core.redaction.placeholders import Placeholders
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.vault import Scope, Vault
from langguard.core.support.steps import Steps

T = TypeVar("T")


class OpenVaults:
    """Each vault is read once for a request.

    Args:
        scope: Who shares the placeholders. With `None`, they end with the request.
    """

    def __init__(self, scope: Scope | None) -> None:
        self.placeholders: dict[Vault, Placeholders] = {}
        self.is_lone_check = False
        """True if no answer will follow, so that a default policy need not number placeholders."""
        self._scope = scope
        self._default_vault: Vault | None = None

    def vault_of(self, redactor: Redactor) -> Vault | None:
        vault = redactor.vault if redactor.mode == "enforce" else None
        if vault is not None and vault.is_default:  # or two policies would number two values alike
            self._default_vault = self._default_vault or vault
            return None if self.is_lone_check else self._default_vault
        return vault

    def open(self, redactor: Redactor) -> Steps[Placeholders | None]:
        """The placeholders in the vault of `redactor`, which is read once for a request."""
        if (vault := self.vault_of(redactor)) is None:
            return None
        if vault not in self.placeholders:
            scope = self._scope
            opened = Placeholders() if scope is None else (yield from vault.open(scope))
            self.placeholders.setdefault(vault, opened)
        return self.placeholders[vault]

    def opened(self, redactor: Redactor) -> Placeholders | None:
        """What `open` gave, for a caller that cannot wait for the vault."""
        vault = self.vault_of(redactor)
        return None if vault is None else self.placeholders.get(vault)

    def reserve(self, stored: Sequence[object], redactors: Iterable[Redactor]) -> Steps[None]:
        """Keep new placeholders clear of those in `stored`, which another worker may have made."""
        for redactor in {self.vault_of(each): each for each in redactors}.values():
            with suppress(Exception):  # the redactor meets the same error, and reports it
                if (known := (yield from self.open(redactor))) is not None:
                    reserve(known, list(stored))

    def save(self) -> Steps[None]:
        if (scope := self._scope) is not None:
            for vault, placeholders in list(self.placeholders.items()):
                yield from vault.save(scope, placeholders)

    @property
    def withdrawn(self) -> int:
        return sum(each.withdrawn for each in list(self.placeholders.values()))

    def conceal(self, value: T, restorers: Iterable[Redactor]) -> T:
        """Undo `Restore`, for what goes to a model, a checkpoint or a log."""
        for vault in {self.vault_of(each) for each in restorers}:
            if vault is not None and (known := self.placeholders.get(vault)):
                value = map_data(value, KnownValues(known, by_model=True).text)
        return value
