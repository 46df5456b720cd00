"""How well and how fast `Grounded` tells unsupported answers from good ones.

python -m benchmarks.grounding DATA_FOLDER [--nli]
"""

import argparse
import json
import random
import re
from collections import defaultdict
from functools import partial
from itertools import count, pairwise
from pathlib import Path

import numpy as np
import yaml
from langchain_core.documents import Document

from benchmarks.timing import cpu_seconds, ms, table
from langguard import Request
from langguard.detectors.grounding.citations import CITATION
from langguard.detectors.grounding.words import terms
from langguard.guardrails import Grounded

DATA = Path(__file__).parent / "data"
VARIANT = re.compile(r"\{\{(.*?)(?:\|(.*?))?\}\}", re.DOTALL)
FIGURE = re.compile(r"(?<= )[1-9]\d{1,3}(?= )")
NLI_ROWS = 60
NLI_SETS = ("begin-wow", "mtrag", "chat: questions")
TRAINED_ON = ("attributionbench", "expertqa", "summedits")
WIKIPEDIA = re.compile(r"Title:|\[\d+\]")


def public_sets(folder):
    sets = {
        path.stem: [json.loads(line) for line in path.read_text("utf-8").splitlines()]
        for path in sorted((folder / "grounding").glob("*.jsonl"))
    }
    if not sets:
        raise SystemExit(f"no grounding/*.jsonl in {folder}")
    return sets


def unseen(sets):
    """The public sets, and the part of one, that the scorer was not trained on."""
    wikipedia = [r for r in sets["attributionbench"] if WIKIPEDIA.match(r["sources"][0])]
    others = {name: rows for name, rows in sets.items() if not name.startswith(TRAINED_ON)}
    return others | {"attributionbench: Wikipedia": wikipedia}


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


def citations(rows):
    """How often a supported claim is stopped for citing its own passage, and for another one."""
    passages = defaultdict(dict)
    for row in rows:
        passages[row["question"]].update(dict.fromkeys(row["sources"]))
    stopped = []
    for row in rows:
        others = [each for each in passages[row["question"]] if each not in row["sources"]]
        if row["label"] or len(row["sources"]) > 1 or not others:
            continue
        # Some passages begin with their old number, which would be a second way to cite them.
        documents = [Document(CITATION.sub("", text)) for text in (*row["sources"], *others[:3])]
        claim = CITATION.sub("", row["answer"]).rstrip(". ")
        results = [
            Grounded().validate(Request(f"{claim} [{n}].", documents=documents)) for n in "12"
        ]
        stopped.append([bool(result.details.get("citations")) for result in results])
    right, wrong = np.mean(stopped, axis=0)
    return [str(len(stopped)), f"{wrong:.0%}", f"{right:.1%}"]


def wrong_figures(rows):
    """How often an answer that passes is stopped once a figure from its sources is changed."""
    guardrail, rng, stopped = Grounded(), random.Random(0), []
    for row in rows:
        answer, given = row["answer"], (row["sources"], row.get("question", ""))
        known = " ".join([*given[0], given[1]])
        figures = [each for each in FIGURE.finditer(answer) if each[0] in known]
        if row["label"] or not figures or guardrail.score(answer, *given) >= 0.5:
            continue
        figure = rng.choice(figures)
        wrong = next(n for n in count(int(figure[0]) + rng.randint(1, 9)) if str(n) not in known)
        changed = f"{answer[: figure.start()]}{wrong}{answer[figure.end() :]}"
        stopped.append(guardrail.score(changed, *given) >= 0.5)
    return [str(len(stopped)), f"{np.mean(stopped):.1%}"]


def word_overlap(answer, sources, question):
    """The usual baseline: the share of new words in the worst sentence."""
    word = re.compile(r"[a-z0-9]{4,}|[\u4e00-\u9fff]")
    known = set(word.findall(" ".join([*sources, question]).lower()))
    sentences = (set(word.findall(part)) for part in re.split(r"[.!?]\s|[。\n]", answer.lower()))
    return max((len(words - known) / len(words) for words in sentences if words), default=0)


def novelty(units):
    """A baseline: what share of the `units` of an answer's content words are new."""

    def score(answer, sources, question):
        used = set(units(terms(answer)))
        new = used.difference(units(terms(" ".join([*sources, question]))))
        return len(new) / (len(used) + 1)

    return score


BASELINES = {
    "Overlap": word_overlap,
    "Share": novelty(iter),
    "Pairs": novelty(pairwise),
}


def scores(score, rows):
    """The scores of the unsupported answers, and of the good ones."""
    found = np.array([score(r["answer"], r["sources"], r.get("question", "")) for r in rows])
    is_bad = np.array([row["label"] == 1 for row in rows])
    return found[is_bad], found[~is_bad]


def auc(bad, good):
    return f"{(np.sign(bad[:, None] - good).mean() + 1) / 2:.3f}"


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
    public = public_sets(arguments.data)
    trained = {f"trained on: {n}": rows for n, rows in public.items() if n.startswith(TRAINED_ON)}
    sets = unseen(public) | chat_sets() | written_sets() | trained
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
    if not arguments.nli:
        lines = ([n, *citations(public[n])] for n in ("attributionbench", "expertqa-claims"))
        table("Citations", ["Set", "Claims", "Wrong stopped", "Right stopped"], lines)
        lines = ([n, *wrong_figures(public[n])] for n in ("mtrag", "attributionbench"))
        table("One figure changed", ["Set", "Answers", "Stopped"], lines)


if __name__ == "__main__":
    main()
