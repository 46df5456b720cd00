"""A tool that checks its call, runs the real one out of sight, and reports the checked result."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import Context, copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.messages.tool import tool_call
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.runnables.config import ensure_config, merge_configs
from langchain_core.tools import BaseTool
from langchain_core.tools import tool as as_tool
from langgraph.prebuilt import ToolRuntime
from pydantic import SkipValidation

from langguard.core.answers.answer_rules import Fallback, refusal
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.checks.tool_calls import ToolCalls, check_call, denial, deny, is_fatal, key_of
from langguard.core.edges.disclosure import Disclosure
from langguard.core.edges.ledger import Origin
from langguard.core.errors import ToolBlocked
from langguard.core.inputs.history import History
from langguard.core.inputs.input_check import InputCheck
from langguard.core.request import REQUEST_KEY, Request, configured, request_in
from langguard.core.run import trace
from langguard.core.run.context import RunContext, in_run_context
from langguard.core.run.hidden_call import HiddenCall
from langguard.core.run.invocations import in_request
from langguard.core.support.cache import LruCache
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
from langguard.tools.strangers import objection
from langguard.tools.sub_agents import VisibleGraph

_ALONE = Failure("tool_guard", "make this call on its own, so that it can be reviewed")


@dataclass(frozen=True, eq=False)
class ToolRules:
    """The chains before and after a tool, and what a user is told if a call ends the turn."""

    calls: GuardrailList
    results: GuardrailList | None = None
    fallback: Fallback | None = None
    disclosures: tuple[Disclosure, ...] = ()
    """One for each policy that applies. Each can deny a value, and all must trust a result."""
    parts: tuple["ToolRules", ...] = ()
    _made: LruCache[Any] = field(default_factory=lambda: LruCache(1_000), repr=False)

    @property
    def chains(self) -> list[GuardrailList]:
        return [self.calls, *filter(None, [self.results])]

    def around(self, tool: BaseTool) -> "GuardedTool":
        return self._made.ensure(id(tool), lambda: GuardedTool.around(tool, self))  # type: ignore[no-any-return]

    def inside(self, outer: "ToolRules | None") -> "ToolRules":
        """The rules for a tool that those of an enclosing graph or tool apply to as well."""
        if outer is None or outer is self or self in outer.parts:
            return outer or self
        return self._made.ensure(outer, partial(self._joined, outer))  # type: ignore[no-any-return]

    def _joined(self, outer: "ToolRules") -> "ToolRules":
        calls = [*outer.calls.guardrails, *self.calls.guardrails]
        calls.sort(key=lambda each: each in outer.calls.restorers)  # judges read placeholders
        chains = [each for each in (outer.results, self.results) if each]
        results = dict.fromkeys(each for chain in chains for each in chain.guardrails)
        keeping = self.calls.keeping or outer.calls.keeping
        sinks = [*outer.calls.sinks, *self.calls.sinks]
        disclosures = (*outer.disclosures, *self.disclosures)
        private = Disclosure(private=tuple(name for each in disclosures for name in each.private))
        of_results = keeping and keeping._replace(section="tool_results", disclosure=private)
        return ToolRules(
            self.calls.subset(dict.fromkeys(calls), audit=sinks, keeping=keeping),
            chains[0].subset(results, keeping=of_results) if chains else None,
            self.fallback,
            disclosures,
            (*outer.parts, outer, self),
        )

    def denial(self, call: ToolCall, verdict: Verdict, request: Request) -> ToolMessage:
        message = denial(call, verdict)
        if self.results:  # a guard's own words are no result to judge
            History(self.results, request).remember_passed(message)
        return message

    def shown(self, args: Any, is_edited: bool, request: Request) -> Steps[Any]:
        """Arguments as traces and the thread get them. A reviewer may have written new values."""
        if is_edited and self.results:
            args = (yield from InputCheck(self.results, request).redact_data(args)) or {}
        return request.run_context.conceal(args)

    def has_cleared(self, call: ToolCall, run_context: RunContext) -> bool:
        """Whether `call` was judged before the model's answer was handed back."""
        return (self.calls, key_of(run_context.conceal(call))) in run_context.part(
            ToolCalls
        ).cleared

    def clear(self, call: ToolCall, run_context: RunContext) -> None:
        run_context.part(ToolCalls).cleared.add((self.calls, key_of(run_context.conceal(call))))

    def check(self, call: ToolCall, request: Request) -> Steps[Verdict]:
        if self.has_cleared(call, request.run_context):
            return self.check_approved(call, request)
        return self._checked(self.calls, call, request, reviewed=False)

    def check_approved(self, call: ToolCall, request: Request) -> Steps[Verdict]:
        """The verdict on a call that the judges or a reviewer have passed."""
        return self._checked(self.calls.subset(self.calls.replacers), call, request, reviewed=True)

    def shows_sub_agents(self, tool: str) -> bool:
        """False if a sub-agent's stream could show what is removed from the tool's result."""
        results = self.results
        if results is None or results.keeping is None or results.removers:
            return False
        is_private = any(each.is_private(tool) for each in self.disclosures)
        return not is_private and all(each.finds_orders for each in results.judges)

    def trusts(self, call: ToolCall | None) -> bool:
        return bool(self.disclosures) and all(each.trusts(call) for each in self.disclosures)

    @property
    def trust(self) -> Disclosure | None:
        """The results that every policy trusts."""
        trusts_some = self.disclosures and all(each.trusts_some for each in self.disclosures)
        return Disclosure(trusted_calls=(self.trusts,)) if trusts_some else None

    def _checked(
        self, chain: GuardrailList, call: ToolCall, request: Request, *, reviewed: bool
    ) -> Steps[Verdict]:
        verdict = yield from check_call(chain, call, request)
        edges = request.run_context.edges
        if verdict.outcome == "block" or edges is None or chain.keeping is None:
            return verdict
        final: ToolCall = {**call, "args": verdict.value}
        reviewed |= verdict.outcome == "review"
        if failure := objection(final, request, edges, self.disclosures, reviewed=reviewed):
            return (yield from deny(failure, request.replace(tool_call=final), verdict))
        return verdict


