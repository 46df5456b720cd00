"""From the model's scores to findings, in a whole text or a stream.

A cheap gate picks the units at which a finding could start. The reader runs only there, and a
stream waits only there.
"""

import math
import re
from bisect import bisect_left
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

import numpy as np

from langguard.detectors.pii.rules import LABELLED
from langguard.detectors.pii.tagger.model import AHEAD, BEHIND, EDGE, SCALE, Model, load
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

_BEFORE, _AFTER = [EDGE] * (BEHIND + 2), [EDGE] * AHEAD
_HAS_CONTEXT = re.compile(f"(?>{UNIT}){{{2 * BEHIND}}}")
_GLANCE = 40


class _Run(NamedTuple):
    start: int
    end: int
    label: int
    evidence: float


def register_of(total: float, count: int) -> float:
    """From the sum of `count` units' registers. Training calls this too, with tensors."""
    return total / (count + 8) ** 0.5  # type: ignore[no-any-return]


class Tagger:
    """With `everyone`, public figures, fictional people and places are found too."""

    behind = CONTEXT

    def __init__(self, everyone: bool, model: Model | None = None) -> None:
        self._everyone, self._model = everyone, model or load()

    def find(self, text: str) -> list[Finding]:
        return [
            Finding(start, end, "PERSON" if label == PERSON else "LOCATION", _score(evidence))
            for start, end, label, evidence in self._runs(text, complete=True)[0]
        ]

    def unsettled(self, text: str, since: int = 0) -> tuple[list[tuple[int, int]], int]:
        """The spans from `since` on that a stream must not split, and where it is undecided."""
        # Few pieces of a stream need the reader, and the last few units are enough to tell.
        if since > _GLANCE and (passed := len(split(text[since - _GLANCE : since]))) > 3:
            units = split(text[since - _GLANCE :])[passed - 3 :]
            opened = self._gate(self._model.encode([*units, EDGE, EDGE]), complete=False)
            first = opened[0] if len(opened) else len(units) - 1
            if first >= len(units) - 1 - AHEAD:
                return [], len(text) - len("".join(units[first:]).lstrip(" "))
        runs, undecided = self._runs(text, complete=False, since=since)
        return [(run.start, run.end) for run in runs], undecided

    def has_context(self, text: str, cut: int) -> bool:
        """False after long hashes and the like, where `CONTEXT` characters hold too few units."""
        return cut <= CONTEXT or bool(_HAS_CONTEXT.match(text, cut - CONTEXT, cut))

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

    def _runs(self, text: str, *, complete: bool, since: int = 0) -> tuple[list[_Run], int]:
        units = [*_BEFORE, *split(text), *_AFTER]
        first, end = len(_BEFORE), len(units) - AHEAD
        records = self._model.encode(units)
        opened = self._gate(records[first - 2 : end + 2], complete=complete) + first - 2
        if complete and not len(opened):
            return [], len(text)
        offsets = [0, *accumulate(map(len, units))]
        opened = opened[opened.searchsorted(bisect_left(offsets, since) - 1) :]
        # The last unit may still grow, so the units that look ahead to it are undecided.
        limit = end if complete else end - 1 - AHEAD
        decidable = opened.searchsorted(limit)
        undecided = opened[decidable] if decidable < len(opened) else end - 1
        logits, labels = self._read(records, opened[:decidable], limit)

        runs, stop = [], 0
        for start in opened[labels[opened] != NOTHING].tolist():
            if start < stop:
                continue
            label, stop = int(labels[start]), start
            while labels[stop] == label:
                stop += 1
            if stop == limit and not complete:
                undecided = start
                break
            near = max(first, bisect_left(offsets, offsets[start] - REGISTER_REACH))
            evidence = self._evidence(label, logits[start:stop].tolist(), records[near:start])
            runs.append(_Run(offsets[start], offsets[stop], label, evidence))
        return runs, offsets[undecided + 1] - len(units[undecided].lstrip(" "))

    def _evidence(self, label: int, logits: list[list[float]], before: Array) -> float:
        """How sure it is, in logits, that a run of units is to be hidden."""

        def margins(kind: int) -> list[float]:
            return [unit[kind] - max(*unit[:kind], *unit[kind + 1 : PRIVATE]) for unit in logits]

        if label == PERSON:
            person = fmean(margins(PERSON))
            if self._everyone:
                return person - _ENOUGH_FOR_ANY[PERSON]
            register = register_of(int(before["register"].sum()) / SCALE, len(before))
            private = fmean(unit[PRIVATE] for unit in logits) + _REGISTER_WEIGHT * register
            return min(person - _ENOUGH[PERSON], private - _ENOUGH[PRIVATE])
        # The towns and landmarks in an address are doubtful, so its clearest part speaks for it.
        address = sum(sorted(margins(ADDRESS))[-3:]) / 3 - _ENOUGH[ADDRESS]
        place = fmean(margins(PLACE)) - _ENOUGH_FOR_ANY[PLACE]
        return max(address, place) if self._everyone else address

    def _read(self, records: Array, wanted: Array, limit: int) -> tuple[Array, Array]:
        """Logits and labels of the `wanted` units, and of those that carry on their runs."""
        logits, labels = np.zeros((len(records), 5)), np.zeros(len(records), int)
        unread, length = np.arange(len(records)) < limit, 3
        while len(wanted):
            shown = np.zeros(len(records), bool)
            around = wanted[:, None] + np.arange(-BEHIND, length + AHEAD)
            shown[np.minimum(around, limit + AHEAD - 1)] = True
            rows = np.flatnonzero(shown)
            unbroken = rows[BEHIND + AHEAD :] - rows[: -BEHIND - AHEAD] == BEHIND + AHEAD
            done = rows[BEHIND:-AHEAD][unbroken]
            logits[done] = read = self._model.read(records, rows)[unbroken]
            # A place and an address form one run.
            labels[done] = np.minimum((read[:, :PRIVATE] + _LENIENCE).argmax(1), PLACE)
            unread[done] = False
            wanted, length = np.flatnonzero(unread[1:] & (labels[:-1] != NOTHING)) + 1, length * 4
        return logits, labels


def _score(evidence: float) -> float:
    return min(LABELLED, (1 + math.tanh((evidence + math.log(0.4 / 0.6)) / 2)) / 2)
