"""RE2 over UTF-8 bytes, without the wrapper objects that cost more than a short search."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import re2

_Search = Callable[[bytes, int, int], list[tuple[int, int]]]


def encode(text: str) -> bytes:
    """Lone surrogates become one `?` each, so that offsets survive."""
    return text.encode("utf-8", "replace")


def searcher(pattern: str) -> _Search:
    """Gives `search(data, start, end)`, whose first item is the match's span or `(-1, -1)`."""
    options = re2.Options()
    options.never_capture = True
    return partial(re2.compile(pattern, options)._regexp.Match, re2._Anchor.UNANCHORED)


def matcher(patterns: Iterable[str]) -> Callable[[bytes], list[int]]:
    """Gives a function that tells in one pass which of the patterns occur."""
    options = re2.Options()
    options.max_mem = 32 << 20
    group = re2.Set.SearchSet(options)
    for pattern in patterns:
        group.Add(pattern)
    group.Compile()
    return group._set.Match  # type: ignore[no-any-return]


def spans(search: _Search, data: bytes) -> Iterator[tuple[int, int]]:
    """Each match, in characters."""
    position = end = 0
    while (span := search(data, position, len(data))[0])[0] >= 0:
        start = end + len(data[position : span[0]].decode())
        end = start + len(data[span[0] : span[1]].decode())
        position = span[1]
        yield start, end
