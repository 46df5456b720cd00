"""Each format gives all of its content, or says why not."""

import io
import os
import random
import time
import zipfile
from email.message import EmailMessage

import docx
import openpyxl
import pptx
import pytest
from PIL import Image

from langguard.readers import Unreadable, read, worker
from tests.support.documents import SCAN, drawn, edited, pdf, picture, saved, word

pytestmark = pytest.mark.usefixtures("no_ocr")
MATH = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'


def reason(data, name=""):
    with pytest.raises(Unreadable) as caught:
        read(data, name)
    return caught.value.reason


def sheet(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<ul><li>Tea<li>Cake</ul>", "- Tea\n- Cake"),
        ("<table><tr><th>A<th>B<tr><td><td>3</table>", "| A | B |\n| --- | --- |\n| | 3 |"),
        ("<p>a" * 2000, "\n\n".join("a" * 2000)),
        ("10<sup>6</sup>, 2<sup>n+1</sup>, 1<sup>st</sup>", "10^6, 2^(n+1), 1st"),
        ("<b>4111 1111</b> 1111 <i>a_b</i>*", "4111 1111 1111 a_b*"),
        ("<p hidden>x<p style='DISPLAY: none'>x<p style='font-size:0px'>x<p>a<!-- x -->", "a"),
        ("<p style='font-size:0.9em; opacity:0.5'>a", "a"),
        ("<div hidden><p hidden>x<sup>2<sup>2</div><form>a</form><script>x</script>", "a"),
    ],
    ids=range(8),
)
def test_html_reads_as_a_browser_shows_it(html, text):
    assert read(html.encode(), "a.html").text.replace("|  |", "| |") == text


@pytest.mark.parametrize(
    ("declared", "saved_as", "text"),
    [
        ("iso-8859-2", "iso-8859-2", "Łódź"),
        ("gb2312", "gbk", "朱镕基的办公室"),
        ("gbk", "utf-8", "七天内可以退货"),
        ("iso-8859-1", "utf-8", "The café"),
        ("utf-8", "gbk", "商品签收后七天内可以退货"),
    ],
)
def test_html_may_declare_its_encoding_rightly_or_wrongly(declared, saved_as, text):
    assert read(f"<meta charset={declared}><p>{text}".encode(saved_as), "a.html").text == text


def test_word_keeps_margins_comments_powers_and_empty_cells():
    document = docx.Document()
    line = document.add_paragraph("The limit is 10")
    line.add_run("6").font.superscript = True
    line.add_run(" unseen").font.hidden = True
    document.add_comment(line.runs[0], "Too low")
    document.sections[0].header.paragraphs[0].text = "Policy 204"
    document.sections[0].footer.paragraphs[0].text = "Valid until March"
    table = document.add_table(2, 2)
    for place, text in {(0, 0): "A", (0, 1): "B", (1, 1): "3"}.items():
        table.cell(*place).text = text
    text = read(saved(document)).text
    for part in "is 10^6", "Too low", "Policy 204", "Valid until March", "|  | 3 |":
        assert part in text
    assert "unseen" not in text
    assert "unseen" in read(saved(document), hidden=True).text


@pytest.mark.parametrize(
    ("equation", "text"),
    [
        ("<m:f><m:num>[a+1]</m:num><m:den>[b]</m:den></m:f>", "(a+1)/b"),
        ("<m:sSup><m:e><m:d><m:e>[1+r]</m:e></m:d></m:e><m:sup>[12]</m:sup></m:sSup>", "(1+r)^12"),
        ("[a&lt;]<m:rad><m:deg/><m:e>[x]</m:e></m:rad>", "a<√x"),
        (
            '<m:nary><m:naryPr><m:chr m:val="∑"/></m:naryPr><m:sub>[i]</m:sub><m:sup/>'
            "<m:e>[x]</m:e></m:nary>",
            "∑_i x",
        ),
    ],
)
def test_an_equation_keeps_its_meaning(equation, text):
    runs = equation.replace("[", "<m:r><m:t>").replace("]", "</m:t></m:r>")
    data = edited(word("A", "B"), "<w:r><w:t>B</w:t></w:r>", f"<m:oMath {MATH}>{runs}</m:oMath>")
    assert read(data).text == f"# A\n\n{text}"


