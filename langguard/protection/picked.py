"""A tool, a retriever or a chain under the `wrap` methods of the policy that each run picks."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool
from pydantic import SkipValidation

from langguard.core.chain import Chain
from langguard.core.models import with_parts
from langguard.core.steps import Flow
from langguard.core.table import Table
from langguard.policy.policy import Policies, Policy
from langguard.protection.model import ProtectedModel
from langguard.runnables import wrapping
from langguard.runnables.base import Around, FlowRunnable, HidesInput
from langguard.runnables.pipe import Pipe
from langguard.tools.guarded_tool import GuardedTool, ToolRules


class PickedTool(GuardedTool):
    policies: SkipValidation[Policies]

    @classmethod
    def of(cls, tool: BaseTool, policies: Policies) -> "PickedTool":
        return cls.around(tool, ToolRules(Chain([])), policies=policies)

    def guards_for(self, config: RunnableConfig) -> ToolRules:
        return self.policies(config).tool_rules


class PickedRetriever(FlowRunnable, BaseRetriever):
    inner: SkipValidation[BaseRetriever]
    policies: SkipValidation[Policies]

    def serve(self, value: Any, config: RunnableConfig, streaming: bool, kwargs: Any) -> Flow[Any]:
        guarded = self.policies(config).documents.wrap(self.inner)
        return guarded.serve(value, config, streaming, kwargs)

    def _get_relevant_documents(self, query: str, *, run_manager: Any) -> list[Document]:
        return self.invoke(query, {"callbacks": run_manager.get_child()})  # type: ignore[no-any-return]


class PickedRunnable(HidesInput, Around):
    """`policy.input | policy.output.wrap(runnable)`, with any model in sight protected too."""

    alone = True

    def __init__(self, inner: Runnable[Any, Any], policies: Policies) -> None:
        self.inner, self.name, self._policies = inner, inner.get_name(), policies
        self._pipes: Table[Pipe] = Table(1_000)
        if policies.fixed:  # a wiring that cannot work is refused now
            self._pipe(policies.fixed)

    def serve(self, value: Any, config: RunnableConfig, streaming: bool, kwargs: Any) -> Flow[Any]:
        return self._pipe(self._policies(config)).serve(value, config, streaming, kwargs)

    def _pipe(self, policy: Policy) -> Pipe:
        return self._pipes.ensure(policy, lambda: _protected_chain(self.inner, policy))


def _protected_chain(chain: Runnable[Any, Any], policy: Policy) -> Pipe:
    def swap(part: Any) -> Any:
        if isinstance(part, BaseRetriever):
            return policy.documents.wrap(part)
        return policy.tool_rules.around(part) if isinstance(part, BaseTool) else part

    fields = {"kind": ProtectedModel, "policies": Policies(policy), "judges_prompt": False}
    return Pipe(policy.input, wrapping.wrap(with_parts(chain, swap), policy.output.rules, **fields))
