"""Random JSON documents, and the ways in which models misspell and surround them."""

import json
import random

STRINGS = [
    "plain words",
    "",
    "it's",
    'say "hi", then: go',
    "你好，世界：“引号”",
    "line\nbreak\ttab",
    "C:\\new\\dir",
    "https://example.com/a#b",
    "/* no */ // comment",
    "True, None,]",
    '```json\n{"x": 1}\n```',
    "<think>[1]</think>",
    "}{][",
    "é 😀",
    "007",
]
KEYS = ["id", "name", "tags", "user_2", "名字", "score", "None"]
SCALARS = [0, -7, 1234, 0.5, -1.25e-7, True, False, None]


def document(rng: random.Random, depth: int = 0):
    roll = rng.random() * (0.4 if depth == 0 else 1) + (0.4 if depth > 2 else 0)
    size = rng.randint(0 if depth else 1, 4)
    if roll < 0.28:
        return {key: document(rng, depth + 1) for key in rng.sample(KEYS, size)}
    if roll < 0.4:
        return [document(rng, depth + 1) for _ in range(size)]
    return rng.choice(STRINGS + SCALARS)


def spell(value, quirks: set[str]) -> str:
    comma, colon = ("，", "：") if "full-width" in quirks else (", ", ": ")
    if "comments" in quirks:
        comma += ' // it\'s a "note" }\n /* ] */ '
    if isinstance(value, dict):
        keys = value if "bare keys" in quirks else (spell(key, quirks) for key in value)
        items = [k + colon + spell(v, quirks) for k, v in zip(keys, value.values(), strict=True)]
    elif isinstance(value, list):
        items = [spell(item, quirks) for item in value]
    elif not isinstance(value, str):
        return repr(value) if "python" in quirks else json.dumps(value)
    elif "python" in quirks:
        return repr(value)
    else:
        text = json.dumps(value, ensure_ascii=False)
        if "raw newlines" in quirks and "\\" not in value:
            text = text.replace("\\n", "\n")
        return f"“{text[1:-1]}”" if "curly" in quirks else text
    body = comma.join(items) + (comma if items and "trailing commas" in quirks else "")
    return f"{{{body}}}" if isinstance(value, dict) else f"[{body}]"


QUIRKS = [
    "full-width",
    "comments",
    "bare keys",
    "python",
    "raw newlines",
    "curly",
    "trailing commas",
]
SURROUNDINGS = [
    ("", ""),
    ("```json\n", "\n```"),
    ("Here's what you asked for:\n\n```\n", "\n```\nLet me know if it's wrong!"),
    ('<think>Maybe {"id": 1}, or {"id": </think>\n', ""),
    ('Perhaps {"id": 1}.</think>', ""),
    ("According to [1] and [2, 3], the result is: ", " (see [4])."),
    ("根据资料[1]，结果如下：\n", "\n希望有帮助。"),
    ("I filled in {name} as in [the docs](https://example.com):\n", "\n\n[1] A footnote"),
]


def answer(rng: random.Random) -> tuple[str, str, str, object]:
    """Text before, a misspelt document, text after, and the value that is meant."""
    value = document(rng)
    before, after = rng.choice(SURROUNDINGS)
    return before, spell(value, set(rng.sample(QUIRKS, rng.randint(0, 3)))), after, value
