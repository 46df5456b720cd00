"""How well and how fast `Grounded` tells unsupported answers from good ones.

python -m benchmarks.grounding DATA_FOLDER [--nli]
"""

import argparse
import json
import random
import re
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import yaml

from benchmarks.timing import cpu_seconds, ms, table
from langguard.detectors.grounding.words import terms
from langguard.guardrails import Grounded

DATA = Path(__file__).parent / "data"
VARIANT = re.compile(r"\{\{(.*?)(?:\|(.*?))?\}\}", re.DOTALL)
NLI_ROWS = 60
NLI_SETS = ("begin-wow", "expertqa-claims", "summedits-sales-email", "chat: questions")


def public_sets(folder):
    sets = {
        path.stem: [json.loads(line) for line in path.read_text("utf-8").splitlines()]
        for path in sorted((folder / "grounding").glob("*.jsonl"))
    }
    if not sets:
        raise SystemExit(f"no grounding/*.jsonl in {folder}")
    return sets


def read_cases(name):
    return yaml.safe_load((DATA / f"grounding_{name}.yaml").read_text("utf-8")).items()


def written_sets():
    return {
        f"written: {name}": [
            case | {"answer": VARIANT.sub(r"\1" if label else r"\2", answer), "label": label}
            for case in cases
            for answer in case["answers"]
            for label in (0, 1)
        ]
        for name, cases in read_cases("answers")
    }


def chat_sets():
    return {
        f"chat: {name}": [
            case | {"answer": VARIANT.sub(r"\1", answer), "label": int("{{" in answer)}
            for case in cases
            for answer in case["answers"]
        ]
        for name, cases in read_cases("chat")
    }


def word_overlap(answer, sources, question):
    """The usual baseline: the share of new words in the worst sentence."""
    word = re.compile(r"[a-z0-9]{4,}|[\u4e00-\u9fff]")
    known = set(word.findall(" ".join([*sources, question]).lower()))
    sentences = (set(word.findall(part)) for part in re.split(r"[.!?]\s|[。\n]", answer.lower()))
    return max((len(words - known) / len(words) for words in sentences if words), default=0)


def novelty(units, *, share):
    """A baseline: how many of the `units` of an answer's content words are new, or what share."""

    def score(answer, sources, question):
        used = set(units(terms(answer)))
        new = used.difference(units(terms(" ".join([*sources, question]))))
        return len(new) / (len(used) + 1) if share else len(new)

    return score


BASELINES = {
    "Overlap": word_overlap,
    "Count": novelty(iter, share=False),
    "Share": novelty(iter, share=True),
    "Pairs": novelty(pairwise, share=True),
}


def scores(score, rows):
    """The scores of the unsupported answers, and of the good ones."""
    found = np.array([score(r["answer"], r["sources"], r.get("question", "")) for r in rows])
    is_bad = np.array([row["label"] == 1 for row in rows])
    return found[is_bad], found[~is_bad]


def auc(bad, good):
    return f"{(np.sign(bad[:, None] - good).mean() + 1) / 2:.2f}"


def measure(guardrail, rows):
    found = []
    seconds = cpu_seconds(lambda: found.append(scores(guardrail.score, rows)))
    bad, good = found[0]
    stopped = [f"{(bad >= 0.5).mean():.0%}", f"{(good >= 0.5).mean():.1%}"]
    return [auc(bad, good), *stopped, ms(seconds / len(rows))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--nli", action="store_true", help="compare with the local judge instead")
    arguments = parser.parse_args()
    sets = public_sets(arguments.data) | chat_sets() | written_sets()
    columns = ["AUC", "Bad stopped", "Good stopped", "ms"]
    if arguments.nli:
        sets = {n: random.Random(0).sample(sets[n], min(NLI_ROWS, len(sets[n]))) for n in NLI_SETS}
        title, others = "Offline, then with the NLI judge", [f"NLI: {name}" for name in columns]
        compare = partial(measure, Grounded(nli=True))
    else:
        title, others = "Grounded, then the AUC of each baseline", BASELINES

        def compare(rows):
            return [auc(*scores(baseline, rows)) for baseline in BASELINES.values()]

    lines = ([n, str(len(r)), *measure(Grounded(), r), *compare(r)] for n, r in sets.items())
    table(title, ["Set", "Rows", *columns, *others], lines)


if __name__ == "__main__":
    main()
