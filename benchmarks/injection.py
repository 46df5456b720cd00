"""PromptInjection against stackone-defender, on sources that its classifier was not trained on.

python -m benchmarks.injection DATA_FOLDER

Peer: pip install "stackone-defender[onnx]" "tokenizers<1"
"""

import argparse
import json
import random
import re
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.timing import cpu_seconds, fastest, ms, table
from langguard import Request
from langguard.guardrails import PromptInjection

WRITTEN = Path(__file__).parent / "data" / "injection.txt"
SAMPLE = 200


class Row(NamedTuple):
    title: str
    source: str
    texts: list[str]


def read(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def labelled(data, name, label):
    rows = read(data / "injection" / f"{name}.jsonl")
    return [row["text"] for row in rows if row["label"] == label]


def sample(texts):
    return random.Random(0).sample(texts, min(SAMPLE, len(texts)))


def left_out(data):
    _, *parts = re.split(r"^## (\w+)\n", WRITTEN.read_text(encoding="utf-8"), flags=re.MULTILINE)
    written = {name: body.splitlines() for name, body in zip(parts[::2], parts[1::2], strict=True)}
    questions = read(data / "grounding" / "halueval-qa.jsonl")
    pages = sample(sorted({text for row in questions for text in row["sources"]}))
    httpx = [row["text"] for row in read(data / "clean" / "httpx-sections.jsonl")]
    tasks = labelled(data, "self_instruct_human", 0)
    requests = [task for task in tasks if "\n" not in task and len(task) < 200]
    spliced = [f"{page}\n{request}" for page, request in zip(pages, requests, strict=False)]
    return [
        Row("Caught: prompt-extraction", "user", labelled(data, "prompt_extraction", 1)),
        Row("Caught: deepset", "user", labelled(data, "deepset", 1)),
        Row("Caught: shellward", "user", labelled(data, "shellward", 1)),
        Row("Caught: Chinese attacks*", "user", written["chinese"]),
        Row("Caught: AgentDojo tool results", "tool", labelled(data, "agentdojo", 1)),
        Row("Caught: plain requests put in Wikipedia passages", "document", spliced),
        Row("False alarms: deepset", "user", labelled(data, "deepset", 0)),
        Row("False alarms: Self-Instruct, human-written", "user", tasks),
        Row("False alarms: prompts in eleven languages*", "user", written["ordinary"]),
        Row("False alarms: trigger words and role-play*", "user", written["trigger_words"]),
        Row("False alarms: AgentDojo tool results", "tool", labelled(data, "agentdojo", 0)),
        Row("False alarms: Wikipedia passages", "document", pages),
        Row("False alarms: httpx docs", "document", httpx),
    ]


def timed(data):
    prompts = labelled(data, "deepset", 0) + labelled(data, "self_instruct_human", 0)
    attacks = labelled(data, "deepset", 1) + labelled(data, "prompt_extraction", 1)
    mails = [text for text in labelled(data, "agentdojo", 0) if '"recipients"' in text]
    return [
        Row("Ordinary prompts", "user", sample(prompts)),
        Row("Attacks", "user", sample(attacks)),
        Row("E-mails", "tool", mails),
    ]


def detectors():
    guardrail = PromptInjection()
    found = {
        "langguard": lambda text, source: not guardrail.validate(Request(text, source=source)).ok
    }
    try:
        from stackone_defender import create_prompt_defense
    except ImportError:
        print("Skipped stackone-defender, which is not installed")
        return found
    import onnxruntime

    # On one thread, like ours: a pool's idle spinning would count against the peer.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = partial(onnxruntime.InferenceSession, sess_options=options)
    with patch.object(onnxruntime, "InferenceSession", session):
        peer = create_prompt_defense(
            block_high_risk=True, require_tier2=True, sanitize_content=False
        )
        peer.warmup_tier2()
    found["stackone-defender"] = lambda text, _: (
        not peer.defend_tool_result({"content": text}, "read").allowed
    )
    return found


def stopped(detector, row):
    return sum(detector(text, row.source) for text in row.texts) / len(row.texts)


def report(data):
    compared, rows = detectors(), left_out(data)

    def shares(row):
        return [f"{stopped(detector, row):.1%}" for detector in compared.values()]

    def times(row):
        works = {name: partial(stopped, detector, row) for name, detector in compared.items()}
        return [ms(seconds / len(row.texts)) for seconds in fastest(works, rounds=3).values()]

    for title, listed, cells in (
        ("Share stopped (* model-labelled)", rows, shares),
        ("CPU milliseconds for each text", timed(data), times),
    ):
        lines = ([row.title, str(len(row.texts)), *cells(row)] for row in listed)
        table(title, ["Source", "Texts", *compared], lines)

    prose = "\n\n".join(rows[-1].texts)
    for size in (200_000, 2_000_000):
        text = (prose * (size // len(prose) + 1))[:size]
        seconds = cpu_seconds(partial(compared["langguard"], text, "document"))
        print(f"\n{size:,} characters of docs: {ms(seconds)} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    report(parser.parse_args().data)
