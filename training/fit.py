"""Train the skimmer on whole texts, then the reader on the windows that the skimmer points at."""

import random
from collections.abc import Callable, Iterator
from itertools import groupby, islice

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from langguard.detectors.injection.decoding import readable
from langguard.detectors.injection.tokens import Ids, Vocabulary, window
from training.networks import Reader, Skimmer
from training.samples import Composer

Example = tuple[Ids, list[float]]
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
            return network(self.table[np.stack([ids for ids, _ in batch])])

        batches = (batch for _ in range(steps) for batch in self.windows(skimmer))
        _fit(network, torch.optim.AdamW(groups, fused=True), read, batches, steps)
        return network.eval()

    def skim(self, network: Skimmer, batch: Batch) -> Tensor:
        ids = pad_sequence([torch.from_numpy(ids) for ids, _ in batch], True, -1)
        return network(self.table[ids], ids >= 0).masked_fill((ids < 0)[..., None], -30)

    def texts(self, swap: float) -> list[Batch]:
        pool = sorted((self.example(swap) for _ in range(POOL)), key=lambda e: len(e[0]))
        batches = [pool[start : start + 64] for start in range(0, POOL, 64)]
        return random.sample(batches, len(batches))

    def windows(self, skimmer: Skimmer) -> list[Batch]:
        """Batches of equal length, with most of the plainly innocent windows left out."""
        pool = []
        for batch in self.texts(swap=0.1) + self.texts(swap=0.1):
            with torch.no_grad():
                peaks, centres = self.skim(skimmer, batch).max(1)
            for (ids, labels), peak, centre in zip(batch, peaks, centres, strict=True):
                head = int(labels[1] >= 0 and not (labels[0] == 0 == labels[1] and peak[0] > peak[1]))
                if 1 in labels or peak[head] > -5 or random.random() < 0.35:
                    pool.append((window(ids, int(centre[head]) + random.randint(-5, 5)), labels))
        random.shuffle(pool)
        pool.sort(key=lambda example: len(example[0]))
        groups = [list(group) for _, group in groupby(pool, lambda example: len(example[0]))]
        batches = [group[at : at + 32] for group in groups for at in range(0, len(group), 32)]
        return random.sample(batches, len(batches))

    def example(self, swap: float) -> Example:
        """Some tokens give way to their neighbours, which are synonyms and translations."""
        text, *labels = self.composer.sample()
        ids = self.vocabulary.encode(readable(text))
        swapped = np.random.random(len(ids)) < random.choice([0, swap, 2 * swap])
        swapped[[0, -1]] = False
        ids[swapped] = self.neighbours[ids[swapped], np.random.randint(NEIGHBOURS, size=swapped.sum())]
        return ids, [-1.0 if label is None else float(label) for label in labels]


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
        labels = torch.tensor([labels for _, labels in batch])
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
