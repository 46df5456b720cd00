"""The learned scorer: a small network reads how each word of a claim matches the sources."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from langguard.detectors.grounding import words
from langguard.detectors.grounding.evidence import Reading
from langguard.detectors.grounding.thesaurus import WEIGHTS, Thesaurus
from langguard.detectors.onnx import open_session
from langguard.detectors.vocabulary import Floats

_open_once = cache(open_session)


def features(reading: Reading, thesaurus: Thesaurus) -> Floats:
    """A row for each word, which ends with what holds for the whole claim. Then an empty row."""
    evidence, stems = reading.evidence, reading.stems
    close = [evidence.sentence_terms[index] for index in reading.closest] or [set()]
    in_close = {stem for sentence in close for stem in sentence.intersection(stems)}
    scopes = (evidence.terms, in_close, close[0])
    whole = (
        *(sum(stem in scope for stem in stems) / (len(stems) + 1) for scope in scopes),
        *(math.log1p(len(each)) / 4 for each in (stems, evidence.terms, close[0])),
        reading.claim.is_framing,
        bool(reading.quantities),
        True,  # tells a word from an empty row
    )

    def content() -> Iterator[tuple[float, ...]]:
        for place, stem in enumerate(stems):
            known = [stem in scope for scope in scopes]
            sides = stems[max(place - 2, 0) : place], stems[place + 1 : place + 3]
            links = [known[0] and evidence.is_beside(stem, side) for side in sides]
            likeness = known[0] or thesaurus.likeness(stem, evidence.terms)
            yield 1, *known, *links, likeness, thesaurus.freedom.get(stem, 0)

    rows, matches = np.zeros((len(reading.words) + 1, 19), np.float32), content()
    for index, (before, word) in enumerate(zip(["", *reading.words], reading.words, strict=False)):
        match = next(matches) if words.stem(word) else (0,) * 8
        copied = (before, word) in evidence.pairs
        rows[index] = *match, copied, words.language(word) == "zh", *whole
    return rows


def wording_risks(claims: Sequence[Floats]) -> list[float]:
    """From the features of each claim, its risk of being an invention: its words' risks, added."""
    if not claims:
        return []
    (by_word,) = _open_once(WEIGHTS / "scorer.onnx").run(None, {"features": np.vstack(claims)})
    return list(map(float, np.add.reduceat(by_word, np.cumsum([0, *map(len, claims[:-1])]))))
