"""Guardrails in LangGraph: nodes for a graph of your own, and a prebuilt graph."""

from langguard.graph.draft_node import DraftNode
from langguard.graph.entry import guard_graph
from langguard.graph.nodes import InputGuardNode
from langguard.graph.output_node import OutputGuardNode
from langguard.graph.prebuilt import create_guarded_graph
from langguard.graph.state import GuardState, route_guard
from langguard.runnables.review import aread_review, read_review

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
