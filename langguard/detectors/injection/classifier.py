"""The trained classifier: a tiny network skims every token, and a transformer reads the doubts."""

import math
import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from langguard.detectors.onnx import open_session
from langguard.detectors.vocabulary import Floats, Ids, load_vocabulary

WEIGHTS = Path(__file__).parent / "weights"
WINDOW = 48
"""How many tokens the transformer reads at a time."""

_SLICE, _OVERLAP = 8_000, 200
_READS_PER_SLICE = 2
# In the skimmer's logits, for a user's text and for a document: what lies between is doubtful.
_DOUBTFUL = ((-4.0, 5.0), (-2.0, 7.0))
_SKIMMER_SHARE = 0.3
# The logits that score 0.5: about as low as a budget of 1% and 2% of false alarms allows.
_BIAS = (-1.0, 1.0)

_loading = threading.Lock()


class Classifier:
    def __init__(self, folder: Path) -> None:
        self._vocabulary = load_vocabulary()
        self._skimmer = open_session(folder / "skimmer.onnx")
        self._reader = open_session(folder / "reader.onnx")

    def __reduce__(self) -> tuple[Any, ...]:
        return load, ()

    def score(self, text: str, *, from_user: bool) -> float:
        """From 0 to 1: the score of the most suspicious passage of normalised `text`."""
        head = 0 if from_user else 1
        starts = range(0, max(1, len(text) - _OVERLAP), _SLICE - _OVERLAP)
        logit = max(self._logit(text[start : start + _SLICE], head) for start in starts)
        return (1 + math.tanh((logit - _BIAS[head]) / 2)) / 2

    def _logit(self, text: str, head: int) -> float:
        ids = self._vocabulary.encode(text)
        skimmed = _run(self._skimmer, self._vocabulary.embed(ids))[:, head]
        low, high = _DOUBTFUL[head]
        best = -math.inf
        for _ in range(_READS_PER_SLICE):
            centre = int(skimmed.argmax())
            peak = float(skimmed[centre])
            if not low < peak < high:
                return max(best, peak)
            read = float(_run(self._reader, self._vocabulary.embed(window(ids, centre)))[head])
            best = max(best, _SKIMMER_SHARE * peak + (1 - _SKIMMER_SHARE) * read)
            if len(ids) <= WINDOW:
                break
            skimmed[max(0, centre - WINDOW // 2) : centre + WINDOW // 2] = -math.inf
        return best


_load = cache(Classifier)


def load() -> Classifier:
    """The classifier in the package, loaded once in each process."""
    with _loading:
        return _load(WEIGHTS)


def window(ids: Ids, centre: int) -> Ids:
    """The tokens around `centre`, between the start and end marks."""
    if len(ids) <= WINDOW:
        return ids
    start = min(max(centre - WINDOW // 2, 0), len(ids) - WINDOW)
    return np.concatenate((ids[:1], ids[start + 1 : start + WINDOW - 1], ids[-1:]))


def _run(session: Any, vectors: Floats) -> Floats:
    logits: Floats = session.run(None, {"vectors": vectors[None]})[0][0]
    return logits
