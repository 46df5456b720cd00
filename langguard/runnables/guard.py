"""What input and output guards share: a check with no model."""

from collections.abc import Iterable
from typing import TypedDict

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, MessageLikeRepresentation, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config

from langguard.core.checks.checking import check
from langguard.core.checks.guardrail_list import Factory, GuardrailList
from langguard.core.checks.unread_files import OnUnreadable
from langguard.core.guardrail import Guardrail
from langguard.core.inputs.input_check import InputCheck
from langguard.core.request import Request, Source
from langguard.core.run.context import Audit, RunContext, in_run_context
from langguard.core.support.messages import is_result, text_of
from langguard.core.support.shapes import documents_in
from langguard.core.support.steps import Steps, adrive, drive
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
    parallel: bool
    """Run the guardrails that do not redact side by side. The verdict is the one that running
    them in order gives."""
    unreadable: OnUnreadable | None
    """Whether an attached file that cannot be read is to `"pass"`, `"drop"` or `"block"`. By
    default pictures, scans, recordings and links pass, and other files are dropped."""


class Guard:
    """An ordered chain of guardrails."""

    chain: GuardrailList

    @property
    def guardrails(self) -> tuple[Guardrail, ...]:
        """The guardrails, in the order in which they run."""
        return self.chain.guardrails

    def check(
        self,
        subject: Checkable,
        *,
        history: Iterable[MessageLikeRepresentation] = (),
        documents: Iterable[Document | str] = (),
        config: RunnableConfig | None = None,
    ) -> Verdict:
        """Give the verdict on one text. Nothing is retried, and a block is not an exception.

        Args:
            subject: A string, a message or a document.
            history: The conversation before it.
            documents: The sources, for guardrails that compare an answer with them.
            config: The run's config, such as one with a `thread_id`.

        Raises:
            TypeError: If `subject` is of any other type.

        Example:
            >>> from langguard import InputGuard
            >>> from langguard.guardrails import Keywords
            >>> InputGuard(Keywords(["Initech"])).check("Ask Initech.").ok
            False
        """
        return drive(self._check(subject, history, documents, config))

    async def acheck(
        self,
        subject: Checkable,
        *,
        history: Iterable[MessageLikeRepresentation] = (),
        documents: Iterable[Document | str] = (),
        config: RunnableConfig | None = None,
    ) -> Verdict:
        """The async form of `check`."""
        return await adrive(self._check(subject, history, documents, config))

    def _source(self, message: BaseMessage | None) -> Source:
        return "tool" if message is not None and is_result(message) else "user"

    def _check(
        self,
        subject: Checkable,
        history: Iterable[MessageLikeRepresentation],
        documents: Iterable[Document | str],
        config: RunnableConfig | None,
    ) -> Steps[Verdict]:
        config = ensure_config(config)
        messages = convert_to_messages(history) if history else ()
        sources = _as_documents(documents) if documents else ()
        if isinstance(subject, Document):
            request = Request(subject.page_content, None, messages, sources, source="document")
        elif isinstance(subject, BaseMessage):
            source = self._source(subject)
            request = Request(text_of(subject), subject, messages, sources, source=source)
        elif isinstance(subject, str):
            request = Request(subject, None, messages, sources, source=self._source(None))
        else:
            raise TypeError(
                f"check takes a string, a message or a Document, not {type(subject).__name__}"
            )
        is_lone = not RunContext.shared(config)
        return in_run_context(config, lambda c: self._verdict(request.replace(config=c), is_lone))

    def _verdict(self, request: Request, is_lone: bool) -> Steps[Verdict]:
        """`is_lone` says that the check is not part of a larger guarded request."""
        chain = self.chain
        run_context = request.run_context
        is_answer = request.source == "model"
        run_context.vaults.is_lone_check = is_lone and not run_context.thread_id
        run_context.join(chain)
        judges_would_read_raw_history = request.history and chain.judges and chain.redactors
        if judges_would_read_raw_history and not is_answer:
            before = InputCheck(chain, Request("", config=request.config))
            history = yield from before.for_model(request.history)
            request = request.replace(history=[*filter(None, history)] if before.verdict.ok else ())
        verdict = yield from check(chain, request)
        run_context.audit.texts.setdefault("raw_answer" if is_answer else "input", request.text)
        if verdict.ok or not is_answer:
            run_context.audit.texts.setdefault(
                "answer" if is_answer else "redacted_input", verdict.text
            )
        run_context.audit.blocked = not verdict.ok
        return verdict

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(each.name for each in self.guardrails)})"


def _as_documents(given: Iterable[Document | str]) -> list[Document]:
    listed = [given] if isinstance(given, str | Document) else list(given)
    return documents_in({"documents": listed})
