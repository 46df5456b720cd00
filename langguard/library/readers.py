"""Turn PDF, Word and HTML files into text. Each raises `ValueError` with a reason for people."""

import re
import threading
import zipfile
from pathlib import Path
from typing import NamedTuple

_pdfium = threading.Lock()  # which is not safe for threads
_WRAPPED_CHINESE = re.compile(r"(?<=[\u3400-\u9fff，、])\n(?=[\u3400-\u9fff])")
_FULL_LINE = 0.8
_MAX_UNPACKED_MEGABYTES = 200
_OLE = b"\xd0\xcf\x11\xe0"


class Page(NamedTuple):
    text: str
    scanned: bool
    """It shows a picture, and has no text."""


def read_pdf(file: Path) -> list[Page]:
    import pypdfium2 as pdfium

    try:
        with _pdfium, pdfium.PdfDocument(file.read_bytes()) as pdf:
            pages = []
            for page in pdf:
                text = page.get_textpage().get_text_bounded().strip()
                pictures = page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])
                pages.append(Page(_paragraphs(text), not text and any(pictures)))
                page.close()
            return pages
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise ValueError("locked with a password") from None
        raise ValueError("damaged, or not a PDF") from None


def _paragraphs(text: str) -> str:
    """A page has only lines. A short one that ends a sentence also ends its paragraph."""
    lines = text.replace("\x02", "").splitlines()  # which marks a word hyphenated at a line's end
    full = _FULL_LINE * max(map(len, lines), default=0)
    parts = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if len(line) < full:
            parts.append(line + ("\n\n" if line.rstrip().endswith(tuple(".!?。！？")) else "\n"))
        else:
            parts.append(
                line if _WRAPPED_CHINESE.search(f"{line[-1:]}\n{following[:1]}") else f"{line}\n"
            )
    return "".join(parts)


def read_word(file: Path) -> str:
    import mammoth

    with file.open("rb") as stream:
        if stream.read(len(_OLE)) == _OLE:
            raise ValueError("locked with a password, or in Word's old format")
        if not zipfile.is_zipfile(stream):
            raise ValueError("damaged, or not a Word file")
        parts = (
            each for each in zipfile.ZipFile(stream).infolist() if "/media/" not in each.filename
        )
        if sum(part.file_size for part in parts) > _MAX_UNPACKED_MEGABYTES * 1_000_000:
            raise ValueError(f"unpacks to more than {_MAX_UNPACKED_MEGABYTES} MB")
        html = mammoth.convert_to_html(
            stream, convert_image=lambda _: [], style_map="p[style-name='Title'] => h1:fresh"
        )
    return _as_markdown(html.value)


def read_html(file: Path) -> str:
    return _as_markdown(file.read_bytes())


def _as_markdown(html: str | bytes) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(html, "html.parser")
    for element in page.select("title, nav, template, svg, img"):
        element.decompose()
    # An escaped underscore would keep a key or an address from being recognised.
    converter = MarkdownConverter(
        heading_style="atx",
        escape_underscores=False,
        escape_asterisks=False,
        table_infer_header=True,
    )
    return str(converter.convert_soup(page))
