"""Turn a PDF into the text of its pages."""

import re
import threading

from langguard.readers.contents import Contents, Gap, Unreadable

_pdfium = threading.Lock()  # which is not safe for threads
_HEADER = re.compile(rb"%PDF-\d\.\d")
_WRAPPED_CHINESE = re.compile(r"(?<=[\u3400-\u9fff，、])\n(?=[\u3400-\u9fff])")
_FULL_LINE = 0.8


def is_pdf(data: bytes) -> bool:
    """Viewers allow some bytes before the header, but a text may also just mention it."""
    header = _HEADER.search(data, 0, 1024)
    return bool(header and (header.start() == 0 or b"endobj" in data))


def read_pdf(data: bytes) -> Contents:
    import pypdfium2 as pdfium

    pages: list[str] = []
    scanned: list[str] = []
    try:
        with _pdfium, pdfium.PdfDocument(data) as pdf:
            for number, page in enumerate(pdf, 1):
                text = page.get_textpage().get_text_bounded().strip()
                if not text and any(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])):
                    scanned.append(str(number))
                pages.append(_paragraphs(text))
                page.close()
    except pdfium.PdfiumError as error:
        locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise Unreadable("locked" if locked else "damaged") from None
    gap = Gap("scan", f"its scanned pages were not read: {', '.join(scanned)}")
    return Contents("pages", tuple(pages), (gap,) if scanned else ())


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
