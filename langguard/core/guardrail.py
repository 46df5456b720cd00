"""The base of every guardrail."""

import inspect
import re
from collections.abc import Awaitable, Callable, Collection
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, Unpack, get_args

from langguard.core.request import Request
from langguard.core.results import Result
from langguard.core.support.steps import Call, Steps, adrive, aperform, drive, perform
from langguard.core.verdict import Stage

Mode: TypeAlias = Literal["enforce", "observe"]
OnError: TypeAlias = Literal["block", "allow"]
OnFail: TypeAlias = Literal["block", "retry", "reprompt", "review"]
GuardrailFunction: TypeAlias = Callable[[Request], Result | Awaitable[Result]]


class Named(Protocol):
    """A tool, as far as an option that names tools needs it."""

    name: str


Tools: TypeAlias = str | Collection[str | Named | Callable[..., object]]


class Options(TypedDict, total=False):
    """The keywords that every guardrail takes. `Guardrail` explains each."""

    name: str | None
    mode: Mode
    on_error: OnError
    on_fail: OnFail | None
    timeout: float | None
    tools: Tools | None


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def require_choice(option: str, value: object, choices: object) -> None:
    """Check an option against a `Literal` type."""
    if value not in get_args(choices):
        allowed = ", ".join(map(repr, get_args(choices)))
        raise ValueError(f"{option} must be one of {allowed}, not {value!r}")


def tool_names(given: Collection[Any]) -> tuple[str, ...]:
    """The patterns of an option that takes a name, or a list of names or tools."""
    listed = [given] if isinstance(given, str) else given
    return tuple(getattr(each, "name", getattr(each, "__name__", each)) for each in listed)


def is_named(tool: str, patterns: Collection[str]) -> bool:
    return any(fnmatchcase(tool, pattern) for pattern in patterns)


def tool_of(request: Request) -> str | None:
    """The name of the tool whose call, result or definition is being checked, if it is known."""
    if request.tool_call is not None:
        return request.tool_call["name"]
    if request.source not in ("tool", "definition"):
        return None
    if request.message is not None and request.message.name:
        return request.message.name
    return request.tool.name if request.tool is not None else None


