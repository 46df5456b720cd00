"""The functions that touch files or the server, change something, or run SQL from a string."""

import re
from collections.abc import Collection
from fnmatch import translate

from sqlglot import exp

from langguard.detectors.denied import Denied, shown
from langguard.detectors.sql.statements import pragma_reads


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, " ".join(patterns).split())) or "(?!)", re.IGNORECASE)


# PostgreSQL also calls a function that is written like a column, as in `name.pg_read_file`.
_POSTGRES = """
    pg_read_* pg_ls_* pg_stat_file pg_file_* pg_logdir_ls pg_sleep* pg_terminate_* pg_cancel_*
    pg_reload_* pg_rotate_* pg_advisory_* pg_try_advisory_* pg_create_* pg_drop_* pg_copy_*
    pg_stat_reset* pg_stat_statements_reset pg_switch_* pg_backup_* pg_start_backup pg_stop_backup
    pg_promote pg_notify pg_logical_* pg_replication_* pg_wal_replay_* pg_log_* pg_import_*
    pg_export_* pg_nextoid pg_prewarm pg_hba_* pg_ident_* pg_show_all_file_* pg_restore_*
    pg_clear_* pg_truncate_* pg_background_* pg_sync_* binary_upgrade_* brin_summarize_*
    brin_desummarize_* gin_clean_* heap_force_* get_raw_page lo_import lo_export lo_creat lo_create
    lo_unlink lo_put lo_get lo_open lo_truncate* lo_from_bytea loread lowrite dblink*
    nextval setval set_config *_to_xml *_to_xmlschema *_to_xml_and_xmlschema ts_stat ts_rewrite
"""
_ACTING = _any_of(
    _POSTGRES,
    "crosstab* connectby xpath_table http http_get http_post http_put http_patch http_delete",
    "http_head http_set_* next_value_for",
    # SQLite
    "load_extension readfile writefile edit eval fts3_tokenizer sqlite_log sha3_query fileio_*",
    # MySQL
    "load_file sleep benchmark get_lock release_lock release_all_locks sys_exec sys_eval sys_get",
    "sys_set *_pos_wait wait_for_executed_gtid_set group_replication_* keyring_*",
    # SQL Server and Oracle
    "openrowset opendatasource openquery xp_* sp_* fn_get_audit_file fn_trace_* fn_xe_* bfilename",
    "httpuritype dburitype xdburitype",
    # DuckDB, ClickHouse, Spark, Snowflake and BigQuery
    "read_csv* read_parquet read_json* read_text read_blob read_files getenv write_log sleep_ms",
    "json_execute_serialized_sql file sleepEachRow joinGet* catboostEvaluate reflect try_reflect",
    "java_method secret try_secret http_request system$* identifier to_query to_file",
    "get_presigned_url build_*_file_url external_query",
)
_ACTING_COLUMN = _any_of(_POSTGRES)
_ACTING_PACKAGE = _any_of("utl_* dbms_* owa_* apex_* ctxsys cron net aws_*")
_READING_PACKAGE = _any_of("dbms_random dbms_lob utl_match utl_raw")
# A function in FROM can read anything, so there only these are allowed.
_ROW_MAKERS = _any_of(
    "unnest *generate_* range numbers generator sequence values json* openjson explode* inline*",
    "posexplode* stack flatten *split* *_to_table regexp_* each xmltable nodes view repeat tumble",
    "hop pg_get_* pg_options_to_table pg_timezone_* aclexplode duckdb_tables duckdb_columns",
    "duckdb_views duckdb_schemas duckdb_functions duckdb_constraints duckdb_indexes",
)


def acts(name: str) -> bool:
    return bool(_ACTING.match(name))


class Functions:
    """Denies the functions that do more than compute, except those that `allowed` names."""

    def __init__(self, allowed: Collection[str], family: str | None) -> None:
        self._allowed = _any_of(*allowed)
        self._has_attribute_calls = family in (None, "postgres", "oracle", "snowflake")

    def check(self, node: exp.Expr) -> None:
        if isinstance(node, exp.Func):
            name = function_name(node)
            is_denied = acts(name) or _is_in_acting_package(node) or _reads_unknown_rows(node, name)
        elif isinstance(node, exp.Dot) or (isinstance(node, exp.Column) and node.table):
            name = node.name
            is_denied = self._has_attribute_calls and bool(_ACTING_COLUMN.match(name))
        elif isinstance(node, exp.TableAlias) and not node.this and node.columns:
            # sqlglot takes `FROM file('a')` for a table with columns where `file` is a keyword.
            name = node.parent.name if node.parent else ""
            is_denied = isinstance(node.parent, exp.Table) and not _ROW_MAKERS.match(name)
        else:
            return
        if is_denied and not self._allowed.match(name):
            raise Denied(f"the function {shown(name)} is not allowed")


def function_name(function: exp.Func) -> str:
    if isinstance(function, exp.Anonymous | exp.AnonymousAggFunc):
        return function.name.lower()
    name = function.sql_name().lower()
    return function.key if re.search("_._", name) else name  # not `j_s_o_n_table`


def _is_in_acting_package(function: exp.Func) -> bool:
    if not isinstance(function.parent, exp.Dot) or function.arg_key != "expression":
        return False
    package = function.parent.this.name
    return bool(_ACTING_PACKAGE.match(package)) and not _READING_PACKAGE.match(package)


def _reads_unknown_rows(function: exp.Func, name: str) -> bool:
    call = function.parent if isinstance(function.parent, exp.Dot) else function
    is_source = isinstance(call.parent, exp.Table | exp.Lateral | exp.TableFromRows)
    is_wrapped = isinstance(call.parent, exp.Anonymous) and function_name(call.parent) == "table"
    if not is_wrapped and not (is_source and call.arg_key == "this"):
        return False
    if name == "table":  # as in TABLE(sequence(1, 3)), where the inner function is checked
        return not all(isinstance(each, exp.Func) for each in function.expressions)
    if name.startswith("pragma_"):
        return not pragma_reads(
            name.removeprefix("pragma_"), next(iter(function.expressions), None)
        )
    return not _ROW_MAKERS.match(name)
