"""What `protect` makes of a tool, a retriever or a chain. Each run may pick its own policy."""

from copy import copy
from typing import Any, NoReturn

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool
from pydantic import SkipValidation

from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.run.context import RunContext
from langguard.core.support.cache import LruCache
from langguard.core.support.steps import Flow, in_context, passed_through
from langguard.host.interception import AlreadyGuards
from langguard.host.outlets import mask_streams, mask_tracers
from langguard.policy.guards import with_guardrails
from langguard.policy.per_request import Policies
from langguard.policy.policy import Policy
from langguard.protection.graph import GraphProtection
from langguard.protection.model import ProtectedModel
from langguard.protection.step import Step
from langguard.runnables import wrapping
from langguard.runnables.base import FlowRunnable, HidesInput, RunnableWrapper
from langguard.runnables.pipe import Pipe
from langguard.tools.guarded_tool import GuardedTool
from langguard.tools.tool_rules import ToolRules

_ON_ITS_SERVER = (
    "a remote graph's models, tools, streams and state are on its server, so protect it there, by "
    "exporting protect(builder.compile()), and use the RemoteGraph as it is. Here, only the input "
    "and the result of invoke can be guarded"
)


class PickedTool(GuardedTool):
    policies: SkipValidation[Policies]

    @classmethod
    def of(cls, tool: BaseTool, policies: Policies) -> "PickedTool":
        return cls.around(tool, ToolRules(GuardrailList([])), policies=policies)

    def guards_for(self, config: RunnableConfig) -> ToolRules:
        return self.policies(config).tool_rules


class PickedRetriever(FlowRunnable, BaseRetriever, AlreadyGuards):
    inner: SkipValidation[BaseRetriever]
    policies: SkipValidation[Policies]

    def serve(
        self, value: object, config: RunnableConfig, streaming: bool, kwargs: Any
    ) -> Flow[object]:
        guarded = self.policies(config).documents.wrap(self.inner)
        return guarded.serve(value, config, streaming, kwargs)

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun
    ) -> list[Document]:
        return self.invoke(query, {"callbacks": run_manager.get_child()})  # type: ignore[no-any-return]


class PickedRunnable(HidesInput, RunnableWrapper):
    """`policy.input | policy.output.wrap(runnable)`, in which every model and tool is guarded."""

    owns_placeholders = True

    def __init__(self, inner: Runnable[Any, Any], policies: Policies) -> None:
        self.inner = inner
        self.name = inner.get_name()
        self._policies = policies
        self._chains: LruCache[tuple[Pipe, GraphProtection]] = LruCache(1_000)
        if policies.fixed:  # a wiring that cannot work is refused now
            self._chain(policies.fixed)

    def serve(
        self, value: object, config: RunnableConfig, streaming: bool, kwargs: Any
    ) -> Flow[object]:
        policy = self._policies(config)
        run_context = RunContext.of(config)
        run_context.join(*policy.chains)
        pipe, protection = self._chain(policy)
        step = Step(
            protection,
            protection.policies(config),
            run_context,
            name=self.get_name(),
            code=self.inner,
        )
        context = step.context(config)
        edges = run_context.edges
        if edges is None or edges.are_held:
            return (yield from in_context(context, pipe.serve(value, config, streaming, kwargs)))
        edges.are_held = True
        context.run(mask_tracers, edges.for_tracers)
        mask_streams(config, edges.for_caller)
        flow = in_context(context, pipe.serve(value, config, streaming, kwargs))
        output = yield from passed_through(flow, lambda chunk: [edges.for_caller(chunk)])
        return edges.for_caller(output)

    def _chain(self, policy: Policy) -> tuple[Pipe, GraphProtection]:
        return self._chains.ensure(policy, lambda: _protected_chain(self.inner, policy))


class PickedRemoteGraph(PickedRunnable):
    """Guards the input and the result of a run. All else of a remote graph is on its server."""

    def serve(
        self, value: object, config: RunnableConfig, streaming: bool, kwargs: Any
    ) -> Flow[object]:
        if kwargs.get("stream_mode", "values") != "values" or kwargs.get("subgraphs"):
            raise TypeError(_ON_ITS_SERVER)
        policy = self._policies(config)
        vaults = [each.vault for each in policy.input.chain.redactors if each.vault]
        if RunContext.of(config).thread_id and any(each.store is None for each in vaults):
            raise ValueError(
                "the server would keep this thread's placeholders, and only this process their "
                f"values: give the policy a Vault(store, key=...). Or better: {_ON_ITS_SERVER}"
            )
        options = {"stream_mode": "values"} if streaming else {}
        return super().serve(value, config, streaming, kwargs | options)

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError(_ON_ITS_SERVER)

    get_state = aget_state = get_state_history = aget_state_history = _refuse
    update_state = aupdate_state = bulk_update_state = abulk_update_state = _refuse


def _protected_chain(chain: Runnable[Any, Any], policy: Policy) -> tuple[Pipe, GraphProtection]:
    """The output guard reads the chain's last answer. Other models' answers are only restored."""
    fields = {"kind": ProtectedModel, "policies": Policies(policy), "judges_prompt": False}
    pipe = Pipe(policy.input, wrapping.wrap(chain, policy.output.rules, **fields))
    inner = copy(policy)
    inner.output = with_guardrails(policy.output, policy.output.chain.restorers)
    return pipe, GraphProtection(Policies(inner), tools=frozenset(), schemas={})
