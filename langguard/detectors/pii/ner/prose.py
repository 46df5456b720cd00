"""Splits a text into the sentences that a language model should read: no code, links or markup."""

import re
from collections.abc import Iterator

_FENCE = re.compile(r"^[ \t>]{0,12}(?:```|~~~)(.*)$", re.MULTILINE)
_DATA_FENCES = frozenset({"text", "txt", "plaintext", "markdown", "md", "csv", "json", "email"})
_NOT_PROSE = re.compile(
    r"`[^`\n]{1,200}`|https?://[^\s)\"'<]+|</?[A-Za-z][^<>\n]{0,80}>|\\\(.{1,200}?\\\)|[*#|]+"
    r"|(?<![!-~])[!-~]{60,}"
)
_CODE_LINE = re.compile(
    r"^[ \t]*+(?:(?:def|class|import|return|const|let|var|public|private|function"
    r"|from \S+ import) .*[(=:;{.].*|import \w+(?: as \w+)?|[\w.\[\]]++ ?[-+:]?= .*"
    r"|[\w.]++\(.*|.*(?:\);|\) ?\{)[ \t]*"
    r"|(?://|>>>|\$) .*)$",
    re.MULTILINE,
)
# Bounded, because the model's memory grows with the length of what it reads.
_SENTENCE = re.compile(
    r"\S(?:[^\n。！？]{0,500}?(?:(?<=[a-z]{4})[.!?](?= [^a-z])|[。！？]|$)"
    r"|[^\n]{0,500}(?= )|[^\n]{0,500})",
    re.MULTILINE,
)


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def without_code(text: str) -> tuple[str, str]:
    """The text with its code blanked, at the same offsets, and the code itself."""
    prose: list[str] = []
    code, position = [], 0
    fences = _FENCE.finditer(text)
    for opening in fences:
        closing = next(fences, None)
        if opening[1].strip().lower() not in _DATA_FENCES:
            end = closing.end() if closing else len(text)
            prose += text[position : opening.start()], " " * (end - opening.start())
            code.append(text[opening.end() : end])
            position = end
    rest = "".join([*prose, text[position:]])
    code += _CODE_LINE.findall(rest)
    return _NOT_PROSE.sub(_blank, _CODE_LINE.sub(_blank, rest)), "\n".join(code)


def sentences(prose: str) -> Iterator[tuple[int, str]]:
    for match in _SENTENCE.finditer(prose):
        yield match.start(), match[0].rstrip()
