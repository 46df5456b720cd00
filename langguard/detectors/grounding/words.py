"""Text as words, and as the terms that carry its facts: stems and pairs of Chinese characters."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from Stemmer import Stemmer

from langguard.detectors.grounding import lexicon
from langguard.detectors.grounding.thesaurus import load_thesaurus
from langguard.detectors.vocabulary import load_vocabulary

HAN = re.compile("[\u4e00-\u9fff]+")
_HAN_PAIR = re.compile("(?=([\u4e00-\u9fff]{2}))")
_WORD = re.compile("[a-z\xdf-\u1fff]{2,40}")
_WORD_OR_HAN = re.compile(f"{_WORD.pattern}|{HAN.pattern}")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = re.compile(r"[-/](0[1-9]|1[0-2])[-/]\d")
_CHINESE_MONTH = re.compile("([0-9][0-9]?) ?月")
_LONG_NAME = re.compile(r"[A-Z][a-z]{1,20}(?: (?:of |and |for )?[A-Z][a-z]{1,20}){1,5}")
_FUNCTION = frozenset(
    word + ending
    for word in lexicon.FUNCTION_WORDS.split()
    for ending in ("", "s", "d", "ed", "ing")
).union(lexicon.CHINESE_FUNCTION_WORDS.split())


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """What the forms of a lower-case word share. Empty for a word that states nothing."""
    # A stemmer must not be shared between threads.
    return "" if word in _FUNCTION else str(Stemmer("english", 0).stemWord(word))


def split(text: str) -> list[str]:
    """The words of `text`, in lower case. The shared tokenizer finds the Chinese ones."""
    return _WORD_OR_HAN.findall((text if text.isascii() else HAN.sub(_segment, text)).lower())


def _segment(run: re.Match[str]) -> str:
    return " ".join(load_vocabulary().tokenizer.encode(run[0], out_type=str))


def content(words: Iterable[str]) -> list[str]:
    return list(filter(None, map(stem, words)))


def terms(text: str) -> list[str]:
    stems = content(_WORD.findall(text.lower()))
    return stems if text.isascii() else stems + _HAN_PAIR.findall(text)


def is_general(text: str) -> bool:
    """Whether `text` has no content but words that say little."""
    return load_thesaurus().general.issuperset(filter(stem, split(text)))


def language(word: str) -> str:
    return "zh" if word >= "\u4e00" else "en"


def implied(text: str) -> set[str]:
    """Terms that `text` states in another form: the months of its dates, its names' initials."""
    months = map(month, map(int, _MONTH.findall(text) + _CHINESE_MONTH.findall(text)))
    countries = ["usa"] * ("U.S" in text or " US" in text) + ["uk"] * ("U.K" in text)
    return {*months, *map(initials, _LONG_NAME.findall(text)), *countries} - {""}


def month(number: int) -> str:
    return stem(_MONTHS.split()[(number - 1) % 12])


def initials(name: str) -> str:
    return stem("".join(filter(str.isupper, name)).lower())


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


_SIDES = [group.partition("|")[::2] for group in lexicon.OPPOSITES.split(",")]
ALIASES = _relate([(group, group) for group in lexicon.ALIASES.split(",")])
SAME_SIDE = _relate([(side, side) for sides in _SIDES for side in sides])
OPPOSITES = _relate(_SIDES + [(right, left) for left, right in _SIDES])
