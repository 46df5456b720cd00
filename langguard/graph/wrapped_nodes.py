"""Give a graph with no guard nodes a way to refuse, to ask a reviewer, and to stop."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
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
from langguard.graph.input_node import NOT_RUN
from langguard.graph.turn import EntryState
from langguard.host.parts import is_plain_edge, with_tools
from langguard.host.tasks import Task, checkpointer_of
from langguard.review.review import Review, drop_paused
from langguard.runnables.base import StepRunnable
from langguard.runnables.input_guard import InputGuard
from langguard.tools.guarded_tool import GuardedTool
from langguard.tools.tool_rules import ToolRules

_REFUSAL = "__langguard_refusal__"
_ENDED = "ended"
_CUT_OFF = "this call did not finish, because a safety check ended the turn."


class Around(Protocol):
    """Runs a graph's nodes and routers in place of a plain call."""

    def run_node(self, node: "WrappedNode", value: Any, config: RunnableConfig) -> Steps[Any]: ...

    def run_router(
        self, node: "WrappedNode", router: Runnable[Any, Any], value: Any, config: RunnableConfig
    ) -> Steps[tuple[Any, bool]]:
        """The output, and whether it is a refusal to write in the node's name."""


def opening(
    graph: Any,
    given: Any,
    checked: Any,
    verdict: Verdict,
    guard: InputGuard,
    config: RunnableConfig,
) -> Steps[Any]:
    """The graph's input: what was checked, or in place of a blocked one, its refusal."""
    if verdict.ok:
        return checked
    refusal = yield from answer_rules.refusal(verdict, RunContext.of(config), guard.fallback)
    if START in graph.nodes and refusal_update(graph.channels, refusal) is None:
        raise InputBlocked(verdict.failures, text_of(refusal))
    stopped: dict[str, Any] = {_REFUSAL: refusal, "form": form_of(given)}
    if verdict.outcome == "review" and checkpointer_of(graph, config):
        reasons = [[each.guardrail, each.message] for each in verdict.failures]
        stopped |= {"input": checked, "text": verdict.text, "reasons": reasons}
    return stopped


def form_of(given: Any) -> str | None:
    """An `@entrypoint` gives its refusal in the form of its input."""
    return "text" if isinstance(given, str) else "state" if isinstance(given, Mapping) else None


def refusal_update(channels: Mapping[str, Any], refusal: AIMessage) -> dict[str, Any] | None:
    """Where a state has room for a refusal, if it has any."""
    if "messages" in channels:
        return {"messages": [refusal]}
    key = next((key for key in shapes.ANSWER_KEYS if key in channels), None)
    return None if key is None else {key: text_of(refusal)}


def wrapped(
    nodes: Mapping[str, Any], channels: Mapping[str, Any], around: Around | None = None
) -> dict[str, Any]:
    """Copies of a graph's nodes. `around` runs each in place of a plain call."""
    first = START if START in nodes else next(iter(nodes))
    speaker = next(
        (name for name in ("model", "agent", *nodes) if name in nodes and name != START), first
    )
    result = {}
    for name, node in nodes.items():
        bound = getattr(node.bound, "wrapped_node", node.bound)
        runs = around or getattr(node.bound, "around", None)
        inner = WrappedNode(bound, name, channels, runs, speaker if name == first else None)
        edges = [_UnlessEnded(each, inner, node.writers[0]) for each in node.writers[1:]]
        result[name] = node.copy({"bound": inner, "writers": [*node.writers[:1], *edges]})
    return result


def revealing(nodes: Mapping[str, Any], parts: list[Any]) -> dict[str, Any]:
    """Let the tools that an output guard's `Restore` names have their values as they run."""
    guards = [part.guard for part in parts if hasattr(getattr(part, "guard", None), "rules")]
    restorers = list({id(r): r for g in guards for r in g.chain.restorers if r.tools}.values())
    rules = ToolRules(GuardrailList(restorers))

    def swap(tool: Any) -> Any:
        if not any(each.covers(tool.name) for each in restorers):
            return tool
        if not isinstance(tool, GuardedTool):
            return GuardedTool.cached(tool, rules)
        own = tool.rules
        calls = own.calls.subset(dict.fromkeys([*own.calls.guardrails, *restorers]))
        return tool.model_copy(
            update={"rules": ToolRules(calls, own.results, own.fallback, own.disclosures)}
        )

    return {
        name: node.copy({"bound": with_tools(node.bound, swap)})
        if restorers and isinstance(node.bound, ToolNode)
        else node
        for name, node in nodes.items()
    }


