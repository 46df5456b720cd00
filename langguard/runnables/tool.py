"""A tool that checks its call, runs the real one out of sight, and reports the checked result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config, merge_configs
from langchain_core.tools import BaseTool
from langchain_core.tools import tool as as_tool
from langgraph.prebuilt import ToolRuntime
from pydantic import SkipValidation

from langguard.core import trace
from langguard.core.chain import Chain
from langguard.core.errors import ToolBlocked
from langguard.core.hidden import filter_writer, hide
from langguard.core.messages import as_json
from langguard.core.request import Request
from langguard.core.run import Run, recorded
from langguard.core.scrub import is_interrupt
from langguard.core.steps import Call, Steps, adrive, drive
from langguard.core.verdict import Failure, Verdict
from langguard.runnables.models import silenced
from langguard.runnables.review import Review
from langguard.runnables.tool_guard import check_call
from langguard.runnables.tool_results import screen_error, screen_result


@dataclass(frozen=True)
class ToolRules:
    calls: Chain
    results: Chain | None = None

    def shown(self, event: Any) -> Any:
        """What a tool's own progress event may show."""
        return self.results.redact_now(event) if self.results else event


def denial(call: ToolCall, verdict: Verdict) -> ToolMessage:
    """The answer to a denied call. Without one, providers refuse the next turn."""
    reasons = "; ".join(failure.message for failure in verdict.failures)
    note: dict[str, Any] = {"status": "blocked"}
    if any(failure.outcome == "fatal" for failure in verdict.failures):
        note["reply"] = verdict.reply
        note["failures"] = [[each.guardrail, each.message] for each in verdict.failures]
    if any(check.label == "reject" for check in verdict.checks):
        reasons = f"a reviewer rejected it. {verdict.reply}"
    return ToolMessage(
        f"Error: this call was denied and did not run: {reasons}",
        tool_call_id=call["id"],
        name=call["name"],
        status="error",
        response_metadata={"langguard": note},
    )


def read_state(config: RunnableConfig, key: str) -> Any:
    """A key of the enclosing graph's state, if there is a graph and it has that key."""
    read = config["configurable"].get("__pregel_read")
    try:
        return read and read(key)
    except KeyError:
        return None


