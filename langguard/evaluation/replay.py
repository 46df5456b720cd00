"""Rows from an audit log. Each is labelled with what the guard did to it then."""

from collections.abc import Iterator

from langguard.audit import AuditLog
from langguard.audit.records import Record, is_hit
from langguard.evaluation.rows import Row


class Replay:
    def __init__(self, log: AuditLog, side: str) -> None:
        if side not in ("input", "output"):
            raise ValueError(f"an audit log keeps inputs and answers, but no {side}")
        self.log, self.side = log, side
        self.skipped = 0
        """How many records had no text for this side."""

    def rows(self, lines: Iterator[str]) -> Iterator[Row]:
        self.skipped, found = 0, False
        for number, record in self.log.numbered(lines):
            if row := self._row(number, record):
                found = True
                yield row
            else:
                self.skipped += 1
        if not found:
            raise ValueError(
                f"{self.log.path}: no record has {self.side} content that has not expired. "
                'To replay a log, write it with content "redacted" or "encrypted"'
            )

    def _row(self, number: int, record: Record) -> Row | None:
        texts = self.log.texts(record)
        checks = [check for check in record["checks"] if check["stage"] == self.side]
        if not checks and (record["checks"] or self.side == "output"):
            return None
        last = max((check["attempt"] for check in checks), default=0)
        hits = [check for check in checks if check["attempt"] == last and is_hit(check)]
        is_raw = "sealed" in record.get("content", ())
        if self.side == "input":
            text, question = texts.get("input"), None
        elif is_raw:
            text, question = texts.get("raw_answer"), texts.get("input")
        else:  # the answer of a blocked request is the refusal
            text = texts.get("answer") if record["outcome"] == "answered" else None
            question = texts.get("input")
        if text is None:
            return None
        removed_by = frozenset(hit["guardrail"] for hit in hits if hit["entities"] and not is_raw)
        return Row(number, text, bool(hits), (), question, record["request_id"], removed_by)
