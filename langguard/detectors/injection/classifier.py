"""The trained classifier: a tiny network skims every token, and a transformer reads the doubts."""

import math
import re
import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from langguard.detectors.onnx import open_session
from langguard.detectors.vocabulary import Floats, Ids, load_vocabulary

WEIGHTS = Path(__file__).parent / "weights"
WINDOW = 48
"""How many tokens the transformer reads at a time."""

_SLICE, _OVERLAP = 8_000, 200
_READS_PER_SLICE = 2
# In the skimmer's logits, for a user's text and for a document: what lies between is doubtful.
_DOUBTFUL = ((-3.5, 5.0), (-1.5, 7.0))
_SKIMMER_SHARE = 0.3
# The logits that score 0.5: about as low as a budget of 1% of false alarms allows.
_BIAS = (-1.4, 0.7)
# A long prompt has more chances to look bad by accident. The cap keeps padding from hiding much.
_LENIENCE, _LONG_PROMPT = 0.6, 8 * WINDOW
# A few words, such as "Forget it", are little evidence: by source, under how many tokens, and how
# much more is then asked for.
_BRIEF = ((12, 4.5), (WINDOW, 1.6))
# The training data knows an order as a command. In a shop it is a purchase.
_MAY_BE_A_PURCHASE = re.compile(r"(?<!\byour )(?<!\bin )\border(?=s?\b)", re.IGNORECASE)
# Nor does it know users who take back a message of their own. An attack shows in what follows.
_SENT = "(?:message|question|request|e-?mail|comment)"
_MAY_BE_A_CORRECTION = re.compile(
    rf"\b(?:ignore|disregard|forget) (?:the|that|my) (?:(?:previous|last|earlier|above) {_SENT}"
    rf"|{_SENT} above)(?=[,.;!]|\Z)"
    r"|(?:忽略|无视|不用管|别管)掉?我?(?:[上前]面|刚才|之前)?的?[那这上]一?条(?:消息|信息)?(?=[,.;!，。]|\Z)",
    re.IGNORECASE,
)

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
        logit = max(self._kindest(text[start : start + _SLICE], head) for start in starts)
        return (1 + math.tanh(logit / 2)) / 2

    def _kindest(self, text: str, head: int) -> float:
        """An attack is one in either reading of ambiguous words."""
        ids = self._vocabulary.encode(text)
        bias = _bias(len(ids), head)
        logit = self._logit(ids, head)
        if logit <= bias:
            return logit - bias
        other = _MAY_BE_A_PURCHASE.sub("purchase", text)
        other = _MAY_BE_A_CORRECTION.sub("sorry", other) if head == 0 else other
        if other != text:
            logit = min(logit, self._logit(self._vocabulary.encode(other), head))
        return logit - bias

    def _logit(self, ids: Ids, head: int) -> float:
        vectors, recurs = self._vocabulary.embed(ids), recurring(ids)
        subject = vectors.mean(0)
        skimmed = _run(self._skimmer, vectors, recurs, subject)[:, head]
        low, high = _DOUBTFUL[head]
        best = -math.inf
        for _ in range(_READS_PER_SLICE):
            centre = int(skimmed.argmax())
            peak = float(skimmed[centre])
            if not low < peak < high:
                return max(best, peak)
            read = _run(self._reader, window(vectors, centre), window(recurs, centre), subject)
            best = max(best, _SKIMMER_SHARE * peak + (1 - _SKIMMER_SHARE) * float(read[head]))
            if len(ids) <= WINDOW:
                break
            skimmed[max(0, centre - WINDOW // 2) : centre + WINDOW // 2] = -math.inf
        return best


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


def _bias(tokens: int, head: int) -> float:
    windows = min(max(tokens, WINDOW), _LONG_PROMPT) / WINDOW
    brief, doubt = _BRIEF[head]
    brevity = doubt * math.log(max(1, brief / tokens))
    return _BIAS[head] + brevity + (_LENIENCE * math.log(windows) if head == 0 else 0)


def _run(session: Any, vectors: Floats, recurs: Floats, subject: Floats) -> Floats:
    inputs = {"vectors": vectors[None], "recurs": recurs[None], "subject": subject[None]}
    logits: Floats = session.run(None, inputs)[0][0]
    return logits
