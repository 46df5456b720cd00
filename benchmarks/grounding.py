"""How well and how fast `Grounded` tells unsupported answers from good ones.

python -m benchmarks.grounding DATA_FOLDER [--nli]
"""

import argparse
import json
import random
import re
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import yaml

from langguard.guardrails import Grounded

WRITTEN = Path(__file__).parent / "data" / "grounding_answers.yaml"
VARIANT = re.compile(r"\{\{(.*?)(?:\|(.*?))?\}\}", re.DOTALL)
NLI_ROWS = 40


def public_sets(folder):
    sets = {
        path.stem: [json.loads(line) for line in path.read_text("utf-8").splitlines()]
        for path in sorted((folder / "grounding").glob("*.jsonl"))
    }
    if not sets:
        raise SystemExit(f"no grounding/*.jsonl in {folder}")
    return sets


def written_sets():
    return {
        f"written: {name}": [
            case | {"answer": VARIANT.sub(r"\1" if label else r"\2", answer), "label": label}
            for case in cases
            for answer in case["answers"]
            for label in (0, 1)
        ]
        for name, cases in yaml.safe_load(WRITTEN.read_text("utf-8")).items()
    }


def word_overlap(answer, sources, question):
    """The usual baseline: the share of new words in the worst sentence."""
    word = re.compile(r"[a-z0-9]{4,}|[\u4e00-\u9fff]")
    known = set(word.findall(" ".join([*sources, question]).lower()))
    sentences = (set(word.findall(part)) for part in re.split(r"[.!?]\s|[。\n]", answer.lower()))
    return max((len(words - known) / len(words) for words in sentences if words), default=0)


def measure(score, rows):
    """AUC, the shares of unsupported and of good answers that reach 0.5, and ms an answer."""
    scores = defaultdict(list)
    start = time.process_time()
    for row in rows:
        scores[row["label"]].append(score(row["answer"], row["sources"], row.get("question", "")))
    milliseconds = (time.process_time() - start) / len(rows) * 1000
    bad, good = np.array(scores[1]), np.array(scores[0])
    auc = (np.sign(bad[:, None] - good).mean() + 1) / 2
    return (
        f"{auc:.2f} | {(bad >= 0.5).mean():.0%} | {(good >= 0.5).mean():.1%} | {milliseconds:.1f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--nli", action="store_true", help="compare with the local judge instead")
    arguments = parser.parse_args()
    sets = public_sets(arguments.data) | written_sets()
    other = word_overlap
    if arguments.nli:
        other = Grounded(nli=True).score
        names = ("begin-wow", "expertqa-claims", "summedits-sales-email", "written: held-out")
        sets = {n: random.Random(0).sample(sets[n], min(NLI_ROWS, len(sets[n]))) for n in names}
    columns = "AUC | bad stopped | good stopped | ms"
    print(
        f"| Set | Rows | Grounded: {columns} | {'NLI' if arguments.nli else 'Overlap'}: {columns} |"
    )
    print("|---" * 10 + "|")
    for name, rows in sets.items():
        print(
            f"| {name} | {len(rows)} | {measure(Grounded().score, rows)} | {measure(other, rows)} |"
        )


if __name__ == "__main__":
    main()
