"""Read a folder of documents."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from langchain_core.documents import Document

from langguard.files import read_text
from langguard.library.passages import split, split_pages
from langguard.library.readers import read_html, read_pdf, read_word

_TEXT = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst")
_CONVERTED = {".docx": read_word, ".html": read_html, ".htm": read_html, ".xhtml": read_html}
_MAX_MEGABYTES = 50
OTHER_KIND = "not Markdown, text, PDF, Word (.docx) or HTML"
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
    """The passages of each Markdown, text, PDF, Word and HTML file under `path`.

    Each has a `source` and a `section`, and also a `page` in a PDF or a `line` in a text file.

    Args:
        path: A folder, or one file.
        on_skip: Gets the name of each file that is left out, and why. By default it is logged.
        progress: Wraps the list of files as they are read, as `tqdm` does.

    Raises:
        ValueError: No file has any text.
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
        except Exception as error:  # a parser can raise anything on a damaged file
            skip(file, _reason(error))
    if not passages:
        why = reasons[0] if root.is_file() else "no text in Markdown, text, PDF, Word or HTML files"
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
    size, suffix = file.stat().st_size, file.suffix.lower()
    if suffix not in (*_TEXT, *_CONVERTED, ".pdf") or not file.is_file():
        raise ValueError(OTHER_KIND)
    if size > _MAX_MEGABYTES * 1_000_000:
        raise ValueError(f"larger than the limit of {_MAX_MEGABYTES} MB")
    if suffix == ".pdf":
        pages = read_pdf(file)
        passages = list(split_pages([page.text for page in pages], name))
        if scanned := [str(number) for number, page in enumerate(pages, 1) if page.scanned]:
            if not passages:
                raise ValueError("scanned: it has pictures and no text. Run OCR on it")
            skip(file, f"only its scanned pages, which have no text: {', '.join(scanned)}")
    elif suffix in _CONVERTED:
        passages = list(split(_CONVERTED[suffix](file), name, lines=False))
    else:
        passages = list(split(read_text(file), name))
    if not passages:
        raise ValueError("no text in it")
    return passages


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) if type(error) is ValueError else f"damaged ({type(error).__name__})"
