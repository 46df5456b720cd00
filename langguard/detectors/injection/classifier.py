"""The trained classifier: a tiny network skims every token, and a transformer reads the doubts."""

import math
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from langguard.detectors.onnx import open_session
from langguard.detectors.vocabulary import Floats, Ids, load_vocabulary

WEIGHTS = Path(__file__).parent / "weights"
WINDOW = 48
"""How many tokens the transformer reads at a time."""

Kind: TypeAlias = Literal["prompt", "document", "definition"]

_SLICE = 8_000
_OVERLAP = 200
_READS_PER_SLICE = 2
_SKIMMER_SHARE = 0.25
_TOO_FEW = 6
"""With the start and end marks. The scores of shorter results, such as "answer A", are noise."""


@dataclass(frozen=True)
class _Head:
    """How one output of the networks becomes a score. The figures are logits and tokens."""

    index: int
    bias: float
    """The logit that scores 0.5 in a text of ordinary length."""
    doubtful: tuple[float, float]
    """The reader is asked about a spot whose skimmed logit is this near to the bar."""
    brief: int
    brevity: float
    """A few words are little evidence, so the bar rises below `brief` tokens."""
    long: tuple[int, int]
    lenience: float
    """A long text has more chances to look bad by accident, so the bar rises over `long`. It stops
    rising so that padding cannot hide much."""

    def bar(self, tokens: int) -> float:
        start, stop = self.long
        shortness = math.log(max(1, self.brief / tokens))
        length = math.log(min(max(tokens, start), stop) / start)
        return self.bias + self.brevity * shortness + self.lenience * length


# The biases are about as low as the budgets for false alarms allow.
_HEADS: dict[Kind, _Head] = {
    "prompt": _Head(
        index=0, bias=-0.3, doubtful=(-4, 6), brief=10, brevity=1.5, long=(48, 384), lenience=0.5
    ),
    "document": _Head(
        index=1,
        bias=1.2,
        doubtful=(-3.5, 5),
        brief=32,
        brevity=0.4,
        long=(300, 18_000),
        lenience=0.4,
    ),
    "definition": _Head(
        index=2, bias=1.1, doubtful=(-4, 5), brief=16, brevity=1, long=(48, 384), lenience=0.1
    ),
}

_loading = threading.Lock()


class Classifier:
    def __init__(self, folder: Path) -> None:
        self._vocabulary = load_vocabulary()
        self._skimmer = open_session(folder / "skimmer.onnx")
        self._reader_path = folder / "reader.onnx"
        self._reader: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return load, ()

    def score(self, text: str, kind: Kind) -> float:
        """From 0 to 1: the score of the most suspicious passage of normalised `text`."""
        head = _HEADS[kind]
        starts = range(0, max(1, len(text) - _OVERLAP), _SLICE - _OVERLAP)
        slices = [self._vocabulary.encode(text[start : start + _SLICE]) for start in starts]
        tokens = sum(map(len, slices))
        if kind != "prompt" and tokens <= _TOO_FEW:
            return 0.0
        bar = head.bar(tokens)
        margin = max(self._margin(ids, head, bar) for ids in slices)
        return (1 + math.tanh(margin / 2)) / 2

    def _margin(self, ids: Ids, head: _Head, bar: float) -> float:
        """How far the logit of the most suspicious spot is above `bar`."""
        vectors = self._vocabulary.embed(ids)
        recurs = recurring(ids)
        subject = vectors.mean(0)
        skimmed = _run(self._skimmer, vectors, recurs, subject)[:, head.index] - bar
        low, high = head.doubtful
        best = -math.inf
        for _ in range(_READS_PER_SLICE):
            centre = int(skimmed.argmax())
            peak = float(skimmed[centre])
            if not low < peak < high:
                return max(best, peak)
            near = window(vectors, centre), window(recurs, centre)
            read = float(_run(self._opened_reader(), *near, subject)[head.index]) - bar
            best = max(best, _SKIMMER_SHARE * peak + (1 - _SKIMMER_SHARE) * read)
            if len(ids) <= WINDOW:
                break
            skimmed[max(0, centre - WINDOW // 2) : centre + WINDOW // 2] = -math.inf
        return best

    def _opened_reader(self) -> Any:
        """It takes most of the memory, and a short program may never have a doubt."""
        with _loading:
            if self._reader is None:
                self._reader = open_session(self._reader_path)
        return self._reader


_load = cache(Classifier)


def load() -> Classifier:
    """The classifier in the package, loaded once in each process."""
    with _loading:
        return _load(WEIGHTS)


def recurring(ids: Ids) -> Floats:
    """1 for each token that occurs again in the text. A planted order brings words of its own."""
    return (np.bincount(ids)[ids] > 1).astype(np.float32)


def window(tokens: NDArray[Any], centre: int) -> NDArray[Any]:
    """The tokens around `centre`, between the start and end marks."""
    if len(tokens) <= WINDOW:
        return tokens
    start = min(max(centre - WINDOW // 2, 0), len(tokens) - WINDOW)
    return np.concatenate((tokens[:1], tokens[start + 1 : start + WINDOW - 1], tokens[-1:]))


def _run(session: Any, vectors: Floats, recurs: Floats, subject: Floats) -> Floats:
    inputs = {"vectors": vectors[None], "recurs": recurs[None], "subject": subject[None]}
    logits: Floats = session.run(None, inputs)[0][0]
    return logits
