"""Limit what a command line may run."""

import shlex
from collections.abc import Collection, Iterable, Mapping
from typing import Unpack

from langguard.core.guardrail import Options
from langguard.guardrails._argument_rule import ArgumentRule, last_word, listed, strings


class Shell(ArgumentRule):
    """Denies a command line unless every command in it is allowed.

    It looks inside pipelines, lists, substitutions and wrappers such as `env`, `xargs` and
    `sh -c`. It stands beside a sandbox, and does not replace one.

    Args:
        allow: How the allowed commands start, such as `ls` or `git log`. A word may hold `*`. A
            flag that makes a reading command act is denied unless it is named, as in `sed -i`.
        writes: Whether redirections may write to files.
        variables: The variables that may be set. Names may hold `*`.
        argument: The arguments that hold commands. By default, those named like `command`, `cmd`
            or `script`.

    Raises:
        ValueError: For an entry of `allow` that is empty or has an unclosed quote.
        ImportError: If the `shell` extra is not installed.

    Example:
        >>> from langguard import ToolGuard
        >>> guard = ToolGuard(Shell(allow=["git log", "head"], tools=["bash"]))
        >>> guard.check({"name": "bash", "args": {"command": "git log | head -5"}}).ok
        True
        >>> guard.check({"name": "bash", "args": {"command": "git log $(rm notes.txt)"}}).ok
        False
    """

    usual_names = (
        *("command", "cmd", "script", "commands", "cmds", "cmdline", "argv"),
        *("命令", "脚本"),
    )

    def __init__(
        self,
        allow: str | Collection[str],
        *,
        writes: bool = False,
        variables: str | Collection[str] = (),
        argument: str | Collection[str] | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(argument, **options)
        try:
            from langguard.detectors.shell import ShellRules
        except ModuleNotFoundError as error:
            raise ImportError(
                'Shell needs an extra: pip install "langchain-langguard[shell]"'
            ) from error
        self.allow = strings("allow", allow)
        self._rules = ShellRules(self.allow, strings("variables", variables), writes)

    def check(self, text: str) -> None:
        self._rules.check(text)

    def allowed(self) -> str:
        return f"Allowed commands: {listed(self.allow)}."

    def is_usual(self, name: str, value: object, tool: str) -> bool:
        is_line = name.lower() in ("command_line", "commandline")
        return is_line or super().is_usual(name, value, tool)

    def texts(self, name: str, value: object, siblings: Mapping[str, object]) -> Iterable[str]:
        items = list(super().texts(name, value, siblings))
        if isinstance(value, str):
            more = siblings.get("args") or siblings.get("arguments") or []
            words = list(super().texts("args", more, siblings))
            rest = more if isinstance(more, str) else shlex.join(words)
            return [f"{value} {rest}" if rest else value]
        if last_word(name) not in ("commands", "cmds") and " " not in "".join(items[:2]):
            return [shlex.join(items)]  # a program and its arguments
        # LangChain's shell tool joins its commands, and a comment in one then hides the next.
        return [*items, ";".join(items)]
