"""Values that may stay."""

import fnmatch
import re
from collections.abc import Iterable

_NUMBER = re.compile(r"(?!\d+(?:\.\d{1,3}){3}$)[\d .()+-]+")
_SEPARATOR = re.compile(r"\D")


def _canonical(value: str) -> str:
    return _SEPARATOR.sub("", value) if _NUMBER.fullmatch(value) else value.casefold()


class AllowList:
    """Ignores case and the spacing of numbers. `*` stands for any text."""

    def __init__(self, values: Iterable[str]) -> None:
        canonical = {_canonical(value) for value in values}
        self._exact = {value for value in canonical if "*" not in value}
        self._globs = [re.compile(fnmatch.translate(value)) for value in canonical - self._exact]

    def __contains__(self, value: str) -> bool:
        value = _canonical(value)
        return value in self._exact or any(glob.match(value) for glob in self._globs)
