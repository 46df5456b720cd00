"""Citations in an answer: `[2]`, `[1, 3]`, `【2】`, `[doc 2]` and `(source: guide.md)`."""

import re
from collections.abc import Collection, Iterator, Sequence

_LABEL = "(?:source|document|doc|passage|来源|文档)s?"
CITATION = re.compile(
    rf"[\[【]\^?(?:{_LABEL}:?[ ]?)?(?P<numbers>[1-9]\d?(?:[ ]?[,，、–-][ ]?\d\d?){{0,9}})[\]】]"
    rf"|[\[【(（](?:{_LABEL}[:：][ ]?)(?P<name>[^\[\]【】()（）\n]{{1,200}})[\]】)）]"
    r"|\[(?P<file>[\w/.-]{1,200}\.(?:md|txt|pdf|html?|docx?|rst|csv))\](?!\()",
    re.IGNORECASE,
)
_CODE = r"```.*?(?:```|\Z)|`[^`\n]*`"
_OUTSIDE_CODE = re.compile(f"{_CODE}|{CITATION.pattern}", re.IGNORECASE | re.DOTALL)
_NUMBERED = re.compile(rf"(?:[\[【]|{_LABEL} ?)(\d\d?)(?!\d)", re.IGNORECASE)
_FILE = re.compile(r"(?<![\w/.:-])[\w/.:-]+\.[a-z]{2,4}\b", re.ASCII)


def false_citations(
    answer: str, sources: Sequence[str], names: Collection[str], numbered: bool
) -> Iterator[tuple[int, int]]:
    """The spans of citations that point at none of `sources`, which count from 1.

    A source may also be cited by one of `names`, or by a number or file name in its own text.
    Numbers are checked only if the sources were `numbered`.
    """
    if not CITATION.search(answer):
        return
    text = "\n".join([*sources, *names]).lower()
    numbers = {*range(1, len(sources) + 1), *map(int, _NUMBERED.findall(text))}
    quoted = {match[0] for match in CITATION.finditer(text)}
    paths = _FILE.findall(text)
    files = {*paths, *(path.rpartition("/")[2] for path in paths)}
    for citation in _OUTSIDE_CODE.finditer(answer):
        if not citation.lastgroup or citation[0].lower() in quoted:
            continue
        cited = {int(number) for number in re.findall(r"\d+", citation["numbers"] or "")}
        named = _FILE.findall((citation["name"] or citation["file"] or "").lower())
        if (numbered and cited - numbers) or any(
            name.rpartition("/")[2] not in files for name in named
        ):
            yield citation.span()
