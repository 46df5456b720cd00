"""PEM, OpenSSH and PGP private key blocks: the only secrets that span words and lines."""

import re
from collections.abc import Iterator

from langguard.detectors.secrets.values import is_random
from langguard.findings import Finding

_LABEL = "[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
OPENING = "-----BEGIN"
HEADER = OPENING + _LABEL

# Between two lines of a key may stand armour headers, quotes, escapes or a log's prefix.
_MAX_GAP = 200
_GAP = rf"(?:(?!-----).){{0,{_MAX_GAP}}}?"
_BASE64 = "[A-Za-z0-9+/=]"
_BREAK = r"(?:\s|\\[nr]){1,16}+"
_BLOCK = re.compile(
    rf"{HEADER}(?P<lines>(?:{_BREAK}{_BASE64}{{16,}}+|{_GAP}{_BASE64}{{32,}}+)*+)"
    rf"(?:(?P<rest>{_GAP})-----END{_LABEL}"
    rf"""|{_BREAK}(?P<stub>{_BASE64}++)(?![^\r\n\\"'`.]))?""",
    re.DOTALL,
)
_PARTIAL_HEADER = re.compile(rf"{OPENING}[A-Z0-9 -]{{0,46}}\Z")
_RUN = re.compile(f"{_BASE64}+")
_REACH = _MAX_GAP + 64


def find(text: str) -> Iterator[Finding]:
    """Whole blocks, and those cut off before their END line. A header alone is no key."""
    for block in _BLOCK.finditer(text):
        short = block["rest"] or block["stub"] or ""
        runs = _RUN.findall(short.replace("\\n", " "))
        if block["lines"] or any(r.startswith("MI") or is_random(r) for r in runs):
            yield Finding(block.start(), block.end(), "PRIVATE_KEY")


def settled(text: str) -> int:
    """Where a block starts that more text could extend, or the length of the text."""
    for block in _BLOCK.finditer(text):
        if block["rest"] is None and len(text) - block.end("lines") < _REACH:
            return block.start()
    partial = _PARTIAL_HEADER.search(text)
    return partial.start() if partial else len(text)
