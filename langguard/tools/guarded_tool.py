"""A tool that checks its call, runs the real one out of sight, and reports the checked result."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import Context, copy_context
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.messages.tool import tool_call
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.runnables.config import ensure_config, merge_configs
from langchain_core.tools import ArgsSchema, BaseTool
from langchain_core.tools import tool as as_tool
from langgraph.prebuilt import ToolRuntime
from pydantic import SkipValidation

from langguard.core.answers.answer_rules import refusal
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.checks.tool_calls import ToolCalls, denial, is_fatal, key_of
from langguard.core.edges.ledger import Origin
from langguard.core.errors import ToolBlocked
from langguard.core.request import REQUEST_KEY, Request, configured, request_in
from langguard.core.run import trace
from langguard.core.run.context import RunContext, in_run_context
from langguard.core.run.hidden_call import HiddenCall
from langguard.core.run.invocations import in_request
from langguard.core.support.messages import as_json
from langguard.core.support.shapes import documents_in
from langguard.core.support.steps import Call, Steps, adrive, drive, result_of
from langguard.core.verdict import Failure, Verdict
from langguard.host import interception
from langguard.host.callbacks import is_hidden
from langguard.host.parts import written_by_model
from langguard.host.tasks import Task, is_graph, send_tool_progress_through
from langguard.review.review import Review
from langguard.tools.results import screen_error, screen_result
from langguard.tools.sub_agents import VisibleGraph
from langguard.tools.tool_rules import ToolRules

T = TypeVar("T")

_ALONE = Failure("tool_guard", "make this call on its own, so that it can be reviewed")


@dataclass(frozen=True)
class InsideTool:
    """Chooses the stand-ins for what a guarded tool calls while it runs.

    The tools of a sub-agent are guarded too. Tools that the tool's own code calls are not.
    """

    rules: ToolRules
    namespace: str | None
    """The checkpoint namespace of the tool's own task. A sub-agent has another."""
    others: interception.StandIns | None
    """The enclosing node's stand-ins, which serve for all but tools."""
    name: str
    is_revealed: bool
    """Whether the developer has named the tool as one that gets real values."""
    hidden: HiddenCall | None = None
    """The tool's call, if the graphs that it runs may be seen outside it."""

    def __call__(self, target: object) -> object:
        if not isinstance(target, BaseTool):
            guarded = self.others and self.others(target)
            if self.hidden and is_graph(target) and is_hidden() and not self.only_hides:
                return VisibleGraph(target, guarded, self.hidden)
            return guarded
        nested = ensure_config()["configurable"].get("checkpoint_ns") != self.namespace
        return GuardedTool.cached(target, self.rules) if nested else None

    def offered(self, tools: Sequence[T]) -> Sequence[T]:
        return self.others.offered(tools) if self.others else tools

    def check_request(self, body: bytes, caller: str | None = None) -> None:
        if self.others and not self.is_revealed:
            self.others.check_request(body, self.name)

    @property
    def only_hides(self) -> bool:
        return self.others is not None and self.others.only_hides


