"""The base of the guardrails that judge one kind of argument: SQL, a command, a path or a URL."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Unpack

from langchain_core.messages import ToolCall

from langguard.core.guardrail import Guardrail, Options
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.detectors.denied import MAX_CHARS, Denied, shown

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[\u4e00-\u9fff]{2}\Z")
_MOST_LISTED = 40


class ArgumentRule(Guardrail):
    """Finds its arguments in a call, at any depth, and denies the call if `check` does.

    Args:
        argument: The names of the arguments to check, in place of the usual ones.
    """

    sides = frozenset({"tool_call"})
    reads_values = True
    usual_names: tuple[str, ...] = ()
    """An argument is checked if its name ends in one of these words, as `sql_query` does."""

    def __init__(self, argument: str | Collection[str] | None, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self.arguments = None if argument is None else strings("argument", argument)
        if self.arguments == ():
            raise ValueError("argument takes at least one name")

    def check(self, text: str) -> None:
        """Raise `Denied` unless `text` is allowed."""
        raise NotImplementedError

    def allowed(self) -> str:
        """What would be allowed, as a sentence for the model."""
        raise NotImplementedError

    def is_usual(self, name: str, value: object, tool: str) -> bool:
        """Whether to check an argument, when `argument=` names none."""
        return last_word(name) in self.usual_names

    def texts(self, name: str, value: object, siblings: Mapping[str, object]) -> Iterable[str]:
        """The texts to check in one argument. `siblings` are the arguments beside it."""
        items = value if isinstance(value, list | tuple) else [value]
        for item in items:
            if not isinstance(item, str):
                raise Denied(f"{shown(name)} must be text")
            yield item

    def validate(self, request: Request) -> Result:
        assert request.tool_call is not None
        try:
            self.check_call(request.tool_call)
        except Denied as denied:
            return Result.failure(f"{denied}. {self.allowed()}")
        return Result.success()

    def check_call(self, call: ToolCall) -> None:
        found = list(self.find(call["args"], call["name"]))
        if not found and self.only_tools is not None:
            names = ", ".join(self.arguments or self.usual_names[:3])
            raise Denied(
                f"the {self.name} rule found no argument to check in this call. It looks for "
                f"names such as {names}, and its `argument` option names others"
            )
        for text in found:
            self.check_within_limits(text)

    def check_within_limits(self, text: str) -> None:
        if len(text) > MAX_CHARS:
            raise Denied(f"it is over the limit of {MAX_CHARS:,} characters")
        if re.search("[\0\ud800-\udfff]", text):
            raise Denied("it holds a null character or broken Unicode")
        try:
            self.check(text)
        except RecursionError:
            raise Denied("it is nested too deeply to check") from None

    def find(self, data: object, tool: str) -> Iterator[str]:
        """The texts to check, in the arguments of a call to `tool`."""
        if isinstance(data, list | tuple):
            for item in data:
                yield from self.find(item, tool)
        elif isinstance(data, Mapping):
            for name, value in data.items():
                if self._is_wanted(str(name), value, tool):
                    yield from self.texts(str(name), value, data)
                else:
                    yield from self.find(value, tool)

    def _is_wanted(self, name: str, value: object, tool: str) -> bool:
        if value is None or isinstance(value, bool) or self._holds_records(value, tool):
            return False
        return self._is_named(name, value, tool)

    def _is_named(self, name: str, value: object, tool: str) -> bool:
        if self.arguments is not None:
            return name in self.arguments
        # A number under a name such as `max_files` is a setting.
        return not isinstance(value, int | float) and self.is_usual(name, value, tool)

    def _holds_records(self, value: object, tool: str) -> bool:
        """True for `files=[{"path": ...}]`, whose own fields are checked instead."""
        items = value if isinstance(value, list | tuple) else [value]
        return all(
            isinstance(item, Mapping) and any(self._is_named(str(k), item[k], tool) for k in item)
            for item in items
        )


def last_word(name: str) -> str:
    """`path` for `file_path`, `filePath` and `path2`."""
    words = _WORD.findall(name[-40:])
    return words[-1].lower() if words else ""


def strings(option: str, given: str | Collection[str]) -> tuple[str, ...]:
    """The entries of an option that takes one string or several."""
    entries = (given,) if isinstance(given, str) else tuple(given)
    for entry in entries:
        if not isinstance(entry, str) or not entry.strip():
            raise ValueError(f"{option} takes strings that are not empty, not {entry!r}")
    return entries


def listed(entries: Collection[str]) -> str:
    """`entries` for a message, cut short if there are very many."""
    first = ", ".join(list(entries)[:_MOST_LISTED]) or "none"
    more = len(entries) - _MOST_LISTED
    return f"{first} and {more} more" if more > 0 else first
