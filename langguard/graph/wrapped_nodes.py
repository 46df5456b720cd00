"""Give a graph with no guard nodes a way to refuse, to ask a reviewer, and to stop."""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.channels import LastValue
from langgraph.func import entrypoint
from langgraph.graph import START
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Send

from langguard.core.answers import answer_rules
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.errors import InputBlocked
from langguard.core.redaction.editing import with_text
from langguard.core.run import invocations, trace
from langguard.core.run.context import RunContext
from langguard.core.support import shapes
from langguard.core.support.messages import is_question, text_of, with_calls_closed
from langguard.core.support.steps import Call, Steps, adrive, drive
from langguard.core.verdict import Failure, Verdict
from langguard.graph.guarded_graph import GuardedGraph
from langguard.graph.input_node import NOT_RUN
from langguard.graph.state import Update
from langguard.graph.turn import EntryState
from langguard.guardrails.restore import Restore
from langguard.host.parts import is_plain_edge, with_tools
from langguard.host.tasks import Task, checkpointer_of
from langguard.review.review import Review, drop_paused
from langguard.runnables.base import StepRunnable
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard
from langguard.tools.guarded_tool import GuardedTool
from langguard.tools.tool_rules import ToolRules

if TYPE_CHECKING:
    from langgraph.pregel._read import PregelNode

Form = Literal["text", "state"] | None

_REFUSAL = "__langguard_refusal__"
"""The key that marks a node's input as a refusal to write, rather than work to do."""
_ENDED = "ended"
"""In a run's notes: alone, no node runs any more; with a namespace, that task follows no edge."""
_CUT_OFF = "this call did not finish, because a safety check ended the turn."


class NodeRunner(Protocol):
    """Runs a graph's nodes and routers in place of a plain call."""

    def run_node(
        self, node: "WrappedNode", value: object, config: RunnableConfig
    ) -> Steps[object]: ...

    def run_router(
        self, node: "WrappedNode", router: object, value: object, config: RunnableConfig
    ) -> Steps[tuple[object, bool]]:
        """The output, and whether it is a refusal to write in the node's name."""


@runtime_checkable
class WrapsNode(Protocol):
    """Stands in a compiled graph in place of a user's node.

    The layers below `graph` cannot import this, and read the two attributes by name.
    """

    wrapped_node: Runnable[Any, Any]
    """The user's own node."""
    around: NodeRunner | None
    """What runs it, if the graph is protected."""


def stopped_input(
    graph: GuardedGraph,
    *,
    given: object,
    checked: object,
    verdict: Verdict,
    guard: InputGuard,
    config: RunnableConfig,
) -> Steps[Update]:
    """What the graph is run with in place of a blocked input, so that it refuses or asks."""
    refusal = yield from answer_rules.refusal(verdict, RunContext.of(config), guard.fallback)
    if START in graph.nodes and refusal_update(graph.channels, refusal) is None:
        raise InputBlocked(verdict.failures, text_of(refusal))
    stopped: Update = {_REFUSAL: refusal, "form": form_of(given)}
    if verdict.outcome == "review" and checkpointer_of(graph, config):
        reasons = [[each.guardrail, each.message] for each in verdict.failures]
        stopped |= {"input": checked, "text": verdict.text, "reasons": reasons}
    return stopped


def form_of(given: object) -> Form:
    """An `@entrypoint` gives its refusal in the form of its input."""
    if isinstance(given, str):
        return "text"
    return "state" if isinstance(given, Mapping) else None


def refusal_update(channels: Mapping[str, object], refusal: AIMessage) -> Update | None:
    """The update that writes a refusal. `None` if the state has no key for one."""
    if "messages" in channels:
        return {"messages": [refusal]}
    key = next((key for key in shapes.ANSWER_KEYS if key in channels), None)
    return None if key is None else {key: text_of(refusal)}


def wrapped(
    nodes: Mapping[str, "PregelNode"],
    channels: Mapping[str, object],
    around: NodeRunner | None = None,
) -> dict[str, "PregelNode"]:
    """Copies of a graph's nodes. `around` runs each in place of a plain call."""
    first = START if START in nodes else next(iter(nodes))
    speaker = next(
        (name for name in ("model", "agent", *nodes) if name in nodes and name != START), first
    )
    result = {}
    for name, node in nodes.items():
        bound = node.bound
        runner = around
        if isinstance(bound, WrapsNode):
            runner = around or bound.around
            bound = bound.wrapped_node
        inner = WrappedNode(
            bound, name, channels, around=runner, speaker=speaker if name == first else None
        )
        # A node's first writer updates the state, and the others are its edges and routers.
        edges = [_UnlessEnded(each, inner, node.writers[0]) for each in node.writers[1:]]
        result[name] = node.copy({"bound": inner, "writers": [*node.writers[:1], *edges]})
    return result


