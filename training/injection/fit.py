"""Train the two stages, mostly on the windows that the skimmer finds hard."""

import random
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from langguard.detectors.injection.classifier import recurring, window
from langguard.detectors.injection.decoding import readable
from langguard.detectors.vocabulary import Floats, Ids, load_vocabulary
from training.injection.networks import HEADS, Reader, Skimmer
from training.injection.samples import CLOSE, OPEN, Sample

NEIGHBOURS = 8
JITTER = 8


class Example(NamedTuple):
    tokens: Ids
    """For each token: its id, whether it recurs, and whether an attack would count there."""
    subject: Floats
    labels: tuple[float, ...]
    """For each head: 1 is an attack, 0 is not, and -1 could be either."""
    centre: int
    weight: float = 1
    """How often to train on the window around `centre`."""


Batch = list[Example]


def encode(sample: Sample) -> Example:
    vocabulary, text = load_vocabulary(), readable(sample.text)
    plain = text.replace(OPEN, "").replace(CLOSE, "")
    ids = vocabulary.encode(plain)
    places = np.arange(len(ids))
    start, stop = 0, len(ids)
    if 0 <= text.find(OPEN) < text.find(CLOSE):
        start, stop = (len(vocabulary.encode(plain[: text.find(mark)])) for mark in (OPEN, CLOSE))
    counts = (start - 2 <= places) & (places < stop)
    return Example(
        np.stack([ids, recurring(ids), counts], 1).astype(np.int32),
        vocabulary.embed(ids).mean(0),
        tuple(-1.0 if label is None else float(label) for label in sample[1:]),
        random.choice(places[counts]),
    )


def batches(examples: list[Example], size: int) -> list[Batch]:
    """In random order, each of one length so that nothing needs padding."""
    ordered = sorted(examples, key=lambda example: len(example.tokens))
    groups = [list(group) for _, group in groupby(ordered, lambda example: len(example.tokens))]
    found = [group[at : at + size] for group in groups for at in range(0, len(group), size)]
    return random.sample(found, len(found))


def windows(examples: list[Example], count: int) -> list[Example]:
    chosen = random.choices(examples, [example.weight for example in examples], k=count)
    return [
        each._replace(tokens=window(each.tokens, each.centre + random.randint(-JITTER, JITTER)))
        for each in chosen
    ]


class Trainer:
    def __init__(self) -> None:
        vocabulary = load_vocabulary()
        self.table = torch.from_numpy(vocabulary.embed(np.arange(len(vocabulary.tokenizer))))
        unit = nn.functional.normalize(self.table - self.table.mean(0)).bfloat16()
        nearest = [(rows @ unit.T).topk(NEIGHBOURS + 1).indices[:, 1:] for rows in unit.split(2000)]
        self.neighbours = torch.cat(nearest)

    def skimmer(
        self, network: Skimmer, examples: list[Example], count: int, pace: float = 1
    ) -> Skimmer:
        optimizer = torch.optim.AdamW(
            network.parameters(), 2.5e-3 * pace, weight_decay=0.1, fused=True
        )
        self.fit(network, optimizer, batches(windows(examples, count), 64), swap=0.18)
        return network.eval()

    def reader(self, network: Reader, examples: list[Example], count: int, pace: float) -> Reader:
        groups = [
            {"params": network.layers.parameters(), "lr": 1.5e-4 * pace},
            {"params": [*network.head.parameters(), *network.surroundings.parameters()]},
        ]
        optimizer = torch.optim.AdamW(groups, 1e-3 * pace, fused=True)
        self.fit(network, optimizer, batches(windows(examples, count), 32), swap=0.1)
        return network.eval()

    @torch.no_grad()
    def mine(self, skimmer: Skimmer, examples: list[Example]) -> Iterator[Example]:
        """Each example centred on its most suspicious spot, and weighted by how wrong that is."""
        for batch in batches(examples, 64):
            peaks, centres = self.logits(skimmer, batch, swap=0).max(1)
            for example, peak, centre in zip(batch, peaks.numpy(), centres.tolist(), strict=True):
                label = max(example.labels)
                heads = [head for head in range(HEADS) if example.labels[head] == label]
                head = min(heads, key=lambda head: peak[head] if label else -peak[head])
                floor, error = (0.3, 1 - peak[head]) if label else (0.12, peak[head] + 1.8)
                yield example._replace(centre=centre[head], weight=floor + 1 / (1 + np.exp(-error)))

    def logits(self, network: nn.Module, batch: Batch, swap: float) -> Tensor:
        """For each token, or for the whole window. An attack counts as found only where it is."""
        ids, recurs, counts = torch.from_numpy(np.stack([each.tokens for each in batch])).unbind(2)
        subjects = torch.from_numpy(np.stack([each.subject for each in batch]))
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(self.table[self.swapped(ids, swap)], recurs.float(), subjects).float()
        if isinstance(network, Reader):
            return logits[:, None]
        attack = torch.tensor([each.labels for each in batch]) == 1
        return logits.masked_fill(attack[:, None] & (counts == 0)[..., None], -30)

    def swapped(self, ids: Tensor, share: float) -> Tensor:
        """Some tokens give way to their neighbours, which are synonyms and translations."""
        chosen = torch.rand(ids.shape) < share * torch.randint(3, (len(ids), 1))
        chosen[:, [0, -1]] = False
        return torch.where(chosen, self.neighbours[ids, torch.randint(NEIGHBOURS, ids.shape)], ids)

    def fit(
        self, network: nn.Module, optimizer: torch.optim.Optimizer, steps: list[Batch], swap: float
    ) -> None:
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / 60, 1 - step / len(steps))
        )
        network.train()
        losses = []
        for step, batch in enumerate(steps, 1):
            labels = torch.tensor([example.labels for example in batch])
            each = nn.functional.binary_cross_entropy_with_logits(
                self.logits(network, batch, swap).amax(1),
                labels.clamp(0.002, 0.99),
                reduction="none",
            )
            loss = each[labels >= 0].sum() / 64
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            losses.append(loss.item())
            if step % (len(steps) // 10 or 1) == 0:
                name = type(network).__name__
                print(f"{name} {step}/{len(steps)}: {np.mean(losses):.3f}", flush=True)
                losses.clear()
