"""Write out Excel's numbers under a mask such as `000-00-0000`, which the library garbles."""

import io
import operator
import re
import zipfile
from html import escape
from xml.etree.ElementTree import ParseError, fromstring

_STYLES = "xl/styles.xml"
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|.')
# Decimals, thousands, fractions, percentages, dates and text are left to the library.
_OTHER_FORMAT = re.compile("[.,/?%@A-Za-z]")
_CONDITION = re.compile(r"\[([<>]=?|<>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_DIGITS = ("0", "#")
_NUMBER_CELL = re.compile(
    rb"""<(?P<prefix>(?:\w+:)?)c(?P<attributes>\s[^<>]*)(?<!/)>\s*
         (?:<(?P=prefix)f\b[^<>]*(?:/>|>[^<]*</(?P=prefix)f>)\s*)?
         <(?P=prefix)v>(?P<value>-?\d{1,20}(?:\.\d+)?(?:[Ee][+-]?\d\d?)?)</(?P=prefix)v>""",
    re.VERBOSE,
)
_STYLE = re.compile(rb"""\ss=["'](\d{1,9})""")
_TYPE = re.compile(rb"""\st=["'](\w+)["']""")

_Sections = list[list[str]]
"""The tokens of each part of a format, between its semicolons."""


def with_masks_applied(data: bytes) -> bytes:
    """An `.xlsx` file in which each masked number is the text that Excel shows."""
    package = zipfile.ZipFile(io.BytesIO(data))
    if not (masks := _masks(package)):
        return data
    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in package.namelist():
            part = package.read(name)
            if name.startswith("xl/worksheets/"):
                part = _NUMBER_CELL.sub(lambda cell: _as_text(cell, masks), part)
            copy.writestr(name, part)
    return file.getvalue()


def _masks(package: zipfile.ZipFile) -> dict[int, _Sections]:
    """By the number of the cell style that has it."""
    try:
        styles = fromstring(package.read(_STYLES))
    except (KeyError, ParseError):
        return {}
    formats = {
        found.get("numFmtId"): sections
        for found in styles.iterfind("{*}numFmts/{*}numFmt")
        if any(map(_is_mask, sections := _sections(found.get("formatCode", ""))))
    }
    used = (style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {index: formats[key] for index, key in enumerate(used) if key in formats}


def _sections(code: str) -> _Sections:
    sections: _Sections = [[]]
    for token in _TOKEN.findall(code[:255]):  # Excel's limit
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _is_mask(tokens: list[str]) -> bool:
    """Whether it pads a whole number with zeros, or puts something between its digits."""
    outline = "".join(token if len(token) == 1 else "-" for token in tokens)
    return not _OTHER_FORMAT.search(outline) and bool(re.search("0[0#]|[0#][^0#]+[0#]", outline))


def _as_text(cell: re.Match[bytes], masks: dict[int, _Sections]) -> bytes:
    style, kind = _STYLE.search(cell["attributes"]), _TYPE.search(cell["attributes"])
    sections = masks.get(int(style[1]) if style else 0)
    if not sections or (kind and kind[1] != b"n"):
        return cell[0]
    number = float(cell["value"])
    sign, tokens = _section_for(number, sections)
    if not _is_mask(tokens):
        return cell[0]
    text = escape(sign + _filled(tokens, int(abs(number) + 0.5))).encode()
    prefix, attributes = cell["prefix"], _TYPE.sub(b"", cell["attributes"])
    return b'<%bc%b t="str"><%bv>%b</%bv>' % (prefix, attributes, prefix, text, prefix)


def _section_for(number: float, sections: _Sections) -> tuple[str, list[str]]:
    """The sign to write, and the part of the format that applies."""
    sign = "-" if number < 0 else ""
    conditions = [next(filter(None, map(_CONDITION.match, tokens)), None) for tokens in sections]
    if any(conditions):
        for tokens, condition in zip(sections, conditions, strict=True):
            if not condition or _COMPARISONS[condition[1]](number, float(condition[2])):
                return sign, tokens
        return sign, []
    index = 0 if number > 0 else 1 if number < 0 else 2
    if index < len(sections) and "@" not in sections[index]:
        return "", sections[index]
    return sign, sections[0]


def _filled(tokens: list[str], number: int) -> str:
    """Digits fill the mask from the right, and its first place takes all that are left."""
    digits = str(number).lstrip("0")
    first = next(index for index, token in enumerate(tokens) if token in _DIGITS)
    parts = []
    for index, token in reversed(list(enumerate(tokens))):
        if token in _DIGITS:
            cut = 0 if index == first else -1
            parts.append(digits[cut:] or token.strip("#"))
            digits = digits[:cut]
        else:
            parts.append(_literal(token))
    return "".join(reversed(parts)).strip()


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]  # a currency, before its locale
    return {'"': token[1:-1], "\\": token[1:], "_": " ", "*": "", "[": ""}.get(token[0], token)
