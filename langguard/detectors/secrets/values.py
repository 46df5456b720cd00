"""Tell a real secret from a placeholder, a name or code."""

import re

LETTERS = "".join(map(chr, range(0xC0, 0x180)))
"""Latin letters with accents, which a password may hold."""
LABELS = "password|passcode|passwort|kennwort|mot de passe|contraseña|senha|wachtwoord"

# Printable ASCII without quotes and angle brackets, less what each use treats apart.
PLAIN = r"!$%(-+\-.0-:=A-\[\]-_a-~"
CHARACTER = rf"""(?:[{PLAIN}{LETTERS}/?#@&;,]|\\(?![nrt"']))"""
VALUE = re.compile(f"{CHARACTER}++")

_PLACEHOLDER = re.compile(
    r"""
      x{6} | X{6} | 0{12} | \*{3} | \.{3}
    | example | Example | EXAMPLE
    | (?i: placeholder | redacted | change_?me | (?<![a-z])(?:your|dummy|replace|insert)[_-]
         | your(?:api|key|token|secret|access|pass) | [_-]here$ )
    | ^\$\{ | ^\$\( | ^\$[A-Z_][A-Z_0-9]*$ | ^\$[a-z_]+$ | ^%\w+%$ | ^%\(
    | ^\{\{ | ^\#?\{[A-Za-z_.]*(?:[}(\[!]|$) | ^\[\w*\]?$
    """,
    re.VERBOSE,
)
_STOCK_PASSWORD = re.compile(
    r"(?:my|your|the|new|old|db|user|some|test|strong|secure|super|secret|[_-])*+"
    r"(?:pass(?:word|wd)?|pwd?|x+|%s|postgres|guest|root|admin)?(?:\d|123\d*)?"
    r"|[a-z_]{0,30}(?:password|token|_key)",
    re.IGNORECASE,
)
# What manuals, tests and forms put where a password would stand.
_STAND_IN = re.compile(
    r"""(?i: (?: pass(?:word|wort|wd|phrase)?|pwd?|secret|my|your|the|new|old|db|user|name|some
        | test(?:ing)?|strong|secure|super|very|admin|root|guest|demo|sample|default|actual|real
        | database|mysql|postgres|redis|app|email|wrong|bad|(?:in)?correct|(?:in)?valid|fake|dummy
        | mock|other|hashed|plain|text|foo|bar|baz|change(?:it|this)|here|[\W_] )++ \d{0,6}!? )
      | (?i: .*[ _.-]pass(?:word|wd)?\d? | str(?:ing)?|bytes|any|bool(?:ean)?|varchar|null|none|nil
        | true|false|yes|no|undefined|required|optional|hidden|masked|unknown|empty|value
        | options?|flags?|switch|argument|parameter|command|description
        | [bs]crypt|argon2\w*|pbkdf2|base64|sha-?\d+ )
      | \w*[a-z]Password | [$%{\[(].* | \$?[A-Z]+(?:_[A-Z]+)+
    """,
    re.VERBOSE,
)
# What people say of a password: endings of adjectives and participles, and the commonest others.
_PREDICATE = re.compile(
    r"""[a-zà-ž]*(?:ed|ing|ly|ble|ive|ous|ful|less|ect|ent|ic|al|ig|lich|bar|é|[ai]d[ao]|ect[ao])
      | [a-zà-ž]{1,4} | (?:ge|ab|ver|un)[a-zäöüß]+(?:t|en) | [a-z]+-[a-z]+|[a-z-]+(?:/[a-z-]+)+
      | about|after|again|almost|already|also|always|blank|broken|complex|eight|either|fewer|final
      | forgotten|given|great|just|known|longer|lowercase|maybe|neither|never|often|only|over|pretty
      | private|quite|random|rather|right|seven|short(?:er)?|shown|similar|simple|still|stolen|stuck
      | taken|temporary|there|these|under|unique|unsafe|insecure|weak(?:er)?|where|which|within
      | written|twelve|compliant|somewhere|falsch|nicht|jetzt|immer|schon|leider|sicher|korrekt
      | wieder|perdu|toujours|invalide|demasiado|segura
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PHRASE = re.compile(r"[a-z]{1,12}\d{0,2}(?:[_.-][a-z]{1,12}\d{0,2}){3,}")
_NAME = re.compile(r"_?[^\W\d_]++|_?[A-Za-z]++\d{0,3}(?:(?:[_.-]|->|::)[A-Za-z_]++\d{0,2})++")
_LOCATION = re.compile(r"\w+://|arn:|~?\.{0,2}/[a-z_.-]+/|[A-Z]:\\")
_HEX = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f-]{16,}", re.IGNORECASE)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_RUN = re.compile(r"[A-Za-z0-9]+")
# What names seldom hold: digits among letters, lone letters between capitals, rare pairs.
_ODDITY = re.compile(
    r"\d(?=[A-Za-z])|[a-z](?=[A-Z][a-z]?[A-Z])|(?i:q(?!u)|[jvz](?=[b-df-hj-np-tv-x])|(?<![aeio])x)"
)
_WORD = re.compile(r"(?!.*[^aeiouy]{5})(?=.*[aeiouy]).{3,14}", re.IGNORECASE)
# The start of a value says enough about it, and judging only that bounds the cost.
_SAMPLE = 256


def without_punctuation(value: str, before: str) -> str:
    """Leave out the end of the sentence from an unquoted value, which follows `before`.

    Many passwords end in `!`, so that stays. So does `?` in a setting, where nobody asks anything.
    """
    if before == "=":
        return value.rstrip(".,;:)]}")
    return value.removesuffix("?!").rstrip(".,;:)]}?")


def is_placeholder(value: str) -> bool:
    value = value[:_SAMPLE]
    return bool(_PLACEHOLDER.search(value) or _PHRASE.fullmatch(value))


def is_stock_password(value: str) -> bool:
    """Whether it is what a manual would write, such as `mypassword` or `$DB_PASS`."""
    return bool(_STOCK_PASSWORD.fullmatch(value) or _PLACEHOLDER.search(value[:_SAMPLE]))


def is_random(value: str) -> bool:
    """Whether it looks generated: long, varied, and not mostly made of words."""
    value = value[:_SAMPLE]
    if len(value) < 12 or len(set(value)) < 7 or is_placeholder(value) or _LOCATION.match(value):
        return False
    if _HEX.fullmatch(value):
        return True
    pieces = _PIECE.findall(value)
    letters = sum(map(len, pieces))
    in_words = sum(len(piece) for piece in pieces if _WORD.fullmatch(piece))
    oddities = max((len(_ODDITY.findall(run)) for run in _RUN.findall(value)), default=0)
    return letters >= 4 and (in_words < 0.6 * letters or oddities >= 3)


def is_password(value: str) -> bool:
    """People choose passwords, so a word with digits or symbols added is enough."""
    if is_stock_password(value) or _LOCATION.match(value):
        return False
    return is_random(value) or not (_NAME.fullmatch(value) or len(set(value)) < 5)


def is_chosen(value: str) -> bool:
    """Whether a value that stands where only a password can is somebody's own."""
    value = value[:_SAMPLE]
    if len(value) < 4 or value[0] == "/" or _LOCATION.match(value) or _PLACEHOLDER.search(value):
        return False
    stock = _STAND_IN.fullmatch(value) or value in "1234567890"
    return not stock or (value[0] in "$%" and is_random(value))


def is_predicate(value: str) -> bool:
    """Whether it says something about a password, as in "my password is expired"."""
    return bool(_PREDICATE.fullmatch(value[:_SAMPLE].rstrip("!?")))


def is_generated(key: str) -> bool:
    """Whether a key with no telling prefix is not rather a name, such as `hash.FileHandler`."""
    last = key.rpartition(".")[2]
    return is_random(key) and not re.fullmatch("(?:[A-Z]?[a-z]{3,}+){2,}|[a-z]{12,}", last)
