"""Cut the base model's 250,000 tokens down to those that matter, and compress their vectors.

python -m training.vocabulary OUTPUT_FOLDER [TEXT_FILE ...]
"""

import argparse
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import wordfreq
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from sklearn.cluster import KMeans

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SIZE = 54_000
OTHER_LANGUAGES = [
    "ar",
    "bn",
    "cs",
    "de",
    "el",
    "es",
    "fa",
    "fr",
    "he",
    "hi",
    "id",
    "it",
    "ja",
    "ko",
    "nl",
    "pl",
    "pt",
    "ru",
    "sv",
    "ta",
    "tr",
    "uk",
    "vi",
]
LANGUAGE_WEIGHTS = {"en": 30, "zh": 10} | dict.fromkeys(OTHER_LANGUAGES, 1)
SPECIAL = 3


def build(texts: Iterable[str], folder: Path, seed: int) -> None:
    proto = ModelProto.FromString(
        Path(hf_hub_download(BASE, "sentencepiece.bpe.model")).read_bytes()
    )
    kept = _choose(proto, texts)
    pieces = [proto.pieces[index] for index in kept]
    del proto.pieces[:]
    proto.pieces.extend(pieces)
    (folder / "pieces.model").write_bytes(proto.SerializeToString())

    with safe_open(hf_hub_download(BASE, "model.safetensors"), "np") as weights:
        table = weights.get_tensor("embeddings.word_embeddings.weight")
    # The model numbers <unk>, <s> and </s> 3, 0 and 2, and all else one higher than the tokenizer.
    pairs = table[[3, 0, 2, *(index + 1 for index in kept[SPECIAL:])]].reshape(-1, 2)
    sample = np.random.default_rng(seed).choice(pairs, 200_000)
    codebook = KMeans(256, random_state=seed).fit(np.vstack([sample, pairs[: SPECIAL * 192]]))
    np.save(folder / "pairs.npy", codebook.cluster_centers_.astype(np.float32))
    np.save(folder / "codes.npy", codebook.predict(pairs).astype(np.uint8).reshape(len(kept), -1))


def _choose(proto: ModelProto, texts: Iterable[str]) -> list[int]:
    tokenizer = SentencePieceProcessor(model_proto=proto.SerializeToString())
    use: Counter[int] = Counter()
    for language, weight in LANGUAGE_WEIGHTS.items():
        frequencies = wordfreq.get_frequency_dict(language)
        for word in wordfreq.top_n_list(language, 40_000):
            for index in tokenizer.encode(word):
                use[index] += weight * frequencies[word]
    for text in texts:
        for index in tokenizer.encode(text.lower()):
            use[index] += 1e-5
    for index, entry in enumerate(proto.pieces):
        piece = entry.piece
        # Single letters let any word be spelt. The word lists have no Thai or traditional Chinese.
        if index < SPECIAL or (len(piece) == 1 and piece < "\u3100" and piece == piece.lower()):
            use[index] += 1
        elif "\u0e00" <= piece[-1] <= "\u0e7f" or "\u4e00" <= piece[-1] <= "\u9fff":
            use[index] += 30 * np.exp(entry.score)
    return sorted(index for index, _ in use.most_common(SIZE))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("texts", type=Path, nargs="*", help="texts whose tokens should be kept")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    build((path.read_text(encoding="utf-8") for path in options.texts), options.output, seed=0)
