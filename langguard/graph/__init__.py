"""Guardrails in LangGraph: nodes for a graph of your own, and a prebuilt graph."""

from langguard.graph.answer_nodes import DraftNode, OutputGuardNode
from langguard.graph.entry import guard_graph
from langguard.graph.input_node import InputGuardNode
from langguard.graph.rag.prebuilt import create_guarded_graph
from langguard.graph.reviews import aread_review, read_review
from langguard.graph.state import GuardState, route_guard

__all__ = [
    "DraftNode",
    "GuardState",
    "InputGuardNode",
    "OutputGuardNode",
    "aread_review",
    "create_guarded_graph",
    "guard_graph",
    "read_review",
    "route_guard",
]
