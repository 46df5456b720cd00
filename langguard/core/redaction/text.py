"""Replace a redactor's findings in a text, whole or as it arrives."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, TypeVar

from langguard.core.redaction.json_text import Position, Unescaped, fill_string
from langguard.core.redaction.known import Match
from langguard.findings import Finding, merge

S = TypeVar("S", Finding, Match[Any])

# Past this length, held text is scanned again only as it grows by a quarter: that keeps it linear.
_LONG = 256
_NUMERIC = "0123456789.-"


class Finder(Protocol):
    """The part of a `Redactor` that is needed here."""

    lookbehind: int

    def findings(self, text: str) -> list[Finding]: ...
    def settled(self, text: str) -> int: ...
    def cleared(self, text: str, start: int) -> int | None: ...
    def replacement(self, entity: str, value: str) -> str: ...


def redact(finder: Finder, text: str) -> str:
    if "\\" in text:
        return TextStream(finder).feed(text, last=True)
    findings = finder.findings(text)
    return TextStream(finder).replace(text, 0, len(text), findings)[0] if findings else text


def in_both_readings(find: Callable[[str], list[S]], text: str) -> list[S]:
    """Search the text as it stands and as JSON reads it: `\\u0040` is an at sign."""
    return _in_view(find, text, Unescaped(text, complete=True) if "\\" in text else None)


def _in_view(find: Callable[[str], list[S]], text: str, view: Unescaped | None) -> list[S]:
    if view is None:
        return find(text)
    findings = [
        found._replace(
            start=view.raw_index(view.index(found.start, round_up=True)),
            end=view.raw_index(view.index(found.end)),
        )
        for found in find(text)
    ]
    if view.text != text:
        findings += [
            found._replace(start=view.raw_index(found.start), end=view.raw_index(found.end))
            for found in find(view.text)
        ]
    return findings


class TextStream:
    """Feeds one text through one redactor. For any chunking, the pieces add up to `redact`."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._position = Position()
        self._context = ""
        self._held: list[str] = []
        self.held = 0
        """How many characters are held back."""
        self._rescan_at = 0

    def feed(self, piece: str, *, last: bool = False) -> str:
        """Return the text that `piece` releases."""
        self._held.append(piece)
        self.held += len(piece)
        if not self.held or (self.held < self._rescan_at and not last):
            return ""
        finder = self._finder
        start = len(self._context)
        text = self._context + "".join(self._held)
        view = Unescaped(text, complete=last) if "\\" in text else None
        clear = None if last or view else finder.cleared(text, start)
        cut = len(text) if last else self._settled(text, view, clear)
        released = ""
        if cut > start:
            if clear is None:
                released, cut = self.replace(text, start, cut, self._findings(text, view))
            else:
                released = text[start:cut]
                self._position.passed.append(released)
            if view is None:
                self._context = text[max(0, cut - finder.lookbehind) : cut]
            else:
                behind = view.raw_index(max(0, view.index(cut) - finder.lookbehind))
                self._context = text[behind:cut]
            self._held = [text[cut:]]
            self.held = len(text) - cut
        self._rescan_at = self.held * 5 // 4 if self.held > _LONG else 0
        return released

    def read_ahead(self, ahead: str) -> tuple[str, str]:
        """Release what is held, if `ahead`, which is to be fed later, settles all of it.

        Also gives the start of `ahead` that is sure to stay as it is, for the next redactor.
        """
        start = len(self._context)
        text = self._context + "".join(self._held) + ahead
        end = start + self.held
        if "\\" in text or (settled := self._settled(text, None, None)) < end:
            return "", ""
        findings = self._finder.findings(text)
        if any(found.start < end < found.end for found in findings):
            return "", ""
        released, _ = self.replace(text, start, end, findings)
        self._context = text[max(0, end - self._finder.lookbehind) : end]
        self._held = []
        self.held = 0
        self._rescan_at = 0
        sure = min([settled, *(found.start for found in findings if found.start >= end)])
        return released, text[end:sure]

    def _settled(self, text: str, view: Unescaped | None, known: int | None) -> int:
        cut = self._finder.settled(text) if known is None else known
        # A finder vouches only for the cut that it names, so both readings must name the same.
        if view is not None and cut != view.raw_index(self._finder.settled(view.text)):
            return 0
        # A bare JSON number is replaced whole, so no part of one may go ahead.
        if cut > 0 and text[cut - 1] in _NUMERIC and text[cut : cut + 1] in _NUMERIC:
            cut = len(text[:cut].rstrip(_NUMERIC))
            return cut if view is None else view.raw_index(view.index(cut))
        return cut

    def _findings(self, text: str, view: Unescaped | None) -> list[Finding]:
        return _in_view(self._finder.findings, text, view)

    def replace(self, text: str, start: int, cut: int, findings: list[Finding]) -> tuple[str, int]:
        """Redact `text[start:cut]`, stopping short of a finding that `cut` would split."""
        passed = self._position.passed
        if not findings:
            passed.append(text[start:cut])
            return passed[-1], cut
        parts: list[str] = []
        done = start
        for found in merge(f for f in findings if start <= f.start < min(cut, f.end)):
            if found.end > cut:
                cut = max(done, len(text[: found.start].rstrip(_NUMERIC)))
                break
            if found.end <= done:
                continue
            begin = max(done, found.start)
            end = found.end
            passed.append(text[done:begin])
            value = text[begin:end]
            if self._position.in_string():
                new = self._in_json_string(found.entity, value)
            else:
                new = self._finder.replacement(found.entity, value)
                if number := self._position.number_around(text, begin, end, done):
                    new = json.dumps(text[number[0] : begin] + new + text[end : number[1]])
                    value = text[begin : number[1]]
                    begin, end = number
            parts += text[done:begin], new
            passed.append(value)
            done = end
        cut = max(cut, done)
        passed.append(text[done:cut])
        return "".join([*parts, passed[-1]]), cut

    def _in_json_string(self, entity: str, value: str) -> str:
        """The replacement for `value`, escaped so that the JSON around it stays valid."""
        decoded = Unescaped(value, complete=True).text
        new = self._finder.replacement(entity, decoded)
        return value if new == decoded else fill_string(value, new, partial(redact, self._finder))
