"""What input and output guards share: a check with no model."""

from collections.abc import Iterable
from typing import Any, TypedDict

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config

from langguard.core.chain import Chain, Factory
from langguard.core.guardrail import Guardrail
from langguard.core.inputs import Screening, documents_in, source_of
from langguard.core.inspection import Inspection
from langguard.core.messages import text_of
from langguard.core.request import Request, Source
from langguard.core.run import Audit, Run, recorded
from langguard.core.steps import Steps, adrive, drive
from langguard.core.verdict import Verdict

Checkable = str | BaseMessage | Document


class GuardOptions(TypedDict, total=False):
    """The keywords that every guard takes."""

    max_chars: int
    """Longer text is blocked at once. 5 million by default."""
    audit: Audit | list[Audit] | None
    """Where each request's record goes. By default, to the `langguard.audit` logger."""
    factory: Factory | None
    """Builds the guardrails that are given as classes, as a dependency container does."""


class Guard:
    """An ordered chain of guardrails."""

    chain: Chain

    @property
    def guardrails(self) -> tuple[Guardrail, ...]:
        return self.chain.guardrails

    def check(
        self,
        subject: Checkable,
        *,
        history: Iterable[Any] = (),
        documents: Iterable[Document | str] = (),
        config: RunnableConfig | None = None,
    ) -> Verdict:
        """Give the verdict on one text. Nothing is retried, and a block is not an exception."""
        return drive(self._check(subject, history, documents, config))

    async def acheck(
        self,
        subject: Checkable,
        *,
        history: Iterable[Any] = (),
        documents: Iterable[Document | str] = (),
        config: RunnableConfig | None = None,
    ) -> Verdict:
        return await adrive(self._check(subject, history, documents, config))

    def _source(self, message: BaseMessage | None) -> Source:
        return "user" if message is None else source_of(message)

    def _check(
        self, subject: Checkable, history: Any, documents: Any, config: RunnableConfig | None
    ) -> Steps[Verdict]:
        config = ensure_config(config)
        history = convert_to_messages(history) if history else ()
        if documents:
            listed = [documents] if isinstance(documents, str | Document) else list(documents)
            documents = documents_in({"documents": listed})
        message, source = None, self._source(None)
        if isinstance(subject, Document):
            text, source = subject.page_content, "document"
        elif isinstance(subject, BaseMessage):
            text, message, source = text_of(subject), subject, self._source(subject)
        elif isinstance(subject, str):
            text = subject
        else:
            raise TypeError(
                f"check takes a string, a message or a Document, not {type(subject).__name__}"
            )
        request = Request(text, message, history, documents, source=source, config=config)
        return recorded(config, lambda run: self._verdict(request, run))

    def _verdict(self, request: Request, run: Run) -> Steps[Verdict]:
        if (
            request.history
            and self.chain.judges
            and self.chain.hiders
            and request.source != "model"
        ):
            screening = Screening(self.chain, run, request.replace(text="", message=None))
            request = request.replace(
                history=(yield from screening.messages(request.history, judge=False))
            )
        verdict = yield from Inspection(self.chain, request, run).conclude()
        names = (
            ("raw_answer", "answer") if request.source == "model" else ("input", "redacted_input")
        )
        if verdict.ok or request.source != "model":
            run.texts.setdefault(names[1], verdict.text)
        run.texts.setdefault(names[0], request.text)
        run.blocked = not verdict.ok
        return verdict

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(each.name for each in self.guardrails)})"
