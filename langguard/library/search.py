"""Find passages with BM25."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from os import PathLike
from typing import Any

import bm25s
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import Field, PrivateAttr

from langguard.library.terms import is_chinese_term, terms

_CLAUSE_END = re.compile(r"[.,;:!?]\s|[。，；：！？\n]")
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
    _has_chinese: bool = PrivateAttr()
    _frequency: Counter[str] = PrivateAttr()

    def __init__(self, documents: Iterable[Document], **fields: Any) -> None:
        if isinstance(documents, str | PathLike):
            raise TypeError("KeywordRetriever takes documents: KeywordRetriever(load_folder(path))")
        fields["documents"] = list(documents)
        super().__init__(**fields)
        corpus = [_terms_of(document) for document in self.documents]
        self._frequency = Counter(term for each in corpus for term in set(each))
        self._has_chinese = any(map(is_chinese_term, self._frequency))
        self._index = bm25s.BM25()
        if self._frequency:
            self._index.index(corpus, show_progress=False)

    def _get_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        asked = set(terms(query))
        if not (known := sorted(asked & self._frequency.keys())):
            return []
        scores = self._index.get_scores(known)
        found = [
            self.documents[index]
            for index in (-scores).argsort(kind="stable")[: 5 * self.k]
            if scores[index] >= _NEAR_BEST * scores.max()
        ]
        # People wrap a question in greetings and background, so one clause of it is enough.
        clauses = (set(terms(clause)) for clause in _CLAUSE_END.split(query))
        parts = [asked, *(clause for clause in clauses if len(clause) > 1)]
        return [each for each in found if self._covers(each, parts)][: self.k]

    def _covers(self, document: Document, parts: list[set[str]]) -> bool:
        held, title = set(_terms_of(document)), terms(str(document.metadata.get("section", "")))
        for asked in parts:
            shared = asked & held
            by_chance = len(shared) == 1 < len(asked) and shared.isdisjoint(title)
            if not by_chance and self._weigh(shared) > _COVERAGE * self._weigh(asked):
                return True
        return False

    def _weigh(self, asked: set[str]) -> float:
        total = 0.0
        for term in sorted(asked):
            count, share = self._frequency[term], 1.0
            if not count and is_chinese_term(term):
                # Most pairs that no document has lie across two words, and mean nothing.
                share = (0.3 if len(term) == 2 else 1) if self._has_chinese else 0
            # The added passages keep a term that all of a tiny folder has from weighing nothing.
            total += share * math.log((len(self.documents) + 20) / (max(count, 1) + 0.5))
        return total


def _terms_of(document: Document) -> list[str]:
    """A passage's title and file name count once more."""
    section, source = (str(document.metadata.get(key, "")) for key in ("section", "source"))
    return terms(f"{document.page_content} {section} {source.rpartition('.')[0]}")
