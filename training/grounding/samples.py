"""Labelled claims: those of the data, and supported ones whose support has been taken away."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from langguard.detectors.grounding.claims import Claim, find_claims
from langguard.detectors.grounding.evidence import Evidence, Reading

EXAMPLES = Path(__file__).parent / "examples"
_VARIANT = re.compile(r"\{\{(.*?)(?:\|(.*?))?\}\}", re.DOTALL)
# Wikipedia is share-alike. The first two marks are those of AttributedQA's and HAGRID's passages.
_WIKIPEDIA = re.compile(r"^Title:|\[\d+\]|\[edit\]|(?i:wikipedia)")


class Sample(NamedTuple):
    reading: Reading
    unsupported: bool
    weight: float


class Weights(NamedTuple):
    """How often to draw a set's supported claims, its unsupported ones, and the made ones."""

    supported: float
    unsupported: float
    made: float


def compose(folder: Path, seed: int) -> list[Sample]:
    rng = random.Random(seed)
    summaries = [row for row in _rows(folder, "summedits-sales-email") if not row["label"]]
    samples = [
        # ExpertQA's raters also failed claims for reasons that their words do not show.
        *_cited(_rows(folder, "expertqa-claims"), Weights(0.5, 0.05, 0.5), rng),
        *_cited(_rows(folder, "attributionbench"), Weights(1, 0.5, 1), rng),
        *_marked(({**row, "answers": [row["answer"]]} for row in summaries), Weights(1, 0, 1), rng),
    ]
    for path in sorted(EXAMPLES.glob("*.yaml")):
        written = list(_marked(yaml.safe_load(path.read_text("utf-8")), Weights(2.5, 5, 1), rng))
        samples += [*written, *_off_topic(written, rng)]
    return [sample for sample in samples if sample.reading.words]


def _rows(folder: Path, name: str) -> list[dict[str, Any]]:
    lines = (folder / "grounding" / f"{name}.jsonl").read_text("utf-8").splitlines()
    rows = map(json.loads, lines)
    return [row for row in rows if not any(map(_WIKIPEDIA.search, row["sources"]))]


def _cited(rows: list[dict[str, Any]], weights: Weights, rng: random.Random) -> Iterator[Sample]:
    """Each row is a claim with the passages that it cites. Its question has other passages."""
    passages = defaultdict(set)
    for row in rows:
        passages[row["question"]].update(row["sources"])
    for row in rows:
        claims, context = list(find_claims(row["answer"])), [row["question"]]
        if len(claims) != 1:
            continue
        if row["label"]:
            reading = Reading(claims[0], Evidence(row["sources"], context))
            yield Sample(reading, True, weights.unsupported)
            continue
        others = sorted(passages[row["question"]].difference(row["sources"]))
        others = rng.sample(others, min(2, len(others)))
        evidence = Evidence(row["sources"] + others, context)
        yield from _supported(claims[0], evidence, context, weights, rng)
        if others:  # they may happen to support it too
            yield Sample(Reading(claims[0], Evidence(others, context)), True, 0.4 * weights.made)


def _marked(
    cases: Iterable[dict[str, Any]], weights: Weights, rng: random.Random
) -> Iterator[Sample]:
    """Whole answers, in which `{{unsupported|supported}}` marks where two forms differ."""
    seen = set()
    for case in cases:
        context = [case.get("question", "")]
        evidence = Evidence(case["sources"], context)
        for answer in case["answers"]:
            for unsupported, form in ((False, r"\2"), (True, r"\1")):
                for claim in find_claims(_VARIANT.sub(form, answer)):
                    if claim.text in seen:
                        continue
                    seen.add(claim.text)
                    if unsupported:
                        yield Sample(Reading(claim, evidence), True, weights.unsupported)
                    else:
                        yield from _supported(claim, evidence, context, weights, rng)


def _off_topic(samples: list[Sample], rng: random.Random) -> Iterator[Sample]:
    """Chinese claims beside the sources of another answer. English has enough such in the data."""
    supported = [s.reading for s in samples if not s.unsupported and "zh" in s.reading.languages]
    for reading in supported:
        other = rng.choice(supported).evidence
        if other is not reading.evidence and not reading.claim.is_framing:
            yield Sample(Reading(reading.claim, other), True, 1.5)


def _supported(
    claim: Claim, evidence: Evidence, context: list[str], weights: Weights, rng: random.Random
) -> Iterator[Sample]:
    """The claim, and the same without the sentences that it rests on, if it clearly does."""
    reading = Reading(claim, evidence)
    yield Sample(reading, False, weights.supported)
    deleted = evidence.closest(claim.text, rng.randint(1, 4))
    kept = [sentence for index, sentence in enumerate(evidence.sentences) if index not in deleted]
    rest, terms = Evidence(kept, context), set(reading.stems)
    before, after = (len(terms & each.postings.keys()) for each in (evidence, rest))
    rests_on_them = before >= 0.4 * len(terms) and before - after >= 0.2 * len(terms)
    if rests_on_them and len(terms) > 2 and len(rest.postings) > 12:
        yield Sample(Reading(claim, rest), True, weights.made)