class GuardedTool(BaseTool, interception.AlreadyGuards):
    """Made by `ToolGuard.wrap`, `GuardMiddleware` and `protect`."""

    inner: SkipValidation[BaseTool]
    rules: SkipValidation[ToolRules]

    @classmethod
    def around(
        cls, given: BaseTool | Callable[..., object], rules: ToolRules, **fields: Any
    ) -> Self:
        inner = given if isinstance(given, BaseTool) else as_tool(given)
        shared = {name: getattr(inner, name) for name in BaseTool.model_fields}
        return cls(**shared, inner=inner, rules=rules, **fields)

    @staticmethod
    def cached(tool: BaseTool, rules: ToolRules) -> BaseTool:
        """As `around`, but each tool is wrapped only once for the same rules."""
        return rules.guarded_tools.ensure(id(tool), lambda: GuardedTool.around(tool, rules))

    # `ToolNode` and the providers read the real tool's schema and signature.

    @property
    def func(self) -> Callable[..., object] | None:
        return getattr(self.inner, "func", None) or getattr(self.inner, "coroutine", None)

    @property
    def args(self) -> dict[str, Any]:
        return self.inner.args

    @property
    def tool_call_schema(self) -> ArgsSchema:
        return self.inner.tool_call_schema

    def get_input_schema(self, config: RunnableConfig | None = None) -> Any:
        return self.inner.get_input_schema(config)

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a guarded tool runs through `run`")

    def run(self, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        return drive(self._steps(tool_input, kwargs))

    async def arun(self, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        return await adrive(self._steps(tool_input, kwargs))

    def guards_for(self, config: RunnableConfig) -> ToolRules:
        return self.rules

    def call_chain(self, tool: str, config: RunnableConfig) -> GuardrailList | None:
        return self.guards_for(config).calls if tool == self.name else None

    def _steps(self, tool_input: object, kwargs: Mapping[str, Any]) -> Steps[object]:
        given = kwargs.get("config") or RunnableConfig(callbacks=kwargs.get("callbacks"))
        config = ensure_config(given)
        if not isinstance(tool_input, Mapping):
            tool_input = {next(iter(self.args), "input"): tool_input}
        args = written_by_model(self.inner, tool_input)
        injected = {name: value for name, value in tool_input.items() if name not in args}
        call = ToolCall(name=self.name, args=args, id=kwargs.get("tool_call_id"))
        in_turn = _in_turn(Task.of(config))
        config = in_request(config) if in_turn else config
        return in_run_context(config, partial(self._guarded, call, injected, in_turn))

    def _guarded(
        self, call: ToolCall, injected: dict[str, object], in_turn: bool, config: RunnableConfig
    ) -> Steps[object]:
        """Check the call, or take a reviewer's decision on it. Then run the tool, or deny it."""
        rules = self.guards_for(config)
        task = Task.of(config)
        run_context = RunContext.of(config)
        run_context.join(*rules.chains)
        request = request_for(call, config).replace(tool=self.inner)
        needs_judging = rules.calls.judges and not rules.has_cleared(call, run_context)
        review = Review.of(config, "tool_call", call["id"] or "") if needs_judging else None
        # One call's decision could not be told apart from another's in the same task.
        shares_task = task and review and not task.has_own_input and _has_siblings(request.history)
        if shares_task:
            review = None
        made = call
        others = _tools_beside(task)
        verdict = (yield from review.pending(others)) if review else None
        if verdict is None:
            verdict = yield from rules.check(call, request)
            if review and verdict.outcome == "review":
                yield from review.ask_about_call(call, verdict)
            if shares_task and verdict.outcome == "review":
                verdict = verdict.stopped(_ALONE)
        elif review and verdict.ok:
            call = {**call, "args": verdict.value, "name": review.decision.name or call["name"]}
            if call["name"] != made["name"]:
                return (yield from self._switched(made, call, others[call["name"]], request))
            verdict = yield from rules.check_approved(call, request)
        run_context.part(ToolCalls).screened.add(call["id"])
        if not verdict.ok:
            return (yield from _denied(call, verdict, rules, request, in_turn=in_turn))
        is_edited = call != made
        shown = yield from rules.shown(verdict.value, is_edited, request)
        to_run: ToolCall = {**call, "args": {**verdict.value, **injected}}
        output = yield from self._run_tool(to_run, shown, rules, request)
        return _noting_edit(output, {**call, "args": shown}) if is_edited else output

    def _switched(
        self, made: ToolCall, call: ToolCall, node: object, request: Request
    ) -> Steps[object]:
        """Run the tool that a reviewer chose instead, unless the guard denies that one outright."""
        rules = self.guards_for(request.config)
        verdict = yield from rules.check(call, request)
        if verdict.outcome == "block":
            return denial(made, verdict)
        rules.clear(call, request.run_context)
        given = [{**call, "args": verdict.value, "type": "tool_call"}]
        output = yield Call.method(node, "invoke", given, request.config)
        result = output["messages"] if isinstance(output, dict) else output
        shown = yield from rules.shown(call["args"], True, request)
        return _noting_edit(result[0], {**call, "args": shown}) if len(result) == 1 else result

    def _run_tool(
        self, call: ToolCall, shown: dict[str, Any], rules: ToolRules, request: Request
    ) -> Steps[object]:
        """Run the real tool, and check its result. Traces get `shown` as its arguments."""
        callers = [*request.callers, *request.history]
        known = Request("", documents=request.documents, callers=callers)
        config = configured(request.config, {REQUEST_KEY: known})
        if not (rules.results or rules.calls.restorers):  # there is nothing to hide
            return result_of(self._invoke(call, config, rules, copy_context()))

        def send(event: object, write: Callable[[object], None]) -> None:
            event = request.run_context.conceal(event)
            edges = request.run_context.edges
            if edges and any(each.is_private(self.name) for each in rules.disclosures):
                edges.note(event, Origin.PRIVATE)
            write(rules.results.redact_now(event) if rules.results else event)

        def run(config: RunnableConfig) -> Steps[object]:
            hidden = context.run(HiddenCall, config, send)  # where the run's handlers began
            hidden.context.run(send_tool_progress_through, send)
            is_trusted = rules.trusts(tool_call(name=call["name"], args=shown, id=call["id"]))
            result = request.replace(config=config, source="tool", is_trusted=is_trusted)
            shown_from = hidden if rules.shows_sub_agents(self.name) else None
            invoking = self._invoke(call, hidden.config, rules, hidden.context, shown_from)
            clean = partial(screen_error, chain=rules.results, request=result)
            output = yield from hidden.run(invoking, clean)
            return (yield from screen_result(output, rules.results, result))

        context = copy_context()
        own = RunnableConfig(
            callbacks=self.callbacks, tags=self.tags or [], metadata=self.metadata or {}
        )
        about = {"name": self.name, "description": self.description}
        named = {"tool_call_id": call["id"], "name": self.name}
        begin = trace.start(
            merge_configs(config, own), "on_tool_start", about, str(shown), inputs=shown, **named
        )
        return trace.traced(config, "tool", begin.within(context), run, lambda: named)

    def _invoke(
        self,
        call: ToolCall,
        config: RunnableConfig,
        rules: ToolRules,
        context: Context,
        hidden: HiddenCall | None = None,
    ) -> Call:
        """The call of the real tool, in a `context` that intercepts what the tool calls in turn."""
        outer = interception.stand_in.get()
        guarding = getattr(outer, "rules", rules)
        others = getattr(outer, "others", outer)
        interception.install()
        namespace = config["configurable"].get("checkpoint_ns")
        is_revealed = any(each.reveals_by_name(self.name) for each in rules.disclosures)
        inside = InsideTool(
            rules=guarding,
            namespace=namespace,
            others=others,
            name=self.name,
            is_revealed=is_revealed,
            hidden=hidden if others else None,
        )
        context.run(interception.stand_in.set, inside if guarding is rules else outer)
        context.run(interception.exempt.set, self.inner if guarding is rules else None)
        args = {
            name: runtime_under(value, config) if isinstance(value, ToolRuntime) else value
            for name, value in call["args"].items()
        }
        given = args if call["id"] is None else {**call, "args": args, "type": "tool_call"}
        return Call.method(self.inner, "invoke", given, config).within(context)


def _denied(
    call: ToolCall, verdict: Verdict, rules: ToolRules, request: Request, *, in_turn: bool
) -> Steps[ToolMessage]:
    """Tell the model why its call did not run. A call that no model made raises instead."""
    if call["id"] is None:
        raise ToolBlocked.of(verdict)
    if not in_turn:  # no guard node follows that could refuse
        run_context = request.run_context
        run_context.audit.blocked = True
        if is_fatal(verdict) and (task := Task.of(request.config)):
            update = {"messages": [(yield from refusal(verdict, run_context, rules.fallback))]}
            task.invocation.end_with(RunnableLambda(lambda _: update, name="refusal"))
    return rules.denial(call, verdict, request)


def runtime_under(runtime: ToolRuntime, config: RunnableConfig) -> ToolRuntime:
    """`runtime` for a tool that runs with `config`, so that it streams where that does."""
    task = Task.of(config)
    writer = task.runtime.stream_writer if task else runtime.stream_writer
    return replace(runtime, config=config, stream_writer=writer)


def request_for(call: ToolCall, config: RunnableConfig) -> Request:
    """What surrounds a call: all that the model was sent if that is known, or else the state."""
    task = Task.of(config)
    request = request_in(config)
    run_context = RunContext.of(config)
    history = run_context.prompts.get(key_of(run_context.conceal(call)))
    if task is None:
        return request.replace(history=history or ())
    documents = documents_in({"documents": task.read("documents") or []}) or request.documents
    return request.replace(history=history or task.read("messages") or (), documents=documents)


def _noting_edit(output: object, call: ToolCall) -> object:
    """The history has the call as the model made it, so the model must be told what ran."""
    if not isinstance(output, ToolMessage):
        return output
    note = f"After review, {call['name']} ran with {as_json(call['args'])}.\n"
    content = output.content
    noted = (
        note + content if isinstance(content, str) else [{"type": "text", "text": note}, *content]
    )
    return output.model_copy(update={"content": noted})


def _in_turn(task: Task | None) -> bool:
    """Whether guard nodes or the middleware have a turn open that this call is part of."""
    state = task and task.read("guard")
    return isinstance(state, dict) and "draft" in state and not state["record"]["outcome"]


def _tools_beside(task: Task | None) -> dict[str, object]:
    """By tool, the `ToolNode` that this task is running."""
    name = task.namespace.rpartition("|")[2].partition(":")[0] if task else ""
    node = task.invocation.nodes.get(name) if task else None
    bound = node and getattr(node.bound, "wrapped_node", node.bound)
    return dict.fromkeys(getattr(bound, "tools_by_name", ()), bound)


def _has_siblings(history: Sequence[BaseMessage]) -> bool:
    last = next((message for message in reversed(history) if isinstance(message, AIMessage)), None)
    return last is not None and len(last.tool_calls) > 1
