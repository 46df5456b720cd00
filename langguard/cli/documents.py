"""Read the documents that a command was given, with progress and what was skipped."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from langguard.cli.terminal import console, plain

if TYPE_CHECKING:
    from langchain_core.documents import Document

_MANY_FILES, _MOST_NAMES = 100, 10


def read_documents(path: Path) -> tuple[list["Document"], list[dict[str, str]]]:
    """The passages, and the `source` and `reason` of each file that was left out."""
    from langguard.library import load_folder

    skipped: list[dict[str, str]] = []

    def note(source: str, reason: str) -> None:
        skipped.append({"source": source, "reason": reason})

    try:
        return load_folder(path, on_skip=note, progress=_with_progress), skipped
    except ValueError:
        if path.is_file():  # the error itself says why
            skipped.clear()
        raise
    finally:
        _show_skipped(skipped)


def _with_progress(files: list[Path]) -> Iterable[Path]:
    from rich.progress import MofNCompleteColumn, Progress

    errors = console(stderr=True)
    if not errors.is_terminal:
        if len(files) >= _MANY_FILES:
            errors.print(f"Reading {len(files)} files")
        yield from files
        return
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=errors, transient=True) as bar:
        yield from bar.track(files, description="Reading")


def _show_skipped(skipped: list[dict[str, str]]) -> None:
    from langguard.library.folder import HIDDEN, OTHER_KIND

    by_reason = defaultdict(list)
    for each in skipped:
        by_reason[each["reason"]].append(each["source"])
    for reason, names in by_reason.items():
        if reason in (HIDDEN, OTHER_KIND) and len(names) > _MOST_NAMES:
            names = [*names[:_MOST_NAMES], f"and {len(names) - _MOST_NAMES} more"]
        line = plain(f"Skipped {', '.join(names)}: {reason}", "yellow")
        console(stderr=True).print(line, soft_wrap=True)
