"""Check a graph's input before it is checkpointed."""

from collections.abc import Callable, Collection, Mapping
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel
from langgraph.types import Command, Send

from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.edges.ledger import Origin
from langguard.core.edges.walk import all_text
from langguard.core.errors import InputBlocked
from langguard.core.guardrail import origin_of
from langguard.core.inputs.input_check import InputCheck
from langguard.core.redaction.applying import Redaction
from langguard.core.request import Request, configured, request_in
from langguard.core.run import invocations, trace
from langguard.core.run.context import RunContext, in_run_context
from langguard.core.support import shapes, steps
from langguard.core.support.background import offload_if_large
from langguard.core.support.language import is_chinese
from langguard.core.support.messages import new_id
from langguard.core.support.steps import Flow, Steps, in_context
from langguard.core.verdict import Check
from langguard.graph import boundary, wrapped_nodes
from langguard.graph.answer_nodes import NO_DRAFT, DraftNode, OutputGuardNode
from langguard.graph.guarded_graph import GuardedGraph, guarded_copy
from langguard.graph.hiding import HidingStandIns
from langguard.graph.input_node import holds_text, keeping_values, refused_input
from langguard.graph.restoring import Restoring
from langguard.graph.state import OWN_KEYS, Latest
from langguard.graph.turn import EntryState
from langguard.host import interception, threads
from langguard.host.outlets import mask_streams, mask_tracers
from langguard.host.parts import parts_of
from langguard.host.tasks import checkpointer_of, graph_config, in_graph, is_run_by_server
from langguard.policy.per_request import Policies
from langguard.policy.policy import Policy
from langguard.review.decision import is_decision
from langguard.runnables.input_guard import InputGuard

Run: TypeAlias = Callable[[GuardedGraph, Any, Any], Flow[None]]
Graph = TypeVar("Graph", bound=Pregel[Any, Any, Any, Any])


def guard_graph(graph: Graph, guard: InputGuard, *, keep: Collection[str] = ()) -> Graph:
    """Return `graph` with the guard's redactors applied before each run starts.

    A graph checkpoints its input before any node runs, so no node can keep it out. This also runs
    any guardrail that the graph does not run itself.

    Args:
        graph: A compiled graph, an agent or an `@entrypoint`.
        guard: The input guard, usually the one that its `InputGuardNode` or middleware has.
        keep: State keys whose input is left as it is, such as the signed-in user's own address.
    """
    if not isinstance(graph, Pregel):
        raise TypeError("guard_graph takes a compiled graph: guard_graph(builder.compile(), guard)")
    if not isinstance(guard, InputGuard):
        raise TypeError(f"guard_graph takes an InputGuard, not {type(guard).__name__}")
    return with_entry(graph, Policies(Policy.only(input=guard)), keep)


def with_entry(graph: Graph, policies: Policies, keep: Collection[str] = ()) -> Graph:
    parts = list(parts_of(graph.nodes))
    kinds = {
        kind for kind in (DraftNode, OutputGuardNode) if any(isinstance(p, kind) for p in parts)
    }
    if kinds == {OutputGuardNode}:
        raise TypeError(NO_DRAFT)
    if kinds == {DraftNode}:
        raise TypeError("a DraftNode needs an OutputGuardNode after it, which releases its answer")
    has_node = any(hasattr(type(part), "checks_input") for part in parts)
    nodes = wrapped_nodes.wrapped(wrapped_nodes.revealing(graph.nodes, parts), graph.channels)
    return guarded_copy(graph, Entry(policies, keep, has_node), nodes)