@dataclass(frozen=True)
class InsideTool:
    """Inside a guarded tool, the tools of a sub-agent are guarded too. Its own helpers are not."""

    rules: ToolRules
    namespace: str | None
    others: interception.StandIns | None
    name: str
    is_revealed: bool
    """Whether the developer has named the tool as one that gets real values."""
    hidden: HiddenCall | None = None
    """The tool's call, if the graphs that it runs may be seen outside it."""

    def __call__(self, target: Any) -> Any:
        if not isinstance(target, BaseTool):
            guarded = self.others and self.others(target)
            if self.hidden and is_graph(target) and is_hidden() and not self.only_hides:
                return VisibleGraph(target, guarded, self.hidden)
            return guarded
        nested = ensure_config()["configurable"].get("checkpoint_ns") != self.namespace
        return self.rules.around(target) if nested else None

    def offered(self, tools: Sequence[Any]) -> Sequence[Any]:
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
    def around(cls, given: Any, rules: ToolRules, **fields: Any) -> Self:
        inner = given if isinstance(given, BaseTool) else as_tool(given)
        shared = {name: getattr(inner, name) for name in BaseTool.model_fields}
        return cls(**shared, inner=inner, rules=rules, **fields)

    # `ToolNode` and the providers read the real tool's schema and signature.

    @property
    def func(self) -> Any:
        return getattr(self.inner, "func", None) or getattr(self.inner, "coroutine", None)

    @property
    def args(self) -> dict[str, Any]:
        return self.inner.args

    @property
    def tool_call_schema(self) -> Any:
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

    def _steps(self, tool_input: Any, kwargs: Mapping[str, Any]) -> Steps[Any]:
        given: Any = kwargs.get("config") or {"callbacks": kwargs.get("callbacks")}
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
        self, call: ToolCall, injected: dict[str, Any], in_turn: bool, config: RunnableConfig
    ) -> Steps[Any]:
        rules, task, run_context = self.guards_for(config), Task.of(config), RunContext.of(config)
        run_context.join(*rules.chains)
        request = request_for(call, config).replace(tool=self.inner)
        judged = rules.calls.judges and not rules.has_cleared(call, run_context)
        review = Review.of(config, "tool_call", call["id"] or "") if judged else None
        # One call's decision could not be told apart from another's in the same task.
        crowded = task and review and not task.has_own_input and _has_siblings(request.history)
        made, others, review = call, _tools_beside(task), None if crowded else review
        if (verdict := (yield from review.pending(others)) if review else None) is None:
            verdict = yield from rules.check(call, request)
            if review and verdict.outcome == "review":
                yield from review.ask_about_call(call, verdict)
            if crowded and verdict.outcome == "review":
                verdict = verdict.stopped(_ALONE)
        elif review and verdict.ok:
            call = {**call, "args": verdict.value, "name": review.decision.name or call["name"]}
            if call["name"] != made["name"]:
                return (yield from self._switched(made, call, others[call["name"]], request))
            verdict = yield from rules.check_approved(call, request)
        run_context.part(ToolCalls).screened.add(call["id"])
        if verdict.ok:
            shown = yield from rules.shown(verdict.value, call != made, request)
            to_run: ToolCall = {**call, "args": {**verdict.value, **injected}}
            output = yield from self._run_tool(to_run, shown, rules, request)
            return _noting_edit(output, {**call, "args": shown}) if call != made else output
        if call["id"] is None:
            raise ToolBlocked.of(verdict)
        run_context.audit.blocked |= not in_turn
        if task and is_fatal(verdict) and not in_turn:  # no guard node follows that could refuse
            update = {"messages": [(yield from refusal(verdict, run_context, rules.fallback))]}
            task.invocation.end_with(RunnableLambda(lambda _: update, name="refusal"))
        return rules.denial(call, verdict, request)

    def _switched(self, made: ToolCall, call: ToolCall, node: Any, request: Request) -> Steps[Any]:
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

    def _run_tool(self, call: Any, shown: Any, rules: ToolRules, request: Request) -> Steps[Any]:
        callers = [*request.callers, *request.history]
        known = Request("", documents=request.documents, callers=callers)
        config = configured(request.config, {REQUEST_KEY: known})
        if not (rules.results or rules.calls.restorers):  # there is nothing to hide
            return result_of(self._invoke(call, config, rules, copy_context()))

        def send(event: Any, write: Callable[[Any], None]) -> None:
            event = request.run_context.conceal(event)
            if (edges := request.run_context.edges) and any(
                d.is_private(self.name) for d in rules.disclosures
            ):
                edges.note(event, Origin.PRIVATE)
            write(rules.results.redact_now(event) if rules.results else event)

        def run(config: RunnableConfig) -> Steps[Any]:
            hidden = context.run(HiddenCall, config, send)  # where the run's handlers began
            hidden.context.run(send_tool_progress_through, send)
            result = request.replace(config=config, source="tool")
            result = result.replace(
                is_trusted=rules.trusts(tool_call(name=call["name"], args=shown, id=call["id"]))
            )
            shown_from = hidden if rules.shows_sub_agents(self.name) else None
            invoking = self._invoke(call, hidden.config, rules, hidden.context, shown_from)
            clean = partial(screen_error, chain=rules.results, request=result)
            output = yield from hidden.run(invoking, clean)
            return (yield from screen_result(output, rules.results, result))

        context = copy_context()
        own: Any = {"callbacks": self.callbacks, "tags": self.tags, "metadata": self.metadata}
        about = {"name": self.name, "description": self.description}
        named = {"tool_call_id": call["id"], "name": self.name}
        begin = trace.start(
            merge_configs(config, own), "on_tool_start", about, str(shown), inputs=shown, **named
        )
        return trace.traced(config, "tool", begin.within(context), run, lambda: named)

    def _invoke(
        self,
        call: Any,
        config: RunnableConfig,
        rules: ToolRules,
        context: Context,
        hidden: HiddenCall | None = None,
    ) -> Call:
        outer = interception.stand_in.get()
        guarding, others = getattr(outer, "rules", rules), getattr(outer, "others", outer)
        interception.install()
        namespace = config["configurable"].get("checkpoint_ns")
        is_revealed = any(each.reveals_by_name(self.name) for each in rules.disclosures)
        inside = InsideTool(
            guarding, namespace, others, self.name, is_revealed, hidden if others else None
        )
        context.run(interception.stand_in.set, inside if guarding is rules else outer)
        context.run(interception.exempt.set, self.inner if guarding is rules else None)
        args = {
            name: runtime_under(value, config) if isinstance(value, ToolRuntime) else value
            for name, value in call["args"].items()
        }
        given = args if call["id"] is None else {**call, "args": args, "type": "tool_call"}
        return Call.method(self.inner, "invoke", given, config).within(context)


