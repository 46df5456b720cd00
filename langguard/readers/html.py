"""Turn HTML into Markdown."""

import re
from itertools import accumulate

from langguard.readers.contents import Contents, Unreadable, require_at_most
from langguard.readers.worker import capped

_MAX_TAGS = 2_000_000
_MAX_DEPTH = 1_000
_CONTAINER = re.compile(r"<(/?)(?:div|section|article|blockquote|[uod]l|table)\b", re.IGNORECASE)
_NOT_TEXT = "title, nav, template, svg, img, script, style, noscript"
# Emphasis would put asterisks inside a card number, where no detector expects them.
_STYLING = ["b", "strong", "i", "em", "u", "mark", "span", "font"]
_MARKS = {"sup": "^", "sub": "_"}
_INVISIBLE = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden"
    r"|(?:font-size|opacity)\s*:\s*0(?:\.0+)?[a-z%]*\s*(?:[;!]|$))",
    re.IGNORECASE,
)


def read_html(html: str) -> Contents:
    return Contents("converted", (capped(as_markdown, html, hidden=False),))


def as_markdown(html: str, hidden: bool) -> str:
    """What a browser shows of `html`, or with `hidden`, also what it keeps out of sight."""
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
    from selectolax.lexbor import LexborHTMLParser

    require_at_most(html.count("<"), _MAX_TAGS, "tags")
    # The parser's time grows with the square of the depth.
    depths = accumulate(-1 if closes else 1 for closes in _CONTAINER.findall(html))
    require_at_most(max(depths, default=0), 10 * _MAX_DEPTH, "tags within one another")
    page = LexborHTMLParser(html)
    unwanted = page.css(_NOT_TEXT)
    if not hidden:
        unwanted += page.css('[hidden]:not([hidden="until-found"])')
        unwanted += [n for n in page.css("[style]") if _INVISIBLE.search(n.attrs["style"] or "")]
    for node in unwanted:
        node.decompose(recursive=False)
    for node in page.css("sup, sub"):
        if text := node.text().strip():
            node.insert_before(_raised(_MARKS[str(node.tag)], text))
            node.decompose(recursive=False)
    options = ConversionOptions(
        compact_tables=True,
        extract_metadata=False,
        hidden_content="all",
        max_depth=_MAX_DEPTH,
        preprocessing=PreprocessingOptions(enabled=False),
        strip_tags=_STYLING,
    )
    converted = convert(page.html or "", options)
    if converted.warnings:
        raise Unreadable("too_large", f"its tags are nested over {_MAX_DEPTH:,} deep")
    return (converted.content or "").strip()


def _raised(mark: str, text: str) -> str:
    """10⁶ must not read as 106. The ending of 1st is no power."""
    if text in ("st", "nd", "rd", "th", "®", "™"):
        return text
    return f"{mark}{text}" if re.fullmatch(r"[-−+]?\w+|\[.*\]", text) else f"{mark}({text})"
