"""List what a command line would do, from tree-sitter's syntax tree.

The grammar is made for editors, and forgives what bash reads in another way. So only known kinds
of node are accepted, and each piece of text is checked to be as plain as the tree says.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from langguard.detectors.denied import Denied, shown
from langguard.detectors.shell.words import ANY_WORDS, UNKNOWN, Word, joined


class Run(NamedTuple):
    words: list[Word]


class Assign(NamedTuple):
    name: str
    is_loop: bool = False


class Write(NamedTuple):
    target: Word


Effect: TypeAlias = Run | Assign | Write

_BASH = Language(tree_sitter_bash.language())
_GROUPS = {
    *("program", "list", "pipeline", "subshell", "compound_statement", "negated_command"),
    *("redirected_statement", "variable_assignments", "if_statement", "elif_clause"),
    *("else_clause", "while_statement", "do_group", "case_statement", "case_item"),
    *("command_name", "concatenation", "process_substitution", "herestring_redirect"),
    *("binary_expression", "unary_expression"),
}
_EXPRESSIONS = ("binary_expression", "unary_expression")
_UNQUOTED = ("word", "number", "test_operator", "extglob_pattern", "regex", "variable_name")
_BARE = r"""(?:[^\s\\'"`$;&|<>()]|[^\x00-\x7f]|\\[^\n])++"""
# An expansion that is not listed can run code, as `${x@P}` and `$((x))` do, or assign.
_SPELLINGS = {
    kind: re.compile(pattern, re.DOTALL | re.ASCII)
    for kind, pattern in {
        **dict.fromkeys(_UNQUOTED, _BARE),
        "comment": r"#[^\n]*+",
        "file_descriptor": r"\d++",
        "raw_string": r"'[^']*+'",
        "ansi_c_string": r"\$'(?:[^'\\]|\\[^'])*+'",
        "brace_expression": r"\{\d++\.\.\d++\}",
        "simple_expansion": r"\$(?:\w++|[?#@*!$-])",
        "expansion": r"\$\{#?\w++(?:(?::?[-+]|[#%/^,])[\w .,:/*?#%^@=+~-]*+|:\d++(?::\d++)?)?\}",
        "arithmetic_expansion": r"\$\(\((?:[\d\s+*/%-]|\([\d\s+*/%-]*+\))*+\)\)",
    }.items()
}
_IN_DOUBLE_QUOTES = re.compile(r'(?:[^"\\`$]|\\.|\$(?![\w({\[?#@*!$\\-]))*+', re.DOTALL | re.ASCII)
_IN_HEREDOC = re.compile(r"(?:[^\\`$]|\\[^\n]|\$\{\w++\}|\$(?![({\[\\]))*+")
_DELIMITER = re.compile(r"""(['"]?)([\w.-]++)\1""")
_BETWEEN_WORDS = re.compile(rb"[ \t]*+(?:(?<=[ \t])\\\n[ \t]*+|\\\n[ \t]++)*+")
_BETWEEN_COMMANDS = re.compile(rb"(?:[ \t\n]|(?<=[ \t])\\\n)*+")
_ON_ONE_LINE = {
    *("command", "declaration_command", "unset_command", "test_command", "redirected_statement"),
    *("file_redirect", "herestring_redirect", "negated_command", "variable_assignments"),
    *_EXPRESSIONS,
}
_OPERATORS = {"&&", "||", "<", ">", ">>", "<<", "<=", ">=", "|", "&", "(", ")", ";", "|=", "&="}
_HARMLESS_TARGETS = ("/dev/null", "/dev/stdout", "/dev/stderr")
_FOLDER_VARIABLES = ("$HOME", "${HOME}", "$PWD", "${PWD}")


def effects(line: str) -> Iterator[Effect]:
    """Each command, assignment and write in `line`. Raises `Denied` if it cannot be told."""
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f\ufeff]", line):
        raise Denied("the line holds a control character")
    source = line.encode()
    root = Parser(_BASH).parse(source).root_node
    outside = source[: root.start_byte] + source[root.end_byte :]
    if root.has_error or outside.strip():
        raise Denied("the line could not be parsed")
    yield from _Reader(source).effects(root)


def _unclear(what: str) -> Denied:
    return Denied(f"{what} cannot be checked, so write it more simply")


class _Reader:
    def __init__(self, source: bytes) -> None:
        self._source = source

    def effects(self, node: Node) -> Iterator[Effect]:
        if not node.is_named:
            if node.type in ("((", "``", "select") or self._text(node) != node.type:
                raise _unclear(shown(node.type))
        elif node.type in _SPELLINGS:
            self._check_spelling(node)
        elif node.type == "string":
            yield from self._string(node)
        elif node.type == "heredoc_redirect":
            yield from self._heredoc(node)
        else:
            self._check_gaps(node)
            yield from self._own_effects(node)
            for child in node.children:
                yield from self.effects(child)

    def _own_effects(self, node: Node) -> Iterator[Effect]:
        match node.type:
            case "command" | "declaration_command" | "unset_command":
                parts = [each for each in node.children if not _stands_beside_words(each)]
                yield Run(self._words(parts))
            case "test_command":
                yield Run(self._words(list(self._operands(node))))
            case "variable_assignment":
                yield Assign(self._text(node.children[0]))
            case "for_statement":
                yield Assign(self._text(node.children[1]), is_loop=True)
            case "file_redirect":
                yield from self._redirect(node)
            case "command_substitution":
                # Bash ends these at the next backtick, even inside quotes, and unescapes them.
                text = self._text(node).lstrip()
                if text.startswith("$((") or (text[0] != "$" and re.search(r"[`\\#]", text[1:-1])):
                    raise _unclear("this substitution")
            case kind if kind not in _GROUPS:
                raise _unclear(f"this {kind.replace('_', ' ')}")

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode()

    def _before(self, node: Node) -> bytes:
        return self._source[max(node.start_byte - 1, 0) : node.start_byte]

    def _after(self, node: Node) -> bytes:
        return self._source[node.end_byte : node.end_byte + 1]

    def _check_spelling(self, node: Node) -> None:
        text = self._text(node)
        if node.parent is not None and node.parent.type == "string":
            text = text.lstrip()  # the grammar gives an expansion the spaces before it
        if not _SPELLINGS[node.type].fullmatch(text):
            raise _unclear(shown(text))
        starts_a_word = self._before(node) in b" \t\n;&|("
        if text.startswith("#") and starts_a_word != (node.type == "comment"):
            raise _unclear("this `#`")

    def _check_gaps(self, node: Node) -> None:
        """The grammar skips some text that means something to bash, such as an escaped space."""
        skipped = _BETWEEN_WORDS if node.type in _ON_ONE_LINE else _BETWEEN_COMMANDS
        starts = [*(each.start_byte for each in node.children), node.end_byte]
        ends = [node.start_byte, *(each.end_byte for each in node.children)]
        for end, start in zip(ends, starts, strict=True):
            is_split_word = node.type == "concatenation" and start != end
            if is_split_word or not skipped.fullmatch(self._source, end, start):
                raise _unclear("a backslash or line break here")

    def _string(self, node: Node) -> Iterator[Effect]:
        position = node.start_byte + 1
        plain = []
        for child in _expansions_in(node):
            plain.append(self._source[position : child.start_byte])
            position = child.end_byte
            yield from self.effects(child)
        plain.append(self._source[position : node.end_byte - 1])
        is_quoted = self._source[node.start_byte] == self._source[node.end_byte - 1] == ord('"')
        if not is_quoted or not all(_IN_DOUBLE_QUOTES.fullmatch(each.decode()) for each in plain):
            raise _unclear("this string")

    def _heredoc(self, node: Node) -> Iterator[Effect]:
        *head, body, end = node.children
        start = next(index for index, each in enumerate(head) if each.type == "heredoc_start")
        delimiter = _DELIMITER.fullmatch(self._text(head[start]))
        if not delimiter or body.type != "heredoc_body" or node.child_by_field_name("argument"):
            raise _unclear("this here-document")
        line_end = self._source.index(b"\n", head[start].end_byte)
        lines = self._source[line_end + 1 : node.end_byte].decode().split("\n")
        if head[start - 1].type == "<<-":
            lines = [each.lstrip("\t") for each in lines]
        ends_here = lines.pop() == delimiter[2] and self._after(end) in b"\n"
        # Inside `$( )`, bash also ends it at a line that only starts with the delimiter.
        ends_early = any(re.match(rf"{re.escape(delimiter[2])}(?:\Z|.*\))", x) for x in lines)
        is_plain = delimiter[1] or _IN_HEREDOC.fullmatch("\n".join([*lines, ""]))
        rest_of_line = self._source[head[-1].end_byte : line_end]
        if not ends_here or ends_early or not is_plain:
            raise _unclear("this here-document")
        if head[-1].end_byte > line_end or rest_of_line.strip():
            raise _unclear("this here-document")
        for before, child in zip(head[start:], head[start + 1 :], strict=False):
            if self._source[before.end_byte : child.start_byte].strip():
                raise _unclear("this here-document")
            yield from self.effects(child)

    def _redirect(self, node: Node) -> Iterator[Effect]:
        operator = next(each.type for each in node.children if not each.is_named)
        targets = self._words(node.children_by_field_name("destination"))
        # The grammar takes the rest of the command for more targets, and `{name}>` for a word.
        if len(targets) != (0 if operator.endswith("-") else 1):
            raise _unclear("a word after a redirection")
        if self._before(node) == b"}":
            raise _unclear("a redirection that names a variable")
        for target in targets:
            is_descriptor = operator.endswith("&") and re.fullmatch(r"[0-9]+|-", target.text)
            if target.is_fixed and (is_descriptor or target.text in _HARMLESS_TARGETS):
                continue
            if target.may_start_with("/dev/tcp/") or target.may_start_with("/dev/udp/"):
                raise Denied("a redirection must name its file, which may not be a connection")
            if ">" in operator:
                yield Write(target)

    def _operands(self, test: Node) -> Iterator[Node]:
        for child in test.children:
            if child.type in _EXPRESSIONS:
                yield from self._operands(child)
            elif child.type in _OPERATORS or child.type == "redirected_statement":
                # Between `[` and `]`, and in `sh` between `[[` and `]]`, these are the shell's own.
                raise _unclear(f"{shown(child.type)} inside a test")
            else:
                yield child

    def _words(self, nodes: list[Node]) -> list[Word]:
        """Nodes that touch are one word to bash, whatever the grammar makes of them."""
        groups: list[list[Word | str]] = []
        end = -1
        for node in nodes:
            if node.start_byte != end:
                groups.append([])
            groups[-1] += self._parts(node)
            end = node.end_byte
        return [joined(group) for group in groups]

    def _parts(self, node: Node) -> Iterator[Word | str]:
        text = self._text(node)
        if node.type in ("command_name", "concatenation", "variable_assignment"):
            for child in node.children:
                yield from self._parts(child)
        elif node.type == "raw_string":
            yield Word(text[1:-1])
        elif node.type == "string":
            yield self._quoted(node)
        elif node.type == "process_substitution" or text in ("$HOME", "${HOME}"):
            yield Word("/", is_fixed=False)
        elif node.type == "ansi_c_string":
            known, escape, _ = text[2:-1].partition("\\")
            yield Word(known, is_fixed=not escape)
        elif node.type in _UNQUOTED or node.type == "brace_expression":
            yield text
        elif not node.is_named and text != "$":
            yield Word(text)
        elif text == "$" and self._after(node) not in b" \t\n":
            raise _unclear("this `$`")
        else:
            yield ANY_WORDS

    def _quoted(self, string: Node) -> Word:
        expansions = _expansions_in(string)
        end = expansions[0].start_byte if expansions else string.end_byte - 1
        start = self._source[string.start_byte + 1 : end].decode()
        known = re.sub(r'\\(?:\n|([$`"\\]))', r"\1", start)
        if not known and expansions and self._text(expansions[0]) in _FOLDER_VARIABLES:
            known = "/"
        if any(self._text(each).strip() == "$@" for each in expansions):
            return ANY_WORDS
        return UNKNOWN._replace(text=known) if expansions else Word(known)


def _expansions_in(string: Node) -> list[Node]:
    return [each for each in string.named_children if each.type != "string_content"]


def _stands_beside_words(node: Node) -> bool:
    is_prefix = node.parent is not None and node.parent.type == "command"
    return node.type.endswith("_redirect") or (is_prefix and node.type == "variable_assignment")
