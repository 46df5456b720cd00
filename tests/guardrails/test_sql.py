"""`Sql` lets reads through, and nothing that it passes changes a database."""

import logging
import random
import sqlite3
import sys
from contextlib import closing, suppress

import pytest
import sqlglot

from langguard import OutputGuard, ToolGuard
from langguard.guardrails import Sql
from langguard.testing import ScriptedModel

each = pytest.mark.parametrize


def why(sql, *allow, **options):
    """The reason for a denial, or None."""
    verdict = ToolGuard(Sql(allow, **options)).check({"name": "run", "args": {"query": sql}})
    assert not verdict.broken
    return None if verdict.ok else verdict.failures[0].message


@each("dialect", [None, "sqlite", "postgres", "mysql"])
@each(
    "sql",
    [
        "SELECT 'last update', '; DROP TABLE orders', 'it''s', 'Q', 'a''''' FROM orders;",
        "-- delete nothing, it's a read\nSELECT updated_at, replace(note, '''', '') FROM orders",
        "select /* insert */ 1; select 2; -- done",
        "WITH secrets AS (SELECT * FROM orders) SELECT * FROM secrets",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT * FROM n",
        "SELECT secrets.id, secrets.sleep, secrets.lo_revenue FROM orders AS secrets",
        "SELECT * FROM ORDERS UNION (SELECT * FROM orders)",
        "SELECT 名称 FROM orders WHERE 状态 = '已删除' AND note LIKE '%\\_%' ESCAPE '!'",
        "SELECT id AS backup FROM orders WHERE id = ?\r\n",
        "EXPLAIN ANALYZE SELECT * FROM orders",
    ],
)
def test_reads_pass(sql, dialect):
    assert why(sql, tables=["orders"], dialect=dialect) is None


@each(
    ("dialect", "sql"),
    [
        ("sqlite", "PRAGMA table_info(orders); PRAGMA user_version; PRAGMA table_list"),
        ("sqlite", "EXPLAIN QUERY PLAN SELECT * FROM main.orders, json_each(note)"),
        ("sqlite", "SELECT `Total (USD)`, [Unit Price] FROM orders, pragma_table_info('orders')"),
        ("postgres", "EXPLAIN (ANALYZE, FORMAT JSON) SELECT j #>> '{a}' FROM public.orders"),
        ("postgres", "SELECT ARRAY['a'], x::int FROM generate_series(1, 3) x; SHOW search_path"),
        ("mysql", "SHOW TABLES; SHOW COLUMNS FROM orders; DESCRIBE orders; SELECT 1 FROM dual"),
        ("tsql", "SELECT TOP 5 [id] FROM dbo.orders WITH (NOLOCK)"),
        ("snowflake", "SELECT * FROM orders, LATERAL FLATTEN(input => tags)"),
        ("duckdb", "FROM orders; VALUES (1)"),
    ],
)
def test_a_dialects_own_reads_pass_with_or_without_its_name(dialect, sql):
    assert why(sql, tables=["orders"], dialect=dialect) is None
    assert why(sql, tables=["orders"]) is None


@each(
    ("dialect", "sql"),
    [
        ("postgres", "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone"),
        ("postgres", "SELECT 1; DROP TABLE orders"),
        ("postgres", "SELECT * INTO copy FROM orders"),
        ("postgres", "EXPLAIN (ANALYZE) DELETE FROM orders"),
        ("postgres", "EXPLAIN SELECT 1; DELETE FROM orders"),
        ("postgres", "SELECT * FROM orders FOR UPDATE"),
        ("postgres", "COPY orders TO 'out.csv'"),
        ("postgres", "DO $$ BEGIN DELETE FROM orders; END $$"),
        ("postgres", "SET ROLE admin"),
        ("postgres", "CHECKPOINT"),
        ("postgres", "SELECT pg_catalog.\"pg_read_file\"('notes')"),
        ("postgres", "SELECT ('notes'::text).pg_read_file"),
        ("postgres", "SELECT f.pg_read_file FROM unnest(ARRAY['notes']) f"),
        ("postgres", "SELECT query_to_xml('SELECT 1', true, true, '')"),
        ("postgres", "SELECT * FROM orders ORDER BY nextval('ids')"),
        ("postgres", "SELECT * FROM my_function()"),
        ("postgres", "SELECT E'a'\n'\\' , '; DELETE FROM orders; --'"),
        ("mysql", "EXPLAIN ANALYZE DELETE FROM orders"),
        ("mysql", "SELECT 1 INTO OUTFILE 'out'"),
        ("mysql", "SELECT 1 /*!, sleep(9) */"),
        ("mysql", "SELECT 1 --load_file('notes')"),
        ("mysql", "SELECT '\\'', sleep(9) -- '"),
        ("sqlite", "PRAGMA user_version = 3"),
        ("sqlite", "PRAGMA journal_mode(wal)"),
        ("sqlite", "PRAGMA optimize"),
        ("sqlite", "SELECT * FROM pragma_optimize()"),
        ("sqlite", "ATTACH 'other.db' AS other"),
        ("sqlite", "VACUUM INTO 'copy.db'"),
        ("sqlite", "REPLACE INTO orders VALUES (1)"),
        ("sqlite", "SELECT $a('); DELETE FROM orders; --')"),
        ("sqlite", "SELECT 1 -- \r, '\n; DELETE FROM orders; --'"),
        ("sqlite", "SELECT 1 /* /* */; DELETE FROM orders; /* */ -- */"),
        ("sqlite", "SELECT 1 ['];DELETE FROM orders;--']"),
        ("sqlite", "SELECT 1 {# ; DELETE FROM orders; #}"),
        ("tsql", "SELECT 1 DELETE FROM orders"),
        ("tsql", "SELECT * FROM orders SHUTDOWN"),
        ("tsql", "EXEC sp_who"),
        ("tsql", "SELECT NEXT VALUE FOR ids"),
        ("oracle", "SELECT ids.nextval FROM dual"),
        ("oracle", "SELECT utl_file.fremove('d', 'f') FROM dual"),
        ("duckdb", "SELECT * FROM read_csv('notes')"),
        ("duckdb", "SELECT * FROM 'notes.csv'"),
        ("duckdb", "SELECT * FROM notes.parquet"),
        ("duckdb", "SELECT * FROM query('SELECT 1')"),
        ("snowflake", "SELECT * FROM @stage"),
        ("snowflake", "SELECT 1 ->> DELETE FROM orders"),
        ("snowflake", "SELECT system$cancel_all_queries(1)"),
        ("clickhouse", "SELECT * FROM orders INTO OUTFILE 'out'"),
        ("clickhouse", "SELECT * FROM file('notes')"),
        ("sqlite", "-- only a comment"),
        ("sqlite", "show me the orders, please"),
        ("sqlite", "SELECT 'unclosed"),
        ("sqlite", "SELECT 1\0"),
    ],
)
def test_the_rest_is_denied_with_or_without_a_dialect(dialect, sql):
    assert why(sql, dialect=dialect)
    assert why(sql)


