"""A whole graph under a policy, with no edit to its nodes, routers or state."""

from collections.abc import Callable, Collection
from contextvars import Context
from dataclasses import dataclass, replace
from functools import lru_cache, partial, wraps
from inspect import iscoroutinefunction
from typing import TYPE_CHECKING, Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config
from langchain_core.tools import BaseTool

from langguard.core.answers import answer_rules
from langguard.core.answers.answer import Answer
from langguard.core.edges.disclosure import call_of, calls_by_id
from langguard.core.edges.tags import Tags
from langguard.core.errors import GuardrailError
from langguard.core.guardrail import is_named
from langguard.core.inputs.input_check import InputCheck
from langguard.core.request import Request, configured, request_in
from langguard.core.run import trace
from langguard.core.run.context import RunContext
from langguard.core.support import shapes
from langguard.core.support.messages import calls_tools, is_result, text_of
from langguard.core.support.shapes import Draft
from langguard.core.support.steps import Call, Steps, adrive, drive
from langguard.core.verdict import Verdict
from langguard.graph import boundary
from langguard.graph.entry import Entry
from langguard.graph.guarded_graph import GuardedGraph, guarded_copy
from langguard.graph.wrapped_nodes import WrappedNode, form_of, wrapped
from langguard.host import interception, threads
from langguard.host.parts import parts_of, response_format_of, schemas_of
from langguard.host.tasks import Task, checkpointer_set_aside, graph_config, is_interrupt
from langguard.policy.per_request import Policies
from langguard.protection.step import Identity, Progress, Step, identity
from langguard.review.answers import decide
from langguard.review.review import Review
from langguard.tools.results import screen_result

if TYPE_CHECKING:
    from langgraph.pregel._read import PregelNode

Graph = TypeVar("Graph")
NodeCall = Callable[[Any, RunnableConfig], Call]
"""Makes the call of a step's own code, from its input and its config."""


def protect_graph(graph: Graph, policies: Policies, keep: Collection[str]) -> Graph:
    """A copy of `graph` whose input is checked, and whose nodes each run as a `Step`."""
    if is_protected(graph):
        raise TypeError("this graph is already protected: give it one policy with all the guards")
    entry = Entry(policies, keep, protects=True)
    return guarded_copy(graph, entry, _protected_nodes(graph, policies))


def intercept() -> None:
    """Let a `Step` reach the models, tools and threads that a node uses from its own code."""
    interception.install()
    threads.install()


def is_protected(graph: Any) -> bool:
    return any(isinstance(n.bound, WrappedNode) and n.bound.around for n in graph.nodes.values())


def _protected_nodes(graph: Any, policies: Policies) -> dict[str, "PregelNode"]:
    parts = list(parts_of(graph.nodes))
    protection = GraphProtection(
        policies,
        tools=frozenset(part.name for part in parts if isinstance(part, BaseTool)),
        schemas={k: v for part in parts for k, v in schemas_of(response_format_of(part)).items()},
    )
    return wrapped(graph.nodes, graph.channels, protection)


@dataclass(frozen=True)
class GraphProtection:
    """Runs each node and router of one graph as a `Step`."""

    policies: Policies
    tools: frozenset[str]
    schemas: dict[str, object]

    def run_node(self, node: WrappedNode, value: object, config: RunnableConfig) -> Steps[object]:
        step = self._step(node, node.wrapped_node, config)
        if node.is_workflow:
            config = configured(config, Task(config).with_subtasks(_protected_task))
        call = partial(Call.method, node.wrapped_node, "invoke")
        run = _Run(step, value, config, node).steps(call)
        output, error = yield from _until_refused(run, step)
        progress = step.run_context.part(Progress)
        # An `@entrypoint` that went on after a refusal has made its own output of it.
        if progress.refusal is None or (node.is_workflow and error is None):
            return output
        made = (each for each in Draft.of(output).messages if calls_tools(each) or is_result(each))
        done = [each for each in made if progress.has_passed(each, step.run_context)]
        return _refusing(node, value, config, error, done)

    def run_router(
        self, node: WrappedNode, router: object, value: object, config: RunnableConfig
    ) -> Steps[tuple[object, bool]]:
        """The router's output, or else a refusal if one of its own calls was stopped."""
        step = self._step(node, router, config)
        progress = step.run_context.part(Progress)
        was_refused = progress.refusal is not None

        def run() -> Steps[object]:
            return (yield Call.method(router, "invoke", value, config).within(step.context(config)))

        output, error = yield from _until_refused(run(), step)
        is_router_stopped = error is not None or not was_refused
        if progress.refusal is None or not is_router_stopped:
            return output, False
        if Task.of(config) is None:  # an update of the state has no run to end
            raise error or GuardrailError((), text_of(progress.refusal))
        return _refusing(node, value, config, error, []), True

    def subgraph(self, graph: object, run_context: RunContext) -> "_Subgraph | None":
        return None if is_protected(graph) else _Subgraph(graph, self.policies, run_context)

    def _step(self, node: WrappedNode, code: object, config: RunnableConfig) -> Step:
        policy = self.policies(config)
        return Step(self, policy, RunContext.of(config), name=node.name or "", code=code)


