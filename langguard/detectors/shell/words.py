"""What is known of a word of a command before the shell expands it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# Bash expands `{a,b}` and `{1..3}`, and leaves `{}` and `HEAD@{1}` alone.
_EXPANDED = re.compile(r"[*?]|\[.*\]|\{.*(?:,|\.\.).*\}", re.DOTALL)
_SPECIAL = re.compile(r"[*?\[{]")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


class Word(NamedTuple):
    text: str
    """The word without its quotes, or if it is not fixed, as much of its start as is known."""
    is_fixed: bool = True
    splits: bool = False
    """Whether it may become several words, of which nothing is known but the first one's start."""
    is_glob: bool = False
    """Whether it may become several words, which all have the known start."""

    def may_start_with(self, prefix: str) -> bool:
        is_open = not self.is_fixed and prefix.startswith(self.text)
        return self.splits or is_open or self.text.startswith(prefix)

    def with_unknown(self, marker: str, start: str = "") -> "Word":
        """This word once `xargs` or `find` has replaced `marker` by a text that has `start`."""
        known, found, _ = self.text.partition(marker)
        return self._replace(text=known + start, is_fixed=False) if found else self


UNKNOWN = Word("", is_fixed=False)
ANY_WORDS = Word("", is_fixed=False, splits=True)


def joined(parts: Iterable[Word | str]) -> Word:
    """One word from its touching parts. A plain string is a part with no quotes around it."""
    text, unquoted = "", ""  # the second has a blank for each quoted character
    is_fixed, splits = True, False
    for part in parts:
        if isinstance(part, str):
            known, visible = _ESCAPE.sub(r"\1", part), _ESCAPE.sub(" ", part)
        else:
            known, visible = part.text, " " * len(part.text)
        if is_fixed:
            text += known
        unquoted += visible
        if isinstance(part, Word):
            is_fixed &= part.is_fixed
            splits |= part.splits
    special = _SPECIAL.search(unquoted)
    if special and (len(unquoted) > 1000 or _EXPANDED.search(unquoted)):
        return Word(text[: special.start()], False, splits, is_glob=True)
    return Word(text, is_fixed, splits)
