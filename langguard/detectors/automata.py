"""RE2 over UTF-8 bytes, without the wrapper objects that cost more than a short search."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

import re2

_Search = Callable[[bytes, int, int], list[tuple[int, int]]]
_Match = Callable[[bytes], list[int]]


def encode(text: str) -> bytes:
    """Lone surrogates become one `?` each, so that offsets survive."""
    return text.encode("utf-8", "replace")


def searcher(pattern: str) -> _Search:
    """Gives `search(data, start, end)`, whose first item is the match's span or `(-1, -1)`."""
    _check_private_names()
    options = re2.Options()
    options.never_capture = True
    return _bare_search(re2.compile(pattern, options))


def matcher(patterns: Iterable[str]) -> _Match:
    """Gives a function that tells in one pass which of the patterns occur."""
    _check_private_names()
    return _bare_match(patterns)


def _bare_search(regex: "re2._Regexp") -> _Search:
    return partial(regex._regexp.Match, re2._Anchor.UNANCHORED)


def _bare_match(patterns: Iterable[str]) -> _Match:
    options = re2.Options()
    options.max_mem = 32 << 20
    group = re2.Set.SearchSet(options)
    for pattern in patterns:
        group.Add(pattern)
    group.Compile()
    match: _Match = group._set.Match
    return match


@cache
def _check_private_names() -> None:
    """Try the private names once: if one changed, guards could silently find nothing."""
    message = (
        "this version of google-re2 has changed the private names that langguard uses "
        "(_Anchor, _Regexp._regexp and Set._set). Upgrade langguard, or install an older google-re2"
    )
    try:
        span = _bare_search(re2.compile("b+"))(b"abbc", 0, 4)[0]
        match = _bare_match(["x", "b"])
        works = span == (1, 3) and match(b"abc") == [1] and match(b"c") == []
    except (AttributeError, TypeError) as error:
        raise ImportError(message) from error
    if not works:
        raise ImportError(message)


def spans(search: _Search, data: bytes) -> Iterator[tuple[int, int]]:
    """Each match, in characters."""
    position = end = 0
    while (span := search(data, position, len(data))[0])[0] >= 0:
        start = end + len(data[position : span[0]].decode())
        end = start + len(data[span[0] : span[1]].decode())
        position = span[1]
        yield start, end
