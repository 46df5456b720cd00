"""One run of a node, a router or a `@task`, and the guarded stand-ins for all that it calls."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol, TypeVar
from weakref import WeakSet

from langchain_core.language_models import BaseChatModel, BaseLLM
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config, var_child_runnable_config
from langchain_core.tools import BaseTool
from pydantic import Field, SkipValidation

from langguard.core.answers.answer import Answer
from langguard.core.checks.checking import MISFIT
from langguard.core.checks.tool_calls import ToolCalls, key_of
from langguard.core.errors import GuardrailError
from langguard.core.request import CONTEXT_KEY, Request, request_in
from langguard.core.run.context import RunContext
from langguard.core.support.messages import text_of
from langguard.core.support.shapes import Draft
from langguard.core.support.steps import (
    Call,
    Flow,
    Steps,
    adrive,
    astream,
    drive,
    each_item,
    result_of,
    stream,
)
from langguard.core.verdict import Verdict
from langguard.host import interception
from langguard.host.tasks import is_graph, settings_of
from langguard.policy.per_request import Policies
from langguard.policy.policy import Policy
from langguard.protection.model import ProtectedModel
from langguard.runnables.other_models import GuardedCompletions, GuardedDecisions, check_sdk_call
from langguard.runnables.structured import fits
from langguard.tools.guarded_tool import GuardedTool
from langguard.tools.offering import offered
from langguard.tools.tool_rules import ToolRules

T = TypeVar("T")
Identity = tuple[Hashable, ...]


class Protection(Protocol):
    """What is known of the graph or chain that a step is part of."""

    @property
    def policies(self) -> Policies: ...
    @property
    def tools(self) -> frozenset[str]:
        """The names of the tools in a `ToolNode`, whose calls can be checked as they run."""

    @property
    def schemas(self) -> Mapping[str, object]:
        """By tool name, the schemas through which an agent takes its structured response."""

    def subgraph(self, graph: object, run_context: RunContext) -> object:
        """The stand-in for a graph that the step runs, if that needs one."""


@dataclass(eq=False)
class Progress:
    """The answers that a protected request has accepted, and its refusal if it was blocked."""

    accepted: set[Identity] = field(default_factory=set)
    refusal: AIMessage | None = None
    verdict: Verdict | None = None

    def has_passed(self, message: BaseMessage, run_context: RunContext) -> bool:
        if isinstance(message, ToolMessage):
            return message.tool_call_id in run_context.part(ToolCalls).screened
        return identity(message) in self.accepted


def identity(message: BaseMessage) -> Identity:
    """Its text and tool calls, by which a message is known even after a node has copied it."""
    return text_of(message), *(key_of(call) for call in getattr(message, "tool_calls", ()))


_ruled_steps: "WeakSet[Step]" = WeakSet()
"""The steps whose policies have rules for tool calls."""


class Step:
    """Gives a guarded stand-in for each model, tool, retriever and graph that its code calls.

    Args:
        code: The function or runnable that the step runs.
    """

    only_hides = False

    def __init__(
        self,
        protection: Protection,
        policy: Policy,
        run_context: RunContext,
        name: str,
        code: object = None,
    ) -> None:
        self.code = code
        self.protection = protection
        self.policy = policy
        self.run_context = run_context
        self.name = name
        self.rules = policy.tool_rules.inside(getattr(interception.stand_in.get(), "rules", None))
        self.has_called_an_sdk = False
        if self.rules.calls.judges:
            _ruled_steps.add(self)

    @property
    def others(self) -> "Step":
        """What a guarded tool that this step runs asks for the stand-ins of its own calls."""
        return self

    def context(self, config: RunnableConfig) -> Context:
        """The context in which the step's own code runs."""
        context = copy_context()
        context.run(interception.stand_in.set, self)
        inherited = config.copy()
        inherited.pop("run_id", None)  # the step's own, which no child run may take
        context.run(var_child_runnable_config.set, inherited)
        return context

    def __call__(self, target: object) -> object:
        if self.run_context.is_over:
            return _for_later_work(target, self)
        if isinstance(target, BaseChatModel):
            return self._model(target)
        if isinstance(target, BaseTool):
            return GuardedTool.cached(target, self.rules)
        if isinstance(target, BaseRetriever):
            return self.policy.documents.wrap(target)
        if isinstance(target, BaseLLM):
            return GuardedCompletions(target, self._model)
        if is_graph(target):
            return self.protection.subgraph(target, self.run_context)
        return GuardedDecisions(target, self.policy.input.chain, self.run_context)

    def offered(self, tools: Sequence[T]) -> Sequence[T]:
        if self.run_context.is_over:
            return tools
        request = request_in(self.run_context.share({}))
        return drive(offered(tools, self.rules.calls, self.rules.results, request))

    def check_request(self, body: bytes, caller: str | None = None) -> None:
        self.has_called_an_sdk = True
        check_sdk_call(body, self.run_context, caller or self.name)

    def check_call(self, call: ToolCall, request: Request) -> Steps[Verdict]:
        """A call that no `ToolNode` will take may be run by any code, so it is judged at once."""
        if call["name"] in self.protection.tools:
            return Verdict("pass", "", call["args"])
        return (yield from ProtectedModel.check_call(call, request, self.rules))

    def _model(self, model: BaseChatModel) -> "_NodeModel":
        fields = {
            "policies": self.protection.policies,
            "step": self,
            "judges_prompt": False,
            "answer_tools": frozenset(self.protection.schemas),
            "program": (self.code, settings_of(ensure_config())),
        }
        return _NodeModel.around(model, self.policy.output.rules, None, fields)