class GuardedTool(BaseTool):
    """Made by `ToolGuard.wrap` and by `GuardMiddleware`."""

    inner: SkipValidation[BaseTool]
    rules: SkipValidation[ToolRules]

    @classmethod
    def around(cls, given: Any, rules: ToolRules) -> "GuardedTool":
        inner = given if isinstance(given, BaseTool) else as_tool(given)
        shared = {name: getattr(inner, name) for name in BaseTool.model_fields}
        return cls.model_construct(**shared, inner=silenced(inner, []), rules=rules)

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

    def _steps(self, tool_input: Any, kwargs: Mapping[str, Any]) -> Steps[Any]:
        given: Any = kwargs.get("config") or {"callbacks": kwargs.get("callbacks")}
        config = ensure_config(given)
        if not isinstance(tool_input, Mapping):
            tool_input = {next(iter(self.args), "input"): tool_input}
        args = self.inner._filter_injected_args(dict(tool_input))
        injected = {name: value for name, value in tool_input.items() if name not in args}
        call = ToolCall(name=self.name, args=args, id=kwargs.get("tool_call_id"))
        if (run := turn_in(config)) is not None:
            return self._guarded(call, injected, config, run, in_turn=True)
        return recorded(
            config, lambda run: self._guarded(call, injected, config, run, in_turn=False)
        )

    def _guarded(
        self,
        call: ToolCall,
        injected: dict[str, Any],
        config: RunnableConfig,
        run: Run,
        in_turn: bool,
    ) -> Steps[Any]:
        history = read_state(config, "messages") or ()
        request = Request("", history=history, config=config)
        chain = self.rules.calls
        review = Review.of(config, "tool_call", call["id"] or "") if chain.judges else None
        # One call's decision could not be told apart from another's in the same task.
        crowded = review is not None and _shares_its_task(config, history)
        verdict, reviewed = yield from _decide(
            chain, call, request, run, None if crowded else review
        )
        if crowded and verdict.outcome == "review":
            advice = Failure("tool_guard", "make this call on its own, so that it can be reviewed")
            verdict = replace(verdict, failures=(*verdict.failures, advice))
        if verdict.ok:
            shown = yield from chain.conceal(verdict.value, run)
            output = yield from self._traced(
                {**call, "args": verdict.value}, shown, injected, request, run
            )
            if reviewed and shown != call["args"] and isinstance(output, ToolMessage):
                output = _noting_edit(output, shown)
        elif call["id"] is None:
            raise ToolBlocked.of(verdict)
        else:
            output = denial(call, verdict)
            run.blocked |= not in_turn
            runtime = config["configurable"].get("__pregel_runtime")
            if "reply" in output.response_metadata["langguard"] and runtime and not in_turn:
                # No guard node follows that could answer, so the graph is stopped after this step.
                runtime.control.request_drain(str(ToolBlocked.of(verdict)))
        run.screened.add(call["id"])
        if review and reviewed:
            yield from review.close()
        return output

    def _traced(
        self, call: Any, shown: Any, injected: dict[str, Any], request: Request, run: Run
    ) -> Steps[Any]:
        own: Any = {"callbacks": self.callbacks, "tags": self.tags, "metadata": self.metadata}
        hidden, context = hide(request.config)
        config = merge_configs(request.config, own)
        filter_writer(hidden, lambda event, write: write(self.rules.shown(event)))
        for name, value in injected.items():
            if isinstance(value, ToolRuntime):
                runtime = hidden["configurable"].get("__pregel_runtime", value)
                injected[name] = replace(value, config=hidden, stream_writer=runtime.stream_writer)
        args = {**call["args"], **injected}
        tool_input = args if call["id"] is None else {**call, "args": args, "type": "tool_call"}
        about = {"name": self.name, "description": self.description}
        manager = yield trace.start(
            config, "on_tool_start", about, str(shown), inputs=shown, tool_call_id=call["id"]
        )
        try:
            output = yield Call.method(self.inner, "invoke", tool_input, hidden).within(context)
        except BaseException as caught:
            error = caught
        else:
            output = yield from screen_result(
                output, self.rules.calls, self.rules.results, request, run
            )
            yield trace.tell(manager, "on_tool_end", output, name=self.name)
            return output
        if isinstance(error, Exception) and not is_interrupt(error):
            error = yield from screen_error(
                error, self.rules.calls, self.rules.results, request, run
            )
        yield trace.tell(manager, "on_tool_error", error, tool_call_id=call["id"])
        raise error


def _noting_edit(output: ToolMessage, args: Any) -> ToolMessage:
    """The history has the call as the model made it, so the model must be told what ran."""
    note = f"After review, the call ran with {as_json(args)}.\n"
    content = output.content
    noted = (
        note + content if isinstance(content, str) else [{"type": "text", "text": note}, *content]
    )
    return output.model_copy(update={"content": noted})


def turn_in(config: RunnableConfig) -> Run | None:
    """The open request of the guard nodes or the middleware that this tool call is part of."""
    state = read_state(config, "guard")
    if not isinstance(state, dict) or "draft" not in state or state["record"]["outcome"]:
        return None
    return Run.resume(state["record"], config)


def _shares_its_task(config: RunnableConfig, history: Sequence[BaseMessage]) -> bool:
    """A plain `ToolNode` runs all the calls of a message in one task; an agent gives each one."""
    last = next((message for message in reversed(history) if isinstance(message, AIMessage)), None)
    own_task = config["metadata"].get("langgraph_path", [""])[0] == "__pregel_push"
    return not own_task and last is not None and len(last.tool_calls) > 1


def _decide(
    chain: Chain, call: ToolCall, request: Request, run: Run, review: Review | None
) -> Steps[tuple[Verdict, bool]]:
    """The verdict on `call`, and whether a reviewer gave it."""
    if review and (decided := (yield from review.pending())):
        decision, item = decided
        verdict = review.outcome(decision, item)
        run.add(verdict.checks[0]._replace(tool=call["name"]))
        if not verdict.ok:
            return verdict, True
        args: Any = decision.args if decision.type == "edit" else item["args"]
        restoring = chain.subset(chain.restorers)
        return (yield from check_call(restoring, {**call, "args": args}, request, run)), True
    verdict = yield from check_call(chain, call, request, run)
    if review and verdict.outcome == "review":
        args = yield from chain.conceal(verdict.value, run)
        shown = {"tool": call["name"], "args": args, "tool_call_id": call["id"]}
        yield from review.ask(replace(verdict, text=as_json(args)), shown, args=args)
    return verdict, False