@dataclass(frozen=True)
class Entry:
    """What stands before a graph.

    Attributes:
        has_node: Whether a node of the graph checks the input as well, and gives any refusal.
        protects: Whether it is that of `protect`, which knows nothing of the state's keys.
        checks: False if it only guards the edges, for an agent that has nothing but middleware.
    """

    policies: Policies
    keep: Collection[str]
    has_node: bool = False
    protects: bool = False
    checks: bool = True

    def flow(self, graph: GuardedGraph, value: Any, given: Any, run: Run) -> Flow[None]:
        config = graph_config(graph, given)
        if checkpointer_of(graph, config) and not config["configurable"]:
            return run(graph, value, given)  # LangGraph raises its own error, and runs nothing
        return in_run_context(
            config, partial(self._guarded, graph, value, given, run), owns_placeholders=True
        )

    def unsealed_keys(self, graph: Any) -> set[str]:
        """The channels that a checkpoint holds as they are."""
        own = {key for key in ("guard", "failures") if isinstance(graph.channels.get(key), Latest)}
        return own | self._kept

    @property
    def _kept(self) -> set[str]:
        return {self.keep} if isinstance(self.keep, str) else set(self.keep)

    def _guarded(
        self, graph: GuardedGraph, value: Any, given: Any, run: Run, config: RunnableConfig
    ) -> Flow[None]:
        run_context = RunContext.of(config)
        entered = run_context.part(EntryState)
        entered.keep.update(self._kept)
        invocations.join_parts(config, graph.nodes, self)
        inner, context = run_context.share(given or RunnableConfig()), copy_context()
        outlets: list[Callable[[Any], Any]] = []
        edges = run_context.edges
        holds_edges = edges is not None and not edges.are_held
        is_for_user = holds_edges or (edges is not None and not self._is_nested(config))
        boundary.require_lasting_values(run_context, checkpointer_of(graph, config))
        if edges is not None:
            kept = self.unsealed_keys(graph)
            graph, keys = boundary.with_sealed_checkpoints(graph, config, edges, kept)
            config, inner = configured(config, keys), configured(inner, keys)
        if edges is not None and holds_edges:
            edges.are_held = True
            context.run(mask_tracers, edges.for_tracers)
            interception.install()
            threads.install()
            if interception.stand_in.get() is None:
                context.run(interception.stand_in.set, HidingStandIns(run_context))
            inner = configured(inner, mask_streams(config, edges.for_caller))
        restores = self.checks and entered.restorers is None
        checked = yield from self._enter(graph, value, config, is_typed=is_for_user)
        boundary.require_lasting_values(run_context, checkpointer_of(graph, config))
        if restores:
            restoring = Restoring(run_context, self.holds_answer(value))
            yield from restoring.open()
            outlets.append(restoring)
        # LangGraph's server stores the checkpoints that it reads from the stream.
        as_stored = edges.as_stored if edges and is_run_by_server(config) else None
        outlets.append(partial(boundary.as_streamed, mask=as_stored))
        if edges is not None and holds_edges:
            outlets.append(edges.for_caller)

        def show(chunk: Any) -> tuple[Any]:
            for outlet in outlets:
                chunk = outlet(chunk)
            return (chunk,)

        running = run(graph, checked, inner)
        yield from steps.passed_through(
            in_context(context, running) if holds_edges else running, show
        )
        resumes = value is None or isinstance(value, Command)
        is_outermost = restores or (holds_edges and not self.checks)
        if is_outermost and resumes and not (run_context.has_run_a_node or run_context.audit.texts):
            run_context.paused = True  # there was nothing to resume, which makes no second request

    def _is_nested(self, config: RunnableConfig) -> bool:
        """Whether its input is the work of a node, rather than that of the outermost caller."""
        return in_graph(config) or interception.stand_in.get() is not None

    def guards_for(self, config: RunnableConfig) -> Policy:
        return self.policies(config)

    def holds_answer(self, given: Any) -> Callable[[Any], bool]:
        """Whether a state key holds an answer. Under `protect` any may, but the caller's own."""
        filled = {key for key, value in (shapes.fields_of(given) or {}).items() if value}
        supplied = {*filled, *shapes.DOCUMENT_KEYS, "__interrupt__"} - {*shapes.ANSWER_KEYS}
        return lambda key: key not in supplied if self.protects else key == "structured_response"

    def _enter(
        self, graph: GuardedGraph, value: Any, config: RunnableConfig, *, is_typed: bool
    ) -> Steps[Any]:
        guard, run_context = self.policies(config).input, RunContext.of(config)
        entered, edges = run_context.part(EntryState), run_context.edges
        resumes = value is None or isinstance(value, Command)
        chain = _left_by(graph, guard, config) if self.has_node and not resumes else guard.chain
        chain = keeping_values(chain, run_context)
        if self.checks:
            outputs = (each.output.chain for each in run_context.guards if isinstance(each, Policy))
            restorers = (r for each in outputs if not each.keeping for r in each.restorers)
            entered.restorers = list(dict.fromkeys([*(entered.restorers or ()), *restorers]))
            entered.chains.append(guard.chain)
            entered.has_node = self.has_node
        # No run has started that events could belong to, so the graph's first node sends them.
        request = request_in(configured(config, {trace.LATER: entered.announcements}))
        checking = InputCheck(chain, request.replace(is_typed=is_typed), guard.variables)
        checking.in_subgraph = in_graph(config)
        value = yield from self._recall_thread(graph, value, checking)
        own = {key for key in OWN_KEYS if isinstance(graph.channels.get(key), Latest)}
        if edges is not None and is_typed:
            yield from _learn_input(value, checking.request, entered.keep if self.checks else None)
        checked = value
        if self.checks and value is not None and checking.verdict.ok:
            checked = yield from self._checked(value, checking, guard, entered.keep | own)
        verdict = checking.verdict
        if verdict.ok:
            return checked
        if self.has_node and not resumes:
            entered.refused = verdict
            return {"messages": [refused_input(verdict)]}
        if resumes or not (self.protects or guard.fallback is not None):
            raise InputBlocked.of(verdict)
        return (yield from wrapped_nodes.opening(graph, value, checked, verdict, guard, config))

    def _recall_thread(self, graph: GuardedGraph, value: Any, checking: InputCheck) -> Steps[Any]:
        """Read the thread, if anything needs it. Gives `value` with no masked copy in it."""
        config, run_context = checking.request.config, checking.run_context
        if in_graph(config) or run_context.thread_id is None or not checkpointer_of(graph, config):
            return value
        edges = run_context.edges
        if (
            edges
            and (outage := (yield from boundary.open_vault(edges, run_context.thread_id)))
            is not None
        ):
            run_context.audit.add(Check("input", "vault", "1", 0, "error", True, 0))
            checking.verdicts.append(replace(outage, was_chinese=is_chinese(all_text(value))))
        if not (yield from self._needs_thread(value, checking)):
            return value
        state = yield graph.plain("get_state", config)
        stored = dict(shapes.fields_of(state.values) or {"value": state.values})
        history = shapes.messages_in(stored.get("messages") or [])
        if edges is not None:
            yield from offload_if_large(
                history, boundary.learn_conversation(history, checking.request)
            )
            if isinstance(value, Command):
                value = replace(
                    value, update=boundary.with_values_back(value.update, stored, edges)
                )
            value = boundary.with_values_back(value, stored, edges)
        checking.request = checking.request.replace(history=history)
        if value is not None:
            run_context.part(EntryState).was_paused = bool(state.next) and not self.has_node
        stored.pop("messages", None)
        values = [*history, stored] if history else [state.values]
        yield from offload_if_large(
            values, run_context.vaults.reserve(values, run_context.redactors)
        )
        return value

    def _needs_thread(self, value: Any, checking: InputCheck) -> Steps[bool]:
        """Judges read its history, a new placeholder must not be in it, and it has values."""
        run_context = checking.run_context
        if run_context.edges is not None:
            resumes = value is None or isinstance(value, Command)
            if resumes or run_context.edges.sealer(str(run_context.thread_id)).holds_withheld:
                return True
            listed = (shapes.fields_of(value) or {}).get("messages") or []
            sent = shapes.messages_in(listed, texts_too=True)
            if any(each.id for each in sent):  # it may be the masked copy of a stored message
                return True
        if value is None:
            return False
        if not self.has_node or checking.chain.judges:
            return True
        learners = [each for each in checking.chain.removers if each.vault]
        return bool(learners) and (yield from offload_if_large(value, _finds(value, learners)))

    def _checked(
        self, value: Any, checking: InputCheck, guard: InputGuard, skipped: set[str]
    ) -> Steps[Any]:
        check = partial(self._checked, checking=checking, guard=guard, skipped=skipped)
        if isinstance(value, Command):
            goto = [value.goto] if isinstance(value.goto, str | Send) else [*(value.goto or ())]
            for index, each in enumerate(goto):
                if isinstance(each, Send):
                    goto[index] = Send(each.node, (yield from check(each.arg)))
            update, resume = (yield from check(value.update)), value.resume
            resume = yield from _resume(resume, checking)
            return replace(value, update=update, goto=goto, resume=resume)
        named = shapes.fields_of(value)
        if named is None:
            asked = isinstance(value, str) or shapes.messages_in(value)
            return (
                (yield from checking.any(value) if asked else checking.data(value, "input"))
                if holds_text(value)
                else value
            )
        entered = checking.run_context.part(EntryState)
        given = {k: v for k, v in named.items() if k not in skipped and holds_text(v)}
        remembers = self.has_node and guard.chain.judges_first
        if remembers and (
            messages := shapes.messages_in(given.get("messages") or [], texts_too=True)
        ):
            given["messages"] = [
                m if m.id else m.model_copy(update={"id": new_id()}) for m in messages
            ]
        checked = yield from checking.variables(given, of_state=True)
        if remembers and checking.verdict.ok:
            before, after = _by_name(given), _by_name(checked)
            changed = (name for name, new in after.items() if new is not before[name])
            entered.originals |= {name: (after[name], before[name]) for name in changed}
        if isinstance(value, Mapping) and not in_graph(checking.request.config):
            value = {
                key: item for key, item in value.items() if key != "guard" or not self.has_node
            }
        return shapes.updated(value, checked)


