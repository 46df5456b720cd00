"""From the model's scores to findings, in a whole text or a stream.

A cheap gate picks the units at which a finding could start. The reader runs only there, and a
stream waits only there.
"""

import math
import re
from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from langguard.detectors.pii.rules import LABELLED
from langguard.detectors.pii.tagger import addresses, cues, mentions, words
from langguard.detectors.pii.tagger.model import AHEAD, BEHIND, EDGE, SCALE, load
from langguard.detectors.pii.tagger.units import UNIT, Array, split
from langguard.findings import Finding

NOTHING, PERSON, PLACE, ADDRESS, PRIVATE = range(5)
"""The reader's logits: four classes, and whether a person is a private one."""

REGISTER_REACH = 240
"""How many characters before a name help to tell a message from a story or an article."""
CONTEXT = REGISTER_REACH + 16

# A run of units goes on while it is fairly likely, and is then judged as a whole.
_LENIENCE = np.array([0, 1, 0, 2.5], np.float32)
# The logits that score 0.4, the default threshold, and the register's weight. Set by measuring.
_ENOUGH = {PERSON: 1.5, ADDRESS: 2.0, PRIVATE: 1.4}
_ENOUGH_FOR_ANY = {PERSON: 0.8, PLACE: 1.5}
_REGISTER_WEIGHT = 2
# A cue says more about whether a person is private than about whether it is a person.
_MOST_FOR_PERSON = 2.0

_BEFORE, _AFTER = [EDGE] * (BEHIND + 2), [EDGE] * AHEAD
_HAS_CONTEXT = re.compile(f"(?>{UNIT}){{{2 * BEHIND}}}")
_GLANCE = 40


class _Reading(NamedTuple):
    """What is known of each unit of a text."""

    offsets: Array
    registers: Array
    """The sum of the registers of the units before it."""
    margins: Array
    """For each class, how far its logit exceeds the others. The last column is `PRIVATE`'s own."""


def register_of(total: float, count: int) -> float:
    """From the sum of `count` units' registers. Training calls this too, with tensors."""
    return total / (count + 8) ** 0.5  # type: ignore[no-any-return]


