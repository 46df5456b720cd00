"""The trained classifier: a tiny network skims every token, and a transformer reads the doubts."""

import math
import os
import threading
from functools import cache
from pathlib import Path
from typing import Any

from langguard.detectors.injection.tokens import WINDOW, Floats, Vocabulary, window

WEIGHTS = Path(__file__).parent / "weights"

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
        self._vocabulary = Vocabulary(folder)
        self._skimmer = _session(folder / "skimmer.onnx")
        self._reader = _session(folder / "reader.onnx")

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


def _session(path: Path) -> Any:
    # ONNX Runtime reports usage from native code unless this is set before it starts.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # The inputs are small: a thread pool would only spin, and callers bring their own threads.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _run(session: Any, vectors: Floats) -> Floats:
    logits: Floats = session.run(None, {"vectors": vectors[None]})[0][0]
    return logits
