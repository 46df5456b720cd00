"""Rebuild the grounding scorer: python -m training.grounding DATA_FOLDER"""

import argparse
from pathlib import Path

import torch

from langguard.detectors.grounding.thesaurus import WEIGHTS, Thesaurus
from training.grounding import samples, scorer, thesaurus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    torch.set_num_threads(1)  # sums in a fixed order, so that a run can be repeated

    claims = samples.compose(options.data, options.seed)
    options.output.mkdir(parents=True, exist_ok=True)
    thesaurus.build(claims, options.output / "thesaurus.npz")
    network = scorer.fit(claims, Thesaurus(options.output))
    scorer.export(network, options.output / "scorer.onnx")


if __name__ == "__main__":
    main()