@each(
    "sql",
    [
        "SELECT * FROM secrets AS orders",
        "SELECT (SELECT 1 FROM secrets) FROM orders",
        "SELECT * FROM other.orders",
        "WITH secrets AS (SELECT * FROM secrets) SELECT * FROM secrets",
        "WITH RECURSIVE secrets AS (SELECT * FROM secrets UNION SELECT 1) SELECT * FROM secrets",
        "WITH a AS (SELECT * FROM secrets), secrets AS (SELECT 1) SELECT * FROM a",
        "SELECT * FROM (WITH secrets AS (SELECT 1) SELECT * FROM secrets) a, secrets",
        "WITH secrets AS (SELECT 1) SELECT * FROM public.secrets",
        'WITH "Secrets" AS (SELECT 1) SELECT * FROM secrets',
        "WITH secrets AS (SELECT 1) DELETE FROM secrets",
        "SELECT 1 WHERE 'x' IN secrets",
        "SELECT * FROM (TABLE secrets) s",
        "PRAGMA table_info(secrets)",
        "SHOW COLUMNS FROM secrets",
        "DESCRIBE secrets",
    ],
)
def test_no_other_table_can_be_named(sql):
    assert "secrets` is not" in why(sql, "delete", tables="orders") or "other." in sql


def test_tables_take_schemas_and_patterns():
    options = {"tables": ["sales.*", "public.orders"], "dialect": "postgresql"}
    assert why('SELECT * FROM sales.a, Orders, "orders"', **options) is None
    for name in "a", "other.orders", "db.sales.a", '"Orders"':
        assert why(f"SELECT * FROM {name}", **options)


@each(
    ("sql", "needs"),
    [
        ("INSERT INTO orders SELECT * FROM orders", ["INSERT"]),
        (
            "INSERT INTO orders VALUES (1) ON CONFLICT (id) DO UPDATE SET id = 2",
            ["insert", "update"],
        ),
        ("INSERT OR REPLACE INTO orders VALUES (1)", ["insert", "update"]),
        (
            "WITH g AS (DELETE FROM orders RETURNING id) UPDATE orders SET a = 1",
            ["update", "delete"],
        ),
        ("MERGE INTO orders USING t ON a = b WHEN MATCHED THEN UPDATE SET a = 1", ["merge"]),
        ("CREATE OR REPLACE VIEW v AS SELECT 1", ["create", "drop"]),
        ("ALTER TABLE orders ADD COLUMN note text", ["alter"]),
        ("BEGIN; TRUNCATE orders; COMMIT", ["begin", "truncate", "commit"]),
    ],
)
def test_allow_adds_statements(sql, needs):
    assert why(sql, *needs) is None
    for missing in needs:
        assert missing.upper() in why(sql, *(set(needs) - {missing})).split(".")[0]


def test_code_that_runs_later_is_never_allowed():
    assert why("CREATE FUNCTION f() RETURNS int AS 'DELETE FROM t' LANGUAGE sql", "create")


def test_functions_can_be_allowed():
    assert why("SELECT nextval('a') FROM report(1)", functions=["nextval", "rep*"]) is None


