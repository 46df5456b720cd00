"""Read a folder of Markdown and text."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes
from langchain_core.documents import Document

from langguard.library.passages import split

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst")
_MAX_MEGABYTES = 50
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb18030", "big5", "cp1252"]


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
    decoded = from_bytes(file.read_bytes(), cp_isolation=_ENCODINGS, threshold=1).best()
    if decoded is None or "\0" in str(decoded):
        raise ValueError(f"{file}: not text in a known encoding. Save it as UTF-8")
    return re.sub(r"\r\n?", "\n", str(decoded))
