"""Read an audit log back, and erase its content."""

import json
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from langguard.audit.content import is_expired, texts_in
from langguard.audit.lines import lines_of
from langguard.audit.records import OPENING, Record, record_in


class AuditLog:
    """The records in a file, read one at a time. A `.gz` file will do.

    Args:
        path: What `JsonlAudit` wrote, or any log with the logger's records among its lines.
        key: Opens encrypted content. By default, `LANGGUARD_AUDIT_KEY`.

    Raises:
        ValueError: While it is read, if the file is not an audit log.

    Example:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> from langguard import InputGuard
        >>> from langguard.audit import JsonlAudit
        >>> with TemporaryDirectory() as folder:
        ...     path = Path(folder, "audit.jsonl")
        ...     _ = InputGuard(audit=JsonlAudit(path, content="redacted")).invoke("Hello")
        ...     log = AuditLog(path)
        ...     [log.texts(record)["input"] for record in log]
        ['Hello']
    """

    def __init__(self, path: str | PathLike[str], *, key: str | bytes | None = None) -> None:
        self.path, self._key = Path(path).expanduser(), key
        self.skipped = 0
        """How many lines held no whole record, in the latest reading."""

    def __iter__(self) -> Iterator[Record]:
        return (record for _, record in self.numbered(lines_of(self.path)))

    def numbered(self, lines: Iterator[str]) -> Iterator[tuple[int, Record]]:
        """The records among `lines`, each with its line's number."""
        self.skipped, recognised = 0, False
        for number, line in enumerate(lines, 1):
            record = self._parsed(number, line)
            recognised |= record is not None or line.startswith(OPENING)
            if record is not None:
                yield number, record
            elif line.strip():
                self.skipped += 1
        if self.skipped and not recognised:
            raise ValueError(f"{self.path}: not an audit log: no line of it is a record")

    def texts(self, record: Mapping[str, Any]) -> dict[str, str]:
        """The `input`, `raw_answer` and `answer` that `record` holds, unless they have expired."""
        return texts_in(record, self._key)

    def purge(self, thread_id: object = None) -> int:
        """Erase the content that has expired, or all of one thread's, and count the records.

        Lines are overwritten where they stand and padded with spaces. That takes no lock and no
        disk space, so writers can go on.

        Args:
            thread_id: The thread whose content is to go. Without one, only expired content goes.

        Raises:
            ValueError: For a log that is compressed, is not UTF-8, or was reformatted.
        """
        next(iter(self), None)  # "0 erased" from a file that it cannot read would be false comfort
        thread_id = None if thread_id is None else str(thread_id)  # as records hold it
        purged = offset = 0
        with self.path.open("rb") as reader, self.path.open("r+b") as writer:
            if self.path.suffix == ".gz" or b"\0" in reader.peek(4)[:4]:
                raise ValueError(f"{self.path}: only a log in plain UTF-8 can be purged")
            for number, raw in enumerate(reader, 1):
                line = raw.decode(errors="surrogateescape")
                if (kept := self._purged(number, line, thread_id)) is not None:
                    data, room = kept.encode(errors="surrogateescape"), len(raw.rstrip())
                    if len(data) > room:
                        raise ValueError(f"{self.path}: line {number} is not as a sink wrote it")
                    writer.seek(offset)
                    writer.write(data.ljust(room))
                    purged += 1
                offset += len(raw)
        return purged

    def _purged(self, number: int, line: str, thread_id: str | None) -> str | None:
        """What is to remain of `line`, if it has content that is due."""
        record = self._parsed(number, line)
        if record is None:
            # A torn record is of no use to anyone. The last line may just be unfinished.
            torn = line.startswith(OPENING) and line.endswith("\n") and '"content":' in line
            return line.partition('"content":')[0] if torn else None
        due = is_expired(record) if thread_id is None else record["thread_id"] == thread_id
        if not due or record.pop("content", None) is None:
            return None
        start = max(line.rfind(OPENING), 0)
        if start and line[json.JSONDecoder().raw_decode(line, start)[1] :].strip():
            # A JSON formatter, for one, keeps a second copy in its message.
            raise ValueError(f"{self.path}: line {number} is not as a sink wrote it")
        return line[:start] + json.dumps(record, separators=(",", ":"))

    def _parsed(self, number: int, line: str) -> Record | None:
        try:
            return record_in(line)
        except ValueError as error:
            raise ValueError(f"{self.path}: line {number}: {error}") from None
