"""Tell the JSON in an answer from the prose, reasoning and citation marks around it."""

import json
import re
from typing import Any, NamedTuple, TypeAlias

from langguard.detectors.json.errors import CUT_OFF, MALFORMED, MISSING, Problem, Rejected
from langguard.detectors.json.syntax import THOUGHT, parse, respell

_LANDMARK = re.compile(rf"[{{\[｛［]|<(?P<closing>/?)(?P<tag>{THOUGHT})>", re.IGNORECASE)
_OPENS_THOUGHT = re.compile(rf"\s*+<(?P<tag>{THOUGHT})>", re.IGNORECASE)
_OPENS_VALUE = re.compile(
    r"""[{｛]\s*+(?:["'`“”‘’{}｝/\#,]|[^{}\n:：]{0,80}+[:：]|[\w$@.-]*+\s*+(?:[:：]|\Z))
      | [\[［](?![\w\s.,+-]{1,40}\))  # not an interval, such as [0, 1)
        \s*+(?:["'“”‘’{}\[\](｛［］/\#,\d.+-]|(?:true|false|null|True|False|None)\b
          | [\w .-]{0,80}+\s*+(?:,|\Z))
    """,
    re.VERBOSE,
)
_HOLDS_DATA = re.compile(
    r"""[:：\[]\s*+["'“‘](?!\.\.\.|<)
      | (?!\d:\d\d)["'”\w][:：]\s*+[\[\s]*+(?:-?\d|[Tt]rue|[Ff]alse)  # not a time of day
    """,
    re.VERBOSE,
)
_KEY_BEFORE = re.compile(r"""(?:\A|[\n,])\s*+["'][^"'\n]*+["']\s*+:\s*+\Z""")
_MORE_AFTER = re.compile(
    r"""[\s}]*+(?:
        \]
      | ["'“][^"'”\n]*+["'”]\s*+[:：]
      | [,，]\s*+(?:["'“{\[\d-]|true|false|null|[^{\[]{0,200}?[}\]])
    )""",
    re.VERBOSE,
)
_SPARE_BRACE = re.compile(r"\s*+\}")
_MARK = re.compile(r"\[\s*+(?:\d{1,3}(?:\s*+[,，]\s*+\d{1,3})*+\s*+)?\]|\[\[\d{1,3}\]\]|\{\}")
_FOOTNOTE = re.compile(r"\[\d{1,2}\]")
_SUBSCRIPT = re.compile(r"""(?<=[A-Za-z0-9_\])])(?<!json)(?<!JSON)\[(?:\d+|"\w+"|'\w+')\]""")
_INTRODUCED = re.compile(r"(?:[:：=>是为]|\b(?:is|are)|```\w*)[\s`*]*\Z")
_CITED = re.compile(r"(?i:sources?|ref\w*|see|citations?|来源|参考\w*|引用|出处)\W*\Z")
_LINE_START = re.compile(r"(?:\A|\n)[ \t`]*\Z")
_LINE_END = re.compile(r"[ \t`]*+(?:[\r\n]|\Z)")
_WRAPPING = re.compile(r"\s*+(?:```(?:[A-Za-z]\w*+(?=\s))?\s*+)?")
_ONE_STRING = re.compile(r'"(?:[^"\\]++|\\.?)*+(?P<closed>")?\Z', re.DOTALL)
_ESCAPED = re.compile(r'[{\[][{\[ ]*+\\"')
_FIRST_CHARACTERS = frozenset('{["-0123456789tfn')
_CONTEXT = 80
_MOST_CITED = 2
_dumps = json.JSONEncoder(ensure_ascii=False).encode


class Candidate(NamedTuple):
    """A value, and strict JSON that spells it."""

    text: str
    value: Any


_Region: TypeAlias = tuple[int, int, Candidate | Problem]


