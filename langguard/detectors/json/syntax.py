"""Respell near-JSON as JSON, token by token. A strict parser has the last word on the grammar.

Repair libraries guess at what is missing. Nothing here adds or drops a value.
"""

import math
import re
from typing import Any

import jiter

from langguard.detectors.json.backslashes import keep_latex, misreads
from langguard.detectors.json.errors import (
    BACKSLASH,
    CUT_OFF,
    MALFORMED,
    MAX_DEPTH,
    REPEATED_KEY,
    TOO_DEEP,
    Rejected,
)

THOUGHT = "think|thinking|thought|reasoning|reflection|scratchpad"

_TOKEN = re.compile(
    rf"""(?P<space>(?:[\s\ufeff\u200b]++|\\[nrt])*+)(?:
      (?P<block>"{{3}}(?!\s*+[,}}\]])(?:[^"\\]++|\\.|"(?!""))*+"{{3}}(?!"))
    | (?P<string>
        # An object inside a string, with its quotes left unescaped.
          "\{{(?="\w++":)(?:"[^"\\\n]*+"|[^"\\\n]){{1,500}}?\}}"
        # A word right after a quote cannot follow a string, so that quote opens a quotation.
        | "(?:[^"\\]++|\\.|"\w[^"\n:{{}}\[\]]*+(?<![\s,])"(?!\s*+:))*+"
        | '(?:[^'\\]++|\\.|(?<=\w)'(?=\w))*+'
        | [“”](?:[^“”"\\]++|\\.|“[^“”]*+”|"(?!\s*+[:,]))*+”
        | `(?!``)(?:[^`\\]++|\\.)*+`
        | [‘’](?:[^‘’\\]++|\\.|(?<=[A-Za-z])’(?=[A-Za-z]))*+’
      )
    | (?P<mark>[{{}}\[\](),:｛｝［］，、：])
    | (?P<word>[\w$@.+-]++(?:['’]\w++)*+)
    | (?P<comment>(?://|\#\s)[^\r\n]*+|/\*.*?\*/)
    | (?P<stop>```|</(?:{THOUGHT})>|["'`“”‘’]|/\*|\Z)
    | (?P<other>.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_MARKS = dict(zip("{}[](),:｛｝［］，、：", "{}[][],:{}[],,:", strict=True))
_LITERALS = {"true": "true", "false": "false", "null": "null", "None": "null"}
_LOOSE_NUMBER = re.compile(r"\+?(-?)(?=\.?\d)(\d*+)(?:\.(\d*+))?([eE].+)?")
_ELISION = re.compile(r"[/*#\s]++(?:\.{3}|…)")
_MARKDOWN_NAME = re.compile(r"[A-Za-z0-9]++(?:\\_[A-Za-z0-9]++)++")
_REAL_ESCAPE = re.compile(r"\\(?:[\\/bfnrt_*\n]|[uUx][0-9a-fA-F{])")
_NEEDS_ESCAPING = re.compile(r'[\\"\x00-\x1f]')
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)|["\x00-\x1f]', re.DOTALL)
# One pass with this shows whether a text could be too deep, or hold a number too large for a float.
_SHAPE = bytes.maketrans(b"123456789E[", b"000000000e{")
_LONG_NUMBER = b"0" * 200


def parse(source: str) -> Any:
    """Parse strict JSON: no repeated key, no NaN or infinity, no more than `MAX_DEPTH` levels."""
    try:
        data = source.encode()
        value = jiter.from_json(data, allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError as error:
        repeated = str(error).startswith("Detected duplicate key")
        raise Rejected(REPEATED_KEY if repeated else MALFORMED) from None
    if misreads(source):
        raise Rejected(BACKSLASH)
    shape = data.translate(_SHAPE, b"+")
    if shape.count(b"{") > MAX_DEPTH or shape.find(b"0e000") >= 0 or shape.find(_LONG_NUMBER) >= 0:
        _check_limits(value)
    return value


def _check_limits(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if math.inf in level or -math.inf in level:
            raise Rejected(MALFORMED)
        nested = [v.values() if type(v) is dict else v for v in level if type(v) in (dict, list)]
        if not nested:
            return
        level = [item for items in nested for item in items]
    raise Rejected(TOO_DEEP)


def respell(text: str, start: int) -> tuple[str, int]:
    """Rewrite the bracketed value at `start`. Returns its new spelling and where it ended.

    Raises:
        Rejected: The value is never closed, or is nested too deeply.
    """
    out: list[str] = []
    opened: list[int] = []
    last_closed = -1
    for match in _TOKEN.finditer(text, start):
        kind = match.lastgroup or ""
        token = match[kind]
        if kind == "stop":
            if token.startswith("</"):  # a draft that was given up when the reasoning ended
                return "", match.start(kind)
            break
        if kind == "comment":
            if _ELISION.match(token):
                out.append("?")  # `// ...` stands for values that were left out
            continue
        if kind == "block":
            kind, token = "string", token[2:-2]
        spelled = _string(token) if kind == "string" else _MARKS.get(token, token)
        if spelled in ("}", "]"):
            opening, inner = opened.pop(), last_closed
            last_closed, inside = opening, len(out) - opening - 1
            if inner == opening + 1 and inside > 2 and out[opening] + out[inner] == "{{":
                if out[-1] == spelled == "}":  # braces doubled, as in a prompt template
                    del out[inner], out[-1]
            elif token == ")" and inside == 1:
                out.append("?")  # (1) is a remark or a number, and no tuple
            elif out[-1] == "," and inside > 1:
                out.pop()
            if not opened:
                # No token holds a raw newline, so only `"a" + "b"` is joined into one string.
                source = "\n".join(map(_value, [*out, spelled]))
                return source.replace('"\n+\n"', ""), match.end()
        elif spelled == ":":
            _finish_key(out)
        elif spelled not in (",", "+"):
            follows_value = out and out[-1] not in ("{", "[", ",", ":", "+")
            # On one line, `"a" "b"` or `1 000` may as well be a single value.
            if follows_value and ("\n" in match["space"] or (out[-1], spelled) == ("}", "{")):
                out.append(",")
            if spelled in ("{", "["):
                opened.append(len(out))
                if len(opened) > MAX_DEPTH:
                    raise Rejected(TOO_DEEP)
        out.append(spelled)
    raise Rejected(CUT_OFF)


def _finish_key(out: list[str]) -> None:
    """Quote the token before a colon, and put back a comma that is missing before it."""
    key = out[-1]
    if key[0].isalnum() or key[0] in "_$@":
        out[-1] = f'"{key}"'
    # In `{a: 1 b c: 2}` nobody knows where the key starts, so only a quoted key gets a comma.
    elif key[0] == '"' and out[-2] not in ("{", ","):
        out[-2:-1] = [","] if out[-2] in ";；" else [out[-2], ","]


def _value(token: str) -> str:
    if token[0] in '"{}[],:':
        return token
    if ("." in token or token[0] == "+") and (number := _LOOSE_NUMBER.fullmatch(token)):
        sign, whole, fraction, exponent = number.groups("")
        return f"{sign}{whole or 0}{f'.{fraction or 0}' if '.' in token else ''}{exponent}"
    return _LITERALS.get(token) or _LITERALS.get(token.lower(), token)


def _string(token: str) -> str:
    body = token[1:-1]
    if not _NEEDS_ESCAPING.search(body):
        return f'"{body}"'
    if _MARKDOWN_NAME.fullmatch(body):
        return '"' + body.replace("\\", "") + '"'
    body = keep_latex(body)
    # In "C:\dir" the backslash is itself. In "C:\dir\new" nobody can tell, and the parser refuses.
    literal = not _REAL_ESCAPE.search(body)

    def escape(match: re.Match[str]) -> str:
        found = match[0]
        if len(found) == 1:
            return '\\"' if found == '"' else f"\\u{ord(found):04x}"
        if found == "\\'":
            return "'"
        if len(found) == 4:
            return f"\\u00{found[2:]}" if token[0] == "'" else found
        return f"\\{found}" if literal and found != '\\"' else found

    return f'"{_ESCAPE.sub(escape, body)}"'
