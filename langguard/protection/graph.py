"""A whole graph under a policy, with no edit to its nodes, routers or state."""

from collections.abc import Callable, Collection, Mapping
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial, wraps
from inspect import iscoroutinefunction
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config, var_child_runnable_config
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode
from pydantic import Field, SkipValidation

from langguard.core import answer_rules, shapes, trace
from langguard.core.answer import Answer
from langguard.core.checking import MISFIT
from langguard.core.errors import GuardrailError
from langguard.core.inputs import InputCheck
from langguard.core.messages import calls_tools, is_result, text_of
from langguard.core.record import Record
from langguard.core.redaction.applying import Redaction
from langguard.core.request import RECORD_KEY, Request, configured, request_in
from langguard.core.shapes import Draft
from langguard.core.steps import Call, Flow, Steps, adrive, drive
from langguard.core.tool_calls import ToolCalls, key_of
from langguard.core.verdict import Verdict
from langguard.graph.entry import Entry
from langguard.graph.wrapped_nodes import WrappedNode, form_of, wrapped
from langguard.host import interception
from langguard.host.parts import parts_of, response_format_of, schemas_of
from langguard.host.tasks import Task, checkpointer_set_aside, graph_config, is_interrupt
from langguard.policy.policy import Policies, Policy
from langguard.protection.model import ProtectedModel
from langguard.review.answers import decide
from langguard.review.review import Review
from langguard.runnables.structured import fits
from langguard.tools.guarded_tool import ToolRules
from langguard.tools.results import screen_result


def protect_graph(graph: Any, policies: Policies, keep: Collection[str]) -> Any:
    if _is_protected(graph):
        raise TypeError("this graph is already protected: give it one policy with all the guards")
    interception.install()
    return Entry(policies, keep, protects=True).around(graph, _protected_nodes(graph, policies))


def _is_protected(graph: Any) -> bool:
    return any(isinstance(n.bound, WrappedNode) and n.bound.around for n in graph.nodes.values())


def _protected_nodes(graph: Any, policies: Policies) -> dict[str, Any]:
    parts = list(parts_of(graph.nodes))
    tools = frozenset(part.name for part in parts if isinstance(part, BaseTool))
    schemas = {k: v for part in parts for k, v in schemas_of(response_format_of(part)).items()}
    return wrapped(graph.nodes, graph.channels, _Protection(policies, tools, schemas))


@dataclass
class _Progress:
    """How far a protected request has come."""

    accepted: set[Any] = field(default_factory=set)
    refusal: AIMessage | None = None
    verdict: Verdict | None = None


def _identity(message: BaseMessage) -> Any:
    return text_of(message), *(key_of(call) for call in getattr(message, "tool_calls", ()))


def _has_passed(message: BaseMessage, record: Record) -> bool:
    if isinstance(message, ToolMessage):
        return message.tool_call_id in record.part(ToolCalls).screened
    return _identity(message) in record.part(_Progress).accepted


@dataclass(frozen=True)
class _Protection:
    """What is known of one graph.

    Attributes:
        tools: Those in a `ToolNode`, whose calls can be judged as they run.
        schemas: By name, those of the tools through which an agent takes its structured response.
    """

    policies: Policies
    tools: frozenset[str]
    schemas: dict[str, Any]

    def __call__(self, node: WrappedNode, value: Any, config: RunnableConfig) -> Steps[Any]:
        step = _Step(self, self.policies(config), record := Record.of(config))
        if node.is_workflow:
            config = configured(config, Task(config).with_subtasks(_protected_task))
        progress, error = record.part(_Progress), None
        try:
            call = partial(Call.method, node.wrapped_node, "invoke")
            output = yield from step.run(call, value, config, node)
        except GuardrailError as caught:
            error, output = caught, None
        except Exception as caught:  # a node that parses its model's answer chokes on a refusal
            if progress.verdict is None or is_interrupt(caught):
                raise
            error, output = GuardrailError.of(progress.verdict), None
        if error is not None and progress.refusal is None:
            verdict = Verdict(
                "block", "", failures=tuple(replace(f, reply=error.reply) for f in error.failures)
            )
            fallback = step.policy.fallback
            progress.refusal = yield from answer_rules.refusal(verdict, record, fallback)
        if (refusal := progress.refusal) is None or (node.is_workflow and error is None):
            return output
        made = (each for each in Draft.of(output).messages if calls_tools(each) or is_result(each))
        done = [each for each in made if _has_passed(each, record)]
        if (output := node.refusing(refusal, form_of(value), config, done)) is None:
            failures = progress.verdict.failures if progress.verdict is not None else ()
            raise error or GuardrailError(failures, text_of(refusal))
        return output


