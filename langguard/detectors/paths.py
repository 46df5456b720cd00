"""Decide whether a path stays inside some folders, however a tool resolves it."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath
from unicodedata import normalize
from urllib.parse import unquote

from langguard.detectors.denied import Denied

_LONGEST = 4096
_DEEPEST = 100
_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_FILE_URL = re.compile(r"\Afile:(?://(?:localhost)?(?=/))?", re.IGNORECASE)


class Folders:
    """Absolute `roots`, less what `deny` matches. Relative paths start at `base`."""

    def __init__(self, roots: Sequence[str], deny: Sequence[str], base: str | None) -> None:
        self._roots, self._base = roots, base
        self._deny = [_parts_of_pattern(pattern) for pattern in deny]

    def check(self, path: str) -> None:
        """Raise `Denied` unless every way to read `path` leads to an allowed place."""
        if len(path) > _LONGEST or path.count("/") > _DEEPEST:
            raise Denied(f"the path is over {_LONGEST:,} characters or {_DEEPEST} folders long")
        if _URL.match(_FILE_URL.sub("", path.strip())):
            raise Denied("the path is a URL")
        roots = [PurePath(os.path.realpath(root)) for root in self._roots]
        for reading in _readings(path):
            written = os.path.join(self._base or os.getcwd(), reading)
            # A tool may drop each `..` before it follows links, or leave that to the system.
            tidied = os.path.normpath(written)
            for target in {_resolved(each) for each in {written, tidied}}:
                if not any(target.is_relative_to(root) for root in roots):
                    raise Denied("the path is outside the allowed folders")
                self._check_patterns(target, roots)
            self._check_patterns(PurePath(tidied), [*roots, *map(PurePath, self._roots)])

    def _check_patterns(self, path: PurePath, roots: Sequence[PurePath]) -> None:
        # The folders above a root are the owner's choice, so no match may end among them.
        depths = [len(root.parts) for root in roots if path.is_relative_to(root)]
        parts = [_folded(part) for part in path.parts]
        for end in range(min(depths, default=len(parts) - 1) + 1, len(parts) + 1):
            if any(_ends_with(parts[:end], pattern) for pattern in self._deny):
                raise Denied("the path matches a denied pattern")


def _readings(path: str) -> Iterator[str]:
    """Tools differ on whether they expand `~`, variables, URL escapes and backslashes."""
    readings = {path}
    for change in (
        str.strip,
        lambda text: _FILE_URL.sub("", text),
        unquote,
        lambda text: text.replace("\\", "/"),
        os.path.expandvars,
        os.path.expanduser,
    ):
        readings |= set(map(change, readings))
    for reading in readings:
        if "\0" in reading:
            raise Denied("the path holds a null character")
        # A tool that takes one of these for a folder's name stays below its base.
        is_prefixed = reading.startswith("~/") or reading == "~" or _FILE_URL.match(reading)
        if not is_prefixed or ".." in reading:
            yield reading


def _resolved(path: str) -> PurePath:
    # `realpath` gives up at a loop of links, and leaves the links after it as they are.
    return PurePath(os.path.realpath(os.path.realpath(path)))


def _folded(name: str) -> str:
    """macOS and Windows ignore case, and Windows also dots and spaces at the end."""
    return normalize("NFC", name).casefold().rstrip(". ") or name


def _parts_of_pattern(pattern: str) -> list[str]:
    parts = PurePath(os.path.expanduser(pattern)).parts
    if not parts:
        raise ValueError(f"deny takes patterns such as '*.env' or '.git', not {pattern!r}")
    return [normalize("NFC", part).casefold() for part in parts]


def _ends_with(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    if not pattern:
        return True
    if pattern[-1] == "**":
        return any(_ends_with(parts[:end], pattern[:-1]) for end in range(len(parts) + 1))
    return (
        bool(parts) and fnmatchcase(parts[-1], pattern[-1]) and _ends_with(parts[:-1], pattern[:-1])
    )
