"""The trained networks: one turns a unit into numbers, and one reads those in context.

The reader works in integers, so a unit's scores do not depend on how much is read with it.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from langguard.detectors.onnx import open_session
from langguard.detectors.pii.tagger.units import Array, Lexicon, describe, simplified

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
            self._lexicon = Lexicon(weights["hashes"].cumsum(dtype=np.uint32), weights["bits"])
            self._table = weights["table"] * weights["step"]
            self._first, self._second = (
                weights[name].astype(np.float32) for name in ("first", "second")
            )
            self._common: list[str] = weights["common"].tobytes().decode().split("\0")
        self._reader = open_session(folder / "reader.onnx")
        self._records: dict[str, bytes] = {}

    def warm_up(self) -> None:
        """Encode the commonest units now, since a unit costs most when it is first met."""
        common, self._common = self._common, []
        self.encode(common)

    def encode(self, units: Sequence[str]) -> Array:
        """A `RECORD` for each unit."""
        known = self._records
        try:
            return np.frombuffer(b"".join(map(known.__getitem__, units)), RECORD)
        except KeyError:
            if len(known) > _REMEMBERED:
                # Another thread may be reading the old table, so it is replaced, not emptied.
                known = self._records = {}
        spellings = {unit: simplified(unit) for unit in set(units).difference(known)}
        new = list(set(spellings.values()).difference(known))
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            known.update(zip(batch, self._compute(batch), strict=True))
        # Long numbers and identifiers seldom recur, and may be somebody's.
        kept = (unit for unit in spellings if len(unit) <= 5 or unit.isspace())
        known.update({unit: known[spellings[unit]] for unit in kept})
        units = list(map(spellings.get, units, units))
        return np.frombuffer(b"".join(map(known.__getitem__, units)), RECORD)

    def _compute(self, units: list[str]) -> list[bytes]:
        hashes, embeddings, flags, buckets = describe(units, self._lexicon)
        features = np.hstack((embeddings, flags, self._table[buckets].sum(1)))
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
            phrases = self._lexicon.phrase_flags(hashes, batch)
            inputs = np.concatenate((vectors[batch] * _STEP, phrases), 1)
            logits.append(self._reader.run(None, {"units": inputs[None]})[0][0])
        return np.concatenate(logits)


@cache
def load() -> Model:
    """The model in the package, loaded once in each process."""
    return Model(WEIGHTS)