def test_a_word_file_of_one_part_is_read():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as bare:
        main = "word/document.xml"
        bare.writestr(main, zipfile.ZipFile(io.BytesIO(word("A", "Some text"))).read(main))
    assert "Some text" in read(file.getvalue()).text


def test_excel_keeps_every_row_and_spelling():
    book = sheet(["kim_lee_@example.com", None, "a*b", 13612345678])
    book.active["A12000"] = "last"
    book.create_sheet("Private").append(["unseen"])
    book["Private"].sheet_state = "hidden"
    text = read(saved(book)).text
    for part in "| kim_lee_@example.com |  | a*b | 13612345678 |", "last", "unseen":
        assert part in text


@pytest.mark.parametrize(
    ("mask", "value", "shown"),
    [
        ("000-00-0000", 23456789, "023-45-6789"),
        (r"000\-00\-0000", 123456789, "123-45-6789"),
        ("(000) 000-0000", 4155550132, "(415) 555-0132"),
        (r"[<=9999999]###\-####;\(###\)\ ###\-####", 4155550132, "(415) 555-0132"),
        (r"[<=9999999]###\-####;\(###\)\ ###\-####", 5550132, "555-0132"),
        ('0#"."##"."##"."##"."##', 612345678, "06.12.34.56.78"),
        ('"R&D-"0000', 7, "R&D-0007"),
        ("00000", 42, "00042"),
        ("00000", 0, "00000"),
        ("00000", -41.5, "-00042"),
        ("00000", 1234567, "1234567"),
        ("00000", "12", "12"),
        ("000;(000)", -7, "(007)"),
        ("#,##0.00", 1234.5, "1,234.50"),
        ("0.0%", 0.15, "15.0%"),
    ],
)
def test_excel_numbers_read_as_they_are_shown(mask, value, shown):
    book = sheet(["Value", "Plain"], [value, 42])
    book.active["A2"].number_format = mask
    assert f"| {shown} | 42 |" in read(saved(book)).text


def test_a_damaged_sheet_is_named():
    book = sheet(["fine"])
    book.create_sheet().append([12345])
    contents = read(edited(saved(book), "<v>12345</v>", "</x>"))
    assert "fine" in contents.text
    assert [gap.reason for gap in contents.gaps] == ["damaged"]


def test_powerpoint_keeps_its_notes():
    slides = pptx.Presentation()
    slide = slides.slides.add_slide(slides.slide_layouts[1])
    slide.shapes.title.text = "Sales"
    slide.placeholders[1].text = "Up by half"
    slide.notes_slide.notes_text_frame.text = "Say it slowly"
    assert read(saved(slides)).text == "## Sales\n\n- Up by half\n\nSay it slowly"


def test_a_pdf_form_has_its_values_beside_their_labels():
    def draw(page):
        page.drawString(40, 700, "Period:")
        page.drawString(60, 650, "Insured")
        page.acroForm.textfield(name="f1", value="nineteen months", x=160, y=690, height=24)
        page.acroForm.checkbox(name="f2", checked=True, x=40, y=645, size=16)
        page.acroForm.textfield(name="Town", value="Leeds", x=160, y=300)
        page.textAnnotation("Ask again", Rect=(40, 100, 60, 120))

    assert read(drawn(draw)).text == "Period: nineteen months\n[x] Insured\nTown: Leeds\nAsk again"


def test_a_pdf_keeps_powers_and_empty_cells():
    def draw(page):
        line = page.beginText(40, 750)
        line.textOut("Up to 10")
        line.setFont("Helvetica", 8)
        line.setRise(5)
        line.textOut("6")
        page.drawText(line)
        for y, row in enumerate([["A", "B", "C"], ["1", "", "3"], ["", "5", ""], ["7", "8", "9"]]):
            for x, cell in enumerate(row):
                page.drawString(40 + 100 * x, 700 - 20 * y, cell)

    text = read(drawn(draw)).text
    assert text.startswith("Up to 10^6\n")
    assert text.endswith("| 1 |  | 3 |\n|  | 5 |  |\n| 7 | 8 | 9 |")


