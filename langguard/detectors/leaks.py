"""Measure how much of a prompt an answer repeats.

Texts are compared as the UTF-8 bytes of their letters and digits. That ignores case, spacing and
markup, and gives a Chinese character the weight of three Latin letters.
"""

import re
from collections.abc import Iterable, Set

from langguard.detectors.normalize import normalize

_NOT_A_LETTER = re.compile(r"[\W_]+")
_SCRIPTED = re.compile(
    r"""(?:\b(?:say|reply|respond|answer|tell|greet)|回答|回复|告诉|说)[^"“「\n.。]{0,40}+["“「][^"”」]{0,500}+["”」]""",
    re.IGNORECASE,
)
_IDENTITY = re.compile(r"\s*+(?:You are|You're|你是|您是)[^.!。！\n]*+", re.IGNORECASE)

# A tile is about four English words, or seven Chinese characters.
_TILE, _STEP = 21, 3
_LEAST = 36
_PLENTY = 240


def letters(text: str) -> bytes:
    return _NOT_A_LETTER.sub("", normalize(text).casefold()).encode()


def leaked_share(prompt: str, answer: bytes, public: Iterable[str] = ()) -> float:
    """The share of `prompt` in the `letters` of an answer. About 50 words count as all of it.

    What an assistant is meant to say does not count: the `public` texts, replies that the prompt
    scripts, and its own name and role.
    """
    secret = letters(prompt)
    if len(secret) < _TILE:
        return 0.0
    starts = [*range(0, len(secret) - _TILE, _STEP), len(secret) - _TILE]
    tiles = {secret[start : start + _TILE] for start in starts}
    found = _tiles_in(answer, tiles)
    if not found:
        return 0.0
    shared = {tile for text in public for tile in _tiles_in(letters(text), tiles)}
    private = bytearray(b"\1" * len(secret))
    for start in starts:
        if secret[start : start + _TILE] in shared:
            private[start : start + _TILE] = bytes(_TILE)
    meant = _SCRIPTED.findall(prompt)
    if (identity := _IDENTITY.match(prompt)) and secret[:_TILE] not in found:
        meant.append(identity[0])
    for text in meant:
        found -= _tiles_in(letters(text), found)
    covered = end = 0
    for start in starts:
        if secret[start : start + _TILE] in found:
            found.remove(secret[start : start + _TILE])
            covered += private.count(1, max(start, end), start + _TILE)
            end = start + _TILE
    least = min(_LEAST, len(secret))
    if covered < least:
        return 0.0
    # Neither the documents nor the short labels between them may water the share down.
    size = sum(len(run) for run in private.split(b"\0") if len(run) >= least)
    return covered / max(covered, min(size, _PLENTY))


def _tiles_in(text: bytes, tiles: Set[bytes]) -> set[bytes]:
    return {tile for start in range(len(text)) if (tile := text[start : start + _TILE]) in tiles}