def revealing(
    nodes: Mapping[str, "PregelNode"], parts: Sequence[object]
) -> dict[str, "PregelNode"]:
    """Let the tools that an output guard's `Restore` names have their values as they run."""
    guards = (getattr(part, "guard", None) for part in parts)
    by_identity = {
        id(restorer): restorer
        for guard in guards
        if isinstance(guard, OutputGuard)
        for restorer in guard.chain.restorers
        if isinstance(restorer, Restore) and restorer.tools
    }
    restorers = list(by_identity.values())
    rules = ToolRules(GuardrailList(restorers))

    def swap(tool: BaseTool) -> BaseTool:
        if not any(each.covers(tool.name) for each in restorers):
            return tool
        if not isinstance(tool, GuardedTool):
            return GuardedTool.cached(tool, rules)
        own = tool.rules
        calls = own.calls.subset(dict.fromkeys([*own.calls.guardrails, *restorers]))
        return tool.model_copy(
            update={"rules": ToolRules(calls, own.results, own.fallback, own.disclosures)}
        )

    result = dict(nodes)
    for name, node in nodes.items():
        if restorers and isinstance(node.bound, ToolNode):
            result[name] = node.copy({"bound": with_tools(node.bound, swap)})
    return result


class WrappedNode(StepRunnable):
    """A `WrapsNode` that ties a user's node to the request, and skips it after a refusal.

    Args:
        speaker: For the graph's first step, the node in whose name a blocked input is refused.
    """

    def __init__(
        self,
        node: Runnable[Any, Any],
        name: str,
        channels: Mapping[str, object],
        *,
        around: NodeRunner | None,
        speaker: str | None,
    ) -> None:
        self.wrapped_node = node
        self.name = name
        self.channels = channels
        self.around = around
        self._speaker = speaker

    @property
    def is_workflow(self) -> bool:
        """Whether it is the one node of an `@entrypoint`."""
        return self._speaker == self.name

    def astream(
        self, input: object, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[object]:
        """If guard nodes do the refusing, stream the user's node itself, to keep its events."""
        entered = RunContext.of(invocations.in_request(config or {})).part(EntryState)
        if entered.has_node and self.around is None and self.name != START:
            return self.wrapped_node.astream(input, config, **kwargs)
        return super().astream(input, config, **kwargs)

    def serve(self, value: object, config: RunnableConfig) -> Steps[object]:
        given = config
        config = invocations.in_request(config)
        task = Task(config)
        entered = RunContext.of(config).part(EntryState)
        if not entered.has_node:
            yield from trace.catch_up(config, entered.announcements)
        stopped = _as_stopped(value)
        if _ENDED in task.invocation.notes:  # a refusal in one branch has ended them all
            return stopped[_REFUSAL] if stopped else None
        if self._speaker and entered.was_paused:  # new input has come instead of a resume
            entered.was_paused = False
            yield from drop_paused(config)
            if not stopped:
                value = _with_calls_closed(value, task.read("messages"))
        if stopped and self.name == START:  # streams hide START, so a real node gives the refusal
            task.invocation.notes[_ENDED, task.namespace] = True
            task.invocation.skip_breakpoints()
            return Command(goto=Send(self._speaker or "", value))
        if stopped:
            value = yield from _reviewed(stopped, config)
            if refused := _as_stopped(value):
                refusal = refused[_REFUSAL]
                yield from trace.announce_answer(config, refusal, None)
                return self.refusing(refusal, refused["form"], config, is_only_branch=True)
            if not self.is_workflow:
                yield from _start_with(value, task, config)
                return None
        if self.name == START:
            return value
        if self.around is None:
            return (yield Call.method(self.wrapped_node, "invoke", value, given))
        return (yield from self.around.run_node(self, value, config))

    def refusing(
        self,
        refusal: AIMessage,
        form: Form,
        config: RunnableConfig,
        done: Sequence[BaseMessage] = (),
        is_only_branch: bool = False,
    ) -> object:
        """The output with which this node ends the run. `None` if the state has no room for it.

        `done` are the tool calls and results that came before the refusal.
        """
        task = Task(config)
        if self.is_workflow:
            forms = {"text": text_of(refusal), "state": {"messages": [refusal]}, None: refusal}
            return entrypoint.final(value=forms[form], save=task.runtime.previous)
        update = refusal_update(self.channels, refusal)
        another_branch_refused = task.invocation.notes.setdefault(_ENDED, task) is not task
        if another_branch_refused:
            return None if update is None else {}
        task.invocation.skip_breakpoints()
        if update is None:
            return None
        if "messages" in update:
            return {"messages": self._messages_ending_in(refusal, done, task)}
        if is_only_branch:
            return update
        # The key takes one value in a step, and another branch may be writing it in this one.
        return Command(goto=Send(self.name or "", {_REFUSAL: update}))

    def _messages_ending_in(
        self, refusal: AIMessage, done: Sequence[BaseMessage], task: Task
    ) -> list[BaseMessage]:
        """What to write to `messages`, so that every tool call has a result before the refusal."""
        stored = shapes.messages_in(task.read("messages") or [])
        known = {each.id for each in stored} - {None}
        new = [*(each for each in done if each.id not in known and each not in stored), refusal]
        last = stored[-1:]
        new = with_calls_closed([*last, *new], _CUT_OFF)[len(last) :]
        appends = not isinstance(self.channels["messages"], LastValue)
        return new if appends else [*stored, *new]


def _as_stopped(value: object) -> Update | None:
    """`value`, if it carries a refusal in place of a node's input."""
    return value if isinstance(value, dict) and _REFUSAL in value else None


def _start_with(value: object, task: Task, config: RunnableConfig) -> Steps[None]:
    """Send an input that a reviewer has passed along the edges from START."""
    value = _with_calls_closed(value, task.read("messages"))
    for writer in task.invocation.nodes[START].writers:
        yield Call.method(writer, "invoke", value, config)
    task.invocation.notes[_ENDED, task.namespace] = True


def _reviewed(stopped: Update, config: RunnableConfig) -> Steps[object]:
    """The input if a reviewer passes it, and otherwise `stopped`."""
    review = Review.of(config, "input") if "reasons" in stopped else None
    if review is None:
        return stopped
    if (verdict := (yield from review.pending())) is None:
        failures = tuple(Failure(name, why, "review") for name, why in stopped["reasons"])
        doubt = Verdict("review", stopped["text"], failures=failures)
        yield from review.ask("input", doubt, {"text": doubt.text})
    assert verdict is not None
    RunContext.of(config).audit.blocked = not verdict.ok
    if verdict.ok:
        return _edited(stopped["input"], stopped["text"], verdict.text)
    said = review.decision.message
    return {**stopped, _REFUSAL: with_text(stopped[_REFUSAL], said)} if said else stopped


def _with_calls_closed(value: object, stored: object) -> object:
    """The input, with a result for each tool call that the paused thread left unanswered."""
    named = shapes.fields_of(value) or {}
    earlier = shapes.messages_in(stored or [])
    given = shapes.messages_in(named.get("messages") or [], texts_too=True)
    closed = with_calls_closed([*earlier, *given], NOT_RUN)
    if len(closed) == len(earlier) + len(given):
        return value
    return shapes.updated(
        value, {"messages": [m for m in closed if all(m is not e for e in earlier)]}
    )


def _edited(value: object, old: str, new: str) -> object:
    """The input with a reviewer's text in place of the one that they were shown."""
    if old == new or isinstance(value, str):
        return new if value == old else value
    if (named := shapes.fields_of(value)) is not None and not shapes.messages_in(value):
        return shapes.updated(value, {key: _edited(item, old, new) for key, item in named.items()})
    before = shapes.messages_in(value, texts_too=True)
    after = [with_text(m, new) if is_question(m) and text_of(m) == old else m for m in before]
    return shapes.spelled_like(value, before, after)


class _UnlessEnded(Runnable[object, object]):
    """An edge or a router, which a refusal makes the graph pass over.

    Args:
        update: What writes the node's output to the state.
    """

    def __init__(
        self, edge: Runnable[object, object], node: WrappedNode, update: Runnable[object, object]
    ) -> None:
        if isinstance(edge, _UnlessEnded):
            edge = edge._edge
        self._edge: Runnable[object, object] = edge
        self._node = node
        self._update = update

    def invoke(
        self, input: object, config: RunnableConfig | None = None, **kwargs: object
    ) -> object:
        return drive(self._follow(input, config or {}))

    async def ainvoke(
        self, input: object, config: RunnableConfig | None = None, **kwargs: object
    ) -> object:
        return await adrive(self._follow(input, config or {}))

    def _follow(self, value: object, config: RunnableConfig) -> Steps[object]:
        if _has_ended(config):
            return value
        around = self._node.around
        needs_guard = around is not None and not is_plain_edge(self._edge)
        run_context = RunContext.shared(config) if needs_guard else None
        if around is None or run_context is None:
            return (yield Call.method(self._edge, "invoke", value, config))
        routing = around.run_router(self._node, self._edge, value, run_context.share(config))
        output, is_refusal = yield from routing
        if is_refusal:
            yield Call.method(self._update, "invoke", output, config)
        return value if is_refusal else output


def _has_ended(config: RunnableConfig | None) -> bool:
    task = Task.running(config or {})  # `update_state` follows edges too, outside any run
    if task is None:
        return False
    notes = task.invocation.notes
    return _ENDED in notes or (_ENDED, task.namespace) in notes
