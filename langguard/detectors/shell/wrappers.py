"""Commands that run other commands, or that assign variables."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from langguard.detectors.denied import Denied, shown
from langguard.detectors.shell.syntax import Assign, Effect, Run, effects
from langguard.detectors.shell.words import ANY_WORDS, Word


class Wrapper(NamedTuple):
    plain: str = ""
    """A pattern for its flags that take no separate value. Any unlisted flag is denied."""
    valued: str = ""
    operands: int = 0
    """How many words stand between its flags and the command."""


_WRAPPERS = {
    "builtin": Wrapper(),
    "command": Wrapper("-p"),
    "env": Wrapper(r"-i|-|--ignore-environment|--(?:unset|chdir)=.*", "-[uC]"),
    "exec": Wrapper(),
    "nice": Wrapper(r"-n?-?\d+", "-n"),
    "stdbuf": Wrapper(r"-[ioe]\w+", "-[ioe]"),
    "time": Wrapper("-[pv]"),
    "timeout": Wrapper(r"--(?:foreground|preserve-status|(?:signal|kill-after)=\w+)", "-[sk]", 1),
    "xargs": Wrapper(
        r"-[0rtx]+|-[nLPsdI].+|-i|--(?:null|no-run-if-empty|(?:max-\w+|delimiter)=.+)", "-[nLPsdIa]"
    ),
    # These also do something themselves, so they must be allowed too.
    "busybox": Wrapper(),
    "chroot": Wrapper(operands=1),
    "doas": Wrapper("-n", "-u"),
    "flock": Wrapper("-[nsx]", "-w", 1),
    "ionice": Wrapper(r"-[cn]\d", "-[cn]"),
    "nohup": Wrapper(),
    "setsid": Wrapper("-[fw]"),
    "strace": Wrapper("-[fcqtT]+", "-[sp]"),
    "sudo": Wrapper("-[nEH]", "-[ug]"),
    "taskset": Wrapper("-c", operands=1),
    "watch": Wrapper(r"-[dt]|-n[\d.]+", "-n"),
}
_SHELLS = ("sh", "bash", "dash")
_OTHER_SHELLS = ("zsh", "ksh", "fish", "csh", "tcsh", "ash")
_SHELL_FLAGS = Wrapper("-[ceuxlvn]+|--(?:login|norc|noprofile)", "-[eux]*o")
_ONLY_WRAP = ("builtin", "command", "env", "exec", "nice", "stdbuf", "time", "timeout", "xargs")
_DECLARES = ("export", "declare", "typeset", "local", "readonly", "unset")
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_TEST = re.compile(r"-(?:\d+\w?|[oa]|or|and|not|print0?|empty|prune|depth|ls|\w+able|xdev)")
_FOUND_FILES = Word("./", is_fixed=False, is_glob=True)
_PRINTF_ASSIGNS = re.compile(r"%[^a-zA-Z%]*+[hlLjzt]*+n")
_COMPARES_NUMBERS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")


class Unwrapped(NamedTuple):
    own: Sequence[Word] | None
    """The arguments that are the command's own, or `None` if it does nothing but run another."""
    inner: list[Effect]


def unwrap(program: str, arguments: Sequence[Word]) -> Unwrapped:
    if program == "command" and arguments[:1] in ([Word("-v")], [Word("-V")]):
        return Unwrapped(arguments, [])
    if program in _WRAPPERS:
        inner = list(_wrapped(program, arguments))
        only_wraps = program in _ONLY_WRAP and any(isinstance(each, Run) for each in inner)
        return Unwrapped(None if only_wraps else arguments, inner)
    if program in _SHELLS or program in _OTHER_SHELLS:
        return _shell(program, arguments)
    if program == "find":
        return _find(arguments)
    return Unwrapped(arguments, list(_builtin(program, arguments)))


def _built_at_run_time(program: str) -> Denied:
    return Denied(f"what {shown(program)} would run is only known at run time")


def _after_flags(
    program: str, arguments: Sequence[Word], wrapper: Wrapper
) -> tuple[list[str], list[Word]]:
    """The wrapper's flags, each joined to its value, and the words after them."""
    flags = []
    index = 0
    while index < len(arguments) and arguments[index].text.startswith(("-", "+")):
        flag = arguments[index].text
        size = 2 if re.fullmatch(wrapper.valued, flag) else 1
        if size == 1 and flag != "--" and not re.fullmatch(wrapper.plain, flag):
            raise Denied(f"{shown(program)} cannot be checked with the flag {shown(flag)}")
        flags.append("".join(word.text for word in arguments[index : index + size]))
        index += size
        if flag == "--":
            break
    index += wrapper.operands
    if not all(word.is_fixed for word in arguments[:index]):
        raise _built_at_run_time(program)
    return flags, list(arguments[index:])


