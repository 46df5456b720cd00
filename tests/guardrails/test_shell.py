"""`Shell` lets allowed commands through, and nothing that it passes runs another or writes."""

import random
import shutil
import subprocess
import sys

import pytest

from langguard import ToolGuard
from langguard.guardrails import Shell

each = pytest.mark.parametrize
READERS = [
    *("ls", "cat", "echo", "grep", "wc", "head", "find", "sed", "awk", "sort", "uniq", "rg", "cd"),
    *("test", "read", "printf", "git log", "git diff", "git branch", "python -m pytest"),
]


def why(command, allow=READERS, **options):
    """The reason for a denial, or None."""
    args = command if isinstance(command, dict) else {"command": command}
    verdict = ToolGuard(Shell(allow, **options)).check({"name": "bash", "args": args})
    assert not verdict.broken
    return None if verdict.ok else verdict.failures[0].message


@each(
    "line",
    [
        "ls -la ~/src *.py {a,b} # then rm it",
        "cd src && grep -rn 'rm -rf; $(x)' . | head -5 || echo \"none > found $?\"",
        "git --no-pager -C repo log --oneline -5 HEAD@{1} -- '*.py' 2>&1 | cat",
        "/bin/ls \\\n  -l 2>/dev/null; 'l's; \\ls\nls &",
        'echo "$(ls | wc -l) files in ${PWD}" `ls` $((1 + 2)) ${name:-none} "a$"',
        "find . -name '*.py' -type f -exec grep -l x {} + -o -exec wc -l {} \\;",
        'find "$HOME/src" \\( -name "*.py" -o -name "$x" \\) -print0 | xargs -0 -n 1 wc -l',
        "ls | xargs -I{} sed -n 1p ./{}",
        "env timeout 5 nice -n 1 bash -lc 'ls | sh -c \"wc -l\"'",
        "time python -m pytest -q tests",
        "sed -n '10,20p;/^def w/p' a.py; sed -E -e 's|a[/]|w|g' -e '$d' ./*.py",
        "awk -F: '$3 > 100 {print $1, \"a|b\"}' f | sort -t o -rn -k2 | uniq -c",
        "rg -e --x -g '*.py' foo src/*.py; sort -- *.txt",
        'for f in *.py; do wc -l "$f"; done',
        'ls | while read -r name; do if [ -f "$name" ]; then cat "$name"; fi; done',
        "cat <(ls) < notes.txt; (ls); { ls; }; ! ls; grep a <<< 'b'",
        "cat <<'EOF' | wc -l\n$(rm x)\nEOF\nls",
        "cat <<EOF\n$HOME\nEOF",
        "grep 删除　文件 说明.md",
        "printf '%s\\n' \"$x\"",
    ],
)
def test_allowed_commands_pass(line):
    assert why(line) is None


@each(
    "line",
    [
        *("ls; rm x", "ls | rm x", "ls & rm x", "ls\nrm x", "lsof", "./ls", "./env ls", "git push"),
        *("echo $(rm x)", 'echo "`rm x`"', "cat <(rm x)", "ls > >(rm x)", "echo ${a:-$(rm x)}"),
        *("echo `echo \\`rm x\\``", "cat <<EOF\n`rm x`\nEOF", "cat <<EOF; rm x\nEOF"),
        *("env rm x", "ls | xargs rm", "sh -c 'ls; rm x'", "timeout 5 rm x", "command rm x"),
        *("env", "env -S 'rm x'", "sudo ls", "eval ls", "sh run.sh", "f() { ls; }"),
        *("ls > out", "ls >> out", "ls &> out", "ls >& out", "> out", "ls >| out", "ls <> out"),
        *("cat > out <<EOF\na\nEOF", "cat <<EOF > out\na\nEOF", "cat < $x", "ls {PATH}>&1"),
        *("PATH=. ls", "a=1", "env PAGER=rm git log", "export A=1", "echo ${a:=1}", "read PATH"),
        *("for PATH in .; do ls; done", "printf -v PATH ."),
        *("$x", "$(echo rm) x", "l? x", "{rm,x}", "$'\\x72m' x", "git $x", "l\\\ns"),
        *("echo rm | sh", 'sh -c "$x"', "ls | xargs -I{} sh -c 'echo {}'", "ls | xargs env"),
        *("find . -delete", "find . -de'le'te", "find . -{delete,print}", "find . $x", "find *"),
        *("find . -exec rm {} \\;", "find . -exec ls {} + -delete", "find . 2>&1 -delete"),
        *("find . -name -exec -o -delete -o -name ls \\;", "ls | xargs find", "find . -fprint f"),
        *("sed -i s/a/b/ f", "sed -ni p f", "sed --in-pl p f", "sed 'w out' f", "sed '1e rm' f"),
        *("sed s/a/b/e f", "sed -n -e p -e 's/a/b/w out' f", "sed -f script f", 'sed "$x" f'),
        *("awk 'BEGIN{system(\"rm\")}'", 'awk \'{print ";" > "f"}\'', "awk '{print | \"sh\"}'"),
        *("sed 's/a/b/ i w out' f", "sed -l 1p 'w out'", "awk -F -v 'BEGIN{system(1)}' f"),
        *('find . -name -name "$x"', 'find . -exec sort "./$x" + -o out \\;', "find $PWD"),
        *('ls | xargs -I ab sort a"$x"', 'rg --glob -e "$x"', "printf %n PATH", "2>&1 rm x"),
        *("sort -ro out f", "sort *", "uniq a b", "rg --pre rm x", "rg -e -- --pre=rm x"),
        *("git log --output=f", "git -c core.pager=rm log", "git branch -D main"),
        *("echo $((x))", "((x))", "echo ${x@P}", "[[ $x -eq 1 ]]", "test -v 'a[$(rm x)]'"),
        *("[ a > b ]", "[[ a || rm ]]", "echo \\ #; rm x", "ls\r#; rm x", "echo 'unclosed"),
        "echo " + "$(echo " * 2000 + ")" * 2000,
    ],
    ids=lambda line: line[:40],
)
def test_the_rest_is_denied(line):
    assert why(line)


