"""Turn SQL into syntax trees, with sqlglot."""

import logging
import re
from contextvars import ContextVar

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError

from langguard.detectors.denied import Denied
from langguard.detectors.sql.disguises import check_aliases, check_spelling

# With no dialect given, the first of these that can read a text is used.
_COMMON = ("postgres", "sqlite", "mysql", "tsql", "duckdb", "snowflake", "bigquery", "oracle")
_FAMILIES = ("postgres", "sqlite", "mysql", "tsql", "duckdb", "snowflake", "oracle", "clickhouse")
_SPELLINGS = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql"}  # SQLAlchemy's names
_EXPLAIN_OPTIONS = re.compile(
    r"""\s*+(?:\((?!\s*+(?:select|with|values|table|from)\b)[\w\s,]*+\)\s*+)?
    (?:(?:analy[sz]e|verbose|query\s++plan|plan\s++for|extended|formatted|cost|plan|pipeline
        |format\s*+=\s*+\w++|using\s++\w++)\b\s*+)*+""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
# sqlglot backtracks, and some short texts would make it build millions of nodes.
_NODES_PER_TOKEN = 20

_is_parsing: ContextVar[bool] = ContextVar("is_parsing", default=False)


def _is_from_elsewhere(record: logging.LogRecord) -> bool:
    """sqlglot logs the SQL that it cannot read, and that may hold personal data."""
    return not _is_parsing.get()


class Parser:
    """Reads one dialect, or with none, whichever common dialect fits the text."""

    def __init__(self, dialect: str | None) -> None:
        names = _COMMON if dialect is None else [_SPELLINGS.get(dialect.lower(), dialect.lower())]
        self._dialects = [Dialect.get_or_raise(name) for name in names]
        self.family = _family(self._dialects[0]) if dialect else None
        """The engine whose rules the dialect follows, such as `postgres` for Redshift."""

    def statements(self, sql: str) -> list[exp.Expr]:
        """The statements in `sql`. An `EXPLAIN` counts as the statement that it explains."""
        logging.getLogger("sqlglot").addFilter(_is_from_elsewhere)
        reset = _is_parsing.set(True)
        try:
            return self._first_reading(sql)
        finally:
            _is_parsing.reset(reset)

    def _first_reading(self, sql: str) -> list[exp.Expr]:
        errors = []
        for dialect in self._dialects:
            try:
                return self._read(sql, dialect)
            except (Denied, RecursionError):
                raise
            except Exception as error:  # odd input also makes sqlglot raise built-in errors
                errors.append(error)
        raise Denied(f"the SQL could not be parsed{_position(errors[0])}")

    def _read(self, sql: str, dialect: Dialect, *, is_explained: bool = False) -> list[exp.Expr]:
        tokens = dialect.tokenize(sql)
        trees = dialect.parser(max_nodes=_NODES_PER_TOKEN * len(tokens) + 100).parse(tokens, sql)
        check_spelling(sql, tokens, self.family)
        statements: list[exp.Expr] = []
        for tree in trees:
            if isinstance(tree, exp.Command) and tree.name == "EXPLAIN" and not is_explained:
                explained = _EXPLAIN_OPTIONS.sub("", tree.text("expression"), count=1)
                statements += self._read(explained, dialect, is_explained=True)
            elif tree is not None and not isinstance(tree, exp.Semicolon):
                if self.family in (None, "tsql"):
                    check_aliases(tree, tokens)
                statements.append(tree)
        if not statements:
            raise Denied("it holds no SQL statement")
        return statements


def _family(dialect: Dialect) -> str:
    ancestors = [cls.__name__.lower() for cls in type(dialect).__mro__]
    return next((name for name in ancestors if name in _FAMILIES), "other")


def _position(error: Exception) -> str:
    if not isinstance(error, ParseError) or not error.errors or not error.errors[0]["line"]:
        return ""
    return f" at line {error.errors[0]['line']}, column {error.errors[0]['col']}"