class WrappedNode(StepRunnable):
    """A user's node, which joins the request before it runs.

    Args:
        speaker: For the graph's first step, the node in whose name a blocked input is refused.
    """

    def __init__(
        self,
        node: Any,
        name: str,
        channels: Mapping[str, Any],
        around: Around | None,
        speaker: str | None,
    ) -> None:
        self.wrapped_node, self.name, self.channels = node, name, channels
        self.around, self._speaker = around, speaker

    @property
    def is_workflow(self) -> bool:
        """Whether it is the one node of an `@entrypoint`."""
        return self._speaker == self.name

    def astream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        """Beside guard nodes it does nothing but join, so the node's own stream events remain."""
        entered = RunContext.of(invocations.in_request(config or {})).part(EntryState)
        is_idle = entered.has_node and self.around is None and self.name != START
        return (self.wrapped_node.astream if is_idle else super().astream)(input, config, **kwargs)

    def serve(self, value: Any, config: RunnableConfig) -> Steps[Any]:
        given, config = config, invocations.in_request(config)
        task, opened = Task(config), RunContext.of(config).part(EntryState)
        if not opened.has_node:
            yield from trace.catch_up(config, opened.announcements)
        stopped = isinstance(value, dict) and _REFUSAL in value
        if _ENDED in task.invocation.notes:  # a refusal in one branch has ended them all
            return value[_REFUSAL] if stopped else None
        if self._speaker and opened.was_paused:
            opened.was_paused = False
            yield from drop_paused(config)
            value = value if stopped else _with_calls_closed(value, task.read("messages"))
        if stopped and self.name == START:  # it is hidden from streams, so a real node speaks
            task.invocation.notes[_ENDED, task.namespace] = True
            task.invocation.skip_breakpoints()
            return Command(goto=Send(self._speaker or "", value))
        if stopped:
            value = yield from _reviewed(value, config)
            if isinstance(value, dict) and _REFUSAL in value:
                yield from trace.announce_answer(config, value[_REFUSAL], None)
                return self.refusing(value[_REFUSAL], value["form"], config, is_only_branch=True)
            if not self.is_workflow:  # the input takes the way that it would have taken at once
                value = _with_calls_closed(value, task.read("messages"))
                for writer in task.invocation.nodes[START].writers:
                    yield Call.method(writer, "invoke", value, config)
                task.invocation.notes[_ENDED, task.namespace] = True
                return None
        if self.name == START:
            return value
        if self.around is None:
            return (yield Call.method(self.wrapped_node, "invoke", value, given))
        return (yield from self.around.run_node(self, value, config))

    def refusing(
        self,
        refusal: AIMessage,
        form: str | None,
        config: RunnableConfig,
        done: Sequence[BaseMessage] = (),
        is_only_branch: bool = False,
    ) -> Any:
        """The output with which this node ends the run. `None` if the state has no room for it.

        `done` are the tool calls and results that came before the refusal.
        """
        task = Task(config)
        if self.is_workflow:
            forms = {"text": text_of(refusal), "state": {"messages": [refusal]}, None: refusal}
            return entrypoint.final(value=forms[form], save=task.runtime.previous)
        update = refusal_update(self.channels, refusal)
        if task.invocation.notes.setdefault(_ENDED, task) is not task:
            return update and {}
        task.invocation.skip_breakpoints()
        if update is None or "messages" not in update:
            # The key takes one value in a step, and another branch may be writing it in this one.
            later: Any = Command(goto=Send(self.name or "", {_REFUSAL: update}))
            return update if is_only_branch or update is None else later
        stored = shapes.messages_in(task.read("messages") or [])
        known = {each.id for each in stored} - {None}
        new = [*(each for each in done if each.id not in known and each not in stored), refusal]
        last = stored[-1:]
        new = with_calls_closed([*last, *new], _CUT_OFF)[len(last) :]
        appends = not isinstance(self.channels["messages"], LastValue)
        return {"messages": new if appends else [*stored, *new]}


def _reviewed(stopped: dict[str, Any], config: RunnableConfig) -> Steps[Any]:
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


def _with_calls_closed(value: Any, stored: Any) -> Any:
    """The input of a thread that was paused before its tool calls were answered."""
    named, earlier = shapes.fields_of(value) or {}, shapes.messages_in(stored or [])
    given = shapes.messages_in(named.get("messages") or [], texts_too=True)
    closed = with_calls_closed([*earlier, *given], NOT_RUN)
    if len(closed) == len(earlier) + len(given):
        return value
    return shapes.updated(
        value, {"messages": [m for m in closed if all(m is not e for e in earlier)]}
    )


def _edited(value: Any, old: str, new: str) -> Any:
    """The input with a reviewer's text in place of the one that they were shown."""
    if old == new or isinstance(value, str):
        return new if value == old else value
    if (named := shapes.fields_of(value)) is not None and not shapes.messages_in(value):
        return shapes.updated(value, {key: _edited(item, old, new) for key, item in named.items()})
    before = shapes.messages_in(value, texts_too=True)
    after = [with_text(m, new) if is_question(m) and text_of(m) == old else m for m in before]
    return shapes.spelled_like(value, before, after)


class _UnlessEnded(Runnable[Any, Any]):
    """An edge or a router, which a refusal makes the graph pass over.

    Args:
        update: What writes the node's output to the state.
    """

    def __init__(
        self, edge: Runnable[Any, Any], node: WrappedNode, update: Runnable[Any, Any]
    ) -> None:
        self._edge: Runnable[Any, Any] = edge._edge if isinstance(edge, _UnlessEnded) else edge
        self._node = node
        self._update = update

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return drive(self._follow(input, config or {}))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await adrive(self._follow(input, config or {}))

    def _follow(self, value: Any, config: RunnableConfig) -> Steps[Any]:
        if _has_ended(config):
            return value
        around = self._node.around
        run_context = (
            RunContext.shared(config) if around and not is_plain_edge(self._edge) else None
        )
        if around is None or run_context is None:
            return (yield Call.method(self._edge, "invoke", value, config))
        routing = around.run_router(self._node, self._edge, value, run_context.share(config))
        output, is_refusal = yield from routing
        if is_refusal:
            yield Call.method(self._update, "invoke", output, config)
        return value if is_refusal else output


def _has_ended(config: RunnableConfig | None) -> bool:
    task = Task.running(config or {})  # `update_state` follows edges too, outside any run
    notes = task.invocation.notes if task else {}
    return bool(task and (_ENDED in notes or (_ENDED, task.namespace) in notes))
