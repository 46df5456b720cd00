"""The middleware, and its hooks for input and tools."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    ModelResponse,
    hook_config,
)
from langchain.agents.middleware.types import OmitFromInput, PrivateStateAttr, ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.types import Command

from langguard.core.chain import Chain
from langguard.core.request import Request
from langguard.core.run import Run
from langguard.core.steps import Call, Steps, adrive, drive
from langguard.graph.question import screen
from langguard.graph.turn import Turn
from langguard.middleware.model_call import ModelCall
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard
from langguard.runnables.tool import GuardedTool, ToolRules, denial, turn_in
from langguard.runnables.tool_guard import ToolGuard, check_call
from langguard.runnables.tool_results import screen_result


class GuardedAgentState(AgentState[Any]):
    status: NotRequired[Annotated[str | None, OmitFromInput]]
    retries: NotRequired[Annotated[int, OmitFromInput]]
    failures: NotRequired[Annotated[list[dict[str, Any]], OmitFromInput]]
    guard: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]


class GuardMiddleware(AgentMiddleware[GuardedAgentState, Any, Any]):
    """Guards an agent's input, answers, tool calls and tool results.

    Wrap the agent in `guard_graph` as well, to keep redacted input out of its checkpoints.
    """

    state_schema = GuardedAgentState

    def __init__(
        self,
        *,
        input: InputGuard | None = None,
        output: OutputGuard | None = None,
        tool_calls: ToolGuard | None = None,
        tool_results: InputGuard | None = None,
    ) -> None:
        kinds = {
            "input": InputGuard,
            "output": OutputGuard,
            "tool_calls": ToolGuard,
            "tool_results": InputGuard,
        }
        for (name, kind), guard in zip(
            kinds.items(), (input, output, tool_calls, tool_results), strict=True
        ):
            if guard is not None and not isinstance(guard, kind):
                raise TypeError(f"{name} must be {kind.__name__}(...), not {type(guard).__name__}")
        self.input, self.output = input or InputGuard(), output or OutputGuard()
        chain: Chain = self.output.chain
        # Tool arguments are restored as the tool runs, so that the state keeps the placeholders.
        calls = tool_calls.chain if tool_calls else Chain([])
        restorers = [each for each in chain.restorers if each not in calls.guardrails]
        self._rules = ToolRules(
            calls.subset([*calls.guardrails, *restorers]),
            tool_results.chain if tool_results else None,
        )
        self._guards_tools = bool(self._rules.calls.guardrails or tool_results)
        self._sinks = [
            sink
            for each in (input, output, tool_calls, tool_results)
            if each
            for sink in each.chain.sinks
        ]
        if type(self) is GuardMiddleware and self.input.chain.only_rewrites:
            self.__class__ = _WithoutJump

    @property
    def output_chain(self) -> Chain:
        return self.output.chain

    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return drive(self._begin(state))

    @hook_config(can_jump_to=["end"])
    async def abefore_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return await adrive(self._begin(state))

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return drive(self._model(request, lambda given: Call(partial(handler, given))))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[..., Awaitable[Any]]
    ) -> Any:
        return await adrive(self._model(request, lambda given: Call(None, partial(handler, given))))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        return drive(self._tool(request, lambda given: Call(partial(handler, given))))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[..., Awaitable[Any]]
    ) -> Any:
        return await adrive(self._tool(request, lambda given: Call(None, partial(handler, given))))

    def _begin(self, state: Any) -> Steps[dict[str, Any]]:
        turn = Turn(state, get_config(), anew=True)
        turn.run.audit_to(self._sinks)
        denials = []
        if turn.messages and isinstance(last := turn.messages[-1], AIMessage):
            for call in last.tool_calls:  # put in by the caller
                verdict = yield from check_call(self._rules.calls, call, turn.request, turn.run)
                denials += [] if verdict.ok else [denial(call, verdict)]
        update = yield from turn.run.watch(screen(turn, self.input, node="model"))
        if update["status"] == "blocked":
            return {**update, "jump_to": "end"}
        return {**update, "messages": [*update["messages"], *denials]}

    def _model(self, request: ModelRequest[Any], handler: Callable[[Any], Call]) -> Steps[Any]:
        turn = Turn(request.state, get_config())
        turn.run.audit_to(self._sinks)
        return turn.run.watch(ModelCall(self.input, self.output, request, handler, turn).respond())

    def _tool(self, request: ToolCallRequest, handler: Callable[[Any], Call]) -> Steps[Any]:
        config = request.runtime.config
        run = turn_in(config) or Run(config)
        run.audit_to(self._sinks)
        output = yield from run.watch(self._guarded_tool(request, handler, run))
        if _ends_the_run(request, run):
            note = getattr(output, "response_metadata", {}).get("langguard")
            run.blocked |= bool(note)
            yield from run.finish()
            if isinstance(output, ToolMessage):
                return Command(update={"messages": [output], "status": run.status})
        return output

    def _guarded_tool(
        self, request: ToolCallRequest, handler: Callable[[Any], Call], run: Run
    ) -> Steps[Any]:
        if not self._guards_tools:
            return (yield handler(request))
        rules, call = self._rules, request.tool_call
        context = Request(
            "", history=request.state.get("messages", ()), config=request.runtime.config
        )
        if request.tool is None:  # unknown, or supplied by a later middleware
            verdict = yield from check_call(rules.calls, call, context, run)
            if not verdict.ok:
                return denial(call, verdict)
            request = request.override(tool_call={**call, "args": verdict.value})
        else:
            # The tool itself does the checking, so a later middleware cannot change the call
            # behind the guard's back, not even by picking another tool.
            tools: list[BaseTool] = [self._proxy(tool) for tool in request.runtime.tools]
            request = replace(
                request,
                tool=self._proxy(request.tool),
                runtime=replace(request.runtime, tools=tools),
            )
        output = yield handler(request)
        if call["id"] not in run.screened:  # a later middleware answered in the tool's place
            output = yield from screen_result(output, rules.calls, rules.results, context, run)
        run.screened.discard(call["id"])
        return output

    def _proxy(self, tool: BaseTool) -> GuardedTool:
        return GuardedTool.around(tool, self._rules)


class _WithoutJump(GuardMiddleware):
    """A hook that may jump costs every request an edge, which redactors next to never take."""

    name = "GuardMiddleware"

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return super().before_agent(state, runtime)

    async def abefore_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return await super().abefore_agent(state, runtime)

    def _model(self, request: ModelRequest[Any], handler: Callable[[Any], Call]) -> Steps[Any]:
        if request.state.get("status") == "blocked":  # the refusal is in the state already
            return ModelResponse([])
        return (yield from super()._model(request, handler))


def _ends_the_run(request: ToolCallRequest, run: Run) -> bool:
    """Whether this is the last of a message's calls, and all of them return directly."""
    direct = {tool.name for tool in request.runtime.tools if tool.return_direct}
    messages = request.state.get("messages", ()) if direct else ()
    calls = next((m.tool_calls for m in reversed(messages) if isinstance(m, AIMessage)), [])
    if not calls or not all(call["name"] in direct for call in calls):
        return False
    run.returned.add(request.tool_call["id"])
    return len(run.returned) >= len(calls)
