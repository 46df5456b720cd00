"""Where a report goes."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from langguard.cli import terminal
from langguard.cli.reports.console import print_report
from langguard.cli.reports.page import write_page
from langguard.cli.reports.parts import Report
from langguard.cli.terminal import UsageError


def require_page_path(page: Path | None, inputs: Iterable[Path | None]) -> None:
    """Refuse a mistaken `--html` before the work, and not after it."""
    if page is None:
        return
    if page.is_dir() or not page.parent.is_dir():
        raise UsageError(f"--html {page}: name a file in a folder that exists")
    if page.exists() and any(each and each.exists() and page.samefile(each) for each in inputs):
        raise UsageError(f"--html {page} would overwrite a file that is being read")
    if page.is_file() and page.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--html {page} would overwrite a file that is no report")


def deliver(report: Report, figures: object, args: argparse.Namespace) -> None:
    if args.html:
        write_page(report, args.html)
    if args.json:
        terminal.show_json(figures)
    else:
        print_report(report)
