"""Check a graph's input before it is checkpointed, and guard what the run streams back."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import Context, copy_context
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel
from langgraph.types import Command, Send

from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.edges.ledger import Origin
from langguard.core.edges.readers import Edges
from langguard.core.edges.walk import all_text
from langguard.core.errors import InputBlocked
from langguard.core.guardrail import origin_of
from langguard.core.inputs.input_check import InputCheck
from langguard.core.redaction.applying import Redaction
from langguard.core.redaction.redactor import Redactor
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
from langguard.graph.turn import ChecksInput, EntryState
from langguard.host import interception, threads
from langguard.host.outlets import mask_streams, mask_tracers
from langguard.host.parts import parts_of
from langguard.host.tasks import checkpointer_of, graph_config, in_graph, is_run_by_server
from langguard.policy.per_request import Policies
from langguard.policy.policy import Policy
from langguard.review.decision import is_decision
from langguard.runnables.input_guard import InputGuard

Run: TypeAlias = Callable[[GuardedGraph, object, RunnableConfig | None], Flow[None]]
"""Runs a graph on an input, through any entries that come after this one."""
Graph = TypeVar("Graph", bound=Pregel[Any, Any, Any, Any])

_VAULT_FAILED = Check(
    stage="input", guardrail="vault", version="1", attempt=0, outcome="error", enforced=True, ms=0
)


def guard_graph(graph: Graph, guard: InputGuard, *, keep: Collection[str] = ()) -> Graph:
    """Return `graph` with the guard's redactors applied before each run starts.

    A graph checkpoints its input before any node runs, so no node can keep it out. This also runs
    any guardrail that the graph does not run itself.

    Args:
        graph: A compiled graph, an agent or an `@entrypoint`.
        guard: The input guard, usually the one that its `InputGuardNode` or middleware has.
        keep: State keys whose input is left as it is, such as the signed-in user's own address.

    Raises:
        TypeError: If `graph` is not compiled, `guard` is no `InputGuard`, or the graph has only
            one of `DraftNode` and `OutputGuardNode`.

    Example:
        >>> from langchain.agents import create_agent
        >>> from langguard import InputGuard
        >>> from langguard.guardrails import PII
        >>> from langguard.testing import ScriptedModel
        >>> agent = guard_graph(create_agent(ScriptedModel("Noted.")), InputGuard(PII()))
        >>> agent.invoke({"messages": ["I am kim@example.com"]})["messages"][0].text
        'I am <EMAIL_ADDRESS>'
    """
    if not isinstance(graph, Pregel):
        raise TypeError("guard_graph takes a compiled graph: guard_graph(builder.compile(), guard)")
    if not isinstance(guard, InputGuard):
        raise TypeError(f"guard_graph takes an InputGuard, not {type(guard).__name__}")
    return with_entry(graph, Policies(Policy.only(input=guard)), keep)


def with_entry(graph: Graph, policies: Policies, keep: Collection[str] = ()) -> Graph:
    """A copy of `graph`, which may have guard nodes, whose input passes an `Entry` first."""
    parts = list(parts_of(graph.nodes))
    has_draft_node = any(isinstance(part, DraftNode) for part in parts)
    has_output_node = any(isinstance(part, OutputGuardNode) for part in parts)
    if has_output_node and not has_draft_node:
        raise TypeError(NO_DRAFT)
    if has_draft_node and not has_output_node:
        raise TypeError("a DraftNode needs an OutputGuardNode after it, which releases its answer")
    has_node = any(isinstance(part, ChecksInput) for part in parts)
    nodes = wrapped_nodes.wrapped(wrapped_nodes.revealing(graph.nodes, parts), graph.channels)
    return guarded_copy(graph, Entry(policies, keep, has_node=has_node), nodes)


@dataclass(frozen=True)
class Entry:
    """Runs before a graph does: checks the input, and sets up what guards the run's edges.

    The edges are the places where values leave the application: models, checkpoints, tracers and
    the caller's streams. Entries can nest, and the outermost one guards the edges for all.

    Attributes:
        keep: State keys whose input is neither checked nor changed.
        has_node: Whether a node of the graph checks the input as well, and gives any refusal.
        protects: Whether `protect` made it, and so any state key may hold the answer.
        checks: False if it only guards the edges, for an agent that has nothing but middleware.
    """

    policies: Policies
    keep: Collection[str]
    has_node: bool = False
    protects: bool = False
    checks: bool = True

    def flow(
        self, graph: GuardedGraph, value: object, given: RunnableConfig | None, run: Run
    ) -> Flow[None]:
        """Check the input `value`, call `run` with it, and yield the chunks of the run."""
        config = graph_config(graph, given)
        lacks_thread_id = checkpointer_of(graph, config) and not config["configurable"]
        if lacks_thread_id:
            return run(graph, value, given)  # LangGraph raises its own error, and runs nothing
        return in_run_context(
            config, partial(self._guarded, graph, value, given, run), owns_placeholders=True
        )

    def guards_for(self, config: RunnableConfig) -> Policy:
        return self.policies(config)

    def unsealed_keys(self, graph: GuardedGraph) -> set[str]:
        """The state keys that a checkpoint holds as they are, with no value hidden."""
        return _guard_keys(graph, ("guard", "failures")) | self._kept

    def holds_answer(self, given: object) -> Callable[[str | None], bool]:
        """A test of whether a state key holds an answer, in a run whose input is `given`.

        Under `protect` any key may, except documents and those that the caller filled.
        """
        filled = {key for key, value in (shapes.fields_of(given) or {}).items() if value}
        supplied = {*filled, *shapes.DOCUMENT_KEYS, "__interrupt__"} - {*shapes.ANSWER_KEYS}
        return lambda key: key not in supplied if self.protects else key == "structured_response"

    @property
    def _kept(self) -> set[str]:
        return {self.keep} if isinstance(self.keep, str) else set(self.keep)

    def _guarded(
        self,
        graph: GuardedGraph,
        value: object,
        given: RunnableConfig | None,
        run: Run,
        config: RunnableConfig,
    ) -> Flow[None]:
        """`given` is the caller's config, and `config` is that merged with the graph's own."""
        run_context = RunContext.of(config)
        entered = run_context.part(EntryState)
        entered.keep.update(self._kept)
        invocations.join_parts(config, graph.nodes, self)
        run_config = run_context.share(given or RunnableConfig())
        context = copy_context()
        edges = run_context.edges
        holds_edges = edges is not None and not edges.are_held
        is_from_user = holds_edges or (edges is not None and not _is_called_by_a_node(config))
        boundary.require_lasting_values(run_context, checkpointer_of(graph, config))
        if edges is not None:
            kept = self.unsealed_keys(graph)
            graph, keys = boundary.with_sealed_checkpoints(graph, config, edges, kept)
            config = configured(config, keys)
            run_config = configured(run_config, keys)
            if holds_edges:
                _hold_edges(edges, run_context, context)
                run_config = configured(run_config, mask_streams(config, edges.for_caller))

        is_first_to_check = self.checks and entered.restorers is None
        checked = yield from self._enter(graph, value, config, is_typed=is_from_user)
        boundary.require_lasting_values(run_context, checkpointer_of(graph, config))

        outlets: list[Callable[[object], object]] = []
        if is_first_to_check:
            restoring = Restoring(run_context, self.holds_answer(value))
            yield from restoring.open()
            outlets.append(restoring)
        # LangGraph's server stores the checkpoints that it reads from the stream.
        as_stored = edges.as_stored if edges and is_run_by_server(config) else None
        outlets.append(partial(boundary.as_streamed, mask=as_stored))
        running = run(graph, checked, run_config)
        if edges is not None and holds_edges:
            outlets.append(edges.for_caller)
            running = in_context(context, running)

        def show(chunk: object) -> tuple[object]:
            for outlet in outlets:
                chunk = outlet(chunk)
            return (chunk,)

        yield from steps.passed_through(running, show)
        is_outermost = is_first_to_check or (holds_edges and not self.checks)
        did_nothing = not (run_context.has_run_a_node or run_context.audit.texts)
        if is_outermost and _resumes(value) and did_nothing:
            run_context.paused = True  # there was nothing to resume, so write no audit record

    def _enter(
        self, graph: GuardedGraph, value: object, config: RunnableConfig, *, is_typed: bool
    ) -> Steps[object]:
        """The input to run the graph with: `value` as checked, or what stands for its refusal."""
        guard = self.policies(config).input
        run_context = RunContext.of(config)
        entered = run_context.part(EntryState)
        resumes = _resumes(value)
        node_checks_next = self.has_node and not resumes  # a resumed run skips its input node
        chain = _not_left_to_nodes(graph, guard, config) if node_checks_next else guard.chain
        chain = keeping_values(chain, run_context)
        if self.checks:
            self._tell_nodes(guard, run_context)
        # No run has started that events could belong to, so the graph's first node sends them.
        request = request_in(configured(config, {trace.LATER: entered.announcements}))
        checking = InputCheck(chain, request.replace(is_typed=is_typed), guard.variables)
        checking.in_subgraph = in_graph(config)
        value = yield from self._recall_thread(graph, value, checking)
        if run_context.edges is not None and is_typed:
            unchecked_keys = entered.keep if self.checks else None
            yield from _learn_input(value, checking.request, unchecked_keys)
        checked = value
        if self.checks and value is not None and checking.verdict.ok:
            skipped = entered.keep | _guard_keys(graph, OWN_KEYS)
            checked = yield from self._checked(value, checking, guard, skipped)

        verdict = checking.verdict
        if verdict.ok:
            return checked
        if node_checks_next:
            entered.refused = verdict
            return {"messages": [refused_input(verdict)]}
        answers_with_refusal = self.protects or guard.fallback is not None
        if resumes or not answers_with_refusal:
            raise InputBlocked.of(verdict)
        return (
            yield from wrapped_nodes.stopped_input(
                graph, given=value, checked=checked, verdict=verdict, guard=guard, config=config
            )
        )

    def _tell_nodes(self, guard: InputGuard, run_context: RunContext) -> None:
        """Note for the graph's nodes what this entry checks, and what it will restore."""
        entered = run_context.part(EntryState)
        restorers = list(entered.restorers or ())
        for policy in run_context.guards:
            if isinstance(policy, Policy) and not policy.output.chain.keeping:
                restorers += policy.output.chain.restorers
        entered.restorers = list(dict.fromkeys(restorers))
        entered.chains.append(guard.chain)
        entered.has_node = self.has_node

    def _recall_thread(
        self, graph: GuardedGraph, value: object, checking: InputCheck
    ) -> Steps[object]:
        """Read the stored thread, if the check needs it.

        Gives `value`, with the stored original in place of any masked copy that was sent back.
        """
        config = checking.request.config
        run_context = checking.run_context
        if in_graph(config) or run_context.thread_id is None or not checkpointer_of(graph, config):
            return value
        edges = run_context.edges
        if edges is not None:
            outage = yield from boundary.open_vault(edges, run_context.thread_id)
            if outage is not None:
                run_context.audit.add(_VAULT_FAILED)
                checking.verdicts.append(replace(outage, was_chinese=is_chinese(all_text(value))))
        if not (yield from self._needs_thread(value, checking)):
            return value

        state = yield graph.plain("get_state", config)
        stored = dict(shapes.fields_of(state.values) or {"value": state.values})
        history = shapes.messages_in(stored.get("messages") or [])
        if edges is not None:
            learning = boundary.learn_conversation(history, checking.request)
            yield from offload_if_large(history, learning)
            if isinstance(value, Command):
                update = boundary.with_values_back(value.update, stored, edges)
                value = replace(value, update=update)
            value = boundary.with_values_back(value, stored, edges)
        checking.request = checking.request.replace(history=history)
        if value is not None:
            run_context.part(EntryState).was_paused = bool(state.next) and not self.has_node
        stored.pop("messages", None)
        values = [*history, stored] if history else [state.values]
        reserving = run_context.vaults.reserve(values, run_context.redactors)
        yield from offload_if_large(values, reserving)
        return value

    def _needs_thread(self, value: object, checking: InputCheck) -> Steps[bool]:
        """Whether checking `value` takes the stored thread, which costs a checkpoint read."""
        if _needs_stored_values(value, checking.run_context):
            return True
        if value is None:
            return False
        if not self.has_node or checking.chain.judges:  # guardrails may read the history
            return True
        # A new placeholder must not get a number that the thread already uses.
        numbering = [each for each in checking.chain.removers if each.vault]
        if not numbering:
            return False
        return (yield from offload_if_large(value, _may_find(value, numbering)))

    def _checked(
        self, value: object, checking: InputCheck, guard: InputGuard, skipped: set[str]
    ) -> Steps[object]:
        """`value` after the check, in its own form. State keys in `skipped` are not read."""
        if isinstance(value, Command):
            return (yield from self._checked_command(value, checking, guard, skipped))
        if type(value) is tuple and len(shapes.messages_in(value)) == 1 < len(value):
            # To a graph, ("user", "Hi") is one message. To a model it is two.
            (checked_pair,) = yield from checking.any([value])
            return checked_pair
        if (fields := shapes.fields_of(value)) is None:
            return (yield from _checked_value(value, checking))
        given = {
            key: item for key, item in fields.items() if key not in skipped and holds_text(item)
        }
        checked = yield from self._checked_keys(given, checking, guard)
        is_from_outside = not in_graph(checking.request.config)
        if self.has_node and is_from_outside and isinstance(value, Mapping):
            # Guard nodes trust their own bookkeeping, so a caller may not write it.
            value = {key: item for key, item in value.items() if key != "guard"}
        return shapes.updated(value, checked)

    def _checked_command(
        self, command: Command[str], checking: InputCheck, guard: InputGuard, skipped: set[str]
    ) -> Steps[Command[str]]:
        check = partial(self._checked, checking=checking, guard=guard, skipped=skipped)
        goto = [command.goto] if isinstance(command.goto, str | Send) else [*(command.goto or ())]
        for index, each in enumerate(goto):
            if isinstance(each, Send):
                goto[index] = Send(each.node, (yield from check(each.arg)))
        update = yield from check(command.update)
        resume = yield from _checked_resume(command.resume, checking)
        return replace(command, update=update, goto=goto, resume=resume)

    def _checked_keys(
        self, given: dict[str, object], checking: InputCheck, guard: InputGuard
    ) -> Steps[dict[str, object]]:
        """Check state keys, and keep the originals if the input node must judge them unredacted."""
        node_needs_originals = self.has_node and guard.chain.judges_first
        if not node_needs_originals:
            return (yield from checking.variables(given, of_state=True))
        if messages := shapes.messages_in(given.get("messages") or [], texts_too=True):
            given["messages"] = [_with_id(each) for each in messages]
        checked = yield from checking.variables(given, of_state=True)
        if checking.verdict.ok:
            originals = checking.run_context.part(EntryState).originals
            before = _by_name(given)
            for name, redacted in _by_name(checked).items():
                if redacted is not before[name]:
                    originals[name] = (redacted, before[name])
        return checked


