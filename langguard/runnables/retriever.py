"""A retriever that shows only the documents that its guard has kept."""

from contextvars import copy_context
from typing import Any

from langchain_core.documents import Document
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import merge_configs

from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.errors import InputBlocked
from langguard.core.inputs.input_check import InputCheck
from langguard.core.request import request_in
from langguard.core.run import trace
from langguard.core.run.hidden_call import HiddenCall
from langguard.core.support.models import own_callbacks
from langguard.core.support.shapes import documents_in
from langguard.core.support.steps import Call, Flow, Steps
from langguard.host import interception
from langguard.runnables.base import FlowRunnable


class GuardedRetriever(FlowRunnable):
    """Made by `InputGuard.wrap`."""

    def __init__(self, inner: Runnable[Any, Any], chain: GuardrailList) -> None:
        self.inner = inner
        self.chain = chain
        self.name = inner.get_name()

    def serve(
        self, value: object, config: RunnableConfig, streaming: bool, kwargs: dict[str, object]
    ) -> Flow[list[Document]]:
        checking = InputCheck(self.chain, request_in(config))
        kept = yield from self.retrieve(value, checking, **kwargs)
        if not checking.verdict.ok:
            raise InputBlocked.of(checking.verdict)
        if streaming:
            yield kept
        return kept

    def retrieve(
        self, question: object, checking: InputCheck, **kwargs: object
    ) -> Steps[list[Document]]:
        """The documents that are kept. The check's verdict blocks only if a guardrail is broken."""

        def search(config: RunnableConfig) -> Steps[list[Document]]:
            request = checking.request.replace(config=config)
            checking.request = request
            hidden = HiddenCall(config, lambda event, write: write(self.chain.redact_now(event)))
            hidden.context.run(interception.exempt.set, self.inner)
            call = Call.method(self.inner, "invoke", question, hidden.config, **kwargs)
            found = yield from hidden.run(call, lambda error: self.chain.scrub(error, (), request))
            return (yield from checking.documents(_as_documents(found)))

        config = checking.request.config
        edges = checking.run_context.edges
        if edges is not None and self.chain.keeping:
            question = edges.for_retrievers(question)
        if callbacks := own_callbacks(self.inner):
            config = merge_configs(config, {"callbacks": callbacks})
        begin = trace.start(config, "on_retriever_start", None, question, name=self.name)
        return trace.traced(config, "retriever", begin.within(copy_context()), search)


def _as_documents(found: object) -> list[Document]:
    if found is None:
        return []
    items = found if isinstance(found, list | tuple) else [found]
    documents = documents_in({"documents": items})
    if len(documents) < sum(item != "" for item in items):
        raise TypeError("a retriever must return a list of Documents or strings")
    return documents
