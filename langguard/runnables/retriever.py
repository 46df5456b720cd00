"""A retriever that shows only the documents that its guard has kept."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.runnables import Runnable, RunnableConfig

from langguard.core import trace
from langguard.core.chain import Chain
from langguard.core.errors import InputBlocked
from langguard.core.hidden import hide
from langguard.core.inputs import Screening, documents_in
from langguard.core.request import Request
from langguard.core.run import Run, recorded
from langguard.core.scrub import is_interrupt
from langguard.core.steps import Call, Flow, Steps
from langguard.core.verdict import Verdict
from langguard.runnables.base import FlowRunnable, request_in


class GuardedRetriever(FlowRunnable):
    """Made by `InputGuard.wrap`."""

    def __init__(self, inner: Runnable[Any, Any], chain: Chain) -> None:
        self.inner, self.chain, self.name = inner, chain, inner.get_name()

    def flow(self, value: Any, config: RunnableConfig, streaming: bool, **kwargs: Any) -> Flow[Any]:
        def retrieve(run: Run) -> Flow[list[Document]]:
            kept, verdict = yield from self.retrieve(value, request_in(config), run, **kwargs)
            if not verdict.ok:
                raise InputBlocked.of(verdict)
            if streaming:
                yield kept
            return kept

        return recorded(config, retrieve)

    def retrieve(
        self, question: Any, request: Request, run: Run, **kwargs: Any
    ) -> Steps[tuple[list[Document], Verdict]]:
        """The documents that are kept. The verdict blocks only if a guardrail is broken."""
        config = request.config
        hidden, context = hide(config)
        manager = yield trace.start(config, "on_retriever_start", None, question, name=self.name)
        try:
            call = Call.method(self.inner, "invoke", question, hidden, **kwargs)
            found = yield call.within(context)
        except Exception as caught:
            if is_interrupt(caught):
                raise
            error: BaseException = caught
        else:
            screening = Screening(self.chain, run, request)
            kept = yield from screening.documents(_as_documents(found))
            yield trace.tell(manager, "on_retriever_end", kept)
            return kept, screening.verdict
        error = yield from self.chain.scrub(error, (), request, run)
        yield trace.tell(manager, "on_retriever_error", error)
        raise error


def _as_documents(found: Any) -> list[Document]:
    items = found if isinstance(found, list | tuple) else [] if found is None else [found]
    documents = documents_in({"documents": items})
    if len(documents) < sum(item != "" for item in items):
        raise TypeError("a retriever must return a list of Documents or strings")
    return documents
