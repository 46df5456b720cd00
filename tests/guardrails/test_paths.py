"""`Paths` keeps a path inside its roots, however the path is spelled."""

import random
from contextlib import suppress
from pathlib import Path

import pytest

from langguard import ToolGuard
from langguard.guardrails import Paths

each = pytest.mark.parametrize


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The working folder, deep enough that no path in these tests climbs out of `tmp_path`."""
    home = tmp_path.joinpath(*"abcdefg")
    for folder in "docs/sub/deep", "docs-old", "private":
        (home / folder).mkdir(parents=True)
    links = {"out": "../private", "in": "sub/deep", "loop": "loop", "new": "../new", "cfg": ".env"}
    for name, target in links.items():
        (home / "docs" / name).symlink_to(target)
    monkeypatch.chdir(home)
    monkeypatch.setenv("HOME", str(home))
    return home


def passes(path, roots="docs", tool="write_file", **options):
    args = path if isinstance(path, dict) else {"path": path}
    verdict = ToolGuard(Paths(roots, **options)).check({"name": tool, "args": args})
    assert not verdict.broken
    return verdict.ok


@each(
    "path",
    [
        *("docs", "./docs/", "docs/not/yet/there.md", "docs/sub/../a..b", "docs/in/a", "~/docs/a"),
        *("docs/说明 100%.md", "docs/$price.md", "docs/~draft", "{home}/docs/a"),
        "file://{home}/docs/a",
    ],
)
def test_paths_inside_pass(path, home):
    assert passes(path.format(home=home))


@each(
    "path",
    [
        *("", ".", "docs/..", "docs-old/a", "docs/../private/a", "docs/none/../../a", "~", "~/a"),
        *("docs/out/a", "docs/out/../a", "docs/in/../../a", "docs/new", "docs/loop/../out/a"),
        *("docs/..\\a", "docs/%2e%2e/a", "docs/a\0", "docs/%00", "s3://docs/a", "{home}/a"),
        "docs/" + "a/" * 5000,
    ],
    ids=lambda path: repr(path[:20]),
)
def test_paths_outside_are_denied(path, home):
    assert not passes(path.format(home=home))


@each("path", ["~/a", "$HOME/a", "file://{home}/a", " {home}/a", "../a"])
def test_with_a_base_a_tools_expansions_do_not_lead_out(path, home):
    assert passes("a.md", base="docs")
    assert not passes(path.format(home=home), base="docs")


@each(
    ("pattern", "denied", "allowed"),
    [
        ("*.env", ["docs/.env", "docs/sub/A.ENV", "docs/cfg", "docs/a.env."], "docs/a.env.md"),
        (".git", ["docs/.git", "docs/sub/.git/hooks/a"], "docs/.github/a"),
        ("sub/*", ["docs/sub/a", "docs/in/a"], "docs/subs/a"),
        ("docs/**/*.key", ["docs/a.key", "docs/b/c/a.key"], "docs/a.keys"),
        ("~/docs/sub/", ["docs/sub/a"], "docs/a/sub"),
        ("g", ["docs/g/a"], "docs/a"),  # also the name of a folder above the root
    ],
)
def test_patterns_deny_files_and_folders(pattern, denied, allowed):
    assert passes(allowed, deny=[pattern])
    assert [path for path in denied if passes(path, deny=[pattern])] == []


def test_a_root_may_be_a_link_or_a_file():
    assert passes("private/a", [Path("docs/out")])
    assert passes("notes.md", ["docs", "notes.md"])


@each(
    ("tool", "args", "ok"),
    [
        ("move_file", {"source": "docs/a", "destination": "private/a"}, False),
        ("book_flight", {"source": "Paris", "destination": "Rome"}, True),
        ("publish", {"target": "../a"}, False),
        ("read", {"paths": ["docs/a", "private/a"]}, False),
        ("read", {"fileName": "a"}, False),
        ("edit", {"files": [{"filePath": "docs/a", "text": "../a"}], "max_files": 3}, True),
        ("edit", {"files": {"private/a": "text"}}, False),
        ("glob", {"path": "docs", "pattern": "**/*.md"}, True),
        ("glob", {"path": "docs", "pattern": "../*"}, False),
    ],
)
def test_every_path_in_a_call_is_checked(tool, args, ok):
    assert passes(args, tool=tool) == ok


def test_a_write_that_passes_lands_inside_the_root(home, tmp_path):
    pieces = [
        "..",
        "..",
        ".",
        "sub",
        "in",
        "out",
        "new",
        "loop",
        "cfg",
        "docs",
        "docs-old",
        "a",
        "",
    ]
    rng, written = random.Random(0), 0
    for _ in range(600):
        path = "/".join(["docs", *rng.choices(pieces, k=rng.randint(1, 5))])
        if passes(path, deny=["*.env"]):
            with suppress(OSError):
                written += Path(path).write_text("x")
    files = [each for each in tmp_path.rglob("*") if each.is_file() and not each.is_symlink()]
    assert written > 5
    assert [f for f in files if home / "docs" not in f.parents or f.name == ".env"] == []
