"""The graphs that langgraph.json names answer with no model and no server."""

import json
import runpy
from pathlib import Path

import pytest

GRAPHS = json.loads((Path(__file__).parents[2] / "langgraph.json").read_text())["graphs"]


@pytest.mark.parametrize(
    ("name", "question", "expected"),
    [
        ("protected", "find order 7", "address is <EMAIL_ADDRESS_1>"),
        ("protected", "delete order 7", "denied"),
        ("rag", "How does a reviewer read a draft?", "read_review"),
        ("agent", "find order 7", "address is <EMAIL_ADDRESS_1>"),
        ("agent", "delete order 7", "denied"),
        ("review", "I am kim@example.com", "You wrote: I am <EMAIL_ADDRESS>"),
    ],
)
def test_offline(monkeypatch, name, question, expected):
    monkeypatch.delenv("LANGGUARD_MODEL", raising=False)
    module, variable = GRAPHS[name].split(":")
    state = runpy.run_module(module)[variable].invoke({"messages": [("user", question)]})
    assert expected in state["messages"][-1].text
