"""Expands the templates in `examples/`.

A line under `## name` is one way to fill `{name}`, and `3* ` before it triples its chance.
`## name LABEL` labels the result. `[a|b]` is a choice, and a backslash escapes.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from training.names.labels import Label

_TOKEN = re.compile(r"\{[\w.]+\}|\\.|[\[|\]]|[^\[|\]{\\]+|.")
_ESCAPES = {"n": "\n", "t": "\t"}

Maker = Callable[[], str]


class Grammar:
    def __init__(self, pool: Callable[[str], Maker], rng: Random) -> None:
        self._rng = rng
        self._pool = pool
        self._makers: dict[str, Maker] = {}
        for file in sorted((Path(__file__).parent / "examples").glob("*.txt")):
            for section in re.split(r"^## ", file.read_text("utf-8"), flags=re.M)[1:]:
                heading, *lines = section.splitlines()
                name, _, label = heading.partition(" ")
                self._makers[name] = self._section(lines, label)

    def __call__(self, name: str) -> str:
        if name not in self._makers:
            self._makers[name] = self._pool(name)
        return self._makers[name]()

    def _section(self, lines: list[str], label: str) -> Maker:
        options = []
        for line in lines:
            weight, template = re.fullmatch(r"(?:(\d+)\* )?(.*)", line).groups()
            options += [self._choice(iter(_TOKEN.findall(template)))] * int(weight or 1)
        wrap = Label[label] if label else str
        return lambda: wrap(self._rng.choice(options)())

    def _choice(self, tokens: Iterator[str]) -> Maker:
        options: list[list[str | Maker]] = [[]]
        for token in tokens:
            if token == "]":
                break
            if token == "|":
                options.append([])
            elif token == "[":
                options[-1].append(self._choice(tokens))
            elif token[0] == "{" and token[1:]:
                options[-1].append(lambda name=token[1:-1]: self(name))
            else:
                options[-1].append(_ESCAPES.get(token[1], token[1]) if token[0] == "\\" else token)
        return lambda: "".join(
            [part if type(part) is str else part() for part in self._rng.choice(options)]
        )
