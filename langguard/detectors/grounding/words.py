"""Reduce text to the terms that carry its facts: English stems and pairs of Chinese characters."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from langguard.detectors.grounding import lexicon

HAN = re.compile("[\u4e00-\u9fff]+")
_WORD = re.compile("[a-z\xdf-\u1fff]{2,40}")
_SUFFIX = re.compile(
    r"(?<=...)(?:(?:ation|ion|ment|ness|ance|ence|ity|ful|ive|al|er|or|est)?(?:ing|ed|ly|e|ies|ied|y)?"
    r"(?:e?s)?)$"
)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = re.compile(r"[-/](0[1-9]|1[0-2])[-/]\d")
_CHINESE_MONTH = re.compile("([0-9][0-9]?) ?月")
_LONG_NAME = re.compile(r"[A-Z][a-z]{1,20}(?: (?:of |and |for )?[A-Z][a-z]{1,20}){1,5}")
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
    return (root[:-1] if len(root) > 3 and root[-1] == root[-2] else root)[:6]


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


def implied(text: str) -> set[str]:
    """Terms that `text` states in another form: the months of its dates, its names' initials."""
    months = map(month, map(int, _MONTH.findall(text) + _CHINESE_MONTH.findall(text)))
    names = _LONG_NAME.findall(text)
    countries = ["usa"] * ("U.S" in text or " US" in text) + ["uk"] * ("U.K" in text)
    return {*months, *map(initials, names), *countries}


def month(number: int) -> str:
    return stem(_MONTHS.split()[(number - 1) % 12])


def initials(name: str) -> str:
    return stem("".join(filter(str.isupper, name)).lower())


def weigh(stems: Iterable[str]) -> float:
    """How much `stems` say. Repeats add nothing, and general words little."""
    distinct = set(stems)
    return len(distinct) - 0.75 * len(distinct & GENERAL)


def languages(text: str) -> set[str]:
    """Which of "zh" and "en" make up a fair part of `text`. Any alphabet counts as "en"."""
    chinese = 0 if text.isascii() else sum(map(len, HAN.findall(text)))
    shares = {"zh": chinese > len(text) / 20, "en": chinese < len(text) / 4}
    return {language for language, present in shares.items() if present}


def _relate(groups: list[tuple[str, str]]) -> dict[str, set[str]]:
    related = defaultdict(set)
    for these, those in groups:
        for term in terms(these):
            related[term].update(terms(those))
    return dict(related)


_SIDES = [line.partition("|")[::2] for line in lexicon.OPPOSITES.splitlines()]
GENERAL = frozenset(stems(lexicon.GENERAL_WORDS))
SYNONYMS = _relate([(group, group) for group in lexicon.SYNONYMS.split(",")])
OPPOSITES = _relate(_SIDES + [(right, left) for left, right in _SIDES])
