"""Trains the encoder, the gate and the reader together."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from langguard.detectors.pii.tagger.model import AHEAD, BEHIND, SIZE
from langguard.detectors.pii.tagger.spans import PERSON, PRIVATE, register_of
from langguard.detectors.pii.tagger.units import Lexicon, describe
from training.names.dataset import Dataset
from training.names.labels import Label
from training.names.lexicon import NAME_LISTS
from training.names.networks import Encoder, Reader

BATCH, RATE = 4096, 4e-3
GATE_RECALL = 0.992

_READ = slice(BEHIND, -AHEAD)
_ALLOWED = torch.tensor([[kind in label.classes for kind in range(PRIVATE)] for label in Label])
_IS_PRIVATE = torch.tensor([float(bool(label.private)) for label in Label])
_PRIVACY_KNOWN = torch.tensor([label.private is not None for label in Label])
_HIDDEN = (Label.PRIVATE, Label.SOMEONE, Label.ADDRESS)
_NAMED = (*_HIDDEN, Label.PUBLIC, Label.PLACE)
_OPENS_GATE = torch.tensor([[label in _HIDDEN, label in _NAMED] for label in Label])


class Trainer:
    def __init__(self, data: Dataset, lexicon: Lexicon) -> None:
        self._data, self._lexicon = data, lexicon
        parts = [
            describe(data.spellings[start : start + BATCH], lexicon)
            for start in range(0, len(data.spellings), BATCH)
        ]
        self._hashes, *features = map(np.concatenate, zip(*parts, strict=True))
        self._embeddings, self._flags, self._buckets = map(torch.from_numpy, features)
        self.encoder, self.reader = Encoder(), Reader()

    def fit(self) -> None:
        order = torch.randperm(len(self._data.units) // BATCH)
        weights = [*self.encoder.parameters(), *self.reader.parameters()]
        optimizer = torch.optim.AdamW(weights, RATE, (0.9, 0.98), weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, RATE, len(order), pct_start=0.05, anneal_strategy="linear"
        )
        total = 0.0
        for step, batch in enumerate(order.tolist(), 1):
            with torch.autocast("cpu", torch.bfloat16):
                loss = self._loss(batch * BATCH)
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1)
            optimizer.step()
            schedule.step()
            total += loss.item()
            if step % 500 == 0:
                print(f"step {step} of {len(order)}: loss {total / 500:.4f}", flush=True)
                total = 0

    @torch.no_grad()
    def save(self, folder: Path) -> None:
        starts = range(0, 100 * BATCH, BATCH)
        batches = [
            (*self._encode(start, noisy=False), self._gate_targets(start)) for start in starts
        ]
        inputs, gates, _, targets = zip(*batches, strict=True)
        gates, targets = torch.cat(gates), torch.cat(targets)
        for mode in range(2):
            behind, both = gates[targets[:, mode], mode].quantile(1 - GATE_RECALL, 0)
            self.encoder.second.bias[SIZE + 5 * mode] -= behind
            self.encoder.second.bias[SIZE + 5 * mode + 3] -= both - behind
        self.encoder.save(folder / "words.npz", self._lexicon)
        self.reader.save(folder / "reader.onnx", inputs[:10])

    def _column(self, values: np.ndarray, start: int) -> Tensor:
        return torch.from_numpy(values[start : start + BATCH][_READ]).long()

    def _encode(self, start: int, noisy: bool) -> tuple[Tensor, Tensor, Tensor]:
        """The reader's input, and the gate and register of each unit that it reads."""
        units = self._data.units[start : start + BATCH]
        kinds, which = torch.from_numpy(units).long().unique(return_inverse=True)
        embeddings, flags = self._embeddings[kinds], self._flags[kinds].float()
        phrases = self._lexicon.phrase_flags(self._hashes[units], np.arange(BATCH))
        phrases = torch.from_numpy(phrases).float()
        if noisy:
            flags[:, NAME_LISTS] *= torch.rand(len(kinds), 1) > 0.1
            embeddings *= torch.rand(len(kinds), 1) > 0.05
        vectors, gates, register = self.encoder(embeddings, flags, self._buckets[kinds])
        vectors, gates = vectors.index_select(0, which), gates.index_select(0, which)
        if noisy:
            # A word that is blanked out must be guessed from its neighbours, and they without it.
            vectors = vectors * (torch.rand(BATCH, 1) > 0.02)
        behind = sum(gates[..., index].roll(index, 0) for index in range(3))
        ahead = gates[..., 3].roll(-1, 0) + gates[..., 4].roll(-2, 0)
        gate = torch.stack((behind, behind + ahead), 2)

        sums = functional.pad(register.index_select(0, which).cumsum(0), (1, 0))
        ends = (torch.arange(BATCH)[_READ] - self._column(self._data.into_span, start)).clamp(min=0)
        firsts = (ends - self._column(self._data.reach, start)).clamp(min=0)
        register = register_of(sums[ends] - sums[firsts], ends - firsts)
        return torch.cat((vectors, phrases), 1)[None], gate[_READ], register

    def _gate_targets(self, start: int) -> Tensor:
        first = self._column(self._data.into_span, start) == 0
        return _OPENS_GATE[self._column(self._data.labels, start)] & first[:, None]

    def _loss(self, start: int) -> Tensor:
        inputs, gate, register = self._encode(start, noisy=True)
        labels, logits = self._column(self._data.labels, start), self.reader(inputs)[0].float()
        classes = logits[:, :PRIVATE].log_softmax(1)
        loss = -classes.masked_fill(~_ALLOWED[labels], -1e4).logsumexp(1).sum()

        # Whether a unit is private matters as far as it is taken for a person.
        weight = classes[:, PERSON].detach().exp() * _PRIVACY_KNOWN[labels]
        loss += functional.binary_cross_entropy_with_logits(
            logits[:, PRIVATE] + register, _IS_PRIVATE[labels], weight, reduction="sum"
        )
        # A weak register leaves the decision to the words beside the name.
        loss += 0.005 * (weight * register**2).sum()

        opens = self._gate_targets(start)
        weight = opens * 1.0 + (labels == 0)[:, None] * 0.03
        loss += functional.binary_cross_entropy_with_logits(
            gate, opens[..., None].expand_as(gate).float(), weight[..., None], reduction="sum"
        )
        return loss / 500
