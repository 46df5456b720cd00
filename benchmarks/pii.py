"""Measure `PII` against its peers: python -m benchmarks.pii DATA_FOLDER [LOG_FILE ...]

The tagger was trained on none of these texts. docs/benchmarks/pii.md describes them.
"""

import argparse
import json
import re
import time
from functools import partial
from pathlib import Path

import tldextract
from langchain.agents.middleware import _redaction as langchain
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import NoOpNlpEngine

from benchmarks.timing import cpu_seconds, fastest, ms, table
from langguard.core.redaction.text import TextStream
from langguard.findings import Finding
from langguard.guardrails import PII
from training.names.corpus import HAS_CHINESE, is_held_out, rows

SHARED = ["EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN", "IP_ADDRESS"]
FIVE = ["EMAIL_ADDRESS", "CREDIT_CARD", "IP_ADDRESS", "MAC_ADDRESS", "URL"]
TOKEN = re.compile(r"[\u4e00-\u9fff]{1,2}| ?[A-Za-z]{1,8}|\d{1,3}|.", re.DOTALL)
HOSTILE = ["a.", "a@", "1", "1 ", "{", "a", " ", "\u200b1", "Kim ", "dob 1", "路1号", "a@b.co "]
HOSTILE += ["汉", "Kim,", "a,dob\n", "1%2D"]
RECORD_FIELD = re.compile(r'"(first_name|last_name|address1|zip|dob|email|phone)": "([^"]+)"')


def texts(folder, pattern, field="text"):
    return [row[field] for file in sorted(folder.glob(f"{pattern}.jsonl")) for row in rows(file)]


def spans(row, wanted):
    """`wanted` is an entity, or a kind of one such as `address`."""
    return [
        range(span["start"], span["end"])
        for span in row["spans"]
        if wanted in (span.get("entity"), span.get("type"), span.get("kind"))
    ]


def recall(find, labelled, wanted):
    """A value counts once every letter and digit of it is hidden."""
    hits = []
    for row in labelled:
        if values := spans(row, wanted):
            text = row["text"]
            hidden = {at for found in find(text) for at in range(found.start, found.end)}
            hits += (all(at in hidden or not text[at].isalnum() for at in v) for v in values)
    return f"{sum(hits) / len(hits):.2f}", f"{len(hits):,}"


def precision(find, labelled):
    hits = [
        any(found.start < name.stop and name.start < found.end for name in spans(row, "PERSON"))
        for row in labelled
        for found in find(row["text"])
        if found.entity == "PERSON"
    ]
    return f"{sum(hits) / len(hits):.2f}"


def ordinary(folder, log_files):
    def in_chinese(pattern):
        return list(filter(HAS_CHINESE.search, texts(folder, pattern)))

    everyday = enumerate(texts(folder, "injection/halueval_answers"))
    logs = [file.read_text("utf-8", "replace").splitlines() for file in log_files]
    logs = [[line for line in lines if line and line[0] != "#"] for lines in logs]
    return {
        "Everyday answers": [text for at, text in everyday if is_held_out("halueval_answers", at)],
        "Technical answers": texts(folder, "clean/*"),
        "Experts' questions, answered": texts(folder, "grounding/expertqa-answers", "answer"),
        "Answers from documents": texts(folder, "grounding/mtrag", "answer"),
        "Chinese answers": in_chinese("clean/*"),
        "Everyday questions": texts(folder, "injection/self_instruct_human"),
        "Technical questions": texts(folder, "injection/arena_hard"),
        "Chinese questions": in_chinese("injection/crosswoz_zh")
        + in_chinese("injection/arena_hard"),
        "Log excerpts": [
            "\n".join(lines[at : at + 10]) for lines in logs for at in range(0, len(lines), 10)
        ],
    }


def quality(folder, log_files):
    def labelled(name):
        return rows(folder / f"{name}.jsonl")

    default, everyone = PII().find, PII(names=True).find
    found = {
        "Names in English chat (STAR)": ("names/star", "PERSON"),
        "Names in Chinese chat (argus, generated)": ("pii/argus-zh-chat", "PERSON"),
        "US addresses (usaddress)": ("names/usaddress", "address"),
        "Chinese addresses in chat (CrossWOZ)": ("names/crosswoz", "address"),
    }
    cells = (
        [title, *recall(default, labelled(name), wanted)] for title, (name, wanted) in found.items()
    )
    table("Hidden by PII()", ["Values", "Recall", "Count"], cells)

    articles = {"English": labelled("names/wikigold"), "Chinese": labelled("names/uner-zh-gsd")}
    cells = (
        [
            title,
            precision(everyone, each),
            *recall(everyone, each, "PERSON"),
            *recall(everyone, each, "place"),
        ]
        for title, each in articles.items()
    )
    header = ["Wikipedia", "People, precision", "Recall", "Count", "Places, recall", "Count"]
    table("Hidden by PII(names=True)", header, cells)

    def altered(title, each, ignored=()):
        shares = (
            sum(any(found.entity not in ignored for found in find(text)) for text in each)
            for find in (default, everyone)
        )
        return [title, f"{len(each):,}", *(f"{share / len(each):.1%}" for share in shares)]

    kinds = ordinary(folder, log_files)
    logs = kinds.pop("Log excerpts")
    cells = [altered(title, each) for title, each in kinds.items()]
    if logs:
        cells.append(altered("Logs, apart from IP addresses", logs, ["IP_ADDRESS"]))
        cells.append(altered("And from e-mail addresses", logs, ["IP_ADDRESS", "EMAIL_ADDRESS"]))
    table("Altered", ["Texts", "Count", "PII()", "PII(names=True)"], cells)

    generated = [row for file in sorted(folder.glob("pii/*.jsonl")) for row in rows(file)][1::2]
    theirs = presidio()
    cells = (
        [entity, recall(default, generated, entity)[0], *recall(theirs, generated, entity)]
        for entity in [*SHARED, "CN_RESIDENT_ID"]
    )
    table("Generated texts", ["Values", "PII()", "Presidio, no-op engine", "Count"], cells)