class _Step:
    """One run of a node or a `@task`. It gives a guarded stand-in for all that the code calls."""

    def __init__(self, protection: _Protection, policy: Policy, record: Record) -> None:
        self.protection, self.policy, self.record = protection, policy, record
        self.rules = policy.tool_rules.inside(getattr(interception.stand_in.get(), "rules", None))
        self.has_values = False
        """Whether the step's code has been given real values, which its output may repeat."""

    @property
    def others(self) -> "_Step":
        return self

    def __call__(self, target: Any) -> Any:
        if isinstance(target, BaseChatModel):
            fields = {"policies": self.protection.policies, "step": self, "judges_prompt": False}
            fields["answer_tools"] = frozenset(self.protection.schemas)
            return _NodeModel.around(target, self.policy.output.rules, None, fields)
        if isinstance(target, BaseTool):
            return self.rules.around(target)
        if isinstance(target, BaseRetriever):
            return self.policy.documents.wrap(target)
        return None if _is_protected(target) else _Subgraph(target, self)

    def run(
        self,
        call: Callable[..., Call],
        value: Any,
        config: RunnableConfig,
        node: WrappedNode | None,
    ) -> Steps[Any]:
        record, progress = self.record, self.record.part(_Progress)
        config = record.share(config)
        given = value if node and isinstance(node.wrapped_node, ToolNode) else self._revealed(value)
        answer = Answer(self.policy.output.rules, request_in(config), self.check_call)
        known: set[Any] = set()

        def is_checked(message: BaseMessage) -> bool:
            if not isinstance(message, AIMessage | ToolMessage) or _has_passed(message, record):
                return True
            if not known:
                task = Task.of(config)
                earlier = [value, task and task.runtime.previous, answer.feedback]
                known.update(_identity(m) for each in earlier for m in _messages_within(each))
            return _identity(message) in known

        def write() -> Steps[Draft]:
            context = copy_context()
            context.run(interception.stand_in.set, self)
            context.run(var_child_runnable_config.set, config)
            output = yield call(shapes.with_feedback(given, answer.feedback), config).within(
                context
            )
            output = record.conceal(output) if self.has_values else output
            if progress.refusal is not None or (node is None and isinstance(output, str)):
                return Draft([], output)
            draft = Draft.of(output, is_checked, by_key=node is not None)
            if not draft.messages:
                return Draft([], (yield from self._documents(output, config)))
            draft.redacts_rest = False
            for index, message in enumerate(draft.messages):
                if isinstance(message, ToolMessage):
                    result = screen_result(message, self.rules.results, answer.request)
                    draft.messages[index] = yield from result
            draft.rest = yield from self._documents(draft.rest, config)
            return draft

        review = Review.of(config, "output") if answer.chain.judges and node else None
        answer.revise(history=_messages_within(value) if answer.chain.judges else ())
        verdict = yield from decide(answer, write, review)
        if answer.draft.answers:  # written by something other than a LangChain chat model
            message = yield from answer.settle(verdict)
            yield from trace.announce_answer(config, message, None)
            if not verdict.ok:
                progress.refusal, progress.verdict = record.conceal(message), verdict
                raise GuardrailError.of(verdict)
            answer.draft.messages = record.conceal(answer.draft.messages)
            progress.accepted |= set(map(_identity, answer.draft.messages))
        return answer.draft.closed()

    def check_call(self, call: ToolCall, request: Request) -> Steps[Verdict]:
        """A call that no `ToolNode` will take may be run by any code, so it is judged at once."""
        if call["name"] in self.protection.tools:
            return Verdict("pass", "", call["args"])
        verdict = yield from ProtectedModel.check_call(call, request, self.rules)
        return replace(verdict, value=self.record.conceal(verdict.value))

    def _documents(self, output: Any, config: RunnableConfig) -> Steps[Any]:
        """`output`, in which documents that no retriever gave are kept, redacted or dropped."""
        if shapes.are_documents(output):
            checking = InputCheck(self.policy.documents.chain, request_in(config))
            kept = yield from checking.documents(output)
            if not checking.verdict.ok:
                raise GuardrailError.of(checking.verdict)
            return kept
        changes = {}
        for key, item in (shapes.fields_of(output) or {}).items():
            if shapes.are_documents(item) or key == "update":
                changes[key] = yield from self._documents(item, config)
        return shapes.updated(output, changes) if changes else output

    def _revealed(self, value: Any, depth: int = 0) -> Any:
        """`value`, with real values in the calls that its code may be about to run itself."""
        record, restorers = self.record, self.rules.calls.restorers
        if not restorers or depth > 3:
            return value
        if isinstance(value, AIMessage):
            calls = [self._revealed(call) for call in value.tool_calls]
            return (
                value
                if calls == value.tool_calls
                else value.model_copy(update={"tool_calls": calls})
            )
        if isinstance(value, Mapping) and {"name", "args", "id"} <= value.keys():
            for restorer in restorers:
                known = record.opened(restorer)
                if known and (redaction := Redaction(restorer, known).beside(value["name"])):
                    value, self.has_values = {**value, "args": redaction.apply(value["args"])}, True
            return value
        if isinstance(value, list) and value:
            last = range(len(value) - 1 if isinstance(value[-1], BaseMessage) else 0, len(value))
            changes = {
                i: new for i in last if (new := self._revealed(value[i], depth + 1)) is not value[i]
            }
        else:
            named = shapes.fields_of(value) or {}
            changes = {
                k: new for k, v in named.items() if (new := self._revealed(v, depth + 1)) is not v
            }
        return shapes.updated(value, changes) if changes else value


