"""Check a graph's input before it is checkpointed."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel
from langgraph.types import Command, Send

from langguard.core import invocations, shapes, steps, trace
from langguard.core.background import sparing_the_loop
from langguard.core.chain import Chain
from langguard.core.errors import InputBlocked
from langguard.core.guardrail import origin_of
from langguard.core.inputs import InputCheck
from langguard.core.messages import new_id
from langguard.core.record import Record, recorded
from langguard.core.redaction.applying import Redaction
from langguard.core.request import configured, request_in
from langguard.core.steps import Call, Flow, Steps
from langguard.graph import wrapped_nodes
from langguard.graph.answer_nodes import NO_DRAFT, DraftNode, OutputGuardNode
from langguard.graph.input_node import holds_text, refused_input
from langguard.graph.restoring import Restoring
from langguard.graph.state import OWN_KEYS, Latest
from langguard.graph.turn import Entered
from langguard.host.parts import parts_of
from langguard.host.tasks import checkpointer_of, graph_config, in_graph
from langguard.policy.policy import Policies, Policy
from langguard.review.decision import is_decision
from langguard.review.review import stage_of
from langguard.runnables.base import HidesInput
from langguard.runnables.input_guard import InputGuard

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
    return Entry(policies, keep, has_node).around(graph, nodes)


class GuardedGraph(HidesInput):
    """Mixed into a graph's class. Every way of running it goes through `stream` or `astream`."""

    def __init__(
        self, *, entries: tuple["Entry", ...] = (), drawn: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.entries, self.drawn = entries, drawn

    def stream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return steps.stream(self._flow(self.entries, input, config, kwargs))

    def astream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return steps.astream(self._flow(self.entries, input, config, kwargs))

    def bulk_update_state(self, config: RunnableConfig, *args: Any, **kwargs: Any) -> Any:
        return steps.drive(self._update(config, args, kwargs))

    async def abulk_update_state(self, config: RunnableConfig, *args: Any, **kwargs: Any) -> Any:
        return await steps.adrive(self._update(config, args, kwargs))

    def _update(self, config: RunnableConfig, args: Any, kwargs: Any) -> Steps[Any]:
        if not all(entry.has_node for entry in self.entries):
            state = yield Call.method(self, "get_state", config)
            if any(stage_of(each.value) == "input" for each in state.interrupts):
                raise ValueError(
                    "a question is waiting for review, and an update would lose it: resume first, "
                    "or send the update with the decision, as Command(resume=…, update=…)"
                )
        return (yield Call.method(super(), "bulk_update_state", config, *args, **kwargs))

    def get_graph(self, *args: Any, **kwargs: Any) -> Any:
        return self.drawn.get_graph(*args, **kwargs)

    async def aget_graph(self, *args: Any, **kwargs: Any) -> Any:
        return await self.drawn.aget_graph(*args, **kwargs)

    def _flow(
        self,
        entries: tuple["Entry", ...],
        value: Any,
        config: Any,
        kwargs: Any,
    ) -> Flow[None]:
        if entries:
            return entries[0].flow(
                self, value, config, partial(self._flow, entries[1:], kwargs=kwargs)
            )
        call = Call.method(super(), "stream", value, config, **kwargs)
        return steps.each_item(call, lambda chunk: (chunk,))


@cache
def _guarded(cls: Any) -> Any:
    if issubclass(cls, GuardedGraph):
        return cls
    return type("GuardedGraph", (GuardedGraph, cls), {})


@dataclass(frozen=True)
class Entry:
    """What stands before a graph.

    Attributes:
        has_node: Whether a node of the graph checks the input as well, and gives any refusal.
        protects: Whether it is that of `protect`, which knows nothing of the state's keys.
    """

    policies: Policies
    keep: Collection[str]
    has_node: bool = False
    protects: bool = False

    def around(self, graph: Graph, nodes: Mapping[str, Any]) -> Graph:
        attributes = {
            name: value for name, value in vars(graph).items() if name != "__orig_class__"
        }
        own = {
            "entries": (self, *attributes.get("entries", ())),
            "drawn": attributes.get("drawn", graph),
        }
        guarded = _guarded(type(graph))(**attributes | own | {"nodes": dict(nodes)})
        vars(guarded).update({k: v for k, v in attributes.items() if k.startswith("_")})
        return guarded  # type: ignore[no-any-return]

    def flow(
        self, graph: Any, value: Any, given: Any, run: Callable[..., Flow[None]]
    ) -> Flow[None]:

        def guarded(config: RunnableConfig) -> Flow[None]:
            entered = (record := Record.of(config)).part(Entered)
            outermost = entered.restorers is None
            entered.keep.update([self.keep] if isinstance(self.keep, str) else self.keep)
            checked = yield from self._enter(graph, value, config)
            inner = record.share(given or RunnableConfig())
            restoring = Restoring(record, self.holds_answer(value))
            if outermost:
                yield from restoring.open()
            flow = run(checked, inner)
            yield from (
                steps.passed_through(flow, lambda chunk: (restoring(chunk),)) if outermost else flow
            )
            resumes = value is None or isinstance(value, Command)
            if outermost and resumes and not (record.has_run_a_node or record.texts):
                record.paused = True  # there was nothing to resume, which makes no second request

        return recorded(graph_config(graph, given), guarded, alone=True)

    def guards_for(self, config: RunnableConfig) -> Policy:
        return self.policies(config)

    def holds_answer(self, given: Any) -> Callable[[Any], bool]:
        """Whether a state key holds an answer. Under `protect` any may, but the caller's own."""
        filled = {key for key, value in (shapes.fields_of(given) or {}).items() if value}
        supplied = {*filled, *shapes.DOCUMENT_KEYS, "__interrupt__"} - {*shapes.ANSWER_KEYS}
        return lambda key: key not in supplied if self.protects else key == "structured_response"

    def _enter(self, graph: Any, value: Any, config: RunnableConfig) -> Steps[Any]:
        guard, record = self.policies(config).input, Record.of(config)
        entered = record.part(Entered)
        invocations.join_parts(config, graph.nodes, self)
        outputs = (each.output for each in record.guards if isinstance(each, Policy))
        restorers = (restorer for each in outputs for restorer in each.chain.restorers)
        entered.restorers = list(dict.fromkeys([*(entered.restorers or ()), *restorers]))
        entered.chains.append(guard.chain)
        entered.has_node = self.has_node
        if value is None:
            return None
        resumes = isinstance(value, Command)
        chain = _left_by(graph, guard, config) if self.has_node and not resumes else guard.chain
        # No run has started that events could belong to, so the graph's first node sends them.
        request = request_in(configured(config, {trace.LATER: entered.announcements}))
        checking = InputCheck(chain, request, guard.variables)
        checking.in_subgraph = in_graph(config)
        yield from self._recall_thread(graph, value, checking)
        own = {key for key in OWN_KEYS if isinstance(graph.channels.get(key), Latest)}
        checked = yield from self._checked(value, checking, guard, entered.keep | own)
        verdict = checking.verdict
        if self.has_node and not resumes:
            if verdict.ok:
                return checked
            entered.refused = verdict
            return {"messages": [refused_input(verdict)]}
        if not verdict.ok and (resumes or not (self.protects or guard.fallback is not None)):
            raise InputBlocked.of(verdict)
        return (yield from wrapped_nodes.opening(graph, value, checked, verdict, guard, config))

    def _recall_thread(self, graph: Any, value: Any, checking: InputCheck) -> Steps[None]:
        """Read the thread if judges need its history, or if a new placeholder must not be in it."""
        config, record = checking.request.config, checking.record
        if in_graph(config) or record.thread_id is None or not checkpointer_of(graph, config):
            return
        learners = [each for each in checking.chain.redactors if each.vault]
        needed = not self.has_node or checking.chain.judges
        if not (needed or (yield from sparing_the_loop(value, _finds(value, learners)))):
            return
        state = yield Call.method(graph, "get_state", config)
        stored = dict(shapes.fields_of(state.values) or {"value": state.values})
        history = shapes.messages_in(stored.pop("messages", None) or [])
        checking.request = checking.request.replace(history=history)
        record.part(Entered).was_paused = bool(state.next) and not self.has_node
        values = [*history, stored] if history else [state.values]
        yield from sparing_the_loop(values, record.reserve(values))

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
        entered = checking.record.part(Entered)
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


def _left_by(graph: Any, guard: InputGuard, config: RunnableConfig) -> Chain:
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
    is_bare = isinstance(resume, str) and is_decision(resume)
    if is_bare or not holds_text(resume) or is_decision(resume, ["edit"]):
        return resume
    (redacted,) = (yield from checking.redact([resume])) or [None]
    return (
        redacted
        if is_decision(resume) or redacted is None
        else (yield from checking.data(redacted, ""))
    )
