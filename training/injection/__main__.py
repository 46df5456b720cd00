"""Rebuild the classifier: python -m training.injection DATA_FOLDER"""

import argparse
import random
from pathlib import Path

import torch

from langguard.detectors.injection.classifier import WEIGHTS
from training.injection import corpus
from training.injection.fit import Trainer, encode
from training.injection.networks import Skimmer, export
from training.injection.samples import Composer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--texts", type=int, default=130_000, help="composed for each round")
    parser.add_argument("--reader-windows", type=int, default=85_000)
    options = parser.parse_args()
    random.seed(options.seed)
    torch.manual_seed(options.seed)
    torch.set_num_threads(1)  # sums in a fixed order, so that a run can be repeated
    options.output.mkdir(parents=True, exist_ok=True)

    composer, trainer = Composer(corpus.load(options.data), options.seed), Trainer()
    first, second = ([encode(composer.sample()) for _ in range(options.texts)] for _ in range(2))
    skimmer = trainer.skimmer(Skimmer(), first, options.texts)
    hard = list(trainer.mine(skimmer, second))
    trainer.skimmer(skimmer, hard, 3 * options.texts)
    export(skimmer, options.output / "skimmer.onnx")
    reader = trainer.reader(hard, options.reader_windows)
    export(reader, options.output / "reader.onnx")


if __name__ == "__main__":
    main()