def _resumes(value: object) -> bool:
    """Whether this input continues a run from its checkpoint, rather than starting one."""
    return value is None or isinstance(value, Command)


def _is_called_by_a_node(config: RunnableConfig) -> bool:
    """Whether the graph's input is the work of a node, rather than of the outermost caller."""
    return in_graph(config) or interception.stand_in.get() is not None


def _guard_keys(graph: GuardedGraph, keys: Collection[str]) -> set[str]:
    """Those of `keys` that are the guards' own, and not a user's keys of the same name."""
    return {key for key in keys if isinstance(graph.channels.get(key), Latest)}


def _hold_edges(edges: Edges, run_context: RunContext, context: Context) -> None:
    """Hide the request's values from every tracer and model that is called in `context`."""
    edges.are_held = True
    context.run(mask_tracers, edges.for_tracers)
    interception.install()
    threads.install()
    if interception.stand_in.get() is None:
        context.run(interception.stand_in.set, HidingStandIns(run_context))


def _needs_stored_values(value: object, run_context: RunContext) -> bool:
    """Whether the edges have to learn the thread's values before `value` is checked."""
    if run_context.edges is None:
        return False
    if _resumes(value) or run_context.edges.sealer(str(run_context.thread_id)).holds_withheld:
        return True
    listed = (shapes.fields_of(value) or {}).get("messages") or []
    # A message with an id may be the masked copy of a stored one.
    return any(each.id for each in shapes.messages_in(listed, texts_too=True))


