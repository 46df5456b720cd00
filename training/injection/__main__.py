"""Rebuild the classifier: python -m training.injection DATA_FOLDER"""

import argparse
import random
from pathlib import Path

import numpy as np
import torch

from langguard.detectors.injection.classifier import WEIGHTS
from langguard.detectors.vocabulary import load_vocabulary
from training.injection import corpus
from training.injection.fit import Trainer
from training.injection.networks import export
from training.injection.samples import Composer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--skimmer-steps", type=int, default=6000)
    parser.add_argument("--reader-steps", type=int, default=3400)
    options = parser.parse_args()
    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(options.seed)

    torch.set_num_threads(1)  # sums in a fixed order, so that a run can be repeated

    sources = corpus.load(options.data)
    options.output.mkdir(parents=True, exist_ok=True)
    trainer = Trainer(Composer(sources, options.seed), load_vocabulary())
    skimmer = trainer.skimmer(options.skimmer_steps)
    export(skimmer, options.output / "skimmer.onnx", quantize=False)
    reader = trainer.reader(skimmer, options.reader_steps)
    export(reader, options.output / "reader.onnx", quantize=True)


if __name__ == "__main__":
    main()
