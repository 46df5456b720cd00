"""Secrets with no format of their own, known by the name or the URL that holds them."""

import re
from collections.abc import Iterator

from langguard.detectors import automata
from langguard.detectors.secrets.values import (
    CHARACTER,
    LABELS,
    LETTERS,
    PLAIN,
    VALUE,
    is_password,
    is_predicate,
    is_random,
    is_stock_password,
    without_punctuation,
)
from langguard.findings import Finding

# `_NAME` and `_USER` run on RE2, so they use no lookaround.
_KEYWORD = (
    "(?:(?i:(?:pass(?:word|wd|phrase)?|pwd|secret|token|key|credential|auth(?:orization)?)s?)"
    "(?:[_-][A-Za-z0-9]{1,12}|Value|String)?|密码|密碼|口令|密钥|秘钥|密鑰|令牌"
    f"|(?i:{LABELS}|пароль)|パスワード|비밀번호)"
)
_OPERATOR = (
    r"(?:: ?(?:str|[sS]tring) ?=|:=|=>|<-|[:=：＝]|is[ :]"
    r"|(?:[是为為は]|改[成为]|设置?[成为])[:：]?|[|-] |\n {0,14}value:)"
)
_ASSIGNS = rf"""[\\"'`*\]]{{0,3}}[ \t]{{0,20}}{_OPERATOR}"""
_INTRODUCERS = (
    _KEYWORD + _ASSIGNS,
    f"(?i:{LABELS}) (?:ist|lautet|est|es|é)(?: ?:)? ",
    r"[Pp]assword (?:(?:for|of|to) (?:[\w@.-]{1,30} ){1,4}is|was|(?:(?:re)?set|changed) to):? ",
    "(?:set|changed?) (?:my|our|the) password to ",
    f"(?i:(?:api|secret|access) (?:key|token))(?:{_ASSIGNS}| )",
    r"""(?:_(?:KEY|TOKEN|SECRET|PASSWORD)|-[kK]ey)["'],""",  # A function's arguments.
    r"""(?:[aA]pi_?[kK]ey|Secret(?:Key)?|[pP]assword|(?:Access|Auth|set)Token)\(["']""",
    rf"""{_KEYWORD}" value=""",  # An XML setting.
    "(?:KEY|TOKEN|SECRET|PASSWORD) ",  # A Dockerfile.
    "--(?:password|token|secret|api-key) ",
    "(?:[pP]assword|[sS]ecret|[tT]oken|[kK]ey)>",
    "[?&;](?:sig|X-(?:Amz|Goog)-Signature)=",
    "[Bb]earer ",
)
_QUOTE = r"""(?:\n {0,12}["']|[bf]?(?:"{3}|'{3}|["'])|\\["']|[`“‘「]|\*\*)"""
_NAME = rf"(?:{'|'.join(_INTRODUCERS)})(?:\*\*)?[ \t]{{0,8}}{_QUOTE}?(?:Bearer |Basic |Token )?"
_USER = r"://[\w.~%+@$-]{0,64}:"
NAME_GATE = _NAME + f"[!-~{LETTERS}]{{8}}"
URL_GATE = _USER + "[!-~]+@"

