"""Decide whether a command line runs only the allowed commands."""

import re
import shlex
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from langguard.detectors.denied import Denied, shown
from langguard.detectors.shell.flags import acting_flag, acting_flags
from langguard.detectors.shell.syntax import Assign, Effect, Run, effects
from langguard.detectors.shell.words import Word
from langguard.detectors.shell.wrappers import unwrap

_SYSTEM_FOLDER = re.compile(r"\A(?:/usr)?/bin/(?=[^/]+\Z)")
# The environment's own variables are in capitals, apart from `http_proxy` and the like.
_LOOP_VARIABLE = re.compile(r"(?!\w*_proxy\Z|path\Z)[a-z][a-z0-9_]*")
_MOST_WRAPPERS = 16


class Entry(NamedTuple):
    """One entry of `allow`: how a command must start, and the acting flags that it may have."""

    start: list[str]
    flags: set[str]

    @classmethod
    def parse(cls, text: str) -> "Entry":
        program, *rest = shlex.split(text)
        command = [_name_of(program), *rest]
        acting = {word: flag for word in rest if (flag := acting_flag(command, word))}
        start = [_listed_as(_plain(program)), *(word for word in rest if word not in acting)]
        return cls(start[:-1] if len(start) > 1 and start[-1] == "*" else start, {*acting.values()})

    def matches(self, words: Sequence[Word]) -> bool:
        return len(words) >= len(self.start) and all(map(_matches, words, self.start))


class ShellRules:
    """The options of `Shell`, and the check that they make."""

    def __init__(self, allow: Collection[str], variables: Collection[str], writes: bool) -> None:
        self._entries = [Entry.parse(each) for each in allow]
        self._variables, self._writes = variables, writes

    def check(self, line: str) -> None:
        """Raise `Denied` unless all that `line` would do is allowed."""
        for effect in effects(line):
            self._check_effect(effect, depth=0)

    def _check_effect(self, effect: Effect, depth: int) -> None:
        if isinstance(effect, Run):
            self._check_command(effect.words, depth)
        elif isinstance(effect, Assign):
            is_listed = any(fnmatchcase(effect.name, each) for each in self._variables)
            is_counter = effect.is_loop and _LOOP_VARIABLE.fullmatch(effect.name)
            if not effect.name.isidentifier() or not (is_listed or is_counter):
                raise Denied(f"setting the variable {shown(effect.name)} is not allowed")
        elif not self._writes:
            raise Denied("a redirection that writes to a file is not allowed")

    def _check_command(self, words: Sequence[Word], depth: int) -> None:
        if depth > _MOST_WRAPPERS or not words:
            raise Denied("a command is missing, or nested too deeply to check")
        if not words[0].is_fixed:
            if not any(entry.start == ["*"] for entry in self._entries):
                raise Denied("a command's name is only known at run time")
            return
        program = _plain(words[0].text)
        name = _name_of(program)
        own, inner = unwrap(name, words[1:])
        if own is not None or name != program:  # `./env` is not the system's
            self._check_listed(program, words[1:] if own is None else own)
        for effect in inner:
            self._check_effect(effect, depth + 1)

    def _check_listed(self, program: str, arguments: Sequence[Word]) -> None:
        name = _name_of(program)
        if name == "git":
            arguments = _from_subcommand(arguments)
        words = [Word(_listed_as(program)), *arguments]
        entries = [entry for entry in self._entries if entry.matches(words)]
        if not entries:
            is_partly_listed = any(entry.start[0] == program for entry in self._entries)
            start = " ".join(word.text for word in words[: 2 if is_partly_listed else 1])
            raise Denied(f"the command {shown(start)} is not allowed")
        for flag in acting_flags(name, arguments):
            if not any(flag in entry.flags for entry in entries):
                is_script = flag == "-f" and name.endswith(("sed", "awk"))
                what = "a script that could write or run something" if is_script else shown(flag)
                raise Denied(f"{shown(name)} with {what} is not allowed")


def _plain(program: str) -> str:
    """`/bin/ls` is `ls`, and `./ls` is not."""
    return _SYSTEM_FOLDER.sub("", program)


def _listed_as(program: str) -> str:
    return "test" if program in ("[", "[[") else program


def _name_of(program: str) -> str:
    return program.rpartition("/")[2]


def _matches(word: Word, pattern: str) -> bool:
    if not word.is_fixed:
        return pattern == "*" and not (word.splits or word.is_glob)
    # `scripts/*` must not reach `scripts/../x`.
    return word.text == pattern or (".." not in word.text and fnmatchcase(word.text, pattern))


def _from_subcommand(arguments: Sequence[Word]) -> Sequence[Word]:
    """Skip git's harmless flags. Others, such as `-c`, can make any subcommand run a program."""
    index = 0
    while index < len(arguments) and arguments[index].may_start_with("-"):
        flag = arguments[index]
        size = 2 if flag.text == "-C" else 1
        if flag.text in ("--version", "--help"):
            break
        is_harmless = flag.text in ("-C", "-P", "--no-pager", "--no-optional-locks")
        if not is_harmless or not all(word.is_fixed for word in arguments[index : index + size]):
            raise Denied(f"`git` with {shown(flag.text)} before its subcommand is not allowed")
        index += size
    if index < len(arguments) and not arguments[index].is_fixed:
        raise Denied("git's subcommand is only known at run time")
    return arguments[index:]
