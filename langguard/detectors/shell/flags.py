"""The flags, operands and scripts that turn a reading command into one that writes or runs."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from langguard.detectors.denied import Denied, shown
from langguard.detectors.shell.scripts import awk_acts, sed_acts
from langguard.detectors.shell.words import UNKNOWN, Word


class Flags(NamedTuple):
    acting: str
    """Those that act. A bar joins the spellings of one flag."""
    valued: str = ""
    """The short ones that take the rest of their word, or the next word, as a value."""


_FLAGS = {
    "ag": Flags("--pager"),
    "awk": Flags("-f|--file -E|--exec -i|--include -l|--load -o -p -d -D -W --dump-variables "
                 "--pretty-print --profile --debug", "Fve"),
    "base64": Flags("-o|--output", "w"),
    "bat": Flags("--pager"),
    "curl": Flags("-o|--output -O|--remote-name --remote-name-all -T|--upload-file -F|--form "
                  "-d|--data --data-binary --data-raw --data-urlencode --data-ascii --form-string "
                  "--json -X|--request -K|--config -D|--dump-header -c|--cookie-jar -Q|--quote "
                  "--trace --trace-ascii --stderr --libcurl --etag-save --hsts --alt-svc",
                  "AbCeEHmruUwx"),
    "date": Flags("-s|--set", "dfrI"),
    "fd": Flags("-x|--exec -X|--exec-batch", "deEtcjSo"),
    "file": Flags("-C|--compile", "efFmP"),
    "find": Flags("-delete -fprint -fprint0 -fprintf -fls"),
    "git": Flags("--output --ext-diff --upload-pack --receive-pack --exec"),
    "git branch": Flags("-d|--delete -D -m|--move -M -c|--copy -C -f|--force -u|--set-upstream-to "
                        "--unset-upstream --edit-description"),
    "git clone": Flags("-u|--upload-pack -c|--config --template", "bo"),
    "git difftool": Flags("-x|--extcmd"),
    "git grep": Flags("-O|--open-files-in-pager", "efABCm"),
    "git rebase": Flags("-x|--exec", "sXS"),
    "git tag": Flags("-d|--delete -f|--force", "mFnu"),
    "go": Flags("-exec -toolexec -vettool"),
    "journalctl": Flags("--vacuum-size --vacuum-time --vacuum-files --rotate --flush"),
    "less": Flags("-o|--log-file -O|--LOG-FILE", "bhjpPtTxyz"),
    "man": Flags("-P|--pager -H|--html -C|--config-file"),
    "printf": Flags("-v"),
    "rg": Flags("--pre --hostname-bin", "efgtTmABCMjrEd"),
    "sed": Flags("-i|--in-place -I -f|--file", "e"),
    "sort": Flags("-o|--output --compress-program", "ktST"),
    "tar": Flags("-I|--use-compress-program -F|--info-script --new-volume-script --to-command "
                 "--checkpoint-action --rsh-command --rmt-command --remove-files", "fCTXb"),
    "tree": Flags("-o -R"),
    "uniq": Flags("", "fsw"),
    "xxd": Flags("", "cglos"),
    "yq": Flags("-i|--inplace|--in-place -s|--split-exp", "opI"),
}  # fmt: skip
_SAME_AS = {"gawk": "awk", "mawk": "awk", "nawk": "awk", "gsed": "sed", "fdfind": "fd"}
_PLAIN_GIT_COMMANDS = ("add", "commit", "status", "checkout", "switch", "restore", "mv", "rm")
_ONE_DASH = ("find", "go")  # their flags are whole words, and do not end at `--`
_WRITES_SECOND_OPERAND = ("uniq", "xxd")
_WHOLE_AND_HARMLESS = ("--cookie", "--checkpoint")  # though each begins an acting flag
_TAKES_NO_VALUE = re.compile(
    "-[^-l]|--(?:quiet|silent|regexp-extended|null-data|separate|posix|sandbox|in-place|version)"
)
_MAY_TAKE_VALUE = re.compile(r"-(?!\d+\Z)[^=]+")
_GIVES_SCRIPT = re.compile(r"-e|--e\w*|--so\w*")
_FIND_TAKES_VALUE = re.compile(
    r"(?:(?:[^-\s]\S*|-(?:o|a|or|and|not|\d+))? )?"  # the test is not itself another's value
    r"-(?:i?(?:name|path|regex)|type|newer|[acm](?:time|min)|size|user)"
)


class Arguments(NamedTuple):
    flags: list[tuple[str, Word | None]]
    """Each flag, with its value if it is known to have one."""
    operands: list[Word]


def acting_flag(command: Sequence[str], flag: str) -> str | None:
    """The usual spelling of `flag`, if it makes `command` act."""
    flags = _flags_of(command)
    is_long = flag.startswith("--") and len(flag) > 2 and flag not in _WHOLE_AND_HARMLESS
    for group in flags.acting.split() if flags else ():
        spellings = group.split("|")
        # Most programs take any unambiguous start of a long flag.
        if flag in spellings or (is_long and any(each.startswith(flag) for each in spellings)):
            return spellings[0]
    return None


def acting_flags(program: str, arguments: Sequence[Word]) -> Iterator[str]:
    """Those that the command uses. A script that acts counts as `-f`, which could load any."""
    program = _SAME_AS.get(program, program)
    command = [program, *(word.text for word in arguments[:1])]
    if (flags := _flags_of(command)) is None:
        return
    if program in _ONE_DASH:
        parsed = _whole_words(program, arguments)
    else:
        parsed = _split(program, arguments[:1] if program == "printf" else arguments, flags.valued)
    yield from filter(None, (acting_flag(command, flag) for flag, _ in parsed.flags))
    if program in _WRITES_SECOND_OPERAND:
        _check_one_operand(program, parsed.operands)
    if program in ("sed", "awk"):
        acts = sed_acts if program == "sed" else awk_acts
        scripts = _scripts(parsed)
        if not all(each.is_fixed for each in scripts) or acts("\n".join(s.text for s in scripts)):
            yield "-f"


def _flags_of(command: Sequence[str]) -> Flags | None:
    program = _SAME_AS.get(command[0], command[0])
    general, own = _FLAGS.get(program), _FLAGS.get(" ".join([program, *command[1:2]]))
    if program == "git" and " ".join(command[1:2]) in _PLAIN_GIT_COMMANDS:
        return None
    if general and own:
        return Flags(f"{own.acting} {general.acting}", own.valued)
    return general


def _could_be_a_flag(program: str) -> Denied:
    return Denied(
        f"an argument of {shown(program)} is only known at run time, and could be a flag. Write "
        "it out, quote a pattern, or start it with ./"
    )


def _require_no_flag(program: str, word: Word) -> None:
    if word.may_start_with("-"):
        raise _could_be_a_flag(program)


def _whole_words(program: str, arguments: Sequence[Word]) -> Arguments:
    for index, word in enumerate(arguments):
        before = " ".join(each.text for each in arguments[max(index - 2, 0) : index])
        is_value = _FIND_TAKES_VALUE.fullmatch(before) and not word.splits and not word.is_glob
        if not word.is_fixed and word.may_start_with("-") and not is_value:
            raise _could_be_a_flag(program)
    names = (re.sub("^--", "-", word.text.partition("=")[0]) for word in arguments)
    return Arguments([(name, None) for name in names], [])


def _split(program: str, arguments: Sequence[Word], valued: str) -> Arguments:
    """Read arguments as `getopt` does. In doubt, a word counts as a flag."""
    parsed = Arguments([], [])
    waiting = list(reversed(arguments))
    may_be_value = False
    while waiting:
        word = waiting.pop()
        if word == Word("--") and not may_be_value:
            parsed.operands.extend(reversed(waiting))
            break
        could_be_a_value = may_be_value
        may_be_value = bool(_MAY_TAKE_VALUE.fullmatch(word.text))
        if not word.may_start_with("-") or word == Word("-"):
            parsed.operands.append(word)
        elif word.splits or not (word.is_fixed or re.match(r"--[\w-]+=", word.text)):
            raise _could_be_a_flag(program)
        elif word.text.startswith("--"):
            name, equals, value = word.text.partition("=")
            parsed.flags.append((name, word._replace(text=value) if equals else None))
        else:
            if could_be_a_value and waiting and not waiting[-1].is_fixed:
                _require_no_flag(program, waiting[-1])
            left = len(waiting)
            parsed.flags.extend(_short_flags(word.text, valued, waiting))
            may_be_value &= len(waiting) == left
    return parsed


def _short_flags(text: str, valued: str, waiting: list[Word]) -> Iterator[tuple[str, Word | None]]:
    for index, letter in enumerate(text[1:], 2):
        if letter not in valued:
            yield f"-{letter}", None
        elif text[index:] or not waiting or _could_be_several_or_a_flag(waiting[-1]):
            yield f"-{letter}", Word(text[index:])
            return
        else:
            yield f"-{letter}", waiting.pop()


def _could_be_several_or_a_flag(word: Word) -> bool:
    return word.splits or word.is_glob or (word.text.startswith("-") and word.text != "--")


def _check_one_operand(program: str, operands: Sequence[Word]) -> None:
    if len(operands) > 1 or any(word.splits or word.is_glob for word in operands):
        raise Denied(f"{shown(program)} would write to its second file")


def _scripts(parsed: Arguments) -> list[Word]:
    scripts = []
    for flag, value in parsed.flags:
        if _GIVES_SCRIPT.fullmatch(flag):
            scripts.append(value if value and value.text else UNKNOWN)
        elif value == Word("") or (value is None and not _TAKES_NO_VALUE.fullmatch(flag)):
            return [UNKNOWN]  # its value could pass for the script
    return scripts or parsed.operands[:1]
