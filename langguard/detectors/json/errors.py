"""Why an answer gave no value."""

from collections.abc import Sequence
from typing import NamedTuple


class Problem(NamedTuple):
    """One thing that is wrong. Only `kind` is sure to hold none of the answer's text."""

    kind: str
    detail: str
    path: tuple[str | int, ...] = ()


class Rejected(Exception):
    """The answer holds no value that can be trusted."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(", ".join(problem.kind for problem in problems))
        self.problems: Sequence[Problem] = problems


MAX_DEPTH = 100

MISSING = Problem("no_json", "there is no JSON in it")
CUT_OFF = Problem("incomplete", "the JSON is cut off, or a quote or bracket is never closed")
MALFORMED = Problem("syntax", "it is not valid JSON")
BACKSLASH = Problem(
    "backslash", r"a backslash in a string must be doubled, as in \\frac or C:\\temp"
)
REPEATED_KEY = Problem("repeated_key", "an object has the same key twice")
AMBIGUOUS = Problem("ambiguous", "it holds more than one JSON value")
TOO_DEEP = Problem("too_deep", f"it is nested more than {MAX_DEPTH} levels deep")