def _learn_input(value: Any, request: Request, keys: Collection[str] | None) -> Steps[None]:
    """Note as the user's own the values in what no check reads: these `keys`, or all."""
    edges = request.run_context.edges
    assert edges is not None
    named = dict(shapes.fields_of(value.update if isinstance(value, Command) else value) or {})
    if keys is not None:
        edges.note({key: named[key] for key in keys if key in named}, Origin.USER)
        return
    messages = shapes.messages_in(named.pop("messages", None) or [], texts_too=True)
    yield from offload_if_large(messages, boundary.learn_conversation(messages, request))
    edges.note([named, value.resume if isinstance(value, Command) else None], Origin.USER)


def _left_by(graph: Any, guard: InputGuard, config: RunnableConfig) -> GuardrailList:
    """The guard's redactors, and those of its other guardrails that no node of `graph` runs."""
    nodes = (part for part in parts_of(graph.nodes) if hasattr(type(part), "checks_input"))
    later = {id(origin_of(g)) for node in nodes for g in node.guards_for(config).input.guardrails}
    chain = guard.chain
    return chain.subset(
        g for g in chain.guardrails if g in chain.redactors or id(origin_of(g)) not in later
    )


def _by_name(state: dict[str, Any]) -> dict[Any, Any]:
    """The values by key, and the messages by id."""
    messages = shapes.messages_in(state.get("messages") or [])
    return {**state, **{each.id or "": each for each in messages}}


def _finds(value: Any, redactors: list[Any]) -> Steps[bool]:
    """Whether one of `redactors` may find something."""
    yield from ()  # steps, so that a large value can be searched off the event loop
    for redactor in redactors:
        if redactor.blocking or redactor.is_async:
            return True
        try:
            if Redaction(redactor).apply(value) is not value:
                return True
        except Exception:  # the check meets the same error, and reports it
            return False
    return False


def _resume(resume: Any, checking: InputCheck) -> Steps[Any]:
    """A person's answer to an interrupt. A reviewer's edit is meant exactly as it was written."""
    if edges := checking.run_context.edges:
        edges.note(resume, Origin.USER if checking.request.is_typed else Origin.APPLICATION)
    is_bare = isinstance(resume, str) and is_decision(resume)
    if is_bare or not holds_text(resume) or is_decision(resume, ["edit"]):
        return resume
    (redacted,) = (yield from checking.redact([resume])) or [None]
    return (
        redacted
        if is_decision(resume) or redacted is None
        else (yield from checking.data(redacted, ""))
    )
