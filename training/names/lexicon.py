"""Packs the word lists that ship with the tagger."""

from collections import Counter, defaultdict
from functools import reduce

import numpy as np

from langguard.detectors.pii.tagger.units import Lexicon, hashed, joined, split
from training.names.lists import Chinese, English

NAME_LISTS = slice(3, 10)
"""The lists that real names and places are often missing from."""


def build(en: English, zh: Chinese, words: Counter[str]) -> Lexicon:
    def seen(least: int, case=str.isalpha) -> list[str]:
        return [word for word, count in words.items() if count >= least and case(word)]

    def chinese(least: int) -> list[str]:
        ordinary = (word for word, tag in zh.tags.items() if not tag.startswith(("nr", "ns")))
        return [word for word in ordinary if zh.counts[word] >= least]

    divisions = {name for division in zh.divisions for name in division if name}
    characters = [word for word in chinese(30) if len(word) == 1]
    dictionary = [word for part in en.words.values() for word in part if len(word) < 11]
    lists = [
        [*seen(15), *characters, *zh.surnames, *zh.given_characters, *map(chr, range(33, 127))],
        [*seen(3, str.islower), *dictionary, *(word for word in chinese(25) if len(word) < 4)],
        [*seen(60, str.islower), *chinese(600), *(w for w in zh.tags if zh.counts[w] > 1500)],
        [*en.given, *zh.given[::2]],
        [*en.common_given, *zh.given_characters],
        [*en.surnames, *zh.surnames],
        [*en.census_surnames[:2500], *zh.surnames[:100]],
        [*en.towns[:12_000], *en.towns_of["US"], *en.towns_of["GB"], *en.landmarks, *zh.places],
        [*en.major_places, *zh.famous_places[:400], *divisions, *(name[:-1] for name in divisions)],
        [*en.famous, *zh.famous],
        [*en.celebrities, *zh.celebrities],
        [*en.products, *zh.sounds],
        [name for name in en.proper if name.count(" ") < 2],
    ]
    bits: dict[int, int] = defaultdict(int)
    for index, entries in enumerate(lists):
        for entry in set(entries):
            hashes = hashed(split(entry))[:, None]
            # A longer entry is known by each three units in a row.
            for start in range(max(1, len(hashes) - 2) if len(hashes) else 0):
                bits[int(reduce(joined, hashes[start : start + 3])[0])] |= 1 << index
    hashes = sorted(bits)
    return Lexicon(np.array(hashes, np.uint32), np.array([bits[h] for h in hashes], np.uint16))
