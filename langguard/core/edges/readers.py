"""One request's values, and what each of their readers is shown."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from langchain_core.messages import BaseMessage

from langguard.core.edges.ledger import Ledger, Origin, Span, Value
from langguard.core.edges.masks import Mask
from langguard.core.edges.prompt import PromptHider
from langguard.core.edges.sealing import Sealer
from langguard.core.edges.tags import Tags, tokens_replaced
from langguard.core.edges.walk import walk
from langguard.core.redaction.placeholders import PLACEHOLDER
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.vault import Vault
from langguard.core.support.cache import LruCache
from langguard.core.support.language import in_language_of
from langguard.core.support.messages import is_result
from langguard.findings import Finding

if TYPE_CHECKING:
    from langguard.core.edges.noting import Keeping

T = TypeVar("T")

logger = logging.getLogger("langguard")

_LOST = "[{} lost: please give it again]", "[{} 已丢失，请重新提供]"


class Edges:
    """Hides a request's values where they leave the application: for a model, a tracer and so on.

    The first policy that keeps real values in the application makes it.
    """

    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self.ledger = Ledger()
        self.prompts = PromptHider(self.ledger)
        self.are_held = False
        """Whether a wiring masks what leaves the request, so that those inside it need not."""
        self.labels = Tags()
        """The placeholders of every reader but a model, which has its own for each call."""
        self._hiders: list[Redactor] = []
        self._for_every_message: list[Redactor] = []
        self._credential_finders: dict[Redactor, Redactor] = {}
        self._sealers: dict[str, Sealer] = {}
        self._labelled = 0
        self._lock = threading.Lock()

    def join(
        self, keeping: "Keeping", hiders: list[Redactor], memory: LruCache[list[Finding]]
    ) -> None:
        """Take in one chain of a policy. `memory` is where it remembers findings."""
        if self.vault.is_default and not self._sealers:
            self.vault = keeping.vault
        for hider in hiders:
            if keeping.section == "input" and hider not in self._for_every_message:
                self._for_every_message.append(hider)
            if hider not in self._hiders:
                self._hiders.append(hider)
                self.ledger.memories[hider] = memory
                if (narrow := hider.for_credentials) is not None:
                    self._credential_finders[hider] = narrow
                    self.ledger.memories[narrow] = memory

    def hide_prompt(
        self, messages: Sequence[BaseMessage], *, for_caller: bool = False
    ) -> tuple[list[BaseMessage], Tags]:
        return self.prompts.hide(messages, self._hiders_of, for_caller=for_caller)

    def _hiders_of(self, message: BaseMessage) -> Sequence[Redactor]:
        if is_result(message):
            return [each for each in self._hiders if each.applies_to(message.name)]
        return self._hiders if message.type == "ai" else self._for_every_message

    def names(self, entity: str) -> bool:
        return any(each.names(entity) for each in self._hiders)

    def note(self, data: object, origin: Origin) -> None:
        """Learn the values in `data`, for a caller that cannot wait for a whole check."""

        def learn(text: str, key: str | None, within: str | None) -> str:
            for span in self.ledger.detected_by_all(self._hiders, text):
                self.ledger.meet(span.item, origin)
            return text

        walk(data, learn)

    def values_in(self, data: object, *, detects: bool = False) -> list[Value]:
        """The hidden values that `data` holds. `detects` also looks for ones that are new."""
        found: dict[Value, None] = {}

        def collect(value: Value, spelling: str) -> str:
            found[value] = None
            return spelling

        def counts(value: Value) -> bool:
            return not value.is_common and (detects or value.origin is not Origin.UNKNOWN)

        Mask(self.ledger, counts, collect, self._all if detects else lambda text: ())(data)
        return list(found)

    @cached_property
    def for_tracers(self) -> Mask:
        """Hides every value. It also serves judges, logs and reviewers."""
        return _EagerMask(self.ledger, lambda value: True, self._label, self._all)

    @cached_property
    def for_caller(self) -> Mask:
        return _CallerMask(
            self.ledger,
            lambda value: value.is_withheld and not self.ledger.was_typed(value),
            self._label,
            self._credentials,
            only_secrets=True,
        )

    @cached_property
    def for_retrievers(self) -> Mask:
        return Mask(self.ledger, lambda value: value.is_credential, self._label, self._credentials)

    @cached_property
    def as_stored(self) -> Mask:
        """Hides what a checkpoint may not hold, in a copy of one that is never read back."""
        if self.vault.is_default:
            return Mask(self.ledger, lambda value: value.is_secret, self._label, self._credentials)
        return self.for_tracers

    def for_model(self, tags: Tags, *, detects: bool = False) -> Mask:
        """Hides values behind `tags`, in what is added to a prompt that already has those."""
        if detects:
            return Mask(self.ledger, lambda value: True, tags.hide, self._all)
        return _EagerMask(self.ledger, lambda value: value.origin is not Origin.UNKNOWN, tags.hide)

    def with_tags_apart(self, data: T, tags: Tags) -> T:
        """`data`, in which no text that looks like a placeholder can be taken for one of `tags`."""

        def change(text: str, key: str | None, within: str | None) -> str:
            return PLACEHOLDER.sub(lambda m: tags.keep_apart(m[0], by_model=False), text)

        return walk(data, change)

    def unmask(self, text: str, original: str) -> str:
        """Undo `for_tracers` in a `text` that was made from the masked form of `original`."""
        values = self.labels.values
        return PLACEHOLDER.sub(lambda m: (m[0] not in original and values.get(m[0])) or m[0], text)

    def typed_labels(self) -> dict[str, str | None]:
        """By placeholder, the user's own values, which a reviewer may write into an edit."""
        typed = [each for each in self.ledger.met.copy() if each.origin is Origin.USER]
        tags = (tag for each in typed for tag in PLACEHOLDER.finditer(self._label(each, each.text)))
        return {tag[0]: self.labels.values.get(tag[0]) for tag in tags}

    def sealer(self, thread_id: str) -> Sealer:
        with self._lock:
            if thread_id not in self._sealers:
                detectors = self._credentials if self.vault.is_default else self._all
                self._sealers[thread_id] = Sealer(self.ledger, self.vault, thread_id, detectors)
            return self._sealers[thread_id]

    def _all(self, text: str) -> Sequence[Redactor]:
        return () if text in self.prompts.hidden_texts else self._hiders

    def _credentials(self, text: str) -> Sequence[Redactor]:
        finders = self._credential_finders.items()
        return [full if self.ledger.has_searched(full, text) else part for full, part in finders]

    def _label(self, value: Value, spelling: str) -> str:
        with self._lock:  # numbered as the conversation gave them, whoever asks first
            if self._labelled < len(self.ledger.met):
                waiting = list(islice(self.ledger.met.copy(), self._labelled, None))
                self._labelled += len(waiting)
                for each in waiting:
                    self.labels.hide(each, each.text)
            return self.labels.hide(value, spelling)


class _EagerMask(Mask):
    """Also hides a name that may be an ordinary word, such as May. This reader loses nothing."""

    def masked(self, text: str, spans: list[Span], within: str | None) -> str:
        return super().masked(text, spans, "ai")


class _CallerMask(Mask):
    has_warned = False

    def masked(self, text: str, spans: list[Span], within: str | None) -> str:
        text = super().masked(text, spans, within)
        if "<" not in text or (told := tokens_replaced(text, in_language_of(text, *_LOST))) == text:
            return text
        if not self.has_warned:
            self.has_warned = True
            logger.warning(
                "this thread holds a value that the vault no longer has. To keep credentials "
                "across restarts and workers, use Policy(vault=Vault(store, key=...))"
            )
        return told


class LazilyMasked(Mapping[str, object]):
    """A state whose values are masked only when read, since a judge reads a key or two at most."""

    def __init__(self, real: Mapping[str, object], mask: Callable[[object], object]) -> None:
        self._real = real
        self._mask = mask

    def __getitem__(self, key: str) -> object:
        return self._mask(self._real[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._real)

    def __len__(self) -> int:
        return len(self._real)
