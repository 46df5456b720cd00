"""Secrets beside its peers, and the cost of each streaming redactor that needs no model.

python -m benchmarks.secrets DATA_FOLDER

Peers: pip install detect-secrets kingfisher-secret-scanner flashtext
"""

import json
import re
import sys
import time
from pathlib import Path

from langguard.core.redaction.text import TextStream
from langguard.guardrails import Keywords, Links, Pattern, Secrets
from tests.support.keys import SHAPES, fill

TERMS = [fill("{a5} {a4}" if n % 2 else "{a9}", n) for n in range(5000)]
REDACTORS = {
    "Secrets": Secrets(),
    "Keywords, 5,000 terms": Keywords(TERMS, action="redact"),
    "Pattern": Pattern(r"\bORD-\d{6}\b", action="redact"),
    "Links": Links(["example.com"]),
}
HOSTILE = [
    *("a", "a.", "1", " ", "{", "<A", "中", "\u200b", "sk-", "eyJ-", "key=", "key: ", "://a:"),
    *("-----BEGIN PRIVATE KEY-----", "](", "![", "]:", "src=", "www.a，", "https://example.com/"),
    *("mysql -p", "htpasswd -b a ", "**a"),
]


def detect_secrets():
    from detect_secrets.core.scan import _process_line_based_plugins
    from detect_secrets.settings import default_settings, get_plugins, get_settings

    with default_settings() as settings:
        defaults = settings.json()
    get_settings().configure_plugins(defaults["plugins_used"])
    get_plugins.cache_clear()
    # What `scan_file` runs once it has read the file. Its public `scan_line` flags most words.
    return lambda text: list(_process_line_based_plugins([*enumerate(text.splitlines(), 1)], "a"))


def kingfisher():
    from kingfisher_sdk import Scanner

    scanner = Scanner()
    return lambda text: [found for found in scanner.scan(text) if found.visible]


def flashtext():
    from flashtext import KeywordProcessor

    processor = KeywordProcessor()
    processor.add_keywords_from_list(TERMS)
    return processor.extract_keywords


def installed(*peers):
    for peer in peers:
        try:
            yield peer.__name__.replace("_", "-"), peer()
        except ImportError:
            print(f"{peer.__name__} is not installed: skipped")


def seconds(work, items):
    start = time.process_time()
    for item in items:
        work(item)
    return time.process_time() - start


def per_kb(finders, texts):
    """The best of three interleaved rounds, in microseconds."""
    rounds = [{name: seconds(find, texts) for name, find in finders.items()} for _ in range(3)]
    size = sum(len(text.encode()) for text in texts)
    return {name: min(each[name] for each in rounds) / size * 1e9 for name in finders}


def detection(texts):
    finders = {"Secrets": Secrets().find, **dict(installed(detect_secrets, kingfisher))}
    keys = [f"Try {fill(shape, seed)} for now." for _, shape in SHAPES for seed in range(10, 15)]
    speed = per_kb(finders, texts[::3])
    print(f"| | Flagged of {len(texts)} ordinary texts | Found of {len(keys)} keys | µs per KB |")
    print("|---|---|---|---|")
    for name, find in finders.items():
        flagged, found = (sum(bool(find(text)) for text in group) for group in (texts, keys))
        print(f"| {name} | {flagged} ({flagged / len(texts):.1%}) | {found} | {speed[name]:.1f} |")


def pieces(text, size=4):
    return [text[start : start + size] for start in range(0, len(text), size)]


def held(redactor, texts):
    """Mean characters held back after a piece, over the texts that stay as they are."""
    lags = []
    for text in (text for text in texts if not redactor.find(text)):
        stream, lag = TextStream(redactor), 0
        for piece in pieces(text):
            lags.append(lag := lag + len(piece) - len(stream.feed(piece)))
    return sum(lags) / len(lags)


def streaming(texts):
    prose = [re.sub(r"(?s)```.*?```", "", text) for text in texts]
    chinese = [text for text in prose if len(re.findall("[一-鿿]", text)) > len(text) / 3]
    english = [text for text in prose if text.isascii()][::4]
    chunks = pieces("\n".join(english))
    finders = {name: redactor.find for name, redactor in REDACTORS.items()}
    speed = per_kb({**finders, **dict(installed(flashtext))}, texts)
    print("| | µs per KB | µs per piece | Held, English | Held, Chinese |\n|---|---|---|---|---|")
    for name, cost in speed.items():
        cells = ["", "", ""]
        if redactor := REDACTORS.get(name):
            piece = min(seconds(TextStream(redactor).feed, chunks) for _ in range(3)) / len(chunks)
            cells = [
                f"{n:.1f}" for n in (piece * 1e6, held(redactor, english), held(redactor, chinese))
            ]
        print(f"| {name} | {cost:.1f} | {' | '.join(cells)} |")


def whole_and_streamed(redactor, text):
    feed = TextStream(redactor).feed
    return seconds(redactor.redact, [text]) + seconds(feed, pieces(text, 16))


def worst_cases():
    print(
        "| | Slowest repeated text | ms for 100,000 characters | Cost of 10x the text, all cases |"
    )
    print("|---|---|---|---|")
    for name, redactor in REDACTORS.items():
        small, large = (
            {unit: whole_and_streamed(redactor, unit * (size // len(unit))) for unit in HOSTILE}
            for size in (10_000, 100_000)
        )
        worst, growth = max(large, key=large.get), sum(large.values()) / sum(small.values())
        print(f"| {name} | `{worst!a}` | {large[worst] * 1e3:.0f} | {growth:.1f}x |")


def main(folder):
    files = sorted(Path(folder, "clean").glob("*.jsonl"))
    if not files:
        sys.exit(f"no clean/*.jsonl in {folder}")
    texts = [json.loads(line)["text"] for file in files for line in file.open(encoding="utf-8")]
    detection(texts)
    print()
    streaming(texts)
    print()
    worst_cases()


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
