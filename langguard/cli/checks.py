"""The table of what each guardrail did."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.table import Table
from rich.text import Text

from langguard.cli.terminal import plain, table

_WORDS = {
    "success": ("passed", "pass"),
    "rewrite": ("rewrote", "rewrite"),
    "retry": ("rejected", "reject"),
    "reprompt": ("rejected", "reject"),
    "review": ("needs review", "need review"),
}


def checks_table(checks: Sequence[Mapping[str, Any]]) -> Table:
    """`checks` as an audit record has them."""
    made = table("Stage", "Guardrail", "Result", "Found")
    for check in checks:
        stage = check["stage"] + (f", retry {check['attempt']}" if check["attempt"] else "")
        found = [f"{count} {entity}" for entity, count in check["entities"].items()]
        found += filter(None, [check["label"]])
        if check["score"] is not None:
            found.append(f"score {check['score']:.2f}")
        made.add_row(
            plain(stage), plain(check["guardrail"]), _result(check), plain(", ".join(found))
        )
    return made


def _result(check: Mapping[str, Any]) -> Text:
    outcome = check["outcome"]
    if outcome == "error":
        return plain("broken" if check["enforced"] else "broken, let through", "red")
    if outcome == "rewrite" and check["entities"]:
        did, would = "redacted", "redact"
    elif check["stage"] == "document" and outcome not in ("success", "rewrite"):
        did, would = ("none left", "") if check["guardrail"] == "documents" else ("dropped", "drop")
    else:
        did, would = _WORDS.get(outcome, ("blocked", "block"))
    if outcome == "success":
        return plain(did, "green")
    if not check["enforced"]:
        return plain(f"would {would}", "yellow")
    return plain(did, "yellow" if outcome == "rewrite" else "red")
