"""Text as tokens, and tokens as vectors. Training and both stages of the classifier share this."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

Ids: TypeAlias = NDArray[np.int32]
Floats: TypeAlias = NDArray[np.float32]

WINDOW = 48
"""How many tokens the transformer reads at a time."""


class Vocabulary:
    """A tokenizer, and an embedding table that stores each pair of numbers as one byte."""

    def __init__(self, folder: Path) -> None:
        self.tokenizer = SentencePieceProcessor(model_proto=(folder / "pieces.model").read_bytes())
        self._codes = np.load(folder / "codes.npy", mmap_mode="r").view(np.ndarray)
        self._pairs = np.load(folder / "pairs.npy").view(np.uint64).ravel()

    def encode(self, text: str) -> Ids:
        return np.array(self.tokenizer.encode(text.lower(), add_bos=True, add_eos=True), np.int32)

    def embed(self, ids: Ids) -> Floats:
        vectors: Floats = self._pairs.take(self._codes[ids]).view(np.float32)
        return vectors


def window(ids: Ids, centre: int) -> Ids:
    """The tokens around `centre`, between the start and end marks."""
    if len(ids) <= WINDOW:
        return ids
    start = min(max(centre - WINDOW // 2, 0), len(ids) - WINDOW)
    return np.concatenate((ids[:1], ids[start + 1 : start + WINDOW - 1], ids[-1:]))
