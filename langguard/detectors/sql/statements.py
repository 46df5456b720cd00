"""The kinds of statement that one node of a syntax tree amounts to."""

import re
from collections.abc import Iterator

from sqlglot import exp

from langguard.detectors.denied import Denied, shown

_KIND_OF: dict[type[exp.Expr], str] = {
    exp.Insert: "insert",
    exp.Update: "update",
    exp.Delete: "delete",
    exp.Merge: "merge",
    exp.Create: "create",
    exp.Alter: "alter",
    exp.Drop: "drop",
    exp.TruncateTable: "truncate",
    exp.Transaction: "begin",
    exp.Commit: "commit",
    exp.Rollback: "rollback",
}
KINDS = ("select", *_KIND_OF.values())
"""What `allow` takes. Any other statement is always denied."""

# SQLite's pragmas that only read. Those of the second list change a setting if given a value.
TABLE_PRAGMAS = ("table_info", "table_xinfo", "table_list", "index_list", "foreign_key_list")
_PRAGMAS_WITH_VALUE = (*TABLE_PRAGMAS, "index_info", "index_xinfo", "foreign_key_check")
_PRAGMAS_WITHOUT = re.compile(
    r"\w+_list|compile_options|(?:user|schema|data)_version|(?:page|freelist)_count|page_size"
    r"|(?:integrity|quick)_check|encoding|foreign_keys|journal_mode|application_id"
)

_READS = (exp.Query, exp.Values, exp.Pivot, exp.Show, exp.Describe, exp.Summarize)
# Functions, triggers and the like hold code that runs later, where no rule sees it.
_PLAIN_OBJECTS = ("TABLE", "VIEW", "INDEX", "COLUMN", "CONSTRAINT")
_OUTSIDE_THE_DATABASE = (
    exp.Directory,
    exp.LocationProperty,
    exp.ExternalProperty,
    exp.QueryTransform,
    exp.VirtualProperty,
)
_PLAIN_SHOW = re.compile(r"[\w\s.]*")


def kinds_needed(node: exp.Expr, *, is_statement: bool) -> Iterator[str]:
    """What must be allowed for `node` to run, beyond reading."""
    if kind := _KIND_OF.get(type(node)):
        if not isinstance(node.parent, exp.When):  # those are the branches of a MERGE
            yield kind
        yield from _implied_kinds(node)
    elif isinstance(node, exp.Command):
        if node.name != "SHOW" or not _PLAIN_SHOW.fullmatch(node.text("expression")):
            raise Denied(f"this {shown(node.name)} statement cannot be checked")
    elif isinstance(node, exp.Pragma):
        if not pragma_reads(*read_pragma(node)):
            yield "pragma"
    elif is_statement or _is_nested_statement(node):
        if isinstance(node, exp.Condition | exp.Alias) and not isinstance(node, _READS):
            raise Denied("it is no SQL statement that can be checked")
        if not isinstance(node, _READS):
            yield node.key
    else:
        yield from _kinds_of_clause(node)


def _is_nested_statement(node: exp.Expr) -> bool:
    holds_one = isinstance(node.parent, exp.Describe | exp.CTE) and node.arg_key == "this"
    is_value = isinstance(node.parent, exp.CTE) and node.parent.args.get("scalar")
    return holds_one and not is_value and not isinstance(node, exp.Table)


def _implied_kinds(node: exp.Expr) -> Iterator[str]:
    if isinstance(node, exp.Create | exp.Alter | exp.Drop):
        what = str(node.args.get("kind") or "COLUMN").upper()
        if what not in _PLAIN_OBJECTS:
            yield f"{node.key} {what}"
    if isinstance(node, exp.Create) and node.args.get("replace"):
        yield "drop"
    if isinstance(node, exp.Insert):
        if node.args.get("overwrite") or node.args.get("where"):
            yield "delete"
        if _replaces(node):
            yield "update"


def _replaces(insert: exp.Insert) -> bool:
    conflict = insert.args.get("conflict")
    alternative = str(insert.args.get("alternative")).lower()
    return alternative == "replace" or bool(conflict and conflict.expressions)


def _kinds_of_clause(node: exp.Expr) -> Iterator[str]:
    if isinstance(node, exp.Into):
        yield "create"
    elif isinstance(node, exp.Lock):
        yield "update"
    elif isinstance(node, exp.PropertyEQ) and isinstance(node.this, exp.Parameter):
        yield "set"
    elif isinstance(node, _OUTSIDE_THE_DATABASE):
        raise Denied("it reaches files or programs outside the database")


def read_pragma(pragma: exp.Pragma) -> tuple[str, exp.Expr | None]:
    """The name of a pragma, and its value if it has one."""
    body = pragma.this
    if isinstance(body, exp.EQ):
        return body.this.name.lower(), body.expression
    if isinstance(body, exp.Dot):
        body = body.expression
    return body.name.lower(), next(iter(body.expressions), None)


def pragma_reads(name: str, value: exp.Expr | None) -> bool:
    return name in _PRAGMAS_WITH_VALUE or (value is None and bool(_PRAGMAS_WITHOUT.fullmatch(name)))
