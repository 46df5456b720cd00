"""What training learned about single words: which are alike, and which say little."""

from collections.abc import Container
from functools import cache
from pathlib import Path

import numpy as np

WEIGHTS = Path(__file__).parent / "weights"


class Thesaurus:
    def __init__(self, folder: Path = WEIGHTS) -> None:
        with np.load(folder / "thesaurus.npz") as table:
            self._stems = table["stems"].tobytes().decode().split()
            self._rows = {stem: row for row, stem in enumerate(self._stems)}
            self._alike, self._likeness = table["alike"], table["likeness"] / 100
            self.freedom = dict(zip(self._stems, (table["freedom"] / 100).tolist(), strict=True))
            """How readily a faithful answer uses a stem that its sources lack. 0 is the average."""
            self.general = frozenset(table["general"].tobytes().decode().split())
            """Words that say little, such as "approach" and "important"."""

    def likeness(self, stem: str, others: Container[str]) -> float:
        """From 0 to 1, how close in meaning `stem` is to the closest of `others`."""
        row = self._rows.get(stem)
        for rank, other in enumerate([] if row is None else self._alike[row].tolist()):
            if self._stems[other] in others:
                return float(self._likeness[row, rank])
        return 0


load_thesaurus = cache(Thesaurus)
