"""URLs and MAC addresses, which are found only on request."""

import re
from collections.abc import Iterator

from langguard.detectors.pii.rules import LETTER, SHAPED, Rule
from langguard.detectors.pii.validators import is_top_level_domain
from langguard.findings import Finding

_HEX = "[0-9A-Fa-f]"
_LABEL = f"[{LETTER}0-9][{LETTER}0-9-]*"
_SCHEME = "(?i:https?|ftps?|wss?)"
_PATH_CHARACTER = rf"[{LETTER}0-9_.,:;!?#$%&'()*+/=@~\[\]-]"
# A domain with no scheme, `www.` or path needs one of these endings. The others, such as `.py`,
# `.id` and `.name`, end more file names and attributes than domains.
_ENDINGS = (
    "com|org|net|edu|gov|mil|io|ai|co|dev|biz|xyz|tv|eu|us|uk|ca|au|nz|ie|de|fr|es|nl|ch|se|dk|fi"
    "|cz|gr|hu|ro|ru|ua|il|za|br|mx|cn|hk|tw|jp|kr|sg|vn"
)
UNFINISHED = (f"{_SCHEME}:/?/?", f"{_HEX}{{2}}:")

_PART = re.compile(
    rf"(?P<prefixed>{_SCHEME}://(?=[\w\[])|(?i:www)\d{{0,3}}\.(?=\w))"
    rf"|(?<![\w@/.-])(?P<domain>{_LABEL}(?:\.{_LABEL})+)",
    re.A,
)
_PORT_AND_PATH = re.compile(r"(?::\d{1,5})?(?P<path>[/?#])?")
_COMMON_ENDING = re.compile(rf"\.(?:{_ENDINGS})(?:\.[a-z]{{2}})?\Z", re.I)
_BOUNDARY = re.compile(r"[()\[\]]|'(?![A-Za-z0-9])")
_NO_DEVICE = ("0" * 12, "f" * 12)


def _read_url(text: str, start: int, end: int) -> Iterator[Finding]:
    """The candidate runs on to the next space, so it may hold several URLs."""
    while part := _PART.search(text, start, end):
        start = part.end()
        if part["prefixed"]:
            start = _end_of_path(text, start, end)
        elif _is_domain(part["domain"], text[start : start + 1]):
            rest = _PORT_AND_PATH.match(text, start, end)
            if rest:
                start = _end_of_path(text, start, end) if rest["path"] else rest.end()
        else:
            continue
        url = text[part.start() : start].rstrip(".,:;!?*")
        yield Finding(part.start(), part.start() + len(url), "URL", SHAPED)


def _is_domain(name: str, following: str) -> bool:
    if following == "/":
        return is_top_level_domain(name.rpartition(".")[2].lower())
    return following not in ("(", "_", "@") and bool(_COMMON_ENDING.search(name))


def _end_of_path(text: str, start: int, end: int) -> int:
    """A URL ends at a closing quote, or at a bracket that it did not open."""
    depth = 0
    for mark in _BOUNDARY.finditer(text, start, end):
        depth += 1 if mark[0] in "([" else -1
        if depth < 0 or mark[0] == "'":
            return mark.start()
    return end


def _read_mac_address(text: str, start: int, end: int) -> Iterator[Finding]:
    digits = re.sub("[:.-]", "", text[start:end]).lower()
    if len(digits) == 12 and digits not in _NO_DEVICE:
        yield Finding(start, end, "MAC_ADDRESS", SHAPED)


RULES = (
    Rule(
        ("URL",),
        rf"(?:{_SCHEME}://|(?i:www)\d{{0,3}}\."
        rf"|(?:{_LABEL}\.)+(?:(?i:{_ENDINGS})\b|[A-Za-z]{{2,12}}/)){_PATH_CHARACTER}*",
        "",
        _read_url,
        behind=1,
    ),
    # A longer run of pairs is a fingerprint, so the candidate takes all of it.
    Rule(
        ("MAC_ADDRESS",),
        rf"\b{_HEX}{{2}}(?:(?::{_HEX}{{2}}){{5,}}|(?:-{_HEX}{{2}}){{5,}})\b"
        rf"|\b{_HEX}{{4}}(?:\.{_HEX}{{4}}){{2,}}\b",
        f"[:.-]?{_HEX}{{0,4}}",
        _read_mac_address,
    ),
)
