"""Split an answer into the sentences that assert something."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from langguard.detectors.grounding.citations import CITATION

FENCE = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```|\Z)", re.MULTILINE | re.DOTALL)
_ABBREVIATIONS = "Mr Ms Dr St Jr Sr Mt No Lt vs Mrs Inc Gen Gov Sen Rep Sgt Rev Jan Feb Aug Oct Nov"
_ABBREVIATIONS += " Dec Prof Sept Capt approx"
_BOUNDARY = re.compile(
    r"(?:[.!?]"
    + "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS.split())
    + r"""(?<!\b[A-Za-z]\.)["'”’)*]{0,3}(?=\s|\[\^?\d|【)|[。！？；][”」]?)"""
    # Citations after the stop belong to it, unless the next sentence goes on from them.
    + rf"(?:(?: ?(?i:{CITATION.pattern})){{1,9}}+(?!,? [a-z]))?|\n"
)
_MARKER = re.compile(
    r"^[\s>*#•·+-]*(?:(?:step )?\(?\d\d?[.):、）](?!\d)|[a-z][.)] "
    "|第?[一二三四五六七八九十][、步])?",
    re.IGNORECASE,
)
_SOURCE = r"(?:passages?|documents?|context|sources?|articles?|texts?|excerpts?|information|data)"
_ASIDE = re.compile(
    rf"""{CITATION.pattern} | <[A-Z][A-Z_]{{1,40}}(?:_\w{{1,16}})?>
    | \b(?:passage|document|source|doc|step|option|method|tip)s?\ (?:\#|id\ )?\d\d?
      (?:(?:,|,?\ and|\ &|\ or|\ to|\ through|\ ?-)\ ?\d\d?\b){{0,9}}
    | (?<=:\ )1\.$ | \([1-9]\) | (?:(?<=[,:;]\ )|(?<=\ and\ )|(?<=\ are\ ))[1-9]\)
    | (?:(?<=here\ are\ )|(?<=these\ ))\d\d?(?=\ [^:]{{1,80}}:$)
    | (?:文档|段落|资料|来源|步骤)\ ?\d\d? | \b\d{{1,4}}[ -]words?\b | \d{{1,4}}字
    | \bword\ count:?\ \d+ | \bout\ of\ (?:5|five)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_DISCLAIMER = re.compile(
    rf"""\b(?:
      (?:unable|not\ able|not\ possible|impossible|difficult|cannot|can't|couldn't|could\ not)
        \ (?:to\ |be\ )?(?:\w+ly\ )?(?:answer|determine|say|tell|provide\ an?\ (?:\w+\ )?answer)
    | i\ (?:cannot|can't|couldn't|could\ not|do\ not|don't|did\ not|didn't)\b
    | i(?:'m|\ am|\ was)\ (?:unable|not\ able|not\ sure|not\ certain)
    | {_SOURCE}\b.{{0,40}}?(?:\bnot|n't|\bno)\ (?:\w+\ )?
        (?:mention|provid|contain|specif|say|state|includ|cover|address|giv|offer|discuss|explain)
    | not\ (?:\w+ly\ )?(?:mentioned|specified|stated|clear|provided\ in|covered\ in\ the)\b
    | (?:no|enough|insufficient)\ (?:\w+\ ){{0,2}}(?:information|mention|details?|context)\b
    | none\ of\ (?:them\ mention|the\ (?:\w+\ )?{_SOURCE}) | it\ is\ unclear | as\ an\ ai\b
    | not\ relevant\ to\ (?:the|your)\ question | no\ (?:\w+\ )?answer\ to | word\ limit
    | (?:^|i\ )hope\ (?:this|that|these)\b | let\ me\ know | (?:happy|glad|i\ can)\ (?:to\ )?help
    | if\ you\ (?:have|need)\ (?:any\ )?(?:other|more|further|additional)?
        \ ?(?:que[sr]|help|assist)
    | (?:please|you\ could)\ provide\ (?:more|additional|further)\ (?:context|details)
    | here(?:'s|\ is|\ are)\ .{{0,40}}(?:summary|answer|overview)[^:]{{0,200}}:$
    )""",
    re.VERBOSE,
)
_CHINESE_DISCLAIMER = re.compile(
    r"""(?:无法|不能|难以)\w{0,12}(?:回答|确定|判断|找到|得知) | 没有\w{0,15}信息 | 信息不足
    | (?:没有|未|没)(?:明确|具体|直接)?(?:提及|提到|找到|说明|给出|涉及)
    | 不知道 | 不确定(?!性) | 抱歉 | 对不起 | 希望\w{0,12}帮 | 请随时
    | 如\w{0,8}(?:疑问|其他问题) | ^(?:谢谢|感谢|不客气)""",
    re.VERBOSE,
)
_COURTESY = re.compile(
    r"""(?:thank(?:s|\ you)(?:\ for\ [a-z ]{1,40})?|good\ luck|hello|hi|you're\ welcome|of\ course
    |sure\ thing|absolutely|that's\ it|happy\ [a-z]+ing|enjoy
    |(?:great|good)\ question|(?:i'm\ |i\ am\ )?(?:sorry|afraid)|i\ apologi[sz]e[a-z ]{0,40})\W*""",
    re.VERBOSE,
)
_SALUTATION = re.compile(
    r"""^(?:(?:Hi|Hello|Hey|Dear)(?:\ [A-Z][\w.'-]{0,30}){1,3}[,!:]
    | (?:尊敬的|亲爱的)\w{1,6}[，：] | \w{1,3}(?:先生|女士)，?您好)""",
    re.VERBOSE,
)
_SIGNATURE = re.compile(
    r"""^(?:(?:Best|Kind|Warm)\ (?i:regards|wishes)|Regards|Sincerely|Best|Cheers|Thanks),
    (?:\s{1,4}[A-Z][A-Za-z.'-]{0,30}){1,6}\s*+\Z""",
    re.VERBOSE | re.MULTILINE,
)
_FRAMING = re.compile(
    r"""^(?:overall|in\ (?:summary|conclusion|short)|to\ sum|by\ following|enjoy|good\ news)
    | \b(?:consult|(?:check|speak|talk)\ (?:with|to)\ (?:an?|your))\b
    | ^(?:总之|总的来说|综上) | 咨询 | [:：][*\s]{0,4}$""",
    re.VERBOSE | re.IGNORECASE,
)
# A refusal covers its own clause: "The documents don't say, but it costs $5" still asserts a price.
_TURN = re.compile(r", (?:but|however|(?:al)?though)\b|; |[,，](?:但|不过)?(?=[\u4e00-\u9fff])")
_CONCESSION = re.compile(r"^((?:(?:However|But),? )?(?:(?:al|even )?though|while) [^,]+), ", re.I)


class Claim(NamedTuple):
    """`answer[start:end]`, which asserts `text`."""

    start: int
    end: int
    text: str
    is_code: bool = False
    is_framing: bool = False
    """It opens, sums up or advises, so its words may be its own, though its facts may not."""


def sentences(text: str, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int]]:
    """The spans of the sentences and lines of `text[start:end]`."""
    end = len(text) if end is None else end
    for boundary in _BOUNDARY.finditer(text, start, end):
        yield start, boundary.end()
        start = boundary.end()
    yield start, end


def find_claims(answer: str) -> Iterator[Claim]:
    """Leaves out refusals, questions, courtesies, list numbering, citations and placeholders."""
    position = 0
    for fence in FENCE.finditer(answer):
        yield from _prose(answer, position, fence.start())
        yield Claim(*fence.span(), fence[0], is_code=True)
        position = fence.end()
    signature = _SIGNATURE.search(answer, position)
    yield from _prose(answer, position, signature.start() if signature else len(answer))


def _prose(answer: str, first: int, last: int) -> Iterator[Claim]:
    for start, end in sentences(answer, first, last):
        sentence = answer[start:end].rstrip()
        body = _MARKER.sub("", sentence, count=1).lstrip()
        if not body or body.endswith(("?", "？")):
            continue
        plain = _ASIDE.sub(" ", _SALUTATION.sub("", body.replace("’", "'")).lstrip())
        clauses = _TURN.split(_CONCESSION.sub(r"\1; ", plain))
        text = ", ".join(clause for clause in clauses if _asserts(clause.strip().lower()))
        if any(map(str.isalnum, text)):
            end = start + len(sentence)
            yield Claim(end - len(body), end, text, is_framing=bool(_FRAMING.search(text)))


def _asserts(clause: str) -> bool:
    if _COURTESY.fullmatch(clause) or _DISCLAIMER.search(clause):
        return False
    return clause.isascii() or not _CHINESE_DISCLAIMER.search(clause)