def runtime_under(runtime: ToolRuntime, config: RunnableConfig) -> ToolRuntime:
    """`runtime` for a tool that runs with `config`, so that it streams where that does."""
    task = Task.of(config)
    writer = task.runtime.stream_writer if task else runtime.stream_writer
    return replace(runtime, config=config, stream_writer=writer)


def request_for(call: ToolCall, config: RunnableConfig) -> Request:
    """What surrounds a call: all that the model was sent if that is known, or else the state."""
    task, request, run_context = Task.of(config), request_in(config), RunContext.of(config)
    history = run_context.prompts.get(key_of(run_context.conceal(call)))
    if task is None:
        return request.replace(history=history or ())
    documents = documents_in({"documents": task.read("documents") or []}) or request.documents
    return request.replace(history=history or task.read("messages") or (), documents=documents)


def _noting_edit(output: Any, call: ToolCall) -> Any:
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


def _tools_beside(task: Task | None) -> dict[str, Any]:
    """By tool, the `ToolNode` that this task is running."""
    name = task.namespace.rpartition("|")[2].partition(":")[0] if task else ""
    node = task.invocation.nodes.get(name) if task else None
    bound = node and getattr(node.bound, "wrapped_node", node.bound)
    return dict.fromkeys(getattr(bound, "tools_by_name", ()), bound)


def _has_siblings(history: Sequence[BaseMessage]) -> bool:
    last = next((message for message in reversed(history) if isinstance(message, AIMessage)), None)
    return last is not None and len(last.tool_calls) > 1
