"""Limit what SQL may do."""

import json
import re
from collections.abc import Collection
from typing import Unpack

from langguard.core.guardrail import Options
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.detectors.denied import Denied
from langguard.guardrails._argument_rule import ArgumentRule, listed, strings

_FENCED = re.compile(r"^[ \t]*+```[\w-]*+[ \t]*+\r?\n(.*?)(?:```|\Z)", re.DOTALL | re.MULTILINE)
_LABEL = re.compile(r"\A\s*+SQL ?Query:", re.IGNORECASE)  # as LangChain's SQL prompts ask for


class Sql(ArgumentRule):
    """Allows only SQL that reads, in a tool call or in an answer, unless `allow` says more.

    It stands beside the database's own permissions, and does not replace them. An answer that
    fails is reprompted, and one that passes is cut down to its SQL.

    Args:
        allow: The statements to allow besides reads: insert, update, delete, merge, create, alter,
            drop, truncate, begin, commit or rollback.
        tables: If given, the only tables that may be named, such as `orders` or `sales.*`.
        dialect: One of sqlglot's, such as `postgres`. Without it, SQL that databases would read
            in different ways is denied.
        functions: Functions to allow that are otherwise denied, such as `nextval`, or your own
            functions that return rows.
        argument: The arguments that hold SQL. By default, those named like `query` or `sql`.

    Raises:
        ValueError: For an unknown statement or dialect.
        ImportError: If the `sql` extra is not installed.

    Example:
        >>> from langguard import ToolGuard
        >>> guard = ToolGuard(Sql(tables=["orders"], dialect="postgres", tools=["run_sql"]))
        >>> guard.check({"name": "run_sql", "args": {"query": "SELECT * FROM orders"}}).ok
        True
        >>> guard.check({"name": "run_sql", "args": {"query": "DELETE FROM orders"}}).ok
        False
    """

    sides = frozenset({"output", "tool_call"})
    needs_whole_answer = True
    usual_names = ("query", "sql", "statement", "queries", "statements", "stmt", "查询", "语句")

    def __init__(
        self,
        allow: str | Collection[str] = (),
        *,
        tables: str | Collection[str] | None = None,
        dialect: str | None = None,
        functions: str | Collection[str] = (),
        argument: str | Collection[str] | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(argument, **options)
        try:
            from langguard.detectors.sql import SqlRules
        except ModuleNotFoundError as error:
            raise ImportError(
                'Sql needs an extra: pip install "langchain-langguard[sql]"'
            ) from error
        self.tables = None if tables is None else strings("tables", tables)
        self._rules = SqlRules(
            strings("allow", allow), self.tables, strings("functions", functions), dialect
        )

    def check(self, text: str) -> None:
        self._rules.check(text)

    def allowed(self) -> str:
        kinds = listed([kind.upper() for kind in self._rules.kinds])
        tables = "" if self.tables is None else f" Allowed tables: {listed(self.tables)}."
        return f"Allowed statements: {kinds}.{tables}"

    def is_usual(self, name: str, value: object, tool: str) -> bool:
        return super().is_usual(name, value, tool) or name.lower() in ("sql_command", "sql_text")

    def validate(self, request: Request) -> Result:
        if request.tool_call is not None:
            return super().validate(request)
        try:
            return self._check_answer(request)
        except Denied as denied:
            advice = f"{self.allowed()} Answer again, with only the SQL."
            return Result.reprompt(str(denied), f"Your SQL was rejected: {denied}. {advice}")

    def _check_answer(self, request: Request) -> Result:
        if (fields := _fields_of(request)) is not None:
            found = list(self.find(fields, tool=""))
            if not found:
                raise Denied("the answer has no field with SQL")
            for text in found:
                self.check_within_limits(text)
            return Result.success()
        blocks = [block.strip() for block in _FENCED.findall(request.text)]
        sql = "\n;\n".join(blocks) if blocks else _LABEL.sub("", request.text)
        self.check_within_limits(sql)
        # The application runs what it is given, so it gets only the text that was checked.
        if sql == request.text:
            return Result.success()
        return Result.rewrite(sql.strip(), allow_retry=True)


def _fields_of(request: Request) -> dict[str, object] | None:
    """The fields of a structured answer."""
    try:
        fields = json.loads(request.text)
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else None
