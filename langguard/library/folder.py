"""Read a folder of Markdown and text."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from langchain_core.documents import Document

from langguard.library.passages import split

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst")
_MAX_MEGABYTES = 50


def load_folder(path: str | os.PathLike[str]) -> list[Document]:
    """The passages of each text file under `path`, with their `source`, `line` and `section`.

    Hidden files and `node_modules` are skipped. `path` may also be one file.
    """
    root = Path(path)
    base, files = (root.parent, iter([root])) if root.is_file() else (root, _files_under(root))
    passages = [
        passage
        for file in files
        for passage in split(_text_of(file), file.relative_to(base).as_posix())
    ]
    if not passages:
        raise ValueError(f"{root}: no text in Markdown or text files ({', '.join(SUFFIXES)})")
    return passages


def _files_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")) or path.name == "node_modules":
            continue
        if path.is_dir():
            yield from () if path.is_symlink() else _files_under(path)
        elif path.suffix.lower() in SUFFIXES and not path.is_fifo():
            yield path


def _text_of(file: Path) -> str:
    if file.stat().st_size > _MAX_MEGABYTES * 1_000_000:
        raise ValueError(f"{file}: larger than the limit of {_MAX_MEGABYTES} MB for one file")
    data = file.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))  # UTF-8, -16 or -32, with any BOM
    except UnicodeError:
        raise ValueError(f"{file}: not Unicode text. Save it as UTF-8") from None
    return re.sub(r"\r\n?", "\n", text)
