"""The middleware: an agent's input, answers and tools, handed to the engine."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache, partial
from typing import Annotated, Any, NotRequired, Unpack
from weakref import WeakKeyDictionary

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, hook_config
from langchain.agents.middleware.types import (
    ExtendedModelResponse,
    OmitFromInput,
    PrivateStateAttr,
    ToolCallRequest,
)
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.types import Command

from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.checks.tool_calls import ToolCalls, denial
from langguard.core.edges.disclosure import DisclosureOptions
from langguard.core.run.context import RunContext
from langguard.core.run.invocations import in_request
from langguard.core.support.messages import note_of
from langguard.core.support.steps import Call, Steps, adrive, drive, result_of
from langguard.graph.entry import Entry
from langguard.graph.guarded_graph import GuardedGraph, guarded_copy
from langguard.graph.input_node import Question
from langguard.graph.state import OWN_KEYS, Latest, TurnStatus, Update
from langguard.graph.turn import ChecksInput, Turn
from langguard.host import interception
from langguard.host.parts import parts_of
from langguard.middleware.model_step import respond
from langguard.policy.per_request import Policies, PolicyLike
from langguard.policy.policy import Policy
from langguard.runnables.base import StepRunnable
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.output_guard import OutputGuard
from langguard.tools.guarded_tool import GuardedTool, request_for, runtime_under
from langguard.tools.results import screen_result
from langguard.tools.tool_guard import ToolGuard

ToolOutput = ToolMessage | Command[str]


class GuardedAgentState(AgentState[Any]):
    """An agent's state, with the keys of `GuardState` that the middleware writes."""

    status: NotRequired[Annotated[str | None, OmitFromInput, TurnStatus]]
    retries: NotRequired[Annotated[int, OmitFromInput, Latest]]
    failures: NotRequired[Annotated[list[dict[str, Any]], OmitFromInput, Latest]]
    guard: NotRequired[Annotated[dict[str, Any], PrivateStateAttr, Latest]]


class GuardMiddleware(AgentMiddleware[GuardedAgentState, Any, Any], ChecksInput):
    """Guards an agent's input, answers, tool calls and tool results.

    Tools keep real values, and the model gets placeholders. Wrap the agent in `guard_graph` as
    well, to keep what a redactor removes from the input out of its checkpoints.

    Args:
        policy: As for `protect`. With no argument at all, the default policy applies.
        input: Replaces the policy's guard, as do the next three. With no policy, they are the
            only guards.
        disclosure: `reveal`, `conceal`, `private` and `trusted`, as for `protect`.

    Raises:
        TypeError: If a guard is of the wrong kind for its section.

    Example:
        >>> from langchain.agents import create_agent
        >>> from langguard.testing import ScriptedModel
        >>> model = ScriptedModel("Hello, <EMAIL_ADDRESS_1>.")
        >>> agent = create_agent(model, middleware=[GuardMiddleware()])
        >>> agent.invoke({"messages": ["I am kim@example.com"]})["messages"][-1].text
        'Hello, kim@example.com.'
    """

    state_schema = GuardedAgentState

    def __init__(
        self,
        policy: PolicyLike = None,
        *,
        input: InputGuard | None = None,
        output: OutputGuard | None = None,
        tool_calls: ToolGuard | None = None,
        tool_results: InputGuard | None = None,
        **disclosure: Unpack[DisclosureOptions],
    ) -> None:
        guards = {
            "input": input,
            "output": output,
            "tool_calls": tool_calls,
            "tool_results": tool_results,
        }
        for name, guard in guards.items():
            if callable(guard):
                raise TypeError(f"{name} takes a guard. To pick guards for each run, pass policy=")
        if policy is None and any(guard is not None for guard in guards.values()):
            policy = Policy.only(**guards)
            guards = {}
        self._given = Policies(policy, lambda given: given.replace(**guards))
        source = self._given.fixed or self._given
        self._policies = Policies(source, lambda given: given.at_edges(**disclosure))
        interception.adopt_graphs(_with_edges)

    @property
    def policy(self) -> Policy | None:
        """The policy, unless a function picks one for each run."""
        return self._given.fixed

    @property
    def may_keep_values(self) -> bool:
        """Whether real values may stay in the state, so that the graph's edges need a guard."""
        policy = self._policies.fixed
        return policy is None or policy.input.chain.keeping is not None

    def guards_for(self, config: RunnableConfig) -> Policy:
        return self._policies(config)

    def call_chain(self, tool: str, config: RunnableConfig) -> GuardrailList:
        return self._policies(config).tool_rules.calls

    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: GuardedAgentState, runtime: object) -> Update:
        return drive(self._begin(state))

    @hook_config(can_jump_to=["end"])
    async def abefore_agent(self, state: GuardedAgentState, runtime: object) -> Update:
        return await adrive(self._begin(state))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[..., object]
    ) -> ExtendedModelResponse[Any]:
        return drive(self._model(request, lambda given: Call(partial(handler, given))))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[..., Awaitable[object]]
    ) -> ExtendedModelResponse[Any]:
        return await adrive(self._model(request, lambda given: Call(None, partial(handler, given))))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[..., object]
    ) -> ToolOutput:
        return drive(self._tool(request, lambda given: Call(partial(handler, given))))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[..., Awaitable[object]]
    ) -> ToolOutput:
        return await adrive(self._tool(request, lambda given: Call(None, partial(handler, given))))

    def _begin(self, state: GuardedAgentState) -> Steps[Update]:
        turn = Turn(state, get_config())
        policy = self._policies(turn.config)
        denials = []
        if turn.messages and isinstance(last := turn.messages[-1], AIMessage):
            for call in last.tool_calls:  # put in by the caller
                verdict = yield from policy.tool_rules.check(call, turn.request)
                if not verdict.ok:
                    denials.append(denial(call, verdict))
        update = yield from Question(turn, policy.input).check("model")
        if update["status"] == "blocked":
            return {**update, "jump_to": "end"}
        return {**update, "messages": [*update["messages"], *denials]}

    def _model(
        self, request: ModelRequest[Any], handler: Callable[[object], Call]
    ) -> Steps[ExtendedModelResponse[Any]]:
        turn = Turn(request.state, get_config())
        return respond(request, handler, turn, self._policies(turn.config))

    def _tool(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Call]
    ) -> Steps[ToolOutput]:
        config = in_request(request.runtime.config)
        run_context = RunContext.of(config)
        rules = self._policies(config).tool_rules
        call = request.tool_call
        screened = run_context.part(ToolCalls).screened
        has_rules = rules.calls.guardrails or rules.results
        output: ToolOutput
        if request.tool is None:  # unknown, or supplied by a later middleware
            later = _LaterTool(name=call["name"], description="", request=request, handler=handler)
            given = {**call, "type": "tool_call"}
            output = yield Call.method(GuardedTool.around(later, rules), "invoke", given, config)
        elif has_rules or run_context.redactors or run_context.edges:
            # The tool itself does the checking, so a later middleware cannot change the call
            # behind the guard's back, not even by picking another tool.
            tools = [GuardedTool.cached(tool, rules) for tool in request.runtime.tools]
            runtime = replace(request.runtime, tools=tools)
            guarded = replace(
                request, tool=GuardedTool.cached(request.tool, rules), runtime=runtime
            )
            output = yield handler(guarded)
        else:
            output = yield handler(request)
        if call["id"] not in screened:  # a later middleware answered in the tool's place
            about = request_for(call, config).replace(is_trusted=rules.trusts(call))
            output = yield from screen_result(output, rules.results, about)
        screened.discard(call["id"])
        return _with_status(output, request, config)


