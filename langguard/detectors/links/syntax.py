"""Where a renderer could see a URL.

Renderers disagree about broken Markdown, so this builds no tree. Whatever could open a URL is read
on its own, also inside code and inside another link.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FLAGS = re.ASCII | re.IGNORECASE
COMMON_TLD = "(?:com|org|net|edu|gov|io|co|ai|app|dev|me|ly|gg|cn|ru|uk|de|info|xyz|top|site)"


def _spelled(letters: str) -> str:
    """A pattern for `letters`, any of which may be written as an HTML entity."""
    spellings = (
        [c, *(f"&#(?:0*{ord(x)}|x0*{ord(x):x});?" for x in (c, c.upper()))] for c in letters
    )
    return "".join(f"(?:{'|'.join(ways)})" for ways in spellings)


_HTTP = rf"{_spelled('http')}{_spelled('s')}?\\?(?:{_spelled(':')}|&colon;)"
_HOST = r"(?:[a-z0-9-]++\.)++"
_OPENER = re.compile(
    rf"""
    (?=[!\]<h&]|(?<![a-z0-9])[a-z0-9/])  # Only saves time.
    (?:(?P<image>!\[) | (?P<inline>\](?=\()) | (?P<reference>\]:)
    | (?P<autolink><(?=[a-z][a-z0-9+.-]++:/|(?:javascript|vbscript|data|tel|sms|xmpp):))
    | (?P<bare>(?:{_HTTP.replace("#", "[#]")})(?=[/\\&]|[\w-]++\.\w))
    | (?<![a-z0-9])(?:
          (?P<attribute>(?:src(?:set)?|href|(?:form)?action|poster|background)(?=\s*+(?:=|\Z)))
        | (?P<css>url\()
        | (?P<other>(?:ftp|ws)s?://|mailto:(?=[\w%])|(?<!/)www\.(?=[^\s.]))
        | (?P<schemeless>(?<![/.-])(?:
              (?<!:)//{_HOST}(?:{COMMON_TLD}\b|\w++[/:?])
            | {_HOST}(?:(?-i:{COMMON_TLD})/|[a-z]{{2,}}+(?:/[\w/.-]{{0,64}})?\?\w+=)
          ))
      ))
    """,
    _FLAGS | re.VERBOSE,
)

_SKIP = r"[\s>]*+"  # A destination may follow on the next line, also in a block quote.
_POINTED = r"<(?P<pointed>(?:\\.|[^<>\n])*+)>?"
_QUOTED = r""""(?P<double>[^"]*+)"?|'(?P<single>[^']*+)'?"""
_MAX_TITLE = 200
_INLINE = (
    rf"\]\({_SKIP}(?:{_POINTED}|"
    r"""(?P<plain>(?:\\\S|[^\s()]|\([^\s()]*+\)|[ \t]++(?=[^\s"'()]))*+(?:\(\S*+)?))"""
    rf"""(?P<close>\s{{0,8}}(?:["'][^\n)]{{0,{_MAX_TITLE}}})?\))?"""
)
_CONSTRUCTS = {
    kind: re.compile(pattern, _FLAGS)
    for kind, pattern in {
        "image": rf"!\[[^\[\]\n]{{0,{_MAX_TITLE}}}+(?:{_INLINE})?",
        "inline": _INLINE,
        "reference": rf"\]:{_SKIP}(?:{_POINTED}|(?P<plain>\S*+))",
        "autolink": r"<(?P<plain>[^\s<>]*+)>?",
        "attribute": rf"\w++\s*+(?:=\s*+(?:{_QUOTED}|(?P<plain>[^\s>]*+)))?",
        "css": rf"url\(\s*+(?:{_QUOTED}|(?P<plain>[^\s)]*+))",
    }.items()
}

# Chinese has no spaces, so it ends a bare URL unless it follows a separator: `/wiki/北京`.
_BARE = re.compile(
    r"(?:[!#-&*-;=?-Z^-_a-~]|\\(?![nrt\"'])|\([!-'*-;=?-~]*+\)|(?<=//)\[[\da-f:]++\]"
    r"|[^\W\x00-\x7f\u2e80-\U0003ffff]|(?<=[/=?#&_@-])[^\W\x00-\x7f]++)*+"
)
_CHINESE_LABEL = re.compile(r"\w++://[^\x00-\x7f][\w-]*+\.")
_MAX_TAIL = 200
_TAIL = re.compile(rf"[^\s</]{{0,{_MAX_TAIL}}}+/?", re.ASCII)
_CLOSERS = dict(zip("([\"'`（“「", ")]\"'`）”」", strict=True))


class Link(NamedTuple):
    url: str
    start: int
    end: int
    """`text[start:end]` is what goes if the link is removed."""
    reach: int
    """Text from here on has no say in it."""
    image: bool = False
    tail: str = ""
    """What touches a bare URL's end. Some renderers take it as part of the URL."""
    enclosed: bool = False
    bare: bool = False
    clickable: bool = False
    """Written as only a link is, so that even an unknown scheme may open an app."""


def openers(text: str) -> Iterator[re.Match[str]]:
    return _OPENER.finditer(text)


def read(opener: re.Match[str]) -> Link:
    kind, text = str(opener.lastgroup), opener.string
    if kind not in _CONSTRUCTS:
        return _read_bare(text, opener.start())
    match = _CONSTRUCTS[kind].match(text, opener.start())
    assert match is not None
    groups = match.groupdict()
    group = next((name for name, value in groups.items() if value is not None), None)
    if group is None:
        return Link("", match.end(), match.end(), match.end() + 2)
    start, end = match.span(group)
    reach = match.end() + 1
    if groups.get("close"):
        start, end, reach = match.start() + (kind == "inline"), match.end(), match.end()
    elif "close" in groups:
        reach += _MAX_TITLE + 16
    elif kind == "autolink":
        start, end = match.span()
    clickable = bool(groups.get("close")) or match[0][:5].lower() == "href="
    return Link(match[group], start, end, reach, image=kind == "image", clickable=clickable)


def _read_bare(text: str, start: int) -> Link:
    body = _BARE.match(text, start)
    assert body is not None
    url = body[0].rstrip(".,:;!?*_~|")
    tail = _TAIL.match(text, body.end())
    assert tail is not None
    if tail[0][:1].isalpha() and _CHINESE_LABEL.fullmatch(body[0]):
        url = body[0]  # The dot is part of a host, as in `https://例子.中国`.
    enclosed = start > 0 and tail[0][:1] == _CLOSERS.get(text[start - 1])
    return Link(url, start, start + len(url), tail.end() + 1, False, tail[0], enclosed, bare=True)
