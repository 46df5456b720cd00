"""Whether a sed or awk script could write a file or run a program."""

import re


def _delimited(name: str) -> str:
    """A regular expression, up to the delimiter that the group `name` holds."""
    # Versions of sed differ on a delimiter inside brackets, so those may not hold one.
    brackets = rf"\[\^?+\]?+(?:\[:\w++:\]|(?!(?P={name})|\[[:.=])[^\]\n])*+\]"
    return rf"(?:\\[^\n]|{brackets}|(?!(?P={name}))[^\\\[\n])*+(?P={name})"


def _address(name: str) -> str:
    return rf"(?:[\d$~+]++|(?P<{name}>/){_delimited(name)}[IM]*+)"


# Every command but `e`, `w`, `W` and `r`, and `s` without its flags `e` and `w`.
_HARMLESS_SED = re.compile(
    rf"""[\s;]*+(?:{_address("first")}(?:\s*+,\s*+{_address("last")})?)?[ !]*+
    (?:[{{}}]|(?:[=dDgGhHnNpPxzF]|[lqQ][ ]*+\d*+|[:btT][ ]*+\w*+(?=[;\n]|\Z)|\#[^\n]*+
      |[aic](?:\\\n)?[^\n]*+
      |[sy](?P<mark>[^\w\s\\\[\]]){_delimited("mark")}
        (?:\\.|(?!(?P=mark))[^\\\n])*+(?P=mark)[gpiImM\d]*+
    )(?=[ \t]*+(?:[;\n}}]|\Z)))[\s;]*+""",
    re.VERBOSE | re.DOTALL,
)
_AWK_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')
_AWK_RUNS = re.compile(r"\bsystem\b|@|/inet|\\\n")
_AWK_REDIRECTS = re.compile(r">|(?<!\|)\|(?!\|)")


def sed_acts(script: str) -> bool:
    position = 0
    while position < len(script):
        if (command := _HARMLESS_SED.match(script, position)) is None:
            return True
        position = command.end()
    return False


def awk_acts(script: str) -> bool:
    if _AWK_RUNS.search(script) or ("getline" in script and "|" in script):
        return True
    code = _AWK_STRING.sub("", script)
    # A quote in a regular expression or a comment would hide where the strings are.
    statements = [script] if re.search("[/#]", code) else re.split("[;}]", code)
    return any(_AWK_REDIRECTS.search(each.partition("print")[2]) for each in statements)
