"""Passwords that are known by their place alone, and so may read as a word.

A command line, a connection string or a sentence such as "my password is" holds no variable.
"""

import re
from collections.abc import Iterator

from langguard.detectors.secrets.values import (
    CHARACTER,
    LABELS,
    VALUE,
    is_chosen,
    is_predicate,
    without_punctuation,
)
from langguard.findings import Finding

REACH = 200
"""How far before its marker a place's lead may start."""

_LONGEST_QUOTED = 64
_QUOTES = {"'": "'", '"': '"', "`": "`", "“": "”", "「": "」"}
_QUOTED = re.compile(rf"[^\n\\{''.join({*_QUOTES, *_QUOTES.values()})}<>]{{0,{_LONGEST_QUOTED}}}")


class Place:
    """`marker` touches the value, and `lead` ends where `marker` starts.

    Args:
        unless: Matches the start of a value that is something else here.
        until: Ends an unquoted value.
        spaces: Whether a quoted value may hold spaces.
        gate: An RE2 pattern that occurs wherever the place does. By default the marker.
    """

    def __init__(
        self,
        lead: str,
        marker: str,
        unless: str = "(?!)",
        *,
        until: str = "(?!)",
        spaces: bool = True,
        gate: str = "",
    ) -> None:
        self.gate = gate or marker
        self._lead, self._marker = re.compile(rf"(?:{lead})\Z", re.A), re.compile(marker, re.A)
        self._unless, self._spaces = re.compile(unless, re.A), spaces
        self._bare = re.compile(f"(?:(?!{until}){CHARACTER})*+")

    def find(self, text: str) -> Iterator[Finding]:
        end = 0
        for start in self._starts(text):
            if start < end or self._unless.match(text, start):
                continue
            if closer := _QUOTES.get(text[start : start + 1]):
                start += 1
                value = self._quoted(text, start, closer)
            else:
                end = start + len(value := _match(self._bare, text, start))
                value = without_punctuation(value, text[start - 1])
                is_own_word = text[start - 1] == " " or not text[start - 1].isascii()
                if is_own_word and is_predicate(value):
                    continue
            if is_chosen(value):
                yield Finding(start, start + len(value), "PASSWORD")

    def _quoted(self, text: str, start: int, closer: str) -> str:
        for pattern in (VALUE, _QUOTED) if self._spaces else (VALUE,):
            if text.startswith(closer, start + len(value := _match(pattern, text, start))):
                return value
        return ""

    def settled(self, text: str) -> int:
        """Where a quoted value starts that is still open, or the length of the text."""
        for start in self._starts(text, len(text) - 2 * _LONGEST_QUOTED) if self._spaces else ():
            if text[start : start + 1] in _QUOTES and _QUOTED.fullmatch(text, start + 1):
                return start + 1
        return len(text)

    def _starts(self, text: str, position: int = 0) -> Iterator[int]:
        for marker in self._marker.finditer(text, position):
            if self._lead.search(text[max(0, marker.start() - REACH) : marker.start()]):
                yield marker.end()


def _match(pattern: re.Pattern[str], text: str, start: int) -> str:
    return match[0] if (match := pattern.match(text, start)) else ""


_SPACE = r"""(?: |["'], ?["'])"""  # also in a list of arguments
_ANY_ARGUMENTS = r"""(?:(?: |["'],)(?:[^\n|;&`]|\\\n|&\w|; [\w-]+[="'])*)?"""


def _command(programs: str, marker: str, arguments: str = _ANY_ARGUMENTS) -> Place:
    """A value among a program's arguments, unless it is an option or a port."""
    lead = rf"(?:^|[^\w/.=:-]|bin/)(?:{programs})(?:\.exe)?{arguments}"
    unless = r"""[-\\]|['"]?(?:[\d.]+:\d+|\d{1,5}(?![!-~]))"""
    return Place(lead, marker.replace(" ", _SPACE), unless, until=r";|&&")


