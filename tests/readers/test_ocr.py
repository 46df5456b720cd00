"""With the `ocr` extra, the words in pictures and scans are guarded."""

import base64
import io

import pytest
from langchain_core.messages import HumanMessage
from PIL import Image

from langguard import InputGuard
from langguard.guardrails import PII
from langguard.readers import Contents, ocr, read
from langguard.readers.pictures import blacked_out, covering
from tests.support.documents import SCAN, drawn, pdf, picture
from tests.support.uses import rejects

needs_ocr = pytest.mark.skipif(not ocr.is_installed(), reason="needs the ocr extra")
LINES = "Card 4111 1111 1111 1111 on file", "We open at nine"


def guarded(data, guardrail):
    url = f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"
    return InputGuard(guardrail).check(HumanMessage([{"type": "image_url", "image_url": url}]))


@needs_ocr
def test_a_finding_is_blacked_out_and_the_other_words_stay():
    (block,) = guarded(picture(*LINES, kind="JPEG"), PII()).message.content
    data = base64.b64decode(block["image_url"].removeprefix("data:image/jpeg;base64,"))
    assert Image.open(io.BytesIO(data)).format == "JPEG"
    text = read(data).text
    assert "We open at nine" in text
    assert "Card" in text
    assert "11" not in text


@needs_ocr
def test_the_words_are_judged():
    assert not guarded(picture(*LINES, kind="JPEG"), rejects("nine")).ok


@needs_ocr
def test_a_picture_that_is_upside_down_is_read():
    Image.open(io.BytesIO(picture(*LINES))).rotate(180).save(file := io.BytesIO(), "PNG")
    assert "4111 1111 1111 1111" in read(file.getvalue()).text


@needs_ocr
def test_a_line_on_the_edge_between_two_strips_is_read_once(monkeypatch):
    monkeypatch.setattr(ocr, "_STRIP", 300)
    assert read(picture("We open at nine", size=(300, 400), top=288)).text == "We open at nine"


@needs_ocr
def test_a_scanned_page_is_read(monkeypatch):
    def draw(page):
        page.setPageSize((480, 130))
        page.drawInlineImage(Image.open(io.BytesIO(picture(*LINES))), 0, 20, 480, 110)
        page.drawString(10, 5, "Scanned with ScanApp")

    contents = read(drawn(draw))
    assert contents.text.splitlines()[1:] == ["We open at nine", "Scanned with ScanApp"]
    assert not contents.gaps
    monkeypatch.setattr(ocr, "MAX_PICTURES", 0)
    assert [gap.reason for gap in read(pdf(SCAN)).gaps] == ["too_large"]


@pytest.mark.parametrize(
    ("new", "covered"),
    [
        ("to <NAME_1>\nto Lee 1", ["Kim"]),
        ("to Kim\nto <NAME_1> 1", ["Lee"]),
        ("to <ALL> 1", ["Kim", "to Lee"]),
    ],
)
def test_only_the_words_that_changed_are_covered(new, covered):
    text = "to Kim\nto Lee 1"
    boxes = tuple(None if each == "\n" else (at, 0, at + 1, 1) for at, each in enumerate(text))
    found, rest = covering(Contents("picture", (text,), (), boxes), new)
    assert [text[left:right] for left, _, right, _ in found] == covered
    assert not any(words in rest.text for words in covered)
    assert len(rest.boxes) == len(rest.text)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "GIF"])
def test_blacking_out_keeps_the_format_and_gives_the_same_bytes(kind):
    first, second = (blacked_out(picture("a", kind=kind), [(100, 10, 200, 50)]) for _ in range(2))
    assert first == second
    image = Image.open(io.BytesIO(first))
    assert image.format == kind
    assert image.convert("L").getpixel((150, 30)) < 10
