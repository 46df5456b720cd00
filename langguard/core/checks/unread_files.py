"""What happens to an attached file that cannot be read."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from langchain_core.messages import BaseMessage

from langguard.core.redaction.attachments import Attachment, Block, attachment_in, with_gaps
from langguard.core.results import Outcome
from langguard.core.support.language import in_language_of
from langguard.core.support.messages import is_question, is_result, text_of
from langguard.core.verdict import Check, Failure, Stage

OnUnreadable: TypeAlias = Literal["pass", "drop", "block"]

PASSED = "unread_files"
STOPPED = "unreadable"
"""The names of the audit record's checks. Their entities count the files by reason."""

_HOLDERS = ("content", "source", "value")
_PASS_BY_DEFAULT = ("picture", "scan", "recording", "link")
_REPLY = (
    "Sorry, I can't accept a file that I cannot check. Please send its text, or an unlocked copy.",
    "抱歉，我无法接收不能检查的文件。请发送其中的文字，或未加密的副本。",
)


@dataclass
class Screening:
    """A message without the files that may not pass, and what became of each."""

    message: BaseMessage
    setting: OnUnreadable | None
    passed: Counter[str] = field(default_factory=Counter)
    stopped: Counter[str] = field(default_factory=Counter)
    explanation: str = ""

    @property
    def failure(self) -> Failure | None:
        if self.setting != "block" or not self.stopped:
            return None
        reply = in_language_of(text_of(self.message), *_REPLY)
        return Failure(STOPPED, f"a file cannot be read: {self.explanation}", "failure", reply)

    def checks(self, stage: Stage, attempt: int) -> list[Check]:
        if not (self.passed or self.stopped):
            return []
        counts: list[tuple[str, Outcome, Counter[str]]] = [
            (PASSED, "success", self.passed),
            (STOPPED, "failure" if self.setting == "block" else "rewrite", self.stopped),
        ]
        return [
            Check(stage, name, "1", attempt, outcome, enforced=True, ms=0, entities=dict(files))
            for name, outcome, files in counts
            if files
        ]

    def screen(self, value: object) -> object:
        """Screen content at any depth: in Anthropic's format, a tool's result holds more blocks."""
        if isinstance(value, list):
            return [self.screen(item) for item in value]
        if not isinstance(value, dict):
            return value
        if attachment := attachment_in(value):
            return self._decide(attachment)
        return {key: self.screen(item) if key in _HOLDERS else item for key, item in value.items()}

    def _decide(self, attachment: Attachment) -> Block:
        contents = attachment.contents()
        stopping = [gap for gap in contents.gaps if not self._passes(gap.reason)]
        if not stopping:
            self.passed.update(gap.reason.upper() for gap in contents.gaps[:1])
            return attachment.block
        self.stopped[stopping[0].reason.upper()] += 1
        self.explanation = stopping[0].explanation
        return attachment.stand_in(with_gaps(contents.text, contents.gaps), attachment.name)

    def _passes(self, reason: str) -> bool:
        return self.setting == "pass" if self.setting else reason in _PASS_BY_DEFAULT


def screen_files(message: BaseMessage, setting: OnUnreadable | None) -> Screening:
    """Put a note in place of each file from a user or a tool that may not pass unread."""
    screening = Screening(message, setting)
    if type(message.content) is not str and (is_question(message) or is_result(message)):
        content = screening.screen(message.content)
        if screening.stopped:
            screening.message = message.model_copy(update={"content": content})
    return screening


def without_unread_files(message: BaseMessage, setting: OnUnreadable | None) -> BaseMessage:
    """For an earlier message, which blocks nothing: a file that may not pass is dropped."""
    if type(message.content) is str or setting == "pass":
        return message
    return screen_files(message, setting).message
