"""What the commands print. Text from users, models and logs goes through `plain`."""

import io
import json
import re
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

PASSED, BLOCKED, MISUSE = 0, 1, 2

# Control characters, those that reorder or hide text, and lone surrogates.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)


class UsageError(Exception):
    """A mistake that the user can mend. It is printed as one line, with exit status 2."""


def prepare() -> None:
    """A terminal that cannot show a character gets its escape, and not a crash."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def text_argument(given: str) -> str:
    """A text from the command line, where `-` stands for standard input."""
    if given != "-":
        return given
    try:
        return sys.stdin.read().removeprefix("\ufeff").removesuffix("\n").removesuffix("\r")
    except UnicodeError:
        raise UsageError(f"standard input is not {sys.stdin.encoding} text") from None


def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup. Progress bars belong on `stderr`."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def waiting(what: str) -> AbstractContextManager[object]:
    """A spinner, if somebody is watching."""
    errors = console(stderr=True)
    return errors.status(plain(what)) if errors.is_terminal else nullcontext()


def plain(text: object, style: str = "") -> Text:
    """`text` as it stands, with what could steer a terminal spelled out as an escape."""
    shown = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text).replace("\r\n", "\n"))
    return Text(shown, style)


def table(*headers: str, title: str | None = None, numbers: Iterable[str] = ()) -> Table:
    """An empty table in the commands' style. The columns named in `numbers` align right."""
    made = Table(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
    made.show_edge = made.pad_edge = False
    right = set(numbers)
    for header in headers:
        made.add_column(
            plain(header), justify="right" if header in right else "left", overflow="fold"
        )
    return made


def show(*parts: RenderableType) -> None:
    """Print each part on its own line. Text is not wrapped, so that it can be copied or piped."""
    out = console()
    for part in parts:
        shown = plain(part) if isinstance(part, str) else part
        out.print(shown, soft_wrap=isinstance(shown, Text))


def show_piece(text: str) -> None:
    """Print part of a line at once."""
    print(plain(text).plain, end="", flush=True)


def show_json(data: object, *, indent: int | None = 2) -> None:
    """Print `data` as JSON, in which Chinese stays readable wherever the output can hold it."""
    narrow = "utf" not in (sys.stdout.encoding or "").lower()
    text = json.dumps(data, indent=indent, ensure_ascii=narrow, default=str)
    print(_UNSAFE.sub(lambda match: json.dumps(match[0])[1:-1].replace("\x7f", r"\u007f"), text))


def report(error: Exception, *, as_json: bool = False) -> int:
    """Print `error` as one line, and return the exit status for it."""
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    elif isinstance(error, UsageError | ValueError | ImportError | OSError):
        message = str(error)
    else:
        message = f"{type(error).__name__}: {error} (--traceback shows more)"
    message = " ".join(message.split())
    console(stderr=True).print(plain(f"langguard: {message}"), soft_wrap=True)
    if as_json:
        show_json({"error": message})
    return MISUSE