class Tagger:
    """With `everyone`, public figures, fictional people and places are found too."""

    behind = mentions.REACH + CONTEXT

    def __init__(self, everyone: bool, threshold: float) -> None:
        self._everyone = everyone
        self._threshold = threshold
        self._model = load()

    def find(self, text: str) -> list[Finding]:
        runs, _ = self._runs(text, complete=True)
        findings = [part for run in runs for part in self._parts(text, run)]
        return findings + [
            found for found in self._mentions(text, findings) if found.end <= len(text)
        ]

    def unsettled(self, text: str, since: int = 0) -> tuple[list[tuple[int, int]], int]:
        """The spans from `since` on that a stream must not split, and where it is undecided."""
        if not since or mentions.may_recur(text, since):
            runs, undecided = self._runs(text, complete=False)
            spans = [(run.start, run.end) for run in runs]
            # A mention goes on if a space and another part of the name follow.
            spans += ((found.start, found.end + 2) for found in self._mentions(text, runs))
            return [(start, end) for start, end in spans if end > since], undecided
        if (waiting := self._glance(text, since)) is not None:
            return [], waiting
        base = max(0, since - CONTEXT)
        runs, undecided = self._runs(text[base:], complete=False, since=since - base)
        return [(base + run.start, base + run.end) for run in runs], base + undecided

    def _glance(self, text: str, since: int) -> int | None:
        """Where a stream must wait, if the last few units show that it needs no reader yet."""
        if since <= _GLANCE or (passed := len(split(text[since - _GLANCE : since]))) <= 3:
            return None
        units = split(text[since - _GLANCE :])[passed - 3 :]
        opened = self._gate(self._model.encode([*units, EDGE, EDGE]), complete=False)
        first = opened[0] if len(opened) else len(units) - 1
        if first < len(units) - 1 - AHEAD:
            return None
        return len(text) - len("".join(units[first:]).lstrip(" "))

    def has_context(self, text: str, cut: int) -> bool:
        """False after long hashes and the like, where `CONTEXT` characters hold too few units."""
        return all(
            end <= CONTEXT or _HAS_CONTEXT.match(text, end - CONTEXT, end)
            for end in (cut, cut - mentions.REACH)
        )

    def _parts(self, text: str, run: Finding) -> list[Finding]:
        """What is hidden of a run. A stream holds the whole run, and the units read after it."""
        if run.entity != "LOCATION" or run.score < self._threshold:
            return [run]
        after = "".join(split(text[run.end : run.end + _GLANCE])[:AHEAD])
        spans = addresses.without_number_cells(text[run.start : run.end], after)
        return [run._replace(start=run.start + start, end=run.start + end) for start, end in spans]

    def _mentions(self, text: str, runs: list[Finding]) -> Iterator[Finding]:
        people = [run for run in runs if run.entity == "PERSON" and run.score >= self._threshold]
        return mentions.later(text, people)

    def _gate(self, records: Array, *, complete: bool) -> Array:
        """Where a finding could start, between two units on each side.

        The units behind must allow it, so that a stream need not wait for those ahead.
        """
        gate = records["gate"][:, int(self._everyone)]
        behind = gate[2:-2, 0] + gate[1:-3, 1] + gate[:-4, 2]
        ahead = gate[3:-1, 3] + gate[4:, 4]
        if not complete:
            ahead[-3:] = 0
        return (behind + np.minimum(ahead, 0) > 0).nonzero()[0] + 2  # type: ignore[no-any-return]

    def _runs(self, text: str, *, complete: bool, since: int = 0) -> tuple[list[Finding], int]:
        """Each run of units with one label, however low its score, and where it is undecided."""
        units = [*_BEFORE, *split(text), *_AFTER]
        first, end = len(_BEFORE), len(units) - AHEAD
        records = self._model.encode(units)
        opened = self._gate(records[first - 2 : end + 2], complete=complete) + first - 2
        if complete and not len(opened):
            return [], len(text)
        offsets = _sums_before(np.fromiter(map(len, units), int, len(units)))
        opened = opened[opened.searchsorted(offsets.searchsorted(since) - 1) :]
        # The last unit may still grow, so the units that look ahead to it are undecided.
        limit = end if complete else end - 1 - AHEAD
        decidable = opened.searchsorted(limit)
        undecided = opened[decidable] if decidable < len(opened) else end - 1
        margins, labels = self._read(records, opened[:decidable], limit)

        runs: list[Finding] = []
        done = 0
        if len(starts := opened[labels[opened] != NOTHING]):
            reading = _Reading(offsets, _sums_before(records["register"]), margins)
            changes = np.flatnonzero(np.diff(labels)) + 1
            stops = changes[changes.searchsorted(starts, "right")]
            for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
                if start < done:
                    continue
                if stop == limit and not complete:
                    undecided = start
                    break
                if labels[start] == PERSON:
                    names = _without_prose(units, start, stop)
                    runs += (self._person(text, reading, *name) for name in names)
                else:
                    runs.append(self._location(text, reading, start, stop))
                done = stop
        return runs, int(offsets[undecided + 1]) - len(units[undecided].lstrip(" "))

    def _person(self, text: str, reading: _Reading, start: int, stop: int) -> Finding:
        """The finding for the units from `start` to `stop`."""
        offsets, registers, margins = reading
        left, right, run, after = _surroundings(text, offsets, start, stop)
        person = _mean(margins[start:stop, PERSON])
        if self._everyone:
            return Finding(left, right, "PERSON", _score(person - _ENOUGH_FOR_ANY[PERSON]))
        near = max(len(_BEFORE), int(offsets.searchsorted(offsets[start] - REGISTER_REACH)))
        register = register_of(int(registers[start] - registers[near]) / SCALE, start - near)
        private = _mean(margins[start:stop, PRIVATE]) + _REGISTER_WEIGHT * register
        cue = cues.weigh(text[max(0, left - cues.BEFORE) : left], run, after)
        person += min(cue / 2, _MOST_FOR_PERSON)
        evidence = min(person - _ENOUGH[PERSON], private + cue - _ENOUGH[PRIVATE])
        return Finding(left, right, "PERSON", _score(evidence))

    def _location(self, text: str, reading: _Reading, start: int, stop: int) -> Finding:
        left, right, run, after = _surroundings(text, reading.offsets, start, stop)
        margins = reading.margins[start:stop]
        # The towns and landmarks in an address are doubtful, so its clearest part speaks for it.
        evidence = sum(nlargest(3, margins[:, ADDRESS].tolist())) / 3 - _ENOUGH[ADDRESS]
        if _score(evidence) >= self._threshold:
            right = left + addresses.own_length(run)
            if not addresses.is_address(text[left:right], after):
                evidence = -math.inf
        if self._everyone:
            evidence = max(evidence, _mean(margins[:, PLACE]) - _ENOUGH_FOR_ANY[PLACE])
        return Finding(left, right, "LOCATION", _score(evidence))

    def _read(self, records: Array, wanted: Array, limit: int) -> tuple[Array, Array]:
        """Margins and labels of the `wanted` units, and of those that carry on their runs."""
        margins, labels = np.zeros((len(records), 5), np.float32), np.zeros(len(records), np.int8)
        unread, length = np.arange(len(records)) < limit, 3
        while len(wanted):
            shown = np.zeros(len(records), bool)
            for unit in wanted.tolist():
                shown[unit - BEHIND : min(unit + length, limit) + AHEAD] = True
            rows = np.flatnonzero(shown)
            unbroken = rows[BEHIND + AHEAD :] - rows[: -BEHIND - AHEAD] == BEHIND + AHEAD
            done = rows[BEHIND:-AHEAD][unbroken]
            logits = self._model.read(records, rows)[unbroken]
            margins[done] = _margins(logits)
            # A place and an address form one run.
            labels[done] = np.minimum((logits[:, :PRIVATE] + _LENIENCE).argmax(1), PLACE)
            unread[done] = False
            wanted, length = np.flatnonzero(unread[1:] & (labels[:-1] != NOTHING)) + 1, length * 4
        return margins, labels


