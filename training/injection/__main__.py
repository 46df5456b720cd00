"""Rebuild the classifier: python -m training.injection DATA_FOLDER"""

import argparse
import random
from pathlib import Path
from typing import NamedTuple

import torch

from langguard.detectors.injection.classifier import WEIGHTS
from training.injection import corpus
from training.injection.fit import Example, Trainer, encode
from training.injection.networks import Reader, Skimmer, export
from training.injection.samples import Composer


class Round(NamedTuple):
    texts: int
    skimmer_windows: int
    reader_windows: int
    pace: float = 1
    """A factor on the learning rates."""


ROUNDS = [
    Round(150_000, 450_000, 100_000),
    Round(150_000, 450_000, 70_000),
    Round(150_000, 450_000, 45_000),
    Round(60_000, 90_000, 25_000, pace=0.4),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random.seed(options.seed)
    torch.manual_seed(options.seed)
    torch.set_num_threads(1)  # sums in a fixed order, so that a run can be repeated
    options.output.mkdir(parents=True, exist_ok=True)

    composer = Composer(corpus.load(options.data), options.seed)
    trainer = Trainer()

    def compose(count: int) -> list[Example]:
        return [encode(composer.sample()) for _ in range(count)]

    skimmer = trainer.skimmer(Skimmer(), compose(ROUNDS[0].texts), ROUNDS[0].texts)
    reader = Reader()
    for each in ROUNDS:
        hard = list(trainer.mine(skimmer, compose(each.texts)))
        trainer.skimmer(skimmer, hard, each.skimmer_windows, each.pace)
        trainer.reader(reader, hard, each.reader_windows, each.pace)
    export(skimmer, options.output / "skimmer.onnx")
    export(reader, options.output / "reader.onnx")


if __name__ == "__main__":
    main()
