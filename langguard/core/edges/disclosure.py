"""Which tools and nodes get real values, and what becomes of the values that tools give."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypedDict, Unpack

from langchain_core.messages import AIMessage, BaseMessage, ToolCall

from langguard.core.guardrail import Tools, is_named, tool_names

CallTest: TypeAlias = Callable[[ToolCall], object]


class DisclosureOptions(TypedDict, total=False):
    """The keywords that `protect`, `Policy` and `GuardMiddleware` share. Names may hold `*`."""

    reveal: Tools | None
    """The only tools that get real values. By default all do, and `[]` is none."""
    conceal: Tools
    """Tools that are denied real values, and nodes that get placeholders instead."""
    private: Tools
    """Tools whose results hold values that the user is not to see."""
    trusted: Tools | CallTest
    """Tools whose results are not checked for planted orders, or a function of the call."""


@dataclass(frozen=True)
class Disclosure:
    reveal: tuple[str, ...] | None = None
    conceal: tuple[str, ...] = ()
    private: tuple[str, ...] = ()
    trusted: tuple[str, ...] = ()
    trusted_calls: tuple[CallTest, ...] = ()

    def plus(self, **options: Unpack[DisclosureOptions]) -> "Disclosure":
        """These settings, and those of `options` as well."""
        for option in options.keys() - DisclosureOptions.__annotations__.keys():
            raise TypeError(f"there is no option {option!r}")
        reveal = self.reveal
        if (named := options.get("reveal")) is not None:
            reveal = (*(reveal or ()), *_names("reveal", named))
        trusted = options.get("trusted") or ()
        trusted_tools = self.trusted
        trusted_calls = self.trusted_calls
        if callable(trusted) and not hasattr(trusted, "name"):
            trusted_calls = (*trusted_calls, trusted)
        else:
            trusted_tools = (*trusted_tools, *_names("trusted", trusted))
        return Disclosure(
            reveal=reveal,
            conceal=(*self.conceal, *_names("conceal", options.get("conceal") or ())),
            private=(*self.private, *_names("private", options.get("private") or ())),
            trusted=trusted_tools,
            trusted_calls=trusted_calls,
        )

    def denies_values(self, tool: str) -> bool:
        is_left_out = self.reveal is not None and not is_named(tool, self.reveal)
        return is_left_out or is_named(tool, self.conceal)

    def reveals_by_name(self, tool: str) -> bool:
        """Whether the developer chose this tool. A bare `*` chooses none."""
        return is_named(tool, [each for each in self.reveal or () if each != "*"])

    def is_private(self, tool: str | None) -> bool:
        """A result that names no tool may be a private one's."""
        return bool(self.private) and (not tool or is_named(tool, self.private))

    def trusts(self, call: ToolCall | None) -> bool:
        if call is None:
            return False
        by_name = is_named(call["name"], self.trusted)
        return by_name or any(test(call) for test in self.trusted_calls)

    @property
    def trusts_some(self) -> bool:
        return bool(self.trusted or self.trusted_calls)


def calls_by_id(messages: Sequence[object]) -> dict[str | None, ToolCall]:
    answers = (each for each in messages if isinstance(each, AIMessage))
    return {call["id"]: call for each in answers for call in each.tool_calls}


def call_of(result: BaseMessage, calls: dict[str | None, ToolCall]) -> ToolCall | None:
    return calls.get(getattr(result, "tool_call_id", ""))


def _names(option: str, given: object) -> tuple[str, ...]:
    listed = given if isinstance(given, Collection) else [given]
    names = tool_names(listed)
    if not all(isinstance(each, str) and each for each in names):
        raise TypeError(f"{option} takes a list of names or tools, not {given!r}")
    return names
