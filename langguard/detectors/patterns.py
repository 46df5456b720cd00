"""Run a user's regular expressions on RE2, which never backtracks, and stream them."""

import re
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import re2

from langguard.detectors import automata

_INLINE_FLAGS = {re.IGNORECASE: "(?i)", re.MULTILINE: "(?m)", re.DOTALL: "(?s)"}
_PYTHON_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|.)", re.DOTALL)
_TOKEN = re.compile(
    r"""
      (?P<structure> \(\?P?<\w+> | \(\?[a-zA-Z-]*[:)] | \{(?:\d+|\d*,\d*)\} | [()|*+?] )
    | \[\^?\]? (?: \[:\^?[a-z]+:\] | \\. | [^\]] )* \]
    | \\[pPx]\{[^}]*\} | \\[pP]. | \\x.. | \\[0-7]{1,3} | \\. | .
    """,
    re.VERBOSE | re.DOTALL,
)
# One search is linear, but `a*b|a` makes each of many searches read to the end of the text.
# The allowance is many times what any linear scan takes.
_SECONDS = 1.0
_SECONDS_PER_CHARACTER = 2e-6
_SECONDS_PER_MATCH = 50e-6

# Compiled automata cannot be pickled, so they are kept apart from their owners.
_matcher = lru_cache(maxsize=1024)(automata.matcher)
_searcher = lru_cache(maxsize=1024)(automata.searcher)


class Patterns:
    def __init__(self, patterns: Sequence[str | re.Pattern[str]]) -> None:
        if not patterns:
            raise ValueError("give at least one pattern")
        self._sources = tuple(map(_as_re2, patterns))
        self._regexes = [_compile(source) for source in self._sources]
        if any(regex.search("") for regex in self._regexes):
            raise ValueError("a pattern must not match the empty string")
        begun = "|".join(f"(?:{_or_end(source)})" for source in self._sources)
        self._opening, self._unfinished = rf"\A(?:{begun})", rf"(?:{begun})\z"
        _compile(self._unfinished)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        data = automata.encode(text)
        for index in _matcher(self._sources)(data):
            deadline = time.thread_time() + _SECONDS + len(text) * _SECONDS_PER_CHARACTER
            for match in self._regexes[index].finditer(data.decode()):
                deadline += _SECONDS_PER_MATCH
                if time.thread_time() > deadline:
                    raise TimeoutError(
                        f"pattern {index + 1} reads the same text over and over: "
                        "bound its repetitions, as in .{0,100}"
                    )
                if match.end() > match.start():
                    yield match.span()

    def settled(self, text: str) -> int:
        """Where the first match starts that more text could complete or change."""
        data = automata.encode(text)
        return len(data[: _searcher(self._unfinished)(data, 0, len(data))[0][0]].decode())

    def could_open(self, text: str) -> bool:
        data = automata.encode(text)
        return _searcher(self._opening)(data, 0, len(data))[0][0] == 0


def _as_re2(pattern: str | re.Pattern[str]) -> str:
    if isinstance(pattern, re.Pattern):
        if pattern.flags & re.VERBOSE:
            raise ValueError("a pattern cannot use re.VERBOSE")
        flags = "".join(inline for flag, inline in _INLINE_FLAGS.items() if pattern.flags & flag)
        pattern = flags + pattern.pattern
    if not isinstance(pattern, str):
        raise TypeError(f"a pattern must be a string, not {type(pattern).__name__}")
    return _TOKEN.sub(_from_zero, _PYTHON_ESCAPE.sub(_respell, pattern))


def _from_zero(token: re.Match[str]) -> str:
    """Python reads `a{,3}` as `a{0,3}`. RE2 would look for those very characters."""
    return "{0" + token[0][1:] if token[0].startswith("{,") else token[0]


def _respell(escape: re.Match[str]) -> str:
    if code := escape[1] or escape[2]:
        return rf"\x{{{code}}}"
    if escape[0] in (r"\Q", r"\C"):
        raise ValueError(f"a pattern cannot use {escape[0]}")
    return r"\z" if escape[0] == r"\Z" else escape[0]


def _or_end(source: str) -> str:
    """Let the end of the text stand for any part of a pattern, so that its beginnings match too."""
    return _TOKEN.sub(lambda token: token["structure"] or rf"(?:{token[0]}|\z)", source)


def _compile(source: str) -> Any:
    options = re2.Options()
    options.log_errors, options.never_capture = False, True
    try:
        return re2.compile(source, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise ValueError(
            f"bad pattern: {reason}. Patterns run on RE2, which has no lookaround or backreferences"
        ) from None
