"""Answers questions about langguard from its manual, with the default guards."""

from pathlib import Path

from graphs.model import chat_model
from langguard.graph import create_guarded_graph
from langguard.library import KeywordRetriever, QuotingModel, load_folder

manual = load_folder(Path(__file__).parent.parent / "docs")
graph = create_guarded_graph(chat_model(offline=QuotingModel()), retriever=KeywordRetriever(manual))