def _learn_input(value: object, request: Request, keys: Collection[str] | None) -> Steps[None]:
    """Note that the user gave the values under `keys`, which no check reads. `None` is all keys."""
    edges = request.run_context.edges
    assert edges is not None
    named = dict(shapes.fields_of(value.update if isinstance(value, Command) else value) or {})
    if keys is not None:
        edges.note({key: named[key] for key in keys if key in named}, Origin.USER)
        return
    messages = shapes.messages_in(named.pop("messages", None) or [], texts_too=True)
    yield from offload_if_large(messages, boundary.learn_conversation(messages, request))
    edges.note([named, value.resume if isinstance(value, Command) else None], Origin.USER)


def _not_left_to_nodes(
    graph: GuardedGraph, guard: InputGuard, config: RunnableConfig
) -> GuardrailList:
    """The guard's redactors, and those of its other guardrails that no node of `graph` runs."""
    run_by_nodes = {
        id(origin_of(guardrail))
        for part in parts_of(graph.nodes)
        if isinstance(part, ChecksInput)
        for guardrail in part.guards_for(config).input.guardrails
    }
    chain = guard.chain
    return chain.subset(
        each
        for each in chain.guardrails
        if each in chain.redactors or id(origin_of(each)) not in run_by_nodes
    )


def _with_id(message: BaseMessage) -> BaseMessage:
    return message if message.id else message.model_copy(update={"id": new_id()})


