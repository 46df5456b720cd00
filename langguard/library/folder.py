"""Read a folder of documents."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from langchain_core.documents import Document

from langguard.library.passages import split, split_pages, split_rows
from langguard.readers import Unreadable, ocr, read
from langguard.readers.contents import EXPLANATIONS, MAX_BYTES, require_at_most

# A name says only whether a file is wanted, as source code is not. Its content says how to read it.
_ROWS = (".csv", ".tsv")
_DOCUMENTS = (
    *(".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".html", ".htm", ".xhtml", *_ROWS),
    *(".pdf", ".docx", ".docm", ".doc", ".xlsx", ".xlsm", ".xls", ".pptx", ".ppt", ".eml"),
)
_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp")
_ADVICE = {
    "locked": ". Save a copy without the password",
    "scan": ". Install the ocr extra to read scans",
}
OTHER_KIND = EXPLANATIONS["unknown"]
HIDDEN = "hidden, temporary or node_modules"

_Skip = Callable[[Path, str], None]


def _log(name: str, reason: str) -> None:
    level = logging.INFO if reason in (OTHER_KIND, HIDDEN) else logging.WARNING
    logging.getLogger("langguard").log(level, "skipped %r: %s", name, reason)


def load_folder(
    path: str | os.PathLike[str],
    *,
    on_skip: Callable[[str, str], object] = _log,
    progress: Callable[[list[Path]], Iterable[Path]] = iter,
) -> list[Document]:
    """Read the documents under `path`, and split them into passages for a retriever.

    It reads Markdown, text, CSV, HTML, PDF, Word, Excel, PowerPoint and e-mail, and with the `ocr`
    extra, pictures and scans. Each passage has a `source` and a `section`, and also a `page` in a
    PDF or a `line` in a text file.

    Args:
        path: A folder, or one file.
        on_skip: Gets the name of each file that is left out, whole or in part, and why. By default
            it is logged.
        progress: Wraps the list of files as they are read, as `tqdm` does.

    Raises:
        ValueError: No file has any text.

    Example:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = pathlib.Path(folder, "returns.md").write_text("Return goods within a week.")
        ...     load_folder(folder)[0].metadata
        {'source': 'returns.md', 'line': 1, 'section': 'returns'}
    """
    root = Path(path)
    base = root.parent if root.is_file() else root
    reasons = []

    def skip(file: Path, reason: str) -> None:
        reasons.append(reason)
        on_skip(file.relative_to(base).as_posix(), reason)

    passages: list[Document] = []
    for file in progress([root] if root.is_file() else list(_files_under(root, skip))):
        try:
            passages += _passages(file, file.relative_to(base).as_posix(), skip)
        except (OSError, ValueError) as error:
            skip(file, _reason(error))
    if not passages:
        why = reasons[0] if root.is_file() else "no text in any file that can be read"
        raise ValueError(f"{root}: {why}")
    return passages


def _files_under(folder: Path, skip: _Skip) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        try:
            if path.name.startswith((".", "~$")) or path.name == "node_modules":
                skip(path, HIDDEN)
            elif not path.is_dir():
                yield path
            elif path.is_symlink():
                skip(path, "a link to a folder")
            else:
                yield from _files_under(path, skip)
        except OSError as error:
            skip(path, _reason(error))


def _passages(file: Path, name: str, skip: _Skip) -> list[Document]:
    size = file.stat().st_size
    suffix = file.suffix.lower()
    is_wanted = suffix in _DOCUMENTS or (suffix in _PICTURES and ocr.is_installed())
    if not is_wanted or not file.is_file():
        raise ValueError(OTHER_KIND)
    require_at_most(size, MAX_BYTES, "bytes")
    contents = read(file.read_bytes(), name)
    if contents.kind == "pages":
        passages = list(split_pages(contents.pages, name))
    elif contents.kind == "text" and suffix in _ROWS:
        passages = list(split_rows(contents.text, name))
    else:
        passages = list(split(contents.text, name, lines=contents.kind == "text"))
    notices = [gap.explanation + _ADVICE.get(gap.reason, "") for gap in contents.gaps]
    if not passages:
        raise ValueError(notices[0] if notices else "no text in it")
    if notices:
        skip(file, f"only in part, since {'; '.join(notices)}")
    return passages


def _reason(error: OSError | ValueError) -> str:
    if isinstance(error, Unreadable):
        return f"{error}{_ADVICE.get(error.reason, '')}"
    return getattr(error, "strerror", None) or str(error)
