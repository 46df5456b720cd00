"""What the tagger's word lists say about one word or name, for the rules around the model."""

from bisect import bisect_left
from functools import cache, reduce
from operator import and_
from zlib import crc32

from langguard.detectors.pii.tagger.model import load
from langguard.detectors.pii.tagger.units import MIXER, split

# One bit for each list, in the order of training/names/lexicon.py.
FREQUENT = 1 << 0
ORDINARY = 1 << 1
COMMON = 1 << 2
GIVEN = 1 << 3
COMMON_GIVEN = 1 << 4
SURNAME = 1 << 5
COMMON_SURNAME = 1 << 6
TOWN = 1 << 7
MAJOR_PLACE = 1 << 8
FAMOUS = 1 << 9

# The dictionary also has "john" and "mike". These are the names that people do use as words.
_ALSO_WORDS = frozenset(
    """
    amber angel april august autumn bill brandy chase christian clay crystal daisy dawn dean destiny
    diamond drew earnest ebony faith frank gene ginger grace grant guy ham hazel heather holly hope
    hunter iris ivy jade jasmine joy june kelvin lance lily mark mason max may melody misty olive
    opal pat pearl penny randy raven ray rob roman rose rosemary ruby sandy sherry summer van violet
    """.split()  # noqa: SIM905
)


@cache
def _tables() -> tuple[memoryview, memoryview]:
    lexicon = load().lexicon
    return lexicon.hashes.data, lexicon.bits.data


def listed(phrase: str) -> int:
    """The bits of the lists that hold a word or a phrase."""
    phrase = phrase.lower()
    if phrase.isascii() and phrase.isalpha():
        return _look_up(crc32(phrase.encode()))
    codes = [crc32(unit.lstrip(" ").encode(errors="replace")) for unit in split(phrase)] or [0]
    # The lists know a longer phrase by each three units in a row.
    triples = (codes[start : start + 3] for start in range(max(1, len(codes) - 2)))
    return reduce(and_, (_look_up(reduce(_join, triple)) for triple in triples))


def _join(first: int, last: int) -> int:
    """`units.joined`, for one phrase."""
    return (first * MIXER + last + 1) & 0xFFFFFFFF


def _look_up(code: int) -> int:
    hashes, bits = _tables()
    place = bisect_left(hashes, code)
    return bits[place] if place < len(hashes) and hashes[place] == code else 0


def is_everyday(word: str) -> bool:
    """Whether it is in use as an ordinary word, as "baker" and "amber" are and "john" is not."""
    lists = listed(word)
    return word.lower() in _ALSO_WORDS or bool(
        lists & (ORDINARY | COMMON) and not lists & COMMON_GIVEN
    )


def is_label(word: str) -> bool:
    """Whether a lone word in lower case is more likely a colour or a food than a name."""
    return word in _ALSO_WORDS or (
        word.islower() and is_everyday(word) and bool(listed(word) & FREQUENT)
    )


def could_be_name(word: str) -> bool:
    """False for a word that the dictionary has and no list of names, such as "Required"."""
    lists = listed(word)
    return bool(lists & (GIVEN | SURNAME)) or not lists & ORDINARY
