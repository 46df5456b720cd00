"""Find passages by their words, and by their meaning."""

import math
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, TypeAlias

import bm25s
import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.retrievers import BaseRetriever
from numpy.typing import NDArray
from pydantic import Field, PrivateAttr

from langguard import guardrails
from langguard.core.redaction.redactor import Redactor
from langguard.library.terms import terms

Scores: TypeAlias = NDArray[np.float32]

# A passage is left out if it scores under this share of the best one.
_NEAR_BEST = 0.3
# A passage that has half of a question's rare words counts as much as the closest in meaning.
_WORDS_WEIGHT = 5


class KeywordRetriever(BaseRetriever):
    """Finds the passages that best match a question's words, in English and Chinese, with BM25.

    It works offline. One shared word can be enough, so leave it to the model to say that the
    passages do not hold the answer.

    Args:
        documents: The passages, such as those of `load_folder`.
        k: The most passages to return.

    Raises:
        TypeError: `documents` is a path.
        ValueError: There are no documents.

    Example:
        >>> passages = [Document("The warranty lasts a year."), Document("Parcels leave daily.")]
        >>> KeywordRetriever(passages).invoke("How long is the warranty?")[0].page_content
        'The warranty lasts a year.'
    """

    documents: list[Document] = Field(min_length=1, repr=False)
    k: int = Field(default=4, gt=0)
    _index: Any = PrivateAttr()
    _known: frozenset[str] = PrivateAttr()

    def __init__(self, documents: Iterable[Document], **fields: Any) -> None:
        if isinstance(documents, str | PathLike):
            name = type(self).__name__
            raise TypeError(f"{name} takes documents: {name}(load_folder(path))")
        fields["documents"] = list(documents)
        super().__init__(**fields)
        corpus = [_terms_of(document) for document in self.documents]
        self._known = frozenset(term for each in corpus for term in each)
        self._index = bm25s.BM25()
        if self._known:
            self._index.index(corpus, show_progress=False)

    def _get_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        scores = self._word_scores(set(terms(query)))
        near = (index for index in self._best(scores) if scores[index] > _NEAR_BEST * scores.max())
        return [self.documents[index] for index in near]

    def _word_scores(self, asked: set[str]) -> Scores:
        if known := sorted(asked & self._known):
            return np.asarray(self._index.get_scores(known))
        return np.zeros(len(self.documents), np.float32)

    def _best(self, scores: Scores) -> list[int]:
        return [int(index) for index in (-scores).argsort(kind="stable")[: self.k]]


class HybridRetriever(KeywordRetriever):
    """Finds passages by words and by meaning: also for a paraphrase, or in another language.

    It embeds every passage when it is made, and always returns `k` of them.

    Args:
        documents: The passages, such as those of `load_folder`.
        embeddings: Any LangChain `Embeddings`. Crossing languages needs a multilingual model.
        k: How many passages to return.
        redactors: Applied to each text before it is embedded. By default, secrets and personal
            data are hidden; `[]` suits a local model. Words are always matched unredacted.

    Raises:
        TypeError: `documents` is a path.
        ValueError: There are no documents, or `embeddings` does not give one vector for each.

    Example:
        >>> from langchain_core.embeddings import DeterministicFakeEmbedding
        >>> passages = [Document("The warranty lasts a year."), Document("Parcels leave daily.")]
        >>> retriever = HybridRetriever(passages, DeterministicFakeEmbedding(size=256), k=1)
        >>> retriever.invoke("When do parcels leave?")[0].page_content
        'Parcels leave daily.'
    """

    embeddings: Embeddings = Field(repr=False)
    redactors: Sequence[Redactor] = Field(
        default_factory=lambda: [guardrails.Secrets(), guardrails.PII(keep_published=True)],
        repr=False,
    )
    _vectors: Scores = PrivateAttr()

    def __init__(
        self, documents: Iterable[Document], embeddings: Embeddings, **fields: Any
    ) -> None:
        super().__init__(documents, embeddings=embeddings, **fields)
        texts = [self._redacted(document.page_content) for document in self.documents]
        vectors = embeddings.embed_documents(texts)
        if len(vectors) != len(texts):
            raise ValueError(f"embeddings gave {len(vectors)} vectors for {len(texts)} passages")
        self._vectors = _of_unit_length(vectors)

    def _get_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        if not query.strip():
            return []
        scores = self._closeness(query) + _WORDS_WEIGHT * self._share_of_words(query)
        return [self.documents[index] for index in self._best(scores)]

    def _closeness(self, query: str) -> Scores:
        """0 for an average passage and 1 for the closest, since models' cosines differ in range."""
        cosines = self._vectors @ _of_unit_length(
            self.embeddings.embed_query(self._redacted(query))
        )
        above = cosines - cosines.mean()
        return np.asarray(above / (above.max() or 1))

    def _share_of_words(self, query: str) -> Scores:
        """BM25 against what is possible, so that one chance word cannot outweigh the meaning."""
        asked = set(terms(query))
        possible = max(len(asked), 1) * math.log(len(self.documents) + 1)
        return self._word_scores(asked) / possible

    def _redacted(self, text: str) -> str:
        for redactor in self.redactors:
            text = redactor.redact(text)
        return text


def _of_unit_length(vectors: Sequence[float] | Sequence[Sequence[float]]) -> Scores:
    array = np.asarray(vectors, np.float32)
    lengths = np.linalg.norm(array, axis=-1, keepdims=True)
    return np.asarray(array / np.where(lengths, lengths, 1), np.float32)


def _terms_of(document: Document) -> list[str]:
    """A passage's title and file name count once more."""
    section, source = (str(document.metadata.get(key, "")) for key in ("section", "source"))
    return terms(f"{document.page_content} {section} {source.rpartition('.')[0]}")