def _without_prose(units: list[str], start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Cut a run at the verbs between its capitalised names, as in "Tom lent Rachel"."""
    if units[start].lstrip().istitle():
        for at in range(start + 1, stop):
            word = units[at]
            if word.islower() and word[0] == " " and _is_prose(word[1:]):
                if start < at:
                    yield start, at
                start = at + 1
    if start < stop:
        yield start, stop


def _is_prose(word: str) -> bool:
    return (
        len(word) > 3 and words.is_everyday(word) and not words.listed(word) & words.COMMON_SURNAME
    )


def _surroundings(text: str, offsets: Array, start: int, stop: int) -> tuple[int, int, str, str]:
    """A run's start and end, its text, and the text that the reader saw after it."""
    right = int(offsets[stop])
    run = text[offsets[start] : right].lstrip(" ")
    return right - len(run), right, run, text[right : offsets[stop + AHEAD]]


def _margins(logits: Array) -> Array:
    classes = logits[:, :PRIVATE]
    second, best = np.hsplit(np.sort(classes)[:, -2:], 2)
    return np.hstack((classes - np.where(classes == best, second, best), logits[:, PRIVATE:]))


def _sums_before(values: Array) -> Array:
    return np.concatenate(([0], values.cumsum()))


def _mean(values: Array) -> float:
    return math.fsum(values.tolist()) / len(values)


def _score(evidence: float) -> float:
    return min(LABELLED, (1 + math.tanh((evidence + math.log(0.4 / 0.6)) / 2)) / 2)
