"""What is known about a span. In a marked text, it stands between a label's mark and `END`."""

import re
from enum import Enum

from langguard.detectors.pii.tagger.spans import ADDRESS, NOTHING, PERSON, PLACE

END = "\ue0ff"
MARKS = re.compile("[\ue000-\ue0ff]")
SPAN = re.compile(f"([\ue000-\ue0fe])([^{END}]*){END}")


class Label(Enum):
    """The classes that a span may have, and whether a person there is private."""

    NOTHING = (NOTHING,), False
    PRIVATE = (PERSON,), True
    PUBLIC = (PERSON,), False
    SOMEONE = (PERSON,), None
    PLACE = (PLACE,), False
    ADDRESS = (ADDRESS,), None
    NOT_PRIVATE = (NOTHING, PERSON, PLACE), False
    UNKNOWN = (NOTHING, PERSON, PLACE, ADDRESS), None

    def __init__(self, classes: tuple[int, ...], private: bool | None) -> None:
        self.classes, self.private = classes, private
        self.mark = chr(0xE000 + len(type(self).__members__))

    def __call__(self, text: str) -> str:
        return f"{self.mark}{MARKS.sub('', text)}{END}"