class _NodeModel(ProtectedModel):
    """Stands in for a chat model that a step calls."""

    step: SkipValidation[Step] = Field(repr=False)

    def flow(
        self, value: object, config: RunnableConfig, streaming: bool, **kwargs: object
    ) -> Flow[object]:
        return super().flow(value, self.in_request(config), streaming, **kwargs)

    def in_request(self, config: RunnableConfig) -> RunnableConfig:
        run_context = self.step.run_context
        if (verdict := run_context.part(Progress).verdict) is not None:
            raise GuardrailError.of(verdict)
        return config if CONTEXT_KEY in config["configurable"] else run_context.share(config)

    def tool_rules(self, config: RunnableConfig) -> ToolRules:
        return self.step.rules

    def begin(self, request: Request) -> Steps[Answer]:
        answer = yield from super().begin(request)
        answer.check_call = self.step.check_call
        return answer

    def decide(self, answer: Answer, write: Callable[[], Flow[Draft]]) -> Flow[Verdict]:
        verdict = yield from super().decide(answer, write)
        if not verdict.ok or verdict.text == answer.text:
            return verdict
        schemas = self.step.protection.schemas.values()
        broken = any(fits(each, answer.text) and not fits(each, verdict.text) for each in schemas)
        return verdict.stopped(MISFIT) if broken else verdict

    def hand_back(self, verdict: Verdict, message: AIMessage) -> None:
        progress = self.step.run_context.part(Progress)
        progress.accepted.add(identity(message))
        if not verdict.ok:
            progress.refusal = message
            progress.verdict = verdict


def _for_later_work(target: Any, ended: Step) -> Any:
    """A task that outlives its request may be serving anyone, so it gets the default policy."""
    from langguard.protection.protect import protect

    if isinstance(target, BaseTool):
        others_have_rules = any(not each.run_context.is_over for each in list(_ruled_steps))
        if ended.rules.calls.judges or others_have_rules:
            raise RuntimeError(
                f"{target.name} was called by a task that has outlived the protected request that "
                "started it, so it is unknown whose tool rules apply. Start long-lived tasks "
                "outside a request, and give them protect(tool, policy)"
            )
        return None
    if isinstance(target, BaseChatModel):
        return _Detached(protect(target, _default_policy()))
    if isinstance(target, BaseLLM):
        return GuardedCompletions(target, lambda model: _for_later_work(model, ended))
    if isinstance(target, BaseRetriever) or is_graph(target):
        is_protected = getattr(target, "entries", ())
        return None if is_protected else _Detached(protect(target, _default_policy()))
    return GuardedDecisions(target, _default_policy().at_edges().input.chain, RunContext({}))


@cache
def _default_policy() -> Policy:
    return Policy()


class _Detached(interception.AlreadyGuards):
    """Calls a runnable with nothing of the ended request: its config, its streams or its guards."""

    def __init__(self, inner: object) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Callable[..., object]:
        method = name.removeprefix("a") if name.startswith(("ainv", "astr", "agen")) else name

        def call(*args: object, **kwargs: object) -> object:
            made = Call.method(self._inner, method, *args, **kwargs).within(Context())
            is_async = name != method
            if method == "stream":
                chunks = each_item(made, lambda chunk: (chunk,))
                return astream(chunks) if is_async else stream(chunks)
            return adrive(result_of(made)) if is_async else drive(result_of(made))

        return call
