r"""Backslashes that a model forgot to double, where JSON reads another character in their place.

`"\frac"` and `"C:\temp"` are valid JSON, for a form feed and "rac", and for a tab and "emp".
"""

import re

# LaTeX commands that start like an escape. Those that could also be a tab or a line break before
# a short word, as `\to` and `\nu` could, count only inside a formula.
_COMMAND = r"""(?:
    f(?:rac|orall|lat|box)
  | b(?:eta|egin|ar|inom|oxed|f|ig[a-z]*|old[a-z]*|mod|ullet|ot|ackslash|ecause)
  | r(?:ho|ight[a-z]*|angle|ceil|floor|m)
  | t(?:imes|heta|ext[a-z]*(?=\{)|ilde|riangle[a-z]*|herefore|frac)
  | n(?:abla|otin|ewline|eq(?![ ]?[=.(]))
  | (?<=[ $({=^_]\\) t(?:o|op|au|anh?)
  | (?:t(?:o|op|au|anh?)|n(?:u|e|eg|i|ot|mid)) (?=[^$"\\]{0,40}\$(?![\w({]))
)(?![A-Za-z])"""
_PATH = r"""(?:(?<=["'][C-H]:\\)|(?<=\b(?:in|to|at)[ ][C-H]:\\))
    (?:t[a-z]|n[a-z]\w*(?:\\[a-z]{3}|\.\w|"))
  | (?<=\b[A-Z]:\\)r[a-z]"""
_SINGLE = r"\\(?<!\\\\)(?:\\\\)*+"  # a backslash that no other one escapes
_MISREAD = re.compile(rf"{_SINGLE}(?:{_COMMAND}|{_PATH}|f[a-z]|b[A-Za-z])", re.VERBOSE)
_LATEX = re.compile(_SINGLE + _COMMAND, re.VERBOSE)
# In LaTeX, `\\` alone may be one backslash or two, and `\n` before a word may be a command.
_UNCLEAR = re.compile(rf"\\\\(?![A-Za-z])|{_SINGLE}(?!{_COMMAND})n[a-z]", re.VERBOSE)
_BACKSLASH = re.compile(
    rf"""(?P<escape>\\(?!{_COMMAND})(?:[\\"'/n]|[rt](?![a-z])|u[0-9a-fA-F]{{4}}))|\\""", re.VERBOSE
)


def misreads(source: str) -> bool:
    """Whether a JSON parser would turn the start of a word in `source` into a control character."""
    return "\\" in source and bool(_MISREAD.search(source))


def keep_latex(body: str) -> str:
    """Double the backslashes of a string that holds LaTeX, if it has only one reading."""
    if not _LATEX.search(body) or _UNCLEAR.search(body):
        return body
    return _BACKSLASH.sub(lambda match: match["escape"] or r"\\", body)
