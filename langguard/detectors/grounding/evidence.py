"""The sources of one answer, indexed, and what a claim says beyond them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from langguard.detectors.grounding import words
from langguard.detectors.grounding.claims import Claim, find_claims, sentences
from langguard.detectors.grounding.contradictions import contradicts, mismatches, spell_out_fields
from langguard.detectors.grounding.names import find_identifiers, find_names, used_members
from langguard.detectors.grounding.quantities import Quantities, Quantity, find_quantities
from langguard.detectors.normalize import normalize

# Keeps the search for a claim's closest sentences linear, whatever the sources repeat.
_MAX_POSTINGS = 40
_TOKEN = re.compile(r"\w+", re.ASCII)
_CHARACTER_WEIGHT = 0.4
# A name that may be another's short form, or an adjective made from one: "CEO", "European".
_LOOSE_NAME = re.compile(r"[A-Z]{2,5}s?|\w+(?:an|ish|ese)s?")


class Gaps(NamedTuple):
    """What a claim holds that its sources do not. Words count by how much they say."""

    size: float = 0
    """All its words, supported or not."""
    words: float = 0
    runs: float = 0
    """New words that follow another new word."""
    strays: float = 0
    """Words that the sources have, but never beside their neighbours in the claim."""
    numbers: int = 0
    names: float = 0
    identifiers: int = 0
    contradiction: bool = False
    mismatches: int = 0
    """A negation, and a figure, that the closest source sentences lack."""
    reordered: bool = False
    """Two of its words stand the other way round in the sources, as when roles are swapped."""
    translated: bool = False
    """The claim is in another language than the sources, so its words were not compared."""


class Evidence:
    """`sources`, and a `context` such as the question, whose facts are not inventions either."""

    def __init__(self, sources: Iterable[str], context: Iterable[str] = ()) -> None:
        stated = normalize("\n".join(map(spell_out_fields, sources)))
        known = normalize("\n".join(context))
        self.languages = words.languages(stated)
        self.sentences = [stated[start:end] for start, end in sentences(stated)]
        self._text = f"{stated}\n{known}"

        by_sentence = [words.terms(sentence) for sentence in self.sentences]
        self._postings: dict[str, list[int]] = defaultdict(list)
        for index, terms in enumerate(by_sentence):
            for term in set(terms):
                self._postings[term].append(index)
        terms = [*chain.from_iterable(by_sentence), *words.terms(known)]
        self._terms = set(terms) | words.implied(self._text)
        self._neighbours = {*pairwise(terms), *zip(terms, terms[2:], strict=False)}

    @cached_property
    def _tokens(self) -> set[str]:
        return set(_TOKEN.findall(self._text.lower()))

    @cached_property
    def _characters(self) -> set[str]:
        return set(self._text)

    @cached_property
    def _quantities(self) -> Quantities:
        return Quantities(find_quantities(self._text.lower()))

    @cached_property
    def _verbatim(self) -> set[str]:
        return {claim.text for claim in find_claims(self._text)}

    def closest(self, text: str, count: int) -> list[int]:
        """Where the sentences are that share the most with `text`. Rare terms count for more."""
        votes: dict[int, float] = defaultdict(float)
        for term in dict.fromkeys(words.terms(text)):
            postings = self._postings.get(term, ())
            for index in postings[:_MAX_POSTINGS]:
                votes[index] += len(postings) ** -0.5
        return sorted(votes, key=votes.__getitem__, reverse=True)[:count]

    def gaps(self, claim: Claim) -> Gaps:
        text = normalize(claim.text)
        if claim.is_code:
            return Gaps(identifiers=len(used_members(text, self._tokens) - self._tokens))
        identifiers, text = find_identifiers(text)
        quantities = find_quantities(text.lower())
        prose = _without(quantities, text)
        stems = words.stems(prose) if "en" in self.languages else []
        runs = words.chinese_runs(prose) if "zh" in self.languages else []
        languages = words.languages(text)
        closest = [self.sentences[index] for index in self.closest(prose, 3)]
        new_stems = ["" if self._knows(stem) else stem for stem in stems]
        new_characters = list(self._new_characters(runs))
        stated = {quantity for quantity in quantities if self._states(quantity)}
        return Gaps(
            size=words.weigh(stems) + _CHARACTER_WEIGHT * len(set("".join(runs))),
            words=words.weigh(filter(None, new_stems)) + sum(dict(new_characters).values()),
            runs=_in_runs([words.weigh([stem]) if stem else 0 for stem in new_stems], 1)
            + _in_runs([weight for _, weight in new_characters], 2),
            strays=words.weigh(self._strays(stems)),
            numbers=_new_numbers(quantities, stated),
            names=sum(self._new_name(name, languages) for name in find_names(prose)),
            identifiers=sum(part not in self._tokens for part in identifiers),
            contradiction=contradicts(text, closest, has_figures=bool(quantities))
            and normalize(claim.text) not in self._verbatim,
            mismatches=mismatches(text, stated, closest),
            reordered=any(self._reversed(*pair) for pair in pairwise(stems)),
            translated=self.languages.isdisjoint(languages),
        )

    def _knows(self, term: str) -> bool:
        return term in self._terms or not self._terms.isdisjoint(words.SYNONYMS.get(term, ()))

    def _states(self, quantity: Quantity) -> bool:
        if quantity.measure == "month" and self._knows(words.month(int(quantity.value))):
            return True
        if quantity.casual:
            # "Two reasons" is the writer's count. "Two speeds" is not, if the sources count speeds.
            specific = not quantity.noun.isascii() or words.weigh(words.stems(quantity.noun)) == 1
            if not (specific and self._quantities.counts(quantity.noun)):
                return True
        return quantity in self._quantities

    def _reversed(self, first: str, second: str) -> bool:
        return (second, first) in self._neighbours and (first, second) not in self._neighbours

    def _strays(self, stems: list[str]) -> set[str]:
        pairs = chain(pairwise(stems), zip(stems, stems[2:], strict=False))
        linked = (pair for pair in pairs if not self._neighbours.isdisjoint((pair, pair[::-1])))
        return self._terms.intersection(stems).difference(*linked) if len(stems) > 1 else set()

    def _new_characters(self, runs: list[str]) -> Iterator[tuple[str, float]]:
        """A character is supported within a pair that the sources have, and mostly so alone."""
        for run in runs:
            known = pairwise([False, *map(self._knows, words.pairs(run)), False])
            for character, sides in zip(run, known, strict=True):
                newness = 0 if any(sides) else 0.25 if character in self._characters else 1
                yield character, _CHARACTER_WEIGHT * newness

    def _new_name(self, name: str, languages: set[str]) -> float:
        """From 0 for a name that the sources have, to 1 for one that they have no part of."""
        script = words.languages(name)
        if script == languages and self.languages.isdisjoint(script):
            return 0  # it may be a translation
        terms = words.terms(name)
        new = [term for term in terms if not self._knows(term)]
        if not new or (len(terms) > 1 and words.initials(name) in self._terms):
            return 0
        return 0.5 if len(new) < len(terms) or _LOOSE_NAME.fullmatch(name) else 1


def _in_runs(weights: list[float], word_length: int) -> float:
    return sum(map(min, weights, weights[word_length:]))


def _new_numbers(quantities: list[Quantity], stated: set[Quantity]) -> int:
    # In "145°F (63°C)", a source that gives the one vouches for the other.
    converted = Quantities(quantity for quantity in stated if quantity.measure)
    new = (q for q in quantities if q not in stated and not (q.measure and q in converted))
    return len({quantity.value for quantity in new})


def _without(quantities: list[Quantity], text: str) -> str:
    starts = [0, *(quantity.end for quantity in quantities)]
    ends = [*(quantity.start for quantity in quantities), len(text)]
    return " 0 ".join(text[start:end] for start, end in zip(starts, ends, strict=True))
