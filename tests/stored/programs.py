"""Programs from the 0.1.0 manual. That release ran `python -m tests.stored.programs FOLDER`."""

import sqlite3
import sys
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.sqlite import SqliteStore

from langguard import InputGuard, OutputGuard, Result, ToolGuard
from langguard.audit import JsonlAudit
from langguard.graph import (
    DraftNode,
    GuardState,
    InputGuardNode,
    OutputGuardNode,
    guard_graph,
    route_guard,
)
from langguard.guardrails import PII, Restore, Vault
from langguard.middleware import GuardMiddleware
from langguard.testing import ScriptedModel

KEY = "a key for these fixtures alone"
EMAIL = "kim@example.com"
CENTURY = 36_500
QUESTIONS = {
    "answered": f"I am {EMAIL}",
    "input": f"A doubtful question from {EMAIL}",
    "output": f"Draft it for {EMAIL}",
    "tool_call": f"Pay {EMAIL}",
}


def reply(request):
    last = request.messages[-1]
    if last.text.startswith("Pay"):
        return ScriptedModel.call("pay", to="<EMAIL_ADDRESS_1>")
    return f"A {'doubtful' if last.text.startswith('Draft') else 'plain'} answer, <EMAIL_ADDRESS_1>"


def doubt(request):
    return Result.review("in doubt") if "doubtful" in request.text else Result.success()


def build(wiring, database, *, with_store=True, paid=None, audit=None):
    @tool
    def pay(to: str) -> str:
        """Pay someone."""
        paid.append(to)
        return "paid"

    def connect():
        return sqlite3.connect(database, check_same_thread=False, isolation_level=None)

    (store := SqliteStore(connect())).setup()
    vault = Vault(store, key=KEY, ttl=CENTURY * 86_400)
    restore = Restore(vault, tools=["pay"])
    before = InputGuard(PII(vault=vault), doubt, audit=audit)
    after, risk = OutputGuard(doubt, restore), {"pay": "medium"}
    kept = {"checkpointer": SqliteSaver(connect()), "store": store if with_store else None}
    if wiring == "agent":
        guards = GuardMiddleware(input=before, output=after, tool_calls=ToolGuard(risk=risk))
        agent = create_agent(ScriptedModel(reply), [pay], middleware=[guards], **kept)
        return guard_graph(agent, before)
    builder = StateGraph(GuardState)
    builder.add_node("input_guard", InputGuardNode(before))
    builder.add_node("model", DraftNode(ScriptedModel(reply), after))
    builder.add_node("output_guard", OutputGuardNode(after))
    builder.add_node("tools", ToolNode([ToolGuard(restore, risk=risk).wrap(pay)]))
    builder.add_edge(START, "input_guard").add_edge("tools", "model")
    builder.add_conditional_edges("input_guard", route_guard, {"pass": "model", "block": END})
    builder.add_conditional_edges("model", tools_condition, {"tools": "tools", END: "output_guard"})
    builder.add_conditional_edges(
        "output_guard", route_guard, {"pass": END, "retry": "model", "block": END}
    )
    return guard_graph(builder.compile(**kept), before)


def thread(wiring, case, with_store=True):
    return {"configurable": {"thread_id": f"{wiring} {case} {with_store}"}}


def write(folder):
    for content in "none", "redacted", "encrypted":
        sink = JsonlAudit(folder / f"{content}.jsonl", content=content, key=KEY, keep_days=CENTURY)
        model = ScriptedModel(f"Write to {EMAIL}")
        (InputGuard(PII(), audit=sink) | model | OutputGuard(PII())).invoke(f"I am {EMAIL}")
    database = folder / "threads.db"
    for wiring in "graph", "agent":
        for case, with_store in [*((case, True) for case in QUESTIONS), ("output", False)]:
            graph = build(wiring, database, with_store=with_store)
            graph.invoke({"messages": [QUESTIONS[case]]}, thread(wiring, case, with_store))
    (folder / "threads.sql").write_text("\n".join(sqlite3.connect(database).iterdump()) + "\n")
    for file in folder.glob("threads.db*"):
        file.unlink()


if __name__ == "__main__":
    write(Path(sys.argv[1]))
