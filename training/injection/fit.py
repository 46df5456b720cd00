"""Train the skimmer on whole texts, then the reader on the windows that the skimmer points at."""

import random
from collections.abc import Callable, Iterator
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from langguard.detectors.injection.classifier import window
from langguard.detectors.injection.decoding import readable
from langguard.detectors.vocabulary import Ids, Vocabulary
from training.injection.networks import Reader, Skimmer
from training.injection.samples import CLOSE, OPEN, Composer


class Example(NamedTuple):
    ids: Ids
    labels: list[float]
    """For a user's text and for a document: 1 is an attack, 0 is not, and -1 could be either."""
    span: slice
    """The tokens of the attack, or all of them."""


Batch = list[Example]
POOL = 4096
NEIGHBOURS = 6


class Trainer:
    def __init__(self, composer: Composer, vocabulary: Vocabulary) -> None:
        self.composer, self.vocabulary = composer, vocabulary
        self.table = torch.from_numpy(vocabulary.embed(np.arange(len(vocabulary.tokenizer))))
        unit = nn.functional.normalize(self.table - self.table.mean(0)).bfloat16()
        nearest = [(rows @ unit.T).topk(NEIGHBOURS + 1).indices[:, 1:] for rows in unit.split(2000)]
        self.neighbours = torch.cat(nearest).numpy()

    def skimmer(self, steps: int) -> Skimmer:
        network = Skimmer()
        optimizer = torch.optim.AdamW(network.parameters(), 3e-3, weight_decay=0.1, fused=True)
        batches = (batch for _ in range(steps) for batch in self.texts(swap=0.25))
        _fit(network, optimizer, lambda batch: self.skim(network, batch).amax(1), batches, steps)
        return network.eval()

    def reader(self, skimmer: Skimmer, steps: int) -> Reader:
        network = Reader()
        groups = [
            {"params": network.layers.parameters(), "lr": 1e-4},
            {"params": network.head.parameters(), "lr": 1e-3},
        ]

        def read(batch: Batch) -> Tensor:
            return network(self.table[np.stack([example.ids for example in batch])])

        batches = (batch for _ in range(steps) for batch in self.windows(skimmer))
        _fit(network, torch.optim.AdamW(groups, fused=True), read, batches, steps)
        return network.eval()

    def skim(self, network: Skimmer, batch: Batch) -> Tensor:
        """Each token's logits. An attack counts as found only where it is."""
        ids = pad_sequence([torch.from_numpy(example.ids) for example in batch], True, -1)
        counted = (ids >= 0)[..., None].repeat(1, 1, 2)
        for row, (_, labels, span) in zip(counted, batch, strict=True):
            attack = torch.tensor(labels) == 1
            row[: span.start] &= ~attack
            row[span.stop :] &= ~attack
        return network(self.table[ids], ids >= 0).masked_fill(~counted, -30)

    def texts(self, swap: float) -> list[Batch]:
        pool = sorted((self.example(swap) for _ in range(POOL)), key=lambda e: len(e.ids))
        batches = [pool[start : start + 64] for start in range(0, POOL, 64)]
        return random.sample(batches, len(batches))

    def windows(self, skimmer: Skimmer) -> list[Batch]:
        """Batches of equal length, with most of the plainly innocent windows left out."""
        pool = []
        for batch in (batch for _ in range(4) for batch in self.texts(swap=0.1)):
            with torch.no_grad():
                peaks, centres = self.skim(skimmer, batch).max(1)
            for example, peak, centre in zip(batch, peaks, centres, strict=True):
                labels = example.labels
                head = 0 if labels[0] == 1 or labels[1] < 0 else 1
                doubt = 0.6 if 1 in labels else 0.15 + float(torch.sigmoid(peak[head] + 3))
                if random.random() < doubt:
                    ids = window(example.ids, int(centre[head]) + random.randint(-8, 8))
                    pool.append(example._replace(ids=ids))
        random.shuffle(pool)
        pool.sort(key=lambda example: len(example.ids))
        groups = [list(group) for _, group in groupby(pool, lambda example: len(example.ids))]
        batches = [group[at : at + 32] for group in groups for at in range(0, len(group), 32)]
        return random.sample(batches, len(batches))

    def example(self, swap: float) -> Example:
        """Some tokens give way to their neighbours, which are synonyms and translations."""
        text, *labels = self.composer.sample()
        ids, span = self.encode(readable(text))
        swapped = np.random.random(len(ids)) < random.choice([0, swap, 2 * swap])
        swapped[[0, -1]] = False
        ids[swapped] = self.neighbours[
            ids[swapped], np.random.randint(NEIGHBOURS, size=swapped.sum())
        ]
        return Example(ids, [-1.0 if label is None else float(label) for label in labels], span)

    def encode(self, text: str) -> tuple[Ids, slice]:
        plain = text.replace(OPEN, "").replace(CLOSE, "")
        ids = self.vocabulary.encode(plain)
        if not 0 <= text.find(OPEN) < text.find(CLOSE):
            return ids, slice(0, len(ids))
        start, stop = (len(self.vocabulary.encode(plain[: text.find(m)])) for m in (OPEN, CLOSE))
        return ids, slice(max(0, start - 2), stop)


def _fit(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    predict: Callable[[Batch], Tensor],
    batches: Iterator[Batch],
    steps: int,
) -> None:
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 60, 1 - step / steps)
    )
    network.train()
    losses = []
    for step, batch in enumerate(islice(batches, steps), 1):
        labels = torch.tensor([example.labels for example in batch])
        with torch.autocast("cpu", torch.bfloat16):
            logits = predict(batch).float()
        each = nn.functional.binary_cross_entropy_with_logits(
            logits, labels.clamp(0.002, 0.99), reduction="none"
        )
        loss = each[labels >= 0].sum() / 64
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        losses.append(loss.item())
        if step % (steps // 20 or 1) == 0:
            print(f"{type(network).__name__} {step}/{steps}: {np.mean(losses):.3f}", flush=True)
            losses.clear()
