"""A folder of documents as a retriever, and a model that quotes them. Both work offline."""

from langguard.library.folder import load_folder
from langguard.library.quoting import QuotingModel
from langguard.library.search import HybridRetriever, KeywordRetriever

__all__ = ["HybridRetriever", "KeywordRetriever", "QuotingModel", "load_folder"]
