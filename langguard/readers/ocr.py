"""Find the words in a picture, with the `ocr` extra."""

import os
import threading
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from langguard.readers.contents import Box, Contents, Gap

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PICTURES = 50
"""For one file. A tall picture counts once for each strip."""

# A long screenshot is read in strips, since its words would not survive being scaled to fit.
_STRIP = 2_000
_OVERLAP = 150
_LONGEST_SIDE = 2_600
_SURE = 0.85
_LEGIBLE = 0.5
_engine_lock = threading.Lock()


class Grey(NamedTuple):
    """A page as it was drawn, with one byte for each pixel."""

    pixels: bytes
    width: int
    height: int
    stride: int


class _Line(NamedTuple):
    text: str
    box: Box
    boxes: list[Box | None]
    """One for each character."""


@cache
def is_installed() -> bool:
    return find_spec("rapidocr") is not None


class Budget:
    """How many more pictures may be read for one file. Without OCR, none."""

    def __init__(self) -> None:
        self.pictures = MAX_PICTURES if is_installed() else 0

    def gap(self, explanation: str) -> Gap:
        """For scans that were not read. Too many of them must not be a way around OCR."""
        if is_installed():
            return Gap("too_large", f"{explanation} (the limit is {MAX_PICTURES})")
        return Gap("scan", explanation)

    def read_grey(self, page: Grey) -> str:
        from PIL import Image

        size = page.width, page.height
        return self.read(Image.frombytes("L", size, page.pixels, "raw", "L", page.stride)).text

    def read(self, picture: "Image") -> Contents:
        """The picture's words in reading order, and where each character stands."""
        picture = picture.convert("RGB")
        lines: list[_Line] = []
        gaps: tuple[Gap, ...] = ()
        step = max(_STRIP, picture.width)
        for top in range(0, picture.height, step):
            if self.pictures <= 0:
                gaps = (self.gap("not all of its pictures were read"),)
                break
            self.pictures -= 1
            found = _lines(picture, max(0, top - _OVERLAP), top + step + _OVERLAP)
            lines += [line for line in found if top <= _middle(line.box) < top + step]
        text = ""
        boxes: list[Box | None] = []
        for separator, line in _in_reading_order(lines):
            text += separator + line.text
            boxes += [None] * len(separator) + line.boxes
        return Contents("picture", (text,), gaps, tuple(boxes))


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    threads = int(os.environ.get("OMP_NUM_THREADS") or -1)
    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.max_side_len": _LONGEST_SIDE,
            "Global.text_score": 0,
            "Global.return_word_box": True,
            "Global.return_single_char_box": True,
            "EngineConfig.onnxruntime.intra_op_num_threads": threads,
        }
    )


def _lines(picture: "Image", top: int, bottom: int) -> Iterator[_Line]:
    from PIL import ImageOps

    strip = picture.crop((0, top, picture.width, min(bottom, picture.height)))
    # The engine enlarges a picture to suit its short side, which would make a thin one huge.
    side = max(strip.size) // 4
    margins = 0, 0, max(0, side - strip.width), max(0, side - strip.height)
    strip = ImageOps.expand(strip, margins, "white")
    with _engine_lock:
        found = _engine()(strip, use_cls=False)
        # The engine can turn lines over, but it also does so to some that are upright.
        if _certainty(found) < _SURE:
            found = max(found, _engine()(strip, use_cls=True), key=_certainty)
    if not getattr(found, "txts", None):
        return
    is_placed = len(found.word_results) == len(found.txts)
    for index, (text, corners) in enumerate(zip(found.txts, found.boxes, strict=True)):
        box = _around(corners, top)
        characters = found.word_results[index] if is_placed else ()
        if found.scores[index] >= _LEGIBLE:
            yield _Line(text, box, _character_boxes(text, box, characters, top))


def _certainty(found: Any) -> float:
    scores = getattr(found, "scores", None)
    return float(sum(scores) / len(scores)) if scores else 1


def _character_boxes(text: str, line: Box, characters: Any, top: int) -> list[Box | None]:
    """Where the engine has lost count, each character gets the box of its whole line."""
    placed = [_around(corners, top) for letter, _, corners in characters if letter.strip()]
    if len(placed) != len("".join(text.split())):
        return [line] * len(text)
    remaining = iter(placed)
    return [None if letter.isspace() else next(remaining) for letter in text]


def _around(corners: Any, top: int) -> Box:
    xs = [round(float(x)) for x, _ in corners]
    ys = [round(float(y)) + top for _, y in corners]
    return min(xs), min(ys), max(xs), max(ys)


def _middle(box: Box) -> float:
    return (box[1] + box[3]) / 2


def _in_reading_order(lines: list[_Line]) -> Iterator[tuple[str, _Line]]:
    """Lines at one height form a row, so that a value stays beside its label."""
    rows: list[list[_Line]] = []
    for line in sorted(lines, key=lambda line: _middle(line.box)):
        if (
            rows
            and line.box[1] < _middle(rows[-1][0].box)
            and _middle(line.box) < rows[-1][0].box[3]
        ):
            rows[-1].append(line)
        else:
            rows.append([line])
    for number, row in enumerate(rows):
        for place, line in enumerate(sorted(row, key=lambda line: line.box)):
            yield " " if place else "\n" if number else "", line
