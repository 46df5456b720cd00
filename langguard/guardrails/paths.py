"""Keep the paths in a tool call inside some folders."""

import os
import re
from collections.abc import Collection
from os import PathLike
from typing import Unpack

from langguard.core.guardrail import Options
from langguard.detectors.paths import Folders
from langguard.guardrails._argument_rule import ArgumentRule, last_word, listed, strings

# These also name cities and accounts, so they count only with some other sign of a path.
_MAY_BE_PATHS = re.compile(
    r"(?:source|src|destination|dest|dst|target|root|from|to|old_?name|new_?name)s?", re.IGNORECASE
)
_FILE_TOOL = re.compile("file|dir|folder|path|move|copy|rename", re.IGNORECASE)
_LOOKS_LIKE_A_PATH = re.compile(r"[/\\~]|\.\.?[/\\]|\S*[/\\]\.\.")
_FILE_NAME = re.compile(r"(?:file|dir|directory|folder|path)_?names?\Z", re.IGNORECASE)


class Paths(ArgumentRule):
    """Denies a call unless each path in it stays inside `roots`.

    It follows `..`, `~` and symbolic links, also for a path that does not exist yet. It stands
    beside a sandbox, and does not replace one.

    Args:
        roots: The allowed folders.
        deny: Patterns for files and folders to deny inside them, such as `*.env` or `.git`.
        base: The folder from which the tools read a relative path. By default, the working folder.
        argument: The arguments that hold paths. By default, those named like `path`, `file` or
            `directory`.

    Raises:
        ValueError: If `roots` is empty.

    Example:
        >>> from langguard import ToolGuard
        >>> guard = ToolGuard(Paths(roots=["docs"], deny=["*.env"], tools=["*_file"]))
        >>> guard.check({"name": "write_file", "args": {"path": "docs/new/notes.md"}}).ok
        True
        >>> guard.check({"name": "read_file", "args": {"path": "docs/../setup.py"}}).ok
        False
    """

    usual_names = (
        *("path", "file", "directory", "paths", "files", "directories", "dir", "dirs", "folder"),
        *("folders", "filepath", "filepaths", "dirpath", "cwd", "workdir", "路径", "文件", "目录"),
    )

    def __init__(
        self,
        roots: str | PathLike[str] | Collection[str | PathLike[str]],
        *,
        deny: str | Collection[str] = (),
        base: str | PathLike[str] | None = None,
        argument: str | Collection[str] | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(argument, **options)
        given = [roots] if isinstance(roots, str | PathLike) else roots
        self.roots = strings("roots", [os.fspath(root) for root in given])
        if not self.roots:
            raise ValueError("roots takes at least one folder")
        self.deny = strings("deny", deny)
        start = None if base is None else _absolute(base)
        self._folders = Folders([_absolute(root) for root in self.roots], self.deny, start)

    def check(self, text: str) -> None:
        self._folders.check(text)

    def allowed(self) -> str:
        denied = f" Denied in them: {listed(self.deny)}." if self.deny else ""
        return f"Allowed folders: {listed(self.roots)}.{denied}"

    def is_usual(self, name: str, value: object, tool: str) -> bool:
        if _MAY_BE_PATHS.fullmatch(name):
            is_file_tool = self.only_tools is not None or _FILE_TOOL.search(tool)
            return bool(is_file_tool or _LOOKS_LIKE_A_PATH.match(str(value)))
        if last_word(name) == "glob" or (last_word(name) == "pattern" and "glob" in tool.lower()):
            return ".." in str(value) or str(value).startswith(("/", "~"))
        return super().is_usual(name, value, tool) or bool(_FILE_NAME.search(name))


def _absolute(path: str | PathLike[str]) -> str:
    return os.path.abspath(os.path.expanduser(path))
