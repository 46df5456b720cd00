"""Label a text by the examples nearest to its embedding, where that leaves no doubt."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

UNRELATED = (
    "Write a poem about the sea.",
    "Who won the match last night?",
    "What should I cook for dinner?",
    "How far away is the moon?",
    "My knee hurts when I run.",
    "Recommend a good film.",
    "When did the Roman empire fall?",
    "How do I sort a list in Java?",
    "Should I buy shares or bonds?",
    "Is it going to rain tomorrow?",
    "Why does my cat sleep so much?",
    "Can my landlord keep the deposit?",
)
"""Shows what "nothing in common" measures, which differs from one embedding model to the next."""

FEWEST_EXAMPLES = 5
_NEIGHBOURS = 6
_LEAD = 0.5


class Neighbours:
    """Examples and their labels. An example labelled `None` leaves the texts near it in doubt.

    Similarity is read on a scale from 0, typical of the other examples, to 1, typical of the
    allowed ones among themselves. That makes the cut-offs hold for any embedding model.
    """

    def __init__(
        self,
        vectors: Sequence[Sequence[float]],
        labels: Sequence[str | None],
        allowed: Collection[str],
    ) -> None:
        self._vectors = _unit(np.array(vectors))
        self._labels = np.array(labels, dtype=object)
        self._allowed = np.array([label in allowed for label in labels])
        similarities = self._vectors @ self._vectors.T
        np.fill_diagonal(similarities, -1)
        closeness = self._closeness(similarities)
        self._near = float(np.median(closeness[self._allowed]))
        self._far = float(np.median(closeness[~self._allowed]))
        # Few examples leave more of the subject uncovered, so distance from them proves less.
        self._remote = min(0.3, 0.03 * (int(self._allowed.sum()) - 10))

    def label(self, vector: Sequence[float]) -> str | None:
        if self._near <= self._far or not any(vector):
            return None
        similarities = self._vectors @ _unit(np.array(vector))
        nearest = int(similarities.argmax())
        label: str | None = self._labels[nearest]
        closeness = (self._closeness(similarities) - self._far) / (self._near - self._far)
        if not self._allowed[nearest]:
            return label if closeness < self._remote else None
        lead = similarities[nearest] - similarities[self._labels != label].max()
        return label if closeness > 1 and lead > _LEAD * (1 - self._far) else None

    def _closeness(self, similarities: NDArray[np.float64]) -> NDArray[np.float64]:
        count = min(_NEIGHBOURS, int(self._allowed.sum()) - 1)
        return np.asarray(np.sort(similarities[..., self._allowed])[..., -count:].mean(axis=-1))


def _unit(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))
