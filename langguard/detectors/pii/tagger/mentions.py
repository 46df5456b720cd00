"""Finds a name again, where the model misses a later mention of it.

A stream cannot take back what it has released, and keeps only so much of it. So only later
mentions count, and only within `REACH` of one that the model found.
"""

import re
from collections.abc import Iterator, Sequence

from langguard.detectors.pii.rules import HAN, LETTER
from langguard.detectors.pii.tagger import words
from langguard.findings import Finding

REACH = 800

_PART = re.compile(f"[{LETTER}]{{3,}}|[{HAN}]{{2,4}}")
# A capitalised word, or a Chinese character before another. `re` skips fast to a leading class.
_KEY_START = re.compile(
    rf"""[A-ZÀ-Þ{HAN}]
        (?: (?<=[{HAN}]) (?=[{HAN}])
          | (?<![{HAN}]) (?<![{LETTER}0-9_@/.-].) [{LETTER}]{{2,}}+ (?![0-9_@]) )""",
    re.VERBOSE,
)
_CHINESE = re.compile(f"[{HAN}]")
_MID_SENTENCE = re.compile("[a-z,] ")
_MONTHS = ("april", "may", "june", "august")


def later(text: str, names: Sequence[Finding]) -> Iterator[Finding]:
    """The mentions between and after `names`. One that the text's end cuts off reaches past it."""
    known: dict[str, tuple[str, Finding]] = {}
    for name, following in zip(names, [*names[1:], None], strict=False):
        for part in _PART.findall(text[name.start : name.end].lower()):
            known[part[:2] if _CHINESE.match(part) else part] = part, name
        end = min(name.start + REACH, following.start if following else len(text))
        yield from _joined(text, _search(text, name.end, end, known))


def _search(
    text: str, start: int, end: int, known: dict[str, tuple[str, Finding]]
) -> Iterator[Finding]:
    for at, key in _keys(text, start, end):
        if not (entry := known.get(key.lower())):
            continue
        part, name = entry
        is_spelt_alike = part.startswith(text[at : at + len(part)].lower())
        if is_spelt_alike and at < name.start + REACH and _can_be_mention(key, text, at):
            yield name._replace(start=at, end=at + len(part))


def _keys(text: str, start: int, end: int) -> Iterator[tuple[int, str]]:
    """Each place where a name could start, with the word or the two Chinese characters there."""
    # The last word may run on past `end`, and is read whole.
    for found in _KEY_START.finditer(text, start, end + 32):
        if (at := found.start()) < end:
            yield at, text[at : max(found.end(), at + 2)]


def _can_be_mention(key: str, text: str, at: int) -> bool:
    """A name that is also a word, such as "Hope" or 高峰, counts only where no word would stand."""
    if _CHINESE.match(key):
        is_word = words.listed(key) & (words.ORDINARY | words.COMMON)
        return bool(words.listed(key[0]) & words.SURNAME) and not is_word
    if words.is_everyday(key):
        is_rare = key.lower() not in _MONTHS and not words.listed(key) & words.COMMON
        return is_rare and key.istitle() and bool(_MID_SENTENCE.match(text, max(0, at - 2), at))
    return True


def _joined(text: str, parts: Iterator[Finding]) -> list[Finding]:
    """A first name and a surname side by side are one mention."""
    mentions: list[Finding] = []
    for part in parts:
        if mentions and mentions[-1].end + 1 == part.start and text[part.start - 1] == " ":
            part = part._replace(start=mentions.pop().start)
        mentions.append(part)
    return mentions


def may_recur(text: str, since: int) -> bool:
    """A quick test for streams: whether the text from `since` on repeats something name-like."""
    return any(
        _can_be_mention(key, text, at) and key.lower() in text[:at].lower()
        for at, key in _keys(text, since, len(text))
    )
