"""Spellings in which a database would run what sqlglot takes for a comment, a string or a name."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from langguard.detectors.denied import Denied, shown
from langguard.detectors.sql.functions import acts

# Between tokens. MySQL runs `/*! */`, and engines differ on nested comments and on a lone `\r`.
_PLAIN_GAP = re.compile(
    r"(?:[ \t\r\n\f]|(?:--|#|//)[^\r\n]*+(?=\r?\n|\Z)|/\*(?!M?!)(?:[^*/]|\*(?!/)|/(?!\*))*+\*/)*+"
)
# SQLite reads `$a(...)` as one parameter, up to the first bracket, whatever quotes it holds.
_TCL_PARAMETER = re.compile(
    r"""(?<![\w$:)\]'"])[$@:#][\w$:]++\((?:[^\s)]{200}|[^\s)]{0,200}?(?:['"`\[]|--|/\*))"""
)
# PostgreSQL joins strings across a line break, and then keeps the escapes of the first.
_CONTINUED_STRING = re.compile(r"[\r\n][ \t\f]*+'")
# Where an engine needs no semicolon, sqlglot may take a statement's first word for a name.
_STATEMENT = re.compile(
    "alter|backup|begin|checkpoint|commit|create|dbcc|declare|delete|deny|drop|exec|execute|grant"
    "|insert|kill|merge|reconfigure|restore|revert|revoke|rollback|setuser|shutdown|truncate"
    "|update|use|waitfor",
    re.IGNORECASE,
)

# What all engines read alike, and then what is quoted or a comment in only some of them.
_LEXEME = re.compile(
    r"""\A(?:\s*+--[^\n]*+)++
    |(?P<triple>'{3}(?=[^'].*'{3})|"{3}(?=[^"].*"{3}))  # BigQuery
    |(?P<oracle>\b[nN]?[qQ]')
    |'[^']*+'|"[^"]*+"|--[ \t][^\n]*+|/\*.*?(?:\*/|\Z)
    |`(?P<backticks>[^`]*+)`
    |\[(?=(?P<brackets>[^\]]{0,2000}+)(?P<closed>\]?))
    |\#[>-](?=(?P<operands>[^\n]{0,2000}+)(?P<ended>\n|\Z)?)  # a comment in MySQL
    |(?:--|\#|//)(?P<line>[^\n]*+)
    |(?P<tag>\$(?:[^\W\d]\w*+)?\$)(?P<dollars>.*?)(?:(?P=tag)|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_OPENS_A_QUOTE = re.compile(r"""['"`]|/\*|\$\w*+\$""")
_PLAIN_STRING = re.compile(r"'[^'\]]*+'|\"[^\"\]]*+\"")
_HIDES_CODE = re.compile(r"""['"`;]|--|/\*|\$\$|\b(?:select|union|into)\b""", re.IGNORECASE)
_ADDS_A_TABLE = re.compile(r"\b(?:from|join|table)\b|,", re.IGNORECASE)
_CALLED = re.compile(r"\b(\w++)\s*+\(")
# A backslash escapes a quote only in some engines.
_ESCAPED_QUOTE = re.compile(r"""(?<!\\)\\(?:\\\\)*+(['"`])""")


def check_spelling(sql: str, tokens: Sequence[Token], family: str | None) -> None:
    """Raise `Denied` if an engine of `family`, or for `None` any engine, could misread `sql`."""
    for gap in _gaps(sql, tokens):
        if not _PLAIN_GAP.fullmatch(gap) or (family is None and re.search("#[>-]", gap)):
            raise Denied("it holds a nested or executable comment, or an unusual space")
    if family in (None, "sqlite") and _TCL_PARAMETER.search(sql):
        raise Denied("it holds a parameter with brackets")
    if family in ("postgres", "duckdb") and "\\'" in sql and _CONTINUED_STRING.search(sql):
        raise Denied("it continues a string on another line")
    if family in (None, "snowflake") and "->>" in sql:  # Snowflake chains statements with it
        for before, token in pairwise(tokens):
            is_keyword = _STATEMENT.fullmatch(sql, token.start, token.end + 1)
            if before.text == "->>" and (is_keyword or family == "snowflake"):
                raise Denied(f"{shown(token.text)} could begin another statement")
    if family is None and not _is_portable(sql):
        raise Denied(
            "databases differ on where its strings or comments end. Leave out the comments, and "
            "write a quote inside a string as ''"
        )


def _gaps(sql: str, tokens: Sequence[Token]) -> Iterator[str]:
    """The text that sqlglot skipped. The rest of a command such as `EXPLAIN` is one token."""
    position = 0
    for index, token in enumerate(tokens):
        is_rest = index and tokens[index - 1].token_type in (TokenType.COMMAND, TokenType.SHOW)
        if is_rest and token.token_type is TokenType.STRING:
            position = sql.find(token.text, position) + len(token.text)
            continue
        if token.start > position:
            yield sql[position : token.start]
        position = max(position, token.end + 1)
    yield sql[position:]


def check_aliases(tree: exp.Expr, tokens: Sequence[Token]) -> None:
    """Raise `Denied` for an alias with no `AS` that SQL Server would run as a statement."""
    bare = {
        token.start
        for before, token in pairwise(tokens)
        if before.token_type not in (TokenType.ALIAS, TokenType.WITH, TokenType.COMMA)
        if _STATEMENT.fullmatch(token.text)
    }
    for name in tree.find_all(exp.Identifier) if bare else ():
        is_alias = name.arg_key == "alias" or isinstance(name.parent, exp.TableAlias)
        if is_alias and not name.quoted and name.meta.get("start") in bare:
            raise Denied(f"{shown(name.name)} could begin another statement")


def _is_portable(sql: str) -> bool:
    for escaped in _ESCAPED_QUOTE.finditer(sql):
        # With no later quote, the other reading is an unclosed string, which no engine runs.
        if sql.find(escaped[1], escaped.end()) >= 0:
            return False
    return not any(map(_may_hide_code, _LEXEME.finditer(sql)))


def _may_hide_code(lexeme: re.Match[str]) -> bool:
    if lexeme["triple"] or lexeme["oracle"]:
        return True
    if lexeme["operands"] is not None:
        is_open = _OPENS_A_QUOTE.search(_PLAIN_STRING.sub("", lexeme["operands"]))
        return bool(is_open) or lexeme["ended"] is None
    if lexeme["brackets"] is not None:
        inside = _PLAIN_STRING.sub("", lexeme["brackets"]) if lexeme["closed"] else ";"
    else:
        inside = lexeme["backticks"] or lexeme["line"] or lexeme["dollars"] or ""
    if lexeme["line"] and _ADDS_A_TABLE.search(inside):
        return True
    return bool(_HIDES_CODE.search(inside)) or any(map(acts, _CALLED.findall(inside)))
