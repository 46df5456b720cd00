"""Names and addresses that a record's layout gives away: a field's key, or the cells of a row.

The word lists that judge a name come with the tagger, so they are imported only when needed.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

from langguard.detectors.pii.rules import HAN, LABELLED, LETTER, SHAPED, Rule
from langguard.findings import Finding

# Keys of fields and columns. A space stands for any gap or none.
NAME_KEYS = (
    "(?:first|last|given|family|middle|maiden|full|legal|customer|client|patient|employee|passenger"
    "|guest|contact|recipient|student|member|(?:card|account)? holder) name|surname|forename"
    "|[fl]name|(?:客户|员工|患者|学生)?姓名|收件人|收货人|联系人"
)
ANY_NAME_KEYS = (
    "name|customer|client|patient|employee|guest|contact|owner|user|assignee|客户|顾客|员工|患者"
)
STREET_KEYS = (
    "(?:(?:street|home|billing|shipping|mailing|delivery) )?address(?: (?:line )?[12])?|street"
    "|addr[12]|(?:收货|家庭)?[住地]址"
)
ROLE = (
    "cashier|server|waiter|waitress|bartender|barista|clerk|teller|driver|courier|technician|agent"
    "|engineer|mechanic|stylist|therapist|nurse|physician|pharmacist|dentist|adviser|advisor|rep"
    "|associate|representative|salesperson|operator|attendant|supervisor|inspector|instructor|tutor"
    "|customer|client|guest|passenger|patient|tenant|landlord|insured|policyholder|claimant|payee"
    "|applicant|beneficiary|borrower|payer|holder|employee|student|member|buyer|seller|recipient"
    "|assignee|witness|guardian|spouse|attn"
)
DONE_BY = (
    "served|helped|assisted|prepared|packed|checked|approved|reviewed|received|signed|sold"
    "|delivered|handled|requested|submitted|ordered|booked|inspected|issued|entered|collected"
)
_STEP = f"{DONE_BY}|bill|ship|assigned"
ON_A_FORM = rf"\b(?:{ROLE.title()}|{ROLE.upper()}|(?:{_STEP.title()}|{_STEP.upper()}) (?i:by|to))"
"""A label with no colon, such as `Cashier` or `Sold to`. Its capital sets it apart from prose."""

_CAPITALISED = f"[A-ZÀ-ÞŁŠŽ][{LETTER}]*(?:['’-][{LETTER}]+)?"
_OPENS_CELL = r"""(?:[(\[]'|\["|, ?'|\d, ?"|[,|\t])"""
UNFINISHED = (
    rf"""{_CAPITALISED}(?:['"](?:, ?['"]?)?|[,\t]| ?\| ?)""",
    rf"""(?:['",|\t]|\| )(?:(?:{_CAPITALISED}\.? ){{1,3}}|[{HAN}]{{1,4}})""",
)

_STREET = re.compile(
    rf"""(?: \d+[A-Za-z]?(?:[/-]\d+)?,?[ ][{LETTER}\d]+[{LETTER}]\.?(?:[ ,]|\Z)
           | [{LETTER} .'-]{{3,}}[ ]\#?\d+[A-Za-z]?\b
           | [{HAN}]{{2}}.*(?:\d|[路街巷村号])
         ).*""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""(?:[^"'\\\n<]|(?<=\w)'(?=\w)){1,100}(?=["'])""")
_ONE_WORD = re.compile(_CAPITALISED)
_TWO_WORDS = re.compile(rf"{_CAPITALISED}(?: [A-Z]\.)? {_CAPITALISED}")
_LETTERS_TO_END = re.compile(rf"[{LETTER}{HAN}].*")


def any_gap(keys: str) -> str:
    return keys.replace(" ", "[ _-]?")


def is_name(value: str) -> bool:
    from langguard.detectors.pii.tagger import names

    return names.is_plausible(value)


def is_full_name(value: str) -> bool:
    from langguard.detectors.pii.tagger import names

    return names.is_full_name(value)


def is_contact_name(value: str) -> bool:
    from langguard.detectors.pii.tagger import names

    return names.is_full_name(value) or names.is_unlisted(value)


def is_street(value: str) -> bool:
    return len(value) <= 200 and bool(_STREET.fullmatch(value))


def _read_field(
    entity: str, fits: Callable[[str], bool], text: str, start: int, end: int
) -> Iterator[Finding]:
    if (value := _QUOTED.match(text, end - 1)) and fits(value[0]):
        yield Finding(*value.span(), entity, LABELLED)


def _field(entity: str, keys: str, fits: Callable[[str], bool]) -> Rule:
    """A quoted value in JSON, YAML or a Python object."""
    candidate = rf"""(?:\b|[_"'])(?i:{any_gap(keys)})["']? ?[:=] ?["'][{LETTER}{HAN}0-9]"""
    reach = r"""(?:[^"'\n]|'\w){0,100}'?"""
    return Rule((entity,), candidate, reach, partial(_read_field, entity, fits), longest_label=48)


def _read_form(text: str, start: int, end: int) -> Iterator[Finding]:
    """A name between two labels on one line: `Sold To Dana Whitlock Date 4/5/21`."""
    if (value := _TWO_WORDS.match(text, end - 1)) and is_full_name(value[0]):
        yield Finding(*value.span(), "PERSON", LABELLED)


def _read_cell(text: str, start: int, end: int) -> Iterator[Finding]:
    """A whole name in one cell: `(7, 'Dana Whitlock')` or `7,Dana Whitlock,Leeds`."""
    value = _LETTERS_TO_END.search(text, start, end)
    if value and text[end : end + 1] in "'\",|\t\r\n" and is_full_name(value[0]):
        yield Finding(*value.span(), "PERSON", SHAPED)


def _read_neighbours(text: str, start: int, end: int) -> Iterator[Finding]:
    """A first name and a surname in cells of their own: `('Dana', 'Whitlock')`."""
    from langguard.detectors.pii.tagger import names

    cells = [word for word in _ONE_WORD.finditer(text, start, end) if _fills_its_cell(word)]
    if len(cells) > 2 and all(names.is_given_name(cell[0]) for cell in cells):
        return  # a list of first names, as in a programming exercise
    taken = start
    for left, right in pairwise(cells):
        if left.start() < taken or right.start() - left.end() > len("', '"):
            continue
        if names.is_pair(left[0], right[0]) or names.is_pair(right[0], left[0]):
            yield Finding(*left.span(), "PERSON", SHAPED)
            yield Finding(*right.span(), "PERSON", SHAPED)
            taken = right.end()


def _fills_its_cell(word: re.Match[str]) -> bool:
    """False for one word of a longer cell, and for a code in capitals."""
    before = word.string[max(0, word.start() - 2) : word.start()]
    after = word.string[word.end() : word.end() + 2]
    starts_cell = before == "| " or not (before[-1:].isalnum() or before.endswith(" "))
    return starts_cell and (after == " |" or not after.startswith(" ")) and not word[0].isupper()


RULES = (
    _field("PERSON", NAME_KEYS, is_name),
    _field("PERSON", ANY_NAME_KEYS, is_full_name),
    _field("LOCATION", STREET_KEYS, is_street),
    Rule(
        ("PERSON",),
        f"{ON_A_FORM}:? {{1,4}}[A-Z]",
        r"[\w'’-]*(?: [A-Z]\.)?(?: [\w'’-]*)?",
        _read_form,
        longest_label=24,
    ),
    Rule(
        ("PERSON",),
        rf"{_OPENS_CELL}(?:{_CAPITALISED}(?:\.? {_CAPITALISED}){{1,3}}|[{HAN}]{{2,4}})",
        r"\.? ?",
        _read_cell,
        longest_label=4,
    ),
    Rule(
        ("PERSON",),
        rf"""{_CAPITALISED}(?:(?:['"], ?['"]|[,\t]| ?\| ?){_CAPITALISED})+""",
        " ?",
        _read_neighbours,
    ),
)