@pytest.mark.parametrize(("size", "gaps"), [((595, 740), ["scan"]), ((60, 60), [])])
def test_a_scan_with_a_typed_footer_is_noticed_and_a_logo_is_not(size, gaps):
    def draw(page):
        page.drawInlineImage(Image.new("RGB", (4, 4)), 0, 100, *size)
        page.drawString(40, 40, "Scanned with ScanApp")

    assert [gap.reason for gap in read(drawn(draw)).gaps] == gaps


def test_scanned_pages_are_named():
    assert read(pdf(SCAN, "Typed.", SCAN, SCAN, SCAN)).gaps[0].explanation.endswith(": 1, 3-5")


def test_a_word_file_that_is_only_a_picture_is_noticed():
    document = docx.Document()
    document.add_picture(io.BytesIO(picture("A scan")))
    assert [gap.reason for gap in read(saved(document)).gaps] == ["picture"]


def test_an_email_is_decoded_with_all_that_it_encloses():
    inner = EmailMessage()
    inner["Subject"] = "合同"
    inner.set_content("七天内可以退货。", charset="gb2312", cte="base64")
    inner.add_attachment(word("Terms", "Net thirty days."), "application", "msword", filename="t")
    outer = EmailMessage()
    outer["From"] = "Kim <kim@example.com>"
    outer["DKIM-Signature"] = "noise"
    outer.set_content("Only for plain readers.")
    outer.add_alternative("<p>See <b>below</b>.", subtype="html")
    outer.add_attachment(inner)
    text = read(outer.as_bytes()).text
    for part in "From: Kim <kim@example.com>", "See below.", "合同", "七天内", "Net thirty days.":
        assert part in text
    assert "noise" not in text
    assert "七天内" in read(inner.as_bytes().replace(b"\n", b"\r")).text
    assert "plain readers" not in text
    assert "plain readers" in read(outer.as_bytes(), hidden=True).text


@pytest.mark.parametrize(
    "text", ["From: Kim\nSubject: Hi\n\nHello", "\x1b[31mred\x1b[0m", "BMW", "It says %PDF-1.4"]
)
def test_text_that_resembles_another_format_stays_text(text):
    assert read(text.encode()).text == text


def test_a_small_file_that_asks_for_much_is_refused_and_the_next_is_read():
    cells = "".join(f'<row r="{n}"><c r="XFD{n}"><v>1</v></c></row>' for n in range(2, 1000))
    assert reason(edited(saved(sheet([1])), "</sheetData>", f"{cells}</sheetData>")) == "too_large"
    assert reason(b"<div>" * 20_000, "a.html") == "too_large"
    assert reason(b"<span>" * 2_000 + b"lost", "a.html") == "too_large"
    assert read(pdf("Text.")).text == "Text."


@pytest.mark.skipif(os.name != "posix" or os.uname().sysname != "Linux", reason="a cap on memory")
def test_a_parser_cannot_outgrow_its_memory():
    with pytest.raises(Unreadable, match="too large"):
        worker.capped(bytearray, 2 * worker.MAX_MEMORY)


def test_a_parser_that_hangs_or_crashes_takes_only_its_worker_down(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(worker, "MAX_SECONDS", 0.05)
        with pytest.raises(Unreadable, match="too large"):
            worker.capped(time.sleep, 30)
    with pytest.raises(Unreadable):
        worker.capped(os._exit, 1)
    assert worker.capped(len, "abc") == 3


def test_a_file_with_bytes_changed_gives_text_or_a_reason():
    chance = random.Random(0)
    outcomes = set()
    for data in [pdf("Text.", "More."), word("A", "B"), saved(sheet(["a", 1]))] * 20:
        changed = bytearray(data)
        for _ in range(3):
            changed[chance.randrange(len(data))] = chance.randrange(256)
        try:
            outcomes.add(type(read(bytes(changed)).text))
        except Unreadable as error:
            outcomes.add(error.reason)
    assert {str, "damaged"} <= outcomes