def candidates(text: str) -> list[Candidate]:
    """Every complete top-level value in `text`; at least one.

    Raises:
        Rejected: There is none, or there is data that is cut off or beyond repair. A value beside
            such data is more likely an example than the answer.
    """
    text = after_reasoning(text)
    if whole := _whole(text):
        return [whole]
    found: list[Candidate] = []
    marks: list[Candidate] = []
    reason = MISSING
    for start, end, read in _regions(text):
        if isinstance(read, Problem):
            reason = read
            if _HOLDS_DATA.search(text, start, end):
                raise Rejected(reason)
        elif _is_mark(text, start, end):
            if len(read.value) > _MOST_CITED and not _is_fragment(text, start, end):
                marks.append(read)
        elif _is_fragment(text, start, end):
            raise Rejected(MALFORMED)
        else:
            while found and isinstance(read.value, dict) and _FOOTNOTE.fullmatch(found[-1].text):
                found.pop()
            found.append(read)
    if found or marks:
        return found or marks
    raise Rejected(reason)


def _regions(text: str) -> list[_Region]:
    """The outermost brackets that look like JSON, outside reasoning."""
    regions: list[_Region] = []
    position, first = 0, True
    while landmark := _LANDMARK.search(text, position):
        start, position = landmark.span()
        if landmark["closing"]:  # the chat template opened the block, so all so far was reasoning
            regions.clear()
        elif landmark["tag"]:
            position = _end_of_thought(text, landmark)
        elif (note := _FOOTNOTE.match(text, start)) and _is_mark(text, *note.span()):
            position = note.end()
        elif _OPENS_VALUE.match(text, start):
            regions.append((first and _read_valid(text, start)) or _read_mended(text, start))
            position, first = regions[-1][1], False
    return regions


def _read_valid(text: str, start: int) -> _Region | None:
    """One valid value amid prose needs no tokenizer."""
    end = text.rfind("}" if text[start] == "{" else "]") + 1
    try:
        return start, end, Candidate(text[start:end], parse(text[start:end]))
    except Rejected:
        return None


def _read_mended(text: str, start: int) -> _Region:
    source, end = respell(text, start)
    try:
        value = parse(source)
    except Rejected as rejected:
        return start, end, rejected.problems[0]
    return start, end, Candidate(_dumps(value), value)


def after_reasoning(text: str) -> str:
    """What follows a think block that opens `text`."""
    opening = _OPENS_THOUGHT.match(text)
    return text[_end_of_thought(text, opening) :] if opening else text


def _end_of_thought(text: str, opening: re.Match[str]) -> int:
    closing = re.compile(f"</{opening['tag']}>", re.IGNORECASE).search(text, opening.end())
    if closing is None:
        raise Rejected(CUT_OFF)
    return closing.end()


def _whole(text: str) -> Candidate | None:
    """The answer itself, out of its fence. Only here does a string or a number count."""
    start = wrapping.end() if (wrapping := _WRAPPING.match(text)) else 0
    source = text[start:].rstrip("` \t\r\n")
    if source[:1] not in _FIRST_CHARACTERS:
        return None
    try:
        return Candidate(source, parse(source))
    except Rejected as rejected:
        if string := _ONE_STRING.match(source):  # brackets inside it are not the answer
            raise Rejected(rejected.problems[0] if string["closed"] else CUT_OFF) from None
        return _unescaped(source) if _ESCAPED.match(source) else None


def _unescaped(source: str) -> Candidate | None:
    """JSON that was written as if inside a string, with a backslash before each quote."""
    try:
        source = parse(f'"{source}"')
        return Candidate(source, parse(source))
    except Rejected:
        return None


def _is_mark(text: str, start: int, end: int) -> bool:
    """Whether these brackets belong to a sentence: a citation, a check box or a subscript."""
    if _SUBSCRIPT.fullmatch(text, start, end):
        return True
    if not _MARK.fullmatch(text, start, end):
        return False
    before = text[max(0, start - _CONTEXT) : start]
    if _CITED.search(before):
        return True
    alone = _LINE_START.search(before) and _LINE_END.match(text, end)
    return not (alone or _INTRODUCED.search(before.rpartition("\n")[2]))


def _is_fragment(text: str, start: int, end: int) -> bool:
    """Whether this value is part of a larger one that lost a bracket."""
    # With a brace too many, any of the inner objects may be the one that was closed too soon.
    if _SPARE_BRACE.match(text, end) and text.count("{", start, end) != 1:
        return True
    before = text[max(0, start - _CONTEXT) : start]
    return bool(_MORE_AFTER.match(text, end) or (":" in before and _KEY_BEFORE.search(before)))
