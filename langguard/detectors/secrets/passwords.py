"""Passwords that are known by their place alone, and so may read as a word.

A command line, a connection string or a sentence such as "my password is" holds no variable.
"""

import re
from collections.abc import Iterator

from langguard.detectors.secrets.values import LABELS, VALUE, is_chosen, is_predicate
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
        until: str = r"\Z",
        spaces: bool = True,
        gate: str = "",
    ) -> None:
        self.gate = gate or marker
        self._lead, self._marker = re.compile(rf"(?:{lead})\Z", re.A), re.compile(marker, re.A)
        self._unless, self._until, self._spaces = (
            re.compile(unless, re.A),
            re.compile(until),
            spaces,
        )

    def find(self, text: str) -> Iterator[Finding]:
        for start in self._starts(text):
            if self._unless.match(text, start):
                continue
            if closer := _QUOTES.get(text[start : start + 1]):
                start += 1
                quoted = (_QUOTED if self._spaces else VALUE).match(text, start, start + REACH)
                value = quoted[0] if quoted and text.startswith(closer, quoted.end()) else ""
            elif bare := VALUE.match(text, start, start + REACH):
                value = self._until.split(bare[0], 1)[0].rstrip(".,;:)]}")
                is_own_word = text[start - 1] == " " or not text[start - 1].isascii()
                if is_own_word and is_predicate(value):
                    continue
            else:
                continue
            if is_chosen(value):
                yield Finding(start, start + len(value), "PASSWORD")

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


_SPACE = r"""(?: |["'], ?["'])"""  # also in a list of arguments
_ANY_ARGUMENTS = r"""(?:(?: |["'],)(?:[^\n|;&`]|\\\n|&\w|; [\w-]+[="'])*)?"""


def _command(programs: str, marker: str, arguments: str = _ANY_ARGUMENTS) -> Place:
    """A value among a program's arguments, unless it is an option or a port."""
    lead = rf"(?:^|[^\w/.=:-]|bin/)(?:{programs})(?:\.exe)?{arguments}"
    unless = r"""[-\\]|['"]?(?:[\d.]+:\d+|\d{1,5}(?![!-~]))"""
    gate = "" if marker.strip() else programs
    return Place(lead, marker.replace(" ", _SPACE), unless, until=r";|&&", gate=gate)


_ARGUMENT = r"""(?:[^\s|;&`]+|"[^"\n]*")"""
_ORACLE = "(?:sqlplus|expdp|impdp|rman target)"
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
    _command("htpasswd", " ", arguments=rf" (?:-\w+ )*-\w*b\w* (?:-\w+ )*{_ARGUMENT} [\w.@-]+"),
    _command("rabbitmqctl", " ", arguments=r" (?:add_user|change_password) [\w.@-]+"),
    _command("net use", " ", arguments=r" [^\n]*/(?:user|USER):\S+"),
    Place(rf"{_ORACLE}(?: -\w+)* \w+", "/", until=r"@[^@]*\Z", gate=_ORACLE),
    _command(r"[\w.-]+", " --(?:[a-z]+-)*pass(?:word|phrase)="),
    _command(r"[a-z][\w.-]+", " --(?:[a-z]+-)*pass(?:word|phrase) ", r"(?: [a-z]+)? -[^\n`]*"),
    _command("mysql[a-z]*|mongo[a-z]*|influx|[a-z]+ login", " --?password "),
    _command("gpg", " --passphrase "),
    _command("ssh-keygen", " -[NP] "),
]

_USER = r"(?i:user(?: ?id|_?name)?|uid|login)"
_NAMED = r"[A-Za-z]*(?:[._][A-Za-z]+)+(?![\w!@#$%*])|[A-Za-z_][\w.]*[(\[]"
_CAMEL_CASE = "[A-Za-z][a-z]+[A-Z][a-z]+"
_NO_LAST_WORD = r"(?![a-z][a-z0-9]{5,}(?:[\r\n]|\Z))"
_SQL = r"(?i:(?:create|alter) (?:user|role|login)|grant) [^;]*"
_SETTINGS = [
    # Connection strings, as ODBC, JDBC and libpq write them.
    Place(r"""\w=[^\n"']*; ?|[?&]""", "(?i:password|pwd)=", unless=_NAMED, until=r";|&\w+="),
    Place(r"""(?:^|[\s"'])""", "(?:Password|Pwd|PWD)(?:=| = )", unless=r"(?![^\s;]+;)", until=";"),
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
    Place("", "(?i:password|pwd)(?: is|:) ", unless=r"(?![A-Za-z]{4,}\d+[.,]?(?![!-~]))"),
    Place(_MINE, rf"(?i:{LABELS}) (?:is|ist|lautet|est|es|é):? "),
    Place("", "密[码碼](?:是|[为為]|改[成为])[:：]? ?|密[码碼][:：] ?", f"{_NAMED}|[A-Z\\d-]+\\b"),
]

PLACES = [*_COMMANDS, *_SETTINGS, *_SENTENCES]
