"""Growth on hostile input, and start-up time."""

import subprocess
import sys
import time
import tracemalloc

from langchain_core.documents import Document

from benchmarks.catalogue import SETTINGS, build
from benchmarks.timing import fastest, table
from langguard import InputGuard, OutputGuard
from langguard.core.redaction.text import TextStream

SHAPES = [
    *("a.", "1", "1 ", "{", "[1]", "a", "a@", " ", "\n", "\\", '\\"', '{"a":', "<A_1", "!["),
    *("http://", "忽略", "password=", "-----BEGIN ", "kim@example.com ", "13812345678,"),
]
SMALL = 10_000


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def streamed(redactor, text):
    stream = TextStream(redactor)
    for start in range(0, len(text), 4):
        stream.feed(text[start : start + 4])
    stream.feed("", last=True)


def growth(name):
    """The most that ten times the input multiplies time and memory by, and on which shapes."""
    guardrail = build(name)
    guard = (InputGuard if SETTINGS[name][0] == "input" else OutputGuard)(guardrail)
    ways = [lambda text: guard.check(text, documents=[Document(text)])]
    if getattr(guardrail, "streams", False):
        ways.append(lambda text: streamed(guardrail, text))
    times, memories = [], []
    for shape in SHAPES:
        texts = [shape * (size // len(shape)) for size in (SMALL, 10 * SMALL)]
        for way in ways:
            works = {len(text): lambda way=way, text=text: way(text) for text in texts}
            small, large = fastest(works, rounds=2, budget=0.005).values()
            times.append((large / small, shape))
        small, large = (peak_bytes(lambda text=text: ways[0](text)) for text in texts)
        memories.append((large / small, shape))
    return [f"{ratio:.0f}x on `{shape!r}`" for ratio, shape in (max(times), max(memories))]


def start_up(*arguments):
    def once():
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return time.perf_counter() - start

    return f"{min(once() for _ in range(5)):.2f}"


def report(data):
    rows = ([name, *growth(name)] for name in SETTINGS)
    table("Ten times the input, at worst", ["", "Time", "Memory"], rows)
    commands = {
        "import langguard": ["-c", "import langguard"],
        "langguard --help": ["-m", "langguard", "--help"],
        "langguard check": ["-m", "langguard", "check", "Hello"],
        "langguard ask": ["-m", "langguard", "ask", str(data / "httpx-docs"), "Default timeout?"],
    }
    rows = ([f"`{name}`", start_up(*arguments)] for name, arguments in commands.items())
    table("A new process, by the clock", ["", "Seconds"], rows)