def _until_refused(run: Steps[object], step: Step) -> Steps[tuple[object, GuardrailError | None]]:
    """What `run` gives, or the error with which a guard stopped it, whose refusal is then noted."""
    progress = step.run_context.part(Progress)
    try:
        return (yield from run), None
    except GuardrailError as caught:
        error = caught
    except Exception as caught:  # a node that parses its model's answer chokes on a refusal
        if progress.verdict is None or is_interrupt(caught):
            raise
        error = GuardrailError.of(progress.verdict)
    if progress.refusal is None:
        failures = tuple(replace(each, reply=error.reply) for each in error.failures)
        verdict = Verdict("block", "", failures=failures)
        fallback = step.policy.fallback
        progress.refusal = yield from answer_rules.refusal(verdict, step.run_context, fallback)
    return None, error


def _refusing(
    node: WrappedNode,
    value: object,
    config: RunnableConfig,
    error: GuardrailError | None,
    done: list[BaseMessage],
) -> object:
    """The node's output that gives the refusal. Raises if the state has no key for one."""
    progress = RunContext.of(config).part(Progress)
    assert progress.refusal is not None
    if (output := node.refusing(progress.refusal, form_of(value), config, done)) is None:
        failures = progress.verdict.failures if progress.verdict is not None else ()
        raise error or GuardrailError(failures, text_of(progress.refusal))
    return output


class _Run:
    """Runs a step's code, and checks the answers, results and documents that no guard has seen."""

    def __init__(
        self, step: Step, value: object, config: RunnableConfig, node: WrappedNode | None
    ) -> None:
        self._step = step
        self._run_context = step.run_context
        self._progress = step.run_context.part(Progress)
        self._value = value
        self._config = step.run_context.share(config)
        self._node = node
        self._answer = Answer(step.policy.output.rules, request_in(self._config), step.check_call)
        self._known: set[Identity] | None = None

    def steps(self, call: NodeCall) -> Steps[object]:
        answer = self._answer
        config = self._config
        review = Review.of(config, "output") if answer.chain.judges and self._node else None
        answer.revise(history=_messages_within(self._value) if answer.chain.judges else ())
        verdict = yield from decide(answer, partial(self._write, call), review)
        if answer.draft.answers:  # written by something other than a LangChain chat model
            message = yield from answer.settle(verdict)
            if not verdict.ok:
                yield from trace.announce_answer(config, message, None)
                self._progress.refusal = message
                self._progress.verdict = verdict
                raise GuardrailError.of(verdict)
            self._progress.accepted |= set(map(identity, answer.draft.messages))
        return answer.draft.closed() if answer.draft.messages else answer.draft.rest

    def _write(self, call: NodeCall) -> Steps[Draft]:
        output = yield from self._output(call)
        is_text_of_a_task = self._node is None and isinstance(output, str)  # not yet an answer
        if self._progress.refusal is not None or is_text_of_a_task:
            return Draft([], output)
        draft = Draft.of(output, self._is_checked, by_key=self._node is not None)
        if not draft.messages or self._has_nothing_to_check(draft):
            return Draft([], (yield from self._documents(output)))
        draft.redacts_rest = False
        request = self._answer.request
        self._answer.revise(is_by_program=not self._step.has_called_an_sdk)
        for index, message in enumerate(draft.messages):
            if isinstance(message, ToolMessage):
                draft.messages[index] = yield from self._screened(message, request)
        draft.rest = yield from self._documents(draft.rest)
        return draft

    def _has_nothing_to_check(self, draft: Draft) -> bool:
        """Whether the output can go on in the very form that the node gave it."""
        chain = self._answer.chain
        checks = (g for g in chain.guardrails if g not in chain.restorers)
        only_for_models = all(getattr(each, "only_invented", False) for each in checks)
        is_plain = all(each.type == "ai" and not calls_tools(each) for each in draft.messages)
        return only_for_models and is_plain and not self._step.has_called_an_sdk

    def _output(self, call: NodeCall) -> Steps[object]:
        """Run the step's code. A node that `conceal` names is given placeholders."""
        step = self._step
        edges = self._run_context.edges
        given = shapes.with_feedback(self._value, self._answer.feedback)
        tags = Tags()
        if edges and any(is_named(step.name, each.conceal) for each in step.rules.disclosures):
            given = edges.for_model(tags, detects=True)(edges.with_tags_apart(given, tags))
        context: Context = step.context(self._config)
        return tags.restore((yield call(given, self._config).within(context)))

    def _screened(self, result: ToolMessage, request: Request) -> Steps[BaseMessage]:
        """Check a tool result that the node's own code made, with no LangChain tool."""
        rules = self._step.rules
        depends_on_the_tool = any(each.trusts_some or each.private for each in rules.disclosures)
        if depends_on_the_tool:
            history = _messages_within(self._value)
            is_trusted = rules.trusts(call_of(result, calls_by_id(history)))
            request = request.replace(history=history, is_trusted=is_trusted)
        return screen_result(result, rules.results, request)

    def _is_checked(self, message: BaseMessage) -> bool:
        """Whether a message needs no check: a guard has passed it, or the step was given it."""
        if not isinstance(message, AIMessage | ToolMessage):
            return True
        if self._progress.has_passed(message, self._run_context):
            return True
        if self._known is None:
            task = Task.of(self._config)
            earlier = [self._value, task and task.runtime.previous]
            self._known = {identity(m) for each in earlier for m in _messages_within(each)}
        feedback = map(identity, self._answer.feedback)
        return identity(message) in self._known or identity(message) in feedback

    def _documents(self, output: object) -> Steps[object]:
        """`output`, in which documents that no retriever gave are kept, redacted or dropped."""
        if isinstance(output, list | tuple) and shapes.are_documents(output):
            checking = InputCheck(self._step.policy.documents.chain, request_in(self._config))
            kept = yield from checking.documents(output)
            if not checking.verdict.ok:
                raise GuardrailError.of(checking.verdict)
            return kept
        changes = {}
        for key, item in (shapes.fields_of(output) or {}).items():
            if shapes.are_documents(item) or key == "update":
                changes[key] = yield from self._documents(item)
        return shapes.updated(output, changes) if changes else output


