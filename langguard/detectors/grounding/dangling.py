"""Citations of documents that do not exist, in a whole answer or as it arrives."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from langguard.detectors.grounding.citations import CITATION, LABEL, Source, files_in, numbers_in

REACH = 2_000
"""How far before a citation the start of a code block is looked for."""

_MARK = re.compile(rf"{CITATION.pattern}|\[0\]", re.IGNORECASE)
_LONGEST = 220
_JOINTS = ("", " ", ",", ", ", "，", "、")
_BRACKET = re.compile(r"[\[【(（]")
_UNFINISHED = re.compile(
    rf"(?:[\[【][^\[\]【】\n]{{0,215}}|[(（](?:\w{{0,9}}|{LABEL}[:：][^()（）\n]{{0,201}}))\Z",
    re.IGNORECASE,
)
_FENCE = re.compile(r"(?:```|~~~)[`~]*(\w)?")
_BEFORE_A_BLOCK = ("\n\n", ":\n", "：\n")
_BEFORE_A_VALUE = re.compile(
    r"""(?:[=\[{]|["'] ?:|["\]],|\w\((?:[^()]*,)?|\b(?:returns?|prints?|yields?|list|array|shape)"""
    r"|返回|列表|数组)\s*\Z",
    re.ASCII,
)
_BEFORE_A_LIST = re.compile(
    r"(?:^|\b(?:is|are|be|of|to|as|like|gives?|gets?|range|interval)|[是为]|区间|范围)[:：]?\s*\Z",
    re.ASCII,
)
_SUBSCRIPTED = re.compile(r"[\w.]*\w(?:\([^()]*\))?(?:\[[^\[\]]*\])*\Z", re.ASCII)
_PLAIN_WORD = re.compile(
    r"(?!(?:arr|array|arg[sv]|buf|buffer|data|item|list|lst|matrix|num|part|result|row|value)s?$)"
    r"(?:[A-Za-z][a-z]{2,}|[A-Z]{3,}|[\d.]+)"
)
_END_OF_CLAUSE = re.compile(r"[.,;!?](?!\w)|\n|\Z", re.ASCII)


class Citable:
    """The sources that an answer may cite, by their number from 1 or by their file."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self.mended = lru_cache(256)(self._mended)  # a stream meets each citation many times

    def dangling(self, text: str) -> Iterator[tuple[int, int]]:
        """Each run of citations that names a missing source, with the space before it."""
        fences = None
        for start, end in _runs(text):
            if self.mended(run := text[start:end]) != run:
                fences = list(_FENCE.finditer(text)) if fences is None else fences
                if not (_in_block(text, start, fences) or self._is_code(text, start, end)):
                    yield start - (text[start - 1 : start] == " "), end

    def _mended(self, run: str) -> str:
        """`run` with only the citations whose sources exist."""
        marks = list(_MARK.finditer(run))
        kept = [self._kept(mark) for mark in marks]
        if kept == [mark[0] for mark in marks]:
            return run
        return run[: marks[0].start()] + "".join(kept) if any(kept) else ""

    def _kept(self, mark: re.Match[str]) -> str:
        if name := mark["name"] or mark["file"]:
            files = files_in(name.lower())
            return mark[0] if not files or any(file in self._text for file in files) else ""
        cited = list(numbers_in(mark["numbers"] or "0"))
        real = [str(number) for number in cited if 0 < number <= len(self._sources)]
        if len(real) == len(cited) or (len(cited) > 1 and mark[0] in self._text):
            return mark[0]
        if not real:
            return ""
        return f"{mark.string[mark.start() : mark.start('numbers')]}{', '.join(real)}{mark[0][-1]}"

    def _is_code(self, text: str, start: int, end: int) -> bool:
        """Whether the brackets are inline code, a link, a value or a subscript."""
        line = text[max(0, start - 200) : start].rpartition("\n")[2]
        if line.count("`") % 2 or text.startswith("(", end):
            return True
        before, first = line[-60:], _MARK.match(text, start)
        if not first or text[start] != "[" or not text[start + 1].isdigit():
            return False
        if _BEFORE_A_VALUE.search(before) or ("," in first[0] and _BEFORE_A_LIST.search(before)):
            return True
        if not (name := _SUBSCRIPTED.search(before)):
            return False
        is_word = _PLAIN_WORD.fullmatch(name[0]) and _END_OF_CLAUSE.match(text, end)
        return not is_word or f"{name[0].lower()}[" in self._text

    @cached_property
    def _text(self) -> str:
        return "\n".join(
            part for each in self._sources for part in (each.text, *each.names)
        ).lower()


def settled(text: str, tail: int = 2 * _LONGEST) -> int:
    """Where a citation that may yet change begins. Two characters after one decide on it."""
    unfinished = _UNFINISHED.search(text, max(0, len(text) - _LONGEST))
    cut = unfinished.start() if unfinished else len(text)
    since = max(0, cut - tail)
    for start, end in reversed(list(_runs(text, since))):
        if end + 2 < cut:
            break
        cut = min(cut, start)
    if since and cut - since < _LONGEST:  # the run may have begun before the part that was read
        return settled(text, len(text))
    return cut - (text[cut - 1 : cut] == " ")


def cleared(text: str, start: int) -> int | None:
    return None if _BRACKET.search(text, start) else len(text) - text.endswith(" ")


def _runs(text: str, since: int = 0) -> Iterator[tuple[int, int]]:
    """Citations that stand together, such as `[1][2], [3]`."""
    run = None
    for mark in _MARK.finditer(text, since):
        if run and text[run[1] : mark.start()] not in _JOINTS:
            yield run
            run = None
        run = run[0] if run else mark.start(), mark.end()
    if run:
        yield run


def _in_block(text: str, at: int, fences: list[re.Match[str]]) -> bool:
    first, last = (bisect_left(fences, i, key=re.Match.start) for i in (at - REACH + 10, at))
    inside = False
    for fence in fences[first:last]:
        # What came before the reach is unknown, so the first fence must look like an opening one.
        is_unsure = fence is fences[first] and at >= REACH
        opens = text.endswith(_BEFORE_A_BLOCK, 0, fence.start()) if is_unsure else not inside
        inside = opens or bool(fence[1] and fence[1].isascii())
    return inside
