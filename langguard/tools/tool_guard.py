"""The guard that stands before a tool."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack

from langchain_core.messages import MessageLikeRepresentation, ToolCall, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config

from langguard.core.checks.guardrail_list import GuardrailLike, GuardrailList
from langguard.core.checks.tool_calls import check_call
from langguard.core.guardrail import Guardrail, is_named, require_choice, tool_names
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.core.run.context import in_run_context
from langguard.core.support.steps import Steps, adrive, drive
from langguard.core.verdict import Verdict
from langguard.runnables.guard import GuardOptions

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

    from langguard.runnables.input_guard import InputGuard

Risk: TypeAlias = Literal["low", "medium", "high"]
Risks: TypeAlias = Mapping[str, Risk] | Callable[[ToolCall], Risk]


class ToolGuard:
    """Decides on each tool call before it runs.

    A guardrail gets the call as `request.tool_call` and its arguments as JSON in `request.text`.
    It changes them with `Result.rewrite(json_text)`. A failure denies the call, and the model is
    told why; `Result.fatal` also ends the run.

    Args:
        guardrails: Guardrails, their classes, or functions from a `Request` to a `Result`.
        allow: If given, the only tools that may run. Names may hold `*`.
        deny: Tools that never run.
        risk: A level by tool name, or a function of the call. `"low"` runs, `"medium"` waits
            for a reviewer, and `"high"` is denied.
        **options: Those that every guard takes, such as `audit`.

    Raises:
        ValueError: If a level of risk is unknown, or a guardrail cannot check tool calls.

    Example:
        >>> from langguard import ToolGuard
        >>> guard = ToolGuard(deny=["delete_*"], risk={"refund": "medium"})
        >>> guard.check({"name": "delete_user", "args": {"id": 7}}).outcome
        'block'
        >>> guard.check({"name": "refund", "args": {"order": 7}}).outcome
        'review'
    """

    def __init__(
        self,
        *guardrails: GuardrailLike,
        allow: Collection[str] | None = None,
        deny: Collection[str] = (),
        risk: Risks | None = None,
        **options: Unpack[GuardOptions],
    ) -> None:
        rules: list[GuardrailLike] = []
        if allow is not None or deny:
            rules.append(ToolAccess(allow, deny))
        if risk is not None:
            rules.append(ToolRisk(risk))
        given = GuardrailList([*rules, *guardrails], **options)
        self.chain = given.subset(each.for_calls() for each in given.guardrails)
        self.chain.require_side("a ToolGuard", "tool_call")

    @property
    def guardrails(self) -> tuple[Guardrail, ...]:
        return self.chain.guardrails

    def check(
        self,
        call: Mapping[str, Any],
        *,
        history: Iterable[MessageLikeRepresentation] = (),
        config: RunnableConfig | None = None,
    ) -> Verdict:
        """Decide on a call without running it. The verdict's `value` is the arguments to use.

        Args:
            call: A mapping with a `name` and `args`, such as one of a message's `tool_calls`.
            history: The conversation that led to the call.
            config: The run's config, for callbacks and the thread's id.

        Example:
            >>> ToolGuard(allow=["search"]).check({"name": "search", "args": {"q": "tea"}}).value
            {'q': 'tea'}
        """
        return drive(self._check(call, history, ensure_config(config)))

    async def acheck(
        self,
        call: Mapping[str, Any],
        *,
        history: Iterable[MessageLikeRepresentation] = (),
        config: RunnableConfig | None = None,
    ) -> Verdict:
        """The async form of `check`."""
        return await adrive(self._check(call, history, ensure_config(config)))

    def wrap(
        self, tool: "BaseTool | Callable[..., object]", *, results: "InputGuard | None" = None
    ) -> "BaseTool":
        """Guard a tool, for a plain `ToolNode` or for direct calls.

        Args:
            tool: A tool, or a function with a docstring.
            results: Checks what the tool gives back.

        Returns:
            A tool with the same name and schema. If a model's call is denied, it returns an error
            `ToolMessage`. If a direct call is, it raises `ToolBlocked`.

        Example:
            >>> def double(number: int) -> int:
            ...     '''Double a number.'''
            ...     return 2 * number
            >>> ToolGuard(allow=["double"]).wrap(double).invoke({"number": 4})
            8
        """
        from langguard.tools.guarded_tool import GuardedTool
        from langguard.tools.tool_rules import ToolRules

        return GuardedTool.around(tool, ToolRules(self.chain, results.chain if results else None))

    def _check(
        self,
        call: Mapping[str, Any],
        history: Iterable[MessageLikeRepresentation],
        config: RunnableConfig,
    ) -> Steps[Verdict]:
        whole = ToolCall(name=call["name"], args=call.get("args", {}), id=call.get("id"))

        def decide(config: RunnableConfig) -> Steps[Verdict]:
            request = Request("", history=convert_to_messages(history), config=config)
            request.run_context.join(self.chain)
            verdict = yield from check_call(self.chain, whole, request)
            request.run_context.audit.blocked = not verdict.ok
            return verdict

        return in_run_context(config, decide)


class ToolAccess(Guardrail):
    """The guardrail behind a `ToolGuard`'s `allow` and `deny`."""

    blocking = False

    def __init__(self, allow: Collection[str] | None, deny: Collection[str]) -> None:
        self.allow = ("*",) if allow is None else tool_names(allow)
        self.deny = tool_names(deny)

    def validate(self, request: Request) -> Result:
        assert request.tool_call is not None
        name = request.tool_call["name"]
        if is_named(name, self.allow) and not is_named(name, self.deny):
            return Result.success()
        return Result.failure("this tool is not allowed")


class ToolRisk(Guardrail):
    """The guardrail behind a `ToolGuard`'s `risk`."""

    def __init__(self, risk: Risks) -> None:
        self.risk = risk
        self.blocking = callable(risk)
        if not callable(risk):
            for level in risk.values():
                require_choice("risk", level, Risk)

    def validate(self, request: Request) -> Result:
        assert request.tool_call is not None
        if callable(self.risk):
            level = self.risk(request.tool_call)
            levels = {level}
            require_choice("risk", level, Risk)
        else:
            name = request.tool_call["name"]
            levels = {level for pattern, level in self.risk.items() if is_named(name, [pattern])}
        if "high" in levels:
            return Result.failure("this call is too risky", label="high")
        if "medium" in levels:
            return Result.review("this call needs approval", label="medium")
        return Result.success()
