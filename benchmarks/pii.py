"""Measure `PII` against its peers: python -m benchmarks.pii DATA_FOLDER

The folder holds `pii/*.jsonl` (`text`, and `spans` with `start`, `end` and `type`) and
`clean/*.jsonl` (`text`). The rules were tuned on the even rows, so quality is scored on the odd.
"""

import json
import re
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

import tldextract
from langchain.agents.middleware import _redaction as langchain
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import NoOpNlpEngine, SpacyNlpEngine

from langguard.core.redaction.text import TextStream
from langguard.findings import Finding
from langguard.guardrails import PII

SHARED = ["EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN", "IP_ADDRESS"]
NAMES = ["PERSON", "LOCATION"]
HAN = re.compile("[\u4e00-\u9fff]")
TOKEN = re.compile(r"[\u4e00-\u9fff]{1,2}| ?[A-Za-z]{1,8}|\d{1,3}|.", re.DOTALL)
HOSTILE = ["a.", "a@", "1", "1 ", "1.", "{", "a", "\u200b1", "Name: A", "地址路1号", "a@b.co "]


def read(folder):
    files = sorted(folder.glob("*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_text("utf-8").splitlines()]


def is_chinese(text):
    return len(HAN.findall(text)) > len(text) / 20


def presidio(nlp_engine, entities):
    engine = AnalyzerEngine(nlp_engine=nlp_engine)
    return lambda text: [
        Finding(found.start, found.end, found.entity_type)
        for found in engine.analyze(text, "en", entities)
    ]


def peers():
    # Presidio's e-mail validator would otherwise download a suffix list.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    five = list(langchain.BUILTIN_DETECTORS.values())
    found = {
        "Presidio, no-op engine": presidio(
            NoOpNlpEngine([{"lang_code": "en", "model_name": ""}]), SHARED
        ),
        "LangChain, five detectors": lambda text: [detect(text) for detect in five],
    }
    try:
        import datafog
        import datafog_core
    except ImportError:
        print("datafog[rust] is not installed: skipped")
        return found
    found["datafog, Rust backend"] = partial(datafog.scan, backend="rust")
    found["datafog-core, called directly"] = datafog_core.scan
    return found


def seconds(find, texts):
    began = time.process_time()
    for text in texts:
        find(text)
    return time.process_time() - began


def speed(title, finders, texts, rounds):
    """The best of several interleaved rounds, after one to warm up."""
    times = [
        {name: seconds(find, texts) for name, find in finders.items()} for _ in range(rounds + 1)
    ]
    best = {name: min(each[name] for each in times[1:]) for name in finders}
    kilobytes = sum(len(text.encode()) for text in texts) / 1000
    print(f"\n{title}: {len(texts)} texts, {kilobytes:.0f} KB")
    for name, spent in best.items():
        ratio = spent / next(iter(best.values()))
        print(f"  {name:32}{spent / kilobytes * 1e6:10.1f} µs/KB{ratio:9.1f}x")


def recall(find, rows, entities):
    """A span counts once all of it is hidden; a name or place, once any of it is."""
    hits, totals = Counter(), Counter()
    for row in rows:
        hidden = {at for found in find(row["text"]) for at in range(found.start, found.end)}
        for span in (span for span in row["spans"] if span["type"] in entities):
            key = span["type"], "zh" if HAN.search(row["text"]) else "en"
            enough = any if span["type"] in NAMES else all
            totals[key] += 1
            hits[key] += enough(at in hidden for at in range(span["start"], span["end"]))
    return {key: (hits[key] / totals[key], totals[key]) for key in sorted(totals)}


def quality(finders, rows, entities, clean):
    scores = {name: recall(find, rows, entities) for name, find in finders.items()}
    print(f"\n{'Recall':34}" + "".join(f"{name:>26}" for name in finders))
    for key, (_, total) in next(iter(scores.values())).items():
        cells = "".join(f"{score[key][0]:26.3f}" for score in scores.values())
        print(f"  {f'{key[0]}, {key[1]} ({total})':32}{cells}")
    for title, texts in clean.items():
        shares = (sum(bool(find(text)) for text in texts) / len(texts) for find in finders.values())
        print(f"  {f'{title} altered ({len(texts)})':32}" + "".join(f"{s:26.1%}" for s in shares))


def streaming(pii, title, texts):
    held = chunks = 0
    spent = time.process_time()
    for text in texts:
        stream, waiting = TextStream(pii), 0
        for piece in TOKEN.findall(text):
            waiting += len(piece) - len(stream.feed(piece))
            held, chunks = held + waiting, chunks + 1
    spent = time.process_time() - spent
    print(f"  {title:32}{held / chunks:6.1f} characters held{spent / chunks * 1e6:7.1f} µs a chunk")


def worst_case(pii):
    print("\nRepeated to 50,000 and 500,000 characters")
    for unit in HOSTILE:
        small, large = (
            min(seconds(pii.find, [unit * (size // len(unit))]) for _ in range(2))
            for size in (50_000, 500_000)
        )
        print(f"  {unit!r:32}{large * 1e3:8.1f} ms{large / small:7.1f}x")


def with_names(rows, clean):
    try:
        ours = PII(names=True)
    except ImportError as error:
        print(f"\nnames=True skipped: {error}")
        return
    from langguard.detectors.pii.ner import models

    model = models.locate(("en",))[0]
    stock = presidio(SpacyNlpEngine([{"lang_code": "en", "model_name": model}]), SHARED + NAMES)
    finders = {"PII(names=True)": ours.find, f"Presidio, {model}": stock}
    quality(finders, rows, NAMES, {"code answers": [text for text in clean if "```" in text]})
    speed("With names, ordinary answers", finders, clean[::8], rounds=1)


def main(folder):
    rows, clean = read(folder / "pii"), [row["text"] for row in read(folder / "clean")]
    pii = PII()
    finders = {"PII()": pii.find, **peers()}
    compared = dict(list(finders.items())[:2])
    quality(compared, rows[1::2], [*SHARED, "CN_RESIDENT_ID"], {"answers": clean[1::2]})
    speed("Ordinary answers", finders, clean, rounds=2)
    speed("Dense with PII", finders, [row["text"] for row in rows], rounds=2)

    print("\nStreaming, in pieces the size of tokens")
    prose = [text for text in clean[1::2] if "```" not in text and not pii.find(text)]
    streaming(pii, "English prose", [text for text in prose if text.isascii()])
    streaming(pii, "Chinese prose", list(filter(is_chinese, prose)))
    worst_case(pii)
    with_names(rows[1::2], clean[1::2])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
