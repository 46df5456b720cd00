"""A report in the terminal, and the wait for it."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.progress import MofNCompleteColumn, Progress

from langguard.cli import terminal
from langguard.cli.reports.parts import Report, Table
from langguard.cli.terminal import plain

T = TypeVar("T")

_EXAMPLES = 5
_EXCERPT = 100
_STYLES = {"good": "bold green", "warning": "yellow", "bad": "bold red"}


def tracked(items: Iterable[T], doing: str, total: int | None = None) -> Iterator[T]:
    """`items`, behind a progress bar if someone is watching."""
    console = terminal.console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        yield from bar.track(items, total, description=doing)


def print_report(report: Report) -> None:
    terminal.show(plain(report.subject, "bold"), "")
    for name, value, note in report.figures:
        terminal.show(plain(f"{name:<14}") + plain(f"{value:<11}", "bold") + plain(note, "dim"))
    for part in report.parts:
        if isinstance(part, Table):
            _print_table(part)
    if report.notices:
        terminal.show("", *(plain(text, _STYLES[tone]) for text, tone in report.notices))


def _print_table(table: Table) -> None:
    headers = [header.removeprefix(">") for header in table.headers]
    made = terminal.table(*headers, numbers=[h[1:] for h in table.headers if h.startswith(">")])
    made.collapse_padding = True
    made.padding = (0, 0, 0, 1) if len(headers) < 8 else (0, 0, 0, 0)
    rows = table.rows if table.total is None else table.rows[:_EXAMPLES]
    for row in rows:
        made.add_row(
            *(plain(_excerpt(c) if h == "Text" else c) for h, c in zip(headers, row, strict=True))
        )
    title = plain(table.title, "bold")
    if table.total and table.total > len(rows):
        title += plain(f" ({len(rows)} of {table.total:,}; --html and --json have more)", "dim")
    terminal.show("", title, *([made] if rows else []))
    if table.note:
        terminal.show(plain(table.note, "dim"))


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _EXCERPT else line[:_EXCERPT] + "…"