def _with_status(
    output: ToolOutput, request: ToolCallRequest, config: RunnableConfig
) -> ToolOutput:
    """A tool's output, with this agent's status if it ends the turn, and never a sub-agent's."""
    if isinstance(output, Command) and isinstance(output.update, dict) and not output.graph:
        own = OWN_KEYS - {"structured_response"}
        return replace(output, update={k: v for k, v in output.update.items() if k not in own})
    if isinstance(output, ToolMessage) and _returns_directly(request):
        audit = RunContext.of(config).audit
        audit.blocked |= bool(note_of(output))
        status = "blocked" if audit.blocked else "answered"
        update = Turn(request.state, config).update("pass", status)
        return Command(update={"messages": [output], **update})
    return output


_needs_edges: "WeakKeyDictionary[object, bool]" = WeakKeyDictionary()


def _with_edges(graph: Any) -> object:
    """Middleware cannot reach the checkpointer, tracers or caller, so its graph is wrapped."""
    if isinstance(graph, GuardedGraph):
        return None
    if (is_needed := _needs_edges.get(graph)) is None:
        guards = (part for part in parts_of(graph.nodes) if isinstance(part, GuardMiddleware))
        is_needed = _needs_edges[graph] = any(each.may_keep_values for each in guards)
    return guarded_copy(graph, _edges_only()) if is_needed else None


@cache
def _edges_only() -> Entry:
    return Entry(Policies(Policy.only()), keep=(), has_node=True, checks=False)


class _LaterTool(StepRunnable, BaseTool, interception.AlreadyGuards):
    """Stands for whatever the rest of the middleware makes of a call."""

    request: Any
    handler: Any

    def serve(self, value: object, config: RunnableConfig) -> Steps[object]:
        runtime = runtime_under(self.request.runtime, config)
        return result_of(self.handler(replace(self.request, tool_call=value, runtime=runtime)))

    def _run(self) -> None:
        raise NotImplementedError


def _returns_directly(request: ToolCallRequest) -> bool:
    """Whether the agent ends with the results of this message's calls."""
    direct = {tool.name for tool in request.runtime.tools if tool.return_direct}
    messages = request.state.get("messages", ()) if direct else ()
    calls = next((m.tool_calls for m in reversed(messages) if isinstance(m, AIMessage)), [])
    return bool(calls) and all(call["name"] in direct for call in calls)