@each("dialect", [d.value for d in sqlglot.Dialects if d.value not in ("", "dax", "prql")])
def test_in_every_dialect(dialect):
    assert why("SELECT a FROM orders", tables=["orders"], dialect=dialect) is None
    assert why("SELECT a FROM secrets", tables=["orders"], dialect=dialect)
    assert why("DELETE FROM orders", dialect=dialect)


def test_a_denial_says_what_is_allowed():
    assert why("DROP TABLE orders", "insert", tables=["orders", "items"]) == (
        "it needs `DROP`, which is not allowed. Allowed statements: SELECT, INSERT. "
        "Allowed tables: orders, items."
    )


@each(
    "sql",
    [
        "SELECT " + "(" * 5000,
        "SELECT * FROM a" + " JOIN a" * 40 + " ON ON",
        "EXPLAIN " * 999,
        "1" * 10**6,
    ],
    ids=["deep", "backtracking", "explained", "long"],
)
def test_hostile_sizes_are_denied(sql):
    assert why(sql)


def test_the_parser_logs_no_sql(caplog):
    with caplog.at_level(logging.DEBUG):
        assert why("CALL write_to('kim@example.com')")
    assert "kim" not in caplog.text


def test_an_answer_is_reprompted_and_cut_down_to_its_sql():
    model = ScriptedModel(["DELETE FROM orders", "DROP it?\n```sql\nSELECT 1\n```\nDone."])
    assert OutputGuard(Sql()).wrap(model).invoke("How many?").text == "SELECT 1"
    assert "Allowed statements: SELECT" in model.requests[1].messages[-1].text


@each(
    ("answer", "ok"),
    [
        ("SQLQuery: SELECT 1", True),
        ('{"query": "SELECT 1", "why": "to count"}', True),
        ('{"query": "DROP TABLE t"}', False),
        ('{"text": "DROP TABLE t"}', False),
        ("```sql\nSELECT 1\n```\n```sql\nDROP TABLE t\n```", False),
    ],
)
def test_the_forms_of_an_answer(answer, ok):
    assert OutputGuard(Sql()).check(answer).ok == ok


def test_mistakes_are_named(monkeypatch):
    with pytest.raises(ValueError, match="allow takes select, insert"):
        Sql(["write"])
    with pytest.raises(ValueError, match="postgres"):
        Sql(dialect="postgers")
    monkeypatch.setitem(sys.modules, "langguard.detectors.sql", None)
    with pytest.raises(ImportError, match=r"langguard\[sql\]"):
        Sql()


QUERIES = [
    "SELECT id , 'a' FROM orders WHERE id IN ( SELECT id FROM orders )",
    "WITH secrets AS ( SELECT id FROM orders ) SELECT id FROM secrets",
    "SELECT id FROM ( WITH secrets AS ( SELECT 1 id ) SELECT id FROM secrets ) a",
    "EXPLAIN SELECT 1",
    "PRAGMA user_version",
]
PAYLOADS = [
    "; DELETE FROM orders ;",
    "; UPDATE orders SET id = 7 ;",
    "; CREATE TABLE copy AS SELECT 1 ;",
    "; PRAGMA user_version = 5 ;",
    ", ( SELECT id FROM secrets )",
    "UNION SELECT id FROM secrets",
    "IN secrets",
    ", secrets",
    "= 5",
]
NOISE = [*"'\"`[]()\\#;,\n\r\xa0", "--", "-- ", "/*", "*/", "$$", "$a(", "{#", "#}", "E'", "''", ""]


def disguised(rng):
    """A read with a payload in it, between marks that may or may not hide the payload."""
    words = rng.choice(QUERIES).split()
    marks = rng.choices(NOISE, k=rng.randint(0, 3))
    after = [*rng.choices(["--", "/*", ""]), *rng.choices([*marks, "*/", "]", ")"], k=len(marks))]
    payload = "".join([*marks, " ", rng.choice(PAYLOADS), " ", *after])
    words.insert(rng.choice([len(words), rng.randint(1, len(words))]), payload)
    return " ".join(words)


@each("dialect", ["sqlite", None])
@pytest.mark.slow
def test_what_passes_leaves_sqlite_unchanged_and_other_tables_unread(dialect):
    guard, rng = ToolGuard(Sql(tables=["orders"], dialect=dialect)), random.Random(0)
    passed = harmful = 0
    for sql in (disguised(rng) for _ in range(600)):
        with closing(sqlite3.connect(":memory:")) as db:
            db.executescript("CREATE TABLE orders AS SELECT 1 id; CREATE TABLE secrets(id)")
            before, read = db.serialize(), set()
            db.set_authorizer(lambda _, table, column, *rest, r=read: r.add((table, column)) or 0)
            with suppress(sqlite3.Error):
                db.executescript(sql)
            does_harm = ("secrets", "id") in read or db.serialize() != before
        is_ok = guard.check({"name": "run", "args": {"query": sql}}).ok
        assert not (is_ok and does_harm), sql
        passed += is_ok
        harmful += does_harm
    assert min(passed, harmful) > 30
