"""Append records to a file."""

import json
import os
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Any, Unpack

from langguard.audit.sinks import AuditSink, ContentOptions


class JsonlAudit(AuditSink):
    """Appends a line of JSON per request to a file that only its owner can read.

    Args:
        path: The file. It is opened for each record, so it can be rotated at any time.

    Raises:
        ValueError: If `path` is a folder, or for an option that `AuditSink` refuses.

    Example:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> from langguard import InputGuard
        >>> with TemporaryDirectory() as folder:
        ...     path = Path(folder, "audit.jsonl")
        ...     _ = InputGuard(audit=JsonlAudit(path)).invoke("Hello")
        ...     len(path.read_text().splitlines())
        1
    """

    def __init__(self, path: Path | str, **options: Unpack[ContentOptions]) -> None:
        super().__init__(**options)
        self.path = Path(path).expanduser().absolute()
        if os.path.isdir(self.path):
            raise ValueError(f"{self.path} is a folder: name a file, such as audit.jsonl")

    def emit(self, record: dict[str, Any]) -> None:
        """Append `record` as one whole line, under a lock that other processes respect."""
        line = json.dumps(record).encode() + b"\n"
        with self._open() as file, _alone(file):
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_mode & 0o077:
                with suppress(PermissionError):  # another user's file is theirs to protect
                    self.path.chmod(0o600)
            if status.st_size and not _ends_a_line(file):
                line = b"\n" + line  # a writer died here
            try:
                while line:
                    line = line[file.write(line) :]
            except OSError:
                with suppress(OSError):
                    file.truncate(status.st_size)  # a full disk keeps no half line
                raise

    def _open(self) -> FileIO:
        try:
            return FileIO(self.path, "a+", opener=owner_only)
        except FileNotFoundError:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            return FileIO(self.path, "a+", opener=owner_only)

    def __eq__(self, other: object) -> bool:
        """Guards that each have their own `JsonlAudit(path)` still write one record."""
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.path)

    def __repr__(self) -> str:
        return f"JsonlAudit({str(self.path)!r})"


def owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _ends_a_line(file: FileIO) -> bool:
    file.seek(-1, os.SEEK_END)
    return file.read(1) == b"\n"


if sys.platform == "win32":
    _writing = threading.Lock()

    def _alone(file: FileIO) -> "threading.Lock":
        return _writing

else:
    import fcntl

    @contextmanager
    def _alone(file: FileIO) -> Iterator[None]:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing is not enough: a fork may share the file
