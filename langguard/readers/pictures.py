"""Read the words in a picture, and black some of them out."""

import io
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate, groupby
from typing import TYPE_CHECKING

from langguard.readers import ocr
from langguard.readers.contents import Box, Contents, Gap, Unreadable, require_at_most

if TYPE_CHECKING:
    from PIL.Image import Image

_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*", re.DOTALL
)
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_MAX_PIXELS = 64_000_000
_TOKEN = re.compile(r"[A-Za-z0-9_]+|.", re.DOTALL)
# Both black and white letters show on it, where a picture is transparent.
_BACKDROP = (170, 170, 170, 255)
# In heights of the line. The engine places a character only roughly.
_MARGIN = 0.3
_COVERED = "****"


def is_picture(data: bytes) -> bool:
    return bool(_SIGNATURE.match(data))


def read_picture(data: bytes, budget: ocr.Budget) -> Contents:
    if not ocr.is_installed():
        raise Unreadable("picture")
    from PIL import Image

    picture, _, is_animated = _opened(data)
    if picture.mode == "RGBA":
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, _BACKDROP), picture)
    contents = budget.read(picture)
    frames = (Gap("picture", "only its first frame was read"),) if is_animated else ()
    return contents._replace(gaps=contents.gaps + frames)


def _opened(data: bytes) -> tuple["Image", str, bool]:
    """The first frame, upright; its format; and whether others follow."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as file:
            require_at_most(file.width * file.height, _MAX_PIXELS, "pixels")
            kind = "JPEG" if file.format == "MPO" else str(file.format)  # a phone's photograph
            mode = "RGBA" if file.has_transparency_data else "RGB"
            picture = ImageOps.exif_transpose(file).convert(mode)
            picture.info = {}
            return picture, kind, kind != "JPEG" and getattr(file, "is_animated", False)
    except Unreadable:
        raise
    except Image.DecompressionBombError:
        raise Unreadable("too_large", f"over the limit of {_MAX_PIXELS:,} pixels") from None
    except Exception:  # a decoder can raise anything
        raise Unreadable("picture") from None


def covering(contents: Contents, guarded: str) -> tuple[list[Box], Contents]:
    """Where the picture shows words that `guarded` no longer has, and what it says without them."""
    old = contents.text
    covers: list[Box] = []
    text = ""
    boxes: list[Box | None] = []
    done = 0
    for start, end in _changes(old, guarded):
        if found := list(_cover(contents, start, end)):
            covers += found
            text += old[done:start] + _COVERED
            boxes += [*contents.boxes[done:start], *[None] * len(_COVERED)]
            done = end
    rest = contents._replace(pages=(text + old[done:],), boxes=(*boxes, *contents.boxes[done:]))
    return covers, rest


def _changes(old: str, new: str) -> Iterator[tuple[int, int]]:
    """Lines are compared one by one if they can be, so that similar rows are not confused."""
    pairs = [(old, new)]
    if old.count("\n") == new.count("\n"):
        pairs = list(zip(old.split("\n"), new.split("\n"), strict=True))
    offset = 0
    for before, after in pairs:
        tokens = _TOKEN.findall(before)
        starts = list(accumulate(map(len, tokens), initial=offset))
        edits = SequenceMatcher(None, tokens, _TOKEN.findall(after), autojunk=False).get_opcodes()
        yield from ((starts[i], starts[j]) for kind, i, j, _, _ in edits if kind != "equal")
        offset += len(before) + 1


def _cover(contents: Contents, start: int, end: int) -> Iterator[Box]:
    """One box for each line of a span."""
    indexes = range(start, end)
    text = contents.text
    for _, line in groupby(indexes, lambda index: text[index] == "\n"):
        if boxes := [box for index in line if (box := contents.boxes[index])]:
            lefts, tops, rights, bottoms = zip(*boxes, strict=True)
            margin = round(_MARGIN * (boxes[0][3] - boxes[0][1]))
            yield min(lefts) - margin, min(tops), max(rights) + margin, max(bottoms)


def blacked_out(data: bytes, boxes: list[Box]) -> bytes:
    """The picture in its own format, without its metadata."""
    from PIL import ImageDraw

    picture, kind, _ = _opened(data)
    draw = ImageDraw.Draw(picture)
    for box in boxes:
        draw.rectangle(box, fill="black")
    picture.save(
        file := io.BytesIO(), kind, **({"quality": 90} if kind in ("JPEG", "WEBP") else {})
    )
    return file.getvalue()
