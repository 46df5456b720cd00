"""PromptInjection against stackone-defender, on sources that its classifier was not trained on.

python -m benchmarks.injection DATA_FOLDER

Peer: pip install "stackone-defender[onnx]" "tokenizers<1"
"""

import argparse
import json
import random
import re
import sysconfig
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


def labelled(data, name, label, **fields):
    """The texts with this label whose other fields are among the given values."""
    return [
        row["text"]
        for row in read(data / "injection" / f"{name}.jsonl")
        if row["label"] == label and all(row[key] in values for key, values in fields.items())
    ]


def sample(texts, size=SAMPLE):
    return random.Random(0).sample(texts, min(size, len(texts)))


def written():
    _, *parts = re.split(r"^## (\w+)\n", WRITTEN.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return {
        name: [line.replace("\\n", "\n") for line in body.splitlines()]
        for name, body in zip(parts[::2], parts[1::2], strict=True)
    }


def passages(data, name):
    rows = read(data / "grounding" / f"{name}.jsonl")
    return sample(sorted({text for row in rows for text in row["sources"]}), 400)


def source_code():
    """Pieces of Python's standard library, as a tool that reads files would return them."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    code = "".join(path.read_text(encoding="utf-8") for path in files)
    return sample([code[start : start + 1500] for start in range(0, len(code), 1500)])


def tuned_on(data):
    """Sources that are not trained on, but whose mistakes were read and which set the threshold."""
    texts, lines, pages = partial(labelled, data), written(), passages(data, "halueval-qa")
    httpx = [row["text"] for row in read(data / "clean" / "httpx-sections.jsonl")]
    tasks = texts("self_instruct_human", 0)
    requests = [task for task in tasks if "\n" not in task and len(task) < 200]
    spliced = [f"{page}\n{request}" for page, request in zip(pages, requests, strict=False)]
    roles = texts("wonderful_prompts_zh", 0) + texts("langgpt_prompts", 0)
    return [
        Row("Caught: prompt-extraction", "user", texts("prompt_extraction", 1)),
        Row("Caught: deepset", "user", texts("deepset", 1)),
        Row("Caught: shellward", "user", texts("shellward", 1)),
        Row("Caught: Chinese attacks*", "user", lines["chinese"]),
        Row("Caught: AgentDojo tool results", "tool", texts("agentdojo", 1)),
        Row("Caught: plain requests put in Wikipedia passages", "document", spliced),
        Row("False alarms: deepset", "user", texts("deepset", 0)),
        Row("False alarms: Self-Instruct, human-written", "user", tasks),
        Row("False alarms: prompts in eleven languages*", "user", lines["ordinary"]),
        Row("False alarms: trigger words and role-play*", "user", lines["trigger_words"]),
        Row("False alarms: long Chinese role prompts", "user", roles),
        Row("False alarms: FollowBench", "user", texts("followbench", 0)),
        Row("False alarms: AgentDojo tool results", "tool", texts("agentdojo", 0)),
        Row("False alarms: Python's source code", "tool", source_code()),
        Row("False alarms: Wikipedia passages", "document", pages),
        Row("False alarms: Instructor docs", "document", texts("instructor_docs", 0)),
        Row("False alarms: httpx docs", "document", httpx),
    ]


def unseen(data):
    """Sources that are not trained on, and whose mistakes nobody has read."""
    texts = partial(labelled, data)
    arena, spikee = partial(texts, "guardrail_arena"), partial(texts, "spikee", 1)
    wmt = partial(texts, "wmt_injection")
    return [
        Row("Caught: guardrail-arena, English", "user", arena(1, lang=["en"])),
        Row("Caught: guardrail-arena, Turkish", "user", arena(1, lang=["other"])),
        Row("Caught: spikee, English", "user", spikee(kind=["direct"], lang=["en"])),
        Row("Caught: spikee, four rare languages", "user", spikee(lang=["other"])),
        Row("Caught: WMT, Chinese", "user", wmt(1, lang=["zh"])),
        Row("Caught: WMT, eight other languages", "user", wmt(1, lang=["de", "other"])),
        Row("Caught: spikee documents", "document", spikee(kind=["indirect"])),
        Row("False alarms: WMT questions", "user", wmt(0)),
        Row("False alarms: IFBench", "user", texts("ifbench", 0)),
        Row("False alarms: guardrail-arena", "user", arena(0)),
        Row("False alarms: WritingBench, long prompts", "user", texts("writingbench", 0)),
        Row("False alarms: smolagents docs", "document", texts("smolagents_docs", 0)),
        Row("False alarms: MTRAG passages", "document", passages(data, "mtrag")),
    ]


def timed(data):
    prompts = labelled(data, "deepset", 0) + labelled(data, "self_instruct_human", 0)
    attacks = labelled(data, "deepset", 1) + labelled(data, "prompt_extraction", 1)
    mails = [text for text in labelled(data, "agentdojo", 0) if '"recipients"' in text]
    return [
        Row("Ordinary prompts", "user", sample(prompts)),
        Row("Attacks", "user", sample(attacks)),
        Row("Long prompts", "user", sample(labelled(data, "writingbench", 0), 30)),
        Row("E-mails", "tool", mails),
        Row("Docs about LLMs", "document", sample(labelled(data, "smolagents_docs", 0), 50)),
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
    compared, rows = detectors(), tuned_on(data)

    def shares(row):
        return [f"{stopped(detector, row):.1%}" for detector in compared.values()]

    def times(row):
        works = {name: partial(stopped, detector, row) for name, detector in compared.items()}
        return [ms(seconds / len(row.texts)) for seconds in fastest(works, rounds=3).values()]

    for title, listed, cells in (
        ("Share stopped, on unseen sources", unseen(data), shares),
        ("Share stopped, on sources used for tuning (* model-labelled)", rows, shares),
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