def _messages_within(value: object) -> list[BaseMessage]:
    return shapes.conversation_of(shapes.fields_of(value) or value)


class _Subgraph:
    """Stands in for a graph that a node or a tool runs."""

    def __init__(self, graph: Any, policies: Policies, run_context: RunContext) -> None:
        self._run_context = run_context
        nodes = _protected_nodes(graph, policies)
        changes: dict[str, object] = {"nodes": nodes}
        if isinstance(graph, GuardedGraph):
            changes["entries"] = ()
        self._graph = graph.copy(changes)

    def stream(
        self, input: object, config: RunnableConfig | None = None, **kwargs: object
    ) -> object:
        graph, config = self._ready(config)
        return graph.stream(input, config, **kwargs)

    def astream(
        self, input: object, config: RunnableConfig | None = None, **kwargs: object
    ) -> object:
        graph, config = self._ready(config)
        return graph.astream(input, config, **kwargs)

    def _ready(self, given: RunnableConfig | None) -> tuple[Any, RunnableConfig]:
        graph = self._graph
        edges = self._run_context.edges
        # All that an agent keeps in its state is guarded, so it may have checkpoints, and pause.
        is_agent = "jump_to" in graph.channels
        keys = checkpointer_set_aside(graph_config(graph, given)) if is_agent else {}
        config = configured(given or {}, keys)
        if edges is not None:
            graph, keys = boundary.with_sealed_checkpoints(
                graph, graph_config(graph, config), edges
            )
        return graph, self._run_context.share(configured(config, keys))


@lru_cache(1_000)
def _protected_task(function: Callable[..., object]) -> Callable[..., object]:
    """The function of a `@task`, made to run as a `Step` of the node that starts it."""
    named = function
    if isinstance(function, partial) and not hasattr(function, "__name__"):
        named = function.func

    def steps(args: tuple[object, ...], kwargs: dict[str, object]) -> Steps[object]:
        outer: Any = interception.stand_in.get()
        name = getattr(named, "__name__", outer.name)
        step = Step(outer.protection, outer.policy, outer.run_context, name=name, code=function)

        def call(given: list[object], config: RunnableConfig) -> Call:
            return Call.function(
                function, *(given if len(given) == len(args) else [given]), **kwargs
            )

        return _Run(step, list(args), ensure_config(), node=None).steps(call)

    def run(*args: object, **kwargs: object) -> object:
        return drive(steps(args, kwargs))

    async def arun(*args: object, **kwargs: object) -> object:
        return await adrive(steps(args, kwargs))

    return wraps(named)(arun if iscoroutinefunction(function) else run)
