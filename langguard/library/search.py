"""Find passages with BM25."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import bm25s
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import Field, PrivateAttr

from langguard.library.terms import is_chinese_term, terms

_HEADING_WEIGHT = 2
# A passage is dropped if it scores under this share of the best one,
_NEAR_BEST = 0.5
# or holds less than this share of what the question asks about.
_COVERAGE = 0.4


class KeywordRetriever(BaseRetriever):
    """BM25 over English and Chinese. A question that the documents do not touch finds none.

    Args:
        documents: The passages, such as those of `load_folder`.
        k: The most passages to return.
    """

    documents: list[Document] = Field(min_length=1, repr=False)
    k: int = Field(default=4, gt=0)
    _index: Any = PrivateAttr()
    _frequency: Counter[str] = PrivateAttr()

    def __init__(self, documents: Iterable[Document], **fields: Any) -> None:
        super().__init__(documents=list(documents), **fields)
        corpus = [_terms_of(document) for document in self.documents]
        self._frequency = Counter(term for each in corpus for term in set(each))
        self._index = bm25s.BM25()
        if self._frequency:
            self._index.index(corpus, show_progress=False)

    def _get_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        asked = {term: self._weight(term) for term in terms(query)}
        if not (known := [term for term in asked if term in self._frequency]):
            return []
        scores = self._index.get_scores(known)
        # However much else a long question says, two rare terms are a match.
        enough = min(_COVERAGE * sum(asked.values()), 2 * self._rarity(1) * _terms_per_word(asked))
        found = [
            self.documents[index]
            for index in (-scores).argsort(kind="stable")[: 5 * self.k]
            if scores[index] >= _NEAR_BEST * scores.max()
        ]
        covering = (
            each for each in found if sum(asked.get(t, 0) for t in set(_terms_of(each))) >= enough
        )
        return list(covering)[: self.k]

    def _weight(self, term: str) -> float:
        count = self._frequency[term]
        # Most pairs that no document has lie across two words, and mean nothing.
        seam = not count and len(term) == 2 and is_chinese_term(term)
        return self._rarity(count) * (0.3 if seam else 1)

    def _rarity(self, count: int) -> float:
        # The added passages keep a term that all of a tiny folder has from weighing nothing.
        return math.log((len(self.documents) + 20) / (max(count, 1) + 0.5))


def _terms_of(document: Document) -> list[str]:
    metadata = document.metadata
    section, source = str(metadata.get("section", "")), str(metadata.get("source", ""))
    return terms(f"{document.page_content} {source.rpartition('.')[0]}") + (
        terms(section) * (_HEADING_WEIGHT - 1)
    )


def _terms_per_word(asked: Iterable[str]) -> int:
    return 2 if any(map(is_chinese_term, asked)) else 1
