"""Decide whether SQL keeps to the allowed statements, tables and functions."""

from collections.abc import Collection

from sqlglot import exp

from langguard.detectors.denied import Denied, shown
from langguard.detectors.sql.functions import Functions
from langguard.detectors.sql.parsing import Parser
from langguard.detectors.sql.statements import KINDS, kinds_needed
from langguard.detectors.sql.tables import Tables, tables_named


class SqlRules:
    """The options of `Sql`, and the check that they make."""

    def __init__(
        self,
        allow: Collection[str],
        tables: Collection[str] | None,
        functions: Collection[str],
        dialect: str | None,
    ) -> None:
        self.kinds = tuple(dict.fromkeys(["select", *(kind.lower() for kind in allow)]))
        for kind in self.kinds:
            if kind not in KINDS:
                raise ValueError(f"allow takes {', '.join(KINDS)}, not {kind!r}")
        self._parser = Parser(dialect)
        self._tables = Tables(tables, self._parser.family)
        self._functions = Functions(functions, self._parser.family)

    def check(self, sql: str) -> None:
        """Raise `Denied` unless every statement in `sql` is allowed."""
        for statement in self._parser.statements(sql):
            for node in statement.walk():
                if node is statement or not isinstance(node, exp.Identifier | exp.Literal):
                    self._check_node(node, is_statement=node is statement)

    def _check_node(self, node: exp.Expr, *, is_statement: bool) -> None:
        for kind in kinds_needed(node, is_statement=is_statement):
            if kind not in self.kinds:
                raise Denied(f"it needs {shown(kind.upper())}, which is not allowed")
        self._functions.check(node)
        for table in tables_named(node, self._parser.family):
            self._tables.check(table)
