"""How the tagger cuts a text into units and describes each. Training uses the same code."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from langguard.detectors.pii.rules import LETTER
from langguard.detectors.vocabulary import load_vocabulary

Array: TypeAlias = NDArray[Any]

UNIT = rf" ?(?:[{LETTER}0-9]+|\\[nrt]|[-=*_#.]{{2,}}|\S)|\s+"
"""Words, numbers, single Chinese characters and symbols, each with the space before it.

The units add up to the text, and only the last can change as the text grows.
"""
split = re.compile(UNIT).findall

BUCKETS = 1 << 14
FLAGS = 16
"""How many word lists a `Lexicon` can hold. Words of the first have a vector of their own."""

_PIECES = 4
# For each number of pieces, the weights that give their mean.
_SHARES = (np.tri(_PIECES + 1, _PIECES, -1) / np.arange(_PIECES + 1).clip(1)[:, None]).astype("f4")
_DIGIT = re.compile("[0-9]")
_LETTER = re.compile("[^0-9]")
_YEAR = re.compile("(?:19|20)[0-9][0-9]")
_BREAK = re.compile(r"\s*\n[^\n]*|\\[nr]")
MIXER = 0x9E3779B1


def _shape(unit: str) -> str:
    """Its case, its length if it is short, and the space before it. Numbers are shapes already."""
    if not (word := unit.lstrip(" ")).isalpha():
        return unit
    case = word.islower() + 2 * word.istitle() + 4 * word.isupper()
    return f"{len(unit) - len(word)}{case}{min(len(word), 4)}{word.isascii()}"


def simplified(unit: str) -> str:
    """One spelling for all the numbers, identifiers or gaps that look alike."""
    if unit.lstrip(" ").isalpha():
        return unit[:24]
    if _BREAK.fullmatch(unit):
        return "\n\n" if unit.count("\n") > 1 else "\n"
    if not (word := unit.strip()):
        return unit[:2]
    if _YEAR.fullmatch(word):
        word = "1999"
    elif _DIGIT.search(word):
        word = word[0] + _DIGIT.sub("1", word[1:]) if word[0] == "0" else _DIGIT.sub("1", word)
        if len(word) > 5:
            word = _LETTER.sub("x", word[:10])
    return " " * (unit[0] == " ") + word[:24]


def hashed(words: Iterable[str]) -> Array:
    encoded = (word.lower().lstrip(" ").encode(errors="replace") for word in words)
    return np.fromiter(map(crc32, encoded), np.uint32)


def joined(first: Array, second: Array) -> Array:
    """The hashes of phrases, from those of their beginnings and their last units."""
    return first * np.uint32(MIXER) + second + np.uint32(1)


class Lexicon(NamedTuple):
    """Word lists, as sorted hashes and one bit for each list."""

    hashes: Array
    bits: Array

    def flags(self, hashes: Array) -> Array:
        places = self.hashes.searchsorted(hashes)
        bits = self.bits.take(places, mode="clip") * (
            self.hashes.take(places, mode="clip") == hashes
        )
        return np.unpackbits(bits.view(np.uint8), bitorder="little").reshape(len(hashes), -1)

    def phrase_flags(self, hashes: Array, rows: Array) -> Array:
        """The lists that hold the two, and the three, units that end at each of `rows`."""
        pairs = joined(hashes[rows - 1], hashes[rows])
        triples = joined(joined(hashes[rows - 2], hashes[rows - 1]), hashes[rows])
        return self.flags(np.column_stack((pairs, triples)))


class Features(NamedTuple):
    """What is known of some units, out of context."""

    hashes: Array
    embeddings: Array
    flags: Array
    buckets: Array
    """Rows of a learned table, for the word itself, its shape, its start and its end."""


def describe(units: Sequence[str], lexicon: Lexicon) -> Features:
    hashes = hashed(units)
    flags = lexicon.flags(hashes)
    words = [unit.lower().strip(" ") for unit in units]
    embeddings, counts = _embed(words)
    traits = [
        trait.encode(errors="replace")
        for unit, word, count, frequent in zip(
            units, words, counts, flags[:, 0].tolist(), strict=True
        )
        for trait in (
            f"word {word}" if frequent else f"pieces {min(count, 5)}",
            f"shape {_shape(unit)}",
            f"start {word[:2]}",
            f"end {word[-3:]}",
        )
    ]
    buckets = np.fromiter(map(crc32, traits), np.int64) % BUCKETS
    return Features(hashes, embeddings, flags, buckets.reshape(-1, 4))


def _embed(words: list[str]) -> tuple[Array, list[int]]:
    """The mean embedding of each word's first pieces, and how many it has."""
    vocabulary = load_vocabulary()
    # One at a time: given a list, the tokenizer starts a thread.
    pieces = [vocabulary.tokenizer.encode(word.encode(errors="replace")) or [0] for word in words]
    counts = list(map(len, pieces))
    padded = np.array([(each + [0] * _PIECES)[:_PIECES] for each in pieces], np.int32)
    shares = _SHARES.take(counts, axis=0, mode="clip")
    return (shares[:, None] @ vocabulary.embed(padded))[:, 0], counts