def _by_name(state: Mapping[str, object]) -> dict[str, object]:
    """The values by key, and the messages by id."""
    messages = shapes.messages_in(state.get("messages") or [])
    return {**state, **{each.id or "": each for each in messages}}


def _may_find(value: object, redactors: Sequence[Redactor]) -> Steps[bool]:
    """Whether one of `redactors` may find something. One that is slow to ask is assumed to."""
    yield from ()  # a generator, so that a large value can be searched off the event loop
    for redactor in redactors:
        if redactor.blocking or redactor.is_async:
            return True
        try:
            if Redaction(redactor).apply(value) is not value:
                return True
        except Exception:  # the check meets the same error, and reports it
            return False
    return False


def _checked_value(value: object, checking: InputCheck) -> Steps[object]:
    """Check an input that has no keys, as that of an `@entrypoint` may be."""
    if not holds_text(value):
        return value
    if isinstance(value, str) or shapes.messages_in(value):
        return (yield from checking.any(value))
    return (yield from checking.data(value, "input"))


def _checked_resume(resume: object, checking: InputCheck) -> Steps[object]:
    """Check a person's answer to an interrupt. A reviewer's edit is kept exactly as written."""
    if edges := checking.run_context.edges:
        edges.note(resume, Origin.USER if checking.request.is_typed else Origin.APPLICATION)
    is_one_word_decision = isinstance(resume, str) and is_decision(resume)
    if is_one_word_decision or not holds_text(resume) or is_decision(resume, ["edit"]):
        return resume
    (redacted,) = (yield from checking.redact([resume])) or [None]
    if is_decision(resume) or redacted is None:
        return redacted
    return (yield from checking.data(redacted, ""))
