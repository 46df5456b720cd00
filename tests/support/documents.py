"""Small documents and pictures, built at run time so that no binary is committed."""

import io
import zipfile

import docx
from PIL import Image, ImageDraw
from reportlab.pdfgen.canvas import Canvas

SCAN = object()
"""A page that shows only a picture."""

_FONT = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
_PICTURE = "BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI"
_LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"


def pdf(*pages, locked=False):
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for page in pages:
        lines = "" if page is SCAN else "".join(f"({line}) Tj T* " for line in page.split("\n"))
        content = _PICTURE if page is SCAN else f"BT /F 10 Tf 12 TL 50 750 Td {lines}ET"
        objects += (
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(objects) + 2} 0 R"
            f"/Resources<</Font<</F {_FONT}>>>>>>",
            f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        )
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{_LOCK if locked else ''}>>"
    return f"{body}{table}{trailer}\nstartxref\n{len(body)}\n%%EOF".encode()


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def edited(package, old, new):
    """An Office file with other XML."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as copy:
        for name in (original := zipfile.ZipFile(io.BytesIO(package))).namelist():
            copy.writestr(name, original.read(name).replace(old.encode(), new.encode()))
    return file.getvalue()


def picture(*lines, kind="PNG", size=(480, 110), top=10):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).text((10, top), "\n".join(lines), "black", font_size=22, spacing=16)
    image.save(file := io.BytesIO(), kind)
    return file.getvalue()


def drawn(draw):
    """A PDF of what `draw` puts on a canvas."""
    canvas = Canvas(file := io.BytesIO())
    draw(canvas)
    canvas.showPage()
    canvas.save()
    return file.getvalue()


def word(heading, text):
    document = docx.Document()
    document.add_heading(heading)
    document.add_paragraph(text)
    return saved(document)
