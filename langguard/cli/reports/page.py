"""A report as one HTML file, which runs no script and loads nothing."""

from importlib.resources import files
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from langguard.audit.jsonl import owner_only
from langguard.cli.reports.markup import add
from langguard.cli.reports.parts import Bars, Curves, Report, Table
from langguard.cli.reports.plots import draw_bars, draw_curves

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_UNFOLDED = 10


def write_page(report: Report, path: Path) -> None:
    html = Element("html", lang="en")
    head = add(html, "head")
    add(head, "meta", charset="utf-8")
    add(head, "meta", http_equiv="Content-Security-Policy", content=_POLICY)
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    add(head, "title", f"{report.title}: {report.subject}")
    add(head, "style", files(__package__).joinpath("page.css").read_text("utf-8"))
    _fill(add(add(html, "body"), "main"), report)
    with open(path, "w", encoding="utf-8", opener=owner_only) as file:
        file.write(f"<!doctype html>\n{tostring(html, 'unicode', 'html')}\n")


def _fill(main: Element, report: Report) -> None:
    add(main, "p", "langguard", class_="brand")
    add(main, "h1", report.title)
    add(main, "p", report.subject, class_="subject")
    for text, tone in report.notices:
        add(main, "p", text, class_=f"notice {tone}")
    figures = add(main, "dl")
    for name, value, note in report.figures:
        card = add(figures, "div")
        add(card, "dt", name)
        add(card, "dd", value, class_="value")
        add(card, "dd", note, class_="note")
    for part in report.parts:
        section = add(main, "section")
        add(section, "h2", part.title)
        if isinstance(part, Curves):
            draw_curves(section, part)
        elif isinstance(part, Bars):
            draw_bars(section, part)
        else:
            _tables(section, part)


def _tables(section: Element, table: Table) -> None:
    """A long list of texts shows its first rows, and folds the rest away."""
    shown = _UNFOLDED if "Text" in table.headers else len(table.rows)
    if table.rows:
        _table(section, table._replace(rows=table.rows[:shown]))
    if rest := table.rows[shown:]:
        details = add(section, "details")
        add(details, "summary", f"{len(rest):,} more")
        _table(details, table._replace(rows=rest))
    if table.total and table.total > len(table.rows):
        add(
            section,
            "p",
            f"These are the first {len(table.rows):,} of {table.total:,}.",
            class_="note",
        )
    if table.note:
        add(section, "p", table.note, class_="note")


def _table(parent: Element, table: Table) -> None:
    made = add(add(parent, "div", class_="scrolls"), "table")
    kinds = [
        "number" if header.startswith(">") else "text" if header in ("Text", "What") else "name"
        for header in table.headers
    ]
    heading = add(add(made, "thead"), "tr")
    for header, kind in zip(table.headers, kinds, strict=True):
        add(heading, "th", header.removeprefix(">"), class_=kind, scope="col")
    body = add(made, "tbody")
    for row in table.rows:
        line = add(body, "tr")
        for cell, kind in zip(row, kinds, strict=True):
            add(line, "td", cell, class_=kind)
