"""The sources of one answer, indexed, and a claim laid beside them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, pairwise

from langguard.detectors.grounding import words
from langguard.detectors.grounding.claims import Claim, find_claims, sentences
from langguard.detectors.grounding.contradictions import spell_out_fields
from langguard.detectors.grounding.names import find_identifiers, used_members
from langguard.detectors.grounding.quantities import Quantities, find_quantities
from langguard.detectors.normalize import normalize

# Keeps the search for a claim's closest sentences linear, whatever the sources repeat.
_MAX_POSTINGS = 40


class Evidence:
    """`sources`, and a `context` such as the question, whose facts are not inventions either."""

    def __init__(self, sources: Iterable[str], context: Iterable[str] = ()) -> None:
        texts = [normalize(spell_out_fields(source)) for source in sources]
        stated, known = "\n".join(texts), normalize("\n".join(context))
        self.languages = words.languages(stated)
        spans = [(index, *span) for index, text in enumerate(texts) for span in sentences(text)]
        self.sentences = [texts[index][start:end] for index, start, end in spans]
        self.origins = [index for index, _, _ in spans]
        self._text = f"{stated}\n{known}"

        by_sentence = [words.split(sentence) for sentence in (*self.sentences, known)]
        *self.sentence_terms, known_terms = map(_terms, [*self.sentences, known], by_sentence)
        self.postings: dict[str, list[int]] = defaultdict(list)
        for index, terms in enumerate(self.sentence_terms):
            for term in terms:
                self.postings[term].append(index)
        self.terms = {*self.postings, *known_terms, *words.implied(self._text)}
        said = list(chain.from_iterable(by_sentence))
        stems = words.content(said)
        self.pairs = set(pairwise(said))
        self.neighbours = {*pairwise(stems), *zip(stems, stems[2:], strict=False)}

    @cached_property
    def tokens(self) -> set[str]:
        return set(re.findall(r"\w+", self._text.lower(), re.ASCII))

    @cached_property
    def quantities(self) -> Quantities:
        return Quantities(find_quantities(self._text.lower()))

    @cached_property
    def claims(self) -> set[str]:
        return {claim.text for claim in find_claims(self._text)}

    def is_beside(self, stem: str, others: list[str]) -> bool:
        return any((stem, o) in self.neighbours or (o, stem) in self.neighbours for o in others)

    def closest(self, text: str, count: int) -> list[int]:
        """Where the sentences are that share the most with `text`. Rare terms count for more."""
        votes: dict[int, float] = defaultdict(float)
        for term in dict.fromkeys(words.terms(text)):
            postings = self.postings.get(term, ())
            for index in postings[:_MAX_POSTINGS]:
                votes[index] += len(postings) ** -0.5
        return sorted(votes, key=votes.__getitem__, reverse=True)[:count]


class Reading:
    """A claim, taken apart into its code, its figures and its prose."""

    def __init__(self, claim: Claim, evidence: Evidence) -> None:
        self.claim, self.evidence = claim, evidence
        self.normalized = text = normalize(claim.text)
        self.identifiers, self.text = (
            (used_members(text, evidence.tokens), "") if claim.is_code else find_identifiers(text)
        )
        self.quantities = find_quantities(self.text.lower())
        starts = [0, *(quantity.end for quantity in self.quantities)]
        ends = [*(quantity.start for quantity in self.quantities), len(self.text)]
        self.prose = " 0 ".join(self.text[a:b] for a, b in zip(starts, ends, strict=True))
        self.related = evidence.closest(self.prose, 10)
        self.closest = self.related[:3]
        self.languages = words.languages(self.text)
        # Words in another language than the sources' cannot be compared.
        said = words.split(self.prose)
        self.words = [word for word in said if words.language(word) in evidence.languages]
        self.stems = words.content(self.words)

    def is_reworded(self) -> bool:
        """Whether it departs from the sources' language, their words, or the order of those."""
        if self.text and self.evidence.languages.isdisjoint(self.languages):
            return True
        in_order = self.evidence.neighbours.issuperset(pairwise(self.stems))
        return not (in_order and self.evidence.terms.issuperset(self.stems))


def _terms(text: str, its_words: list[str]) -> set[str]:
    # The answer may cut the same Chinese word in another place, so its pairs count too.
    return {*words.content(its_words), *(() if text.isascii() else words.terms(text))}
