"""The tables that a statement names, as opposed to the CTEs that it defines."""

import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice

from sqlglot import exp

from langguard.detectors.denied import Denied, shown
from langguard.detectors.sql.functions import function_name
from langguard.detectors.sql.statements import TABLE_PRAGMAS, read_pragma

_DEFAULT_SCHEMAS = {
    None: ("public", "main", "dbo"),
    "postgres": ("public",),
    "snowflake": ("public",),
    "sqlite": ("main",),
    "duckdb": ("main",),
    "tsql": ("dbo",),
}
# How engines in which a quoted name is case-sensitive spell a name that has no quotes.
_FOLDS = {"postgres": str.lower, "snowflake": str.upper, "oracle": str.upper}
_IGNORES_CASE = ("sqlite", "duckdb", "tsql")
_RECURSES_WITHOUT_KEYWORD = ("sqlite", "tsql", "oracle", "snowflake")
_MOST_CTES = 200  # keeps the search linear; a later one counts as a table
_PATH = re.compile(r"[/\\]|\A@")
# DuckDB reads `FROM data.csv` from a file, with or without quotes.
_DATA_FILE = re.compile(
    r".\.(?:[ct]sv|(?:nd)?jsonl?|parquet|xlsx|avro|arrow|gz|zst|db|ddb|duckdb|sqlite)(?:\?|\Z)",
    re.IGNORECASE,
)
_SHOWN_TABLE = re.compile(r"\b(?:from|in|table|view|for|select)\s+([\w.]+)", re.IGNORECASE)
_SHOWS_A_TABLE = ("COLUMNS", "INDEX", "CREATE TABLE", "CREATE VIEW")

Name = Sequence[exp.Expr]
"""The parts of a table's name, such as its schema and its own name."""


def tables_named(node: exp.Expr, family: str | None) -> Iterator[Name]:
    """The real tables that `node` itself names."""
    if isinstance(node, exp.Table):
        if not isinstance(node.this, exp.Func) and node.parts and not _is_cte(node, family):
            yield node.parts
    elif isinstance(node, exp.In) and (field := node.args.get("field")):
        # SQLite and ClickHouse read `x IN orders` as `x IN (SELECT * FROM orders)`.
        is_name = isinstance(field, exp.Column | exp.Literal | exp.Dot)
        if family in (None, "sqlite", "clickhouse") and is_name and not _is_cte(field, family):
            yield field.parts if isinstance(field, exp.Column) else [field]
    elif isinstance(node, exp.TableFromRows) and not isinstance(node.this, exp.Func | exp.Dot):
        yield [node.this]
    elif isinstance(node, exp.Show | exp.Command | exp.Pragma | exp.Anonymous):
        yield from _tables_described(node)


def _tables_described(node: exp.Expr) -> Iterator[Name]:
    if isinstance(node, exp.Show):
        if node.name.upper() in _SHOWS_A_TABLE and (target := node.args.get("target")):
            yield [part for part in (node.args.get("db"), target) if part]
    elif isinstance(node, exp.Command):
        for name in _SHOWN_TABLE.findall(node.text("expression")):
            yield [exp.to_identifier(part) for part in name.split(".")]
    elif isinstance(node, exp.Pragma):
        name, value = read_pragma(node)
        if name in TABLE_PRAGMAS and value is not None:
            yield [exp.to_identifier(value.name)]
    elif isinstance(node, exp.Anonymous) and function_name(node).startswith("pragma_"):
        for value in node.expressions[:1]:
            yield [exp.to_identifier(value.name if value.is_string else "?")]


def _is_cte(table: exp.Expr, family: str | None) -> bool:
    if table.args.get("db") or table.args.get("table") or _is_written_to(table):
        return False
    if not isinstance(table.this, exp.Identifier):
        return False
    name = _as_stored(table.this, family)
    visible = (cte.args["alias"].this for cte in islice(_visible_ctes(table, family), _MOST_CTES))
    return any(_as_stored(each, family) == name for each in visible if each)


def _is_written_to(table: exp.Expr) -> bool:
    """A write goes to the real table, even if a CTE has its name."""
    target = table.parent if isinstance(table.parent, exp.Schema) else table
    writes = exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into, exp.Create
    return isinstance(target.parent, writes) and target.arg_key in ("this", "tables")


def _visible_ctes(table: exp.Expr, family: str | None) -> Iterator[exp.Expr]:
    inner, node = table, table
    is_in_later_branch = False
    while (parent := node.parent) is not None:
        if isinstance(parent, exp.With):
            yield from parent.expressions[: node.index or 0]
            # In its first branch, even a recursive CTE's name can mean the real table.
            recurses = parent.args.get("recursive") or family in _RECURSES_WITHOUT_KEYWORD
            if recurses and is_in_later_branch and isinstance(node, exp.CTE):
                yield node
        elif isinstance(parent, exp.CTE):
            is_in_later_branch = isinstance(node, exp.Union) and inner.arg_key == "expression"
        elif (ctes := parent.args.get("with_")) and ctes is not node:
            yield from ctes.expressions
        inner, node = node, parent


def _as_stored(name: exp.Expr, family: str | None) -> str:
    """Two names are surely the same if this is."""
    if family in _IGNORES_CASE:
        return name.name.lower() if name.name.isascii() else name.name
    if name.args.get("quoted") or family in ("mysql", "clickhouse") or not name.name.isascii():
        return name.name
    return _FOLDS.get(family or "", str.lower)(name.name)


class Tables:
    """Denies files that pose as tables, and if `allowed` is given, every table that it omits."""

    def __init__(self, allowed: Collection[str] | None, family: str | None) -> None:
        self._family = family
        self._default_schemas = _DEFAULT_SCHEMAS.get(family, ())
        self._is_limited = allowed is not None
        self._patterns = [entry.split(".") for entry in allowed or ()]

    def check(self, parts: Name) -> None:
        name = ".".join(part.name for part in parts)
        if not all(isinstance(part, exp.Identifier) for part in parts):
            is_stage = name.startswith("@") or isinstance(parts[0], exp.Parameter)
            if self._is_limited or is_stage or _PATH.search(name):
                raise Denied("a table must be given by its name")
        elif _PATH.search(name) or (self._family in (None, "duckdb") and _DATA_FILE.search(name)):
            if name.split(".") not in self._patterns:
                raise Denied(f"{shown(name)} is a file, not a table")
        elif self._is_limited and not self._is_listed(parts) and not self._is_dummy(name):
            raise Denied(f"the table {shown(name)} is not allowed")

    def _is_dummy(self, name: str) -> bool:
        return name.lower() == "dual" and self._family in (None, "oracle", "mysql", "snowflake")

    def _is_listed(self, parts: Name) -> bool:
        if len(parts) == 2 and parts[0].name.lower() in self._default_schemas:
            spellings = [parts, parts[1:]]
        elif len(parts) == 1:
            qualified = ([exp.to_identifier(each), *parts] for each in self._default_schemas)
            spellings = [parts, *qualified]
        else:
            spellings = [parts]
        return any(
            len(pattern) == len(spelling) and all(map(self._matches, spelling, pattern))
            for spelling in spellings
            for pattern in self._patterns
        )

    def _matches(self, part: exp.Expr, pattern: str) -> bool:
        fold = _FOLDS.get(self._family or "")
        if fold and part.args.get("quoted"):
            return fnmatchcase(part.name, pattern) or fnmatchcase(part.name, fold(pattern))
        return fnmatchcase(part.name.lower(), pattern.lower())
