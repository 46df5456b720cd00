"""Cut a value into the parts that each get a placeholder, so that a model can rearrange them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_CREDENTIAL = re.compile(
    r"(?:\A|_)(?:KEY|TOKEN|SECRET|PASSWORD|WEBHOOK|JWT|CARD|IBAN|BANK|CRYPTO|SSN|ITIN|NINO|NHS|NIF"
    r"|NIE|PASSPORT|DRIVER|AADHAAR|PAN|TFN|MEDICARE|PESEL|NRIC|RRN|FISCAL"
    r"|(?:NATIONAL|RESIDENT|TAX)_ID|IDENTITY)(?:_|\Z)"
)
# A model cannot escape what it does not see, so these characters stay outside placeholders.
_IN_CREDENTIAL = re.compile(r"""(?:\\u[0-9a-fA-F]{4}|[^'"`\\$\n]|\$(?![({]))+|\\[nrt]""")
_IN_CONTACT = re.compile(r"""(?:\\u[0-9a-fA-F]{4}|[^'"`\\$;|&<>\n\r\t])+|\\[nrt]""")
# The commonest values, which need no more work than one match.
_PLAIN = re.compile(r"[\w+(][\w@.+() -]*\w")
_TWO_NAMES = re.compile(r"([^\W\d_]{2,}) ([^\W\d_]{2,})")
_WORD = re.compile(r"[^\s,]+")
_ADDRESS_LINE = re.compile(r"(?:(?!\\[nr])[^,\n\r])+|\\[nr]")
_POSTCODE = re.compile(
    r"\b(?:[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|\d{4,6}(?:-\d{4})?)\b", re.I
)
_STATE = re.compile(r"(?<!\S)[A-Z]{2,3}\s*\Z")
_UNIT = re.compile(r"(?<=\s)(?:(?:Suite|Ste|Apt|Apartment|Unit|Flat|Floor|Room)\b\.?|#) ?\w+", re.I)
_STREET_END = re.compile(
    r"\d\S* .*?\S (?:Street|St|Avenue|Ave|Road|Rd|Drive|Dr|Lane|Ln|Boulevard|Blvd|Court|Ct|Way"
    r"|Place|Pl|Terrace|Parkway)\b\.?(?: (?:[NS][EW]?|[EW]|North|South|East|West)\b)?(?= [A-Z])"
)
_BOX = re.compile(r"\bbox\s*\Z", re.I)
_NUMBER = re.compile(r"\d+")


class Part(NamedTuple):
    start: int
    end: int
    kind: str
    """What its placeholder is called."""


@lru_cache(1_000)
def is_credential(entity: str) -> bool:
    """Secrets, cards, bank accounts and identity numbers. All else is a contact detail."""
    return _CREDENTIAL.search(entity) is not None


def parts_of(entity: str, value: str) -> list[Part]:
    """The stretches of `value` to hide. What lies between them is punctuation, or too little."""
    if entity == "PRIVATE_KEY":
        return [Part(0, len(value), entity)]
    split = _SPLITTERS.get(entity)
    if split is None and _PLAIN.fullmatch(value):
        return [Part(0, len(value), entity)]
    if entity == "PERSON" and (words := _TWO_NAMES.fullmatch(value)):
        return [Part(*words.span(1), "FIRST_NAME"), Part(*words.span(2), "LAST_NAME")]
    parts = (split and split(value)) or [Part(0, len(value), entity)]
    if len(parts) == 1 and entity != "DATE_OF_BIRTH":
        parts = [parts[0]._replace(kind=entity)]
    pieces = [piece for part in parts for piece in _without_syntax(entity, value, part)]
    return pieces or [Part(0, len(value), entity)]


def _without_syntax(entity: str, value: str, part: Part) -> Iterator[Part]:
    pattern = _IN_CREDENTIAL if is_credential(entity) else _IN_CONTACT
    for match in pattern.finditer(value, part.start, part.end):
        piece = match[0]
        is_initial = entity == "PERSON" and len(piece.strip(" .")) == 1 and piece.isascii()
        if not (is_initial or _is_line_break(piece)) and any(map(str.isalnum, piece)):
            yield _trimmed(value, Part(*match.span(), part.kind))


def _is_line_break(piece: str) -> bool:
    return len(piece) == 2 and piece[0] == "\\"


def _trimmed(value: str, part: Part) -> Part:
    piece = value[part.start : part.end]
    start = part.start + len(piece) - len(piece.lstrip())
    return Part(start, start + len(piece.strip()), part.kind)


def _name(value: str) -> list[Part]:
    words = list(_WORD.finditer(value))
    if len(words) < 2:
        return []
    if "," in value[words[0].end() : words[1].start()]:  # Rossi, Yusuf
        kinds = ["LAST_NAME", "FIRST_NAME", *["MIDDLE_NAME"] * (len(words) - 2)]
        return [Part(*word.span(), kind) for word, kind in zip(words, kinds, strict=True)]
    last = len(words) - 1
    while last > 1 and words[last - 1][0].islower() and not words[0][0].islower():  # van der Berg
        last -= 1
    return [
        Part(*words[0].span(), "FIRST_NAME"),
        *(Part(*word.span(), "MIDDLE_NAME") for word in words[1:last]),
        Part(words[last].start(), words[-1].end(), "LAST_NAME"),
    ]


def _address(value: str) -> list[Part]:
    parts: list[Part] = []
    for line in _ADDRESS_LINE.finditer(value):
        if not _is_line_break(line[0]):
            parts += _address_line(value, *line.span(), is_first=not parts)
    trimmed = (_trimmed(value, part) for part in parts)
    return [part for part in trimmed if part.start < part.end]


def _address_line(value: str, start: int, end: int, *, is_first: bool) -> list[Part]:
    for postcode in _POSTCODE.finditer(value, start, end):
        before = value[start : postcode.start()]
        after = value[postcode.end() : end]
        is_house_number = is_first and not (_NUMBER.search(before) and not after.strip())
        if postcode[0].isdigit() and (is_house_number or _BOX.search(before)):
            continue
        if _UNIT.search(f" {before}{postcode[0]}", max(0, len(before) - 12)):
            continue
        state = _STATE.search(before)  # it stays, since it says little and tools ask for it
        cut = start + state.start() if state else postcode.start()
        return [
            *_address_line(value, start, cut, is_first=is_first),
            Part(*postcode.span(), "POSTCODE"),
            Part(postcode.end(), end, "CITY"),
        ]
    if (unit := _UNIT.search(value, start, end)) and value[start : unit.start()].strip():
        before_unit = _address_line(value, start, unit.start(), is_first=is_first)
        return [*before_unit, Part(*unit.span(), "UNIT"), Part(unit.end(), end, "CITY")]
    if street := _STREET_END.search(value, start, end):
        return [Part(start, street.end(), "STREET"), Part(street.end(), end, "CITY")]
    if _UNIT.fullmatch(f" {value[start:end].strip()}", 1):
        return [Part(start, end, "UNIT")]
    is_street = is_first or _NUMBER.search(value, start, end)
    return [Part(start, end, "STREET" if is_street else "CITY")]


def _birth_date(value: str) -> list[Part]:
    """Hide the parts that every format writes alike. A month's name, or a lone digit, stays."""
    numbers = list(_NUMBER.finditer(value))
    years = [each for each in numbers if len(each[0]) == 4]
    others = [each for each in numbers if len(each[0]) < 3]
    if len(years) != 1 or len(others) != len(numbers) - 1 or len(others) not in (1, 2):
        return []
    if len(others) == 1:
        kinds = ["BIRTH_DAY"]
    elif years[0] is numbers[0] or int(others[1][0]) > 12:
        kinds = ["BIRTH_MONTH", "BIRTH_DAY"]
    elif int(others[0][0]) > 12:
        kinds = ["BIRTH_DAY", "BIRTH_MONTH"]
    else:
        kinds = ["BIRTH_DAY_OR_MONTH"] * 2
    named = zip(others, kinds, strict=True)
    parts = [Part(*each.span(), kind) for each, kind in named if len(each[0]) == 2]
    return sorted([Part(*years[0].span(), "BIRTH_YEAR"), *parts])


_SPLITTERS = {"PERSON": _name, "LOCATION": _address, "DATE_OF_BIRTH": _birth_date}
