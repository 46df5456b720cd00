"""Turns marked texts into one long row of units."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from random import Random
from typing import NamedTuple

import numpy as np

from langguard.detectors.pii.tagger.model import EDGE
from langguard.detectors.pii.tagger.spans import REGISTER_REACH
from langguard.detectors.pii.tagger.units import Array, simplified, split
from training.names.labels import MARKS, SPAN, Label


class Dataset(NamedTuple):
    spellings: list[str]
    units: Array
    """Indexes into `spellings`."""
    labels: Array
    """Indexes into `Label`."""
    into_span: Array
    """How many units of its span come before each unit."""
    reach: Array
    """How many units before that span count towards its register."""


def build(texts: Iterable[str], rng: Random) -> Dataset:
    texts = list(texts)
    rng.shuffle(texts)
    spellings = {EDGE: 0}
    number = cache(lambda unit: spellings.setdefault(simplified(unit), len(spellings)))
    tables = []
    for marked in texts:
        units = split(MARKS.sub("", marked))
        ends = list(accumulate(map(len, units)))
        table = np.zeros((4, len(units) + rng.choice([2, 3, 4, 6, 12])), np.int32)
        table[0, : len(units)] = list(map(number, units))
        for count, span in enumerate(SPAN.finditer(marked)):
            start = span.start() - 2 * count
            first, last = bisect_left(ends, start + 1), bisect_left(ends, start + len(span[2]))
            table[1, first : last + 1] = ord(span[1]) - ord(Label.NOTHING.mark)
            table[2, first : last + 1] = range(last + 1 - first)
            table[3, first : last + 1] = first - bisect_left(ends, start - REGISTER_REACH)
        tables.append(table)
    return Dataset(list(spellings), *np.hstack(tables))