def _wrapped(program: str, arguments: Sequence[Word]) -> Iterator[Effect]:
    flags, words = _after_flags(program, arguments, _WRAPPERS[program])
    while program in ("env", "sudo", "time") and words and "=" in words[0].text:
        if words[0].splits:
            raise _built_at_run_time(program)
        yield Assign(words.pop(0).text.partition("=")[0])
    if program == "xargs":
        words = words or [Word("echo")]
        markers = [flag[2:] or "{}" for flag in flags if flag[:2] in ("-I", "-i")]
        if markers:  # a variable could complete a marker
            words = [word if word.is_fixed else word._replace(text="") for word in words]
        for marker in markers:
            words = [word.with_unknown(marker) for word in words]
        # A later -n or -L cancels -I, and the input is then appended after all.
        if not markers or any(flag.startswith(("-n", "-L", "--max")) for flag in flags):
            words.append(ANY_WORDS)
    if program == "watch":
        yield from _script(program, words)
    elif words:
        yield Run(words)


def _script(program: str, words: Sequence[Word]) -> Iterator[Effect]:
    if not all(word.is_fixed for word in words):
        raise _built_at_run_time(program)
    return effects(" ".join(word.text for word in words))


def _shell(program: str, arguments: Sequence[Word]) -> Unwrapped:
    flags, words = _after_flags(program, arguments, _SHELL_FLAGS)
    if any(re.fullmatch("-[a-z]*o.*", flag) and not flag.endswith("opipefail") for flag in flags):
        raise Denied(f"{shown(program)} cannot be checked with that option")
    if words and any(re.fullmatch("-[a-z]*c[a-z]*", flag) for flag in flags):
        # Other shells have a syntax of their own, so the owner must have chosen to allow them.
        return Unwrapped(None if program in _SHELLS else arguments, [*_script(program, words[:1])])
    if not words or not words[0].is_fixed or re.search(r"\b(?:dev|proc)/", words[0].text):
        raise _built_at_run_time(program)  # it would read its commands from a pipe
    return Unwrapped(arguments, [])


def _find(arguments: Sequence[Word]) -> Unwrapped:
    own: list[Word] = []
    inner: list[Effect] = []
    words = iter(arguments)
    for word in words:
        if word.text not in _FIND_RUNS or not word.is_fixed:
            own.append(word)
            continue
        if own and own[-1].text.startswith("-") and not _FIND_TEST.fullmatch(own[-1].text):
            raise Denied("`find` may take its `-exec` for a value")
        command: list[Word] = []
        for part in words:
            if not part.is_fixed and (part.may_start_with(";") or part.may_start_with("+")):
                raise _built_at_run_time("find")  # it could end the command early
            if part == Word(";"):
                break
            if part == Word("+") and command[-1:] == [Word("{}")]:
                command[-1] = _FOUND_FILES
                break
            command.append(part)
        inner.append(Run([part.with_unknown("{}", start="./") for part in command]))
    return Unwrapped(own, inner)


def _builtin(program: str, arguments: Sequence[Word]) -> Iterator[Effect]:
    if program == "eval":
        yield from _script(program, arguments)
    elif program == "trap":
        yield from _script(program, [word for word in arguments if word != Word("--")][:1])
    elif program in _DECLARES or program == "read":
        for word in arguments:
            name, equals, _ = word.text.partition("=")
            if word.splits or not (word.is_fixed or equals):
                raise _built_at_run_time(program)
            if word.text not in ("-r", "-p", "-x", "-v"):
                yield Assign(name, is_loop=program == "read")
    elif program == "printf" and len(arguments) > 1:
        formats = arguments[: 2 if arguments[0] == Word("--") else 1]
        if any(not word.is_fixed or _PRINTF_ASSIGNS.search(word.text) for word in formats):
            raise Denied("this format of `printf` could set a variable")
    elif program in ("test", "[", "[["):
        _check_test(program, arguments)


def _check_test(program: str, arguments: Sequence[Word]) -> None:
    """Bash runs the code in `a[$(code)]` wherever a test takes a variable's name or a number."""
    for before, word in zip([Word(""), *arguments], arguments, strict=False):
        is_name = before.may_start_with("-v") and (not word.is_fixed or "[" in word.text)
        is_number = word.text in _COMPARES_NUMBERS or before.text in _COMPARES_NUMBERS
        operand = before if word.text in _COMPARES_NUMBERS else word
        is_sum = is_number and not (operand.is_fixed and operand.text.isdigit())
        if is_name or word.splits or word.is_glob or (program == "[[" and is_sum):
            raise Denied("this test could run code. Use `[`, and quote each variable")