_COMMANDS = [
    _command(r"mysql[a-z_]*|mariadb[a-z-]*|7z[ar]?|(?:un)?rar", " -p"),
    _command("sshpass", " -p ?", arguments="(?: -[a-z])?"),
    _command(r"mongo[a-z]*|cqlsh|cypher-shell|beeline|bcp|(?:[a-z]+|helm registry) login", " -p "),
    _command("sqlcmd|[io]sql|bcp|(?:un)?zip|mosquitto_[ps]ub|ipmitool", " -P ?"),
    _command("redis-cli|valkey-cli|redis-benchmark", " (?:-a|--pass) "),
    _command("ldap[a-z]+", " -w "),
    _command(
        "curl|https?|etcdctl",
        r""" (?:-[uUa] ?|--(?:user|proxy-user|auth)(?: |=))["']?[\w.@\\-]+:""",
    ),
    _command("smbclient|rpcclient", r" -U ?[\w.@/\\-]+%"),
    _command("lftp", r" -u [\w.@-]+,"),
    _command("openssl", " pass:"),
    _command("keytool|jarsigner", " -[a-z]*(?:store|key)pass "),
    _command("[wx]freerdp3?", " /p:"),
    _command("htpasswd", r" -[a-zA-Z]{0,3}b[a-zA-Z]{0,3} [\w./~-]{1,48} [\w.@-]{1,40} "),
    _command("rabbitmqctl", r" (?:add_user|change_password) [\w.@-]{1,40} "),
    _command("net use", r" /(?:user|USER):[\w.@\\-]{1,64} "),
    Place(
        "",
        r"(?:sqlplus|expdp|impdp|rman target)(?: -[A-Za-z])? \w{1,30}/",
        until="@(?![!-?A-~]{0,64}@)",
    ),
    _command(r"[\w.-]+", " --(?:[a-z]+-)*pass(?:word|phrase)="),
    _command(r"[a-z][\w.-]+", " --(?:[a-z]+-)*pass(?:word|phrase) ", r"(?: [a-z]+){0,3} -[^\n`]*"),
    _command("mysql[a-z]*|mongo[a-z]*|influx|[a-z]+ login", " --?password "),
    _command("gpg|az|gcloud|aws", " --(?:[a-z]+-)*pass(?:word|phrase) "),
    _command("ssh-keygen", " -[NP] "),
]

_USER = r"(?i:user(?: ?id|_?name)?|uid|login)"
_NAMED = r"[A-Za-z]*(?:[._][A-Za-z]+)+(?![\w!@#$%*])|[A-Za-z_][\w.]{0,80}[(\[]"
_CAMEL_CASE = "[A-Za-z][a-z]+[A-Z][a-z]+"
_NO_LAST_WORD = r"(?![a-z][a-z0-9]{5,}(?:[\r\n]|\Z))"
_SQL = r"(?i:(?:create|alter) (?:user|role|login)|grant) [^;]*"
_SETTINGS = [
    # Connection strings, as ODBC, JDBC and libpq write them.
    Place(
        r"""\w=[^\n"']*; ?|[?&]""",
        "(?i:password|pwd)=",
        unless=_NAMED,
        until=r";|&[\w.-]+=|&amp;|\\u0026",
    ),
    Place(
        r"""(?:^|[\s"'])""",
        "(?:Password|Pwd|PWD)=",
        rf"(?![!-:=?-~]{{1,200}};)|{_NAMED}",
        until=";",
    ),
    Place(rf"{_USER}=[\w.@-]+ ", "password=", unless=_NAMED),
    # Environment variables.
    Place(
        r"[A-Z]_|PG|^|[\s`]",
        "PASSWORD=|PASSWD=",
        unless=rf"[A-Z_]+\b|{_NAMED}|\w+[,)]",
        until=";",
    ),
    Place("[A-Z]_", "PASS=|PWD=", unless=rf"[A-Z_]+\b|{_NAMED}|\w+[,)]", until=";"),
    Place("[A-Z]_", "PASSWORD: ", rf"[A-Z_]+\b|{_NAMED}|\w+[,); ]|{_CAMEL_CASE}", spaces=False),
    # A line of YAML, INI or a properties file, and an XML element.
    Place(r"(?:^|\n)[\w.-]*", "password=", unless=_NO_LAST_WORD),
    Place(r"(?:^|\n) *[\w.-]*", "password: ", unless=_NO_LAST_WORD),
    Place(rf"{_USER}: [\w.@-]+,?\s+", "[Pp]assword: ", rf"{_NAMED}|\w+[,;) ]|{_CAMEL_CASE}"),
    Place("<", "[Pp]assword>", unless=r"(?!\w+<)"),
    # A string in code. A form's label has a capital, or is a phrase.
    Place(
        "",
        r"""(?i:password|passwd)["']?(?: ?= ?|: ?| => )""",
        unless=r"""(?!["'][a-z0-9]{6,}["'])""",
        spaces=False,
    ),
    Place(_SQL, "(?i: (?:by|password(?: ?=)?) )", unless="[^']", gate="(?i:(?:by|password ?=?) ')"),
    Place("", "ConvertTo-SecureString(?: -String)? ", unless="[^'\"]"),
    Place(r"^|\n|--", "(?:requirepass|masterauth) "),
    Place(
        r"machine [\w.-]+\s+",
        r"login [\w.@-]{1,64}\s{1,16}password ",
        gate=r"login \S+\s+password ",
    ),
]


_MINE = r"(?i:\b(?:my|our|mein|unser|mon|notre|mi|nuestra|minha) (?:[\w-]+ ){0,2})"
_SENTENCES = [
    Place("", "(?i:password|pwd)(?: is|:) ", unless=r"(?![A-Za-z]{4,}\d+[.,?]?(?![!-~]))"),
    Place(_MINE, rf"(?i:{LABELS}) (?:is|ist|lautet|est|es|é):? "),
    Place(
        "", "密[码碼](?:(?:是|[为為]|改[成为])[:：]?|[:：]) ?", rf"{_NAMED}|[A-Z-]+\d*\b|\d+[-~]"
    ),
]

PLACES = [*_COMMANDS, *_SETTINGS, *_SENTENCES]
