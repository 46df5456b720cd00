"""Reduce text to the terms that carry its facts: English stems and pairs of Chinese characters."""

import re
from collections import defaultdict
from functools import lru_cache

from langguard.detectors.grounding import lexicon

HAN = re.compile("[\u4e00-\u9fff]+")
_WORD = re.compile(r"[^\W\d_\u4e00-\u9fff]{2,40}")
_SUFFIX = re.compile(
    r"(?<=...)(?:(?:ation|ion|ment|ness|ance|ence|ity|ful|ive|al|er|or|est)?(?:ing|ed|ly|e|ies|ied|y)?"
    r"(?:e?s)?)$"
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_CHINESE_FUNCTION = re.compile(
    "|".join(sorted(lexicon.CHINESE_FUNCTION_WORDS.split(), key=len, reverse=True))
)
_FUNCTION = frozenset(
    word + ending
    for word in lexicon.FUNCTION_WORDS.split()
    for ending in ("", "s", "d", "ed", "ing")
)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """What the forms of a lower-case word share. Empty for a word that states nothing."""
    if word in _FUNCTION:
        return ""
    root = _SUFFIX.sub("", word, count=1)
    return (root[:-1] if root[-1] == root[-2] and len(root) > 3 else root)[:6]


def stems(text: str) -> list[str]:
    return list(filter(None, map(stem, _WORD.findall(text.lower()))))


def chinese_runs(text: str) -> list[str]:
    """The stretches of Chinese between function words."""
    return [] if text.isascii() else HAN.findall(_CHINESE_FUNCTION.sub(" ", text))


def pairs(run: str) -> list[str]:
    return [run[i : i + 2] for i in range(len(run) - 1)]


def terms(text: str) -> list[str]:
    if text.isascii():
        return stems(text)
    return stems(text) + [pair for run in HAN.findall(text) for pair in pairs(run)]


def split_humps(text: str) -> str:
    return _HUMP.sub(" ", text)


def _relate(groups: list[tuple[str, str]]) -> dict[str, set[str]]:
    related = defaultdict(set)
    for these, those in groups:
        for term in terms(these):
            related[term].update(terms(those))
    return dict(related)


_SIDES = [line.partition("|")[::2] for line in lexicon.OPPOSITES.splitlines()]
GENERAL = frozenset(stems(lexicon.GENERAL_WORDS))
SYNONYMS = _relate([(line, line) for line in lexicon.SYNONYMS.splitlines()])
OPPOSITES = _relate(_SIDES + [(right, left) for left, right in _SIDES])