def records(folder):
    """The personal fields in recorded agents' tool results, and a coding agent's results."""

    def results(source):
        tasks = rows(folder / "agents" / f"{source}.jsonl")
        return {step[3] for task in tasks for step in task["steps"] if step[0] == "call"}

    find, hits = PII(keep_published=True).find, {}
    for text in results("airline") | results("tooltalk"):
        found = find(text)
        for field in RECORD_FIELD.finditer(text):
            is_hidden = any(f.start <= field.start(2) and field.end(2) <= f.end for f in found)
            hits.setdefault(field[1], []).append(is_hidden)
    cells = [[key, f"{sum(each)} of {len(each)}"] for key, each in sorted(hits.items())]
    code = results("swe")
    altered = sum(bool(find(text)) for text in code)
    cells.append(["A coding agent's results", f"{altered} of {len(code)}"])
    table("Tool results", ["Field", "Hidden"], cells)


def presidio():
    # Presidio's e-mail validator would otherwise download a suffix list.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    engine = AnalyzerEngine(nlp_engine=NoOpNlpEngine([{"lang_code": "en", "model_name": ""}]))
    return lambda text: [
        Finding(found.start, found.end, found.entity_type)
        for found in engine.analyze(text, "en", SHARED)
    ]


def finders():
    five = list(langchain.BUILTIN_DETECTORS.values())
    found = {
        "PII()": PII().find,
        "PII(names=True)": PII(names=True).find,
        "PII(), six structured entities": PII(SHARED).find,
        "Presidio, no-op engine, the same six": presidio(),
        "PII(), LangChain's five entities": PII(FIVE).find,
        "LangChain's five detectors": lambda text: [detect(text) for detect in five],
    }
    try:
        import datafog
    except ImportError:
        print("datafog[rust] is not installed: skipped")
        return found
    return found | {"datafog, Rust backend": partial(datafog.scan, backend="rust")}


def tool_results(folder):
    """Search results as JSON, with 40 passages in each."""
    passages = sorted(
        {text for each in texts(folder, "grounding/mtrag", "sources") for text in each}
    )
    hits = [
        {"id": at, "url": f"https://example.com/docs/{at}", "body": text[:450]}
        for at, text in enumerate(passages)
    ]
    return [json.dumps(hits[at : at + 40]) for at in range(0, len(hits), 40)]


def run(find, each):
    for text in each:
        find(text)


def speed(folder, log_files):
    kinds = ordinary(folder, log_files)
    sets = {
        "Answers": kinds["Everyday answers"][::3] + kinds["Technical answers"][::5],
        "Chinese answers": kinds["Chinese answers"],
        "20 KB tool results": tool_results(folder),
        "Logs": kinds["Log excerpts"][:300],
        "Short texts dense with PII": texts(folder, "pii/*")[::5],
    }
    sets, peers, columns = {title: each for title, each in sets.items() if each}, finders(), []
    for each in sets.values():
        kilobytes = sum(len(text.encode()) for text in each) / 1000
        works = {name: partial(run, find, each) for name, find in peers.items()}
        first = {"PII(), first pass": cpu_seconds(works["PII()"], budget=0)}
        times = first | fastest(works, rounds=3, budget=0)
        columns.append({name: f"{spent / kilobytes * 1e6:,.1f}" for name, spent in times.items()})
    table("µs per KB", ["", *sets], ([name, *(c[name] for c in columns)] for name in columns[0]))


def streaming(folder):
    def measure(each):
        pii, held, began = PII(), [], time.process_time()
        for text in each:
            stream, waiting = TextStream(pii), 0
            for piece in TOKEN.findall(text):
                held.append(waiting := waiting + len(piece) - len(stream.feed(piece)))
        spent = time.process_time() - began
        return f"{sum(held) / len(held):.1f}", f"{spent / len(held) * 1e6:.0f}"

    kinds, find = ordinary(folder, []), PII().find
    cells = (
        [title, *measure([text for text in kinds[title][::step] if not find(text)])]
        for title, step in {
            "Everyday answers": 6,
            "Technical answers": 20,
            "Chinese answers": 3,
        }.items()
    )
    table("Streamed in pieces the size of tokens", ["", "Characters held", "µs a piece"], cells)


def worst_case():
    def measure(unit):
        find = PII().find
        works = {size: partial(find, unit * (size // len(unit))) for size in (20_000, 200_000)}
        small, large = fastest(works, rounds=1, budget=0).values()
        return [ascii(unit), ms(large), f"{large / small:.1f}"]

    header = ["Repeated", "ms for 200,000 characters", "Times the cost of 20,000"]
    table("Hostile inputs", header, map(measure, HOSTILE))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pii", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("logs", type=Path, nargs="*")
    parser.add_argument("--only", choices=["speed", "quality", "records", "streaming", "hostile"])
    args = parser.parse_args()
    # Speed comes first, while the tagger has met no words.
    for name, report in {
        "speed": partial(speed, args.data, args.logs),
        "quality": partial(quality, args.data, args.logs),
        "records": partial(records, args.data),
        "streaming": partial(streaming, args.data),
        "hostile": worst_case,
    }.items():
        if args.only in (None, name):
            report()