class Guardrail:
    """Checks one thing about a text. Subclasses implement `validate`, `avalidate` or both.

    Args:
        name: Shown in failures, traces and audit records. Defaults to the class in snake case.
        mode: `"observe"` records what the guardrail would have done, and changes nothing.
        on_error: Whether text is blocked or let through when the guardrail raises or times out.
        on_fail: Replaces the guardrail's own treatment of the text that it rejects. `"review"`
            asks a person.
        timeout: Seconds that one check may take.
        tools: Check the calls and results of these tools, and of no other. Names may hold `*`.

    Raises:
        TypeError: If an option is unknown.
        ValueError: If an option has a value that it does not take.

    Example:
        >>> from langguard import Guardrail, InputGuard, Result
        >>> class NoShouting(Guardrail):
        ...     def validate(self, request):
        ...         if request.text.isupper():
        ...             return Result.failure("it is all capitals")
        ...         return Result.success()
        >>> InputGuard(NoShouting()).check("HELP").ok
        False
        >>> InputGuard(NoShouting(mode="observe")).check("HELP").ok
        True
    """

    name: str = "guardrail"
    mode: Mode = "enforce"
    on_error: OnError = "block"
    on_fail: OnFail | None = None
    timeout: float | None = None
    only_tools: tuple[str, ...] | None = None
    """The patterns that `tools=` gave, or `None` for every tool."""

    version: str = "1"
    """Recorded in audit logs. Raise it when the guardrail's behaviour changes."""
    blocking: bool = True
    """False promises quick work and no I/O, which saves async callers a thread hop."""
    needs_documents: bool = False
    """True makes the prebuilt graph run this input guardrail after retrieval."""
    sides: frozenset[Stage] = frozenset(get_args(Stage))
    """The stages at which it works. A guard for any other stage refuses to take it."""
    current_turn_only: bool = False
    """True for one that skips the earlier messages that a client sends again."""
    needs_whole_answer: bool = False
    """True for one that cannot judge an answer sentence by sentence."""
    reads_values: bool = False
    """True for one that runs in this process and must see real values, as a rule for paths must."""
    finds_orders: bool = False
    """True for one that looks for injected orders. It also reads prompts and tools' definitions."""
    parser: bool = False
    """True for one that reads a value from the final answer. It reads again after a redaction."""
    reply: str | None = None
    """What to tell the end user when this guardrail blocks, unless its result says otherwise."""

    def __init_subclass__(cls, **kwargs: object) -> None:
        super().__init_subclass__(**kwargs)
        if "name" not in vars(cls) and "name" not in inspect.get_annotations(cls):
            cls.name = snake_case(cls.__name__)

    def __init__(self, **options: Unpack[Options]) -> None:
        for option, value in options.items():
            if option not in Options.__annotations__:
                raise TypeError(f"{type(self).__name__} has no option {option!r}")
            if value is not None and option != "tools":
                setattr(self, option, value)
        if (tools := options.get("tools")) is not None:
            self.only_tools = tool_names(tools)
            if not self.only_tools or not all(isinstance(n, str) and n for n in self.only_tools):
                raise ValueError(f"tools takes at least one tool or name, not {tools!r}")
        require_choice("mode", self.mode, Mode)
        require_choice("on_error", self.on_error, OnError)
        if self.on_fail is not None:
            require_choice("on_fail", self.on_fail, OnFail)
        if self.timeout is not None and self.timeout <= 0:
            raise ValueError(f"timeout must be above 0 seconds, not {self.timeout}")

    def for_calls(self) -> "Guardrail":
        """The guardrail that a `ToolGuard` runs in place of this one. By default, itself."""
        return self

    def applies_to(self, tool: str | None) -> bool:
        """Whether to check a text of `tool`. Only a text known to be another tool's is skipped."""
        return not tool or self.only_tools is None or is_named(tool, self.only_tools)

    def validate(self, request: Request) -> Result:
        """Check one text. Override this, `avalidate` or both: either serves sync and async callers.

        One instance serves many requests at once, so keep nothing about a request on `self`.
        If this raises, the guard blocks the text, unless `on_error="allow"`.

        Args:
            request: The text, in `request.text`, and the conversation and documents around it.

        Returns:
            `Result.success()` to pass the text, `Result.rewrite(text)` to change it, or another
            of `Result`'s constructors to stop it.

        Raises:
            NotImplementedError: If the class implements neither method.

        Example:
            >>> from langguard import Guardrail, Request, Result
            >>> class Trim(Guardrail):
            ...     def validate(self, request):
            ...         return Result.rewrite(request.text.strip())
            >>> Trim().validate(Request("  Hello ")).text
            'Hello'
        """
        result: Result = perform(self.call(request))
        return result

    async def avalidate(self, request: Request) -> Result:
        """The async form of `validate`. By default it runs `validate` on a worker thread."""
        result: Result = await aperform(self.call(request))
        return result

    def call(self, request: Request) -> Call:
        """The check, in whichever forms this class implements."""
        cls = type(self)
        sync = cls.validate is not _VALIDATE
        asynchronous = cls.avalidate is not _AVALIDATE
        if not (sync or asynchronous):
            raise NotImplementedError(f"{cls.__name__} must implement validate or avalidate")
        return Call(
            partial(self.validate, request) if sync else None,
            partial(self.avalidate, request) if asynchronous else None,
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r})"


_VALIDATE = Guardrail.validate
_AVALIDATE = Guardrail.avalidate


class Stepwise(Guardrail):
    """A guardrail that calls a model or a service, written once for sync and async callers.

    `steps` yields each call and gets its result: `reply = yield Call.method(llm, "invoke", …)`.
    """

    def steps(self, request: Request) -> Steps[Result]:
        raise NotImplementedError

    def validate(self, request: Request) -> Result:
        return drive(self.steps(request))

    async def avalidate(self, request: Request) -> Result:
        return await adrive(self.steps(request))


class Function(Guardrail):
    """Gives a plain function the options of a guardrail. Without options, pass the function itself.

    Args:
        function: Takes a `Request` and returns a `Result`. It may be async.
        **options: Those of `Guardrail`. `name` defaults to the function's.

    Example:
        >>> from langguard import Function, InputGuard, Result
        >>> def short(request):
        ...     return Result.success() if len(request.text) < 5 else Result.failure("too long")
        >>> verdict = InputGuard(Function(short, mode="observe")).check("Good morning")
        >>> verdict.ok, verdict.observed[0].guardrail
        (True, 'short')
    """

    def __init__(self, function: GuardrailFunction, **options: Unpack[Options]) -> None:
        named = function.func if isinstance(function, partial) else function
        self.name = getattr(named, "__name__", snake_case(type(named).__name__)).strip("<>")
        self.function = function
        super().__init__(**options)

    def call(self, request: Request) -> Call:
        return Call.function(self.function, request)


def origin_of(guardrail: Guardrail) -> object:
    """The guardrail or plain function that the user gave, to recognise it in two guards."""
    return getattr(guardrail, "function", guardrail)
