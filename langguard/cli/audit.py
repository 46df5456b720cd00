"""Show what fired in an audit log, how often and how slowly, or one request's whole story."""

import argparse
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.table import Table

from langguard.cli import terminal
from langguard.cli.checks import checks_table
from langguard.cli.reports.parts import counted, listed, ms
from langguard.cli.reports.traffic import moment, traffic_report
from langguard.cli.terminal import UsageError, plain

if TYPE_CHECKING:
    from langguard.audit import AuditLog

_UNITS = {"m": "minutes", "h": "hours", "d": "days"}
_TEXTS = {"input": "Input", "raw_answer": "Raw answer", "answer": "Answer"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("logs", type=Path, nargs="+", metavar="LOG", help="also rotated and gzipped ones")
    add("--since", type=_time, metavar="WHEN", help="such as 30m, 24h, 7d or 2026-03-01 (UTC)")
    add("--thread", metavar="ID", help="only this conversation")
    add("--decrypt", action="store_true", help="with --request; needs LANGGUARD_AUDIT_KEY")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--request", "--id", metavar="ID", help="one request in full; the id's start will do")
    add("--html", type=Path, metavar="FILE", help="also write a report with plots")
    add("--purge", action="store_true", help="erase expired content, or all of the --thread's")


def run(args: argparse.Namespace) -> int:
    from langguard.audit import AuditLog
    from langguard.cli.reports.console import tracked
    from langguard.cli.reports.output import deliver, require_page_path
    from langguard.evaluation.summary import summarize

    if args.decrypt and args.request is None:
        raise UsageError("--decrypt opens one request: name it with --request")
    if args.purge and args.since:
        raise UsageError("--purge goes by each record's expiry, and takes no --since")
    require_page_path(args.html, args.logs)
    logs = [AuditLog(path) for path in args.logs]
    if args.purge:
        return _purge(logs, args)
    records = (
        record
        for record in tracked(chain.from_iterable(logs), "Reading")
        if args.thread in (None, record["thread_id"])
        and (not args.since or datetime.fromisoformat(record["time"]) >= args.since)
    )
    if args.request is not None:
        story = _opened(_only(records, args.request), logs[0], args.decrypt)
        (terminal.show_json if args.json else _tell)(story)
        return terminal.PASSED
    summary = {"logs": list(map(str, args.logs)), **summarize(records)}
    summary["skipped"] = sum(log.skipped for log in logs)
    deliver(traffic_report(summary), summary, args)
    return terminal.PASSED


def _purge(logs: list["AuditLog"], args: argparse.Namespace) -> int:
    purged = sum(log.purge(args.thread) for log in logs)
    if args.json:
        terminal.show_json({"purged": purged})
    else:
        terminal.show(f"Erased the content of {counted(purged, 'record')}.")
    return terminal.PASSED


def _only(records: Iterable[dict[str, Any]], start: str) -> dict[str, Any]:
    found = {each["request_id"]: each for each in records if each["request_id"].startswith(start)}
    if not found:
        raise UsageError(f"no request's id begins with {start!r}")
    if len(found) > 1:
        raise UsageError(
            f"{len(found):,} ids begin with {start!r}, as {' and '.join(islice(found, 2))} do"
        )
    return next(iter(found.values()))


def _opened(record: dict[str, Any], log: "AuditLog", decrypt: bool) -> dict[str, Any]:
    """`record`, with as much of its content as may be shown."""
    from langguard.audit.content import is_expired

    if (content := record.get("content")) is None:
        return record
    locked = "sealed" in content and not decrypt
    state = "expired" if is_expired(record) else "encrypted" if locked else "shown"
    texts = log.texts(record) if state == "shown" else {}
    return {**record, "content": {"state": state, "expires": content["expires"], **texts}}


def _tell(record: dict[str, Any]) -> None:
    retries, repairs = record["retries"], record["repairs"]
    facts = {
        "Request": record["request_id"],
        "Thread": record["thread_id"],
        "Time": f"{moment(record['time'])} UTC, {ms(record['ms'])} ms",
        "Outcome": f"{record['outcome']} (retries: {retries}, repairs: {repairs})",
        "Tokens": listed(record["usage"]),
        "Judges": listed(record["judge_usage"]),
        "Digests": ", ".join(f"{k} {v}" for k, v in record.get("digest", {}).items()),
    }
    terminal.show(*(plain(f"{k:<9}", "bold") + plain(v) for k, v in facts.items() if v))
    terminal.show("", _timed(record["checks"]))
    content = record.get("content", {})
    for name, title in _TEXTS.items():
        if name in content:
            terminal.show("", plain(title, "bold"), plain(content[name]))
    if content.get("state") == "encrypted":
        terminal.show("", plain("The content is encrypted: --decrypt shows it.", "dim"))
    elif content.get("state") == "expired":
        terminal.show("", plain(f"The content expired on {moment(content['expires'])}.", "dim"))


def _timed(checks: list[dict[str, Any]]) -> Table:
    """The usual table of checks, with each one's version and time."""
    columns = checks_table(checks).columns
    made = terminal.table(*(str(each.header) for each in columns), "Version", "ms", numbers=["ms"])
    for check, *cells in zip(checks, *(each.cells for each in columns), strict=True):
        made.add_row(*cells, plain(check["version"]), plain(ms(check["ms"])))
    return made


def _time(given: str) -> datetime:
    try:
        if ago := re.fullmatch(r"(\d+)([mhd])", given):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        time = datetime.fromisoformat(given)
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(
            f"write 30m, 24h, 7d or 2026-03-01, not {given!r}"
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
