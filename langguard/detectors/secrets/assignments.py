"""Secrets with no format of their own, known by the name or the URL that holds them."""

import re
from collections.abc import Iterator

from langguard.detectors import automata
from langguard.detectors.secrets.values import is_password, is_random, is_stock_password
from langguard.findings import Finding

# `_NAME` and `_USER` run on RE2, so they use no lookaround.
_KEYWORD = (
    "(?:(?i:(?:pass(?:word|wd|phrase)?|pwd|secret|token|key|credential|auth(?:orization)?)s?)"
    "(?:[_-][A-Za-z0-9]{1,12}|Value|String)?|密码|密碼|口令|密钥|秘钥|密鑰|令牌)"
)
_OPERATOR = (
    r"(?:: ?(?:str|[sS]tring) ?=|:=|=>|<-|[:=：＝]|is[ :]|[是为為][:：]?|[|-] |\n {0,14}value:)"
)
_ASSIGNS = rf"""[\\"'`*\]]{{0,3}}[ \t]{{0,20}}{_OPERATOR}"""
_INTRODUCERS = (
    _KEYWORD + _ASSIGNS,
    f"(?i:(?:api|secret|access) (?:key|token))(?:{_ASSIGNS}| )",
    r"""(?:_(?:KEY|TOKEN|SECRET|PASSWORD)|-[kK]ey)["'],""",  # A function's arguments.
    r"""(?:[aA]pi_?[kK]ey|Secret(?:Key)?|[pP]assword|(?:Access|Auth|set)Token)\(["']""",
    rf"""{_KEYWORD}" value=""",  # An XML setting.
    "(?:KEY|TOKEN|SECRET|PASSWORD) ",  # A Dockerfile.
    "--(?:password|token|secret|api-key) ",
    r"curl (?:-u|--user) [\w.@-]{1,40}:",
    "(?:[pP]assword|[sS]ecret|[tT]oken|[kK]ey)>",
    "[?&]sig=",
    "[Bb]earer ",
)
_QUOTE = r"""(?:\n {0,12}["']|[bf]?(?:"{3}|'{3}|["'])|\\["']|[`“‘「]|\*\*)"""
_NAME = rf"(?:{'|'.join(_INTRODUCERS)})(?:\*\*)?[ \t]{{0,8}}{_QUOTE}?(?:Bearer |Basic |Token )?"
_USER = r"://[\w.~%+@$-]{0,64}:"
NAME_GATE = _NAME + "[!-~]{8}"
URL_GATE = _USER + "[!-~]+@"

# Printable ASCII without quotes and angle brackets, less what each use treats apart.
_PLAIN = r"!$%(-+\-.0-:=A-\[\]-_a-~"
_NEXT_NAME = automata.searcher(_NAME)
_VALUE = re.compile(rf"(?:[{_PLAIN}/?#@]++|[&;,](?!\w{{1,30}}=)|\\(?![nrt\"']))++", re.ASCII)
_QUOTED_VALUE = re.compile(rf"(?:[{_PLAIN}/?#@&;,]++|\\(?![nrt\"']))++")
_CODE = re.compile(r"[$@&*!(]?[A-Za-z_][\w.:$-]{0,80}[(\[]", re.ASCII)
_URL = re.compile(
    rf"{_USER}([{_PLAIN}&;,@]{{1,256}}|(?!\d+[/?#])[{_PLAIN}&;,/?#]{{1,128}})@", re.ASCII
)
_PASSWORD_NAME = re.compile("pass|pwd|curl|密码|密碼|口令", re.IGNORECASE)
_HARMLESS_PREFIX = re.compile(
    r"(?:pub(?:lic|lishable)?|primary|foreign|partition|sort|cache|idempotency|object|page)"
    r"[ _-]?\Z|\(\?P<\Z",
    re.IGNORECASE,
)
_HARMLESS_SUFFIX = re.compile(
    r"[_-](?:id|ur[il]|name|path|file|type|hash|address|arn|regex|sha\d+)\b", re.IGNORECASE
)


def find_assigned(text: str) -> Iterator[Finding]:
    judged = 0
    for name_start, start in automata.spans(_NEXT_NAME, automata.encode(text)):
        name = text[name_start:start]
        quoted = text[start - 1] in "\"'`"
        if start < judged or _HARMLESS_SUFFIX.search(name):
            continue
        is_password_name = _PASSWORD_NAME.search(name)
        if not is_password_name and _HARMLESS_PREFIX.search(text, name_start - 12, name_start):
            continue
        if not quoted and _CODE.match(text, start):
            continue
        if not (match := (_QUOTED_VALUE if quoted else _VALUE).match(text, start)):
            continue
        judged = match.end()
        if name.endswith(">") and "=" not in name and not text.startswith("<", judged):
            continue  # A placeholder such as <password>, not an XML element.
        closed = quoted and text.startswith(text[start - 1], judged)
        value = match[0] if closed else match[0].rstrip(".,;:)]}").removesuffix("**")
        if is_password_name:
            if len(value) >= 8 and is_password(value):
                yield Finding(start, start + len(value), "PASSWORD")
        elif is_random(value):
            yield Finding(start, start + len(value), "SECRET")


def find_in_urls(text: str) -> Iterator[Finding]:
    for url in _URL.finditer(text):
        if not is_stock_password(url[1]):
            yield Finding(*url.span(1), "PASSWORD")
