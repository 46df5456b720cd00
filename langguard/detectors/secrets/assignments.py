"""Secrets with no format of their own, known by the name or the URL that holds them."""

import re
from collections.abc import Iterator

from langguard.detectors.secrets.values import is_password, is_random, is_stock_password
from langguard.findings import Finding

_KEYWORD = "(?i:pass(?:word|wd|phrase)?|pwd|secret|token|key|credential|auth(?:orization)?)"
_CHINESE = "密码|密碼|口令|密钥|秘钥|密鑰|令牌"
_CLOSE = r"""[\\"'`*\]]{0,3}"""
_OPERATOR = "(?:: ?(?:str|[sS]tring) ?=|:=|=>|[:=：＝]|(?:is |[是为為])[:：]?)"
_OPEN = r"""(?:\*\*)? {0,8}(?:\\?["'`“‘「]|b["']|\*\*)?"""
# The gate runs these two in RE2 as well, so they use no lookaround.
NAME = (
    rf"(?:(?:{_KEYWORD}(?:[_-][A-Za-z0-9]{{1,12}})?|{_CHINESE}){_CLOSE}[ \t]{{0,20}}{_OPERATOR}"
    rf"""|[A-Z_]_(?:KEY|TOKEN|SECRET|PASSWORD)["'],|--(?:password|token|secret|api-key) """
    rf"|(?:[pP]assword|[sS]ecret|[tT]oken|[kK]ey)>|[Bb]earer ){_OPEN}"
    "(?:Bearer |Basic |Token )?"
)
_USER = r"://[\w.~%+@$-]{0,64}:"
NAME_GATE = NAME + "[!-~]{8}"
URL_GATE = _USER + "[!-~]+@"

# Printable ASCII without quotes and angle brackets, less what each use treats apart.
_PLAIN = r"!$%(-+\-.0-:=A-\[\]-_a-~"
_NAME = re.compile(NAME)
_VALUE = re.compile(rf"(?:[{_PLAIN}/?#@]++|[&;,](?!\w{{1,30}}=)|\\(?![nrt\"']))++", re.ASCII)
_QUOTED_VALUE = re.compile(rf"(?:[{_PLAIN}/?#@&;,]++|\\(?![nrt\"']))++")
_CODE = re.compile(r"[$@&*!(]?[A-Za-z_][\w.:$-]{0,80}[(\[]", re.ASCII)
_URL = re.compile(
    rf"{_USER}([{_PLAIN}&;,@]{{1,256}}|(?!\d+[/?#])[{_PLAIN}&;,/?#]{{1,128}})@", re.ASCII
)
_PASSWORD_NAME = re.compile("pass|pwd|密码|密碼|口令", re.IGNORECASE)
_HARMLESS_NAME = re.compile(
    r"(?:pub(?:lic|lishable)?|primary|foreign|partition|sort|cache|idempotency|object|site|page)"
    r"[ _-]?(?:key|token)|[_-](?:id|ur[il]|name|path|file|type|hash|address|arn|regex|sha\d+)\b|P<",
    re.IGNORECASE,
)


def find_assigned(text: str) -> Iterator[Finding]:
    judged = 0
    for name in _NAME.finditer(text):
        start = name.end()
        quoted = text[start - 1] in "\"'`"
        if start < judged or _HARMLESS_NAME.search(text, max(0, name.start() - 12), start):
            continue
        if not quoted and _CODE.match(text, start):
            continue
        if not (match := (_QUOTED_VALUE if quoted else _VALUE).match(text, start)):
            continue
        judged = match.end()
        if name[0].endswith(">") and "=" not in name[0] and not text.startswith("<", judged):
            continue  # A placeholder such as <password>, not an XML element.
        closed = quoted and text.startswith(text[start - 1], judged)
        value = match[0] if closed else match[0].rstrip(".,;:)]}").removesuffix("**")
        if _PASSWORD_NAME.search(name[0]):
            if len(value) >= 8 and is_password(value):
                yield Finding(start, start + len(value), "PASSWORD")
        elif is_random(value):
            yield Finding(start, start + len(value), "SECRET")


def find_in_urls(text: str) -> Iterator[Finding]:
    for url in _URL.finditer(text):
        if not is_stock_password(url[1]):
            yield Finding(*url.span(1), "PASSWORD")
