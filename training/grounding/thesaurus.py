"""Distil two sentence encoders into a table: each stem's closest stems, and its freedom."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import Ridge
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

from langguard.detectors.grounding import words
from langguard.detectors.vocabulary import load_vocabulary
from training.grounding.samples import Sample

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_ALIKE = 10
_GENERAL = 40  # the freedom, in percent, from which a word says little
_UNRELATED = 40  # the rank from which stems have nothing in common


def build(samples: Sequence[Sample], path: Path) -> None:
    novelty = _novelty(samples)
    tokenizer = load_vocabulary().tokenizer
    pieces = " ".join(map(tokenizer.id_to_piece, range(tokenizer.vocab_size())))
    chinese = words.HAN.findall(pieces)
    english = [
        w for w in AutoTokenizer.from_pretrained(ENGLISH).vocab if w.isascii() and w.isalpha()
    ]
    # Few samples are in Chinese, so its words take their freedom from their English translations.
    used = Counter(word for sample in samples for word in sample.reading.words)
    bridge = [word for word, _ in used.most_common(4000)]

    stems: list[str] = []
    columns = defaultdict(list)
    for model, listed, others in ((ENGLISH, english, []), (MULTILINGUAL, chinese, bridge)):
        vectors = _by_stem(model, sorted({*listed, *others}))
        its_stems = sorted(set(map(words.stem, listed)) - {""})
        table = torch.stack([vectors[stem] for stem in its_stems])
        likeness, alike = _neighbours(table)
        columns["alike"].append((alike + len(stems)).numpy().astype(np.uint16))
        columns["likeness"].append(_percent(likeness.numpy()))
        columns["freedom"].append(_percent(_freedom(table, vectors, novelty)))
        stems += its_stems
    arrays = {name: np.concatenate(parts) for name, parts in columns.items()}
    free = {stem for stem, n in zip(stems, arrays["freedom"], strict=True) if n >= _GENERAL}
    # Only words that were seen in lower case, so that no name is taken for a general word.
    text = " ".join({each for sample in samples for each in sample.reading.evidence.sentences})
    general = {w for w in (*re.findall(r"\b[a-z]+\b", text), *chinese) if words.stem(w) in free}
    np.savez_compressed(path, stems=_pack(stems), general=_pack(sorted(general)), **arrays)


def _novelty(samples: Sequence[Sample]) -> dict[str, list[float]]:
    """For each use of a stem in a supported claim, how much newer it was than the claim's rest."""
    found = defaultdict(list)
    for sample in samples:
        stems = [] if sample.unsupported else sample.reading.stems
        new = {stem: stem not in sample.reading.evidence.terms for stem in stems}
        for stem, is_new in new.items():
            found[stem].append(is_new - sum(new.values()) / len(new))
    return found


def _by_stem(model: str, texts: list[str]) -> dict[str, Tensor]:
    vectors = _encode(model, texts)
    forms = defaultdict(list)
    for text, vector in zip(texts, normalize(vectors - vectors.mean(0)), strict=True):
        forms[words.stem(text)].append(vector)
    return {stem: normalize(sum(found), dim=0) for stem, found in forms.items()}


@torch.no_grad()
def _encode(model: str, texts: list[str]) -> Tensor:
    tokenizer, encoder = AutoTokenizer.from_pretrained(model), AutoModel.from_pretrained(model)
    found = []
    for start in range(0, len(texts), 256):
        batch = tokenizer(texts[start : start + 256], padding=True, return_tensors="pt")
        mask = batch["attention_mask"][..., None]
        found.append((encoder(**batch).last_hidden_state * mask).sum(1) / mask.sum(1))
    return torch.cat(found)


def _neighbours(table: Tensor) -> tuple[Tensor, Tensor]:
    cosines, rows = (table @ table.T).fill_diagonal_(0).topk(_UNRELATED)
    # The two encoders spread words differently, and the scorer needs one scale.
    floor = cosines[:, -1].mean()
    return ((cosines[:, :_ALIKE] - floor) / (1 - floor)).clamp(min=0), rows[:, :_ALIKE]


def _freedom(
    table: Tensor, vectors: dict[str, Tensor], novelty: dict[str, list[float]]
) -> np.ndarray:
    """Fitted on meaning, so that it also holds for words that no sample uses."""
    seen = sorted(vectors.keys() & novelty.keys())
    ridge = Ridge(10).fit(
        torch.stack([vectors[stem] for stem in seen]).numpy(),
        [np.mean(novelty[stem]) for stem in seen],
        sample_weight=[len(novelty[stem]) ** 0.5 for stem in seen],
    )
    freedom = ridge.predict(table.numpy())
    return (freedom - freedom.mean()) / freedom.std() / 2


def _pack(texts: list[str]) -> np.ndarray:
    return np.frombuffer(" ".join(texts).encode(), np.uint8)


def _percent(values: np.ndarray) -> np.ndarray:
    """In steps of five, which compress well."""
    return (5 * np.round(20 * values)).clip(-125, 125).astype(np.int8)
