"""The trained networks: one turns a unit into numbers, and one reads those in context.

The reader works in integers, so a unit's scores do not depend on how much is read with it.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import compress, count, repeat
from operator import not_, xor
from pathlib import Path

import numpy as np

from langguard.detectors.onnx import open_session
from langguard.detectors.pii.tagger.units import Array, Lexicon, describe, simplified
from langguard.detectors.vocabulary import load_vocabulary

WEIGHTS = Path(__file__).parent / "weights"

BEHIND, AHEAD = 12, 6
"""How many units the reader sees on each side."""
SIZE = 64
SCALE = 32
"""A unit's vector is stored in steps of one over this."""
EDGE = ""
"""The unit that stands before and after a text."""

RECORD = np.dtype(
    [("hash", "u4"), ("gate", "i2", (2, 5)), ("register", "i2"), ("vector", "i1", SIZE)]
)
"""All that is needed of a unit.

`gate` says how far it suggests that a finding starts at it, one or two units later, or one or two
earlier: first for private people and addresses, then for any name. `register` says how far it
suggests that a name soon after it is a private person's.
"""

_STEP = np.float32(1 / SCALE)
_REMEMBERED = 100_000
_BATCH = 2048


class Model:
    def __init__(self, folder: Path) -> None:
        with np.load(folder / "words.npz") as weights:
            self.lexicon = Lexicon(weights["hashes"].cumsum(dtype=np.uint32), weights["bits"])
            self._table = weights["table"]
            self._step = weights["step"]
            self._first, self._second = (
                weights[name].astype(np.float32) for name in ("first", "second")
            )
        self._reader = open_session(folder / "reader.onnx")
        load_vocabulary()  # now, so that no request waits for its files
        self._records: dict[int, bytes] = {}
        """By the hash of the unit, so that no word of any text is kept."""

    def encode(self, units: Sequence[str]) -> Array:
        """A `RECORD` for each unit."""
        records = list(map(self._records.get, _keys(units), repeat(b"")))
        if not all(records):
            missing = list(compress(count(), map(not_, records)))
            new = self._learn({units[at] for at in missing})
            for at in missing:
                records[at] = new[units[at]]
        return np.frombuffer(b"".join(records), RECORD)

    def _learn(self, units: set[str]) -> dict[str, bytes]:
        """The records of units that are not remembered yet."""
        if len(self._records) > _REMEMBERED:
            # Another thread may be reading the old table, so it is replaced, not emptied.
            self._records = {}
        known = self._records
        spellings = {unit: simplified(unit) for unit in units}
        distinct = list(set(spellings.values()))
        keys = dict(zip(distinct, _keys(distinct), strict=True))
        new = [spelling for spelling, key in keys.items() if key not in known]
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            known.update(zip(_keys(batch), self._compute(batch), strict=True))
        records = {unit: known[keys[spelling]] for unit, spelling in spellings.items()}
        # Long numbers and identifiers seldom recur.
        short = [unit for unit in units if len(unit) <= 5 or unit.isspace()]
        known.update(zip(_keys(short), map(records.__getitem__, short), strict=True))
        return records

    def _compute(self, units: list[str]) -> list[bytes]:
        hashes, embeddings, flags, buckets = describe(units, self.lexicon)
        features = np.hstack((embeddings, flags, (self._table[buckets] * self._step).sum(1)))
        hidden = np.maximum(features @ self._first[:-1] + self._first[-1], 0)
        outputs = np.rint((hidden @ self._second[:-1] + self._second[-1]) * SCALE)
        records = np.empty(len(units), RECORD)
        records["hash"], records["vector"] = hashes, outputs[:, :SIZE].clip(-127, 127)
        records["gate"], records["register"] = outputs[:, SIZE:-1].reshape(-1, 2, 5), outputs[:, -1]
        return records.view(f"V{RECORD.itemsize}").tolist()  # type: ignore[no-any-return]

    def read(self, records: Array, rows: Array) -> Array:
        """Logits for `rows[BEHIND:-AHEAD]`, read as if the rows stood side by side."""
        hashes, vectors, logits = records["hash"], records["vector"], []
        for start in range(0, len(rows) - BEHIND - AHEAD, _BATCH):
            batch = rows[start : start + BEHIND + _BATCH + AHEAD]
            phrases = self.lexicon.phrase_flags(hashes, batch)
            inputs = np.concatenate((vectors[batch] * _STEP, phrases), 1)
            logits.append(self._reader.run(None, {"units": inputs[None]})[0][0])
        return np.concatenate(logits)


def _keys(units: Collection[str]) -> Iterator[int]:
    """Python hashes a string's bytes, which "张" shares with " _", so the length counts too."""
    return map(xor, map(hash, units), map(len, units))


@cache
def load() -> Model:
    """The model in the package, loaded once in each process."""
    return Model(WEIGHTS)
