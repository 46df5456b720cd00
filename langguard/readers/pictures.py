"""Read the words in a picture."""

import re

from langguard.readers.contents import Contents, Unreadable

_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*", re.DOTALL
)


def is_picture(data: bytes) -> bool:
    return bool(_SIGNATURE.match(data))


def read_picture(data: bytes) -> Contents:
    raise Unreadable("picture")