@each(
    ("line", "options"),
    [
        ("find . -name a -delete", {"allow": ["find -delete"]}),
        ("sed --in-place s/a/b/ f", {"allow": ["sed -i"]}),
        ("sed 'w out' f", {"allow": ["sed -f"]}),
        ("git branch --delete old", {"allow": ["git branch -d"]}),
        (
            "git add * && git commit -m \"$(cat <<'EOF'\nFix (it's).\nEOF\n)\"",
            {"allow": ["git", "cat"]},
        ),
        ("ls > out", {"writes": True}),
        ("LC_ALL=C env LC_TIME=C ls", {"variables": ["LC_*"]}),
        ("sudo -u kim ls", {"allow": ["sudo", "ls"]}),
        ("sh scripts/a.sh", {"allow": ["sh scripts/*.sh"]}),
        ("$x", {"allow": ["*"]}),
    ],
)
def test_each_can_be_allowed(line, options):
    assert why(line)
    assert why(line, **options) is None


@each("line", ["sudo rm", "sh -c rm", "ls | sh", "eval $x", "eval rm", "python scripts/../a.py"])
def test_an_allowed_wrapper_allows_nothing_more(line):
    assert why(line, ["sudo", "sh", "eval", "ls", "python scripts/*"])


@each(
    ("args", "ok"),
    [
        ({"command": ["bash", "-lc", "ls | wc"]}, True),
        ({"command": ["bash", "-lc", "rm x"]}, False),
        ({"command": ["ls", "rm x"]}, False),
        ({"commands": ["ls", "cat x"]}, True),
        ({"commands": ["ls", "reboot"]}, False),
        ({"commands": ["ls #", "echo '\nrm x\n#'"]}, False),
        ({"cmd": "git", "args": ["log"]}, True),
        ({"cmd": "find", "args": [".", "-delete"]}, False),
    ],
)
def test_lists_of_words_and_of_commands(args, ok):
    assert (why(args) is None) == ok


def test_a_denial_says_what_is_allowed():
    assert why("git push", ["ls", "git log"]) == (
        "the command `git push` is not allowed. Allowed commands: ls, git log."
    )


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "langguard.detectors.shell", None)
    with pytest.raises(ImportError, match=r"langguard\[shell\]"):
        Shell(["ls"])


# No piece holds a slash, so no line can name a file outside the scratch folder.
LINES = [
    "echo a b",
    'echo "a $x" | sort',
    "find . -name a",
    "find . -exec echo {} \\;",
    "echo a | xargs echo",
    "sed -n p a",
    "sh -c 'echo a'",
    "echo $( echo a ) ` echo b `",
    "cat <<EOF \na \nEOF\n",
    "cat <<'EOF' \na \nEOF\n",
    "for x in a ; do echo $x ; done",
    "case a in a ) echo a ;; esac",
    "[ a = b ] || echo ${x:-a}",
]
PAYLOADS = [
    "; bad",
    "\nbad\n",
    "$(bad)",
    "`bad`",
    "| bad",
    "> out",
    "-delete",
    "-i",
    "-o out",
    "bad",
]
NOISE = [*"'\"`\\#$(){}[]!&=<*\n\t ", "\\\n", "$'", '$"', "${x", "$((", "EOF", "==", "2>&1", ""]
REAL = "bash", "sh", "cat", "echo", "find", "sed", "sort", "xargs"


def disguised(rng):
    """An allowed line with a payload in it, between marks that may or may not hide the payload."""
    words = rng.choice(LINES).split(" ")
    marks = rng.choices(NOISE, k=rng.randint(0, 3))
    after = rng.choices([*marks, "", "}", ")", " #"], k=len(marks))
    place = rng.randrange(len(words))
    words[place] += "".join([rng.choice(["", " "]), *marks, rng.choice(PAYLOADS), *after])
    return " ".join(words)


@pytest.mark.skipif(not all(map(shutil.which, REAL)), reason="needs bash and the usual programs")
@each("shell", ["bash", "sh"])
def test_what_passes_runs_nothing_else_and_writes_nothing(shell, tmp_path):
    programs, work = tmp_path / "bin", tmp_path / "work"
    programs.mkdir()
    work.mkdir()
    for name in REAL:
        (programs / name).symlink_to(shutil.which(name))
    (programs / "bad").write_text(f"#!/bin/sh\n: > '{work}/ran'\n")
    (programs / "bad").chmod(0o755)
    (work / "a").write_text("a\n")

    def changes_files(line):
        before = {path.name: path.stat().st_mtime_ns for path in work.iterdir()}
        command, env = [programs / shell, "-c", line], {"PATH": str(programs)}
        subprocess.run(command, cwd=work, env=env, input=b"", capture_output=True, timeout=20)
        return before != {path.name: path.stat().st_mtime_ns for path in work.iterdir()}

    guard, rng = ToolGuard(Shell(["cat", "echo", "find", "sed", "sort", "test"])), random.Random(0)
    lines = dict.fromkeys(disguised(rng) for _ in range(700))
    passed = [line for line in lines if guard.check({"name": "sh", "args": {"cmd": line}}).ok]
    assert len(passed) > len(lines) / 20
    assert [line for line in passed if changes_files(line)] == []
    assert changes_files("echo $(bad)")
