"""A retriever that shows only the documents that its guard has kept."""

from contextvars import copy_context
from typing import Any

from langchain_core.documents import Document
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import merge_configs, patch_config

from langguard.core import trace
from langguard.core.chain import Chain
from langguard.core.errors import InputBlocked
from langguard.core.hidden_call import HiddenCall
from langguard.core.inputs import InputCheck
from langguard.core.models import own_callbacks
from langguard.core.record import Record, recorded
from langguard.core.request import Request, request_in
from langguard.core.shapes import documents_in
from langguard.core.steps import Call, Flow, Steps
from langguard.host import interception
from langguard.host.tasks import is_interrupt
from langguard.runnables.base import FlowRunnable


class GuardedRetriever(FlowRunnable):
    """Made by `InputGuard.wrap`."""

    def __init__(self, inner: Runnable[Any, Any], chain: Chain) -> None:
        self.inner, self.chain, self.name = inner, chain, inner.get_name()

    def flow(self, value: Any, config: RunnableConfig, streaming: bool, **kwargs: Any) -> Flow[Any]:
        def retrieve(record: Record) -> Flow[list[Document]]:
            kept, checking = yield from self.retrieve(value, request_in(config), record, **kwargs)
            if not checking.verdict.ok:
                raise InputBlocked.of(checking.verdict)
            if streaming:
                yield kept
            return kept

        return recorded(config, retrieve)

    def retrieve(
        self, question: Any, request: Request, record: Record, **kwargs: Any
    ) -> Steps[tuple[list[Document], InputCheck]]:
        """The documents that are kept. The check's verdict blocks only if a guardrail is broken."""
        config, context = request.config, copy_context()
        if callbacks := own_callbacks(self.inner):
            config = merge_configs(config, {"callbacks": callbacks})
        begin = trace.start(config, "on_retriever_start", None, question, name=self.name)
        manager = yield begin.within(context)
        request = request.replace(config=patch_config(config, callbacks=manager.get_child()))
        hidden = HiddenCall(
            request.config, record, lambda e, write: write(self.chain.redact_now(e))
        )
        hidden.context.run(interception.exempt.set, self.inner)
        checking = InputCheck(self.chain, record, request)
        try:
            call = Call.method(self.inner, "invoke", question, hidden.config, **kwargs)
            found = _as_documents((yield from hidden.run(call)))
        except Exception as caught:
            error: BaseException = caught
        else:
            kept = yield from checking.documents(found)
            yield trace.tell(manager, "on_retriever_end", kept).within(context)
            return kept, checking
        if not is_interrupt(error):
            error = yield from self.chain.scrub(error, (), request, record)
        yield trace.tell(manager, "on_retriever_error", error).within(context)
        raise error


def _as_documents(found: Any) -> list[Document]:
    items = found if isinstance(found, list | tuple) else [] if found is None else [found]
    documents = documents_in({"documents": items})
    if len(documents) < sum(item != "" for item in items):
        raise TypeError("a retriever must return a list of Documents or strings")
    return documents
