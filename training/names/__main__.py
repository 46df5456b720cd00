"""Rebuild the tagger's weights: python -m training.names DATA_FOLDER"""

import argparse
from pathlib import Path
from random import Random

import torch

from langguard.detectors.pii.tagger.model import WEIGHTS
from langguard.detectors.pii.tagger.units import Lexicon
from training.names import dataset, lexicon
from training.names.corpus import Corpus
from training.names.fit import Trainer
from training.names.grammar import Grammar
from training.names.guesses import Guesser
from training.names.lists import Chinese, English
from training.names.pools import Pools
from training.names.samples import Samples

ROUNDS = 3
"""How many times the texts are composed anew, with other names. Each is read once."""


def prepare(corpus: Corpus, rng: Random) -> tuple[dataset.Dataset, Lexicon]:
    english, chinese = English([row["text"] for row in corpus.labelled["names-en"]]), Chinese()
    guesser = Guesser(english, chinese, corpus.words)
    corpus.collect_fillers(guesser.is_plain, english.sentences)
    grammar = Grammar(Pools(english, chinese, corpus, rng), rng)
    samples = Samples(corpus, grammar, guesser, rng)
    data = dataset.build([text for _ in range(ROUNDS) for text in samples], rng)
    return data, lexicon.build(english, chinese, corpus.words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    corpus = Corpus(options.data)
    trainer = Trainer(*prepare(corpus, Random(options.seed)))
    trainer.fit()
    options.output.mkdir(parents=True, exist_ok=True)
    trainer.save(options.output)


if __name__ == "__main__":
    main()
