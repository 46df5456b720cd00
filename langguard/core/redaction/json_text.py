"""What redaction has to know about JSON, wherever in a text it stands."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable

_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])')
_OPEN_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{0,3})?\Z")
_LETTERS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_TOKEN = re.compile(r'\\["\\]|["{}\[\]\n]')
_BETWEEN_STRINGS = re.compile(r'\\.|("(?:[\s,:\[\]{}]|true|false|null|-?\d[\d.]*+)*+(?:"|\Z))')
_BEFORE_VALUE = re.compile(r'(?:"\s*:|[,\[])\s*(-?[\d.]*)\Z')
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


class Unescaped:
    """A text with its JSON escapes decoded, which converts indexes between the two forms."""

    def __init__(self, raw: str, *, complete: bool) -> None:
        # Where each escape ends, in the raw text and in the decoded one.
        self._raw = [0]
        self._decoded = [0]
        parts = []
        for escape in _ESCAPE.finditer(raw):
            code = escape.group()[1:]
            parts.append(raw[self._raw[-1] : escape.start()])
            self._decoded.append(self._decoded[-1] + len(parts[-1]) + 1)
            self._raw.append(escape.end())
            parts.append(chr(int(code[1:], 16)) if len(code) > 1 else _LETTERS.get(code, code))
        rest = raw[self._raw[-1] :]
        self.text = "".join([*parts, rest if complete else _OPEN_ESCAPE.sub("", rest)])

    def raw_index(self, index: int) -> int:
        last = bisect_right(self._decoded, index) - 1
        return self._raw[last] + index - self._decoded[last]

    def index(self, raw_index: int, *, round_up: bool = False) -> int:
        """The decoded position of `raw_index`, which may lie inside an escape."""
        following = bisect_left(self._raw, raw_index)
        if following < len(self._raw) and self._raw[following] == raw_index:
            return self._decoded[following]
        index = self._decoded[following - 1] + raw_index - self._raw[following - 1]
        if following < len(self._raw) and index >= self._decoded[following]:
            return self._decoded[following] - (not round_up)
        return index


class Position:
    """Whether a point in a text is inside JSON, and inside one of its strings."""

    def __init__(self) -> None:
        self.passed: list[str] = []
        """Text up to the point. It is read only when a replacement asks."""
        self._depth = 0
        self._in_string = False
        self._recent = ""

    def _catch_up(self) -> None:
        text = "".join(self.passed)
        self.passed.clear()
        self._recent = (self._recent + text[-64:])[-64:]
        for token in _TOKEN.findall(text):
            if token == "\n":  # no JSON string holds one, so a stray quote in prose ends here
                self._in_string = False
            elif token == '"':
                self._in_string = self._depth > 0 and not self._in_string
            elif not self._in_string and len(token) == 1:
                self._depth = max(0, self._depth + (1 if token in "{[" else -1))

    def in_string(self) -> bool:
        self._catch_up()
        return self._in_string

    def number_around(self, text: str, start: int, end: int, floor: int) -> tuple[int, int] | None:
        """The bounds of the bare JSON number that holds `text[start:end]`, if one does."""
        self._catch_up()
        if self._in_string or not self._depth or not (lead := _BEFORE_VALUE.search(self._recent)):
            return None
        number = _NUMBER.match(text, max(floor, start - len(lead.group(1))))
        return number.span() if number and number.end() >= end else None


def fill_string(raw: str, replacement: str, redact: Callable[[str], str]) -> str:
    """What stands for `raw`, which begins in a JSON string. The structure after it stays.

    A match with no space in it has only overrun its string, and what follows is redacted on its
    own. Any other, such as a key in a list of lines, takes the strings and numbers in it along.
    """
    filled = json.dumps(replacement, ensure_ascii=False)[1:-1]
    borders = [each.span(1) for each in _BETWEEN_STRINGS.finditer(raw) if each[1]]
    if not borders or " " in raw[: borders[0][0]]:
        return filled + _NUMBER.sub("0", "".join(raw[start:end] for start, end in borders))
    ends = [*(start for start, _ in borders[1:]), len(raw)]
    pairs = zip(borders, ends, strict=True)
    return filled + "".join(raw[start:end] + redact(raw[end:stop]) for (start, end), stop in pairs)
