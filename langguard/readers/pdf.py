"""Turn a PDF into the text of its pages, with its forms and comments."""

import ctypes
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from langguard.readers import ocr, pdf_layout
from langguard.readers.contents import MAX_CHARS, Contents, Gap, Unreadable, require_at_most
from langguard.readers.pdf_layout import Piece
from langguard.readers.worker import capped

_HEADER = re.compile(rb"%PDF-\d\.\d")
_MAX_PAGES = 5_000
_HYPHEN_AT_LINE_END = 2
# A page is a scan if pictures cover this share of it, and it has no more text than a footer.
_SCAN_COVER = 0.5
_FOOTER_CHARS = 300
# Or if it has no text, and as many shapes as letters drawn in outline make.
_OUTLINES = 50
_SCAN_PIXELS = 1_800


class _Page(NamedTuple):
    text: str
    is_scan: bool
    picture: ocr.Grey | None


def is_pdf(data: bytes) -> bool:
    """Viewers allow some bytes before the header, but a text may also just mention it."""
    header = _HEADER.search(data, 0, 1024)
    return bool(header and (header.start() == 0 or b"endobj" in data))


def read_pdf(data: bytes, budget: ocr.Budget) -> Contents:
    texts = []
    unread: list[int] = []
    skipped: list[int] = []
    for number, page in enumerate(capped(_pages, data, budget.pictures), 1):
        seen = budget.read_grey(page.picture).splitlines() if page.picture else []
        new = [line for line in seen if _squeezed(line) not in _squeezed(page.text)]
        texts.append("\n".join([*new, page.text]))
        if page.is_scan and not new:
            (unread if page.picture else skipped).append(number)
    gaps: list[Gap] = []
    if skipped:
        gaps.append(budget.gap(f"its scanned pages were not read: {_ranges(skipped)}"))
    if unread:
        gaps.append(Gap("picture", f"no words were found on its scanned pages: {_ranges(unread)}"))
    return Contents("pages", tuple(text.strip() for text in texts), tuple(gaps))


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _ranges(numbers: list[int]) -> str:
    """Such as "2, 5-9"."""
    known = set(numbers)
    firsts = [number for number in numbers if number - 1 not in known]
    lasts = [number for number in numbers if number + 1 not in known]
    pairs = zip(firsts, lasts, strict=True)
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in pairs)


def _pages(data: bytes, most_pictures: int) -> list[_Page]:
    import pypdfium2 as pdfium

    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise Unreadable("locked" if locked else "damaged") from None
    pages = []
    size = 0
    with document:
        require_at_most(len(document), _MAX_PAGES, "pages")
        document.init_forms()
        for page in document:
            lines = pdf_layout.lines_of(_characters(page.get_textpage()))
            for value, label in _annotations(page):
                pdf_layout.place(value, label, lines)
            text = pdf_layout.text_of(lines)
            size += len(text)
            require_at_most(size, MAX_CHARS, "characters")
            is_scan = _is_scan(page, text)
            most_pictures -= is_scan
            pages.append(
                _Page(text, is_scan, _drawn(page) if is_scan and most_pictures >= 0 else None)
            )
            page.close()
    return pages


def _characters(text_page: Any) -> Iterator[Piece]:
    from pypdfium2 import raw

    require_at_most(count := text_page.count_chars(), MAX_CHARS // 100, "characters on a page")
    handle = text_page.raw
    box = raw.FS_RECTF()
    codes = [raw.FPDFText_GetUnicode(handle, index) for index in range(count)]
    for index, code in enumerate(codes):
        if 0xD800 <= code < 0xDC00 and 0xDC00 <= (low := codes[(index + 1) % count]) < 0xE000:
            code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF)
        elif code in (0, _HYPHEN_AT_LINE_END) or 0xD800 <= code < 0xE000 or code > 0x10FFFF:
            continue
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        yield Piece(chr(code), box.left, box.bottom, box.right, box.top)


def _annotations(page: Any) -> Iterator[tuple[Piece, str]]:
    """Each filled field or comment, and its name."""
    from pypdfium2 import raw

    form = page.formenv
    box = raw.FS_RECTF()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(note)
        label = ""
        if kind == raw.FPDF_ANNOT_WIDGET and form:
            label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, note)
            label = label or _string(raw.FPDFAnnot_GetFormFieldName, form, note)
            text = _string(raw.FPDFAnnot_GetFormFieldValue, form, note)
            boxes = raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON
            if raw.FPDFAnnot_GetFormFieldType(form, note) in boxes:
                text = "[x]" if raw.FPDFAnnot_IsChecked(form, note) else "[ ]"
        elif kind == raw.FPDF_ANNOT_POPUP:  # it repeats its comment
            text = ""
        else:
            key = b"V" if kind == raw.FPDF_ANNOT_WIDGET else b"Contents"
            text = _string(raw.FPDFAnnot_GetStringValue, note, key)
        raw.FPDFAnnot_GetRect(note, box)
        raw.FPDFPage_CloseAnnot(note)
        if text:
            yield Piece(text, box.left, box.bottom, box.right, box.top), label


def _string(get: Callable[..., int], *arguments: object) -> str:
    size = get(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    get(*arguments, buffer, size)
    return " ".join(bytes(buffer)[:-2].decode("utf-16-le", "replace").split())


def _is_scan(page: Any, text: str) -> bool:
    from pypdfium2 import raw

    if len(text) > _FOOTER_CHARS:
        return False
    pictures = list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    if not text:
        return bool(pictures) or len(list(page.get_objects([raw.FPDF_PAGEOBJ_PATH]))) > _OUTLINES
    width, height = page.get_size()
    return bool(sum(map(_area, pictures)) >= _SCAN_COVER * width * height)


def _area(picture: Any) -> float:
    """A picture is a unit square, scaled by its own matrix and by those of the groups around it."""
    area = 1.0
    while picture is not None:
        matrix = picture.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
        picture = picture.container
    return area


def _drawn(page: Any) -> ocr.Grey:
    bitmap = page.render(_SCAN_PIXELS / max(page.get_size()), grayscale=True)
    return ocr.Grey(bytes(bitmap.buffer), bitmap.width, bitmap.height, bitmap.stride)