def _messages_within(value: Any) -> list[BaseMessage]:
    return shapes.conversation_of(shapes.fields_of(value) or value)


class _NodeModel(ProtectedModel):
    """Stands in for a model that a node calls. The state is to keep placeholders."""

    step: SkipValidation[Any] = Field(repr=False)

    def flow(self, value: Any, config: RunnableConfig, streaming: bool, **kwargs: Any) -> Any:
        record = self.step.record
        if (verdict := record.part(_Progress).verdict) is not None:
            raise GuardrailError.of(verdict)
        if RECORD_KEY not in config["configurable"]:
            config = record.share(config)
        return super().flow(value, config, streaming, **kwargs)

    def tool_rules(self, config: RunnableConfig) -> ToolRules:
        return self.step.rules  # type: ignore[no-any-return]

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

    def hidden(self, answer: Answer) -> None:
        assert answer.relay is not None
        answer.relay.context.run(interception.stand_in.set, None)

    def hand_back(self, answer: Answer, verdict: Verdict, message: AIMessage, whole: bool) -> Any:
        record, progress = answer.record, answer.record.part(_Progress)
        concealed = record.conceal(message)
        progress.accepted |= {_identity(concealed), _identity(message)}
        if not verdict.ok:
            progress.refusal, progress.verdict = concealed, verdict
        self.step.has_values |= not whole and concealed is not message
        return concealed if whole else message


class _Subgraph:
    """Stands in for a graph that a node or a tool runs."""

    def __init__(self, graph: Any, step: _Step) -> None:
        self._step = step
        nodes = _protected_nodes(graph, step.protection.policies)
        self._graph = graph.copy(
            {"nodes": nodes, **({"entries": ()} if hasattr(graph, "entries") else {})}
        )

    def stream(self, value: Any, config: Any = None, **kwargs: Any) -> Any:
        return self._graph.stream(*self._given(value, config), **kwargs)

    def astream(self, value: Any, config: Any = None, **kwargs: Any) -> Any:
        return self._graph.astream(*self._given(value, config), **kwargs)

    def _given(self, value: Any, config: Any) -> tuple[Any, RunnableConfig]:
        # All that an agent keeps in its state is guarded, so it may have checkpoints, and pause.
        is_agent = "jump_to" in self._graph.channels
        configurable = checkpointer_set_aside(graph_config(self._graph, config)) if is_agent else {}
        record = self._step.record
        from_tool = interception.stand_in.get() is not self._step
        value = record.conceal(value) if from_tool or self._step.has_values else value
        return value, record.share(configured(config or {}, configurable))


@lru_cache(1_000)
def _protected_task(function: Any) -> Any:
    def steps(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Steps[Any]:
        outer: Any = interception.stand_in.get()
        step = _Step(outer.protection, outer.policy, outer.record)

        def call(given: list[Any], config: RunnableConfig) -> Call:
            return Call.function(
                function, *(given if len(given) == len(args) else [given]), **kwargs
            )

        return step.run(call, list(args), ensure_config(), None)

    def run(*args: Any, **kwargs: Any) -> Any:
        return drive(steps(args, kwargs))

    async def arun(*args: Any, **kwargs: Any) -> Any:
        return await adrive(steps(args, kwargs))

    return wraps(function)(arun if iscoroutinefunction(function) else run)
