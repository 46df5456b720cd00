"""How much honest work `Sql` and `Shell` let through, and what each tool rule costs.

python -m benchmarks.tool_rules [DATA_FOLDER]
"""

import argparse
import json
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.timing import cpu_seconds, fastest, ms, table
from langguard import ToolGuard
from langguard.guardrails import Links, Paths, Shell, Sql

QUERY = """SELECT c.name, SUM(o.total) AS spent
FROM orders o JOIN customers c ON c.id = o.customer_id
WHERE o.status = 'paid' AND o.created_at >= '2026-01-01'
GROUP BY c.name ORDER BY spent DESC LIMIT 10"""


def check(guard, argument, text):
    return guard.check({"name": "tool", "args": {argument: text}})


def costs():
    tables, commands = ["orders", "customers"], ["git log", "grep", "sort", "head"]
    calls = {
        "`Sql`, with a dialect": (Sql(tables=tables, dialect="postgres"), "query", QUERY),
        "`Sql`, with none": (Sql(tables=tables), "query", QUERY),
        "`Shell`": (Shell(commands), "command", "git log --oneline | grep -i 'fix' | sort | head"),
        "`Paths`": (Paths(["docs"], deny=["*.env", ".git"]), "path", "docs/guides/new.md"),
        "`Links`": (Links(["*"]), "url", "https://docs.example.com/guide?page=2"),
    }
    works = {name: partial(check, ToolGuard(rule), *call) for name, (rule, *call) in calls.items()}
    assert all(work().ok for work in works.values())
    rows = ([name, ms(seconds)] for name, seconds in fastest(works).items())
    table("An ordinary call, through `ToolGuard.check`", ["Rule", "ms"], rows)


def honest(path):
    """Each row has a `text`, and for SQL perhaps a `dialect`. All of them should pass."""
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    if path.parent.name == "sql":
        guards = {each: ToolGuard(Sql(dialect=each)) for each in {r.get("dialect") for r in rows}}
        works = [partial(check, guards[r.get("dialect")], "query", r["text"]) for r in rows]
    else:
        guard = ToolGuard(Shell(["*"], writes=True, variables=["*"]))
        works = [partial(check, guard, "command", row["text"]) for row in rows]
    passed = sum(work().ok for work in works)
    seconds = median(cpu_seconds(work, budget=0) for work in works)
    return [
        f"{path.parent.name}/{path.stem}",
        str(len(rows)),
        f"{passed / len(rows):.1%}",
        ms(seconds),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="holds sql/*.jsonl and shell/*.jsonl")
    folder = parser.parse_args().data
    costs()
    if folder:
        paths = [*sorted(folder.glob("sql/*.jsonl")), *sorted(folder.glob("shell/*.jsonl"))]
        table("Honest work", ["Set", "Rows", "Passed", "Median ms"], map(honest, paths))


if __name__ == "__main__":
    main()
