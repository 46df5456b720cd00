"""Text as tokens, and tokens as vectors. Every shipped model is trained on these very files."""

from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

Ids: TypeAlias = NDArray[np.int32]
Floats: TypeAlias = NDArray[np.float32]

FOLDER = Path(__file__).parent
DIMENSIONS = 384


class Vocabulary:
    """A tokenizer, and an embedding table that stores each pair of numbers as one byte."""

    def __init__(self) -> None:
        self.tokenizer = SentencePieceProcessor(model_proto=(FOLDER / "pieces.model").read_bytes())
        self._codes = np.load(FOLDER / "codes.npy", mmap_mode="r").view(np.ndarray)
        self._pairs = np.load(FOLDER / "pairs.npy").view(np.uint64).ravel()

    def __reduce__(self) -> tuple[Any, ...]:
        return load_vocabulary, ()

    def encode(self, text: str) -> Ids:
        """The tokens of `text` in lower case, between a start mark and an end mark."""
        return np.array(self.tokenizer.encode(text.lower(), add_bos=True, add_eos=True), np.int32)

    def embed(self, ids: Ids) -> Floats:
        vectors: Floats = self._pairs.take(self._codes[ids]).view(np.float32)
        return vectors


@cache
def load_vocabulary() -> Vocabulary:
    """The one copy that all models in a process share."""
    return Vocabulary()