_NEXT_NAME = automata.searcher(_NAME)
_NEXT_SETTING = r"\w[\w.-]{0,40}=|(?:User|Data|Initial|Integrated|Persist|Connect|Connection)\b"
_BARE_VALUE = re.compile(
    rf"(?:[{PLAIN}{LETTERS}/?#@]++|[&;,](?!{_NEXT_SETTING})|\\(?![nrt\"']))++", re.ASCII
)
_IN_QUERY = re.compile(r"(?:\?|=[^\s&]*(?:&|&amp;|\\u0026))[\w.\[\]-]{1,48}=\Z")
# Passwords hold `&` and `#` too, so these end a value only before a name.
_END_OF_PARAMETER = r"&(?:amp;|[A-Za-z_][\w.%\[\]-]*+(?![!-%(-:<>-~]))|\\u0026|#[a-z/]|\)"
_PARAMETER = re.compile(
    f"(?:(?!{_END_OF_PARAMETER}|[;,](?:{_NEXT_SETTING})){CHARACTER})++", re.ASCII
)
_CODE = re.compile(r"[$@&*!(]?[A-Za-z_][\w.:$-]{0,80}[(\[]|[a-z_]{4,12}=[a-z]", re.ASCII)
_URL = re.compile(
    rf"{_USER}([{PLAIN}&;,@]{{1,256}}|(?!\d+[/?#])[{PLAIN}&;,/?#]{{1,128}})@", re.ASCII
)
_PASSWORD_NAME = re.compile(f"pass|pwd|密[码碼]|口令|{LABELS}|пароль|パス|비밀", re.IGNORECASE)
_HARMLESS_PREFIX = re.compile(
    r"(?:pub(?:lic|lishable)?|primary|foreign|partition|sort|cache|idempotency|object|page)"
    r"[ _-]?\Z|\(\?P<\Z",
    re.IGNORECASE,
)
# An API hands these out to be sent back: they mark a page or a request, and grant nothing.
_CURSOR = re.compile(
    r"""(?: (?<![a-z])(?:next|prev(?:ious)?|after|before|start(?:ing)?|skip|delta|sync|scroll)
          | (?-i:Next|Prev(?:ious)?|Start(?:ing)?|Skip|Delta|Sync|Scroll)
          | continu(?:e|ation)|paginat(?:ion|or)|paging|resum(?:e|ption)|marker|offset|cursor
          | (?:for|back)ward|next[_-]?(?:batch|results?|query)|idempotence|client[_-]?request
        )[ _-]?token\Z
      | (?-i:ClientToken)\Z
      | (?:next|after|start|evaluated|continuation|pagination|paging|next[_-]?row)[_-]?key\Z
    """,
    re.IGNORECASE | re.VERBOSE,
)
_HARMLESS_SUFFIX = re.compile(
    r"[_-](?:id|ur[il]|next|cursor|marker|name|path|file|type|hash|address|arn|regex|sha\d+)\b",
    re.IGNORECASE,
)


def find_assigned(text: str) -> Iterator[Finding]:
    judged = 0
    for name_start, start in automata.spans(_NEXT_NAME, automata.encode(text)):
        name = text[name_start:start]
        quoted = text[start - 1] in "\"'`"
        if start < judged or _HARMLESS_SUFFIX.search(name):
            continue
        is_password_name = _PASSWORD_NAME.search(name)
        if not is_password_name and _is_harmless(text, name_start):
            continue
        if not quoted and _CODE.match(text, start):
            continue
        if not (match := (VALUE if quoted else _unquoted(text, start)).match(text, start)):
            continue
        judged = match.end()
        if name.endswith(">") and "=" not in name and not text.startswith("<", judged):
            continue  # A placeholder such as <password>, not an XML element.
        closed = quoted and text.startswith(text[start - 1], judged)
        value = match[0]
        if not closed:
            value = without_punctuation(value, text[start - 1]).removesuffix("**")
        if is_password_name:
            if len(value) >= 8 and is_password(value) and not is_predicate(value):
                yield Finding(start, start + len(value), "PASSWORD")
        elif is_random(value):
            yield Finding(start, start + len(value), "SECRET")


def _unquoted(text: str, start: int) -> re.Pattern[str]:
    """The pattern for a value with no quotes. In a URL's query, it ends with its parameter."""
    in_query = text[start - 1] == "=" and _IN_QUERY.search(text[max(0, start - 128) : start])
    return _PARAMETER if in_query else _BARE_VALUE


def _is_harmless(text: str, keyword: int) -> bool:
    """Whether the words before `token` or `key` make it a cursor, or a key that opens nothing."""
    before = text[max(0, keyword - 24) : keyword]
    named = (before + text[keyword : keyword + len(word)] for word in ("token", "key"))
    return bool(_HARMLESS_PREFIX.search(before)) or any(map(_CURSOR.search, named))


def find_in_urls(text: str) -> Iterator[Finding]:
    for url in _URL.finditer(text):
        if not is_stock_password(url[1]):
            yield Finding(*url.span(1), "PASSWORD")
